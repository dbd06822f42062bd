"""The event queue of coupled devices: a tournament among their next moments."""

from typing import NamedTuple

import numpy as np

from aptabm.arrays import Flags, Ints
from aptabm.engine.compiled.quiet import is_quiet
from aptabm.rules.clocks import NEVER
from aptabm.rules.events import LAUNCH, RETURN, moment
from aptabm.rules.jit import rule
from aptabm.rules.state import Device
from aptabm.rules.timing import next_event

_IDLE = moment(NEVER, LAUNCH)


class Queue(NamedTuple):
    """A binary tree with its root at 1 and a device at each leaf. The left side wins ties."""

    moments: Ints  # the earliest below each node
    winners: Ints  # whose that is


def new_queue(is_queued: Flags) -> Queue:
    """One in which these devices are about to start."""
    leaves = 1 << (len(is_queued) - 1).bit_length()
    moments, winners = np.full(2 * leaves, _IDLE), np.arange(-leaves, leaves)
    moments[leaves:][: len(is_queued)][is_queued] = moment(0, RETURN)
    level = leaves
    while level > 1:
        best = np.arange(level, 2 * level, 2)
        best += moments[best + 1] < moments[best]
        moments[level // 2 : level], winners[level // 2 : level] = moments[best], winners[best]
        level //= 2
    return Queue(moments, winners)


@rule
def queue_of(queues: Queue, replication: int) -> Queue:
    return Queue(queues.moments[replication], queues.winners[replication])


@rule
def requeue(queue: Queue, place: int, device: Device) -> None:
    """Replay the matches above a device whose next moment has changed."""
    moments, winners = queue
    # Unsigned places need no check for a negative index, and choosing a winner by its place
    # compiles without a branch, which the processor would mispredict half the time.
    node, one = np.uint64(len(moments) // 2 + place), np.uint64(1)
    now, kind = next_event(device)
    best = moment(device.launch_at, LAUNCH) if is_quiet(device) else moment(now, kind)
    if moments[node] == best:
        return
    moments[node] = best
    while node > one:
        rival = moments[node ^ one]
        is_beaten = np.uint64(rival - np.int64(node & one) < best)
        best = min(best, rival)
        moments[node >> one], winners[node >> one] = best, winners[node ^ is_beaten]
        node >>= one


@rule
def coming_soon(queue: Queue, place: int) -> int:
    """The next to move in this place's eighth of a large tree: some eight events from now."""
    return queue.winners[8 + 16 * place // len(queue.moments)]
