"""The picture of how bad a run can be."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from aptabm.arrays import Floats
from aptabm.results.outcomes import chance_interval
from aptabm.viz import palette, style
from aptabm.viz.wording import number_words, share_words

_MOST_POINTS = 400


def plot_exceedance(values: Floats, metric: str, is_share: bool, ax: Axes | None = None) -> Axes:
    """The chance that a replication's metric exceeds each value, with its 95% band."""
    ax = style.axes_for(ax, (8, 4))
    ordered = np.sort(values[~np.isnan(values)])
    runs = len(ordered)
    # Evenly over the values, and more finely in the tail, where few replications lie.
    tail = ordered[-np.geomspace(1, runs, _MOST_POINTS // 2).astype(int)]
    levels = np.union1d(np.linspace(min(ordered[0], 0), ordered[-1], _MOST_POINTS // 2), tail)
    above = runs - np.searchsorted(ordered, levels, side="right")
    low, high = np.array([chance_interval(hits, runs) for hits in above.tolist()]).T
    ax.fill_between(levels, low, high, step="post", color=palette.HELD, alpha=0.2, lw=0)
    ax.step(levels, above / runs, where="post", color=palette.HELD, lw=1.6)
    ax.set_yscale("log")
    ax.set_ylim(0.5 / runs, 1.2)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda chance, _: f"{100 * chance:g}%"))
    ax.yaxis.set_minor_formatter("")
    words = (lambda share: share_words(share).replace(".0%", "%")) if is_share else number_words
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: words(value)))
    ax.locator_params(axis="x", nbins=6)
    ax.set_xlabel(style.plain(metric, 60), parse_math=False)
    ax.set_ylabel("Chance of more")
    ax.grid(axis="y", color=palette.GRID)
    ax.margins(x=0.01)
    style.add_title(ax, f"How bad can it be? {runs:,} replications, with a 95% band")
    return ax
