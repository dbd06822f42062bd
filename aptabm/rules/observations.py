"""What each player knows when it moves. A strategy is never shown the device itself."""

import math
from typing import NamedTuple

from aptabm.rules.clocks import NEVER
from aptabm.rules.events import ATTACKED, HELD
from aptabm.rules.jit import rule
from aptabm.rules.state import Device, World
from aptabm.scenario.parts import EVERY_SCAN, NOTHING


class ScanSeen(NamedTuple):
    """What the defender knows after a scan. Times are in time units."""

    slot: int
    row: int
    profile: int
    now: float
    cycle: int
    interval: float
    elapsed: float
    breached: bool
    attacked: bool
    breach_time: float
    utility: float
    max_interval: float
    interval_gain: float
    cpus: int
    detection: float


class WaitSeen(NamedTuple):
    """What the attacker knows when a wait begins. NaN stands for what it cannot see."""

    slot: int
    row: int
    profile: int
    now: float
    wait: float
    interval: float
    last_scan: float
    max_interval: float
    attack_cost: float
    cpus: int
    opponent_cpus: int


NO_SCAN_SEEN = ScanSeen(0, 0, 0, 0.0, 0, 0.0, 0.0, False, False, 0.0, 0.0, 0.0, 0.0, 1, 1.0)
NO_WAIT_SEEN = WaitSeen(0, 0, 0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1, 1)


@rule
def defender_sees(device: Device, now: int, world: World) -> ScanSeen:
    unit = world.ticks_per_unit
    elapsed = device.elapsed / unit
    kept = 1.0
    if device.breach_after < device.elapsed:
        kept = float(device.breach_after) / device.elapsed
    return ScanSeen(
        device.slot + 0,  # widens the record's narrow integers
        device.row + 0,
        device.profile + 0,
        now / unit,
        device.cycle,
        device.interval,
        elapsed,
        device.caught == HELD,
        device.caught == ATTACKED,
        math.inf if device.breach_after == NEVER else device.breach_after / unit,
        kept + elapsed * device.interval_gain,
        device.max_interval,
        device.interval_gain,
        device.scan_clock.pace,
        device.detection,
    )


@rule
def attacker_sees(device: Device, now: int, world: World) -> WaitSeen:
    interval = device.last_interval if device.cycle > 0 else device.interval
    return WaitSeen(
        device.slot + 0,
        device.row + 0,
        device.profile + 0,
        now / world.ticks_per_unit,
        device.wait,
        interval if device.sees == EVERY_SCAN else math.nan,
        math.nan if device.sees == NOTHING else device.cycle_start / world.ticks_per_unit,
        device.max_interval,
        device.attack_cost,
        device.attack_clock.pace,
        device.scan_clock.pace,
    )
