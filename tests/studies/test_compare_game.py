import numpy as np
import pytest

from aptabm import InputError, Scenario, compare
from aptabm.studies.compare.game import equilibria
from tests.studies.test_compare import BASE, SIDES

INTERVALS = [{"scan_interval": x, "label": str(x)} for x in (0.5, 1)]
WAITS = [{"attack_wait": y, "label": str(y)} for y in (0, "never")]


def inspection(duration, **keys):
    costs = {"interval_gain": 0.3, "attack_cost": 0.3, "attack_duration": duration}
    keys |= {"devices": 1, "horizon": 20, "attacker": {"sees": "every_scan"}}
    return compare(Scenario(defaults=costs, **keys), INTERVALS, WAITS)


def test_a_table_without_chance_has_the_exact_mixed_equilibrium():
    # Attacks hold 0.2 and 0.6 of a cycle, so the defender gets [[0.95, 1.15], [0.7, 1.3]].
    result = inspection(0.4, replications=2)
    [found] = result.equilibria
    assert found["defender"] == pytest.approx({"0.5": 0.75, "1": 0.25})
    assert found["attacker"] == pytest.approx({"0": 0.375, "never": 0.625})
    assert found["doubt"] == {"defender": 0, "attacker": 0}
    assert "plays 0.5 (75.0%) or 1 (25.0%)" in result.details[0]
    assert result.to_json()["equilibria"] == [found]


def test_the_doubt_covers_what_a_switch_truly_gains_and_shrinks():
    held = np.array([0.5 * 0.6 + 0.5 * 0, 0.5 * 0.8 + 0.5 * 0.4])
    defender = np.c_[1 - held, [1, 1]] + 0.3 * np.array([[0.5], [1]])
    attacker = np.c_[held - 0.45, [0, 0]]
    costs = {"interval_gain": 0.3, "attack_cost": 0.45, "attack_duration": {"samples": [0.2, 0.6]}}
    base = Scenario(devices=1, horizon=20, defaults=costs, attacker={"sees": "every_scan"})

    def solved(**keys):
        [found] = compare(base.replace(**keys), INTERVALS, WAITS).equilibria
        p, q = (np.array([*found[side].values()]) for side in ("defender", "attacker"))
        gains = max(defender @ q) - p @ defender @ q, max(p @ attacker) - p @ attacker @ q
        return np.array([*found["doubt"].values()]), gains

    few = [solved(seed=seed, replications=10) for seed in range(40)]
    assert np.mean([(doubt >= gains).all() for doubt, gains in few]) >= 0.9
    assert (5 * solved(replications=1000)[0] < np.mean([doubt for doubt, _ in few], axis=0)).all()


def test_every_pure_equilibrium_is_found_and_the_firmest_comes_first():
    payoffs = np.array([[[1.0, 0], [0, 5]]] * 2)
    bounds = payoffs.reshape(2, 4, 1) - payoffs.reshape(2, 1, 4) + 2 * (1 - np.eye(4))
    found = equilibria(["ab", "xy"], payoffs, bounds)
    assert [(row["defender"]["b"], row["attacker"]["y"]) for row in found] == [(1, 1), (0, 0)]
    assert [row["doubt"]["attacker"] for row in found] == [0, 1]


def test_flipit_is_solved_for_its_benefits():
    prices = {"scan_price": 1, "launch_price": 1.5, "attack_duration": 0, "attack_wait": 1}
    flipit = BASE.replace(devices=1, horizon=90, defaults=prices, attacker={"sees": "nothing"})
    waits = [{"attack_wait": y, "label": str(y)} for y in (1, 4.5)]
    result = compare(flipit, [{"scan_interval": x, "label": str(x)} for x in (1, 3)], waits)
    [found] = result.equilibria
    assert (found["defender"]["3"], found["attacker"]["4.5"]) == (1, 1)
    assert "`defender_benefit`" in result.details[0] and "no switch gains" in result.details[0]


def test_a_game_says_what_it_cannot_know():
    assert "One replication" in inspection(0.4, replications=1).details[0]
    unscanned = compare(BASE, [{"scan_interval": "never"}, "scheduled"], WAITS)
    assert unscanned.equilibria == [] and "cannot be solved" in unscanned.details[0]


def test_a_contenders_interval_reaches_every_device():
    devices = [{"id": "a", "scan_interval": 5}, {"id": "b", "type": "t"}]
    scenario = BASE.replace(devices=devices, types={"t": {"scan_interval": 4}}, defender="greedy")
    result = compare(scenario, [{"scan_interval": "12h"}, {"scan_interval": 2}])
    assert result.defenders == ("scheduled(scan_interval=12h)", "scheduled(scan_interval=2)")
    assert [row["scan_rate"] for row in result.to_json()["rows"]] == [2, 0.5]
    with pytest.raises(InputError, match=r"scan_interval.*not 'soon'"):
        compare(scenario, [{"scan_interval": "soon"}, "scheduled"])
    with pytest.raises(InputError, match="`attack_wait` can change nothing"):
        compare(BASE, attackers=[{"strategy": "subjective", "attack_wait": 1}])
    with pytest.raises(InputError, match="scan_interval"):
        compare(Scenario(devices=2, blotto=SIDES), INTERVALS)
