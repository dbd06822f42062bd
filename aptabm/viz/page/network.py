"""The report's network, with a slider that moves through the run."""

# Bokeh's type stubs lack some models and the positional forms of others.
# mypy: disable-error-code="arg-type,attr-defined"

from typing import Any

import numpy as np
from bokeh import models

from aptabm.arrays import Floats
from aptabm.results.timeline import Timeline
from aptabm.rules.events import BREACH, HELD, HOP
from aptabm.viz import palette
from aptabm.viz.layout import NetworkLayout, lay_out
from aptabm.viz.page import plots
from aptabm.viz.wording import moment_words, one_line, share_words

_STEPS = 199  # a prime, so that the slider does not always stop just after a regular scan
_MOST_HOPS = 40_000


def network_panel(timeline: Timeline, means: Floats) -> dict[str, Any]:
    """What the template needs to show the network. It opens when the most data were held."""
    scenario = timeline.scenario
    layout = lay_out(scenario)
    count = len(layout.rows)
    times = np.linspace(0, scenario.horizon, _STEPS + 1)
    states = timeline.states_at(times, layout.rows).astype(np.uint8)
    plot, _ = plots.network_plot(layout, 600)
    taken = plots.empty_source(*plots.SEGMENT, "x", "y", "color", "width", name="taken")
    plot.segment(*plots.SEGMENT, color="color", width="width", source=taken)
    # The arrow's head stops short, where no disc hides it.
    head = models.NormalHead(size=11 if count < 100 else 5, fill_color="color", line_color=None)
    shafts = plot.segment("x0", "y0", "x", "y", color="color", width="width", source=taken)
    shafts.add_decoration(head, "end")
    shares = {"held": timeline.exposure(0, scenario.horizon), "mean": means}
    words = {key: [*map(share_words, column[layout.rows])] for key, column in shares.items()}
    discs = plots.add_devices(plot, scenario, layout, what=[""] * count, **words)
    nodes, found = discs.data_source, plots.empty_source("x", "y", name="found")
    plot.scatter(size=nodes.data["size"].max() + 14, fill_color=None, line_width=3, source=found)
    tooltips = {"Device": "@device", "State": "@what", "Held": "@held of this replication"}
    plots.add_hover(plot, [discs], tooltips | {"": "@mean on average over all"})

    when = "Around" if timeline.events is None else "At"
    worst = int(np.argmax(scenario.fleet.data[layout.rows] @ (states == HELD)))
    slider = models.Slider(start=0, end=_STEPS, value=worst, show_value=False, name="moment")
    slider.update(sizing_mode="stretch_width", bar_color=palette.DEFENDER, margin=(4, 16))
    hops = _hops(timeline, layout, times)
    cause, causes = _causes(timeline, layout, times)
    item = plots.pack(
        models.Column(slider, plot, sizing_mode="stretch_width"),
        "network.js",
        slider=slider,
        nodes=nodes,
        taken=taken,
        hops=hops,
        plot=plot,
        found=found,
        frames=models.ColumnDataSource({"state": states.T.ravel(), "cause": cause.ravel()}),
        causes=causes,
        moments=[f"{when} {moment_words(time, scenario)}" for time in times],
        red=palette.HELD,
        labels=list(palette.STATE_LABELS),
        held=HELD,
        ink=palette.MUTED,
    )
    return {"item": item, "caption": layout.caption(scenario), "hops": len(hops.data["step"]) > 0}


def _hops(timeline: Timeline, layout: NetworkLayout, times: Floats) -> models.ColumnDataSource:
    """The hops up to each step of the slider. Of very many, only the first along each link."""
    hop_times, ends = layout.hops(timeline)
    step, route = np.searchsorted(times, hop_times), ends @ (len(layout.rows), 1)
    kept = np.unique(route * len(times) + step, return_index=True)[1]
    if len(kept) > _MOST_HOPS:
        kept = np.unique(route, return_index=True)[1]
    source, target = ends[kept].T.astype(np.uint16)
    columns = {"step": step[kept].astype(np.uint8), "source": source, "target": target}
    return models.ColumnDataSource(columns)


def _causes(timeline: Timeline, layout: NetworkLayout, times: Floats) -> tuple[Any, list[str]]:
    """Times × nodes: how each was last taken, as a place in a list of words."""
    if timeline.rounds and timeline.scenario.is_contest:
        tied = timeline.rounds.tied_at(times.clip(max=times[-1] * (1 - 1e-12)))
        return tied[:, layout.rows].astype(np.uint8), ["", " (a tie)"]
    events = timeline.events_of(BREACH, HOP)
    events = events[layout.node[events["device"]] >= 0]
    last = np.zeros((len(times), len(layout.rows)), int)
    step = np.searchsorted(times, timeline.times(events["tick"])).clip(max=_STEPS)
    np.maximum.at(last, (step, layout.node[events["device"]]), np.arange(len(events)) + 1)
    source = np.append(-1, events["detail"])[np.maximum.accumulate(last)]
    rows, codes = np.unique(source, return_inverse=True)
    names = timeline.scenario.fleet.name
    words = [f", by a hop from {one_line(names[row], 200)}" * (row >= 0) for row in rows.tolist()]
    return codes.astype(np.uint16), words
