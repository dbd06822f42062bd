"""The values that a study is asked to try: lists of them, their labels, and strategies by name."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import count
from numbers import Real
from typing import Any

import numpy as np

from aptabm.errors import InputError, Invalid
from aptabm.io.document import parse, typed
from aptabm.scenario.registry import METHODS, Traits, traits_of
from aptabm.scenario.scenario import Scenario

MAX_POINTS = 1_000_000
ROLES = ("defender", "attacker", "blotto.defender", "blotto.attacker")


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
    totals, numbers = Counter(labels), defaultdict[Any, Any](lambda: count(1))
    return [each if totals[each] == 1 else f"{each} #{next(numbers[each])}" for each in labels]


def traits(role: str, strategy: Any) -> Traits:
    """Of a strategy in one of the `ROLES`."""
    return traits_of(role if role in METHODS else "allocator", strategy)


def as_class(role: str, strategy: Any) -> Any:
    """A plugin's class in place of its name, which means nothing in another process."""
    if isinstance(strategy, Mapping) and "strategy" in strategy:
        return {**strategy, "strategy": as_class(role, strategy["strategy"])}
    return (traits(role, strategy).own or strategy) if isinstance(strategy, str) else strategy


def players_by_role(scenario: Scenario) -> dict[str, Any]:
    """The player in each of the `ROLES` that the scenario has."""
    players: list[Any] = [scenario.defender, scenario.attacker]
    if scenario.blotto:
        players += [scenario.blotto.defender, scenario.blotto.attacker]
    return dict(zip(ROLES, players, strict=False))


def with_classes(scenario: Scenario) -> Scenario:
    """The scenario with plugins' names resolved, so that it travels and hashes with their code."""
    changes = {
        f"{role}.strategy": found
        for role, player in players_by_role(scenario).items()
        if not isinstance(found := as_class(role, player.strategy), str)
    }
    if changes:  # a new scenario, hashed now, since code can be edited before and after a study
        scenario = scenario.with_settings(changes)
        _ = scenario.digest
    return scenario


def overrides_with(
    scenario: Scenario, columns: Mapping[str, list[Any]]
) -> dict[str, dict[str, Any]]:
    """The scenario's `overrides`, with these fields given anew for every device."""
    overrides = {
        name: {field: value for field, value in fields.items() if field not in columns}
        for name, fields in scenario.overrides.items()
    }
    for field, values in columns.items():
        for device, value in zip(scenario.fleet.id.tolist(), values, strict=True):
            overrides.setdefault(device, {})[field] = value
    return {name: fields for name, fields in overrides.items() if fields}
