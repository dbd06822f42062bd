"""Time in whole ticks, and countdowns whose pace the Blotto rounds can change."""

from dataclasses import dataclass

import numpy as np

from aptabm.rules.jit import rarely, rule
from aptabm.scenario.clock import TICK_LIMIT

NEVER = TICK_LIMIT
_FAR = float(NEVER + 1)


@dataclass(slots=True)
class Clock:
    """With `pace` CPUs, the work left at tick t is pace·(due − t) + rest."""

    due: int
    pace: int
    rest: int  # while it runs, what rounding up added, so at most 0; otherwise all that is left


CLOCK = np.dtype([(name, np.int64) for name in Clock.__annotations__])


@rule
def to_ticks(time: float, ticks_per_unit: float) -> int:
    ticks = time * ticks_per_unit + 0.5
    if ticks < _FAR:
        return int(ticks)
    rarely()
    return NEVER


@rule
def later(tick: int, delay: int) -> int:
    total = tick + delay
    if total < NEVER:
        return total
    rarely()
    return NEVER


@rule
def start(clock: Clock, now: int, work: int) -> None:
    """Count down `work`, in ticks at one CPU."""
    if clock.pace == 1:
        clock.due = later(now, work)
        return
    rarely()
    if clock.pace == 0 or work == NEVER:
        clock.due, clock.rest = NEVER, work
    else:
        ticks = -(-work // clock.pace)
        clock.due, clock.rest = later(now, ticks), work - ticks * clock.pace


@rule
def is_endless(clock: Clock) -> bool:
    """Whether the work is `never`, as opposed to merely stopped."""
    return clock.due == NEVER and (clock.pace != 0 or clock.rest == NEVER)


@rule
def change_pace(clock: Clock, now: int, pace: int) -> None:
    """Carry a running countdown's progress over to a new pace."""
    if is_endless(clock):
        work = NEVER
    elif clock.pace == 0:
        work = clock.rest
    else:
        work = clock.pace * (clock.due - now) + (clock.rest if clock.pace > 1 else 0)
    clock.pace = pace
    if clock.due > now:  # otherwise the work was done under the old pace
        start(clock, now, work)
