import numpy as np
import pytest

from aptabm.theory.blotto import Contest, solve_game, theorems
from aptabm.theory.blotto.theorems import within_budget


def spent(marginals):
    return marginals.sum(axis=0) @ np.arange(marginals.shape[1])


def test_theorem_1_is_uniform_up_to_twice_a_devices_share():
    first, second = theorems(Contest([2, 3, 4], 10, 10))
    assert first.applies and not second.applies
    assert first.value == 0
    assert (first.marginals[0] > 0).sum(axis=1).tolist() == [5, 7, 9]
    assert first.marginals[1][0, :5] == pytest.approx(0.2)


def test_theorem_2_overspends():
    second = theorems(Contest([1] * 20, 1000, 300))[1]
    assert second.applies
    assert second.value == pytest.approx(0.7)
    assert [spent(side) for side in second.marginals] == pytest.approx([1010, 303])


def test_corollary_2_is_an_approximation_for_either_stronger_side():
    for game, sign in ((Contest([1] * 5, 20, 15), 1), (Contest([1] * 5, 15, 20), -1)):
        assert theorems(game)[1].value == sign * 0.25
        assert solve_game(game).value == pytest.approx(sign * 11 / 45, abs=1e-6)


@pytest.mark.parametrize(
    ("game", "which", "condition"),
    [
        (Contest([1, 1, 1], 5, 4), 0, "equal budgets"),
        (Contest([2, 1, 1], 5, 5), 0, "less data"),
        (Contest([1, 1, 2], 5, 4), 1, "equal data"),
        (Contest([1] * 10, 1000, 100), 1, "2/D"),
        (Contest([1] * 10, 4, 3), 1, "D/2"),
    ],
)
def test_conditions(game, which, condition):
    (unmet,) = theorems(game)[which].unmet
    assert condition in unmet


@pytest.mark.parametrize(
    "game",
    [
        Contest([1] * 20, 1000, 300),
        Contest([1] * 9, 2, 2),
        Contest([1] * 9, 5, 2),
        Contest([1] * 3, 0, 0),
    ],
)
def test_the_playable_version_spends_the_budget(game):
    theorem = next(each for each in theorems(game) if each.applies)
    draws = np.random.default_rng(0)
    for marginals, cpus in zip(theorem.marginals, (game.cpus, game.opponent_cpus), strict=True):
        strategy = within_budget(marginals, cpus)
        assert {strategy.sample(draws).sum() for _ in range(50)} == {cpus}
        assert spent(strategy.marginals) == pytest.approx(cpus)


def test_the_playable_version_stays_near_the_printed_marginals():
    printed = theorems(Contest([1] * 20, 1000, 300))[1].marginals[0]
    assert np.abs(within_budget(printed, 1000).marginals - printed).sum(axis=1).max() < 0.02
