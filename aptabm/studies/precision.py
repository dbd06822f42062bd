"""Adding replications until a metric's interval is narrow enough."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real

from aptabm.errors import InputError, near_match
from aptabm.results.ledger import Ledger
from aptabm.results.metrics import METRICS
from aptabm.scenario import limits

_FEWEST = 10  # a spread judged on fewer replications would often stop a run too early


def check_metric(name: str | None) -> None:
    if name is not None and name not in METRICS:
        hint = near_match(str(name), METRICS) or f" Choose from {', '.join(METRICS)}."
        raise InputError(f"There is no metric {name!r}.{hint}")


@dataclass(frozen=True)
class Precision:
    """Stop when the 95% interval of `metric` reaches at most `half_width` either side."""

    half_width: float
    metric: str = "data_at_risk"
    max_replications: int = 10_000

    def __post_init__(self) -> None:
        if not (isinstance(self.half_width, Real) and self.half_width > 0):
            raise InputError(f"precision must be a number above 0, not {self.half_width!r}.")
        check_metric(self.metric)
        if not isinstance(self.max_replications, Integral) or self.max_replications < 2:
            raise InputError("precision needs a cap that is a whole number of at least 2.")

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

    def stages(self, *ledgers: Ledger) -> Iterator[range]:
        """The replications to run next, judged from those that the ledgers have taken in."""
        least = ledgers[0].scenario.replications
        if self.half_width == math.inf:
            yield range(least)
            return
        events = max(ledger.scenario.expected_events for ledger in ledgers)
        cap = min(self.max_replications, int(limits.MAX_EVENTS / max(events, 1)))
        # A short first stage shows early whether the metric is defined at all.
        done, wanted = 0, _FEWEST
        while done < min(wanted, cap):
            yield range(done, done := min(wanted, cap))
            excess = max(map(self._reach, ledgers)) / self.half_width
            # The interval narrows with the square root. Early spreads are rough, so grow by steps.
            growth = min(1.05 * min(excess, 2) ** 2, 4) if excess > 1 else 1
            wanted = least if done < least else math.ceil(growth * done)

    def is_reached(self, ledger: Ledger) -> bool:
        return self.half_width == math.inf or self._reach(ledger) <= self.half_width

    def notes(self, *ledgers: Ledger) -> list[str]:
        if all(map(self.is_reached, ledgers)):
            return []
        return [
            f"`{self.metric}` is still known only to ±{max(map(self._reach, ledgers)):.2g}, not "
            f"±{self.half_width:g}, at the cap of {ledgers[0].replications:,} replications."
        ]

    def _reach(self, ledger: Ledger) -> float:
        estimates = ledger.estimates()
        estimate = estimates[self.metric]
        # A breach may yet come, and define `dwell_time`. Only a contest never has that metric.
        may_come = self.metric == "dwell_time" and estimates["protection_level"].mean is None
        if estimate.mean is None and not may_come:
            defined = ", ".join(name for name, each in estimates.items() if each.mean is not None)
            raise InputError(
                f"precision: `{self.metric}` is undefined in this scenario. Choose from {defined}."
            )
        if estimate.mean is None or estimate.ci_high is None:
            return math.inf
        # Too few breaches show too little spread. What none of n replications saw may still
        # have a chance of 3/n.
        is_rare = ledger.counts["launches"] and ledger.counts["breaches"] < _FEWEST
        return max(estimate.ci_high - estimate.mean, 3 / ledger.replications if is_rare else 0)
