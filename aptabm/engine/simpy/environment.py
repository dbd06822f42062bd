"""A SimPy environment that keeps exact time, and alarms for deadlines that other events move."""

import math
from typing import Any

import simpy
from simpy.events import NORMAL

from aptabm.errors import InputError
from aptabm.rules.clocks import NEVER
from aptabm.rules.events import EVENT_NAMES, LAUNCH, SCAN
from aptabm.rules.state import Device
from aptabm.rules.timing import next_event
from aptabm.scenario.scenario import Scenario


class Deadline(simpy.Event):
    """An event that, once it has succeeded, waits for its tick and its turn in that instant."""

    tick: int
    priority: Any


class Environment(simpy.Environment):
    """It speaks time units, and everything in it lands on a tick."""

    tick: Any = simpy.Environment.now

    def __init__(self, scenario: Scenario) -> None:
        super().__init__()
        self._scenario = scenario

    @property
    def now(self) -> float:
        return self.tick / self._scenario.ticks_per_unit

    def peek(self) -> float:
        return super().peek() / self._scenario.ticks_per_unit

    def timeout(self, delay: float | str = 0, value: Any = None) -> simpy.Timeout:  # type: ignore[override]
        """An event after a number of time units, or after a duration such as "6h"."""
        return simpy.Timeout(self, self._scenario.duration(delay), value)

    def at(self, tick: int, kind: int, row: int = 0) -> Deadline:
        """An event in the turn of this kind."""
        deadline = Deadline(self)
        deadline.tick, deadline.priority = tick, turn(kind, row)
        deadline.succeed()
        return deadline

    def schedule(self, event: simpy.Event, priority: Any = NORMAL, delay: float = 0) -> None:
        if type(event) is Deadline:
            priority, delay = event.priority, event.tick - self.tick
        elif delay == math.inf:
            return
        elif delay:
            delay = self._scenario.ticks(delay)
        _schedule(self, event, priority, delay)


_schedule = simpy.Environment.schedule


def turn(kind: int, row: int) -> int:
    """Orders one instant by kind, then by device, after SimPy's own urgent and normal events."""
    return 3 + (kind << 24) + row


class Alarm:
    """Keeps a device's earliest deadline in the schedule, for the process that awaits it.

    Moving an alarm is far cheaper than interrupting a process, and cannot hit the wrong wait.
    """

    __slots__ = ("_armed", "_awaited", "_device", "_due", "_env", "_horizon", "_turns")

    def __init__(self, env: Environment, device: Device, horizon: int) -> None:
        self._env, self._device, self._horizon = env, device, horizon
        self._turns = [turn(kind, device.row) for kind in range(len(EVENT_NAMES))]
        self._awaited: list[Deadline | None] = [None] * len(EVENT_NAMES)
        self._armed: Any = None
        self._due = -1, -1

    def until(self, kinds: tuple[int, ...]) -> Deadline:
        """An event for the device's next deadline of one of these kinds. Its value is the kind."""
        deadline = Deadline(self._env)
        for kind in kinds:
            self._awaited[kind] = deadline
        if self._armed is None:
            self.move()
        return deadline

    def move(self) -> None:
        """Follow a change to the device's deadlines."""
        if (stale := self._armed) is None:  # arm it once the processes are waiting
            self._armed = self._env.event().succeed()
            self._armed.callbacks.append(self._arm)
        elif type(stale) is Deadline and stale.callbacks and next_event(self._device) != self._due:
            # SimPy cannot take an event out of the schedule, so its process moves to a new one.
            fresh = Deadline(self._env)
            fresh.callbacks, stale.callbacks = stale.callbacks[:-1], []
            self._awaited = [fresh if each is stale else each for each in self._awaited]
            self._arm()

    def _arm(self, _rung: Any = None) -> None:
        self._armed = None
        self._due = tick, kind = next_event(self._device)
        if tick > self._horizon or (tick == self._horizon and kind != SCAN):
            return
        deadline = self._awaited[kind]
        if deadline is None or deadline.callbacks is None:
            self._pass_over(kind)
            return
        deadline.tick, deadline.priority, self._armed = tick, self._turns[kind], deadline
        deadline.succeed(kind).callbacks.append(self._arm)

    def _pass_over(self, kind: int) -> None:
        """The process is busy with something else, and will scan or launch when it is ready."""
        if kind == SCAN:
            self._device.scan_clock.due = NEVER
        elif kind == LAUNCH:
            self._device.launch_at = NEVER
        else:
            cause = f"A device's {EVENT_NAMES[kind]} cannot wait: act on it as soon as it is due."
            self._env.event().fail(InputError(cause))
            return
        self._arm()
