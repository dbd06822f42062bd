"""From a scenario's `defender` and `attacker` to strategies that an engine can be handed."""

import inspect
import math
from collections.abc import Callable
from functools import cache, cached_property, partial
from numbers import Real
from typing import Any

from aptabm.arrays import Ints
from aptabm.errors import InputError, near_match
from aptabm.rules.requests import Requests, new_requests
from aptabm.scenario.distributions import Distributions, Kind
from aptabm.scenario.parts import DEFAULT_GRID, Player, Step
from aptabm.scenario.scenario import Scenario
from aptabm.strategies import plugins
from aptabm.strategies.own import Own, OwnStrategy
from aptabm.strategies.timing import (
    adaptive,
    equilibrium,
    greedy,
    q_learning,
    scheduled,
    subjective,
)
from aptabm.strategies.timing.brief import Brief, Prepared

# A strategy's own parameters are the keyword arguments of its function here.
BUILT_IN: dict[str, dict[str, Any]] = {
    "defender": {
        "scheduled": scheduled.prepare_defender,
        "equilibrium": equilibrium.prepare_defender,
        "greedy": greedy.prepare_defender,
        "q_learning": q_learning.prepare_defender,
        "q_learning_mixed": partial(q_learning.prepare_defender, mixing=10),
        "adaptive": adaptive.prepare_defender,
    },
    "attacker": {
        "scheduled": scheduled.prepare_attacker,
        "subjective": subjective.prepare_attacker,
        "equilibrium": equilibrium.prepare_attacker,
    },
}
METHODS = {"defender": "next_interval", "attacker": "next_wait"}

_RANGES: dict[str, tuple[type, Callable[[Any], bool], str]] = {
    "learning_rate": (float, lambda value: 0 < value <= 1, "above 0 and at most 1"),
    "discount": (float, lambda value: 0 <= value < 1, "at least 0 and below 1"),
    "exploration": (float, lambda value: 0 <= value <= 1, "from 0 to 1"),
    "fade": (float, lambda value: 0 < value < math.inf, "a positive number of cycles"),
    "mixing": (int, lambda value: value >= 1 and value % 1 == 0, "a whole number from 1"),
}


def is_built_in(side: str, player: Player) -> bool:
    return isinstance(player.strategy, str) and player.strategy in BUILT_IN[side]


@cache
def own_parameters(side: str, strategy: str) -> tuple[str, ...]:
    """The keys that a built-in strategy takes besides those of every player."""
    parameters = inspect.signature(BUILT_IN[side][strategy]).parameters.values()
    return tuple(each.name for each in parameters if each.default is not each.empty)


class Players:
    """Both sides of a scenario, checked and prepared once for all of its replications."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        brief = Brief(scenario)
        self.own: dict[str, Own] = {}
        self._defender = self._prepare("defender", scenario.defender, brief)
        self._attacker = self._prepare("attacker", scenario.attacker, brief, self._defender)
        self._programs: dict[str, Any] = {}
        self.refusal = self._translate() if self.own else None  # why they cannot be compiled
        memory = sum(program.memory.nbytes for program in self._programs.values())
        self.bytes_per_device = self._defender.bytes_per_device + memory // len(scenario.fleet)

        self.blind = (
            scenario.defender.strategy == "scheduled",
            scenario.attacker.strategy == "scheduled",
        )
        self.profiles = brief.profiles.by_step if "profiles" in vars(brief) else {}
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
            if getattr(scenario, side).strategy == "scheduled":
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
        strategies = self.scenario.defender.strategy, self.scenario.attacker.strategy
        is_mixed = any((played.kind == Kind.DISCRETE).any() for played in self.played.values())
        certain = ("scheduled", "greedy", "subjective", "equilibrium")
        return is_mixed or any(strategy not in certain for strategy in strategies)

    @property
    def couples(self) -> bool:
        """Whether a strategy may carry anything over from one device to another."""
        return bool(self.refusal) or any(each.couples for each in self._programs.values())

    def check_unscripted(self, step: Step) -> None:
        """Refuse a change that a strategy cannot follow, having worked out its moves before."""
        strategies = self.scenario.defender.strategy, self.scenario.attacker.strategy
        for name in ("subjective", "equilibrium"):
            for field in step.set.keys() & {"scan_interval", "attack_duration"}:
                if name in strategies:
                    raise InputError(
                        f"`{name}` works out its moves before the run, so it cannot follow a new "
                        f"`{field}`. Write the change in the scenario's `script`."
                    )

    def build(self, rows: Ints, replications: int, is_compiled: bool) -> tuple[Any, Any, Requests]:
        """A fresh defender and attacker for some replications of these rows of the fleet."""
        requests = new_requests(len(self.scenario.fleet) * (self.couples or not is_compiled))
        own = {
            side: self._programs[METHODS[side]].player(self.scenario, rows, replications, requests)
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
        own = next(each for side, each in self.own.items() if METHODS[side] == method)
        cause = self._programs[method].faults[number]
        return f"{type(own.strategy).__name__} stopped on the compiled engine at {cause}"

    def _translate(self) -> str | None:
        from aptabm.strategies.compiler.program import Refusal, translate

        blotto = self.scenario.blotto
        for side, own in self.own.items():
            try:
                if blotto and any(
                    not isinstance(each.strategy, str)
                    for each in (blotto.defender, blotto.attacker)
                ):
                    raise Refusal("your allocator runs in Python, and could change what it reads")
                self._programs[METHODS[side]] = translate(
                    own.strategy, METHODS[side], self.scenario
                )
            except Refusal as refusal:
                return f"{type(own.strategy).__name__} cannot be compiled: {refusal}"
        return None

    def _prepare(self, side: str, player: Player, *context: Any) -> Prepared:
        if is_built_in(side, player):
            return BUILT_IN[side][player.strategy](*context, **self._parameters(side, player))
        strategy, method = player.strategy, METHODS[side]
        if isinstance(strategy, str) and not (strategy := plugins.find(player.strategy, method)):
            known = [*BUILT_IN[side], *plugins.names(method)]
            raise self.scenario.error(
                (side, "strategy"),
                f"there is no {side} strategy {player.strategy!r}."
                f"{near_match(player.strategy, known)} Choose from {', '.join(known)}, "
                "or load your own with --plugin.",
            )
        parameters = dict(player.parameters)
        for key in ("alpha", "grid", "weighting"):
            if f"{side}.{key}" in self.scenario.written and plugins.takes(strategy, key):
                parameters[key] = getattr(player, key)
        made = plugins.instantiate(self.scenario, (side,), strategy, parameters, method)
        self.own[side] = Own(made, self.scenario)
        return Prepared(OwnStrategy)

    def _parameters(self, side: str, player: Player) -> dict[str, Any]:
        accepted, checked = own_parameters(side, player.strategy), {}
        for key, value in player.parameters.items():
            if key not in accepted:
                users = [name for name in BUILT_IN[side] if key in own_parameters(side, name)]
                common = ["strategy", "alpha", "weighting", "grid", "phase"]
                hint = near_match(key, [*accepted, *common, *["sees"] * (side == "attacker")])
                hint = f" It is for {', '.join(users)}." if users else hint
                raise self.scenario.error(
                    (side, key), f"`{player.strategy}` has no such key.{hint}"
                )
            convert, holds, wanted = _RANGES[key]
            if isinstance(value, bool) or not isinstance(value, Real) or not holds(value):
                raise self.scenario.error((side, key), f"must be {wanted}, not {value!r}.")
            checked[key] = convert(value)
        return checked
