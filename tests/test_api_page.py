"""docs/api.md and the package agree."""

import inspect
import re
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

DOCS = Path(__file__).parents[1] / "docs"
PAGE = (DOCS / "api.md").read_text()
SECTIONS = dict(re.findall(r"^## `?([^`\n]+)`?\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL))
MODULES = [name for name in SECTIONS if name.startswith("aptabm")]
SHARED = {"engine", "workers", "cluster", "out", "force", "progress"}


def code(text):
    return re.findall(r"`([^`]+)`", text)


def entries(section):
    """Each name in a table's first column, with any parameters, and the next cell."""
    rows = re.findall(r"^\| (`.*?) \|(.*?)\|", SECTIONS[section], re.MULTILINE)
    for first, second in rows:
        for entry in code(first):
            name, _, parameters = entry.rstrip(")").partition("(")
            yield name, parameters.replace("*", "").split(", ") if parameters else None, second


@pytest.mark.parametrize("module", MODULES)
def test_the_page_has_every_public_name_and_no_other(module):
    listed = {name.partition(".")[0] for name, _, _ in entries(module)}
    assert listed == set(import_module(module).__all__)


@pytest.mark.parametrize("module", MODULES)
def test_parameters_are_those_of_the_code(module):
    for name, listed, _ in entries(module):
        member = resolve_name(f"{module}:{name}")
        if listed:
            real = [each for each in inspect.signature(member).parameters if each != "self"]
            if "…" in listed:
                listed.remove("…")
                real = [each for each in real if each not in SHARED]
            # Of a method, the page may give only the first.
            assert listed == (real[: len(listed)] if "." in name else real), name


def test_results_have_what_the_page_says():
    part = SECTIONS["aptabm"].split("### What studies return")[1].split("###")[0]
    shared = code(part.split("|")[0])
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\|", part, re.MULTILINE)
    assert shared and rows
    for name, members in rows:
        cls = resolve_name(f"aptabm:{name}")
        assert {*shared, *code(members)} - {*dir(cls), *cls.__dataclass_fields__} == set(), name


def test_every_import_in_the_docs_is_on_the_page():
    listed = {f"{module}.{name}" for module in MODULES for name, _, _ in entries(module)}
    listed |= {*MODULES, *(name for name, _, _ in entries("Other modules") if resolve_name(name))}
    for page in DOCS.glob("*.md"):
        for module, names in re.findall(r"^from (aptabm\S*) import (.*)", page.read_text(), re.M):
            assert {f"{module}.{name}" for name in names.split(", ")} - listed == set(), page.name
