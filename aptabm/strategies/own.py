"""A user's timing strategy: what it is shown, and the checks on what it answers."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from statistics import NormalDist
from typing import Any, NamedTuple, TypeVar

import numpy as np

from aptabm.errors import StrategyError, describe
from aptabm.rules.observations import ScanSeen, WaitSeen
from aptabm.rules.requests import DO_SCAN, Requests
from aptabm.scenario.parts import LAST_SCAN
from aptabm.scenario.scenario import Scenario
from aptabm.strategies.plugins import fresh_copy

Item = TypeVar("Item")

# The pace is judged over laps of at least `_LAP` moves. `_MAX_MOVES` would take Python a day.
_LAP, _MAX_MOVES = 20_000, 1e10
_NUMBERS: Any = (float, Real)  # the first is the usual case, and far quicker to test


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
    cpus: int  # on this device in a race, which speed up its interval; otherwise 1
    detection: float  # the chance that a scan of this device finds a breach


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
    cpus: int  # on this device in a race; otherwise 1
    opponent_cpus: int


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

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        return loc + scale * NormalDist().inv_cdf(self.random())

    def integers(self, low: int, high: int | None = None) -> int:
        return self.choice(range(low) if high is None else range(low, high))

    def choice(self, items: Sequence[Item], p: Sequence[float] | None = None) -> Item:
        if p is None:
            return items[int(self.random() * len(items))]
        cumulative = np.cumsum(p)
        if len(p) != len(items) or min(p) < 0 or not abs(cumulative[-1] - 1) < 1e-6:
            raise ValueError("p must hold a chance for each item, and add up to 1")
        return items[int(cumulative.searchsorted(self.random() * cumulative[-1], "right"))]


class OwnStrategy:
    """Stands between the rules and a fresh copy of a user's object."""

    def __init__(self, strategy: Any, scenario: Scenario, rows: Any, requests: Requests) -> None:
        self.strategy = fresh_copy(strategy)
        self._request_scan = lambda device: requests.add(scenario.row(device), DO_SCAN)
        fleet, links = scenario.fleet, scenario.links
        neighbours: list[dict[str, None]] = [{} for _ in fleet.id]
        for source, target in zip(links.source.tolist(), links.target.tolist(), strict=True):
            neighbours[source][fleet.id[target]] = neighbours[target][fleet.id[source]] = None
        self._facts = [
            (fleet.id[row], fleet.type[row], float(fleet.data[row]), tuple(neighbours[row]))
            for row in rows.tolist()
        ]
        # Any other attacker waits for scans, so it cannot launch faster than they come.
        self._sets_own_pace = (scenario.habits.sees[rows] >= LAST_SCAN).tolist()
        self._horizon, self._lap = scenario.horizon, _LAP + 10 * len(rows)
        self._lap_start, self._moves = 0.0, 0

    def next_interval(self, seen: ScanSeen, stream: Any) -> float:
        shown = ScanObservation._make((*self._facts[seen.slot], self._request_scan, *seen[3:]))
        interval = self._ask("next_interval", shown, stream)
        if interval == 0:
            raise self._error(shown, "returned a scan interval of 0")
        self._check_pace(shown, interval)
        return interval

    def next_wait(self, seen: WaitSeen, stream: Any) -> float:
        shown = WaitObservation._make((*self._facts[seen.slot], *seen[3:]))
        wait = self._ask("next_wait", shown, stream)
        if self._sets_own_pace[seen.slot]:
            self._check_pace(shown, wait)
        return wait

    def _ask(self, method: str, seen: Any, stream: Any) -> float:
        try:
            gap: Any = getattr(self.strategy, method)(seen, Draws(stream))
        except (Exception, SystemExit) as error:
            raise self._error(seen, f"raised {describe(error)}") from error
        if isinstance(gap, bool) or not isinstance(gap, _NUMBERS) or not gap >= 0:
            wanted = "a number of time units that is not negative (math.inf for never)"
            if gap != gap and math.isnan(seen.interval):
                wanted += ". `seen.interval` is NaN unless the attacker has `sees: every_scan`"
            raise self._error(seen, f"returned {gap!r:.60} from {method}, not {wanted}")
        return float(gap) if gap < 1e300 else math.inf

    def _check_pace(self, seen: Any, gap: float) -> None:
        """Stop a strategy whose latest lap of moves brought the horizon hardly any nearer."""
        self._moves += 1
        if self._moves < self._lap:
            return
        advance, remaining = seen.now - self._lap_start, self._horizon - seen.now
        if advance * _MAX_MOVES >= remaining * self._moves:
            self._lap_start, self._moves = seen.now, 0
        elif gap * _MAX_MOVES < remaining * self._lap:  # otherwise another device is to blame
            raise self._error(
                seen,
                f"returned {gap:.3g}, and its last {self._moves:,} moves took {advance:.3g} time "
                "units in all, so the run would never finish. Give its gaps a lower limit",
            )

    def _error(self, seen: Any, cause: str) -> StrategyError:
        name = type(self.strategy).__name__
        return StrategyError(f"{name}, on device {seen.device!r} at time {seen.now:g}, {cause}.")
