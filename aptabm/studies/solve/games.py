"""Each device's timing game or FlipIt, solved."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from aptabm.arrays import Floats, Ints
from aptabm.errors import InputError
from aptabm.scenario.scenario import Scenario
from aptabm.studies.base import Json
from aptabm.studies.solve import scope
from aptabm.theory.batching import distinct
from aptabm.theory.game.flipit import FlipIt, flipit_equilibria
from aptabm.theory.game.mixed import MixedEquilibrium, Unrounded, solve_mixed
from aptabm.theory.game.payoffs import Utilities, utilities_by_game
from aptabm.theory.game.pure import PureEquilibria, solve_pure
from aptabm.theory.game.timing import Games

_MOST_GAMES, _MOST_PAYOFFS = 100_000, 2e8  # the first takes about 3 GB to save
_MIXED_ARRAYS = "intervals", "defender", "waits", "attacker"


class EquilibriumPoint(NamedTuple):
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
    outcomes: list[EquilibriumPoint]  # the attacks, the truces and the mixed one, in that order
    flipit = None

    @property
    def selected(self) -> EquilibriumPoint:
        """The one that the `equilibrium` strategy plays."""
        return self.outcomes[(len(self.pure.attacks) or len(self.pure.truces) or 1) - 1]

    @property
    def row(self) -> dict[str, Any]:
        return self.selected._asdict() | {"deterring_interval": self.pure.deterring_interval}

    def to_json(self) -> dict[str, Any]:
        mixed, unrounded = self.mixed, self.mixed.unrounded
        logs = unrounded and {name: _to_json(each) for name, each in unrounded._asdict().items()}
        arrays = {name: getattr(mixed, name).tolist() for name in _MIXED_ARRAYS}
        return {
            "attack_equilibria": [list(pair) for pair in self.pure.attacks],
            "truces": [list(ends) for ends in self.pure.truces],
            "mixed": arrays | {"regret": mixed.regret, "unrounded": logs},
            "deterring_interval": _to_json(self.pure.deterring_interval),
            "selected": self.selected._asdict(),
            "outcomes": [outcome._asdict() for outcome in self.outcomes],
        }

    @classmethod
    def from_json(cls, row: Json) -> SolvedGame:
        outcomes = [EquilibriumPoint(**each) for each in row["outcomes"]]
        attacks, truces = (list(map(tuple, row[key])) for key in ("attack_equilibria", "truces"))
        pure = PureEquilibria(attacks, truces, float(_from_json(row["deterring_interval"])))
        mixed, unrounded = row["mixed"], None
        if logs := mixed["unrounded"]:
            sides = _from_json(logs["defender"]), _from_json(logs["attacker"])
            unrounded = Unrounded(*sides, logs["rounded_regret"])
        mixture = MixedEquilibrium(
            **{name: np.array(mixed[name]) for name in _MIXED_ARRAYS},
            regret=mixed["regret"],
            utilities=Utilities._make(np.array(outcomes[-1][3:])),
            unrounded=unrounded,
        )
        return cls(pure, mixture, outcomes)


@dataclass(frozen=True)
class SolvedFlipIt:
    flipit: FlipIt

    @property
    def row(self) -> dict[str, Any]:
        return {"kind": "flipit", **self.flipit._asdict()}

    def to_json(self) -> dict[str, Any]:
        return {"flipit": dict(zip(FlipIt._fields, _to_json(self.flipit), strict=True))}

    @classmethod
    def from_json(cls, row: Json) -> SolvedFlipIt:
        return cls(FlipIt(**{name: float(_from_json(x)) for name, x in row["flipit"].items()}))


def solve_fleet(scenario: Scenario) -> tuple[list[SolvedGame | SolvedFlipIt], Ints]:
    """The distinct games, and which of them each device plays."""
    fleet, is_flipit = scenario.fleet, scope.is_flipit(scenario)
    solved: list[SolvedGame | SolvedFlipIt] = []
    game_of = np.zeros(len(fleet), np.intp)
    if len(rows := np.flatnonzero(~is_flipit)):
        games, game_of[rows] = Games.distinct(fleet, scenario.defender, scenario.attacker, rows)
        most = min(_MOST_GAMES, int(_MOST_PAYOFFS / games.defender.grid / games.attacker.grid) or 1)
        if len(games) > most:
            raise InputError(
                f"solve takes at most {most:,} different games on this `grid`, and there are "
                f"{len(games):,}. Round the devices' durations and costs, so that more are alike."
            )
        solved += _solve(games)
    if is_flipit.any():
        answers = flipit_equilibria(fleet)[is_flipit]
        firsts, index = distinct(*answers.T)
        game_of[is_flipit] = len(solved) + index
        solved += [SolvedFlipIt(FlipIt(*answer)) for answer in answers[firsts].tolist()]
    return solved, game_of


def _solve(games: Games) -> list[SolvedGame]:
    mixtures, solutions = solve_mixed(games), solve_pure(games)
    pures = [solutions[row] for row in range(len(games))]
    points = [
        (row, kind, x, y)
        for row, pure in enumerate(pures)
        for kind, pairs in (("attack", pure.attacks), ("truce", [(t, t) for _, t in pure.truces]))
        for x, y in pairs
    ]
    outcomes: list[list[EquilibriumPoint]] = [[] for _ in pures]
    if points:
        rows, _, intervals, waits = map(np.array, zip(*points, strict=True))
        worth = np.column_stack(utilities_by_game(games.take(rows), intervals, waits))
        for (row, *point), values in zip(points, worth.tolist(), strict=True):
            outcomes[row].append(EquilibriumPoint._make([*point, *values]))
    for found, mixed in zip(outcomes, mixtures, strict=True):
        means = mixed.intervals @ mixed.defender, mixed.waits @ mixed.attacker
        found.append(EquilibriumPoint._make(["mixed", *map(float, (*means, *mixed.utilities))]))
    return [SolvedGame(*parts) for parts in zip(pures, mixtures, outcomes, strict=True)]


def played(levels: Floats, chances: Floats) -> list[tuple[float, float]]:
    """Each level that has any chance, with that chance."""
    return list(zip(levels[chances > 0].tolist(), chances[chances > 0].tolist(), strict=True))


def _to_json(values: ArrayLike) -> Any:
    """JSON has no infinity, so null stands for it."""
    return np.where(np.isinf(values), np.array(None), values).tolist()


def _from_json(values: Any) -> Floats:
    return np.nan_to_num(np.array(values, float), nan=np.inf)
