"""`plan`: approximations propose schedules, simulation decides, and fresh replications report."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.results.metrics import asset_metrics, says_something
from aptabm.scenario.distributions import Kind
from aptabm.scenario.scenario import Scenario, Source, as_scenario
from aptabm.scenario.sizing.capacity import scheduled_rates, servable
from aptabm.studies import workers as pools
from aptabm.studies.base import Out, destination
from aptabm.studies.choices import with_classes
from aptabm.studies.execution import Engine, Progress
from aptabm.studies.inputs import hash_of
from aptabm.studies.plan import alternatives
from aptabm.studies.plan.budget import read_budget
from aptabm.studies.plan.cuts import best_cut, read_cut
from aptabm.studies.plan.exact import closed_forms_suffice, has_closed_form, has_fixed_intervals
from aptabm.studies.plan.figures import KEPT, NO_CUTS, OUT_OF_STEP, Present, SideEffect
from aptabm.studies.plan.notes import plan_assumptions, plan_notes
from aptabm.studies.plan.proposals import EVEN, OPTIMUM, PRESENT, Method, Proposer
from aptabm.studies.plan.result import Plan
from aptabm.studies.plan.trials import MARGIN, RISK, Trial, Trials, first_count
from aptabm.studies.plan.variants import against_worst_case, ends_of
from aptabm.theory.planning.meanfield import Cut
from aptabm.threads import one_blas_thread


@one_blas_thread()
def plan(
    scenario: Source,
    scans: float | str | None = None,
    max_interval: float | str | None = None,
    engine: Engine = "auto",
    workers: int | None = 1,
    *,
    intervals: str | Iterable[float | str] | None = None,
    cut: int = 0,
    worst_case: bool = False,
    cluster: Any = None,
    out: Out = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Plan:
    """Choose each device's interval, and whether scans go in step, for the scenario as written.

    Args:
        scenario: A `Scenario`, a path, or the name of a bundled scenario.
        scans: The budget, such as "100/week", or a number per time unit. By default, what the
            scenario spends.
        max_interval: No device waits longer than this.
        intervals: The only ones to choose from, such as "6h,1d,1w".
        cut: Also close up to this many links.
        worst_case: The attacker strikes right after each scan, wherever it attacks at all.
        engine, workers, cluster, out, force, progress: As in `run`.

    Example:
        >>> aptabm.plan("tiered-storage", "52/week", max_interval="30d").intervals
    """
    written = with_classes(as_scenario(scenario))
    if written.blotto:
        raise written.error(("blotto",), "plan sets scan intervals, not CPUs. Use `solve`.")
    if not written.fleet.data.any():
        raise written.error(
            ("devices",), "every device has 0 data, so there is nothing to protect."
        )
    pools.worker_count(workers)
    source = against_worst_case(written) if worst_case else written
    cut = read_cut(source, cut)
    trials, report = Trials(engine, workers, cluster), progress or (lambda _: None)
    # The engines agree, so the many runs that are not reported take the faster.
    search = replace(trials, engine="auto")
    gaps, due, longest = _present_schedule(source, search)
    today = due * min(servable(source, due) / (due.sum() or 1), 1)
    budget = read_budget(source, scans, max_interval, intervals, today)
    digest = hash_of("plan", source.digest, budget, cut)
    folder = destination(out, source, digest, force)

    fits = budget.allows(float(today.sum()), longest)
    if budget.intervals:
        is_listed = np.isclose(gaps[:, None], budget.intervals, 1e-9, 0).any(axis=1)
        fits = fits and has_fixed_intervals(source) and bool(is_listed.all())
    proposer = Proposer(source, budget, today)
    is_exact = closed_forms_suffice(proposer)
    method = Method(OPTIMUM, source.defender.phase) if is_exact else _search(proposer, search)
    uncut, cuts = (proposer, method), Cut()
    if cut:
        report(0.2)
        find = partial(_search, trials=search, may_keep=fits)
        cuts, proposer, method = best_cut(proposer, method, cut, search, find)
    report(0.5)
    results = _confirm(proposer, method, trials, is_exact, uncut if cuts else None)
    is_kept = fits and not _is_better(results["plan"], results["present"], is_exact)
    if cuts and (is_kept or not _is_lower(results["plan"], results[NO_CUTS])):
        (proposer, method), cuts = uncut, ()
        results = _confirm(proposer, method, trials, is_exact)
        is_kept = fits and not _is_better(results["plan"], results["present"], is_exact)
    if is_kept:
        results["plan"], method = results["present"], Method(KEPT, source.defender.phase)
        results.pop(OUT_OF_STEP, None)
    elif not is_exact and _is_better(results["plan"], results["present"], is_exact):
        results["plan"] = trials.narrowed(results["plan"], results["present"])
    new, present = results["plan"], results["present"]
    report(0.7)

    if is_exact:
        curve, speeds, side_count = alternatives.by_closed_form(proposer, new.scenario)
    else:
        side = method._replace(rule=PRESENT) if method.rule == KEPT else method
        curve, speeds, side_count = alternatives.by_simulation(proposer, side, results, search)
    notes = list(plan_notes(written, source, present, new))
    if today.sum() < due.sum() * (1 - 1e-9):
        notes.append(
            f"The present schedule asks for {budget.words(due.sum())}, but the scanners can serve "
            f"only {budget.words(today.sum())}, so it counts as that."
        )
    result = Plan(
        scenario=new.scenario,
        inputs=digest,
        assumptions=tuple(plan_assumptions(written, new.scenario, worst_case)),
        notes=tuple(notes),
        budget=budget,
        method=None if is_kept else method.rule,
        is_exact=is_exact,
        risks={name: trial.risk for name, trial in results.items()},
        difference=new.difference,
        paired_replications=present.scenario.replications,
        side_effect_rows=list(_side_effects(written, present, new)),
        present=Present(gaps, present.shares, fits, float(today.sum())),
        cut=cut,
        cuts=[(a, b) for a, b in ends_of(source, cuts)],
        lower_bound=proposer.optimum.lower if proposer.exposure else None,
        shares=new.shares,
        curve_points=curve,
        speed_points=speeds,
        side_replications=side_count,
    )
    if folder:
        result.save(folder, force)
    return result


def refuse_unused(keys: Iterable[str], worst_case: bool) -> None:
    """Refuse to set a key that the plan then replaces or has no use for."""
    for key in keys:
        is_replaced = worst_case and key.partition(".")[0] == "attacker"
        if is_replaced or {"scan_price", "launch_price"}.intersection(key.split(".")):
            raise InputError(f"`{key}` can change nothing in this plan; `run` uses it.")


def _present_schedule(scenario: Scenario, trials: Trials) -> tuple[Floats, Floats, float]:
    """Each device's mean interval, its scans per time unit, and the longest interval of any."""
    intervals, duration = scenario.fleet.scan_interval, scenario.fleet.scan_duration.mean
    may_stop = (intervals.mean == np.inf) & (intervals.kind != Kind.FIXED)
    if scenario.defender.traits.scheduled and not may_stop.any():
        longest = np.maximum(intervals.longest, intervals.mean).max()
        return intervals.mean, scheduled_rates(scenario), float(longest)
    (trial,) = trials.run([scenario], scenario.replications)
    rates = trial.run.device_means()["scans"] / (scenario.horizon - scenario.warmup)
    with np.errstate(divide="ignore"):
        gaps = np.maximum(1 / rates - duration, 0)
    longest = np.maximum(scenario.fleet.max_interval, gaps).max()
    return gaps, rates, np.inf if may_stop.any() else float(longest)


def _search(proposer: Proposer, trials: Trials, may_keep: bool = False) -> Method:
    """The best of the proposals. It also settles the proposer's horizon, if none was written."""
    methods, source = proposer.methods(), proposer.scenario
    methods = [Method(KEPT, source.defender.phase)] * may_keep + methods
    scenarios = [proposer.scenario_of(method) for method in methods]
    if "horizon" not in source.written:
        # Each would get a long run of its own length, and a shorter one could pass for a safer.
        longest = max([source, *scenarios], key=lambda each: each.horizon)
        length = {"horizon": longest.horizon, "warmup": longest.warmup}
        proposer.scenario, *scenarios = (each.replace(**length) for each in [source, *scenarios])
    return methods[trials.best_of(scenarios, favours_first=methods[0].rule == OPTIMUM)]


def _confirm(
    proposer: Proposer,
    method: Method,
    trials: Trials,
    is_exact: bool,
    uncut: tuple[Proposer, Method] | None = None,
) -> dict[str, Trial]:
    """The schedules that are reported, by name, on replications that the search did not see."""
    source, exposure = proposer.scenario, proposer.exposure
    methods = {"plan": method, "even spread": Method(EVEN, source.defender.phase)}
    if method.phase == "zero" and method.rule != KEPT and source.spreading.any():
        methods[OUT_OF_STEP] = method._replace(phase="random")
    scenarios = {"present": source} | {n: proposer.scenario_of(m) for n, m in methods.items()}
    if uncut:
        scenarios |= {"present": uncut[0].scenario, NO_CUTS: uncut[0].scenario_of(uncut[1])}
    if is_exact:  # simulation then only confirms, unless there are side effects to measure
        fewest = first_count(list(scenarios.values())) if _side_metrics(source) else 0
        found = trials.run(list(scenarios.values()), max(source.replications, fewest))
    else:
        found = trials.refined(list(scenarios.values()), source.replications)

    def beside_theory(trial: Trial) -> Trial:
        if not (exposure and has_closed_form(trial.scenario)):
            return trial
        shares = exposure.shares(1 / trial.scenario.fleet.scan_interval.first)
        risk = trial.risk._replace(theory=float(np.average(shares, weights=source.fleet.data)))
        estimates = trial.estimates | {RISK: risk}
        return trial._replace(estimates=estimates, shares=shares if is_exact else trial.shares)

    return dict(zip(scenarios, map(beside_theory, found), strict=True))


def _is_better(new: Trial, present: Trial, is_exact: bool) -> bool:
    if is_exact:
        gains = (new.risk.theory or 0) < (present.risk.theory or 0) - 1e-12
        return gains and (new.difference.ci_low or 0) <= 0
    return _is_lower(new, present) and (new.difference.ci_high or 0) < 0


def _is_lower(new: Trial, old: Trial) -> bool:
    """Whether the gain in simulation is worth a change."""
    return (new.risk.mean or 0) < (old.risk.mean or 0) * (1 - MARGIN)


def _side_metrics(scenario: Scenario) -> list[str]:
    """The metrics of assets, and `damage`. A total over the run needs a written horizon."""
    names = [*asset_metrics(scenario), *(["damage"] if "horizon" in scenario.written else [])]
    return [name for name in names if says_something(name, scenario)]


def _side_effects(written: Scenario, present: Trial, new: Trial) -> Iterator[SideEffect]:
    for name in _side_metrics(written):
        before, after = present.estimates[name].mean or 0.0, new.estimates[name].mean or 0.0
        change = new.differences[name]
        is_worse = (change.ci_low or 0) > 0 and after > before * (1 + MARGIN)
        yield SideEffect(name, before, after, change.ci_low, change.ci_high, is_worse)
