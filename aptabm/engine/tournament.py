"""The event queue of linked devices: a tournament among their next moments."""

from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Ints
from aptabm.rules.clocks import moment
from aptabm.rules.jit import rule
from aptabm.rules.state import Device
from aptabm.rules.timing import next_event


class Tournament(NamedTuple):
    """A binary tree with its root at 1 and a device at each leaf. The left side wins ties."""

    moments: Ints  # the earliest below each node
    winners: Ints  # whose that is


def new_tournament(devices: int) -> Tournament:
    nodes = 2 << (devices - 1).bit_length()
    return Tournament(np.empty(nodes, np.int64), np.empty(nodes, np.int64))


@rule
def hold_tournament(queue: Tournament, devices: Any) -> None:
    moments, winners = queue
    leaves = len(moments) // 2
    for place in range(leaves):
        takes_part = place < len(devices) and devices[place].linked
        moments[leaves + place] = _next_moment(devices[place]) if takes_part else 2**63 - 1
        winners[leaves + place] = place
    for node in range(leaves - 1, 0, -1):
        child = 2 * node + int(moments[2 * node + 1] < moments[2 * node])
        moments[node], winners[node] = moments[child], winners[child]


@rule
def replay(queue: Tournament, place: int, device: Device) -> None:
    """Replay the matches above a device whose next moment has changed."""
    moments, winners = queue
    # Unsigned places need no check for a negative index, and choosing a winner by its place
    # compiles without a branch, which the processor would mispredict half the time.
    node, one = np.uint64(len(moments) // 2 + place), np.uint64(1)
    moments[node] = best = _next_moment(device)
    while node > one:
        rival = moments[node ^ one]
        is_beaten = np.uint64(rival - np.int64(node & one) < best)
        best = min(best, rival)
        moments[node >> one], winners[node >> one] = best, winners[node ^ is_beaten]
        node >>= one


@rule
def coming_soon(queue: Tournament, place: int) -> int:
    """The next to move in this place's eighth of a large tree: some eight events from now."""
    return queue.winners[8 + 16 * place // len(queue.moments)]


@rule
def _next_moment(device: Device) -> int:
    now, kind = next_event(device)
    return moment(now, kind)
