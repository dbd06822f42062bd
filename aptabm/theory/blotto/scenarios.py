"""The Blotto game that a scenario describes, solved once however often it is asked for."""

from aptabm.errors import InputError
from aptabm.scenario.parts import Blotto
from aptabm.scenario.scenario import Scenario
from aptabm.theory.blotto.contest import Contest
from aptabm.theory.blotto.game import Game
from aptabm.theory.blotto.solver import Equilibrium, solve_game

_GAMES_KEPT = 8
_solved: dict[bytes, tuple[float, Equilibrium]] = {}


def rounds_of(scenario: Scenario) -> Blotto:
    if scenario.blotto is None:
        raise InputError(f"The scenario {scenario.name!r} has no `blotto` section.")
    return scenario.blotto


def game_of(scenario: Scenario) -> Game:
    """From the defender's side. A race pays 1 − 2 × `data_at_risk`, and needs a closed form."""
    blotto = rounds_of(scenario)
    return Contest(scenario.fleet.data, blotto.defender.cpus, blotto.attacker.cpus)


def equilibrium_of(game: Game, time_limit: float) -> Equilibrium:
    """`solve_game`, unless this game was lately solved, or already given this much time."""
    key = game.digest()
    allowed, equilibrium = _solved.pop(key, (0.0, None))
    if equilibrium is None or not (equilibrium.certified or allowed >= time_limit):
        allowed, equilibrium = time_limit, solve_game(game, time_limit)
    _solved[key] = allowed, equilibrium
    for old in list(_solved)[:-_GAMES_KEPT]:
        _solved.pop(old, None)
    return equilibrium
