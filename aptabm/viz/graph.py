"""The picture of the network: who holds each device, and the hops that the attacker took."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from numpy.typing import ArrayLike

from aptabm.arrays import Floats, Ints
from aptabm.errors import InputError, counted
from aptabm.results.timeline import Timeline
from aptabm.rules.events import HELD, SAFE
from aptabm.viz import palette, style
from aptabm.viz.layout import MOST_NAMES, NetworkLayout, lay_out
from aptabm.viz.view import Time, moment
from aptabm.viz.wording import duration_words, one_line, run_words

GRAPH_SIZE = (9, 6.4)
_MOST_ARROWS = 50


def plot_graph(
    timeline: Timeline,
    at: Time | None = None,
    exposure: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the devices coloured by their holder at the time `at`, with the hops taken so far.

    Without `at` the colour is `exposure`, a share per device, which is by default the share of
    this timeline for which it was held. A larger disc has more data.
    """
    scenario = timeline.scenario
    if at is not None and exposure is not None:
        raise InputError("Colour the graph either by a time (at) or by exposure, not by both.")
    time = scenario.horizon if at is None else moment(scenario, "at", at)
    shares = timeline.exposure(0, time) if exposure is None and at is None else exposure
    if shares is not None and np.shape(shares) != (len(scenario.fleet),):
        raise InputError(f"exposure needs one share for each of the {len(scenario.fleet)} devices.")

    ax = style.axes_for(ax, GRAPH_SIZE)
    layout = lay_out(scenario)
    room = 72 * np.sqrt(0.6 * np.prod(style.inches(ax)) / len(layout.rows))
    diameter = layout.diameters(scenario, min(28, 0.3 * room))
    links = layout.position[layout.links].tolist()
    ax.add_collection(LineCollection(links, color=palette.RULE, lw=min(1.2, room / 50), zorder=1))
    x, y = layout.position.T
    discs = ax.scatter(x, y, s=diameter**2, ec=palette.MUTED, lw=min(0.8, room / 60), zorder=3)
    run = run_words(timeline.replication)
    keys: list[Artist] = []
    if shares is None:
        states = timeline.states_at(np.array([time]), layout.rows)[:, 0]
        color_by_state(discs, states)
        discs.set_linewidth(list(diameter / 9))
        keys += [state_key(state) for state in np.union1d(states, [SAFE, HELD])]
        when = "around" if timeline.events is None else "after"
        subject = (
            f"who holds each device {when} {duration_words(time, scenario.time_unit)} of {run}"
        )
    else:
        shown = np.asarray(shares, float)[layout.rows]
        discs.set(array=shown, cmap=style.HELD_COLORMAP, clim=(0, palette.scale_top(shown.max())))
        keys += style.share_keys(discs.get_clim()[1])
        subject = f"time held in {run}" if exposure is None else "time held, over all replications"
    hop_times, hop_ends = layout.hops(timeline)
    keys += _draw_hops(ax, layout, hop_ends[hop_times <= time], diameter, run)

    wide = not style.is_narrow(ax)
    xlim, ylim = layout.limits()
    ax.set(xlim=xlim, ylim=ylim)
    ax.set_axis_off()
    if len(layout.rows) <= MOST_NAMES:
        names = style.device_labels(scenario.fleet, layout.rows, 18 if wide else 12)
        _name_nodes(ax, layout, names, diameter, 0.9 if wide and len(names) <= 20 else 0.7)
    ax.set(xticks=[], yticks=[])
    style.add_title(ax, f"{one_line(scenario.name, 60)}: {subject}", keys)
    sizes = "A larger disc has more data. " * bool(wide and np.ptp(diameter))
    caption = sizes + layout.caption(scenario)
    style.write(ax, caption, (0, 0), xycoords="axes fraction", color=palette.MUTED, wrap=True)
    return ax


def color_by_state(discs: Collection, states: Ints) -> None:
    discs.set(fc=np.take(palette.STATE_FILLS, states), ec=np.take(palette.STATE_RINGS, states))


def state_key(state: int) -> Line2D:
    look: style.Look = {"mfc": palette.STATE_FILLS[state], "mec": palette.STATE_RINGS[state]}
    return Line2D(
        [], [], ls="", marker="o", ms=9, mew=1.6, label=palette.STATE_LABELS[state], **look
    )


def _draw_hops(
    ax: Axes, layout: NetworkLayout, ends: Ints, diameter: Floats, run: str
) -> list[Artist]:
    """An arrow for each way that hops went, thicker for more. Many are drawn plainly."""
    if not len(ends):
        return []
    routes, counts = np.unique(ends, axis=0, return_counts=True)
    use = counts / counts.max()
    if len(routes) > _MOST_ARROWS:
        alpha = float(np.clip(150 / len(routes), 0.2, 0.6))
        source, target = layout.position[routes].swapaxes(0, 1)
        look: style.Look = {"units": "inches", "width": 0.006, "headwidth": 7, "headlength": 9}
        look |= {"angles": "xy", "scale_units": "xy", "scale": 1.15, "headaxislength": 8}
        arrows = ax.quiver(*source.T, *(target - source).T, color=style.ink(), **look)
        arrows.set(alpha=alpha, zorder=2, gid="Hops")
    else:
        for (source, target), share in zip(routes, use, strict=True):
            arrow = FancyArrowPatch(
                layout.position[source],
                layout.position[target],
                arrowstyle="-|>",
                connectionstyle="arc3,rad=0.13",
                shrinkA=diameter[source] / 2 + 1,
                shrinkB=diameter[target] / 2 + 1,
                mutation_scale=5 + diameter.max() / 5,
            )
            arrow.set(color=style.ink(), linewidth=0.5 + 1.3 * share, zorder=2, gid="Hops")
            ax.add_artist(arrow)
    label = f"{counted(len(ends), 'hop')} in {run}"
    return [Line2D([], [], color=style.ink(), lw=1.3, label=label)]


def _name_nodes(
    ax: Axes, layout: NetworkLayout, names: list[str], diameter: Floats, scale: float
) -> None:
    backing = {"boxstyle": "round,pad=0.12", "fc": "white", "ec": "none", "alpha": 0.85}
    look = {"ha": "center", "va": "top", "color": palette.INK, "bbox": backing, "zorder": 4}
    for name, xy, size in zip(names, layout.position, diameter, strict=True):
        style.write(ax, name, xy, (0, -size / 2 - 3), scale, **look)
