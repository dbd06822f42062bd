"""A scenario in which an agent has taken one side's place."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from aptabm.arrays import Ints
from aptabm.engine.compiled.turns import FEATURES, TURN, Agent
from aptabm.engine.setup import Setup
from aptabm.errors import InputError
from aptabm.rules.requests import Requests
from aptabm.scenario.resolved import DEFAULT_GRID
from aptabm.scenario.scenario import Scenario, Source, as_scenario
from aptabm.strategies.players import Players


class Learner:
    """Takes the agent's place while the scenario is checked and its opponent prepared."""

    def next_interval(self, seen: Any, draws: Any) -> float:
        return seen.max_interval

    next_wait = next_interval


class AgentPlayers(Players):
    couples = True  # an agent hears of all devices, in time order

    def __init__(self, scenario: Scenario, side: str) -> None:
        super().__init__(played_by(scenario, side, Learner))
        self.side, self.curve_cycles = side, 0

    def build(self, rows: Ints, replications: int, is_compiled: bool) -> tuple[Any, Any, Requests]:
        defender, attacker, requests = super().build(rows, replications, is_compiled)
        scenario, fleet, slots = self.scenario, self.scenario.fleet, len(rows) * replications
        is_defender = self.side == "defender"
        agent = Agent(
            np.zeros(replications, TURN),
            np.zeros((replications, FEATURES), np.float32),
            np.zeros(slots),
            np.zeros(slots, np.int64),
            np.array(fleet.data, float),
            np.array(fleet.scan_price, float),
            ~scenario.conditions.linked & (not super().couples),
            np.flatnonzero(~(fleet.is_entry | is_defender)),
            float(fleet.data.max() or 1),
            scenario.ticks(scenario.horizon) / scenario.ticks_per_unit,
            getattr(scenario, self.side).grid or DEFAULT_GRID,
            is_defender,
            scenario.uses("scan_price") or scenario.uses("launch_price"),
        )
        return (agent, attacker, requests) if is_defender else (defender, agent, requests)


def set_up(scenario: Scenario, side: str) -> Setup:
    players = AgentPlayers(scenario, side)
    return Setup(players.scenario, players)


def played_by(scenario: Scenario, side: str, strategy: Any) -> Scenario:
    """The side keeps what belongs to the game, such as what it sees."""
    player = getattr(scenario, side)
    kept = {"sees": player.traits.sees} if player.traits.sees else {}
    for key in ("alpha", "weighting", "grid", "phase", "sees"):
        if f"{side}.{key}" in scenario.written:
            kept[key] = getattr(player, key)
    return scenario.replace(**{side: {"strategy": strategy, **kept}})


def read_game(source: Source, side: str, render_mode: None) -> tuple[Scenario, Discrete, Any]:
    """The scenario, and the side's actions and observations."""
    if render_mode is not None:
        raise InputError(f"render_mode must be None, not {render_mode!r}: nothing is drawn.")
    scenario = as_scenario(source)
    if scenario.is_contest:
        raise InputError("A Blotto contest has no scans to time. Use BlottoEnv.")
    actions = (getattr(scenario, side).grid or DEFAULT_GRID) + (side == "attacker")
    return scenario, Discrete(actions), Box(0.0, 1.0, (FEATURES,), np.float32)


def bad_action(action: Any, count: int) -> InputError:
    return InputError(f"An action is a whole number from 0 to {count - 1}, not {action!r:.60}.")
