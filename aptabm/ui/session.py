"""What the controls do. Every tab shows the one session, so a reload loses nothing."""

from collections.abc import Mapping
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from aptabm.errors import InputError, shown
from aptabm.scenario.bundled import bundled_names, bundled_path
from aptabm.scenario.scenario import Scenario, load
from aptabm.studies.choices import with_classes
from aptabm.ui.estimation import Estimation
from aptabm.ui.playback import Playback
from aptabm.ui.sliders import adjusted, hop_rates, sliders_for
from aptabm.viz.layout import lay_out

MOST_DEVICES, MOST_LINKS = 20_000, 100_000
SPEEDS = (1, 4, 16)  # steps in a frame
_FRAME_SECONDS = 0.09  # the least, however many tabs ask for one


class Session:
    """Each action returns what to tell the user. One that raises has changed nothing."""

    def __init__(self, source: str) -> None:
        # The browser picks among these labels, and never names a file.
        self.choices = {source: source} | {
            name: str(bundled_path(name)) for name in bundled_names() if name != source
        }
        self.speed, self.message, self.is_error, self._last_frame = 1, "", False, 0.0
        self.estimations: list[Estimation] = []  # as written and, once it is changed, as it is
        self.choose(source)

    def choose(self, label: str) -> str:
        """Start over, with a scenario as it is written."""
        if label not in self.choices:
            raise InputError(f"{shown(label)} is not one of the scenarios on offer.")
        written = with_classes(load(self.choices[label]))
        if len(written.fleet) > MOST_DEVICES or len(written.links) > MOST_LINKS:
            raise InputError(
                f"The live view takes up to {MOST_DEVICES:,} devices and {MOST_LINKS:,} links. "
                "For more, use `aptabm run` and its report."
            )
        self.playback = Playback(written, 0)
        self.label, self.written, self.scenario, self.is_playing = label, written, written, False
        self.sliders, self.layout = sliders_for(written), lay_out(written)
        self.values: Mapping[str, float] = {}  # of the sliders that have been moved
        self.closed: frozenset[int] = frozenset()
        self._estimate(keep=0)
        return ""

    def restart(self, later: int = 0) -> str:
        """Back to time 0, of this replication or a later one."""
        self.playback = Playback(self.scenario, self.playback.replication + later)
        return ""

    def toggle(self) -> str:
        if self.playback.is_over:
            self.restart(later=1)
        self.is_playing = not self.is_playing
        return ""

    def step(self) -> str:
        self.is_playing = False
        self._refuse_if_over()
        self.playback.step()
        return ""

    def frame(self) -> None:
        """Play on, if that is due."""
        if self.is_playing and monotonic() - self._last_frame >= _FRAME_SECONDS:
            self.is_playing, self._last_frame = False, monotonic()  # an error leaves it paused
            for _ in range(self.speed):
                if not self.playback.is_over:
                    self.playback.step()
            self.is_playing = not self.playback.is_over

    def order(self, row: int, action: str) -> str:
        """Scan or breach a device, in the run under way alone."""
        self._refuse_if_over()
        playback, fleet = self.playback, self.scenario.fleet
        (playback.breach if action == "breach" else playback.request_scan)(fleet.id[row])
        playback.settle()
        return f"Ordered a {action} of {fleet.name[row]}."

    def toggle_link(self, a: int, b: int) -> str:
        """Close what joins two rows, in either direction, or open it again."""
        links = self.written.links
        ends = np.isin(links.source, (a, b)) & np.isin(links.target, (a, b))
        chosen = frozenset(np.flatnonzero(ends & (links.hop_rate > 0)).tolist())
        names = " and ".join(self.written.fleet.name[[a, b]])
        if not chosen:
            raise InputError(f"The scenario gives the link between {names} no hop rate.")
        self._change(self.values, self.closed ^ chosen)
        return f"{'Closed' if chosen & self.closed else 'Opened'} the link between {names}."

    def move(self, key: str, value: Any) -> str:
        """Set a slider. The run goes on if its players can follow, and otherwise starts again."""
        slider = self.sliders[key]
        if not (isinstance(value, int | float) and slider.start <= value <= slider.end):
            raise InputError(f"{slider.title}: {shown(value)} is off the slider.")
        values = {**self.values, key: round(value) if slider.step == 1 else round(value, 6)}
        is_mean = key == "detection" and np.ptp(self.written.fleet.detection)
        if np.isclose(value, slider.value) and not is_mean:
            del values[key]
        is_plain = self.written.defender.traits.scheduled and self.written.attacker.traits.scheduled
        restart = "." in key or (key == "scan_interval" and not is_plain) or self.playback.is_over
        self._change(values, self.closed, restart)
        return (
            f"{slider.title} changed, {'and the run starts again' if restart else 'from now on'}."
        )

    def save(self) -> str:
        """Write the scenario as it now stands, in a new folder of the current one."""
        folders = (Path(f"live-{number}").absolute() for number in count(1))
        folder = next(each for each in folders if not each.exists())
        return f"Saved {self.scenario.save(folder)}"

    def _change(
        self, values: Mapping[str, float], closed: frozenset[int], restart: bool = False
    ) -> None:
        scenario = adjusted(self.written, values, closed)
        if restart:
            self.playback = Playback(scenario, self.playback.replication)
        elif not self.playback.is_over:
            self._steer(scenario, values, closed)
        self.scenario, self.values, self.closed = scenario, values, closed
        self._estimate(keep=1)

    def _steer(self, new: Scenario, values: Mapping[str, float], closed: frozenset[int]) -> None:
        """Apply the changes to the run under way, except where its script has set a value."""
        playback, ids, links = self.playback, new.fleet.id, new.links
        past = [step for step in self.written.script if new.ticks(step.at) <= playback.env.tick]
        for field in self.sliders.keys() & {"scan_interval", "detection"}:
            before, after = getattr(self.scenario.fleet, field), getattr(new.fleet, field)
            scripted = {row for step in past if field in step.set for row in step.devices}
            for row, device in enumerate(playback.model.devices):
                if after[row] != before[row] and row not in scripted:
                    setattr(device, field, after[row])
        rates = hop_rates(self.written, values, closed, past)
        for link in np.flatnonzero(
            rates != hop_rates(self.written, self.values, self.closed, past)
        ):
            ends = ids[links.source[link]], ids[links.target[link]]
            playback.set_link(*ends, hop_rate=float(rates[link]))

    def _estimate(self, keep: int) -> None:
        for estimation in self.estimations[keep:]:
            estimation.is_wanted = False
        is_new = not keep or self.values or self.closed
        self.estimations[keep:] = [Estimation(self.scenario)] if is_new else []

    def _refuse_if_over(self) -> None:
        if self.playback.is_over:
            raise InputError("This replication has reached its horizon. Play the next one.")
