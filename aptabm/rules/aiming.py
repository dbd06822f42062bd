"""Launches that the attacker aims, and what it does on taking a device.

All devices then run together, in the order of their rows. A kernel for an attacker who does
neither is given None for `Aiming`, and so leaves all this out.
"""

from typing import Any

from aptabm.rules.clocks import NEVER
from aptabm.rules.events import HELD, HOP
from aptabm.rules.jit import rule, tuple_method
from aptabm.rules.observations import attacker_sees
from aptabm.rules.random.streams import draws_of
from aptabm.rules.requests import DO_AIM, TAKEN
from aptabm.rules.state import Aiming, Device, World
from aptabm.rules.timing import attack
from aptabm.scenario.resolved import EVICTIONS, LAST_SCAN

tuple_method("on_breach", 2)


@rule
def follow(
    aiming: Aiming | None, device: Device, now: int, orders: int, devices: Any, world: World
) -> None:
    """Tell the attacker of a device that it has taken, or launch at one that it has aimed at."""
    if aiming is None:
        return
    first = device.slot + 0 - device.row
    if orders & TAKEN and aiming.is_targeted:
        target = _next_target(aiming, device.row + 0, devices, first)
        if target >= 0:
            world.requests.add(target, DO_AIM)
    elif orders & TAKEN:
        world.attacker.on_breach(attacker_sees(device, now, world), draws_of(device.attack_wait))
    # One launch an instant bounds the events of an instant, whatever a strategy asks for.
    if not orders & DO_AIM or device.launched_at == now or now >= world.horizon:
        return
    if device.offline:
        device.deferred |= DO_AIM
        return
    has_way_in = device.is_entry or _borders_held(aiming, device.row + 0, devices, first)
    if not has_way_in and now >= world.warmup:
        device.launches_blocked += 1
    if device.sees <= EVICTIONS:  # which has one launch per wait
        device.launch_at = NEVER
    elif device.sees == LAST_SCAN and has_way_in:
        device.scan_seen = device.cycle_start
    attack(device, now, HOP, has_way_in, world)


@rule
def _is_held(device: Device) -> bool:
    return device.state == HELD and not device.offline


@rule
def _borders_held(aiming: Aiming, row: int, devices: Any, first: int) -> bool:
    for place in range(aiming.inward.bounds[row], aiming.inward.bounds[row + 1]):
        arc = aiming.inward.rows[place]
        if aiming.rate[arc] > 0 and _is_held(devices[first + row - aiming.offset[arc]]):
            return True
    return False


@rule
def _next_target(aiming: Aiming, start: int, devices: Any, first: int) -> int:
    """The first device not held on a shortest path to the most data not held, or -1.

    It searches breadth first, so the nearest wins a tie.
    """
    most = 0.0
    for row in aiming.by_data:
        if not _is_held(devices[first + row]):
            most = aiming.data[row]
            break
    # `steps` has that first device for each row that is found, or the row itself while it is held.
    found, steps = aiming.found, aiming.steps
    found[0], steps[start], done, count = start, start, 0, 1
    best, target = 0.0, -1
    while done < count and best < most:
        near = found[done]
        done += 1
        for arc in range(aiming.bounds[near], aiming.bounds[near + 1]):
            far = near + aiming.offset[arc]
            if aiming.rate[arc] > 0 and steps[far] < 0:
                steps[far] = far if _is_held(devices[first + steps[near]]) else steps[near]
                found[count] = far
                count += 1
                if aiming.data[far] > best and not _is_held(devices[first + far]):
                    best, target = aiming.data[far], steps[far]
                    if best == most:
                        break
    for place in range(count):
        steps[found[place]] = -1
    return target
