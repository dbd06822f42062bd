"""The picture of who controls each device when."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from aptabm.arrays import Floats
from aptabm.errors import counted
from aptabm.results.timeline import Timeline
from aptabm.viz import lanes, palette, style
from aptabm.viz.view import MOST_LANES, TimelineView, choose_view
from aptabm.viz.wording import duration_words, run_words, share_words, step_words

_MOST_HEAT_ROWS = 400
# Heights, in inches, of what stands above the lanes, from the top down.
_STRIP, _GAP = 0.8, 0.3
_MARGINS = 1.0  # the title, the key and the time axis
_LINE = 0.115  # the least that a line of small text needs


def plot_timeline(
    timeline: Timeline,
    ax: Axes | None = None,
    means: Floats | None = None,
    kind: str = "",
    **choices: Any,
) -> Axes:
    """Draw the view that `choose_view` makes of these choices."""
    view = choose_view(timeline, **choices)
    return draw_timeline(view, style.axes_for(ax, timeline_size(view)), means, kind)


def timeline_size(view: TimelineView) -> style.Size:
    count = len(view.rows)
    height = 4.6 if count > MOST_LANES else max(0.7, min(0.36 * count, 3.2 + 0.11 * count))
    return 11, 1.4 + _STRIP + _GAP + height


def draw_timeline(
    view: TimelineView, ax: Axes, means: Floats | None = None, kind: str = ""
) -> Axes:
    """`means` and `kind` are as in `ShownRun`."""
    scenario, count = view.timeline.scenario, len(view.rows)
    # The strip lies inside the axes, so the picture keeps to the room that it is given.
    height = max(style.inches(ax)[1] - _MARGINS - 0.3 * style.is_narrow(ax), 0.5)
    inch = min(1 / height, (0.3 if count > 4 and height < 2.2 else 0.6) / (_STRIP + _GAP))
    lanes_top = 1 - inch * (_STRIP + _GAP)
    lane_points = 72 * height * lanes_top / count
    strip = style.dress(ax.inset_axes((0, lanes_top + inch * _GAP, 1, inch * _STRIP), sharex=ax))

    keys: list[Artist] = []
    if lanes.bands_fit(ax, view):
        keys += lanes.draw_bands(ax, view)
        marks, thinned = lanes.draw_events(ax, view, lane_points)
        keys += marks
        note = "a shorter window shows every mark" if thinned else ""
        edges = view.fine_edges()
    else:
        keys += _draw_heat(ax, view)
        edges = view.columns
        note = f"columns of {duration_words(edges[1] - edges[0], scenario.time_unit)}"
    keys += lanes.draw_script(ax, view, lane_points) + lanes.draw_rounds(ax, view)

    _draw_strip(strip, view, edges, means)
    style.time_axis(ax, scenario, view.start, view.end)
    ax.set_ylim(count - 0.5, count - 0.5 - count / lanes_top)
    ax.spines["left"].set_visible(False)
    _name_lanes(ax, view, lane_points)
    _name_groups(ax, view, lane_points)
    if not style.is_narrow(ax):
        _name_steps(ax, view)
    run = run_words(view.timeline.replication, kind)
    style.add_title(ax, f"{scenario.name}: who holds each device in {run}", keys)
    if style.inches(ax)[0] > 8:
        part = f", of {duration_words(scenario.horizon, scenario.time_unit)}"
        note = (
            view.timeline.caption + part * (view.end < scenario.horizon) + f"; {note}" * bool(note)
        )
        place: style.Look = {"xy": (1, 0), "xycoords": ("axes fraction", ax.xaxis.label)}
        ax.annotate(
            note, ha="right", va="bottom", size=style.points(0.8), color=palette.MUTED, **place
        )
    return ax


def _draw_heat(ax: Axes, view: TimelineView) -> list[Artist]:
    heat, edges, count = view.heat(_MOST_HEAT_ROWS), view.columns, len(view.rows)
    right = edges[0] + (edges[1] - edges[0]) * heat.shape[1]
    image = ax.imshow(
        heat,
        cmap=style.HELD_COLORMAP,
        vmin=0,
        vmax=palette.scale_top(heat.max()),
        extent=(edges[0], right, count - 0.5, -0.5),
        aspect="auto",
        interpolation="nearest",
    )
    if count <= MOST_LANES:
        between, half_gap = np.arange(count + 1) - 0.5, 0.5 - lanes.HALF_BAND
        ax.barh(between, right, 2 * half_gap, color="white", lw=0, in_layout=False)
    return style.share_keys(image.get_clim()[1])


def _draw_strip(strip: Axes, view: TimelineView, edges: Floats, means: Floats | None) -> None:
    """The share of data held over time."""
    shares = view.data_held(edges)
    top = palette.scale_top(shares.max())
    steps = np.append(shares, shares[-1])
    strip.fill_between(edges, steps, step="post", color=palette.HELD, alpha=0.25, lw=0)
    strip.step(edges, steps, where="post", color=palette.HELD, lw=0.8 if len(edges) < 500 else 0.5)
    mean = view.data_held(np.array([view.start, view.end]))[0]
    strip.axhline(mean, color=style.ink(), lw=0.7, ls=(0, (4, 3)))
    words, scenario = f"mean\n{share_words(mean)}", view.timeline.scenario
    data = scenario.fleet.data[view.rows]
    if means is not None and data.any() and (view.start, view.end) == (0, scenario.horizon):
        words += f"\nall runs\n{share_words(np.average(means[view.rows], weights=data))}"
    strip.annotate(
        words,
        (1, mean),
        (4, 0),
        xycoords=("axes fraction", "data"),
        textcoords="offset points",
        va="center",
        size=style.points(0.8),
        color=style.ink(),
    )
    warmup = min(view.timeline.scenario.warmup, view.end)
    if warmup > view.start:
        strip.axvspan(view.start, warmup, color=palette.OFFLINE, alpha=0.2, lw=0)
        strip.text(
            0.004, 0.95, "warm-up", transform=strip.transAxes, va="top", size=style.points(0.8)
        )
    strip.set_ylim(0, 1.02 * top)
    strip.set_yticks([0, top], ["0", f"{100 * top:g}%"])
    strip.set_ylabel("Data\nheld", rotation=0, ha="right", va="center")
    strip.tick_params(axis="x", bottom=False, labelbottom=False)
    strip.tick_params(axis="y", labelsize=style.points(0.8))
    strip.grid(False)


def _name_lanes(ax: Axes, view: TimelineView, lane_points: float) -> None:
    count = len(view.rows)
    ax.grid(False)
    if count <= MOST_LANES and lane_points >= 6:
        names = style.device_labels(view.timeline.scenario.fleet, view.rows, style.name_width(ax))
        ax.set_yticks(range(count), names)
        ax.tick_params(
            axis="y", length=0, pad=6, labelsize=min(style.points(0.9), 0.85 * lane_points)
        )
        return
    ranks = MaxNLocator(5 if lane_points * count > 100 else 2, integer=True).tick_values(0, count)
    ranks = [1, *(rank for rank in ranks if 1 < rank <= count)]
    ax.set_yticks(np.subtract(ranks, 1), [f"{rank:,.0f}" for rank in ranks])
    order = ", longest held first" if view.by_exposure and lane_points * count > 160 else ""
    middle = 0.5 * count / abs(np.diff(ax.get_ylim())[0])
    ax.set_ylabel(counted(count, "device") + order, y=middle)


def _name_groups(ax: Axes, view: TimelineView, lane_points: float) -> None:
    """Name each group at the right, unless its name would run into the one above."""
    line = 72 * _LINE * 1.2 / lane_points
    free = -np.inf
    for name, first, end in view.group_spans():
        middle = (first + end - 1) / 2
        if middle < free:
            continue
        free = middle + line
        side = ax.get_yaxis_transform()
        bracket = [first - 0.5 + line / 8, end - 0.5 - line / 8]
        ax.plot([1.006] * 2, bracket, color=palette.MUTED, lw=1, transform=side, clip_on=False)
        if first and len(view.rows) > MOST_LANES:
            ax.axhline(first - 0.5, color="white", lw=1.2)
        look: style.Look = {
            "size": style.points(0.85),
            "color": style.ink(),
            "family": style.fonts(),
        }
        ax.text(
            1.02,
            middle,
            style.plain(name, style.name_width(ax, 18)),
            transform=side,
            va="center",
            **look,
        )


def _name_steps(ax: Axes, view: TimelineView) -> None:
    """Say above the lanes what each scripted step does, as far as there is room."""
    span = view.end - view.start
    letter = 0.0062 * style.points(1) * span / (style.inches(ax)[0] - 1.5)
    free = view.start
    for step in view.timeline.scenario.script:
        if free <= step.at <= view.end and (view.lane[step.devices] >= 0).any():
            words = style.plain(step_words(step, view.timeline.scenario), 48)
            width = letter * len(words)
            left = np.clip(step.at - width / 2, view.start, view.end - width)
            if left >= free:
                look: style.Look = {
                    "size": style.points(0.8),
                    "color": palette.SCRIPTED,
                    "ha": "center",
                    "va": "bottom",
                }
                ax.annotate(
                    words, (left + width / 2, -0.5), (0, 3), textcoords="offset points", **look
                )
                free = left + width + 2 * letter
