"""Cuts a run into batches, and has an engine run them wherever there are workers."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import islice, pairwise
from threading import Event, Lock
from typing import Any

from aptabm.engine.driver import Progress
from aptabm.engine.setup import Batch, Setup
from aptabm.results.history import History
from aptabm.results.possible import Possible
from aptabm.rules.outcome import Outcome
from aptabm.scenario.scenario import Scenario
from aptabm.strategies.players import Players
from aptabm.studies import workers as pools
from aptabm.studies.engines import Choice, Engine, Ran
from aptabm.studies.inputs import Extension

# A batch's devices and learners' tables should fit in the processor's cache.
_BATCH_DEVICES, _BATCH_AGENTS, _BATCH_TABLE_BYTES = 4096, 32, 64e6
EVENTS_PER_DEVICE = 40  # that take as long as setting it up
# Rough seconds, to judge whether starting workers pays.
_PER_EVENT = {"compiled": 6e-9, "simpy": 2e-6}
_PER_ROUND, _PER_STEP, _TO_START_THREADS = 1e-4, 5e-5, 2e-3


class Job:
    """A scenario with its strategies prepared and its engine chosen."""

    def __init__(
        self,
        scenario: Scenario,
        engine: Engine = "auto",
        extension: Extension | None = None,
        alike: int = 1,  # jobs like this one in the study, which would share its kernels
    ) -> None:
        self.scenario, self.players = scenario, Players(scenario)
        self.extension, self._alike = extension or Extension(), alike
        intervals = self.players.played.get("scan_interval")
        self.events = scenario.events_with(intervals) if intervals else scenario.expected_events
        self.setup = Setup(scenario, self.players)
        self.choice = Choice(engine, self.setup, self.extension)
        self.expect(scenario.replications)

    @property
    def engine(self) -> str:
        return self.choice.engine

    def expect(self, replications: int) -> None:
        """Say how many replications the study will now take in all."""
        self.choice.expect(self.work * replications * self._alike)

    @property
    def work(self) -> float:
        """A replication's events, with its setting up counted as some."""
        return self.events + EVENTS_PER_DEVICE * len(self.scenario.fleet)

    @property
    def possible(self) -> Possible:
        by_chance = self.players.by_chance
        if self.scenario.blotto:
            from aptabm.studies.steady_rounds import fixed_split

            split = fixed_split(self.scenario)
            has_ties = self.scenario.is_contest and split and (split[0] == split[1]).any()
            by_chance |= not split or bool(has_ties)
        return Possible(self.scenario, self.players.played, by_chance)

    def is_same_as(self, other: "Job") -> bool:
        return self.scenario.digest == other.scenario.digest and self.extension == other.extension

    @property
    def seconds_per_replication(self) -> float:
        scenario = self.scenario
        rounds = scenario.horizon / scenario.blotto.round if scenario.blotto else 0
        return self.work * _PER_EVENT[self.engine] + rounds * _PER_ROUND

    @property
    def suits_threads(self) -> bool:
        """Whether the work is done in kernels, outside the GIL."""
        return self.engine == "compiled" and not self.scenario.blotto

    def outcomes(
        self,
        replications: range | None = None,
        workers: int | None = 1,
        cluster: Any = None,
        history: History | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Outcome]:
        """Every batch's outcome, by replication and then in the order of `Setup.order`.

        With a `history`, replication 0 is recorded for as long as that has room.
        """
        replications = range(self.scenario.replications) if replications is None else replications
        self.choice.try_out(replications.start)
        total = len(replications) * len(self.scenario.fleet)
        meter = _Meter(total, progress)
        place, is_local = self._place(len(replications), workers, cluster)
        try:
            with place as pool:
                batches = self._batches(replications, pool.size, history)
                if is_local:
                    yield from self._noted(pool.map(partial(self._run_metered, meter), batches))
                else:
                    seconds = self.seconds_per_replication / len(self.scenario.fleet)
                    most = min(pools.PER_REMOTE_TASK / seconds, total / (8 * pool.size))
                    for bundle in pool.map(self._run_all, _bundles(batches, most)):
                        answers = list(self._noted(bundle))
                        meter.report(id(answers), sum(each.tallies.size for each in answers), True)
                        yield from answers
        finally:
            meter.abandoned.set()

    def run_batch(self, batch: Batch, progress: Progress | None = None) -> Ran:
        return self.choice.run(batch, progress)

    def _run_metered(self, meter: "_Meter", batch: Batch) -> Ran:
        size = len(batch.replications) * batch.width
        ran = self.run_batch(batch, lambda share: meter.report(id(batch), share * size, False))
        meter.report(id(batch), size, True)
        return ran

    def _run_all(self, batches: list[Batch]) -> list[Ran]:
        return [self.run_batch(batch) for batch in batches]

    def _noted(self, batches: Iterable[Ran]) -> Iterator[Outcome]:
        for outcomes, note in batches:
            if note and not self.choice.notes:
                self.choice.notes.append(note)
            yield from outcomes

    def _place(
        self, replications: int, workers: int | None, cluster: Any
    ) -> tuple[AbstractContextManager[pools.Workers], bool]:
        """Where to run, and whether that is in this process."""
        count, seconds = pools.worker_count(workers), replications * self.seconds_per_replication
        if cluster is not None:
            return pools.dask_cluster(cluster), False
        if self.suits_threads:
            # Every batch follows the script anew, in Python, so more of them must be worth that.
            overhead = _TO_START_THREADS + 8 * count * _PER_STEP * len(self.scenario.script)
            if count > 1 and (workers or seconds > overhead):
                return pools.threads(count), True
        elif count > 1 and replications > 1 and (workers or seconds > pools.TO_START_PROCESSES):
            return pools.processes(count), False
        return nullcontext(pools.Workers()), True

    def _batches(
        self, replications: range, workers: int, history: History | None
    ) -> Iterator[Batch]:
        devices, coupled = len(self.scenario.fleet), self.setup.coupled_count
        size = min(_BATCH_DEVICES, _BATCH_TABLE_BYTES // (self.players.bytes_per_device + 1))
        if workers > 1:  # several batches each, so that the workers finish together
            size = min(size, len(replications) * devices // (4 * workers))
        if self.engine == "simpy":
            size = min(devices, _BATCH_AGENTS)
        size = devices if self.extension or self.scenario.blotto else max(int(size), 1)
        edges = [0, *range(max(coupled, size), devices, size), devices]
        together = max(size // devices, 1)
        for first in range(0, len(replications), together):
            some = replications[first : first + together]
            for start, stop in pairwise(edges):
                if history and some[0] == history.replication:
                    yield Batch(some, start, stop, True, history.room)
                else:
                    yield Batch(some, start, stop)


class _Abandoned(Exception):
    """Stops a worker thread whose answer nobody is waiting for."""


class _Meter:
    """Adds up how far the batches have got, from any thread."""

    def __init__(self, total: int, progress: Progress | None) -> None:
        self.abandoned = Event()
        self._total, self._progress, self._lock = total, progress, Lock()
        self._done = 0.0
        self._under_way: dict[int, float] = {}

    def report(self, batch: int, amount: float, is_finished: bool) -> None:
        if self.abandoned.is_set():
            raise _Abandoned
        if self._progress:
            with self._lock:
                self._done += amount - self._under_way.pop(batch, 0.0)
                if not is_finished:
                    self._under_way[batch] = amount
                self._progress(self._done / self._total)


def _bundles(batches: Iterator[Batch], most_devices: float) -> Iterator[list[Batch]]:
    """Enough batches at a time to be worth sending to another process."""
    for first in batches:
        count = int(most_devices / (len(first.replications) * first.width))
        yield [first, *islice(batches, min(max(count - 1, 0), 100))]
