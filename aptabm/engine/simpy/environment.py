"""A SimPy environment that keeps exact time, and alarms for deadlines that other events move."""

import math
from typing import Any

import simpy
from simpy.events import NORMAL

from aptabm.errors import InputError
from aptabm.rules.clocks import NEVER
from aptabm.rules.events import END, EVENT_NAMES, LAUNCH, SCAN
from aptabm.rules.state import Device
from aptabm.rules.timing import next_event
from aptabm.scenario.scenario import Scenario


class Deadline(simpy.Event):
    """An event that has succeeded, and lacks only a place in the schedule. It can be used again."""

    def __init__(self, env: "Environment") -> None:
        super().__init__(env)
        self.succeed()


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
        _schedule(self, deadline, turn(kind, row), tick - self.tick)
        return deadline

    def schedule(self, event: simpy.Event, priority: Any = NORMAL, delay: float = 0) -> None:
        if type(event) is not Deadline and delay != math.inf:
            _schedule(self, event, priority, self._scenario.ticks(delay) if delay else 0)


_schedule: Any = simpy.Environment.schedule


def turn(kind: int, row: int) -> int:
    """Orders one instant by kind, then by device, after SimPy's own urgent and normal events."""
    return 3 + (kind << 24) + row


class Alarm:
    """Keeps a device's earliest deadline in the schedule, for the process that awaits it.

    Moving an alarm is far cheaper than interrupting a process, and cannot hit the wrong wait.
    """

    __slots__ = ("_armed", "_awaited", "_device", "_due", "_env", "_horizon", "_is_set", "_turns")

    def __init__(self, env: Environment, device: Device, horizon: int) -> None:
        self._env, self._device, self._horizon = env, device, horizon
        self._turns = [turn(kind, device.row) for kind in range(len(EVENT_NAMES))]
        self._awaited: list[Deadline | None] = [None] * len(EVENT_NAMES)
        self._armed: Any = None  # the deadline in the schedule, until it comes
        self._is_set = False  # something in the schedule will arm the next one
        self._due = -1, -1

    def until(self, kinds: tuple[int, ...]) -> Deadline:
        """An event for the device's next deadline of one of these kinds."""
        deadline = self._awaited[kinds[0]]
        if deadline is None:
            deadline = Deadline(self._env)
            for kind in kinds:
                self._awaited[kind] = deadline
        elif deadline.callbacks is None:  # a new event each time would keep the collector busy
            deadline.callbacks = []
        if not self._is_set:
            self.move()
        return deadline

    def move(self) -> None:
        """Follow a change to the device's deadlines."""
        if not self._is_set:  # arm it once the processes are waiting
            self._is_set = True
            self._env.event().succeed().callbacks.append(self._arm)
        elif (stale := self._armed) and next_event(self._device) != self._due:
            # SimPy cannot take an event out of the schedule, so its process moves to a new one.
            fresh = Deadline(self._env)
            fresh.callbacks, stale.callbacks = stale.callbacks[1:-1], []
            self._awaited = [fresh if each is stale else each for each in self._awaited]
            self._arm()

    def _ring(self, _: simpy.Event) -> None:
        self._armed = None

    def _arm(self, _: simpy.Event | None = None) -> None:
        self._due = tick, kind = next_event(self._device)
        self._armed, self._is_set = None, False
        if tick > self._horizon or (tick == self._horizon and kind > END):
            return
        deadline = self._awaited[kind]
        if deadline is None or not deadline.callbacks:
            self._pass_over(kind)
            return
        self._armed, self._is_set = deadline, True
        deadline.callbacks = [self._ring, *deadline.callbacks, self._arm]
        _schedule(self._env, deadline, self._turns[kind], tick - self._env.tick)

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
