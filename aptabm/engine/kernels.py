"""The compiled loops. All state is in arrays, so each can stop after any event and resume."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from aptabm.engine.tournament import Tournament, coming_soon, hold_tournament, replay
from aptabm.rules import interventions, timing
from aptabm.rules.bits import STEP, mix, uniform
from aptabm.rules.clocks import moment
from aptabm.rules.events import BREACH, HOP, LAUNCH, RETURN, SCAN
from aptabm.rules.jit import kernel, prefetch, rule, tuple_method
from aptabm.rules.state import Device, World
from aptabm.rules.streams import look_ahead, seed

_CACHED_DEVICES = 2000  # about as many records as stay in a processor's own cache


class EventBuffer(NamedTuple):
    """A kernel's stand-in for a list of events."""

    records: Any
    size: Any

    def extend(self, event: Any) -> None:
        record = self.records[self.size[0]]
        record.tick, record.device, record.detail, record.kind, record.state = event
        self.size[0] += 1


tuple_method("extend", 1)


@kernel
def seed_devices(devices: Any, run_key: Any, first_replication: int, device_keys: Any) -> None:
    width = len(device_keys)
    for slot in range(len(devices)):
        replication_key = mix(run_key + STEP * np.uint64(first_replication + slot // width))
        key = mix(replication_key ^ device_keys[slot % width])
        device = devices[slot]
        device.slot = slot
        for purpose, stream in enumerate(
            (device.intervals, device.waits, device.durations, device.hop_gaps)
        ):
            seed(stream, key, purpose)
        device.scan_phase = device.scan_phase or uniform(key)
        device.launch_phase = device.launch_phase or uniform(key - STEP)


def advance_alone(devices: Any, slot: int, stop: int, fuel: int, world: World) -> int:
    """Run unlinked devices up to the moment `stop`, one after another and with no queue.

    Handles about `fuel` events at most, and returns the slot from which to go on.
    """
    while slot < len(devices):
        device = devices[slot]
        is_alone = not device.linked
        while fuel > 0 and is_alone:
            # Trying the kinds in the order of a usual cycle leaves the processor little to guess.
            before = fuel
            if _is_next(device, LAUNCH, stop):
                timing.launch(device, device.launch_at, world)
                fuel -= 1
            if _is_next(device, BREACH, stop):
                timing.breach(device, device.attack_clock.due, BREACH, world)
                fuel -= 1
            if _is_next(device, SCAN, stop):
                timing.scan(device, device.scan_clock.due, world)
                fuel -= 1
            if _is_next(device, RETURN, stop):
                timing.come_back(device, device.back_at, world)
                fuel -= 1
            if fuel == before:
                break
        if fuel <= 0:
            break
        slot += 1
    return slot


def advance_linked(
    devices: Any, slot: int, stop: int, fuel: int, world: World, width: int, queue: Tournament
) -> int:
    """Like `advance_alone`, for the linked devices at the head of each replication."""
    while slot < len(devices):
        hold_tournament(queue, devices[slot : slot + width])
        while queue.moments[1] < stop:
            if fuel == 0:
                return slot
            fuel -= 1
            device = devices[slot + queue.winners[1]]
            now, kind = queue.moments[1] >> 3, queue.moments[1] & 7
            if kind == HOP:
                taken = timing.hop(device, now, devices, world)
                if taken >= 0:
                    replay(queue, taken - slot, devices[taken])
            elif kind == SCAN:
                timing.scan(device, now, world)
            elif kind == LAUNCH:
                timing.launch(device, now, world)
            elif kind == BREACH:
                timing.breach(device, now, kind, world)
            else:
                timing.come_back(device, now, world)
            replay(queue, device.slot - slot, device)
            if width > _CACHED_DEVICES:
                prefetch(devices[slot + coming_soon(queue, device.slot - slot)])
        slot += width
    return slot


def follow_script(devices: Any, slots: Any, now: int, orders: int, world: World) -> None:
    for slot in slots:
        device = devices[slot]
        for stream in (device.intervals, device.waits, device.durations):
            look_ahead(stream)
        interventions.intervene(device, now, orders, world)


def follow_round(
    devices: Any, now: int, is_race: bool, defending: Any, attacking: Any, world: World
) -> None:
    for device in devices:
        if is_race:
            interventions.race(device, now, defending[device.row], attacking[device.row], world)
        else:
            interventions.contest(device, now, defending[device.row], attacking[device.row], world)


def finish(devices: Any, world: World) -> None:
    for device in devices:
        timing.finish(device, world)


@cache
def kernel_for(function: Any, defender: Any, attacker: Any) -> Any:
    """Each pair of strategies gets its own kernel, with their decisions inlined."""
    return kernel(function, f"{defender.__name__}_{attacker.__name__}")


@rule
def _is_next(device: Device, kind: int, stop: int) -> bool:
    now, next_kind = timing.next_event(device, False)
    return next_kind == kind and moment(now, kind) < stop
