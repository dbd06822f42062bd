"""What scans, launches, breaches and hops do to a device.

Rules only write deadlines; waiting for them is an engine's job. A device begins offline and
due back at tick 0, so scripts and a round at that instant come before its first draws.
"""

import math
from typing import Any

from aptabm.rules import pools
from aptabm.rules.assets import count_for_assets
from aptabm.rules.calendars import until_next_time
from aptabm.rules.clocks import NEVER, later, start, to_ticks
from aptabm.rules.events import (
    ATTACKED,
    BREACH,
    DUE,
    HELD,
    HOP,
    LAUNCH,
    RESPOND,
    RETURN,
    SAFE,
    SCAN,
)
from aptabm.rules.jit import rarely, rule, tuple_method
from aptabm.rules.observations import NO_SCAN_SEEN, NO_WAIT_SEEN, attacker_sees, defender_sees
from aptabm.rules.random.sampling import pick
from aptabm.rules.random.streams import draw, draws_of, random, remainder
from aptabm.rules.requests import DO_AIM, DO_BREACH, DO_LAUNCH, DO_SCAN, TAKEN
from aptabm.rules.state import Aiming, Device, Neighbours, Operations, World
from aptabm.rules.tallies import (
    all_ticks_held_by,
    close_bins,
    count_downtime,
    count_hold,
    log,
    score_cycle,
)
from aptabm.scenario.resolved import EVERY_SCAN, EVICTIONS, LAST_SCAN

tuple_method("next_interval", 2)
tuple_method("next_wait", 2)


@rule
def next_event(device: Device, may_hop: bool = True) -> tuple[int, int]:
    """The tick and kind of the device's earliest deadline. The defender wins ties."""
    if device.offline:
        rarely()
        if device.step == RESPOND and (
            device.is_isolated or device.scan_clock.due <= device.back_at
        ):
            return device.scan_clock.due, RESPOND
        return device.back_at, RETURN
    tick, kind = device.scan_clock.due, device.step & 7  # shows a kernel that it is no later kind
    if device.launch_at < tick:
        tick, kind = device.launch_at, LAUNCH
    if device.attack_clock.due < tick:
        tick, kind = device.attack_clock.due, BREACH
    if may_hop and device.hop_at < tick:
        tick, kind = device.hop_at, HOP
    return tick, kind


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
    if world.defender_looks:
        device.elapsed = now - device.cycle_start
        device.breach_after = NEVER if breach_at == NEVER else breach_at - device.cycle_start
    score_cycle(device, now - device.cycle_start, held, world)
    device.cycle += 1
    if now > world.warmup:
        device.scans += 1

    downtime, is_case = device.scan_downtime, False
    if world.operations and device.is_staged:
        is_case = _give_verdict(world.operations, device, now, caught, world)
    if caught == HELD:
        _trace(world.traced, device, world)
        if device.has_restore and not is_case:
            rarely()
            downtime += restore_ticks(device, world)
    if not is_case:
        if caught != SAFE:
            evict(device)
        restart_wait(device, caught != SAFE)

    if downtime or (is_case and device.is_isolated):
        rarely()
        device.back_at = now
        stay_offline(device, later(now, min(downtime, NEVER)), world)
    if device.logged:
        log(device, now, SCAN, SCAN, caught, world)
    if not device.offline:
        _resume(device, now, world)


@rule
def come_back(device: Device, now: int, world: World) -> None:
    """End the downtime, and do what was asked of the device meanwhile."""
    device.offline = device.is_isolated = False
    if device.logged and device.cycle > 0:
        log(device, now, RETURN, RETURN, -1, world)
    if device.has_responder:
        _dismiss(world.operations, device, world)
    if device.deferred & DO_BREACH and device.state != HELD:
        breach(device, now, RETURN, world)
    _resume(device, now, world)
    if device.deferred & (DO_LAUNCH | DO_AIM):
        world.requests.add(device.row + 0, device.deferred & (DO_LAUNCH | DO_AIM))
    if device.deferred & DO_SCAN and device.step != RESPOND:
        device.scan_clock.due, device.is_requested = now, device.is_staged
    device.deferred = 0


@rule
def launch(device: Device, now: int, rank: int, world: World) -> None:
    """End the wait with an attack. `rank` is as in `breach`."""
    device.launch_at = NEVER
    # As in FlipIt, a scan cancels a simultaneous move by an attacker who cannot see it.
    is_tied = device.sees >= LAST_SCAN and device.cycle_start == now and device.cycle > 0
    attack(device, now, rank, not (is_tied and rank == LAUNCH), world)
    if device.sees >= LAST_SCAN:
        rarely()
        device.scan_seen = device.cycle_start
        plan_launch(device, now, device.cycle_start if device.sees == LAST_SCAN else now, world)


@rule
def attack(device: Device, now: int, rank: int, can_start: bool, world: World) -> None:
    """Pay for an attack, which starts only if the device is safe."""
    device.launched_at = now
    device.launches_this_cycle += 1
    if now >= world.warmup:
        device.launches += 1
    if device.state == SAFE and can_start:
        device.state = ATTACKED
        start(
            device.attack_clock, now, to_ticks(draw(device.attack_duration), world.ticks_per_unit)
        )
    if device.logged:
        log(device, now, rank, LAUNCH, -1, world)


@rule
def breach(device: Device, now: int, rank: int, world: World) -> None:
    """Complete an attack. `rank` is BREACH unless a script does it out of turn."""
    _take(device, now, world)
    if now >= world.warmup:
        device.breaches += 1
    if device.logged:
        log(device, now, rank, BREACH, -1, world)


@rule
def fire(device: Device, now: int, world: World) -> int:
    """The first half of a hop. Returns one of the device's arcs, by their rates."""
    plan_hop(device, now, world)
    first, last, share = device.first_arc + 0, device.last_arc + 0, random(device.hop_gaps)
    if device.has_equal_arcs:
        return first + int(share * (last - first))
    return pick(world.arc_cumulative, first, last, share * world.arc_cumulative[last - 1])


@rule
def land(device: Device, target: Device, now: int, world: World) -> bool:
    """The second half. Returns whether it takes the target."""
    if target.offline or target.state == HELD:
        return False
    _take(target, now, world)
    if now >= world.warmup:
        target.hops += 1
    if target.logged:
        log(target, now, HOP, HOP, device.row + 0, world)
    return True


@rule
def finish(device: Device, world: World) -> None:
    """Count a hold that is still open at the horizon."""
    if device.state == HELD and not device.offline:
        count_hold(device, world.horizon, world)
        device.held_since = world.horizon
    if device.step == RESPOND and device.is_isolated and device.back_at < world.horizon:
        stay_offline(device, world.horizon, world)
    close_bins(device, world.horizon, world.horizon, world)


@rule
def plan_scan(device: Device, now: int, world: World) -> None:
    """Ask the defender for the next interval."""
    seen = defender_sees(device, now, world) if world.defender_looks else NO_SCAN_SEEN
    set_scan(device, now, world.defender.next_interval(seen, draws_of(device.scan_interval)), world)


@rule
def set_scan(device: Device, now: int, interval: float, world: World) -> None:
    """Follow the defender's choice."""
    device.interval, device.shortened, device.is_paced = interval, False, True
    if _follows_calendar(world.operations, device, now, world):
        return
    if device.scan_phase < 1.0 and interval < math.inf:
        rarely()
        interval = _first_gap(
            device.scan_interval, interval, device.scan_phase, world.defender_looks
        )
        device.shortened, device.scan_phase = interval != device.interval, 1.0
    start(device.scan_clock, now, interval_ticks(interval, world))


@rule
def interval_ticks(interval: float, world: World) -> int:
    ticks = to_ticks(interval, world.ticks_per_unit)
    if ticks == 0:
        rarely()
        return 1
    return ticks


@rule
def plan_launch(device: Device, now: int, since: int, world: World) -> None:
    """Ask the attacker for a wait, which runs from `since` unless that has already passed."""
    if not device.is_entry:
        device.wait_due = False
        return
    seen = NO_WAIT_SEEN
    if world.attacker_looks:
        if device.sees == EVICTIONS:
            device.scan_seen = device.cycle_start
        seen = attacker_sees(device, now, world)
        device.held_at_choice = all_ticks_held_by(device, now)
    wait = world.attacker.next_wait(seen, draws_of(device.attack_wait))
    set_launch(device, now, since, wait, world)


@rule
def set_launch(device: Device, now: int, since: int, wait: float, world: World) -> None:
    """Follow the attacker's choice."""
    device.wait = wait
    if device.launch_phase < 1.0 and wait < math.inf:
        rarely()
        wait = _first_gap(device.attack_wait, wait, device.launch_phase, world.attacker_looks)
        device.launch_phase = 1.0
    ticks = to_ticks(wait, world.ticks_per_unit)
    due = later(since if since + ticks > now else now, ticks)
    if due <= device.launched_at:
        rarely()
        due += 1
    device.launch_at = due
    device.wait_due = False


@rule
def _first_gap(stream: Any, gap: float, phase: float, looks: bool | None) -> float:
    """What is left of the gap under way, for a player with a random phase."""
    return gap * phase if looks else remainder(stream, gap, phase)


@rule
def _detects(device: Device, chance: float) -> bool:
    return chance >= 1.0 or random(device.attack_duration) < chance


@rule
def evict(device: Device) -> None:
    device.state = SAFE
    device.attack_clock.due = device.hop_at = NEVER


@rule
def restart_wait(device: Device, is_evicted: bool) -> None:
    """After a scan or a response, have an attacker who noticed it choose a new wait."""
    if device.state == SAFE and (
        device.sees == EVERY_SCAN
        or (device.sees == EVICTIONS and (is_evicted or device.wait == math.inf))
    ):
        device.launch_at, device.wait_due = NEVER, True


@rule
def restore_ticks(device: Device, world: World) -> int:
    return to_ticks(draw(device.restore_downtime), world.ticks_per_unit)


@rule
def stay_offline(device: Device, until: int, world: World) -> None:
    """Be offline from `back_at` to `until`. Every clock stops, so its deadline is put off."""
    downtime = until - device.back_at
    count_downtime(device, device.back_at, until, world)
    device.offline, device.back_at = True, until
    device.launch_at = later(device.launch_at, downtime)
    device.attack_clock.due = later(device.attack_clock.due, downtime)
    device.hop_at = later(device.hop_at, downtime)


@rule
def _resume(device: Device, now: int, world: World) -> None:
    """Go on after a scan and its downtime: with the next cycle, unless a case is open."""
    device.held_since = now
    if device.is_valued and device.state == HELD:
        rarely()
        count_for_assets(device, now, True, world)
    if not world.operations or device.step != RESPOND:
        device.cycle_start, device.launches_this_cycle = now, 0
        plan_scan(device, now, world)
        if device.wait_due:
            plan_launch(device, now, now, world)


@rule
def _give_verdict(
    operations: Operations | None, device: Device, now: int, caught: int, world: World
) -> bool:
    """Free the scanner and, if a breach needs a responder, open a case. Returns whether it does."""
    if operations is None:
        return False
    device.step, device.last_interval = DUE, (now - device.cycle_start) / world.ticks_per_unit
    if operations.scanners.count:
        pools.release(pools.line_of(operations.scanners, device), world.requests)
    if caught != HELD or not operations.responders.count:
        return False
    device.step, device.scan_clock.due, device.waiting_since = RESPOND, NEVER, now
    device.is_isolated = operations.isolate
    line = pools.line_of(operations.responders, device)
    pools.join(line, device.row + 0, now, True, world.requests)
    return True


@rule
def _dismiss(operations: Operations | None, device: Device, world: World) -> None:
    if operations is None:
        return
    device.has_responder = False
    pools.release(pools.line_of(operations.responders, device), world.requests)


@rule
def _follows_calendar(
    operations: Operations | None, device: Device, now: int, world: World
) -> bool:
    """Set the next scan by `scan_at`, if the device has that. CPUs do not hasten it."""
    if operations is None:
        return False
    if not device.scan_at:
        return False
    ticks = until_next_time(device.scan_at, now, operations.week)
    device.interval, device.scan_phase = ticks / world.ticks_per_unit, 1.0
    device.scan_clock.due, device.is_paced = later(now, ticks), False
    return True


@rule
def _trace(neighbours: Neighbours | None, device: Device, world: World) -> None:
    if neighbours is None:
        return
    for place in range(neighbours.bounds[device.row], neighbours.bounds[device.row + 1]):
        world.requests.add(neighbours.rows[place], DO_SCAN)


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
    _tell_attacker(world.aiming, device, world)


@rule
def _tell_attacker(aiming: Aiming | None, device: Device, world: World) -> None:
    if aiming is None:
        return
    world.requests.add(device.row + 0, TAKEN)


@rule
def plan_hop(device: Device, now: int, world: World) -> None:
    device.hop_at = later(now, to_ticks(draw(device.hop_gaps), world.ticks_per_unit))
