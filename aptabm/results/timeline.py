"""Who held each device when, in the first replication."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aptabm.scenario.scenario import Scenario


@dataclass(frozen=True, eq=False)
class Timeline:
    """Every event, or for a run too long for that only the share of each bin of time held."""

    scenario: Scenario
    # EVENT records in order of time; one device's events of one instant are in the order in
    # which they happened. Every device starts SAFE. None if there were too many to keep.
    events: NDArray[np.void] | None
    held: NDArray[np.float32]  # devices × bins: the share of the bin that the attacker held
    bin_ticks: int  # the width of a bin; the horizon may cut the last one short
