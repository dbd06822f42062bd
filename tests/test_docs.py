"""Runs the examples of every page, in order, in an empty folder, and checks its links."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from aptabm.io import plugins
from aptabm.viz import style

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, command, monkeypatch):
    monkeypatch.setattr(plugins, "_loaded", {})
    # The results folders' figures are built here, and tests/viz renders them.
    blank = style.png_of(style.new_figure((0.1, 0.1)))
    monkeypatch.setattr(style, "png_of", lambda figure: blank)
    namespace = {"__name__": "example"}
    for language, code in BLOCK.findall(page.read_text()):
        first, _, rest = code.partition("\n")
        if first.startswith("# file: "):
            Path(first.removeprefix("# file: ").strip()).write_text(rest)
        elif language == "python":
            exec(compile(code, str(page), "exec"), namespace)
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("aptabm "):
                    exit_code, _, errors = command(*shlex.split(line, comments=True)[1:])
                    assert exit_code == 0, f"{line}\n{errors}"
    plt.close("all")


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text()))
    for file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
