"""A plan in sentences."""

from collections.abc import Iterator

import numpy as np

from aptabm.errors import counted
from aptabm.studies.plan.figures import KEPT, NO_CUTS, OUT_OF_STEP, PlanFigures
from aptabm.viz.wording import duration_words, metric_words, share_words, value_words

_LINKS_SHOWN, _EFFECTS_SHOWN = 10, 3


def finding(plan: PlanFigures) -> str:
    return " ".join([_outcome(plan), *_on_unscanned(plan)])


def details(plan: PlanFigures) -> list[str]:
    parts = _on_cuts, _on_present, _on_method, _on_spending, _on_replications
    return [] if plan.lacks_hops else [sentence for part in parts for sentence in part(plan)]


def _outcome(plan: PlanFigures) -> str:
    budget = plan.budget.words(plan.budget.rate)
    leaves = f"leaves {_risk(plan, 'plan')} of the data at risk"
    if not plan.present:
        even = _risk(plan, "even spread")
        return f"On {budget}, the plan {leaves}, against {even} for an even spread."
    if plan.method is None:
        why = "no other proved better" if plan.is_exact else "no other proved over 1% better"
        return f"Keep the present schedule, which {leaves}: on {budget}, {why}."
    today = plan.budget.words(plan.present.rate)
    closed = f" and with {counted(len(plan.cuts), 'link')} closed" if plan.cuts else ""
    present = "the present schedule" if today == budget else f"the present schedule of {today}"
    against = f"against {_risk(plan, 'present')} on {present}"
    headline = f"On {budget}{closed}, the plan {leaves}, {against}."
    return " ".join([headline, *_on_difference(plan), *_on_side_effects(plan)])


def _on_difference(plan: PlanFigures) -> Iterator[str]:
    low, high = plan.difference.ci_low or 0.0, plan.difference.ci_high or 0.0
    if plan.is_exact:
        return
    if low <= 0 <= high:
        yield "Paired simulation does not tell the two apart."
    else:
        sizes = _range(*sorted([abs(low), abs(high)])).replace("%", "")
        yield f"Paired run by run, that is {sizes} points {'less' if high < 0 else 'more'}."


def _on_side_effects(plan: PlanFigures) -> Iterator[str]:
    if not (worse := [each for each in plan.side_effect_rows if each.worse]):
        return
    yield "But the plan aims only at the data, and makes other things worse."
    worse.sort(key=lambda each: each.current / each.plan)
    for metric, current, planned, *_ in worse[:_EFFECTS_SHOWN]:
        name = "The damage" if metric == "damage" else metric_words(metric)
        yield f"{name} rises from {value_words(metric, current)} to {value_words(metric, planned)}."
    if len(worse) > _EFFECTS_SHOWN:
        yield f"side_effects.csv has {len(worse) - _EFFECTS_SHOWN:,} more."
    if any(each.metric != "damage" for each in worse):
        yield "To protect an asset, give its devices more `data`, or set --max-interval."


def _on_cuts(plan: PlanFigures) -> Iterator[str]:
    if plan.cuts:
        sign = " → " if plan.scenario.links.directed else " – "
        links = ", ".join(map(sign.join, plan.cuts[:_LINKS_SHOWN]))
        more = " and the others in cuts.csv" if len(plan.cuts) > _LINKS_SHOWN else ""
        uncut = _risk(plan, NO_CUTS)
        yield f"Close {links}{more}. With none closed, the best scans leave {uncut}."
    if len(plan.cuts) < plan.cut:
        yield f"Closing {'more links' if plan.cuts else 'links'} did not prove better."


def _on_present(plan: PlanFigures) -> Iterator[str]:
    present, budget = plan.present, plan.budget
    if not present or present.fits:
        return
    if not budget.allows(present.rate, 0):
        yield "The present schedule does not keep to the budget."
    elif budget.intervals:
        yield "The present schedule does not keep to --intervals."
    else:
        does = "may" if budget.allows(0, present.intervals.max()) else "does"
        yield f"The present schedule {does} not keep to --max-interval."


def _on_method(plan: PlanFigures) -> Iterator[str]:
    if plan.method and not plan.is_exact:
        yield f"Of the schedules tried, the best was {plan.method}."
    if OUT_OF_STEP in plan.risks:
        in_step = "Its scans go in step (`defender.phase: zero`)"
        if plan.figure(OUT_OF_STEP) > plan.data_at_risk:
            yield (
                f"{in_step}: all devices count their intervals from one instant, and must keep "
                "their exact ratios. Out of step, the same intervals leave "
                f"{_risk(plan, OUT_OF_STEP)}."
            )
        else:
            yield f"{in_step}, but the same intervals did as well out of step."
    if plan.gap is not None:
        value = "" if plan.is_exact else f"{share_words(plan.risk.theory or 0)}, "
        yield (
            f"In the long run its `data_at_risk` is {value}within {max(plan.gap, 1e-9):.1e} of "
            f"the best possible with {'these' if plan.budget.intervals else 'fixed'} intervals."
        )


def _on_spending(plan: PlanFigures) -> Iterator[str]:
    fleet, intervals, budget = plan.scenario.fleet, plan.schedule, plan.budget
    spent = (1 / (intervals + fleet.scan_duration.mean)).sum()
    if spent < budget.rate * 0.99 and plan.method not in (None, KEPT):
        is_enough = plan.gap is not None and not budget.intervals
        why = ": more would gain nothing" if is_enough else ""
        yield f"It uses only {budget.words(spent)}{why}."


def _on_unscanned(plan: PlanFigures) -> Iterator[str]:
    fleet, intervals = plan.scenario.fleet, plan.schedule
    unscanned = np.isinf(intervals) if plan.is_exact else intervals > plan.scenario.horizon
    if unscanned.any():
        devices = counted(int(unscanned.sum()), "device")
        data = share_words(np.average(unscanned, weights=fleet.data))
        is_never = np.isinf(intervals[unscanned]).all()
        when = "never be scanned" if is_never else "wait longer than the horizon"
        yield f"{devices}, with {data} of the data, would {when}; see --max-interval."


def _on_replications(plan: PlanFigures) -> Iterator[str]:
    if plan.is_exact:
        return
    scenario, count = plan.scenario, plan.paired_replications
    span = duration_words(scenario.horizon - scenario.warmup, scenario.time_unit)
    own = f", and the plan's own from {scenario.replications:,}" * (scenario.replications > count)
    yield f"The figures, with 95% intervals, come from {count:,} fresh replications of {span}{own}."
    if plan.side_replications < count:
        yield f"Other budgets and speeds are rougher, with {plan.side_replications:,}."


def _risk(plan: PlanFigures, schedule: str) -> str:
    risk, words = plan.risks[schedule], share_words(plan.figure(schedule))
    interval = _range(risk.ci_low, risk.ci_high)
    return words if plan.is_exact or interval == words else f"{words} ({interval})"


def _range(low: float | None, high: float | None) -> str:
    return " to ".join(dict.fromkeys(share_words(max(end or 0, 0)) for end in (low, high)))
