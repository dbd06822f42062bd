"""The periods of FlipIt's equilibrium, which size a run as well as decide its moves."""

import numpy as np

from aptabm.arrays import Flags, Floats
from aptabm.errors import Invalid, shown
from aptabm.scenario.distributions import Distributions
from aptabm.scenario.resolved import NOTHING, Fleet, ResolvedScenario


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def periods(fleet: Fleet) -> tuple[Floats, Floats, Floats]:
    """Per device: x, y and the longest x that deters (van Dijk et al. 2013, Theorem 1).

    The side with cheaper moves moves just often enough to leave the other no gain. Where both
    move for free, each would always move faster, and x and y are NaN.
    """
    scan, launch = 2 * fleet.scan_price / fleet.data, 2 * fleet.launch_price / fleet.data
    dearer = np.maximum(scan, launch)
    is_safe = (fleet.data == 0) | ~fleet.is_entry | (fleet.attack_duration.shortest == np.inf)
    x, y, deterring = np.where(
        is_safe, np.inf, [dearer * (dearer / launch), dearer * (dearer / scan), launch]
    )
    return x, y, deterring


def check_priced(fleet: Fleet, is_blind: Flags) -> None:
    if (is_free := is_blind & np.isnan(periods(fleet)[0])).any():
        raise Invalid(
            "FlipIt (`sees: nothing`) has no equilibrium where both sides move for free, as on "
            f"{shown(fleet.id[is_free.argmax()])}. Write `scan_price` and `launch_price`.",
            "attacker",
            "sees",
        )


def plays_flipit(scenario: ResolvedScenario, side: str) -> Flags:
    """The devices on which this side plays FlipIt's equilibrium."""
    plays = (scenario.conditions.sees == NOTHING) & getattr(scenario, side).traits.equilibrium
    return plays & ~np.isnan(periods(scenario.fleet)[0]) if plays.any() else plays


def with_periods(scenario: ResolvedScenario, side: str, gaps: Distributions) -> Distributions:
    """`gaps`, but with this side's period wherever it plays FlipIt's equilibrium."""
    if not (rows := plays_flipit(scenario, side)).any():
        return gaps
    period = periods(scenario.fleet)[side == "attacker"]
    return gaps.put(rows, Distributions.fixed(period[rows]))
