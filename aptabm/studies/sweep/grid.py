"""The points of a sweep, and the checks that they pass before any is simulated."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from os import PathLike
from typing import Any

from aptabm.errors import InputError
from aptabm.results.metrics import metrics_of
from aptabm.scenario.quantities import DAY
from aptabm.scenario.scenario import Scenario, load
from aptabm.scenario.sizing import limits
from aptabm.studies import choices
from aptabm.studies.execution import Engine, Job
from aptabm.studies.idle import refuse_idle
from aptabm.studies.inputs import Extension, hash_of
from aptabm.studies.simulate import naming
from aptabm.studies.sweep.values import values_of

_MAX_KEYS, _MAX_ROWS = 20, 20_000_000
_SAMPLED_POINTS = 20
_CHECKED_IN_FULL = 1000


def load_base(
    source: str | PathLike[str], vary: Any, settings: Mapping[str, Any] | None = None
) -> Scenario:
    """A file need not be complete without the varied keys: their first values can stand in."""
    try:
        return load(source, settings)
    except InputError:
        if not isinstance(vary, Mapping):
            raise
    firsts = {str(key): values_of(key, given, DAY)[0] for key, given in vary.items()}
    return load(source, {**(settings or {}), **firsts})


class SweepGrid:
    """Points are numbered with the last key changing fastest, and made only when asked for."""

    def __init__(
        self, scenario: Scenario, vary: Mapping[str, Any], extension: Extension | None = None
    ) -> None:
        if not isinstance(vary, Mapping) or not 1 <= len(vary) <= _MAX_KEYS:
            raise InputError(
                f"A sweep varies from 1 to {_MAX_KEYS} keys, as in --vary attacker.alpha=0.2:1:9 "
                '(vary={"attacker.alpha": "0.2:1:9"} in Python).'
            )
        self.base, self.extension = choices.with_classes(scenario), extension
        self.values: dict[str, list[Any]] = {}
        self.labels: dict[str, list[Any]] = {}
        for key, given in vary.items():
            self._add_key(str(key), values_of(key, given, scenario.time_unit))
        if len(self) * (metrics := len(metrics_of(scenario))) > _MAX_ROWS:
            raise InputError(
                f"{len(self):,} points with {metrics:,} metrics each are past the limit of "
                f"{_MAX_ROWS:,} rows. Use fewer points or assets."
            )
        self._prepared: set[tuple[Any, ...]] = set()

    def __len__(self) -> int:
        return math.prod(map(len, self.values.values()))

    def places(self, point: int) -> dict[str, int]:
        """Which of its values each key has at this point."""
        backwards = {}
        for key in reversed(self.values):
            point, backwards[key] = divmod(point, len(self.values[key]))
        return dict(reversed(backwards.items()))

    def settings(self, point: int) -> dict[str, Any]:
        return {key: self.values[key][at] for key, at in self.places(point).items()}

    def scenario(self, point: int) -> Scenario:
        with self.naming(point):
            return self.base.with_settings(self.settings(point))

    def scenarios(self) -> Iterator[Scenario]:
        return map(self.scenario, range(len(self)))

    def naming(self, point: int) -> AbstractContextManager[None]:
        return naming(f"at {self.name(point)}")

    def job(self, point: int, engine: Engine) -> Job:
        scenario = self.scenario(point)
        with self.naming(point):
            return Job(scenario, engine, self.extension, alike=len(self))

    def first_replication(self, point: int) -> int:
        """All points meet the same random numbers, so that their differences are clear."""
        return 0

    def check_keys(self) -> None:
        """Refuse a key that can change nothing."""
        if "name" in self.values:
            raise InputError("`name` can change nothing here: it only labels the results.")
        if not self.extension:  # which may read any key
            refuse_idle(self.scenarios(), self.values)
        for key, values in self.values.items():
            if len(values) > 1 and not self._changes_scenario(key):
                raise InputError(
                    f"`{key}` can change nothing here: all its values give the same scenario."
                )

    def points_to_check(self) -> Sequence[int]:
        """Every point; in a large grid, each value beside the other keys' first and last ones."""
        if len(self) <= _CHECKED_IN_FULL:
            return range(len(self))
        points: set[int] = set()
        for key, values in self.values.items():
            line = range(0, self._stride(key) * len(values), self._stride(key))
            points.update(line, (len(self) - 1 - point for point in line))
        return sorted(points)

    def check_points(self, engine: Engine, points: Sequence[int]) -> float:
        """Refuse a point that could not run. Returns the events that these points should take."""
        events = 0.0
        for point in points:
            scenario = self.scenario(point)
            events += scenario.expected_events * scenario.replications
            # Preparing a strategy can mean solving a game, so do it only for what is new to it.
            if not (settings := set(_strategy_settings(scenario))) <= self._prepared:
                self.job(point, engine)
                self._prepared |= settings
        return events

    def check_size(self, events: float) -> None:
        if events > limits.MAX_EVENTS:
            raise InputError(
                f"These {len(self):,} points would take about {events:.1e} events, past the limit "
                f"of {limits.MAX_EVENTS:.0e}. Use fewer points or replications, or a shorter "
                "horizon."
            )

    def fingerprint(self, point: int) -> str:
        """Stands for a point's values in any grid over the same scenario and keys."""
        return "|".join(self._fingerprints[key][at] for key, at in self.places(point).items())

    def digest(self, *others: object) -> str:
        return hash_of(self.base.digest, self._fingerprints, *others)

    @cached_property
    def _fingerprints(self) -> dict[str, list[str]]:
        def of(key: str, place: int, value: Any) -> str:
            may_be_file = isinstance(value, str) and key.startswith(("devices", "network"))
            if isinstance(value, str | int | float) and not may_be_file:
                return repr(value)
            return hash_of(self.labels[key][place], self.scenario(place * self._stride(key)).digest)

        return {
            key: [of(key, place, value) for place, value in enumerate(values)]
            for key, values in self.values.items()
        }

    def _add_key(self, key: str, values: list[Any]) -> None:
        if len(self) * len(values) > choices.MAX_POINTS:
            raise InputError(
                f"With `{key}` the grid has {len(self) * len(values):,} points or more, past the "
                f"limit of {choices.MAX_POINTS:,}."
            )
        plain = Counter(value for value in values if isinstance(value, str | int | float))
        for value, count in plain.most_common(1):
            if count > 1:
                raise InputError(f"`{key}` is given the value {value} more than once.")
        for other in self.values:
            if other.startswith(f"{key}."):
                raise InputError(f"`{key}` would undo `{other}`. Name `{key}` first.")
        self.labels[key] = choices.distinct([choices.label(value) for value in values])
        if (role := key.removesuffix(".strategy")) in choices.ROLES:
            values = [choices.as_class(role, value) for value in values]
        self.values[key] = values

    def _changes_scenario(self, key: str) -> bool:
        count, stride = len(self.values[key]), self._stride(key)
        for point in range(0, len(self), len(self) // _SAMPLED_POINTS + 1):
            first = point - stride * self.places(point)[key]
            digest = self.scenario(first).digest
            others = range(count - 1, 0, -(count // _SAMPLED_POINTS + 1))
            if any(self.scenario(first + stride * at).digest != digest for at in others):
                return True
        return False

    def _stride(self, key: str) -> int:
        """How far apart two points are that differ by one place of this key."""
        return math.prod(map(len, list(self.values.values())[list(self.values).index(key) + 1 :]))

    def name(self, point: int) -> str:
        return ", ".join(f"{key}={self.labels[key][at]}" for key, at in self.places(point).items())


def _strategy_settings(scenario: Scenario) -> Iterator[tuple[Any, ...]]:
    """The settings of each strategy, which are checked only when it is prepared."""
    players = choices.players_by_role(scenario)
    for role, player in players.items():
        strategy = str(choices.label(player.strategy))
        yield role, strategy, getattr(player, "grid", None)
        if player.traits.needs_budgets:
            yield role, strategy, players["blotto.defender"].cpus, players["blotto.attacker"].cpus
        for key, value in player.parameters.items():
            yield role, strategy, key, repr(value)
