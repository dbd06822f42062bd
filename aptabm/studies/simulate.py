"""Takes scenarios through the same replications, for as long as their intervals need."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from aptabm.errors import AptabmError
from aptabm.results.accumulator import Accumulator
from aptabm.results.difference import Difference
from aptabm.results.history import History
from aptabm.results.outcomes import MAX_CELLS
from aptabm.results.statistics import Estimate
from aptabm.studies import workers as pools
from aptabm.studies.execution import Job, Progress
from aptabm.studies.precision import Precision

# Replications that are in memory at once, for pairing: of one job, and of all together.
_BLOCK, _ALL_BLOCKS = 5_000, 200_000
_ALL_VALUES = 10_000_000  # and their metrics, of which assets can bring thousands


class Simulated(NamedTuple):
    runs: list[Accumulator]  # one per job
    differences: list[dict[str, Estimate]]  # one per pair, by metric


def simulate(
    jobs: Sequence[Job],
    pairs: Iterable[tuple[int, int]] = (),
    *,
    precision: Precision | None = None,
    workers: int | None = 1,
    cluster: Any = None,
    progress: Progress | None = None,
    history: History | None = None,
    labels: Sequence[str] = (),
    first: int = 0,
) -> Simulated:
    """Run every job on the same random numbers, and as often as each other.

    Each of `pairs` asks for one job less another, by their places. `history` records the first
    job's timeline, and `labels` name the jobs in errors. Replications are numbered from `first`.
    """
    goal = Precision.of(precision)
    cells = min(MAX_CELLS, 10 * MAX_CELLS // len(jobs))
    runs = [Accumulator(job.possible, cells) for job in jobs]
    differences = {
        (a, b): Difference(runs[a].metrics, runs[b].metrics, not jobs[a].is_same_as(jobs[b]))
        for a, b in pairs
    }
    metrics = sum(len(run.metrics) for run in runs)
    paired_at_once = min(_BLOCK, _ALL_BLOCKS // len(jobs), _ALL_VALUES // metrics)
    # Processes started for one job serve the rest, so it is their sum that must pay.
    seconds = sum(job.seconds_per_replication for job in jobs if not job.suits_threads)
    for stage in goal.stages(jobs, runs):
        for job in jobs:
            job.expect(stage.stop)
        if workers is None and seconds * len(stage) > pools.TO_START_PROCESSES:
            workers = pools.worker_count(None)
        stage = range(first + stage.start, first + stage.stop)
        size = paired_at_once if differences else len(stage)
        blocks = [stage[start : start + size] for start in range(0, len(stage), size)]
        for number, block in enumerate(blocks):
            values: list[list[Any]] = [[] for _ in jobs]
            recorded: list[list[Any]] = [[] for _ in jobs]
            for place, (job, run) in enumerate(zip(jobs, runs, strict=True)):
                report = _part(progress, number * len(jobs) + place, len(blocks) * len(jobs))
                recording = None if place else history
                with naming(labels[place] if labels else ""):
                    for outcome in job.outcomes(block, workers, cluster, recording, report):
                        completed = run.add(outcome)
                        if differences:
                            values[place].append(completed)
                            recorded[place].append(outcome.recorded)
                        if recording:
                            recording.add(outcome)
            for pair, difference in differences.items():
                difference.add(*(np.concatenate(values[place], axis=2) for place in pair))
                if jobs[pair[0]].extension:  # then an outcome is one replication
                    for both in zip(recorded[pair[0]], recorded[pair[1]], strict=True):
                        difference.add_recorded(*both)
    paired = [
        each.estimates(runs[a].summary, runs[b].summary) for (a, b), each in differences.items()
    ]
    return Simulated(runs, paired)


@contextmanager
def naming(label: str) -> Iterator[None]:
    """Say which of several runs failed."""
    try:
        yield
    except AptabmError as error:
        if not label:
            raise
        raise type(error)(f"{label}: {error}") from error
    except Exception as error:
        if label:
            error.add_note(label)
        raise


def _part(progress: Progress | None, finished: int, parts: int) -> Progress | None:
    return progress and (lambda share: progress((finished + share) / parts))
