"""`plan`: approximations propose schedules, simulation decides, and fresh replications report."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError, counted
from aptabm.scenario.distributions import Kind
from aptabm.scenario.scenario import Scenario, Source, as_scenario
from aptabm.studies import workers as pools
from aptabm.studies.base import Out, destination
from aptabm.studies.choices import with_classes
from aptabm.studies.execution import Engine, Job, Progress
from aptabm.studies.idle import idle_notes
from aptabm.studies.inputs import hash_of
from aptabm.studies.notes import assumptions, notes_on
from aptabm.studies.plan import alternatives
from aptabm.studies.plan.budget import Budget, read_budget, servable
from aptabm.studies.plan.cuts import best_cut, read_cut
from aptabm.studies.plan.proposals import EVEN, KEPT, OPTIMUM, PRESENT, Method, Proposer
from aptabm.studies.plan.result import CURVE_COLUMNS, NO_CUTS, SPEED_COLUMNS, Plan, Present
from aptabm.studies.plan.trials import MARGIN, Trial, Trials
from aptabm.studies.plan.variants import against_worst_case, ends_of
from aptabm.theory.planning.meanfield import Cut
from aptabm.viz.wording import duration_words

# A horizon of this many episodes is the long run, to within about 1% of the risk.
_LONG_RUN = 100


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

    `scans` is the budget, such as "100/week"; a bare number is per time unit, and the default is
    what the scenario spends. No device waits longer than `max_interval`. `intervals`, such as
    "6h,1d,1w", are the only ones to choose from. Up to `cut` links are closed. With `worst_case`
    the attacker strikes right after each scan, on the devices that it attacks at all. The other
    arguments are those of `run`.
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
        fits = fits and _is_fixed(source) and bool(is_listed.all())
    proposer = Proposer(source, budget, today)
    is_exact = _is_exact(proposer)
    method = Method(OPTIMUM, source.defender.phase) if is_exact else _search(proposer, search)
    uncut, cuts = (proposer, method), Cut()
    if cut:
        report(0.2)
        find = partial(_search, trials=search, may_keep=fits)
        cuts, proposer, method = best_cut(proposer, method, cut, search, find)
    report(0.5)
    results = _confirm(proposer, method, trials, is_exact, uncut if cuts else None)
    if cuts and (results["plan"].risk.mean or 0) > (results[NO_CUTS].risk.ci_high or 0):
        (proposer, method), cuts = uncut, ()
        results = _confirm(proposer, method, trials, is_exact)
    is_kept = fits and not _is_better(results["plan"], results["present"], is_exact)
    if is_kept:
        results["plan"], method = results["present"], Method(PRESENT, source.defender.phase)
        results.pop("plan, out of step", None)
        if results.pop(NO_CUTS, None):
            proposer, cuts = uncut[0], ()
            results = _confirm(proposer, method._replace(rule=KEPT), trials, is_exact)
            results["plan"] = results["present"]
    elif not is_exact and _is_better(results["plan"], results["present"], is_exact):
        results["plan"] = trials.bounded(results["plan"])
    planned, side_count = results["plan"].job.scenario, 0
    report(0.7)

    if is_exact:
        curve, speeds = alternatives.by_closed_form(proposer, planned)
    else:
        side = method._replace(rule=PRESENT) if method.rule == KEPT else method
        curve, speeds, side_count = alternatives.by_simulation(proposer, side, results, search)
    result = Plan(
        scenario=planned,
        inputs=digest,
        assumptions=tuple(_assumptions(written, planned, worst_case)),
        notes=(*_notes(written, source, results), *_on_scans(source, planned, budget, due)),
        budget=budget,
        method=None if is_kept else method.rule,
        is_exact=is_exact,
        risks={name: trial.risk for name, trial in results.items()},
        difference=results["plan"].difference,
        paired_replications=results["present"].job.scenario.replications,
        present=Present(gaps, results["present"].shares, fits, float(today.sum())),
        cut=cut,
        cuts=[(a, b) for a, b in ends_of(source, cuts)],
        lower_bound=proposer.optimum.lower if proposer.exposure else None,
        shares=results["plan"].shares,
        curve_points=dict(zip(CURVE_COLUMNS, curve.T, strict=False)),
        speed_points=dict(zip(SPEED_COLUMNS, speeds.T, strict=False)),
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


def _is_fixed(scenario: Scenario) -> bool:
    is_regular = (scenario.fleet.scan_interval.kind == Kind.FIXED).all()
    return bool(is_regular) and scenario.defender.traits.scheduled


def _has_closed_form(scenario: Scenario) -> bool:
    """Of its schedule. Downtime delays an interval, but not a calendar."""
    fleet = scenario.fleet
    pauses = fleet.scan_downtime + fleet.restore_downtime.mean
    return _is_fixed(scenario) and not (fleet.scan_at * pauses).any()


def _present_schedule(scenario: Scenario, trials: Trials) -> tuple[Floats, Floats, float]:
    """Each device's mean interval, its scans per time unit, and the longest interval of any."""
    intervals, duration = scenario.fleet.scan_interval, scenario.fleet.scan_duration.mean
    may_stop = (intervals.mean == np.inf) & (intervals.kind != Kind.FIXED)
    if scenario.defender.traits.scheduled and not may_stop.any():
        # An interval begins when a scan ends. A calendar skips the times that a scan overruns.
        gaps = intervals.mean
        cycles = np.where(scenario.fleet.scan_at, gaps * (1 + duration // gaps), gaps + duration)
        return gaps, 1 / cycles, float(np.maximum(intervals.longest, gaps).max())
    (trial,) = trials.run([scenario], scenario.replications)
    rates = trial.run.device_means()["scans"] / (scenario.horizon - scenario.warmup)
    with np.errstate(divide="ignore"):
        gaps = np.maximum(1 / rates - duration, 0)
    longest = np.maximum(scenario.fleet.max_interval, gaps).max()
    return gaps, rates, np.inf if may_stop.any() else float(longest)


def _is_exact(proposer: Proposer) -> bool:
    """Whether long-run closed forms answer the question that the scenario asks."""
    scenario = proposer.scenario
    if not (proposer.exposure and _has_closed_form(scenario)):
        return False
    schedules = [proposer.intervals(Method(rule, None)) for rule in (OPTIMUM, EVEN)]
    episodes = (
        _episode_length(scenario, x) for x in (*schedules, scenario.fleet.scan_interval.first)
    )
    return "horizon" not in scenario.written or scenario.horizon >= _LONG_RUN * max(episodes)


def _episode_length(scenario: Scenario, intervals: Floats) -> float:
    """Roughly how long a device takes to forget how the run began, averaged by data."""
    fleet = scenario.fleet
    attack = np.nan_to_num(fleet.attack_duration.mean, posinf=0.0)
    with np.errstate(divide="ignore"):
        attack_lasts = np.minimum(attack, intervals / fleet.early_detection)
        breach_lasts = (
            intervals + fleet.scan_downtime
        ) / fleet.detection + fleet.restore_downtime.mean
    lengths = attack_lasts + np.nan_to_num(breach_lasts, posinf=0.0)
    return float(np.average(lengths, weights=fleet.data))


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
        methods["plan, out of step"] = method._replace(phase="random")
    scenarios = {"present": source} | {n: proposer.scenario_of(m) for n, m in methods.items()}
    if uncut:
        scenarios |= {"present": uncut[0].scenario, NO_CUTS: uncut[0].scenario_of(uncut[1])}
    run = trials.run if is_exact else trials.refined
    found = run(list(scenarios.values()), source.replications)

    def beside_theory(trial: Trial) -> Trial:
        if not (exposure and _has_closed_form(trial.job.scenario)):
            return trial
        shares = exposure.shares(1 / trial.job.scenario.fleet.scan_interval.first)
        risk = trial.risk._replace(theory=float(np.average(shares, weights=source.fleet.data)))
        return trial._replace(risk=risk, shares=shares if is_exact else trial.shares)

    return dict(zip(scenarios, map(beside_theory, found), strict=True))


def _is_better(new: Trial, present: Trial, is_exact: bool) -> bool:
    if is_exact:
        is_lower = (new.risk.theory or 0) < (present.risk.theory or 0) - 1e-12
        return is_lower and (new.difference.ci_low or 0) <= 0
    is_worth_it = (new.risk.mean or 0) < (present.risk.mean or 0) * (1 - MARGIN)
    return is_worth_it and (new.difference.ci_high or 0) < 0


def _assumptions(written: Scenario, planned: Scenario, worst_case: bool) -> Iterator[str]:
    if worst_case:
        yield "The attacker sees every scan and strikes right after it, wherever it attacks at all."
    if "horizon" not in written.written:
        warmup = duration_words(planned.warmup, planned.time_unit)
        yield f"The question is the long run, simulated after a warm-up of {warmup} (`horizon`)."
    replaced = ("(`horizon`)", "(`defender.phase`)", *["(`attack"] * worst_case)
    yield from (line for line in assumptions(written) if not any(key in line for key in replaced))


def _on_scans(source: Scenario, planned: Scenario, budget: Budget, due: Floats) -> Iterator[str]:
    if (most := servable(source, due)) < due.sum() * (1 - 1e-9):
        yield (
            f"The present schedule asks for {budget.words(due.sum())}, but the scanners can serve "
            f"only {budget.words(most)}, so it counts as that."
        )
    if ended := int((source.fleet.scan_at != planned.fleet.scan_at).sum()):
        yield f"The plan replaces `scan_at` with an interval on {counted(ended, 'device')}."
    if source.defender.traits.traces:
        yield "The scans that `tracing` requests apply to every schedule, outside the budget."


def _notes(written: Scenario, source: Scenario, results: dict[str, Trial]) -> Iterator[str]:
    fleet, present, new = written.fleet, results["present"], results["plan"]
    planned = new.job.scenario
    yield from (*written.notes, *idle_notes(written))
    runs = {"On the present schedule": present._replace(job=Job(source)), "On the plan": new}
    for label, (job, run, risk, *_) in list(runs.items())[: 1 if new is present else 2]:
        said = {*written.notes, *idle_notes(job.scenario)}
        notes = notes_on(job, run, run.estimates() | {run.headline: risk})
        yield from (f"{label}: {note}" for note in notes if note not in said)
    if "max_interval" in written.written:
        yield "The device field `max_interval` does not bind a plan; --max-interval does."
    if any(step.do == "scan" or "scan_interval" in step.set for step in written.script):
        yield "The script's scans and new intervals apply to every schedule, outside the budget."
    if (
        planned.defender.phase != written.defender.phase
        and (
            planned.conditions.defender_random_phase != written.conditions.defender_random_phase
        ).any()
    ):
        yield f"The plan sets `defender.phase: {planned.defender.phase}`."
    if fleet.scan_downtime.any() or fleet.restore_downtime.mean.any():
        yield (
            "Intervals run while a device is online, so downtime leaves some of the budget "
            "unspent. Time offline does not count as at risk."
        )
