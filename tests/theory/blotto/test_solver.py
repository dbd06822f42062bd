import itertools
import json
import math
import os
import signal
import threading
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.optimize import linprog

from aptabm.errors import InputError
from aptabm.theory.blotto import Contest, TableGame, exploitability, solve_game, solver
from aptabm.theory.blotto.exact import ExactSolver
from aptabm.theory.blotto.oracle import DoubleOracle
from aptabm.theory.blotto.relaxation import relaxed_marginals
from aptabm.theory.blotto.scenarios import equilibrium_of

REFERENCE = json.loads((Path(__file__).parents[2] / "reference" / "blotto.json").read_text())


def all_splits(cpus, devices):
    levels = itertools.product(range(cpus + 1), repeat=devices)
    return np.array([split for split in levels if sum(split) == cpus])


def full_matrix_value(data, tables):
    """The textbook linear program over every pair of splits."""
    devices = len(data)
    own, opposed = (all_splits(size - 1, devices) for size in tables.shape[1:])
    matrix = tables[np.arange(devices), own[:, None], opposed[None]] @ (data / data.sum())
    return -linprog(
        np.append(np.zeros(len(own)), -1),
        np.column_stack([-matrix.T, np.ones(len(opposed))]),
        np.zeros(len(opposed)),
        [np.append(np.ones(len(own)), 0)],
        [1],
        [(0, None)] * len(own) + [(None, None)],
    ).fun


def small_game(draws):
    data = draws.integers(0, 4, draws.integers(1, 5)).astype(float)
    data[0] += 1
    return data, *draws.integers(0, 9, 2)


def relaxed(game):
    return [side[game.groups.of] for side in relaxed_marginals(game, math.inf)]


def exact_strategies(game, both_exact=True, start=None, deadline=math.inf):
    return [*ExactSolver(game, *start or relaxed(game)).attempts(both_exact, 1e-7, deadline)][-1]


def assert_solved(game, value):
    found = solve_game(game)
    assert found.certified
    assert found.lower - 1e-8 <= value <= found.upper + 1e-8
    assert_optimal(game, value, found.defender, found.attacker)


def assert_optimal(game, value, defender, attacker):
    assert game.guarantee(defender.marginals) == pytest.approx(value, abs=1e-6)
    assert game.swapped.guarantee(attacker.marginals) == pytest.approx(-value, abs=1e-6)
    draws = np.random.default_rng(0)
    for strategy, cpus in ((defender, game.cpus), (attacker, game.opponent_cpus)):
        samples = np.array([strategy.sample(draws) for _ in range(20)])
        assert (samples >= 0).all()
        assert (samples.sum(axis=1) == cpus).all()


@pytest.mark.parametrize("case", REFERENCE["cases"], ids=lambda case: case["note"])
def test_reference_values(case):
    game = Contest(case["data_sizes"], case["defender_cpus"], case["attacker_cpus"])
    assert_solved(game, case["value"])


@pytest.mark.parametrize("seed", range(40))
def test_contests_agree_with_the_full_matrix(seed):
    data, cpus, opposed = small_game(np.random.default_rng(seed))
    signs = np.sign(np.arange(cpus + 1)[:, None] - np.arange(opposed + 1))
    value = full_matrix_value(data, np.tile(signs, (len(data), 1, 1)))
    game = Contest(data, cpus, opposed)
    assert_solved(game, value)
    assert_optimal(game, value, *exact_strategies(game))


@pytest.mark.parametrize("seed", range(40))
def test_any_tables_agree_with_the_full_matrix(seed):
    draws = np.random.default_rng(seed)
    data, cpus, opposed = small_game(draws)
    tables, kinds = (
        draws.uniform(-1, 1, (2, cpus + 1, opposed + 1)),
        draws.integers(0, 2, len(data)),
    )
    game, value = TableGame(data, tables, kinds), full_matrix_value(data, tables[kinds])
    assert_solved(game, value)
    assert_optimal(game, value, *exact_strategies(game))


@pytest.mark.parametrize(
    "game", [Contest([1, 1, 2, 5], 9, 7), Contest([1] * 5, 20, 15), Contest(range(1, 11), 100, 60)]
)
def test_samples_follow_the_marginals(game):
    found, draws, count = solve_game(game), np.random.default_rng(1), 4000
    for strategy in (found.defender, found.attacker, *exact_strategies(game)):
        samples = np.array([strategy.sample(draws) for _ in range(count)])
        chances = strategy.marginals
        seen = (samples[:, :, None] == np.arange(chances.shape[1])).mean(axis=0)
        assert (np.abs(seen - chances) <= 5 * np.sqrt(chances / count) + 1 / count).all()


def test_with_one_budget_exact_that_side_can_play_its_marginals():
    """Its relaxed marginals promise more than any mixture of splits can keep."""
    game = Contest([1, 1, 2, 3], 5, 14)
    value = solve_game(game).value
    assert game.guarantee(relaxed(game)[0]) > value + 1e-4
    exact, _ = exact_strategies(game, both_exact=False)
    assert game.guarantee(exact.marginals) == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("both_exact", [False, True])
def test_the_tree_takes_in_the_levels_that_its_start_left_out(both_exact):
    game = Contest([9, 1, 2, 1, 3, 1], 30, 42)
    even = [np.tile(np.arange(8) == cpus // 6, (6, 1)) * 1.0 for cpus in (30, 42)]
    exact, _ = exact_strategies(game, both_exact, start=even)
    assert game.guarantee(exact.marginals) == pytest.approx(solve_game(game).value, abs=1e-6)


@pytest.mark.parametrize(
    "game",
    [
        Contest([39, 34, 6], 290, 211),  # neither side can keep to its relaxed marginals
        Contest(1.2 ** np.arange(20), 201, 75),
    ],
)
def test_unequal_devices_with_large_budgets_are_certified(game):
    found = solve_game(game)
    assert found.certified
    assert_optimal(game, found.value, found.defender, found.attacker)


def test_a_tree_cut_short_still_gives_a_strategy(monkeypatch):
    game, clock = Contest([9, 6, 1, 1], 45, 60), itertools.count()
    monkeypatch.setattr("aptabm.theory.blotto.exact.time", Mock(monotonic=clock.__next__))
    own, opposed = exact_strategies(game, deadline=2)
    assert game.guarantee(own.marginals) + game.swapped.guarantee(opposed.marginals) < -0.01
    for view, strategy in ((game, own), (game.swapped, opposed)):
        view.marginals_of(strategy.marginals)
        assert strategy.sample(np.random.default_rng(0)).sum() == view.cpus


@pytest.mark.parametrize("budgets", [(60, 12), (12, 60)])
def test_the_tree_takes_over_from_a_slow_double_oracle(budgets, monkeypatch):
    game = Contest(range(1, 8), *budgets)
    value = solve_game(game).value
    monkeypatch.setattr(DoubleOracle, "run", lambda *_: None)
    assert_solved(game, value)


def test_without_the_relaxation_the_continuous_game_gives_a_close_start(monkeypatch):
    monkeypatch.setattr(solver, "relaxed_marginals", lambda *_, **__: None)
    monkeypatch.setattr(DoubleOracle, "run", lambda *_: None)
    game = Contest(range(1, 81), 1000, 100)
    found, even = solve_game(game), solve_game(game, time_limit=0)
    assert found.lower < 0.899710337 < found.upper
    assert found.upper - found.lower < (even.upper - even.lower) / 5


def test_300_unequal_devices_with_1000_cpus_a_side():
    assert_solved(Contest(range(1, 301), 1000, 1000), 0.0)  # equal budgets, so by symmetry


@pytest.mark.parametrize("time_limit", [0.0, 0.01])
def test_out_of_time_the_bounds_still_hold(time_limit):
    game = Contest(range(1, 81), 1000, 100)
    found = solve_game(game, time_limit)
    assert not found.certified
    assert found.lower <= 0.899710337 <= found.upper
    assert game.guarantee(found.defender.marginals) == pytest.approx(found.lower)
    assert game.swapped.guarantee(found.attacker.marginals) == pytest.approx(-found.upper)
    assert "time_limit" in found.notes[0]


def test_ctrl_c_stops_the_linear_program():
    solve_game(Contest([1, 2, 3], 5, 4))  # compiles
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    start = time.monotonic()
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            solve_game(Contest(range(1, 21), 5000, 2000), time_limit=100)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)
    assert time.monotonic() - start < 30


def test_a_game_is_solved_once_unless_more_time_could_help():
    hurried = equilibrium_of(Contest([3, 4, 9], 9, 7), 0.0)
    assert not hurried.certified
    patient = equilibrium_of(Contest([3, 4, 9], 9, 7), 60.0)
    assert patient.certified
    assert equilibrium_of(Contest([3, 4, 9], 9, 7), 5.0) is patient
    assert equilibrium_of(Contest([3, 9, 4], 9, 7), 60.0) is not patient


def test_tables_past_the_memory_limit_are_refused():
    with pytest.raises(InputError, match="limit is 4 GB"):
        solve_game(Contest(np.arange(1, 10_001), 10**6, 10**6))


@pytest.mark.parametrize(
    ("data", "cpus", "cause"),
    [([1, 1], -1, "whole"), ([1, 1], 2.5, "whole"), ([0, 0], 2, "any data"), ([1, -1], 2, "negat")],
)
def test_impossible_games_are_refused(data, cpus, cause):
    with pytest.raises(InputError, match=cause):
        Contest(data, cpus, 3)


@pytest.mark.parametrize(
    ("tables", "kinds", "cause"),
    [
        (np.zeros((3, 3)), None, "by table, own CPUs"),
        (np.full((2, 3, 3), np.nan), None, "finite"),
        (np.zeros((1, 3, 3)), None, "2 devices needs a table"),
        (np.zeros((2, 3, 3)), [0, -1], "kinds 0 to 1"),
        (np.zeros((2, 3, 3)), [0], "kinds 0 to 1"),
    ],
)
def test_impossible_tables_are_refused(tables, kinds, cause):
    with pytest.raises(InputError, match=cause):
        TableGame([1, 2], tables, kinds)


def test_a_fit_that_would_outlast_the_time_limit_is_not_started():
    game, marginals = Contest([1] * 10, 10**6, 10**6), np.full((10, 200_001), 1 / 200_001)
    assert solver._fit(game, marginals, time.monotonic() + 60) is None


def test_exploitability():
    game = Contest([1] * 10, 1000, 100)
    found = solve_game(game)
    assert exploitability(game, found.defender.marginals) == pytest.approx(0, abs=1e-6)
    assert exploitability(game, found.attacker.marginals, "attacker") == pytest.approx(0, abs=1e-6)
    assert exploitability(game, [100] * 10) == pytest.approx(0.98 - 0.9)  # one device is tied
    assert exploitability(game, [10] * 10, "attacker", value=0.98) == pytest.approx(1 - 0.98)


@pytest.mark.parametrize(
    ("strategy", "cause"),
    [
        ([1, 1], "exactly 3"),
        ([1.5, 1.5], "whole"),
        ([3], "each of the 2"),
        ([[0.5, 0.4], [0, 1]], "add up to 1"),
        ([[0, 1], [0, 1]], "spend 2 CPUs"),
    ],
)
def test_exploitability_needs_a_playable_strategy(strategy, cause):
    with pytest.raises(InputError, match=cause):
        exploitability(Contest([1, 2], 3, 2), strategy)
