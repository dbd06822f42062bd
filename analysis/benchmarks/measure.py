"""What every benchmark shares: a row of the table, and a way to time a call."""

import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

Answer = TypeVar("Answer")


class Row(NamedTuple):
    """One measured ratio. `product` and `peer` are the figures behind it, with their units."""

    work: str
    product: str
    peer: str
    ratio: float
    must_reach: float | None = None
    aim: float | None = None
    lower_is_better: bool = False


def timed(
    work: Callable[[], Answer], repeats: int = 3, clock: Callable[[], float] = time.process_time
) -> tuple[float, Answer]:
    """The shortest of several timings in seconds, and the answer."""
    timings = []
    for _ in range(repeats):
        start = clock()
        answer = work()
        timings.append(clock() - start)
    return min(timings), answer
