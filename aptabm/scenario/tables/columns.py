"""Columns of one device field in which some devices have no value, marked by NaN."""

import math
from collections.abc import Sequence
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from aptabm.arrays import Flags, Floats
from aptabm.scenario.distributions import Distribution, Distributions, Kind
from aptabm.scenario.fields import RANDOM_FIELDS

Column = Any  # Distributions for the fields in RANDOM_FIELDS, otherwise Floats

_ABSENT = Distribution.fixed(math.nan)
_zeros: WeakValueDictionary[int, Floats] = WeakValueDictionary()  # by length


def column_of(field: str, values: Sequence[Any]) -> Column:
    """A column from checked values, with None where there is none."""
    if field in RANDOM_FIELDS:
        return Distributions.of([value or _ABSENT for value in values])
    return np.array(values, float)


def filled(field: str, value: Any, count: int) -> Column:
    """A column with the same value, or None, for all devices."""
    if field not in RANDOM_FIELDS:
        return _full(count, math.nan if value is None else value)
    value = value or _ABSENT
    # Most parameters are 0, and no column of distributions is ever written to, so they share.
    if (zeros := _zeros.get(count)) is None:
        zeros = _zeros[count] = np.zeros(count)
    first = _full(count, value.first) if value.first else zeros
    second = _full(count, value.second) if value.second else zeros
    tables = (value,) if value.values else ()
    return Distributions(_full(count, value.kind, np.int8), first, second, tables)


def _full(count: int, value: float, dtype: type = float) -> Any:
    column: Any = np.zeros(count, dtype)  # several times quicker than `np.full` for a few devices
    if value:
        column.fill(value)
    return column


def absent(column: Column) -> Flags:
    return np.isnan(column.first if isinstance(column, Distributions) else column)


def put(column: Column, rows: Any, values: Column) -> Column:
    if isinstance(column, Distributions):
        return column.put(rows, values)
    column = column.copy()
    column[rows] = values
    return column


def overlay(below: Column, above: Column) -> Column:
    """The values of `above`, and those of `below` where it has none."""
    rows = (~absent(above)).nonzero()[0]
    if len(rows) in (0, len(above)):
        return above if len(rows) else below
    return put(below, rows, above.take(rows))


def join(parts: Sequence[Column]) -> Column:
    if not isinstance(parts[0], Distributions):
        return np.concatenate(parts)
    starts = np.cumsum([0, *(len(part.tables) for part in parts)])  # of each part's tables
    first = [p.first + s * (p.kind >= Kind.DISCRETE) for p, s in zip(parts, starts, strict=False)]
    return Distributions(
        np.concatenate([part.kind for part in parts]),
        np.concatenate(first),
        np.concatenate([part.second for part in parts]),
        tuple(table for part in parts for table in part.tables),
    )
