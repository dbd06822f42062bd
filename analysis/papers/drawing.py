"""Draws a reproduction. Series differ in dashes or marks as well as colour, so grey works too."""

from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

from analysis.papers.reproduction import (
    CLOSED_FORM,
    GAME_VALUE,
    OPTIMUM,
    PRINTED,
    SIMULATED,
    Reproduction,
)

_BLUE, _AMBER, _GREEN, _RED = sns.color_palette("colorblind")[:4]
_EXACT = {"color": "black", "linestyle": (0, (1, 2)), "linewidth": 1.3, "zorder": 3}
_PAPERS = {"color": _RED, "linestyle": "-", "linewidth": 1.5}
_OURS = {"color": _BLUE, "linestyle": (0, (5, 1.5)), "linewidth": 2.2}
_LINES: dict[str, dict[str, Any]] = {
    CLOSED_FORM: {"color": _BLUE},
    "Corollary 2": {"color": _AMBER, "linewidth": 6, "alpha": 0.45},
    OPTIMUM: _EXACT,
    GAME_VALUE: _EXACT,
    "q_learning": _PAPERS,
    "q_learning_mixed": _PAPERS,
    "phc": _PAPERS,
    "adaptive": _OURS,
    "hedge": _OURS,
    "greedy": {"color": _GREEN, "linestyle": (0, (6, 2, 1, 2)), "linewidth": 1.3, "zorder": 2.5},
    "random": {"color": "0.65", "linewidth": 1.0, "zorder": 1.5},
}
_MARKS: dict[str, dict[str, Any]] = {
    SIMULATED: {"marker": "o", "markersize": 4, "color": _RED, "markerfacecolor": "white"},
    PRINTED: {"marker": "*", "markersize": 10, "color": "black", "markeredgewidth": 0},
}
_ROLES = dict.fromkeys(["q_learning", "q_learning_mixed", "phc"], " (the paper's)")
_ROLES |= dict.fromkeys(["adaptive", "hedge"], " (ours)")


def draw(reproduction: Reproduction) -> Figure:
    data = reproduction.data
    settings, quantities = data.setting.unique(), data.quantity.unique()
    size = max(3.2 * len(settings) + 0.4, 8.4), 2.6 * len(quantities) + 0.9
    with sns.axes_style("whitegrid", {"grid.color": "0.92"}), sns.plotting_context("paper", 1.05):
        figure = Figure(size, layout=ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.06))
        grid = figure.subplots(len(quantities), len(settings), sharey="row", squeeze=False)
        for row, quantity in zip(grid, quantities, strict=True):
            for ax, setting in zip(row, settings, strict=True):
                _draw_panel(ax, data[(data.setting == setting) & (data.quantity == quantity)])
            row[0].set_ylabel(quantity.replace(" (", "\n("))
        for ax, setting in zip(grid[0], settings, strict=True):
            ax.set_title(setting)
        keys: dict[str, Any] = {}
        for ax in grid.flat:
            handles, names = ax.get_legend_handles_labels()
            keys.update(zip(names, handles, strict=True))
        labels = [name + _ROLES.get(name, "") for name in keys]
        figure.legend(keys.values(), labels, loc="outside lower center", ncols=6, frameon=False)
        figure.suptitle(reproduction.title, fontweight="bold")
    return figure


def _draw_panel(ax: Axes, data: pd.DataFrame) -> None:
    for name, rows in data.groupby("series", sort=False):
        if name in _MARKS:
            margins = None if name == PRINTED else rows.ci_high - rows.value
            ax.errorbar(rows.x, rows.value, margins, ls="", label=name, zorder=4, **_MARKS[name])
            continue
        look = _LINES[name]
        sns.lineplot(rows, x="x", y="value", errorbar=None, label=name, legend=False, ax=ax, **look)
        ax.fill_between(rows.x, rows.ci_low, rows.ci_high, color=look["color"], alpha=0.2, lw=0)
    ax.set(xlabel=data.variable.iloc[0], ylabel="")


def save_small(figure: Figure, path: Path) -> None:
    """A PNG with a palette, which is about a third of the size."""
    full = BytesIO()
    figure.savefig(full, dpi=110)
    picture = Image.open(full).convert("RGB")
    picture.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(path)
