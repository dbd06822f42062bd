"""A user's timing strategy: what it is shown, and the checks on what it answers."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from numbers import Real
from typing import Any, NamedTuple, TypeVar

import numpy as np

from aptabm.errors import StrategyError
from aptabm.rules.observations import ScanSeen, WaitSeen
from aptabm.scenario.scenario import Scenario

Item = TypeVar("Item")

# A strategy that asks this often in a row for a gap of under one tick would never finish.
_MAX_EMPTY_GAPS = 10_000


class ScanObservation(NamedTuple):
    """What a defender knows when it chooses a device's next interval, in time units."""

    device: str
    type: str
    data: float
    neighbours: tuple[str, ...]
    request_scan: Callable[[str], None]  # scan another device at this instant
    now: float
    cycle: int  # scans of this device so far
    interval: float  # its last choice; at first, the mean of the device's `scan_interval`
    elapsed: float  # how long the last cycle really took
    breached: bool  # the scan caught a breach
    attacked: bool  # the scan ended an unfinished attack
    breach_time: float  # y + z within the cycle; infinite after a clean scan
    utility: float  # of the last cycle, as far as the scan revealed it
    max_interval: float
    interval_gain: float


class WaitObservation(NamedTuple):
    """What an attacker knows when it chooses a wait. NaN stands for what it cannot see."""

    device: str
    type: str
    data: float
    neighbours: tuple[str, ...]
    now: float
    wait: float  # its last choice; at first, the mean of the device's `attack_wait`
    interval: float  # the defender's last, if it sees every scan
    last_scan: float  # when the latest scan ended, unless it sees nothing
    max_interval: float
    attack_cost: float


class Draws:
    """One player's random stream on one device. The method names are NumPy's."""

    __slots__ = ("draw", "random")

    def __init__(self, stream: Any) -> None:
        self.draw: Callable[[], float] = stream.draw  # from `scan_interval` or `attack_wait`
        self.random: Callable[[], float] = stream.random

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * self.random()

    def exponential(self, scale: float = 1.0) -> float:
        return -scale * math.log(self.random())

    def integers(self, low: int, high: int | None = None) -> int:
        return self.choice(range(low) if high is None else range(low, high))

    def choice(self, items: Sequence[Item], p: Sequence[float] | None = None) -> Item:
        if p is None:
            return items[int(self.random() * len(items))]
        cumulative = np.cumsum(p)
        return items[int(cumulative.searchsorted(self.random() * cumulative[-1], "right"))]


class OwnStrategy:
    """Stands between the rules and a fresh copy of a user's object."""

    def __init__(
        self, strategy: Any, scenario: Scenario, rows: Any, request_scan: Callable[[str], None]
    ) -> None:
        self.strategy, self._request_scan = deepcopy(strategy), request_scan
        self._scenario, self._empty_gaps = scenario, [0] * len(rows)
        fleet, links = scenario.fleet, scenario.links
        neighbours: list[dict[str, None]] = [{} for _ in rows]
        for source, target in zip(links.source.tolist(), links.target.tolist(), strict=True):
            neighbours[source][fleet.id[target]] = neighbours[target][fleet.id[source]] = None
        self._facts = [
            (fleet.id[row], fleet.type[row], float(fleet.data[row]), tuple(neighbours[row]))
            for row in rows.tolist()
        ]

    def next_interval(self, seen: ScanSeen, stream: Any) -> float:
        facts = self._facts[seen.slot]
        shown = ScanObservation._make((*facts, self._request_scan, *seen[2:]))
        return self._ask("next_interval", seen.slot, shown, stream)

    def next_wait(self, seen: WaitSeen, stream: Any) -> float:
        shown = WaitObservation._make((*self._facts[seen.slot], *seen[2:]))
        return self._ask("next_wait", seen.slot, shown, stream)

    def _ask(self, method: str, slot: int, seen: Any, stream: Any) -> float:
        try:
            gap = getattr(self.strategy, method)(seen, Draws(stream))
        except Exception as error:
            raise self._error(seen, f"raised {error!r}") from error
        if isinstance(gap, bool) or not isinstance(gap, float | Real) or not gap >= 0:
            wanted = "a number of time units that is not negative (math.inf for never)"
            raise self._error(seen, f"returned {gap!r:.60} from {method}, not {wanted}")
        if gap == 0 and method == "next_interval":
            raise self._error(seen, "returned a scan interval of 0")
        # An attacker who waits for scans cannot launch faster than they come.
        sets_own_pace = method == "next_interval" or math.isnan(seen.interval)
        is_empty = sets_own_pace and gap * self._scenario.ticks_per_unit < 1
        waits_for_evictions = method == "next_wait" and seen.last_scan == seen.now
        self._empty_gaps[slot] = (self._empty_gaps[slot] + 1) * (
            is_empty and not waits_for_evictions
        )
        if self._empty_gaps[slot] > _MAX_EMPTY_GAPS:
            raise self._error(seen, "keeps returning gaps of under one tick, so would never finish")
        return float(gap)

    def _error(self, seen: Any, cause: str) -> StrategyError:
        name = type(self.strategy).__name__
        return StrategyError(f"{name}, on device {seen.device!r} at time {seen.now:g}, {cause}.")
