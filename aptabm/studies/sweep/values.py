"""The values of one varied key: a list, or a range of numbers, durations, sizes or rates."""

import math
import re
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from aptabm.errors import InputError, Invalid
from aptabm.io.document import NUMBER
from aptabm.scenario import quantities
from aptabm.studies.choices import MAX_POINTS, listed

_RANGE = re.compile(r"\s*[-+.\d][^,{}\[\]]*:[^,{}\[\]]*")
_TIME_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def values_of(key: str, given: Any, time_unit: float) -> list[Any]:
    """A key's values, from a sequence, a list in text, or a range `from:to:count`."""
    if not (isinstance(given, str) and _RANGE.fullmatch(given)):
        return listed(given, f"`{key}`")
    *ends, count = (part.strip() for part in given.split(":"))
    if len(ends) != 2 or not re.fullmatch(r"\d{1,18}", count):
        raise InputError(
            f"`{key}`: a range is from:to:count, as in 0.2:1:9 for nine values, not {given!r}."
        )
    if not 2 <= int(count) <= MAX_POINTS:
        raise InputError(f"`{key}`: a range has from 2 to {MAX_POINTS:,} values, not {count}.")
    if (measured := measure(ends, time_unit)) is None:
        raise InputError(
            f"`{key}`: {given!r} must run between two numbers, durations, sizes or rates."
        )
    (first, last), kind = measured
    steps = np.linspace(first, last, int(count))
    if kind == "duration":
        return _durations(steps * time_unit)
    numbers = _rounded(steps)
    return [f"{number} GB" for number in numbers] if kind == "size" else numbers


def measure(values: list[Any], time_unit: float) -> tuple[list[float], str] | None:
    """The values on one finite scale, and which that is. None if they share none."""
    duration = partial(quantities.duration, time_unit=time_unit)
    readers: dict[str, Any] = {"number": _number, "duration": duration, "size": quantities.size}
    readers["rate"] = partial(quantities.rate, time_unit=time_unit)
    for kind, read in readers.items():
        with suppress(Invalid):
            if all(map(math.isfinite, amounts := [read(value) for value in values])):
                return amounts, kind
    return None


def _number(value: Any) -> float:
    if isinstance(value, float | int) and not isinstance(value, bool):
        return value
    is_plain = isinstance(value, str) and NUMBER.fullmatch(value)
    return float(value) if is_plain else quantities.number(value)


def _rounded(steps: Any) -> list[Any]:
    """Without the residue of floating point: 0.3, not 0.30000000000000004."""
    scale = np.abs(steps).max()
    numbers = [float(f"{step:.12g}") if abs(step) > 1e-14 * scale else 0.0 for step in steps]
    return [int(number) for number in numbers] if all(map(float.is_integer, numbers)) else numbers


def _durations(seconds: Any) -> list[str]:
    """In the longest unit that needs no fractions, or else none at the ends of the range."""
    by_unit = {unit: _rounded(seconds / length) for unit, length in _TIME_UNITS.items()}
    whole = [unit for unit, each in by_unit.items() if type(each[0]) is int and max(each) <= 1000]
    whole_ends = [unit for unit, each in by_unit.items() if each[0] % 1 == each[-1] % 1 == 0]
    unit = [*whole, *whole_ends, "s"][0]
    return [f"{amount:.12g}{unit}" for amount in by_unit[unit]]
