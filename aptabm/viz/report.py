"""report.html: one page that works offline and leads with the finding."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd
from jinja2 import Environment, PackageLoader, Template
from markupsafe import Markup, escape

from aptabm.version import __version__
from aptabm.viz import findings, palette
from aptabm.viz.style import figure_of, png_of
from aptabm.viz.timeline import plot_timeline
from aptabm.viz.view import choose_view
from aptabm.viz.wording import number_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from aptabm.results.timeline import Timeline

_MOST_ROWS = 200
_PIXELS_PER_INCH = 100


def run_report(
    timeline: Timeline,
    metrics: pd.DataFrame,
    devices: pd.DataFrame,
    replications: int,
    figures: Mapping[str, Figure],
    assumptions: Sequence[str],
) -> str:
    """The page of a run, with a timeline and a network to explore. The frames are a `Result`'s."""
    from aptabm.viz.page.network import network_panel
    from aptabm.viz.page.plots import library
    from aptabm.viz.page.timeline import timeline_panel

    scenario = timeline.scenario
    tables = {
        "Metrics": findings.metric_table(metrics),
        "The most exposed devices": findings.exposed_table(scenario, devices),
    }
    return _page(
        scenario.name,
        findings.finding(scenario, metrics),
        tables,
        figures,
        assumptions,
        details=findings.details(scenario, metrics, devices, replications),
        timeline=timeline_panel(choose_view(timeline)),
        network=network_panel(timeline),
        library=library(),
    )


def study_report(
    title: str,
    finding: str,
    tables: Mapping[str, pd.DataFrame],
    figures: Mapping[str, Figure],
    assumptions: Sequence[str],
) -> str:
    """The page of a study. The keys head its figures and tables; all words are plain text."""
    return _page(title, finding, tables, figures, assumptions)


def notebook_summary(
    timeline: Timeline,
    metrics: pd.DataFrame,
    devices: pd.DataFrame,
    replications: int,
    notes: Sequence[str],
) -> str:
    """A fragment of HTML with a run's finding, metrics and timeline. It runs no script."""
    scenario = timeline.scenario
    return _template("notebook.html").render(
        finding=findings.finding(scenario, metrics),
        details=findings.details(scenario, metrics, devices, replications),
        table=_table("Metrics", findings.metric_table(metrics)),
        timeline=_picture("Who holds each device", figure_of(plot_timeline(timeline))),
        notes=notes,
    )


def study_summary(finding: str, table: pd.DataFrame, figure: Figure, notes: Sequence[str]) -> str:
    """The same fragment for a study."""
    return _template("notebook.html").render(
        finding=finding, table=_table("", table), timeline=_picture(finding, figure), notes=notes
    )


def _template(name: str) -> Template:
    templates = Environment(loader=PackageLoader("aptabm.viz", "page"), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}  # Bokeh needs its order
    templates.filters["keys_as_code"] = _keys_as_code
    return templates.get_template(name)


def _keys_as_code(text: str) -> Markup:
    return Markup(re.sub(r"`([\w.-]+)`", r"<code>\1</code>", str(escape(text))))


def _page(
    title: str,
    finding: str,
    tables: Mapping[str, pd.DataFrame],
    figures: Mapping[str, Figure],
    assumptions: Sequence[str],
    **panels: Any,
) -> str:
    return _template("report.html").render(
        title=title,
        finding=finding,
        tables=[_table(heading, frame) for heading, frame in tables.items()],
        pictures=[_picture(heading, figure) for heading, figure in figures.items()],
        assumptions=assumptions,
        palette=palette,
        version=__version__,
        **panels,
    )


def _picture(title: str, figure: Figure) -> dict[str, Any]:
    width = round(_PIXELS_PER_INCH * figure.get_figwidth())
    return {"title": title, "width": width, "png": b64encode(png_of(figure)).decode()}


def _table(title: str, frame: pd.DataFrame) -> dict[str, Any]:
    head = frame.head(_MOST_ROWS)
    if any(head.index.names) or head.index.dtype.kind not in "iu":
        head = head.reset_index(allow_duplicates=True)
    return {
        "title": title,
        "length": len(frame),
        "names": list(head.columns),
        "numeric": [dtype.kind in "iuf" for dtype in head.dtypes],
        "rows": [[_cell(value) for value in row] for row in head.itertuples(index=False)],
    }


def _cell(value: object) -> str:
    if pd.isna(value) is True:
        return "–"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    return number_words(value) if isinstance(value, float) else str(value)
