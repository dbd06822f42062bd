from itertools import product

import numpy as np
import pytest

from aptabm.theory.planning import knapsack


@pytest.mark.parametrize("is_cramped", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_the_choice_and_its_bound_hold_the_best_of_all_choices(seed, is_cramped, monkeypatch):
    if is_cramped:
        monkeypatch.setattr(knapsack, "_DOUBTFUL", 4)
        monkeypatch.setattr(knapsack, "_STATES", 2)
    draws, rows = np.random.default_rng(seed), np.arange(6)
    risks, rates = draws.random((6, 3)), np.sort(draws.random((6, 3)))
    budget = rates[:, 0].sum() + draws.random()
    choices = np.array(list(product(range(3), repeat=6)))
    best = risks[rows, choices].sum(axis=1)[rates[rows, choices].sum(axis=1) <= budget].min()
    choice, lower = knapsack.best_choices(risks, rates, budget)
    assert rates[rows, choice].sum() <= budget and lower <= best + 1e-12
    assert is_cramped or (risks[rows, choice].sum(), lower) == pytest.approx((best, best))


def test_equal_devices_share_out_the_budget():
    risks, rates = np.tile([3.0, 1, 0.9], (1000, 1)), np.tile([1.0, 2, 4], (1000, 1))
    assert np.bincount(knapsack.best_choices(risks, rates, 1300)[0]).tolist() == [700, 300]
