"""The vocabulary of a run: kinds of event, states of a device and the record of an event."""

import numpy as np

# At one instant, things happen in this order, and in device order within a kind.
# END is where a run stops: after the scans of its last instant and before all else.
SCRIPT, ROUND, SCAN, END, RETURN, LAUNCH, BREACH, HOP = range(8)
EVENT_NAMES = ("script", "round", "scan", "end", "return", "launch", "breach", "hop")

SAFE, ATTACKED, HELD, OFFLINE = range(4)
STATE_NAMES = ("safe", "attacked", "held", "offline")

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
