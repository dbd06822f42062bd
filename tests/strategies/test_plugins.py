"""Finding users' strategies by name, and giving them the scenario's parameters."""

import pytest

import aptabm
from aptabm import InputError, Scenario
from aptabm.io import plugins

SOURCE = """\
from __future__ import annotations
from dataclasses import dataclass

def doubled(gap):
    return 2 * gap

@dataclass
class EveryOther:
    gap: float = 1.0
    grid: int = 1

    def next_interval(self, seen, draws):
        return doubled(self.gap * self.grid)
"""


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    monkeypatch.setattr(plugins, "_loaded", {})
    plugins._installed.cache_clear()
    yield
    plugins._installed.cache_clear()


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)
    return tmp_path / "mine.py"


def scans(workers=1, **players):
    keys = {"devices": 1, "defaults": {"attack_duration": 1}, "horizon": 24, "replications": 2}
    return aptabm.run(Scenario(**keys, **players), workers=workers).devices["scans"].item()


def install(folder, monkeypatch, target):
    record = folder / "mine-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(f"[aptabm.strategies]\nlazy = {target}\n")
    monkeypatch.syspath_prepend(folder)


@pytest.mark.parametrize("name", ["EveryOther", "every_other", "every-other"])
def test_a_file_makes_its_classes_available_by_name(plugin, name):
    assert aptabm.load_plugin(plugin) == ["EveryOther"]
    assert scans(defender=name) == 12


def test_parameters_come_from_the_scenario_and_reach_other_processes(plugin):
    aptabm.load_plugin(plugin)
    assert scans(workers=2, defender={"strategy": "every_other", "gap": 2, "grid": 3}) == 2


def test_an_entry_point_needs_no_loading(plugin, monkeypatch):
    install(plugin.parent, monkeypatch, "mine:EveryOther")
    assert scans(defender={"strategy": "lazy", "gap": 3}) == 4
    with pytest.raises(InputError, match="Did you mean 'lazy'"):
        scans(defender="lasy")


def test_a_broken_entry_point_is_named(plugin, monkeypatch):
    install(plugin.parent, monkeypatch, "no_such_module:EveryOther")
    with pytest.raises(InputError, match=r"'lazy'.*no_such_module"):
        scans(defender="lazy")


@pytest.mark.parametrize(
    ("players", "message"),
    [
        ({"defender": {"strategy": "EveryOther", "gaps": 2}}, "defender.gaps.*Did you mean 'gap'"),
        ({"defender": "EveryOthr"}, "Did you mean 'EveryOther'"),
        ({"attacker": "EveryOther"}, "EveryOther has no method next_wait"),
    ],
)
def test_a_misused_plugin_is_explained(plugin, players, message):
    aptabm.load_plugin(plugin)
    with pytest.raises(InputError, match=message):
        scans(**players)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\ny = x / 0\n", r"ZeroDivisionError: division by zero \(mine.py, line 2\)"),
        ("x = 1\ndef broken(:\n", r"SyntaxError: .*line 2"),
        ("class Idle:\n    pass\n", "no class has any of the methods"),
    ],
)
def test_a_broken_file_is_explained(plugin, source, message):
    plugin.write_text(source)
    with pytest.raises(InputError, match=message):
        aptabm.load_plugin(plugin)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent.py: no such Python file"):
        aptabm.load_plugin(tmp_path / "absent.py")


def test_an_edited_file_is_read_afresh(plugin):
    aptabm.load_plugin(plugin)
    plugin.write_text(SOURCE.replace("2 * gap", "4 * gap"))
    aptabm.load_plugin(plugin)
    assert scans(defender="EveryOther") == 6


@pytest.mark.parametrize("name", ["mine.py", "mine:EveryOther", "mine.EveryOther"])
def test_a_scenario_cannot_name_code_to_run(plugin, monkeypatch, name):
    plugin.write_text("open('ran', 'w')\n" + SOURCE)
    monkeypatch.chdir(plugin.parent)
    monkeypatch.syspath_prepend(plugin.parent)
    with pytest.raises(InputError, match="there is no defender strategy"):
        scans(defender=name)
    assert not (plugin.parent / "ran").exists()
