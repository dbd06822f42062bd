"""`plan`: the scan intervals that expose the least data on a budget, confirmed by simulation."""

from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.results.ledger import Ledger
from aptabm.results.statistics import Estimate
from aptabm.scenario.clock import TICK_LIMIT
from aptabm.scenario.scenario import Scenario
from aptabm.studies import workers as pools
from aptabm.studies.budget import Budget, read_budget
from aptabm.studies.execution import Engine, Job, Progress
from aptabm.studies.grid import hash_of
from aptabm.studies.plan_result import SPEEDS, Plan
from aptabm.studies.remarks import assumptions
from aptabm.studies.sources import as_scenario
from aptabm.studies.study import Out, destination
from aptabm.theory.exposure import Exposure
from aptabm.theory.planning import Schedule, best_schedule
from aptabm.viz.wording import count_words, duration_words, share_words

_CURVE = 2.0 ** np.arange(-3, 3.5, 0.5)  # budgets, as multiples of the one given
# Plans that are only there to compare with may be this far off; a large fleet has fewer.
_SLACK, _LARGE_SLACK, _LARGE_FLEET = 1e-4, 2e-3, 5_000
# A run should span this many episodes of a typical device, if that takes few enough events.
_EPISODES, _TOO_FEW_EPISODES, _EVENTS, _EVENTS_EACH = 1000, 30, 1e8, 100
_REPLACED = ("scan_interval", "attack_wait")


def plan(
    scenario: Scenario | str | PathLike[str],
    scans: float | str,
    max_interval: float | str | None = None,
    *,
    engine: Engine = "auto",
    workers: int | None = 1,
    cluster: Any = None,
    out: Out = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Plan:
    """Choose each device's interval, against an attacker who strikes right after every scan.

    `scans` is the budget, such as "100/week"; a bare number is per time unit. No device waits
    longer than `max_interval`. `out` names a results folder, or is True for the default one.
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
    curve = _curve(exposure, data, budget, best)
    sensitivity = np.array([_at_speed(speed, exposure, data, budget, best) for speed in SPEEDS])
    report(0.5)

    intervals = _intervals(best.rates, budget)
    episode = _episode_length(source, intervals)
    horizon = _horizon(source, episode, budget.rate)
    planned = _scheduled(source, intervals, horizon)
    simulated = _simulate(planned, engine, workers, cluster)
    report(0.75)
    even = _scheduled(source, np.full(len(data), len(data) / budget.rate), horizon)
    runs = simulated, _simulate(even, engine, workers, cluster)
    values = np.array([list(run.values()) for run in runs], float)

    result = Plan(
        scenario=planned,
        digest=digest,
        wanted_metric="data_at_risk",
        assumptions=tuple(_assumptions(source, planned)),
        notes=(
            *source.notes,
            *_set_aside(source),
            *_findings(planned, budget, best, simulated["data_at_risk"], episode),
        ),
        values=values,
        budget=budget,
        lower_bound=best.lower,
        shares=exposure.shares(best.rates),
        curve_points=curve,
        speed_points=sensitivity,
    )
    if folder:
        result.save(folder, force)
    return result


def refuse_replaced(keys: Iterable[str]) -> None:
    """Refuse to set a key that the plan then replaces or sets aside."""
    for key in keys:
        head, *_ = parts = key.split(".")
        is_aside = head in ("defender", "attacker", "script", "warmup") and key != "defender.phase"
        if is_aside or {*_REPLACED, "max_interval"}.intersection(parts):
            raise InputError(f"`{key}` can change nothing in a plan; `run` uses it.")


def _even_risk(exposure: Exposure, data: Floats, rate: float) -> float:
    return float(np.average(exposure.shares(np.full(len(data), rate / len(data))), weights=data))


def _rough_risk(exposure: Exposure, data: Floats, rate: float, least_rate: float) -> float:
    slack = _SLACK if len(data) <= _LARGE_FLEET else _LARGE_SLACK
    return best_schedule(exposure, data, rate, least_rate, slack).risk


def _curve(exposure: Exposure, data: Floats, budget: Budget, best: Schedule) -> Floats:
    """Rows of a rate of scans, the planned risk and that of an even spread."""
    least = budget.least_rate
    multiples = _CURVE if len(data) <= _LARGE_FLEET else _CURVE[::2]
    rates = np.unique(np.maximum(budget.rate * multiples, min(len(data) * least, budget.rate)))
    planned = [
        best.risk if rate == budget.rate else _rough_risk(exposure, data, rate, least)
        for rate in rates
    ]
    return np.array([rates, planned, [_even_risk(exposure, data, rate) for rate in rates]]).T


def _at_speed(
    speed: float, exposure: Exposure, data: Floats, budget: Budget, best: Schedule
) -> tuple[float, float, float]:
    """The risk of this plan, of an even spread, and of a plan made for attacks of this speed."""
    if speed == 1:
        return best.risk, _even_risk(exposure, data, budget.rate), best.risk
    exposure = exposure.with_durations(1 / speed)
    kept = float(np.average(exposure.shares(best.rates), weights=data))
    remade = _rough_risk(exposure, data, budget.rate, budget.least_rate)
    return kept, _even_risk(exposure, data, budget.rate), min(remade, kept)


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
    overrides = {
        device: {name: value for name, value in fields.items() if name not in _REPLACED}
        for device, fields in (scenario._document.get("overrides") or {}).items()
    }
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


def _simulate(
    scenario: Scenario, engine: Engine, workers: int | None, cluster: Any
) -> dict[str, Estimate]:
    ledger = Ledger(scenario, per_device=False)
    for outcome in Job(scenario, engine).outcomes(None, workers, cluster):
        ledger.add(outcome)
    return ledger.estimates()


def _assumptions(source: Scenario, planned: Scenario) -> Iterator[str]:
    yield "The attacker sees every scan, and strikes right after it."
    yield from (line for line in assumptions(planned) if "(`attack" not in line)
    horizon, warmup = (
        duration_words(t, source.time_unit) for t in (planned.horizon, planned.warmup)
    )
    yield (
        f"The simulation has {count_words(planned.replications, 'replication')} of {horizon}, less "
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
        yield f"{count_words(never, 'device')} would never be scanned; see --max-interval."
    if best.rates.sum() < budget.rate * (1 - 1e-4):
        yield f"The plan uses only {budget.words(best.rates.sum())}: more would gain nothing."
    if fleet.scan_downtime.any() or fleet.restore_downtime.any():
        yield (
            "Intervals run while a device is online, so downtime leaves some of the budget "
            "unspent. Time offline does not count as at risk."
        )
