"""Helpers for working on many devices at once, in bounded memory."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from aptabm.arrays import Floats, Ints

BATCH = 200_000  # array entries worked on at once, which bounds memory


def distinct(*columns: NDArray) -> tuple[Ints, Ints]:
    """The first row of each group of equal rows, ascending, and the group of every row."""
    count = len(columns[0])
    varying = [c for c in columns if count and np.count_nonzero(c != c[0])]
    if not varying:
        return np.arange(min(count, 1)), np.zeros(count, np.intp)
    key = np.zeros(count, np.uint64)
    for column in varying:
        key ^= np.asarray(column, float).view(np.uint64)
        key *= np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(29)
    # The hash only brings equal rows together. They are then compared, so a collision is harmless.
    order = np.argsort(key)
    opens = np.append(True, key[order[1:]] != key[order[:-1]])
    if opens.all():
        return np.arange(count), np.arange(count)
    for column in varying:
        ordered = column[order]
        opens[1:] |= ordered[1:] != ordered[:-1]
    firsts = np.minimum.reduceat(order, np.flatnonzero(opens))
    ascending = np.argsort(firsts)
    rank = np.empty_like(ascending)
    rank[ascending] = np.arange(len(firsts))
    group = np.empty(count, np.intp)
    group[order] = rank[np.cumsum(opens) - 1]
    return firsts[ascending], group


def ragged(counts: Ints) -> tuple[Ints, Ints]:
    """For `counts[i]` items of each row i: every item's row, and its place within that row."""
    row = np.repeat(np.arange(len(counts)), counts)
    return row, np.arange(len(row)) - (np.cumsum(counts) - counts)[row]


def batches(sizes: Floats | Ints) -> Iterator[Ints]:
    """Runs of consecutive rows whose sizes add up to about `BATCH`."""
    if sizes.sum() > BATCH:
        starts = np.flatnonzero(np.diff((np.cumsum(sizes, dtype=float) - sizes) // BATCH)) + 1
        for start, end in pairwise([0, *starts, len(sizes)]):
            yield np.arange(start, end)
    elif len(sizes):
        yield np.arange(len(sizes))


def totals(row: Ints, values: Floats, count: int) -> Floats:
    """The sum of `values` for each of `count` rows."""
    return np.bincount(row, values, count).astype(float, copy=False)
