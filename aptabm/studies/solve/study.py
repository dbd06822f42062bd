"""`solve`: the equilibria of each device's timing game or FlipIt, and of the Blotto game."""

import numpy as np

from aptabm.scenario.scenario import Source, as_scenario
from aptabm.studies.base import Out, destination
from aptabm.studies.inputs import hash_of
from aptabm.studies.solve import scope
from aptabm.studies.solve.games import SolvedFlipIt, SolvedGame, solve_fleet
from aptabm.studies.solve.result import Solution


def solve(scenario: Source, *, out: Out = None, force: bool = False) -> Solution:
    """Solve the games, whichever strategies the scenario names. Equal devices are solved once.

    The game is FlipIt where the attacker sees `nothing`. `set_aside` names the keys that it lacks.

    Args:
        scenario: A `Scenario`, a path, or the name of a bundled scenario.
        out, force: As in `run`.

    Example:
        >>> aptabm.solve("truce").equilibria
    """
    scenario = as_scenario(scenario)
    obstacle = scope.obstacle(scenario)
    if obstacle and not scenario.blotto:
        raise scenario.error(*obstacle)
    digest = hash_of("solve", scenario.digest)
    folder = destination(out, scenario, digest, force)
    notes, blotto = scenario.notes, None
    if scenario.blotto:
        from aptabm.studies.solve.blotto import solve_blotto

        blotto = solve_blotto(scenario)
        notes += blotto.notes
    solved: list[SolvedGame | SolvedFlipIt] = []
    game_of = np.zeros(0, int)
    if obstacle and not scenario.is_contest:
        notes += (f"Only the split of the CPUs is solved: {obstacle[1]}",)
    elif not scenario.is_contest:
        solved, game_of = solve_fleet(scenario)
        notes += tuple(scope.caveats(scenario))
    result = Solution(
        scenario=scenario, inputs=digest, notes=notes, games=solved, game_of=game_of, blotto=blotto
    )
    if folder:
        result.save(folder, force)
    return result
