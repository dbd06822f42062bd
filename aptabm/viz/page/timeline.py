"""The report's timeline: a heat map that turns into exact lanes as the reader zooms in."""

# Bokeh's type stubs lack some models and the positional forms of others.
# mypy: disable-error-code="arg-type,attr-defined"

from __future__ import annotations

from typing import Any

import numpy as np
from bokeh import models

from aptabm.rules.events import ATTACKED, BREACH, EVENT_NAMES, HOP, SCAN, STATE_NAMES
from aptabm.viz import palette
from aptabm.viz.page.plots import AXIS, SMALL_TEXT, new_plot, pack, script
from aptabm.viz.style import HELD_COLORMAP
from aptabm.viz.view import View
from aptabm.viz.wording import axis_unit, one_line, step_words

_MOST_ROWS = 1_000
_MOST_NAMED_LANES = 35
_MOST_STEPS = 200
_MOST_ROUNDS = 150
_MOST_EXACT_CHANGES = 2_000  # in the strip
_SHADES = 250  # a byte per cell keeps the file small
_LAST_MOMENT = 2**32 - 1  # an event's time is stored in these parts of the horizon


def timeline_panel(view: View, opening: float) -> dict[str, Any]:
    """What the template needs to show the timeline, at first up to the time `opening`.

    Lane n is centred on y = −n.
    """
    scenario, count = view.timeline.scenario, len(view.rows)
    unit, length = axis_unit(opening, scenario.time_unit)
    end = view.end / length
    plot = new_plot(
        int(np.clip(70 + 30 * count, 130, 620)),
        name="timeline",
        x_range=models.Range1d(0, opening / length, bounds=(0, end)),
        y_range=models.Range1d(0.5 - count, 0.5, bounds="auto", min_interval=1),
        x_axis_label=f"Time ({unit})",
        tools="box_zoom,pan,zoom_out,reset",
        toolbar_location="below",
    )
    wheel = models.WheelZoomTool(dimensions="width", modifiers="ctrl", maintain_focus=False)
    plot.add_tools(wheel)
    plot.toolbar.active_scroll = wheel
    plot.toolbar.active_drag = plot.select_one(models.BoxZoomTool)

    named = count <= _MOST_ROWS
    names = [one_line(name, 200) for name in scenario.fleet.name[view.rows]] if named else []
    lanes = models.ColumnDataSource({"name": names}, name="lanes")
    _name_lanes(plot, view, lanes)
    heat, top = _add_heat(plot, view, length, lanes)
    exact = named and view.timeline.events is not None
    redraw = script(
        "lanes.js",
        plot=plot,
        heat=heat,
        lanes=lanes,
        unit=unit,
        step=end / _LAST_MOMENT,
        end=end,
        kinds=list(EVENT_NAMES),
        ink=palette.INK,
        attacked=ATTACKED,
        colors=list(palette.STATE_FILLS),
        labels=list(palette.STATE_LABELS),
        log=_event_log(view, lanes) if exact else None,
        **_add_detail(plot),
    )
    for axis_range in (plot.x_range, plot.y_range):
        axis_range.js_on_change("start", redraw)
        axis_range.js_on_change("end", redraw)
    if view.groups:
        _name_groups(plot, view)
    _add_script(plot, view, length)
    rounds = view.rounds(_MOST_ROUNDS)
    plot.vspan(rounds / length, line_color=palette.MUTED, line_alpha=0.5, line_dash="dotted")
    marks = {
        EVENT_NAMES[kind] for kind in (SCAN, BREACH, HOP) if len(view.timeline.events_of(kind))
    }
    marks |= {name for name, some in [("script", scenario.script), ("round", rounds)] if len(some)}

    strip = _strip(view, plot.x_range, length)
    column = models.GridBox(children=[(strip, 0, 0), (plot, 1, 0)], sizing_mode="stretch_width")
    return {"item": pack(column, redraw), "top": top, "exact": exact, "marks": marks}


def _name_lanes(plot: Any, view: View, lanes: models.ColumnDataSource) -> None:
    named = bool(lanes.data["name"])
    ticks = _MOST_NAMED_LANES if named else 6
    plot.yaxis.ticker = models.BasicTicker(min_interval=1, desired_num_ticks=ticks)
    plot.yaxis[0].update(axis_line_color=None, major_tick_line_color=None)
    # A formatter's words stay plain, where label overrides would be searched for mathematics.
    plot.yaxis.formatter = models.CustomJSTickFormatter(
        args={"lanes": lanes},
        code="""
            const name = [...(lanes.data.name[Math.round(-tick)] ?? (1 - tick).toLocaleString())]
            if (name.length > 28) name.splice(14, name.length - 27, "…")
            return name.join("")
        """,
    )
    if not named:
        plot.yaxis.axis_label = "Devices, most exposed first"


def _name_groups(plot: Any, view: View) -> None:
    """Rule off the groups, and name at the right those that have room."""
    spans = view.group_spans()
    plot.hspan([0.5 - first for _, first, _ in spans[1:]], line_color="white", line_width=2)
    roomy = [span for span in spans if span[2] - span[1] >= len(view.rows) / _MOST_NAMED_LANES]
    middles = [(1 - first - end) / 2 for _, first, end in roomy]
    words = {"middles": middles, "names": [one_line(name, 20) for name, _, _ in roomy]}
    formatter = models.CustomJSTickFormatter(args=words, code="return names[middles.indexOf(tick)]")
    axis = models.LinearAxis(ticker=middles, formatter=formatter, **AXIS)
    axis.update(axis_line_color=None, major_tick_line_color=None)
    plot.add_layout(axis, "right")


def _add_heat(
    plot: Any, view: View, length: float, lanes: models.ColumnDataSource
) -> tuple[Any, float]:
    heat, count = view.heat(_MOST_ROWS), len(view.rows)
    top = palette.scale_top(heat.max())
    colors = HELD_COLORMAP(np.linspace(0, 1, 64), bytes=True)[:, :3]
    mapper = models.LinearColorMapper([f"#{bytes(c).hex()}" for c in colors], low=0, high=_SHADES)
    image = plot.image(
        [np.rint(heat[::-1] * _SHADES / top).astype(np.uint8)],
        x=0,
        y=0.5 - count,
        dw=view.columns[1] * heat.shape[1] / length,
        dh=count,
        color_mapper=mapper,
        name="heat",
    )
    device = "const n = Math.round(-value); return lanes.data.name[n] ?? `around number ${n + 1}`"
    share = f"return `${{Number((value * {100 * top / _SHADES}).toPrecision(2))}}%`"
    hover = models.HoverTool(
        renderers=[image],
        tooltips=[("Device", "$y{name}"), ("Time", "$x{0,0.[00]}"), ("Held", "@image{share}")],
        formatters={
            "$y": models.CustomJSHover(args={"lanes": lanes}, code=device),
            "@image": models.CustomJSHover(code=share),
        },
        visible=False,
    )
    plot.add_tools(hover)
    return image, top


def _add_detail(plot: Any) -> dict[str, models.ColumnDataSource]:
    """Empty layers, which lanes.js fills with what is in view."""
    box, words = ("left", "right", "top", "bottom"), ("device", "what", "when")
    sources = {
        name: models.ColumnDataSource({column: [] for column in columns}, name=name)
        for name, columns in {
            "bands": (*box, "color", *words),
            "streaks": box,
            "scans": ("x", "top", "bottom"),
            "breaches": ("x", "top", "marker", "color", *words),
        }.items()
    }
    bands = plot.quad(*box, color="color", line_color=None, source=sources["bands"])
    plot.quad(*box, color=palette.ATTACKED, line_color=None, source=sources["streaks"])
    plot.segment("x", "top", "x", "bottom", color=palette.DEFENDER, source=sources["scans"])
    marks = plot.scatter(
        "x",
        "top",
        marker="marker",
        size=6,
        fill_color="color",
        line_color=palette.INK,
        source=sources["breaches"],
    )
    tooltips = [("Device", "@device"), ("State", "@what"), ("Time", "@when")]
    hover = {"visible": False, "point_policy": "follow_mouse"}
    plot.add_tools(models.HoverTool(renderers=[bands, marks], tooltips=tooltips, **hover))
    return sources


def _event_log(view: View, lanes: models.ColumnDataSource) -> models.ColumnDataSource:
    """Five bytes per event, lane by lane. `lanes` gains the place of each lane's events."""
    events = view.timeline.events
    assert events is not None
    events = events[np.argsort(view.lane[events["device"]], kind="stable")]
    counts = np.bincount(view.lane[events["device"]], minlength=len(view.rows))
    lanes.data["stop"] = counts.cumsum().astype(np.int32)
    moment = np.rint(view.timeline.times(events["tick"]) / view.end * _LAST_MOMENT)
    code = len(STATE_NAMES) * events["kind"] + events["state"]
    return models.ColumnDataSource({"moment": moment.astype(np.uint32), "code": code})


def _add_script(plot: Any, view: View, length: float) -> None:
    scenario = view.timeline.scenario
    steps = scenario.script[:_MOST_STEPS]
    if steps:
        source = {
            "x": [step.at / length for step in steps],
            "what": [step_words(step) for step in steps],
            "devices": [
                ", ".join(one_line(name, 40) for name in scenario.fleet.name[step.devices[:3]])
                + (f" and {len(step.devices) - 3:,} more" if len(step.devices) > 3 else "")
                for step in steps
            ],
        }
        look = {"line_color": palette.SCRIPTED, "line_width": 2, "line_dash": "dashed"}
        plot.vspan(source["x"], line_color="white", line_width=3)
        lines = plot.vspan("x", source=models.ColumnDataSource(source), **look)
        tooltips = [("Script", "@what"), ("On", "@devices")]
        hover = {"visible": False, "attachment": "above", "line_policy": "none"}
        plot.add_tools(models.HoverTool(renderers=[lines], tooltips=tooltips, **hover))


def _strip(view: View, x_range: models.Range1d, length: float) -> Any:
    """The share of data held over time."""
    events = view.timeline.events
    few = events is not None and len(events) <= _MOST_EXACT_CHANGES
    edges = view.fine_edges() if few else view.columns
    shares = view.data_held(edges)
    top = palette.scale_top(shares.max())
    strip = new_plot(
        110, x_range=x_range, y_range=(0, 1.05 * top), tools="", y_axis_label="Data held"
    )
    strip.toolbar_location = None
    strip.xaxis.visible = False
    strip.yaxis[0].update(ticker=[0, top], major_label_overrides={0: "0", top: f"{100 * top:g}%"})
    steps = models.ColumnDataSource({"x": edges / length, "y": np.append(shares, shares[-1])})
    strip.varea_step("x", 0, "y", step_mode="after", color=palette.HELD, alpha=0.25, source=steps)
    strip.step("x", "y", mode="after", color=palette.HELD, source=steps)
    if warmup := view.timeline.scenario.warmup:
        strip.add_layout(models.BoxAnnotation(right=warmup / length, fill_color=palette.RULE))
        strip.text([0], [top], ["warm-up"], anchor="top_left", **SMALL_TEXT)
    return strip
