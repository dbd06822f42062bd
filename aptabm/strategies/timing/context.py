"""What a built-in strategy is prepared from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.errors import InputError
from aptabm.scenario.distributions import Distribution, Distributions
from aptabm.scenario.resolved import Fleet
from aptabm.scenario.scenario import Scenario

MAX_TABLE_BYTES = 4e9
_MAX_PROFILES = 20_000_000
_GAME_FIELDS = ("scan_interval", "attack_duration")


class Prepared(NamedTuple):
    """A strategy ready to be made for any number of devices."""

    # Takes the number of devices and, for an attacker, the defender that it will face.
    make: Callable[..., Any]
    bytes_per_device: int = 0
    # What a defender reveals: the distribution that it draws from in each profile, or the
    # distributions over scan levels that it chooses among.
    schedule: Callable[[], Distributions] | None = None
    mixtures: Floats | None = None


class Profiles(NamedTuple):
    """Every device as it starts, then again after each scripted change to its game."""

    fleet: Fleet
    previous: Ints  # the profile that each one follows; itself at the start
    by_step: Mapping[int, Ints]
    rows: Ints  # each one's device


@dataclass(frozen=True)
class TimingContext:
    scenario: Scenario

    @cached_property
    def profiles(self) -> Profiles:
        fleet = self.scenario.fleet
        steps = [step for step in self.scenario.script if step.set.keys() & set(_GAME_FIELDS)]
        if sum(len(step.devices) for step in steps) > _MAX_PROFILES:
            raise self.scenario.error(
                ("script",), f"a choosing player can follow at most {_MAX_PROFILES:,} changes."
            )
        start = np.arange(len(fleet))
        if not steps:
            return Profiles(fleet, start, {}, start)

        # Number the distributions: the fleet's own by row, then the script's by step.
        current, count = start.copy(), len(fleet)
        previous, by_step = [start], {}
        in_force = {name: start.copy() for name in _GAME_FIELDS}
        sources = {name: [start] for name in _GAME_FIELDS}
        for number, step in enumerate(steps):
            previous.append(current[step.devices])
            by_step[step.position] = current[step.devices] = count + np.arange(len(step.devices))
            count += len(step.devices)
            for name in _GAME_FIELDS:
                if name in step.set:
                    in_force[name][step.devices] = len(fleet) + number
                sources[name].append(in_force[name][step.devices])

        columns: dict[str, Any] = {}
        for name in _GAME_FIELDS:
            scripted: list[Any] = [step.set.get(name, Distribution.fixed(0)) for step in steps]
            pool = getattr(fleet, name).take(np.append(start, np.zeros(len(steps), int)))
            pool = pool.put(len(fleet) + np.arange(len(steps)), Distributions.of(scripted))
            columns[name] = pool.take(np.concatenate(sources[name]))
        rows = np.concatenate([start, *(step.devices for step in steps)])
        return Profiles(
            replace(fleet.take(rows), **columns), np.concatenate(previous), by_step, rows
        )

    @cached_property
    def equilibrium(self) -> tuple[Distributions, Distributions]:
        """The intervals and waits that `equilibrium` plays in each profile."""
        from aptabm.theory.game.equilibria import equilibrium_play

        scenario, profiles = self.scenario, self.profiles
        sees = scenario.conditions.sees[profiles.rows]
        return equilibrium_play(profiles.fleet, scenario.defender, scenario.attacker, sees)

    def refuse_race(self, side: str, strategy: str) -> None:
        if self.scenario.blotto:
            raise self.scenario.error(
                (side, "strategy"),
                f"{strategy} works out its moves for one CPU a side, so it cannot play a race. "
                "Choose another strategy, or leave out `blotto`.",
            )

    def too_large(self, key: str, what: str, size: float) -> InputError:
        return self.scenario.error(
            ("defender", key),
            f"{what} would need {size / 1e9:.3g} GB, past the limit of "
            f"{MAX_TABLE_BYTES / 1e9:g} GB. Lower `grid` or `mixing`.",
        )
