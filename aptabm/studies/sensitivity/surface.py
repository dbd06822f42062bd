"""The expected answer as a function of the inputs: a Gaussian process through noisy runs.

Sobol's indices of the runs themselves would count their noise as an effect of every input.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import linalg, optimize
from scipy.spatial.distance import cdist

from aptabm.arrays import Flags, Floats

_EVIDENCE = 5  # the log likelihood that an input must add for its effect to count as seen
_CLEAR = 3.5  # standard errors, likewise for a term of a trend
_REDRAWS = 30
_MOST_TUNED = 256  # points that choose the lengths, which takes cubic time
_AT_ONCE = 2048

Curve = Callable[[Floats], Floats]  # from inputs × points to a value per point


class Surface:
    """`points` is inputs × runs, and `variances` are the runs' squared standard errors."""

    def __init__(self, points: Floats, values: Floats, variances: Floats) -> None:
        # A run that met few outbreaks also looks precise, so each takes its variance from all.
        noise = _trend(points, variances)(points) if variances.any() else variances
        varies = np.ptp(points, axis=1) * np.ptp(values) > 1e-12 * np.abs(values).max()
        process = _GaussianProcess(points, values, noise, varies)
        process.drop_unseen()
        self.matters = process.used
        # A risk can span magnitudes, and then varies in proportion to its size.
        if values.min() >= 0 and self.matters.any():
            trend = _trend(points, values, self.matters)
            relative = _GaussianProcess(points, values, noise, self.matters, trend)
            process = min(process, relative, key=lambda each: each.cost)
        self._process, self._ends = process, (values.min(), values.max())
        self._weights, misses = process.solve()
        # As shares of the runs' variance: their noise, and what the surface misses beyond that.
        self.noise = float(noise.mean() / (values.var() or 1))
        self.missed = max(float(np.mean(misses**2) / (values.var() or 1)) - self.noise, 0.0)

    def __call__(self, points: Floats) -> Floats:
        """A row of values, and then rows from runs whose errors were drawn anew."""
        parts = np.array_split(points, points.shape[1] // _AT_ONCE + 1, axis=1)
        return np.hstack([self._process.at(p, self._weights) for p in parts]).clip(*self._ends)


class _GaussianProcess:
    """A Gaussian process over the `used` inputs, for the values or for their ratio to a trend.

    `logs` has the logarithms of its variance, of noise beyond the known, and of each 1/length.
    """

    def __init__(
        self, points: Floats, values: Floats, noise: Floats, used: Flags, trend: Curve | None = None
    ) -> None:
        self._points, self.used, self._trend = points, used, trend
        self._middle: float = 1.0 if trend else values.mean()
        self._spread: float = 1.0 if trend else values.std() or 1.0
        self._size = self._size_at(points)
        self._values = (values / self._size - self._middle) / self._spread
        self._noise = noise / (self._size * self._spread) ** 2
        self.logs = self._tuned(np.array([0, -4, *[-1.0] * len(points)]), used)

    @property
    def cost(self) -> float:
        """Minus the log likelihood of the values as they were given."""
        return self._cost(self.logs, self.used)[0] + np.log(self._size * self._spread).sum()

    def drop_unseen(self) -> None:
        """Do without the inputs whose effect could be noise."""
        cost = self._cost(self.logs, self.used)[0]
        for place in np.argsort(self.logs[2:]):
            if self.used[place]:
                others = self.used & (np.arange(len(self.used)) != place)
                logs = self.logs if others.any() else self._tuned(self.logs, others)
                if (without := self._cost(logs, others)[0]) < cost + _EVIDENCE:
                    self.logs, self.used, cost = logs, others, without

    def solve(self) -> tuple[Floats, Floats]:
        """The weights for `at`, and how far off it would be at each run that it had not seen."""
        inverse = self._inverse(self.logs, self.used)[0]
        weights = inverse @ self._values
        misses = weights / inverse.diagonal()
        fitted = self._values - weights * (self._noise + np.exp(self.logs[1]))
        signs = np.random.default_rng(0).choice([-1, 1], (_REDRAWS, len(misses)))
        redrawn = (fitted + signs * misses) @ inverse
        return np.vstack([weights, redrawn]), misses * self._size * self._spread

    def at(self, points: Floats, weights: Floats) -> Floats:
        curved, _, straight = self._covariance(self.logs, self.used, self._points, points)
        found = self._middle + self._spread * (weights @ (curved + straight))
        return found * self._size_at(points)

    def _size_at(self, points: Floats) -> Floats:
        return self._trend(points) if self._trend else np.ones(points.shape[1])

    def _tuned(self, logs: Floats, used: Flags) -> Floats:
        bounds = [(-12, 7), (-14, 1), *[(-7, 2)] * len(used)]
        cost = partial(self._cost, used=used, count=_MOST_TUNED)
        return optimize.minimize(cost, logs, jac=True, bounds=bounds, tol=1e-5).x

    def _covariance(
        self, logs: Floats, used: Flags, these: Floats, those: Floats
    ) -> tuple[Floats, Floats, Floats | float]:
        """Matérn's of order 3/2, which allows for kinks; its slope over distance; and the rest."""
        scales = np.exp(logs[2:]) * used
        distance = cdist(these.T * scales, those.T * scales)
        fading = np.exp(logs[0] - distance)
        # The rest leaves the mean free, and the slopes of a trend, which has errors of its own.
        return (
            (1 + distance) * fading,
            -fading,
            1 + (these[used].T @ those[used] if self._trend else 0),
        )

    def _inverse(
        self, logs: Floats, used: Flags, count: int | None = None
    ) -> tuple[Floats, float, Floats, Floats]:
        """Of the first runs' covariance, with half its log determinant and Matérn's terms."""
        points, noise = self._points[:, :count], self._noise[:count] + np.exp(logs[1])
        curved, slope, straight = self._covariance(logs, used, points, points)
        factor = linalg.cho_factor(curved + straight + np.diag(noise))
        inverse = linalg.cho_solve(factor, np.eye(len(noise)))
        return inverse, np.log(factor[0].diagonal()).sum(), curved, slope

    def _cost(self, logs: Floats, used: Flags, count: int | None = None) -> tuple[float, Floats]:
        """Minus the log likelihood, and its gradient."""
        inverse, volume, curved, slope = self._inverse(logs, used, count)
        weights = inverse @ self._values[:count]
        pull = (inverse - np.outer(weights, weights)) / 2
        points, sloped = self._points[:, :count] * (np.exp(logs[2:]) * used)[:, None], pull * slope
        lengths = 2 * (points**2 @ sloped.sum(axis=1) - (points @ sloped * points).sum(axis=1))
        gradient = [(pull * curved).sum(), pull.trace() * np.exp(logs[1]), *lengths]
        return float(weights @ self._values[:count] / 2 + volume), np.array(gradient)


def _trend(points: Floats, values: Floats, used: Flags | slice = slice(None)) -> Curve:
    """A positive curve, whose logarithm is a parabola in each input, by Poisson regression.

    It takes only the terms that clearly help. One that followed a few outbreaks by chance would
    have them dismissed as noise, and the risk would come out too low.
    """

    def terms(at: Floats) -> Floats:
        return np.vstack([np.ones(at.shape[1]), at[used], at[used] ** 2 - 1])

    def deviance(weights: Floats) -> tuple[float, Floats]:
        fitted = np.exp((logs := weights @ known[taken]).clip(max=50))
        cost = (fitted - shares * logs).sum() + weights @ weights
        return float(cost), known[taken] @ (fitted - shares) + 2 * weights

    known, shares, taken = terms(points), values / values.mean(), [0]
    while True:
        weights = optimize.minimize(deviance, np.zeros(len(taken)), jac=True).x
        fitted = np.exp(seen := weights @ known[taken])
        # A score test of what each term adds to those taken, with robust errors.
        overlap = np.linalg.lstsq((known[taken] * fitted**0.5).T, (known * fitted**0.5).T)[0]
        scores = (known - overlap.T @ known[taken]) * (shares - fitted)
        clarity = np.abs(scores.sum(axis=1)) / (np.linalg.norm(scores, axis=1) + 1e-6)
        if clarity.max() < _CLEAR:
            break
        taken.append(int(clarity.argmax()))
    ends = seen.min(), seen.max()
    return lambda at: values.mean() * np.exp((weights @ terms(at)[taken]).clip(*ends))
