import gzip

import numpy as np
import pandas as pd
import pytest

from aptabm.errors import InputError
from aptabm.io.delimited import read_sheets
from aptabm.scenario import load
from aptabm.scenario.distributions import Distribution, Kind
from aptabm.scenario.template import starter_scenario

CLEAN = "id,data,scan_interval,Site\nZürich,1250.5,12h,a\n007,20000,0.25,b\n"


@pytest.fixture
def read(make, write):
    def read_text(text, entry=(), encoding="utf-8", **keys):
        return make(devices={"file": write("n.csv", text, encoding), **dict(entry)}, **keys)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "id;data;scan_interval;Site\r\nZürich;1250,5;12h;a\r\n007;20000;0,25;b\r\n",
        "sep=;\nid;data;scan_interval;Site\nZürich;1.250,5;12h;a\n007;20.000;0,25;b",
        'id,data,scan_interval,Site\nZürich,"1,250.5",12h,a\n007,"20,000",0.25,b',
        "id\tdata\tscan_interval\tSite\rZürich\t1 250.5\t12:00:00\ta\r007\t2e4\t1/4\tb",
        'Nodes, "May\n,,,\n\n ID , DATA,Scan Interval,Site,,\n'
        "Zürich ,1250.5,12h,a,,\n,,,\n007,20 TB,6h,b",
        ",id,Data (TB),Scan interval [hours],Site\n,Zürich,1250.5 GB,12,a\n,007,20,6,b",
        CLEAN.replace("007", "# joined\nid,data,scan_interval,Site\n007"),
        CLEAN.replace("Zürich", "--,----,-------------,----\nZürich"),
        "| id | data | scan_interval | Site |\n|:--|--:|---|---|\n| Zürich | 1250.5 | 12h | a |\n"
        "| 007 | 20000 | 0.25 | b |",
    ],
)
def test_spreadsheet_dialects_agree(read, contents, text):
    assert contents(read(text)) == contents(read(CLEAN))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_agree(read, encoding):
    assert read("id,Price\nmail,£5 or 6 €", encoding=encoding).fleet.extra["Price"] == "£5 or 6 €"
    fleet = read(CLEAN, encoding=encoding).fleet
    assert (fleet.id.tolist(), fleet.data.tolist()) == (["Zürich", "007"], [1250.5, 20000])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id;data\na;1\nb;1,250", r"n.csv:3: data: 1,250 could mean 1250 or 1.250"),
        ("id;data\na;1.250", r"decimal: point"),
        ("id,data\na,1,5", r"n.csv:2: this row has 3 cells"),
        ('id,data\n"a\nb",1\nc,NaN', r"n.csv:4: data: expected"),
        ("id,detection\na,0.5\nb,90", r"n.csv:3: detection: must lie between"),
        ("id,data\na,-1", r"n.csv:2: data: cannot be negative"),
        ("id,attack_wait\na,{exponential: {mean: 0}}", r":2: attack_wait.exponential.mean"),
        ('id,data\n"a,1\nb,2', r"n.csv:2: a quotation mark"),
        ("id,data,data\na,1,2", r"two columns"),
        ("id,data,Data\na,1,2", r"both 'data' and 'Data'"),
        ("id,data\na,1\nTotal,1", r":3: .*totals"),
        ("id,data\na,1\nExported on Monday", r":3: .*footer"),
        ("id,data\na,1\nb,", r"defaults.data: n.csv .*1 cell empty, first for 'b'"),
        ("host,role\na,data\nb,web", r"no column .*'host', 'role'"),
        ("id,data\n", r"lists no devices"),
        ("", r"is empty"),
        ("ID  CLASS  DATA\n 0    hdd  12 GiB", r":1: the columns are aligned with spaces"),
        ("id data\na 1", r":1: the columns are aligned with spaces"),
        ("[stores]\nvault\n\n[mailers]\nmail", r":1: .*Ansible"),
        ("# hosts\n[data]\nvault", r":2: .*Ansible"),
        ("name,data,detection\na,40,0.9\nb,10,0.8\nTotal,50,1.7", r":4: 'Total' .*totals"),
        ("id,data\n" + "a,1\n" * 300 + "b,1,,,5", r"n.csv:302: this row has 5 cells"),
    ],
)
def test_unclear_files_are_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_decimal_settles_an_unclear_number(read):
    assert read("id;data\na;1,250", {"decimal": "comma"}).fleet.data[0] == 1.25
    assert read("id;data\na;1,250", {"decimal": "point"}).fleet.data[0] == 1250


def test_no_row_is_dropped_or_merged(read):
    scenario = read("Name,Site\nsw,a\n,b\nsw,c\nsw-2,d\n,e")
    assert scenario.fleet.id.tolist() == ["sw", "unnamed-1", "sw-3", "sw-2", "unnamed-2"]
    assert scenario.fleet.name[2] == "sw"
    assert "2 devices with no id" in scenario.notes[0]


def test_empty_cells_take_the_default_and_are_counted(read):
    scenario = read("id,data,detection,scan intervall\na,5,,1\nb,,,1", defaults={"data": 2})
    assert scenario.fleet.data.tolist() == [5, 2]
    assert "1 for data, 2 for detection" in scenario.notes[0]
    assert "Did you mean scan_interval" in scenario.notes[1]
    assert "detection" not in scenario.written


def test_columns_and_types(read):
    text = "Host,Type,Role\na,x,Router\nb,y,Switch"
    types = {"router": {"data": 9}}
    with pytest.raises(InputError, match=r"columns: \{type: Role\}"):
        read(text, types=types)
    with pytest.raises(InputError, match=r"devices.columns.id: .*Did you mean 'Host'"):
        read(text, {"columns": {"id": "Hosts"}})
    fleet = read(text, {"columns": {"id": "host", "type": "Role"}}, types=types).fleet
    assert (fleet.data.tolist(), fleet.extra["Type"].tolist()) == ([9, 1], ["x", "y"])


def test_cells_read_as_the_same_text_would_inline(read, make, contents):
    cells = [
        *("0.1h", "7 days", "never", "3", "{exponential: {mean: 0.7h}}", "{levels: [0.5, 0.5]}"),
        *("{uniform: {low: 0, high: 5m}}", "{uniform: {low: 2, high: 2}}"),
        *("{lognormal: {median: 1w, sigma: 0.3}}", "{gamma: {scale: 2, shape: 3}}"),
    ]
    from_file = read("id;attack_wait\n" + "\n".join(f"d{i};{c}" for i, c in enumerate(cells)))
    settings = {f"devices.d{i}.attack_wait": cell for i, cell in enumerate(cells)}
    inline = make(devices=[f"d{i}" for i in range(len(cells))]).with_settings(settings)
    assert contents(from_file) == contents(inline)


def test_files_mix_with_inline_devices(make, write):
    path = write("n.csv", "id,detection\na,\nb,0.2")
    fleet = make(devices=[{"file": path, "detection": 0.5}, "a"]).fleet
    assert (fleet.id.tolist(), fleet.detection.tolist()) == (["a-2", "b", "a"], [0.5, 0.2, 1])


def test_a_file_is_read_again_only_when_named_anew_and_changed(make, write, monkeypatch):
    path = write("n.csv", "id,data\na,1")
    scenario = make(devices=[path, {"id": "b"}])
    with monkeypatch.context() as patch:
        patch.setattr("aptabm.io.text.read_bytes", None)
        changed = scenario.with_settings({"devices.b.data": 2, "devices.a.detection": 0.5})
    assert changed.fleet.data.tolist() == [1, 2]
    write("n.csv", "id,data\na,50")
    assert scenario.replace(seed=1).fleet.data[0] == 1
    assert scenario.replace(devices=path).fleet.data[0] == 50


def test_frames(make):
    frame = pd.DataFrame(
        {
            "Data": np.float32([0.1, 2]),
            "scan_interval": pd.to_timedelta(["6h", None]),
            "attack_wait": [{"exponential": {"mean": 2}}, np.inf],
            "detection": pd.array([None, 0.5], "Float64"),
        },
        index=["a", "b"],
    )
    scenario = make(devices=frame)
    frame["Data"] = 9
    fleet = scenario.replace(time_unit="1h").fleet
    assert (fleet.id.tolist(), fleet.data.tolist()) == (["a", "b"], [0.1, 2])
    assert (fleet.scan_interval.first.tolist(), fleet.detection.tolist()) == ([6, 24], [1, 0.5])
    assert fleet.attack_wait[0] == Distribution(Kind.EXPONENTIAL, 2)
    with pytest.raises(InputError, match="the frame, row 2: data"):
        make(devices=pd.DataFrame({"data": [1, -1]}))


@pytest.mark.parametrize(
    ("names", "encoding"), [(["сервер", "почта"], "1251"), (["Zürich", "España"], "1252")]
)
@pytest.mark.parametrize("others", [0, 1000])
def test_an_encoding_that_is_not_unicode_is_named(read, names, encoding, others):
    ids = [f"host-{number}" for number in range(others)]
    ids[100:100] = names
    scenario = read("id\n" + "\n".join(ids), encoding=f"cp{encoding}")
    assert scenario.fleet.id.tolist() == ids
    [note] = scenario.notes
    assert f"read as Windows-{encoding}. If '{names[0]}' is misspelt" in note
    assert not read("id\n" + "\n".join(ids)).notes


def test_a_hash_starts_no_comment_in_a_row(read):
    ids = ["#1", "# 2", "Switch # 3", "//nas/share"]
    assert read("id,data\n" + "".join(f"{i},1\n" for i in ids)).fleet.id.tolist() == ids
    assert read("id\n" + "\n".join(ids)).fleet.id.tolist() == ids


def test_lines_are_counted_across_blocks_and_cells_of_several_lines(read):
    rows = "".join(f"d{number},1,x\n" for number in range(60_000))
    with pytest.raises(InputError, match=r"n.csv:60007: data"):
        read(f'Title\nid,data,Note\n\na,1,"one\n\nthree"\n{rows}z,many,x')


def test_a_compressed_inventory(make, read, contents, tmp_path):
    path = tmp_path / "n.csv.gz"
    path.write_bytes(gzip.compress(CLEAN.encode()))
    assert contents(make(devices=[path])) == contents(read(CLEAN))
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match=r"cannot read .*n.csv.gz: Compressed file ended"):
        make(devices=path)


def test_a_workbook(make, write_workbook):
    rows = [["Our hosts"], ["id", "Data (TB)"], ["007", 1.234], [8, "0,5"], ["NA", 2]]
    fleet = make(devices=write_workbook(Hosts=rows, Empty=[])).fleet
    assert (fleet.id.tolist(), fleet.data.tolist()) == (["007", "8", "NA"], [1234, 500, 2000])
    with pytest.raises(InputError, match=r"book.xlsx:6: Data \(TB\)"):
        make(devices=write_workbook(Hosts=[*rows, ["z", "many"]]))
    with pytest.raises(InputError, match=r"40.000 could mean 40000"):
        make(devices=write_workbook(Hosts=[*rows[:3], ["z", "40.000"]]))


def test_a_stray_blank_does_not_stretch_a_sheet(write_workbook):
    rows = [["id", "data"], [""], ["a", 1], *[[""]] * 50, [*[""] * 50, "&#160;"]]
    assert read_sheets(write_workbook(Hosts=rows), None) == {"Hosts": "id,data\n\na,1\n"}


def test_one_of_several_sheets_must_be_named(make, write, write_workbook):
    path = write_workbook(Hosts=[["id"], ["a"], ["b"]], Links=[["from", "to"], ["b", "a"]])
    with pytest.raises(InputError, match=r"sheets 'Hosts', 'Links'. Name one as `sheet`"):
        make(devices=path)
    with pytest.raises(InputError, match="no sheet 'VMs'"):
        make(devices={"file": path, "sheet": "VMs"})
    both = make(devices={"file": path, "sheet": "hosts"}, network={"file": path, "sheet": "Links"})
    assert (both.fleet.id.tolist(), both.links.source.tolist()) == (["a", "b"], [1])
    draft = write("s.yaml", starter_scenario("s", path, folder=path.parent))
    assert len(load(draft, {"defaults.attack_duration": 1}).fleet) == 2
    with pytest.raises(InputError, match="as a workbook"):
        make(devices=write("n.xlsx", CLEAN))
