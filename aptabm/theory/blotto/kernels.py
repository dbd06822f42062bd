"""Recursions over the devices, indexed by the CPUs still to be placed.

Those that can take long work on a range of devices, so that Ctrl-C is seen between calls.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.compiling import compiled

# The product of two numbers above this is never subnormal, which would be slow.
NEGLIGIBLE = 1e-150
_STEPS_PER_CALL = 2e8

_vectorised = partial(compiled, fastmath={"reassoc", "contract"})


def blocks(devices: int, steps_per_device: int) -> Iterator[tuple[int, int]]:
    """Ranges of devices that each take a fraction of a second."""
    size = max(1, int(_STEPS_PER_CALL / steps_per_device))
    return ((first, min(first + size, devices)) for first in range(0, devices, size))


@compiled
def fill_best(gains: Floats, rows: Ints, best: Floats, rising: bool, first: int, last: int) -> None:
    """`best[i, s]` is the most that s CPUs gain on devices i and after.

    With `rising`, CPUs may be left over, so only the levels at which the gain rises are tried.
    """
    size = best.shape[1]
    for device in range(last - 1, first - 1, -1):
        gain, later = gains[rows[device]], best[device + 1]
        for left in range(size):
            best[device, left] = gain[0] + later[left]
        for level in range(1, min(len(gain), size)):
            here = gain[level]
            if rising and here <= gain[level - 1]:
                continue
            target = best[device, level:]
            for left in range(len(target)):
                target[left] = max(target[left], here + later[left])


@compiled
def trace_best(gains: Floats, rows: Ints, best: Floats, split: Ints) -> None:
    """Read a best split off the table. Of equally good levels it takes the lowest."""
    left = best.shape[1] - 1
    for device in range(len(split)):
        gain, later = gains[rows[device]], best[device + 1]
        level = 0
        while gain[level] + later[left - level] < best[device, left] - 1e-14:
            level += 1
        split[device] = level
        left -= level


@compiled
def _convolve(weights: Floats, source: Floats, target: Floats, low: int) -> float:
    """Fill `target` from `low` on, scaled to a largest entry of 1, and return that scale."""
    size = len(target)
    start, stop = 0, size
    while start < size and source[start] == 0:
        start += 1
    while stop > start and source[stop - 1] == 0:
        stop -= 1
    for place in range(size):
        target[place] = 0.0
    for level in range(len(weights)):
        weight, begin, end = weights[level], max(start, low - level), min(stop, size - level)
        if weight > 0 and begin < end:
            part, into = source[begin:end], target[begin + level : end + level]
            for place in range(len(part)):
                into[place] += weight * part[place]
    scale = NEGLIGIBLE
    for place in range(size):
        scale = max(scale, target[place])
    for place in range(size):
        share = target[place] / scale
        target[place] = share if share > NEGLIGIBLE else 0.0
    return scale


@compiled
def fill_tails(weights: Floats, tails: Floats, first: int, last: int) -> float:
    """`tails[i, s]` is in proportion to the weight of all ways to place s CPUs from device i on.

    Returns the logarithm of the factor by which these rows were scaled down.
    """
    budget, cap = tails.shape[1] - 1, weights.shape[1] - 1
    log_scale = 0.0
    for device in range(last - 1, first - 1, -1):
        low = max(0, budget - device * cap)
        log_scale += math.log(_convolve(weights[device], tails[device + 1], tails[device], low))
    return log_scale


@_vectorised
def sweep(
    weights: Floats,
    tails: Floats,
    heads: Floats,
    found: Floats,
    wanted: Floats,
    first: int,
    last: int,
) -> None:
    """Write each device's marginal to `found`; `heads` holds the weight of the CPUs placed so far.

    If `wanted` has rows, each device's weights are then refitted to give that marginal.
    """
    devices, width = weights.shape
    size = tails.shape[1]
    for device in range(first, last):
        head, mirrored, weight = heads[device % 2], heads[2], weights[device]
        start, stop = 0, size
        for place in range(size):
            mirrored[place] = tails[device + 1, size - 1 - place]
        while start < size and head[start] == 0:
            start += 1
        while stop > start and head[stop - 1] == 0:
            stop -= 1
        total = 0.0
        for level in range(width):
            others = 0.0
            if weight[level] > 0:
                placed, rest = head[start:stop], mirrored[start + level :]
                for place in range(min(len(placed), len(rest))):
                    others += placed[place] * rest[place]
            found[device, level] = weight[level] * others
            total += found[device, level]
        largest = NEGLIGIBLE
        for level in range(width):
            found[device, level] /= total
            if len(wanted) and found[device, level] > 0:
                # A bounded step keeps the weights finite when no split has these marginals.
                weight[level] *= min(wanted[device, level] / found[device, level], 1e3)
            largest = max(largest, weight[level])
        if len(wanted):
            for level in range(width):
                if weight[level] > 0:
                    weight[level] = max(weight[level] / largest, 1e-40)
        low = max(0, size - 1 - (devices - 1 - device) * (width - 1))
        _convolve(weight, head, heads[(device + 1) % 2], low)


@compiled
def draw_split(weights: Floats, tails: Floats, uniforms: Floats, split: Ints) -> None:
    """Draw device by device, each given the CPUs that are left."""
    left = tails.shape[1] - 1
    for device in range(len(split)):
        levels = min(weights.shape[1], left + 1)
        total = 0.0
        for level in range(levels):
            total += weights[device, level] * tails[device + 1, left - level]
        total *= uniforms[device]
        for level in range(levels):
            chance = weights[device, level] * tails[device + 1, left - level]
            if chance > 0:
                split[device] = level
                total -= chance
                if total < 0:
                    break
        left -= split[device]


@compiled
def tilt(log_weights: Floats, slope: float, chances: Floats) -> tuple[float, float]:
    """Rows of chances in proportion to exp(log weight + slope × level); their sum's two moments."""
    devices, width = log_weights.shape
    mean, variance = 0.0, 0.0
    for device in range(devices):
        peak = -np.inf
        for level in range(width):
            peak = max(peak, log_weights[device, level] + slope * level)
        total, first, second = 0.0, 0.0, 0.0
        for level in range(width):
            exponent = log_weights[device, level] + slope * level - peak
            weight = math.exp(exponent) if exponent > -300 else 0.0
            chances[device, level] = weight
            total += weight
            first += weight * level
            second += weight * level * level
        for level in range(width):
            chances[device, level] /= total
        mean += first / total
        variance += second / total - (first / total) ** 2
    return mean, variance
