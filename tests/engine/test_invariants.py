"""What must hold of every scenario, whichever engine runs it and on however many workers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

import aptabm


def examples(count):
    return settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


# Few and round, so that events often fall on the same tick.
GAPS = st.sampled_from([0.25, 0.5, 1, 1.5, "1/3", "2/3"])
TIMES = GAPS | st.just(0)


def distributions(times):
    return st.one_of(
        times,
        times,
        st.just("never"),
        GAPS.map(lambda mean: {"exponential": {"mean": mean}}),
        GAPS.map(lambda high: {"uniform": {"low": 0.1, "high": high}}),
        GAPS.map(lambda scale: {"gamma": {"shape": 0.7, "scale": scale}}),
        GAPS.map(lambda scale: {"weibull": {"shape": 2, "scale": scale}}),
        GAPS.map(lambda median: {"lognormal": {"median": median, "sigma": 1}}),
        times.map(
            lambda time: {"discrete": {"values": [time, 1, "never"], "probs": [0.5, 0.4, 0.1]}}
        ),
        st.lists(GAPS, min_size=1, max_size=4).map(lambda values: {"samples": values}),
    )


SETTABLE = {
    "scan_interval": distributions(GAPS),
    "attack_wait": distributions(TIMES),
    "attack_duration": distributions(TIMES),
    "detection": st.sampled_from([0, 0.5, 1]),
    "early_detection": st.sampled_from([0, 0.5, 1]),
    "scan_downtime": TIMES,
    "restore_downtime": TIMES,
}
PRICES = dict.fromkeys(["attack_cost", "interval_gain", "scan_price"], st.sampled_from([0.1, 0.6]))
PHASE = {"phase": st.sampled_from(["zero", "random"])}
SIGHT = {"sees": st.sampled_from(["every_scan", "evictions", "last_scan", "nothing"])}
SPLITTERS = st.fixed_dictionaries({"cpus": st.integers(0, 6), "strategy": st.just("random")})


@st.composite
def scenarios(draw, defender="scheduled", attacker="scheduled", races=False):
    ids = [f"d{number}" for number in range(draw(st.integers(1, 5)))]
    some = st.sampled_from(ids)
    fields = st.fixed_dictionaries({}, optional=SETTABLE | PRICES)
    step = st.fixed_dictionaries(
        {"at": st.integers(0, 12), "devices": st.lists(some, min_size=1, unique=True)}
    )
    changes = (
        st.fixed_dictionaries({}, optional=SETTABLE).filter(bool).map(lambda new: {"set": new})
    )
    actions = changes | st.sampled_from([{"do": "scan"}, {"do": "breach"}])
    keys = {
        "horizon": draw(st.sampled_from([6, 10, 11.3])),
        "warmup": draw(st.sampled_from([0, 2, 2.6])),
        "replications": draw(st.integers(1, 3)),
        "seed": draw(st.integers(0, 2**32)),
        "defaults": {"attack_duration": draw(SETTABLE["attack_duration"])},
        "devices": [{"id": each, **draw(fields)} for each in ids],
        "defender": draw(st.fixed_dictionaries({"strategy": st.just(defender)}, optional=PHASE)),
        "attacker": {"strategy": attacker},
        "script": [each | draw(actions) for each in draw(st.lists(step, max_size=4))],
    }
    if attacker == "scheduled":
        keys["attacker"] |= draw(st.fixed_dictionaries({}, optional=PHASE | SIGHT))
    pairs = {tuple(sorted(pair)) for pair in draw(st.lists(st.tuples(some, some), max_size=5))}
    if edges := [
        [*pair, draw(st.sampled_from([0, 0.5, 3]))] for pair in sorted(pairs) if len(set(pair)) > 1
    ]:
        keys["network"] = {"edges": edges, "directed": draw(st.booleans())}
    if races:
        keys["blotto"] = {"mode": "race", "round": draw(GAPS)}
        keys["blotto"] |= {"defender": draw(SPLITTERS), "attacker": draw(SPLITTERS)}
    try:
        aptabm.Scenario(**keys)
    except aptabm.InputError as error:
        assume("never end" not in str(error))
        raise
    return keys


def assert_identical(first, second):
    assert first.estimates == second.estimates
    assert first.counts == second.counts
    np.testing.assert_array_equal(first.timeline.held, second.timeline.held)
    for table in ("events", "devices", "learning", "allocations"):
        if getattr(first, table) is not None:
            pd.testing.assert_frame_equal(
                getattr(first, table), getattr(second, table), check_exact=True
            )


@examples(200)
@given(scenarios())
def test_engines_and_workers_agree_exactly(keys):
    scenario = aptabm.Scenario(**keys)
    compiled = aptabm.run(scenario, "compiled")
    assert_identical(compiled, aptabm.run(scenario, "simpy"))
    assert_identical(compiled, aptabm.run(scenario, "compiled", workers=2))


@examples(60)
@given(scenarios(races=True))
def test_engines_agree_exactly_in_a_race(keys):
    scenario = aptabm.Scenario(**keys)
    assert_identical(aptabm.run(scenario, "compiled"), aptabm.run(scenario, "simpy"))


@pytest.mark.parametrize(
    ("defender", "attacker"),
    [
        ("scheduled", "subjective"),
        ("equilibrium", "equilibrium"),
        ("greedy", "subjective"),
        ("q_learning", "subjective"),
        ("q_learning_mixed", "subjective"),
        ("adaptive", "subjective"),
    ],
)
@examples(12)
@given(data=st.data())
def test_engines_agree_exactly_on_every_strategy(defender, attacker, data):
    scenario = aptabm.Scenario(**data.draw(scenarios(defender, attacker)))
    compiled = aptabm.run(scenario, "compiled")
    assume(compiled.counts["scans"] < 20_000)  # a truce can need scans too close for SimPy
    assert_identical(compiled, aptabm.run(scenario, "simpy"))
    assert_identical(compiled, aptabm.run(scenario, "compiled", workers=2))


def test_the_simpy_engine_is_the_same_on_two_processes():
    scenario = aptabm.load("quickstart").replace(replications=5)
    assert_identical(aptabm.run(scenario, "simpy"), aptabm.run(scenario, "simpy", workers=2))


def test_a_fleet_cut_into_many_batches_matches_one_live_run():
    scenario = aptabm.Scenario(
        devices=5000,
        defaults={"attack_duration": {"exponential": {"mean": 0.4}}},
        network={"edges": [["device-7", "device-4500"]], "hop_rate": 2},
        script=[{"at": 1, "devices": ["device-3", "device-4999"], "set": {"scan_interval": 0.25}}],
        horizon=3,
        replications=2,
    )
    assert_identical(aptabm.run(scenario, "compiled", workers=2), aptabm.run(scenario, "simpy"))


@examples(80)
@given(scenarios())
def test_intervals_tile_the_run_and_add_up_to_the_metrics(keys):
    result = aptabm.run(aptabm.Scenario(**keys | {"replications": 1}))
    horizon, warmup = keys["horizon"], keys["warmup"]
    assert set(result.intervals["device"]) == set(result.devices["id"])
    for device, lane in result.intervals.groupby("device", observed=True):
        assert [0, *lane["end"]] == [*lane["start"], horizon]
        assert (lane["end"] > lane["start"]).all()
        counted = (lane["end"] - lane["start"].clip(lower=warmup)).clip(lower=0) / (
            horizon - warmup
        )
        for holder, metric in (("attacker", "time_compromised"), ("offline", "time_offline")):
            share = counted[lane["holder"] == holder].sum()
            assert share == pytest.approx(result.devices.loc[device, metric], abs=1e-9)


@examples(60)
@given(scenarios())
def test_an_unlinked_device_changes_no_other(keys):
    alone = aptabm.run(aptabm.Scenario(**keys))
    newcomer = {"id": "newcomer", "attack_wait": 0.1}
    joined = aptabm.run(aptabm.Scenario(**keys | {"devices": [newcomer, *keys["devices"]]}))
    others = joined.events[joined.events["device"] != "newcomer"]
    assert others.astype(str).to_numpy().tolist() == alone.events.astype(str).to_numpy().tolist()
    simulated = [column for column in alone.devices if not column.endswith("theory")]
    pd.testing.assert_frame_equal(
        joined.devices[simulated].iloc[1:], alone.devices[simulated], check_exact=True
    )


def test_a_network_too_large_for_the_cache_matches_the_live_run():
    scenario = aptabm.Scenario(
        devices=2500,
        defaults={"attack_duration": {"exponential": {"mean": 0.4}}},
        network={"generator": "barabasi_albert", "m": 2, "hop_rate": 0.5},
        horizon=3,
        replications=2,
    )
    assert_identical(aptabm.run(scenario, "compiled"), aptabm.run(scenario, "simpy"))
