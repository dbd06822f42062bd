"""The picture of what a budget of scans buys."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

from aptabm.viz import palette, style
from aptabm.viz.wording import number_words, share_words

if TYPE_CHECKING:
    import pandas as pd

_LINES = {"plan": ("Planned", palette.DEFENDER, "-"), "even": ("Even spread", palette.MUTED, "--")}


def plot_budget(
    curve: pd.DataFrame,
    budget: float,
    period: str,
    present: tuple[float, float] | None,
    source: str,
    ax: Axes | None = None,
) -> Axes:
    """Draw the risks `plan` and `even` against `scans` per period, with any intervals.

    `present` is today's scans and risk, and `source` says where the figures came from.
    """
    ax = style.axes_for(ax)
    scans = curve["scans"]
    for column, (label, color, dashes) in _LINES.items():
        sns.lineplot(curve, x="scans", y=column, label=label, color=color, ls=dashes, lw=2, ax=ax)
        if f"{column}_low" in curve:
            ends = curve[f"{column}_low"], curve[f"{column}_high"]
            ax.fill_between(scans, *ends, color=color, alpha=0.15, lw=0)
    planned = curve["plan"][(scans - budget).abs().idxmin()]
    # The curves fall to the right, so there is room below their left and above their right.
    low = ax.get_ylim()[1] / 8
    marks = [(budget, planned, palette.DEFENDER, "", (-7, -13) if planned > low else (7, 6))]
    if present and present[0] > 0:
        is_crowded = max(planned, present[1]) <= low
        marks.append((*present, palette.ATTACKER, "Present", (-8, 6) if is_crowded else (8, 2)))
    for x, risk, color, name, offset in marks:
        ax.plot(x, risk, "o", color=color, mec="white", ms=8, label=name, zorder=3, clip_on=False)
        place: dict[str, Any] = {"xytext": offset, "ha": "left" if offset[0] > 0 else "right"}
        ax.annotate(
            share_words(risk), (x, risk), textcoords="offset points", c=color, size=9.5, **place
        )
    ax.axvline(budget, color=palette.RULE, lw=1, zorder=1)

    ax.set_xscale("log")
    low, high = ax.get_xlim()
    ticks = [tick for power in range(-3, 4) if low <= (tick := budget * 2.0**power) <= high]
    ax.set_xticks(ticks, [number_words(tick, 3) for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel=f"Scans per {style.plain(period)}", ylabel=f"Data at risk, {source}")
    ax.set_ylim(bottom=0)
    ax.grid(axis="y", color=palette.GRID)
    style.add_legend(ax, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
    style.add_title(ax, "What a budget of scans buys", pad=24)
    return ax
