"""Formulas for the continuous families, on arrays of the parameters that `Kind` names."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import scipy  # which imports `special` only when it is first used

from aptabm.arrays import Flags, Floats
from aptabm.scenario.distributions import Distribution, Kind


class Family(Protocol):
    def below(self, first: Floats, second: Floats, time: Floats) -> tuple[Floats, Floats]:
        """P(Z < time) and E[Z; Z < time]."""

    def surprisal(self, first: Floats, second: Floats, time: Floats) -> Floats:
        """−ln P(Z < time), accurate in both tails, which Prelec's function magnifies."""

    def quantile(self, first: Floats, second: Floats, lower: Floats, upper: Floats) -> Floats:
        """The time with chance `lower` below it and `upper` above; the smaller is the exact one."""


def _hazard(lower: Floats, upper: Floats) -> Floats:
    return np.where(lower < upper, -np.log1p(-lower), -np.log(upper))


def _hazard_surprisal(hazard: Floats) -> Floats:
    return _hazard(np.exp(-hazard), -np.expm1(-hazard))


class Exponential:
    def below(self, mean: Floats, _: Floats, time: Floats) -> tuple[Floats, Floats]:
        scaled = np.minimum(time / mean, 800.0)
        chance = -np.expm1(-scaled)
        return chance, mean * (chance - scaled * np.exp(-scaled))

    def surprisal(self, mean: Floats, _: Floats, time: Floats) -> Floats:
        return _hazard_surprisal(time / mean)

    def quantile(self, mean: Floats, _: Floats, lower: Floats, upper: Floats) -> Floats:
        return mean * _hazard(lower, upper)


class Uniform:
    def below(self, low: Floats, high: Floats, time: Floats) -> tuple[Floats, Floats]:
        time = np.clip(time, low, high)
        chance = (time - low) / (high - low)
        return chance, chance * (low + time) / 2

    def surprisal(self, low: Floats, high: Floats, time: Floats) -> Floats:
        return -np.log(np.clip((time - low) / (high - low), 0, 1))

    def quantile(self, low: Floats, high: Floats, lower: Floats, upper: Floats) -> Floats:
        return low + (high - low) * lower


class Gamma:
    def below(self, shape: Floats, scale: Floats, time: Floats) -> tuple[Floats, Floats]:
        chance, longer = (scipy.special.gammainc(each, time / scale) for each in (shape, shape + 1))
        return chance, shape * scale * longer

    def surprisal(self, shape: Floats, scale: Floats, time: Floats) -> Floats:
        shape, scaled = np.broadcast_arrays(shape, time / scale)
        chance = scipy.special.gammainc(shape, scaled)
        surprisal = -np.log(chance)
        late, early = chance > 0.999, chance < 1e-290
        surprisal[late] = -np.log1p(-scipy.special.gammaincc(shape[late], scaled[late]))
        k, u = shape[early], scaled[early]
        series = scipy.special.hyp1f1(1, k + 1, u)
        surprisal[early] = u - k * np.log(u) + scipy.special.gammaln(k + 1) - np.log(series)
        return surprisal

    def quantile(self, shape: Floats, scale: Floats, lower: Floats, upper: Floats) -> Floats:
        shape, lower, upper = np.broadcast_arrays(shape, lower, upper)
        scaled, late = np.empty(shape.shape), upper < lower
        scaled[late] = scipy.special.gammainccinv(shape[late], upper[late])
        scaled[~late] = scipy.special.gammaincinv(shape[~late], lower[~late])
        return scale * scaled


class Weibull:
    def below(self, shape: Floats, scale: Floats, time: Floats) -> tuple[Floats, Floats]:
        hazard, order = (time / scale) ** shape, 1 + 1 / shape
        mean = scale * scipy.special.gamma(order)
        return -np.expm1(-hazard), mean * scipy.special.gammainc(order, hazard)

    def surprisal(self, shape: Floats, scale: Floats, time: Floats) -> Floats:
        log_hazard = shape * np.log(time / scale)
        return np.where(log_hazard < -40, -log_hazard, _hazard_surprisal(np.exp(log_hazard)))

    def quantile(self, shape: Floats, scale: Floats, lower: Floats, upper: Floats) -> Floats:
        return scale * _hazard(lower, upper) ** (1 / shape)


class Lognormal:
    def below(self, median: Floats, sigma: Floats, time: Floats) -> tuple[Floats, Floats]:
        score, mean = np.log(time / median) / sigma, median * np.exp(sigma**2 / 2)
        return scipy.special.ndtr(score), mean * scipy.special.ndtr(score - sigma)

    def surprisal(self, median: Floats, sigma: Floats, time: Floats) -> Floats:
        return -scipy.special.log_ndtr(np.log(time / median) / sigma)

    def quantile(self, median: Floats, sigma: Floats, lower: Floats, upper: Floats) -> Floats:
        score = np.copysign(scipy.special.ndtri(np.minimum(lower, upper)), lower - upper)
        return median * np.exp(score * sigma)


class Pareto:
    def below(self, shape: Floats, minimum: Floats, time: Floats) -> tuple[Floats, Floats]:
        reach, fall = np.log(np.maximum(time / minimum, 1)), shape - 1
        integral = np.where(fall == 0, reach, -np.expm1(-fall * reach) / fall)
        return -np.expm1(-shape * reach), shape * minimum * integral

    def surprisal(self, shape: Floats, minimum: Floats, time: Floats) -> Floats:
        return _hazard_surprisal(shape * np.log(np.maximum(time / minimum, 1)))

    def quantile(self, shape: Floats, minimum: Floats, lower: Floats, upper: Floats) -> Floats:
        return minimum * np.exp(_hazard(lower, upper) / shape)


class Pert:
    """A beta distribution from low to high, whose shapes add up to 6."""

    def __init__(self, tables: Sequence[Distribution]) -> None:
        self._points = np.array([t.values if t.kind == Kind.PERT else (0, 0, 0) for t in tables])

    def _beta(self, place: Floats, scale: Floats) -> tuple[Floats, Floats, Floats]:
        """Its start, its width and its first shape."""
        low, mode, high = (column[place.astype(np.intp)] for column in self._points.T)
        return low * scale, (high - low) * scale, 1 + 4 * (mode - low) / (high - low)

    def below(self, place: Floats, scale: Floats, time: Floats) -> tuple[Floats, Floats]:
        low, width, a = self._beta(place, scale)
        part = np.clip((time - low) / width, 0, 1)
        chance = scipy.special.betainc(a, 6 - a, part)
        return chance, low * chance + width * a / 6 * scipy.special.betainc(a + 1, 6 - a, part)

    def surprisal(self, place: Floats, scale: Floats, time: Floats) -> Floats:
        low, width, a = self._beta(place, scale)
        part = np.clip((time - low) / width, 0, 1)
        return _hazard(
            scipy.special.betainc(6 - a, a, 1 - part), scipy.special.betainc(a, 6 - a, part)
        )

    def quantile(self, place: Floats, scale: Floats, lower: Floats, upper: Floats) -> Floats:
        low, width, a = self._beta(place, scale)
        a = np.where(upper < lower, 6 - a, a)
        part = scipy.special.betaincinv(a, 6 - a, np.minimum(lower, upper))
        return low + width * np.where(upper < lower, 1 - part, part)


class Quantiles:
    def __init__(self, tables: Sequence[Distribution]) -> None:
        self._tables = tables

    def _each(self, place: Floats, like: Floats) -> Iterator[tuple[Flags, Floats, Floats]]:
        """Where in an array `like` this each table applies, with its values and their chances."""
        for index in np.unique(place):
            table = self._tables[int(index)]
            rows = np.broadcast_to(place == index, like.shape)
            yield rows, np.array(table.values), np.append(table.probs[:-1], 1)

    def below(self, place: Floats, scale: Floats, time: Floats) -> tuple[Floats, Floats]:
        time = time / scale
        chance, moment = np.empty((2, *time.shape))
        for rows, values, chances in self._each(place, time):
            end = time[rows].clip(values[0], values[-1])
            last = np.searchsorted(values, end, "right") - 1
            moments = np.append(0, np.cumsum(np.diff(chances) * (values[:-1] + values[1:]) / 2))
            chance[rows] = np.interp(end, values, chances)
            moment[rows] = moments[last] + (chance[rows] - chances[last]) * (values[last] + end) / 2
        return chance, moment * scale

    def surprisal(self, place: Floats, scale: Floats, time: Floats) -> Floats:
        return -np.log(self.below(place, scale, time)[0])

    def quantile(self, place: Floats, scale: Floats, lower: Floats, upper: Floats) -> Floats:
        times = np.empty(lower.shape)
        for rows, values, chances in self._each(place, lower):
            times[rows] = np.interp(lower[rows], chances, values)
        return times * scale


def family_of(kind: int, tables: Sequence[Distribution]) -> Family | None:
    """None unless the kind is continuous. For a table, `first` is its place in `tables`."""
    if kind >= Kind.PERT:
        return Pert(tables) if kind == Kind.PERT else Quantiles(tables)
    return _FORMULAS.get(kind)


_FORMULAS: dict[int, Family] = {
    Kind.EXPONENTIAL: Exponential(),
    Kind.UNIFORM: Uniform(),
    Kind.GAMMA: Gamma(),
    Kind.WEIBULL: Weibull(),
    Kind.LOGNORMAL: Lognormal(),
    Kind.PARETO: Pareto(),
}
