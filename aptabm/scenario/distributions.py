"""Distributions of durations, singly and as a column over devices. Times are in time units."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from aptabm.arrays import Flags, Floats, Ints


class Kind(IntEnum):
    """A family of distributions; the comments say what `first` and `second` hold."""

    FIXED = 0  # the value, infinite for `never`
    EXPONENTIAL = 1  # mean
    UNIFORM = 2  # low, high
    GAMMA = 3  # shape, scale
    WEIBULL = 4  # shape, scale
    LOGNORMAL = 5  # median, sigma
    PARETO = 6  # shape, minimum
    # From here on, a distribution is a table, held in `values` and `probs`.
    DISCRETE = 7  # outcomes that are weighted one by one (`discrete`, `levels`)
    SAMPLES = 8  # measurements, weighted cumulatively
    # These tables are continuous, and `second` scales their values.
    PERT = 9  # `values` are low, mode and high
    QUANTILES = 10  # `probs` are cumulative, and the density is flat between two values


@dataclass(frozen=True)
class Distribution:
    """One distribution. Separate outcomes have distinct ascending `values` and positive `probs`."""

    kind: Kind
    first: float = 0.0
    second: float = 0.0
    values: tuple[float, ...] = ()
    probs: tuple[float, ...] = ()

    @classmethod
    def fixed(cls, value: float) -> Distribution:
        return cls(Kind.FIXED, float(value))

    @classmethod
    def table(
        cls, values: Iterable[float], probs: Iterable[float], kind: Kind = Kind.DISCRETE
    ) -> Distribution:
        """Merge equal outcomes and drop impossible ones; a lone outcome is a fixed value."""
        outcomes, position = np.unique(np.fromiter(values, float), return_inverse=True)
        chances = np.bincount(position, np.fromiter(probs, float))
        outcomes, chances = outcomes[chances > 0], chances[chances > 0]
        if len(outcomes) == 1:
            return cls.fixed(outcomes[0])
        return cls(kind, values=tuple(outcomes.tolist()), probs=tuple(chances.tolist()))

    @classmethod
    def of_points(
        cls, kind: Kind, values: Sequence[float], probs: Sequence[float] = ()
    ) -> Distribution:
        """A continuous table. Quantiles whose `probs` stop short of 1 count as unbounded."""
        return cls(kind, 0.0, 1.0, tuple(values), tuple(probs))


@dataclass(frozen=True, eq=False)
class Distributions:
    """A distribution per device, in arrays. For a table, `first` is its place in `tables`."""

    kind: Ints
    first: Floats
    second: Floats
    tables: tuple[Distribution, ...] = ()

    @classmethod
    def of(cls, distributions: Sequence[Distribution]) -> Distributions:
        places: dict[Distribution, int] = {}
        first = [places.setdefault(d, len(places)) if d.values else d.first for d in distributions]
        return cls(
            np.array([d.kind for d in distributions], np.int8),
            np.array(first, float),
            np.array([d.second for d in distributions], float),
            tuple(places),
        )

    @classmethod
    def fixed(cls, values: Floats) -> Distributions:
        return cls.of_kind(Kind.FIXED, np.asarray(values, float), np.zeros(len(values)))

    @classmethod
    def of_kind(cls, kind: Kind, first: Floats, second: Floats) -> Distributions:
        return cls(np.full(len(first), kind, np.int8), first, second)

    def __len__(self) -> int:
        return len(self.kind)

    def __getitem__(self, row: int) -> Distribution:
        kind = Kind(self.kind[row])
        if kind >= Kind.DISCRETE:
            return self.tables[int(self.first[row])]
        return Distribution(kind, float(self.first[row]), float(self.second[row]))

    def take(self, rows: Ints | Flags) -> Distributions:
        return Distributions(self.kind[rows], self.first[rows], self.second[rows], self.tables)

    def put(self, rows: Ints | Flags, other: Distributions) -> Distributions:
        """A copy with `rows` replaced by `other`, which has one entry per row or just one."""
        kind, first, second = self.kind.copy(), self.first.copy(), self.second.copy()
        kind[rows], second[rows] = other.kind, other.second
        first[rows] = other.first + len(self.tables) * (other.kind >= Kind.DISCRETE)
        return Distributions(kind, first, second, self.tables + other.tables)

    @cached_property
    def mean(self) -> Floats:
        """Infinite only where `never` is a possible outcome: see `_pareto_moment`."""
        mean = self._by_table([_table_mean(table) for table in self.tables])
        for kind, rows in self._continuous_rows():
            first, second = self.first[rows], self.second[rows]
            with np.errstate(over="ignore"):
                if kind == Kind.UNIFORM:
                    mean[rows] = (first + second) / 2
                elif kind == Kind.GAMMA:
                    mean[rows] = first * second
                elif kind == Kind.WEIBULL:
                    from scipy.special import gamma

                    mean[rows] = second * gamma(1 + 1 / first)
                elif kind == Kind.LOGNORMAL:
                    mean[rows] = first * np.exp(second**2 / 2)
                elif kind == Kind.PARETO:
                    mean[rows] = second * _pareto_moment(first, 1)
        return mean

    @cached_property
    def longest(self) -> Floats:
        """The longest outcome other than `never`: infinite if unbounded, 0 if there is none."""
        longest = self._by_table([_longest(table) for table in self.tables])
        longest[(longest == np.inf) & ~self.is_continuous] = 0.0
        for kind, rows in self._continuous_rows():
            longest[rows] = self.second[rows] if kind == Kind.UNIFORM else np.inf
        return longest

    @cached_property
    def shortest(self) -> Floats:
        shortest = self._by_table([table.values[0] for table in self.tables])
        for kind, rows in self._continuous_rows():
            if kind != Kind.UNIFORM:
                shortest[rows] = self.second[rows] if kind == Kind.PARETO else 0.0
        return shortest

    @cached_property
    def rarest(self) -> Floats:
        """The chance of the least likely of separate outcomes; 1 for any other distribution."""
        rarest = self._by_table([min(table.probs, default=1) for table in self.tables])
        return np.where((self.kind >= Kind.DISCRETE.value) & ~self.is_continuous, rarest, 1.0)

    @cached_property
    def biased_mean(self) -> Floats:
        """E[X²]/E[X], the mean of the gap in which a random moment falls. `never` is left out."""
        biased = self._by_table([_biased_mean(table) for table in self.tables])
        biased[biased == np.inf] = 0.0
        for kind, rows in self._continuous_rows():
            first, second = self.first[rows], self.second[rows]
            if kind == Kind.EXPONENTIAL:
                biased[rows] = 2 * first
            elif kind == Kind.UNIFORM:
                biased[rows] = 2 / 3 * (first + second - first * second / (first + second))
            elif kind == Kind.GAMMA:
                biased[rows] = (first + 1) * second
            elif kind == Kind.WEIBULL:
                from scipy.special import poch

                biased[rows] = second * poch(1 + 1 / first, 1 / first)
            elif kind == Kind.PARETO:
                biased[rows] = second * _pareto_moment(first, 2) / _pareto_moment(first, 1)
            else:
                biased[rows] = first * np.exp(1.5 * second**2)
        return biased

    @cached_property
    def is_continuous(self) -> Flags:
        has_formula = (self.kind > Kind.FIXED.value) & (self.kind < Kind.DISCRETE.value)
        return has_formula | (self.kind >= Kind.PERT.value)

    def _continuous_rows(self) -> Iterator[tuple[Kind, Flags]]:
        """Each continuous family that is no table, with its rows."""
        for kind in np.flatnonzero(np.bincount(self.kind)).tolist():
            if Kind.FIXED < kind < Kind.DISCRETE:
                yield Kind(kind), self.kind == kind

    def _by_table(self, per_table: Sequence[float]) -> Floats:
        """A copy of `first` in which each table's place gives way to its entry in `per_table`."""
        column = self.first.copy()
        if self.tables:
            tabled = self.kind >= Kind.DISCRETE
            column[tabled] = np.asarray(per_table, float)[column[tabled].astype(np.intp)]
        return column


def _pareto_moment(shape: Floats, power: int) -> Floats:
    """E[X^power] for a minimum of 1.

    Where that is infinite, or nearly, the longest millionth of the draws is left out. What
    remains is what a run sees, and these moments only size runs.
    """
    from scipy.special import exprel

    reach = np.log(1e6) / shape
    seen = shape * reach * exprel((power - shape) * reach)
    return np.divide(shape, shape - power, out=seen, where=shape > power + 0.01)


def _table_mean(table: Distribution) -> float:
    if table.kind == Kind.PERT:
        return float(np.dot(table.values, [1, 4, 1]) / 6)
    if table.kind == Kind.QUANTILES:
        return float(np.trapezoid(table.values, table.probs))
    return float(np.dot(table.values, table.probs))


def _longest(table: Distribution) -> float:
    if table.kind == Kind.QUANTILES and table.probs[-1] < 1:
        return np.inf
    return max(value for value in table.values if value < np.inf)


def _biased_mean(table: Distribution) -> float:
    if table.kind == Kind.PERT:
        mean = _table_mean(table)
        return mean + (mean - table.values[0]) * (table.values[-1] - mean) / 7 / mean
    if table.kind == Kind.QUANTILES:
        low, high = np.array(table.values[:-1]), np.array(table.values[1:])
        squares = (low**2 + low * high + high**2) / 3
        return float(squares @ np.diff(table.probs)) / _table_mean(table)
    values = np.nan_to_num(table.values, posinf=0.0)
    return float(np.dot(values**2, table.probs) / (np.dot(values, table.probs) or 1))
