"""From what a scenario writes for a player to its strategy, built in or the user's own."""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from importlib import import_module
from typing import Any

from aptabm.errors import InputError, Invalid, StrategyError, describe, near_match, under
from aptabm.io import plugins
from aptabm.scenario.registry import BUILT_IN, GAME_KEYS, METHODS
from aptabm.scenario.resolved import Allocator, Player
from aptabm.scenario.scenario import Scenario
from aptabm.strategies.view import FleetView


def prepare(scenario: Scenario, key: str, player: Player | Allocator, *context: Any) -> Any:
    """What a built-in strategy's module prepares from `context`, or the user's object, started.

    `key` is where the scenario writes the player, such as `blotto.attacker`.
    """
    traits, role = player.traits, player.role
    try:
        if not traits.is_built_in:
            written = (name for name in traits.uses if f"{key}.{name}" in scenario.written)
            return _make_own(scenario, player, {name: getattr(player, name) for name in written})
        defaults = {name: each.default for name, each in traits.parameters.items()}
        package, function = "timing", f"prepare_{role}"
        if role == "allocator":
            package, function = "allocation", "prepare"
        module = import_module(f"aptabm.strategies.{package}.{traits.module or player.strategy}")
        return getattr(module, function)(
            *context, **defaults | _parameters(player, player.strategy)
        )
    except Invalid as problem:
        raise scenario.error((*key.split("."), *problem.path), problem.cause) from None


def fresh_copy(strategy: Any) -> Any:
    """What one replication plays with, so that it starts as the user made it."""
    try:
        return deepcopy(strategy)
    except Exception as error:
        name = type(strategy).__name__
        raise InputError(f"{name} cannot be copied for each replication: {error}.") from error


def _make_own(scenario: Scenario, player: Player | Allocator, game: Mapping[str, Any]) -> Any:
    strategy, role, method = player.traits.own, player.role, METHODS[player.role]
    if strategy is None:
        known = [*BUILT_IN[role], *plugins.names(method)]
        hint = near_match(str(player.strategy), known)
        raise Invalid(
            f"there is no {role} strategy {player.strategy!r}.{hint} Choose from "
            f"{', '.join(known)}, or load your own with --plugin.",
            "strategy",
        )
    name = getattr(strategy, "__name__", type(strategy).__name__)
    if not callable(getattr(strategy, method, None)):
        raise Invalid(f"{name} has no method {method}(seen, draws).", "strategy")
    if inspect.isclass(strategy):
        parameters = _parameters(player, name)
        try:
            strategy = strategy(**parameters, **game)
        except Exception as error:
            raise Invalid(f"{name} could not be made: {error}") from error
    elif player.parameters:
        raise Invalid(f"{name} is already made: pass its class.", next(iter(player.parameters)))
    strategy = fresh_copy(strategy)
    if inspect.isfunction(getattr(type(strategy), "start", None)):
        try:
            strategy.start(FleetView(scenario.fleet))
        except (Exception, SystemExit) as error:
            raise StrategyError(f"{name}.start(fleet) raised {describe(error)}.") from error
    return strategy


def _parameters(player: Player | Allocator, name: str) -> dict[str, Any]:
    """Those that the scenario writes, checked."""
    accepted, checked = player.traits.parameters, {}
    for key, value in player.parameters.items():
        if not (parameter := accepted.get(key, accepted.get("**"))):
            common = ["cpus"] if isinstance(player, Allocator) else [*GAME_KEYS, "phase", "sees"]
            users = [other for other, its in BUILT_IN[player.role].items() if key in its.parameters]
            hint = near_match(key, [*accepted, *common, "strategy"])
            hint = (
                f" It is for {', '.join(users)}." if users and player.traits.is_built_in else hint
            )
            hint = hint or f" It takes {', '.join(accepted)}." * bool(accepted)
            raise Invalid(f"`{name}` takes no such parameter.{hint}", key)
        with under(key):
            checked[key] = parameter.read(value)
    return checked
