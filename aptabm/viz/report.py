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
from aptabm.viz import palette
from aptabm.viz.style import DPI
from aptabm.viz.view import choose_view
from aptabm.viz.wording import for_display, number_words

if TYPE_CHECKING:
    from aptabm.results.timeline import Timeline

_MOST_ROWS = 200
_FIGURE = re.compile(r"-?\d|–$")  # a column of these is set to the right

FIRST_RUN = "The first replication, for comparison"  # a heading, where a bad run leads


def report_page(
    title: str,
    sentences: Sequence[str],
    tables: Mapping[str, pd.DataFrame],
    pictures: Mapping[str, bytes],
    assumptions: Sequence[str],
    timeline: Timeline | None = None,
) -> str:
    """The first sentence is the finding, and the keys head the tables and the PNG pictures.

    All words are plain text. A `timeline` adds itself and its network, to explore.
    """
    return _template("report.html").render(
        title=title,
        finding=sentences[0],
        details=sentences[1:],
        tables=[_table(heading, frame) for heading, frame in tables.items()],
        pictures=[_picture(heading, png) for heading, png in pictures.items()],
        assumptions=assumptions,
        palette=palette,
        version=__version__,
        **(_panels(timeline, FIRST_RUN in pictures) if timeline else {}),
    )


def notebook_page(
    sentences: Sequence[str], table: pd.DataFrame, png: bytes | None, notes: Sequence[str]
) -> str:
    """A fragment of HTML that runs no script."""
    return _template("notebook.html").render(
        finding=sentences[0],
        details=sentences[1:],
        table=_table("", table),
        picture=png and _picture(sentences[0], png),
        notes=notes,
    )


def _panels(timeline: Timeline, is_bad: bool) -> dict[str, Any]:
    from aptabm.viz.page.network import network_panel
    from aptabm.viz.page.plots import library
    from aptabm.viz.page.timeline import timeline_panel

    whole, opening = choose_view(timeline, end=timeline.scenario.horizon), choose_view(timeline).end

    return {
        "timeline": timeline_panel(whole, opening),
        "caption": timeline.caption + ", a typical bad run" * is_bad,
        "network": network_panel(timeline),
        "library": library(),
    }


def _template(name: str) -> Template:
    templates = Environment(loader=PackageLoader("aptabm.viz", "page"), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}  # Bokeh needs its order
    templates.filters["keys_as_code"] = _keys_as_code
    return templates.get_template(name)


def _keys_as_code(text: str) -> Markup:
    return Markup(re.sub(r"`([\w.-]+)`", r"<code>\1</code>", str(escape(text))))


def _picture(title: str, png: bytes) -> dict[str, Any]:
    inches = int.from_bytes(png[16:20]) / DPI  # where a PNG keeps its width
    return {"title": title, "width": round(100 * inches), "png": b64encode(png).decode()}


def _table(title: str, frame: pd.DataFrame) -> dict[str, Any]:
    head = for_display(frame.head(_MOST_ROWS), _cell)
    rows = [[_cell(value) for value in row] for row in head.itertuples(index=False)]
    return {
        "title": title,
        "length": len(frame),
        "names": list(head.columns),
        "numeric": [all(map(_FIGURE.match, column)) for column in zip(*rows, strict=True)],
        "rows": rows,
    }


def _cell(value: object) -> str:
    if pd.isna(value) is True:
        return "–"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    return number_words(value) if isinstance(value, float) else str(value)
