"""What `solve` returns."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.errors import InputError, counted
from aptabm.results.store import Tables
from aptabm.scenario.scenario import Scenario
from aptabm.studies.base import Json, Picture, StudyResult
from aptabm.studies.solve import scope
from aptabm.theory.game.flipit import FlipIt
from aptabm.theory.game.mixed import MixedEquilibrium, Unrounded
from aptabm.theory.game.payoffs import Utilities
from aptabm.theory.game.pure import PureEquilibria
from aptabm.viz.wording import duration_words, in_file

if TYPE_CHECKING:
    import pandas as pd

    from aptabm.studies.solve.blotto import BlottoSolution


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
    flipit = None

    @property
    def selected(self) -> Outcome:
        """The one that the `equilibrium` strategy plays."""
        return self.outcomes[(len(self.pure.attacks) or len(self.pure.truces) or 1) - 1]

    @property
    def row(self) -> dict[str, Any]:
        return self.selected._asdict() | {"deterring_interval": self.pure.deterring_interval}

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
                "unrounded": mixed.unrounded and _unrounded_json(mixed.unrounded),
            },
            "deterring_interval": deterring if math.isfinite(deterring) else None,
            "selected": self.selected._asdict(),
            "outcomes": [outcome._asdict() for outcome in self.outcomes],
        }

    @classmethod
    def from_json(cls, row: Json) -> SolvedGame:
        outcomes = [Outcome(**each) for each in row["outcomes"]]
        deterring, mixed = row["deterring_interval"], row["mixed"]
        pure = PureEquilibria(
            [(x, y) for x, y in row["attack_equilibria"]],
            [(low, high) for low, high in row["truces"]],
            math.inf if deterring is None else deterring,
        )
        mixture = MixedEquilibrium(
            **{key: np.array(mixed[key]) for key in ("intervals", "defender", "waits", "attacker")},
            regret=mixed["regret"],
            utilities=Utilities._make(np.array(outcomes[-1][3:])),
            unrounded=mixed["unrounded"] and _unrounded(mixed["unrounded"]),
        )
        return cls(pure, mixture, outcomes)


@dataclass(frozen=True)
class SolvedFlipIt:
    flipit: FlipIt

    @property
    def row(self) -> dict[str, Any]:
        return {"kind": "flipit", **self.flipit._asdict()}

    def to_json(self) -> dict[str, Any]:
        """JSON must give an infinite time as null."""
        return {
            "flipit": {k: v if v < math.inf else None for k, v in self.flipit._asdict().items()}
        }

    @classmethod
    def from_json(cls, row: Json) -> SolvedFlipIt:
        return cls(FlipIt(**{k: math.inf if v is None else v for k, v in row["flipit"].items()}))


@dataclass(frozen=True, eq=False, repr=False)
class Solution(StudyResult):
    """`solution[id]` is a device's game; `devices`, `equilibria` and `mixed` are pandas frames."""

    kind = "solve"

    games: list[SolvedGame | SolvedFlipIt]  # the distinct ones; none in a Blotto contest
    game_of: Ints  # by device
    blotto: BlottoSolution | None

    def __getitem__(self, device_id: str) -> SolvedGame | SolvedFlipIt:
        if not self.games:
            raise InputError("No timing game was solved here. See the solution's `blotto`.")
        return self.games[self.game_of[self.scenario.row(device_id)]]

    @property
    def finding(self) -> str:
        if self.blotto:
            return self.blotto.finding
        return f"At equilibrium there is {self._kinds()}.{self._proviso()}"

    @property
    def set_aside(self) -> list[str]:
        """The scenario's keys that would change the game, which was solved without them."""
        return scope.set_aside(self.scenario) if self.games else []

    @property
    def details(self) -> list[str]:
        if not self.blotto:
            return []
        if not self.games:
            return self.blotto.details
        timing = f"With one CPU a side, there is {self._kinds()}.{self._proviso()}"
        return [*self.blotto.details, timing]

    def _proviso(self) -> str:
        keys = quoted(self.set_aside)
        return keys and f" That is for a simpler game than the scenario's: it sets aside {keys}."

    def _kinds(self) -> str:
        kinds: Counter[str] = Counter()
        is_safe = self.scenario.fleet.attack_duration.shortest == np.inf
        counts = np.bincount(self.game_of[~is_safe], minlength=len(self.games))
        for game, devices in zip(self.games, counts.tolist(), strict=True):
            kinds[game.row["kind"]] += devices
        kinds += Counter(safe=int(is_safe.sum()))  # which also drops the kinds that have none
        words = {"attack": "an attack", "truce": "a truce", "mixed": "only a mixed equilibrium"}
        words["safe"] = "no attack from outside that can succeed"
        if "flipit" in kinds:
            held = self.devices["time_compromised"].mean()
            words["flipit"] = f"periodic FlipIt play, the attacker holding {held:.1%} of the time,"
        parts = [f"{words[kind]} on {counted(kinds[kind], 'device')}" for kind in kinds]
        return ", and ".join(parts)

    @cached_property
    def devices(self) -> pd.DataFrame:
        """A row per device: its selected equilibrium, and the longest interval that deters."""
        frame = self._by_device([[game.row] for game in self.games])
        return frame.set_index("id", drop=False).rename_axis(None)

    @cached_property
    def equilibria(self) -> pd.DataFrame:
        """A row per device and equilibrium of the timing game."""
        rows = [game.outcomes if isinstance(game, SolvedGame) else [] for game in self.games]
        return self._by_device(rows, list(Outcome._fields))

    @cached_property
    def mixed(self) -> pd.DataFrame:
        """A row per device, side and level that the mixed equilibrium plays."""
        rows = [
            [("defender", *pair) for pair in played(game.mixed.intervals, game.mixed.defender)]
            + [("attacker", *pair) for pair in played(game.mixed.waits, game.mixed.attacker)]
            if isinstance(game, SolvedGame)
            else []
            for game in self.games
        ]
        return self._by_device(rows, ["side", "time", "chance"])

    def _json(self) -> dict[str, Any]:
        games = [game.to_json() for game in self.games]
        pairs = zip(self.scenario.fleet.id, self.game_of.tolist(), strict=False)
        return {
            "devices": [{"id": device, **games[game]} for device, game in pairs],
            "blotto": self.blotto and self.blotto.to_json(),
            "set_aside": self.set_aside,
        }

    def _store(self) -> Tables:
        marginals = self.blotto.marginals if self.blotto else {}
        return {"devices": {"game": self.game_of}, "marginals": marginals}

    @classmethod
    def _restore(cls, scenario: Scenario, summary: Json, tables: Tables) -> dict[str, Any]:
        game_of, blotto = tables["devices"]["game"], None
        firsts = np.unique(game_of, return_index=True)[1]
        if summary["blotto"]:
            from aptabm.studies.solve.blotto import BlottoSolution

            blotto = BlottoSolution.reopen(scenario, summary["blotto"], tables["marginals"])
        rows = (summary["devices"][row] for row in firsts)
        games = [(SolvedFlipIt if "flipit" in row else SolvedGame).from_json(row) for row in rows]
        return {"games": games, "game_of": game_of, "blotto": blotto}

    def _by_device(self, rows_by_game: list[Any], columns: list[str] | None = None) -> pd.DataFrame:
        import pandas as pd

        games = np.array([game for game, rows in enumerate(rows_by_game) for _ in rows], int)
        by_game = pd.DataFrame([row for rows in rows_by_game for row in rows], columns=columns)
        ids = self.scenario.fleet.id[: len(self.game_of)]
        devices = pd.DataFrame({"id": ids, "game": self.game_of})
        return devices.merge(by_game.assign(game=games)).drop(columns="game")

    def _tables(self) -> dict[str, pd.DataFrame]:
        tables = {"devices": self.devices, "equilibria": self.equilibria, "mixed": self.mixed}
        blotto = {"blotto": self.blotto.devices} if self.blotto else {}
        return blotto | {name: frame for name, frame in tables.items() if len(frame)}

    def overviews(self) -> dict[str, pd.DataFrame]:
        headings = {
            "blotto": "CPUs at equilibrium",
            "devices": "The selected equilibrium",
            "equilibria": "Every equilibrium",
            "mixed": "What the mixed equilibrium plays",
        }
        weighted = ["defender_weighted", "attacker_weighted"]
        return {
            headings[name]: in_file(
                frame.drop(columns=weighted, errors="ignore").reset_index(drop=True), f"{name}.csv"
            )
            for name, frame in self._tables().items()
        }

    def _pictures(self) -> Iterator[Picture]:
        if self.blotto:
            from aptabm.viz.rounds import plot_marginals

            defender, attacker = self.blotto.marginals.values()
            ax = plot_marginals(self.scenario.fleet, defender, attacker)
            yield Picture("marginals", "Where the CPUs go", ax)

    def _provenance(self) -> list[str]:
        return [f"Times are in units of {duration_words(1, self.scenario.time_unit)}."]


def quoted(keys: list[str]) -> str:
    return ", ".join(f"`{key}`" for key in keys)


def played(levels: Floats, chances: Floats) -> list[tuple[float, float]]:
    """Each level that has any chance, with that chance."""
    return list(zip(levels[chances > 0].tolist(), chances[chances > 0].tolist(), strict=True))


def _unrounded_json(unrounded: Unrounded) -> dict[str, Any]:
    """−ln of a chance of 0 is infinite, which JSON must give as null."""
    sides = {"defender": unrounded.defender, "attacker": unrounded.attacker}
    logs = {
        side: [x if x < math.inf else None for x in each.tolist()] for side, each in sides.items()
    }
    return {**logs, "rounded_regret": unrounded.rounded_regret}


def _unrounded(row: Json) -> Unrounded:
    logs = ([math.inf if x is None else x for x in row[side]] for side in ("defender", "attacker"))
    return Unrounded._make([*map(np.array, logs), row["rounded_regret"]])
