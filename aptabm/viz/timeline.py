"""The picture of who controls each device when."""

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
from aptabm.viz.wording import duration_words, one_line, run_words, share_words, step_words

_MOST_HEAT_ROWS = 400
# Heights, in inches, of what stands above the lanes, from the top down.
_STRIP, _ASSET, _GAP = 0.8, 0.24, 0.3
_MARGINS = 1.0  # the title, the key and the time axis
_LINE = 0.14  # what a line of small text needs
_RIGHT: style.Look = {"xycoords": ("axes fraction", "data"), "va": "center"}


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
    return 11, 1.4 + _above(view) + height


def draw_timeline(
    view: TimelineView, ax: Axes, means: Floats | None = None, kind: str = ""
) -> Axes:
    """`means` and `kind` are as in `ShownRun`."""
    scenario, count = view.scenario, len(view.rows)
    # The strip and the assets lie inside the axes, so the picture keeps to the room it is given.
    height = max(style.inches(ax)[1] - _MARGINS - 0.3 * style.is_narrow(ax), 0.5)
    inch = min(1 / height, (0.3 if count > 4 and height < 2.2 else 0.6) / _above(view))
    lanes_top = 1 - inch * _above(view)
    lane_points, is_small = 72 * height * lanes_top / count, height * inch < 0.7

    if lanes.bands_fit(ax, view):
        keys = lanes.draw_bands(ax, view)
        marks, thinned = lanes.draw_events(ax, view, lane_points)
        keys, edges = keys + marks, view.fine_edges()
        notes = ["A shorter window shows every mark."] * thinned
    else:
        keys, edges = _draw_heat(ax, view), view.columns
        notes = [f"A column is {duration_words(edges[1] - edges[0], scenario.time_unit)}."]
    keys += lanes.draw_script(ax, view, lane_points) + lanes.draw_rounds(ax, view)

    _draw_strip(
        _inset(ax, 1 - inch * _STRIP, inch * _STRIP), view, edges, None if is_small else means
    )
    if view.assets:
        rows = _inset(ax, lanes_top + inch * _GAP / 2, inch * _ASSET * len(view.assets))
        _draw_assets(rows, view, 72 * height * inch * _ASSET)
    style.time_axis(ax, scenario, view.start, view.end)
    ax.set_ylim(count - 0.5, count - 0.5 - count / lanes_top)
    ax.spines["left"].set_visible(False)
    _name_lanes(ax, view, lane_points)
    _name_groups(ax, view, lane_points)
    if not style.is_narrow(ax):
        _name_steps(ax, view)
    run = run_words(view.timeline.replication, kind)
    subject = run if style.is_narrow(ax) else f"who holds each device in {run}"
    style.add_title(ax, f"{one_line(scenario.name, 60)}: {subject}", keys)
    if view.end < scenario.horizon:
        notes.insert(0, f"The run lasts {duration_words(scenario.horizon, scenario.time_unit)}.")
    if notes and style.inches(ax)[0] > 8:
        corner: style.Look = {
            "xycoords": ("axes fraction", ax.xaxis.label),
            "ha": "right",
            "va": "bottom",
        }
        style.write(ax, " ".join(notes), (1, 0), color=palette.MUTED, **corner)
    return ax


def _above(view: TimelineView) -> float:
    return _STRIP + _ASSET * len(view.assets) + _GAP


def _inset(ax: Axes, bottom: float, height: float) -> Axes:
    inset = style.dress(ax.inset_axes((0, bottom, 1, height), sharex=ax))
    inset.tick_params(axis="x", bottom=False, labelbottom=False)
    inset.grid(False)
    return inset


def _draw_heat(ax: Axes, view: TimelineView) -> list[Artist]:
    heat, edges, count = view.heat(_MOST_HEAT_ROWS), view.columns, len(view.rows)
    right, top = edges[0] + (edges[1] - edges[0]) * heat.shape[1], palette.scale_top(heat.max())
    look: style.Look = {"aspect": "auto", "interpolation": "nearest", "clim": (0, top)}
    ax.imshow(heat, style.HELD_COLORMAP, extent=(edges[0], right, count - 0.5, -0.5), **look)
    if count <= MOST_LANES:
        between, half_gap = np.arange(count + 1) - 0.5, 0.5 - lanes.HALF_BAND
        ax.barh(between, right, 2 * half_gap, color="white", lw=0, in_layout=False)
    return style.share_keys(top)


def _draw_strip(strip: Axes, view: TimelineView, edges: Floats, means: Floats | None) -> None:
    """The share of data held over time, with its mean beside that of all replications."""
    scenario, shares = view.scenario, view.data_held(edges)
    top, steps = palette.scale_top(shares.max()), np.append(shares, shares[-1])
    strip.fill_between(edges, steps, step="post", color=palette.HELD, alpha=0.25, lw=0)
    strip.step(edges, steps, where="post", color=palette.HELD, lw=0.8 if len(edges) < 500 else 0.5)
    first = scenario.warmup if view.start < scenario.warmup < view.end else view.start
    mean = view.data_held(np.array([first, view.end]))[0]
    strip.hlines(mean, first, view.end, color=style.ink(), lw=0.7, ls=(0, (4, 3)))
    words, data = f"mean\n{share_words(mean)}", scenario.fleet.data[view.rows]
    is_comparable = scenario.settling_time or (view.start, view.end) == (0, scenario.horizon)
    if means is not None and data.any() and is_comparable:
        words += f"\nall runs\n{share_words(np.average(means[view.rows], weights=data))}"
    style.write(strip, words, (1, top / 2), (5, 0), **_RIGHT)
    if scenario.warmup > view.start:
        strip.axvspan(view.start, scenario.warmup, color=palette.OFFLINE, alpha=0.2, lw=0)
        style.write(strip, "warm-up", (view.start, top), (3, -2), va="top")
    strip.set_ylim(0, 1.02 * top)
    strip.set_yticks([0, top], ["0", f"{100 * top:g}%"], size=style.points(0.8))
    strip.set_ylabel("Data\nheld", rotation=0, ha="right", va="center")


def _draw_assets(ax: Axes, view: TimelineView, row_points: float) -> None:
    """A row for each asset. A stretch has an outline, so that the briefest still shows."""
    length, scale = view.end - view.start, min(0.8, row_points / style.points(1.1))
    for row, (name, held) in enumerate(view.assets.items()):
        ax.barh(row, length, 0.6, view.start, color=palette.SAFE)
        bars = np.column_stack([held[:, 0], np.diff(held)]).tolist()
        ax.broken_barh(bars, (row - 0.3, 0.6), color=palette.HELD, lw=0.8, gid=name)
        words = share_words(np.diff(held).sum() / length) if bars else "not held"
        style.write(ax, words, (1, row), (5, 0), scale, **_RIGHT)
    names = [f"asset {name}" for name in style.labels(view.assets, 18)]
    ax.set_yticks(range(len(names)), names, size=style.points(scale), weight="bold")
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0, pad=6)
    ax.spines[:].set_visible(False)


def _name_lanes(ax: Axes, view: TimelineView, lane_points: float) -> None:
    count = len(view.rows)
    ax.grid(False)
    if count <= MOST_LANES and lane_points >= 6:
        names = style.device_labels(view.scenario.fleet, view.rows, style.name_width(ax))
        ax.set_yticks(range(count), names, size=min(style.points(0.9), 0.85 * lane_points))
        ax.tick_params(axis="y", length=0, pad=6)
        return
    ranks = MaxNLocator(5 if lane_points * count > 100 else 2, integer=True).tick_values(0, count)
    ranks = [1, *(rank for rank in ranks if 1 < rank <= count)]
    ax.set_yticks(np.subtract(ranks, 1), [f"{rank:,.0f}" for rank in ranks])
    label = counted(count, "device")
    if view.by_exposure and lane_points * count > 220:
        label += ", longest held first" + " in each group" * bool(view.groups)
    ax.set_ylabel(label, y=0.5 * count / abs(np.diff(ax.get_ylim())[0]))


def _name_groups(ax: Axes, view: TimelineView, lane_points: float) -> None:
    """Name each group at the right, unless its name would run into the one above."""
    line, free, side = 72 * _LINE / lane_points, -np.inf, ax.get_yaxis_transform()
    for name, first, end in view.group_spans():
        if first and len(view.rows) > MOST_LANES:
            ax.axhline(first - 0.5, color="white", lw=1.2)
        if (middle := (first + end - 1) / 2) >= free:
            free, bracket = middle + line, [first - 0.5 + line / 8, end - 0.5 - line / 8]
            ax.plot([1.006] * 2, bracket, color=palette.MUTED, lw=1, transform=side, clip_on=False)
            name = style.plain(name, style.name_width(ax, 18))
            style.write(ax, name, (1.006, middle), (5, 0), 0.85, **_RIGHT)


def _name_steps(ax: Axes, view: TimelineView) -> None:
    """Say above the lanes what each scripted step does, as far as there is room."""
    letter = 0.0062 * style.points(1) * (view.end - view.start) / (style.inches(ax)[0] - 1.5)
    free = view.start
    for step in (step for step in view.steps if step.at >= free):
        words = style.plain(step_words(step, view.scenario), 48)
        width = letter * len(words)
        if (left := np.clip(step.at - width / 2, view.start, view.end - width)) >= free:
            look = {"color": palette.SCRIPTED, "ha": "center", "va": "bottom"}
            style.write(ax, words, (left + width / 2, -0.5), (0, 3), 0.8, **look)
            free = left + width + 2 * letter
