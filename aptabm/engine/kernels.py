"""The compiled loops. All state is in arrays, so each can stop after any event and resume."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from aptabm.rules import interventions, timing
from aptabm.rules.clocks import moment
from aptabm.rules.events import BREACH, HOP, LAUNCH, SCAN
from aptabm.rules.jit import kernel, rule
from aptabm.rules.sampling import STEP, mix, uniform
from aptabm.rules.state import Device, World
from aptabm.rules.streams import look_ahead, seed


class EventBuffer(NamedTuple):
    """A kernel's stand-in for a list of events."""

    records: Any
    size: Any

    def append(self, event: Any) -> None:
        record = self.records[self.size[0]]
        record.tick, record.device, record.detail, record.kind, record.state = event
        self.size[0] += 1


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

    Handles at most `fuel` events, and returns the slot from which to go on.
    """
    while slot < len(devices):
        device = devices[slot]
        while not device.linked:
            now, kind = timing.next_event(device)
            if moment(now, kind) >= stop:
                break
            if fuel == 0:
                return slot
            fuel -= 1
            _handle(device, now, kind, world)
        slot += 1
    return slot


def advance_linked(
    devices: Any, slot: int, stop: int, fuel: int, world: World, width: int, tree: Any
) -> int:
    """Like `advance_alone`, for the linked devices at the head of each replication.

    `tree` is a tournament: each node holds the earliest moment below it, and whose it is.
    """
    leaves = len(tree) // 2
    while slot < len(devices):
        _hold_tournament(tree, devices[slot : slot + width])
        while tree[1, 0] < stop:
            if fuel == 0:
                return slot
            fuel -= 1
            device = devices[tree[1, 1]]
            now, kind = tree[1, 0] >> 3, tree[1, 0] & 7
            if kind != HOP:
                _handle(device, now, kind, world)
            else:
                taken = timing.hop(device, now, devices, world)
                if taken >= 0:
                    _replay(tree, leaves + taken - slot, devices[taken])
            _replay(tree, leaves + device.slot - slot, device)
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
def kernel_for(function: Any, defender: type, attacker: type) -> Any:
    """Each pair of strategies gets its own kernel, with their decisions inlined."""
    return kernel(function, f"{defender.__name__}_{attacker.__name__}")


@rule
def _handle(device: Device, now: int, kind: int, world: World) -> None:
    if kind == SCAN:
        timing.scan(device, now, world)
    elif kind == LAUNCH:
        timing.launch(device, now, world)
    elif kind == BREACH:
        timing.breach(device, now, kind, world)
    else:
        timing.come_back(device, now, world)


@rule
def _next_moment(device: Device) -> int:
    now, kind = timing.next_event(device)
    return moment(now, kind)


@rule
def _hold_tournament(tree: Any, devices: Any) -> None:
    leaves = len(tree) // 2
    for place in range(leaves):
        tree[leaves + place, 0] = 2**63 - 1
        if place < len(devices) and devices[place].linked:
            tree[leaves + place, 0] = _next_moment(devices[place])
            tree[leaves + place, 1] = devices[place].slot
    for node in range(leaves - 1, 0, -1):
        winner = 2 * node + int(tree[2 * node + 1, 0] < tree[2 * node, 0])
        tree[node, 0], tree[node, 1] = tree[winner, 0], tree[winner, 1]


@rule
def _replay(tree: Any, leaf: int, device: Device) -> None:
    """Replay the matches above a device whose next moment has changed. The left wins ties."""
    node = np.uint64(leaf)  # unsigned, so that indexing needs no check for a negative place
    one = np.uint64(1)
    best, slot = _next_moment(device), np.int64(device.slot)
    tree[node, 0] = best
    while node > one:
        rival, rival_slot = tree[node ^ one, 0], tree[node ^ one, 1]
        beaten = -np.int64(rival - np.int64(node & one) < best)  # a mask: no branch to mispredict
        best, slot = min(best, rival), slot ^ ((slot ^ rival_slot) & beaten)
        node >>= one
        tree[node, 0], tree[node, 1] = best, slot
