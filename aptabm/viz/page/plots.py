"""The Bokeh plots and parts that the report and the live view share."""

# Bokeh's type stubs lack some models and the positional forms of others.
# mypy: disable-error-code="arg-type,attr-defined"

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import numpy as np
from bokeh import models
from bokeh.core.properties import value
from bokeh.document import Document
from bokeh.embed import json_item
from bokeh.palettes import interp_palette
from bokeh.plotting import figure
from bokeh.resources import Resources
from bokeh.transform import linear_cmap

from aptabm.arrays import Ints
from aptabm.scenario.scenario import Scenario
from aptabm.viz import palette
from aptabm.viz.layout import MOST_NAMES, NetworkLayout
from aptabm.viz.wording import one_line, short_names

SEGMENT, BOX = ("x0", "y0", "x1", "y1"), ("left", "right", "top", "bottom")
SHADES = 250  # of a heat map, whose cells are a byte each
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


def new_plot(height: int, tools: str = "", **options: Any) -> Any:
    options = {"toolbar_location": "right" if tools else None, "outline_line_color": None} | options
    plot = figure(height=height, sizing_mode="stretch_width", min_width=280, tools=tools, **options)
    plot.toolbar.logo = None
    plot.grid.visible = False
    for axis in plot.axis:
        axis.update(**AXIS)
    return plot


def stacked(*plots: Any) -> Any:
    """One above the other, with their frames in line."""
    rows = [(plot, row, 0) for row, plot in enumerate(plots)]
    return models.GridBox(children=rows, sizing_mode="stretch_width")


def empty_source(*columns: str, name: str | None = None) -> Any:
    return models.ColumnDataSource({column: [] for column in columns}, name=name)


def by_state(colors: tuple[str, ...]) -> Any:
    """The colour that a source's `state` column picks from these."""
    return linear_cmap("state", colors, -0.5, len(colors) - 0.5)


def heat_colors() -> Any:
    return models.LinearColorMapper(interp_palette(palette.HEAT, 64), low=0, high=SHADES)


def name_ticks(axis: Any, names: Mapping[float, str]) -> Any:
    """A formatter's words stay plain, where label overrides would be searched for mathematics."""
    words = {"places": [*names], "names": short_names(names.values(), 20)}
    formatter = models.CustomJSTickFormatter(args=words, code="return names[places.indexOf(tick)]")
    axis.update(ticker=[*names], formatter=formatter)
    axis.update(axis_line_color=None, major_tick_line_color=None)
    return axis


def strip_plot(height: int, x_range: Any, points: Mapping[str, Any]) -> tuple[Any, Any]:
    """The share of data held over time, and its source, which has the steps' `x` and `y`."""
    strip = new_plot(height, x_range=x_range, y_range=(0, 1.05), name="strip")
    strip.xaxis.visible = False
    percent = models.CustomJSTickFormatter(code="return `${Number((100 * tick).toPrecision(3))}%`")
    strip.yaxis[0].update(formatter=percent, ticker=models.BasicTicker(desired_num_ticks=2))
    steps = models.ColumnDataSource(points, name="held")
    strip.varea_step("x", 0, "y", step_mode="after", color=palette.HELD, alpha=0.25, source=steps)
    strip.step("x", "y", mode="after", color=palette.HELD, source=steps)
    return strip, steps


def network_plot(layout: NetworkLayout, most_height: int) -> tuple[Any, Any]:
    """The links, and their source. Draw on them, and then call `add_devices`."""
    height = int(np.clip(125 * np.sqrt(len(layout.rows)), 150, most_height))
    x_range, y_range = map(tuple, layout.limits())
    plot = new_plot(height, "box_zoom,pan,reset", name="network", x_range=x_range, y_range=y_range)
    plot.toolbar.active_drag = plot.tools[0]
    plot.axis.visible = False
    links = models.ColumnDataSource(segments(layout, layout.links))
    plot.segment(*SEGMENT, color=palette.RULE, width=link_width(layout), source=links)
    return plot, links


def link_width(layout: NetworkLayout) -> float:
    return 1.5 if len(layout.rows) <= MOST_NAMES else 0.7


def segments(layout: NetworkLayout, pairs: Ints) -> dict[str, Any]:
    ends = layout.position[pairs].reshape(-1, 4).T.astype(np.float32)
    return dict(zip(SEGMENT, ends, strict=True))


def add_devices(plot: Any, scenario: Scenario, layout: NetworkLayout, **columns: Any) -> Any:
    """Discs that their source's `state` colours, named if they are few. Returns the renderer."""
    names, (x, y) = scenario.fleet.name[layout.rows], layout.position.T
    size = layout.diameters(scenario, min(36, 280 / np.sqrt(len(names))))
    columns |= {"x": x, "y": y, "size": size, "state": np.zeros(len(names), np.uint8)}
    columns["device"] = [one_line(name, 200) for name in names]
    look = {"color": by_state(palette.STATE_FILLS), "line_color": by_state(palette.STATE_RINGS)}
    nodes = models.ColumnDataSource(columns, name="nodes")
    discs = plot.scatter(size="size", line_width=size.max() / 10, source=nodes, **look)
    discs.nonselection_glyph = None
    if len(names) <= MOST_NAMES:
        look = {"anchor": "top", "background_fill_color": "#ffffffd0", **SMALL_TEXT}
        plot.text(x, y, short_names(names, 20), y_offset=size / 2 + 4, **look)
    return discs


def add_hover(plot: Any, renderers: list[Any], tooltips: Mapping[str, str], **options: Any) -> None:
    tips = [*tooltips.items()]
    plot.add_tools(models.HoverTool(renderers=renderers, tooltips=tips, visible=False, **options))


def pack(root: Any, script: str, **arguments: Any) -> Any:
    """The plot as data for the report, which then runs a script from the file beside this one."""
    code = files(__package__).joinpath(script).read_text(encoding="utf-8")
    document = Document()
    document.add_root(root)
    document.js_on_event("document_ready", models.CustomJS(args=arguments, code=code))
    return json_item(root)


def library() -> list[str]:
    """The source of BokehJS, so that the page needs no network."""
    return Resources(mode="inline", components=["bokeh", "bokeh-widgets"], log_level="warn").js_raw
