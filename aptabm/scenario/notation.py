"""How distributions are written in a scenario."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from aptabm.errors import Invalid, hint, shown, under
from aptabm.io.table import cell, object_cell
from aptabm.scenario import quantities
from aptabm.scenario.distributions import Distribution, Kind

PARAMETERS = {
    "exponential": ("mean",),
    "uniform": ("low", "high"),
    "gamma": ("shape", "scale"),
    "weibull": ("shape", "scale"),
    "lognormal": ("median", "sigma"),
    "discrete": ("values", "probs"),
}
FAMILIES = (*PARAMETERS, "levels", "samples")

# Past these bounds the mean rests on draws too rare to simulate, and soon overflows.
_SHAPE = "The shape is no time: 1 is exponential, less spreads times out and more bunches them."
_SPREADS = {
    "gamma": (0.01, 10_000, _SHAPE),
    "weibull": (0.1, 100, _SHAPE),
    "lognormal": (
        0,
        5,
        "Sigma is no time, but the standard deviation of its logarithm: at 1, two in three "
        "times lie within a factor of 2.7 of the median.",
    ),
}


def read_distribution(value: object, time_unit: float) -> Distribution:
    if isinstance(value, Distribution):
        return value
    if isinstance(value, list | tuple):
        raise Invalid("expected a duration or a distribution. For a list, write {samples: [...]}.")
    if not isinstance(value, Mapping):
        return Distribution.fixed(quantities.duration(value, time_unit))
    if len(value) != 1:
        raise Invalid("a distribution has one key, as in {exponential: {mean: 2}}.")
    [(family, body)] = value.items()
    if family not in FAMILIES:
        advice = hint(str(family), FAMILIES) or f" Choose from {', '.join(FAMILIES)}."
        raise Invalid(f"unknown distribution.{advice}", str(family))
    with under(family):
        if family == "levels":
            probs = _probabilities(body)
            if len(probs) < 2:
                raise Invalid("needs at least two probabilities, for the durations 0 and 1.")
            return Distribution.table(np.arange(len(probs)) / (len(probs) - 1), probs)
        if family == "samples":
            return _samples(_each(body, partial(quantities.duration, time_unit=time_unit)))
        _check_keys(body, PARAMETERS[family])
        return _discrete(body, time_unit) if family == "discrete" else _law(family, body, time_unit)


def write_distribution(distribution: Distribution) -> Any:
    """Plain values that `read_distribution` turns back into the same distribution."""
    if distribution.kind == Kind.FIXED:
        return _write_time(distribution.first)
    values = [_write_time(value) for value in distribution.values]
    if distribution.kind == Kind.DISCRETE:
        return {"discrete": {"values": values, "probs": list(distribution.probs)}}
    if distribution.kind == Kind.SAMPLES:
        return {"samples": np.repeat(np.array(values, object), _tallies(distribution)).tolist()}
    family = distribution.kind.name.lower()
    numbers = (distribution.first, distribution.second)
    return {family: dict(zip(PARAMETERS[family], numbers, strict=False))}


def _write_time(time: float) -> float | str:
    return "never" if time == math.inf else time


def _samples(times: list[float]) -> Distribution:
    values, tallies = np.unique(times, return_counts=True)
    return Distribution.table(values, tallies / len(times), Kind.SAMPLES)


def _tallies(samples: Distribution) -> list[int]:
    """The fewest measurements of each value that give these shares."""
    shares = [Fraction(prob).limit_denominator(10**7) for prob in samples.probs]
    total = math.lcm(*(share.denominator for share in shares))
    if total > 10**7:
        raise Invalid("these samples' shares are not simple ratios; use a discrete distribution.")
    return [int(share * total) for share in shares]


def _check_keys(body: object, keys: tuple[str, ...]) -> None:
    if not isinstance(body, Mapping):
        example = ", ".join(f"{key}: ..." for key in keys)
        raise Invalid(f"expected {{{example}}}, not {shown(body)}.")
    for key in body:
        if key not in keys:
            advice = hint(str(key), keys) or f" It takes {' and '.join(keys)}."
            raise Invalid(f"unknown key.{advice}", str(key))
    for key in keys:
        if key not in body:
            raise Invalid(f"needs `{key}`.")


def parameter_reader(family: str, key: str, time_unit: float) -> Callable[[object], float]:
    if key in ("shape", "sigma"):
        return partial(_spread, family)
    read = quantities.finite_duration if family == "uniform" else quantities.positive_duration
    return partial(read, time_unit=time_unit)


def _spread(family: str, value: object) -> float:
    low, high, meaning = _SPREADS[family]
    try:
        amount = quantities.number(value)
    except Invalid as problem:
        raise Invalid(f"{problem.cause} {meaning}") from None
    if not low <= amount <= high:
        raise Invalid(f"must lie between {low:g} and {high:,}, not {shown(value)}. {meaning}")
    return amount


def _law(family: str, body: Mapping[str, Any], time_unit: float) -> Distribution:
    numbers = []
    for key in PARAMETERS[family]:
        with under(key):
            numbers.append(parameter_reader(family, key, time_unit)(body[key]))
    if family == "uniform" and numbers[0] > numbers[1]:
        raise Invalid("`low` cannot be greater than `high`.")
    if (family, numbers[-1]) in (("uniform", numbers[0]), ("lognormal", 0)):
        return Distribution.fixed(numbers[0])
    return Distribution(Kind[family.upper()], *numbers)  # type: ignore[arg-type]


def _discrete(body: Mapping[str, Any], time_unit: float) -> Distribution:
    with under("values"):
        values = _each(body["values"], partial(quantities.duration, time_unit=time_unit))
    with under("probs"):
        probs = _probabilities(body["probs"])
    if len(values) != len(probs):
        raise Invalid(f"has {len(values)} values but {len(probs)} probs.")
    return Distribution.table(values, probs)


def _probabilities(items: object) -> list[float]:
    probs = _each(items, quantities.chance)
    total = math.fsum(probs)
    if abs(total - 1) > 1e-6:
        raise Invalid(f"probabilities must sum to 1, but these sum to {total:.10g}.")
    # Mere rounding residue is left alone, so that a saved scenario reopens bit for bit.
    return probs if abs(total - 1) < 1e-12 else [prob / total for prob in probs]


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1


def _each(items: Any, read: Callable[[object], float]) -> list[float]:
    if not is_list(items) or len(items) == 0:
        raise Invalid("expected a list with at least one entry.")
    numbers: list[float] = []
    try:
        for item in items:
            numbers.append(read(item))
    except Invalid as problem:
        raise Invalid(problem.cause, len(numbers)) from None
    return numbers


object_cell.register(Distribution, lambda value: cell(write_distribution(value)))
