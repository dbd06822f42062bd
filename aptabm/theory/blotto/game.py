"""A Blotto game as one side sees it, over a payoff table for each device."""

from __future__ import annotations

import hashlib
import math
from abc import ABC, abstractmethod
from functools import cached_property
from numbers import Integral
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from aptabm.arrays import Floats, Ints
from aptabm.errors import InputError, Invalid
from aptabm.theory.blotto import kernels
from aptabm.theory.blotto.splits import PureStrategy, mean_cpus

Side = Literal["defender", "attacker"]
MEMORY_LIMIT = 4e9  # bytes


def require_memory(numbers: float, purpose: str) -> None:
    """Refuse, before allocating, tables of more numbers than the limit holds."""
    if 8 * numbers > MEMORY_LIMIT:
        raise Invalid(
            f"{purpose} would need {8 * numbers / 1e9:,.1f} GB of tables, and the limit is "
            f"{MEMORY_LIMIT / 1e9:.0f} GB. Use fewer devices, rounds or CPUs."
        )


class BlottoGame(ABC):
    """The side with `cpus` maximises the devices' payoffs, averaged with `data` as weights.

    *Marginals* are the chances of 0, 1, 2, … CPUs, a row per device; trailing zeros may be left
    out. Payoffs add over devices, so marginals are all that matters of a mixed strategy.
    """

    rising = False  # a further CPU never lowers a device's payoff

    def __init__(self, data: ArrayLike, cpus: int, opponent_cpus: int) -> None:
        self.data: Floats = np.asarray(data, float)
        if self.data.ndim != 1 or not np.all(np.isfinite(self.data) & (self.data >= 0)):
            raise InputError("data must list one amount per device, none of them negative.")
        if not self.data.any():
            raise InputError("No device holds any data, so there is nothing to protect.")
        for budget in (cpus, opponent_cpus):
            if not isinstance(budget, Integral) or budget < 0:
                raise InputError(f"CPUs must be a whole number, 0 or more, not {budget!r}.")
        self.cpus, self.opponent_cpus = int(cpus), int(opponent_cpus)
        self.devices = len(self.data)
        self.shares: Floats = self.data / self.data.sum()
        self.rows: Ints = np.arange(self.devices)
        self.kinds: Ints = np.zeros(self.devices, np.int64)  # devices of a kind share a table

    @property
    @abstractmethod
    def swapped(self) -> BlottoGame:
        """The same game as the opponent sees it."""

    @abstractmethod
    def payoffs(self, rows: Ints, own: Ints, opposed: Ints) -> Floats:
        """The table entries of these devices at these levels; the arguments broadcast."""

    @abstractmethod
    def _averaged(self, marginals: Floats, rows: Ints, width: int) -> Floats:
        """Each device's table, averaged over the opponent's levels."""

    @property
    def cap(self) -> int:
        """The most CPUs worth putting on one device."""
        return self.cpus

    def steps(self, row: int, cap: int, opposed_cap: int) -> tuple[Ints, Ints, Floats]:
        """Own level, opposed level and size of each change in a table as the own level rises."""
        own, opposed = np.ogrid[: cap + 1, : opposed_cap + 1]
        steps = np.diff(self.payoffs(np.array(row), own, opposed), axis=0, prepend=0)
        own, opposed = np.nonzero(steps)
        return own, opposed, steps[own, opposed]

    def step_count(self, caps: Ints, opposed_caps: Ints) -> int:
        """At most how many `steps` devices with these caps have."""
        return int((caps + 1) @ (opposed_caps + 1))

    def rough_marginals(self) -> tuple[Floats, Floats] | None:
        """A guess at both sides' equilibrium marginals, a row per group, if there is one."""
        return None

    @cached_property
    def groups(self) -> Groups:
        return Groups(self)

    def digest(self) -> bytes:
        """Equal for equal games."""
        described = repr((type(self).__name__, self.cpus, self.opponent_cpus)).encode()
        return hashlib.sha256(described + self.shares.tobytes() + self.kinds.tobytes()).digest()

    def payoff(self, split: Ints, opposed: Ints) -> float:
        return float(self.shares @ self.payoffs(self.rows, split, opposed))

    def gains(self, marginals: Floats, rows: Ints | None = None, width: int = 0) -> Floats:
        """What each own level adds to the payoff against the opponent's marginals on `rows`."""
        rows = self.rows if rows is None else rows
        return self.shares[rows, None] * self._averaged(marginals, rows, width or self.cap + 1)

    def gains_against(self, split: Ints) -> Floats:
        """As `gains`, against one split."""
        payoffs = self.payoffs(self.rows[:, None], np.arange(self.cap + 1), split[:, None])
        return self.shares[:, None] * payoffs

    def expected(self, marginals: Floats, opposed: Floats) -> float:
        """The mean payoff when the sides draw independently: Min et al.'s equation (3)."""
        return float((marginals * self.gains(opposed, width=marginals.shape[1])).sum())

    def best_reply(self, gains: Floats, rows: Ints | None = None) -> tuple[float, Ints]:
        """The highest payoff, and a split that earns it. `rows` gives each device's gains.

        In a `rising` game the split leaves out CPUs that would add nothing.
        """
        rows = self.rows if rows is None else rows
        budget = self.cpus
        if self.rising:
            budget = min(budget, int(gains.argmax(axis=1)[rows].sum()))
        best = np.empty((self.devices + 1, budget + 1))
        best[-1] = 0.0 if self.rising else -np.inf
        best[-1, 0] = 0.0
        for first, last in reversed([*kernels.blocks(self.devices, (budget + 1) * gains.shape[1])]):
            kernels.fill_best(gains, rows, best, self.rising, first, last)
        split = np.empty(self.devices, np.int64)
        kernels.trace_best(gains, rows, best, split)
        return float(best[0, budget]), split

    def guarantee(self, marginals: Floats) -> float:
        """The mean payoff of a strategy against the opponent's best reply to it."""
        return -self.swapped.best_reply(self.swapped.gains(marginals))[0]

    def marginals_of(self, given: ArrayLike) -> Floats:
        """The marginals of a user's split, or a user's marginals, once they are seen to fit."""
        strategy = np.asarray(given, float)
        if (
            strategy.ndim not in (1, 2)
            or len(strategy) != self.devices
            or not (strategy >= 0).all()
        ):
            raise InputError(
                f"A strategy needs CPUs, or a row of chances, for each of the {self.devices} "
                "devices, and nothing negative."
            )
        if strategy.ndim == 1:
            if (strategy % 1).any() or strategy.sum() != self.cpus:
                raise InputError(f"A split must spend exactly {self.cpus} whole CPUs.")
            return PureStrategy(strategy.astype(np.int64)).marginals
        if not np.allclose(strategy.sum(axis=1), 1) or strategy[:, self.cpus + 1 :].any():
            raise InputError(
                f"Each row must hold chances of 0 to {self.cpus} CPUs that add up to 1."
            )
        spent = mean_cpus(strategy).sum()
        if not math.isclose(spent, self.cpus, rel_tol=1e-6, abs_tol=1e-6):
            raise InputError(f"These marginals spend {spent:g} CPUs on average, not {self.cpus}.")
        return strategy[:, : self.cpus + 1]


class TableGame(BlottoGame):
    """Device i pays `tables[kinds[i], own CPUs, opposed CPUs]`.

    Args:
        data: The weight of each device in the payoff.
        tables: Tables of payoffs, whose shape sets the budgets: (own + 1) × (opposed + 1).
        kinds: Which table each device uses. By default there is one table per device.

    Example:
        >>> game = TableGame([3, 1], [[[0, -1], [1, 0], [1, 1]]], kinds=[0, 0])
        >>> game.cpus, game.opponent_cpus
        (2, 1)
    """

    def __init__(self, data: ArrayLike, tables: ArrayLike, kinds: ArrayLike | None = None) -> None:
        self.tables: Floats = np.asarray(tables, float)
        if self.tables.ndim != 3 or not self.tables.size or not np.isfinite(self.tables.sum()):
            raise InputError("tables must hold finite payoffs by table, own CPUs and opposed CPUs.")
        count, levels, opposed_levels = self.tables.shape
        super().__init__(data, levels - 1, opposed_levels - 1)
        chosen = self.rows if kinds is None else np.asarray(kinds)
        if chosen.shape != self.rows.shape or not np.isin(chosen, range(count)).all():
            raise InputError(
                f"Each of the {self.devices} devices needs a table, or one of the kinds "
                f"0 to {count - 1}."
            )
        self.kinds = chosen.astype(np.int64)
        self._sign = 1.0  # lets the two sides share one copy of the tables

    @cached_property
    def swapped(self) -> TableGame:
        game = TableGame(self.data, self.tables.transpose(0, 2, 1), self.kinds)
        game._sign = -self._sign
        return game

    def digest(self) -> bytes:
        digest = hashlib.sha256(super().digest())
        for table in self.tables:
            digest.update((self._sign * table).tobytes())
        return digest.digest()

    def payoffs(self, rows: Ints, own: Ints, opposed: Ints) -> Floats:
        return self._sign * self.tables[self.kinds[rows], own, opposed]

    def _averaged(self, marginals: Floats, rows: Ints, width: int) -> Floats:
        averaged = np.empty((len(rows), width))
        kinds = self.kinds[rows]
        used = int(np.flatnonzero(marginals.any(axis=0))[-1]) + 1
        for kind in np.unique(kinds):
            alike = kinds == kind
            averaged[alike] = marginals[alike, :used] @ self.tables[kind, :width, :used].T
        return self._sign * averaged


class Groups:
    """Devices with the same data and table. Some equilibrium treats each group's members alike."""

    def __init__(self, game: BlottoGame) -> None:
        _, self.leaders, self.of, self.sizes = np.unique(
            game.data + 1j * game.kinds, return_index=True, return_inverse=True, return_counts=True
        )
        self._members = np.argsort(self.of, kind="stable")

    def __len__(self) -> int:
        return len(self.sizes)

    def average(self, marginals: Floats) -> Floats:
        """A row per group, from a row per device."""
        starts = np.cumsum(self.sizes) - self.sizes
        return np.add.reduceat(marginals[self._members], starts) / self.sizes[:, None]

    def tally(self, splits: Ints, chances: Floats, width: int) -> Floats:
        """The marginals, a row per group, of drawing one of `splits` and shuffling it."""
        places = (self.of * width + splits).ravel()
        totals = np.bincount(places, np.repeat(chances, len(self.of)), len(self) * width)
        return totals.reshape(-1, width) / self.sizes[:, None]

    def shuffle(self, split: Ints, draws: np.random.Generator) -> Ints:
        """The split with its entries permuted at random within each group."""
        shuffled = np.empty_like(split)
        shuffled[self._members] = split[np.lexsort((draws.random(len(split)), self.of))]
        return shuffled
