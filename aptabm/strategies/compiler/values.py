"""What the translator knows about a variable."""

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
    """Only a scalar has `code` and `types`. The other kinds exist only while translating.

    | kind                     | known                   | items                   |
    |--------------------------|-------------------------|-------------------------|
    | scalar                   | its value, if constant  |                         |
    | object                   | the object              | a method's `self`       |
    | tuple, list, set         |                         | as written in the code  |
    | array (any stored list)  | its region              | its start and its shape |
    | dict (any stored set)    | its region              |                         |
    | range                    |                         | start, step and length  |
    | enumerate, zip, reversed |                         | what they go through    |
    | iterator                 | its position's variable | what it goes through    |
    | conflict (see `merge`)   |                         |                         |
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
UNREACHED = scalar("0.0", ())  # the result of code that always raises
CONFLICT = Value("conflict")


def merge(values: Sequence[Value], choose: Callable[..., str], *path: Any) -> Value:
    """A value that may be any of these, or CONFLICT if they differ in kind.

    Where scalars differ in their code, `choose` is given those codes and `path`, and returns one.
    """
    # An empty tuple can stand for an empty array, as in `neighbours if breached else ()`.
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
