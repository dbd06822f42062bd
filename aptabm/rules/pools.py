"""Scanners and responders: a few servers, their hours, and the devices that queue for them.

Only the device at the head of a queue has a deadline, and only while a server is free. Whenever
that may have changed, the devices concerned are called to look again.
"""

from typing import NamedTuple

from aptabm.arrays import Ints
from aptabm.rules.calendars import ticks_open, until_open
from aptabm.rules.clocks import NEVER, later
from aptabm.rules.jit import rule, subroutine
from aptabm.rules.requests import CALLED, Requests
from aptabm.rules.state import Device, Operations, Pool, World

FREE, WAITING = range(2)  # the columns of `Pool.counts`


class Line(NamedTuple):
    """One replication's queue, as a binary heap of rows."""

    rows: Ints
    keys: Ints  # by row. The lowest is served first, and among equals the lowest row
    places: Ints  # by row, in the heap
    counts: Ints


@rule
def line_of(pool: Pool, device: Device) -> Line:
    replica = device.replica
    return Line(pool.rows[replica], pool.keys[replica], pool.places[replica], pool.counts[replica])


@subroutine
def join(line: Line, row: int, key: int, is_new: bool, requests: Requests) -> None:
    """Put a device in the queue or, if it is there, move it forward to a lower key."""
    place = line.counts[WAITING] if is_new else line.places[row]
    head = line.rows[0] if line.counts[WAITING] else row
    line.counts[WAITING] += is_new
    line.keys[row] = key
    while place and _precedes(line, row, line.rows[(place - 1) // 2]):
        _put(line, line.rows[(place - 1) // 2], place)
        place = (place - 1) // 2
    _put(line, row, place)
    if place == 0 and line.counts[FREE]:
        requests.add(head, CALLED)
        requests.add(row, CALLED)


@subroutine
def serve(line: Line, requests: Requests) -> None:
    """Give a server to the device at the head."""
    line.counts[FREE] -= 1
    line.counts[WAITING] -= 1
    size, place = line.counts[WAITING], 0
    row = line.rows[size]
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _precedes(line, line.rows[child + 1], line.rows[child]):
            child += 1
        if _precedes(line, row, line.rows[child]):
            break
        _put(line, line.rows[child], place)
        place = child
    _put(line, row, place)
    if size and line.counts[FREE]:
        requests.add(line.rows[0], CALLED)


@rule
def release(line: Line, requests: Requests) -> None:
    line.counts[FREE] += 1
    if line.counts[WAITING]:
        requests.add(line.rows[0], CALLED)


@rule
def turn_of(device: Device, now: int, pool: Pool, operations: Operations) -> int:
    """When a waiting device's work can start, as things stand."""
    line = line_of(pool, device)
    if line.counts[FREE] == 0 or line.rows[0] != device.row:
        return NEVER
    return later(now, until_open(pool.hours, now, operations.week))


@rule
def ticks_busy(start: int, end: int, pool: Pool, operations: Operations, world: World) -> int:
    """How much of a piece of work lies within both the hours and the metrics."""
    start, end = max(start, world.warmup), min(end, world.horizon)
    return ticks_open(pool.hours, start, end, operations.week) if start < end else 0


@rule
def _precedes(line: Line, row: int, other: int) -> bool:
    return line.keys[row] < line.keys[other] or (line.keys[row] == line.keys[other] and row < other)


@rule
def _put(line: Line, row: int, place: int) -> None:
    line.rows[place], line.places[row] = row, place
