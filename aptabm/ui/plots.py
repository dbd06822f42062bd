"""The live view's plots. Each is built once, and `show` sends only what a frame changes."""

# Bokeh's type stubs lack some models and the positional forms of others.
# mypy: disable-error-code="arg-type,attr-defined"

from collections.abc import Callable
from typing import Any

import numpy as np
from bokeh import events, models

from aptabm.results.statistics import Estimate
from aptabm.rules.events import ATTACKED, BREACH, HOP, SAFE, SCAN
from aptabm.ui.playback import Playback
from aptabm.viz import palette
from aptabm.viz.layout import NetworkLayout
from aptabm.viz.page import plots
from aptabm.viz.page.plots import BOX, SEGMENT, by_state, empty_source, new_plot, segments
from aptabm.viz.wording import axis_unit

_HALF_BAND, _HALF_STREAK, _UNDERLINE = 0.33, 0.09, 0.17
_MOST_HOPS = 500


class NetworkPlot:
    """`on_device` takes the row that was clicked, and `on_link` the rows at a link's ends."""

    def __init__(
        self, playback: Playback, layout: NetworkLayout, on_device: Callable, on_link: Callable
    ) -> None:
        plot, links = plots.network_plot(layout, 500)
        self.plot, self._layout, width = plot, layout, plots.link_width(layout)
        self._closed_links: list[int] = []
        self._closed, self._hops = empty_source(*SEGMENT), empty_source(*SEGMENT)
        plot.segment(color=palette.HELD, width=2.5 * width, source=self._hops)
        plot.segment(color="white", width=2.5 * width + 1, source=self._closed)
        cut = {"color": palette.SCRIPTED, "line_dash": "dashed", "width": 2}
        plot.segment(source=self._closed, name="closed", **cut)
        reach = plot.segment(alpha=0, width=4 + 5 * width, source=links)  # to click on

        discs = plots.add_devices(plot, playback.scenario, layout)
        self._nodes = nodes = discs.data_source
        state = models.CustomJSHover(args={"all": palette.STATE_LABELS}, code="return all[value]")
        tooltips = {"Device": "@device", "State": "@state{words}"}
        plots.add_hover(plot, [discs], tooltips, formatters={"@state": state})
        plot.add_tools(models.TapTool(renderers=[discs, reach], mode="replace", visible=False))

        def clicked(event: Any) -> None:
            point = np.array([event.geometry["x"], event.geometry["y"]])
            if hit := list(nodes.selected.indices):
                distance = np.hypot(*(layout.position[hit] - point).T)
                on_device(int(layout.rows[hit[distance.argmin()]]))
            elif hit := list(links.selected.indices):
                a, b = (layout.position[layout.links[hit]] - point).transpose(1, 2, 0)
                distance = abs(a[0] * b[1] - a[1] * b[0]) / np.hypot(*(a - b))
                on_link(*layout.rows[layout.links[hit[distance.argmin()]]].tolist())
            nodes.selected.indices = links.selected.indices = []

        plot.on_event(events.SelectionGeometry, clicked)

    def show(self, playback: Playback) -> None:
        layout, links = self._layout, playback.scenario.links
        self._nodes.data["state"] = playback.states[layout.rows]
        times, ends = layout.hops(playback.timeline())
        self._hops.data = segments(layout, ends[times >= playback.recent][-_MOST_HOPS:])
        closed = np.flatnonzero((playback.hop_rates == 0) & (links.hop_rate > 0)).tolist()
        if closed != self._closed_links:
            ends = layout.node[np.column_stack([links.source[closed], links.target[closed]])]
            self._closed.data = segments(layout, ends[ends.min(axis=1) >= 0])
            self._closed_links = closed


class TimelinePlot:
    """The share of data held, above lanes or a heat map. Lane n is centred on y = −n."""

    def __init__(self, playback: Playback) -> None:
        view, scenario = playback.view, playback.scenario
        unit, self._length = axis_unit(view.end, scenario.time_unit)
        count = len(view.rows)
        self._range = models.Range1d(0, view.end / self._length)
        # Bokeh hangs on a step with no points.
        strip, self._held = plots.strip_plot(90, self._range, {"x": [0], "y": [0]})
        strip.yaxis.axis_label = "Data held"

        height = 60 + count * int(np.clip(400 / count, 15, 24)) if playback.has_lanes else 260
        plot = new_plot(height, x_range=self._range, y_range=(0.5 - count, 0.5), name="timeline")
        plot.xaxis.axis_label = f"Time ({unit})"
        if playback.has_lanes:
            names: dict[float, str] = {-row: name for row, name in enumerate(scenario.fleet.name)}
        else:
            spans = view.group_spans() or [(f"{count:,} devices", 0, count)]
            names = {(1 - a - b) / 2: name for name, a, b in spans if b - a >= count / 20}
        plots.name_ticks(plot.yaxis[0], names)

        self._bands, self._work = empty_source(*BOX, "state"), empty_source(*BOX, "state")
        self._heat, colors = empty_source("image", "x", "dw"), plots.heat_colors()
        self._marks = {kind: empty_source("x", "y") for kind in (SCAN, BREACH, HOP)}
        plot.image(y=0.5 - count, dh=count, color_mapper=colors, source=self._heat, name="heat")
        fill = by_state(palette.STATE_COLORS)
        plot.quad(color=fill, line_color=None, source=self._bands, name="bands")
        plot.quad(color=by_state(palette.ACTIVITY_COLORS), line_color=None, source=self._work)
        tick = {"marker": "dash", "angle": np.pi / 2, "size": 0.7 * (height - 60) / count}
        plot.scatter(color=palette.DEFENDER, source=self._marks[SCAN], **tick)
        look = {"size": 6, "color": palette.INK}
        plot.scatter(marker="inverted_triangle", source=self._marks[BREACH], **look)
        plot.scatter(fill_color="white", source=self._marks[HOP], **look)
        self.plot = plots.stacked(strip, plot)

    def show(self, playback: Playback) -> None:
        edges, length = playback.edges, self._length
        self._range.update(start=edges[0] / length, end=max(edges[-1], playback.view.end) / length)
        shown = slice(len(playback.data_held) + 1 - len(edges), None)
        shares = np.append(playback.data_held[shown], playback.data_held[-1])
        self._held.data = _columns("xy", edges / length, shares)
        if playback.has_lanes:
            self._show_lanes(playback, edges[0])
        else:
            image = np.rint(plots.SHADES * playback.heat[::-1]).astype(np.uint8)
            step = playback.view.columns[1] / length
            left = (playback.steps - image.shape[1]) * step
            self._heat.data = {"image": [image], "x": [left], "dw": [image.shape[1] * step]}

    def _show_lanes(self, playback: Playback, start: float) -> None:
        timeline, count = playback.timeline(), len(playback.states)
        spans = timeline.spans.within(start, playback.now)
        spans = spans.take(spans.state != SAFE)
        # The defender's colour is one bar under the rest, which leaves no seams.
        lane = np.append(np.arange(count), spans.device)
        left = np.append(np.full(count, start), spans.start) / self._length
        right = np.append(np.full(count, playback.now), spans.end) / self._length
        state = np.append(np.full(count, SAFE), spans.state)
        half = np.where(state == ATTACKED, _HALF_STREAK, _HALF_BAND)
        self._bands.data = _columns((*BOX, "state"), left, right, half - lane, -half - lane, state)
        work = timeline.activity.within(start, playback.now)
        box = work.start / self._length, work.end / self._length, -_HALF_BAND - work.device
        self._work.data = _columns((*BOX, "state"), *box, box[2] - _UNDERLINE, work.state)
        for kind, source in self._marks.items():
            marks = timeline.events_of(kind)
            y = _HALF_BAND * (kind != SCAN) - marks["device"]
            source.data = _columns("xy", timeline.times(marks["tick"]) / self._length, y)


class EstimatesPlot:
    """A dot with its interval for each estimate, and a diamond for its closed form."""

    def __init__(self) -> None:
        self._source = source = empty_source("y", "mean", "ci_low", "ci_high", "theory")
        self.plot = plot = new_plot(
            90, y_range=["Now", "As written"], x_range=(0, 1), name="estimates"
        )
        plot.xaxis.formatter = models.NumeralTickFormatter(format="0.[000]%")
        plot.xaxis.ticker.desired_num_ticks = 3
        plot.segment("ci_low", "y", "ci_high", "y", color=palette.HELD, width=3, source=source)
        plot.scatter("mean", "y", size=9, color=palette.HELD, source=source)
        look = {"marker": "diamond", "size": 16, "fill_color": None, "line_color": palette.INK}
        plot.scatter("theory", "y", source=source, **look)

    def show(self, estimates: list[Estimate]) -> None:
        names = ("mean", "ci_low", "ci_high", "theory")
        values = ([getattr(each, name) for each in estimates] for name in names)
        columns = _columns(names, *values)
        self._source.data = {"y": ["As written", "Now"][: len(estimates)]} | columns
        if known := [value for column in columns.values() for value in column if value >= 0]:
            margin = max(0.15 * np.ptp(known), 0.02 * max(known)) or 0.01
            self.plot.x_range.update(start=min(known) - margin, end=max(known) + margin)


def _columns(names: Any, *columns: Any) -> dict[str, Any]:
    return {name: np.array(column, float) for name, column in zip(names, columns, strict=True)}
