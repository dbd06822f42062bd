"""Figs 2 and 3 of Xiao et al.: equilibria in closed form, with event simulation on top."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import bisect

import aptabm
from analysis.papers.claims import CHANGE, LEVEL, RATE, UTILITY, Claim, Measured
from analysis.papers.reproduction import (
    CLOSED_FORM,
    SIMULATED,
    Point,
    Reproduction,
    printed,
    scaled,
)
from analysis.papers.xiao_games import (
    ALPHA_A,
    ALPHA_D,
    ATTACK_RATE,
    FIGURE_2,
    FIGURE_3,
    FIGURE_6,
    QUANTITIES,
    UTILITY_D,
    Setting,
)
from aptabm import theory

RUNS, HORIZON = 1000, 100
SHORT_SCAN = "Chance of the short scan (p₁)"
_HELD = {ALPHA_D: "Objective attacker", ALPHA_A: "Objective defender"}


def figure_2(effort: float) -> Reproduction:
    def pure(alpha: float) -> dict[str, Measured]:
        scenario = FIGURE_2.at(alpha).scenario()
        x, y = theory.equilibrium_play(scenario.fleet, scenario.defender, scenario.attacker)
        worth = theory.utilities(FIGURE_2.at(alpha).game(), x.mean[0], y.mean[0])
        return _exact(worth)

    def attacks(alpha: float) -> float:
        return 1 if theory.pure_equilibria(FIGURE_2.at(alpha).game()).attacks else -1

    alphas = np.linspace(0.1, 1, scaled(19, effort))
    turn, name = bisect(attacks, 0.1, 1, xtol=1e-8), FIGURE_2.name
    points = [
        Point(name, quantity, CLOSED_FORM, ALPHA_A, alpha, y)
        for alpha in sorted([*alphas, turn - 1e-6, turn + 1e-6])
        for quantity, y in pure(alpha).items()
    ]
    for alpha in alphas:
        scenario = FIGURE_2.at(alpha).scenario(horizon=HORIZON)
        points += _simulated(scenario, effort, name, ALPHA_A, alpha)
    before, after = pure(turn - 0.01), pure(turn + 0.01)
    claims = [
        Claim("α_A at which attacks begin", LEVEL, 0.42, Measured(turn)),
        Claim("R below it", RATE, 0, before[ATTACK_RATE]),
        Claim("R above it", RATE, 0.7, after[ATTACK_RATE]),
        Claim("Utility below it", UTILITY, 1.6, before[UTILITY_D]),
        Claim("Utility above it", UTILITY, 0.89, after[UTILITY_D]),
    ]
    for quantity, y in ((ATTACK_RATE, 0), (ATTACK_RATE, 0.7), (UTILITY_D, 1.6), (UTILITY_D, 0.89)):
        points += printed(name, quantity, ALPHA_A, {0.42: y})
    return Reproduction("Xiao et al., Fig. 2: pure equilibria", points, claims)


def figure_3(effort: float) -> Reproduction:
    points = [
        *_by_each_alpha(FIGURE_3, effort),
        *printed(_HELD[ALPHA_D], UTILITY_D, ALPHA_D, {0.5: 0.66, 1: 0.69}),
        *printed(_HELD[ALPHA_A], UTILITY_D, ALPHA_A, {0.5: 0.7, 1: 0.69}),
    ]
    objective, defender, attacker = (
        _mixed(FIGURE_3, *alphas)[0] for alphas in ((1, 1), (0.5, 1), (1, 0.5))
    )
    reason = (
        "Attacking at once pays against either interval, so the only equilibrium on the grid is "
        "x = ½, y = 0, whatever α is. Equation (51) would give the chance p₁ = 1.5."
    )
    rate, scan = (
        objective[quantity].change_from(subjective[quantity])
        for quantity, subjective in ((ATTACK_RATE, defender), (SHORT_SCAN, attacker))
    )
    claims = [
        Claim("Change in R, α_D from 0.5 to 1", CHANGE, -0.0104, rate, reason),
        Claim("Change in p₁, α_A from 0.5 to 1", CHANGE, -0.15, scan, reason),
        Claim("Utility at α_D = 0.5", UTILITY, 0.66, defender[UTILITY_D], reason),
        Claim("Utility at α_A = 0.5", UTILITY, 0.7, attacker[UTILITY_D], reason),
        Claim("Utility with both α at 1", UTILITY, 0.69, objective[UTILITY_D], reason),
    ]
    return Reproduction(f"Xiao et al., Fig. 3: {FIGURE_3.name}", points, claims)


def figure_3_at_figure_6(effort: float) -> Reproduction:
    """At Fig. 6's parameters the equilibrium really is mixed."""
    points = list(_by_each_alpha(FIGURE_6, effort))
    return Reproduction(f"Xiao et al., Fig. 3 redrawn at {FIGURE_6.name}", points, [])


def _by_each_alpha(setting: Setting, effort: float) -> Iterator[Point]:
    for variable, name in _HELD.items():
        for alpha in np.linspace(0.5, 1, scaled(11, effort)):
            exact, scenario = _mixed(setting, *((alpha, 1) if variable == ALPHA_D else (1, alpha)))
            yield from (Point(name, q, CLOSED_FORM, variable, alpha, y) for q, y in exact.items())
            yield from _simulated(scenario, effort, name, variable, alpha)


def _mixed(
    setting: Setting, defender_alpha: float, attacker_alpha: float
) -> tuple[dict[str, Measured], aptabm.Scenario]:
    """The mixed equilibrium's worth, and a scenario in which both sides draw from it."""
    found = theory.mixed_equilibrium(setting.at(attacker_alpha).game(defender_alpha))
    # `equilibrium` players are not held to the grid, and would pick a pure equilibrium off it.
    draws = {
        field: {"discrete": {"values": values.tolist(), "probs": chances.tolist()}}
        for field, values, chances in (
            ("scan_interval", found.intervals, found.defender),
            ("attack_wait", found.waits, found.attacker),
        )
    }
    scheduled = {"strategy": "scheduled"}
    attacker = scheduled | {"sees": "every_scan"}
    scenario = setting.scenario(scheduled, attacker, draws, horizon=10 * HORIZON)
    return _exact(found.utilities) | {SHORT_SCAN: Measured(float(found.defender[0]))}, scenario


def _exact(worth: tuple) -> dict[str, Measured]:
    attack_rate, utility, *_ = worth
    return {ATTACK_RATE: Measured(float(attack_rate)), UTILITY_D: Measured(float(utility))}


def _simulated(
    scenario: aptabm.Scenario, effort: float, setting: str, variable: str, x: float
) -> Iterator[Point]:
    result = aptabm.run(scenario.replace(replications=scaled(RUNS, effort)))
    for metric, quantity in QUANTITIES.items():
        yield Point(setting, quantity, SIMULATED, variable, x, Measured.of_metric(result, metric))
