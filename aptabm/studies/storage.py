"""Reopen the results folder of any study, whole."""

from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

import aptabm
from aptabm.errors import InputError
from aptabm.results.folder import amend, read_summary
from aptabm.scenario.migration import from_format_1
from aptabm.scenario.scenario import load
from aptabm.studies.answer import ARRAYS

# By their public names, so that only the one that is needed gets imported.
_ANSWERS = {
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
    if (kind := str(summary.get("kind"))) not in _ANSWERS:
        raise InputError(f"{folder} holds results of an unknown kind, {kind!r}.")
    answer, scenario = getattr(aptabm, _ANSWERS[kind]), load(folder / "scenario.yaml")
    try:
        if summary["format_version"] == 1:
            scenario = from_format_1(scenario)
        elif "horizon" not in scenario.written and scenario.horizon != summary["horizon"]:
            scenario = scenario.replace(horizon=summary["horizon"], warmup=summary["warmup"])
        if (len(scenario.fleet), scenario.horizon) != (summary["device_count"], summary["horizon"]):
            raise InputError(
                f"{folder / 'scenario.yaml'} was changed after the results were saved."
            )
        with np.load(folder / ARRAYS) as arrays:
            return answer.reopen(scenario, summary, dict(arrays))
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, EOFError, BadZipFile) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"The results in {folder} are incomplete or damaged: {cause}") from None


def redraw(folder: str | PathLike[str]) -> Path:
    """Draw a results folder's pictures and report afresh, and return the report's path."""
    amend(Path(folder), load_result(folder).drawings())
    return Path(folder, "report.html")
