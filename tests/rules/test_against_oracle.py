"""The engines share their rules, so only a separate simulator can show those to be right."""

import math
import random
from fractions import Fraction

import pytest

import aptabm
from tests.rules.oracle import simulate

PRICES = {
    "data": 2,
    "interval_gain": 0.3,
    "attack_cost": 0.2,
    "scan_price": 0.1,
    "launch_price": 0.15,
}


def random_case(rng):
    parts = rng.choice([1, 2, 3, 5])
    sees = rng.choice(["every_scan", "evictions", "last_scan", "nothing"])

    def time(low, high, never=0):
        return math.inf if rng.random() < never else Fraction(rng.randint(low, high), parts)

    def fields():
        return {
            "scan_interval": time(1, 6, 0.1),
            "attack_wait": time(int(sees in ("last_scan", "nothing")), 6, 0.1),
            "attack_duration": time(0, 5, 0.05),
            "detection": rng.choice([0, 1, 1]),
            "early_detection": rng.choice([0, 1]),
            "scan_downtime": rng.choice([0, time(0, 3)]),
            "restore_downtime": rng.choice([0, time(0, 3)]),
        }

    def step():
        change = {"set": dict([rng.choice(list(fields().items()))])}
        return {"at": time(0, last)} | rng.choice([{"do": "scan"}, {"do": "breach"}, change])

    last = rng.randint(1, 23)
    return {
        "defaults": fields() | PRICES,
        "horizon": Fraction(last + 1, parts),
        "warmup": rng.choice([0, time(0, last)]),
        "script": [step() for _ in range(rng.randint(0, 3))],
        "defender": {"phase": "zero"},
        "attacker": {"sees": sees, "phase": "zero"},
    }, time(1, 4)


def written(value):
    if isinstance(value, dict):
        return {key: written(each) for key, each in value.items()}
    if isinstance(value, list):
        return [written(each) for each in value]
    return "never" if value == math.inf else str(value) if isinstance(value, Fraction) else value


@pytest.mark.parametrize("is_race", [False, True])
def test_events_and_metrics_match_a_simulation_in_exact_fractions(is_race):
    rng = random.Random(0)
    for _ in range(200):
        keys, round_length = random_case(rng)
        if is_race:
            side = {"cpus": 2, "strategy": "random"}
            keys["blotto"] = {
                "mode": "race",
                "round": round_length,
                "defender": side,
                "attacker": side,
            }
        result = aptabm.run(aptabm.Scenario(devices=2, replications=1, **written(keys)))
        splits = None
        if is_race:
            splits = list(
                zip(
                    *(
                        side[:, 0].tolist()
                        for side in (result.rounds.defender, result.rounds.attacker)
                    ),
                    strict=True,
                )
            )
        events, metrics = simulate(
            keys["defaults"],
            keys["attacker"]["sees"],
            keys["horizon"],
            keys["warmup"],
            keys["script"],
            splits,
            round_length,
        )

        ours = result.events[result.events["device"] == "device-1"]
        assert list(zip(ours["event"], ours["state"], strict=True)) == [
            each[1:] for each in events
        ], keys
        assert ours["time"].tolist() == pytest.approx([each[0] for each in events], abs=1e-6), keys
        for name, exact in metrics.items():
            exact = math.nan if exact is None else float(exact)
            assert result.devices[name].iloc[0] == pytest.approx(exact, abs=1e-6, nan_ok=True), keys
