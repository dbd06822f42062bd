"""The picture of how the players fare as they learn."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from aptabm.errors import InputError
from aptabm.viz import palette, style

_MOST_POINTS = 200
_CURVES = {
    "attack_rate": ("Attack rate", None, "-"),
    "defender_utility": ("Defender's utility", palette.DEFENDER, "-"),
    "attacker_utility": ("Attacker's utility", palette.ATTACKER, "--"),
}


def plot_learning(frame: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw `attack_rate`, `defender_utility` and `attacker_utility` against `cycle`.

    A long frame is averaged over neighbouring rows.
    """
    if missing := [column for column in ("cycle", *_CURVES) if column not in frame]:
        raise InputError(f"The learning table lacks {', '.join(missing)}.")
    ax = style.axes_for(ax)
    blocks = np.arange(len(frame)) * _MOST_POINTS // len(frame)
    means = frame[["cycle", *_CURVES]].groupby(blocks).mean()
    # Utilities are sums over the fleet, so the attack rate needs a scale of its own.
    rate = style.dress(ax.inset_axes((0, 0.7, 1, 0.3), sharex=ax))
    look: style.Look = {"lw": 1.3, "marker": "o" if len(means) <= 20 else "", "ms": 3}
    lines = []
    for column, (label, color, dashes) in _CURVES.items():
        panel = rate if column == "attack_rate" else ax
        lines += panel.plot(
            means["cycle"], means[column], label=label, c=color or style.ink(), ls=dashes, **look
        )
    low, high = ax.get_ylim()
    ticks = MaxNLocator(3 if style.is_narrow(ax) else 5, steps=[1, 2, 5, 10]).tick_values(low, high)
    ax.set_yticks([tick for tick in ticks if low <= tick <= high])
    ax.set_ylim(low, low + (high - low) / 0.63)
    ax.spines["left"].set_bounds(low, high)
    ax.set_ylabel("Utility" if style.is_narrow(ax) else "Utility per cycle", y=0.315)
    ax.set_xlabel("Scan cycle")
    ax.locator_params(axis="x", integer=True, nbins="auto")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    rate.set_ylabel("Rate" if style.is_narrow(ax) else "Attack rate")
    rate.set_ylim(0, 1.1 * rate.get_ylim()[1])
    rate.tick_params(axis="x", bottom=False, labelbottom=False)
    for panel in (ax, rate):
        panel.margins(x=0.01)
        style.grid(panel)
    style.add_title(ax, "How the players fare over time", [*lines])
    return ax
