"""Pictures of a scenario's inputs: a fit to a log, and what their uncertainty does."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter, PercentFormatter

from aptabm.arrays import Floats
from aptabm.viz import style
from aptabm.viz.palette import DEFENDER, GRID, MUTED, SAFE, SERIES
from aptabm.viz.style import add_title, axes_for, ink, plain


def _log_scale(ax: Axes) -> None:
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(LogFormatter())
    ax.tick_params(which="minor", labelsize=9, labelcolor=ink())


def plot_fit(seen: Any, laws: Mapping[str, Any], fits: bool, ax: Axes | None = None) -> Axes:
    """`seen` is SciPy's empirical survival function, and the best of the `laws` comes first."""
    ax, days = axes_for(ax), seen.quantiles
    with warnings.catch_warnings(action="ignore"):  # that it is undefined at 0% and 100%
        low, high = (end.probabilities for end in seen.confidence_interval())
    ax.fill_between(days, low, high, step="post", color=GRID, label="95% interval")
    ax.step(days, seen.probabilities, where="post", color=ink(), linewidth=1.2, label="the log")
    times = np.geomspace(days[days > 0][0] / 1.5, days[-1] * 2, 300)
    for place, (family, law) in enumerate(laws.items()):
        look = {"linewidth": 2.2} if fits and not place else {"linewidth": 1, "linestyle": "--"}
        ax.plot(times, law.sf(times), color=SERIES[place], label=family, **look)
    _log_scale(ax)
    ax.set(xlim=(times[0], times[-1]), ylim=(0, 1.02))
    ax.set(xlabel="Days", ylabel="Cases that last longer")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    add_title(ax, f"The best fit is {next(iter(laws))}" if fits else "No family fits")
    return ax


def plot_effects(effects: pd.DataFrame, metric: str, ax: Axes | None = None) -> Axes:
    ax, rows = axes_for(ax, (8, 1.8 + 0.4 * len(effects))), np.arange(len(effects))
    ax.barh(rows, effects["total"], 0.6, color=SAFE, label="together with others")
    ax.barh(rows, effects["first_order"], 0.6, color=DEFENDER, label="alone")
    dot = ".\n" if style.is_narrow(ax) else "."
    keys = style.labels(effects["key"], 2 * style.name_width(ax, 24))
    ax.set_yticks(rows, [key.replace(".", dot, 1) for key in keys])
    ax.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5), xlabel="Share of the variance")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    style.grid(ax, "x")
    add_title(ax, f"What decides {metric}")
    return ax


def plot_points(
    key: str, values: Floats, metric: str, means: Floats, percentiles: Mapping[str, float]
) -> Axes:
    ax = axes_for(None)
    low, middle, high = percentiles.values()
    ax.axhspan(low, high, color=GRID, label="5th to 95th percentile, without noise")
    ax.axhline(middle, color=MUTED, linewidth=1, label="median")
    ax.scatter(values, means, s=10, color=DEFENDER, label="simulated points")
    if 0 < 50 * values.min() < values.max():
        _log_scale(ax)
    style.metric_ticks(ax.yaxis, metric)
    ax.set(xlabel=plain(key, 80), ylabel=plain(metric))
    add_title(ax, f"{metric} against the input that matters most")
    return ax
