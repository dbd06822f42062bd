"""Save a run to a results folder, and reopen it whole."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from aptabm.errors import InputError
from aptabm.results.folder import amend, default_folder, read_summary, write_summary, writing
from aptabm.results.rounds import Rounds
from aptabm.results.statistics import Estimate
from aptabm.results.tables import write_table
from aptabm.results.timeline import Timeline
from aptabm.rules.events import EVENT
from aptabm.scenario.scenario import load
from aptabm.studies.comparison import Comparison
from aptabm.studies.plan_result import Plan
from aptabm.studies.result import Result
from aptabm.studies.study import Study
from aptabm.studies.sweep_result import Sweep

# The tables are for people, who sort and resave them. A result reopens from this file instead.
_ARRAYS = "arrays.npz"
_STUDIES: dict[Any, type[Study]] = {"sweep": Sweep, "compare": Comparison, "plan": Plan}


def save_result(
    result: Result, folder: str | Path | None = None, force: bool = False, digest: str | None = None
) -> Path:
    """Write the results folder, by default results/<name>-<hash>, and return its path.

    `digest` stands for the run's inputs, where there were more than the scenario.
    """
    digest = digest or result.scenario.digest
    folder = default_folder(result.scenario.name, digest) if folder is None else Path(folder)
    summary = result.to_json()
    if not force and _holds_another_outcome(folder, digest, summary):
        raise InputError(
            f"{folder} holds different results of the same scenario. Choose another folder, or "
            "use --force (force=True in Python) to replace them."
        )
    with writing(folder, digest, force) as staging:
        result.scenario.save(staging)
        np.savez(staging / _ARRAYS, **_arrays(result))
        for name, frame in _tables(result).items():
            write_table(frame, staging / f"{name}.csv")
        for name, content in drawings(result).items():
            (staging / name).write_bytes(content)
        write_summary(staging, "run", digest, summary | {"binned": result.timeline.events is None})
    return folder


def load_result(folder: str | Path) -> Any:
    """Reopen the results folder of a run or a study, without simulating again."""
    folder = Path(folder)
    summary = read_summary(folder)
    if summary.get("kind") not in ("run", *_STUDIES):
        raise InputError(f"{folder} holds the results of `{summary.get('kind')}`, not of `run`.")
    try:
        if study := _STUDIES.get(summary["kind"]):
            return study.reopen(folder, summary)
        with np.load(folder / _ARRAYS) as file:
            return _rebuild(folder, summary, dict(file))
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"The results in {folder} are incomplete or damaged: {cause}") from None


def redraw(folder: str | Path) -> Path:
    """Draw a results folder's pictures and report afresh, and return the report's path."""
    result = load_result(folder)
    amend(folder, result.drawings() if isinstance(result, Study) else drawings(result))
    return Path(folder, "report.html")


def drawings(result: Result) -> dict[str, bytes]:
    """The pictures and the report, by file name."""
    from aptabm.viz.graph import plot_graph
    from aptabm.viz.learning import plot_learning
    from aptabm.viz.report import run_report
    from aptabm.viz.rounds import plot_allocations, plot_protection
    from aptabm.viz.style import figure_of, png_of
    from aptabm.viz.timeline import plot_timeline

    timeline = result.timeline
    pictures = {"timeline": plot_timeline(timeline)}
    if len(result.scenario.links):
        exposure = result.device_columns["time_compromised"]
        pictures["graph"] = plot_graph(timeline, exposure=exposure)
    in_report = {}
    if result.learning is not None:
        pictures["learning"] = in_report["Learning"] = plot_learning(result.learning)
    if (rounds := result.rounds) and rounds.protection is not None:
        pictures["protection"] = in_report["Protection"] = plot_protection(rounds)
    if rounds:
        pictures["allocations"] = in_report["Allocations"] = plot_allocations(rounds)
    report = run_report(
        timeline,
        result.metrics,
        result.devices,
        result.replications,
        {title: figure_of(ax) for title, ax in in_report.items()},
        [_provenance(result), *result.assumptions, *result.notes],
    )
    files = {f"{name}.png": png_of(figure_of(ax)) for name, ax in pictures.items()}
    return files | {"report.html": report.encode()}


def _provenance(result: Result) -> str:
    from aptabm.viz.wording import count_words, duration_words

    scenario = result.scenario
    horizon, warmup, unit = (
        duration_words(time, scenario.time_unit) for time in (scenario.horizon, scenario.warmup, 1)
    )
    return (
        f"{count_words(result.replications, 'replication')} of {horizon}"
        f"{f', less a warm-up of {warmup}' if scenario.warmup else ''}, with seed {scenario.seed}, "
        f"on the {result.engine} engine. The time unit is {unit}."
    )


def _holds_another_outcome(folder: Path, digest: str, summary: Mapping[str, Any]) -> bool:
    """A live simulation, or a goal for precision, can take one scenario to different ends."""
    with suppress(InputError):
        earlier = read_summary(folder)
        same = all(earlier.get(key) == summary[key] for key in ("replications", "counts"))
        return earlier.get("digest") == digest and not same
    return False


def _tables(result: Result) -> dict[str, Any]:
    rounds = result.rounds
    tables = {
        "devices": result.devices,
        "intervals": result.intervals,
        "events": result.events,
        "learning": result.learning,
        "allocations": result.allocations,
        "rounds": rounds.protection_frame() if rounds and rounds.protection is not None else None,
    }
    return {name: frame for name, frame in tables.items() if frame is not None}


def _arrays(result: Result) -> dict[str, Any]:
    timeline, events = result.timeline, result.timeline.events
    groups: dict[str, Mapping[str, Any]] = {
        "timeline": {"held": timeline.held, "bin_ticks": timeline.bin_ticks},
        "events": {} if events is None else {name: events[name] for name in EVENT.names or ()},
        "devices": result.device_columns,
        "learning": result.learning_columns or {},
        "rounds": vars(result.rounds) | {"devices": None} if result.rounds else {},
    }
    return {
        f"{group}.{name}": array
        for group, arrays in groups.items()
        for name, array in arrays.items()
        if array is not None
    }


def _rebuild(folder: Path, summary: Mapping[str, Any], arrays: Mapping[str, Any]) -> Result:
    def group(prefix: str) -> dict[str, Any]:
        return {
            name.removeprefix(prefix): array if array.ndim else array.item()
            for name, array in arrays.items()
            if name.startswith(prefix)
        }

    scenario = load(folder / "scenario.yaml")
    held = arrays["timeline.held"]
    if (len(scenario.fleet), scenario.horizon) != (len(held), summary["horizon"]):
        raise InputError(f"{folder / 'scenario.yaml'} was changed after the run that it describes.")
    events = None
    if columns := group("events."):
        events = np.zeros(len(columns["tick"]), EVENT)
        for name, column in columns.items():
            events[name] = column
    rounds = group("rounds.")
    absent: dict[str, Any] = {"protection": None, "value": None}
    return Result(
        scenario=scenario,
        engine=summary["engine"],
        replications=summary["replications"],
        estimates={name: Estimate(**each) for name, each in summary["metrics"].items()},
        counts=summary["counts"],
        device_columns=group("devices."),
        learning_columns=group("learning.") or None,
        rounds=Rounds(scenario.fleet.id, **absent | rounds) if rounds else None,
        assumptions=tuple(summary["assumptions"]),
        notes=tuple(summary["notes"]),
        make_timeline=partial(Timeline, scenario, events, held, int(arrays["timeline.bin_ticks"])),
    )
