"""`validate`: test every closed form that applies against event simulation, device by device."""

from functools import partial
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.scenario.scenario import Scenario, Source, as_scenario
from aptabm.studies.base import Out, destination
from aptabm.studies.choices import with_classes
from aptabm.studies.execution import Engine, Job, Progress
from aptabm.studies.inputs import hash_of
from aptabm.studies.run.study import run
from aptabm.studies.validate.design import CheckRun, design, design_for_assets
from aptabm.studies.validate.judging import judge, measure_assets, measure_devices
from aptabm.studies.validate.result import Check, Skip, Validation
from aptabm.theory.predict import Prediction, predict

_SIMPY_SLOWDOWN = 100


def validate(
    scenario: Source,
    engine: Engine = "auto",
    workers: int | None = 1,
    *,
    cluster: Any = None,
    effort: float = 1.0,
    out: Out = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Validation:
    """Simulate the devices that have a closed form, for long enough to test it.

    The lengths of the runs are chosen here, not taken from the scenario.

    Args:
        scenario: A `Scenario`, a path, or the name of a bundled scenario.
        engine, workers, cluster, out, force, progress: As in `run`.
        effort: Scales the work. Four times as much halves the smallest error that can be seen,
            or takes in more devices.

    Example:
        >>> aptabm.validate("subjective-attacker").agrees
        True
    """
    scenario = with_classes(as_scenario(scenario))
    if not 0 < effort <= 1e4:
        raise InputError(f"effort must be above 0 and at most 10,000, not {effort}.")
    job = Job(scenario, engine)  # refuses what `run` would, even if nothing can be checked
    digest = hash_of("validate", scenario.digest, float(effort))
    folder, notes = destination(out, scenario, digest, force), scenario.notes
    if scenario.is_contest:
        from aptabm.studies.validate.blotto import blotto_checks

        played = run(scenario, engine, workers, cluster=cluster, progress=progress)
        checks, skipped = blotto_checks(scenario, played)
    else:
        checks, skipped, events = _check_devices(
            scenario, engine, workers, cluster, effort, progress
        )
        if events:
            notes += (
                "Validation sets its own horizon, warm-up and replications. It simulated about "
                f"{events:.1e} events on the {job.engine} engine.",
            )
    result = Validation(
        scenario=scenario, inputs=digest, notes=notes, check_rows=checks, skipped_rows=skipped
    )
    if folder:
        result.save(folder, force)
    return result


def _check_devices(
    scenario: Scenario,
    engine: Engine,
    workers: int | None,
    cluster: Any,
    effort: float,
    progress: Progress | None,
) -> tuple[list[Check], list[Skip], float]:
    """The checks, the devices without any, and about how many events that took."""
    split = None
    if scenario.blotto:
        from aptabm.studies.steady_rounds import fixed_split

        split = fixed_split(scenario)
    prediction = predict(scenario, split)
    effort /= _SIMPY_SLOWDOWN if engine == "simpy" else 1
    runs = design(scenario, prediction, effort)
    runs += design_for_assets(scenario, prediction, runs, effort)
    events = np.cumsum([0, *(t.scenario.expected_events * t.scenario.replications for t in runs)])
    measured = []
    for each, *ends in zip(runs, events, events[1:], strict=False):
        step = progress and partial(_advance, progress, np.divide(ends, events[-1]))
        outcomes = Job(each.scenario, engine).outcomes(None, workers, cluster, None, step)
        if each.scenario.assets:
            measured.append(measure_assets(prediction, each, outcomes))
        else:
            measured += measure_devices(scenario, prediction, each, outcomes)
    return judge(measured), _skips(scenario, prediction, runs), events[-1]


def _advance(progress: Progress, ends: Floats, share: float) -> None:
    progress(float(np.interp(share, [0, 1], ends)))


def _skips(scenario: Scenario, prediction: Prediction, runs: list[CheckRun]) -> list[Skip]:
    left_out = np.ones(len(scenario.fleet), bool)
    for each in runs:
        left_out[each.rows] = False
    costly = "it has a closed form, but checking it would take more `effort`"
    unknown = "an asset has a closed form only if its devices have one, and are out of step"
    checked = {asset.id for each in runs for asset in each.scenario.assets}
    skips = [
        Skip(scenario.fleet.id[row], None, prediction.reason(row) or costly)
        for row in np.flatnonzero(left_out).tolist()
    ]
    for name in (asset.id for asset in scenario.assets if asset.id not in checked):
        is_known = prediction.fleet[f"{name}.time_held"] is not None
        skips.append(Skip(name, "time_held", costly if is_known else unknown))
    return skips
