"""The JSON Schema, the key reference and the starter scenario agree with the loader."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from aptabm.errors import InputError, Invalid
from aptabm.io.document import parse
from aptabm.scenario import Scenario, load
from aptabm.scenario.bundled import bundled_names, bundled_path
from aptabm.scenario.resolving.generators import GENERATORS
from aptabm.scenario.syntax.notation import FAMILIES
from aptabm.scenario.syntax.schema import SCENARIO, json_schema
from aptabm.scenario.template import starter_scenario

DOCS = Path(__file__).parents[2] / "docs"
SCHEMA = json_schema()
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
SIDE = {"cpus": 3, "strategy": "fixed", "allocation": {"a": 3}}


def documented(page, heading):
    """The names in the first column of the tables under a heading."""
    section = (DOCS / page).read_text("utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return set(re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\|[^|]*", section))))


def keys(*sections):
    return {key for name in sections for key in SCHEMA["$defs"][name]["properties"]}


def test_the_published_schema_is_current():
    """To renew it: make schema"""
    VALIDATOR.check_schema(SCHEMA)
    assert json.loads((DOCS / "scenario.schema.json").read_text("utf-8")) == SCHEMA


def test_the_key_reference_matches_the_schema():
    expected = {
        "Top-level keys": set(SCHEMA["properties"]) - {"$schema"},
        "Device fields": keys("Fields"),
        "Device entries": keys("Device") - keys("Fields"),
        "Durations and distributions": set(FAMILIES),
        "Network": keys("Network"),
        "Players": keys("Defender", "Attacker"),
        "Script": keys("Step"),
        "Blotto": keys("Blotto", "Side"),
    }
    assert {heading: documented("scenarios.md", heading) for heading in expected} == expected
    assert documented("files.md", "Generators") == set(GENERATORS)


@pytest.mark.parametrize(
    "written",
    [
        {"devices": 3, "defaults": {"attack_duration": {"levels": [0.5, "1/2"]}}, "horizon": "9d"},
        {"devices": ["a", {"id": 7, "count": 2}], "blotto": {"defender": SIDE, "attacker": SIDE}},
        {
            "defaults": {
                "attack_duration": {"discrete": {"values": [0, "never"], "probs": [1, 0]}}
            },
            "network": {"edges": [["a", "b", 2]], "directed": True},
            "defender": "greedy",
            "attacker": {"sees": "evictions", "phase": "zero"},
            "script": [{"at": 1, "devices": "a", "set": {"detection": 0.5}}],
        },
    ],
)
def test_the_schema_accepts_what_loads(written, tmp_path):
    VALIDATOR.validate(written)
    VALIDATOR.validate(yaml.safe_load(Scenario(**written).save(tmp_path).read_text("utf-8")))


def test_the_schema_accepts_the_bundled_scenarios():
    for name in bundled_names():
        VALIDATOR.validate(yaml.safe_load(bundled_path(name).read_text("utf-8")))


@pytest.mark.parametrize(
    "written",
    [
        {"horizn": 1},
        {"horizon": 0},
        {"horizon": "0d"},
        {"attacker": {"phase": "randomly"}},
        {"defaults": {"detection": 2}},
        {"devices": [{"scan_interval": {"gamma": {"shape": 1}}}]},
        {"script": [{"at": 1, "set": {"data": 2}}]},
    ],
)
def test_the_schema_rejects_mistakes(written):
    assert not VALIDATOR.is_valid(written)


def places():
    """For every key of every section, a function that writes it into a scenario."""
    sides = {"defender": {"cpus": 1}, "attacker": {"cpus": 1}}
    homes = {
        "Fields": lambda keys: {"types": {"a": keys}},
        "Device": lambda keys: {"devices": [keys]},
        "Network": lambda keys: {"network": keys},
        "LinkColumns": lambda keys: {"network": {"columns": keys}},
        "Attacker": lambda keys: {"attacker": keys},
        "Step": lambda keys: {"script": [{"at": 1} | keys]},
        "Blotto": lambda keys: {"blotto": sides | keys},
        "Side": lambda keys: {"blotto": sides | {"defender": {"cpus": 1} | keys}},
    }
    yield from ((key, dict) for key in SCHEMA["properties"] if key != "$schema")
    yield from ((key, home) for name, home in homes.items() for key in keys(name))
    yield "a", lambda keys: {"overrides": keys}
    yield "mean", lambda keys: {"defaults": {"attack_wait": {"exponential": keys}}}


def test_the_schema_and_the_loader_agree_on_every_key():
    exact = ["0", "1", "-1", "0.5", "2", "null", ""]
    # Of text, the schema checks only some: it knows no units.
    others = ["'3'", "1_000", "1e3", "true", "'yes'", "Random", "RACE", "2d", "[a]", "[[a, b, 1h]]"]
    refused, passed = [], []
    for key, home in places():
        for value in exact + others:
            text = json.dumps(home({key: "?"})).replace('"?"', value)
            is_valid = VALIDATOR.is_valid(yaml.safe_load(text))
            try:
                SCENARIO.read(parse(text), 86_400)
            except Invalid:
                passed += [text] * (is_valid and value in exact[:5])
            else:  # a number in the place of a file or strategy is refused later, as unknown
                is_name = key in ("devices", "file", "network", "defender", "attacker", "strategy")
                is_number = isinstance(yaml.safe_load(value), int | float)
                refused += [text] * (not is_valid and not (is_name and is_number))
    assert refused + passed == []


@pytest.mark.parametrize(("inventory", "network"), [(0, 0), (1, 0), (0, 1), (1, 1)])
def test_the_starter_needs_only_an_attack_duration(write, tmp_path, inventory, network):
    nodes = write("my #1.csv", 'Nodes\n\nHostname;"Node\nRole";Size (TB)\na;db;1\nb;web: x;2')
    links = write("links.txt", "a b")
    (tmp_path / "sub").mkdir()
    text = starter_scenario(
        "a: b", nodes if inventory else None, links if network else None, tmp_path / "sub"
    )
    with pytest.raises(InputError, match=r"s.yaml:\d+: defaults.attack_duration: needs a value"):
        load(write("sub/s.yaml", text))
    text = text.replace("attack_duration:", "attack_duration: 10h").replace("# data:", "data:")
    scenario = load(write("sub/s.yaml", text))
    assert (scenario.name, len(scenario.links)) == ("a: b", network)
    if inventory:
        assert scenario.fleet.type.tolist() == ["db", "web: x"]
        assert scenario.fleet.data.tolist() == [1000, 2000]
