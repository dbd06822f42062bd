"""`sweep`: run a scenario at every point of a grid."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

from aptabm.scenario.scenario import Source, as_scenario
from aptabm.studies.base import Out, destination
from aptabm.studies.execution import Engine, Progress
from aptabm.studies.inputs import Extension, hash_of
from aptabm.studies.precision import Precision, check_metric
from aptabm.studies.sweep.grid import SweepGrid, load_base
from aptabm.studies.sweep.journal import Journal
from aptabm.studies.sweep.points import PointRunner
from aptabm.studies.sweep.result import Sweep


def sweep(
    scenario: Source,
    vary: Mapping[str, Any],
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
) -> Sweep:
    """Simulate every combination of the values in `vary`, all on the same random numbers.

    Args:
        scenario: A `Scenario`, a path, or the name of a bundled one.
        vary: By dotted key, a sequence, or text: `0.2:1:9`, `6h:2d:4` or `greedy,adaptive`.
        metric: The one to print and draw. All are kept.

    The other arguments are those of `run`. With `out`, a sweep that was cut short resumes.

    Example:
        >>> aptabm.sweep("quickstart", {"defaults.detection": [0.5, 0.8, 1]}).table
    """
    if isinstance(scenario, str | PathLike):
        scenario = load_base(scenario, vary)
    extension, goal = Extension(setup, model), Precision.of(precision)
    grid = SweepGrid(as_scenario(scenario), vary, extension)
    if not extension:  # which may record any metric
        check_metric(metric, map(grid.scenario, grid.points_to_check()))
    grid.check_keys()
    digest = grid.digest("sweep", goal, extension.digest)
    folder = destination(out, grid.base, digest, force)
    # The journal does not depend on the values, so it outlasts the removal of one that fails.
    inputs = hash_of(grid.base.digest, list(grid.values), goal, extension.digest)
    can_resume = grid.base.fingerprint and extension.fingerprint
    journal = Journal(folder, inputs) if folder and can_resume else None
    points = PointRunner(grid, journal, progress)
    points.finish(engine, goal, workers, cluster)

    result = Sweep(
        scenario=grid.base,
        inputs=digest,
        wanted_metric=metric or (None if precision is None else goal.metric),
        assumptions=tuple(points.assumptions),
        notes=tuple(points.notes),
        vary=grid.labels,
        estimates=points.estimates,
        replications=points.replications,
        resumed=points.resumed,
    )
    if folder:
        result.save(folder, force)
    if journal:
        journal.remove()
    return result
