"""What the results of `validate` and `solve` share: saving and display."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from aptabm.results.folder import default_folder, write_summary, writing
from aptabm.results.tables import write_table
from aptabm.scenario.scenario import Scenario

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_ROWS_SHOWN = 200


@dataclass(frozen=True, eq=False, repr=False)
class Answer(ABC):
    kind: ClassVar[str]

    scenario: Scenario
    digest: str  # a hash of all the inputs
    notes: tuple[str, ...]

    @property
    @abstractmethod
    def finding(self) -> str:
        """The outcome in a sentence or two."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    @abstractmethod
    def _tables(self) -> dict[str, pd.DataFrame]:
        """By file name."""

    @abstractmethod
    def _pictures(self) -> dict[str, Axes]:
        """By file name."""

    def save(self, folder: str | PathLike[str] | None = None, force: bool = False) -> Path:
        """Write the results folder, by default results/<name>-<hash>, and return its path."""
        from aptabm.viz.report import study_report
        from aptabm.viz.style import figure_of, png_of

        folder = default_folder(self.scenario.name, self.digest) if folder is None else Path(folder)
        with writing(folder, self.digest, force) as staging:
            self.scenario.save(staging)
            for name, frame in self._tables().items():
                write_table(frame, staging / f"{name}.csv")
            figures = {name: figure_of(ax) for name, ax in self._pictures().items()}
            for name, figure in figures.items():
                (staging / f"{name}.png").write_bytes(png_of(figure))
            headed = {name.capitalize(): figure for name, figure in figures.items()}
            page = study_report(self.scenario.name, self.finding, self._shown(), headed, self.notes)
            (staging / "report.html").write_text(page, encoding="utf-8")
            write_summary(staging, self.kind, self.digest, self.to_json())
        return folder

    def _shown(self) -> dict[str, pd.DataFrame]:
        """The tables that have rows, by heading, cut to a length that a page can show."""
        shown = {}
        for name, frame in self._tables().items():
            part = f" ({_ROWS_SHOWN} of {len(frame):,} rows)" if len(frame) > _ROWS_SHOWN else ""
            if len(frame):
                heading = name.replace("_", " ").capitalize() + part
                shown[heading] = frame.head(_ROWS_SHOWN).dropna(axis="columns", how="all")
        return shown

    def _header(self) -> dict[str, Any]:
        return {"name": self.scenario.name, "seed": self.scenario.seed, "notes": list(self.notes)}

    def _repr_html_(self) -> str:
        tables = (
            f"<h4>{heading}</h4>{frame.to_html(index=False, max_rows=20, na_rep='')}"
            for heading, frame in self._shown().items()
        )
        return f"<p>{escape(self.finding)}</p>{''.join(tables)}"

    def __repr__(self) -> str:
        return f"{type(self).__name__} of {self.scenario.name!r}: {self.finding}"
