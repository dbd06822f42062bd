import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

import aptabm
from aptabm.scenario.registry import BUILT_IN
from aptabm.studies.solve.blotto import solve_blotto
from aptabm.studies.steady_rounds import fixed_split
from aptabm.studies.validate.blotto import blotto_checks


def race(devices, defender, attacker, round=1, **keys):
    """A device is (data, scan interval, mean attack duration), a side (cpus, strategy or split)."""

    def side(cpus, strategy):
        if isinstance(strategy, str):
            return {"cpus": cpus, "strategy": strategy}
        allocation = {f"d{row}": each for row, each in enumerate(strategy)}
        return {"cpus": cpus, "strategy": "fixed", "allocation": allocation}

    listed = [
        {
            "id": f"d{row}",
            "data": data,
            "scan_interval": x,
            "attack_duration": {"exponential": {"mean": z}},
        }
        for row, (data, x, z) in enumerate(devices)
    ]
    blotto = {
        "mode": "race",
        "round": round,
        "defender": side(*defender),
        "attacker": side(*attacker),
    }
    return aptabm.Scenario(devices=listed, blotto=blotto, **keys)


def held(device, defending, attacking):
    """1 − E[min(z/N, x/M)] / (x/M) for an exponential z."""
    if not attacking or not defending:
        return float(attacking > 0)
    ratio = (device[1] / defending) / (device[2] / attacking)
    return 1 + np.expm1(-ratio) / ratio


DEVICES = [(4, 2, 3), (1, 1, 0.5), (2, 4, 1), (0, 1, 1)]


@pytest.mark.parametrize("seed", range(15))
def test_races_agree_with_the_full_matrix(seed):
    draws = np.random.default_rng(seed)
    devices = draws.integers(1, 5, (draws.integers(1, 4), 3)).tolist()
    budgets, data = draws.integers(0, 7, 2).tolist(), [device[0] for device in devices]
    own, opposed = (
        [s for s in itertools.product(range(cpus + 1), repeat=len(devices)) if sum(s) == cpus]
        for cpus in budgets
    )
    risk = [[np.average([*map(held, devices, m, n)], weights=data) for m in own] for n in opposed]
    # Scaled chances: the largest Σp with (risk + 1)·p ≤ 1 is 1 / (the game's risk + 1).
    least = -1 / linprog(-np.ones(len(own)), np.add(risk, 1), np.ones(len(opposed))).fun - 1
    solution = solve_blotto(race(devices, (budgets[0], "random"), (budgets[1], "random")))
    assert solution.certified and not solution.theorems
    assert solution.value == pytest.approx(1 - 2 * least, abs=1e-6)


def test_a_fixed_split_runs_at_the_closed_form():
    defending, attacking = [4, 0, 2, 1], [3, 2, 0, 1]
    scenario = race(DEVICES, (7, defending), (6, attacking), round=7, warmup=10, horizon=210)
    assert [split.tolist() for split in fixed_split(scenario)] == [defending, attacking]
    result = aptabm.run(scenario)
    shares = [*map(held, DEVICES, defending, attacking)]
    risk = result.estimates["data_at_risk"]
    assert risk.mean == pytest.approx(
        np.average(shares, weights=[4, 1, 2, 0]), abs=4.5 * risk.stderr
    )
    assert result.devices["time_compromised"].tolist()[1:3] == [1, 0]
    assert result.devices.loc["d0", "mean_interval"] == 0.5
    assert "protection_level" not in result.metrics.index
    assert not blotto_checks(scenario, result)[0]


def test_with_long_rounds_equilibrium_play_earns_the_value():
    scenario = race(
        DEVICES, (4, "equilibrium"), (5, "equilibrium"), round=1000, horizon=20_000, replications=5
    )
    risk = aptabm.run(scenario).estimates["data_at_risk"]
    carried_over = 4 / 1000  # the longest scan interval, as a share of a round
    expected = (1 - solve_blotto(scenario).value) / 2
    assert risk.mean == pytest.approx(expected, abs=5 * risk.stderr + carried_over)


@pytest.mark.parametrize("name", sorted(BUILT_IN["allocator"].keys() - {"theorem"}))
def test_both_engines_run_the_same_race(name):
    scenario = race(DEVICES, (5, name), (7, "hedge"), round=0.7, horizon=15, replications=2)
    simpy, compiled = (aptabm.run(scenario, engine) for engine in ("simpy", "compiled"))
    assert simpy.estimates == compiled.estimates
    assert simpy.intervals.equals(compiled.intervals)


@pytest.mark.parametrize(("cpus", "opposed", "risk"), [(0, 0, 0), (3, 0, 0), (0, 3, 1)])
def test_a_side_without_cpus_does_nothing(cpus, opposed, risk):
    scenario = race(
        [(1, 1, 0.1)], (cpus, "equilibrium"), (opposed, "equilibrium"), warmup=5, horizon=9
    )
    assert aptabm.run(scenario).estimates["data_at_risk"].mean == risk
    assert solve_blotto(scenario).value == 1 - 2 * risk


def test_a_changed_race_gets_new_payoffs():
    values = [solve_blotto(race([(1, 1, z)], (2, "fixed"), (3, "fixed"))).value for z in (1, 2)]
    assert values == pytest.approx([1 - 2 * held((1, 1, z), 2, 3) for z in (1, 2)])


def test_only_strategies_that_score_splits_need_a_closed_form():
    hops = {"network": {"edges": [["d0", "d1"]], "hop_rate": 1}, "horizon": 20, "replications": 2}
    assert aptabm.run(race(DEVICES, (5, "random"), (5, "proportional"), **hops)).counts["hops"] > 0
    for name in ("greedy", "phc", "hedge", "best_response", "equilibrium"):
        with pytest.raises(aptabm.InputError, match=r"^blotto: .*no closed form"):
            aptabm.run(race(DEVICES, (5, name), (5, "fixed"), **hops))


def test_the_theorems_do_not_cover_a_race():
    with pytest.raises(aptabm.InputError, match="about a contest"):
        aptabm.run(race(DEVICES, (5, "theorem"), (5, "fixed")))


def test_a_race_whose_tables_would_not_fit_is_refused():
    with pytest.raises(aptabm.InputError, match="limit is 4 GB"):
        solve_blotto(race(DEVICES, (20_000, "fixed"), (20_000, "fixed")))
