"""Keyed random streams: records for kernels, and objects with the same methods for Python.

A stream has two sequences. `draw()` follows its distribution and `random()` is uniform.
"""

from typing import Any, NamedTuple

import numpy as np

from aptabm.rules.jit import compiled_form_of, kernel, rule, tuple_method
from aptabm.rules.random.bits import STEP, mix, uniform
from aptabm.rules.random.sampling import FIXED, UNIFORM, sample, steady_remainder

SHAPE = [("kind", np.int64), ("first", float), ("second", float), ("table", np.int64)]
STREAM = np.dtype([*SHAPE, ("counter", np.uint64), ("coin", np.uint64), ("ahead", float)])


@rule
def look_ahead(stream: Any) -> None:
    """Sample the value at the stream's position, as its distribution now stands."""
    stream.ahead = sample(stream.kind, stream.first, stream.second, stream.table, stream.counter)


@rule
def seed(stream: Any, key: Any, purpose: int) -> None:
    stream.counter = mix(key + STEP * np.uint64(2 * purpose + 1))
    stream.coin = mix(key + STEP * np.uint64(2 * purpose + 2))
    stream.ahead = stream.first
    if stream.kind != FIXED:
        look_ahead(stream)


class Stream:
    """The same values as a STREAM record gives, fetched in blocks from the compiled sampler."""

    # A block holds the values before its counter that are not used yet, the next one last.
    __slots__ = ("_block_size", "_coin", "_coins", "_counter", "_draws", "_fixed", "_shape")

    def __init__(self, *record: Any) -> None:
        self._counter, self._coin = record[len(SHAPE) : len(SHAPE) + 2]
        self._draws: Any = ()
        self._coins: Any = ()
        self._block_size = 8
        self.reshape(record[: len(SHAPE)])

    def draw(self) -> float:
        if self._fixed is not None:
            return self._fixed
        if not self._draws:
            self._draws, self._counter = self._fetch(self._shape, self._counter)
        return self._draws.pop()

    def random(self) -> float:
        if not self._coins:
            self._coins, self._coin = self._fetch((UNIFORM, 0.0, 1.0, 0), self._coin)
        return self._coins.pop()

    def remainder(self, gap: float, phase: float) -> float:
        """See `steady_remainder`. It takes no position in either sequence."""
        coin = np.uint64(_moved(self._coin, -len(self._coins)))
        return _remainder_of(*self._shape, coin, gap, phase)

    def reshape(self, shape: tuple[Any, ...]) -> None:
        """Follow another distribution from the same position."""
        self._shape, self._fixed = shape, shape[1] if shape[0] == FIXED else None
        if self._draws:
            self._draws, self._counter = (), _moved(self._counter, -len(self._draws))

    def _fetch(self, shape: tuple[Any, ...], counter: int) -> tuple[list[float], int]:
        self._block_size = min(2 * self._block_size, 64)  # a short run should not pay for more
        block = np.empty(self._block_size)
        _fill_backwards(block, *shape, np.uint64(counter))
        return block.tolist(), _moved(counter, len(block))


def draws_of(stream: Any) -> Any:
    """A stream as strategies get it, with the methods `draw` and `random`."""
    return stream


draw, random, remainder = Stream.draw, Stream.random, Stream.remainder


@compiled_form_of(draw)
def _draw(stream: Any) -> float:
    # Sampling one value ahead lets the processor overlap it with the events in between.
    value = stream.ahead
    if stream.kind != FIXED:
        stream.counter += STEP
        look_ahead(stream)
    return value


@compiled_form_of(random)
def _random(stream: Any) -> float:
    value = uniform(stream.coin)
    stream.coin += STEP
    return value


@compiled_form_of(remainder)
def _remainder(stream: Any, gap: float, phase: float) -> float:
    side = mix(~stream.coin)
    return steady_remainder(
        stream.kind, stream.first, stream.second, stream.table, side, gap, phase
    )


@compiled_form_of(draws_of)
def _draws_of(stream: Any) -> Any:
    return RecordDraws(stream)


class RecordDraws(NamedTuple):
    """A record cannot have methods, but a tuple that holds one can."""

    stream: Any

    def draw(self) -> float:
        return draw(self.stream)

    def random(self) -> float:
        return random(self.stream)


tuple_method("draw", 0)
tuple_method("random", 0)


def _moved(counter: int, positions: int) -> int:
    return (counter + positions * int(STEP)) % 2**64


@kernel
def _remainder_of(
    kind: int, first: float, second: float, table: int, coin: Any, gap: float, phase: float
) -> float:
    return steady_remainder(kind, first, second, table, mix(~coin), gap, phase)


@kernel
def _fill_backwards(
    block: Any, kind: int, first: float, second: float, table: int, counter: Any
) -> None:
    for place in range(len(block) - 1, -1, -1):
        block[place] = sample(kind, first, second, table, counter)
        counter += STEP
