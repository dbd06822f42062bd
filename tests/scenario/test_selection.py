import networkx as nx
import pandas as pd
import pytest

from aptabm.scenario import load
from aptabm.scenario.resolving import selection


def chosen(scenario, *wheres):
    script = [{"at": 1, "where": where, "do": "scan"} for where in wheres]
    return [step.devices.tolist() for step in scenario.replace(script=script).script]


def test_numbers_match_by_value_and_exactly(make):
    serials = ["9007199254740993", "9007199254740992", "7", "7.0", "007", "yes", "1", ""]
    scenario = make(devices=pd.DataFrame({"id": list("abcdefgh"), "Serial": serials}))
    values = [9007199254740993, 7, "007", True, "no", [7, 1]]
    found = chosen(scenario, *({"serial": value} for value in values))
    assert found == [[0], [2, 3], [4], [5, 6], [7], [2, 3, 6]]


def test_a_mapped_heading_is_not_confused_with_a_column_named_like_its_key(make, tmp_path):
    frame = pd.DataFrame({"id": ["a", "b"], "type": ["x", "y"], "Role": ["y", "x"]})
    scenario = make(devices={"frame": frame, "columns": {"type": "Role"}})
    for each in scenario, load(scenario.save(tmp_path)):
        assert chosen(each, {"role": "x"}, {"type": "x"}) == [[1], [0]]
        assert each.column("Role").tolist() == each.column("type").tolist() == ["y", "x"]


@pytest.mark.parametrize("change", [{"do": "scan"}, {"set": {"hop_rate": 1}}])
def test_a_step_for_each_row_reads_each_cell_once(make, monkeypatch, change):
    count, calls, meaning = 200, [], selection._meaning
    monkeypatch.setattr(selection, "_meaning", lambda cell: calls.append(cell) or meaning(cell))
    graph = nx.Graph((row, (row + 1) % count, {"Tag": row, "Site": "x"}) for row in range(count))
    nx.set_node_attributes(graph, {row: {"Tag": row, "Site": "x"} for row in graph})
    script = [{"at": row, "where": {"Site": "x", "Tag": row}, **change} for row in range(count)]
    steps = make(network=graph, script=script, horizon=count).script
    for row, step in enumerate(steps):
        assert set(step.devices) == ({row} if "do" in change else {row, (row + 1) % count})
    assert len(steps) == count and len(calls) < 4 * count
