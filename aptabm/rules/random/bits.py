"""From a 64-bit counter to a uniform, exponential or normal value."""

import math
from typing import Any

import numpy as np

from aptabm.rules.jit import keep_out_of_line, rarely, rule, subroutine

STEP = np.uint64(0x9E3779B97F4A7C15)


@rule
def mix(bits: Any) -> Any:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@rule
def uniform(counter: Any) -> float:
    """Strictly between 0 and 1."""
    return (np.int64(mix(counter) >> np.uint64(12)) + 0.5) * 2.0**-52


@rule
def exponential(counter: Any) -> float:
    return _ziggurat(mix(counter), False)


@rule
def normal(counter: Any) -> float:
    bits = mix(counter)
    return _ziggurat(bits, True) * (np.int64((bits >> np.uint64(7)) & np.uint64(2)) - 1)


def _layers(edge: float, tail: float, power: int) -> list[float]:
    """The widths of 256 layers of equal area under exp(−x^power / power), from the base up."""
    height = math.exp(-(edge**power) / power)
    area = edge * height + tail
    widths = [area / height, edge]
    while len(widths) < 256:
        height += area / widths[-1]
        widths.append((-power * math.log(height)) ** (1 / power))
    return [*widths, 0.0]


# Where the tails begin, for 256 layers: from Marsaglia and Tsang (2000).
_EXPONENTIAL_EDGE, _NORMAL_EDGE = 7.69711747013105, 3.6541528853610088
_WIDTHS = np.array(
    [
        _layers(_EXPONENTIAL_EDGE, math.exp(-_EXPONENTIAL_EDGE), 1),
        _layers(_NORMAL_EDGE, math.sqrt(math.pi / 2) * math.erfc(_NORMAL_EDGE / math.sqrt(2)), 2),
    ]
)
_HEIGHTS = np.exp([-_WIDTHS[0], -(_WIDTHS[1] ** 2) / 2])
# A point along a layer is a 53-bit integer. Below `_INNER`, it lies under the next layer too.
_STEPS, _INNER = _WIDTHS / 2**53, (_WIDTHS[:, 1:] / _WIDTHS[:, :-1] * 2**53).astype(np.int64) - 2


@rule
def _ziggurat(bits: Any, is_normal: bool) -> float:
    """Pick a layer and a point along it. Nearly always that lies plainly under the curve."""
    layer, along = np.int64(bits & np.uint64(255)), np.int64(bits >> np.uint64(11))
    if along < _INNER[int(is_normal), layer]:
        return along * _STEPS[int(is_normal), layer]
    rarely()
    return _at_the_edge(bits, is_normal)


@subroutine
def _at_the_edge(bits: Any, is_normal: bool) -> float:
    """Retries run on a side stream, so that every value takes one position in its own."""
    keep_out_of_line()
    side = bits
    while True:
        layer = np.int64(bits & np.uint64(255))
        x = np.int64(bits >> np.uint64(11)) * _STEPS[int(is_normal), layer]
        inner = _WIDTHS[int(is_normal), layer + 1]
        side += STEP + STEP
        if x < inner:
            return x
        if layer == 0:
            return _normal_tail(side) if is_normal else inner - math.log(uniform(side))
        low, high = _HEIGHTS[int(is_normal), layer], _HEIGHTS[int(is_normal), layer + 1]
        if low + uniform(side) * (high - low) < math.exp(-x * x / 2 if is_normal else -x):
            return x
        bits = mix(side + STEP)


@rule
def _normal_tail(side: Any) -> float:
    while True:
        beyond = -math.log(uniform(side)) / _NORMAL_EDGE
        if -2 * math.log(uniform(side + STEP)) > beyond * beyond:
            return _NORMAL_EDGE + beyond
        side += STEP + STEP
