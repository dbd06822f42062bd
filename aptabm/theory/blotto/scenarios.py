"""The Blotto game that a scenario describes, solved once however often it is asked for."""

import pickle

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.scenario.resolved import Blotto
from aptabm.scenario.scenario import Scenario
from aptabm.theory.blotto.contest import Contest
from aptabm.theory.blotto.game import BlottoGame, TableGame, require_memory
from aptabm.theory.blotto.solver import BlottoEquilibrium, solve_game

_GAMES_KEPT = 8
_solved: dict[bytes, tuple[float, BlottoEquilibrium]] = {}
_last_race: dict[bytes, Floats] = {}  # only one, as its tables can be large


def rounds_of(scenario: Scenario) -> Blotto:
    if scenario.blotto is None:
        raise InputError(f"The scenario {scenario.name!r} has no `blotto` section.")
    return scenario.blotto


def game_of(scenario: Scenario) -> BlottoGame:
    """From the defender's side. A race pays 1 − 2 × `data_at_risk`, and needs a closed form."""
    blotto = rounds_of(scenario)
    budgets = blotto.defender.cpus, blotto.attacker.cpus
    if blotto.mode == "contest":
        return Contest(scenario.fleet.data, *budgets)
    from aptabm.theory.renewal.play import play_of
    from aptabm.theory.renewal.race import race_kinds, race_tables

    rows, kinds = race_kinds(scenario)
    require_memory(len(rows) * (budgets[0] + 1) * (budgets[1] + 1), "the race's payoffs")
    key = pickle.dumps((play_of(scenario).take(rows), budgets))
    if (tables := _last_race.get(key)) is None:
        _last_race.clear()
        tables = race_tables(scenario, rows, *budgets)
        tables *= -2
        tables += 1
        _last_race[key] = tables
    return TableGame(scenario.fleet.data, tables, kinds)


def equilibrium_of(game: BlottoGame, time_limit: float) -> BlottoEquilibrium:
    """`solve_game`, unless this game was lately solved, or already given this much time."""
    key = game.digest()
    allowed, equilibrium = _solved.pop(key, (0.0, None))
    if equilibrium is None or not (equilibrium.certified or allowed >= time_limit):
        allowed, equilibrium = time_limit, solve_game(game, time_limit)
    _solved[key] = allowed, equilibrium
    for old in list(_solved)[:-_GAMES_KEPT]:
        _solved.pop(old, None)
    return equilibrium
