"""Runs the points of a sweep that are not yet finished, wherever there are workers."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from aptabm.errors import AptabmError
from aptabm.results.accumulator import Accumulator
from aptabm.results.metrics import METRICS
from aptabm.results.statistics import Estimate
from aptabm.studies import workers as pools
from aptabm.studies.closed_forms import beside_theory, theory_for
from aptabm.studies.execution import Engine, Job, Progress
from aptabm.studies.experiment import Estimates, undefined
from aptabm.studies.idle import idle_notes
from aptabm.studies.merged_notes import MergedNotes
from aptabm.studies.notes import assumptions, notes_on
from aptabm.studies.precision import Precision
from aptabm.studies.simulate import naming, simulate
from aptabm.studies.sweep.grid import SweepGrid
from aptabm.studies.sweep.journal import Journal

# Rough seconds: a point's fixed cost, and a point long enough to share among threads by itself.
_PER_POINT, _LONG_POINT = 1.5e-3, 0.1
_CHECKED_AT_ONCE, _RUN_AT_ONCE = 200, 32  # points
_DEVICES_AT_ONCE = 20_000  # in the points of one task, which are in memory together


class _Record(NamedTuple):
    """What is kept of a point."""

    estimates: Mapping[str, Sequence[float | None]]  # the fields of each metric's `Estimate`
    replications: int
    assumptions: Sequence[str]
    notes: Sequence[str]
    idle_notes: Sequence[str]


class PointRunner:
    """Gathers the points, from the journal and then from the workers."""

    def __init__(self, grid: SweepGrid, journal: Journal | None, progress: Progress | None) -> None:
        self.grid, self.journal, self._progress = grid, journal, progress
        self._estimates: dict[str, Any] = defaultdict(partial(undefined, len(grid)))
        self.replications = np.zeros(len(grid), np.int64)  # 0 until the point is finished
        self.assumptions, self.notes = MergedNotes("points"), MergedNotes("points")
        self._finished = 0
        if journal and journal.path.exists():
            wanted = {grid.fingerprint(point): point for point in range(len(grid))}
            for fingerprint, record in journal.read():
                if fingerprint in wanted:
                    self._keep(wanted.pop(fingerprint), _Record(*record))
        self.resumed = self._finished

    @property
    def estimates(self) -> Estimates:
        """In an order that does not show which points finished first."""
        return {name: self._estimates[name] for name in (*METRICS, *sorted(self._estimates))}

    def finish(self, engine: Engine, goal: Precision, workers: int | None, cluster: Any) -> None:
        grid, remaining = self.grid, np.flatnonzero(self.replications == 0)
        seconds, suits_threads = self._cost_of_a_point(engine)
        place = _place(len(remaining), seconds, suits_threads, workers, cluster)
        is_open_ended = goal.half_width < math.inf
        failures: list[Exception] = []
        with place as pool:
            self._check(pool, engine)
            if pool.share and len(remaining) >= pool.size:
                work = partial(_run_points, grid, engine, goal, 1, None, None)
            else:  # a point at a time, with its replications shared among the workers
                inner = workers if seconds > _LONG_POINT or is_open_ended else 1
                work = partial(_run_points, grid, engine, goal, inner, cluster, self._report)
                pool = pools.Workers()
            size = min(pools.PER_REMOTE_TASK / seconds, len(remaining) / (8 * pool.size))
            size = min(size, _RUN_AT_ONCE, _DEVICES_AT_ONCE / len(grid.base.fleet))
            size = 1 if is_open_ended else math.ceil(size) or 1
            tasks = (remaining[at : at + size].tolist() for at in range(0, len(remaining), size))
            # After a failure nothing new starts, but what is under way is finished and kept.
            for records, failure in pool.map(work, takewhile(lambda _: not failures, tasks)):
                self._add(records)
                failures.extend([failure] if failure else [])
        if failures:
            failure = failures[0]
            if isinstance(failure, AptabmError) and self.journal and self._finished:
                kept = f"Finished points ({self._finished:,}) are kept, and a rerun resumes."
                raise type(failure)(f"{failure} {kept}") from failure.__cause__
            raise failure

    def _cost_of_a_point(self, engine: Engine) -> tuple[float, bool]:
        """Its rough seconds, and whether they are spent in kernels."""
        jobs = [self.grid.job(0, engine)]
        started = time.perf_counter()  # only now, since the first job also pays for imports
        jobs.append(self.grid.job(len(self.grid) - 1, engine))
        preparing = time.perf_counter() - started
        running = sum(job.seconds_per_replication * job.scenario.replications for job in jobs) / 2
        in_kernels = all(job.suits_threads for job in jobs) and running > 10 * preparing
        return _PER_POINT + preparing + running, in_kernels

    def _check(self, pool: pools.Workers, engine: Engine) -> None:
        points, events = self.grid.points_to_check(), 0.0
        starts = range(0, len(points), _CHECKED_AT_ONCE)
        parts = (points[at : at + _CHECKED_AT_ONCE] for at in starts)
        for more in pool.map(partial(self.grid.check_points, engine), parts):
            events += more * len(self.grid) / len(points)
            self.grid.check_size(events)

    def _add(self, records: Mapping[int, _Record]) -> None:
        if self.journal and records:
            self.journal.add({self.grid.fingerprint(at): each for at, each in records.items()})
        for point, record in records.items():
            self._keep(point, record)
        self._report(0)

    def _keep(self, point: int, record: _Record) -> None:
        for metric, fields in record.estimates.items():
            self._estimates[metric][point] = tuple(fields)
        self.replications[point] = record.replications
        name = self.grid.name(point)
        self.assumptions.add(name, record.assumptions, order=point)
        self.notes.add(name, record.notes, record.idle_notes, point)
        self._finished += 1

    def _report(self, under_way: float) -> None:
        if self._progress:
            self._progress((self._finished + under_way) / len(self.grid))


def _place(
    points: int, seconds: float, suits_threads: bool, workers: int | None, cluster: Any
) -> AbstractContextManager[pools.Workers]:
    """Where whole points are sent, if anywhere."""
    count = pools.worker_count(workers)
    if cluster is not None:
        return pools.dask_cluster(cluster)
    pays = workers or points * seconds * (1 - 1 / count) > pools.TO_START_PROCESSES
    if count > 1 and points >= count and pays and not (suits_threads and seconds > _LONG_POINT):
        return pools.processes(count)
    return nullcontext(pools.Workers())


def _run_points(
    grid: SweepGrid,
    engine: Engine,
    goal: Precision,
    workers: int | None,
    cluster: Any,
    progress: Progress | None,
    points: list[int],
) -> tuple[dict[int, _Record], Exception | None]:
    """The points up to the first that fails, and its error.

    All points take one step before any takes the next. For small points, that keeps each step's
    code in the processor's caches and saves a third of the time.
    """
    done: dict[int, Any] = dict.fromkeys(points)
    failure = None

    def run(point: int, job: Job) -> tuple[Job, Accumulator]:
        report = progress and (lambda share: progress(points.index(point) + share))
        how: Any = {"workers": workers, "cluster": cluster, "progress": report}
        first = grid.first_replication(point)
        return job, simulate([job], precision=goal, first=first, **how).runs[0]

    steps: list[Callable[[int, Any], Any]] = [
        lambda point, _: grid.base.with_settings(grid.settings(point)),
        lambda _, scenario: Job(scenario, engine, grid.extension, alike=len(grid)),
        run,
        lambda _, ran: (*ran, ran[1].estimates()),
        lambda _, ran: (*ran, theory_for(ran[1])),
        lambda _, ran: _record(goal, *ran),
    ]
    labels = {point: f"at {grid.name(point)}" for point in points}
    for step in steps:
        for point in done:
            try:
                with naming(labels[point]):
                    done[point] = step(point, done[point])
            except Exception as error:
                failure, done = error, {at: done[at] for at in done if at < point}
                break
    return done, failure


def _record(
    goal: Precision,
    job: Job,
    run: Accumulator,
    estimates: Mapping[str, Estimate],
    theory: Mapping[str, float | None],
) -> _Record:
    estimates = beside_theory(estimates, theory)
    notes = [*notes_on(job, run, estimates), *goal.notes([run])]
    scenario = job.scenario
    return _Record(estimates, run.replications, assumptions(scenario), notes, idle_notes(scenario))
