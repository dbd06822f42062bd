import gzip
import json

import networkx as nx
import pytest

from aptabm.errors import InputError
from aptabm.scenario.resolving.generators import GENERATORS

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
        "# Undirected graph\r\n# FromNodeId\tToNodeId\r\n1\t2\r\n2\t1\r\n2\t2\r\n2\t3\r\n",
        "1\t2\n2  3 # a comment",
        "Source,Target,Weight\n1,2,9\n\n2,3,9",
        "Our links\n;;\nLink;To;From\nx;2;1\ny;3;2",
        "id_1,id_2\n1,2\n2,3",
        "from,to\n----,--\n1,2\n# a remark\nfrom,to\n2,3",
        "#target,source\n2,1\n3,2",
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


def test_unknown_headings_must_be_named(read):
    text = "Rack,Switch\na,b\nb,c"
    with pytest.raises(InputError, match=r":1: .*may be a header.*source: Rack, target: Switch"):
        read(text)
    assert len(read(text, options={"columns": {"source": "rack", "target": "switch"}}).links) == 2
    assert len(read(text, options={"columns": {"source": 1, "target": 2}}).links) == 3
    assert len(read(text, devices=["Rack", "Switch", "a", "b", "c"]).links) == 3


def test_columns_by_number_settle_whole_numbers(read):
    def rates(**columns):
        return read("a b 3\nb c 0", options={"columns": columns, "hop_rate": 9}).links.hop_rate

    assert rates(hop_rate=3).tolist() == [3, 0]
    assert rates(source=1, target=2).tolist() == [9, 9]
    assert links(read("a b {'hop_rate': 2}")) == [("a", "b", 2)]


@pytest.mark.parametrize("row", ["{},{}", '"{}","{}"', "{}\t{}", "{};{}"])
def test_a_delimited_file_has_no_comments_below_its_header(read, row):
    pairs = [("ledger", "Switch # 1"), ("#2", "Switch # 2"), ("//nas/a", "% 4")]
    scenario = read("\n".join(row.format(*pair) for pair in [("source", "target"), *pairs]))
    assert [link[:2] for link in links(scenario)] == pairs


@pytest.mark.parametrize("length", [1, 7, 8, 9, 30, 5000])
@pytest.mark.parametrize("joint", ["é", "\n"])
def test_names_that_differ_only_at_their_ends_stay_apart(read, length, joint):
    a, b, c = (f"{start}{joint}{'x' * length}{end}" for start, end in ("a1", "a2", "b1"))
    pairs = [(a, b), *((f"n{number}", "hub") for number in range(50)), (c, a)]
    scenario = read("source,target\n" + "\n".join(f'"{one}","{other}"' for one, other in pairs))
    assert [link[:2] for link in links(scenario)] == pairs
    assert len(scenario.fleet) == 54


def test_quotation_marks_keep_a_hash_among_blanks(read):
    assert links(read('a "Rack # 4" # a comment\n#b c')) == [("a", "Rack # 4", 0)]


def yed(*arrows, nodes=None):
    shape = (
        '<node id="{}"><data key="look"><y:ShapeNode><y:NodeLabel>{}<y:LabelModel/>\n'
        "</y:NodeLabel></y:ShapeNode></data></node>"
    )
    shapes = [shape.format(f"n{number}", label) for number, label in enumerate("abc")]
    lines = (
        f'<edge source="n{number}" target="n{number + 1}"><data key="line"><y:PolyLineEdge>'
        f'<y:Arrows source="{back}" target="{forth}"/></y:PolyLineEdge></data></edge>'
        for number, (back, forth) in enumerate(arrows)
    )
    return (
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns" '
        'xmlns:y="http://www.yworks.com/xml/graphml"><key id="look" yfiles.type="nodegraphics"/>'
        '<key id="line" yfiles.type="edgegraphics"/><graph edgedefault="directed">'
        f"{(nodes or '{}{}{}').format(*shapes)}{''.join(lines)}</graph></graphml>"
    )


LINE, ARROW, BACK, BOTH = ("none",) * 2, ("none", "delta"), ("delta", "none"), ("delta",) * 2


@pytest.mark.parametrize(
    ("text", "hops"),
    [
        ("# Directed graph: flows\n# FromNodeId\tToNodeId\na\tb\nb\tc", "ab bc"),
        ("% asym unweighted\na b\nb c", "ab bc"),
        ("# This graph is not directed\na b\nb c", "ab ba bc cb"),
        ("Source,Target,Type\na,b,Directed\nb,c,Directed", "ab bc"),
        ("Source,Target,Type\na,b,Directed\nb,c,Undirected", "ab bc cb"),
        ("Source,Target,Type\na,b,fibre\nb,c,copper", "ab ba bc cb"),
        (yed(LINE, BOTH), "ab ba bc cb"),
        (yed(ARROW, BACK), "ab cb"),
        (yed(ARROW, LINE), "ab bc cb"),
        (
            '<graphml><graph edgedefault="undirected"><node id="a"><graph edgedefault="directed">'
            '<node id="b"/><node id="c"/><edge source="c" target="b"/></graph></node>'
            '<edge source="a" target="b"/></graph></graphml>',
            "ab ba cb",
        ),
    ],
)
def test_a_file_sets_the_directions_and_a_note_says_so(read, text, hops):
    scenario = read(text)
    assert sorted(a + b for a, b in scenario.graph.to_directed().edges) == hops.split()
    assert ("one-way" in " ".join(scenario.notes)) == (hops != "ab ba bc cb")
    undirected = read(text, options={"directed": False})
    assert (len(undirected.links), undirected.links.directed) == (2, False)
    assert "one-way" not in " ".join(undirected.notes)


@pytest.mark.parametrize("kind", ["group", "folder"])
def test_a_box_round_devices_is_no_device(read, kind):
    box = f'<node id="n9" yfiles.foldertype="{kind}"><graph>{{}}{{}}</graph></node>{{}}'
    assert read(yed(LINE, nodes=box)).fleet.id.tolist() == ["a", "b", "c"]
    gml = 'graph [ node [ id 0 label "a" gid 1 ] node [ id 1 label "Room" isGroup 1 ] ]'
    assert read(gml).fleet.id.tolist() == ["a"]


def test_graphml_keeps_its_encoding_defaults_and_ports_apart(make, write):
    text = (
        '<?xml version="1.0" encoding="ISO-8859-2"?><graphml>'
        '<key id="d" attr.name="data" attr.type="int"><default>2</default></key><graph>'
        '<node id="Łódź"><data key="d">5</data><port name="p"><data key="d">9</data></port></node>'
        '<node id="b"/></graph></graphml>'
    )
    fleet = make(network=write("n.graphml", text, "iso-8859-2")).fleet
    assert (fleet.id.tolist(), fleet.data.tolist()) == (["Łódź", "b"], [5, 2])


def test_gml_keeps_the_spelling_of_values_and_the_order_of_links(read):
    nodes = 'node [ id 0 label 007 ] node [ id 1 label "b" ] node [ id 2 label "c" ]'
    edges = "edge [ source 2 target 1 hop_rate 1e-05 ] edge [ source 0 target 1 ]"
    assert links(read(f"graph [ {nodes} {edges} ]")) == [("c", "b", 1e-5), ("007", "b", 0)]


@pytest.mark.parametrize(("symmetry", "directed"), [("symmetric", False), ("general", True)])
def test_matrix_market(read, symmetry, directed):
    text = f"%%MatrixMarket matrix coordinate real {symmetry}\n4 4 3\n2 1 7\n3 1 -1\n4 3 0"
    scenario = read(text, "n.mtx")
    assert links(scenario) == [("2", "1", 0), ("3", "1", 0)]
    assert (len(scenario.fleet), scenario.links.directed) == (4, directed)


def test_a_compressed_topology(make, read, contents, tmp_path):
    (tmp_path / "n.gml.gz").write_bytes(gzip.compress(GML.encode()))
    assert contents(make(network=tmp_path / "n.gml.gz")) == contents(read(GML))


def test_gml_with_repeats_and_loops(read):
    scenario = read(GML, "n.gml")
    assert links(scenario) == [("A & B", "None", 0.5), ("None", "None-2", 0)]
    assert scenario.fleet.data.tolist() == [5, 1, 1]
    assert scenario.fleet.attack_wait.mean.tolist() == [0, 2, 0]
    assert all(word in " ".join(scenario.notes) for word in ("repeated", "parallel", "self-loop"))


def test_the_conditions_of_published_maps_in_both_formats(make, write, contents):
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
        "n.gexf": "\n".join(nx.generate_gexf(graph)),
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
        ("n.txt", "a b -0.5", r"n.txt:1: hop_rate: cannot be negative"),
        ("n.txt", "11,12,3600\n12,13,86400", r":1: .*ambiguous.*hop_rate: 3.*ignore"),
        ("n.txt", "# provider|customer|relation\n1|2|-1\n2|3|0", r":2: .*ambiguous"),
        ("n.csv", "a_type,a_key,b_type,b_key\nport,41,port,57", r":1: .*`columns"),
        ("n.csv", "from,to,start,end\na,b,1,2", r":1: .*`columns"),
        ("n.txt", "7 1 2 0.5\n8 2 3 0.5", r":1: .*`columns"),
        ("n.csv", "u,v\n1,2\n3,4", r":1: .*may be a header"),
        ("n.csv", "#1,a\nb,a", r":1: this may be a comment or a link"),
        ("n.csv", "b,a\n#c,a", r":2: this may be a comment or a link"),
        ("n.csv", "0,1,1\n1,0,0\n1,0,0", "adjacency matrix"),
        ("n.csv", ",a,b\na,0,1\nb,1,0", "adjacency matrix"),
        ("n.txt", "0\t1\t2\t3\n1\n2\t4", "adjacency list"),
        ("n.txt", "a b c\nb c", "adjacency list"),
        ("n.mtx", "%%MatrixMarket matrix coordinate pattern general\n2 3 0", "square"),
        ("n.mtx", "%%MatrixMarket matrix coordinate pattern general\n9999999 9999999 0", "limit"),
        ("n.gexf", "<gexf/>", "not valid GEXF"),
        (
            "n.xml",
            '<graphml><graph><node id="a"><data key="data">x</data></node></graph></graphml>',
            "node 'a': data: expected",
        ),
        ("n.txt", "links of our site\na b", r"n.txt:1: expected two ends"),
        ("n.gml", "graph [\nnode [ id 0 ]\nedge [ source 0 target 1 ] ]", "undefined target '1'"),
        ("n.gml", "graph [ node [ id 0 ]\nnode [ id 0 ] ]", "id '0' is duplicated"),
        ("n.gml", 'graph [\nnode [ id 0 data "x" ] ]', r":2: data: expected"),
        ("n.gml", "graph [\nnode [ id 0 ", ":2: .*expected ']'"),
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


def test_only_columns_with_numbers_are_offered_as_hop_rates(read):
    def notes(text):
        return " ".join(read(text, "links.csv").notes)

    assert "hop_rate" not in notes("source,target,Protocol\na,b,s3")
    assert "one of 'Risk', name" in notes("source,target,Protocol,Risk\na,b,ssh,\nb,c,ssh,.5")
