"""What `fit` returns. Times are in days."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from aptabm.arrays import Flags, Floats
from aptabm.errors import counted
from aptabm.results.store import Tables
from aptabm.scenario.quantities import DAY
from aptabm.scenario.scenario import Scenario
from aptabm.scenario.syntax.notation import FORMULAS, Z95
from aptabm.studies.base import Json, Picture, StudyResult
from aptabm.studies.choices import label
from aptabm.studies.fit.likelihood import Candidate, law_of, survival
from aptabm.viz.wording import duration_words, share_words

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RIVAL = 4  # in BIC: a family this close to the best is hardly less likely


@dataclass(frozen=True, eq=False, repr=False)
class Fit(StudyResult):
    """Its `scenario` is one device with the fitted distribution as its `attack_duration`."""

    kind = "fit"

    distribution: dict[str, Any]  # in a scenario's notation
    ranked: list[Candidate]  # those that fit first, by BIC
    days: Floats  # of each case
    is_open: Flags  # as it was fitted
    open_count: int  # as the log has it
    key: str

    @property
    def fits(self) -> bool:
        """Whether any family does. If not, `distribution` holds the log's quantiles."""
        return self.ranked[0].fits

    @property
    def yaml(self) -> str:
        """The distribution as a line for a scenario, whatever its time unit."""
        if not self.fits:
            return label({"samples": [_text("", day) for day in self.distribution["samples"]]})
        return line_of(self.ranked[0])

    @property
    def vary(self) -> dict[str, str]:
        """How uncertain each parameter is, as `sensitivity` takes it."""
        best, found = self.ranked[0], {}
        rows = zip(FORMULAS[best.family], best.parameters, best.errors, strict=True)
        for name, value, error in rows if self.fits and any(best.errors) else ():
            low, high = (_text(name, value * math.exp(z * error)) for z in (-Z95, Z95))
            between = f"{{lognormal: {{p5: {low}, p95: {high}}}}}"
            found[f"{self.key}.{best.family}.{name}"] = between if error else low
        return found

    @property
    def options(self) -> list[str]:
        """`vary`, for the command line."""
        return [f"--vary {shlex.quote(f'{key}={value}')}" for key, value in self.vary.items()]

    @property
    def candidates(self) -> pd.DataFrame:
        """A row per family, the best first."""
        rows = [
            (each.family, line_of(each), each.fits, each.bic, each.p_value, each.distance)
            for each in self.ranked
        ]
        return pd.DataFrame(rows, columns=["family", "yaml", "fits", "bic", "p_value", "distance"])

    @property
    def finding(self) -> str:
        best = self.ranked[0]
        cases = counted(len(self.days), "case")
        cases += f" ({self.open_count:,} unfinished)" * bool(self.open_count)
        if not self.fits:
            return (
                f"No family fits these {cases}: the best, {best.family}, is off by up to "
                f"{share_words(best.distance)} of them. Use the log's own quantiles, or split the "
                "log if it mixes kinds of cases."
            )
        times = law_of(best.family, best.parameters).ppf([0.5, 0.95])
        median, late = (duration_words(time, DAY) for time in times)
        return (
            f"The best fit to these {cases} is {best.family}: half end within {median}, and one "
            f"in twenty takes over {late}."
        )

    @property
    def details(self) -> list[str]:
        best, *others = self.ranked
        said = []
        if rivals := [each.family for each in others if each.fits and each.bic < best.bic + _RIVAL]:
            said.append(f"The log cannot tell it from {' or '.join(rivals)}.")
        unseen = self._survival().probabilities[-1]
        if unseen and self.fits:  # the share must agree with the finding, which quotes the fit
            unseen = law_of(best.family, best.parameters).sf(self.days.max())
        if unseen > 0.05:
            said.append(
                f"About {unseen:.0%} of cases outlast {duration_words(self.days.max(), DAY)}, the "
                f"longest in the log. Their lengths rest on the {best.family} shape alone."
            )
        if self.fits and abs(best.correlation) > 0.5:
            said.append(
                f"The errors of its parameters go together (correlation {best.correlation:.1f}), "
                "which `sensitivity` does not allow for."
            )
        return said

    def plot(self, ax: Axes | None = None) -> Axes:
        """The share of cases that outlast each time, in the log and in each family."""
        from aptabm.viz.style import shown_axes

        return self._draw(shown_axes(ax))

    def _draw(self, ax: Axes | None) -> Axes:
        from aptabm.viz.inputs import plot_fit

        laws = {each.family: law_of(each.family, each.parameters) for each in self.ranked}
        return plot_fit(self._survival(), laws, self.fits, ax)

    def _survival(self) -> Any:
        return survival(self.days, self.is_open)

    def to_json(self) -> dict[str, Any]:
        header = self._header()
        return {key: header[key] for key in ("finding", "assumptions", "notes")} | self._json()

    def _json(self) -> dict[str, Any]:
        candidates = [
            each._asdict()
            | {"parameters": dict(zip(FORMULAS[each.family], each.parameters, strict=True))}
            | {"fits": each.fits}
            for each in self.ranked
        ]
        counts = {"cases": len(self.days), "open": self.open_count}
        best = {"distribution": self.distribution, "yaml": self.yaml, "fits": self.fits}
        return counts | best | {"key": self.key, "vary": self.vary, "candidates": candidates}

    def _summary(self) -> dict[str, Any]:
        return self._header() | self._json()

    def _store(self) -> Tables:
        return {"cases": {"days": self.days, "is_open": self.is_open}}

    @classmethod
    def _restore(cls, scenario: Scenario, summary: Json, tables: Tables) -> dict[str, Any]:
        rows = (
            row | {"parameters": [*row["parameters"].values()]} for row in summary["candidates"]
        )
        ranked = [Candidate(*(row[field] for field in Candidate._fields)) for row in rows]
        own = {key: summary[key] for key in ("distribution", "key")}
        return {**own, **tables["cases"], "ranked": ranked, "open_count": summary["open"]}

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"candidates": self.candidates}

    def overviews(self) -> dict[str, pd.DataFrame]:
        return {"Candidates": self.candidates.drop(columns="family")}

    def _pictures(self) -> Iterator[Picture]:
        yield Picture("fit", "The log and the families", self._draw(None))

    def _provenance(self) -> list[str]:
        uncertain = [f"For `sensitivity`: {' '.join(self.options)}"] if self.vary else []
        return [f"For a scenario: {self.yaml}", *uncertain]


def _text(parameter: str, value: float) -> str:
    return f"{float(f'{value:.4g}'):g}" + ("" if parameter in ("shape", "sigma") else "d")


def line_of(candidate: Candidate) -> str:
    pairs = zip(FORMULAS[candidate.family], candidate.parameters, strict=True)
    return label({candidate.family: {name: _text(name, value) for name, value in pairs}})
