"""The agents' attributes and actions, which read and change the records that the rules use."""

from typing import Any, ClassVar, NoReturn

import mesa
import simpy
from mesa.discrete_space import Cell

from aptabm.engine.simpy.environment import Deadline
from aptabm.engine.simpy.run import SimPyRun
from aptabm.errors import InputError
from aptabm.rules import timing
from aptabm.rules.events import ATTACKED, BREACH, CAUGHT_NAMES, LAUNCH, OFFLINE, SCAN, STATE_NAMES
from aptabm.rules.operations import take_step
from aptabm.rules.requests import DO_LAUNCH, DO_SCAN
from aptabm.scenario.fields import FIELDS
from aptabm.strategies.own import OwnStrategy


class _Permanent(mesa.Agent):
    model: Any

    def __init__(self, model: mesa.Model, run: SimPyRun) -> None:
        super().__init__(model)
        self._run = run

    def remove(self) -> NoReturn:
        raise InputError("The agents of a run are those of its scenario, and cannot be removed.")


class DeviceAgent(_Permanent):
    """Has each device field as an attribute. Setting one is the same as `model.set`."""

    def __init__(self, model: mesa.Model, run: SimPyRun, slot: int) -> None:
        super().__init__(model, run)
        self._record, self._alarm = run.devices[slot], run.alarms[slot]

    @property
    def row(self) -> int:
        """Its position in the fleet."""
        return self._record.row

    @property
    def id(self) -> str:
        return self.model.description.fleet.id[self.row]

    @property
    def type(self) -> str:
        return self.model.description.fleet.type[self.row]

    @property
    def extra(self) -> dict[str, str]:
        """Its cells in the inventory's other columns."""
        return {name: cells[self.row] for name, cells in self.model.description.fleet.extra.items()}

    @property
    def cell(self) -> Cell:
        """Its node in the model's `grid`."""
        return self.model.grid[self.id]

    @property
    def neighbours(self) -> list[Any]:
        """The devices that its links lead to."""
        return [cell.agents[0] for cell in self.cell.connections.values()]

    @property
    def state(self) -> str:
        """`safe`, `attacked`, `held` or `offline`."""
        record = self._record
        return STATE_NAMES[OFFLINE if record.offline and record.cycle else record.state]

    @property
    def is_offline(self) -> bool:
        """Also true just before time 0, when a device comes online for the first time."""
        return self._record.offline

    @property
    def caught(self) -> str:
        """What its last scan found: `nothing`, `attack` or `breach`."""
        return CAUGHT_NAMES[self._record.caught]

    @property
    def defender_cpus(self) -> int | None:
        """Those on it in the last Blotto round."""
        return int(self._run.rounds.splits[0][self.row]) if self._run.rounds else None

    @property
    def attacker_cpus(self) -> int | None:
        return int(self._run.rounds.splits[1][self.row]) if self._run.rounds else None

    def until(self, *kinds: int) -> simpy.Event:
        """An event for its next deadline of one of these kinds, such as `SCAN`."""
        deadline = self._alarm.awaited[kinds[0]]
        if deadline is None:
            done = {SCAN: self._record.scanned_at, LAUNCH: self._record.launched_at}
            if any(kind in kinds and done[kind] < at for kind, at in self._alarm.missed.items()):
                return self._run.env.timeout(0)  # it came while the process was busy
            deadline = Deadline(self._run.env)
            for kind in kinds:
                self._alarm.awaited[kind] = deadline
        elif deadline.callbacks is None:  # a new event each time would be slower
            deadline.callbacks = []
        return deadline

    def scan(self) -> None:
        """Scan it now, or as soon as it can be scanned."""
        record, run, now = self._record, self._run, self._run.env.tick
        if record.offline or record.step != SCAN:
            self._alarm.missed.pop(SCAN, None)
            run.order(record.row, DO_SCAN)
        elif record.scanned_at < now:
            timing.scan(record, now, run.world)
            run.settle(self._alarm)

    def launch(self) -> None:
        """Attack it now, or when it is back."""
        record, run = self._record, self._run
        if record.offline:
            self._alarm.missed.pop(LAUNCH, None)
            run.order(record.row, DO_LAUNCH)
        else:
            timing.launch(record, run.env.tick, LAUNCH, run.world)
            run.settle(self._alarm)

    def fall(self) -> None:
        """Let the attack under way succeed."""
        record, run = self._record, self._run
        if record.state == ATTACKED and not record.offline:
            timing.breach(record, run.env.tick, BREACH, run.world)
            run.settle(self._alarm)

    def come_back(self) -> None:
        """End a downtime that has run its course."""
        record, run = self._record, self._run
        if record.offline and record.back_at <= run.env.tick:
            timing.come_back(record, run.env.tick, run.world)
            run.settle(self._alarm)

    def proceed(self) -> None:
        """Take the step towards a verdict or a restore that has fallen due."""
        record, run = self._record, self._run
        if record.scan_clock.due <= run.env.tick:
            take_step(run.world.operations, record, run.env.tick, run.world)
            run.settle(self._alarm)

    def hop(self) -> None:
        """Try one of its links, if a hop has fallen due."""
        record, run = self._record, self._run
        if record.hop_at <= (now := run.env.tick):
            target = record.slot + run.world.arc_offset[timing.fire(record, now, run.world)]
            if timing.land(record, run.devices[target], now, run.world):
                run.alarms[target].move()
            run.settle(self._alarm)


def _field(name: str) -> property:
    """A device field, such as `detection`, as an attribute."""

    def write(device: DeviceAgent, value: Any) -> None:
        device.model.set(device.id, **{name: value})

    return property(lambda device: device._run.setting(device.row, name), write)


for _name in FIELDS:
    setattr(DeviceAgent, _name, _field(_name))


class PlayerAgent(_Permanent):
    side: ClassVar[str]

    @property
    def strategy(self) -> Any:
        """The object that times its moves, with what it has learnt."""
        player = getattr(self._run.world, self.side)
        return player.strategy if isinstance(player, OwnStrategy) else player

    @strategy.setter
    def strategy(self, _: Any) -> None:
        raise InputError(
            f"A strategy comes with the scenario: use scenario.replace({self.side}=...)."
        )

    @property
    def allocator(self) -> Any:
        """The object that splits its CPUs; None without Blotto rounds."""
        return self._run.rounds.allocators[self.side == "attacker"] if self._run.rounds else None

    @allocator.setter
    def allocator(self, allocator: Any) -> None:
        if not self._run.rounds:
            raise InputError("The scenario has no `blotto`, so there are no CPUs to split.")
        self._run.rounds.allocators[self.side == "attacker"] = allocator
        self._run.steer()
