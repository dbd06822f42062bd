"""Pictures of a plan: what it changes, and what a budget of scans buys."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

from aptabm.viz import palette, style
from aptabm.viz.wording import number_words, share_words

_MOST_BARS = 12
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
        side = "left" if offset[0] > 0 else "right"
        style.write(ax, share_words(risk), (x, risk), offset, 0.95, color=color, ha=side)
    ax.axvline(budget, color=palette.RULE, lw=1, zorder=1)

    ax.set_xscale("log")
    low, high = ax.get_xlim()
    powers = range(-2, 3, 2) if style.is_narrow(ax) else range(-3, 4)
    ticks = [tick for power in powers if low <= (tick := budget * 2.0**power) <= high]
    ax.set_xticks(ticks, [number_words(tick, 3) for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel=f"Scans per {style.plain(period)}", ylabel="Data at risk")
    ax.set_ylim(bottom=0)
    style.grid(ax)
    style.add_title(ax, f"What a budget of scans buys ({source})")
    return ax


def plot_change(table: pd.DataFrame) -> Axes:
    """Each device's part of the risk, now and as planned. Many go by type, or by their change."""
    by: Any = "type" if len(table) > _MOST_BARS else "id"
    if table[by].nunique() == 1 < len(table):
        new, old = table["scan_interval"], table["current_scan_interval"]
        changes = {
            "never scanned": new == np.inf,
            "scanned less often": new > old,
            "scanned more often": new < old,
        }
        by = np.select([*changes.values()], [*changes], "unchanged")
    risks = table.groupby(by)[["current_data_at_risk", "data_at_risk"]].sum()
    risks = risks.iloc[np.argsort(-risks.max(axis=1).to_numpy(), kind="stable")]
    names = [name or "other" for name in risks.index[:_MOST_BARS]]
    bars = risks[:_MOST_BARS].to_numpy()
    if len(rest := risks[_MOST_BARS:]):
        names, bars = [*names, f"{len(rest):,} others"], np.vstack([bars, rest.sum()])
    ax, rows = style.axes_for(None, (8, 1.5 + 0.42 * len(names))), np.arange(len(names))
    sides = (("Present", palette.OFFLINE, -0.19), ("Planned", palette.DEFENDER, 0.19))
    for (name, color, shift), parts in zip(sides, bars.T, strict=True):
        label = f"{name}, {share_words(parts.sum())} in all"
        drawn = ax.barh(rows + shift, parts, 0.36, color=color, label=label)
        ax.bar_label(drawn, fmt=share_words, padding=3, size=style.points(0.8))
    ax.set_yticks(rows, style.labels(names, 30))
    ax.set(ylim=(len(rows) - 0.5, -0.5), xmargin=0.1, xlabel="Data at risk, as a share of all data")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    style.add_title(ax, "Where the risk lies")
    return ax
