"""A sweep as lines or as a heat map."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.viz import style
from aptabm.viz.palette import MUTED, SERIES
from aptabm.viz.style import add_title, axes_for, inches, plain
from aptabm.viz.wording import number_words, value_words

_MOST_TICKS, _MOST_MARKERS, _WRITTEN_CELLS_PER_INCH = 12, 30, 1.55


class Key(NamedTuple):
    name: str
    labels: list[Any]
    amounts: list[float] | None  # the values on one scale; None for words


class Slice(NamedTuple):
    """One metric over one or two keys."""

    metric: str
    keys: list[Key]
    values: NDArray[np.void]  # records with the fields of an Estimate, on an axis per key
    held: Mapping[str, Any]  # the other keys, and the values that they have here
    is_gain: bool  # for the defender


def plot_lines(part: Slice, ax: Axes | None = None) -> Axes:
    """Means with their intervals and closed forms. The shorter of two keys picks the colour."""
    keys, values = part.keys, part.values
    if len(keys) == 1:
        values = values[:, np.newaxis]
    elif len(keys[0].labels) < len(keys[1].labels):
        keys, values = keys[::-1], values.swapaxes(0, 1)
    if values.shape[1] > len(SERIES):
        raise InputError(f"At most {len(SERIES)} lines can be told apart. Draw a heat map.")
    ax, along = axes_for(ax), keys[0]
    x = np.array(along.amounts or range(len(along.labels)), float)
    order, is_continuous = x.argsort(), len(along.amounts or ()) > 1
    handles = []
    for place, color in enumerate(SERIES[: values.shape[1]]):
        shift = 0 if along.amounts else 0.1 * (place - (values.shape[1] - 1) / 2)
        _draw_series(ax, x[order] + shift, values[order, place], color, is_continuous)
        name = f"{keys[1].name} = {_text(keys[1].labels[place])}" if keys[1:] else "Simulated"
        handles.append(Line2D([], [], color=color, marker="o", ms=4, label=plain(name, 60)))
    if not np.isnan(values["theory"]).all():
        look: style.Look = {"ls": "--"} if is_continuous else {"ls": "", "marker": "x"}
        handles.append(Line2D([], [], color=MUTED, label="Closed form for the long run", **look))
    _scale(ax, along, x)
    style.grid(ax)
    style.metric_ticks(ax.yaxis, part.metric)
    ax.set(xlabel=plain(along.name, 70), ylabel="Mean and 95% interval")
    _title(ax, part, handles if len(handles) > 1 else [])
    return ax


def plot_heat_map(part: Slice, ax: Axes | None = None) -> Axes:
    """Means, with the first key across and the second upwards. Darker is worse for the defender."""
    ax, (across, up) = axes_for(ax), part.keys
    means = part.values["mean"].T
    fits = max(means.shape) <= int(_WRITTEN_CELLS_PER_INCH * inches(ax)[0])
    words = fits and np.vectorize(partial(value_words, part.metric))(means)
    colors = style.HELD_COLORMAP.reversed() if part.is_gain else style.HELD_COLORMAP
    look = {"fmt": "", "annot_kws": {"size": style.points(0.85)}, "xticklabels": False}
    sns.heatmap(means, ax=ax, cmap=colors, annot=words, yticklabels=False, **look)
    scale: Any = ax.collections[-1].colorbar
    style.metric_ticks(scale.ax.yaxis, part.metric)
    ax.invert_yaxis()
    _ticks(ax.xaxis, across.labels, np.arange(len(across.labels)) + 0.5)
    _ticks(ax.yaxis, up.labels, np.arange(len(up.labels)) + 0.5)
    ax.set(xlabel=plain(across.name, 70), ylabel=plain(up.name, 50))
    _title(style.dress(ax), part, [])
    return ax


def _draw_series(ax: Axes, x: Floats, values: Any, color: str, is_continuous: bool) -> None:
    mean, low, high, theory = (values[key] for key in ("mean", "ci_low", "ci_high", "theory"))
    if is_continuous:
        marker = "o" if len(x) <= _MOST_MARKERS else None
        sns.lineplot(x=x, y=mean, ax=ax, color=color, marker=marker, estimator=None)
        ax.fill_between(x, low, high, color=color, alpha=0.2, linewidth=0)
        ax.plot(x, theory, "--", color=color, linewidth=1.2)
    else:
        sns.scatterplot(x=x, y=mean, ax=ax, color=color, s=50)
        ax.vlines(x, low, high, color=color)
        ax.plot(x, theory, "x", color=color)


def _scale(ax: Axes, key: Key, x: Floats) -> None:
    ascending = np.sort(x)
    is_wide = key.amounts and len(x) > 2 and 0 < ascending[0] <= ascending[-1] / 20
    # Values such as 1, 10, 100 crowd at one end of a linear axis.
    if is_log := bool(is_wide and np.median(x) < ascending[-1] / 4):
        ax.set_xscale("log")
        ax.minorticks_off()
    if not key.amounts:
        ax.set_xlim(-0.5, len(x) - 0.5)
    if is_log or len(x) <= 6 or any(isinstance(label, str) for label in key.labels):
        _ticks(ax.xaxis, key.labels, x)


def _ticks(axis: Any, labels: list[Any], positions: Any) -> None:
    room = inches(axis.axes)[0]
    step = -(-len(labels) // min(_MOST_TICKS, int(2 * room) + 1))
    texts = [plain(_text(label), 36) for label in labels[::step]]
    crowded = axis.axis_name == "x" and len(texts) * max(map(len, texts)) > 10 * room - 6
    slant = {"rotation": 25, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(positions[::step], texts, **slant)


def _text(label: Any) -> str:
    """With long decimals, as in 2.20512820513h, cut short."""
    text = f"{label:.12g}" if isinstance(label, float) else str(label)
    return re.sub(r"\d+\.\d{5,}", lambda number: number_words(float(number[0])), text)


def _title(ax: Axes, part: Slice, keys: list[Any]) -> None:
    held = ", ".join(f"{key} = {_text(value)}" for key, value in part.held.items())
    add_title(ax, f"{part.metric} at {held}" if held else part.metric, keys)
