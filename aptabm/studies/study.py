"""What the results of `sweep` and `compare` share: saving, drawing and display."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.results.folder import check_destination, default_folder, write_summary, writing
from aptabm.results.metrics import METRICS
from aptabm.results.statistics import Estimate
from aptabm.results.tables import write_table
from aptabm.scenario.scenario import Scenario, load
from aptabm.studies.precision import check_metric

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Out = str | PathLike[str] | bool | None  # True stands for the default folder

_ARRAYS = "arrays.npz"
_LEADING = ("protection_level", "data_at_risk", "time_compromised")


def destination(out: Out, scenario: Scenario, digest: str, force: bool) -> Path | None:
    """The folder that `out` asks for, refused now if it could not take the results."""
    if out is None or out is False:
        return None
    folder = default_folder(scenario.name, digest) if out is True else Path(out)
    check_destination(folder, digest, force)
    return folder


@dataclass(frozen=True, eq=False, repr=False)
class Study(ABC):
    """Several runs of one scenario."""

    kind: ClassVar[str]

    scenario: Scenario
    digest: str  # a hash of all the inputs
    wanted_metric: str | None
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    values: Floats  # runs × METRICS × the fields of an Estimate; NaN where undefined

    @property
    def metric(self) -> str:
        """The metric to lead with: the one asked for, or else one that differs between runs."""
        defined = self.metrics
        if self.wanted_metric in defined:
            return str(self.wanted_metric)
        names = [name for name in (*_LEADING, *METRICS) if name in defined]
        means = dict(zip(METRICS, self.values[:, :, 0].T, strict=True))
        return next((n for n in names if np.nanmin(means[n]) < np.nanmax(means[n])), names[0])

    @property
    def metrics(self) -> list[str]:
        """The names of the metrics that some run defines."""
        means = zip(METRICS, self.values[:, :, 0].T, strict=True)
        return [name for name, column in means if not np.isnan(column).all()]

    @property
    def default_folder(self) -> Path:
        return default_folder(self.scenario.name, self.digest)

    @property
    @abstractmethod
    def finding(self) -> str:
        """The outcome in a sentence or two."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    def save(self, folder: str | PathLike[str] | None = None, force: bool = False) -> Path:
        """Write the results folder, by default results/<name>-<hash>, and return its path."""
        folder = self.default_folder if folder is None else Path(folder)
        with writing(folder, self.digest, force) as staging:
            self.scenario.save(staging)
            arrays: dict[str, Any] = {"values": self.values, **self._arrays()}
            np.savez(staging / _ARRAYS, **arrays)
            for name, frame in self._tables().items():
                write_table(frame, staging / f"{name}.csv")
            for name, content in self.drawings().items():
                (staging / name).write_bytes(content)
            write_summary(staging, self.kind, self.digest, self._summary())
        return folder

    @classmethod
    def reopen(cls, folder: Path, summary: Mapping[str, Any]) -> Any:
        with np.load(folder / _ARRAYS) as arrays:
            return cls(
                scenario=load(folder / "scenario.yaml"),
                digest=summary["digest"],
                wanted_metric=summary["metric"],
                assumptions=tuple(summary["assumptions"]),
                notes=tuple(summary["notes"]),
                **arrays,
                **cls._fields_from(summary),
            )

    def drawings(self) -> dict[str, bytes]:
        """The pictures and the report, by file name."""
        from aptabm.viz.report import study_report
        from aptabm.viz.style import figure_of, png_of

        pictures = self._pictures()
        report = study_report(
            self.scenario.name,
            self.finding,
            self._overviews(),
            {heading: figure_of(ax) for heading, ax in pictures.values()},
            [*self.assumptions, *self.notes],
        )
        files = {f"{name}.png": png_of(figure_of(ax)) for name, (_, ax) in pictures.items()}
        return files | {"report.html": report.encode()}

    def _repr_html_(self) -> str:
        from aptabm.viz.report import study_summary
        from aptabm.viz.style import figure_of

        _, ax = self._pictures()[self.kind]
        table = next(iter(self._overviews().values()))
        return study_summary(self.finding, table, figure_of(ax), self.notes)

    def __repr__(self) -> str:
        table = next(iter(self._overviews().values()))
        return f"{type(self).__name__} of {self.scenario.name!r}: {self.finding}\n{table}"

    def _header(self) -> dict[str, Any]:
        return {
            "name": self.scenario.name,
            "seed": self.scenario.seed,
            "metric": self.metric,
            "assumptions": list(self.assumptions),
            "notes": list(self.notes),
        }

    def _chosen(self, metric: str | None) -> str:
        check_metric(metric)
        if metric and metric not in self.metrics:
            choices = ", ".join(self.metrics)
            raise InputError(f"`{metric}` is undefined in this scenario. Choose from {choices}.")
        return metric or self.metric

    def _summary(self) -> dict[str, Any]:
        return self.to_json()

    @classmethod
    @abstractmethod
    def _fields_from(cls, summary: Mapping[str, Any]) -> dict[str, Any]: ...

    @abstractmethod
    def _arrays(self) -> dict[str, Any]:
        """The other fields that are arrays."""

    @abstractmethod
    def _tables(self) -> dict[str, pd.DataFrame]:
        """Every metric, by file name."""

    @abstractmethod
    def _overviews(self) -> dict[str, pd.DataFrame]:
        """The leading metric alone, by heading."""

    @abstractmethod
    def _pictures(self) -> dict[str, tuple[str, Axes]]:
        """Headings and pictures, by file name. The main one is named after the study."""


def tidy(labels: Mapping[str, Any], values: Floats, extras: Mapping[str, Any]) -> pd.DataFrame:
    """A row per run and defined metric. `labels` and `extras` have an entry per run."""
    import pandas as pd

    run, metric = np.nonzero(~np.isnan(values[:, :, 0]))

    def spread(columns: Mapping[str, Any]) -> dict[str, Any]:
        return {name: pd.Series(column).array.take(run) for name, column in columns.items()}

    columns = spread(labels) | {"metric": pd.Series(list(METRICS)).array.take(metric)}
    columns |= dict(zip(Estimate._fields, values[run, metric].T, strict=False))
    return pd.DataFrame(columns | spread({k: v for k, v in extras.items() if k not in columns}))


def of_metric(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """One metric's rows, with its name heading the means, and no empty columns."""
    rows = table[table["metric"] == metric].drop(columns="metric").reset_index(drop=True)
    return rows.dropna(axis="columns", how="all").rename(columns={"mean": metric})


def metrics_json(values: Floats) -> dict[str, dict[str, float | None]]:
    """One run's metrics, as `run` gives them."""
    rows = np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]
    return {
        name: dict(zip(Estimate._fields, row, strict=False))
        for name, row in zip(METRICS, rows, strict=True)
    }
