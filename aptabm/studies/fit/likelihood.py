"""Fit one family to durations that are known only to lie between bounds, and judge the fit."""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, stats

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.syntax.notation import SPREADS
from aptabm.studies.fit.cases import Bounds

# Each takes the parameters in a scenario's order, and gives a SciPy family and its arguments.
LAWS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "exponential": lambda mean: (stats.expon, 0, mean),
    "lognormal": lambda median, sigma: (stats.lognorm, sigma, 0, median),
    "weibull": lambda shape, scale: (stats.weibull_min, shape, 0, scale),
    "gamma": lambda shape, scale: (stats.gamma, shape, 0, scale),
    "pareto": lambda shape, minimum: (stats.pareto, shape, 0, minimum),
}
_NEARLY_EQUAL = 0.005  # as a share of a duration
_LEVEL, _CLOSE = 0.01, 0.02  # a family fits unless its test rejects it and its distance shows


class Candidate(NamedTuple):
    family: str
    parameters: list[float]
    errors: list[float]  # the standard errors of their logarithms; 0 where there is none
    correlation: float  # between those errors
    bic: float
    p_value: float
    distance: float  # the most that its distribution function is off the log's

    @property
    def fits(self) -> bool:
        return self.p_value >= _LEVEL or self.distance < _CLOSE


def law_of(family: str, parameters: list[float]) -> Any:
    scipy_family, *arguments = LAWS[family](*parameters)
    return scipy_family(*arguments)


@np.errstate(all="ignore")
def fit_family(family: str, cases: Bounds) -> Candidate:
    """By maximum likelihood."""
    rows, counts = _pooled(cases)
    running = rows[2] > 0
    exact, within = ~running & (rows[0] == rows[1]), ~running & (rows[0] < rows[1])

    def cost(logs: Floats) -> float:
        """Minus the log likelihood, given the parameters' logarithms."""
        law, *arguments = LAWS[family](*np.exp(logs))
        ends = rows[:2, within]
        above, below = law.sf(ends, *arguments), law.cdf(ends, *arguments)
        chances = np.where(above[0] < 0.5, above[0] - above[1], below[1] - below[0])
        total = counts[exact] @ law.logpdf(rows[0, exact], *arguments)
        total += counts[within] @ np.log(chances.clip(min=1e-300))
        # An open case has come through half the hazard between its bounds, on average.
        total += counts[running] @ np.log(law.sf(rows[:2, running], *arguments)).mean(axis=0)
        return float(np.nan_to_num(-total, nan=1e300, posinf=1e300))

    first, limits = _start(family, cases)
    simplex = first - np.vstack([0 * first, 0.2 * np.eye(len(first))])
    options = {"initial_simplex": simplex, "xatol": 1e-5, "fatol": 1e-5}
    best = optimize.minimize(cost, first, method="Nelder-Mead", bounds=limits, options=options)
    # A Pareto's minimum lies on an edge of the likelihood, at the shortest case. That gives it
    # no standard error, and flatters the fit by about as much as one more parameter.
    is_pareto = family == "pareto"
    covariance = _covariance(cost, best.x, len(first) - is_pareto)
    errors, parameters = np.sqrt(covariance.diagonal()), np.exp(best.x).tolist()
    return Candidate(
        family,
        parameters,
        errors.tolist(),
        float(np.nan_to_num(covariance[0, 1] / errors.prod())) if len(errors) > 1 else 0.0,
        float(2 * best.fun + (len(first) + is_pareto) * np.log((~cases.is_open).sum())),
        *_judge(law_of(family, parameters), cases),
    )


def _pooled(cases: Bounds) -> tuple[Floats, Ints]:
    """The mean bounds of cases that are nearly equal, and their count. It makes long logs quick."""
    low, high = (np.round(np.log(times.clip(1e-30, 1e30)) / _NEARLY_EQUAL) for times in cases[:2])
    kind = 2 * cases.is_open + (cases.low == cases.high)
    _, pool, counts = np.unique(
        (low * 1e6 + high) * 4 + kind, return_inverse=True, return_counts=True
    )
    return np.array([np.bincount(pool, column) for column in cases]) / counts, counts


def _start(family: str, cases: Bounds) -> tuple[Floats, list[Any]]:
    """The logarithms of a first guess, and of what a scenario accepts."""
    logs = np.log(cases.middle[cases.high > 0])
    middle, spread, anywhere = logs.mean(), logs.std(), (-60, 60)
    if family == "exponential":
        return np.array([middle]), [anywhere]
    shapes = np.log(np.clip(SPREADS[family][:2], 1e-3, None)) + np.array([1e-9, -1e-9])
    if family == "lognormal":
        return np.array([middle, np.log(spread).clip(shapes[0] + 1, shapes[1])]), [anywhere, shapes]
    shape = np.clip(-np.log(spread) * (2 if family == "gamma" else 1), shapes[0] + 1, shapes[1])
    if family == "pareto":
        shortest = np.log(cases.high[~cases.is_open].min()) - 1e-12
        return np.array([shape, shortest - 0.01]), [shapes, (-60, shortest)]
    return np.array([shape, middle - shape * (family == "gamma")]), [shapes, anywhere]


def _covariance(cost: Callable[[Floats], float], best: Floats, free: int) -> Floats:
    """Of the first `free` parameters, from the curvature at the best point."""
    steps = 1e-3 * np.eye(len(best))[:free]
    curvature = [
        sum(i * j * cost(best + i * a + j * b) for i, j in product((1, -1), repeat=2)) / 4e-6
        for a, b in product(steps, repeat=2)
    ]
    matrix = np.reshape(curvature, (free, free))
    if not (np.isfinite(matrix).all() and np.linalg.eigvalsh(matrix)[0] > 1e-3):
        return np.zeros((len(best), len(best)))
    return np.pad(np.linalg.inv(matrix), (0, len(best) - free))


def survival(times: Floats, is_open: Flags) -> Any:
    """Kaplan and Meier's estimate of the share of cases that outlast each time."""
    return stats.ecdf(stats.CensoredData.right_censored(times, is_open)).sf


def _judge(law: Any, cases: Bounds) -> tuple[float, float]:
    """A p-value, from the cases that closed in each span against those due, and a distance."""
    low, high, closed = cases.low, cases.high, ~cases.is_open
    # Spread over its bounds as the law has it, a rounded case is as good as an exact one.
    part = np.random.default_rng(0).random(len(low))
    hazard = -np.log((law.sf(low) * (1 - part) + law.sf(high) * part).clip(min=1e-300))
    ordered = np.append(0, np.sort(hazard))
    due = np.append(0, np.cumsum(np.diff(ordered) * np.arange(len(hazard), 0, -1)))
    spans = int(np.clip(closed.sum() // 10, 3, 12))
    seen = np.histogram(np.interp(hazard[closed], ordered, due), spans, (0, due[-1]))[0]
    p_value = stats.power_divergence(seen, lambda_="log-likelihood").pvalue
    found = survival(hazard, cases.is_open)
    distance = np.abs(found.probabilities - np.exp(-found.quantiles)).max()
    return float(p_value), float(distance)
