"""`plan`: the scan intervals that expose the least data on a budget, confirmed by simulation."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError, counted
from aptabm.results.statistics import Estimate
from aptabm.scenario.clock import TICK_LIMIT
from aptabm.scenario.scenario import Scenario
from aptabm.studies import workers as pools
from aptabm.studies.answer import Out, destination
from aptabm.studies.execution import Engine, Job, Progress
from aptabm.studies.inputs import Source, as_scenario, hash_of
from aptabm.studies.notes import assumptions
from aptabm.studies.plan.alternatives import even_risk, risk_curve, risks_at_speed
from aptabm.studies.plan.budget import Budget, read_budget
from aptabm.studies.plan.result import SPEEDS, Plan
from aptabm.studies.simulate import simulate
from aptabm.theory.exposure import Exposure
from aptabm.theory.planning import Schedule, best_schedule
from aptabm.viz.wording import duration_words, share_words

# A run should span this many episodes of a typical device, if that takes few enough events.
_EPISODES, _TOO_FEW_EPISODES, _EVENTS, _EVENTS_EACH = 1000, 30, 1e8, 100
_UNUSED_FIELDS = {"scan_interval", "attack_wait", "max_interval"}
_UNUSED_FIELDS |= {"interval_gain", "attack_cost", "scan_price", "launch_price"}


def plan(
    scenario: Source,
    scans: float | str,
    max_interval: float | str | None = None,
    engine: Engine = "auto",
    workers: int | None = 1,
    *,
    cluster: Any = None,
    out: Out = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Plan:
    """Choose each device's interval, against an attacker who strikes right after every scan.

    `scans` is the budget, such as "100/week"; a bare number is per time unit. No device waits
    longer than `max_interval`. The other arguments are those of `run`.
    """
    source = as_scenario(scenario)
    if source.blotto:
        raise source.error(("blotto",), "plan sets scan intervals, not CPUs. Use `solve`.")
    data, budget = source.fleet.data, read_budget(source, scans, max_interval)
    if not data.any():
        raise source.error(("devices",), "every device has 0 data, so there is nothing to protect.")
    pools.worker_count(workers)
    digest = hash_of("plan", source.digest, budget)
    folder, report = destination(out, source, digest, force), progress or (lambda _: None)

    exposure = Exposure.of(source.fleet)
    best = best_schedule(exposure, data, budget.rate, budget.least_rate)
    report(0.2)
    curve = risk_curve(exposure, data, budget, best)
    sensitivity = np.array(
        [risks_at_speed(speed, exposure, data, budget, best) for speed in SPEEDS]
    )
    report(0.5)

    intervals = _intervals(best.rates, budget)
    episode = _episode_length(source, intervals)
    horizon = _horizon(source, episode, budget.rate)
    planned = _scheduled(source, intervals, horizon)
    simulated = _simulate(planned, engine, workers, cluster)
    report(0.75)
    even = _scheduled(source, np.full(len(data), len(data) / budget.rate), horizon)
    simulated_even = _simulate(even, engine, workers, cluster)

    result = Plan(
        scenario=planned,
        inputs=digest,
        assumptions=tuple(_assumptions(source, planned)),
        notes=(
            *source.notes,
            *_set_aside(source),
            *_findings(planned, budget, best, simulated, episode),
        ),
        risk=simulated._replace(theory=best.risk),
        even_risk=simulated_even._replace(theory=even_risk(exposure, data, budget.rate)),
        budget=budget,
        lower_bound=best.lower,
        shares=exposure.shares(best.rates),
        curve_points=curve,
        speed_points=sensitivity,
    )
    if folder:
        result.save(folder, force)
    return result


def refuse_unused(keys: Iterable[str]) -> None:
    """Refuse to set a key that the plan then replaces or sets aside."""
    for key in keys:
        head, *_ = parts = key.split(".")
        is_aside = head in ("defender", "attacker", "script", "warmup") and key != "defender.phase"
        if is_aside or _UNUSED_FIELDS.intersection(parts):
            raise InputError(f"`{key}` can change nothing in a plan; `run` uses it.")


def _intervals(rates: Floats, budget: Budget) -> Floats:
    """Without the rounding residue of 1/(1/x), so that a week reads as 7 days."""
    distinct, index = np.unique(rates, return_inverse=True)
    intervals = [float(f"{1 / rate:.14g}") if rate > 1e-29 else np.inf for rate in distinct]
    return np.minimum(np.array(intervals)[index], budget.max_interval or np.inf)


def _episode_length(scenario: Scenario, intervals: Floats) -> float:
    """Roughly how long a device takes to forget how the run began, averaged by data."""
    fleet = scenario.fleet
    attack = np.nan_to_num(fleet.attack_duration.mean, posinf=0.0)
    with np.errstate(divide="ignore"):
        attack_lasts = np.minimum(attack, intervals / fleet.early_detection)
        breach_lasts = (intervals + fleet.scan_downtime) / fleet.detection + fleet.restore_downtime
    lengths = attack_lasts + np.nan_to_num(breach_lasts, posinf=0.0)
    return float(np.average(lengths, weights=fleet.data))


def _horizon(scenario: Scenario, episode: float, rate: float) -> float:
    """Long enough to show the long run, as far as that is affordable."""
    events = max(_EVENTS / scenario.replications, _EVENTS_EACH * len(scenario.fleet))
    affordable = events / (3 * rate + scenario.links.arcs()[2].sum())
    longest = TICK_LIMIT / scenario.ticks_per_unit / 2
    return float(f"{min(max(scenario.horizon, _EPISODES * episode), affordable, longest):.3g}")


def _scheduled(scenario: Scenario, intervals: Floats, horizon: float) -> Scenario:
    """The scenario with these intervals, and the attacker that the plan assumes."""
    overrides = scenario.overrides
    waits = (scenario.fleet.attack_wait.mean > 0).tolist()
    for device, interval, wait in zip(scenario.fleet.id, intervals.tolist(), waits, strict=True):
        fields = overrides.setdefault(device, {})
        fields["scan_interval"] = interval
        if wait:
            fields["attack_wait"] = 0
    return scenario.replace(
        overrides=overrides,
        horizon=horizon,
        warmup=float(f"{horizon / 10:.3g}"),
        # A random phase keeps the cycles that the ends of the run cut short from biasing it.
        defender={"phase": scenario.defender.phase or "random"},
        attacker=None,
        script=None,
    )


def _simulate(scenario: Scenario, engine: Engine, workers: int | None, cluster: Any) -> Estimate:
    (run,) = simulate([Job(scenario, engine)], workers=workers, cluster=cluster).runs
    return run.estimates()["data_at_risk"]


def _assumptions(source: Scenario, planned: Scenario) -> Iterator[str]:
    yield "The attacker sees every scan, and strikes right after it."
    yield from (line for line in assumptions(planned) if "(`attack" not in line)
    horizon, warmup = (
        duration_words(t, source.time_unit) for t in (planned.horizon, planned.warmup)
    )
    yield (
        f"The simulation has {counted(planned.replications, 'replication')} of {horizon}, less "
        f"a warm-up of {warmup}, to show the long run."
    )


def _set_aside(scenario: Scenario) -> Iterator[str]:
    unused = {
        "attack_wait": scenario.fleet.attack_wait.mean.any(),
        "attacker": "attacker" in scenario.written,
        "defender.strategy": scenario.defender.strategy != "scheduled",
        "script": scenario.script,
    }
    if keys := [f"`{key}`" for key, is_written in unused.items() if is_written]:
        yield f"The plan and its simulation set aside the scenario's {', '.join(keys)}."
    if "max_interval" in scenario.written:
        yield "The device field `max_interval` does not bind a plan; --max-interval does."


def _findings(
    scenario: Scenario, budget: Budget, best: Schedule, simulated: Estimate, episode: float
) -> Iterator[str]:
    fleet = scenario.fleet
    if scenario.habits.linked.any():
        yield (
            "Hops make the closed form wrong, so the simulated figures lead. The intervals, their "
            "bound, the curve and the other attack speeds all ignore hops."
        )
    elif simulated.mean is not None and simulated.stderr is not None:
        allowed = 5 * simulated.stderr + episode / scenario.horizon + 1e-4
        if abs(simulated.mean - best.risk) > allowed:
            yield (
                f"The simulation gives {share_words(simulated.mean)}, and so does not confirm the "
                f"closed form's {share_words(best.risk)}, which holds only in the long run."
            )
    if scenario.horizon < _TOO_FEW_EPISODES * episode:
        yield "The simulation spans few scans per device, so it may fall short of the long run."
    if never := int((best.rates == 0).sum()):
        yield f"{counted(never, 'device')} would never be scanned; see --max-interval."
    if best.rates.sum() < budget.rate * (1 - 1e-4):
        yield f"The plan uses only {budget.words(best.rates.sum())}: more would gain nothing."
    if fleet.scan_downtime.any() or fleet.restore_downtime.any():
        yield (
            "Intervals run while a device is online, so downtime leaves some of the budget "
            "unspent. Time offline does not count as at risk."
        )
