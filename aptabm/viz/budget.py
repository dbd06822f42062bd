"""The picture of what a budget of scans buys."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

from aptabm.results.statistics import Estimate
from aptabm.viz import palette, style
from aptabm.viz.wording import number_words, share_words

if TYPE_CHECKING:
    import pandas as pd

_LINES = {"plan": ("Planned", palette.DEFENDER, "-"), "even": ("Even spread", palette.MUTED, "--")}


def plot_budget(
    curve: pd.DataFrame,
    budget: float,
    period: str,
    simulated: Sequence[Estimate],
    has_hops: bool,
    ax: Axes | None = None,
) -> Axes:
    """Draw the risks `plan` and `even` against `scans` per period, and each one's simulation."""
    ax = style.axes_for(ax)
    higher = max(simulated, key=lambda estimate: estimate.mean or 0.0)
    for (column, (label, color, dashes)), estimate in zip(_LINES.items(), simulated, strict=True):
        label += ", without hops" if has_hops else ""
        sns.lineplot(curve, x="scans", y=column, label=label, color=color, ls=dashes, lw=2, ax=ax)
        mean = estimate.mean or 0.0
        reach = (estimate.ci_high or mean) - mean
        ax.errorbar(budget, mean, reach, fmt="o", color=color, mec="white", ms=8, zorder=3)
        offset, side = ((8, 4), "left") if estimate is higher else ((-8, -12), "right")
        place: dict[str, Any] = {"xytext": offset, "textcoords": "offset points", "ha": side}
        ax.annotate(share_words(mean), (budget, mean), color=color, size=9.5, **place)
    ax.plot([], [], "o", color=palette.INK, ms=5, label="Simulated")
    ax.axvline(budget, color=palette.RULE, lw=1, zorder=1)

    ax.set_xscale("log")
    ticks = [budget * 2.0**power for power in range(-3, 4)]
    ticks = [tick for tick in ticks if tick >= 0.999 * curve["scans"].min()]
    ax.set_xticks(ticks, [number_words(tick, 3) for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel=f"Scans per {style.plain(period)}", ylabel="Data at risk")
    ax.set_ylim(bottom=0)
    ax.grid(axis="y", color=palette.GRID)
    style.add_legend(ax, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
    style.add_title(ax, "What a budget of scans buys", pad=24)
    return ax
