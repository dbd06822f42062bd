"""The mean-field optimum, against optima found in other ways."""

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import minimize

from aptabm import Scenario
from aptabm.theory.planning.exposure import Exposure
from aptabm.theory.planning.meanfield import MeanField
from aptabm.theory.planning.schedule import best_schedule

DATA = np.random.default_rng(0).lognormal(0, 1, 12)
DEVICES = [{"id": f"d{row}", "data": data} for row, data in enumerate(DATA)]
LEVELS = np.append(0, np.geomspace(0.005, 3, 100))


def test_without_hops_it_nears_the_certified_optimum():
    scenario = Scenario(devices=DEVICES, defaults={"attack_duration": {"exponential": {"mean": 9}}})
    rates, exposure = (
        MeanField(scenario, LEVELS, np.inf).best_rates(3, 1),
        Exposure.of(scenario.fleet),
    )
    best = best_schedule(exposure, DATA, 3).risk
    assert rates.sum() <= 3
    assert np.average(exposure.shares(rates), weights=DATA) == pytest.approx(best, rel=0.02)


@pytest.mark.parametrize("hop_rate", [0.05, 0.15])
def test_with_one_way_hops_it_nears_a_numerical_optimum(hop_rate):
    graph = nx.gnp_random_graph(12, 0.25, seed=0, directed=True)
    edges = [[f"d{a}", f"d{b}"] for a, b in graph.edges]
    scenario = Scenario(
        devices=DEVICES,
        defaults={"attack_duration": 0, "attack_wait": {"exponential": {"mean": 100}}},
        network={"edges": edges, "hop_rate": hop_rate, "directed": True},
    )
    hops = hop_rate * nx.to_numpy_array(graph)

    def risk(weights):
        held, recovery = np.ones(12), 2 * 3 * weights / weights.sum()
        for _ in range(60):
            held = 1 / (1 + recovery / (0.01 + held @ hops))
        return held @ DATA

    best = minimize(lambda logs: risk(np.exp(logs)), np.zeros(12)).fun
    assert risk(MeanField(scenario, LEVELS, np.inf).best_rates(3, 1)) < 1.02 * best
    assert risk(np.ones(12)) > 1.05 * best


def test_a_budget_that_is_more_than_enough_still_goes_where_the_attacks_are():
    scenario = Scenario(
        devices=[{"id": "a"}, {"id": "safe", "count": 2, "attack_wait": "never"}],
        defaults={"attack_duration": 0.5},
        horizon=60,
    )
    model = MeanField(scenario, np.array([0, 1, 2, 3]), 60)
    assert model.best_rates(3, 0.0).tolist() == [2, 0, 0]
