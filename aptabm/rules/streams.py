"""Keyed random streams: records for kernels, and objects with the same methods for Python.

A stream has two sequences. `draw()` follows its distribution and `random()` is uniform.
"""

from typing import Any, NamedTuple

import numpy as np

from aptabm.rules.bits import STEP, mix, uniform
from aptabm.rules.jit import compiled_form_of, kernel, rule, tuple_method
from aptabm.rules.sampling import FIXED, UNIFORM, sample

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
    look_ahead(stream)


class Stream:
    """The same values as a STREAM record gives, fetched in blocks from the compiled sampler."""

    __slots__ = ("_coins", "_draws", "_fixed")

    def __init__(self, *record: Any) -> None:
        *shape, counter, coin, _ = record
        self._draws = _Block(shape, counter)
        self._coins = _Block((UNIFORM, 0.0, 1.0, 0), coin)
        self.reshape(shape)

    def draw(self) -> float:
        if self._fixed is not None:
            return self._fixed
        return (self._draws.values or self._draws.refill()).pop()

    def random(self) -> float:
        return (self._coins.values or self._coins.refill()).pop()

    def reshape(self, shape: Any) -> None:
        """Follow another distribution from the same position."""
        self._fixed = shape[1] if shape[0] == FIXED else None
        self._draws = _Block(shape, self._draws.counter_at(-len(self._draws.values)))


def draws_of(stream: Any) -> Any:
    """A stream as strategies get it, with the methods `draw` and `random`."""
    return stream


draw, random = Stream.draw, Stream.random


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


class _Block:
    """The values before `counter` that are not used yet, the next one last."""

    __slots__ = ("counter", "shape", "size", "values")

    def __init__(self, shape: Any, counter: int) -> None:
        self.shape, self.counter, self.size = shape, counter, 8
        self.values: list[float] = []

    def counter_at(self, offset: int) -> int:
        return (self.counter + offset * int(STEP)) % 2**64

    def refill(self) -> list[float]:
        self.size = min(2 * self.size, 128)  # a short run should not pay for a long block
        block = np.empty(self.size)
        _fill_backwards(block, *self.shape, np.uint64(self.counter))
        self.counter, self.values = self.counter_at(self.size), block.tolist()
        return self.values


@kernel
def _fill_backwards(
    block: Any, kind: int, first: float, second: float, table: int, counter: Any
) -> None:
    for place in range(len(block) - 1, -1, -1):
        block[place] = sample(kind, first, second, table, counter)
        counter += STEP
