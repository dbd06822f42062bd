"""The planner, against general optimisers and the package's other closed forms."""

import numpy as np
import pytest
from scipy.optimize import minimize

from aptabm import Scenario
from aptabm.theory.planning.exposure import Exposure
from aptabm.theory.planning.schedule import best_schedule
from aptabm.theory.predict import predict

DURATIONS = [
    0.7,
    {"exponential": {"mean": 1.5}},
    {"lognormal": {"median": 0.5, "sigma": 2}},
    {"gamma": {"shape": 6, "scale": 0.2}},
    {"weibull": {"shape": 0.5, "scale": 1}},
    {"uniform": {"low": 0.5, "high": 2}},
    {"discrete": {"values": [0, 0.4, 3, "never"], "probs": [0.1, 0.4, 0.3, 0.2]}},
]
SCANNERS = [
    {},
    {"detection": 0.6, "scan_downtime": 0.1},
    {"detection": 0.5, "early_detection": 1},
    {"detection": 0.9, "early_detection": 0.3},
    {"restore_downtime": 0.8},
]


def fleet_of(devices):
    return Scenario(devices=[{"id": f"d{row}", **each} for row, each in enumerate(devices)]).fleet


def random_fleet(seed, count, scanners):
    draws = np.random.default_rng(seed)
    return fleet_of(
        {
            "data": draws.lognormal(),
            "attack_duration": DURATIONS[draws.integers(len(DURATIONS))],
            **scanners[draws.integers(len(scanners))],
        }
        for _ in range(count)
    )


def exhaustive(fleet, budget, least, steps=1500):
    """The least risk when the budget is spent in whole steps, by dynamic programming."""
    exposure, weights = Exposure.of(fleet), fleet.data / fleet.data.sum()
    rates = least + np.linspace(0, budget - least * len(fleet), steps + 1)
    best, spent = np.zeros(steps + 1), np.arange(steps + 1)
    left = spent[:, None] - spent
    for row, weight in enumerate(weights):
        risk = weight * exposure.sample(np.full(steps + 1, row), rates).share
        best = np.where(left >= 0, best[left] + risk, np.inf).min(axis=1)
    return best[-1]


def planned(fleet, budget, least=0.0):
    found = best_schedule(Exposure.of(fleet), fleet.data, budget, least)
    assert found.rates.sum() <= budget * (1 + 1e-12) and found.rates.min() >= least
    shares = Exposure.of(fleet).shares(found.rates)
    assert found.risk == pytest.approx(np.average(shares, weights=fleet.data), abs=1e-12)
    return found


@pytest.mark.parametrize("scanner", SCANNERS)
def test_shares_are_those_of_the_general_closed_form(scanner):
    devices = [{"id": str(row), "attack_duration": z} for row, z in enumerate(DURATIONS)]
    scenario = Scenario(devices=devices, defaults={"scan_interval": 0.6, **scanner})
    shares = Exposure.of(scenario.fleet).shares(np.full(len(devices), 1 / 0.6))
    assert shares == pytest.approx(predict(scenario).devices["time_compromised"], abs=1e-12)


@pytest.mark.parametrize("scanner", [*SCANNERS, {"early_detection": 0}, {"detection": 0}])
def test_the_bounds_between_samples_lie_under_the_share(scanner):
    exposure = Exposure.of(fleet_of({"attack_duration": z, **scanner} for z in DURATIONS))
    rates, mix = np.array([0, 0.1, 0.5, 0.6, 1.4, 1.5, 3, 9]), np.linspace(0.001, 1, 40)[:, None]
    for row in range(len(DURATIONS)):
        near, far = (end[:-1] for end in exposure.sample(np.full(8, row), rates).floors())
        between = rates[:-1] + mix * np.diff(rates)
        shares = exposure.sample(np.full(between.size, row), between.ravel()).share
        assert (shares >= (near + mix * (far - near)).ravel() - 1e-9).all()


@pytest.mark.parametrize("seed", range(6))
def test_it_matches_slsqp_on_smooth_fleets(seed):
    draws = np.random.default_rng(seed)
    data, means, budget = draws.lognormal(size=6), draws.lognormal(size=6), 6 * draws.lognormal()
    least = budget / 20 * (seed % 2)
    general = minimize(
        lambda rates: data @ (1 + means * rates * np.expm1(-1 / (means * rates))) / data.sum(),
        np.full(6, budget / 6),
        method="SLSQP",
        bounds=[(max(least, 1e-12), None)] * 6,
        constraints={"type": "eq", "fun": lambda rates: rates.sum() - budget},
        tol=1e-13,
    )
    pairs = zip(data, means, strict=True)
    fleet = fleet_of({"data": b, "attack_duration": {"exponential": {"mean": z}}} for b, z in pairs)
    found = planned(fleet, budget, least)
    assert found.lower - 1e-9 <= general.fun == pytest.approx(found.risk, abs=1e-6)
    assert found.risk - found.lower <= 1e-7


@pytest.mark.parametrize("seed", range(12))
def test_no_exhaustive_search_beats_it_where_shares_are_not_convex(seed):
    fleet, budget = random_fleet(seed, 4, SCANNERS), (1.5, 4, 9)[seed % 3]
    least = 0.2 * (seed % 2)
    found, general = planned(fleet, budget, least), exhaustive(fleet, budget, least)
    assert found.lower <= general + 1e-12
    assert found.risk <= general + 1e-5
    assert found.risk - found.lower <= 1e-4


def test_equal_devices_get_unequal_rates_where_only_a_full_rate_protects():
    fleet = fleet_of([{"attack_duration": 1, "detection": 0.2, "early_detection": 1}] * 30)
    found = planned(fleet, 12.5)
    assert np.isclose(found.rates, 1).sum() == 12
    assert found.risk == pytest.approx((18 - 0.2 * 0.5) / 30)
    assert found.risk - found.lower <= 1e-5


def test_equal_devices_get_equal_rates_where_nothing_is_lost():
    assert planned(fleet_of([{"attack_duration": 1}] * 3), 2).rates == pytest.approx([2 / 3] * 3)


def test_scans_that_can_gain_nothing_are_not_spent():
    durations = [(1, 2), (1, 4), (1, "never"), (1, 0), (0, 1)]
    fleet = fleet_of({"data": data, "attack_duration": z} for data, z in durations)
    found = planned(fleet, 100)
    assert found.rates.tolist() == [0.5, 0.25, 0, 0, 0]
    assert found.risk == 0.25


def test_a_budget_that_only_just_allows_the_longest_interval_is_spread_evenly():
    found = planned(random_fleet(0, 3, SCANNERS), 0.3, 0.1)
    assert found.rates == pytest.approx([0.1] * 3)
    assert found.lower == pytest.approx(found.risk)


@pytest.mark.parametrize(("scanners", "gap"), [(SCANNERS[:2], 1e-7), (SCANNERS, 1e-3)])
def test_a_large_fleet_is_certified_too(scanners, gap):
    found = planned(random_fleet(1, 1000, scanners), 700, 0.01)
    assert 0 <= found.risk - found.lower <= gap
