"""How many replications to run: those written, or as many as the intervals need."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from aptabm.errors import InputError, near_match
from aptabm.results.accumulator import Accumulator
from aptabm.results.metrics import METRICS, metrics_of
from aptabm.results.statistics import Estimate
from aptabm.scenario.scenario import Scenario
from aptabm.scenario.sizing import limits
from aptabm.studies.execution import Job

_FEWEST = 10  # a spread judged on fewer replications would often stop a run too early
# A run adds replications of its own accord up to this many events. A Blotto round counts as many.
_UNASKED_EVENTS, _EVENTS_PER_ROUND = 1e8, 10_000
_PYTHON_EVENT = 20  # what one counts for where `setup` or `model` keeps it in Python


def check_metric(name: str | None, scenarios: Iterable[Scenario]) -> None:
    """Refuse a name that is no metric in any of these scenarios."""
    known = dict(METRICS)
    for scenario in scenarios:
        known |= metrics_of(scenario)
        if name is None or name in known:
            return
    hint = near_match(str(name), known) or f" Choose from {', '.join(known)}."
    raise InputError(f"There is no metric {name!r}.{hint}")


@dataclass(frozen=True)
class Precision:
    """Stop when the 95% interval of `metric` reaches at most `half_width` either side.

    No more than `max_replications` are run.

    Example:
        >>> aptabm.run("quickstart", precision=aptabm.Precision(0.002, "attack_rate"))
    """

    half_width: float
    metric: str = "data_at_risk"
    max_replications: int = 10_000

    def __post_init__(self) -> None:
        if not (isinstance(self.half_width, Real) and self.half_width > 0):
            raise InputError(f"precision must be a number above 0, not {self.half_width!r}.")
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

    def stages(self, jobs: Sequence[Job], runs: Sequence[Accumulator]) -> Iterator[range]:
        """The replications to run next, judged from those that the runs have taken in."""
        for job in jobs:
            if not job.extension:  # which may record the metric
                check_metric(self.metric, [job.scenario])
        least, events = jobs[0].scenario.replications, max(job.events for job in jobs)
        cap = min(self.max_replications, int(limits.MAX_EVENTS / max(events, 1)))
        unasked = min(map(affordable, jobs)) if jobs[0].scenario.adds_replications else 0
        if self.half_width == math.inf:
            cap, wanted = max(least, min(unasked, cap)), least
        else:  # a short first stage shows early whether the metric is defined at all
            wanted = _FEWEST
        done = 0
        while done < min(wanted, cap):
            yield range(done, done := min(wanted, cap))
            # The interval narrows with the square root. Early spreads are rough, so grow by steps.
            if (excess := self._excess(runs)) > 1:
                wanted = math.ceil(done * min(1.05 * min(excess, 2) ** 2, 4))
            if done < unasked and any(map(_is_mostly_unseen, runs)):
                wanted = max(wanted, min(2 * done, unasked))
            wanted = least if done < least else wanted

    def notes(self, runs: Sequence[Accumulator]) -> list[str]:
        """What the replications fell short of."""
        count = runs[0].replications
        if (excess := self._excess(runs)) > 1:
            return [
                f"`{self.metric}` is still known only to ±{excess * self.half_width:.2g}, not "
                f"±{self.half_width:g}, at the cap of {count:,} replications."
            ]
        if count > 1 and self.half_width == math.inf and (few := sum(map(_is_mostly_unseen, runs))):
            where = f" for {few} of the {len(runs)} compared" * (few < len(runs))
            return [
                f"Events too rare to show in {count:,} replications make up most of the interval"
                f"{where}. More `replications`, or --precision, would narrow it."
            ]
        return []

    def _excess(self, runs: Sequence[Accumulator]) -> float:
        """How many times as wide as was asked for the widest interval is."""
        return 0.0 if self.half_width == math.inf else max(map(self._reach, runs)) / self.half_width

    def _reach(self, run: Accumulator) -> float:
        estimates = run.estimates()
        # A ratio is undefined only until the first of what it counts has come.
        may_come = self.metric in run.metrics and run.metrics[self.metric].per
        if estimates.get(self.metric, Estimate()).mean is None and not may_come:
            defined = ", ".join(name for name, each in estimates.items() if each.mean is not None)
            raise InputError(
                f"precision: `{self.metric}` is undefined in this scenario. Choose from {defined}."
            )
        return estimates[self.metric].reach


def _is_mostly_unseen(run: Accumulator) -> bool:
    return run.summary.is_mostly_unseen(run.headline)


def affordable(job: Job) -> int:
    """How many replications a run may take unasked. Neither machine nor engine changes that."""
    scenario = job.scenario
    rounds = scenario.horizon / scenario.blotto.round if scenario.blotto else 0
    cost = job.work + _EVENTS_PER_ROUND * rounds
    return int(_UNASKED_EVENTS / cost / (_PYTHON_EVENT if job.extension else 1))
