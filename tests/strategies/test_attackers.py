"""Attackers who aim and learn, and what each player can know."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import aptabm
from aptabm import InputError, Scenario, StrategyError
from aptabm.strategies.players import Players

PATH = [["a", "b"], ["b", "c"]]


def office(edges=PATH, data=(1, 1, 9), **keys):
    usual = {
        "devices": [{"id": id_, "data": each} for id_, each in zip("abcde", data, strict=False)],
        "defaults": {"attack_duration": 1, "scan_interval": 10, "launch_price": 2},
        "network": {"edges": edges},
        "entry": ["a"],
        "attacker": "targeted",
        "defender": {"phase": "zero"},
        "horizon": 10,
        "replications": 1,
    }
    return Scenario(**usual | keys)


def moves(scenario, event="launch"):
    events = aptabm.run(scenario, "simpy").events
    chosen = events[events.event == event]
    return " ".join(f"{row.device}{row.time:g}" for row in chosen.itertuples())


def test_aimed_launches_take_their_time_are_paid_for_and_can_be_caught():
    assert moves(office()) == "a0 b1 c2" and moves(office(), "breach") == "a1 b2 c3"
    benefit = aptabm.run(office(), "simpy").estimates["attacker_benefit"].mean
    assert benefit == pytest.approx((9 + 8 + 9 * 7 - 3 * 2) / 10)
    assert moves(office(script=[{"at": 2.5, "devices": "c", "do": "scan"}]), "breach") == "a1 b2"


def test_targeted_heads_for_the_most_data_by_the_shortest_open_path():
    ring, data = [*PATH, ["c", "d"], ["a", "e"]], (1, 2, 1, 9, 1)
    # From d, it goes for b, through c. From c, b is next.
    assert moves(office([*ring, ["e", "d"]], data)) == "a0 e1 d2 c3 b4"
    # From d, the way back to e is held all along.
    assert moves(office([*ring, ["e", "d", 0]], data)) == "a0 b1 c2 d3 e4"
    one_way = {"edges": [["b", "a"], ["b", "c"]], "directed": True}
    assert moves(office(network=one_way)) == "a0"


def test_only_a_links_own_rate_of_zero_closes_it():
    def at(time, rate):
        return [{"at": time, "links": [["b", "c"]], "set": {"hop_rate": rate}}]

    closed = [["a", "b"], ["b", "c", 0]]
    assert moves(office(network={"edges": PATH, "hop_rate": 0})) == "a0 b1 c2"
    assert moves(office(closed)) == moves(office(script=at(1.5, 0))) == "a0 b1"
    assert moves(office(closed, script=at(1.5, 1e-9))) == "a0 b1 c2"
    assert office(closed).digest != office().digest


def test_a_launch_at_an_offline_device_waits_for_it():
    script = [{"at": 0.5, "devices": "b", "set": {"scan_downtime": 2}, "do": "scan"}]
    assert moves(office(script=script)) == "a0 b2.5 c3.5"


class Leaper:
    def next_wait(self, seen, draws):
        return 0

    def on_breach(self, seen, draws):
        seen.request_launch("c")


def test_a_launch_with_no_way_in_is_paid_for_and_noted():
    result = aptabm.run(office(attacker=Leaper))
    assert result.devices.loc["c", ["launches", "breaches"]].tolist() == [1, 0]
    assert any(re.match("50.*% of the launches .* no attack", note) for note in result.notes)
    assert moves(office(attacker=Leaper, entry=["a", "c"]), "breach") == "a1 c1"


@pytest.mark.parametrize("attacker", ["targeted", Leaper])
def test_whatever_can_be_aimed_at_needs_a_duration(attacker):
    keys = {"defaults": {}, "overrides": {"a": {"attack_duration": 1}}}
    with pytest.raises(InputError, match=r"attack_duration: .* can aim, and device 'b' has none"):
        office(attacker=attacker, **keys)
    office([["a", "b", 0], ["b", "c", 0]], attacker=attacker, **keys)


def aim_at_b(seen):
    seen.request_launch("b")


def test_aiming_from_outside_the_class_must_be_declared():
    class Sly:
        def next_wait(self, seen, draws):
            return 0

        def on_breach(self, seen, draws):
            aim_at_b(seen)

    with pytest.raises(StrategyError, match="declare `aims = True`"):
        aptabm.run(office(attacker=Sly))
    with pytest.raises(InputError, match="declare `aims = True`"):
        aptabm.run(office(attacker=Sly), "compiled")
    Sly.aims = True
    assert moves(office(attacker=Sly), "breach") == "a1 b2"


def test_no_closed_form_or_certificate_stands_beside_aiming():
    scenario = office(defaults={"attack_duration": 0.25}, replications=4)
    assert aptabm.run(scenario, "simpy").estimates["data_at_risk"].theory is None
    assert "attacker.strategy" in aptabm.solve(scenario).set_aside
    for worst_case in False, True:
        assert aptabm.plan(scenario, engine="simpy", worst_case=worst_case).lower_bound is None


def test_the_horizon_and_the_interval_allow_for_what_aiming_reaches():
    defaults = {"attack_duration": {"exponential": {"mean": 30}}}
    rare = office(data=(0, 0, 9), defaults=defaults, replications=10, defender={"phase": "random"})
    found = aptabm.run(rare, "simpy").estimates["data_at_risk"]
    assert found.mean == 0 < found.ci_high

    defaults = {"attack_duration": 300, "scan_interval": 1, "early_detection": 0}
    slow = office(defaults=defaults, overrides={"a": {"attack_duration": 0}}, horizon=None)
    assert slow.warmup > 600 > slow.replace(attacker=None).warmup


@pytest.mark.parametrize("wait", [2, 6])
def test_a_launch_on_a_scans_instant_gains_nothing_unless_scans_are_seen(wait):
    def held(sees, wait):
        device = {"scan_interval": 2, "attack_wait": wait, "attack_duration": 0, "launch_price": 3}
        players = {"attacker": {"sees": sees, "phase": "zero"}, "defender": {"phase": "zero"}}
        scenario = Scenario(devices=1, defaults=device, warmup=12, horizon=24, **players)
        found = aptabm.run(scenario).estimates["attacker_benefit"]
        assert sees == "nothing" or found.theory == pytest.approx(found.mean)
        return found.mean

    assert held("last_scan", wait) == held("nothing", wait) == pytest.approx(-3 / wait)
    assert held("evictions", wait - 2) == pytest.approx(-1 / wait)


def test_allocators_see_the_links():
    class ByLinks:
        def allocate(self, seen, draws):
            return np.bincount(seen.links.ravel())

    sides = {
        "defender": {"cpus": 4, "strategy": ByLinks},
        "attacker": {"cpus": 1, "strategy": "random"},
    }
    scenario = Scenario(network={"edges": PATH}, blotto=sides, horizon=1, replications=1)
    assert aptabm.run(scenario).rounds.defender.tolist() == [[1, 2, 1]]


def shown(side, defaults, **keys):
    """All that one side is shown, while it plays the same moves."""
    record = []

    class Watcher:
        def next_interval(self, seen, draws):
            record.append(repr([each for each in seen if not callable(each)]))
            return 3

        next_wait = next_interval

    class Listener(Watcher):
        on_breach = Watcher.next_interval

    if side != "defender":
        strategy = Watcher if side == "nothing" else Listener
        keys["attacker"] = {"strategy": strategy, "sees": side, "phase": "zero"}
    keys["defender"] = {"phase": "zero"} | ({"strategy": Watcher} if side == "defender" else {})
    usual = {"devices": 1, "horizon": 14, "replications": 1}
    defaults = {"attack_duration": 2, "scan_interval": 7, "max_interval": 9} | defaults
    aptabm.run(Scenario(defaults=defaults, **usual | keys))
    return record


def scan_at(time):
    return {"script": [{"at": time, "do": "scan"}, {"at": 7, "do": "scan"}]}


UNIFORM = {"scan_interval": {"uniform": {"low": 15, "high": 25}}}


@pytest.mark.parametrize(
    ("side", "one", "other"),
    [
        # A breach or an attack that the scans miss, or none at all.
        ("defender", ({"detection": 0}, {}), ({"detection": 0, "attack_wait": "never"}, {})),
        (
            "defender",
            ({"early_detection": 0, "attack_duration": 99}, {}),
            ({"attack_wait": 99}, {}),
        ),
        # When the scans come, and whether attacks succeed.
        ("nothing", ({}, {}), ({"scan_interval": 1.1}, {})),
        ("nothing", ({}, {}), ({"attack_duration": "never"}, {})),
        # A scan that finds nothing, and one that misses.
        ("evictions", ({}, {}), ({}, scan_at(1))),
        ("evictions", ({"detection": 0}, {}), ({"detection": 0}, scan_at(6))),
        # A scan between a launch and its breach, and one before the last.
        (
            "last_scan",
            ({"early_detection": 0}, {"horizon": 5.5}),
            ({"early_detection": 0}, scan_at(4) | {"horizon": 5.5}),
        ),
        (
            "last_scan",
            ({}, scan_at(2)),
            ({}, {"script": [{"at": 1, "do": "scan"}, *scan_at(2)["script"]]}),
        ),
        # The interval under way, and how long an attack that was stopped would have taken.
        ("every_scan", (UNIFORM, {}), (UNIFORM, {"seed": 1})),
        ("every_scan", ({"attack_duration": 5}, {}), ({"attack_duration": 50}, {})),
    ],
)
def test_changing_what_a_player_cannot_know_changes_nothing_that_it_sees(side, one, other):
    first, second = (shown(side, defaults, **keys) for defaults, keys in (one, other))
    assert first == second != []


@pytest.mark.parametrize("side", ["defender", "every_scan", "evictions", "last_scan"])
def test_changing_what_a_player_can_know_changes_what_it_sees(side):
    assert shown(side, {}) != shown(side, {"attack_duration": 1})


@pytest.fixture(scope="module")
def documented():
    """The classes of the manual."""
    page = (Path(__file__).parents[2] / "docs" / "strategies.md").read_text()
    names = {"math": math, "np": np}
    for code in re.findall(r"^class .*?\n\n\n", page, re.MULTILINE | re.DOTALL):
        exec(code.partition("```")[0], names)
    return names


def flipit(attacker, interval, **keys):
    device = {"scan_interval": interval, "attack_duration": 0, "launch_price": 10}
    scenario = Scenario(devices=1, defaults=device, attacker=attacker, **keys)
    assert Players(scenario).refusal is None
    return aptabm.run(scenario, "simpy")


def test_the_worm_compiles_and_goes_everywhere(documented):
    scenario = office(attacker=documented["Worm"])
    assert Players(scenario).refusal is None and moves(scenario, "breach") == "a1 b2 c3"


def test_the_greedy_attacker_earns_what_flipit_says(documented):
    best = minimize_scalar(lambda z: (100 * math.expm1(-z / 100) + 10) / z, bounds=(1, 500))
    assert -best.fun == pytest.approx(0.5875, abs=5e-5)
    scans = {"exponential": {"mean": 100}}
    result = flipit(documented["Greedy"], scans, warmup=1000, horizon=30_000, replications=20)
    found, launches = result.estimates["attacker_benefit"], result.events.query("event == 'launch'")
    assert found.mean == pytest.approx(-best.fun, abs=4 * found.stderr)
    assert np.diff(launches.time) == pytest.approx(best.x, abs=0.5)


def test_the_q_learner_comes_near_the_best_last_move_benefit(documented):
    result = flipit(documented["QLearner"], 100, warmup=5e6, horizon=6e6, replications=1)
    assert 0.95 * (1 - 10 / 100) < result.estimates["attacker_benefit"].mean < 0.9
