"""What `solve` returns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from aptabm.arrays import Ints
from aptabm.errors import InputError, counted
from aptabm.results.store import Tables
from aptabm.scenario.scenario import Scenario
from aptabm.studies.base import Json, Picture, StudyResult
from aptabm.studies.solve import scope
from aptabm.studies.solve.games import EquilibriumPoint, SolvedFlipIt, SolvedGame, played
from aptabm.viz.wording import duration_words, in_file

if TYPE_CHECKING:
    import pandas as pd

    from aptabm.studies.solve.blotto import BlottoSolution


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
        keys = scope.quoted(self.set_aside)
        return keys and f" That is for a simpler game than the scenario's: it sets aside {keys}."

    def _kinds(self) -> str:
        kinds: Counter[str] = Counter()
        is_safe = self.scenario.fleet.attack_duration.shortest == np.inf
        counts = np.bincount(self.game_of[~is_safe], minlength=len(self.games))
        for game, devices in zip(self.games, counts.tolist(), strict=True):
            kinds[game.row["kind"]] += devices
        kinds += Counter(safe=int(is_safe.sum()))  # which also drops the kinds that have none
        words = {"attack": "an attack", "mixed": "only a mixed equilibrium"}
        words["safe"] = "no attack from outside that can succeed"
        if "truce" in kinds:  # where scans are free, it can take one every few seconds
            intervals = self.devices[~is_safe].query("kind == 'truce'")["scan_interval"]
            unit = self.scenario.time_unit
            ends = dict.fromkeys(duration_words(x, unit) for x in intervals.agg(["min", "max"]))
            words["truce"] = f"a truce, with a scan every {' to '.join(ends)},"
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
        return self._by_device(rows, list(EquilibriumPoint._fields))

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
