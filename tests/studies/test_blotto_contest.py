import dataclasses
import json

import numpy as np
import pytest

import aptabm
from aptabm.scenario.registry import BUILT_IN
from aptabm.studies.solve.blotto import solve_blotto
from aptabm.studies.steady_rounds import expected_protection, fixed_split
from aptabm.studies.validate.blotto import blotto_checks


def contest(data, defender, attacker, **keys):
    """Each side is (cpus, strategy)."""
    sides = {
        name: {"cpus": cpus, "strategy": strategy}
        for name, (cpus, strategy) in (("defender", defender), ("attacker", attacker))
    }
    devices = [{"id": f"d{row}", "data": amount} for row, amount in enumerate(data)]
    return aptabm.Scenario(devices=devices, blotto=sides, **{"replications": 8} | keys)


@pytest.mark.parametrize(
    ("data", "cpus", "opposed", "value"),
    [
        ([1, 1, 1], 0, 0, 0.0),
        ([1, 2, 3, 4], 2, 0, 0.7),
        ([1, 2, 3, 4], 0, 2, -0.7),
        ([7], 5, 4, 1.0),
        ([7], 4, 4, 0.0),
        ([0, 1, 2, 2], 8, 6, 0.228571429),
        ([1, 1, 1, 1], 6, 9, -0.3125),
    ],
)
def test_equilibrium_play_earns_the_value(data, cpus, opposed, value):
    scenario = contest(data, (cpus, "equilibrium"), (opposed, "equilibrium"), replications=20)
    result = aptabm.run(scenario)
    assert expected_protection(scenario) == pytest.approx(value, abs=1e-6)
    assert result.rounds.value == pytest.approx(value, abs=1e-6)
    for metric, exact in {
        "protection_level": value,
        "data_at_risk": (1 - value) / 2,
        "defender_utility": value * sum(data),
        "attacker_utility": -value * sum(data),
    }.items():
        estimate = result.estimates[metric]
        assert estimate.mean == pytest.approx(exact, abs=4.5 * estimate.stderr + 1e-6)
    spent = result.allocations.groupby("round")[["defender_cpus", "attacker_cpus"]].sum()
    assert spent.drop_duplicates().to_numpy().tolist() == [[cpus, opposed]]


def test_the_timeline_shows_who_put_more_cpus_on_a_device():
    result = aptabm.run(contest([1, 2, 3], (7, "random"), (6, "random"), horizon=30))
    held = result.intervals.query("holder == 'attacker'")
    for row in result.allocations.query("defender_cpus != attacker_cpus").itertuples():
        covering = (held.device == row.device) & (held.start <= row.time) & (row.time < held.end)
        assert covering.any() == (row.attacker_cpus > row.defender_cpus)


def test_both_engines_play_the_same_contest():
    scenario = contest([1, 2, 2], (7, "phc"), (6, "hedge"), horizon=40, replications=3)
    simpy, compiled = (aptabm.run(scenario, engine) for engine in ("simpy", "compiled"))
    assert simpy.estimates == compiled.estimates
    assert simpy.allocations.equals(compiled.allocations)
    assert simpy.intervals.equals(compiled.intervals)


@pytest.mark.parametrize(
    ("data", "cpus", "message"),
    [([1, 2], -1, "cpus"), ([1, 2], 2.5, "cpus: .*whole"), ([0, 0], 3, "0 data")],
)
def test_impossible_contests_are_refused(data, cpus, message):
    with pytest.raises(aptabm.InputError, match=message):
        aptabm.run(contest(data, (cpus, "random"), (3, "random")))


@pytest.mark.parametrize("name", BUILT_IN["allocator"])
def test_every_strategy_meets_its_exact_expectation(name):
    attacker = "phc" if name == "best_response" else "best_response"
    # The warmup and horizon cut rounds short, which counts for time but not for R.
    scenario = contest([2, 3, 4], (8, name), (8, attacker), warmup=2.5, horizon=40.25)
    checks, skipped = blotto_checks(scenario, aptabm.run(scenario))
    assert not skipped
    assert [check.agrees for check in checks] == [True] * 5


def test_the_checks_standard_errors_are_true_to_size():
    scores = []
    for seed in range(60):
        scenario = contest([1, 2], (4, "hedge"), (4, "phc"), horizon=40, replications=1, seed=seed)
        checks = blotto_checks(scenario, aptabm.run(scenario))[0]
        scores.append([(each.simulated - each.theory) / each.stderr for each in checks])
    assert np.std(scores, axis=0) == pytest.approx(1, abs=4 / np.sqrt(2 * 60))


def test_a_wrong_result_fails_the_check():
    scenario = contest([1, 2, 3], (9, "random"), (6, "random"), replications=20)
    result = aptabm.run(scenario)
    right = result.estimates["protection_level"]
    wrong = {"protection_level": right._replace(mean=right.mean + 10 * right.stderr)}
    checks, _ = blotto_checks(
        scenario, dataclasses.replace(result, estimates=result.estimates | wrong)
    )
    assert [check.agrees for check in checks] == [False, True, True, True, True]


def test_a_strategy_without_marginals_runs_but_cannot_be_checked():
    class FirstDevice:
        def allocate(self, seen, draws):
            return [seen.cpus, 0]

    scenario = contest([3, 1], (4, FirstDevice()), (2, "fixed"))
    assert aptabm.run(scenario).estimates["protection_level"].mean == 0.5
    checks, skipped = blotto_checks(scenario, aptabm.run(scenario))
    assert not checks and "FirstDevice" in skipped[0].reason
    assert expected_protection(scenario) is None


def test_only_steady_strategies_have_an_expectation_or_a_fixed_split():
    steady = contest([1, 3], (4, "proportional"), (2, "best_response"))
    assert [split.tolist() for split in fixed_split(steady)] == [[1, 3], [2, 0]]
    assert expected_protection(steady) == 0.5
    assert fixed_split(contest([1, 3], (4, "random"), (2, "fixed"))) is None
    assert expected_protection(contest([1, 3], (4, "greedy"), (2, "fixed"))) is None


def test_a_solution_sets_the_theorems_beside_the_exact_value():
    solution = solve_blotto(contest([1] * 5, (20, "random"), (15, "random")))
    answer = json.loads(json.dumps(solution.to_json(), allow_nan=False))
    assert answer["certified"]
    assert [answer[key] for key in ("lower", "value", "upper")] == pytest.approx([11 / 45] * 3)
    assert sum(answer["marginals"]["attacker"]["d4"]) == pytest.approx(1)
    first, second = answer["theorems"]
    assert first["unmet"] == ["equal budgets"] and first["value"] is None
    assert second["error"] == pytest.approx(0.25 - 11 / 45)
    assert second["mean_cpus"]["defender"] == pytest.approx(22.5)
    assert solution.devices["attacker_cpus"].tolist() == pytest.approx([3] * 5)
    assert "0.244444" in str(solution) and "Theorem 2 gives 0.250000" in str(solution)


def test_a_solver_out_of_time_says_so():
    scenario = contest(range(2, 22), (1000, "equilibrium"), (75, "equilibrium"), horizon=3)
    scenario = scenario.with_settings({"blotto.time_limit": 0.001})
    solution, result = solve_blotto(scenario), aptabm.run(scenario)
    assert solution.lower < solution.upper and not solution.to_json()["certified"]
    assert "NOT certified" in str(solution)
    assert any("time_limit" in note for note in result.notes)
    assert result.rounds.value is None


def test_solving_needs_blotto_rounds():
    with pytest.raises(aptabm.InputError, match="no `blotto`"):
        solve_blotto("quickstart")
