import csv
import subprocess
import sys
import tempfile

import networkx as nx
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from aptabm import InputError
from aptabm.scenario import Scenario, load

names = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1)
HOSTILE = ["=1+1", "'=a", ' "q",; ', "two\r\nlines", "数据", "null", "1e3", "Total", "a.csv", "# x"]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(names.filter(str.strip), min_size=2, max_size=6, unique=True))
@example(HOSTILE)
def test_any_names_reopen_unchanged(make, contents, ids):
    graph = nx.path_graph(ids)
    script = [{"at": "1/3", "devices": ids[:1], "do": "scan"}]
    for keys in [
        {"devices": [{"id": i} for i in ids], "network": {"edges": [ids[:2]]}, "name": ids[0]},
        {
            "devices": pd.DataFrame({"id": ids, "type": ids, "x" + ids[0] + "x": ids}),
            "network": graph,
        },
        {"network": {"graph": graph, "hop_rate": 0.1}},
    ]:
        scenario = make(script=script, **keys)
        assert scenario.fleet.id.tolist() == ids
        with tempfile.TemporaryDirectory() as folder:
            reopened = load(scenario.save(folder))
        assert contents(reopened) == contents(scenario)
        assert reopened.digest == scenario.digest


def test_saved_cells_are_no_formulas(make, tmp_path):
    make(devices=pd.DataFrame({"id": HOSTILE, "=x": "@y"})).save(tmp_path)
    with (tmp_path / "inventory.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)


def test_a_saved_scenario_needs_none_of_its_files(make, write, contents, tmp_path):
    inventory = write(
        "n.csv",
        "Host;Role;Data;data size;attack_wait\na;db;x;2 TB;{samples: [1h, 1h, 5h]}\n"
        "a;;y;1,5;never\nb;web;z;;{gamma: {shape: 2, scale: 7m}}",
    )
    columns = {"id": "Host", "type": "Role", "data": "data size"}
    scenario = make(
        time_unit="90m",
        devices=[{"file": inventory, "columns": columns, "data": 3}, {"id": "c", "count": 2}],
        types={"DB": {"detection": "1/3"}},
        overrides={"c-2": {"attack_duration": {"levels": [0.1, 0.2, 0.7]}}},
        network={"generator": "erdos_renyi", "p": 0.7, "hop_rate": 0.2},
        attacker={"alpha": 0.5, "tag": "1e3", "step": 1e-20},
        script=[{"at": "5h", "type": "db", "set": {"scan_interval": "never"}}],
        blotto={"mode": "race", "defender": {"cpus": 3}, "attacker": {"cpus": 2}},
    )
    path = scenario.save(tmp_path / "saved")
    inventory.unlink()
    assert contents(load(path)) == contents(scenario)
    assert load(path).digest == scenario.digest


def strategy(name="Mine", body="return 1", **attributes):
    namespace = {"__name__": "plugin"}
    exec(f"class {name}:\n def next_interval(self, seen, draws): {body}", namespace)
    instance = namespace[name]()
    vars(instance).update(attributes)
    return instance


def test_a_users_strategy_is_saved_by_name(make, tmp_path):
    assert load(make(devices=1, defender=strategy()).save(tmp_path)).defender.strategy == "Mine"


def test_the_digest_follows_a_users_strategy(make):
    def digest(*args, **keys):
        return make(devices=1, defender=strategy(*args, **keys)).digest

    assert digest(rate=[1]) == digest(rate=[1])
    variants = [digest(), digest("Other"), digest(body="return 2"), digest(rate=[1])]
    variants += [digest(rate=[2]), digest(rate=lambda: 1), digest(rate=lambda: 2)]
    assert len(set(variants)) == len(variants)


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_the_digest_is_the_same_in_another_process(monkeypatch, hash_seed):
    keys = {
        "devices": ["a", "b"],
        "defaults": {"attack_duration": 1},
        "defender": {"x": {"p", "q"}},
    }
    monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
    code = f"from aptabm.scenario import Scenario; print(Scenario(**{keys}).digest)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == Scenario(**keys).digest


@pytest.mark.parametrize("name", ["scenario.yaml", "inventory.csv", "network.json"])
def test_saving_writes_through_no_link(make, write, tmp_path, name):
    scenario = make(devices=pd.DataFrame({"id": ["a", "b"]}), network=nx.path_graph("ab"))
    mine, link = write("mine.txt", "mine"), scenario.save(tmp_path / "out").with_name(name)
    link.unlink()
    link.symlink_to(mine)
    with pytest.raises(InputError, match=f"{name} is a link"):
        scenario.save(link.parent)
    link.unlink()
    link.hardlink_to(mine)
    assert load(scenario.save(link.parent)).digest == scenario.digest
    assert mine.read_text() == "mine"


def test_saving_spares_the_inventory_that_was_read(make, write):
    inventory = write("inventory.csv", "id\na")
    with pytest.raises(InputError, match=r"would overwrite .*inventory\.csv"):
        make(devices=inventory).save(inventory.parent)
    assert list(inventory.parent.iterdir()) == [inventory]


@pytest.mark.parametrize(("size", "unit"), [("2 TB", "GB"), ("2000", "")])
def test_whether_data_had_a_unit_is_remembered(make, tmp_path, size, unit):
    graph = nx.Graph()
    graph.add_node("a", data=size)
    headed = pd.DataFrame({"id": ["a"], f"Data {size[1:] * bool(unit)}": 2 if unit else 2000})
    for keys in [
        {"devices": ["a"], "defaults": {"data": size}},
        {"devices": ["a"], "overrides": {"a": {"data": size}}},
        {"devices": [{"id": "a", "data": size}]},
        {"devices": pd.DataFrame({"id": ["a"], "data": size})},
        {"devices": {"frame": pd.DataFrame({"id": ["a"]}), "data": size}},
        {"devices": headed},
        {"network": graph},
        {"devices": ["a"], "network": graph},
    ]:
        scenario = make(**keys)
        reopened = load(scenario.save(tmp_path))
        for each in scenario, reopened:
            assert (each.data_unit, each.fleet.data[0]) == (unit, 2000), keys
        assert not reopened.notes


@pytest.mark.parametrize(
    ("where", "is_kept"),
    [
        ({"kind": ["ssh", "loop"]}, True),
        ({"Open": "no"}, True),
        ({"Source": "old"}, False),  # the saved network has its own `source`
    ],
)
def test_links_that_a_column_selects_are_saved_by_it(make, write, tmp_path, where, is_kept):
    rows = ["a,b,nfs,,old,1", "c,c,loop,,,", "b,c,nfs,yes,,", "b,a,ssh,yes,,2", "c,a,ssh,,old,"]
    path = write("links.csv", "\n".join(["A,B,Kind,Open,source,hop_rate", *rows]))
    scenario = make(
        network={"file": path, "columns": {"source": "A", "target": "B"}},
        script=[{"at": 1, "links": {"where": where}, "set": {"hop_rate": 0}}],
    )
    again = load(saved := scenario.save(tmp_path / "saved"))
    assert again.script[0].links.tolist() == [0, 2]
    assert again.digest == scenario.digest == load(again.save(tmp_path / "twice")).digest
    assert ("where" in saved.read_text()) == is_kept
