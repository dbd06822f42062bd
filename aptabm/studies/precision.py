"""Adding replications until a metric's interval is narrow enough."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from aptabm.errors import InputError, near_match
from aptabm.results.ledger import Ledger
from aptabm.results.metrics import METRICS

_FEWEST = 10  # a spread judged on fewer replications would often stop a run too early
_MAX_EVENTS = 1e13


@dataclass(frozen=True)
class Precision:
    """Stop when the 95% interval of `metric` reaches at most `half_width` either side."""

    half_width: float
    metric: str = "data_at_risk"
    max_replications: int = 10_000

    def __post_init__(self) -> None:
        if not self.half_width > 0:
            raise InputError(f"precision must be above 0, not {self.half_width}.")
        if self.metric not in METRICS:
            hint = near_match(self.metric, METRICS)
            raise InputError(f"precision: there is no metric {self.metric!r}.{hint}")
        if self.max_replications < 2:
            raise InputError("precision needs a cap of at least 2 replications.")

    @classmethod
    def of(cls, given: Precision | float | str | None, **cap: int) -> Precision:
        """From a half-width, or text such as `attack_rate=0.001`. None asks for nothing."""
        if isinstance(given, Precision):
            return given
        metric, _, width = str(math.inf if given is None else given).rpartition("=")
        try:
            half_width = float(width)
        except ValueError:
            raise InputError(
                f"precision must look like 0.001 or attack_rate=0.001: {given!r}"
            ) from None
        return cls(half_width, metric.strip() or cls.metric, **cap)

    def stages(self, ledger: Ledger) -> Iterator[range]:
        """The replications to run next, judged from those that the ledger has taken in."""
        scenario = ledger.scenario
        if self.half_width == math.inf:
            yield range(scenario.replications)
            return
        cap = min(self.max_replications, int(_MAX_EVENTS / max(scenario.expected_events, 1)))
        yield range(min(max(scenario.replications, _FEWEST), cap))
        while (reach := self._reach(ledger)) > self.half_width and ledger.replications < cap:
            # The interval narrows with the square root. Early spreads are rough, so grow by steps.
            growth = min(1.05 * min(reach / self.half_width, 2) ** 2, 4)
            yield range(ledger.replications, min(math.ceil(growth * ledger.replications), cap))

    def is_reached(self, ledger: Ledger) -> bool:
        return self.half_width == math.inf or self._reach(ledger) <= self.half_width

    def notes(self, ledger: Ledger) -> list[str]:
        if self.is_reached(ledger):
            return []
        return [
            f"`{self.metric}` is still known only to ±{self._reach(ledger):.2g}, not "
            f"±{self.half_width:g}, at the cap of {ledger.replications:,} replications."
        ]

    def _reach(self, ledger: Ledger) -> float:
        estimate = ledger.estimates()[self.metric]
        if estimate.mean is None:
            raise InputError(f"precision: `{self.metric}` is undefined in this scenario.")
        return math.inf if estimate.ci_high is None else estimate.ci_high - estimate.mean
