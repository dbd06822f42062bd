"""Distributions of durations, singly and as a column over devices. Times are in time units."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import scipy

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

    def __hash__(self) -> int:
        """Of only some rows of a long table, which every device of a fleet may share."""
        step = len(self.values) // 32 + 1
        return hash((self.kind, self.first, self.second, self.values[::step], self.probs[::step]))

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
        return self._measure(_MEANS, _table_mean)

    @cached_property
    def biased_mean(self) -> Floats:
        """E[X²]/E[X], the mean of the gap in which a random moment falls. `never` is left out."""
        return self._measure(_BIASED_MEANS, _table_biased_mean)

    @cached_property
    def longest(self) -> Floats:
        """The longest outcome other than `never`: infinite if unbounded, 0 if there is none."""
        return self._measure(_LONGEST, _table_longest, otherwise=np.inf)

    @cached_property
    def shortest(self) -> Floats:
        return self._measure(_SHORTEST, lambda table: table.values[0])

    @cached_property
    def rarest(self) -> Floats:
        """The chance of the least likely of separate outcomes; 1 for any other distribution."""
        rarest = self._measure({}, lambda table: min(table.probs, default=1), otherwise=1)
        return np.where(self.is_continuous, 1.0, rarest)

    @cached_property
    def is_continuous(self) -> Flags:
        return _IS_CONTINUOUS[self.kind]

    @cached_property
    def kinds(self) -> list[int]:
        """Those that occur."""
        return np.bincount(self.kind).nonzero()[0].tolist()

    def _measure(
        self, formulas: _Formulas, of_table: Callable[[Distribution], float], otherwise: float = 0
    ) -> Floats:
        """A number for each row. Families that have no formula take `otherwise`."""
        if len(kinds := self.kinds) == 1 and kinds[0] in formulas:
            return formulas[kinds[0]](self.first, self.second)
        column = np.full(len(self), otherwise, float)
        for kind in kinds:
            if kind in formulas:
                rows = self.kind == kind
                column[rows] = formulas[kind](self.first[rows], self.second[rows])
        if self.tables:
            rows, by_table = self.kind >= Kind.DISCRETE, np.array([*map(of_table, self.tables)])
            column[rows] = by_table[self.first[rows].astype(np.intp)]
        return column


def _finite(values: Floats, _: Floats) -> Floats:
    is_never = values == np.inf
    return np.where(is_never, 0.0, values) if np.count_nonzero(is_never) else values


_Formulas = Mapping[int, Callable[[Floats, Floats], Floats]]
_MEANS: _Formulas = {
    Kind.FIXED: lambda value, _: value,
    Kind.EXPONENTIAL: lambda mean, _: mean,
    Kind.UNIFORM: lambda low, high: (low + high) / 2,
    Kind.GAMMA: lambda shape, scale: shape * scale,
    Kind.WEIBULL: lambda shape, scale: scale * scipy.special.gamma(1 + 1 / shape),
    Kind.LOGNORMAL: lambda median, sigma: median * np.exp(sigma**2 / 2),
    Kind.PARETO: lambda shape, minimum: minimum * _pareto_moment(shape, 1),
}
_BIASED_MEANS: _Formulas = {
    Kind.FIXED: _finite,
    Kind.EXPONENTIAL: lambda mean, _: 2 * mean,
    Kind.UNIFORM: lambda low, high: 2 / 3 * (low + high - low * high / (low + high)),
    Kind.GAMMA: lambda shape, scale: (shape + 1) * scale,
    Kind.WEIBULL: lambda shape, scale: scale * scipy.special.poch(1 + 1 / shape, 1 / shape),
    Kind.LOGNORMAL: lambda median, sigma: median * np.exp(1.5 * sigma**2),
    Kind.PARETO: lambda shape, low: low * _pareto_moment(shape, 2) / _pareto_moment(shape, 1),
}
_LONGEST: _Formulas = {Kind.FIXED: _finite, Kind.UNIFORM: lambda _, high: high}
_SHORTEST: _Formulas = {
    Kind.FIXED: lambda value, _: value,
    Kind.UNIFORM: lambda low, _: low,
    Kind.PARETO: lambda _, minimum: minimum,
}
_IS_CONTINUOUS = np.array([kind not in (Kind.FIXED, Kind.DISCRETE, Kind.SAMPLES) for kind in Kind])


def _pareto_moment(shape: Floats, power: int) -> Floats:
    """E[X^power] for a minimum of 1.

    Where that is infinite, or nearly, the longest millionth of the draws is left out. What
    remains is what a run sees, and these moments only size runs.
    """
    reach = np.log(1e6) / shape
    seen = shape * reach * scipy.special.exprel((power - shape) * reach)
    return np.divide(shape, shape - power, out=seen, where=shape > power + 0.01)


def _table_mean(table: Distribution) -> float:
    if table.kind == Kind.PERT:
        return float(np.dot(table.values, [1, 4, 1]) / 6)
    if table.kind == Kind.QUANTILES:
        return float(np.trapezoid(table.values, table.probs))
    return float(np.dot(table.values, table.probs))


def _table_longest(table: Distribution) -> float:
    if table.kind == Kind.QUANTILES and table.probs[-1] < 1:
        return np.inf
    return max(value for value in table.values if value < np.inf)


def _table_biased_mean(table: Distribution) -> float:
    if table.kind == Kind.PERT:
        mean = _table_mean(table)
        return mean + (mean - table.values[0]) * (table.values[-1] - mean) / 7 / mean
    if table.kind == Kind.QUANTILES:
        low, high = np.array(table.values[:-1]), np.array(table.values[1:])
        squares = (low**2 + low * high + high**2) / 3
        return float(squares @ np.diff(table.probs)) / _table_mean(table)
    values = np.nan_to_num(table.values, posinf=0.0)
    return float(np.dot(values**2, table.probs) / (np.dot(values, table.probs) or 1))
