"""`compare`: defenders against attackers, on common random numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from aptabm.results.accumulator import Accumulator
from aptabm.scenario.scenario import Source, as_scenario
from aptabm.studies import workers as pools
from aptabm.studies.base import Out, destination
from aptabm.studies.closed_forms import estimates_of
from aptabm.studies.compare.pairings import Pairings
from aptabm.studies.compare.result import Comparison, rivalries
from aptabm.studies.execution import Engine, Job, Progress
from aptabm.studies.experiment import tabulate
from aptabm.studies.idle import idle_notes
from aptabm.studies.inputs import Extension, hash_of
from aptabm.studies.notes import Gathered, assumptions, notes_on
from aptabm.studies.precision import Precision, check_metric
from aptabm.studies.simulate import naming, simulate


def compare(
    scenario: Source,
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
    """Play every defender against every attacker, and measure how rivals differ.

    Each side is a list of names, classes, objects or mappings such as
    `{"strategy": "q_learning", "discount": 0.5}`; None keeps the scenario's own player.
    The other arguments are those of `sweep`.
    """
    pairings, goal = Pairings(as_scenario(scenario), defenders, attackers), Precision.of(precision)
    if not (extension := Extension(setup, model)):  # which may record any metric
        check_metric(metric, pairings.scenarios.values())
    pools.worker_count(workers)
    digest = hash_of(
        "compare",
        {pair: s.digest for pair, s in pairings.scenarios.items()},
        goal,
        extension.digest,
    )
    folder = destination(out, pairings.base, digest, force)
    jobs, labels = [], [" against ".join(pair) for pair in pairings.scenarios]
    for label, each in zip(labels, pairings.scenarios.values(), strict=True):
        with naming(label):
            jobs.append(Job(each, engine, extension))
    simulated = simulate(
        jobs,
        rivalries(len(pairings.defenders), len(pairings.attackers)),
        precision=goal,
        workers=workers,
        cluster=cluster,
        progress=progress,
        labels=labels,
    )

    found, assumed, noted = [], Gathered("pairings"), Gathered("pairings")
    for label, job, run in zip(labels, jobs, simulated.runs, strict=True):
        estimates = estimates_of(run)
        found.append(estimates)
        assumed.add(label, assumptions(job.scenario))
        noted.add(label, notes_on(job, run, estimates), only_of_all=idle_notes(job.scenario))
    names = dict.fromkeys(name for estimates in found for name in estimates)
    result = Comparison(
        scenario=pairings.base,
        inputs=digest,
        wanted_metric=metric or (None if precision is None else goal.metric),
        assumptions=tuple(assumed),
        notes=(*noted, *pairings.notes(), *simulated.notes),
        estimates=tabulate(found, names),
        defenders=tuple(pairings.defenders),
        attackers=tuple(pairings.attackers),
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
