"""The SimPy engine: one replication as processes that wait for the deadlines of the rules."""

import gc
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import make_dataclass
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
import simpy
from numpy.lib.recfunctions import unstructured_to_structured

from aptabm.engine.alarm import Alarm, Wake, priority
from aptabm.engine.model import FleetModel
from aptabm.engine.recorder import Pulse, Recorder
from aptabm.engine.setup import Batch, Change, Setup
from aptabm.engine.table import new_table
from aptabm.rules import interventions, timing
from aptabm.rules.clocks import CLOCK
from aptabm.rules.events import BREACH, END, EVENT, HOP, LAUNCH, RETURN, SCAN
from aptabm.rules.outcome import Outcome
from aptabm.rules.state import DEVICE, TALLY, Device, World
from aptabm.rules.streams import STREAM, Stream
from aptabm.scenario.parts import Step

Process = Generator[simpy.Event, Any, None]

_EVENTS_PER_PULSE = 20_000
_Clock = make_dataclass("Clock", CLOCK.names or (), slots=True)
_Device = make_dataclass("Device", DEVICE.names or (), slots=True)
_World = make_dataclass("World", World._fields, slots=True)  # quicker to read than a tuple
_PARTS = [{CLOCK: _Clock, STREAM: Stream}.get(DEVICE[name]) for name in DEVICE.names or ()]


def run_live(setup: Setup, batch: Batch, pulse: Pulse) -> Outcome:
    return LiveRun(setup, batch).finish(pulse)


class LiveRun:
    """One replication of the whole fleet. `env` counts ticks."""

    def __init__(self, setup: Setup, batch: Batch) -> None:
        self.setup = setup
        # Every object made here lasts the whole run, so looking for garbage would only slow it.
        with _collector_paused():
            self._build(batch)

    def _build(self, batch: Batch) -> None:
        setup = self.setup
        self.env = simpy.Environment()
        self.is_steered = False  # by a request, which no closed form knows of
        self.model = FleetModel(setup.scenario, setup.players.allocators, batch.replications[0])
        self._recorder = Recorder(setup, batch)
        self._log: list[int] = []  # flat, since a tuple per event keeps the collector busy
        self._observers: list[Callable[[Any], None]] = []
        self._world = _World(*self._recorder.world(self._log, self.request))
        self._devices = [_as_object(record) for record in new_table(setup, batch).tolist()]
        self._alarms = [Alarm(self.env, device, setup.horizon) for device in self._devices]
        for device, alarm in zip(self._devices, self._alarms, strict=True):
            self.model.devices[device.row].record = device
            self.env.process(self._defend(device, alarm))
            self.env.process(self._attack(device, alarm))
            self.env.process(self._operate(device, alarm))
        self.env.process(self._follow_agenda())

    def _defend(self, device: Device, alarm: Alarm) -> Process:
        """The defender's watch over one device."""
        yield alarm.serve(SCAN)
        while True:
            timing.scan(device, alarm.now, self._world)
            yield alarm.again()

    def _attack(self, device: Device, alarm: Alarm) -> Process:
        """The attacker's campaign against one device, and from it once it is held."""
        yield alarm.serve(LAUNCH, HOP)
        while True:
            if alarm.kind == LAUNCH:
                timing.launch(device, alarm.now, self._world)
            elif (taken := timing.hop(device, alarm.now, self._devices, self._world)) >= 0:
                self._alarms[taken].move()
            yield alarm.again()

    def _operate(self, device: Device, alarm: Alarm) -> Process:
        """The device itself, which falls to finished attacks and comes back from downtime."""
        wake = alarm.serve(BREACH, RETURN)
        alarm.move()
        yield wake
        while True:
            if alarm.kind == BREACH:
                timing.breach(device, alarm.now, BREACH, self._world)
            else:
                timing.come_back(device, alarm.now, self._world)
            yield alarm.again()

    def _follow_agenda(self) -> Process:
        """Make the scripted changes, and step the Mesa model for each Blotto round."""
        for when, change in self.setup.agenda():
            yield self._at(when >> 3, when & 7)
            if change:
                self._follow(change)
            else:
                self._play_round()

    def request(self, device: str, do: Literal["scan", "breach"] = "scan") -> None:
        """Act on a device at this instant, as soon as the event under way is over."""
        rows = np.array([self.setup.scenario.row(device)])
        self.is_steered = True
        _soon(self.env, self._follow, self.setup.change(Step(0.0, rows, {}, do, -1)))

    def replan_scan(self, row: int) -> None:
        """Ask the defender again for the interval that it chose at this instant."""
        place, now = self.setup.place[row], round(self.env.now)
        device = self._devices[place]
        is_requested = device.scan_clock.due == now
        timing.plan_scan(device, now, self._world)
        if is_requested:
            device.scan_clock.due = now
        self._alarms[place].move()

    def observe(self, observer: Callable[[Any], None]) -> None:
        """Call `observer` with each event from now on, as a tuple in the order of EVENT."""
        self._observers.append(observer)
        self._world.log = SimpleNamespace(extend=self._announce)
        for device in self._devices:
            device.logged = True

    def run_until(self, tick: int) -> None:
        """Run through the scans at `tick`, as if it were the horizon."""
        # An exception would leave the stop of `env.run` in the queue, to cut a later run short.
        stop, step = self._at(min(tick, self.setup.horizon), END), self.env.step
        while stop.callbacks is not None:
            step()
        self._recorder.keep_events(_as_records(self._log))
        self._log.clear()
        if not self._recorder.logging and not self._observers:
            for device in self._devices:
                device.logged = False

    def finish(self, pulse: Pulse) -> Outcome:
        horizon = self.setup.horizon
        events_per_pulse = _EVENTS_PER_PULSE + 10 * len(self._devices)
        stride = horizon // (int(self.setup.scenario.expected_events) // events_per_pulse + 1) + 1
        for tick in (*range(round(self.env.now) + stride, horizon, stride), horizon):
            self.run_until(tick)
            pulse(self.env.now / horizon)
        for device in self._devices:
            timing.finish(device, self._world)
        self.model.release()
        tallies = map(attrgetter(*TALLY.names or ()), self._devices)
        return self._recorder.outcome(np.array(list(tallies), TALLY))

    def _announce(self, event: tuple[int, ...]) -> None:
        """Observers hear of an event once the rule that wrote it has finished."""
        self._log.extend(event)
        for observer in self._observers:
            _soon(self.env, observer, event)

    def _follow(self, change: Change) -> None:
        for index, place in enumerate(change.places.tolist()):
            device = self._devices[place]
            for name, value in change.settings.items():
                setattr(device, name, value)
            for stream, shape in change.shapes.items():
                getattr(device, stream).reshape(shape)
            if change.profiles is not None:
                device.profile = int(change.profiles[index])
            interventions.intervene(device, round(self.env.now), change.orders, self._world)
            self._alarms[place].move()

    def _play_round(self) -> None:
        model, blotto, now = self.model, self.setup.scenario.blotto, round(self.env.now)
        model.step()
        self._recorder.keep_round(model.protection_level, *model.splits)
        rule = interventions.race if blotto and blotto.mode == "race" else interventions.contest
        defending, attacking = (split.tolist() for split in model.splits)
        for device, alarm in zip(self._devices, self._alarms, strict=True):
            rule(device, now, defending[device.row], attacking[device.row], self._world)
            alarm.move()

    def _at(self, tick: int, kind: int) -> Wake:
        wake = Wake(self.env)
        self.env.schedule(wake, priority(kind), tick - self.env.now)
        return wake


@contextmanager
def _collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _soon(env: simpy.Environment, action: Callable[..., None], *arguments: Any) -> None:
    wake = Wake(env)
    wake.callbacks.append(lambda _: action(*arguments))
    env.schedule(wake, simpy.events.URGENT)


def _as_records(log: list[int]) -> Any:
    return unstructured_to_structured(
        np.array(log, np.int64).reshape(-1, len(EVENT.names or ())), EVENT
    )


def _as_object(record: tuple[Any, ...]) -> Device:
    pairs = zip(_PARTS, record, strict=True)
    return _Device(*[part(*value) if part else value for part, value in pairs])
