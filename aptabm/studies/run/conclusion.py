"""From a run's sums to what its result holds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from aptabm.results.accumulator import Accumulator
from aptabm.results.history import History
from aptabm.rules.outcome import MAX_EVENTS
from aptabm.scenario.scenario import Scenario
from aptabm.studies.choices import with_classes
from aptabm.studies.closed_forms import beside_theory, closed_forms
from aptabm.studies.execution import Engine, Job
from aptabm.studies.inputs import Extension
from aptabm.studies.notes import assumptions, notes_on


def conclude(
    job: Job, run: Accumulator, history: History, notes: Sequence[str] = ()
) -> dict[str, Any]:
    """The fields of a `Result`."""
    scenario, allocators = job.scenario, job.players.allocators
    fleet_theory, device_theory = ({}, {}) if run.is_steered else closed_forms(scenario)
    held_theory = device_theory.get("time_compromised")
    del device_theory  # its other columns would crowd a large fleet's own
    estimates = beside_theory(run.estimates(), fleet_theory)
    notes = [*notes_on(job, run, estimates), *notes]
    if history.room < 0:
        notes.append(
            "The replication has too many events to keep, so the timeline is binned and "
            "the tables of intervals and events are empty. To keep them, shorten the `horizon` or "
            "raise --max-events (max_events in Python)."
        )
    rounds = history.rounds(allocators.value if allocators else None)
    if rounds and len(rounds.defender) * scenario.ticks(rounds.length) < job.setup.horizon:
        notes.append(
            f"Allocations are kept only for the first {len(rounds.defender):,} rounds, and "
            "protection by round for at most a million. The metrics cover every round."
        )
    outcomes: dict[str, Any] = run.outcomes()
    kept = len(outcomes[run.headline])
    outcomes = {"replication": history.replication + np.arange(kept), **outcomes}
    if kept < run.replications:
        notes.append(
            f"`outcomes` and the percentiles keep only the first {kept:,} of the "
            f"{run.replications:,} replications. Means and their intervals cover them all."
        )
    columns = run.device_means()
    if held_theory is not None:
        columns["time_compromised_theory"] = held_theory
    return {
        "scenario": scenario,
        "engine": job.engine,
        "replications": run.replications,
        "estimates": estimates,
        "counts": run.counts,
        "device_columns": columns,
        "learning_columns": history.learning(),
        "rounds": rounds,
        "assumptions": tuple(assumptions(scenario)),
        "notes": tuple(notes),
        "make_timeline": history.timeline,
        "outcome_columns": outcomes,
        "extension": job.extension,
    }


def play_alone(
    scenario: Scenario,
    replication: int,
    extension: Extension,
    ran_on: str,
    max_events: int = MAX_EVENTS,
) -> tuple[Job, Accumulator, History]:
    """One replication, with its timeline. A study that `ran_on` SimPy waits for no compiler."""
    engine: Engine = "simpy" if ran_on == "simpy" else "auto"
    job = Job(with_classes(scenario.replace(replications=1)), engine, extension)
    run, history = Accumulator(job.possible), History(job.scenario, max_events, replication)
    for outcome in job.outcomes(range(replication, replication + 1), history=history):
        run.add(outcome)
        history.add(outcome)
    return job, run, history
