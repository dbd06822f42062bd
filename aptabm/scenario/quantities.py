"""Numbers, durations and sizes, from text or from Python."""

import math
import re
from datetime import timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from aptabm.errors import Invalid, hint, shown
from aptabm.io.document import UNSIGNED

DAY = 86_400.0
LARGEST = 1e30  # keeps every later sum and product finite
FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

_SECONDS = {
    name: seconds
    for names, seconds in [
        ("ms millisecond milliseconds", 0.001),
        ("s sec secs second seconds", 1.0),
        ("m min mins minute minutes", 60.0),
        ("h hr hrs hour hours", 3600.0),
        ("d day days", DAY),
        ("w wk wks week weeks", 7 * DAY),
        ("fortnight fortnights", 14 * DAY),
        ("mo mos month months", 30 * DAY),
        ("quarter quarters", 90 * DAY),
        ("y yr yrs year years", 365 * DAY),
    ]
    for name in names.split()
}
ADVERBS = {
    "hourly": "hour",
    "daily": "day",
    "nightly": "day",
    "weekly": "week",
    "fortnightly": "fortnight",
    "monthly": "month",
    "quarterly": "quarter",
    "yearly": "year",
    "annually": "year",
}
_FREQUENCY = re.compile(
    rf"^(?:bi|tri|semi|half|once|twice|every|week[de])|\bper\b|/ *[a-z]|\d *(?:x|times)\b"
    rf"|.(?:{'|'.join(ADVERBS)})"
)
_BYTES = {"b": 1.0, "byte": 1.0, "bytes": 1.0} | {
    name + plural: float(base**power)
    for power, word in enumerate(("kilo", "mega", "giga", "tera", "peta", "exa"), 1)
    for names, base in [("{0}b {0}byte {1}byte", 1000), ("{0}ib {0}i {0}ibyte", 1024)]
    for name in names.format(word[0], word).split()
    for plural in ("", "s")
}
_QUANTITY = re.compile(rf"([-+]?{UNSIGNED})(?:\s*/\s*({UNSIGNED}))?\s*([^\W\d]*|%)")
_RATE = re.compile(r"(.*?[\d.%] *)(?:/| per )(.*[a-zA-Z]) *")
_CLOCK = re.compile(r"(\d{1,9}):([0-5]\d):([0-5]\d(?:\.\d+)?)")


class Gigabytes(float):
    """An amount of data that was written with a unit. A bare number may be a worth instead."""


def number(value: object) -> float:
    """A finite number that is not negative."""
    amount, unit = _split(value, "a number")
    if unit == "%":
        return amount / 100
    if unit:
        raise Invalid(f"expected a number without a unit, not {shown(value)}.")
    return amount


def positive(value: object) -> float:
    if (amount := number(value)) == 0:
        raise Invalid("must be greater than 0.")
    return amount


def chance(value: object) -> float:
    if (amount := number(value)) > 1:
        raise Invalid(f"must lie between 0 and 1 (or be written with %), not {shown(value)}.")
    return amount


def whole(value: object, low: int, high: int) -> int:
    if isinstance(value, str) and re.fullmatch(r"\s*[-+]?\d+(_\d+)*\s*", value) and len(value) < 40:
        amount: float = int(value)
    elif isinstance(value, Integral) and not isinstance(value, bool | np.timedelta64):
        amount = int(value)
    else:
        amount = number(value)
    if amount != int(amount):
        raise Invalid(f"expected a whole number, not {shown(value)}.")
    if not low <= amount <= high:
        raise Invalid(f"must lie between {low:,} and the limit of {high:,}, not {shown(value)}.")
    return int(amount)


def flag(value: object) -> bool:
    word = str(value).strip().lower() if isinstance(value, str | bool | np.bool_) else ""
    if word not in FLAGS:
        raise Invalid(f"expected true or false, not {shown(value)}.")
    return FLAGS[word]


def size(value: object) -> float:
    """An amount of data: a bare number, or a size counted in GB."""
    amount, unit = _split(value, "a number or a size such as 2 TB")
    if not unit:
        return amount
    if unit.lower() not in _BYTES:
        raise Invalid(f"unknown unit of size in {shown(value)}. Use MB, GB, TB, GiB and the like.")
    return Gigabytes(_convert(amount, _BYTES[unit.lower()], 1e9))


def duration(value: object, time_unit: float) -> float:
    """A time in time units, each of `time_unit` seconds. `never` is infinite."""
    amount, seconds = _timespan(value)
    return amount if seconds is None else _convert(amount, seconds, time_unit)


def finite_duration(value: object, time_unit: float) -> float:
    if (time := duration(value, time_unit)) == math.inf:
        raise Invalid("must be a finite time, not never.")
    return time


def positive_duration(value: object, time_unit: float) -> float:
    if (time := finite_duration(value, time_unit)) == 0:
        raise Invalid("must be greater than 0.")
    return time


def rate(value: object, time_unit: float) -> float:
    """Times per time unit, from a number or from text such as `1/month` or `3 per 2w`."""
    if isinstance(value, str) and (match := _RATE.fullmatch(value)):
        period = match[2].strip()
        period = period if period[0].isdigit() else f"1{period}"
        return number(match[1]) / positive_duration(period, time_unit)
    return number(value)


def unit_seconds(value: object) -> float:
    """The length of a time unit, written as `1h` or `hours`."""
    if isinstance(value, str) and value.strip().lower() in _SECONDS:
        value = f"1 {value}"
    amount, seconds = _timespan(value)
    if seconds is None or not 1e-9 <= amount * seconds <= 1e12:
        raise Invalid(f"expected a length of time with its unit, such as 1h, not {shown(value)}.")
    return amount * seconds


def unit_text(seconds: float) -> str:
    """A time unit as `unit_seconds` reads it back."""
    for unit in ("d", "h", "min"):
        if seconds % _SECONDS[unit] == 0:
            return f"{seconds / _SECONDS[unit]:.0f}{unit}"
    return f"{str(seconds).removesuffix('.0')}s"


def rescale(amount: Any, ratio: float) -> Any:
    """A number or an array times `ratio`, rounding only once where that is 1/24 or the like."""
    divisor = float(round(1 / ratio))
    return amount / divisor if abs(divisor * ratio - 1) < 1e-15 else amount * ratio


def _timespan(value: object) -> tuple[float, float | None]:
    """An amount, and the seconds in its unit if it has one."""
    if isinstance(value, str):
        word = value.strip().lower()
        if word == "never":
            return math.inf, None
        if word in ADVERBS:
            return 1.0, _SECONDS[ADVERBS[word]]
        if _FREQUENCY.search(word):
            raise Invalid(f"{shown(value)} says how often. Write the time between, like 12h or 2w.")
        if ":" in word and (clock := _CLOCK.fullmatch(word)):
            return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3]), 1.0
    elif isinstance(value, timedelta):
        return number(value.total_seconds()), 1.0
    elif isinstance(value, np.timedelta64):
        if np.datetime_data(value.dtype)[0] in ("Y", "M", "generic"):
            raise Invalid(f"{shown(value)} has no fixed length. Write it in days.")
        return number(value / np.timedelta64(1, "s")), 1.0
    elif isinstance(value, float) and value == math.inf:
        return math.inf, None
    amount, unit = _split(value, "a duration such as 0.5, 6h, 3 days, weekly or never")
    if not unit:
        return amount, None
    if unit == "M":
        raise Invalid(f"{shown(value)} is ambiguous. Write min for minutes or mo for months.")
    if unit.lower() not in _SECONDS:
        raise Invalid(f"unknown unit of time in {shown(value)}.{hint(unit, _SECONDS)}")
    return amount, _SECONDS[unit.lower()]


def _split(value: object, expected: str) -> tuple[float, str]:
    """The amount and the unit, which may be empty."""
    if isinstance(value, str):
        if not (match := _QUANTITY.fullmatch(value.strip())):
            if not value.strip():
                raise Invalid(f"needs a value: {expected}.")
            near = hint(value, [*ADVERBS, "never"]) if "never" in expected else ""
            raise Invalid(f"expected {expected}, not {shown(value)}.{near}")
        amount, unit = float(match[1]), match[3]
        if match[2]:
            amount = amount / float(match[2]) if float(match[2]) else math.inf
    elif isinstance(value, float | Real | Decimal) and not isinstance(value, bool | np.timedelta64):
        try:
            amount, unit = float(str(value) if isinstance(value, np.floating) else value), ""
        except (OverflowError, ValueError):
            amount, unit = math.inf, ""
    else:
        raise Invalid(f"expected {expected}, not {shown(value)}.")
    if amount < 0:
        raise Invalid(f"cannot be negative, but is {shown(value)}.")
    if not amount <= LARGEST:
        raise Invalid(f"must be a finite number, at most {LARGEST:g}, not {shown(value)}.")
    return amount + 0.0, unit  # adding 0.0 turns -0.0 into 0.0


def _convert(amount: float, unit: float, wanted: float) -> float:
    if (converted := rescale(amount, unit / wanted)) > LARGEST:
        raise Invalid(f"is too large: the limit is {LARGEST:g}.")
    return converted
