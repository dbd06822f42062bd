"""The mathematics of a column of distributions: chances, partial means and quantiles."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.distributions import Distribution, Distributions, Kind
from aptabm.scenario.families import Family, family_of
from aptabm.theory.batching import ragged

TIE = 1e-12  # times this close in ratio, and utilities this close, are equal

# Zero and `never` are ordinary times here, and the formulas pass through their limits.
limits_allowed = np.errstate(divide="ignore", invalid="ignore", over="ignore")


@limits_allowed
def time_left(end: Floats, start: Floats) -> Floats:
    """`end` − `start`, or 0 where `start` is no earlier, rounding aside."""
    return np.where(start < end * (1 - TIE), end - start, 0.0)


@dataclass(frozen=True, eq=False)
class PackedTables:
    """Tables laid end to end. Each opens with a blank entry, so running sums start from 0."""

    start: Ints  # of each table's blank, and then the end of the last table
    value: Floats
    weight: Floats
    chance: Floats  # the running sum of weight
    moment: Floats  # the running sum of weight × value
    written: tuple[Distribution, ...] = ()  # continuous tables are read from here, and not packed

    @classmethod
    def pack(cls, values: list[Floats], weights: list[Floats]) -> PackedTables:
        values, weights = ([np.append(0.0, each) for each in part] for part in (values, weights))
        chances = [np.cumsum(weight) for weight in weights]
        moments = [np.cumsum(w * v) for w, v in zip(weights, values, strict=True)]
        columns = [np.concatenate([[], *part]) for part in (values, weights, chances, moments)]
        return cls(np.cumsum([0, *map(len, values)]), *columns)  # type: ignore[arg-type]

    def last_below(self, table: Ints, time: Floats) -> Ints:
        """The place of each table's last value under `time`, or of its blank."""
        if len(self.start) == 2:
            return np.searchsorted(self.value[1:], time)
        low, high = self.start[table], self.start[table + 1]
        while (high - low > 1).any():
            middle = (low + high) // 2
            under = self.value[middle] < time
            low, high = np.where(under, middle, low), np.where(under, high, middle)
        return low


_NO_TABLES = PackedTables.pack([], [])


@dataclass(frozen=True, eq=False)
class Law:
    """A distribution per row, as in `Distributions`. For a table, `second` scales its values."""

    kind: Ints
    first: Floats
    second: Floats
    tables: PackedTables

    @classmethod
    def of(
        cls, column: Distributions, weigh: Callable[[Distribution], Floats] | None = None
    ) -> Law:
        """`weigh` gives the weights that stand in for a table's probabilities."""
        if not column.tables:
            return cls(column.kind, column.first, column.second, _NO_TABLES)
        second = np.where(column.kind >= Kind.DISCRETE.value, 1.0, column.second)
        tables = [Distribution(t.kind) if t.kind >= Kind.PERT else t for t in column.tables]
        values = [np.array(table.values) for table in tables]
        weights = [weigh(t) if weigh and t.probs else np.array(t.probs) for t in tables]
        packed = replace(PackedTables.pack(values, weights), written=column.tables)
        return cls(column.kind, column.first, second, packed)

    @classmethod
    def certain(cls, times: Floats) -> Law:
        return cls.of(Distributions.fixed(times))

    def __len__(self) -> int:
        return len(self.kind)

    def take(self, rows: Ints | Flags) -> Law:
        return Law(self.kind[rows], self.first[rows], self.second[rows], self.tables)

    def scaled(self, factor: Floats) -> Law:
        """Every time multiplied by a positive, finite factor per row."""
        has_shape = np.isin(self.kind, (Kind.GAMMA, Kind.WEIBULL)) | (self.kind >= Kind.PARETO)
        return replace(
            self,
            first=np.where(has_shape, self.first, self.first * factor),
            second=np.where(self.kind == Kind.LOGNORMAL, self.second, self.second * factor),
        )

    @limits_allowed
    def in_ticks(self, per_unit: int, fewest: int = 0) -> Law:
        """Fixed and tabled times as a run keeps them, which decides what ties. Not for `scaled`."""

        def rounded(times: Floats) -> Floats:
            return np.maximum(np.floor(times * per_unit + 0.5), fewest) / per_unit

        tables = self.tables
        if spans := [slice(start + 1, end) for start, end in pairwise(tables.start)]:
            values = [rounded(tables.value[span]) for span in spans]
            weights = [tables.weight[span] for span in spans]
            tables = replace(PackedTables.pack(values, weights), written=tables.written)
        first = np.where(self.fixed, rounded(self.first), self.first)
        return Law(self.kind, first, self.second, tables)

    def fixed_where(self, rows: Flags, value: Floats | float) -> Law:
        kind = np.where(rows, np.int8(Kind.FIXED.value), self.kind)
        first, second = np.where(rows, value, self.first), np.where(rows, 0.0, self.second)
        return Law(kind, first, second, self.tables)

    @property
    def columns(self) -> tuple[Ints, Floats, Floats]:
        """Rows that are equal in these have the same distribution."""
        return self.kind, self.first, self.second

    @cached_property
    def fixed(self) -> Flags:
        return self.kind == Kind.FIXED.value

    @property
    def exponential(self) -> Flags:
        return self.kind == Kind.EXPONENTIAL.value

    @cached_property
    def tabled(self) -> Flags:
        """The rows with several separate outcomes."""
        return (self.kind >= Kind.DISCRETE.value) & (self.kind < Kind.PERT.value)

    @cached_property
    def continuous(self) -> Flags:
        return ~(self.fixed | self.tabled)

    def always(self, time: float) -> Flags:
        return self.fixed & (self.first == time)

    def families(self) -> Iterator[tuple[Family, Ints | slice]]:
        """Each continuous family that is present, with its rows."""
        for kind, count in enumerate(np.bincount(self.kind).tolist()):
            if count and (family := family_of(kind, self.tables.written)):
                rows = slice(None) if count == len(self) else (self.kind == kind).nonzero()[0]
                yield family, rows

    @limits_allowed
    def below(self, time: Floats, slack: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """P(Z < time) and E[Z; Z < time]. An outcome within `slack` of `time` is not below it."""
        edge = np.where(time < np.inf, time - slack, time)
        chance = (self.first < edge).astype(float)
        moment = np.where(self.first < edge, self.first, 0.0)
        if self.tabled.any():
            table, scale = self.first[self.tabled].astype(np.intp), self.second[self.tabled]
            place = self.tables.last_below(table, edge[self.tabled] / scale)
            chance[self.tabled] = self.tables.chance[place]
            moment[self.tabled] = self.tables.moment[place] * scale
        for family, rows in self.families():
            chance[rows], moment[rows] = family.below(
                self.first[rows], self.second[rows], np.maximum(time[rows], 0)
            )
        return chance, moment

    @cached_property
    def total(self) -> Floats:
        """The sum of the weights: 1, unless a table was weighted outcome by outcome."""
        total = np.ones(len(self))
        ends = self.tables.start[self.first[self.tabled].astype(np.intp) + 1]
        total[self.tabled] = self.tables.chance[ends - 1]
        return total

    @cached_property
    def mean(self) -> Floats:
        """Infinite where `never` is a possible outcome, and for a Pareto shape up to 1."""
        if self.fixed.all():
            return self.first
        chance, moment = self.below(np.full(len(self), np.inf))
        return np.where(chance < self.total, np.inf, moment)

    @cached_property
    def reach(self) -> Floats:
        """The longest finite outcome, or for a continuous distribution the 99.9th percentile."""
        return self.longest(1e-3)

    def longest(self, chance: float) -> Floats:
        """The longest finite outcome, or 0; for continuous rows, the time with `chance` above."""
        longest = np.where(self.fixed & (self.first < np.inf), self.first, self.exceeded(chance))
        table = self.first[self.tabled].astype(np.intp)
        place = self.tables.last_below(table, np.full(len(table), np.inf))
        longest[self.tabled] = self.tables.value[place] * self.second[self.tabled]
        return longest

    @limits_allowed
    def quantile(self, lower: Floats, upper: Floats) -> Floats:
        """For continuous rows, the times with chance `lower` below and `upper` above.

        The chances have a row per distribution and any number of columns.
        """
        times = np.zeros(lower.shape)
        for family, rows in self.families():
            first, second = self.first[rows, None], self.second[rows, None]
            times[rows] = family.quantile(first, second, lower[rows], upper[rows])
        return times

    def exceeded(self, chance: float) -> Floats:
        """For continuous rows, the time with this chance above it."""
        upper = np.full((len(self), 1), chance)
        return self.quantile(1 - upper, upper)[:, 0]

    @limits_allowed
    def surprisal(self, times: Floats) -> Floats:
        """For continuous rows, −ln P(Z < time), with a row of times per distribution."""
        surprisal = np.zeros(times.shape)
        for family, rows in self.families():
            first, second = self.first[rows, None], self.second[rows, None]
            surprisal[rows] = family.surprisal(first, second, times[rows])
        return surprisal

    @cached_property
    def atom_count(self) -> Ints:
        """How many outcomes have a chance of their own."""
        count = self.fixed.astype(np.intp)
        count[self.tabled] = np.diff(self.tables.start)[self.first[self.tabled].astype(np.intp)] - 1
        return count

    def atoms(self) -> tuple[Ints, Floats, Floats]:
        """The row, value and weight of each such outcome, in order."""
        row, place = ragged(self.atom_count)
        value, weight, tabled = self.first[row], np.ones(len(row)), self.tabled[row]
        entry = self.tables.start[value[tabled].astype(np.intp)] + 1 + place[tabled]
        value[tabled] = self.tables.value[entry] * self.second[row[tabled]]
        weight[tabled] = self.tables.weight[entry]
        return row, value, weight
