"""What `run` returns, and how it is replayed and stored."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from aptabm.errors import InputError
from aptabm.results.folder import read_summary
from aptabm.results.rounds import RoundHistory
from aptabm.results.statistics import Estimate
from aptabm.results.store import Tables, timeline_as_tables, timeline_from_tables
from aptabm.rules.outcome import MAX_EVENTS
from aptabm.scenario.scenario import Scenario
from aptabm.studies.base import Json
from aptabm.studies.inputs import Extension, hash_of
from aptabm.studies.run.conclusion import conclude, play_alone
from aptabm.studies.run.pictures import RunPictures

if TYPE_CHECKING:
    import pandas as pd


class Result(RunPictures):
    """A run's metrics over all replications, and the timeline of the first."""

    kind = "run"

    def replay(
        self,
        replication: int,
        *,
        setup: Any = None,
        model: Any = None,
        max_events: int = MAX_EVENTS,
    ) -> Result:
        """One replication alone, with its timeline.

        Args:
            replication: Its number, as in `outcomes`.
            setup, model: As given to `run`. Only a result that was reopened needs them again.
            max_events: Past these, the timeline is binned.
        """
        first = self.timeline.replication if self.replications == 1 else 0
        last = first + self.replications - 1
        if not isinstance(replication, Integral) or not first <= replication <= last:
            raise InputError(f"replication must be from {first} to {last}, not {replication!r}.")
        number, extension = int(replication), Extension(setup, model) or self.extension
        is_reopened = self.stored_runs is not None
        if is_reopened and number not in self.outcomes.index:
            raise InputError(
                f"These results do not keep replication {number}'s values, so a replay could not "
                "be checked against them. Run their `scenario` again, and replay that."
            )
        job, run, history = play_alone(self.scenario, number, extension, self.engine, max_events)
        if not self._is_as_kept(number, run.outcomes()) or (
            is_reopened and not self._has_same_timeline(extension)
        ):
            raise InputError(
                f"Replication {number} comes out differently now. Pass the `setup` and `model` "
                "that it ran with, and use the same strategies and version of aptabm. Or run the "
                "result's `scenario` again, and replay that."
            )
        return Result(**conclude(job, run, history), inputs=hash_of(self.digest, number))

    def save(self, folder: str | PathLike[str] | None = None, force: bool = False) -> Path:
        folder = self.default_folder if folder is None else Path(folder)
        if not force and self._differs_from(folder):
            raise InputError(
                f"{folder} holds different results of the same scenario. Choose another folder, "
                "or use --force (force=True in Python) to replace them."
            )
        return super().save(folder, force)

    def _has_same_timeline(self, extension: Extension) -> bool:
        """Whether the stored timeline would recur. Quiet runs' values agree whatever the draws."""
        if (kept := self.timeline.events) is None:
            return True
        played = play_alone(
            self.scenario, self.timeline.replication, extension, self.engine, len(kept)
        )
        events = played[2].timeline().events
        return events is not None and np.array_equal(events["tick"], kept["tick"])

    def _differs_from(self, folder: Path) -> bool:
        """A live simulation can take one scenario to different ends."""
        with suppress(InputError):
            earlier = read_summary(folder)
            outcome = earlier.get("replications"), earlier.get("counts")
            is_same = outcome == (self.replications, self.counts)
            return earlier.get("digest") == self.digest and not is_same
        return False

    def _json(self) -> dict[str, Any]:
        scenario = self.scenario
        answer = {
            "engine": self.engine,
            "replications": self.replications,
            "link_count": len(scenario.links),
            "counts": dict(self.counts),
            "metrics": {name: estimate._asdict() for name, estimate in self.estimates.items()},
        }
        if scenario.blotto and scenario.blotto.mode == "race":  # where CPUs set the intervals
            means = zip(
                scenario.fleet.id, self.device_columns["mean_interval"].tolist(), strict=True
            )
            answer["devices"] = [
                {"id": device, "mean_interval": None if np.isnan(mean) else mean}
                for device, mean in means
            ]
        return answer

    def _summary(self) -> dict[str, Any]:
        return self.to_json() | {"binned": self.timeline.events is None}

    def _store(self) -> Tables:
        return {
            **timeline_as_tables(self.timeline),
            **{
                name: table
                for run, timeline in self._runs.items()
                for name, table in timeline_as_tables(timeline, f"{run}_").items()
            },
            "outcomes": self.outcome_columns,
            "devices": self.device_columns,
            "learning": self.learning_columns or {},
            "rounds": vars(self.rounds) | {"devices": None} if self.rounds else {},
        }

    @classmethod
    def _restore(cls, scenario: Scenario, summary: Json, tables: Tables) -> dict[str, Any]:
        rounds: dict[str, Any] = {"protection": None, "value": None, **tables.get("rounds", {})}
        timeline = timeline_from_tables(scenario, tables)
        return {
            **{key: summary[key] for key in ("engine", "replications", "counts")},
            "estimates": {name: Estimate(**each) for name, each in summary["metrics"].items()},
            "device_columns": tables["devices"],
            "learning_columns": tables.get("learning"),
            "rounds": RoundHistory(scenario.fleet.id, **rounds) if "rounds" in tables else None,
            "make_timeline": partial(replace, timeline),
            "stored_runs": {
                run: timeline_from_tables(scenario, tables, f"{run}_")
                for run in ("bad", "usual", "typical")
                if f"{run}_timeline" in tables
            },
            "outcome_columns": tables.get("outcomes", {}),
        }

    def _tables(self) -> dict[str, pd.DataFrame]:
        names = "intervals", "events", "learning", "allocations"
        tables = {"devices": self._device_frame()}
        tables |= {name: frame for name in names if (frame := getattr(self, name)) is not None}
        if self.outcome_columns:
            tables |= {"outcomes": self.outcomes, "percentiles": self.percentiles}
        if (shown := self._explorable()).kind:
            tables[f"{shown.kind}-run-intervals"] = shown.timeline.interval_frame()
            tables[f"{shown.kind}-run-events"] = shown.timeline.event_frame()
        if self.rounds and self.rounds.protection is not None:
            tables["rounds"] = self.rounds.protection_frame()
        return tables
