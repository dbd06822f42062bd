"""The uncertain inputs of a scenario, and the points at which it is run."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import qmc

from aptabm.arrays import Floats
from aptabm.errors import InputError, Invalid
from aptabm.io.document import parse
from aptabm.scenario import quantities
from aptabm.scenario.distributions import Distribution, Distributions, Kind
from aptabm.scenario.families import family_of
from aptabm.scenario.fields import TIME_FIELDS
from aptabm.scenario.scenario import Scenario
from aptabm.scenario.syntax.notation import read_distribution, reader_of
from aptabm.scenario.tables.measurements import samples_from
from aptabm.scenario.tables.sources import Sources
from aptabm.studies.inputs import Extension
from aptabm.studies.sweep.grid import SweepGrid

_TIMES = {*TIME_FIELDS, "horizon", "warmup", "at", "round"}


def read_input(key: str, given: Any, time_unit: float) -> Distribution:
    """From `LOW:HIGH`, a pair or a distribution. Times come out in time units."""
    last, is_time = key.split(".")[-1], _is_time(key)
    read: Callable[[Any], float] = reader_of(last, time_unit)
    if is_time:
        read = partial(quantities.duration, time_unit=time_unit)
    try:
        if isinstance(given, str):
            given = parse(given) if "{" in given else given.split(":")
        if isinstance(given, list | tuple):
            if len(given) not in (1, 2):
                raise Invalid("a range is LOW:HIGH, without a count, as in 0.5:0.9.")
            ends = [read(end) for end in given]
            given = {"uniform": {"low": ends[0], "high": ends[-1]}}
        given = _with_rates(given, read) if last == "hop_rate" else given
        with samples_from(Sources(Path())):
            law = read_distribution(given, time_unit if is_time else None)
        if np.inf in (law.first, *law.values):
            raise Invalid("cannot be never. Compare that case with `sweep`.")
    except Invalid as problem:
        raise InputError(f"{'.'.join(map(str, (key, *problem.path)))}: {problem.cause}") from None
    return law


def unit_words(key: str, time_unit: float) -> str:
    """What follows a key on an axis, such as " (days)". Its values are in time units."""
    unit = "day" if time_unit == quantities.DAY else "time unit"
    return f" (per {unit})" if key.endswith("hop_rate") else f" ({unit}s)" * _is_time(key)


def _is_time(key: str) -> bool:
    *path, last = key.split(".")
    return bool(_TIMES & {*path, last}) and last not in ("shape", "sigma")


def _with_rates(given: Any, read: Callable[[Any], float]) -> Any:
    """A distribution with numbers in place of text such as `1/month`."""
    if isinstance(given, Mapping):
        return {key: _with_rates(value, read) for key, value in given.items()}
    if isinstance(given, list):
        return [_with_rates(each, read) for each in given]
    with suppress(Invalid):
        return read(given) if isinstance(given, str) else given
    return given


def whole_if_needed(scenario: Scenario, key: str, law: Distribution) -> Distribution:
    """For a key that counts something, a range stands for the whole numbers in it."""
    if law.kind == Kind.UNIFORM and law.first % 1 == law.second % 1 == 0:
        try:
            scenario.with_settings({key: law.first + 0.5})
        except InputError:
            with suppress(InputError):
                scenario.with_settings({key: int(law.first)})
                values = np.unique(np.linspace(law.first, law.second, 10_000).round())
                return Distribution.table(values, np.full(len(values), 1 / len(values)))
    return law


@np.errstate(divide="ignore")
def quantiles(law: Distribution, chances: Floats) -> Floats:
    if family := family_of(law.kind, [law]):
        first, second = np.array([[law.first], [law.second]])
        return family.quantile(first, second, chances, 1 - chances)
    if law.kind == Kind.FIXED:
        return np.full(chances.shape, law.first)
    return np.take(law.values, np.searchsorted(np.cumsum(law.probs[:-1]), chances))


def coordinates(laws: Sequence[Distribution], chances: Floats) -> Floats:
    """Inputs × points, on scales along which an answer tends to change evenly, with spread 1."""
    rows, evenly = [], (np.arange(1000) + 0.5) / 1000
    for law, own in zip(laws, chances, strict=True):
        values = quantiles(law, np.append(evenly, own))
        if law.kind in (Kind.DISCRETE, Kind.SAMPLES):
            values = np.interp(values, law.values, np.cumsum(law.probs) - np.divide(law.probs, 2))
        elif (column := Distributions.of([law])).longest[0] == np.inf or column.shortest[0] > 0:
            values = np.log(values)
        usual, values = values[: len(evenly)], values[len(evenly) :]
        rows.append((values - usual.mean()) / (usual.std() or 1) * (law.kind != Kind.FIXED))
    return np.array(rows)


class Sample(SweepGrid):
    """Points spread evenly over the inputs' distributions, each on random numbers of its own."""

    def __init__(
        self,
        scenario: Scenario,
        laws: Mapping[str, Distribution],
        points: int,
        extension: Extension,
    ) -> None:
        # Adding replications until something is seen would favour the points that saw it early.
        scenario = scenario.replace(replications=scenario.replications)
        super().__init__(scenario, dict.fromkeys(laws, 0), extension)
        sequence = qmc.Sobol(len(laws), seed=scenario.seed).random_base2((points - 1).bit_length())
        self.chances = sequence[:points].T.clip(min=1e-10)
        for (key, law), chances in zip(laws.items(), self.chances, strict=True):
            values = quantiles(law, chances).tolist()
            self.values[key] = [int(value) if value.is_integer() else value for value in values]
            self.labels[key] = [f"{value:.4g}" for value in values]

    def __len__(self) -> int:
        return len(next(iter(self.values.values()), [0]))

    def places(self, point: int) -> dict[str, int]:
        return dict.fromkeys(self.values, point)

    def points_to_check(self) -> Sequence[int]:
        """Those at which an input is least or greatest."""
        return sorted({*self.chances.argmin(1).tolist(), *self.chances.argmax(1).tolist()})

    def first_replication(self, point: int) -> int:
        return point * self.base.replications
