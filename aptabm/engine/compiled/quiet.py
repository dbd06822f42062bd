"""Leave quiet devices out of the queue, and bring one up to date only when something reaches it.

A *sheltered* device falls only to a hop or a script, and its scans concern no other device. It is
*quiet* while it is safe. Its events are the same whenever they are worked out.
"""

from typing import Any, NamedTuple

from aptabm.arrays import Ints
from aptabm.rules import operations, timing
from aptabm.rules.clocks import NEVER
from aptabm.rules.events import SAFE, SCAN, moment, tick_of
from aptabm.rules.jit import rule, subroutine
from aptabm.rules.random.sampling import FIXED
from aptabm.rules.state import Device, World

_SETTLED = 3  # by this scan, a record has nothing left of what came before the quiet


class Quiet(NamedTuple):
    places: Ints  # of the devices that must be up to date when the kernel stops
    words: Ints  # slot → its record, as integers
    before: Ints  # room for one of those


@rule
def is_quiet(device: Device) -> bool:
    return (
        device.is_sheltered
        and device.state == SAFE
        and device.launch_at == NEVER
        and not (device.deferred or device.logged)  # the log has room only for a kernel's budget
    )


@rule
def wake(quiet: Quiet | None, device: Device, stop: int, world: World) -> int:
    """Bring a quiet device up to the moment `stop`. Returns the number of events."""
    if quiet is None:
        return 0
    return _catch_up(quiet, device, stop, NEVER, world) if is_quiet(device) else 0


@rule
def wake_all(quiet: Quiet | None, devices: Any, stop: int, budget: int, world: World) -> int:
    """The same for one replication's `places`, within the budget. Returns what is left of it."""
    if quiet is None:
        return budget
    for place in quiet.places:
        if budget > 0 and is_quiet(devices[place]):
            budget -= _catch_up(quiet, devices[place], stop, budget, world)
    return budget


@subroutine
def _catch_up(quiet: Quiet, device: Any, stop: int, budget: int, world: World) -> int:
    is_regular = device.scan_interval.kind == FIXED and device.scan_duration.kind == FIXED
    is_regular = is_regular and not device.scan_at and device.scan_clock.pace == 1
    events = scans = first = 0
    while events < budget:
        now, kind = timing.next_event(device, False)
        if moment(now, kind) >= stop:
            break
        if is_regular and kind == SCAN:
            scans += 1
            if scans == 1:
                first = now
            elif scans == _SETTLED:
                _copy(quiet.words[device.slot], quiet.before)
            elif scans > _SETTLED:
                end = tick_of(stop) if first > world.warmup else min(tick_of(stop), world.warmup)
                period = now - device.scanned_at
                _repeat(quiet.words[device.slot], quiet.before, (end - now) // period - 1)
                scans = 0
                continue
        operations.happen(device, kind, now, world)
        events += 1
    return events


@rule
def _copy(words: Ints, before: Ints) -> None:
    for place in range(len(words)):
        before[place] = words[place]


@rule
def _repeat(words: Ints, before: Ints, cycles: int) -> None:
    """Without chance, each cycle on one side of the warm-up adds the same to every integer."""
    if cycles > 0:
        for place in range(len(words)):
            words[place] += cycles * (words[place] - before[place])
