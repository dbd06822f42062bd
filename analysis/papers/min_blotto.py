"""Figs 2 to 4 of Min et al.: the Blotto contest, with 1,000 CPUs to defend equal devices."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import aptabm
from analysis.papers.claims import CHANGE, LEVEL, Claim, Measured
from analysis.papers.reproduction import (
    GAME_VALUE,
    SIMULATED,
    Point,
    Reproduction,
    printed,
    scaled,
)
from aptabm.theory.blotto import Contest, solve_game, theorems

CPUS, DEVICES = 1000, 10
ROUNDS, SETTLED = 350, 200
# The paper states no run count. `phc` settles on a different split in each run against a fixed
# attacker, so it varies most there, and that is where the claims are judged.
RUNS, RUNS_JUDGED = 100, 1000
PRINTED_LEVELS = {50: 0.99, 100: 0.94}  # of Fig. 4, by the attacker's CPUs
DEFENDERS = ("phc", "greedy", "random", "hedge")

PROTECTION, UTILITY_D = "Protection level R (−1 to 1)", "Defender's utility (data per round)"
BUDGET, ROUND = "Attacker's budget (CPUs)", "Time slot (rounds)"


class Contested(NamedTuple):
    by_round: NDArray[np.float64]  # R, averaged over the runs
    settled: Measured  # R after the first SETTLED rounds


def contest(
    devices: int, attacker_cpus: int, defender: str, attacker: str, **keys: float
) -> aptabm.Result:
    blotto = {
        "defender": {"cpus": CPUS, "strategy": defender},
        "attacker": {"cpus": attacker_cpus, "strategy": attacker},
    }
    return aptabm.run(aptabm.Scenario(devices=devices, blotto=blotto, **keys), workers=None)


@cache
def learn(attacker_cpus: int, defender: str, attacker: str, effort: float) -> Contested:
    is_judged = (defender, attacker) == ("phc", "fixed") and attacker_cpus in PRINTED_LEVELS
    runs = scaled(RUNS_JUDGED if is_judged else RUNS, effort)
    keys = {"horizon": ROUNDS, "warmup": SETTLED, "replications": runs}
    result = contest(DEVICES, attacker_cpus, defender, attacker, **keys)
    assert result.rounds is not None and result.rounds.protection is not None
    return Contested(result.rounds.protection, Measured.of_metric(result, "protection_level"))


@cache
def game_value(devices: int, attacker_cpus: int) -> Measured:
    """With the solver's bounds as its interval."""
    found = solve_game(Contest([1] * devices, CPUS, attacker_cpus))
    return Measured(found.value, (found.upper - found.lower) / 2)


def figure_2(effort: float) -> Reproduction:
    points = []
    for devices in (20, 80):
        name, keys = f"{devices} devices", {"horizon": 20, "replications": scaled(RUNS, effort)}
        for cpus in range(100, 301, 50):
            result = contest(devices, cpus, "equilibrium", "equilibrium", **keys)
            levels = {
                "Corollary 2": Measured(theorems(Contest([1] * devices, CPUS, cpus))[1].value),
                GAME_VALUE: game_value(devices, cpus),
                SIMULATED: Measured.of_metric(result, "protection_level"),
            }
            for series, level in levels.items():
                points += _with_utility(
                    Point(name, PROTECTION, series, BUDGET, cpus, level), devices
                )
    points += printed("20 devices", PROTECTION, BUDGET, {100: 0.95, 300: 0.77})
    points += printed("80 devices", PROTECTION, BUDGET, {100: 0.925})

    claims = []
    for devices, cpus, stated in ((20, 100, 0.95), (20, 300, 0.77), (80, 100, 0.925)):
        exact = game_value(devices, cpus)
        reason = (
            f"The paper's own Corollary 2 gives {1 - cpus / CPUS:g}. "
            f"The share of data kept, (1 + R)/2, is {(1 + exact.value) / 2:.3f}."
        )
        claims.append(
            Claim(f"R on {devices} devices against {cpus} CPUs", LEVEL, stated, exact, reason)
        )
    return Reproduction("Min et al., Fig. 2: the equilibrium", points, claims)


def figure_3(effort: float) -> Reproduction:
    points = []
    for attacker in ("fixed", "greedy", "best_response"):
        name = f"{attacker} attacker"
        for defender in DEFENDERS:
            blocks = learn(100, defender, attacker, effort).by_round.reshape(-1, 10).mean(axis=1)
            for block, level in enumerate(blocks):
                point = Point(name, PROTECTION, defender, ROUND, 10 * block + 5, Measured(level))
                points += _with_utility(point, DEVICES)
        for x in (0, ROUNDS):
            point = Point(name, PROTECTION, GAME_VALUE, ROUND, x, game_value(DEVICES, 100))
            points += _with_utility(point, DEVICES)
        points += printed(name, PROTECTION, ROUND, {210: 0.91})

    phc, greedy, random, _ = (learn(100, each, "fixed", effort).settled for each in DEFENDERS)
    exploited = learn(100, "phc", "best_response", effort).settled.value
    unstated = f"The attacker is not stated. Against `best_response`, R is {exploited:.3f}."
    beaten = "A fixed split is known after one round, so `greedy` wins every device."
    claims = [
        Claim("R of `phc`, once settled", LEVEL, 0.91, phc, unstated),
        Claim("That against `random`'s", CHANGE, 0.1446, phc.change_from(random), unstated),
        Claim("That against `greedy`'s", CHANGE, 0.0734, phc.change_from(greedy), beaten),
    ]
    return Reproduction("Min et al., Fig. 3: learning against 100 CPUs", points, claims)


def figure_4(effort: float) -> Reproduction:
    points = []
    for attacker in ("fixed", "best_response"):
        name = f"{attacker} attacker"
        for cpus in (50, 75, 100, 125):
            series = {each: learn(cpus, each, attacker, effort).settled for each in DEFENDERS}
            series[GAME_VALUE] = game_value(DEVICES, cpus)
            points += [Point(name, PROTECTION, each, BUDGET, cpus, y) for each, y in series.items()]
        points += printed(name, PROTECTION, BUDGET, PRINTED_LEVELS)
    reason = "`phc` keeps to one of the first splits that it tries, which may leave a device short."
    claims = []
    for cpus, level in PRINTED_LEVELS.items():
        ours = learn(cpus, "phc", "fixed", effort).settled
        claims.append(Claim(f"R of `phc` against {cpus} CPUs", LEVEL, level, ours, reason))
    return Reproduction("Min et al., Fig. 4: mean of rounds 201 to 350", points, claims)


def _with_utility(point: Point, devices: int) -> list[Point]:
    """R, and the utility R × Σ B of equation (2)."""
    utility = Measured(devices * point.y.value, devices * point.y.margin)
    return [point, point._replace(quantity=UTILITY_D, y=utility)]
