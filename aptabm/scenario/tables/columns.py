"""Columns of one device field in which some devices have no value, marked by NaN."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from aptabm.arrays import Flags
from aptabm.scenario.distributions import Distribution, Distributions, Kind
from aptabm.scenario.fields import RANDOM_FIELDS

Column = Any  # Distributions for the fields in RANDOM_FIELDS, otherwise Floats

_ABSENT = Distribution.fixed(math.nan)


def column_of(field: str, values: Sequence[Any]) -> Column:
    """A column from checked values, with None where there is none."""
    if field in RANDOM_FIELDS:
        return Distributions.of([value or _ABSENT for value in values])
    return np.array(values, float)


def filled(field: str, value: Any, count: int) -> Column:
    return column_of(field, [value]).take(np.zeros(count, np.intp))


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
    rows = np.flatnonzero(~absent(above))
    return above if len(rows) == len(above) else put(below, rows, above.take(rows))


def join(parts: Sequence[Column]) -> Column:
    if not isinstance(parts[0], Distributions):
        return np.concatenate(parts)
    joined = Distributions.fixed(np.zeros(sum(map(len, parts))))
    tables: list[Distribution] = []
    start = 0
    for part in parts:
        rows = slice(start, start := start + len(part))
        joined.kind[rows], joined.second[rows] = part.kind, part.second
        joined.first[rows] = part.first + len(tables) * (part.kind >= Kind.DISCRETE)
        tables += part.tables
    return Distributions(joined.kind, joined.first, joined.second, tuple(tables))
