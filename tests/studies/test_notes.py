"""No written key goes unheeded without a word."""

import pytest

import aptabm
from aptabm.studies.idle import refuse_idle

FIXED = {"attack_duration": 0.3}


def notes(**keys):
    return " ".join(aptabm.run(aptabm.Scenario(**{"devices": 2, "defaults": FIXED, **keys})).notes)


@pytest.mark.parametrize(
    ("keys", "idle"),
    [
        ({"devices": [{"id": "a", "attack_duration": 1}]}, "defaults.attack_duration"),
        ({"types": {"t": {"data": 2}}, "devices": [{"type": "t", "data": 3}]}, "types.t.data"),
        ({"network": {"edges": [["device-1", "device-2", 1]], "hop_rate": 7}}, "network.hop_rate"),
        ({"attacker": {"alpha": 0.5}}, "attacker.alpha"),
        ({"defaults": {"attack_duration": 0, "early_detection": 0}}, "early_detection"),
        ({"defaults": FIXED | {"max_interval": 0.5}}, "max_interval"),
    ],
)
def test_a_key_without_effect_is_named(keys, idle):
    assert f"`{idle}` had no effect" in notes(**keys)


def test_keys_with_an_effect_are_not():
    assert notes(devices=[{"id": "a", "attack_duration": 1}, {"id": "b"}]) == ""
    assert (
        notes(defaults={"attack_duration": {"levels": [0.3, 0.7]}}, attacker={"alpha": 0.5}) == ""
    )
    assert notes(defaults=FIXED | {"scan_interval": 3}, defender="greedy") == ""


def test_setting_a_default_that_every_type_overrides_is_refused():
    key = "defaults.scan_interval.exponential.mean"
    with pytest.raises(aptabm.InputError, match="can change nothing"):
        refuse_idle([aptabm.load("quickstart", {key: 1})], [key])


def test_a_default_is_named_with_the_devices_that_rely_on_it():
    devices = [{"id": "a", "data": "4 TB", "detection": 0.5}, {"id": "b"}]
    assumed = aptabm.run(aptabm.Scenario(devices=devices, defaults=FIXED, horizon=3)).assumptions
    assert "On 1 of the devices the data is 1 (`data`)." in assumed
    assert "On 1 of the devices a scan finds every breach (`detection`)." in assumed
    assert "Scans are daily (`scan_interval`)." in assumed


def test_a_horizon_that_moves_the_answer_is_pointed_out():
    slow = {
        "attack_duration": {"exponential": {"mean": 1}},
        "detection": 0.05,
        "early_detection": 1,
    }
    assert "The start and the end of the run move" in notes(
        defaults=slow, horizon=3, replications=99
    )
    assert notes(defaults=slow) == ""
    spreading = {"devices": 20, "network": {"generator": "complete", "hop_rate": 1}}
    rare = {"attack_duration": {"exponential": {"mean": 2000}}}
    assert "in the first half" in notes(defaults=rare, horizon=100, replications=99, **spreading)
    assert "The long run may not begin" in notes(
        defaults={"attack_duration": {"exponential": {"mean": 1e7}}}, replications=2, **spreading
    )


def test_a_sweep_says_what_a_run_would_and_where():
    scenario = aptabm.Scenario(devices=2, defaults=FIXED)
    swept = aptabm.sweep(scenario, {"defaults.scan_interval": "1d,2d,3d"})
    first = aptabm.run(scenario.with_settings({"defaults.scan_interval": "1d"}))
    where = "For defaults.scan_interval=1d, and likewise 2 more of the 3 points: "
    assert swept.assumptions == (where + first.assumptions[0], *first.assumptions[1:])


def test_allocations_that_are_cut_short_say_so(monkeypatch):
    side = {"cpus": 2, "strategy": "random"}
    keys = {"defaults": {}, "blotto": {"defender": side, "attacker": side}, "replications": 1}
    monkeypatch.setattr("aptabm.engine.recorder.MAX_SPLIT_CELLS", 180)
    assert "only for the first 10 rounds" in notes(horizon=11, **keys)
    assert "only for the first" not in notes(horizon=10, **keys)


@pytest.mark.parametrize(
    ("fields", "is_outpaced"),
    [
        ({"attack_duration": "3d"}, True),
        ({"attack_duration": "never"}, False),
        ({"attack_duration": "3h", "attack_wait": "never"}, False),
    ],
)
def test_no_risk_is_put_down_to_scans_that_always_come_first(fields, is_outpaced):
    finding = aptabm.run(
        aptabm.Scenario(devices=2, horizon=9, defaults=fields), engine="simpy"
    ).finding
    assert "held none" in finding and ("no attack is quicker" in finding) == is_outpaced


def test_a_setup_silences_only_the_notes_that_it_could_prove_wrong():
    scenario = aptabm.Scenario(
        devices=[{"id": "a", "data": 2}],
        defaults={"attack_duration": 0.25, "data": 5, "max_interval": 3},
        script=[{"at": 9, "do": "scan"}],
        horizon=4,
    )
    notes = " ".join(aptabm.run(scenario, setup=lambda _: None).notes)
    assert "`defaults.data` had no effect" in notes and "script's steps had no effect" in notes
    assert "max_interval" not in notes
