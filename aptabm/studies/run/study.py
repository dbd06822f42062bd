"""`run`: simulate a scenario, and set each metric beside its closed form."""

from collections.abc import Callable
from typing import Any

from aptabm.results.history import History
from aptabm.rules.outcome import MAX_EVENTS
from aptabm.scenario.scenario import Source, as_scenario
from aptabm.studies.base import Out, destination
from aptabm.studies.choices import with_classes
from aptabm.studies.execution import Engine, Job, Progress
from aptabm.studies.inputs import Extension, hash_of
from aptabm.studies.precision import Precision
from aptabm.studies.run.conclusion import conclude
from aptabm.studies.run.result import Result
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
    """Simulate every replication. Neither the engine nor the workers change the result.

    Args:
        scenario: A `Scenario`, a path, or the name of a bundled one.
        engine: `auto`, `simpy` or `compiled`.
        workers: How many cores to use. None uses all that help.
        setup: A function to call with each replication's simulation before it starts.
        model: A subclass of `FleetModel`.
        cluster: The address of a Dask scheduler, or a `distributed.Client`.
        precision: Add replications until a metric's interval reaches no further than this.
        max_events: A first replication with more events keeps only a binned timeline.
        out: A folder to save the results in, or True for results/<name>-<hash>.
        force: Whether they may replace different results.
        progress: A function to call with the share of the work that is done.

    Example:
        >>> aptabm.run("quickstart").metrics.loc["data_at_risk"]
    """
    job = Job(with_classes(as_scenario(scenario)), engine, Extension(setup, model))
    history, goal = History(job.scenario, max_events), Precision.of(precision)
    inputs = None if precision is None else hash_of(job.scenario.digest, goal)
    if job.extension:
        inputs = hash_of(job.scenario.digest, goal, job.extension.digest)
    folder = destination(out, job.scenario, inputs, force)
    (totals,) = simulate(
        [job], precision=goal, workers=workers, cluster=cluster, progress=progress, history=history
    ).runs
    result = Result(**conclude(job, totals, history, goal.notes([totals])), inputs=inputs)
    del totals  # saving a large fleet needs the memory
    if folder:
        result.save(folder, force)
    return result
