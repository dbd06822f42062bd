"""What scripts, requests and Blotto rounds do to a device from outside."""

import math

from aptabm.rules.assets import count_for_assets
from aptabm.rules.clocks import change_pace, is_endless, start, to_ticks
from aptabm.rules.events import ATTACKED, HELD, RESPOND, ROUND, SAFE, SCRIPT
from aptabm.rules.jit import rule
from aptabm.rules.operations import look_again, request_scan
from aptabm.rules.random.streams import draw, random
from aptabm.rules.requests import (
    CALLED,
    DO_BREACH,
    DO_LAUNCH,
    DO_SCAN,
    NEW_DURATIONS,
    NEW_INTERVALS,
    NEW_LINKS,
    NEW_WAITS,
)
from aptabm.rules.state import Device, World
from aptabm.rules.tallies import count_hold, log
from aptabm.rules.timing import breach, launch, plan_hop, plan_launch, plan_scan
from aptabm.scenario.resolved import LAST_SCAN


@rule
def intervene(device: Device, now: int, orders: int, world: World) -> None:
    """Follow a scripted step, whose new settings the device already has."""
    has_no_scan_coming = device.interval == math.inf and device.scan_clock.due > now
    if orders & NEW_INTERVALS and has_no_scan_coming and device.is_paced and not device.offline:
        plan_scan(device, now, world)
    waiting = device.state == SAFE or device.sees >= LAST_SCAN
    if orders & NEW_WAITS and device.wait == math.inf and waiting:
        device.wait_due = True
        if not device.offline:
            plan_launch(device, now, now, world)
    if orders & NEW_DURATIONS and device.state == ATTACKED and is_endless(device.attack_clock):
        work = to_ticks(draw(device.attack_duration), world.ticks_per_unit)
        start(device.attack_clock, _clock_time(device, now), work)
    if orders & NEW_LINKS and device.state == HELD:
        plan_hop(device, _clock_time(device, now), world)
    act(device, now, orders, world)


@rule
def act(device: Device, now: int, orders: int, world: World) -> None:
    """Breach, attack or scan a device out of turn, or when it is back."""
    if orders & CALLED:
        look_again(world.operations, device, now)
    # One scan an instant lets neighbours ask for each other's, and an open case gets none.
    if device.scanned_at == now or device.step == RESPOND:
        orders &= ~DO_SCAN
    if device.offline:
        device.deferred |= orders & (DO_BREACH | DO_LAUNCH | DO_SCAN)
        return
    if orders & DO_BREACH and device.state != HELD:
        breach(device, now, SCRIPT, world)
    if orders & DO_LAUNCH:
        launch(device, now, SCRIPT, world)
    if orders & DO_SCAN and device.is_staged:
        request_scan(world.operations, device, now, world)
    elif orders & DO_SCAN:
        device.scan_clock.due = now


@rule
def race(device: Device, now: int, defending: int, attacking: int, world: World) -> None:
    """Let each side's CPUs set the pace of its clock."""
    if device.offline or not device.is_paced:
        device.scan_clock.pace = defending
    else:
        change_pace(device.scan_clock, now, defending)
    if device.state == ATTACKED:
        change_pace(device.attack_clock, _clock_time(device, now), attacking)
    else:
        device.attack_clock.pace = attacking


@rule
def contest(device: Device, now: int, defending: int, attacking: int, world: World) -> None:
    """Give the device to the side with more CPUs, and toss a coin for a tie."""
    margin = int(defending > attacking) - int(defending < attacking)
    if now >= world.warmup:
        device.rounds += 1
        device.margin += margin
    coin = random(device.attack_duration)
    state = HELD if margin < 0 or (margin == 0 and coin < 0.5) else SAFE
    if state != device.state:
        if device.state == HELD:
            count_hold(device, now, world)
        device.state, device.held_since = state, now
        count_for_assets(device, now, state == HELD, world)
        if device.logged:
            log(device, now, ROUND, ROUND, -1, world)


@rule
def _clock_time(device: Device, now: int) -> int:
    """An offline device's clocks already stand at the tick of its return."""
    return device.back_at if device.offline else now
