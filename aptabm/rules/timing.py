"""What scans, launches, breaches and hops do to a device.

Rules only write deadlines; waiting for them is an engine's job. A device begins offline and
due back at tick 0, so scripts and a round at that instant come before its first draws.
"""

import math
from typing import Any

from aptabm.rules.assets import count_for_assets
from aptabm.rules.clocks import NEVER, later, start, to_ticks
from aptabm.rules.events import ATTACKED, BREACH, HELD, HOP, LAUNCH, RETURN, SAFE, SCAN
from aptabm.rules.jit import rarely, rule, tuple_method
from aptabm.rules.observations import NO_SCAN_SEEN, NO_WAIT_SEEN, attacker_sees, defender_sees
from aptabm.rules.random.sampling import pick
from aptabm.rules.random.streams import draw, draws_of, random, remainder
from aptabm.rules.requests import DO_BREACH, DO_LAUNCH, DO_SCAN
from aptabm.rules.state import Device, World
from aptabm.rules.tallies import close_bins, count_downtime, count_hold, log, score_cycle
from aptabm.scenario.parts import EVERY_SCAN, EVICTIONS, LAST_SCAN

tuple_method("next_interval", 2)
tuple_method("next_wait", 2)


@rule
def next_event(device: Device, may_hop: bool = True) -> tuple[int, int]:
    """The tick and kind of the device's earliest deadline. The defender wins ties."""
    if device.offline:
        rarely()
        return device.back_at, RETURN
    tick, kind = device.scan_clock.due, SCAN
    if device.launch_at < tick:
        tick, kind = device.launch_at, LAUNCH
    if device.attack_clock.due < tick:
        tick, kind = device.attack_clock.due, BREACH
    if may_hop and device.hop_at < tick:
        tick, kind = device.hop_at, HOP
    return tick, kind


@rule
def happen(device: Device, kind: int, now: int, world: World) -> None:
    """Follow the rule for a deadline of this kind, unless it is a hop, which takes two devices."""
    if kind == SCAN:
        scan(device, now, world)
    elif kind == LAUNCH:
        launch(device, now, LAUNCH, world)
    elif kind == BREACH:
        breach(device, now, BREACH, world)
    else:
        come_back(device, now, world)


@rule
def scan(device: Device, now: int, world: World) -> None:
    """Close the cycle, perhaps catch the attacker, and begin the next cycle or the downtime."""
    held, caught, breach_at = 0, SAFE, NEVER
    if device.state == HELD:
        held = now - device.held_since
        count_hold(device, now, world)
        if _detects(device, device.detection):
            caught, breach_at = HELD, device.held_since
    elif device.state == ATTACKED:
        chance = device.detection if device.early_detection < 0 else device.early_detection
        if _detects(device, chance):
            caught, breach_at = ATTACKED, device.attack_clock.due

    device.scanned_at, device.last_interval, device.caught = now, device.interval, caught
    if not world.blind_defender:
        device.elapsed = now - device.cycle_start
        device.breach_after = NEVER if breach_at == NEVER else breach_at - device.cycle_start
    score_cycle(device, now - device.cycle_start, held, world)
    device.cycle += 1
    if now > world.warmup:
        device.scans += 1

    if caught != SAFE:
        device.state = SAFE
        device.attack_clock.due = device.hop_at = NEVER
    if device.state == SAFE and (
        device.sees == EVERY_SCAN
        or (device.sees == EVICTIONS and (caught != SAFE or device.wait == math.inf))
    ):
        device.launch_at, device.wait_due = NEVER, True

    downtime = device.scan_downtime + (device.restore_downtime if caught == HELD else 0)
    if downtime:
        rarely()
        _go_offline(device, now, min(downtime, NEVER), world)
    if device.logged:
        log(device, now, SCAN, SCAN, caught, world)
    if not downtime:
        _begin_cycle(device, now, world)


@rule
def come_back(device: Device, now: int, world: World) -> None:
    """End the downtime, and do what was asked of the device meanwhile."""
    device.offline = False
    if device.logged and device.cycle > 0:
        log(device, now, RETURN, RETURN, -1, world)
    if device.deferred & DO_BREACH and device.state != HELD:
        breach(device, now, RETURN, world)
    _begin_cycle(device, now, world)
    if device.deferred & DO_LAUNCH:
        device.launch_at = now
    if device.deferred & DO_SCAN:
        device.scan_clock.due = now
    device.deferred = 0


@rule
def launch(device: Device, now: int, rank: int, world: World) -> None:
    """Pay for an attack, which starts only if the device is safe. `rank` is as in `breach`."""
    device.launch_at, device.launched_at = NEVER, now
    device.launches_this_cycle += 1
    if now >= world.warmup:
        device.launches += 1
    if device.state == SAFE:
        device.state = ATTACKED
        start(
            device.attack_clock, now, to_ticks(draw(device.attack_duration), world.ticks_per_unit)
        )
    if device.logged:
        log(device, now, rank, LAUNCH, -1, world)
    if device.sees >= LAST_SCAN:
        rarely()
        plan_launch(device, now, device.cycle_start if device.sees == LAST_SCAN else now, world)


@rule
def breach(device: Device, now: int, rank: int, world: World) -> None:
    """Complete an attack. `rank` is BREACH unless a script does it out of turn."""
    _take(device, now, world)
    if now >= world.warmup:
        device.breaches += 1
    if device.logged:
        log(device, now, rank, BREACH, -1, world)


@rule
def hop(device: Device, now: int, devices: Any, world: World) -> int:
    """Fire one of a held device's links. Returns the slot of the device taken, or -1."""
    plan_hop(device, now, world)
    arc = _choose_arc(device, world.arc_cumulative)
    target = devices[device.slot + world.arc_offset[arc]]
    if target.offline or target.state == HELD:
        return -1
    _take(target, now, world)
    if now >= world.warmup:
        target.hops += 1
    if target.logged:
        log(target, now, HOP, HOP, device.row + 0, world)
    return target.slot


@rule
def finish(device: Device, world: World) -> None:
    """Count a hold that is still open at the horizon."""
    if device.state == HELD and not device.offline:
        count_hold(device, world.horizon, world)
        device.held_since = world.horizon
    close_bins(device, world.horizon, world.horizon, world)


@rule
def plan_scan(device: Device, now: int, world: World) -> None:
    """Ask the defender for the next interval."""
    seen = NO_SCAN_SEEN if world.blind_defender else defender_sees(device, now, world)
    interval = device.interval = world.defender.next_interval(seen, draws_of(device.scan_interval))
    device.shortened = False
    if device.scan_phase < 1.0 and interval < math.inf:
        rarely()
        interval = _first_gap(
            device.scan_interval, interval, device.scan_phase, world.blind_defender
        )
        device.shortened, device.scan_phase = interval != device.interval, 1.0
    ticks = to_ticks(interval, world.ticks_per_unit)
    if ticks == 0:
        rarely()
        ticks = 1
    start(device.scan_clock, now, ticks)


@rule
def plan_launch(device: Device, now: int, since: int, world: World) -> None:
    """Ask the attacker for a wait, which runs from `since` unless that has already passed."""
    if not device.is_entry:
        device.wait_due = False
        return
    seen = NO_WAIT_SEEN if world.blind_attacker else attacker_sees(device, now, world)
    wait = device.wait = world.attacker.next_wait(seen, draws_of(device.attack_wait))
    if device.launch_phase < 1.0 and wait < math.inf:
        rarely()
        wait = _first_gap(device.attack_wait, wait, device.launch_phase, world.blind_attacker)
        device.launch_phase = 1.0
    ticks = to_ticks(wait, world.ticks_per_unit)
    due = later(since if since + ticks > now else now, ticks)
    if due <= device.launched_at:
        rarely()
        due += 1
    device.launch_at = due
    device.wait_due = False


@rule
def _first_gap(stream: Any, gap: float, phase: float, is_scheduled: bool) -> float:
    """What is left of the gap under way, for a player with a random phase."""
    return remainder(stream, gap, phase) if is_scheduled else gap * phase


@rule
def _detects(device: Device, chance: float) -> bool:
    return chance >= 1.0 or random(device.attack_duration) < chance


@rule
def _go_offline(device: Device, now: int, downtime: int, world: World) -> None:
    """Stop every clock, by putting its deadline off for as long as the downtime."""
    device.offline, device.back_at = True, later(now, downtime)
    device.launch_at = later(device.launch_at, downtime)
    device.attack_clock.due = later(device.attack_clock.due, downtime)
    device.hop_at = later(device.hop_at, downtime)
    count_downtime(device, now, world)


@rule
def _begin_cycle(device: Device, now: int, world: World) -> None:
    device.cycle_start = device.held_since = now
    device.launches_this_cycle = 0
    if device.is_valued and device.state == HELD:
        rarely()
        count_for_assets(device, now, True, world)
    plan_scan(device, now, world)
    if device.wait_due:
        plan_launch(device, now, now, world)


@rule
def _take(device: Device, now: int, world: World) -> None:
    device.state, device.held_since = HELD, now
    device.attack_clock.due = NEVER
    if device.sees <= EVICTIONS:
        device.launch_at, device.wait_due = NEVER, False
    if device.is_valued:
        rarely()
        count_for_assets(device, now, True, world)
        if now >= world.warmup:
            device.damage += draw(device.breach_cost)
    if device.last_arc > device.first_arc:
        rarely()
        plan_hop(device, now, world)


@rule
def _choose_arc(device: Device, cumulative: Any) -> int:
    """One of the device's arcs, with a chance in proportion to its rate."""
    first, last, share = device.first_arc + 0, device.last_arc + 0, random(device.hop_gaps)
    spot = share * cumulative[last - 1]
    guess = first + int(share * (last - first))  # right wherever the rates are equal
    if spot < cumulative[guess] and (guess == first or cumulative[guess - 1] <= spot):
        return guess
    return pick(cumulative, first, last, spot)


@rule
def plan_hop(device: Device, now: int, world: World) -> None:
    device.hop_at = later(now, to_ticks(draw(device.hop_gaps), world.ticks_per_unit))
