"""The picture of how the players fare as they learn."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from aptabm.errors import InputError
from aptabm.viz import palette, style

if TYPE_CHECKING:
    import pandas as pd

_MOST_POINTS = 400
_CURVES = {
    "defender_utility": ("Defender's utility", palette.DEFENDER, "-"),
    "attack_rate": ("Attack rate", palette.INK, ":"),
    "attacker_utility": ("Attacker's utility", palette.ATTACKER, "--"),
}


def plot_learning(frame: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw `attack_rate`, `defender_utility` and `attacker_utility` against `cycle`.

    A long frame is averaged over neighbouring rows.
    """
    if missing := [column for column in ("cycle", *_CURVES) if column not in frame]:
        raise InputError(f"The learning table lacks {', '.join(missing)}.")
    ax = style.axes_for(ax)
    block = max(1, -(-len(frame) // _MOST_POINTS))
    means = frame[["cycle", *_CURVES]].groupby(np.arange(len(frame)) // block).mean()
    marker = "o" if len(means) <= 20 else ""
    for column, (label, color, dashes) in _CURVES.items():
        look = {"color": color, "ls": dashes, "lw": 1.5, "marker": marker, "ms": 3}
        ax.plot(means["cycle"], means[column], label=label, **look)
    ax.set_xlabel("Scan cycle")
    ax.set_ylabel("Value per cycle")
    ax.locator_params(axis="x", integer=True, nbins=7)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.margins(x=0.01)
    ax.grid(axis="y", color=palette.GRID)
    style.add_legend(ax, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
    style.add_title(ax, "How the players fare over time", pad=24)
    return ax
