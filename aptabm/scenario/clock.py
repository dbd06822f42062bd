"""The whole ticks in which simulated time is kept."""

import math
from decimal import Context, Decimal

# Every integer up to 16 divides this, and so do 10,000 and 86,400.
BASE_TICKS = 2_162_160_000
TICK_LIMIT = 2**59 - 1
_EXACT = Context(prec=40)  # digits enough for a float's 17 times a unit's 13


def ticks_per_unit(time_unit: float) -> int:
    """Enough ticks for four decimals, simple fractions and, where they fit, whole seconds."""
    ticks = math.lcm(BASE_TICKS, int(time_unit)) if time_unit.is_integer() else BASE_TICKS
    return ticks if ticks <= 10**12 else BASE_TICKS


def to_ticks(time: float, per_unit: int) -> int:
    """The tick nearest to a time as it was written in decimals. `never` is past every horizon."""
    if time == math.inf:
        return TICK_LIMIT
    return round(_EXACT.multiply(Decimal(repr(float(time))), per_unit))
