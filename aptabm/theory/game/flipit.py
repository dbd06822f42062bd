"""FlipIt's equilibrium between periodic players who see nothing, and what it is worth."""

from typing import NamedTuple

import numpy as np

from aptabm.arrays import Floats
from aptabm.scenario.resolved import Fleet
from aptabm.scenario.sizing.flipit import periods
from aptabm.theory.distributions.laws import limits_allowed


class FlipIt(NamedTuple):
    """One device's. A side that never moves has an infinite period."""

    scan_interval: float
    attack_wait: float
    time_compromised: float
    defender_benefit: float
    attacker_benefit: float
    deterring_interval: float  # the longest that keeps the attacker away, if committed to first


@limits_allowed
def flipit_equilibria(fleet: Fleet) -> Floats:
    """A row per device, with the columns of `FlipIt`."""
    x, y, deterring = periods(fleet)
    held = np.where(y == np.inf, 0.0, np.where(x <= y, x / (2 * y), 1 - y / (2 * x)))
    # The slower side gains exactly nothing, which rounding would blur.
    defender = np.where((x >= y) & (held > 0), 0.0, fleet.data * (1 - held) - fleet.scan_price / x)
    attacker = np.where(y >= x, 0.0, fleet.data * held - fleet.launch_price / y)
    return np.column_stack([x, y, held, defender, attacker, deterring])
