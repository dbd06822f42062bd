"""How a device's SimPy processes wait for deadlines that other events can move."""

from typing import Any

import simpy

from aptabm.rules.events import HOP, SCAN
from aptabm.rules.state import Device
from aptabm.rules.timing import next_event


def priority(kind: int, row: int = 0) -> Any:
    """Orders one instant by kind, then by device, after SimPy's own urgent and normal events."""
    return 2 + (kind << 24) + row


class Wake(simpy.Event):
    """An event that has already succeeded, and needs only a place in the schedule."""

    def __init__(self, env: simpy.Environment) -> None:
        super().__init__(env)
        self._ok, self._value = True, None


class Alarm:
    """Keeps a device's earliest deadline in the schedule, and wakes the process that it is for.

    Moving an alarm is far cheaper than interrupting a process, and cannot hit the wrong wait.
    """

    __slots__ = ("_armed", "_device", "_env", "_horizon", "_priorities", "_wakes", "kind", "now")

    def __init__(self, env: simpy.Environment, device: Device, horizon: int) -> None:
        self._env, self._device, self._horizon = env, device, horizon
        self._priorities = [priority(kind, device.row) for kind in range(HOP + 1)]
        self._wakes: list[Any] = [None] * (HOP + 1)
        self._armed: Any = None
        self.now = self.kind = -1  # of the deadline that is set, or that has just come

    def serve(self, *kinds: int) -> Wake:
        """The first event to wait for, in the process that handles these kinds."""
        wake = Wake(self._env)
        for kind in kinds:
            self._wakes[kind] = wake
        return wake

    def again(self) -> Wake:
        """For the process that was just woken: set the alarm, and return what to wait for."""
        wake, now = self._armed, self.now
        wake.callbacks = []
        self.now, self.kind = tick, kind = next_event(self._device)
        self._armed = armed = self._wakes[kind]
        if tick < self._horizon or (tick == self._horizon and kind == SCAN):
            self._env.schedule(armed, self._priorities[kind], tick - now)
        return wake

    def move(self) -> None:
        """Set the alarm at the start, or after a change from outside the device's processes."""
        if next_event(self._device) == (self.now, self.kind):
            return
        if stale := self._armed:
            # SimPy cannot unschedule an event, so its process moves to a new one.
            fresh = self.serve(*(kind for kind, wake in enumerate(self._wakes) if wake is stale))
            fresh.callbacks, stale.callbacks = stale.callbacks, []
        self._armed, self.now = Wake(self._env), round(self._env.now)
        self.again()
