"""`solve`: the equilibria of each device's timing game, and of the Blotto game."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.errors import InputError
from aptabm.scenario.problems import counted
from aptabm.scenario.scenario import Scenario
from aptabm.studies.answer import Answer
from aptabm.studies.sources import as_scenario
from aptabm.theory.game import Games
from aptabm.theory.mixed import MixedEquilibrium, solve_mixed
from aptabm.theory.payoffs import utilities_by_game
from aptabm.theory.pure import PureEquilibria, solve_pure

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from aptabm.studies.blotto import BlottoSolution


class Outcome(NamedTuple):
    """One equilibrium. A range of truces is given by its longest, and a mixture by its means."""

    kind: str  # attack, truce or mixed
    scan_interval: float
    attack_wait: float
    attack_rate: float
    defender_utility: float
    attacker_utility: float
    defender_weighted: float
    attacker_weighted: float


@dataclass(frozen=True, eq=False)
class SolvedGame:
    pure: PureEquilibria
    mixed: MixedEquilibrium
    outcomes: list[Outcome]  # the attacks, the truces and the mixed one, in that order

    @property
    def selected(self) -> Outcome:
        """The one that the `equilibrium` strategy plays."""
        return self.outcomes[(len(self.pure.attacks) or len(self.pure.truces) or 1) - 1]

    def to_json(self) -> dict[str, Any]:
        deterring, mixed = self.pure.deterring_interval, self.mixed
        return {
            "attack_equilibria": [list(pair) for pair in self.pure.attacks],
            "truces": [list(ends) for ends in self.pure.truces],
            "mixed": {
                "intervals": mixed.intervals.tolist(),
                "defender": mixed.defender.tolist(),
                "waits": mixed.waits.tolist(),
                "attacker": mixed.attacker.tolist(),
                "regret": mixed.regret,
            },
            "deterring_interval": deterring if math.isfinite(deterring) else None,
            "selected": self.selected._asdict(),
            "outcomes": [outcome._asdict() for outcome in self.outcomes],
        }


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Answer):
    """`solution[id]` is a device's game; `devices`, `equilibria` and `mixed` are pandas frames."""

    kind: ClassVar[str] = "solve"

    games: list[SolvedGame]  # the distinct ones; none in a Blotto contest
    game_of: Ints  # by device
    blotto: BlottoSolution | None

    def __getitem__(self, device_id: str) -> SolvedGame:
        if not self.games:
            raise InputError("A Blotto contest has no timing game. See the solution's `blotto`.")
        return self.games[self.game_of[self.scenario.row(device_id)]]

    @property
    def finding(self) -> str:
        if self.blotto:
            return f"The value of the Blotto game is {self.blotto.value:z.6f}."
        kinds: Counter[str] = Counter()
        for game, devices in zip(self.games, np.bincount(self.game_of).tolist(), strict=True):
            kinds[game.selected.kind] += devices
        words = {"attack": "an attack", "truce": "a truce", "mixed": "only a mixed equilibrium"}
        parts = [f"{words[kind]} on {counted(kinds[kind], 'device')}" for kind in kinds]
        return f"At equilibrium there is {', and '.join(parts)}."

    @cached_property
    def devices(self) -> pd.DataFrame:
        """A row per device: its selected equilibrium, and the longest interval that deters."""
        rows = [[(*game.selected, game.pure.deterring_interval)] for game in self.games]
        frame = self._by_device(rows, [*Outcome._fields, "deterring_interval"])
        return frame.set_index("id", drop=False).rename_axis(None)

    @cached_property
    def equilibria(self) -> pd.DataFrame:
        """A row per device and equilibrium."""
        return self._by_device([game.outcomes for game in self.games], list(Outcome._fields))

    @cached_property
    def mixed(self) -> pd.DataFrame:
        """A row per device, side and level that the mixed equilibrium plays."""
        rows = [
            [("defender", *pair) for pair in played(game.mixed.intervals, game.mixed.defender)]
            + [("attacker", *pair) for pair in played(game.mixed.waits, game.mixed.attacker)]
            for game in self.games
        ]
        return self._by_device(rows, ["side", "time", "chance"])

    def to_json(self) -> dict[str, Any]:
        games = [game.to_json() for game in self.games]
        pairs = zip(self.scenario.fleet.id, self.game_of.tolist(), strict=False)
        return self._header() | {
            "devices": [{"id": device, **games[game]} for device, game in pairs],
            "blotto": self.blotto and self.blotto.to_json(),
        }

    def _by_device(self, rows_by_game: list[Any], columns: list[str]) -> pd.DataFrame:
        import pandas as pd

        rows = [(game, *row) for game, rows in enumerate(rows_by_game) for row in rows]
        ids = self.scenario.fleet.id[: len(self.game_of)]
        devices = pd.DataFrame({"id": ids, "game": self.game_of})
        by_game = pd.DataFrame(rows, columns=["game", *columns]).astype({"game": int})
        return devices.merge(by_game, how="left").drop(columns="game")

    def _tables(self) -> dict[str, pd.DataFrame]:
        tables = {"blotto": self.blotto.devices} if self.blotto else {}
        if self.games:
            tables |= {"devices": self.devices, "equilibria": self.equilibria, "mixed": self.mixed}
        return tables

    def _pictures(self) -> dict[str, Axes]:
        return {"marginals": self.blotto.plot_marginals()} if self.blotto else {}


def played(levels: Floats, chances: Floats) -> list[tuple[float, float]]:
    """Each level that has any chance, with that chance."""
    return list(zip(levels[chances > 0].tolist(), chances[chances > 0].tolist(), strict=True))


def solve(scenario: Scenario | str | PathLike[str]) -> Solution:
    """Solve the games, whichever strategies the scenario names. Equal devices are solved once."""
    scenario = as_scenario(scenario)
    digest = sha256(f"solve {scenario.digest}".encode()).hexdigest()
    notes, blotto = scenario.notes, None
    if scenario.blotto:
        from aptabm.studies.blotto import solve_blotto

        blotto = solve_blotto(scenario)
        notes += blotto.notes
        if scenario.blotto.mode == "contest":
            return Solution(scenario, digest, notes, [], np.zeros(0, int), blotto)
    games, game_of = Games.distinct(scenario.fleet, scenario.defender, scenario.attacker)
    return Solution(scenario, digest, (*notes, *_caveats(scenario)), _solve(games), game_of, blotto)


def _solve(games: Games) -> list[SolvedGame]:
    mixtures, solutions = solve_mixed(games), solve_pure(games)
    pures = [solutions[row] for row in range(len(games))]
    points = [
        (row, kind, x, y)
        for row, pure in enumerate(pures)
        for kind, pairs in (("attack", pure.attacks), ("truce", [(t, t) for _, t in pure.truces]))
        for x, y in pairs
    ]
    outcomes: list[list[Outcome]] = [[] for _ in pures]
    if points:
        rows, _, intervals, waits = map(np.array, zip(*points, strict=True))
        worth = np.column_stack(utilities_by_game(games.take(rows), intervals, waits))
        for (row, *point), values in zip(points, worth.tolist(), strict=True):
            outcomes[row].append(Outcome._make([*point, *values]))
    for found, mixed in zip(outcomes, mixtures, strict=True):
        means = mixed.intervals @ mixed.defender, mixed.waits @ mixed.attacker
        found.append(Outcome._make(["mixed", *map(float, (*means, *mixed.utilities))]))
    return [SolvedGame(*parts) for parts in zip(pures, mixtures, outcomes, strict=True)]


def _caveats(scenario: Scenario) -> list[str]:
    fleet = scenario.fleet
    left_out = {
        "missed scans": (np.minimum(fleet.detection, fleet.early_detection) < 1).any(),
        "downtime": (fleet.scan_downtime + fleet.restore_downtime > 0).any(),
        "hops": scenario.habits.linked.any(),
        "the script": bool(scenario.script),
        "CPUs (it gives each side one per device)": scenario.blotto is not None,
    }
    caveats = []
    if names := [name for name, present in left_out.items() if present]:
        caveats.append(f"The timing game leaves out {', '.join(names)}.")
    if not fleet.interval_gain.any():
        caveats.append("`interval_gain` is 0, so scanning more often costs the defender nothing.")
    if not fleet.attack_cost.any():
        caveats.append("`attack_cost` is 0, so attacking costs nothing.")
    return caveats
