"""report.html: one page that works offline and leads with the finding."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, Template
from markupsafe import Markup, escape

from aptabm.version import __version__
from aptabm.viz import palette
from aptabm.viz.style import DPI
from aptabm.viz.view import ShownRun, choose_view
from aptabm.viz.wording import MOST_ROWS, for_display, in_file, number_words, run_words, share_words

_SHOWN_ROWS, _NOTEBOOK_ROWS = 500, 60  # at one time
_FIGURE = re.compile(r"-?\d.{0,30}|–|never|no scans")  # a column of these is set to the right
_HEADINGS = {"every": "planned interval", "current_every": "current interval"}
_SHARES = r"(current_)?(data_at_risk|time_compromised)|share_of_risk"  # columns to give in percent


def report_page(
    title: str,
    sentences: Sequence[str],
    tables: Mapping[str, pd.DataFrame],
    pictures: Mapping[str, bytes],
    assumptions: Sequence[str],
    explorable: ShownRun | None = None,
) -> str:
    """The first sentence is the finding, and the keys head the tables and the PNG pictures.

    All words are plain text. A table's `attrs["file"]` names the file that has all its rows.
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
        shown_rows=_SHOWN_ROWS,
        **(_panels(explorable) if explorable else {}),
    )


def notebook_page(
    sentences: Sequence[str], table: pd.DataFrame, png: bytes | None, notes: Sequence[str]
) -> str:
    """A fragment of HTML that runs no script."""
    return _template("notebook.html").render(
        finding=sentences[0],
        details=sentences[1:],
        table=_table("", table, _NOTEBOOK_ROWS),
        picture=png and _picture(sentences[0], png),
        notes=notes,
    )


def _panels(run: ShownRun) -> dict[str, Any]:
    from aptabm.viz.page.network import network_panel
    from aptabm.viz.page.plots import library
    from aptabm.viz.page.timeline import timeline_panel

    timeline, means, kind = run
    file = f"{kind}-run-intervals.csv" if kind else "intervals.csv"
    whole, opening = choose_view(timeline, end=timeline.scenario.horizon), choose_view(timeline)
    return {
        "timeline": timeline_panel(whole, opening, means),
        "intervals": _table("", in_file(pd.DataFrame(), file)),
        "caption": run_words(timeline.replication, kind).capitalize(),
        "network": network_panel(timeline, means),
        "library": library(),
    }


def _template(name: str) -> Template:
    templates = Environment(loader=PackageLoader("aptabm.viz", "page"), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}  # Bokeh needs its order
    templates.filters["keys_as_code"] = _keys_as_code
    return templates.get_template(name)


def _keys_as_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _picture(title: str, png: bytes) -> dict[str, Any]:
    inches = int.from_bytes(png[16:20]) / DPI  # where a PNG keeps its width
    return {"title": title, "width": round(100 * inches), "png": b64encode(png).decode()}


def _table(title: str, frame: pd.DataFrame, most: int = MOST_ROWS) -> dict[str, Any]:
    head = for_display(frame.head(most), _cell)
    is_plain = not {"ci_low", "theory"} & {*frame}  # an estimate keeps the form of its interval
    columns = [
        [_cell(value, is_plain and bool(re.fullmatch(_SHARES, str(name)))) for value in column]
        for name, column in head.items()
    ]
    return {
        "title": title,
        "file": frame.attrs.get("file", "summary.json"),
        "length": frame.attrs.get("rows", len(frame)),
        "shown": min(most, _SHOWN_ROWS),
        "names": [_heading(str(name)) for name in head],
        "numeric": [all(map(_FIGURE.fullmatch, column)) for column in columns],
        "rows": list(zip(*columns, strict=True)),
    }


def _heading(column: str) -> str:
    """Only a plain key loses its underscores: a dotted one is as the user typed it."""
    return _HEADINGS.get(column) or (column.replace("_", " ") if column.isidentifier() else column)


def _cell(value: object, in_percent: bool = False) -> str:
    if pd.isna(value) is True or value == "":
        return "–"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, float):
        return share_words(value) if in_percent else number_words(value)
    return str(value)
