"""From a scenario's `defender` and `attacker` to strategies that an engine can be handed."""

import math
from functools import cached_property
from typing import Any

from aptabm.arrays import Ints
from aptabm.errors import InputError
from aptabm.rules.requests import Requests, new_requests
from aptabm.scenario.distributions import Distributions, Kind
from aptabm.scenario.registry import METHODS
from aptabm.scenario.resolved import DEFAULT_GRID, SIGHTS, Player, Step
from aptabm.scenario.scenario import Scenario
from aptabm.strategies.own import Own, OwnStrategy
from aptabm.strategies.protocol import prepare
from aptabm.strategies.timing.context import Prepared, TimingContext


class Players:
    """Both sides of a scenario, checked and prepared once for all of its replications."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self._players = scenario, (scenario.defender, scenario.attacker)
        context = TimingContext(scenario)
        self.own: dict[str, Own] = {}  # the user's strategies, by side
        self._defender = self._prepare(scenario.defender, context)
        self._attacker = self._prepare(scenario.attacker, context, self._defender)
        self._translations: dict[str, Any] = {}
        self.refusal = self._translate() if self.own else None  # why those cannot be compiled
        memory = sum(each.memory.nbytes for each in self._translations.values())
        self.bytes_per_device = self._defender.bytes_per_device + memory // len(scenario.fleet)

        self.blind = scenario.defender.traits.scheduled, scenario.attacker.traits.scheduled
        # Profiles are worked out only if a strategy has asked for them.
        self.profiles = context.profiles.by_step if "profiles" in vars(context) else {}
        self.curve_cycles = 0
        if not self.blind[0]:
            shortest = scenario.fleet.max_interval.max() / (scenario.defender.grid or DEFAULT_GRID)
            self.curve_cycles = math.ceil(scenario.horizon / shortest)
        self.allocators: Any = None
        if scenario.blotto:
            from aptabm.strategies.allocation import prepare_allocators

            self.allocators = prepare_allocators(scenario)

    @cached_property
    def played(self) -> dict[str, Distributions]:
        """What the players draw from in place of `scan_interval` and `attack_wait`.

        One that adapts is stood in for by any gap that it might choose.
        """
        scenario, played = self.scenario, {}
        longest = scenario.fleet.max_interval
        for field, side, prepared in (
            ("scan_interval", "defender", self._defender),
            ("attack_wait", "attacker", self._attacker),
        ):
            if getattr(scenario, side).traits.scheduled:
                continue
            if prepared.schedule and not self.profiles:
                played[field] = prepared.schedule()
            elif side in self.own:
                played[field] = Distributions.of_kind(Kind.EXPONENTIAL, longest, 0 * longest)
            else:
                played[field] = Distributions.of_kind(Kind.UNIFORM, 0 * longest, longest)
        return played

    @property
    def by_chance(self) -> bool:
        """Whether a strategy may make random choices of its own."""
        is_mixed = any((played.kind == Kind.DISCRETE).any() for played in self.played.values())
        return is_mixed or any(player.traits.by_chance for player in self._players)

    @cached_property
    def hears_or_aims(self) -> bool:
        """Whether the attacker has `on_breach`, or aims."""
        own = self.own.get("attacker")
        return self.scenario.attacker.traits.aims or bool(
            own and hasattr(own.strategy, "on_breach")
        )

    @property
    def couples(self) -> bool:
        """Whether a strategy or a pool may carry anything over from one device to another."""
        return bool(
            self.scenario.has_pools
            or self.scenario.defender.traits.traces
            or self.hears_or_aims
            or self.refusal
            or any(each.couples for each in self._translations.values())
        )

    def check_unscripted(self, step: Step) -> None:
        """Refuse a change that a strategy cannot follow, having worked out its moves before."""
        for player in self._players:
            for field in step.set.keys() & {"scan_interval", "attack_duration"}:
                if player.traits.replies or player.traits.equilibrium:
                    raise InputError(
                        f"`{player.strategy}` works out its moves before the run, so it cannot "
                        f"follow a new `{field}`. Write the change in the scenario's `script`."
                    )

    def build(self, rows: Ints, replications: int, is_compiled: bool) -> tuple[Any, Any, Requests]:
        """A fresh defender and attacker for some replications of these rows of the fleet."""
        requests = new_requests(len(self.scenario.fleet) * (self.couples or not is_compiled))
        own = {
            side: self._translations[side].player(self.scenario, rows, replications, requests)
            if is_compiled
            else OwnStrategy(each, rows, requests)
            for side, each in self.own.items()
        }
        slots = len(rows) * replications
        defender = own.get("defender") or self._defender.make(slots)
        return defender, own.get("attacker") or self._attacker.make(slots, defender), requests

    def explain(self, fault: Exception) -> str:
        """What made a kernel stop, and at which of the user's lines."""
        method, number = fault.args
        side = next(side for side in self.own if METHODS[side] == method)
        name = type(self.own[side].strategy).__name__
        cause = self._translations[side].faults[number]
        return f"{name} stopped on the compiled engine at {cause}"

    def _translate(self) -> str | None:
        from aptabm.strategies.compiler.program import Refusal, translate

        blotto = self.scenario.blotto
        allocators = (blotto.defender, blotto.attacker) if blotto else ()
        for side, own in self.own.items():
            try:
                if not all(each.traits.is_built_in for each in allocators):
                    raise Refusal("your allocator runs in Python, and could change what it reads")
                self._translations[side] = translate(own.strategy, METHODS[side], self.scenario)
            except Refusal as refusal:
                return f"{type(own.strategy).__name__} cannot be compiled: {refusal}"
        return None

    def _prepare(self, player: Player, *context: Any) -> Prepared:
        made = prepare(self.scenario, player.role, player, *context)
        if player.traits.is_built_in:
            return made
        # The scenario's defaults follow the sight, so it must have been known when that was read.
        sees = getattr(made, "sees", None) if player.role == "attacker" else None
        if sees in SIGHTS and (self.scenario.conditions.sees != SIGHTS.index(sees)).any():
            message = f"{type(made).__name__} needs `sees: {sees}`. Write it here."
            raise self.scenario.error(("attacker", "sees"), message)
        self.own[player.role] = Own(made, self.scenario)
        return Prepared(OwnStrategy)
