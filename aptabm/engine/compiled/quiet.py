"""Leave a quiet device alone until its next launch, or until a hop or a script reaches it.

A device is *quiet* while it is safe, and its scans can move neither its next launch nor anything
on another device. Its events are then the same whenever they are worked out.
"""

from typing import Any

from aptabm.arrays import Ints
from aptabm.rules import operations, timing
from aptabm.rules.clocks import NEVER, later
from aptabm.rules.events import RETURN, SAFE, SCAN, moment, tick_of
from aptabm.rules.jit import rule
from aptabm.rules.random.sampling import FIXED
from aptabm.rules.random.streams import draw
from aptabm.rules.state import Device, World
from aptabm.rules.tallies import count_cycles


@rule
def is_quiet(device: Device) -> bool:
    return (
        device.may_lag
        and device.state == SAFE
        and (device.launch_at < NEVER or device.is_spared)  # a drawn `never` ends at a scan
        and not (device.deferred or device.logged)  # the log has room only for a kernel's budget
    )


@rule
def wake(lagging: Ints | None, device: Device, stop: int, budget: int, world: World) -> int:
    """If a device is quiet, bring it up to the moment `stop`. Returns the number of events."""
    if lagging is None:
        return 0
    events = 0
    while events < budget and is_quiet(device):
        events += skip_cycles(device, tick_of(stop), budget, world)
        now, kind = timing.next_event(device, False)
        if moment(now, kind) >= stop:
            break
        if kind == SCAN:
            timing.scan(device, now, world)
        elif kind == RETURN:
            timing.come_back(device, now, world)
        else:
            operations.take_step(world.operations, device, now, world)
        events += 1
    return events


@rule
def wake_all(lagging: Ints | None, devices: Any, stop: int, budget: int, world: World) -> int:
    """The same for these places of one replication. Returns what is left of the budget."""
    if lagging is None:
        return budget
    for place in lagging:
        budget -= wake(lagging, devices[place], stop, budget, world)
    return budget


@rule
def skip_cycles(device: Device, stop: int, most: int, world: World) -> int:
    """Add up the plain cycles that end before this tick, the next launch and the warm-up.

    Only their intervals have to be drawn, and fixed ones not even that. Returns the draws.
    """
    start, due, downtime = device.cycle_start, device.scan_clock.due, device.scan_downtime
    end = min(stop, device.launch_at, NEVER if start >= world.warmup else world.warmup) - downtime
    if not (start < due < end and _is_plain(device)):
        return 0
    intervals: Any = device.scan_interval
    draws = repeats = 0
    while due < end and draws < most:
        device.interval = draw(intervals)
        start, ticks = due + downtime, timing.interval_ticks(device.interval, world)
        if intervals.kind == FIXED:
            repeats = (end - 1 - due) // (ticks + downtime)
            start += repeats * (ticks + downtime)
        due, draws = later(start, ticks), draws + 1
    cycles = draws + repeats
    if start > world.warmup:
        count_cycles(device, cycles, start - device.cycle_start - cycles * downtime)
        device.scans += cycles
        device.ticks_offline += cycles * downtime
    device.cycle_start, device.scan_clock.due, device.cycle = start, due, device.cycle + cycles
    device.launch_at = later(device.launch_at, cycles * downtime)
    return draws


@rule
def _is_plain(device: Device) -> bool:
    """Whether the cycle under way and the next are only an interval, a scan and its downtime."""
    is_special = device.offline | device.is_staged | device.shortened | (device.scan_phase < 1.0)
    is_special |= (device.scan_at | device.launches_this_cycle) != 0
    return not is_special and device.scan_clock.pace == 1
