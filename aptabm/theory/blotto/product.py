"""Mixed strategies in product form: P(split) ∝ Π weights[i, split[i]], on splits of the budget."""

from __future__ import annotations

import math
import time
from functools import cached_property

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.theory.blotto import kernels

_NOTHING = np.empty((0, 0))
_MOST_SWEEPS = 2000


class ProductForm:
    """Holds any number of splits in devices × budget numbers."""

    def __init__(self, weights: Floats, cpus: int) -> None:
        self._weights = weights
        self._tails = np.empty((len(weights) + 1, cpus + 1))
        self._tails[-1] = 0.0
        self._tails[-1, 0] = 1.0
        self._blocks = [*kernels.blocks(len(weights), (cpus + 1) * weights.shape[1])]
        self._fill_tails()

    @classmethod
    def fitted(cls, marginals: Floats, cpus: int, deadline: float = math.inf) -> ProductForm:
        """As near to these marginals as iterative proportional fitting comes.

        Every positive entry is a level that may be played, and some split must be made of those.
        """
        form = cls(marginals.copy(), cpus)
        errors: list[float] = []
        while len(errors) < _MOST_SWEEPS and time.monotonic() < deadline:
            errors.append(np.abs(form._sweep(marginals) - marginals).sum(axis=1).max())
            form._fill_tails()
            stalled = len(errors) > 10 and errors[-1] > 0.97 * errors[-10]
            if stalled or not errors[-1] > 1e-9:
                break
        return form

    @cached_property
    def marginals(self) -> Floats:
        return self._sweep(_NOTHING)

    def sample(self, draws: np.random.Generator) -> Ints:
        split = np.zeros(len(self._weights), np.int64)
        kernels.draw_split(self._weights, self._tails, draws.random(len(split)), split)
        return split

    def _fill_tails(self) -> None:
        log_scale = sum(
            kernels.fill_tails(self._weights, self._tails, *block) for block in self._blocks[::-1]
        )
        # The logarithm of the summed weight of all splits.
        self.log_weight: float = log_scale if self._tails[0, -1] > 0 else -math.inf

    def _sweep(self, wanted: Floats) -> Floats:
        found, heads = np.empty_like(self._weights), np.zeros((3, self._tails.shape[1]))
        heads[0, 0] = 1.0
        for block in self._blocks:
            kernels.sweep(self._weights, self._tails, heads, found, wanted, *block)
        return found


def centred(
    log_weights: Floats, cpus: int, within: float, slope: float = 0.0
) -> tuple[Floats, float]:
    """Rows of chances ∝ exp(log weight + slope × level) whose means add up to `cpus`; the slope.

    The slope cancels in a product form, so it only keeps the splits' weights within range.
    """
    chances = np.empty_like(log_weights)
    low, high, stride = -math.inf, math.inf, 1.0
    for _ in range(200):
        mean, variance = kernels.tilt(log_weights, slope, chances)
        if abs(mean - cpus) <= within:
            break
        low, high = (slope, high) if mean < cpus else (low, slope)
        newton = (cpus - mean) / max(variance, 1e-12)
        slope += math.copysign(min(abs(newton), stride), newton)
        stride *= 2
        if not low < slope < high:
            slope = (low + high) / 2
    return chances, slope
