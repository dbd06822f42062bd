"""What the translator knows about a variable, and the source that it is writing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from types import NoneType
from typing import Any

import numpy as np

INTS = frozenset({int, np.int64})
BOOLS = frozenset({bool, np.bool_})
FLOATS = frozenset({float, np.float64})
NUMBERS = INTS | BOOLS | FLOATS
SCALARS = NUMBERS | {str, np.str_, NoneType}
LARGEST_INT = 2.0**53  # floats hold every int below it
# The floats that stand for None, and for a key or an attribute that is not there.
NONE, ABSENT = -1.3579246801357924e307, -1.2468013579246801e307


class Refusal(Exception):
    """The code cannot be compiled. The translator adds the line."""


class Fault(Exception):
    """Raised in a kernel where Python would raise or differ, with the method and a number."""


@dataclass(frozen=True, eq=False)
class Value:
    """A `scalar` has code and types. Every other kind is built from scalars, or is `known`.

    | kind                     | known                   | items                   |
    | scalar                   | its value, if constant  |                         |
    | object                   | the object              | a method's `self`       |
    | tuple, list, set         |                         | as written in the code  |
    | array                    | its table               | its start and its shape |
    | dict                     | its table               |                         |
    | range                    |                         | start, step and length  |
    | enumerate, zip, reversed |                         | what they go through    |
    | iterator                 | its position's variable | what it goes through    |
    """

    kind: str
    known: Any = None
    items: tuple["Value", ...] = ()
    code: str = ""
    types: frozenset[type] = frozenset()

    def __str__(self) -> str:
        return self.code

    def leaves(self) -> Iterator[tuple[Any, ...]]:
        yield self.kind, self.code, self.types, self.kind == "scalar" and self.known is None
        for item in self.items:
            yield from item.leaves()


def scalar(code: str, types: Iterable[type], constant: Any = None) -> Value:
    return Value("scalar", constant, (), code, frozenset(types))


TRUE, FALSE = scalar("1.0", {bool}), scalar("0.0", {bool})
ZERO, ONE = scalar("0.0", {int}), scalar("1.0", {int})
NOTHING = scalar(repr(NONE), {NoneType})
UNREACHED = scalar("0.0", ())
CONFLICT = Value("conflict")


def merge(values: Sequence[Value], choose: Callable[..., str], *path: Any) -> Value:
    """A value that may be any of these. `choose` gives the code where theirs differ."""
    if array := next((each for each in values if each.kind == "array"), None):
        empty = Value("array", array.known, (ZERO, ZERO))
        values = [empty if each.kind == "tuple" and not each.items else each for each in values]
    first = values[0]
    if any((each.kind, len(each.items)) != (first.kind, len(first.items)) for each in values):
        return CONFLICT
    is_same = all(each.known is first.known for each in values)
    if first.kind == "scalar":
        codes = [each.code for each in values]
        code = first.code if len(set(codes)) == 1 else choose(codes, *path)
        types = (kind for each in values for kind in each.types)
        return scalar(code, types, first.known if is_same else None)
    columns = enumerate(zip(*(each.items for each in values), strict=True))
    items = tuple(merge(column, choose, *path, place) for place, column in columns)
    return Value(first.kind, first.known, items) if is_same else CONFLICT


def assignments(merged: Value, value: Value) -> Iterator[tuple[str, str]]:
    """The variables to set, and to what, so that a merged value becomes one of its sources."""
    if merged.kind == "scalar" and merged.code != value.code:
        yield merged.code, value.code
    if merged.items:
        for pair in zip_longest(merged.items, value.items, fillvalue=ZERO):
            yield from assignments(*pair)


class Source:
    """Collects lines. A loop is translated several times, so names depend on the place alone."""

    def __init__(self, method: str) -> None:
        self.method = method
        self.lines: list[str] = []
        self.location = ""  # the user's file and line
        self.place: tuple[Any, ...] = (0,)  # the calls, the statement, and a count within it
        self.carried = {"laps"}  # variables that Numba cannot tell are set before they are used
        self.faults: list[str] = []  # what went wrong and where, by the number that is raised
        self._names: dict[Any, str] = {}

    def next_place(self) -> tuple[Any, ...]:
        self.place = (*self.place[:-1], self.place[-1] + 1)
        return self.place

    def name(self, *key: Any) -> str:
        return self._names.setdefault(key or self.next_place(), f"v{len(self._names)}")

    def let(self, code: str, types: Iterable[type]) -> Value:
        self.lines.append(f"{(name := self.name())} = {code}")
        return scalar(name, types)

    def flag(self, condition: str, types: Iterable[type] = (bool,)) -> Value:
        return self.let(f"1.0 * ({condition})", types)

    def fault(self, cause: str) -> str:
        self.faults.append(f"{self.location}: {cause}")
        return f"raise Fault({self.method!r}, {len(self.faults) - 1})"

    def stop_if(self, condition: str, cause: str) -> None:
        self.lines.append(f"if {condition}: {self.fault(cause)}")
