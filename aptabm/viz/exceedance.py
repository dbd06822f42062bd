"""Pictures of how bad a run can be."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from aptabm.arrays import Floats
from aptabm.results.outcomes import chance_interval
from aptabm.results.timeline import Timeline
from aptabm.scenario.scenario import Scenario
from aptabm.viz import palette, style
from aptabm.viz.view import whole_view
from aptabm.viz.wording import duration_words, run_words

_MOST_POINTS = 400
_LABELS = {
    "data_at_risk": "Data held, on average over {}",
    "data_reached": "Data reached in {}",
    "damage": "Damage in {}",
}


def plot_exceedance(
    values: Floats, metric: str, is_share: bool, scenario: Scenario, ax: Axes | None = None
) -> Axes:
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
    ax.yaxis.set_major_formatter(lambda chance, _: f"{100 * chance:g}%")
    ax.yaxis.set_minor_formatter("")
    ax.xaxis.set_major_formatter(PercentFormatter(1) if is_share else "{x:,.12g}")
    ax.locator_params(axis="x", nbins=4 if style.is_narrow(ax) else 6)
    span = duration_words(scenario.horizon - scenario.warmup, scenario.time_unit)
    ax.set_xlabel(_LABELS[metric].format(span) if metric in _LABELS else style.plain(metric, 60))
    ax.set_ylabel("Chance of more" + " (log scale)" * (not style.is_narrow(ax)))
    style.grid(ax)
    ax.margins(x=0.01)
    style.add_title(ax, f"How bad can it be? {runs:,} replications, with a 95% band")
    return ax


def plot_runs(bad: Timeline, usual: Timeline) -> Axes:
    """The data held over time in two replications, on one scale."""
    ax, scenario = style.axes_for(None, (8, 3.4)), bad.scenario
    for name, timeline, color in (("bad", bad, palette.HELD), ("usual", usual, palette.DEFENDER)):
        view = whole_view(timeline)
        label = run_words(timeline.replication, name).capitalize()
        look: style.Look = {"color": color, "lw": 1.8, "baseline": None, "zorder": 3}
        ax.stairs(view.data_held(view.columns), view.columns, label=label, clip_on=False, **look)
    style.time_axis(ax, scenario, 0, scenario.horizon)
    ax.set(ylabel="Data held", ylim=(0, None))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    style.grid(ax)
    style.add_title(ax, "The data that the attacker holds")
    return ax
