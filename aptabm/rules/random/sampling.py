"""Counter-based sampling: a value is a pure function of a distribution and a 64-bit counter."""

import math
from typing import Any

import numpy as np

from aptabm.rules.jit import floats_at, keep_out_of_line, rule, subroutine
from aptabm.rules.random.bits import STEP, exponential, mix, normal, uniform
from aptabm.scenario.distributions import Distribution, Kind

FIXED, EXPONENTIAL, UNIFORM = int(Kind.FIXED), int(Kind.EXPONENTIAL), int(Kind.UNIFORM)
GAMMA, WEIBULL, LOGNORMAL = int(Kind.GAMMA), int(Kind.WEIBULL), int(Kind.LOGNORMAL)
PARETO, PERT, QUANTILES = int(Kind.PARETO), int(Kind.PERT), int(Kind.QUANTILES)
_ROW_BYTES = 24  # of an alias table


@rule
def sample(kind: int, first: float, second: float, table: int, counter: Any) -> float:
    """For a table, `table` is the address of its `packed` array and `second` its size."""
    if kind == EXPONENTIAL:
        return first * exponential(counter)
    return _sample_other(kind, first, second, table, counter)


def packed(table: Distribution) -> Any:
    """A table as the samplers read it, and after it what they need for length-biased draws."""
    if table.kind == Kind.PERT:
        return np.array(table.values, float)
    if table.kind == Kind.QUANTILES:
        values = np.array(table.values)
        sums = np.append(0, np.cumsum(np.diff(table.probs) * (values[:-1] + values[1:])))
        return np.concatenate([values, table.probs[:-1], [1], sums / sums[-1]])
    lengths = np.multiply(table.probs, table.values)
    biased = lengths if lengths.sum() < math.inf else table.probs  # `never` has no steady state
    return np.vstack([_alias_table(table.values, weights) for weights in (table.probs, biased)])


def _alias_table(values: tuple[float, ...], weights: Any) -> Any:
    """Walker's: per outcome a threshold, the value below it and the value above."""
    shares = (np.array(weights) * (len(weights) / sum(weights))).tolist()
    aliases = list(values)
    small = [place for place, share in enumerate(shares) if share < 1]
    large = [place for place, share in enumerate(shares) if share >= 1]
    while small and large:
        taker, giver = small.pop(), large.pop()
        aliases[taker] = values[giver]
        shares[giver] -= 1 - shares[taker]
        (small if shares[giver] < 1 else large).append(giver)
    return np.column_stack([shares, values, aliases])


@subroutine
def steady_remainder(
    kind: int, first: float, second: float, table: int, counter: Any, gap: float, phase: float
) -> float:
    """The time from a random moment to the next move, given a plain `gap` and a uniform `phase`.

    That moment falls in a long gap more often than in a short one, in proportion to its length.
    """
    keep_out_of_line()
    if kind == EXPONENTIAL:
        return gap
    if kind == UNIFORM:
        gap = math.sqrt(first * first + (second * second - first * first) * uniform(counter))
    elif kind == GAMMA:
        gap = second * _gamma(first + 1, counter)
    elif kind == WEIBULL:
        gap = second * _gamma(1 + 1 / first, counter) ** (1 / first)
    elif kind == LOGNORMAL:
        gap *= math.exp(second * second)
    elif kind == PARETO:
        if first > 1:  # with an infinite mean there is no steady state
            gap = second * math.exp(exponential(counter) / (first - 1))
    elif kind == PERT:
        gap = _pert(table, counter)
        while uniform(counter - STEP) * floats_at(table)[2] > gap:
            counter += STEP + STEP
            gap = _pert(table, counter)
    elif kind == QUANTILES:
        low, high, part = _between_quantiles(table, int(second), 2, counter)
        gap = math.sqrt(low * low + (high * high - low * low) * part)
    elif kind != FIXED:
        gap = _sample_other(kind, first, second, table + int(second) * _ROW_BYTES, counter)
    return gap * phase


@rule
def pick(cumulative: Any, start: int, stop: int, spot: float) -> int:
    """The first place from `start` whose entry exceeds `spot`, or the last before `stop`."""
    count = stop - start
    while count > 1:
        half = count >> 1
        if cumulative[start + half - 1] <= spot:
            start += half
        count -= half
    return start


@subroutine
def _sample_other(kind: int, first: float, second: float, table: int, counter: Any) -> float:
    keep_out_of_line()
    if kind == FIXED:
        return first
    if kind == UNIFORM:
        return first + (second - first) * uniform(counter)
    if kind == WEIBULL:
        return second * math.exp(math.log(exponential(counter)) / first)
    if kind == LOGNORMAL:
        return first * math.exp(second * normal(counter))
    if kind == GAMMA:
        return second * _gamma(first, mix(counter))
    if kind == PARETO:
        return second * math.exp(exponential(counter) / first)
    if kind == PERT:
        return _pert(table, counter)
    if kind == QUANTILES:
        low, high, part = _between_quantiles(table, int(second), 1, counter)
        return low + (high - low) * part
    spot, entries = second * uniform(counter), floats_at(table)
    place = int(spot)
    return entries[3 * place + 1 + int(spot - place >= entries[3 * place])]


@subroutine
def _pert(table: int, counter: Any) -> float:
    keep_out_of_line()
    points = floats_at(table)
    low, width = points[0], points[2] - points[0]
    shape, side = 1 + 4 * (points[1] - low) / width, mix(counter)
    rising, falling = _gamma(shape, side), _gamma(6 - shape, mix(side))
    return low + width * rising / (rising + falling)


@rule
def _between_quantiles(table: int, size: int, row: int, counter: Any) -> tuple[float, float, float]:
    """Two neighbouring values, picked by a row of cumulative chances, and a uniform part."""
    entries, spot, start = floats_at(table), uniform(counter), row * size
    place = pick(entries, start + 1, start + size, spot)
    part = (spot - entries[place - 1]) / (entries[place] - entries[place - 1])
    return entries[place - start - 1], entries[place - start], part


@rule
def _gamma(shape: float, side: Any) -> float:
    """Marsaglia and Tsang (2000), with scale 1."""
    boost = 1.0
    if shape < 1:
        boost = math.exp(-exponential(side) / shape)
        shape += 1
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        side += STEP + STEP
        x, u = normal(side), uniform(side - STEP)
        root = 1 + c * x
        v, square = root * root * root, x * x
        if root > 0 and (
            u < 1 - 0.0331 * square * square or math.log(u) < square / 2 + d * (1 - v + math.log(v))
        ):
            return boost * d * v
