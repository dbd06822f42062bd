"""Everything that the rules read and write: a device, and the world that devices share."""

from typing import Any, NamedTuple

import numpy as np

from aptabm.rules.clocks import CLOCK
from aptabm.rules.streams import STREAM

# A DEVICE record in a kernel, and an object with the same attributes in Python.
Device = Any


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


# What a device adds up between the warm-up and the horizon. Times are in ticks.
TALLY = np.dtype(
    _fields(np.int64, "ticks_held ticks_offline scans launches breaches hops")
    + _fields(np.int64, "ticks_held_late")  # in the second half
    + _fields(np.int64, "cycles cycle_ticks cycle_launches")  # over the cycles that count
    + _fields(np.int64, "rounds margin")  # Blotto contest: the margin sums sgn(M − N)
    + _fields(np.float64, "loss")
    + _fields(np.int64, "cycle")  # scans since time 0
)

DEVICE = np.dtype(
    TALLY.descr
    # Deadlines. The rules write them, and an engine waits for the earliest.
    + _fields(CLOCK, "scan_clock attack_clock")
    + _fields(np.int64, "back_at launch_at hop_at")
    # The cycle under way.
    + _fields(np.int64, "state cycle_start held_since launches_this_cycle launched_at")
    + _fields(np.float64, "interval wait")  # as the players last chose them, in time units
    + _fields(np.float64, "scan_phase launch_phase")  # the share of the next gap that is waited
    # What the last scan showed.
    + _fields(np.int64, "scanned_at caught elapsed breach_after")
    + _fields(np.float64, "last_interval")
    # Randomness. `intervals` and `waits` also serve the strategies' own choices, `durations`
    # the chances of detection and tied rounds, and `hop_gaps` the choice of a link.
    + _fields(STREAM, "intervals waits durations hop_gaps")
    # Settings. A negative early_detection follows detection.
    + _fields(np.float64, "detection early_detection max_interval interval_gain attack_cost")
    + _fields(np.int64, "scan_downtime restore_downtime")
    # For the timeline. A device that is not on it has no bin_edge to reach.
    + _fields(np.int64, "last_moment all_ticks_held bin bin_edge")
    # Places are unsigned, which spares kernels a check for a negative index.
    + _fields(np.uint32, "row")  # in the fleet
    + _fields(np.uint32, "slot")  # in the table of devices being run
    + _fields(np.uint32, "profile")  # of its present settings, in the strategies' tables
    + _fields(np.uint32, "first_arc last_arc")
    + _fields(np.int8, "sees")
    + _fields(np.bool_, "offline shortened wait_due scan_deferred breach_deferred")
    + _fields(np.bool_, "linked logged"),
    align=True,
)


class World(NamedTuple):
    """What the devices of one table share."""

    defender: Any
    attacker: Any
    blind_defender: bool  # its strategy never reads the observation, so none is made
    blind_attacker: bool
    ticks_per_unit: float
    warmup: int
    scored_from: int  # the earliest start of a cycle that is scored
    halfway: int  # from the warm-up to the horizon
    horizon: int
    arc_offset: Any  # from a device's slot to the slot that each of its arcs reaches
    arc_cumulative: Any  # hop rates summed over all arcs, up to and including each
    log: Any  # has `append`
    held_totals: Any  # slot × bin → ticks held from time 0 to the end of the bin
    bin_ticks: int
    curve: Any  # cycle // curve_stride → sums for the learning curves; empty if not wanted
    curve_stride: int
