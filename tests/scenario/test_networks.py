import json

import networkx as nx
import pytest

from aptabm.errors import InputError
from aptabm.scenario.generators import GENERATORS

GML = """Creator "x"
graph [
  Source "http://example.org/#a[1]"
  node [ id 0 label "A &amp; B" data 5 graphics [ x -1.5 ] ]
  node [ id 1 label "None" attack_wait [ exponential [ mean 2 ] ] ]
  node [ id 2 label "None" ]
  edge [ source 0 target 1 id "e0" hop_rate 0.5 ]
  edge [ source 1 target 0 ]
  edge [ source 2 target 2 ]
  edge [ source 1 target 2 ]
]"""


@pytest.fixture
def read(make, write):
    def read_text(text, name="n.txt", options=(), **keys):
        return make(network={"file": write(name, text), **dict(options)}, **keys)

    return read_text


def links(scenario):
    ids, found = scenario.fleet.id, scenario.links
    return list(zip(ids[found.source], ids[found.target], found.hop_rate, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 3",
        "# Directed graph\r\n# FromNodeId\tToNodeId\r\n1\t2\r\n2\t1\r\n2\t2\r\n2\t3\r\n",
        "1\t2\n2  3 # a comment",
        "Source,Target,Weight\n1,2,9\n\n2,3,9",
        "Our links\n;;\nLink;To;From\nx;2;1\ny;3;2",
        "u,v\n1,2\n2,3",
        "1 2 {'weight': 1, 'x': 2}\n2 3 {}",
        "1 2 1082040961\n2 3 1082155839",
        "1,2,4,1289241911\n2,3,-1,1289241941",
    ],
)
def test_edge_lists(read, text):
    assert links(read(text)) == [("1", "2", 0), ("2", "3", 0)]


@pytest.mark.parametrize(
    "text",
    [
        "node1 node2 0.5\nnode2 node3",
        "node1 node2 0,5\nnode2 node3",
        "from;to;Hop Rate\nnode1;node2;0,5\nnode2;node3;",
        "node1 node2 {'hop_rate': 0.5}\nnode2 node3 {}",
    ],
)
def test_a_link_may_have_its_own_rate(read, text):
    scenario = read(text, options={"hop_rate": 2})
    assert links(scenario) == [("node1", "node2", 0.5), ("node2", "node3", 2)]


def test_unknown_headings_can_be_named(read):
    text = "Rack,Switch\na,b\nb,c"
    assert "If it is a header" in read(text, "n.csv").notes[0]
    assert len(read(text, "n.csv", {"columns": {"source": "rack", "target": "switch"}}).links) == 2


def test_gml_with_repeats_and_loops(read):
    scenario = read(GML, "n.gml")
    assert links(scenario) == [("A & B", "None", 0.5), ("None", "None-2", 0)]
    assert scenario.fleet.data.tolist() == [5, 1, 1]
    assert scenario.fleet.attack_wait.mean.tolist() == [0, 2, 0]
    assert all(word in " ".join(scenario.notes) for word in ("repeated", "parallel", "self-loop"))


def test_the_habits_of_published_maps_in_both_formats(make, write, contents):
    """Junctions, missing and numeric labels, attributes named like ours, and Latin-1 bytes."""
    nodes = [
        {"label": "None", "hyperedge": 1},
        {"label": "None", "hyperedge": 1},
        {},
        {"label": "2", "name": "other", "type": "Core, 10G"},
        {"label": "São Paulo", "type": "core, 10g"},
        {"label": ""},
    ]
    pairs = [(0, 1), (0, 1), (1, 1), (2, 3), (4, 5)]
    gml = 'graph [ multigraph 1 Type "REN" Note "" label "Map"\n'
    xml = '<graphml><graph edgedefault="undirected"><data key="label">Map</data>\n'
    for key, node in enumerate(nodes):
        gml += f"node [ id {key} " + "".join(f'{k} "{v}" ' for k, v in node.items()) + "]\n"
        data = "".join(f'<data key="{k}">{v}</data>' for k, v in {"id": key, **node}.items())
        xml += f'<node id="{key}">{data}</node>\n'
    for a, b in pairs:
        gml += f'edge [ source {a} target {b} id "e0" key 0 ]\n'
        xml += f'<edge source="{a}" target="{b}"><data key="id">e0</data></edge>\n'
    first = make(network=write("n.gml", gml + "]", "latin-1"))
    assert first.fleet.id.tolist() == ["None", "None-2", "2", "2-2", "São Paulo", "5"]
    assert (len(first.links), set(first.fleet.type)) == (3, {"", "Core, 10G"})
    assert contents(make(network=write("n.graphml", xml + "</graph></graphml>"))) == contents(first)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph])
def test_every_format_agrees_with_the_graph(make, read, contents, kind):
    graph = kind()
    graph.add_node("é<1>", data=2.5, scan_interval="6h", type="db")
    graph.add_edge("é<1>", "b", hop_rate=0.25)
    graph.add_edge("b", "c")
    graph.add_node("alone")
    expected = make(network=graph)
    assert expected.links.directed == graph.is_directed()
    assert (len(expected.fleet), expected.links.hop_rate.tolist()) == (4, [0.25, 0])
    for name, text in {
        "n.gml": "\n".join(nx.generate_gml(graph)),
        "n.graphml": "\n".join(nx.generate_graphml(graph)),
        "n.json": json.dumps(nx.node_link_data(graph, edges="edges")),
    }.items():
        assert contents(read(text, name)) == contents(expected), name


def test_nodes_match_devices_by_id_or_name(read):
    devices = [{"id": "x", "name": "Orders"}, {"id": "y", "data": 3}, "z"]
    graph = {
        "nodes": [{"id": "orders", "data": 7}, {"id": "y", "data": 8}],
        "links": [{"source": "y", "target": "orders"}],
    }
    scenario = read(json.dumps(graph), "n.json", devices=devices)
    assert (links(scenario), scenario.fleet.data.tolist()) == ([("y", "x", 0)], [7, 3, 1])
    with pytest.raises(InputError, match=r"n.txt:2: unknown device 'order'"):
        read("x y\ny order", devices=devices)
    with pytest.raises(InputError, match="several devices"):
        read("n y", devices=[{"id": "a", "name": "n"}, {"id": "b", "name": "n"}, "y"])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("n.txt", "1 2\n3", r"n.txt:2: a link needs two ends"),
        ("n.csv", "target,hop_rate\na,1", r"n.csv:1: the header needs"),
        ("n.txt", "a b -1", r"n.txt:1: hop_rate: cannot be negative"),
        ("n.txt", "links of our site\na b", r"n.txt:1: expected two ends"),
        ("n.gml", "graph [\nnode [ id 0 ]\nedge [ source 0 target 1 ] ]", r":3: .*no node"),
        ("n.gml", "graph [ node [ id 0 ]\nnode [ id 0 ] ]", r":2: two nodes have the id"),
        ("n.gml", 'graph [\nnode [ id 0 data "x" ] ]', r":2: data: expected"),
        ("n.gml", "graph [\nnode [ id 0 ", r":2: .*never closed"),
        ("n.graphml", "<graphml>\n<graph>", r":2: not valid XML"),
        ("n.graphml", '<!DOCTYPE g [<!ENTITY a "b">]><graphml/>', r"entities"),
        ("n.json", '{"nodes": []}', r"`links`"),
    ],
)
def test_bad_topologies(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


@pytest.mark.parametrize("name", GENERATORS)
def test_generators_give_simple_seeded_graphs(make, name):
    values = {"m": 3, "p": 0.3, "k": 4, "d": 20, "r": 2}
    network = {"generator": name} | {key: values[key] for key in GENERATORS[name].parameters}
    scenario = make(devices=24, network=network)
    assert scenario.graph.number_of_edges() == len(scenario.links) > 0
    assert nx.number_of_selfloops(scenario.graph) == 0
    assert links(scenario) == links(make(devices=24, network=network))
    reseeded = links(scenario.replace(seed=1)) != links(scenario)
    assert reseeded == isinstance(GENERATORS[name].build, str)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"generator": "read_gpickle"}, "unknown generator"),
        ({"generator": "barabasi_albert"}, "needs `m`"),
        ({"generator": "barabasi_albert", "m": 10_000}, "the limit is 20,000,000"),
        ({"generator": "barabasi_albert", "m": 0}, "cannot be built"),
        ({"generator": "star", "p": 0.5}, "no parameters"),
        ({"generator": "star", "edges": []}, "Keep one"),
    ],
)
def test_bad_generators(make, network, message):
    with pytest.raises(InputError, match=message):
        make(devices=10_000, network=network)
