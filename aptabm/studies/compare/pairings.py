"""The contenders of a tournament, and the scenario in which each two meet."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from aptabm.errors import InputError
from aptabm.scenario.registry import METHODS
from aptabm.scenario.scenario import Scenario
from aptabm.studies import choices
from aptabm.studies.idle import refuse_idle

MAX_CONTENDERS = 30
_PLAYER_KEYS = ("alpha", "weighting", "grid", "phase", "sees")
_MOVES = {"defender": "scan_interval", "attacker": "attack_wait"}


class Contender(NamedTuple):
    role: str  # one of choices.ROLES
    keys: dict[str, Any]  # as a scenario would write them
    given: tuple[str, ...]  # those that came with it, not from the scenario
    fields: dict[str, Any]  # that it sets on every device


class Pairings:
    """`scenarios` has every defender against every attacker, the attacker changing fastest."""

    def __init__(self, scenario: Scenario, defenders: Any, attackers: Any) -> None:
        self.base = choices.with_classes(scenario)
        self.defenders = _contenders(self.base, "defender", defenders)
        self.attackers = _contenders(self.base, "attacker", attackers)
        if len(self.defenders) == len(self.attackers) == 1 and defenders is attackers is None:
            raise InputError(
                "Name the strategies to compare, with --defenders or --attackers, or a second "
                "scenario."
            )
        self.scenarios = {
            (defender, attacker): _meeting(self.base, a, b)
            for defender, a in self.defenders.items()
            for attacker, b in self.attackers.items()
        }
        for side, contenders in enumerate((self.defenders, self.attackers)):
            for name, (role, _, given, fields) in contenders.items():
                played = (each for pair, each in self.scenarios.items() if pair[side] == name)
                refuse_idle(played, [*(f"{role}.{key}" for key in given), *fields])

    def notes(self) -> list[str]:
        """The scenario's parameters that no contender took."""
        notes, contenders = [], [*self.defenders.values(), *self.attackers.values()]
        for role, player in choices.players_by_role(self.base).items():
            rivals = [each.keys for each in contenders if each.role == role]
            for key in player.parameters:
                if rivals and not any(key in keys for keys in rivals):
                    notes.append(
                        f"`{role}.{key}` had no effect: none of these strategies takes it."
                    )
        return notes


def _meeting(scenario: Scenario, a: Contender, b: Contender) -> Scenario:
    settings = {a.role: a.keys, b.role: b.keys}
    if fields := a.fields | b.fields:
        columns = {field: [value] * len(scenario.fleet) for field, value in fields.items()}
        settings["overrides"] = choices.overrides_with(scenario, columns)
    return scenario.with_settings(settings)


def _contenders(scenario: Scenario, side: str, given: Any) -> dict[str, Contender]:
    entries = [{}] if given is None else choices.listed(given, f"The list of {side}s")
    if len(entries) > MAX_CONTENDERS:
        raise InputError(f"A tournament takes at most {MAX_CONTENDERS} {side}s.")
    written = [dict(each) if isinstance(each, Mapping) else {"strategy": each} for each in entries]
    chosen = [keys.pop("label", None) for keys in written]
    contenders = [_contender(scenario, side, keys) for keys in written]
    labels = [
        str(label or _label(scenario, contender, keys))
        for label, contender, keys in zip(chosen, contenders, written, strict=True)
    ]
    for label, entry in zip(labels, entries, strict=True):
        if isinstance(entry, str) and labels.count(label) > 1:
            raise InputError(f"The list of {side}s has {label!r} twice.")
    return dict(zip(choices.distinct(labels), contenders, strict=True))


def _contender(scenario: Scenario, side: str, given: dict[str, Any]) -> Contender:
    role = _role(scenario, side, given)
    player = choices.players_by_role(scenario)[role]
    given, move, fields = choices.as_class(role, given), _MOVES[side], {}
    accepted = choices.traits(role, given.get("strategy", player.strategy)).parameters
    if move in given and move not in accepted:
        given = {"strategy": "scheduled", **given}
        fields[move] = scenario.read_once(given.pop(move))
    strategy = given.get("strategy", player.strategy)
    keys = {
        key: getattr(player, key)
        for key in (_PLAYER_KEYS if role == side else ("cpus",))
        if f"{role}.{key}" in scenario.written
    }
    if f"{role}.strategy" in scenario.written:
        keys["strategy"] = player.strategy
    for key, value in player.parameters.items():
        if key in choices.traits(role, strategy).parameters or strategy is player.strategy:
            keys[key] = value
    return Contender(role, keys | given, tuple(given), fields)


def _role(scenario: Scenario, side: str, given: Mapping[str, Any]) -> str:
    """A race has both games. There, a name that both know is a way to split CPUs."""
    if not scenario.blotto:
        return side
    rounds = f"blotto.{side}"
    if scenario.blotto.mode == "contest":
        return rounds
    if "strategy" not in given:
        return side if given.keys() & {*_PLAYER_KEYS, _MOVES[side]} else rounds

    def plays(role: str) -> bool:
        traits = choices.traits(role, given["strategy"])
        return traits.is_built_in or hasattr(traits.own, METHODS.get(role, "allocate"))

    return side if plays(side) and not plays(rounds) else rounds


def _label(scenario: Scenario, contender: Contender, written: Mapping[str, Any]) -> str:
    role = contender.role
    player = choices.players_by_role(scenario.with_settings({role: contender.keys}))[role]
    name = choices.label(written.get("strategy", player.strategy))
    others = [f"{key}={choices.label(each)}" for key, each in written.items() if key != "strategy"]
    return f"{name}({', '.join(others)})" if others else str(name)
