"""What a batch records as it runs, in bounded memory, and hands back at the end."""

from typing import Any

import numpy as np

from aptabm.arrays import Ints
from aptabm.engine.setup import Batch, Setup
from aptabm.rules.assets import ASSET_COLUMNS, FIRST_HELD, NEEDS
from aptabm.rules.clocks import NEVER
from aptabm.rules.outcome import Outcome, RoundLog
from aptabm.rules.tallies import CURVE_COLUMNS

MAX_CURVE_POINTS = 100_000
MAX_ROUNDS, MAX_SPLIT_CELLS = 1_000_000, 2_000_000


class Recorder:
    def __init__(self, setup: Setup, batch: Batch) -> None:
        self._setup, self._batch = setup, batch
        self._room = batch.max_events
        self._events: list[Any] | None = [] if batch.timeline and self._room > 0 else None
        bins = -(-setup.horizon // self._setup.bin_ticks)
        self.held = np.zeros((batch.width if batch.timeline else 0, bins), np.float32)
        cycles = setup.players.curve_cycles
        self.curve_stride = -(-cycles // MAX_CURVE_POINTS)
        self.curve = np.zeros((cycles // max(self.curve_stride, 1), len(CURVE_COLUMNS)))
        assets = setup.scenario.assets if batch.start == 0 else ()
        self.assets = np.zeros((len(batch.replications), len(assets), len(ASSET_COLUMNS)), np.int64)
        self.assets[:, :, NEEDS] = [asset.needs for asset in assets]
        self.assets[:, :, FIRST_HELD] = NEVER
        self._rounds = RoundLog([], [], []) if setup.scenario.blotto else None

    @property
    def logging(self) -> bool:
        return self._events is not None

    def keep_events(self, events: Any) -> None:
        """Keep these EVENT records, or none at all once there are too many."""
        self._room -= len(events)
        if self._room < 0:
            self._events = None
        elif self._events is not None:
            self._events.append(events)

    def keep_round(self, protection: float, defending: Ints, attacking: Ints) -> None:
        assert self._rounds is not None
        played = len(self._rounds.protection)
        if played < MAX_ROUNDS:
            self._rounds.protection.append(protection)
        if self._batch.timeline and played * (len(defending) + 16) < MAX_SPLIT_CELLS:
            self._rounds.defender.append(defending)
            self._rounds.attacker.append(attacking)

    def outcome(self, tallies: Any) -> Outcome:
        batch = self._batch
        tallies = tallies.reshape(len(batch.replications), batch.width)
        complete = int(tallies["cycle"].min()) // max(self.curve_stride, 1)
        return Outcome(
            replications=batch.replications,
            rows=self._setup.order[batch.start : batch.stop],
            tallies=tallies,
            events=self._events,
            held=self.held if batch.timeline else None,
            bin_ticks=self._setup.bin_ticks,
            curve=self.curve[:complete].copy() if self.curve_stride else None,
            curve_stride=self.curve_stride,
            rounds=self._rounds,
            assets=self.assets if self.assets.size else None,
        )
