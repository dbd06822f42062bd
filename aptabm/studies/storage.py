"""Reopen the results folder of any study, whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from aptabm.errors import InputError
from aptabm.files import confined_to, unlinked
from aptabm.results.folder import amend, read_summary
from aptabm.results.migration import tables_from_format_1
from aptabm.results.store import ARRAYS, read_tables
from aptabm.scenario.migration import from_format_1
from aptabm.scenario.scenario import Scenario, load
from aptabm.studies.base import Json, file_prefix

# Each is in its study's `result.py`, which is imported only when it is needed.
_CLASSES = {
    "run": "Result",
    "validate": "Validation",
    "solve": "Solution",
    "sweep": "Sweep",
    "compare": "Comparison",
    "plan": "Plan",
    "fit": "Fit",
    "sensitivity": "Sensitivity",
}


def load_result(folder: str | PathLike[str]) -> Any:
    """What the study that wrote this folder returned, without simulating again.

    Args:
        folder: A results folder, written by this version of aptabm or an earlier one.

    Example:
        >>> aptabm.load_result(aptabm.run("quickstart").save()).metrics
    """
    folder = Path(folder)
    summary = read_summary(folder)
    if (kind := str(summary.get("kind"))) not in _CLASSES:
        raise InputError(f"{folder} holds results of an unknown kind, {kind!r}.")
    result = getattr(import_module(f"aptabm.studies.{kind}.result"), _CLASSES[kind])
    with _explaining_damage(folder), confined_to(folder):
        scenarios = [
            _scenario(folder / f"{file_prefix(place)}scenario.yaml", outline)
            for place, outline in enumerate([summary, *summary.get("others", ())])
        ]
        with unlinked(folder / ARRAYS).open("rb") as file:
            tables = read_tables(file)
        if summary["format_version"] == 1:
            tables = tables_from_format_1(kind, tables)
        return result.reopen(scenarios, summary, tables)


def redraw(folder: str | PathLike[str]) -> Path:
    """Draw a results folder's pictures and report afresh, and return the report's path."""
    result = load_result(folder)
    with _explaining_damage(Path(folder)):
        drawings = result.drawings()
    amend(Path(folder), drawings)
    return Path(folder, "report.html")


def _scenario(path: Path, outline: Json) -> Scenario:
    """As it ran, even if the defaults have changed since."""
    scenario = load(unlinked(path))
    if outline.get("format_version") == 1:
        scenario = from_format_1(scenario)
    elif "horizon" not in scenario.written and scenario.horizon != outline["horizon"]:
        scenario = scenario.replace(horizon=outline["horizon"], warmup=outline["warmup"])
    if (len(scenario.fleet), scenario.horizon) != (outline["device_count"], outline["horizon"]):
        raise InputError(f"{path} was changed after the results were saved.")
    return scenario


@contextmanager
def _explaining_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, ImportError):
        raise
    except Exception as error:  # a wrong byte or value can surface as any kind of error
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"The results in {folder} are incomplete or damaged: {cause}") from error
