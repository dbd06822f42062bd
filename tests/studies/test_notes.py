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
        ({"defaults": FIXED | {"scan_interval": 0.5}, "defender": "greedy"}, "scan_interval"),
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


def test_an_attacker_stalled_by_the_default_sight_is_pointed_out():
    device = {"scan_interval": "6h", "attack_wait": "12h", "attack_duration": "1h"}
    assert "On 2 devices the attacker never launches" in notes(defaults=device)
    assert notes(defaults=device, attacker={"sees": "every_scan"}) == ""


def test_allocations_that_are_cut_short_say_so(monkeypatch):
    side = {"cpus": 2, "strategy": "random"}
    keys = {"defaults": {}, "blotto": {"defender": side, "attacker": side}, "replications": 1}
    monkeypatch.setattr("aptabm.engine.recorder.MAX_SPLIT_CELLS", 180)
    assert "only for the first 10 rounds" in notes(horizon=11, **keys)
    assert "only for the first" not in notes(horizon=10, **keys)
