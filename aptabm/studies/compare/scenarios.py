"""Several scenarios, and what they must share before their differences mean anything."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from aptabm.errors import InputError, shown
from aptabm.results.metrics import metrics_of
from aptabm.scenario.scenario import Scenario, as_scenario
from aptabm.studies.choices import distinct, with_classes
from aptabm.studies.compare.pairings import MAX_CONTENDERS
from aptabm.viz.wording import duration_words


def labelled(sources: Any, load: Callable[[Any], Scenario] = as_scenario) -> dict[str, Scenario]:
    """By a mapping's keys, or else by their names, or where those are shared by their files."""
    if not 2 <= len(sources) <= MAX_CONTENDERS:
        raise InputError(f"Compare from 2 to {MAX_CONTENDERS} scenarios, not {len(sources):,}.")
    if isinstance(sources, Mapping):
        labels, scenarios = list(sources), [*map(load, sources.values())]
    else:
        scenarios = [*map(load, sources)]
        names = [each.name for each in scenarios]
        labels = [
            source if names.count(name) > 1 and not isinstance(source, Scenario) else name
            for source, name in zip(sources, names, strict=True)
        ]
    return dict(zip(distinct([*map(str, labels)]), map(with_classes, scenarios), strict=True))


def aligned(scenarios: Mapping[str, Scenario]) -> tuple[list[Scenario], list[str]]:
    """With the first's seed and the most replications, and a note on each that had to change."""
    (baseline, first), *others = scenarios.items()
    for label, other in others:
        for (key, ours), theirs in zip(_terms(first).items(), _terms(other).values(), strict=True):
            if ours[0] != theirs[0]:
                raise InputError(
                    f"{shown(baseline)} and {shown(label)} differ in `{key}` ({ours[1]} and "
                    f"{theirs[1]}), so their metrics measure different things. Give both the same."
                )
    runs, notes = list(scenarios.values()), []
    if any(each.seed != first.seed for each in runs):
        runs = [_reseeded(each, first.seed) for each in runs]
        notes.append(f"The scenarios' seeds differ. To pair them, all ran on {first.seed}.")
    if len({(each.replications, each.adds_replications) for each in runs}) > 1:
        most = max(each.replications for each in runs)
        runs = [each.replace(replications=most) for each in runs]
        notes.append(f"The scenarios' `replications` differ. To pair them, all ran {most:,}.")
    return runs, notes


def equally_long(runs: list[Scenario], has_own_metrics: bool) -> tuple[list[Scenario], list[str]]:
    """With no horizon each has a long run of its own, over which totals cannot be compared."""
    spans = {each.horizon - each.warmup for each in runs}
    totals = (metric.is_total for each in runs for metric in metrics_of(each).values())
    if len(spans) == 1 or not (has_own_metrics or any(totals)):
        return runs, []
    warmup = max(each.warmup for each in runs)
    words = [duration_words(time, runs[0].time_unit) for time in (max(spans), warmup)]
    note = (
        f"With no `horizon`, all were measured over {words[0]} after a warm-up of {words[1]}: "
        "the longest that any needs for its long run."
    )
    return [each.replace(horizon=warmup + max(spans), warmup=warmup) for each in runs], [note]


def _terms(scenario: Scenario) -> dict[str, tuple[Any, str]]:
    """What a metric's meaning hangs on, by key, each with its words."""
    unit, is_contest = scenario.time_unit, scenario.is_contest
    terms: dict[str, tuple[Any, str]] = {
        "time_unit": (unit, duration_words(1, unit)),
        "blotto": (is_contest, "a contest" if is_contest else "no contest"),
    }
    for key in "horizon", "warmup":
        time = getattr(scenario, key)
        is_fixed = "horizon" in scenario.written
        terms[key] = (scenario.ticks(time), duration_words(time, unit)) if is_fixed else (0, "none")
    return terms


def _reseeded(scenario: Scenario, seed: int) -> Scenario:
    """A generated network follows the seed unless it has its own, and must stay as it is."""
    reseeded = scenario.replace(seed=seed)
    old, new = ([each.links.source, each.links.target] for each in (scenario, reseeded))
    return (
        reseeded
        if np.array_equal(old, new)
        else reseeded.with_settings({"network.seed": scenario.seed})
    )
