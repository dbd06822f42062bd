"""What a player's `weighting` may be, and how a user's function is checked and called."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import Invalid

UNSAVED = "function "  # in a saved scenario, this and its name stand for a user's function
_LEAST_ALPHA = 0.28  # Tversky and Kahneman's function rises throughout from 0.2792
_LARGEST_STEP, _ROUNDING = 0.02, 1e-9
_PROBES = np.union1d(np.linspace(0, 1, 2001), np.exp(-np.geomspace(2e-16, 700, 2000)))[1:-1]


def name_of(function: Any) -> str:
    return getattr(function, "__name__", type(function).__name__)


def is_function(weighting: object) -> bool:
    """Whether it is a user's function, or stands for one."""
    return callable(weighting) or (isinstance(weighting, str) and weighting.startswith(UNSAVED))


def check_alpha(weighting: object, alpha: float) -> None:
    if weighting == "tversky_kahneman" and alpha < _LEAST_ALPHA:
        raise Invalid(
            f"`tversky_kahneman` needs an `alpha` of at least {_LEAST_ALPHA}, not {alpha:g}: "
            "below that, a larger chance can get a smaller weight."
        )


@np.errstate(all="ignore")
def on_arrays(function: Callable[[Any], Any]) -> Callable[[Floats], Floats]:
    """The function, for a vector of chances strictly between 0 and 1. It is checked first."""
    name = f"the weighting function {name_of(function)}"
    try:
        weights = _one_by_one(function, _PROBES)
    except Exception as error:
        raise Invalid(f"{name} must take one chance and return its weight: {error!r}.") from error
    for end in np.array([0.0, 1.0]):
        weight = end
        with suppress(ArithmeticError, ValueError):  # a formula may only tend to its ends
            weight = float(function(end))
        if abs(weight - end) > _ROUNDING:
            raise Invalid(f"{name} must give w({end:g}) = {end:g}, not {weight:g}.")
    chances, steps = np.r_[0, _PROBES, 1], np.diff(weights, prepend=0, append=1)
    faults = {"is not a number": np.isnan(steps), "falls": steps < -_ROUNDING}
    for fault, where in (faults | {"jumps": steps > _LARGEST_STEP}).items():
        if where.any():
            near = chances[where.argmax()]
            raise Invalid(f"{name} must rise steadily from 0 to 1, but {fault} near {near:.3g}.")
    with suppress(Exception):  # a function of one number can raise anything at an array
        if np.allclose(function(_PROBES.copy()), weights, rtol=1e-12, atol=0):
            return function
    return partial(_one_by_one, function)


def _one_by_one(function: Callable[[Any], Any], chances: Floats) -> Floats:
    return np.array([float(function(chance)) for chance in chances])
