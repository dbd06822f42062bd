"""What the report's Bokeh plots have in common."""

from __future__ import annotations

from importlib.resources import files
from typing import Any

from bokeh.core.properties import value
from bokeh.document import Document
from bokeh.embed import json_item
from bokeh.models import CustomJS
from bokeh.plotting import figure
from bokeh.resources import Resources

from aptabm.viz import palette

_FONT = "system-ui, sans-serif"
SMALL_TEXT = {"text_font": value(_FONT), "text_font_size": "12px", "text_color": palette.INK}
AXIS: dict[str, Any] = {
    "axis_line_color": palette.RULE,
    "major_tick_line_color": palette.RULE,
    "minor_tick_line_color": None,
    "major_label_text_color": palette.INK,
    "major_label_text_font": _FONT,
    "major_label_text_font_size": "12px",
    "axis_label_text_color": palette.MUTED,
    "axis_label_text_font": _FONT,
    "axis_label_text_font_style": "normal",
}


def new_plot(height: int, **options: Any) -> Any:
    plot = figure(height=height, sizing_mode="stretch_width", outline_line_color=None, **options)
    plot.min_width = 280
    plot.toolbar.logo = None
    plot.grid.visible = False
    for axis in plot.axis:
        axis.update(**AXIS)
    return plot


def script(name: str, **arguments: Any) -> CustomJS:
    """A callback whose code is in a file beside this one."""
    code = files(__package__).joinpath(name).read_text(encoding="utf-8")
    return CustomJS(args=arguments, code=code)


def pack(root: Any, on_load: CustomJS) -> Any:
    """The plot as data that the page can embed."""
    document = Document()
    document.add_root(root)
    document.js_on_event("document_ready", on_load)
    return json_item(root)


def library() -> list[str]:
    """The source of BokehJS, so that the page needs no network."""
    return Resources(mode="inline", components=["bokeh", "bokeh-widgets"], log_level="warn").js_raw
