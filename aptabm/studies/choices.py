"""The values that a study is asked to try: lists, ranges and strategies by name."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from aptabm.errors import InputError
from aptabm.scenario import quantities
from aptabm.scenario.document import parse, typed
from aptabm.scenario.problems import Invalid
from aptabm.scenario.scenario import Scenario
from aptabm.strategies import plugins
from aptabm.strategies.players import BUILT_IN, METHODS

MAX_POINTS = 1_000_000
SEATS = ("defender", "attacker", "blotto.defender", "blotto.attacker")

_RANGE = re.compile(r"\s*[-+.\d][^,{}\[\]]*:[^,{}\[\]]*")
_TIME_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def listed(given: Any, what: str) -> list[Any]:
    """The items of a sequence, or of text such as `greedy,{strategy: hedge}`."""
    if isinstance(given, str):
        try:
            items = typed(parse(f"[{given}]"))
        except Invalid as problem:
            raise InputError(f"{what}: {given!r} is {problem.cause}") from None
    elif isinstance(given, Iterable) and not isinstance(given, Mapping):
        items = [item for item, _ in zip(given, range(MAX_POINTS + 1), strict=False)]
    else:
        items = [given]
    if not items:
        raise InputError(f"{what} is empty: give at least one value.")
    return [item.item() if isinstance(item, np.number) else item for item in items]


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
        raise InputError(f"`{key}`: {given!r} must run between two numbers, durations or sizes.")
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
    for kind, read in readers.items():
        with suppress(Invalid):
            if all(map(math.isfinite, amounts := [read(value) for value in values])):
                return amounts, kind
    return None


def label(value: Any) -> Any:
    """A value as tables and JSON show it: a number, or else text."""
    if isinstance(value, Real):
        return (
            value if isinstance(value, int) else float(value) if math.isfinite(value) else "never"
        )
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {label(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple | np.ndarray):
        return "[" + ", ".join(str(label(item)) for item in value) + "]"
    if value is None or isinstance(value, type):
        return getattr(value, "__name__", "null")
    # The default text of an object holds its address, which would differ from run to run.
    text = str(value)
    return type(value).__name__ if re.search(r" at 0x|\n", text) else text


def distinct(labels: list[Any]) -> list[Any]:
    """The labels, numbered where different objects read alike."""
    seen: dict[Any, int] = {}
    for each in labels:
        seen[each] = seen.get(each, 0) + 1
    numbers = dict.fromkeys(seen, 0)
    result = []
    for each in labels:
        numbers[each] += 1
        result.append(each if seen[each] == 1 else f"{each} #{numbers[each]}")
    return result


def built_in(seat: str) -> Mapping[str, Any]:
    """The strategies for one of the `SEATS`, by name."""
    if seat in BUILT_IN:
        return BUILT_IN[seat]
    from aptabm.strategies.allocation.prepare import STRATEGIES

    return STRATEGIES


def as_class(seat: str, strategy: Any) -> Any:
    """A plugin's class in place of its name, which means nothing in another process."""
    if isinstance(strategy, Mapping) and "strategy" in strategy:
        return {**strategy, "strategy": as_class(seat, strategy["strategy"])}
    if not isinstance(strategy, str) or strategy in built_in(seat):
        return strategy
    return plugins.find(strategy, METHODS.get(seat, "allocate")) or strategy


def seated(scenario: Scenario) -> dict[str, Any]:
    """The player in each of the `SEATS` that the scenario has."""
    players: list[Any] = [scenario.defender, scenario.attacker]
    if scenario.blotto:
        players += [scenario.blotto.defender, scenario.blotto.attacker]
    return dict(zip(SEATS, players, strict=False))


def with_classes(scenario: Scenario) -> Scenario:
    """The scenario with plugins' names resolved, so that it travels and hashes with their code."""
    changes = {
        f"{seat}.strategy": found
        for seat, player in seated(scenario).items()
        if (found := as_class(seat, player.strategy)) is not player.strategy
    }
    return scenario.with_settings(changes) if changes else scenario


def _number(value: Any) -> float:
    if isinstance(value, float | int) and not isinstance(value, bool):
        return value
    is_plain = isinstance(value, str) and quantities.NUMBER.fullmatch(value)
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
