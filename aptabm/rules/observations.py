"""What each player knows when it moves. A strategy is never shown the device itself."""

import math
from typing import Any, NamedTuple

from aptabm.rules.clocks import NEVER
from aptabm.rules.events import ATTACKED, HELD
from aptabm.rules.jit import rule
from aptabm.rules.state import Device, World
from aptabm.rules.tallies import all_ticks_held_by
from aptabm.scenario.resolved import EVERY_SCAN, NOTHING

HIDDEN = 2  # the first fields of each, which only built-in strategies read


class ScanSeen(NamedTuple):
    """What the defender knows when it chooses a device's next interval, in time units."""

    slot: int
    profile: int
    row: int  # in the fleet
    now: float
    cycle: int  # scans of this device so far
    interval: float  # its last choice; at first, the mean of the device's `scan_interval`
    elapsed: float  # how long the last cycle really took
    breached: bool  # the scan caught a breach
    attacked: bool  # the scan ended an unfinished attack
    breach_time: float  # y + z within the cycle; infinite after a clean scan
    utility: float  # of the last cycle, as far as the scan revealed it
    max_interval: float
    interval_gain: float
    cpus: int  # on this device in a race, which speed up its interval; otherwise 1
    detection: float  # the chance that a scan of this device finds a breach


class WaitSeen(NamedTuple):
    """What the attacker knows when it moves. NaN stands for what it cannot see."""

    slot: int
    profile: int
    row: int
    now: float
    wait: float  # its last choice; at first, the mean of the device's `attack_wait`
    interval: float  # the defender's last, if it sees every scan
    last_scan: float  # when the latest scan that it knows of ended, unless it sees nothing
    held_for: float  # how long it held the device since its last choice, unless it sees nothing
    max_interval: float
    attack_cost: float
    launch_price: float
    cpus: int  # on this device in a race; otherwise 1
    opponent_cpus: int


def shown(seen: Any) -> tuple[str, ...]:
    """The fields of either class that a user's `seen` has too."""
    return seen._fields[HIDDEN:]


# For a player that never looks.
NO_SCAN_SEEN, NO_WAIT_SEEN = (
    seen._make(kind() for kind in seen.__annotations__.values()) for seen in (ScanSeen, WaitSeen)
)


@rule
def defender_sees(device: Device, now: int, world: World) -> ScanSeen:
    unit = world.ticks_per_unit
    elapsed = device.elapsed / unit
    kept = 1.0
    if device.breach_after < device.elapsed:
        kept = float(device.breach_after) / device.elapsed
    return ScanSeen(
        device.slot + 0,  # widens the record's narrow integers
        device.profile + 0,
        device.row + 0,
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
    interval = device.interval if device.last_interval < 0 else device.last_interval
    last_scan = device.cycle_start if device.sees == EVERY_SCAN else device.scan_seen
    held = all_ticks_held_by(device, now) - device.held_at_choice
    return WaitSeen(
        device.slot + 0,
        device.profile + 0,
        device.row + 0,
        now / world.ticks_per_unit,
        device.wait,
        interval if device.sees == EVERY_SCAN else math.nan,
        math.nan if device.sees == NOTHING else last_scan / world.ticks_per_unit,
        math.nan if device.sees == NOTHING else held / world.ticks_per_unit,
        device.max_interval,
        device.attack_cost,
        device.launch_price,
        device.attack_clock.pace,
        device.scan_clock.pace,
    )
