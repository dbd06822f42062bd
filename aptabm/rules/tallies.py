"""Tallies for the metrics, and the record behind the timeline."""

from aptabm.rules.assets import count_for_assets
from aptabm.rules.clocks import NEVER
from aptabm.rules.events import HELD, OFFLINE, moment
from aptabm.rules.jit import rarely, rule
from aptabm.rules.state import Device, World

# Learning curves add whole multiples of 1/CURVE_SCALE, whose sum is the same in any order.
CURVE_SCALE = 1e8
CURVE_COLUMNS = ("cycles", "attack_rate", "defender_utility", "attacker_utility")


@rule
def log(device: Device, now: int, rank: int, kind: int, detail: int, world: World) -> None:
    """Record an event. `rank` is the kind in whose turn it came, for sorting the log."""
    rarely()
    device.last_moment = max(device.last_moment, moment(now, rank))
    state = OFFLINE if device.offline else device.state
    world.log.extend((device.last_moment, device.row, detail, kind, state))


@rule
def count_hold(device: Device, now: int, world: World) -> None:
    """Add up the time for which the attacker has held the device."""
    since = device.held_since
    if now > world.warmup:
        device.ticks_held += now - (since if since > world.warmup else world.warmup)
        if now > world.halfway:
            device.ticks_held_late += now - (since if since > world.halfway else world.halfway)
    if device.bin_edge <= now:
        close_bins(device, since, now, world)
    device.all_ticks_held += now - since
    if device.is_valued:
        rarely()
        count_for_assets(device, now, False, world)


@rule
def all_ticks_held_by(device: Device, now: int) -> int:
    """The time held since time 0, with any hold that is still open."""
    is_open = device.state == HELD and not device.offline
    return device.all_ticks_held + is_open * (now - device.held_since)


@rule
def ticks_held_by(device: Device, now: int, world: World) -> int:
    """The device's tally of time held, with any hold that is still open."""
    is_open = device.state == HELD and not device.offline
    return device.ticks_held + is_open * max(now - max(device.held_since, world.warmup), 0)


@rule
def close_bins(device: Device, held_since: int, now: int, world: World) -> None:
    """Write down each of the timeline's bins that has passed, unless nothing was held in it."""
    while device.bin_edge <= now:
        rarely()
        edge, width = device.bin_edge, world.bin_ticks
        total = device.all_ticks_held + max(edge - held_since, 0)
        if total > device.held_before_bin:
            share = float(total - device.held_before_bin) / (edge - device.bin * width)
            world.held[device.slot, device.bin], device.held_before_bin = share, total
        device.bin = device.bin + 1 if held_since < edge + width else held_since // width
        following = min((device.bin + 1) * width, world.horizon)
        device.bin_edge = following if edge < world.horizon else NEVER


@rule
def count_downtime(device: Device, start: int, end: int, world: World) -> None:
    device.ticks_offline += max(min(end, world.horizon) - max(start, world.warmup), 0)


@rule
def count_cycles(device: Device, cycles: int, ticks: int) -> None:
    device.cycles += cycles
    device.cycle_ticks += ticks


@rule
def score_cycle(device: Device, length: int, held: int, world: World) -> None:
    """Score the cycle that a scan has just closed, `held` ticks of which were lost."""
    loss = float(held) / length if held else 0.0
    start = device.cycle_start
    if (
        start >= world.scored_from
        and start + length > world.warmup
        and length
        and (not device.shortened or world.scored_from < 0)
    ):
        count_cycles(device, 1, length)
        device.cycle_launches += device.launches_this_cycle
        device.loss += loss
    if world.defender_looks and world.curve_stride:
        place = device.cycle if world.curve_stride == 1 else device.cycle // world.curve_stride
        if place < len(world.curve):
            gain = length / world.ticks_per_unit * device.interval_gain
            cost = device.launches_this_cycle * device.attack_cost
            world.curve[place, 0] += 1
            world.curve[place, 1] += round(loss * CURVE_SCALE)
            world.curve[place, 2] += round((1 - loss + gain) * CURVE_SCALE)
            world.curve[place, 3] += round((loss - 1 - cost) * CURVE_SCALE)
