"""What is drawn in a timeline's lanes. Lane n is centred on y = n, and y grows downwards.

Each function returns the legend's entries for what it drew.
"""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.markers import TICKDOWN
from matplotlib.patches import Patch

from aptabm.arrays import Floats, Ints
from aptabm.results.timeline import Spans
from aptabm.rules.events import ATTACKED, BREACH, HELD, HOP, SAFE, SCAN
from aptabm.viz import palette
from aptabm.viz.style import Look, inches, ink
from aptabm.viz.view import MOST_LANES, TimelineView

HALF_BAND, _HALF_STREAK = 0.33, 0.075  # of a lane's height

# How many of each thing fit in an inch of one lane.
_CHANGES_PER_INCH = 130
_SCANS_PER_INCH = 30
_TALL_SCANS_PER_INCH = 6
_BREACHES_PER_INCH = 8
_ROUNDS_PER_INCH = 14
# The same over all lanes together.
_BREACHES_IN_ALL_PER_INCH = 50
_LINES_PER_INCH = 4


def bands_fit(ax: Axes, view: TimelineView) -> bool:
    """Whether every change of state could be seen."""
    if view.timeline.events is None or len(view.rows) > MOST_LANES:
        return False
    return bool(np.bincount(view.spans.device).max() <= _CHANGES_PER_INCH * inches(ax)[0])


def draw_bands(ax: Axes, view: TimelineView) -> list[Artist]:
    def draw(spans: Spans, label: str, color: str, half: float, drop: float = 0) -> Artist:
        x = np.column_stack([spans.start, spans.end, spans.end, spans.start])
        y = view.lane[spans.device][:, None] + drop + half * np.array([-1, -1, 1, 1])
        corners: Any = np.dstack([x, y])
        # Unsnapped, a band narrower than a pixel tints it rather than vanishing.
        ax.add_collection(PolyCollection(corners, fc=color, lw=0, snap=False, gid=label), False)
        streak = Line2D([], [], color=color, lw=3, solid_capstyle="butt", label=label)
        return Patch(color=color, label=label) if half == HALF_BAND else streak

    keys, ones = [], np.ones(len(view.rows))
    for state, look in enumerate(zip(palette.STATE_LABELS, palette.STATE_COLORS, strict=True)):
        spans = view.spans.take(view.spans.state == state)
        if state == SAFE:  # as one bar under the rest, which leaves no seams
            spans = spans._replace(device=view.rows, start=view.start * ones, end=view.end * ones)
        if len(spans.end) or state == HELD:
            keys.append(draw(spans, *look, _HALF_STREAK if state == ATTACKED else HALF_BAND))
    for label, color, spans in view.overlays():
        keys.append(draw(spans, label, color, _HALF_STREAK, HALF_BAND - _HALF_STREAK))
    return keys


def draw_events(ax: Axes, view: TimelineView, lane_points: float) -> tuple[list[Artist], bool]:
    """Mark scans, breaches and hops. Also tells whether a lane was too busy for its marks."""
    width, size = inches(ax)[0], min(5.0, 0.3 * lane_points)
    keys: list[Artist] = []
    look: Look
    thinned = False
    for kind, label, per_inch, look in (
        (SCAN, "Scan", _SCANS_PER_INCH, {"marker": "|", "color": palette.DEFENDER}),
        (BREACH, "Breach", _BREACHES_PER_INCH, {"marker": "v", "color": ink()}),
        (HOP, "Hop", _BREACHES_PER_INCH, {"marker": "o", "color": palette.INK, "mfc": "white"}),
    ):
        time, lane, _ = _events(view, kind)
        crowding = np.bincount(lane)[lane] / width  # of each event's own lane
        fits = crowding <= per_inch
        fits &= kind == SCAN or len(time) <= _BREACHES_IN_ALL_PER_INCH * width
        thinned |= not fits.all()
        if not fits.any():
            continue
        keys.append(_key(label, ms=9 if kind == SCAN else 5, **look))
        mark = partial(ax.plot, ls="", zorder=3, gid=label, mew=0.8 * (kind != BREACH), **look)
        if kind == SCAN:  # close scans would hide the bands, so they hang below them
            close = fits & (crowding > _TALL_SCANS_PER_INCH)
            mark(time[fits ^ close], lane[fits ^ close], ms=2 * HALF_BAND * lane_points)
            mark(time[close], lane[close] + HALF_BAND, ms=size / 2, marker=TICKDOWN)
        else:
            mark(time[fits], lane[fits] - HALF_BAND, ms=0.8 * size if kind == HOP else size)
    _join_hops(ax, view)
    return keys, thinned


def draw_script(ax: Axes, view: TimelineView, lane_points: float) -> list[Artist]:
    """A line at each scripted moment, with a diamond on each named lane that it touches."""
    steps = [(step.at, view.lane[step.devices]) for step in view.steps]
    if not steps:
        return []
    times = np.unique([time for time, _ in steps])
    if len(times) <= _LINES_PER_INCH * inches(ax)[0]:
        _rule(ax, view, times, color="white", lw=1.8)
        _rule(ax, view, times, color=palette.SCRIPTED, lw=1.1, ls=(0, (3, 2)), gid="Script")
    if len(view.rows) <= MOST_LANES:
        x = np.concatenate([np.full((lanes >= 0).sum(), time) for time, lanes in steps])
        y = np.concatenate([lanes[lanes >= 0] for _, lanes in steps])
    else:
        x, y, lane_points = times, np.full(len(times), -0.5), np.inf
    look: Look = {"marker": "D", "color": palette.SCRIPTED, "mec": "white", "mew": 0.7}
    ax.plot(x, y, ls="", ms=min(6.5, 0.5 * lane_points), zorder=5, clip_on=False, **look)
    return [_key("Scripted", ms=6.5, **look)]


def draw_rounds(ax: Axes, view: TimelineView) -> list[Artist]:
    times = view.rounds(_ROUNDS_PER_INCH * inches(ax)[0])
    if not len(times):
        return []
    _rule(ax, view, times, gid="Rounds", color=palette.MUTED, lw=0.5, ls=(0, (1, 2)))
    return [Line2D([], [], label="Blotto round", color=palette.MUTED, ls=":")]


def _join_hops(ax: Axes, view: TimelineView) -> None:
    """A thread from the lane that each hop left, if they are few enough to follow."""
    time, target, source = _events(view, HOP)
    shown = view.lane[source] >= 0
    if 0 < shown.sum() <= _LINES_PER_INCH * inches(ax)[0]:
        time, source, target = time[shown], view.lane[source[shown]], target[shown]
        ax.vlines(
            time, source, target - HALF_BAND, color=palette.INK, lw=0.6, alpha=0.7, zorder=2.5
        )
        ax.plot(time, source, ls="", marker="o", ms=2, mew=0, color=palette.INK, zorder=2.5)


def _events(view: TimelineView, kind: int) -> tuple[Floats, Ints, Ints]:
    """The time, lane and detail of each such event that is in view."""
    events = view.timeline.events_of(kind)
    time, lane = view.timeline.times(events["tick"]), view.lane[events["device"]]
    shown = (lane >= 0) & (time >= view.start) & (time <= view.end)
    return time[shown], lane[shown], events["detail"][shown]


def _rule(ax: Axes, view: TimelineView, times: Floats, **look: Any) -> None:
    ax.vlines(times, -0.5, len(view.rows) - 0.5, zorder=4, **look)


def _key(label: str, **look: Any) -> Line2D:
    return Line2D([], [], ls="", label=label, **look)
