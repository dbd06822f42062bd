import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_imported_library_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [lines for name, lines in project["optional-dependencies"].items() if name != "dev"]
    lines = " ".join(line for lines in (project["dependencies"], *extras) for line in lines)
    declared = set(re.findall(r"[\w-]+", lines.lower()))
    imported = set()
    for path in (ROOT / "aptabm").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported.add((getattr(node, "module", None) or node.names[0].name).split(".")[0])
    homes = packages_distributions()
    libraries = {homes.get(name, [name])[0] for name in imported - sys.stdlib_module_names}
    assert {name.lower().replace("_", "-") for name in libraries} - declared <= {"aptabm"}


def test_nothing_asks_to_install_aptabm_by_name():
    """It is on no index, so that would fetch somebody else's package."""
    files = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("aptabm/**/*.py")]
    command = re.compile(r"""(pipx?|uv) (install|add)( -\S+)* ['"]?aptabm""")
    assert [file.name for file in files if command.search(file.read_text("utf-8"))] == []
