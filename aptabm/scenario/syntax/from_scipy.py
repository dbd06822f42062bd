"""Turn a SciPy distribution into a table, which compiled code can draw from and YAML can hold."""

import warnings
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import Invalid
from aptabm.scenario.distributions import Distribution, Kind
from aptabm.scenario.quantities import LARGEST

# Chances from 2e-16 to 1 − 2e-16: a thousandth or two apart in the middle, and a factor of
# at most 1.4 apart in the tails.
_CHANCES = np.unique(1 / (1 + np.exp(np.sinh(np.linspace(-4.277, 4.277, 1025)))))
_NEGLIGIBLE = 1e-9  # a chance
_MOST_OUTCOMES = 100_000


def is_scipy(value: object) -> bool:
    return hasattr(value, "support") and (hasattr(value, "ppf") or hasattr(value, "icdf"))


def tabulate(law: Any) -> Distribution:
    """A continuous distribution as its quantiles, and a discrete one as its outcomes."""
    with warnings.catch_warnings(action="ignore"):  # of precision lost in the farthest tails
        try:
            low, high = map(float, law.support())
            values = _quantiles(law)
        except (TypeError, ValueError):
            low = np.nan
    if np.isnan(low):
        raise Invalid(
            "this SciPy distribution needs one valid value for each of its parameters, as in "
            "scipy.stats.fisk(2, scale=3)."
        )
    if (negative := float(law.cdf(-1e-300))) > _NEGLIGIBLE:
        raise Invalid(
            f"this SciPy distribution is negative with a chance of {negative:.2g}. Take one that "
            "starts at 0 or later, such as truncnorm in place of norm."
        )
    known = (values > -np.inf) & (values <= LARGEST)
    values, chances = np.maximum.accumulate(values[known].clip(min=0)), _CHANCES[known]
    if not len(values) or chances[0] > _NEGLIGIBLE or chances[-1] < 1 - _NEGLIGIBLE:
        raise Invalid(f"this distribution's quantiles must be numbers, at most {LARGEST:g}.")
    if values[0] == values[-1]:
        return Distribution.fixed(values[0])
    if any("discrete" in kind.__name__.lower() for kind in type(law).__mro__):
        values = np.unique(values)
        if (np.diff(values) % 1 == 0).all() and values[-1] - values[0] < _MOST_OUTCOMES:
            values = np.arange(values[0], values[-1] + 1)
        return Distribution.table(values, np.diff([0, *law.cdf(values[:-1]), 1]))
    values, places = np.unique(values, return_index=True)
    chances = np.append(0, chances[places[1:]])
    if low >= 0:
        values[0] = min(low, values[0])
    if high <= LARGEST:
        values[-1], chances[-1] = max(high, values[-1]), 1
    return Distribution.of_points(Kind.QUANTILES, values.tolist(), chances.tolist())


def _quantiles(law: Any) -> Floats:
    below, above = (law.ppf, law.isf) if hasattr(law, "ppf") else (law.icdf, law.iccdf)
    return np.append(below(_CHANCES[_CHANCES < 0.5]), above(1 - _CHANCES[_CHANCES >= 0.5])) * 1.0
