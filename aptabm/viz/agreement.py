"""Simulated values against their closed forms."""

import pandas as pd
from matplotlib.axes import Axes

from aptabm.viz.palette import ATTACKER, RULE, SERIES
from aptabm.viz.style import Look, add_title, axes_for

AGREEMENT_SIZE = 7, 5.6
_COLORS = [color for color in SERIES if color != ATTACKER]  # that one marks a disagreement


def plot_agreement(every: pd.DataFrame, metrics: set[str], ax: Axes | None = None) -> Axes:
    """A point for each check of these metrics, with bars of two standard errors."""
    ax, checks = axes_for(ax, AGREEMENT_SIZE), every[every["metric"].isin(metrics)]
    values = checks[["theory", "simulated"]].to_numpy()
    margin = max(0.06 * (values.max() - values.min()), 0.02)
    limits = values.min() - margin, values.max() + margin
    ax.plot(limits, limits, color=RULE, linewidth=1, zorder=1)
    groups = checks.groupby("metric", sort=False)
    for (metric, rows), color, marker in zip(groups, _COLORS, "o+^sDvp", strict=False):
        look: Look = {"fmt": marker, "color": color, "mfc": "none", "ms": 8, "elinewidth": 0.8}
        ax.errorbar(rows["theory"], rows["simulated"], 2 * rows["stderr"], label=metric, **look)
    failed = checks[~checks["agrees"]]
    if len(failed):
        ax.plot(failed["theory"], failed["simulated"], "x", c=ATTACKER, ms=11, label="disagrees")
    ax.set(xlim=limits, ylim=limits, xlabel="Closed form", ylabel="Simulated")
    total, wrong = len(every), (~every["agrees"]).sum()
    title = (
        f"{wrong:,} of the {total:,} checks disagree" if wrong else f"All {total:,} checks agree"
    )
    add_title(ax, f"{title} with theory" + f" ({len(checks):,} are drawn)" * (total > len(checks)))
    return ax
