"""`compare`: scenarios, or defenders and attackers, on common random numbers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from aptabm.errors import InputError
from aptabm.results.accumulator import Accumulator
from aptabm.results.metrics import metrics_of
from aptabm.scenario.scenario import Source, as_scenario
from aptabm.studies import workers as pools
from aptabm.studies.base import Out, destination
from aptabm.studies.closed_forms import beside_theory, theory_for
from aptabm.studies.compare.pairings import Pairings
from aptabm.studies.compare.result import Comparison, rivalries
from aptabm.studies.compare.scenarios import aligned, equally_long, labelled
from aptabm.studies.execution import Engine, Job, Progress
from aptabm.studies.experiment import tabulate
from aptabm.studies.idle import idle_notes
from aptabm.studies.inputs import Extension, hash_of
from aptabm.studies.merged_notes import MergedNotes
from aptabm.studies.notes import assumptions, notes_on
from aptabm.studies.precision import Precision, check_metric
from aptabm.studies.simulate import naming, simulate

_MOST_DIFFERENCES = 2_000_000


def compare(
    scenario: Source | Sequence[Source] | Mapping[str, Source],
    defenders: Any = None,
    attackers: Any = None,
    engine: Engine = "auto",
    workers: int | None = 1,
    *,
    setup: Callable[[Any], Any] | None = None,
    model: type | None = None,
    cluster: Any = None,
    precision: Precision | float | str | None = None,
    metric: str | None = None,
    out: Out = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Measure how scenarios differ from the first, or how rival strategies differ in one.

    Args:
        scenario: One, in which every defender plays every attacker. Or several, as a list or as a
            mapping from labels.
        defenders, attackers: Lists of names, classes, objects or mappings such as
            `{"strategy": "q_learning", "discount": 0.5}`. None keeps the scenario's own player.

    The other arguments are those of `sweep`.

    Example:
        >>> aptabm.compare("quickstart", defenders=["scheduled", "greedy"]).differences
    """
    extension, goal = Extension(setup, model), Precision.of(precision)
    sides: list[tuple[str, ...]] = [(), ()]
    if is_several := isinstance(scenario, list | tuple | Mapping):
        if defenders is not None or attackers is not None:
            raise InputError("Compare either several scenarios or strategies in one, not both.")
        given = labelled(scenario)
        labels, (scenarios, notes) = list(given), aligned(given)
    else:
        pairings = Pairings(as_scenario(scenario), defenders, attackers)  # type: ignore[arg-type]
        sides = [tuple(pairings.defenders), tuple(pairings.attackers)]
        labels = [" against ".join(pair) for pair in pairings.scenarios]
        scenarios, notes = list(pairings.scenarios.values()), pairings.notes()
    scenarios, on_length = equally_long(scenarios, bool(extension))
    base, *others = scenarios if is_several else [pairings.base]
    if not extension:  # which may record any metric
        check_metric(metric, scenarios)
    pairs = rivalries(len(sides[0]), len(sides[1]), len(others))
    if len(pairs) * (metrics := len(metrics_of(base))) > _MOST_DIFFERENCES:
        raise InputError(
            f"{len(pairs):,} pairs of rivals with {metrics:,} metrics each are past the limit of "
            f"{_MOST_DIFFERENCES:,} differences. Use fewer contenders or assets."
        )
    pools.worker_count(workers)
    digest = hash_of("compare", labels, [each.digest for each in scenarios], goal, extension.digest)
    folder, jobs = destination(out, base, digest, force), []
    for label, each in zip(labels, scenarios, strict=True):
        with naming(label):
            jobs.append(Job(each, engine, extension))
    simulated = simulate(
        jobs,
        pairs,
        precision=goal,
        workers=workers,
        cluster=cluster,
        progress=progress,
        labels=labels,
    )

    runs_are = "scenarios" if others else "pairings"
    found, assumed, noted = [], MergedNotes(runs_are), MergedNotes(runs_are)
    for label, job, run in zip(labels, jobs, simulated.runs, strict=True):
        estimates = beside_theory(run.estimates(), theory_for(run))
        found.append(estimates)
        assumed.add(label, assumptions(job.scenario))
        # A key that only some contenders use is no mistake.
        only_of_all = [] if others else idle_notes(job.scenario)
        noted.add(label, notes_on(job, run, estimates), only_of_all)
    names = dict.fromkeys(name for estimates in found for name in estimates)
    result = Comparison(
        scenario=base,
        others=tuple(others),
        inputs=digest,
        wanted_metric=metric or (None if precision is None else goal.metric),
        assumptions=tuple(assumed),
        notes=(*noted, *notes, *on_length, *goal.notes(simulated.runs)),
        estimates=tabulate(found, names),
        defenders=sides[0],
        attackers=sides[1],
        labels=tuple(labels) if others else (),
        replications=simulated.runs[0].replications,
        rates={
            name: np.array([_rate(run, moves) for run in simulated.runs])
            for name, moves in {"scan_rate": "scans", "launch_rate": "launches"}.items()
        },
        paired=tabulate(simulated.differences, names, ("mean", "stderr", "ci_low", "ci_high")),
    )
    if folder:
        result.save(folder, force)
    return result


def _rate(run: Accumulator, moves: str) -> float:
    """Scans or launches per device and time unit. A contest has neither."""
    scenario = run.scenario
    time = run.replications * len(scenario.fleet) * (scenario.horizon - scenario.warmup)
    return np.nan if scenario.is_contest else run.counts[moves] / time
