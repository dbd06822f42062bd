"""A comparison as dots with their intervals."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from aptabm.viz import style
from aptabm.viz.palette import MUTED, SERIES
from aptabm.viz.style import Size, add_title, axes_for, is_narrow, labels, name_width
from aptabm.viz.wording import change_unit

MakeAxes = Callable[[Size], Axes]  # told the size that suits the picture

_MARKERS = "osD^"  # one for each round of the colours
_detached: MakeAxes = partial(axes_for, None)


def plot_pairings(table: pd.DataFrame, metric: str, make: MakeAxes = _detached) -> Axes:
    """A row per scenario, or per defender with a colour per attacker. A lone defender swaps."""
    rows = table[table["metric"] == metric]
    side, other = ("scenario", "") if "scenario" in table else ("defender", "attacker")
    if table[side].nunique() == 1:
        side, other = other, side
    ax = _dots(rows, side, other, make)
    style.metric_ticks(ax.xaxis, metric)
    ax.set_xlabel("Mean and 95% interval")
    add_title(ax, f"{metric} by {side}")
    return ax


def plot_differences(differences: pd.DataFrame, metric: str, make: MakeAxes = _detached) -> Axes:
    """How far each scenario or strategy is from the first. Defenders, if there are several."""
    rows = differences[differences["metric"] == metric]
    baseline = rows["baseline"].iloc[0]
    if "scenario" in rows:
        ax = _dots(rows, "scenario", "", make)
    else:
        rows = rows[(rows["side"] == rows["side"].iloc[0]) & (rows["baseline"] == baseline)]
        ax = _dots(rows, "strategy", "opponent", make)
    ax.axvline(0, color=MUTED, linewidth=1)
    style.metric_ticks(ax.xaxis, metric, is_change=True)
    unit = change_unit(metric)
    ax.set_xlabel(f"Paired difference{unit and ' in'}{unit}, and 95% interval")
    add_title(ax, f"Difference in {metric} from {baseline}")
    return ax


def _dots(rows: pd.DataFrame, down: str, colored: str, make: MakeAxes) -> Axes:
    places, names = rows[down].factorize()
    groups, opponents = rows[colored or "metric"].factorize()
    height = 1.3 + max(len(names) * (0.3 + 0.13 * len(opponents)), 0.22 * len(opponents))
    ax = make((8, min(max(height, 2.4), 20)))
    y = places + (groups - (len(opponents) - 1) / 2) * 0.6 / len(opponents)
    for group in range(len(opponents)):
        mine, color = groups == group, SERIES[group % len(SERIES)]
        marker = _MARKERS[group // len(SERIES) % len(_MARKERS)]
        ax.hlines(y[mine], rows["ci_low"][mine], rows["ci_high"][mine], color=color, linewidth=2)
        label = f"against {labels(opponents, 32)[group]}" if colored else None
        means = rows["mean"].to_numpy()[mine]
        sns.scatterplot(
            x=means, y=y[mine], ax=ax, color=color, marker=marker, s=45, zorder=3, label=label
        )
    ax.set_yticks(np.arange(len(names)), labels(names, name_width(ax, 36)))
    ax.set_yticks(np.arange(1, len(names)) - 0.5, minor=True)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", which="both", length=0)
    style.grid(ax, "x")
    style.grid(ax, "y", "minor")
    ax.locator_params(axis="x", nbins=3 if is_narrow(ax) else 6)
    return ax
