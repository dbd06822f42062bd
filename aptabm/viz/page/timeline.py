"""The report's timeline: a heat map that turns into exact lanes as the reader zooms in."""

# Bokeh's type stubs lack some models and the positional forms of others.
# mypy: disable-error-code="arg-type,attr-defined"

from datetime import UTC
from typing import Any

import numpy as np
from bokeh import models

from aptabm.arrays import Floats
from aptabm.rules.events import BREACH, EVENT_NAMES, HELD, HOP, SAFE, SCAN, STATE_NAMES
from aptabm.viz import palette, wording
from aptabm.viz.page import plots
from aptabm.viz.view import TimelineView
from aptabm.viz.wording import duration_words, one_line, short_names

_MOST_ROWS = 1_000  # of the heat map
_MOST_NAMES = 50_000
_MOST_NAMED_LANES = 35
_MOST_STEPS = 1_000
_MOST_ROUNDS = 150
_LAST_MOMENT = 2**32 - 1  # an event's time is stored in these parts of the horizon


def timeline_panel(view: TimelineView, opening: TimelineView, means: Floats) -> dict[str, Any]:
    """What the template needs to show the timeline, which first shows the time of `opening`.

    `means` are the devices' shares of time held over all replications. Lane n is centred on y = −n.
    """
    scenario, count = view.scenario, len(view.rows)
    unit, length = wording.axis_unit(min(opening.end, scenario.duration("3d")), scenario.time_unit)
    end = view.end / length
    plot = plots.new_plot(
        int(np.clip(70 + 30 * count, 130, 620)),
        name="timeline",
        x_range=models.Range1d(opening.start / length, opening.end / length, bounds=(0, end)),
        y_range=models.Range1d(0.5 - count, 0.5, bounds="auto", min_interval=1),
        x_axis_label=f"Time ({unit})",
        tools="box_zoom,pan,zoom_out,reset",
        toolbar_location="below",
    )
    wheel = models.WheelZoomTool(dimensions="width", modifiers="ctrl", maintain_focus=False)
    plot.add_tools(wheel)
    plot.toolbar.active_scroll = wheel
    plot.toolbar.active_drag = plot.select_one(models.BoxZoomTool)

    named = count <= _MOST_NAMES
    lanes = models.ColumnDataSource(_lanes(view, means) if named else {"name": []}, name="lanes")
    _name_lanes(plot, view, lanes)
    heat, top = _add_heat(plot, view, length, lanes)
    exact = named and view.timeline.events is not None
    strip = _strip(view, plot.x_range, length)
    overlays, rounds = (view.overlays(), view.timeline.rounds) if exact else ([], None)
    chosen = models.BoxAnnotation(
        visible=False, fill_alpha=0, line_color=palette.INK, line_alpha=1, line_width=2
    )
    plot.add_layout(chosen)
    detail = _add_detail(plot)
    if start := wording.calendar_start(scenario):  # lanes.js keeps this range in step
        plot.extra_x_ranges = {"dates": models.Range1d(0, 1)}
        plot.xaxis.visible = False
        plot.add_layout(models.DatetimeAxis(x_range_name="dates", **plots.AXIS), "below")
        plot.xaxis[1].major_label_policy = models.NoOverlap()
        plot.xaxis[1].formatter.update(days="%a %d %b", hours="%a %H:%M", months="%b %Y")
    if view.groups:
        _name_groups(plot, view)
    _add_script(plot, view, length)
    starts = view.rounds(_MOST_ROUNDS)
    plot.vspan(starts / length, line_color=palette.MUTED, line_alpha=0.5, line_dash="dotted")
    assets = [_assets(view, plot.x_range, length)] if view.assets else []
    item = plots.pack(
        plots.stacked(strip, *assets, plot),
        "lanes.js",
        plot=plot,
        strip=strip,
        heat=heat,
        chosen=chosen,
        lanes=lanes,
        unit=unit,
        start=start and start.replace(tzinfo=UTC).timestamp(),
        step=end / _LAST_MOMENT,
        end=end,
        kinds=list(EVENT_NAMES),
        states=list(STATE_NAMES),
        ink=palette.INK,
        colors=list(palette.STATE_COLORS),
        labels=list(palette.STATE_LABELS),
        log=_event_log(view, lanes) if exact else None,
        overlays=[
            {"what": label, "color": color, "lane": view.lane[spans.device].astype(np.uint16)}
            | {"left": _moments(view, spans.start), "right": _moments(view, spans.end)}
            for label, color, spans in overlays
        ],
        rounds=rounds
        and {
            "is_contest": scenario.is_contest,
            "length": rounds.length / length,
            "defender": rounds.defender[:, view.rows].astype(np.uint32).ravel(),
            "attacker": rounds.attacker[:, view.rows].astype(np.uint32).ravel(),
        },
        **detail,
    )
    marks = {
        EVENT_NAMES[kind] for kind in (SCAN, BREACH, HOP) if len(view.timeline.events_of(kind))
    }
    marks |= {name for name, some in [("script", scenario.script), ("round", starts)] if len(some)}
    return {
        "item": item,
        "top": top,
        "exact": exact,
        "named": named,
        "marks": marks,
        "states": np.union1d(view.timeline.spans.state, [SAFE, HELD]),
        "overlays": [overlay[:2] for overlay in overlays],
    }


def _lanes(view: TimelineView, means: Floats) -> dict[str, Any]:
    """A column of words is left out where it would repeat the names."""
    fleet, rows = view.scenario.fleet, view.rows
    names = [one_line(name, 200) for name in fleet.name[rows]]
    words = {
        "id": [*fleet.id[rows]],
        "wide": short_names(names, 30),
        "narrow": short_names(names, 14),
    }
    shares = {
        "data": fleet.data,
        "held": view.timeline.exposure(view.start, view.end),
        "mean": means,
    }
    return (
        {"name": names}
        | {key: column for key, column in words.items() if column != names}
        | {key: column[rows].astype(np.float32) for key, column in shares.items()}
    )


def _name_lanes(plot: Any, view: TimelineView, lanes: models.ColumnDataSource) -> None:
    named = bool(lanes.data["name"])
    ticks = _MOST_NAMED_LANES if named else 6
    plot.yaxis.ticker = models.BasicTicker(min_interval=1, desired_num_ticks=ticks)
    plot.yaxis[0].update(axis_line_color=None, major_tick_line_color=None)
    plot.yaxis.formatter = models.CustomJSTickFormatter(
        args={"lanes": lanes},
        code="""
            const names = lanes.data[innerWidth < 600 ? "narrow" : "wide"] ?? lanes.data.name
            return names[Math.round(-tick)] ?? (1 - tick).toLocaleString()
        """,
    )
    if not named:
        plot.yaxis.axis_label = "Devices, longest held first"


def _name_groups(plot: Any, view: TimelineView) -> None:
    """Rule off the groups, and name at the right those that have room."""
    spans = view.group_spans()
    plot.hspan([0.5 - first for _, first, _ in spans[1:]], line_color="white", line_width=2)
    roomy = [span for span in spans if span[2] - span[1] >= len(view.rows) / _MOST_NAMED_LANES]
    names = {(1 - first - end) / 2: name for name, first, end in roomy}
    plot.add_layout(plots.name_ticks(models.LinearAxis(**plots.AXIS), names), "right")


def _add_heat(
    plot: Any, view: TimelineView, length: float, lanes: models.ColumnDataSource
) -> tuple[Any, float]:
    heat, count = view.heat(_MOST_ROWS), len(view.rows)
    top, time_unit = palette.scale_top(heat.max()), view.scenario.time_unit
    cells = np.rint(heat[::-1] * plots.SHADES / top).astype(np.uint8)
    box = {"x": 0, "y": 0.5 - count, "dw": view.columns[1] * heat.shape[1] / length, "dh": count}
    image = plot.image([cells], color_mapper=plots.heat_colors(), name="heat", **box)
    device = "const n = Math.round(-value); return lanes.data.name[n] ?? `around number ${n + 1}`"
    share = f"return `${{Number((value * {100 * top / plots.SHADES}).toPrecision(2))}}%`"
    tooltips = {
        "Device": "$y{name}" + " and its neighbours" * (count > _MOST_ROWS),
        "Time": "around $x{time}",
        "Held": "@image{share} of " + duration_words(view.columns[1], time_unit),
    }
    codes = {"$y": device, "$x": "return timeWords(value)", "@image": share}
    formatters = {
        field: models.CustomJSHover(args={"lanes": lanes}, code=code)
        for field, code in codes.items()
    }
    plots.add_hover(plot, [image], tooltips, formatters=formatters)
    return image, top


def _add_detail(plot: Any) -> dict[str, Any]:
    """Empty layers, which lanes.js fills with what is in view. Returns their sources by name."""
    line, words = ("x", "top", "x", "bottom"), ("color", "device", "what", "when", "how")
    bands, streaks, threads, scans, breaches = sources = [
        plots.empty_source(*plots.BOX, *words, name="bands"),
        plots.empty_source(*plots.BOX, *words, name="streaks"),
        plots.empty_source(*line, name="threads"),
        plots.empty_source(*line, name="scans"),
        plots.empty_source("x", "top", "marker", *words, name="breaches"),
    ]
    boxes = [plot.quad(color="color", line_color=None, source=each) for each in (bands, streaks)]
    plot.segment(*line, color=palette.INK, alpha=0.7, source=threads)
    plot.segment(*line, color=palette.DEFENDER, source=scans)
    look = {"marker": "marker", "size": 6, "fill_color": "color", "line_color": palette.INK}
    marks = plot.scatter("x", "top", source=breaches, **look)
    tooltips = {"Device": "@device", "State": "@what", "Time": "@when", "": "@how"}
    plots.add_hover(
        plot, [*boxes, marks], tooltips, point_policy="follow_mouse", attachment="vertical"
    )
    return {source.name: source for source in sources}


def _event_log(view: TimelineView, lanes: models.ColumnDataSource) -> models.ColumnDataSource:
    """A few bytes per event, lane by lane. `lanes` gains the place of each lane's events."""
    events = view.timeline.events
    assert events is not None
    events = events[np.argsort(view.lane[events["device"]], kind="stable")]
    counts = np.bincount(view.lane[events["device"]], minlength=len(view.rows))
    lanes.data["stop"] = counts.cumsum().astype(np.int32)
    code = len(STATE_NAMES) * events["kind"] + events["state"]
    columns = {"moment": _moments(view, view.timeline.times(events["tick"])), "code": code}
    if (is_hop := events["kind"] == HOP).any():
        columns["source"] = (view.lane[events["detail"] * is_hop] * is_hop).astype(np.uint16)
    return models.ColumnDataSource(columns)


def _moments(view: TimelineView, times: Floats) -> Any:
    return np.rint(times / view.end * _LAST_MOMENT).astype(np.uint32)


def _add_script(plot: Any, view: TimelineView, length: float) -> None:
    scenario = view.scenario
    steps = scenario.script[:_MOST_STEPS]
    if steps:
        source = {
            "x": [step.at / length for step in steps],
            "what": [wording.step_words(step, scenario) for step in steps],
            "when": [wording.moment_words(step.at, scenario) for step in steps],
            "devices": [wording.device_words(scenario, step.devices) for step in steps],
        }
        look = {"line_color": palette.SCRIPTED, "line_width": 2, "line_dash": "dashed"}
        plot.vspan(source["x"], line_color="white", line_width=3)
        lines = plot.vspan("x", source=models.ColumnDataSource(source), **look)
        tooltips = {"Script": "@what", "At": "@when", "On": "@devices"}
        plots.add_hover(plot, [lines], tooltips, attachment="above", line_policy="none")


def _strip(view: TimelineView, x_range: models.Range1d, length: float) -> Any:
    """The share of data held in each column. Beside lanes, lanes.js makes it exact."""
    shares = view.data_held(edges := view.columns)
    points = {"x": edges / length, "y": np.append(shares, shares[-1])}
    strip, _ = plots.strip_plot(120, x_range, points)
    strip.title = models.Title(text="Data held", text_font_style="normal", text_font_size="12px")
    if warmup := view.scenario.warmup:
        strip.add_layout(models.BoxAnnotation(right=warmup / length, fill_color=palette.RULE))
        strip.text([0], [0], ["warm-up"], anchor="bottom_left", **plots.SMALL_TEXT)
    return strip


def _assets(view: TimelineView, x_range: models.Range1d, length: float) -> Any:
    """A row for each asset, which is red while the attacker holds it."""
    count = len(view.assets)
    plot = plots.new_plot(
        10 + 22 * count, x_range=x_range, y_range=(0.5 - count, 0.5), name="assets"
    )
    plot.xaxis.visible = False
    plots.name_ticks(plot.yaxis[0], {-row: f"asset {name}" for row, name in enumerate(view.assets)})
    plot.hbar(-np.arange(count), 0.7, view.end / length, color=palette.SAFE)
    rows = -np.arange(count).repeat([*map(len, view.assets.values())])
    left, right = np.concatenate([*view.assets.values()]).T / length
    held = plot.hbar(rows, 0.7, right, left, color=palette.HELD, name="assets held")
    words = models.CustomJSHover(code="return timeWords(value)")
    tooltips = {"Held from": "@left{time}", "To": "@right{time}"}
    plots.add_hover(plot, [held], tooltips, formatters={"@left": words, "@right": words})
    return plot
