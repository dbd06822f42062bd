"""The longest scan interval at which an attack is not worth its cost."""

import numpy as np

from aptabm.arrays import Floats
from aptabm.scenario.distributions import Kind
from aptabm.theory.batching import distinct
from aptabm.theory.distributions.laws import TIE, Law, limits_allowed
from aptabm.theory.game.weighting import Belief


def break_even(belief: Belief, cost: Floats) -> Floats:
    """Per row, the largest x with g(x) ≤ `cost` + `TIE`; g, the weighted loss, rises with x."""
    law = belief.law
    # The answer scales with the duration, so rows that differ only in scale are solved once.
    by_first = (law.kind == Kind.EXPONENTIAL) | (law.kind == Kind.LOGNORMAL)
    scale = np.where(by_first, law.first, np.where(law.fixed, 1.0, law.second))
    first = np.where(by_first | (law.kind == Kind.UNIFORM), law.first / scale, law.first)
    second = np.where(law.kind == Kind.LOGNORMAL, law.second, 1.0)
    rows, index = distinct(law.kind, first, second, cost)
    unit = Law(law.kind[rows], first[rows], second[rows], law.tables)
    roots = _newton(Belief(unit, belief.curve), cost[rows] + TIE)
    roots[unit.continuous & (roots < 1e-9)] = 0.0  # nothing but the allowance for ties
    return roots[index] * scale


@limits_allowed
def _newton(belief: Belief, cost: Floats) -> Floats:
    """x·g(x) − cost·x is convex, so Newton's steps fall steadily to its last root."""
    law = belief.law
    most, moment = law.below(np.full(len(law), np.inf))
    surprisal = belief.curve.unbend(-np.log((1 + np.clip(cost, 0, 1)) / 2))[:, None]
    surprisal = np.maximum(surprisal, 1e-300)
    start = law.quantile(np.exp(-surprisal), -np.expm1(-surprisal))[:, 0]
    # Wherever the slope is positive, the first step lands beyond the root.
    # The mean is no guide for the heavier families, where it may be infinite.
    start = np.where(law.kind >= Kind.PARETO, start, np.maximum(start, moment))
    root = np.where(law.continuous, start, moment / (most - cost))
    root[most <= cost] = np.inf
    root[cost < 0] = 0.0
    negligible = np.where(law.continuous, 1e-15 * np.minimum(root, 1.0), 0.0)
    rows = np.flatnonzero((root > 0) & (root < np.inf) & ~law.fixed)
    for _ in range(200):
        if not len(rows):
            break
        here = root[rows]
        weight, held = belief.take(rows).finished(here)
        step = np.where(weight > cost[rows], (held - cost[rows] * here) / (weight - cost[rows]), 0)
        root[rows] = np.where(here - step > negligible[rows] + 1e-14 * here, here - step, 0.0)
        settled = np.abs(step) <= here * np.where(law.continuous[rows], 1e-8, 1e-15)
        rows = rows[~settled & (root[rows] > 0)]
    return root
