"""A user's timing strategy in Python, and the checks on what it answers."""

import math
from functools import cached_property, partial
from itertools import pairwise
from numbers import Real
from typing import Any

from aptabm.arrays import Ints
from aptabm.errors import StrategyError, describe
from aptabm.rules.observations import HIDDEN, ScanSeen, WaitSeen
from aptabm.rules.requests import DO_AIM, Requests
from aptabm.scenario.resolved import LAST_SCAN
from aptabm.scenario.scenario import Scenario
from aptabm.strategies.protocol import fresh_copy
from aptabm.strategies.view import REQUESTS, Draws, ScanObservation, WaitObservation, neighbours

# A strategy is stopped if, at the pace of its last `PACE_MOVES` or more, it would need over
# `MAX_MOVES` to reach the horizon. That would take Python a day.
PACE_MOVES, MAX_MOVES = 20_000, 1e10
UNDECLARED_AIM = "to call `request_launch` from outside its methods, declare `aims = True`"
_NUMBERS: Any = (float, Real)  # the first is the usual case, and far quicker to test


class Own:
    """A user's object as every replication finds it, and the scenario that it plays."""

    def __init__(self, strategy: Any, scenario: Scenario) -> None:
        self.strategy, self.scenario = strategy, scenario

    @cached_property
    def facts(self) -> list[tuple[Any, ...]]:
        """Each device's id, type, data and neighbours."""
        fleet = self.scenario.fleet
        rows, bounds = neighbours(self.scenario.links, len(fleet))
        ids = fleet.id[rows].tolist()
        near = [tuple(ids[start:stop]) for start, stop in pairwise(bounds.tolist())]
        return list(zip(fleet.id, fleet.type, fleet.data.tolist(), near, strict=True))


class OwnStrategy:
    """Stands between the rules and a fresh copy of a user's object."""

    def __init__(self, own: Own, rows: Ints, requests: Requests) -> None:
        self.strategy, self._facts, scenario = fresh_copy(own.strategy), own.facts, own.scenario

        def request(order: int, device: str) -> None:
            if order == DO_AIM and not scenario.attacker.traits.aims:
                raise StrategyError(UNDECLARED_AIM)
            requests.add(scenario.row(device), order)

        self._after_scans, self._before_waits = (
            [partial(request, order) for order in REQUESTS[seen].values()]
            for seen in (ScanSeen, WaitSeen)
        )
        # Any other attacker waits for scans, so it cannot launch faster than they come.
        self._sets_own_pace = (scenario.conditions.sees[rows] >= LAST_SCAN).tolist()
        self._horizon, self._moves_judged = scenario.horizon, PACE_MOVES + 10 * len(rows)
        self._counted_since, self._moves = 0.0, 0

    def next_interval(self, seen: ScanSeen, stream: Any) -> float:
        shown = ScanObservation._make((*self._facts[seen.row], *self._after_scans, *seen[HIDDEN:]))
        interval = self._ask("next_interval", shown, stream)
        if interval == 0:
            raise self._error(shown, "returned a scan interval of 0")
        self._check_pace(shown, interval)
        return interval

    def next_wait(self, seen: WaitSeen, stream: Any) -> float:
        wait = self._ask("next_wait", shown := self._to_attacker(seen), stream)
        if self._sets_own_pace[seen.slot]:
            self._check_pace(shown, wait)
        return wait

    def on_breach(self, seen: WaitSeen, stream: Any) -> None:
        if hasattr(self.strategy, "on_breach"):
            self._call("on_breach", self._to_attacker(seen), stream)

    def _to_attacker(self, seen: WaitSeen) -> Any:
        return WaitObservation._make((*self._facts[seen.row], *self._before_waits, *seen[HIDDEN:]))

    def _call(self, method: str, seen: Any, stream: Any) -> Any:
        try:
            return getattr(self.strategy, method)(seen, Draws(stream))
        except (Exception, SystemExit) as error:
            raise self._error(seen, f"raised {describe(error)}") from error

    def _ask(self, method: str, seen: Any, stream: Any) -> float:
        gap = self._call(method, seen, stream)
        if isinstance(gap, bool) or not isinstance(gap, _NUMBERS) or not gap >= 0:
            wanted = "a number of time units that is not negative (math.inf for never)"
            if gap != gap and math.isnan(seen.interval):
                wanted += ". `seen.interval` is NaN unless the attacker has `sees: every_scan`"
            raise self._error(seen, f"returned {gap!r:.60} from {method}, not {wanted}")
        return float(gap) if gap < 1e300 else math.inf

    def _check_pace(self, seen: Any, gap: float) -> None:
        """Stop a strategy whose latest moves brought the horizon hardly any nearer."""
        self._moves += 1
        if self._moves < self._moves_judged:
            return
        advance, remaining = seen.now - self._counted_since, self._horizon - seen.now
        if advance * MAX_MOVES >= remaining * self._moves:
            self._counted_since, self._moves = seen.now, 0
        elif gap * MAX_MOVES < remaining * self._moves_judged:  # or another device is to blame
            raise self._error(
                seen,
                f"returned {gap:.3g}, and its last {self._moves:,} moves took {advance:.3g} time "
                "units in all, so the run would never finish. Give its gaps a lower limit",
            )

    def _error(self, seen: Any, cause: str) -> StrategyError:
        name = type(self.strategy).__name__
        return StrategyError(f"{name}, on device {seen.device!r} at time {seen.now:g}, {cause}.")
