"""Timing strategies and allocators that users write."""

import math
import threading
import traceback
from typing import NamedTuple

import numpy as np
import pytest

import aptabm
from aptabm import InputError, Scenario, StrategyError
from aptabm.strategies.view import Draws, ScanObservation, WaitObservation

RANDOM = {"attack_duration": {"exponential": {"mean": 0.6}}}


def fleet(**keys):
    usual = {"devices": ["a", "b"], "defaults": RANDOM, "horizon": 20, "replications": 3}
    return Scenario(**usual | keys)


class Answers:
    """Plays 1, except on device b from time 3."""

    def __init__(self, answer):
        self.answer = answer

    def next_interval(self, seen, draws):
        return self.answer() if seen.device == "b" and seen.now >= 3 else 1

    next_wait = next_interval


class Drawn:
    def next_interval(self, seen, draws):
        return draws.draw()

    next_wait = next_interval


def watch(scenario, side, gap):
    shown = []

    class Watcher:
        def next_interval(self, seen, draws):
            shown.append(seen)
            return gap

        next_wait = next_interval

    player = {"strategy": Watcher} | ({"sees": side} if side != "defender" else {})
    aptabm.Simulation(scenario.replace(**{"attacker" if "sees" in player else side: player})).run()
    return shown


@pytest.mark.parametrize("side", ["defender", "attacker"])
@pytest.mark.parametrize("answer", [-1, math.nan, None, "6h", True, [1], -math.inf])
def test_an_unplayable_gap_names_the_strategy_device_and_time(side, answer):
    with pytest.raises(StrategyError, match="Answers, on device 'b' at time 3, returned"):
        player = {"strategy": Answers(lambda: answer)}
        aptabm.run(
            fleet(**{side: player | {"sees": "every_scan"} if side == "attacker" else player})
        )


def test_an_exception_is_named_with_its_line_and_keeps_its_traceback():
    pattern = r"Answers, on device 'b' at time 3, raised ZeroDivisionError.*test_own.py, line \d+"
    with pytest.raises(StrategyError, match=pattern) as caught:
        aptabm.run(fleet(defender=Answers(lambda: 1 / 0)))
    assert "lambda: 1 / 0" in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("never", [math.inf, 1e300, 10**400])
def test_an_endless_interval_stops_the_scans(never):
    scans = aptabm.run(fleet(defender=Answers(lambda: never))).devices["scans"]
    assert scans.to_dict() == {"a": 20, "b": 3}


@pytest.mark.parametrize("gap", [0, 1e-30, 1e-9])
def test_a_defender_that_could_never_finish_is_stopped(gap):
    with pytest.raises(StrategyError, match=r"Answers, on device 'b' at time 3.*(never|of 0)"):
        aptabm.run(fleet(defender=Answers(lambda: gap), horizon=100))


@pytest.mark.parametrize("sees", ["last_scan", "nothing"])
def test_an_attacker_that_could_never_finish_is_stopped(sees):
    attacker = {"strategy": Answers(lambda: 0), "sees": sees, "phase": "zero"}
    with pytest.raises(StrategyError, match=r"Answers, on device 'b'.*never finish"):
        aptabm.run(fleet(attacker=attacker, horizon=100))


def test_many_quick_moves_and_waits_of_zero_are_not_taken_for_endless():
    players = {"defender": Answers(lambda: 4e-5), "attacker": Answers(lambda: 0)}
    result = aptabm.run(fleet(**players, horizon=5, replications=1))
    assert result.devices.loc["b", "scans"] == pytest.approx(50_003, abs=2)


def test_drawing_from_the_scenario_equals_the_scheduled_players():
    random_gaps = {"scan_interval": {"uniform": {"low": 1, "high": 2}}, "attack_wait": 0.1}
    scenario = fleet(defaults=RANDOM | random_gaps)
    own = aptabm.run(scenario.replace(defender=Drawn, attacker=Drawn))
    assert own.engine == "simpy"
    assert own.events.equals(aptabm.run(scenario).events)


@pytest.mark.parametrize(
    ("sees", "duration", "held"),
    [("evictions", 0.25, 1.25), ("evictions", 5, 0), ("last_scan", 0.25, 0.25)],
)
def test_the_attacker_is_shown_how_long_it_held_the_device(sees, duration, held):
    device = {"attack_duration": duration, "scan_interval": 2, "launch_price": 3}
    scenario = Scenario(devices=1, defaults=device, defender={"phase": "zero"}, horizon=9)
    shown = watch(scenario, sees, 0.5)
    # Under `last_scan` it chooses at each launch: at 0.5, 1, 1.5, and so on.
    assert shown[0].held_for == 0 and shown[2].held_for == held
    assert {seen.launch_price for seen in shown} == {3}


def test_the_defender_is_shown_what_its_scan_caught():
    scenario = Scenario(
        devices=[{"id": "a", "data": 7}, "b"],
        defaults={"attack_duration": 0.5, "scan_interval": 3, "interval_gain": 0.1},
        network={"edges": [["a", "b"]]},
        horizon=2,
    )
    first, _, second, _ = watch(scenario, "defender", 2)
    assert isinstance(first, ScanObservation)
    assert (first.device, first.data, first.neighbours) == ("a", 7, ("b",))
    assert (first.cycle, first.interval, first.breached) == (0, 3, False)
    assert (second.now, second.interval, second.breached, second.breach_time) == (2, 2, True, 0.5)
    assert second.utility == pytest.approx(0.25 + 0.2)


def test_a_missed_breach_looks_like_a_clean_scan():
    missed = fleet(defaults={"attack_duration": 0.5, "detection": 0})
    clean = fleet(defaults={"attack_duration": 0.5, "attack_wait": "never", "detection": 0})
    assert [seen[5:] for seen in watch(missed, "defender", 1)] == [
        seen[5:] for seen in watch(clean, "defender", 1)
    ]


def test_a_blind_attacker_is_shown_nothing_of_the_scans():
    shown = watch(fleet(), "nothing", 2)
    assert len(shown) > 10 and isinstance(shown[0], WaitObservation)
    assert all(math.isnan(seen.interval) and math.isnan(seen.last_scan) for seen in shown)


def test_a_defender_scans_the_neighbours_of_a_breach_at_once():
    class Tracer:
        def next_interval(self, seen, draws):
            for neighbour in seen.neighbours if seen.breached else ():
                seen.request_scan(neighbour)
            return 2 if seen.device == "a" else math.inf

    scenario = fleet(
        devices=["a", "b", "c", "d"],
        defaults={"attack_duration": 0.5},
        network={"edges": [["a", "b"], ["b", "c"]]},
        horizon=3,
        defender=Tracer,
    )
    scans = aptabm.run(scenario).events.query("event == 'scan'")
    assert list(zip(scans.time, scans.device, strict=True)) == [(2, "a"), (2, "b"), (2, "c")]


def test_a_request_for_an_unknown_device_names_it():
    class Lost:
        def next_interval(self, seen, draws):
            seen.request_scan("bb")

    with pytest.raises(StrategyError, match=r"Lost, on device 'a' at time 0.*'bb'.*mean 'b'"):
        aptabm.run(fleet(defender=Lost))


def test_each_replication_gets_a_fresh_copy_on_any_number_of_workers():
    class Slowing:
        def __init__(self):
            self.moves = []

        def next_interval(self, seen, draws):
            self.moves.append(seen.now)
            return len(self.moves) * draws.uniform(0.1, 0.3)

    scenario = fleet(defender=(original := Slowing()))
    one, two = aptabm.run(scenario), aptabm.run(scenario, workers=2)
    assert original.moves == []
    assert one.to_json() == two.to_json()
    alone = [aptabm.Simulation(scenario, each).run().counts["scans"] for each in range(3)]
    assert one.counts["scans"] == sum(alone)
    with pytest.raises(StrategyError, match="Answers, on device 'b' at time 3"):
        aptabm.run(fleet(defender=Answers(lambda: -1)), workers=2)


def test_an_object_that_cannot_be_copied_is_refused():
    with pytest.raises(InputError, match="Answers cannot be copied"):
        aptabm.run(fleet(defender=Answers(threading.Lock())))


@pytest.mark.parametrize(
    ("split", "cause"),
    [([4, 2], "spent 6 CPUs"), ([6, -1], "device 'b' -1"), ([math.nan, 5], "device 'a' nan")],
)
def test_an_unplayable_split_names_the_strategy_and_time(split, cause):
    class Spender:
        def allocate(self, seen, draws):
            return split if seen.round == 2 else {"a": 5}

    sides = {"defender": {"cpus": 5, "strategy": Spender}, "attacker": {"cpus": 3}}
    sides["attacker"]["strategy"] = "random"
    with pytest.raises(StrategyError, match=f"Spender, at time 2, .*{cause}"):
        aptabm.run(Scenario(devices=["a", "b"], blotto=sides))


@pytest.mark.parametrize(
    ("draw", "mean", "deviation"),
    [
        (lambda draws: draws.uniform(1, 3), 2, 3**-0.5),
        (lambda draws: draws.exponential(2), 2, 2),
        (lambda draws: draws.normal(1, 2) ** 2, 5, 48**0.5),
        (lambda draws: draws.integers(3), 1, (2 / 3) ** 0.5),
        (lambda draws: draws.choice([0, 7, 1], p=[0.25, 0, 0.75]), 0.75, 3**0.5 / 4),
    ],
)
def test_draws_follow_their_distributions(draw, mean, deviation):
    class Stream:
        draw = random = np.random.default_rng(0).random

    values = [draw(Draws(Stream)) for _ in range(4000)]
    assert np.mean(values) == pytest.approx(mean, abs=4 * deviation / 4000**0.5)


def test_a_class_declares_its_traits(tmp_path):
    class Watchful(Drawn):
        sees, learns, by_chance = "every_scan", True, False

        def next_wait(self, seen, draws):
            return seen.interval / 4

    plain = Scenario(devices=1, defaults={"attack_duration": 0.5}, attacker=Drawn)
    declared = plain.replace(attacker=Watchful)
    assert declared.warmup > 10 * plain.warmup
    assert aptabm.load(declared.save(tmp_path)).attacker.sees == "every_scan"
    risk = aptabm.run(declared.replace(horizon=10, replications=2)).metrics.loc["data_at_risk"]
    assert risk["ci_low"] == risk["mean"] == risk["ci_high"] == 0.25
    with pytest.raises(InputError, match="Watchful strategy sees every scan"):
        plain.replace(attacker={"strategy": Watchful, "sees": "nothing"})
    Watchful.sees = "all"
    with pytest.raises(InputError, match="`sees` must be one of every_scan"):
        plain.replace(attacker=Watchful)


def test_a_strategy_may_be_a_named_tuple_or_extend_dict():
    class Paced(NamedTuple):
        gap: float

        def next_interval(self, seen, draws):
            return self.gap

    class Remembering(dict):
        def next_interval(self, seen, draws):
            return self.setdefault(seen.device, 0.5)

    scenario = aptabm.Scenario(devices=1, defaults={"attack_duration": 0.25}, horizon=4)
    for strategy in Paced(0.5), Remembering:
        assert aptabm.run(scenario.replace(defender=strategy)).estimates["data_at_risk"].mean == 0.5
