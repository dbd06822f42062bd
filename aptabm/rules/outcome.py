"""What an engine hands back: plain records, the same from either engine."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from aptabm.arrays import Floats, Ints

MAX_EVENTS = 1_000_000  # that a timeline keeps, unless told otherwise


class RoundLog(NamedTuple):
    """One replication's Blotto rounds. The splits are kept only where a timeline is."""

    protection: list[float]
    defender: list[Ints]
    attacker: list[Ints]


class Outcome(NamedTuple):
    """Some replications of some devices."""

    replications: range
    rows: Ints  # of the fleet
    tallies: Any  # TALLY records, replications × rows
    # Blocks of EVENT records whose `tick` is still a moment. None if they were not kept.
    events: list[Any] | None
    held: Any  # rows × bins, as shares; None without a timeline
    bin_ticks: int
    curve: Floats | None  # CURVE_COLUMNS, as far as every device and replication got
    curve_stride: int
    rounds: RoundLog | None
    assets: Ints | None  # replications × assets × ASSET_COLUMNS, from the batch that has them
    recorded: Mapping[str, float] | None = None  # the user's own metrics, of one replication
    is_steered: bool = False  # whether the user's own code acted on it
