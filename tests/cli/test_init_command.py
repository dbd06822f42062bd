"""`aptabm init`."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

import aptabm
from aptabm import InputError
from aptabm.cli import app
from aptabm.scenario.bundled import bundled_names


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def init(*arguments):
    return CliRunner().invoke(app, ["init", *arguments], catch_exceptions=False).stdout


def filled_in(path):
    text = Path(path).read_text(encoding="utf-8")
    Path(path).write_text(text.replace("  attack_duration:\n", "  attack_duration: 10h\n"), "utf-8")
    return aptabm.load(path)


def test_the_starter_runs_once_its_attack_duration_is_filled_in():
    printed = init()
    assert "aptabm run scenario.yaml" in printed
    assert set(bundled_names()) <= set(printed.split())
    with pytest.raises(InputError, match=r"scenario.yaml:\d+: defaults.attack_duration"):
        aptabm.load("scenario.yaml")
    assert aptabm.run(filled_in("scenario.yaml")).counts["scans"] > 0


@pytest.mark.parametrize(
    ("name", "path"),
    [("v1.2", "v1.2.yaml"), ("mine.yml", "mine.yml"), ("a b/müll", "a b/müll.yaml")],
)
def test_it_is_written_around_the_users_files_wherever_it_goes(name, path):
    Path("nodes.csv").write_text("Hostname;Role\nx;db\ny;db\nz;cache\n")
    Path("links.txt").write_text("x y\ny z\n")
    assert "Bundled" not in init(name, "--inventory", "nodes.csv", "--network", "links.txt")
    scenario = filled_in(path)
    assert scenario.fleet.id.tolist() == ["x", "y", "z"]
    assert (scenario.fleet.type[2], len(scenario.links)) == ("cache", 2)


@pytest.mark.parametrize("example", bundled_names())
def test_a_copied_example_is_the_same_scenario(example):
    assert "aptabm run sub/mine.yaml" in init("sub/mine", "--example", example)
    assert aptabm.load("sub/mine.yaml").digest == aptabm.load(example).digest


def test_an_example_is_copied_whole_or_not_at_all():
    Path("ledger-nodes.csv").write_text("precious")
    with pytest.raises(InputError, match=r"ledger-nodes.csv already exists"):
        init("--example", "ledger")
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]


def test_it_never_overwrites():
    Path("mine.yaml").write_text("precious")
    with pytest.raises(InputError, match=r"mine.yaml already exists"):
        init("mine")
    assert Path("mine.yaml").read_text() == "precious"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--inventory", "absent.csv"], "absent.csv"),
        (["--network", "absent.gml"], "absent.gml"),
        (["--example", "legder"], "no such bundled scenario. Did you mean 'ledger'"),
        (["--example", "ledger", "--network", "links.csv"], "drop --inventory and --network"),
        (["."], "must name a YAML file"),
    ],
)
def test_bad_input_writes_nothing(arguments, message):
    with pytest.raises(InputError, match=message):
        init(*arguments)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("heading", ["Provisioned MB", "Allocated (MB)", "disk_size_mb"])
def test_a_size_with_its_unit_is_guessed_for_data(heading):
    Path("vms.csv").write_text(f"VM,Memory Size MB,{heading}\nledger,8,40000\nmail,4,9000\n")
    init("--inventory", "vms.csv")
    assert filled_in("scenario.yaml").fleet.data.tolist() == [40, 9]
