"""The picture of the queues for scanners and responders."""

import numpy as np
from matplotlib.axes import Axes

from aptabm.results.timeline import ISOLATED, OPEN_CASE, WAITING, Timeline
from aptabm.viz import palette, style
from aptabm.viz.view import whole_view
from aptabm.viz.wording import duration_words, run_words


def plot_queues(timeline: Timeline, ax: Axes | None = None) -> Axes:
    """The most devices that wait for each pool at once, in each column of the timeline."""
    ax, scenario = style.axes_for(ax, (8, 3.4)), timeline.scenario
    columns = whole_view(timeline).columns
    activity = timeline.activity
    for pool, name, states, color in (
        (scenario.scanners, "scanner", [WAITING], palette.DEFENDER),
        (scenario.responders, "responder", [OPEN_CASE, ISOLATED], palette.ATTACKER),
    ):
        if pool:
            spans = activity.take(np.isin(activity.state, states))
            times = np.union1d(columns[:-1], spans.start)
            joined, left = (
                np.sort(each).searchsorted(times, "right") for each in (spans.start, spans.end)
            )
            longest = np.maximum.reduceat(joined - left, times.searchsorted(columns[:-1]))
            look: style.Look = {"color": color, "lw": 1.2, "label": f"For a {name}", "zorder": 3}
            ax.stairs(longest, columns, baseline=None, clip_on=False, **look)
    style.time_axis(ax, scenario, 0, columns[-1])
    ax.set(ylabel="Devices waiting", ylim=(0, max(ax.get_ylim()[1], 1)))
    ax.locator_params(axis="y", integer=True)
    style.grid(ax)
    each = duration_words(columns[1], scenario.time_unit)
    style.add_title(ax, f"The longest queue in each {each} of {run_words(timeline.replication)}")
    return ax
