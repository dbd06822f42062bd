"""Files that invite a wrong number: each gives the right one, or a message with the cause."""

import math
from unicodedata import normalize

import networkx as nx
import pytest

from aptabm.errors import InputError
from aptabm.scenario import Scenario, load
from aptabm.scenario.template import starter_scenario

NFC, NFD = (normalize(form, "Zürich") for form in ("NFC", "NFD"))


@pytest.fixture
def read(make, write):
    def read_text(text, columns=None, **keys):
        return make(devices={"file": write("n.csv", text), "columns": columns}, **keys)

    return read_text


def first_value(scenario, field):
    column = getattr(scenario.fleet, field)
    return (column.first if hasattr(column, "first") else column)[0]


@pytest.mark.parametrize(
    ("heading", "cell", "days"),
    [
        ("Scans per week", "7", 1), ("Scans/week", "14", 0.5), ("ScansPerDay", "2", 0.5),
        ("scans_per_week", "0.5", 14), ("scansperweek", "7", 1), ("Weekly scans", "7", 1),
        ("Scans a week", "1/2", 14), ("Scans/d", "4", 0.25), ("Scans per week", "0", math.inf),
        ("Scans per week", "daily", 1), ("ScanHrs", "12", 0.5), ("scanhours", "12", 0.5),
        ("Hours between scans", "6", 0.25), ("Hours per scan", "6", 0.25), ("gap_h", "12", 0.5),
        ("Gap (h)", "1/2", 1 / 48), ("Scan frequency (weeks)", "2", 14), ("Min gap", "3", 3),
        ("Intervall (Stunden)", "12h", 0.5), ("Scan Freq", "weekly", 7), ("Gap y", "3", 3),
        ("ScanSecs", "43200", 0.5), ("Time between scans", "3", 3), ("Gap 2", "3", 3),
        ("Search", "3", 3), ("Gaps", "3", 3), ("Intervals", "3", 3), ("Scan period", "3", 3),
    ],
)  # fmt: skip
def test_units_of_time_in_headings(read, heading, cell, days):
    scenario = read(f"id;{heading}\na;{cell}", {"scan_interval": heading})
    assert first_value(scenario, "scan_interval") == days


@pytest.mark.parametrize(
    "heading",
    ["CapacityTB", "Size (TB, used)", "TB used", "TBUsed", "SIZETB", "size_tb", "Terabytes",
     "Disk (TBytes)", "TB per node", "Disk 1 (TB)"],
)  # fmt: skip
def test_units_of_size_in_headings(read, heading):
    assert read(f"id;{heading}\na;2", {"data": heading}).fleet.data[0] == 2000


@pytest.mark.parametrize(
    ("heading", "field", "value"),
    [
        ("Data (TB, used)", "data", 12_000), ("DataGiB", "data", 12 * 1.073741824),
        ("Scan interval in hours", "scan_interval", 0.5), ("Detection (%)", "detection", 0.12),
        ("detection_pct", "detection", 0.12), ("ScanDowntimeHrs", "scan_downtime", 0.5),
        ("Data (owner)", "data", 1), ("Data (GB/day)", "data", 1), ("Data center", "data", 1),
        ("interval_gain (per week)", "interval_gain", 12 / 7),
    ],
)  # fmt: skip
def test_headings_that_need_no_mapping(read, heading, field, value):
    assert first_value(read(f"id;{heading}\na;12"), field) == pytest.approx(value)


@pytest.mark.parametrize(
    ("heading", "field", "cell"),
    [
        ("Intervall (Stunden)", "scan_interval", "12"), ("Scan interval (Stunden)", None, "12"),
        ("Scan Freq", "scan_interval", "7"), ("Scans per 2 weeks", "scan_interval", "7"),
        ("Scans per 24h", "scan_interval", "7"), ("Scans (week)", "scan_interval", "7"),
        ("Downtime (min/week)", "scan_downtime", "5"), ("Attacks per year", "attack_wait", "5"),
        ("Size (GB or TB)", "data", "5"), ("Detection (%)", None, "0.9"),
        ("Detection (%)", None, "1"), ("Scan interval (M)", None, "1"),
        ("Checks pro Tag", "scan_interval", "2"), ("Detection (%)", None, "1.0"),
        ("Scan interval (h)", None, "{exponential: {mean: 2}}"),
    ],
)  # fmt: skip
def test_unclear_units_are_refused(read, heading, field, cell):
    with pytest.raises(InputError, match=r"n.csv:3: .*: [\d.]+ (has no clear unit|could mean)"):
        read(f"id;{heading}\na;\nb;{cell}", field and {field: heading})


def test_a_bare_number_among_units_is_noted(read):
    [note] = read("id,scan_interval\na,12h\nb,12").notes
    assert "12 in line 3, are time units of 1d" in note
    assert not read("id,scan_interval\na,1e-05\nb,12\nc,never").notes


def test_units_of_hop_rates(make, write):
    def rate(heading, **options):
        path = write("l.csv", f"source,target,{heading}\na,b,14")
        return make(network={"file": path, **options}).links.hop_rate[0]

    assert rate("hop_rate (per week)") == rate("Hops/wk", columns={"hop_rate": "Hops/wk"}) == 2
    mixed = write("l.csv", "source,target,hop_rate (per week)\na,b,14\nb,c,3/day\nc,d,1/2")
    assert make(network=mixed).links.hop_rate == pytest.approx([2, 3, 1 / 14])
    graph = nx.Graph([("a", "b", {"hop_rate_per_hour": 1})])
    assert make(network=graph).links.hop_rate[0] == pytest.approx(24)
    for heading in ("hop_rate (pro Woche)", "hop_rate (days)"):
        with pytest.raises(InputError, match=r"l.csv:2: .*14 has no clear unit"):
            rate(heading)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1,x\nb,2,x\nSubtotal,3,\nc,4,x", ":4: 'Subtotal' .*totals"),
        ("a,1,x\nb,2,x\nTotal,3,\nExported,,", ":4: 'Total' .*totals"),
        ("a,1,x\nb,2,x\nTotal (2 nodes),3.5,", ":4: .*totals"),
        ("z,9,y\na,1,x\nb,2,x\nOslo total,3,\nc,4,x", ":5: .*totals"),
        ("a,1,x\nb,2,x\n,3,Sum:", ":4: .*totals"),
        ("Total fleet,3,\na,1,x\nb,2,x", ":2: .*totals"),
        ("a,1,x\nb,2,x\nc,4,x\n,7,", ":5: .*totals"),
        ("Oslo site:,,\na,1,x", ":2: 'Oslo site:' .*section"),
        ('a,1,"\nb,2,"', ":2: a stray .* line 3"),
        ('a,",x\r\nb,2,y\r\nc,",z', ":2: a stray .* line 4"),
        ('a,1,x\n",2,y\n",3,z', ":3: a stray"),
        ('a,1,x\nb,","', ":3: a stray"),
        ('a,1,"big\nb,2,y\nc,3,19"', ":2: a stray"),
    ],
)
def test_rows_that_are_no_devices_are_refused(read, rows, message):
    with pytest.raises(InputError, match=message):
        read("id,data,Site\n" + rows, defaults={"data": 1})


@pytest.mark.parametrize(
    "row",
    ["total-backup,5,x", "total,2,x", "Total Energies,70,x", "b,5,Total", "b,,", ",5,x",
     'b,1,"first line\nthen one, two, three"', 'b,1,","'],
)  # fmt: skip
def test_real_devices_are_kept(read, row):
    assert len(read(f"id,data,Site\na,5,x\n{row}\nc,1,x", defaults={"data": 1}).fleet) == 3


def test_a_possible_section_is_noted(read):
    assert "such as line 2" in read("id,Role,Site\nOslo,,\na,db,x").notes[0]


def test_types_have_one_spelling(read):
    scenario = read(f"id,type\na,Database\nb,database\nc,{NFC}\nd,{NFD}")
    assert scenario.fleet.type.tolist() == ["Database", "Database", NFC, NFC]


def test_spellings_of_nodes(make, write):
    path = write("l.txt", f"{NFD} orders\n{NFC} ORDERS")
    alone = make(network=path)
    assert alone.fleet.id.tolist() == [NFD, "orders", "ORDERS"]
    assert "'orders' and 'ORDERS' differ only in case" in alone.notes[0]
    assert "or Unicode form" in make(network=write("l.csv", "a b,c\nc,a\u00a0b")).notes[0]
    matched = make(network=path, devices=[NFC, "orders"])
    assert (len(matched.links), matched.row(NFD)) == (1, 0)
    with pytest.raises(InputError, match=r"3 of 4 nodes match none; the others are 'y', 'z'"):
        make(network=write("m.txt", "a x\ny z"), devices=["a"])


@pytest.mark.parametrize(
    "law",
    ["{lognormal: {median: 1, sigma: 40}}", "{weibull: {shape: 0.005, scale: 1}}",
     "{gamma: {shape: 1e-9, scale: 1}}", "{lognormal: {median: 1, sigma: 4h}}"],
)  # fmt: skip
def test_wild_spreads_are_refused_with_their_meaning(read, make, law):
    with pytest.raises(InputError, match=r"n.csv:2: .*is no time"):
        read(f"id;attack_duration\na;{law}")
    with pytest.raises(InputError, match="is no time"):
        make(devices=1).with_settings({"defaults.attack_duration": law})


@pytest.mark.parametrize("text", ["biweekly", "2/day", "twice daily", "3x weekly", "every 2d"])
def test_frequencies_get_no_wrong_suggestion(make, text):
    with pytest.raises(InputError, match=r"Write the time between, like 12h or 2w.$"):
        make(devices=1, defaults={"scan_interval": text})


@pytest.mark.parametrize(
    ("name", "text", "option"),
    [
        ("a.gml", 'graph [\n  Note "a: b: c"\n]', "network"),
        ("a.json", '{"nodes": [], "links": []}', "network"),
        ("a.csv", "id\na", "inventory"),
    ],
)
def test_other_files_point_to_init(write, name, text, option):
    with pytest.raises(InputError, match=f"aptabm init --{option} .*{name}"):
        load(write(name, text))


def test_the_draft_chooses_nothing_in_silence(write, tmp_path):
    nodes = write("n.csv", "Host,Role,Size,Scan Freq,Rack\na,db,1,weekly,r\nb,db,1,daily,r")
    text = starter_scenario("s", nodes, write("l.txt", "a b"), tmp_path)
    for start in ("id: Host", "type: Role", "# data: Size", "# scan_interval: Scan Freq"):
        assert f" {start}    # CHECK" in text
    assert "only select devices: Size, Scan Freq, Rack" in text
    scenario = load(write("s.yaml", text), {"defaults.attack_duration": 1})
    assert not {"scan_interval", "network.hop_rate"} & scenario.written


@pytest.mark.parametrize(
    "text",
    [
        "id,data\nweb,5\nSum,7\ndb,100",
        "id,name,data\nweb,Web server,5\ndb,Total,5\nmail,Mail,1",
        "id,type,detection\nweb,a,0.9\nmail server,,\ndb,b,1",
    ],
)
def test_an_oddly_named_device_is_kept_with_a_note(read, text):
    scenario = read(text)
    assert len(scenario.fleet) == 3
    assert "line 3" in " ".join(scenario.notes)


def test_a_blotto_side_keeps_its_parameters_only_with_its_strategy():
    fixed = {"cpus": 3, "strategy": "fixed", "allocation": {"a.b": 3}}
    scenario = Scenario(devices=["a.b", "c"], blotto={"defender": fixed, "attacker": {"cpus": 1}})

    def defender(key, value):
        return scenario.with_settings({f"blotto.defender{key}": value}).blotto.defender

    assert (defender("", "hedge").cpus, defender("", "hedge").parameters) == (3, {})
    assert defender("", "fixed").parameters == {"allocation": {"a.b": 3}}
    assert defender(".allocation.a.b", 2).parameters == {"allocation": {"a.b": 2}}
