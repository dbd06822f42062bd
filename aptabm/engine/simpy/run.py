"""The SimPy engine: one replication's devices, each with an alarm in one environment."""

from collections import deque
from collections.abc import Callable, Generator
from dataclasses import make_dataclass
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import numpy as np
import simpy
from numpy.lib.recfunctions import unstructured_to_structured

from aptabm.arrays import Ints
from aptabm.engine.agenda import Change, agenda_of
from aptabm.engine.driver import Run
from aptabm.engine.setup import Batch, Setup
from aptabm.engine.simpy.environment import Alarm, Environment
from aptabm.errors import InputError
from aptabm.rules import aiming, interventions, timing
from aptabm.rules.clocks import CLOCK, Clock
from aptabm.rules.events import EVENT, tick_of
from aptabm.rules.outcome import Outcome
from aptabm.rules.random.streams import STREAM, Stream
from aptabm.rules.requests import DO_SCAN
from aptabm.rules.state import DEVICE, TALLY, Device, World
from aptabm.scenario.calendar import write_scan_times

Listener = Callable[[int, int, int, int, int], None]  # takes the fields of an EVENT

_EVENTS_AT_ONCE = 2000  # between two reports of progress, and few enough to stay in the cache
_MOST_AT_AN_INSTANT = 1_000_000  # events, besides those of the devices
_Device = make_dataclass("Device", DEVICE.names or (), slots=True)
_World = make_dataclass("World", World._fields, slots=True)  # quicker to read than a tuple
_PARTS = [{CLOCK: Clock, STREAM: Stream}.get(DEVICE[name]) for name in DEVICE.names or ()]


class SimPyRun(Run):
    """Keeps the devices' records, and follows the script. The agents' processes do the rest."""

    def __init__(self, setup: Setup, batch: Batch) -> None:
        super().__init__(setup, batch, setup.all_arcs.copy())
        self.env = Environment(setup.scenario)
        self.is_steered = False  # by the user's code, so that no closed form applies
        self.recorded: dict[str, float] = {}  # the user's own metrics
        self._log: list[int] = []  # flat, since a tuple per event keeps the collector busy
        table, world = self.begin(self._log, is_compiled=False)
        self.world = _World(*world)
        self.devices = [_as_object(record) for record in table.tolist()]
        self.alarms = [Alarm(self.env, device, setup.horizon) for device in self.devices]
        self._changed: dict[tuple[int, str], Any] = {}  # fields that were set, by row and name
        self._listeners: list[Listener] = []
        self._unheard: deque[tuple[int, int, int, int, int]] = deque()
        self._is_telling = False
        self._failure: BaseException | None = None  # why it cannot go on
        self.start(self._follow_agenda())

    def start(self, generator: Generator[simpy.Event, Any, None]) -> None:
        """Start a process without which the run cannot go on."""
        self.env.process(generator).callbacks.append(self._ended)

    def advance(self, until: int) -> None:
        if self._failure:
            raise self._failure
        if tick_of(until) < self.env.tick:
            return
        # After an exception, `env.run` would leave its stop queued, and cut a later run short.
        stop, step = self.env.at(until), self.env.step
        stalled = 0
        while not stop.processed:
            before = self.env.tick
            try:
                for _ in range(_EVENTS_AT_ONCE):
                    step()
                    if stop.callbacks is None:
                        break
            except KeyboardInterrupt:
                self._failure = InputError("This simulation was interrupted. Make a new one.")
                raise
            stalled = stalled + _EVENTS_AT_ONCE if self.env.tick == before else 0
            if stalled > _MOST_AT_AN_INSTANT + 100 * len(self.devices):
                raise InputError(
                    f"Time has stood still at {self.env.now:g} for {stalled:,} events. A process "
                    "that a deadline wakes must act on it, or wait for something else."
                )
            self._keep_log()
            self.progress(self.env.tick / self.setup.horizon)

    def finish(self) -> Outcome:
        return super().finish()._replace(recorded=self.recorded, is_steered=self.is_steered)

    def tallies(self) -> Any:
        return np.array(list(map(attrgetter(*TALLY.names or ()), self.devices)), TALLY)

    def apply(self, change: Change, now: int) -> None:
        slots, changed = change.places - self.batch.start, []
        for index in np.flatnonzero((slots >= 0) & (slots < len(self.devices))).tolist():
            device = self.devices[slots[index]]
            for name, value in change.settings.items():
                setattr(device, name, value)
            for stream, (kind, first, *rest) in change.shapes.items():
                first = float(first[index]) if isinstance(first, np.ndarray) else first
                getattr(device, stream).reshape((kind, first, *rest))
            if change.profiles is not None:
                device.profile = int(change.profiles[index])
            self._changed |= {(device.row, name): value for name, value in change.step.set.items()}
            changed.append(device)
        for device in changed:  # all have their settings first, since one may aim at another
            self._intervene(device, change.orders)

    def follow_round(self, now: int, defending: Ints, attacking: Ints) -> None:
        rule = interventions.contest if self.setup.scenario.is_contest else interventions.race
        defenders, attackers = defending.tolist(), attacking.tolist()
        for device, alarm in zip(self.devices, self.alarms, strict=True):
            rule(device, now, defenders[device.row], attackers[device.row], self.world)
            alarm.move()
        self.settle(alarm)

    def close(self) -> None:
        self._keep_log()
        self._failure = InputError("This simulation has run to its horizon. Make a new one.")
        for device in self.devices:
            timing.finish(device, self.world)

    def steer(self) -> None:
        """Note that the run is being acted on from outside."""
        if self._failure:
            raise self._failure
        self.is_steered = self.world.may_request = True

    def order(self, row: int, orders: int) -> None:
        """Have a device do something now, as a script would."""
        self.steer()
        if self.env.tick < self.setup.horizon + (orders == DO_SCAN):
            self._intervene(self.devices[self.setup.place[row]], orders)

    def setting(self, row: int, field: str) -> Any:
        """A device's field as it now stands."""
        fleet = self.setup.scenario.fleet
        is_changed = (row, field) in self._changed
        if field == "early_detection" and fleet.early_follows[row] and not is_changed:
            return self.setting(row, "detection")
        value = self._changed[row, field] if is_changed else getattr(fleet, field)[row]
        if field == "scan_at":
            return write_scan_times(value)
        return value.item() if isinstance(value, np.generic) else value

    def listen(self, listener: Listener) -> None:
        """From now on, call the listener after each event."""
        self._listeners.append(listener)
        self.world.log = SimpleNamespace(extend=self._hear)
        for device in self.devices:
            device.logged = True

    def settle(self, alarm: Alarm) -> None:
        """After a rule: move its device's alarm, grant any requests, and tell the listeners."""
        if alarm.due:
            alarm.move()
        while self.world.may_request and self.world.requests.pending():
            row, orders = self.world.requests.take()
            device, now = self.devices[self.setup.place[row]], self.env.tick
            interventions.act(device, now, int(orders), self.world)
            aiming.follow(self.world.aiming, device, now, int(orders), self.devices, self.world)
            self.alarms[device.slot].move()
        if self._unheard and not self._is_telling:
            self._tell()

    def _tell(self) -> None:
        self._is_telling = True  # events that a listener causes wait their turn
        try:
            while self._unheard:
                event = self._unheard.popleft()
                for listener in self._listeners:
                    try:
                        listener(*event)
                    except Exception as error:  # the environment raises it, so no agent dies
                        self.env.event().fail(error)
        finally:
            self._is_telling = False

    def _hear(self, event: tuple[int, int, int, int, int]) -> None:
        if self.recorder.logging:
            self._log.extend(event)
        self._unheard.append(event)

    def _intervene(self, device: Device, orders: int) -> None:
        interventions.intervene(device, self.env.tick, orders, self.world)
        self.settle(self.alarms[device.slot])

    def _follow_agenda(self) -> Generator[simpy.Event, Any, None]:
        for when, change in agenda_of(self.setup, self.batch):
            yield self.env.at(when)
            self.perform(when, change)

    def _ended(self, process: simpy.Event) -> None:
        if not process.ok:
            self._failure = process.value

    def _keep_log(self) -> None:
        if self._log:
            events = np.fromiter(self._log, np.int64).reshape(-1, len(EVENT.names or ()))
            self.recorder.keep_events(unstructured_to_structured(events, EVENT))
            self._log.clear()
            if not self.recorder.logging and not self._listeners:
                for device in self.devices:
                    device.logged = False


def _as_object(record: tuple[Any, ...]) -> Device:
    pairs = zip(_PARTS, record, strict=True)
    return _Device(*[part(*value) if part else value for part, value in pairs])
