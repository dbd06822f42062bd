"""Whatever a reader is given, it returns a scenario or raises InputError."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aptabm.errors import InputError
from aptabm.scenario import Scenario, load
from aptabm.scenario.syntax.notation import FAMILIES
from aptabm.scenario.syntax.schema import SCENARIO, json_schema

pytestmark = pytest.mark.filterwarnings("error")
quick = settings(derandomize=True, max_examples=100, deadline=None)

SAMPLES = {
    "s.yaml": """time_unit: 1h
defaults: &d {attack_duration: {gamma: {shape: 2, scale: 1}}, data: 2 TB}
types: {db: {<<: *d, attack_wait: {discrete: {values: [1, never], probs: [0.5, 0.5]}}}}
devices: [{id: a, type: db}, {id: b, count: 2}]
network: {edges: [[a, b-1, 0.5]], hop_rate: 1}
attacker: {sees: every_scan}
script: [{at: 1, devices: [a], set: {scan_interval: 2}}]
blotto: {mode: race, defender: {cpus: 2}, attacker: {cpus: 1}}
""",
    "i.csv": 'Title\nid;data;Scan Interval\na;1,5;"{uniform: {low: 1, high: 2}}"\nb;2 TB;3h\n',
    "n.txt": "# from to\n1\t2\t0.5\n2\t3\n",
    "n.csv": "source,target,hop_rate\na,b,1\nb,c,\n",
    "n.gml": 'graph [ node [ id 0 label "a" data 1 ] node [ id 1 ] edge [ source 0 target 1 ] ]',
    "n.json": '{"nodes": [{"id": 1, "data": 2}, "b"], "links": [{"source": 1, "target": "b"}]}',
    "n.mtx": "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 0.5\n3 1 1\n",
    "n.gexf": '<gexf xmlns="http://www.gexf.net/1.2draft"><graph><nodes><node id="a" label="b"/>'
    '</nodes><edges><edge source="a" target="a"/></edges></graph></gexf>',
    "n.graphml": '<graphml><key id="k" attr.name="data"><default>2</default></key><graph>'
    '<node id="a"><data key="k">1</data></node><edge source="a" target="a"/></graph></graphml>',
}
WORDS = [*"\"'{}[],;:\t\n\r #&*!-./\\<>=0é\0", "1e30", "1e-320", "never", "null", "nan", "id", "²"]
edits = st.lists(
    st.tuples(st.integers(0, 500), st.integers(0, 6), st.sampled_from(["", *WORDS])), max_size=4
)
sections = [each.get("properties", ()) for each in json_schema()["$defs"].values()]
keys = st.sampled_from(sorted({*FAMILIES, "a", "0", "mean"}.union(SCENARIO.keys, *sections)))
values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 9) | st.floats() | st.sampled_from(WORDS) | keys,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(keys | st.integers(), inner, max_size=3)
    ),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def open_file(path):
    if path.suffix == ".yaml":
        return load(path)
    key = "devices" if path.name == "i.csv" else "network"
    return Scenario(defaults={"attack_duration": 1}, **{key: path})


def survives(action, folder):
    """An accepted scenario must also reopen as itself once saved."""
    scenario = None
    with suppress(InputError):
        scenario = action()
    if scenario is not None and len(scenario.fleet) < 100:
        assert load(scenario.save(folder / "saved")).fleet.id.tolist() == scenario.fleet.id.tolist()


@pytest.mark.parametrize("name", SAMPLES)
@quick
@given(edits=edits)
def test_damaged_files(folder, name, edits):
    text = SAMPLES[name]
    for place, length, word in edits:
        place %= len(text) + 1
        text = text[:place] + word + text[place + length :]
    (folder / name).write_bytes(text.encode())
    if not edits:
        assert len(open_file(folder / name).fleet)
    survives(lambda: open_file(folder / name), folder)


@quick
@given(name=st.sampled_from(list(SAMPLES)), content=st.binary(max_size=40))
def test_arbitrary_bytes(folder, name, content):
    (folder / name).write_bytes(content)
    survives(lambda: open_file(folder / name), folder)


@quick
@given(top=st.sampled_from(list(SCENARIO.keys)), path=st.lists(keys, max_size=3), value=values)
def test_arbitrary_settings(folder, top, path, value):
    (folder / "s.yaml").write_text(SAMPLES["s.yaml"])
    scenario = load(folder / "s.yaml")
    survives(lambda: scenario.with_settings({".".join([top, *path]): value}), folder)
    survives(lambda: scenario.replace(**{top: value}), folder)


cells = st.sampled_from([*WORDS, "a", "b", "db", "yes", "Site", "type", "1.0", "007", True, 1, 2.5])
choices = cells | st.lists(cells, max_size=2) | values
selections = st.fixed_dictionaries(
    {},
    optional={
        "devices": st.lists(cells, max_size=2) | choices,
        "type": choices,
        "where": st.dictionaries(st.sampled_from(["Site", "id"]) | cells, choices, max_size=2),
    },
)


@quick
@given(selection=selections)
def test_arbitrary_selections(folder, selection):
    """Entry points, assets and scripts take the same selections, and mean the same devices."""
    (folder / "sites.csv").write_text("id,type,Site\na,db,1\nb,db,yes\n007,,\n")
    base = Scenario(devices=folder / "sites.csv", defaults={"attack_duration": 1})
    try:
        rows = base.replace(assets=[{"id": "x", **selection}]).assets[0].devices.tolist()
    except InputError:
        return
    scenario = base.replace(entry=selection, script=[{"at": 1, "do": "scan", **selection}])
    for each in scenario, load(scenario.save(folder / "saved")):
        assert rows and each.fleet.is_entry.nonzero()[0].tolist() == rows
        assert each.script[0].devices.tolist() == rows
