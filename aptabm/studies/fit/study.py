"""`fit`: find the distribution of the durations in a log, some of which are still running."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from aptabm.arrays import Flags, Floats
from aptabm.errors import InputError, Invalid
from aptabm.io.table import of_frame
from aptabm.scenario.quantities import DAY
from aptabm.scenario.scenario import Scenario
from aptabm.scenario.syntax.notation import FORMULAS
from aptabm.scenario.tables.measurements import read_log
from aptabm.studies.base import Out, destination
from aptabm.studies.fit.cases import SHIFTS, Cases, read_cases
from aptabm.studies.fit.likelihood import LAWS, Candidate, fit_family, law_of, survival
from aptabm.studies.fit.result import Fit, line_of
from aptabm.studies.inputs import hash_of
from aptabm.viz.wording import duration_words

_EVIDENCE = 6  # in BIC, for cases having been rounded down or up
_SAMPLES = 50  # that stand in for a log which no family fits


def fit(
    source: str | PathLike[str] | Any,
    column: str,
    open: str | None = None,
    *,
    rounded: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    key: str = "defaults.attack_duration",
    out: Out = None,
    force: bool = False,
) -> Fit:
    """Fit each family of distributions to a column of durations, and choose the best.

    Args:
        source: A CSV file, a workbook or a pandas frame, with a row per case.
        column: The heading of the durations. Bare numbers are in the unit that it names, or days.
        open: The heading of a column that marks the cases still running, as `>30d` also does.
        rounded: `nearest`, `down` or `up`: how durations were rounded. By default, as fits best.
        decimal: `point` or `comma`, where the file leaves that unclear.
        sheet: The sheet to read, if a workbook has several.
        key: The scenario's key that the result is meant for, which `Fit.vary` names.
        out: A folder to save the results in, or True for results/<name>-<hash>.
        force: Whether they may replace different results.

    Example:
        >>> aptabm.fit("incidents.csv", "Attack (days)", open="Open").yaml
    """
    if rounded not in (None, *SHIFTS) or decimal not in (None, "point", "comma"):
        raise InputError("rounded is nearest, down or up, and decimal is point or comma.")
    try:
        if isinstance(source, str | PathLike):
            table = read_log(Path(source), [column, *filter(None, [open])], sheet)
        else:
            table = of_frame(source)
        cases, notes = read_cases(table, column, open, decimal)
    except Invalid as problem:
        raise InputError(problem.cause) from None
    except InputError as error:
        beside = "Write `decimal: point` or `decimal: comma` beside `file`"
        raise InputError(str(error).replace(beside, "Pass --decimal point or comma")) from None

    rounded, candidates, assumptions = _fit_all(cases, rounded)
    if "dwell" in column.lower() and key.endswith("attack_duration"):
        notes.append(
            "A dwell time is not an `attack_duration`: it starts where the attack ends. Use it to "
            "check a run's `dwell_time`, which follows from `scan_interval` and `detection`."
        )
    if open is None and not cases.is_open.any():
        assumptions.append("Every case ran to its end: none was stopped or is still open (--open).")
    bounds, best = cases.bounds(rounded), candidates[0]
    days = bounds.middle if cases.step else cases.days  # zeros stay zeros
    distribution: dict[str, Any] = {
        best.family: dict(zip(FORMULAS[best.family], best.parameters, strict=True))
    }
    if not best.fits:
        distribution = {"samples": _quantiles(days, bounds.is_open, best)}
    name = f"{Path(table.source).stem} {column}"
    scenario = Scenario(name=name, horizon=1, devices=1, defaults={"attack_duration": distribution})
    inputs = hash_of(scenario.digest, cases.days.tolist(), cases.is_open.tolist(), rounded, key)
    result = Fit(
        scenario=scenario,
        inputs=inputs,
        assumptions=tuple(assumptions),
        notes=tuple(notes),
        distribution=distribution,
        ranked=candidates,
        days=days,
        is_open=bounds.is_open,
        open_count=int(cases.is_open.sum()),
        key=key,
    )
    if folder := destination(out, scenario, inputs, force):
        result.save(folder, force)
    return result


def _fit_all(cases: Cases, rounded: str | None) -> tuple[str, list[Candidate], list[str]]:
    """How the cases were rounded, the families with the best first, and what was assumed."""
    has_zeros = (cases.days[~cases.is_open] == 0).any()
    if rounded == "up" and has_zeros:
        raise InputError("Some cases took 0, so the durations cannot have been rounded up.")
    is_coarse = cases.step > np.median(cases.days) / 20
    ways = ["nearest", "down", "up"][: 3 - has_zeros] if is_coarse else ["nearest"]
    found = {
        way: [fit_family(family, cases.bounds(way)) for family in LAWS]
        for way in ([rounded] if rounded else ways)
    }
    bests = {way: min(found[way], key=lambda each: each.bic) for way in found}
    way = min(found, key=lambda w: bests[w].bic + _EVIDENCE * (w != "nearest"))
    assumptions = []
    if is_coarse and not rounded:
        how = "to the nearest" if way == "nearest" else f"{way} to a"
        step = duration_words(cases.step, DAY)
        rivals = [
            f" With `--rounded {other}`, {line_of(best)} fits about as well."
            for other, best in bests.items()
            if other != way and best.fits and best.bic < bests[way].bic + _EVIDENCE
        ]
        assumptions.append(f"The durations were rounded {how} multiple of {step}.{''.join(rivals)}")
    if cases.is_open.any():
        assumptions.append("Open cases will go on like others that have lasted as long.")
    return way, sorted(found[way], key=lambda each: (not each.fits, each.bic)), assumptions


def _quantiles(days: Floats, is_open: Flags, best: Candidate) -> list[float]:
    """The log's own, and the best family's past the point up to which it has any."""
    seen, law = survival(days, is_open), law_of(best.family, best.parameters)
    above = 1 - (np.arange(_SAMPLES) + 0.5) / _SAMPLES
    places = np.searchsorted(-seen.probabilities, -above)
    values = seen.quantiles[places.clip(max=len(seen.quantiles) - 1)]
    late = places == len(seen.quantiles)
    values[late] = law.isf(above[late] / seen.probabilities[-1] * law.sf(days.max()))
    return [float(f"{value:.4g}") for value in values]
