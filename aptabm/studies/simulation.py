"""One live replication, open to a user's own SimPy processes and to Mesa's tools."""

from __future__ import annotations

from collections.abc import Callable, Generator
from numbers import Integral
from typing import Any, NamedTuple

import mesa
import simpy

from aptabm.engine.live import LiveRun
from aptabm.engine.model import DeviceAgent, FleetModel
from aptabm.engine.setup import Batch
from aptabm.errors import InputError
from aptabm.results.accumulator import Accumulator
from aptabm.results.history import MAX_EVENTS, History
from aptabm.rules.clocks import NEVER
from aptabm.rules.events import ATTACKED, EVENT_NAMES, HELD, HOP, SAFE, SCAN, STATE_NAMES
from aptabm.strategies.players import Players
from aptabm.studies.execution import Job
from aptabm.studies.inputs import Source, as_scenario
from aptabm.studies.result import Result
from aptabm.studies.run import conclude

_CAUGHT = {SAFE: "nothing", ATTACKED: "attack", HELD: "breach"}


class Event(NamedTuple):
    """Something that has just happened, as in a row of `Result.events`."""

    time: float
    device: str
    event: str
    state: str
    caught: str | None  # by a scan
    source: str | None  # of a hop


class Simulation:
    """One replication on the SimPy engine. `env` counts ticks; all else speaks time units."""

    def __init__(self, scenario: Source, replication: int = 0) -> None:
        self.scenario = as_scenario(scenario)
        self._job = Job(self.scenario, "simpy")
        only = range(_checked(replication), replication + 1)
        self._live = LiveRun(
            self._job.setup, Batch(only, 0, len(self.scenario.fleet), True, MAX_EVENTS)
        )
        self._result: Result | None = None
        self.env: simpy.Environment = self._live.env
        self.model: FleetModel = self._live.model

    @property
    def now(self) -> float:
        return self.env.now / self.scenario.ticks_per_unit

    def timeout(self, duration: float | str) -> simpy.Timeout:
        """An event to yield. It comes before whatever else the model does at that instant."""
        return self.env.timeout(self._ticks(duration))

    def process(self, generator: Generator[simpy.Event, Any, Any]) -> simpy.Process:
        if not isinstance(generator, Generator):
            raise InputError("process takes a generator: write process(audit()) and use `yield`.")
        return self.env.process(generator)

    def request_scan(self, device: str) -> None:
        """Scan a device at this instant, or when it is back. That replaces its pending scan."""
        self._running().request(device, "scan")

    def breach(self, device: str) -> None:
        """Hand a device to the attacker, as a script's `do: breach` does."""
        self._running().request(device, "breach")

    def state(self, device: str) -> str | None:
        """The true state: `safe`, `attacked`, `held` or `offline`."""
        return self.model.devices[self.scenario.row(device)].state

    def observe(self, observer: Callable[[Event], None]) -> None:
        """Call `observer` just after every event from now on."""
        self._live.observe(lambda record: observer(self._event(*record)))

    def advance(self, until: float | str) -> None:
        """Run up to this time, its scans included, and pause."""
        tick = self._ticks(until)
        if tick < self.env.now:
            raise InputError(f"The simulation is at time {self.now:g}, already past {until}.")
        self._running().run_until(tick)

    def run(self) -> Result:
        """Run on to the horizon."""
        if self._result is None:
            outcome = self._live.finish(lambda _: None)
            run = Accumulator(self.scenario, self._job.unseen)
            history = History(self.scenario, MAX_EVENTS)
            run.add(outcome)
            history.add(outcome)
            self._result = conclude(self._job, run, history, [], not self._live.is_steered)
        return self._result

    def _running(self) -> LiveRun:
        if self._result is not None:
            raise InputError("This simulation has run to its horizon. Make a new one.")
        return self._live

    def _ticks(self, duration: float | str) -> int:
        time = self.scenario.duration(duration)
        return NEVER if time == float("inf") else self.scenario.ticks(time)

    def _event(self, moment: int, row: int, detail: int, kind: int, state: int) -> Event:
        ids = self.scenario.fleet.id
        return Event(
            (moment >> 3) / self.scenario.ticks_per_unit,
            ids[row],
            EVENT_NAMES[kind],
            STATE_NAMES[state],
            _CAUGHT[detail] if kind == SCAN else None,
            ids[detail] if kind == HOP else None,
        )


class BlottoModel(FleetModel):
    """A scenario's Blotto rounds as a Mesa model to step alone. It plays the same splits."""

    def __init__(self, scenario: Source, replication: int = 0) -> None:
        scenario = as_scenario(scenario)
        if not scenario.blotto:
            raise InputError("BlottoModel plays Blotto rounds, but the scenario has no `blotto`.")
        super().__init__(scenario, Players(scenario).allocators, _checked(replication))
        self.datacollector = mesa.DataCollector(
            model_reporters={"protection_level": "protection_level"},
            agenttype_reporters={
                DeviceAgent: {name: name for name in ("id", "defender_cpus", "attacker_cpus")}
            },
        )

    def step(self) -> None:
        super().step()
        self.datacollector.collect(self)


def _checked(replication: int) -> int:
    if not isinstance(replication, Integral) or not 0 <= replication < 2**62:
        raise InputError(f"replication must be a whole number from 0, not {replication!r}.")
    return replication
