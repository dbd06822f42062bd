"""Episodes on either engine. Each `step` leaves the outcome in the agent's `turns`."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numba
import numpy as np

from aptabm.arrays import Ints
from aptabm.engine.agenda import Change, agenda_of
from aptabm.engine.compiled import turns
from aptabm.engine.compiled.kernels import kernel_for
from aptabm.engine.compiled.run import CompiledRun
from aptabm.engine.setup import Batch, Setup
from aptabm.engine.table import blank_table, start_copies
from aptabm.errors import StrategyError
from aptabm.rules.events import END, moment
from aptabm.strategies.compiler.values import Fault

# Rewards cover every cycle from time 0.
_NO_WARMUP: Any = {"warmup": 0, "scored_from": -1}
_TRIAL_STEPS, _TRIAL_DEVICES = 1000, 50_000  # with more devices, SimPy would take long to start


def needs_simpy(setup: Setup) -> str | None:
    """What, if anything, compiled copies cannot play. They share their links and rounds."""
    if setup.scenario.blotto:
        return "a `blotto` race"
    return "a `script` that changes links" if setup.changes_links else None


class CompiledEpisodes(CompiledRun):
    """Copies of one game, each at its own time. Write their `actions`, and then `step`."""

    def __init__(self, setup: Setup, side: str, count: int) -> None:
        width = len(setup.order)
        super().__init__(setup, Batch(range(count), 0, width))
        self.world = world = self.world._replace(**_NO_WARMUP)
        self.agent: turns.Agent = getattr(world, side)
        self.actions, self._all = np.zeros(count, np.int64), np.arange(count)
        self._script = list(agenda_of(setup, self.batch))
        stops = np.array([*(when for when, _ in self._script), moment(setup.horizon, END)])
        self._arguments = self.devices, world, self.agent, self._queues, stops, self.actions
        # Calling the machine code directly spares each step a search through all these types.
        kernel = kernel_for(turns.step, world)
        self._step = kernel.compile(tuple(map(numba.typeof, (*self._arguments, self._all))))

        # Whichever arrays grow with the number of copies hold their state, such as a learner's.
        one, two = (CompiledRun(setup, Batch(range(size), 0, width)) for size in (1, 2))
        arrays = zip(*(_arrays((run.world, run._queues)) for run in (self, one, two)), strict=True)
        self._state = [
            (_bytes(live, count), _bytes(fresh, 1))
            for live, fresh, twice in arrays
            if fresh.size != twice.size
        ]
        self._blank = blank_table(setup, self.batch, self.arcs)

    def __getstate__(self) -> None:
        # Its records hold addresses, which a copy would outlive.
        raise TypeError("Episodes under way cannot be copied. Make another environment.")

    def restart(self, copies: Ints, run_keys: Any, replications: Any) -> None:
        """The next step takes these copies to their first turn, whatever their actions."""
        for live, fresh in self._state:
            live[copies] = fresh
        keys = self.setup.device_keys(self.batch)
        start_copies(self.devices, self._blank, copies, run_keys, replications, keys)

    def step(self) -> None:
        copies, state = self._all, self.agent.turns
        while self._step(*self._arguments, copies):
            copies = np.flatnonzero(~state["is_open"] & (state["stage"] < len(self._script)))
            stages = state["stage"][copies]
            for stage in np.unique(stages).tolist():
                self._due = copies[stages == stage]
                self.perform(*self._script[stage])
            state["stage"][copies] += 1

    def _slots(self, change: Change) -> tuple[Any, Any]:
        slots = np.add.outer(self._due * self.batch.width, change.places)
        return slots.astype(np.uint32).ravel(), slice(None)


class SimPyEpisode:
    """One copy, which may have anything that `run` allows."""

    def __init__(self, setup: Setup, side: str) -> None:
        setup.check_fits_simpy()
        self.setup, self._side, self.actions = setup, side, np.zeros(1, np.int64)

    def restart(self, copies: Ints, run_keys: Any, replications: Any) -> None:
        from aptabm.engine.simpy.model import build_model

        _, self._run = build_model(self.setup, self.setup.whole(int(replications[0])))
        for name, value in _NO_WARMUP.items():
            setattr(self._run.world, name, value)
        self.agent: turns.Agent = getattr(self._run.world, self._side)

    def step(self) -> None:
        run, agent, turn = self._run, self.agent, self.agent.turns[0]
        if turn["is_open"]:
            turns.play(agent, turn, run.devices[turn["row"]], int(self.actions[0]), run.world)
            run.alarms[turn["row"]].move()
        turns.open_first_turn(agent, turn, run.devices, 0, run.world)
        while not turn["is_open"] and run.env.peek() < agent.horizon:
            run.env.step()
        if not turn["is_open"]:
            run.advance(moment(self.setup.horizon, END))
        turns.pay(agent, turn, run.devices, 0, run.world)


def compare_engines(setup: Setup, side: str, actions: int) -> None:
    """Before relying on a user's compiled strategy, see that some steps equal Python's."""
    if len(setup.order) > _TRIAL_DEVICES:
        return
    episodes = CompiledEpisodes(setup, side, 1), SimPyEpisode(setup, side)
    for episode in episodes:
        episode.restart(np.arange(1), setup.run_key, np.zeros(1, np.uint64))
    with suppress(Fault):  # the copies will get there too, and report it
        for step in range(_TRIAL_STEPS + len(setup.order)):
            for episode in episodes:
                episode.actions[0] = step % actions
                episode.step()
            moves = (episode.agent.turns[["row", "now", "reward"]].item() for episode in episodes)
            if len(set(moves)) > 1:
                cause = "A short run of the compiled strategy differed from Python's"
                raise StrategyError(f'{cause}. Use the mode "sync".')
            if episodes[0].agent.turns["is_over"][0]:
                return


def _arrays(parts: Any) -> Iterator[Any]:
    for part in parts:
        if isinstance(part, np.ndarray):
            yield part
        elif isinstance(part, tuple):
            yield from _arrays(part)


def _bytes(array: Any, copies: int) -> Any:
    """A row for each copy. NumPy would copy records field by field."""
    return array.reshape(copies, -1).view(np.uint8)
