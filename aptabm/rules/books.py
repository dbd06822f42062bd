"""Bookkeeping: tallies for the metrics, and the record behind the timeline."""

from aptabm.rules.clocks import moment
from aptabm.rules.events import OFFLINE
from aptabm.rules.jit import rule
from aptabm.rules.state import Device, World

# Learning curves add whole multiples of 1/CURVE_SCALE, whose sum is the same in any order.
CURVE_SCALE = 1e8
CURVE_COLUMNS = ("cycles", "attack_rate", "defender_utility", "attacker_utility")


@rule
def log(device: Device, now: int, rank: int, kind: int, detail: int, world: World) -> None:
    """Record an event. `rank` is the kind in whose turn it came, for sorting the log."""
    device.last_moment = max(device.last_moment, moment(now, rank))
    state = OFFLINE if device.offline else device.state
    world.log.append((device.last_moment, device.row, detail, kind, state))


@rule
def book_hold(device: Device, now: int, world: World) -> None:
    """Add up the time for which the attacker has held the device."""
    since = device.held_since
    if now > world.warmup:
        device.ticks_held += now - (since if since > world.warmup else world.warmup)
    if device.binned:
        place = since // world.bin_ticks
        edge = (place + 1) * world.bin_ticks
        while edge < now:
            world.held_bins[device.slot, place] += edge - since
            place, since, edge = place + 1, edge, edge + world.bin_ticks
        if since < now:
            world.held_bins[device.slot, place] += now - since


@rule
def book_downtime(device: Device, now: int, world: World) -> None:
    device.ticks_offline += max(min(device.back_at, world.horizon) - max(now, world.warmup), 0)


@rule
def book_cycle(device: Device, held: int, world: World) -> None:
    """Score the cycle that a scan has just closed, `held` ticks of which were lost."""
    length = device.elapsed
    loss = float(held) / length if held else 0.0
    if device.cycle_start >= world.warmup and length > 0 and not device.shortened:
        device.cycles += 1
        device.cycle_ticks += length
        device.cycle_launches += device.launches_this_cycle
        device.loss += loss
    if world.curve_stride:
        place = device.cycle // world.curve_stride
        if place < len(world.curve):
            gain = length / world.ticks_per_unit * device.interval_gain
            cost = device.launches_this_cycle * device.attack_cost
            world.curve[place, 0] += 1
            world.curve[place, 1] += round(loss * CURVE_SCALE)
            world.curve[place, 2] += round((1 - loss + gain) * CURVE_SCALE)
            world.curve[place, 3] += round((loss - 1 - cost) * CURVE_SCALE)
