"""The run under way, which keeps only as much of its past as the view shows."""

from typing import Any

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured

from aptabm.arrays import Floats
from aptabm.engine.simpy.controls import Controls
from aptabm.results.timeline import Timeline
from aptabm.rules.events import END, EVENT, EVENT_NAMES, SAFE, moment, tick_of
from aptabm.scenario.scenario import Scenario
from aptabm.studies.execution import Job
from aptabm.viz.layout import MOST_NAMES
from aptabm.viz.view import choose_view

_EVENTS_IN_WINDOW = 100  # of the average device
_MOST_HEAT_ROWS = 100
_HOP_STEPS = 12  # for which a hop stays in sight


class Playback(Controls):
    """One replication, played a column of its timeline at a time."""

    def __init__(self, scenario: Scenario, replication: int) -> None:
        job = Job(scenario, "simpy")
        super().__init__(job.setup, job.setup.whole(replication))
        self.replication, count = replication, len(scenario.fleet)
        self.events: Any = np.empty(0, EVENT)
        self.states = np.full(count, SAFE, np.uint8)
        self.has_lanes = count <= MOST_NAMES
        # `job.events` counts every hop that is tried. Few succeed, so they barely fill the window.
        hops = scenario.horizon * scenario.links.arcs()[2].sum()
        share = _EVENTS_IN_WINDOW * count / max(job.events - hops, job.events / 30)
        window = scenario.horizon * (share if share < 0.5 else 1)
        self.view = choose_view(self.timeline(), end=window, sort="listed")
        columns = len(self.view.columns) - 1
        self.step_ticks, self.steps = max(scenario.ticks(self.view.columns[1]), 1), 0
        # The latest columns: the share held of each row of the heat map, and of all the data.
        self.heat = np.zeros((min(count, _MOST_HEAT_ROWS), columns), np.float32)
        self.data_held = np.zeros(columns, np.float32)
        self._heard: list[int] = []
        self._run.listen(lambda *event: self._heard.extend(event))
        self._advance(0)  # the script's first steps come before whatever the user does

        arcs, place, links = self._run.arcs, job.setup.place, scenario.links
        self._arcs = arcs.find(place[links.source], place[links.target])

    @property
    def is_over(self) -> bool:
        return self.env.tick >= self._run.setup.horizon

    @property
    def edges(self) -> Floats:
        """The times at the edges of the columns that are kept."""
        shown = min(self.steps, len(self.data_held))
        ticks = np.arange(self.steps - shown, self.steps + 1) * float(self.step_ticks)
        return np.minimum(ticks / self.scenario.ticks_per_unit, self.scenario.horizon)

    @property
    def hop_rates(self) -> Floats:
        """Each link's hop rate at this instant."""
        return self._run.arcs.rate[self._arcs]

    @property
    def recent(self) -> float:
        """The time from which hops are shown."""
        return self.edges[-_HOP_STEPS - 1 :][0]

    def timeline(self) -> Timeline:
        """The events that are kept. It is right only from `edges[0]` on."""
        no_bins = np.empty((len(self.states), 0), np.float32)
        return Timeline(self.scenario, self.events, no_bins, 1, self.replication)

    def step(self) -> None:
        self._advance((self.steps + 1) * self.step_ticks)
        self.steps += 1
        timeline, edges, lane = self.timeline(), self.edges[-2:], self.view.lane
        self.heat, self.data_held = np.roll(self.heat, -1, 1), np.roll(self.data_held, -1)
        if not self.has_lanes:
            self.heat[:, -1:] = timeline.held_shares(edges, lane * len(self.heat) // len(lane))
        data = self.scenario.fleet.data
        self.data_held[-1] = timeline.held_shares(edges, 0 * lane, data).item()
        self._forget(self.edges[0] if self.has_lanes else self.recent)

    def settle(self) -> None:
        """Let what was ordered at this instant happen."""
        self._advance(self.env.tick + 1)

    def _advance(self, tick: int) -> None:
        self._run.advance(moment(min(tick, self._run.setup.horizon), END))
        heard = np.array(self._heard, np.int64).reshape(-1, len(EVENT.names or ()))
        self._heard.clear()
        new = unstructured_to_structured(heard, EVENT)
        new["tick"] = tick_of(new["tick"])
        self.states[new["device"]] = new["state"]
        self.events = np.concatenate([self.events, new])

    def _forget(self, time: float) -> None:
        """Drop the earlier events, but each device's last of each kind, which give its state."""
        cut = np.searchsorted(self.events["tick"], time * self.scenario.ticks_per_unit)
        earlier = self.events[:cut][::-1]
        keys = earlier["device"] * len(EVENT_NAMES) + earlier["kind"]
        last = cut - 1 - np.unique(keys, return_index=True)[1]
        self.events = np.concatenate([self.events[np.sort(last)], self.events[cut:]])
