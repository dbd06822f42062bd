"""The Mesa model: devices on their graph, and two players who split CPUs over them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import mesa
import numpy as np
from mesa.discrete_space import Cell, FixedAgent

from aptabm.arrays import Ints
from aptabm.errors import InputError, StrategyError, describe
from aptabm.rules.events import OFFLINE, STATE_NAMES
from aptabm.rules.rounds import RoundObservation, checked_split
from aptabm.rules.state import Device
from aptabm.scenario.scenario import Scenario

if TYPE_CHECKING:
    import networkx as nx


class DeviceAgent(FixedAgent):
    """A storage device, in the cell that stands for its node of the graph."""

    model: FleetModel

    def __init__(self, model: FleetModel, row: int, cell: Cell) -> None:
        super().__init__(model)
        self.row, self.cell = row, cell
        self.id: str = model.description.fleet.id[row]
        self.data = float(model.description.fleet.data[row])
        self.record: Device = None  # what the rules act on, in a live simulation

    @property
    def state(self) -> str | None:
        """`safe`, `attacked`, `held` or `offline`. None unless a live simulation is running it."""
        if self.record is None:
            return None
        started = self.record.cycle > 0
        return STATE_NAMES[OFFLINE if self.record.offline and started else self.record.state]

    @property
    def defender_cpus(self) -> int:
        return int(self.model.splits[0][self.row])

    @property
    def attacker_cpus(self) -> int:
        return int(self.model.splits[1][self.row])


class PlayerAgent(mesa.Agent):
    """The defender or the attacker."""

    model: FleetModel

    def __init__(self, model: FleetModel, side: int, strategy: Any, replication: int) -> None:
        super().__init__(model)
        self.side, self.strategy = side, strategy
        self.split = model.splits[side]
        if strategy is not None:
            self.draws = np.random.default_rng([model.description.seed, replication, side])

    def allocate(self) -> None:
        """Choose a split. The other side sees it only once the round has been played."""
        model, side = self.model, self.side
        fleet, blotto = model.description.fleet, model.description.blotto
        assert blotto is not None
        budgets = blotto.defender.cpus, blotto.attacker.cpus
        last = model.splits if model.round else (None, None)
        now = model.round * blotto.round
        seen = RoundObservation(
            *(model.round, now, fleet.id, fleet.data),
            *(budgets[side], budgets[1 - side], last[side], last[1 - side]),
        )
        try:
            self.split = checked_split(self.strategy.allocate(seen, self.draws), seen)
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, StrategyError) else f"raised {describe(error)}"
            who = f"The {('defender', 'attacker')[side]}'s {type(self.strategy).__name__}"
            raise StrategyError(f"{who}, at time {now:g}, {cause}.") from error


class FleetModel(mesa.Model):
    """One replication's agents. Each `step` plays a Blotto round."""

    def __init__(self, scenario: Scenario, allocators: Any, replication: int) -> None:
        super().__init__(rng=scenario.seed + replication)
        self.description = scenario  # Mesa has its own use for the name `scenario`
        self.round = 0  # how many have been played
        self.splits: tuple[Ints, Ints] = (np.zeros(len(scenario.fleet), np.int64),) * 2
        self.protection_level = 0.0  # R of the last round: Min et al.'s equation (1)
        self._total_data = scenario.fleet.data.sum()

        cells = [Cell((row,), random=self.random) for row in range(len(scenario.fleet))]
        links = scenario.links
        for source, target in zip(links.source.tolist(), links.target.tolist(), strict=True):
            cells[source].connect(cells[target])
            if not links.directed:
                cells[target].connect(cells[source])
        self.devices = [DeviceAgent(self, row, cell) for row, cell in enumerate(cells)]
        self.defender, self.attacker = (
            PlayerAgent(self, side, strategy, replication)
            for side, strategy in enumerate(allocators.build() if allocators else (None, None))
        )

    @property
    def graph(self) -> nx.Graph:
        return self.description.graph

    def step(self) -> None:
        if not self.description.blotto:
            raise InputError("A step plays a Blotto round, but the scenario has no `blotto`.")
        self.agents_by_type[PlayerAgent].do("allocate")
        self.splits = self.defender.split, self.attacker.split
        margins = np.sign(self.defender.split - self.attacker.split)
        self.protection_level = float((margins * self.description.fleet.data).sum())
        self.protection_level /= self._total_data
        self.round += 1

    def release(self) -> None:
        """Let a finished model be collected: Mesa 3.3 keeps it as a key of a global table."""
        getattr(mesa.Agent, "_ids", {}).pop(self, None)
