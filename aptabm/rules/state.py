"""Everything that the rules read and write: a device, and the world that devices share.

A kernel holds a device as a NumPy record, and SimPy as an object. Both follow from these classes.
"""

from typing import Annotated, Any, NamedTuple, get_args

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.rules.calendars import Week
from aptabm.rules.clocks import CLOCK, Clock
from aptabm.rules.random.streams import STREAM, Stream
from aptabm.rules.requests import Requests
from aptabm.scenario.fields import FIELDS, RANDOM_FIELDS, Fields

Place = Annotated[int, np.uint32]  # unsigned, which spares kernels a check for a negative index
HOP_STREAM = 3


class Tally:
    """What a device adds up between the warm-up and the horizon. Times are in ticks."""

    ticks_held: int
    ticks_offline: int
    scans: int
    launches: int
    launches_blocked: int  # aimed at a device to which the attacker had no way in
    breaches: int
    hops: int
    ticks_held_late: int  # in the second half
    damage: float
    # Over the cycles that are scored.
    cycles: int
    cycle_ticks: int
    cycle_launches: int
    loss: float
    # With scanners, and with responders. Work counts only within the pool's hours.
    scans_started: int
    ticks_queued: int
    ticks_scanning: int
    responses: int
    ticks_unanswered: int
    ticks_responding: int
    # In a Blotto contest. The margin sums sgn(M − N).
    rounds: int
    margin: int
    cycle: int  # scans since time 0


class Device(Tally, Fields[Stream, int, float]):
    """Its fields are those of the scenario, with times in ticks and distributions as streams.

    `scan_interval` and `attack_wait` also serve the strategies' own choices, and `attack_duration`
    the chances of detection and tied rounds. A negative `early_detection` follows `detection`.
    """

    hop_gaps: Stream  # also chooses the link. It comes first, to follow the other streams
    # Deadlines. The rules write them, and an engine waits for the earliest.
    scan_clock: Clock
    attack_clock: Clock
    back_at: int
    launch_at: int
    hop_at: int
    # The cycle under way.
    state: int
    cycle_start: int
    held_since: int
    launches_this_cycle: int
    launched_at: int
    interval: float  # as the players last chose them, in time units
    wait: float
    scan_phase: float  # the share of the next gap that is waited
    launch_phase: float
    waiting_since: int  # for a scanner or a responder
    held_at_choice: int  # ticks held from time 0 to the attacker's last choice
    scan_seen: int  # the end of the latest scan that the attacker knows of
    # What the last scan showed.
    scanned_at: int
    caught: int
    elapsed: int
    breach_after: int
    last_interval: float  # negative where the attacker knows the first in advance
    # For the timeline. A device that is not on it has no bin_edge to reach.
    last_moment: int
    all_ticks_held: int
    held_before_bin: int
    bin: int
    bin_edge: int
    row: Place  # in the fleet
    slot: Place  # in the table of devices being run
    profile: Place  # of its present settings, in the strategies' tables
    first_arc: Place
    last_arc: Place
    first_asset: Place  # in `World.asset_of`
    last_asset: Place
    replica: Place  # which of the table's replications it is in
    sees: Annotated[int, np.int8]
    step: Annotated[int, np.int8]  # the kind of event that `scan_clock` is for
    deferred: Annotated[int, np.int8]  # the orders that came while it was offline
    offline: bool
    shortened: bool  # a random phase cut this cycle short
    wait_due: bool
    coupled: bool  # others can affect it, so it runs in time order with them
    logged: bool
    is_entry: bool
    has_equal_arcs: bool  # in their rates, so that a hop need not look those up
    is_spared: bool  # no launch will ever come from outside
    may_lag: bool  # see `engine/compiled/quiet.py`
    is_staged: bool  # its scans take time, or need a pool
    is_paced: bool  # `scan_clock` counts an interval, which CPUs can hasten
    is_requested: bool  # its coming scan goes before routine ones
    is_isolated: bool  # it is offline until a responder comes
    has_responder: bool
    has_restore: bool  # `restore_downtime` may be above 0
    is_valued: bool  # it belongs to an asset, or its breaches cost money
    is_counted: bool  # as held, by its assets


class Pool(NamedTuple):
    """Scanners or responders. The last four have a row per replica: see `pools.Line`."""

    count: int  # type: ignore[assignment]  # 0 where the scenario has none
    hours: Ints
    counts: Ints
    rows: Ints
    keys: Ints
    places: Ints


class Operations(NamedTuple):
    week: Week
    scanners: Pool
    responders: Pool
    isolate: bool


class Neighbours(NamedTuple):
    """Each row's are `rows[bounds[row]:bounds[row + 1]]`."""

    bounds: Ints
    rows: Ints


class Aiming(NamedTuple):
    """The links as aimed launches follow them."""

    is_targeted: bool  # the rules choose the targets
    bounds: Ints  # of each row's arcs
    offset: Ints  # from an arc's source to its target
    rate: Floats  # 0 while the arc is closed
    inward: Neighbours  # the arcs that lead to each row
    data: Floats
    by_data: Ints  # rows, from the most
    found: Ints  # room for a search
    steps: Ints  # likewise; -1 between searches


class World(NamedTuple):
    """What the devices of one table share. A kernel leaves out the rules for whatever is None."""

    defender: Any
    attacker: Any
    requests: Requests
    may_request: bool | None
    defender_looks: bool | None  # at what it sees, which `scheduled` never does
    attacker_looks: bool | None
    ticks_per_unit: float
    warmup: int
    scored_from: int  # the earliest start of a cycle that is scored; below 0, even if shortened
    halfway: int  # from the warm-up to the horizon
    horizon: int
    place: Ints  # by row: where a device stands among those of its replication
    arc_offset: Ints  # from a device's slot to the slot that each of its arcs reaches
    arc_cumulative: Floats  # hop rates summed over a device's arcs, up to and including each
    asset_of: Ints  # the assets of each device in turn
    assets: Ints  # replica × asset × ASSET_COLUMNS
    operations: Operations | None
    traced: Neighbours | None  # whom to scan on finding a breach
    aiming: Aiming | None
    log: Any  # has `extend`
    held: Any  # slot × bin → the share of it for which the device was held
    bin_ticks: int
    curve: Floats  # cycle // curve_stride → sums for the learning curves; empty if not wanted
    curve_stride: int


def _columns(members: type) -> list[tuple[str, Any]]:
    types = {int: np.int64, float: np.float64, bool: np.bool_, Clock: CLOCK, Stream: STREAM}
    hints = members.__annotations__.items()
    return [(name, types.get(hint) or get_args(hint)[1]) for name, hint in hints]


def _settings() -> list[tuple[str, Any]]:
    """The streams come last, so that all of a device's can be read as one array."""
    plain = [
        (name, np.int64 if field.quantity in ("time", "calendar") else np.float64)
        for name, field in FIELDS.items()
        if field.in_rules and name not in RANDOM_FIELDS
    ]
    return plain + [(name, STREAM) for name in RANDOM_FIELDS]


TALLY = np.dtype(_columns(Tally))
DEVICE = np.dtype(_columns(Tally) + _settings() + _columns(Device), align=True)
