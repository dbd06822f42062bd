"""Counter-based sampling: a value is a pure function of a distribution and a 64-bit counter."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from aptabm.rules.jit import rule, subroutine
from aptabm.scenario.distributions import Distribution, Kind

FIXED, EXPONENTIAL, UNIFORM = int(Kind.FIXED), int(Kind.EXPONENTIAL), int(Kind.UNIFORM)
GAMMA, WEIBULL, LOGNORMAL = int(Kind.GAMMA), int(Kind.WEIBULL), int(Kind.LOGNORMAL)

STEP = np.uint64(0x9E3779B97F4A7C15)


@rule
def mix(bits: Any) -> Any:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@rule
def uniform(counter: Any) -> Any:
    """Strictly between 0 and 1."""
    return (np.int64(mix(counter) >> np.uint64(12)) + 0.5) * 2.0**-52


@rule
def sample(kind: int, first: float, second: float, table: int, counter: Any) -> float:
    """For a table, `table` is the address of its `packed` array and `second` its size."""
    if kind == EXPONENTIAL:
        return -first * math.log(uniform(counter))
    return _sample_other(kind, first, second, table, counter)


def packed(table: Distribution) -> Any:
    """A table's cumulative chances, then its values."""
    return np.concatenate([np.cumsum(table.probs), table.values])


@rule
def pick(cumulative: Any, start: int, stop: int, spot: float) -> int:
    """The first place from `start` whose entry exceeds `spot`, or the last before `stop`."""
    count = stop - start
    while count > 1:  # written so that it compiles without a branch to mispredict
        half = count >> 1
        start += half * int(cumulative[start + half - 1] <= spot)
        count -= half
    return start


@subroutine
def _sample_other(kind: int, first: float, second: float, table: int, counter: Any) -> float:
    if kind == FIXED:
        return first
    if kind == UNIFORM:
        return first + (second - first) * uniform(counter)
    if kind == WEIBULL:
        return second * math.exp(math.log(-math.log(uniform(counter))) / first)
    if kind == LOGNORMAL:
        return first * math.exp(second * _normal(counter))
    if kind == GAMMA:
        return second * _gamma(first, mix(counter))
    size = int(second)
    entries = _pointer(table)
    return entries[size + pick(entries, 0, size, uniform(counter))]


@rule
def _normal(counter: Any) -> float:
    """Marsaglia's polar method. Its retries run on a side stream, so it takes one position."""
    side = mix(counter)
    while True:
        x, y = 2 * uniform(side) - 1, 2 * uniform(side + STEP) - 1
        square = x * x + y * y
        if square < 1:
            return x * math.sqrt(-2 * math.log(square) / square)
        side += STEP + STEP


@rule
def _gamma(shape: float, side: Any) -> float:
    """Marsaglia and Tsang (2000), with scale 1."""
    boost = 1.0
    if shape < 1:
        boost = math.exp(math.log(uniform(side)) / shape)
        shape += 1
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        side += STEP + STEP
        x, u = _normal(side), uniform(side - STEP)
        root = 1 + c * x
        v, square = root * root * root, x * x
        if root > 0 and (
            u < 1 - 0.0331 * square * square or math.log(u) < square / 2 + d * (1 - v + math.log(v))
        ):
            return boost * d * v


@intrinsic
def _pointer(typing_context: Any, address: Any) -> Any:
    """A record cannot hold an array, so a stream holds the address of its table."""
    pointer = types.CPointer(types.float64)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return pointer(address), generate
