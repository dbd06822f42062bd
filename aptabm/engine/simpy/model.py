"""The Mesa model of a scenario: its agents, its steps, and the ways to act on it."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextvars import ContextVar
from functools import cached_property
from numbers import Integral, Real
from typing import Any, NamedTuple

import mesa
import numpy as np

from aptabm.compiling import without_garbage_collection
from aptabm.engine.agenda import change_of
from aptabm.engine.operations import new_operations
from aptabm.engine.setup import Batch, Setup
from aptabm.engine.simpy.agents import Attacker, Defender, StorageDevice
from aptabm.engine.simpy.grid import Grid
from aptabm.engine.simpy.run import SimPyRun
from aptabm.errors import InputError, Invalid
from aptabm.results.metrics import check_own_name
from aptabm.rules import events
from aptabm.rules.requests import DO_BREACH, DO_LAUNCH, DO_SCAN
from aptabm.rules.tallies import ticks_held_by
from aptabm.scenario import quantities
from aptabm.scenario.distributions import Distribution
from aptabm.scenario.scenario import Source, as_scenario
from aptabm.strategies.players import Players

# A study hands its prepared batch to a model this way, whatever a subclass's `__init__` takes.
_PREPARED: ContextVar[tuple[Setup, Batch] | None] = ContextVar("prepared", default=None)
_INSTANT = Distribution.fixed(0)


class Event(NamedTuple):
    """Something that has just happened, as in a row of `Result.events`."""

    time: float
    device: str
    event: str
    state: str
    caught: str | None  # by a scan
    source: str | None  # of a hop


class FleetModel(mesa.Model):
    """One replication of a scenario, as Mesa agents whose SimPy processes run in `env`.

    Args:
        scenario: A `Scenario`, a path, or the name of a bundled one.
        replication: Which of the seed's replications to play, as `run` numbers them.
        rng: Replaces the scenario's seed. Without this or `replication`, a fresh one is drawn.
        step_length: How far `step` goes. By default one time unit, or one Blotto round.
        **settings: Keys to change, such as `network.hop_rate`, for `mesa.batch_run` to vary.

    Example:
        >>> model = aptabm.FleetModel("lateral-spread", rng=1)
        >>> while model.running:
        ...     model.step()
        >>> model.datacollector.get_model_vars_dataframe()
    """

    device_class: type[StorageDevice] = StorageDevice
    defender_class: type[Defender] = Defender
    attacker_class: type[Attacker] = Attacker
    step_length: float | str | None = None

    def __init__(
        self,
        scenario: Source,
        replication: int | None = None,
        *,
        rng: Any = None,
        step_length: float | str | None = None,
        **settings: Any,
    ) -> None:
        setup, batch = _prepare(scenario, replication, rng, settings)
        self.description = setup.scenario  # Mesa has its own use for the name `scenario`
        self.replication = batch.replications[0]
        key = np.random.SeedSequence([self.description.seed, self.replication, 2])
        super().__init__(rng=int(key.generate_state(1, np.uint64)[0]))
        if step_length is not None:
            self.step_length = step_length
        with without_garbage_collection():
            self._run = run = SimPyRun(setup, batch)
            self.env = run.env
            self.defender = self.defender_class(self, run)
            self.attacker = self.attacker_class(self, run)
            slots = np.argsort(setup.order[batch.start : batch.stop]).tolist()
            self.devices = tuple(self.device_class(self, run, slot) for slot in slots)
            for device in self.devices:
                self._start_processes(device)
        if self.device_class is not StorageDevice:
            run.listen(self._call_hooks)
        self.datacollector = self._new_datacollector()

    def step(self) -> None:
        """Run for `step_length`, up to just before whatever is due then, and collect data."""
        scenario, horizon = self.description, self._run.setup.horizon
        usual = scenario.blotto.round if scenario.blotto else 1
        length = scenario.duration(usual if self.step_length is None else self.step_length)
        if not length:
            raise InputError("step_length must be above 0.")
        until = self.env.tick + max(scenario.ticks(length), 1)
        if until < horizon:
            self._run.advance(events.moment(until, events.SCRIPT))
        else:
            self._run.advance(events.moment(horizon, events.END))
            self.running = False
        self.datacollector.collect(self)

    @cached_property
    def grid(self) -> Grid:
        """The network as a Mesa space, with each device in the cell of its id."""
        grid = Grid(self.description.graph, self.random, self._set_arc)
        for device in self.devices:
            grid[device.id].add_agent(device)
        return grid

    def device(self, id: str) -> Any:
        """The agent with this id."""
        return self.devices[self.description.row(id)]

    @property
    def data_held(self) -> float:
        """The share of the data that the attacker holds at this instant."""
        return self._share_of_data([device.state == "held" for device in self.devices])

    @property
    def data_at_risk(self) -> float:
        """The mean of `data_held` since the warm-up. At the horizon it is the run's metric."""
        setup, devices, world = self._run.setup, self._run.devices, self._run.world
        if (now := min(self.env.tick, setup.horizon)) <= setup.warmup:
            return math.nan
        held = [ticks_held_by(devices[place], now, world) for place in setup.place]
        return self._share_of_data(held) / (now - setup.warmup)

    @property
    def protection_level(self) -> float | None:
        """R of the last Blotto round."""
        return self._run.rounds.protection_level if self._run.rounds else None

    def request_scan(self, id: str) -> None:
        """Scan a device at this instant, or when it is back. That replaces its pending scan."""
        self._order(id, DO_SCAN)

    def breach(self, id: str) -> None:
        """Hand a device to the attacker, as a script's `do: breach` does."""
        self._order(id, DO_BREACH)

    def launch(self, id: str) -> None:
        """Attack a device now, or when it is back. It is paid for, and can be caught."""
        self._order(id, DO_LAUNCH)

    def set(self, id: str, /, **fields: Any) -> None:
        """Change a device's fields from their next use, as a script's `set` does.

        Example:
            >>> model.set("orders", detection=0.9, scan_interval="6h")
        """
        run, step, device = self._run, self.description.step_for(id, fields), self.device(id)
        self._refuse_in_contest()
        run.setup.players.check_unscripted(step)
        run.steer()
        takes_time = step.set.get("scan_duration", _INSTANT) != _INSTANT
        if takes_time or step.set.get("scan_at"):
            run.world.operations = run.world.operations or new_operations(self.description, 1)
        if takes_time and not device._record.is_staged:
            device._record.is_staged, device._record.step = True, events.DUE
            run.start(self.defender.operate(device))
        run.apply(change_of(run.setup, step, run.setup.place[step.devices]), self.env.tick)

    def set_link(self, a: str, b: str, /, *, hop_rate: float | str) -> None:
        """Change the rate of the scenario's link from device `a` to `b`. 0 closes it."""
        try:
            rate = quantities.rate(hop_rate, self.description.time_unit)
        except Invalid as problem:
            raise InputError(f"hop_rate: {problem.cause}") from None
        self._set_arc(a, b, rate)
        if not self.description.links.directed:
            self._set_arc(b, a, rate)

    def observe(self, observer: Callable[[Event], None]) -> None:
        """From now on, call `observer` with an `Event` just after each one."""
        self._run.listen(lambda *record: observer(self._event(*record)))

    def record(self, name: str, value: float) -> None:
        """Set a metric of your own. A study averages its last value in each replication."""
        if name not in self._run.recorded:
            check_own_name(name)
        if not isinstance(value, Real | np.bool_) or math.isinf(value):
            raise InputError(f"The metric {name!r} needs a finite number, not {value!r:.60}.")
        self._run.recorded[name] = float(value)

    def _start_processes(self, device: StorageDevice) -> None:
        record, start = device._record, self._run.start
        start(self.defender.watch(device))
        start(self.attacker.campaign(device))
        if record.last_arc > record.first_arc:
            start(self.attacker.spread(device))
        if record.is_staged:
            start(self.defender.operate(device))
        if self.description.responders:
            start(self.defender.respond(device))
        start(device.run())

    def _order(self, id: str, orders: int) -> None:
        self._refuse_in_contest()
        self._run.order(self.description.row(id), orders)

    def _refuse_in_contest(self) -> None:
        if self.description.is_contest:
            raise InputError("A Blotto contest has no scans, attacks or hops. Use `mode: race`.")

    def _set_arc(self, source: str, target: str, rate: float) -> None:
        run, rows = self._run, np.array([self.description.row(id) for id in (source, target)])
        if not run.arcs.has(*run.setup.place[rows]):
            raise InputError(
                f"No link leads from {source!r} to {target!r}. To open one during a run, write it "
                "in the scenario with a `hop_rate` of 0."
            )
        run.steer()
        run.set_rate(rows[:1], rows[1:], rate, self.env.tick)
        self.grid.show_rate(str(source), str(target), rate)

    def _share_of_data(self, amounts: list[Any]) -> float:
        data = self.description.fleet.data
        return float(np.average(np.array(amounts, float), weights=data if data.any() else None))

    def _call_hooks(self, _: int, row: int, detail: int, kind: int, state: int) -> None:
        if kind == events.SCAN:
            self.devices[row].on_scan()
        elif state == events.HELD and kind in (events.BREACH, events.HOP, events.ROUND):
            self.devices[row].on_breach()

    def _event(self, moment: int, row: int, detail: int, kind: int, state: int) -> Event:
        ids = self.description.fleet.id
        return Event(
            events.tick_of(moment) / self.description.ticks_per_unit,
            ids[row],
            events.EVENT_NAMES[kind],
            events.STATE_NAMES[state],
            events.CAUGHT_NAMES[detail] if kind == events.SCAN else None,
            ids[detail] if kind == events.HOP else None,
        )

    def _new_datacollector(self) -> mesa.DataCollector:
        has_rounds = bool(self.description.blotto)
        fleet = ["data_held", "data_at_risk", *["protection_level"] * has_rounds]
        device = ["id", "state", *["defender_cpus", "attacker_cpus"] * has_rounds]
        return mesa.DataCollector(
            model_reporters={"time": lambda model: model.env.now} | {name: name for name in fleet},
            agenttype_reporters={self.device_class: {name: name for name in device}},
        )


class BlottoModel(FleetModel):
    """A `FleetModel` that needs Blotto rounds. Each `step` plays one."""

    def __init__(self, scenario: Source, replication: int | None = None, **options: Any) -> None:
        super().__init__(scenario, replication, **options)
        if not self.description.blotto:
            raise InputError("BlottoModel plays Blotto rounds, but the scenario has no `blotto`.")


def build_model(
    setup: Setup, batch: Batch, model_class: type[FleetModel] | None = None
) -> tuple[FleetModel, SimPyRun]:
    """The model of a study's batch, and the run that it plays."""
    token = _PREPARED.set((setup, batch))
    try:
        model = (model_class or FleetModel)(setup.scenario)
    finally:
        _PREPARED.reset(token)
    # Mesa 3.3 keeps every model as a key of a global table, so none would ever be freed.
    getattr(mesa.Agent, "_ids", {}).pop(model, None)
    model._run.is_steered |= model_class is not None
    return model, model._run


def _prepare(
    source: Source, replication: int | None, rng: Any, settings: dict[str, Any]
) -> tuple[Setup, Batch]:
    """The batch that a study has handed over, or else the one that these arguments describe."""
    scenario = as_scenario(source)
    if settings.get("seed") is None:  # Mesa's way to ask for a fresh one
        settings.pop("seed", None)
    if prepared := _PREPARED.get():
        _PREPARED.set(None)  # any model that this one makes is its own
        if scenario is not prepared[0].scenario or settings:
            raise InputError("In a study, a model must pass on the scenario that it is given.")
        return prepared
    if rng is not None or (replication is None and "seed" not in settings):
        is_seed = isinstance(rng, Integral)
        settings["seed"] = int(rng if is_seed else np.random.default_rng(rng).integers(2**63))
    scenario = scenario.with_settings(settings) if settings else scenario
    setup = Setup(scenario, Players(scenario))
    setup.check_fits_simpy()
    return setup, setup.whole(0 if replication is None else replication)
