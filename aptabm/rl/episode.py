"""A live simulation that pauses whenever the defender has an interval to choose."""

import math
from collections import Counter, deque
from typing import Any, NamedTuple

from aptabm.rules.timing import plan_scan
from aptabm.scenario.scenario import Scenario
from aptabm.studies.simulation import Simulation


class Turn(NamedTuple):
    """A choice that is due. The fields are those of `ScanObservation`."""

    device: str
    now: float
    cycle: int
    interval: float
    elapsed: float = 0.0
    breached: bool = False
    attacked: bool = False
    breach_time: float = math.inf
    utility: float = 0.0


class Agent:
    """Stands in for the learner. Without an answer, it leaves the scan unplanned and asks."""

    def __init__(self) -> None:
        self.answers: dict[str, float] = {}
        self.turns: deque[Turn] = deque()

    def __deepcopy__(self, _: Any) -> "Agent":
        return self  # the episode has to reach the very object that the engine asks

    def next_interval(self, seen: Any, draws: Any) -> float:
        if seen.device not in self.answers:
            self.turns.append(Turn._make(getattr(seen, field) for field in Turn._fields))
        return self.answers.pop(seen.device, math.inf)


class Episode(Simulation):
    """`turn` is the choice that is due or, once `is_over`, the last that the defender saw."""

    def __init__(self, scenario: Scenario, replication: int) -> None:
        self._agent = Agent()
        kept = {
            key: getattr(scenario.defender, key)
            for key in ("alpha", "weighting", "grid", "phase")
            if f"defender.{key}" in scenario.written
        }
        super().__init__(scenario.replace(defender={"strategy": self._agent, **kept}), replication)
        # An attacker may see the first interval as it is chosen, so these are asked in advance.
        usual = zip(scenario.fleet.id, scenario.fleet.scan_interval.mean.tolist(), strict=True)
        self._agent.turns.extend(Turn(device, 0.0, 0, interval) for device, interval in usual)
        self.turn, self.is_over = self._agent.turns.popleft(), False
        self._ticks_held: Counter[str] = Counter()  # by device, up to its last scan

    def answer(self, interval: float) -> float:
        """Run on to the next turn. Returns the true utility of the cycles that closed meanwhile."""
        turns = self._agent.turns
        self._agent.answers[self.turn.device] = interval
        if self.turn.cycle:
            self._replan_scan()
        while (
            not turns and self.env.peek() < self._run.setup.horizon / self.scenario.ticks_per_unit
        ):
            self.env.step()
        if turns:
            self.turn = turns.popleft()
            return self._true_utility(self.turn)
        self.advance(self.scenario.horizon)  # its scans close cycles, and need no answer
        self.turn, self.is_over = turns[-1] if turns else self.turn, True
        return math.fsum(map(self._true_utility, turns))

    def _replan_scan(self) -> None:
        """Have the rules ask again for the interval that was left open at this instant."""
        run, row, now = self._run, self.scenario.row(self.turn.device), self.env.tick
        device = run.devices[row]
        is_requested = device.scan_clock.due == now
        plan_scan(device, now, run.world)
        if is_requested:
            device.scan_clock.due = now
        run.alarms[row].move()

    def _true_utility(self, turn: Turn) -> float:
        """Of the cycle that a turn closed, whether or not its scan saw the breach."""
        if not turn.cycle:
            return 0.0
        device = self._run.devices[self.scenario.row(turn.device)]
        held = device.all_ticks_held - self._ticks_held[turn.device]
        self._ticks_held[turn.device] += held
        loss = held / self.scenario.ticks_per_unit / turn.elapsed if held else 0.0
        return 1 - loss + device.interval_gain * turn.elapsed
