"""The compiled engine: advance a table of devices from one script step or round to the next."""

from time import perf_counter
from typing import Any

import numpy as np

from aptabm.arrays import Ints
from aptabm.engine.agenda import Change, agenda_of
from aptabm.engine.compiled import kernels
from aptabm.engine.compiled.hops import new_hops
from aptabm.engine.compiled.queue import Queue, new_queue
from aptabm.engine.driver import Run
from aptabm.engine.setup import Batch, Setup
from aptabm.rules.events import EVENT, tick_of
from aptabm.rules.random.streams import SHAPE
from aptabm.rules.state import DEVICE, TALLY

# A call of a kernel may handle this many events at first, which is as many as the log can take.
# That budget then grows until a call lasts about this long, for Ctrl-C has to wait for it.
_FIRST_BUDGET, _SECONDS_PER_CALL = 16_384, 0.04
# Kernels in which no player moves do without these, so that one of each serves every scenario.
_NO_PLAYERS: Any = dict.fromkeys(
    (
        *("defender", "attacker", "defender_looks", "attacker_looks"),
        *("may_request", "operations", "traced", "aiming"),
    )
)
_TALLY_IN_DEVICE = np.dtype(
    {"names": ["tally"], "formats": [f"V{TALLY.itemsize}"], "itemsize": DEVICE.itemsize}
)


class CompiledRun(Run):
    def __init__(self, setup: Setup, batch: Batch) -> None:
        super().__init__(setup, batch, setup.arcs.copy() if setup.changes_links else setup.arcs)
        room = 3 * _FIRST_BUDGET + 3 * batch.width if self.recorder.logging else 0
        self._log = kernels.EventBuffer(np.zeros(room, EVENT), np.zeros(1, np.int64))
        self.devices, self.world = self.begin(self._log, is_compiled=True)
        self._bare_world = self.world._replace(**_NO_PLAYERS)
        self._coupled = setup.coupled_count if batch.start == 0 else 0
        slots = np.arange(len(self.devices), dtype=np.uint32).reshape(-1, batch.width)
        self._alone = slots[:, self._coupled :].ravel()
        logging, copies = self.recorder.logging, len(batch.replications)
        self._lagging, queue, rate = setup.once(
            ("coupled", self._coupled, logging), lambda: _coupled(setup, self._coupled, logging)
        )
        self._queues = Queue(*(each[np.newaxis].repeat(copies, axis=0) for each in queue))
        self._hops = None
        if self._coupled and not setup.players.couples:
            self._hops = new_hops(len(self.devices), self._coupled, rate)
        self._budget = _FIRST_BUDGET * (1 if logging else 16)
        self._agenda = agenda_of(setup, batch)
        self._next = next(self._agenda, None)

    def advance(self, until: int) -> None:
        while self._next and self._next[0] < until:
            when, change = self._next
            self._advance(when, change)
            self.perform(when, change)
            self.progress(tick_of(when) / self.setup.horizon)
            self._next = next(self._agenda, None)
        self._advance(until)

    def tallies(self) -> Any:
        return self.devices.view(_TALLY_IN_DEVICE)["tally"].copy().view(TALLY)

    def apply(self, change: Change, now: int) -> None:
        slots, mine = self._slots(change)
        for name, value in change.settings.items():
            self.devices[name][slots] = value
        for stream, shape in change.shapes.items():
            for (name, _), value in zip(SHAPE, shape, strict=True):
                self.devices[stream][name][slots] = _spread(value, mine, slots)
            kernels.resample(self.devices[stream], slots)
        if change.profiles is not None:
            self.devices["profile"][slots] = _spread(change.profiles, mine, slots)
        self._play(kernels.follow_script, slots, now, change.orders, self._queues)

    def follow_round(self, now: int, defending: Ints, attacking: Ints) -> None:
        is_race, splits = not self.setup.scenario.is_contest, (defending, attacking)
        self._call(kernels.follow_round, self._bare_world, now, is_race, splits, self._queues)

    def close(self) -> None:
        self._call(kernels.finish, self._bare_world)

    def _slots(self, change: Change) -> tuple[Any, Any]:
        """The slots that a change reaches, and which of its devices are in this batch."""
        batch = self.batch
        mine = (change.places >= batch.start) & (change.places < batch.stop)
        firsts = np.arange(-batch.start, len(self.devices) - batch.start, batch.width)
        return np.add.outer(firsts, change.places[mine]).astype(np.uint32).ravel(), mine

    def _advance(self, stop: int, change: Change | None = None) -> None:
        """Before a change, a lone or quiet device need come along only if it is reached."""
        if self.setup.scenario.is_contest:
            return
        if self._coupled:
            places = change.places[change.places < self._coupled] if change else self._lagging
            lagging = places if self.setup.may_lag else None
            count = len(self.batch.replications)
            self._exhaust(kernels.advance_coupled, stop, count, self._queues, lagging, self._hops)
        slots = self._slots(change)[0] if change else None
        alone = self._alone if slots is None else slots[~self.devices["coupled"][slots]]
        if len(alone):
            self._exhaust(kernels.advance_alone, stop, len(alone), alone)

    def _exhaust(self, loop: Any, stop: int, count: int, *work: Any) -> None:
        done = 0
        while True:
            started = perf_counter()
            if (done := self._play(loop, done, stop, self._budget, *work)) == count:
                return
            if not self.recorder.logging and perf_counter() - started < _SECONDS_PER_CALL / 2:
                self._budget *= 4
            some = self.devices["cycle_start"][:: len(self.devices) // 256 + 1]
            self.progress(float(some.mean()) / self.setup.horizon)

    def _play(self, function: Any, *arguments: Any) -> Any:
        return self._call(kernels.kernel_for(function, self.world), self.world, *arguments)

    def _call(self, kernel: Any, *arguments: Any) -> Any:
        answer = kernel(self.devices, *arguments)
        if written := self._log.size[0]:
            self.recorder.keep_events(self._log.records[:written].view(np.uint8).copy().view(EVENT))
            self._log.size[0] = 0
            if not self.recorder.logging:
                self.devices["logged"] = False
        return answer


def _coupled(setup: Setup, count: int, logging: bool) -> tuple[Ints, Queue, float]:
    """Of the first places: those that may lag, their queue at time 0, and their hops per tick."""
    rows = setup.order[:count]
    may_lag, is_spared = setup.flags["may_lag"][rows], setup.flags["is_spared"][rows]
    rate = setup.arcs.total.sum() / setup.scenario.ticks_per_unit
    return np.flatnonzero(may_lag), new_queue(~(may_lag & is_spared) | logging), rate


def _spread(value: Any, mine: Any, slots: Any) -> Any:
    """One value, or one for each of a change's devices, for the slots that it reaches."""
    return np.resize(value[mine], len(slots)) if isinstance(value, np.ndarray) else value
