"""`solve`: the equilibria of each device's timing game or FlipIt, and of the Blotto game."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np

from aptabm.arrays import Ints
from aptabm.errors import InputError
from aptabm.scenario.scenario import Scenario, Source, as_scenario
from aptabm.studies.base import Out, destination
from aptabm.studies.idle import refuse_idle
from aptabm.studies.inputs import hash_of
from aptabm.studies.solve import scope
from aptabm.studies.solve.result import Outcome, Solution, SolvedFlipIt, SolvedGame, quoted
from aptabm.theory.batching import distinct
from aptabm.theory.game.flipit import FlipIt, flipit_equilibria
from aptabm.theory.game.mixed import solve_mixed
from aptabm.theory.game.payoffs import utilities_by_game
from aptabm.theory.game.pure import solve_pure
from aptabm.theory.game.timing import Games

_PRICES = {"scan_price", "launch_price"}
_LEFT_OUT = {"attack_wait", "detection", "early_detection", "scan_downtime", "restore_downtime"}
_LEFT_OUT |= {"hop_rate", "directed"}


def solve(scenario: Source, *, out: Out = None, force: bool = False) -> Solution:
    """Solve the games, whichever strategies the scenario names. Equal devices are solved once.

    The game is FlipIt where the attacker sees `nothing`. `set_aside` names the keys that it lacks.
    `out` and `force` are those of `run`.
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
    is_contest = scenario.blotto and scenario.blotto.mode == "contest"
    if obstacle and not is_contest:
        notes += (f"Only the split of the CPUs is solved: {obstacle[1]}",)
    elif not is_contest:
        solved, game_of = _solve_fleet(scenario)
        notes += tuple(_caveats(scenario))
    result = Solution(
        scenario=scenario, inputs=digest, notes=notes, games=solved, game_of=game_of, blotto=blotto
    )
    if folder:
        result.save(folder, force)
    return result


def refuse_unused(scenario: Scenario, keys: Collection[str]) -> None:
    """Refuse to set a key that plays no part in this scenario's games."""
    mode = scenario.blotto.mode if scenario.blotto else None
    for key in keys:
        if _is_unused(key, mode == "race", bool(scope.is_flipit(scenario).any())):
            raise InputError(f"`{key}` can change nothing in an equilibrium; `run` uses it.")
    if mode == "contest":
        refuse_idle([scenario], (key for key in keys if key != "blotto.time_limit"))


def _is_unused(key: str, is_race: bool, has_flipit: bool) -> bool:
    head, *rest = key.split(".")
    if head == "blotto":
        return len(rest) > 1 and rest[1] != "cpus"
    if head in ("seed", "replications") or not (has_flipit or _PRICES.isdisjoint(rest)):
        return True
    if is_race:  # its payoffs are the closed forms of a whole run
        return False
    if head in ("defender", "attacker"):
        return bool(rest) and rest[0] not in ("alpha", "weighting", "grid", "sees")
    return head in ("horizon", "warmup", "script") or not _LEFT_OUT.isdisjoint(rest)


def _solve_fleet(scenario: Scenario) -> tuple[list[SolvedGame | SolvedFlipIt], Ints]:
    fleet, is_flipit = scenario.fleet, scope.is_flipit(scenario)
    solved: list[SolvedGame | SolvedFlipIt] = []
    game_of = np.zeros(len(fleet), np.intp)
    if len(rows := np.flatnonzero(~is_flipit)):
        games, game_of[rows] = Games.distinct(fleet, scenario.defender, scenario.attacker, rows)
        solved += _solve(games)
    if is_flipit.any():
        answers = flipit_equilibria(fleet)[is_flipit]
        firsts, index = distinct(*answers.T)
        game_of[is_flipit] = len(solved) + index
        solved += [SolvedFlipIt(FlipIt(*answer)) for answer in answers[firsts].tolist()]
    return solved, game_of


def _solve(games: Games) -> list[SolvedGame]:
    mixtures, solutions = solve_mixed(games), solve_pure(games)
    pures = [solutions[row] for row in range(len(games))]
    points = [
        (row, kind, x, y)
        for row, pure in enumerate(pures)
        for kind, pairs in (("attack", pure.attacks), ("truce", [(t, t) for _, t in pure.truces]))
        for x, y in pairs
    ]
    outcomes: list[list[Outcome]] = [[] for _ in pures]
    if points:
        rows, _, intervals, waits = map(np.array, zip(*points, strict=True))
        worth = np.column_stack(utilities_by_game(games.take(rows), intervals, waits))
        for (row, *point), values in zip(points, worth.tolist(), strict=True):
            outcomes[row].append(Outcome._make([*point, *values]))
    for found, mixed in zip(outcomes, mixtures, strict=True):
        means = mixed.intervals @ mixed.defender, mixed.waits @ mixed.attacker
        found.append(Outcome._make(["mixed", *map(float, (*means, *mixed.utilities))]))
    return [SolvedGame(*parts) for parts in zip(pures, mixtures, outcomes, strict=True)]


def _caveats(scenario: Scenario) -> Iterator[str]:
    fleet = scenario.fleet
    if moves := scope.replaced_moves(scenario):
        yield f"At equilibrium both sides choose their own moves, in place of {quoted(moves)}."
    if scope.is_flipit(scenario).all():
        return
    if "max_interval" not in scenario.written:
        yield "The longest interval considered follows `scan_interval` (`max_interval`)."
    if not fleet.interval_gain.any():
        yield "`interval_gain` is 0, so scanning more often costs the defender nothing."
    if not fleet.attack_cost.any():
        yield "`attack_cost` is 0, so attacking costs nothing."
