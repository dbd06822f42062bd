import json
import pickle
from datetime import timedelta

import numpy as np
import pytest

from aptabm.errors import InputError
from aptabm.scenario import Scenario, load
from aptabm.scenario.bundled import bundled_names
from aptabm.scenario.distributions import Distribution, Kind

TIERED = """\
horizon: 90d
defaults:
  attack_duration: {lognormal: {median: 12h, sigma: 1}}
  attack_cost: 0.3
types:
  Database: {data: 40, scan_interval: 12h, attack_cost: 0.5}
devices:
  - {id: orders, type: database, detection: 0.9, data: 2 TB}
  - {id: cache, count: 2}
  - {id: 007, scan_interval: weekly}
network:
  edges: [[orders, cache-1], [cache-1, cache-2, 0.5], [cache-1, orders], [007, 007]]
  hop_rate: 0.1
attacker: {alpha: 0.8, step: 1e-3, tag: "1e3", eager: true}
script:
  - {at: 45d, devices: [cache], do: breach}
  - {at: 30d, type: database, set: {scan_interval: 6h}}
"""
BASE = "devices: 2\ndefaults:\n  attack_duration: 1\n"
SIDES = {"defender": {"cpus": 10}, "attacker": {"cpus": 5}}
CONTEST = "blotto: {defender: {cpus: 3}, attacker: {cpus: 2}}\n"


def test_a_scenario_resolves(load_text):
    scenario = load_text(TIERED)
    fleet = scenario.fleet
    assert fleet.id.tolist() == ["orders", "cache-1", "cache-2", "007"]
    assert fleet.data.tolist() == [2000, 1, 1, 1]
    assert fleet.attack_cost.tolist() == [0.5, 0.3, 0.3, 0.3]
    assert fleet.early_detection.tolist() == [0.9, 1, 1, 1]
    assert fleet.max_interval.tolist() == [0.5, 1, 1, 7]
    assert fleet.attack_duration[3] == Distribution(Kind.LOGNORMAL, 0.5, 1)
    assert list(scenario.graph.edges(data="hop_rate")) == [
        ("orders", "cache-1", 0.1),
        ("cache-1", "cache-2", 0.5),
    ]
    assert len(scenario.notes) == 2
    assert scenario.attacker.strategy == "subjective"
    assert scenario.attacker.parameters == {"step": 0.001, "tag": "1e3", "eager": True}
    assert [(s.at, s.devices.tolist(), s.position) for s in scenario.script] == [
        (30, [0], 1),
        (45, [1, 2], 0),
    ]
    assert {"detection", "attacker.alpha", "network.hop_rate"} <= scenario.written
    assert "attack_wait" not in scenario.written


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "horizn: 5", r"s.yaml:4: horizn: unknown key. Did you mean 'horizon'"),
        (BASE + "  detection: .nan", r":4: defaults.detection: expected a number"),
        (BASE + "  data: true", r":4: defaults.data: expected"),
        (BASE + "devices: 3", r":4: devices: repeated key, first on line 1"),
        (
            BASE + "  attack_wait:\n    levels:\n      - 1\n      - -1",
            r":7: .*levels.1: .*negative",
        ),
        (BASE + "\thorizon: 1", r":4: .*tabs"),
        (BASE + "name: !!python/name:os.getcwd x", r":4: the tag"),
        (BASE + "---\nseed: 1", r":5: a second document"),
        (BASE + "name: &a [*a]", r":4: the alias"),
        (BASE + "name: " + "[" * 50 + "]" * 50, r":4: nested deeper"),
        ("devices: 2", r"s.yaml: defaults.attack_duration: is required"),
        (BASE + "script:\n- {at: 1, do: scan, devices: [devce-1]}", r":5: .*'device-1'"),
        (BASE + "script:\n- {at: 1, set: {data: 2}}", r":5: script.0.set.data: .*cannot change"),
        (BASE + "script:\n- {at: 1}", r"`set` or `do`"),
        (
            BASE + "network:\n  edges:\n  - [device-1, x]",
            r":6: network.edges.0: unknown device 'x'",
        ),
        (BASE + "network: {hop_rate: 1}", r"needs `edges`"),
        (BASE + "types: {db: {data: 2}}", r":4: types.db: no device"),
        ("devices: [{id: a, type: db}]", r"devices.0.type: unknown type"),
        ("devices: [a-1, {id: a, count: 2}]", r"'a-1' is used twice"),
        (BASE + "attacker: {alpha: 1.5}", r"attacker.alpha: .*at most 1"),
        (BASE + "attacker: {alpha: 0.5, sees: nothing}", r"attacker.sees: .*every scan"),
        (BASE + "time_unit: 2", r"with its unit"),
        (BASE + "warmup: 100\nhorizon: 100", r"before the horizon"),
        ("devices: 5000001", r":1: devices: .*5,000,000"),
        ("devices: [{count: 5e6}, a]", r"5,000,000 devices"),
        ("devices: 5e6\nhorizon: 1e8", r":2: horizon: .*at least 5e\+14 events"),
        ("devices: 5e6\nnetwork: {generator: complete}", r":2: network.generator: .*limit"),
        (BASE + "horizon: 1e9", r"horizon: is past the limit"),
        (BASE + "horizon: 1e-12", r"one tick"),
        (BASE + "  scan_interval: 0", r":4: defaults.scan_interval: .*never end"),
        (BASE + "attacker: {sees: nothing}", r"attack_wait: .*never end"),
        (BASE + "script: [{at: 1, set: {scan_interval: 0}}]", r"script.0.set.*never end"),
        (BASE + "horizon: 1e6\nscript: [{at: 1, set: {scan_interval: 1e-8}}]", r"mostly scans"),
        (BASE + "horizon: 9\nnetwork: {generator: path, hop_rate: 1e12}", r"mostly hops"),
        (BASE + "horizon: 1e7\ndefender: {strategy: greedy, grid: 1e6}", r"mostly scans"),
        (BASE + "horizon: 1e5\nreplications: 1e9", r"the limit is 1e\+13"),
        (BASE + CONTEST, r":3: defaults.attack_duration: .*race"),
        ("devices: [{id: a, detection: 1}]\n" + CONTEST, r"devices.0.detection: .*race"),
        ("devices: 2\nnetwork: {generator: path, hop_rate: 1}\n" + CONTEST, r"hop_rate: .*race"),
        ("devices: 2\ndefaults: {data: 0}\n" + CONTEST, r":2: defaults.data: .*no prize"),
    ],
    ids=lambda value: value[-30:],
)
def test_errors_name_file_line_key_and_cause(load_text, text, message):
    with pytest.raises(InputError, match=message):
        load_text(text)


def test_aliases_merge_but_cannot_explode(load_text):
    text = "devices:\n- &a {id: a, data: 3, attack_duration: 1}\n- {<<: *a, id: b}"
    assert load_text(text).fleet.data.tolist() == [3, 3]
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 12)]
    with pytest.raises(InputError, match="50 MB"):
        load_text("\n".join(["a0: &a0 x", *levels]))


def test_json_with_tabs_and_surrogate_pairs(load_text):
    ids = ["😀/é", "\\ud83d\\ude00", "null"]
    written = {"devices": ids, "defaults": {"attack_duration": 1e-3}, "blotto": None}
    scenario = load_text(json.dumps(written, indent="\t"), "s.json")
    assert scenario.fleet.id.tolist() == ids


@pytest.mark.parametrize(
    ("keys", "sees", "defender_random", "attacker_random"),
    [
        ({}, [1, 1], [False, False], False),
        ({"defaults": {"attack_wait": "30d", "scan_interval": "1w"}}, [1, 1], [False] * 2, False),
        ({"attacker": {"sees": {"every_scan": ["b"]}}}, [1, 0], [False] * 2, False),
        ({"defender": {"phase": {"Random": ["a"]}}}, [1, 1], [True, False], False),
        ({"defaults": {"attack_wait": 5}, "attacker": "equilibrium"}, [0, 0], [False] * 2, False),
        (
            {"defaults": {"attack_wait": 1}, "attacker": {"sees": "nothing"}},
            [3, 3],
            [True] * 2,
            True,
        ),
        ({"network": {"edges": [["a", "b"]]}}, [1, 1], [False] * 2, False),
        ({"network": {"edges": [["a", "b"]], "hop_rate": 0}}, [1, 1], [True] * 2, False),
        ({"network": {"edges": [["a", "b", 1]]}}, [1, 1], [True] * 2, False),
        (
            {"network": {"edges": [["a", "b", 1]]}, "defender": {"phase": "zero"}},
            [1, 1],
            [False] * 2,
            False,
        ),
    ],
)
def test_default_conditions(make, keys, sees, defender_random, attacker_random):
    conditions = make(devices=["a", "b"], **keys).conditions
    assert conditions.sees.tolist() == sees
    assert conditions.defender_random_phase.tolist() == defender_random
    assert conditions.attacker_random_phase.tolist() == [attacker_random] * 2


def test_a_contest_lasts_a_hundred_rounds():
    assert Scenario(devices=2, blotto=SIDES | {"round": "6h"}).horizon == 25


def test_settings_reach_every_level(load_text):
    before = load_text(TIERED)
    after = before.with_settings(
        {
            "defaults.attack_duration": "{exponential: {mean: 2}}",
            "defaults.attack_duration.exponential.mean": "3",
            "types.database.scan_interval": "2",
            "devices.orders.data": 7,
            "devices.cache-2.data": "1 TB",
            "devices.2.data": "5",
            "script.0.at": "1w",
            "network.hop_rate": "0.2",
            "attacker.step": "2",
        }
    )
    assert after.fleet.attack_duration[0] == Distribution(Kind.EXPONENTIAL, 3)
    assert after.fleet.scan_interval[0] == Distribution.fixed(2)
    assert after.fleet.data.tolist() == [7, 1, 1000, 5]
    assert after.script[0].at == 7
    assert after.links.hop_rate.tolist() == [0.2, 0.5]
    assert after.attacker.parameters["step"] == 2
    assert before.replace().digest == load_text(TIERED).digest != after.digest


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("attacker.alpha", "2", r"^attacker.alpha: must"),
        ("devices.order.data", "2", r"Did you mean 'orders'"),
        ("script.5.at", "2", r"^script.5: expected a position from 0 to 1"),
        ("horizon", "{", r"^horizon: not valid YAML"),
        ("warmup.x", "1", r"^warmup: expected a duration"),
    ],
)
def test_a_bad_setting_is_not_blamed_on_a_line(load_text, key, value, message):
    with pytest.raises(InputError, match=message):
        load_text(TIERED).with_settings({key: value})


def test_settings_can_complete_a_file(write):
    scenario = load(write("s.yaml", "devices: 2"), {"defaults.attack_duration": "12h"})
    assert scenario.fleet.attack_duration[1] == Distribution.fixed(0.5)


def test_a_new_time_unit_rereads_every_time(load_text):
    scenario = load_text(TIERED).replace(time_unit="1h")
    assert (scenario.horizon, scenario.fleet.scan_interval.first[0]) == (90 * 24, 12)


def test_a_lone_name_or_object_is_a_strategy(make):
    mine = object()
    assert make(devices=1).replace(defender=mine).defender.strategy is mine
    assert make(devices=1).replace(defender="greedy").defender.strategy == "greedy"
    contest = Scenario(devices=2, blotto=SIDES)
    blotto = contest.replace(blotto={"defender": mine, "attacker": "hedge"}).blotto
    assert (blotto.defender.strategy, blotto.defender.cpus) == (mine, 10)
    assert blotto.attacker.strategy == "hedge"


def test_python_values_are_copied_and_frozen(make):
    devices = [{"id": np.int64(7), "data": np.float32(2.5), "scan_interval": timedelta(hours=6)}]
    scenario = make(devices=devices, seed=np.uint8(3))
    devices[0]["data"] = 9
    again = pickle.loads(pickle.dumps(scenario)).replace(time_unit="1h")
    assert (again.row("7"), again.fleet.data[0], again.fleet.scan_interval.first[0]) == (0, 2.5, 6)
    with pytest.raises(AttributeError, match="frozen"):
        scenario.seed = 1


def test_bundled_scenarios_load_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in bundled_names():
        assert len(load(name).fleet)
    with pytest.raises(InputError, match="no such file or bundled scenario"):
        load("nowhere")


def test_an_asset_is_set_by_its_id_or_else_its_position(make):
    ids = ["db.main", "0", "ledger"]
    scenario = make(devices=3, assets=[{"id": each, "devices": "device"} for each in ids])

    def needs(name):
        return [asset.needs for asset in scenario.with_settings({f"assets.{name}.needs": 2}).assets]

    assert [needs(name) for name in ids] == [[2, 1, 1], [1, 2, 1], [1, 1, 2]]
    assert needs("2") == [1, 1, 2]
    with pytest.raises(InputError, match=r"^assets.leger: no asset .*Did you mean 'ledger'"):
        needs("leger")


def test_a_setting_keeps_the_count_of_a_pool_in_its_short_form(make):
    pool = make(devices=1, responders=3).with_settings({"responders.isolate": "yes"}).responders
    assert (pool.count, pool.isolate) == (3, True)


CHANGES = {
    "seed": 4, "horizon": "40d", "warmup": "1d", "replications": 3, "start": "2027-01-05",
    "defaults.scan_at": "Sun 02:00", "types.database.scan_at": "01:00", "defaults.detection": 0.5,
    "overrides.cache-1.scan_interval": "2h", "devices.orders.data": 3, "network.hop_rate": 0,
    "entry": "[orders]", "assets": "[{id: a, type: database}]", "scanners": 1, "responders": 2,
    "defender.phase": "zero", "attacker": "targeted", "script.1": "{at: 5d, set: {hop_rate: 3}}",
    "blotto": "{mode: race, defender: {cpus: 3}, attacker: {cpus: 2}}", "time_unit": "1h",
}  # fmt: skip


@pytest.mark.parametrize("start", [{}, {"horizon": None}, CHANGES])
def test_a_variant_is_what_loading_it_afresh_would_give(write, start):
    path = write("s.yaml", TIERED)
    original = load(path, start)
    for key, value in CHANGES.items():
        change = {key: value if start is not CHANGES else None}
        if change == {"script.1": None}:
            change = {"script": None}
        variant, fresh = original.with_settings(change), load(path, start | change)
        assert variant.digest == fresh.digest, key
        assert variant.expected_events == fresh.expected_events, key
        assert (variant.written, variant.overridden) == (fresh.written, fresh.overridden), key
