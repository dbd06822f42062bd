"""How the value of a device field is written: as a number, a time or a distribution."""

import math
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import Invalid, hint, shown, under
from aptabm.io.table import cell, object_cell
from aptabm.scenario import calendar, quantities
from aptabm.scenario.distributions import Distribution, Kind
from aptabm.scenario.fields import FIELDS
from aptabm.scenario.syntax import forms
from aptabm.scenario.syntax.forms import NUMERIC, POSITIVE, STRING, Form, json_object, scalar
from aptabm.scenario.syntax.from_scipy import is_scipy, tabulate

Reader = Callable[[Any], float]
Unit = float | None  # the seconds in a time unit; None for plain numbers, such as money

# The families that two numbers describe, which a column holds without a table.
FORMULAS = {
    "exponential": ("mean",),
    "uniform": ("low", "high"),
    "gamma": ("shape", "scale"),
    "weibull": ("shape", "scale"),
    "lognormal": ("median", "sigma"),
    "pareto": ("shape", "minimum"),
}
LISTS = dict.fromkeys(("discrete", "quantiles"), ("values", "probs"))
PARAMETERS = {**FORMULAS, "pert": ("low", "mode", "high"), **LISTS}
FAMILIES = (*PARAMETERS, "levels", "samples")
PERCENTILES = ("p5", "p95")  # another way to write a lognormal
Z95 = 1.6448536269514722  # the standard normal's 95th percentile

# What reads `samples: {file, column}`. Loading a scenario sets it, for paths start at its folder.
file_reader: ContextVar[Callable[[Mapping[str, Any], Unit], Floats]] = ContextVar("file_reader")

# Past these bounds the mean rests on draws too rare to simulate, and soon overflows.
_SHAPE = "The shape is no time: 1 is exponential, less spreads times out and more bunches them."
SPREADS = {
    "gamma": (0.01, 10_000, _SHAPE),
    "weibull": (0.1, 100, _SHAPE),
    "pareto": (0.1, 100, "The shape is no time: the smaller it is, the heavier the tail."),
    "lognormal": (
        0,
        5,
        "Sigma is no time, but the standard deviation of its logarithm: at 1, two in three "
        "times lie within a factor of 2.7 of the median.",
    ),
}


def reader_of(field: str, time_unit: float) -> Reader:
    """What reads one number of a device field, or a link's `hop_rate`."""
    quantity = FIELDS[field].quantity if field in FIELDS else "rate"
    if quantity == "random_time":
        return partial(quantities.duration, time_unit=time_unit)
    read = QUANTITIES[quantity.removeprefix("random_")].read
    return lambda value: read(value, time_unit)


def read_distribution(value: object, time_unit: Unit) -> Distribution:
    if isinstance(value, Distribution):
        return value
    if is_scipy(value):
        return tabulate(value)
    read = _reader(quantities.duration, time_unit)
    if isinstance(value, list | tuple):
        one = "duration" if time_unit else "number"
        raise Invalid(f"expected a {one} or a distribution. For a list, write {{samples: [...]}}.")
    if not isinstance(value, Mapping):
        return Distribution.fixed(read(value))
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
            is_file = isinstance(body, Mapping)
            return _samples(_from_file(body, time_unit) if is_file else _each(body, read))
        if family == "lognormal" and isinstance(body, Mapping) and body.keys() & PERCENTILES:
            return _lognormal_between(*_numbers(family, body, PERCENTILES, time_unit))
        if family in LISTS:
            return _listed(family, body, read)
        return _from_parameters(family, _numbers(family, body, PARAMETERS[family], time_unit))


def write_distribution(distribution: Distribution) -> Any:
    """Plain values that `read_distribution` turns back into the same distribution."""
    if distribution.kind == Kind.FIXED:
        return _write_time(distribution.first)
    values = [_write_time(value) for value in distribution.values]
    family = distribution.kind.name.lower()
    if family in LISTS:
        return {family: {"values": values, "probs": list(distribution.probs)}}
    if distribution.kind == Kind.SAMPLES:
        return {"samples": np.repeat(np.array(values, object), _counts(distribution)).tolist()}
    numbers = values or (distribution.first, distribution.second)
    return {family: dict(zip(PARAMETERS[family], numbers, strict=False))}


def _write_time(time: float) -> float | str:
    return "never" if time == math.inf else time


def _from_file(body: Mapping[str, Any], time_unit: Unit) -> Floats:
    options = _SAMPLES_FILE.read(body, 0.0)
    if (read := file_reader.get(None)) is None:
        raise Invalid("only a scenario can name a file. Here, list the samples.")
    return read(options, time_unit)


def _samples(times: Floats | list[float]) -> Distribution:
    values, counts = np.unique(times, return_counts=True)
    return Distribution.table(values, counts / len(times), Kind.SAMPLES)


def _counts(samples: Distribution) -> list[int]:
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


def _reader(read_time: Callable[..., float], time_unit: Unit) -> Reader:
    if time_unit:
        return partial(read_time, time_unit=time_unit)
    return quantities.positive if read_time is quantities.positive_duration else quantities.number


def parameter_reader(family: str, key: str, time_unit: Unit) -> Reader:
    if key in ("shape", "sigma"):
        return partial(_spread, family)
    if family in ("uniform", "pert"):
        return _reader(quantities.finite_duration, time_unit)
    return _reader(quantities.positive_duration, time_unit)


def _spread(family: str, value: object) -> float:
    low, high, meaning = SPREADS[family]
    try:
        amount = quantities.number(value)
    except Invalid as problem:
        raise Invalid(f"{problem.cause} {meaning}") from None
    if not low <= amount <= high:
        raise Invalid(f"must lie between {low:g} and {high:,}, not {shown(value)}. {meaning}")
    return amount


def _numbers(family: str, body: Any, keys: tuple[str, ...], time_unit: Unit) -> list[float]:
    _check_keys(body, keys)
    numbers = []
    for key in keys:
        with under(key):
            numbers.append(parameter_reader(family, key, time_unit)(body[key]))
    return numbers


def _lognormal_between(p5: float, p95: float) -> Distribution:
    if p5 > p95:
        raise Invalid("`p5` cannot be greater than `p95`.")
    sigma, most = math.log(p95 / p5) / (2 * Z95), SPREADS["lognormal"][1]
    if sigma > most:
        raise Invalid(f"`p95` can be at most {math.exp(2 * Z95 * most):.2g} times `p5`.")
    return _from_parameters("lognormal", [p5 * math.sqrt(p95 / p5), sigma])


def _from_parameters(family: str, numbers: list[float]) -> Distribution:
    is_range = family in ("uniform", "pert")
    if is_range and numbers[0] > numbers[-1]:
        raise Invalid("`low` cannot be greater than `high`.")
    if is_range and numbers != sorted(numbers):
        raise Invalid("must lie between `low` and `high`.", "mode")
    if numbers[-1] == (numbers[0] if is_range else 0):
        return Distribution.fixed(numbers[0])
    if family == "pert":
        return Distribution.of_points(Kind.PERT, numbers)
    return Distribution(Kind[family.upper()], *numbers)  # type: ignore[arg-type]


def _listed(family: str, body: Any, read: Reader) -> Distribution:
    _check_keys(body, LISTS[family])
    with under("values"):
        values = _each(body["values"], read)
    with under("probs"):
        items = body["probs"]
        probs = _probabilities(items) if family == "discrete" else _each(items, quantities.chance)
    if len(values) != len(probs):
        raise Invalid(f"has {len(values)} values but {len(probs)} probs.")
    if family == "discrete":
        return Distribution.table(values, probs)
    if probs[0] > 0 or probs[-1] < 1 - 1e-6 or min(np.diff(probs)) <= 0:
        raise Invalid("are the chances below each value, so they must rise from 0 to 1.", "probs")
    if values[-1] == math.inf or min(np.diff(values)) <= 0:
        raise Invalid("must be finite, and each greater than the one before.", "values")
    return Distribution.of_points(Kind.QUANTILES, values, probs)


def _probabilities(items: object) -> list[float]:
    probs = _each(items, quantities.chance)
    total = math.fsum(probs)
    if abs(total - 1) > 1e-6:
        raise Invalid(f"probabilities must sum to 1, but these sum to {total:.10g}.")
    # Mere rounding residue is left alone, so that a saved scenario reopens bit for bit.
    return probs if abs(total - 1) < 1e-12 else [prob / total for prob in probs]


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1


def _each(items: Any, read: Reader) -> list[float]:
    if not is_list(items) or len(items) == 0:
        raise Invalid("expected a list with at least one entry.")
    numbers: list[float] = []
    try:
        for item in items:
            numbers.append(read(item))
    except Invalid as problem:
        raise Invalid(problem.cause, len(numbers)) from None
    return numbers


def _json_schema() -> forms.Json:
    amounts = {"type": "array", "items": NUMERIC, "minItems": 1}
    chances = amounts | {"items": forms.CHANCE.json}
    special = dict.fromkeys(("low", "mode", "high", "sigma"), NUMERIC)
    special |= {"values": amounts, "probs": chances}

    def parameters(keys: tuple[str, ...]) -> forms.Json:
        return json_object({key: special.get(key, POSITIVE) for key in keys}, keys)

    families = {family: parameters(keys) for family, keys in PARAMETERS.items()}
    families["lognormal"] = forms.any_of(families["lognormal"], parameters(PERCENTILES))
    families |= {"levels": chances, "samples": forms.any_of(amounts, _SAMPLES_FILE.json)}
    return forms.any_of(NUMERIC, json_object(families) | {"minProperties": 1, "maxProperties": 1})


FILE_KEYS = {"file": forms.PATH, "decimal": forms.choice("point", "comma"), "sheet": forms.TEXT}
_SAMPLES_FILE = forms.section("Samples", FILE_KEYS | {"column": forms.TEXT}, ("file", "column"))
forms.DEFINITIONS["Distribution"] = _json_schema()
_DISTRIBUTION = {"$ref": "#/$defs/Distribution"}

QUANTITIES = {
    "random_time": Form(read_distribution, _DISTRIBUTION),
    "random_number": scalar(lambda value: read_distribution(value, None), _DISTRIBUTION),
    "time": forms.TIME,
    "positive_time": forms.POSITIVE_TIME,
    "calendar": scalar(calendar.read_scan_times, STRING),
    "chance": forms.CHANCE,
    "size": scalar(quantities.size, NUMERIC),
    "number": scalar(quantities.number, NUMERIC),
    "rate": Form(quantities.rate, NUMERIC),
}

# A frame or a graph may hold distributions, which become cells in this notation.
object_cell.register(Distribution, lambda value: cell(write_distribution(value)))
object_cell.register(object, lambda value: cell(tabulate(value)) if is_scipy(value) else str(value))
