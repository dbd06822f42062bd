"""Let a held device run ahead of the others, and keep its hops until their time comes.

No hop can change a device while it is held. So where its scans concern no other device, a whole
hold is worked out at once, and the device's record is fetched from memory once for it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Ints
from aptabm.rules import timing
from aptabm.rules.events import HELD, HOP, SCAN, moment
from aptabm.rules.jit import prefetch, rule
from aptabm.rules.state import Device, World

_BUCKETS = 256  # a power of two
_HOPS_PER_DEVICE = 16  # that the buckets have room for
_MOST_EVENTS = 1000  # of one device at a stretch, for Ctrl-C has to wait
_FETCHED = 6  # targets ahead of the present hop

# `target` is the arc until the hop's bucket is opened. Devices are given by their places.
_HOP = np.dtype([("moment", np.int64), ("source", np.uint32), ("target", np.uint32)], align=True)
_CURSOR = np.dtype([(name, np.int64) for name in ("bucket", "waiting", "next", "end")], align=True)


class Hops(NamedTuple):
    """A calendar queue. A replication leaves it empty at each stop, so they all share it."""

    buckets: Any  # a ring, each for 2**shift moments
    sizes: Ints
    shift: int
    ready: Any  # the open bucket's hops, in order
    tally: Ints  # room for sorting those
    cursor: Any  # the open bucket, the hops in later ones, and what is left of `ready`
    held_until: Ints  # by slot: the moment before which a hop is in vain


def new_hops(slots: int, width: int, hops_per_tick: float) -> Hops:
    """Buckets that are about full if all `width` devices are held."""
    usual = max(_HOPS_PER_DEVICE * width // _BUCKETS, 4)
    ticks = min(usual / hops_per_tick if hops_per_tick else math.inf, 2.0**50)
    room = usual + 4 * math.isqrt(usual)
    return Hops(
        np.empty((_BUCKETS, room), _HOP),
        np.zeros(_BUCKETS, np.int64),
        moment(max(int(ticks), 1), 0).bit_length() - 1,
        np.empty(room, _HOP),
        np.empty(2 * room + 1, np.int64),
        np.zeros(1, _CURSOR),
        np.zeros(slots, np.int64),
    )


@rule
def run_ahead(hops: Hops | None, device: Device, first: int, stop: int, world: World) -> int:
    """Go on while the device is held and the buckets can take its hops. Returns the events."""
    if hops is None:
        return 0
    if device.logged or device.last_asset > device.first_asset:  # those need the order of time
        return 0
    cursor, events = hops.cursor[0], 0
    while device.state == HELD and events < _MOST_EVENTS:
        now, kind = timing.next_event(device)
        when = hops.held_until[device.slot] = min(moment(now, kind), stop)
        if when == stop:
            break
        if kind == HOP:
            bucket = np.uint64((when >> hops.shift) % _BUCKETS)
            size = hops.sizes[bucket]
            if not 0 < (when >> hops.shift) - cursor.bucket < _BUCKETS or size == len(hops.ready):
                break
            arc = timing.fire(device, now, world)
            _put(hops.buckets[bucket, np.uint64(size)], when, device.slot - first, arc)
            hops.sizes[bucket] = size + 1
            cursor.waiting += 1
        elif kind == SCAN:
            timing.scan(device, now, world)
        else:
            break
        events += 1
    return events


@rule
def is_in_vain(hops: Hops | None, slot: int, when: int) -> bool:
    """Whether the device is held at this moment, whatever its record may say of a later one."""
    if hops is None:
        return False
    return when < hops.held_until[slot]


@rule
def take_first(
    hops: Hops | None, when: int, place: int, devices: Any, first: int, world: World
) -> tuple[int, int, int]:
    """The moment, source and target of the first hop, if it comes before this device's moment.

    Otherwise they are that moment, that device and -1.
    """
    if hops is None:
        return when, place, -1
    cursor = hops.cursor[0]
    while cursor.next == cursor.end:
        if not cursor.waiting or cursor.bucket >= when >> hops.shift:
            cursor.bucket = when >> hops.shift
            return when, place, -1
        _open_next(hops, devices, first, world)
    hop = hops.ready[cursor.next]
    if _is_after(hop, when, place):
        return when, place, -1
    if cursor.next + _FETCHED < cursor.end:
        prefetch(devices[first + hops.ready[cursor.next + _FETCHED].target])
    cursor.next += 1
    return hop.moment, hop.source + 0, hop.target + 0


@rule
def _open_next(hops: Hops, devices: Any, first: int, world: World) -> None:
    cursor = hops.cursor[0]
    cursor.bucket += 1
    bucket = cursor.bucket % _BUCKETS
    unsorted, size, kept = hops.buckets[bucket], hops.sizes[bucket], 0
    if not size:
        return
    for hop in unsorted[:size]:
        when, target = hop.moment, hop.source + world.arc_offset[hop.target]
        _put(unsorted[kept], when, hop.source, target)
        kept += not is_in_vain(hops, first + target, when)
    _sort(unsorted[:kept], hops)
    hops.sizes[bucket], cursor.waiting = 0, cursor.waiting - size
    cursor.next, cursor.end = 0, kept
    for hop in hops.ready[: min(kept, _FETCHED)]:
        prefetch(devices[first + hop.target])


@rule
def _sort(unsorted: Any, hops: Hops) -> None:
    """Into `ready`, by counting their first bits. That leaves little for an insertion sort."""
    ready, tally, bits = hops.ready, hops.tally, 0
    while 1 << bits < len(unsorted) and bits < hops.shift:
        bits += 1
    parts, shift = 1 << bits, hops.shift - bits
    for part in range(parts + 1):
        tally[part] = 0
    for hop in unsorted:
        tally[(hop.moment >> shift & parts - 1) + 1] += 1
    for part in range(parts):
        tally[part + 1] += tally[part]
    for hop in unsorted:
        part = hop.moment >> shift & parts - 1
        _put(ready[tally[part]], hop.moment, hop.source, hop.target)
        tally[part] += 1
    for end in range(1, len(unsorted)):
        when, source, target, place = ready[end].moment, ready[end].source, ready[end].target, end
        while place and _is_after(ready[place - 1], when, source):
            place -= 1
            _put(ready[place + 1], ready[place].moment, ready[place].source, ready[place].target)
        _put(ready[place], when, source, target)


@rule
def _put(hop: Any, when: int, source: int, target: int) -> None:
    hop.moment, hop.source, hop.target = when, source, target


@rule
def _is_after(hop: Any, when: int, place: int) -> bool:
    return hop.moment > when or (hop.moment == when and hop.source > place)
