"""What every study returns: a finding, tables and pictures, which can be shown and saved."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from aptabm.results.folder import check_destination, default_folder, write_summary, writing
from aptabm.results.store import Tables, write_tables
from aptabm.results.tables import write_table
from aptabm.scenario.scenario import Scenario

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from aptabm.viz.view import ShownRun

Out = str | PathLike[str] | bool | None  # True stands for the default folder
Json = Mapping[str, Any]


class Picture(NamedTuple):
    name: str  # of its file
    heading: str | None  # in the report; None where that has an interactive one instead
    ax: Axes


def destination(out: Out, scenario: Scenario, inputs: str | None, force: bool) -> Path | None:
    """The folder that `out` asks for, refused now if it could not take the results."""
    if out is None or out is False:
        return None
    digest = inputs or scenario.digest
    folder = default_folder(scenario.name, digest) if out is True else Path(out)
    check_destination(folder, digest, force)
    return folder


def file_prefix(place: int) -> str:
    """What sets the files of a folder's further scenarios apart from the first's."""
    return f"{place + 1}-" if place else ""


def _outline(scenario: Scenario) -> dict[str, Any]:
    keys = {key: getattr(scenario, key) for key in ("name", "seed", "horizon", "warmup")}
    return keys | {"device_count": len(scenario.fleet)}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StudyResult(ABC):
    kind: ClassVar[str]  # the name of the study

    scenario: Scenario
    others: tuple[Scenario, ...] = ()  # that were set against it
    inputs: str | None = None  # a hash of them all, where there were more than the scenario
    assumptions: tuple[str, ...] = ()  # the modelling defaults that it relied on
    notes: tuple[str, ...] = ()

    @property
    @abstractmethod
    def finding(self) -> str:
        """The outcome in a sentence or two."""

    @property
    def details(self) -> list[str]:
        """Further sentences, which follow the finding."""
        return []

    @property
    def digest(self) -> str:
        return self.inputs or self.scenario.digest

    @property
    def default_folder(self) -> Path:
        return default_folder(self.scenario.name, self.digest)

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self._header() | self._json()

    def save(self, folder: str | PathLike[str] | None = None, force: bool = False) -> Path:
        """Write the results folder, by default results/<name>-<hash>, and return its path.

        With `force`, they replace different results that the folder holds.
        """
        folder = self.default_folder if folder is None else Path(folder)
        with writing(folder, self.digest, force) as staging:
            for place, scenario in enumerate((self.scenario, *self.others)):
                scenario.save(staging, file_prefix(place))
            write_tables(staging, self._store())
            for name, frame in self._tables().items():
                write_table(frame, staging / f"{name}.csv")
            for name, content in self.drawings().items():
                (staging / name).write_bytes(content)
            write_summary(staging, self.kind, self.digest, self._summary())
        return folder

    @classmethod
    def reopen(cls, scenarios: list[Scenario], summary: Json, tables: Tables) -> Self:
        return cls(
            scenario=scenarios[0],
            others=tuple(scenarios[1:]),
            inputs=summary["digest"],
            assumptions=tuple(summary["assumptions"]),
            notes=tuple(summary["notes"]),
            **cls._restore(scenarios[0], summary, tables),
        )

    def drawings(self) -> dict[str, bytes]:
        """The pictures and the report, by file name."""
        from aptabm.viz.report import report_page
        from aptabm.viz.style import figure_of, png_of

        files, shown = {}, {}
        for name, heading, ax in self._pictures():
            files[f"{name}.png"] = png = png_of(figure_of(ax))
            if heading:
                shown[heading] = png
        unit = self.scenario.data_unit
        sizes = {name: f"{name} ({unit})" for name in ("data", "Data") if unit}
        tables = {
            heading: table.rename(columns=sizes) for heading, table in self._report_tables().items()
        }
        report = report_page(
            self.scenario.name,
            [self.finding, *self.details],
            tables,
            shown,
            [*self._provenance(), *self.assumptions, *self.notes],
            self._explorable(),
        )
        return files | {"report.html": report.encode()}

    def _repr_html_(self) -> str:
        from aptabm.viz.report import notebook_page
        from aptabm.viz.style import figure_of, png_of

        first = next(self._pictures(), None)
        png = first and png_of(figure_of(first.ax))
        return notebook_page([self.finding, *self.details], self._first_overview(), png, self.notes)

    def __repr__(self) -> str:
        title = f"{type(self).__name__} of {self.scenario.name!r}"
        return f"{title}: {self.finding}\n{self._first_overview()}"

    def _first_overview(self) -> pd.DataFrame:
        return next(iter(self.overviews().values()))

    def _header(self) -> dict[str, Any]:
        return {
            **_outline(self.scenario),
            **({"others": [*map(_outline, self.others)]} if self.others else {}),
            "finding": self.finding,
            "assumptions": list(self.assumptions),
            "notes": list(self.notes),
        }

    # What each kind of result supplies.

    @abstractmethod
    def _json(self) -> dict[str, Any]: ...

    def _summary(self) -> dict[str, Any]:
        return self.to_json()

    def _store(self) -> Tables:
        """Whatever reopening needs that the summary lacks."""
        return {}

    @classmethod
    @abstractmethod
    def _restore(cls, scenario: Scenario, summary: Json, tables: Tables) -> dict[str, Any]:
        """Its own fields, from what was saved."""

    @abstractmethod
    def _tables(self) -> dict[str, pd.DataFrame]:
        """The CSV files, by name."""

    @abstractmethod
    def overviews(self) -> dict[str, pd.DataFrame]:
        """The tables to show, by heading. A notebook shows the first."""

    def _report_tables(self) -> dict[str, pd.DataFrame]:
        """The report has room for more than a terminal."""
        return self.overviews()

    @abstractmethod
    def _pictures(self) -> Iterator[Picture]:
        """A notebook shows the first."""

    def _provenance(self) -> list[str]:
        """How it was made, for the report."""
        return [f"The seed is {self.scenario.seed}."]

    def _explorable(self) -> ShownRun | None:
        """A timeline for the report's reader to explore."""
        return None
