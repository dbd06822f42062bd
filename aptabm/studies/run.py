"""`run`: simulate a scenario, and set each metric beside its closed form."""

from collections.abc import Callable
from typing import Any

from aptabm.results.history import History
from aptabm.rules.outcome import MAX_EVENTS
from aptabm.scenario.scenario import Source, as_scenario
from aptabm.studies.base import Out, destination
from aptabm.studies.choices import with_classes
from aptabm.studies.conclusion import conclude
from aptabm.studies.execution import Engine, Job, Progress
from aptabm.studies.inputs import Extension, hash_of
from aptabm.studies.precision import Precision
from aptabm.studies.result import Result
from aptabm.studies.simulate import simulate


def run(
    scenario: Source,
    engine: Engine = "auto",
    workers: int | None = 1,
    *,
    setup: Callable[[Any], Any] | None = None,
    model: type | None = None,
    cluster: Any = None,
    precision: Precision | float | str | None = None,
    max_events: int = MAX_EVENTS,
    out: Out = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Simulate every replication. Neither `engine` nor `workers` changes the result.

    `workers=None` uses every core, and `cluster` a Dask scheduler's address or a `Client`.
    `precision` adds replications until a metric's interval is narrow enough. A first replication
    with more than `max_events` events keeps only a binned timeline. `out` saves the results in a
    folder, or with True in results/<name>-<hash>, and `force` lets them replace different ones.
    `progress` is called with the share of the work that is done.
    """
    job = Job(with_classes(as_scenario(scenario)), engine, Extension(setup, model))
    history, goal = History(job.scenario, max_events), Precision.of(precision)
    inputs = None if precision is None else hash_of(job.scenario.digest, goal)
    if job.extension:
        inputs = hash_of(job.scenario.digest, goal, job.extension.digest)
    folder = destination(out, job.scenario, inputs, force)
    simulated = simulate(
        [job], precision=goal, workers=workers, cluster=cluster, progress=progress, history=history
    )
    result = Result(
        **conclude(job, simulated.runs[0], history, goal.notes(simulated.runs)), inputs=inputs
    )
    del simulated  # saving a large fleet needs the room
    if folder:
        result.save(folder, force)
    return result
