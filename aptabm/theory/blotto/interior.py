"""A primal-dual interior-point method for a zero-sum game over two polytopes.

It is Mehrotra's predictor-corrector, with Gondzio's centrality correctors. HiGHS makes no use of
dense blocks, so the program solves its own Newton equations.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from aptabm.arrays import Flags, Floats, Ints

NewtonSolver = Callable[[Floats, Floats], tuple[Floats, Floats]]

_MOST_STEPS = 100
_CORRECTORS = 3
_ROUGH_GAP = 1e-3
_SPREAD = 4  # the factor by which a chance × slack may miss its target
_STEP_SHARE = 0.9  # of the way to the boundary
_DAMPING = 1e-8  # bounds the Newton equations' scales, which a nearly certain choice would blow up


class SaddleProgram(Protocol):
    """Chances x ≥ 0 with A x = `totals`. The maximiser's columns of A come first."""

    matrix: Any  # A
    totals: Floats
    start: Floats  # positive chances, which need not meet the constraints
    column_counts: Ints  # by side
    maximisers_rows: Flags

    def gradient(self, chances: Floats) -> Floats:
        """H x, the slope of the payoff, which is bilinear in the two sides' chances."""

    def factorise(self, scales: Floats, dtype: type) -> NewtonSolver:
        """What gives dx and dy from f and g, where dx / scales − H dx + Aᵀ dy = f and A dx = g."""


def central_path(program: SaddleProgram) -> Iterator[tuple[Floats, float]]:
    """Yield ever better chances, each with its duality gap, until rounding errors end the path."""
    # A slack is a column's price less its payoff, so the minimiser's are negative.
    chances, slacks = program.start, np.repeat([0.1, -0.1], program.column_counts)
    prices = np.zeros(len(program.totals))
    rough = True  # single precision is twice as fast, and will do for the first steps
    for _ in range(_MOST_STEPS):
        gap = np.abs(slacks) @ chances
        yield chances, gap
        rough &= gap > _ROUGH_GAP
        try:
            step = _Newton(program, chances, slacks, prices, rough).corrected_step()
        except np.linalg.LinAlgError:
            if not rough:
                return
            rough = False
            continue
        lengths = np.minimum(1, _STEP_SHARE * step.room)
        chances = chances * _factors(program, step.chances, lengths)
        slacks = slacks * _factors(program, step.slacks, lengths[::-1])
        prices += np.where(program.maximisers_rows, *lengths[::-1]) * step.prices


class _Step(NamedTuple):
    """Each side's chances move in step with the other side's slacks and prices."""

    chances: Floats  # as a share of their present size
    slacks: Floats  # likewise
    prices: Floats
    room: Floats  # by side, the length at which a chance or an opposed slack would reach 0


class _Newton:
    """The Newton equations at one point, factorised once for several steps."""

    def __init__(
        self, program: SaddleProgram, chances: Floats, slacks: Floats, prices: Floats, rough: bool
    ) -> None:
        self._program, self._chances, self._slacks = program, chances, slacks
        scales = chances / (slacks + np.copysign(_DAMPING * chances, slacks))
        self._solve = program.factorise(scales, np.float32 if rough else np.float64)
        self._price_errors = program.gradient(chances) + slacks - program.matrix.T @ prices
        self._total_errors = program.totals - program.matrix @ chances

    def corrected_step(self) -> _Step:
        products, weights = np.abs(self._chances * self._slacks), self._program.start
        step = self._step(-1.0)
        progress = products @ self._product_factors(step, step.room) / products.sum()
        # The products are led towards the start's proportions, which weigh all forks alike.
        target = min(progress**3, 0.2) * products.sum() / weights.sum() * weights / products
        change = target - 1 - step.chances * step.slacks
        step = self._step(change)
        for _ in range(_CORRECTORS):
            if step.room.min() > 0.8:
                break
            # Aim a little further, and pull back the products that would then stray.
            reached = self._product_factors(step, step.room + 0.25)
            highest = _SPREAD * target
            change += np.maximum(np.clip(reached, target / _SPREAD, highest) - reached, -highest)
            corrected = self._step(change)
            if np.minimum(1, corrected.room).sum() < np.minimum(1, step.room).sum():
                break
            step = corrected
        return step

    def _step(self, change: Floats | float) -> _Step:
        """The step that changes each chance × slack by this share of itself, to first order."""
        chances, prices = self._solve(
            self._slacks * change + self._price_errors, self._total_errors
        )
        chances /= self._chances
        slacks, cut = change - chances, [0, self._program.column_counts[0]]
        falls = np.minimum(
            np.minimum.reduceat(chances, cut), np.minimum.reduceat(slacks, cut)[::-1]
        )
        return _Step(chances, slacks, prices, 1 / np.maximum(-falls, 1e-9))

    def _product_factors(self, step: _Step, lengths: Floats) -> Floats:
        lengths = np.minimum(1, lengths)
        factors = _factors(self._program, step.chances, lengths)
        return factors * _factors(self._program, step.slacks, lengths[::-1])


def _factors(program: SaddleProgram, changes: Floats, lengths: Floats) -> Floats:
    return 1 + np.repeat(lengths, program.column_counts) * changes
