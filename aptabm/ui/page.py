"""One tab: its controls, and the frames that it asks for."""

# Bokeh's type stubs lack some models and the positional forms of others.
# mypy: disable-error-code="arg-type,assignment,attr-defined,misc,name-defined"

from collections.abc import Callable
from functools import partial
from importlib.resources import files
from time import monotonic
from typing import Any

import numpy as np
from bokeh import models
from bokeh.document import Document

from aptabm.errors import AptabmError
from aptabm.results.statistics import Estimate
from aptabm.results.timeline import ACTIVITIES
from aptabm.rules.events import HELD
from aptabm.ui import plots
from aptabm.ui.playback import Playback
from aptabm.ui.session import SPEEDS, Session
from aptabm.ui.sliders import FACTORS
from aptabm.viz import palette
from aptabm.viz.wording import axis_unit, interval_words, one_line, share_words

_ORDERS = ("scan", "breach")
_SLIDER_REST = 0.25  # seconds for which a slider must be still before it counts
_WIDE = {"sizing_mode": "stretch_width"}
_FACTOR = "return `× ${Number((2 ** tick).toPrecision(3))}`"


class Page:
    def __init__(self, session: Session, document: Document) -> None:
        self._session = session
        self._moved: dict[str, tuple[Any, float]] = {}  # each slider's new value, and since when
        self._shown: dict[str, Any] = {}

        self._choice = models.Select(options=list(session.choices), name="scenario", **_WIDE)
        self._choice.update(title="Scenario", value=session.label)
        self._choice.on_change("value", lambda attr, old, new: self._choose(new))
        self._play = self._button("Play", session.toggle, button_type="primary", width=76)
        self._speed = models.RadioButtonGroup(labels=[f"{n}×" for n in SPEEDS], active=0)
        self._speed.on_change("active", lambda attr, old, new: self._set_speed(new))
        self._order = models.RadioButtonGroup(labels=["Click to scan", "Click to breach"], active=0)
        self._estimates = plots.EstimatesPlot()
        self._texts = {
            name: models.Div(name=name, render_as_text=True, disable_math=True, **_WIDE)
            for name in ("status", "message", "numbers", "finding", "caption")
        }
        self._texts["status"].styles = {"font-weight": "600", "font-size": "15px"}
        self._texts["numbers"].styles = {"white-space": "pre-line"}
        self._key = models.Div(name="key", **_WIDE)
        self._boxes = {
            name: models.Column(name=name, **_WIDE) for name in ("sliders", "above", "below")
        }
        # The browser switches this on when it has drawn a frame, so none ever waits in a queue.
        self._wanted = models.Toggle(name="wanted", visible=False)
        self._wanted.on_change("active", lambda attr, old, new: self.frame() if new else None)
        playing = (
            self._play,
            self._button("Step", session.step),
            self._button("Restart", session.restart),
            self._button("Next replication", partial(session.restart, 1)),
        )
        keeping = (
            self._button("Save scenario", session.save),
            self._button("Undo all", lambda: session.choose(session.label)),
        )
        wrap = {"styles": {"flex-wrap": "wrap"}, **_WIDE}
        for root in (
            models.Row(*playing, self._speed, self._order, self._wanted, name="controls", **wrap),
            models.Row(*keeping, name="keeping"),
            *(self._choice, self._estimates.plot, self._key),
            *(self._texts | self._boxes).values(),
        ):
            document.add_root(root)
        document.title = "aptabm"
        document.template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
        document.template_variables["palette"] = palette
        self._show()

    def frame(self) -> None:
        try:
            for key, (value, since) in list(self._moved.items()):
                if monotonic() - since >= _SLIDER_REST:
                    del self._moved[key]
                    self._do(self._session.move, key, value)
            self._do(self._session.frame)
        finally:
            self._wanted.active = False

    def _do(self, action: Callable[..., str | None], *arguments: Any) -> None:
        session = self._session
        try:
            if (message := action(*arguments)) is not None:
                session.message, session.is_error = message, False
        except AptabmError as error:
            session.message, session.is_error = str(error), True
        self._show()

    def _button(self, label: str, action: Callable[[], str], **look: Any) -> models.Button:
        button = models.Button(label=label, **look)
        button.on_click(lambda: self._do(action))
        return button

    def _choose(self, label: Any) -> None:
        if label != self._session.label:
            self._do(self._session.choose, str(label))

    def _set_speed(self, place: Any) -> None:
        self._session.speed = dict(enumerate(SPEEDS)).get(place, 1)

    def _slide(self, key: str, attr: str, old: Any, new: Any) -> None:
        self._moved.pop(key, None)
        if new != self._value(key):
            self._moved[key] = new, monotonic()

    def _value(self, key: str) -> float:
        return self._session.values.get(key, self._session.sliders[key].value)

    def _is_new(self, part: str, *state: Any) -> bool:
        """Whether what this part of the page shows has changed since it was last asked."""
        is_new, self._shown[part] = self._shown.get(part) != state, state
        return is_new

    def _show(self) -> None:
        session, playback = self._session, self._session.playback
        if self._is_new("scenario", session.layout):
            self._build()
        if self._is_new("window", session.layout, playback.view.end):
            self._timeline = plots.TimelinePlot(playback)
            self._boxes["below"].children = [self._timeline.plot]
        if self._is_new("run", playback, playback.now, session.scenario):
            self._network.show(playback)
            self._timeline.show(playback)
            self._texts["status"].text = _status(session)
        estimates = [each.estimate for each in session.estimations]
        if self._is_new("estimates", estimates):
            self._estimates.show(estimates)
            self._texts["numbers"].text = "\n".join(map(_numbers, ("As written", "Now"), estimates))
        self._texts["finding"].text = session.estimations[-1].words
        color = palette.ATTACKER if session.is_error else palette.MUTED
        self._texts["message"].update(text=session.message, styles={"color": color})
        self._play.label = "Pause" if session.is_playing else "Play"
        self._choice.value, self._speed.active = session.label, SPEEDS.index(session.speed)
        for key in self._sliders.keys() - self._moved.keys():
            self._sliders[key].value = self._value(key)

    def _build(self) -> None:
        session = self._session
        self._moved, self._sliders = {}, {}
        for key, slider in session.sliders.items():
            widget = models.Slider(**slider._asdict() | {"value": self._value(key)}, name=key)
            widget.update(bar_color=palette.DEFENDER, **_WIDE)
            if key in FACTORS:
                widget.format = models.CustomJSTickFormatter(code=_FACTOR)
            widget.on_change("value", partial(self._slide, key))
            self._sliders[key] = widget
        self._boxes["sliders"].children = list(self._sliders.values())
        self._network = plots.NetworkPlot(
            session.playback,
            session.layout,
            lambda row: self._do(session.order, row, _ORDERS[self._order.active == 1]),
            partial(self._do, session.toggle_link),
        )
        self._boxes["above"].children = [self._network.plot]
        self._texts["caption"].text = session.layout.caption(session.written)
        self._key.text = _timeline_key(session.playback)
        self._order.visible = not session.written.is_contest


def _timeline_key(playback: Playback) -> str:
    scenario = playback.scenario
    if not playback.has_lanes:
        scale = f'<span style="background: linear-gradient(to right, {", ".join(palette.HEAT)})">'
        return f"Time held: 0 {scale}{'&emsp;' * 10}</span> 100%"
    marks = [
        ("|", palette.DEFENDER, "scan"),
        ("▾", palette.INK, "breach"),
        ("○", palette.INK, "hop"),
    ]
    if scenario.scanners or scenario.responders or scenario.uses("scan_duration"):
        marks += zip("▁" * len(ACTIVITIES), palette.ACTIVITY_COLORS, ACTIVITIES, strict=True)
    return "&emsp;".join(f'<b style="color: {c}">{mark}</b> {words}' for mark, c, words in marks)


def _status(session: Session) -> str:
    playback, scenario = session.playback, session.playback.scenario
    unit, length = axis_unit(playback.view.end, scenario.time_unit)
    held, data = playback.states == HELD, scenario.fleet.data
    share = f", with {share_words(data[held].sum() / data.sum())} of the data" if data.any() else ""
    lost = [asset.id for asset in scenario.assets if held[asset.devices].sum() >= asset.needs]
    assets = f" It holds {one_line(', '.join(lost), 80)}." * bool(lost)
    return (
        f"Replication {playback.replication}, after {playback.now / length:,.1f} of "
        f"{scenario.horizon / length:,.0f} {unit}: the attacker holds "
        f"{np.count_nonzero(held):,} of {len(held):,}{share}.{assets}"
    )


def _numbers(label: str, estimate: Estimate) -> str:
    if estimate.mean is None:
        return f"{label}: …"
    words = interval_words(estimate.mean, estimate.ci_low, estimate.ci_high)
    theory = "no closed form" if estimate.theory is None else f"◇ {share_words(estimate.theory)}"
    return f"{label}: {words}, {theory}"
