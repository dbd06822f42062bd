"""What is drawn in a timeline's lanes. Lane n is centred on y = n, and y grows downwards.

Each function returns the legend's entries for what it drew.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.markers import TICKDOWN
from matplotlib.patches import Patch
from numpy.typing import NDArray

from aptabm.arrays import Floats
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
    spans = view.timeline.spans.within(view.start, view.end)
    busiest = np.bincount(spans.device)[view.rows].max()
    return bool(busiest <= _CHANGES_PER_INCH * inches(ax)[0])


def draw_bands(ax: Axes, view: TimelineView) -> list[Artist]:
    spans = view.timeline.spans.within(view.start, view.end)
    spans = spans.take(view.lane[spans.device] >= 0)
    keys: list[Artist] = []
    for state, color in enumerate(palette.STATE_COLORS):
        part = spans.take(spans.state == state)
        lane, start, end = view.lane[part.device], part.start, part.end
        if state == SAFE:  # as one bar under the rest, which leaves no seams
            lane = np.arange(len(view.rows))
            start, end = np.full(len(lane), view.start), np.full(len(lane), view.end)
        label = palette.STATE_LABELS[state]
        x = np.column_stack([start, end, end, start])
        half = _HALF_STREAK if state == ATTACKED else HALF_BAND
        y = lane[:, None] + half * np.array([-1, -1, 1, 1])
        corners: Any = np.dstack([x, y])
        # Unsnapped, a band narrower than a pixel tints it rather than vanishing.
        bands = PolyCollection(corners, fc=color, lw=0, snap=False, gid=label)
        ax.add_collection(bands, autolim=False)
        if len(lane) or state == HELD:
            streak = Line2D([], [], color=color, lw=3, solid_capstyle="butt", label=label)
            keys.append(streak if state == ATTACKED else Patch(color=color, label=label))
    for label, color, part in view.overlays():
        x = np.column_stack([part.start, part.end, part.end, part.start])
        y = view.lane[part.device][:, None] + HALF_BAND - 2 * _HALF_STREAK * np.array([1, 1, 0, 0])
        corners = np.dstack([x, y])
        ax.add_collection(PolyCollection(corners, fc=color, lw=0, snap=False, gid=label), False)
        keys.append(Line2D([], [], color=color, lw=3, solid_capstyle="butt", label=label))
    return keys


def draw_events(ax: Axes, view: TimelineView, lane_points: float) -> tuple[list[Artist], bool]:
    """Mark scans, breaches and hops. Also tells whether a lane was too busy for its marks."""
    width, size = inches(ax)[0], min(5.0, 0.3 * lane_points)
    tick: Look = {
        "marker": "|",
        "color": palette.DEFENDER,
        "ms": 2 * HALF_BAND * lane_points,
        "mew": 1,
    }
    tick_lift = 0.0
    if np.bincount(_shown(view, SCAN)["device"]).max(initial=0) > _TALL_SCANS_PER_INCH * width:
        # Close scans would hide the bands, so they hang below them.
        tick, tick_lift = tick | {"marker": TICKDOWN, "ms": size / 2, "mew": 0.5}, -HALF_BAND
    wedge: Look = {"marker": "v", "color": ink(), "ms": size, "mew": 0}
    ring: Look = {"marker": "o", "color": palette.INK, "mfc": "white", "ms": 0.8 * size, "mew": 0.8}
    keys: list[Artist] = []
    thinned = False
    for kind, label, per_inch, lift, look in (
        (SCAN, "Scan", _SCANS_PER_INCH, tick_lift, tick),
        (BREACH, "Breach", _BREACHES_PER_INCH, HALF_BAND, wedge),
        (HOP, "Hop", _BREACHES_PER_INCH, HALF_BAND, ring),
    ):
        events = _shown(view, kind)
        fits = np.bincount(events["device"])[events["device"]] <= per_inch * width
        fits &= kind == SCAN or len(events) <= _BREACHES_IN_ALL_PER_INCH * width
        thinned |= not fits.all()
        if fits.any():
            time, lane = view.timeline.times(events["tick"]), view.lane[events["device"]]
            ax.plot(time[fits], lane[fits] - lift, ls="", zorder=3, gid=label, **look)
            in_key = {"marker": "|", "ms": 9, "mew": 1} if kind == SCAN else {"ms": 5}
            keys.append(_key(label, **look | in_key))
    _join_hops(ax, view)
    return keys, thinned


def draw_script(ax: Axes, view: TimelineView, lane_points: float) -> list[Artist]:
    """A line at each scripted moment, with a diamond on each named lane that it touches."""
    steps = [
        (step.at, lanes[lanes >= 0])
        for step in view.timeline.scenario.script
        if view.start <= step.at <= view.end
        and (lanes := view.lane[step.devices]).max(initial=-1) >= 0
    ]
    if not steps:
        return []
    times = np.unique([time for time, _ in steps])
    if len(times) <= _LINES_PER_INCH * inches(ax)[0]:
        _rule(ax, view, times, color="white", lw=1.8)
        _rule(ax, view, times, color=palette.SCRIPTED, lw=1.1, ls=(0, (3, 2)), gid="Script")
    if len(view.rows) <= MOST_LANES:
        x = np.concatenate([np.full(len(lanes), time) for time, lanes in steps])
        y = np.concatenate([lanes for _, lanes in steps])
    else:
        x, y, lane_points = times, np.full(len(times), -0.5), np.inf
    look: Look = {"marker": "D", "color": palette.SCRIPTED, "mec": "white", "mew": 0.7}
    ax.plot(x, y, ls="", ms=min(6.5, 0.5 * lane_points), zorder=5, clip_on=False, **look)
    return [_key("Scripted", ms=6.5, **look)]


def draw_rounds(ax: Axes, view: TimelineView) -> list[Artist]:
    times = view.rounds(_ROUNDS_PER_INCH * inches(ax)[0])
    if not len(times):
        return []
    look: Look = {"color": palette.MUTED, "lw": 0.5, "ls": (0, (1, 2))}
    _rule(ax, view, times, gid="Rounds", **look)
    return [Line2D([], [], label="Blotto round", color=palette.MUTED, ls=":")]


def _join_hops(ax: Axes, view: TimelineView) -> None:
    """A thread from the lane that each hop left, if they are few enough to follow."""
    hops = _shown(view, HOP)
    hops = hops[view.lane[hops["detail"]] >= 0]
    if 0 < len(hops) <= _LINES_PER_INCH * inches(ax)[0]:
        time, source = view.timeline.times(hops["tick"]), view.lane[hops["detail"]]
        target = view.lane[hops["device"]] - HALF_BAND
        ax.vlines(time, source, target, color=palette.INK, lw=0.6, alpha=0.7, zorder=2.5)
        ax.plot(time, source, ls="", marker="o", ms=2, mew=0, color=palette.INK, zorder=2.5)


def _shown(view: TimelineView, kind: int) -> NDArray[np.void]:
    events = view.timeline.events_of(kind)
    time = view.timeline.times(events["tick"])
    return events[(view.lane[events["device"]] >= 0) & (time >= view.start) & (time <= view.end)]


def _rule(ax: Axes, view: TimelineView, times: Floats, **look: Any) -> None:
    lines = [[(time, -0.5), (time, len(view.rows) - 0.5)] for time in times]
    ax.add_collection(LineCollection(lines, zorder=4, **look), autolim=False)


def _key(label: str, **look: Any) -> Line2D:
    return Line2D([], [], ls="", label=label, **look)
