"""The rates of scans that expose the least data on a budget, and a bound on how far off they are.

Put a price λ on scans, and each device can minimise weight × share + λ × rate alone. At any price
the sum of those minima, less λ × budget, is at most the optimum. Samples are added wherever a
minimum might hide. Where shares are not convex a gap can remain, which branching then closes.
"""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.errors import InputError
from aptabm.theory.batching import distinct
from aptabm.theory.distributions.laws import TIE, limits_allowed
from aptabm.theory.planning.exposure import DEVICES_AT_ONCE, Exposure, Samples

MAX_DISTINCT = 500_000  # devices that differ in data, attack duration, detection or downtime

# Bounds on shares that are not convex tighten more slowly, so less is asked of them.
_CONVEX_TOLERANCE, _TOLERANCE = 1e-7, 1e-5
_SPARE_SAMPLES, _SAMPLES_EACH = 200_000, 32
_SMALL_FLEET, _MOST_BRANCHES, _MOST_BRANCH_SAMPLES = 200, 400, 3_000_000
_NARROWEST = 1e-7  # of a stretch between two rates, as a ratio


class Schedule(NamedTuple):
    rates: Floats  # scans per time unit online; 0 for never
    risk: float  # `data_at_risk`
    lower: float  # no fixed intervals on this budget have a lower risk


class _Relaxed(NamedTuple):
    """Two choices of rates that are best at one price. `lean` is within the budget, `rich` past."""

    lower: float
    samples: Samples
    lean: Floats
    rich: Floats


def best_schedule(
    exposure: Exposure, data: Floats, budget: float, least_rate: float = 0.0, slack: float = 0.0
) -> Schedule:
    """Rates of at least `least_rate` that add up to at most `budget`, which must allow that.

    A `slack` settles for a risk about that much higher, in less time.
    """
    return _Planner(exposure, data / data.sum(), budget, least_rate, slack).solve()


class _Planner:
    """Works on groups of equal devices. The `device` of its samples is a group."""

    def __init__(
        self, exposure: Exposure, weights: Floats, budget: float, least_rate: float, slack: float
    ) -> None:
        self.exposure, self.weights = exposure, weights
        self.budget, self.least_rate = budget, least_rate
        is_convex = exposure.is_convex.all()
        self.tolerance = max(slack, _CONVEX_TOLERANCE if is_convex else _TOLERANCE)
        self.branches = not is_convex and len(weights) <= _SMALL_FLEET
        firsts, self.twins = distinct(exposure.profile, weights)
        if len(firsts) > MAX_DISTINCT:
            raise InputError(
                f"plan takes at most {MAX_DISTINCT:,} devices that differ from one another, and "
                f"there are {len(firsts):,}. Round their `data`, so that more are alike."
            )
        self.group = self.twins
        if self.branches:  # equal devices may then need unequal rates
            firsts = self.group = np.arange(len(weights))
        self.groups, self.weight = exposure.take(firsts), weights[firsts]
        self.size = np.bincount(self.group).astype(float)

    def solve(self) -> Schedule:
        root = self._relax(self._first_samples(), np.inf)
        even = np.full(len(self.weights), max(self.budget / len(self.weights), self.least_rate))
        rates, risk = self._best_of(*self._roundings(root), even)
        order, work = count(), 0
        nodes = [(root.lower, next(order), root)]
        settled = np.inf  # the least bound among nodes that cannot be split
        for _ in range(_MOST_BRANCHES if self.branches else 0):
            if not nodes or nodes[0][0] >= risk - self.tolerance or work > _MOST_BRANCH_SAMPLES:
                break
            lower, _, node = heappop(nodes)
            if (node.lean == node.rich).all():
                settled = min(settled, lower)
                continue
            for samples in self._halves(node):
                child = self._relax(samples, risk - self.tolerance)
                rates, risk = self._best_of(rates, *self._roundings(child))
                heappush(nodes, (max(child.lower, lower), next(order), child))
                work += len(child.samples.rate)
        return Schedule(rates, risk, max(min(risk, settled, *(node[0] for node in nodes)), 0.0))

    @limits_allowed
    def _first_samples(self) -> Samples:
        devices, least = len(self.weights), self.least_rate
        most, even = max(self.budget - (devices - 1) * least, least), self.budget / devices
        rates = np.tile([0.0, least, most, even / 4, even, 4 * even], (len(self.size), 1))
        rates[:, 0] = 1 / self.groups.duration.mean  # where the share of a fixed duration bends
        rates = np.sort(np.clip(rates, least, most))
        is_new = np.diff(rates, prepend=-1.0) > rates * TIE
        return self.groups.sample(np.nonzero(is_new)[0], rates[is_new])

    def _relax(self, samples: Samples, enough: float) -> _Relaxed:
        """Sample until the bound is as good as a price can make it, or reaches `enough`."""
        allowance = self.tolerance / 4 * (self.weight + 1 / len(self.weights))
        most_samples = _SPARE_SAMPLES + _SAMPLES_EACH * len(self.size)
        price = 0.0
        while True:
            group, rate = samples.device, samples.rate
            price, lean, rich = self._price(samples, self.weight[group] * samples.share, price)
            best = self.weight * samples.share[lean] + price * rate[lean]
            floor = np.concatenate([self._floor(part, price) for part in samples.parts()])
            doubt = self.size @ np.maximum(best - np.minimum.reduceat(floor, samples.starts), 0)
            lower = float(self.size @ best - doubt - price * self.budget)

            after = np.flatnonzero((floor < (best - allowance)[group]) & samples.has_next)
            start, end = rate[after], rate[after + 1]
            is_wide = end - start > _NARROWEST * (end + _NARROWEST * self.budget)
            after, start, end = after[is_wide], start[is_wide, None], end[is_wide, None]
            is_done = doubt <= self.tolerance / 2 or lower >= enough
            if is_done or not len(after) or len(rate) + len(after) > most_samples:
                return _Relaxed(lower, samples, rate[lean], rate[rich])
            pieces = 8 if len(after) < 100 else 2  # a round of few samples is all overhead
            start = np.where(start > 0, start, end / 16)
            fresh = start * (end / start) ** (np.arange(1, pieces) / pieces)
            after = np.repeat(after, pieces - 1)
            samples = samples.with_more(after, self.groups.sample(group[after], fresh.ravel()))

    def _floor(self, samples: Samples, price: float) -> Floats:
        """The least that risk and scans can cost together, from each sample to the next."""
        rate, weight = samples.rate, self.weight[samples.device]
        near, far = samples.floors()
        beyond = np.where(samples.has_next, weight * far + price * np.roll(rate, -1), np.inf)
        return np.minimum(weight * near + price * rate, beyond)

    def _price(self, samples: Samples, risk: Floats, hint: float) -> tuple[float, Ints, Ints]:
        """The price at which the best samples go from within the budget to past it."""
        rate, size = samples.rate, self.size
        limit = self.budget * (1 + TIE / 10)
        lean = samples.starts
        rich = _least(risk, lean)
        if size @ rate[rich] <= limit:
            return 0.0, rich, rich
        guesses = [hint * 1.1, hint / 1.1] if hint else []  # these soon rule out most samples
        while True:
            # A higher price never buys more, so the answer lies between the two choices.
            moving = np.flatnonzero(lean != rich)
            if not len(moving):
                return 0.0, lean, lean
            low, high, sizes = lean[moving], rich[moving], size[moving]
            gain = sizes @ (risk[low] - risk[high])
            is_guess = bool(guesses)
            price = guesses.pop() if guesses else gain / (sizes @ (rate[high] - rate[low]))
            found = _cheapest(risk, rate, price, low, high)
            saving = sizes @ (risk[low] - risk[found] + price * (rate[low] - rate[found]))
            if not is_guess and (saving <= 1e-14 or (found == high).all()):
                return price, lean, rich
            chosen = lean.copy()
            chosen[moving] = found
            lean, rich = (chosen, rich) if size @ rate[chosen] <= limit else (lean, chosen)

    def _roundings(self, relaxed: _Relaxed) -> tuple[Floats, Floats, Floats]:
        """Spend what the lean choice leaves on all devices, on one after another, or on none."""
        lean, extra = relaxed.lean[self.group], (relaxed.rich - relaxed.lean)[self.group]
        left = max(self.budget - lean.sum(), 0.0)
        in_turn = np.clip(left * (1 + TIE / 10) - (np.cumsum(extra) - extra), 0, extra)
        return lean + extra * (left / (extra.sum() or 1.0)), lean + in_turn, lean

    def _best_of(self, *choices: Floats) -> tuple[Floats, float]:
        """The first choice wins ties."""
        risks = np.array([self.weights @ self.exposure.shares(rates) for rates in choices])
        best = int(np.argmax(risks <= risks.min() + TIE))
        return choices[best], float(risks[best])

    def _halves(self, node: _Relaxed) -> Iterator[Samples]:
        """Split the rates of the device that the budget leaves between its two choices."""
        extra = node.rich - node.lean
        short = np.cumsum(extra) - (self.budget - node.lean.sum())
        device = int(np.argmax((short > 0) & (extra > 0)))
        cut = node.rich[device] - extra[device] * np.clip(short[device] / extra[device], 0.05, 0.95)
        # Equal devices can swap rates, so let theirs fall in order. That spares most branches.
        samples, is_twin = node.samples, self.twins == self.twins[device]
        holds_cut = samples.has_next & (samples.rate < cut) & (cut < np.roll(samples.rate, -1))
        after = np.flatnonzero(holds_cut & is_twin[samples.device])
        more = self.groups.sample(samples.device[after], np.full(len(after), cut))
        samples = samples.with_more(after, more)
        group, rate = samples.device, samples.rate
        for dropped in (group >= device) & (rate > cut), (group <= device) & (rate < cut):
            half = samples.take(~(dropped & is_twin[group]))
            if half.rate[half.starts].sum() <= self.budget * (1 + TIE / 10):
                yield half


def _cheapest(risk: Floats, rate: Floats, price: float, low: Ints, high: Ints) -> Ints:
    """For each group, the sample from `low` to `high` that costs least at this price."""
    found = np.empty_like(low)
    for first in range(0, len(low), DEVICES_AT_ONCE):
        groups = slice(first, first + DEVICES_AT_ONCE)
        counts = high[groups] - low[groups] + 1
        starts = np.cumsum(counts) - counts
        places = np.repeat(low[groups] - starts, counts) + np.arange(counts.sum())
        found[groups] = places[_least(risk[places] + price * rate[places], starts)]
    return found


def _least(values: Floats, starts: Ints) -> Ints:
    """The place of the first least value in each run that begins at one of `starts`."""
    least = np.repeat(np.minimum.reduceat(values, starts), np.diff(starts, append=len(values)))
    places = np.flatnonzero(values == least)
    return places[np.searchsorted(places, starts)]
