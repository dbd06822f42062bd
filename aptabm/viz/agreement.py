"""Simulated values against their closed forms."""

import pandas as pd
from matplotlib.axes import Axes

from aptabm.viz.palette import ATTACKER, RULE, SERIES
from aptabm.viz.style import Look, add_title, axes_for

AGREEMENT_SIZE = 7, 5.6
_COLORS = [color for color in SERIES if color != ATTACKER]  # that one marks a disagreement


def plot_agreement(checks: pd.DataFrame, total: int, ax: Axes | None = None) -> Axes:
    """A point for each of these checks, out of `total`, with bars of two standard errors."""
    ax = axes_for(ax, AGREEMENT_SIZE)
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
    verdict = f"{len(failed):,} of these {len(checks):,} checks disagree with theory"
    title = verdict if len(failed) else f"All of these {len(checks):,} checks agree with theory"
    add_title(ax, title + f" (the table has all {total:,})" * (total > len(checks)))
    return ax
