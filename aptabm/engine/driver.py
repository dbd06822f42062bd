"""What both engines do alike: follow the script and the rounds, and hand back an outcome."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from aptabm.arrays import Ints
from aptabm.engine.agenda import Change
from aptabm.engine.links import Arcs, aimed_arcs, new_aiming
from aptabm.engine.operations import new_operations
from aptabm.engine.recorder import Recorder
from aptabm.engine.rounds import Rounds
from aptabm.engine.setup import Batch, Setup
from aptabm.engine.table import new_table
from aptabm.rules.events import END, moment, tick_of
from aptabm.rules.outcome import Outcome
from aptabm.rules.random.sampling import EXPONENTIAL
from aptabm.rules.requests import NEW_LINKS
from aptabm.rules.state import World
from aptabm.scenario.resolved import Step

# Told what share of the work is done. It may raise, to stop the run.
Progress = Callable[[float], None]


class Run(ABC):
    """A batch under way. An engine supplies the waiting, and the rules do the rest."""

    def __init__(self, setup: Setup, batch: Batch, arcs: Arcs) -> None:
        self.setup, self.batch, self.arcs = setup, batch, arcs
        self.recorder = Recorder(setup, batch)
        self.progress: Progress = lambda _: None
        self.aimed = aimed_arcs(setup.scenario) if setup.players.hears_or_aims else None
        self.rounds = None
        if allocators := setup.players.allocators:
            self.rounds = Rounds(setup.scenario, allocators.build(), batch.replications[0])

    @abstractmethod
    def advance(self, until: int) -> None:
        """Do everything that comes before this moment."""

    @abstractmethod
    def tallies(self) -> Any:
        """Each device's TALLY record as it stands. A hold is counted when it ends."""

    @abstractmethod
    def apply(self, change: Change, now: int) -> None:
        """Follow a step of the script."""

    @abstractmethod
    def follow_round(self, now: int, defending: Ints, attacking: Ints) -> None:
        """Give each device its CPUs, which are listed by row."""

    @abstractmethod
    def close(self) -> None:
        """Count the holds that are still open at the horizon."""

    def finish(self) -> Outcome:
        self.advance(moment(self.setup.horizon, END))
        self.close()
        return self.recorder.outcome(self.tallies())

    def perform(self, when: int, change: Change | None) -> None:
        """Do an item of the agenda."""
        if change and change.step.links is not None:
            source, target, _ = self.setup.scenario.links.take(change.step.links).both_ways()
            self.set_rate(source, target, change.step.hop_rate, tick_of(when))
        elif change:
            self.apply(change, tick_of(when))
        elif rounds := self.rounds:
            rounds.play()
            self.recorder.keep_round(rounds.protection_level, *rounds.splits)
            self.follow_round(tick_of(when), *rounds.splits)

    def set_rate(self, sources: Ints, targets: Ints, rate: float, now: int) -> None:
        """Change the rate of hops from these rows to those."""
        place = self.setup.place
        places, totals = self.arcs.set_rate(place[sources], place[targets], rate)
        if self.aimed:
            self.aimed.set_rate(sources, targets, rate)
        with np.errstate(divide="ignore", over="ignore"):
            gaps = {"hop_gaps": (EXPONENTIAL, 1 / totals, 0.0, 0)}
        step = Step(0.0, self.setup.order[places], {}, None, -1)
        self.apply(Change(places, {"has_equal_arcs": False}, gaps, None, NEW_LINKS, step), now)

    def begin(self, log: Any, is_compiled: bool) -> tuple[Any, World]:
        """The devices as they stand at time 0, and their world, with a fresh pair of players."""
        setup, batch, recorder = self.setup, self.batch, self.recorder
        scenario = setup.scenario
        rows, copies = setup.order[batch.start : batch.stop], len(batch.replications)
        defender, attacker, requests = setup.players.build(rows, copies, is_compiled)
        return new_table(setup, batch, self.arcs), World(
            defender=defender,
            attacker=attacker,
            requests=requests,
            may_request=setup.players.couples or None,
            defender_looks=None if setup.players.blind[0] else True,
            attacker_looks=None if setup.players.blind[1] else True,
            ticks_per_unit=float(scenario.ticks_per_unit),
            warmup=setup.warmup,
            # Leaving out the cycles at both ends would favour short ones, and miss the long run.
            scored_from=0 if scenario.settling_time else setup.warmup,
            halfway=(setup.warmup + setup.horizon) // 2,
            horizon=setup.horizon,
            place=setup.place,
            arc_offset=self.arcs.offset,
            arc_cumulative=self.arcs.cumulative,
            asset_of=setup.memberships[0],
            assets=recorder.assets,
            operations=new_operations(scenario, copies) if setup.has_operations else None,
            traced=setup.traced,
            aiming=new_aiming(scenario, self.aimed) if self.aimed else None,
            log=log,
            held=recorder.held,
            bin_ticks=setup.bin_ticks,
            curve=recorder.curve,
            curve_stride=recorder.curve_stride,
        )
