"""Reopen the results folder of any study, whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import aptabm
from aptabm.errors import InputError
from aptabm.files import confined_to, unlinked
from aptabm.results.folder import amend, read_summary
from aptabm.results.migration import tables_from_format_1
from aptabm.results.store import ARRAYS, read_tables
from aptabm.scenario.migration import from_format_1
from aptabm.scenario.scenario import load

# By their public names, so that only the one that is needed gets imported.
_CLASSES = {
    "run": "Result",
    "validate": "Validation",
    "solve": "Solution",
    "sweep": "Sweep",
    "compare": "Comparison",
    "plan": "Plan",
}


def load_result(folder: str | PathLike[str]) -> Any:
    """What the study that wrote this folder returned, without simulating again."""
    folder = Path(folder)
    summary = read_summary(folder)
    if (kind := str(summary.get("kind"))) not in _CLASSES:
        raise InputError(f"{folder} holds results of an unknown kind, {kind!r}.")
    result = getattr(aptabm, _CLASSES[kind])
    with _explaining_damage(folder), confined_to(folder):
        scenario = load(unlinked(folder / "scenario.yaml"))
        with unlinked(folder / ARRAYS).open("rb") as file:
            tables = read_tables(file)
        if summary["format_version"] == 1:
            scenario, tables = from_format_1(scenario), tables_from_format_1(kind, tables)
        elif "horizon" not in scenario.written and scenario.horizon != summary["horizon"]:
            scenario = scenario.replace(horizon=summary["horizon"], warmup=summary["warmup"])
        if (len(scenario.fleet), scenario.horizon) != (summary["device_count"], summary["horizon"]):
            raise InputError(
                f"{folder / 'scenario.yaml'} was changed after the results were saved."
            )
        return result.reopen(scenario, summary, tables)


def redraw(folder: str | PathLike[str]) -> Path:
    """Draw a results folder's pictures and report afresh, and return the report's path."""
    result = load_result(folder)
    with _explaining_damage(Path(folder)):
        drawings = result.drawings()
    amend(Path(folder), drawings)
    return Path(folder, "report.html")


@contextmanager
def _explaining_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, ImportError):
        raise
    except Exception as error:  # a wrong byte or value can surface as any kind of error
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"The results in {folder} are incomplete or damaged: {cause}") from error
