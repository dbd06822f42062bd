"""The vocabulary of a run: kinds of event, states of a device and the record of an event."""

from typing import Any

import numpy as np

from aptabm.rules.jit import rule

# At one instant, things happen in this order, and in device order within a kind.
# A run stops at "end": after the scans of its last instant and before all else.
EVENT_NAMES = (
    *("script", "round", "scan", "due", "start", "respond", "end"),
    *("return", "launch", "breach", "hop"),
)
SCRIPT, ROUND, SCAN, DUE, START, RESPOND, END, RETURN, LAUNCH, BREACH, HOP = range(len(EVENT_NAMES))

STATE_NAMES = ("safe", "attacked", "held", "offline")
SAFE, ATTACKED, HELD, OFFLINE = range(len(STATE_NAMES))
CAUGHT_NAMES = ("nothing", "attack", "breach")  # by the state that a scan found

_KIND_BITS = (len(EVENT_NAMES) - 1).bit_length()  # these and `TICK_LIMIT` must fit in 63

EVENT = np.dtype(
    [
        ("tick", np.int64),
        ("device", np.int32),
        # For a hop, the device it came from. For a scan, what it caught: SAFE (nothing),
        # ATTACKED or HELD. Otherwise -1.
        ("detail", np.int32),
        ("kind", np.int8),
        ("state", np.int8),  # the device's, just after the event
    ],
    align=True,
)


@rule
def moment(tick: int, kind: int) -> int:
    """One number that orders events by time, then by kind."""
    return (tick << _KIND_BITS) + kind


@rule
def tick_of(moment: Any) -> Any:
    return moment >> _KIND_BITS


@rule
def kind_of(moment: int) -> int:
    return moment & ((1 << _KIND_BITS) - 1)
