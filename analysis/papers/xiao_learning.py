"""Figs 4 to 7 of Xiao et al.: defenders that learn, against the subjective attacker."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import aptabm
from analysis.papers.claims import CHANGE, LEVEL, RATE, UTILITY, Claim, Measured, Scale, Verdict
from analysis.papers.reproduction import OPTIMUM, Point, Reproduction, printed, scaled
from analysis.papers.xiao_games import (
    ALPHA_A,
    CASE_1,
    CASE_1_SLOW,
    CASE_2,
    FIGURE_6,
    QUANTITIES,
    Setting,
)
from analysis.papers.xiao_games import ATTACK_RATE as R
from analysis.papers.xiao_games import UTILITY_D as U
from aptabm import theory

RUNS, BATCHES = 1000, 10
START, LATELY = 20, 100  # slots that stand for "at the beginning" and for "after n slots"
MIXING = 10  # ζ
SLOT = "Time slot (scan cycles)"

Row = tuple[str, Scale, float, Measured]  # a claim, less its reason

_GREEDY_CYCLES = (
    "Our `greedy` lengthens its interval after every clean scan, which invites the next attack."
)


class Curve(NamedTuple):
    """By quantity, the mean of each batch of runs in each slot. Batches give the intervals."""

    batches: Mapping[str, NDArray[np.float64]]

    def mean(self, quantity: str, start: int = 0, stop: int | None = None) -> Measured:
        return Measured.of_samples(self.batches[quantity][:, start:stop].mean(axis=1))

    def after(self, quantity: str, slots: int) -> Measured:
        return self.mean(quantity, slots - LATELY, slots)


class Match(NamedTuple):
    """The three defenders in one setting, and the most utility that any defender could average."""

    setting: Setting
    curves: Mapping[str, Curve]  # by strategy
    optimum: float

    @property
    def learner(self) -> Curve:
        return next(iter(self.curves.values()))

    def change(self, quantity: str, start: int = 0, stop: int | None = None) -> Measured:
        """The paper's learner relative to its benchmark."""
        greedy = self.curves["greedy"].mean(quantity, start, stop)
        return self.learner.mean(quantity, start, stop).change_from(greedy)


def play(setting: Setting, slots: int, effort: float) -> Match:
    mixes = setting.scan_levels == FIGURE_6.scan_levels
    mixing = {"mixing": MIXING} if mixes else {}
    defenders = {"q_learning_mixed" if mixes else "q_learning": mixing, "greedy": {}}
    attacker = {"strategy": "subjective", "alpha": setting.alpha, "grid": setting.wait_levels}
    batches = scaled(BATCHES, effort)
    runs = scaled(RUNS, effort) // batches
    curves = {}
    for strategy, keys in (defenders | {"adaptive": mixing}).items():
        defender = {"strategy": strategy, "grid": setting.scan_levels, **keys}
        # No interval is longer than 1, so this horizon holds at least that many cycles.
        scenario = setting.scenario(defender, attacker, horizon=slots, replications=runs)
        frames: list[Any] = [
            aptabm.run(scenario.replace(seed=seed), workers=None, max_events=0).learning
            for seed in range(batches)
        ]
        by_slot = [frame.set_index("cycle").loc[range(1, slots + 1)] for frame in frames]
        curves[strategy] = Curve(
            {name: np.array([each[key] for each in by_slot]) for key, name in QUANTITIES.items()}
        )
    optimum = theory.best_long_run_utility(setting.game(), mixing.get("mixing", 1))
    return Match(setting, curves, optimum)


def figure_4(effort: float) -> Reproduction:
    first, slow, second = (play(each, 8000, effort) for each in (CASE_1, CASE_1_SLOW, CASE_2))
    points = [point for match in (first, slow, second) for point in _by_slot(match, 8000, 100)]
    for setting in (CASE_1, CASE_1_SLOW):
        points += printed(setting.name, R, SLOT, {0: 0.08, 6000: 0.005})
        points += printed(setting.name, U, SLOT, {0: 1.29, 6000: 1.43})
    points += printed(CASE_2.name, U, SLOT, {8000: 1.6})

    def case_1(match: Match) -> list[Row]:
        learner, window = match.learner, (6000 - LATELY, 6000)
        return [
            ("Case 1: R at first", RATE, 0.08, learner.mean(R, 0, START)),
            ("R after 6,000 slots", RATE, 0.005, learner.after(R, 6000)),
            ("R then, against `greedy`'s", CHANGE, -0.937, match.change(R, *window)),
            ("Utility at first", UTILITY, 1.29, learner.mean(U, 0, START)),
            ("Utility after 6,000 slots", UTILITY, 1.43, learner.after(U, 6000)),
            ("Utility then, against `greedy`'s", CHANGE, 0.109, match.change(U, *window)),
        ]

    unstated = "The chances of z are not stated."
    best = first.curves["adaptive"].after(R, 6000).value
    accepted = f"Some attacks are worth suffering: even `adaptive` has R = {best:.1%}."
    follows = "It follows from the row above."
    beyond = f"No defender can average more than {first.optimum:.3f}."
    reasons = [unstated, accepted, follows, unstated, beyond, follows]
    capped = theory.best_long_run_utility(CASE_2.game(), exploration=0.1)
    reason = f"Exploring a tenth of the time caps the long-run mean at {capped:.3f}."
    claims = [
        *_both_readings(case_1(first), case_1(slow), reasons),
        Claim(
            "Case 2: utility after 8,000 slots", UTILITY, 1.6, second.learner.after(U, 8000), reason
        ),
    ]
    return Reproduction("Xiao et al., Fig. 4: learning a scan interval", points, claims)


def figure_5(effort: float) -> Reproduction:
    points: list[Point] = []
    readings, alphas = [], np.linspace(0.5, 1, scaled(21, effort))
    for setting in (CASE_1, CASE_1_SLOW):
        matches = [play(setting.at(alpha), 4000, effort) for alpha in alphas]
        points += _by_alpha(matches)
        points += printed(setting.name, R, ALPHA_A, {1: 0.044})
        points += printed(setting.name, U, ALPHA_A, {0.5: 1.39, 1: 1.27})
        low, high, turns = matches[0].learner, matches[-1].learner, turning_points(setting)
        readings.append(
            [
                (
                    "Change in R, α_A from 0.5 to 1",
                    CHANGE,
                    3,
                    high.mean(R).change_from(low.mean(R)),
                ),
                ("Utility at α_A = 0.5", UTILITY, 1.39, low.mean(U)),
                ("Utility at α_A = 1", UTILITY, 1.27, high.mean(U)),
                ("R at α_A = 1", RATE, 0.044, high.mean(R)),
                ("R then, against `greedy`'s", CHANGE, -0.706, matches[-1].change(R)),
                ("A turning point in α_A", LEVEL, 0.64, _nearest(turns, 0.64)),
                ("Another", LEVEL, 0.94, _nearest(turns, 0.94)),
            ]
        )
    reverse = (
        "The trend runs the other way: a low α inflates chances below 1/e, so it attacks more."
    )
    unstated = "It rests on the chances of z, which are not stated."
    claims = _both_readings(readings[0], readings[1], [reverse] * 3 + [unstated] * 4)
    return Reproduction("Xiao et al., Fig. 5: mean of the first 4,000 slots", points, claims)


def figure_6(effort: float) -> Reproduction:
    match, objective = play(FIGURE_6, 2500, effort), play(FIGURE_6.at(1), 500, effort)
    points = [
        *_by_slot(match, 2500, 20),
        *printed(FIGURE_6.name, R, SLOT, {0: 0.15, 500: 0.06}),
        *printed(FIGURE_6.name, U, SLOT, {0: 1, 500: 1.1}),
    ]
    learner, window = match.learner, (500 - LATELY, 500)
    start = "Early play rests on ζ and on how ties in Q are broken, and neither is stated."
    rate, utility = objective.change(R, *window), match.change(U, *window)
    claims = [
        Claim("R at first", RATE, 0.15, learner.mean(R, 0, START), start),
        Claim("R after 500 slots", RATE, 0.06, learner.after(R, 500), start),
        Claim("Utility at first", UTILITY, 1, learner.mean(U, 0, START), start),
        Claim("Utility after 500 slots", UTILITY, 1.1, learner.after(U, 500), start),
        Claim("R then, against `greedy`'s, at α_A = 1", CHANGE, -0.5, rate, _GREEDY_CYCLES),
        Claim("Utility then, against `greedy`'s", CHANGE, 0.1, utility, _GREEDY_CYCLES),
    ]
    return Reproduction("Xiao et al., Fig. 6: learning a mixed strategy", points, claims)


def figure_7(effort: float) -> Reproduction:
    alphas = np.linspace(0.2, 1, scaled(17, effort))
    matches = [play(FIGURE_6.at(alpha), 2500, effort) for alpha in alphas]
    points = [
        *_by_alpha(matches),
        *printed(FIGURE_6.name, R, ALPHA_A, {0.2: 0.03, 1: 0.065}),
        *printed(FIGURE_6.name, U, ALPHA_A, {0.2: 1.15, 1: 1.095}),
    ]
    low, high = matches[0].learner, matches[-1].learner
    steps = "The attacker's reply turns on the distributions on offer, and ζ is not stated."
    rate = matches[-1].change(R)
    claims = [
        Claim("R at α_A = 0.2", RATE, 0.03, low.mean(R), steps),
        Claim("R at α_A = 1", RATE, 0.065, high.mean(R), steps),
        Claim("Utility at α_A = 0.2", UTILITY, 1.15, low.mean(U), steps),
        Claim("Utility at α_A = 1", UTILITY, 1.095, high.mean(U), steps),
        Claim("R at α_A = 1, against `greedy`'s", CHANGE, -0.5, rate, _GREEDY_CYCLES),
    ]
    return Reproduction("Xiao et al., Fig. 7: mean of the first 2,500 slots", points, claims)


def turning_points(setting: Setting) -> list[float]:
    """Each α_A from 0.5 to 1, to the nearest 0.001, at which the attacker's replies change."""
    fleet, edges = setting.scenario().fleet, np.arange(0.4995, 1, 0.001)
    levels = np.arange(1, setting.scan_levels + 1) / setting.scan_levels
    spared = [(levels <= theory.deterring_intervals(fleet, theory.View(a))).sum() for a in edges]
    return [float(edges[at] + 0.0005) for at in np.flatnonzero(np.diff(spared))]


def _nearest(values: Iterable[float], target: float) -> Measured:
    return Measured(min(values, key=lambda value: abs(value - target)))


def _both_readings(main: list[Row], slow: list[Row], reasons: list[str]) -> list[Claim]:
    """Claims judged with z from 0 to 1, each saying what z from 0.2 to 1 would give."""
    claims = []
    for row, slow_row, reason in zip(main, slow, reasons, strict=True):
        other = Claim(*slow_row)
        holds = ", which holds" if other.verdict is Verdict.YES else ""
        claims.append(Claim(*row, f"{reason} With z from 0.2: {other.ours_text}{holds}."))
    return claims


def _by_slot(match: Match, slots: int, block: int) -> Iterator[Point]:
    name = match.setting.name
    for quantity in (R, U):
        for strategy, curve in match.curves.items():
            for start, stop in pairwise(range(0, slots + 1, block)):
                y = curve.mean(quantity, start, stop)
                yield Point(name, quantity, strategy, SLOT, (start + stop) / 2, y)
    yield from (Point(name, U, OPTIMUM, SLOT, x, Measured(match.optimum)) for x in (0, slots))


def _by_alpha(matches: Iterable[Match]) -> Iterator[Point]:
    for setting, curves, optimum in matches:
        name, alpha = setting.name, setting.alpha
        for quantity in (R, U):
            for strategy, curve in curves.items():
                yield Point(name, quantity, strategy, ALPHA_A, alpha, curve.mean(quantity))
        yield Point(name, U, OPTIMUM, ALPHA_A, alpha, Measured(optimum))
