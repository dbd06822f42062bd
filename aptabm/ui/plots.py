"""The live view's plots. Each is built once, and `show` sends only what a frame changes."""

# Bokeh's type stubs lack some models and the positional forms of others.
# mypy: disable-error-code="arg-type,attr-defined"

from collections.abc import Callable
from typing import Any

import numpy as np
from bokeh import events, models
from bokeh.palettes import interp_palette
from bokeh.transform import linear_cmap

from aptabm.results.statistics import Estimate
from aptabm.rules.events import ATTACKED, BREACH, HOP, SAFE, SCAN
from aptabm.ui.playback import Playback
from aptabm.viz import palette
from aptabm.viz.layout import MOST_NAMES, NetworkLayout
from aptabm.viz.page.plots import SMALL_TEXT, new_plot
from aptabm.viz.wording import axis_unit, one_line, short_names

_SEGMENT, _BOX = ("x0", "y0", "x1", "y1"), ("left", "right", "top", "bottom")
_HALF_BAND, _HALF_STREAK, _UNDERLINE = 0.33, 0.09, 0.17
_MOST_HOPS = 500


class Network:
    """`on_device` takes the row that was clicked, and `on_link` the rows at a link's ends."""

    def __init__(
        self, playback: Playback, layout: NetworkLayout, on_device: Callable, on_link: Callable
    ) -> None:
        scenario, count = playback.scenario, len(layout.rows)
        self._layout = layout
        self._closed_links: list[int] = []
        x_range, y_range = map(tuple, layout.limits())
        height = int(np.clip(115 * np.sqrt(count), 130, 500))
        self.plot = plot = new_plot(height, name="network", x_range=x_range, y_range=y_range)
        plot.tools = [models.BoxZoomTool(), models.PanTool(), models.ResetTool()]
        plot.axis.visible = False

        thickness = 2 if count <= MOST_NAMES else 0.7
        names = np.array([one_line(name, 200) for name in scenario.fleet.name[layout.rows]], object)
        links = models.ColumnDataSource(self._ends(layout.links))
        self._closed, self._hops = _source(*_SEGMENT), _source(*_SEGMENT)
        plot.segment(*_SEGMENT, color=palette.RULE, width=thickness, source=links)
        plot.segment(*_SEGMENT, color=palette.HELD, width=2 * thickness, source=self._hops)
        plot.segment(*_SEGMENT, color="white", width=2 * thickness + 1, source=self._closed)
        cut = {"color": palette.SCRIPTED, "line_dash": "dashed", "width": 2}
        plot.segment(*_SEGMENT, source=self._closed, name="closed", **cut)
        reach = plot.segment(*_SEGMENT, alpha=0, width=4 + 4 * thickness, source=links)

        size = layout.diameters(scenario, min(36, 260 / np.sqrt(count)))
        x, y = layout.position.T
        columns = {"x": x, "y": y, "size": size, "name": names, "state": 0 * layout.rows}
        self._nodes = nodes = models.ColumnDataSource(columns, name="nodes")
        fill, ring = _by_state(palette.STATE_FILLS), _by_state(palette.STATE_RINGS)
        discs = plot.scatter(
            size="size", color=fill, line_color=ring, line_width=size.max() / 10, source=nodes
        )
        discs.nonselection_glyph = None
        if count <= MOST_NAMES:
            look = {"anchor": "top", "background_fill_color": "#ffffffd0", **SMALL_TEXT}
            plot.text(x, y, short_names(names, 20), y_offset=size / 2 + 4, **look)
        state = models.CustomJSHover(args={"all": palette.STATE_LABELS}, code="return all[value]")
        tooltips = [("Device", "@name"), ("State", "@state{words}")]
        hover = {"tooltips": tooltips, "formatters": {"@state": state}, "visible": False}
        plot.add_tools(
            models.HoverTool(renderers=[discs], **hover),
            models.TapTool(renderers=[discs, reach], mode="replace", visible=False),
        )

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
        self._hops.data = self._ends(ends[times >= playback.recent][-_MOST_HOPS:])
        closed = np.flatnonzero((playback.hop_rates == 0) & (links.hop_rate > 0)).tolist()
        if closed != self._closed_links:
            ends = layout.node[np.column_stack([links.source[closed], links.target[closed]])]
            self._closed.data, self._closed_links = self._ends(ends[ends.min(axis=1) >= 0]), closed

    def _ends(self, pairs: Any) -> dict[str, Any]:
        return _columns(_SEGMENT, *self._layout.position[pairs].reshape(-1, 4).T, dtype=np.float32)


class Timeline:
    """The share of data held, above lanes or a heat map. Lane n is centred on y = −n."""

    def __init__(self, playback: Playback) -> None:
        view, scenario = playback.view, playback.scenario
        unit, self._length = axis_unit(view.end, scenario.time_unit)
        count = len(view.rows)
        self._range = models.Range1d(0, view.end / self._length)
        shared = {"x_range": self._range, "tools": "", "toolbar_location": None}
        strip = new_plot(90, y_range=(0, 1.05), y_axis_label="Data held", **shared)
        strip.xaxis.visible = False
        strip.yaxis[0].update(ticker=[0, 1], major_label_overrides={0: "0", 1: "100%"})
        self._held = held = models.ColumnDataSource({"x": [0], "y": [0]})  # an empty step hangs
        strip.varea_step("x", 0, "y", step_mode="after", color=palette.HELD, alpha=0.3, source=held)
        strip.step("x", "y", mode="after", color=palette.HELD, source=held)

        height = 60 + count * int(np.clip(400 / count, 15, 24)) if playback.has_lanes else 260
        plot = new_plot(height, y_range=(0.5 - count, 0.5), name="timeline", **shared)
        plot.xaxis.axis_label = f"Time ({unit})"
        if playback.has_lanes:
            labels: dict[float, str] = dict(enumerate(scenario.fleet.name))
        else:
            spans = view.group_spans() or [(f"{count:,} devices", 0, count)]
            labels = {(a + b - 1) / 2: name for name, a, b in spans if b - a >= count / 20}
        words = {"rows": [-at for at in labels], "all": short_names(labels.values(), 20)}
        # A formatter's words stay plain, where label overrides would be searched for mathematics.
        formatter = models.CustomJSTickFormatter(args=words, code="return all[rows.indexOf(tick)]")
        plot.yaxis[0].update(ticker=words["rows"], formatter=formatter, axis_line_color=None)

        self._bands, self._heat = _source(*_BOX, "state"), _source("image", "x", "dw")
        self._marks = {kind: _source("x", "y") for kind in (SCAN, BREACH, HOP)}
        colors = models.LinearColorMapper(interp_palette(palette.HEAT, 64), low=0, high=255)
        plot.image(y=0.5 - count, dh=count, color_mapper=colors, source=self._heat, name="heat")
        fill = _by_state(palette.STATE_COLORS)
        plot.quad(*_BOX, color=fill, line_color=None, source=self._bands, name="bands")
        self._work = _source(*_BOX, "state")
        fill = _by_state(palette.ACTIVITY_COLORS)
        plot.quad(*_BOX, color=fill, line_color=None, source=self._work, name="work")
        tick = {"marker": "dash", "angle": np.pi / 2, "size": 0.7 * (height - 60) / count}
        plot.scatter(color=palette.DEFENDER, source=self._marks[SCAN], **tick)
        for kind, marker, fill in (
            (BREACH, "inverted_triangle", palette.INK),
            (HOP, "circle", "white"),
        ):
            look = {"marker": marker, "size": 6, "fill_color": fill, "line_color": palette.INK}
            plot.scatter(source=self._marks[kind], **look)
        rows = [(strip, 0, 0), (plot, 1, 0)]
        self.plot = models.GridBox(children=rows, sizing_mode="stretch_width")

    def show(self, playback: Playback) -> None:
        edges, length = playback.edges, self._length
        self._range.update(start=edges[0] / length, end=max(edges[-1], playback.view.end) / length)
        shown = slice(len(playback.data_held) + 1 - len(edges), None)
        shares = np.append(playback.data_held[shown], playback.data_held[-1])
        self._held.data = _columns("xy", edges / length, shares)
        if playback.has_lanes:
            self._show_lanes(playback, edges[0])
        else:
            image = np.rint(255 * playback.heat[::-1]).astype(np.uint8)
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
        self._bands.data = _columns((*_BOX, "state"), left, right, half - lane, -half - lane, state)
        work = timeline.activity.within(start, playback.now)
        box = work.start / self._length, work.end / self._length, -_HALF_BAND - work.device
        self._work.data = _columns((*_BOX, "state"), *box, box[2] - _UNDERLINE, work.state)
        for kind, source in self._marks.items():
            marks = timeline.events_of(kind)
            y = _HALF_BAND * (kind != SCAN) - marks["device"]
            source.data = _columns("xy", timeline.times(marks["tick"]) / self._length, y)


class Estimates:
    """A dot with its interval for each estimate, and a diamond for its closed form."""

    def __init__(self) -> None:
        self._source = source = _source("y", "mean", "ci_low", "ci_high", "theory")
        self.plot = plot = new_plot(90, y_range=["Now", "As written"], tools="", name="estimates")
        plot.update(toolbar_location=None, x_range=models.Range1d(0, 1))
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


def _source(*names: str) -> models.ColumnDataSource:
    return models.ColumnDataSource({name: [] for name in names})


def _columns(names: Any, *columns: Any, dtype: Any = float) -> dict[str, Any]:
    return {name: np.array(column, dtype) for name, column in zip(names, columns, strict=True)}


def _by_state(colors: tuple[str, ...]) -> Any:
    return linear_cmap("state", colors, -0.5, len(colors) - 0.5)
