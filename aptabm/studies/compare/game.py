"""A tournament's table of mean payoffs, solved as a game."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.scenario.scenario import Scenario
from aptabm.studies.experiment import numbers_json
from aptabm.viz.wording import number_words

SIDES = ("defender", "attacker")
_TIE = 1e-9  # as a share of the range of a side's payoffs


def payoff_metrics(scenario: Scenario) -> list[str]:
    """Each side's utility, or its benefit where FlipIt's prices are the only costs."""
    fleet = scenario.fleet
    is_priced = fleet.scan_price.any() or fleet.launch_price.any()
    has_costs = fleet.interval_gain.any() or fleet.attack_cost.any()
    kind = "benefit" if is_priced and not has_costs and not scenario.is_contest else "utility"
    return [f"{side}_{kind}" for side in SIDES]


def equilibria(labels: Sequence[Sequence[str]], payoffs: Floats, bounds: Floats) -> list[Any]:
    """Every pure equilibrium, or else the mixed ones that are found, the least doubtful first.

    `payoffs` is sides × defenders × attackers. `bounds` is sides × pairings × pairings: the top of
    the interval of one pairing's payoff less another's.
    """
    from aptabm.theory.game.mixed import bimatrix_equilibria

    ranges = np.ptp(payoffs, axis=(1, 2), keepdims=True)
    scaled = (payoffs - payoffs.min(axis=(1, 2), keepdims=True)) / np.where(ranges, ranges, 1)
    (defender, attacker), (rows, columns) = scaled, payoffs.shape[1:]
    is_stable = defender >= defender.max(axis=0) - _TIE
    is_stable &= attacker >= attacker.max(axis=1, keepdims=True) - _TIE
    pure = [(np.eye(rows)[row], np.eye(columns)[column]) for row, column in np.argwhere(is_stable)]
    bounds, found = bounds.reshape(2, rows, columns, rows, columns), {}
    for p, q in pure or bimatrix_equilibria(defender, attacker):
        # Averaging the intervals' tops errs on the safe side, however the errors are correlated.
        switches = np.einsum("ijkj,k,j", bounds[0], p, q), np.einsum("ijil,i,l", bounds[1], p, q)
        gains = np.array([each.max() for each in switches])
        gains[gains <= _TIE * ranges.ravel()] = 0.0
        found[tuple(np.append(p, q).round(6))] = {
            **dict(zip(SIDES, map(numbers_json, labels, (p.tolist(), q.tolist())), strict=True)),
            "doubt": numbers_json(SIDES, gains.tolist()),
        }
    return sorted(found.values(), key=lambda row: sum(x or 0 for x in row["doubt"].values()))


def equilibrium_words(metrics: Sequence[str], found: Sequence[Any]) -> str:
    game = f"As a game for `{metrics[0]}` and `{metrics[1]}`, the table"
    if not found:
        return f"{game} cannot be solved: some pairing has no such payoff."
    plays = [
        " or ".join(
            label if chance == 1 else f"{label} ({chance:.1%})"
            for label, chance in found[0][side].items()
            if chance
        )
        for side in SIDES
    ]
    count = "an equilibrium," if len(found) == 1 else f"at least {len(found)} equilibria, one"
    gains = found[0]["doubt"]
    if None in gains.values():
        doubt = "One replication cannot say how much of that is noise."
    elif any(gains.values()):
        sides = [f"the {side} up to {number_words(x, 2)}" for side, x in gains.items() if x]
        doubt = f"Within the 95% intervals, a switch could still gain {' and '.join(sides)}."
    else:
        doubt = "Within the 95% intervals, no switch gains anything."
    return (
        f"{game} has {count} in which the defender plays {plays[0]} and the attacker "
        f"{plays[1]}. {doubt}"
    )
