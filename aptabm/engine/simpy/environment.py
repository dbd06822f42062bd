"""A SimPy environment that keeps exact time, and alarms for deadlines that other events move."""

import math
from typing import Any

import simpy
from simpy.events import NORMAL

from aptabm.errors import InputError
from aptabm.rules.clocks import NEVER
from aptabm.rules.events import END, EVENT_NAMES, LAUNCH, SCAN, kind_of, tick_of
from aptabm.rules.state import Device
from aptabm.rules.timing import next_event
from aptabm.scenario.scenario import Scenario

# Priorities order one instant: SimPy's urgent and normal events, then by kind, then by device.
_FIRST_TURN, _ROW_BITS = 3, 24
_schedule: Any = simpy.Environment.schedule  # which counts in ticks


class Deadline(simpy.Event):
    """An event that has succeeded but is not yet in the schedule. It can be used again."""

    def __init__(self, env: "Environment") -> None:
        super().__init__(env)
        self.succeed()


class Environment(simpy.Environment):
    """Takes and gives times in time units, and keeps them as whole ticks."""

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

    def at(self, moment: int) -> Deadline:
        """An event at this moment, before any device has its turn in it."""
        deadline = Deadline(self)
        priority = _FIRST_TURN - 1 + (kind_of(moment) << _ROW_BITS)
        _schedule(self, deadline, priority, tick_of(moment) - self.tick)
        return deadline

    def schedule(self, event: simpy.Event, priority: Any = NORMAL, delay: float = 0) -> None:
        if type(event) is not Deadline and delay != math.inf:
            _schedule(self, event, priority, self._scenario.ticks(delay) if delay else 0)


class Alarm:
    """Keeps a device's earliest deadline in the schedule, and wakes the process that awaits it.

    Moving an alarm is far cheaper than interrupting a process, and cannot hit the wrong wait.
    """

    __slots__ = (
        *("_bell", "_callbacks", "_device", "_env", "_horizon", "_turn"),
        *("awaited", "due", "missed"),
    )

    def __init__(self, env: Environment, device: Device, horizon: int) -> None:
        self._env, self._device, self._horizon = env, device, horizon
        self._turn = _FIRST_TURN + device.row
        self.awaited: list[Any] = [None] * len(EVENT_NAMES)  # what processes yield, by kind
        self.missed: dict[int, int] = {}  # by kind, the last tick at which no process was waiting
        self._bell: Any = Deadline(env)  # what is in the schedule
        self._callbacks = self._ring, self._set
        self.due: Any = None  # the bell's tick and kind; None while it rings
        self._set(self._bell)

    def move(self) -> None:
        """Follow a change to the device's deadlines. A ringing alarm will do so afterwards."""
        if self.due and self.due != next_event(self._device):
            # SimPy cannot take an event out of the schedule, so the old bell is silenced.
            self._bell.callbacks, self._bell = (), Deadline(self._env)
            self._set(self._bell)

    def _set(self, bell: Any) -> None:
        self.due = tick, kind = next_event(self._device)
        if tick < self._horizon or (tick == self._horizon and kind < END):
            bell.callbacks, env = self._callbacks, self._env
            _schedule(env, bell, (kind << _ROW_BITS) + self._turn, tick - env.tick)

    def _ring(self, _: simpy.Event) -> None:
        (tick, kind), self.due = self.due, None
        deadline = self.awaited[kind]
        if deadline and (callbacks := deadline.callbacks):
            deadline.callbacks = None
            for callback in callbacks:
                callback(deadline)
        elif kind in (SCAN, LAUNCH):  # the process is busy, and will act when it is ready
            self.missed[kind], self.awaited[kind] = tick, None
            if kind == SCAN:
                self._device.scan_clock.due = NEVER
            else:
                self._device.launch_at = NEVER
        else:
            cause = f"A device's {EVENT_NAMES[kind]} cannot wait: act on it as soon as it is due."
            self._env.event().fail(InputError(cause))
