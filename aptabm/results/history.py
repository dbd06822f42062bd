"""Gathers what batches recorded over time: the timeline, learning curves and Blotto rounds."""

from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.results.rounds import RoundHistory
from aptabm.results.timeline import Timeline
from aptabm.rules.events import EVENT, tick_of
from aptabm.rules.outcome import MAX_EVENTS, Outcome, RoundLog
from aptabm.rules.tallies import CURVE_COLUMNS, CURVE_SCALE
from aptabm.scenario.scenario import Scenario


class History:
    """The timeline is of one `replication`, and is binned if that has over `max_events`."""

    def __init__(
        self, scenario: Scenario, max_events: int = MAX_EVENTS, replication: int = 0
    ) -> None:
        self.scenario, self.replication = scenario, replication
        self.room = max_events  # for more events; negative once there were too many
        self._events: list[Any] = []
        self._held: Any = None
        self._bin_ticks = self._stride = self._replications = 0
        self._curve: Floats | None = None
        self._first_rounds: RoundLog | None = None
        self._protection: Any = 0.0

    def add(self, outcome: Outcome) -> None:
        if outcome.held is not None:
            self._add_timeline(outcome)
        if (curve := outcome.curve) is not None:
            # Only cycles that every run reached: later ones would favour the fast scanners.
            if self._curve is not None:
                curve = curve[: len(self._curve)] + self._curve[: len(curve)]
            self._curve, self._stride = curve, outcome.curve_stride
        if outcome.rounds:
            self._first_rounds = self._first_rounds or outcome.rounds
            self._protection = self._protection + np.array(outcome.rounds.protection)
            self._replications += 1

    def timeline(self) -> Timeline:
        events = None
        if self.room >= 0:
            blocks = [np.empty(0, np.uint8), *(block.view(np.uint8) for block in self._events)]
            events = np.concatenate(blocks).view(EVENT)
            events = events.take(np.lexsort((events["device"], events["tick"])))
            events["tick"] = tick_of(events["tick"])
        return Timeline(self.scenario, events, self._held, self._bin_ticks, self.replication)

    def learning(self) -> dict[str, Any] | None:
        """Columns by cycle: the mean attack rate, and utilities summed over the devices."""
        if self._curve is None:
            return None
        means = self._curve[:, 1:] / self._curve[:, :1] / CURVE_SCALE
        means[:, 1:] *= len(self.scenario.fleet)
        cycles = self._stride * np.arange(1, len(means) + 1)
        return {"cycle": cycles, **dict(zip(CURVE_COLUMNS[1:], means.T, strict=True))}

    def rounds(self, value: float | None) -> RoundHistory | None:
        blotto, log = self.scenario.blotto, self._first_rounds
        if not blotto or not log:
            return None
        protection = self._protection / self._replications if blotto.mode == "contest" else None
        splits = np.array(log.defender), np.array(log.attacker)
        return RoundHistory(self.scenario.fleet.id, blotto.round, protection, *splits, value)

    def _add_timeline(self, outcome: Outcome) -> None:
        if self._held is None:
            self._held = np.empty((len(self.scenario.fleet), outcome.held.shape[1]), np.float32)
        self._held[outcome.rows], self._bin_ticks = outcome.held, outcome.bin_ticks
        self._events += outcome.events or []
        self.room = -1 if outcome.events is None else self.room - sum(map(len, outcome.events))
        if self.room < 0:
            self._events.clear()
