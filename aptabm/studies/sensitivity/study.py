"""`sensitivity`: carry uncertain inputs into the answer, and rank them by Sobol's indices."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
from scipy import stats

from aptabm.arrays import Floats
from aptabm.errors import InputError, near_match
from aptabm.scenario.distributions import Distribution, Kind
from aptabm.scenario.quantities import DAY
from aptabm.scenario.scenario import Scenario, Source, as_scenario, load
from aptabm.studies.base import Out, destination
from aptabm.studies.execution import Engine, Progress
from aptabm.studies.experiment import Estimates
from aptabm.studies.idle import refuse_idle
from aptabm.studies.inputs import Extension
from aptabm.studies.precision import Precision, affordable, check_metric
from aptabm.studies.sensitivity.inputs import (
    Sample,
    coordinates,
    quantiles,
    read_input,
    whole_if_needed,
)
from aptabm.studies.sensitivity.result import Sensitivity
from aptabm.studies.sensitivity.surface import Surface
from aptabm.studies.sweep.journal import Journal
from aptabm.studies.sweep.points import PointRunner
from aptabm.threads import one_blas_thread

_MOST_KEYS, _FEWEST_POINTS, _MOST_POINTS = 20, 32, 2048
_DRAWS = 4096  # of the inputs, on the surface
# Unwritten replications grow until the noise is under half of the variance, or this share of the
# answer. They may cost as much as those of this many runs.
_SLIGHT, _RUNS = 0.05, 10


def sensitivity(
    scenario: Source,
    vary: Mapping[str, Any],
    engine: Engine = "auto",
    workers: int | None = 1,
    *,
    metric: str | None = None,
    points: int | None = None,
    setup: Callable[[Any], Any] | None = None,
    model: type | None = None,
    cluster: Any = None,
    out: Out = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Sensitivity:
    """How far a metric's expected value could lie either way, and which input decides that.

    Args:
        scenario: A scenario, a path or a bundled name.
        vary: By dotted key, a range such as `"0.5:0.9"` or `("6h", "2d")`, or any distribution.
        metric: The answer to study. By default, the data at risk.
        points: How many combinations of inputs to simulate: 256, or 512 from five keys on.

    The other arguments are those of `sweep`. With `out`, a study that was cut short resumes.

    Example:
        >>> aptabm.sensitivity("quickstart", {"defaults.detection": (0.5, 0.9)}).range
    """
    if not isinstance(vary, Mapping) or not 1 <= len(vary) <= _MOST_KEYS:
        raise InputError(
            f"Vary from 1 to {_MOST_KEYS} keys, as in --vary defaults.detection=0.5:0.9 "
            '(vary={"defaults.detection": "0.5:0.9"} in Python).'
        )
    points = (256 if len(vary) < 5 else 512) if points is None else points
    if not isinstance(points, int) or not _FEWEST_POINTS <= points <= _MOST_POINTS:
        raise InputError(f"points must lie between {_FEWEST_POINTS} and {_MOST_POINTS:,}.")
    if fixed := {"seed", "replications", "name", "time_unit"} & set(vary):
        raise InputError(f"`{min(fixed)}` is no input of the model, so it cannot be uncertain.")
    base = (
        load_with(scenario, vary) if isinstance(scenario, str | PathLike) else as_scenario(scenario)
    )
    laws = {
        key: whole_if_needed(base, key, read_input(key, given, base.time_unit))
        for key, given in vary.items()
    }
    if all(law.kind == Kind.FIXED for law in laws.values()):
        raise InputError("Nothing is uncertain: give a key a range LOW:HIGH or a distribution.")
    extension = Extension(setup, model)
    sample = Sample(base, laws, points, extension)
    extremes = [sample.scenario(point) for point in sample.points_to_check()]
    if not extension:  # which may record any metric, and read any key
        check_metric(metric, extremes)
        refuse_idle(extremes, laws)
    digest = sample.digest("sensitivity", metric, extension.digest)
    folder = destination(out, sample.base, digest, force)
    home = folder if sample.base.fingerprint and extension.fingerprint else None
    most = _RUNS * affordable(sample.job(0, engine)) // points if base.adds_replications else 0
    uncertain, journals = list(laws.values()), []
    while True:
        journals.append(Journal(home, sample.digest(extension.digest)) if home else None)
        runner = PointRunner(sample, journals[-1], progress)
        runner.finish(engine, Precision.of(None), workers, cluster)
        metric = _chosen(metric, runner.estimates)
        means, stderrs = (runner.estimates[metric][field] for field in ("mean", "stderr"))
        noise = np.nan_to_num(stderrs) ** 2
        more = min(4 * sample.base.replications, most, Precision.max_replications)
        is_drowned = noise.mean() > max(means.var() / 2, (_SLIGHT * means.mean()) ** 2)
        if not is_drowned or more < 2 * sample.base.replications:
            break
        sample = Sample(base.replace(replications=more), laws, points, extension)
    with one_blas_thread():
        surface = Surface(coordinates(uncertain, sample.chances), means, noise)
        analysis = _analyse(surface, uncertain)
    result = Sensitivity(
        scenario=sample.base,
        inputs=digest,
        assumptions=("The inputs are independent of each other.", *runner.assumptions),
        # The surface pools all points, so what one of them alone could not show is no concern.
        notes=tuple(note for note in runner.notes if "too rare to show" not in note),
        metric=metric,
        values={key: np.array(values, float) for key, values in sample.values.items()},
        runs={"mean": means, "stderr": stderrs},
        analysis=analysis,
    )
    if folder:
        result.save(folder, force)
    for journal in filter(None, journals):
        journal.remove()
    return result


def load_with(
    source: str | PathLike[str], vary: Mapping[str, Any], settings: Mapping[str, Any] | None = None
) -> Scenario:
    """A file need not be complete without the varied keys: their medians can stand in."""
    try:
        return load(source, settings)
    except InputError:
        laws = {key: read_input(key, given, DAY) for key, given in vary.items()}
    medians = {key: quantiles(law, np.array([0.5])).item() for key, law in laws.items()}
    return load(source, {**(settings or {}), **medians})


def _chosen(metric: str | None, estimates: Estimates) -> str:
    undefined = {name: int(np.isnan(each["mean"]).sum()) for name, each in estimates.items()}
    defined = [name for name, count in undefined.items() if not count]
    metric = metric or ("data_at_risk" if "data_at_risk" in defined else "time_compromised")
    if metric not in defined:
        where = f"at {undefined[metric]:,} of the points" if metric in undefined else "here"
        advice = near_match(metric, defined) or f" Choose from {', '.join(defined)}."
        raise InputError(f"`{metric}` is undefined {where}.{advice}")
    return metric


def _analyse(surface: Surface, laws: Sequence[Distribution]) -> dict[str, Any]:
    """The percentiles and indices, each with a row for the surface and one for every redraw."""

    def answers(chances: Floats) -> Floats:
        return surface(coordinates(laws, chances))

    count = len(laws)
    a, b = np.split(stats.qmc.Sobol(2 * count, seed=0).random(_DRAWS).T.clip(min=1e-10), 2)
    f_a, f_b = answers(a), answers(b)
    first, total = np.zeros((2, len(f_a), count))
    if len(seen := np.flatnonzero(surface.matters)) > 1:
        f_ab = np.array([answers(np.where(np.arange(count)[:, None] == i, b, a)) for i in seen])
        found = stats.sobol_indices(func={"f_A": f_a, "f_B": f_b, "f_AB": f_ab}, n=_DRAWS)
        total[:, seen] = found.total_order.clip(0, 1)
        first[:, seen] = found.first_order.clip(0, total[:, seen])
    else:
        first[:, seen] = total[:, seen] = 1
    return {
        "percentiles": np.percentile(np.hstack([f_a, f_b]), [5, 50, 95], axis=1).T,
        "first_order": first,
        "total": total,
        "noise": surface.noise,
        "missed": surface.missed,
    }
