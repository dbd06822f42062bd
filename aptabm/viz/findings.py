"""A run's outcome in plain words."""

from collections.abc import Iterator, Mapping

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import counted
from aptabm.results.outcomes import BadRuns, chance_interval
from aptabm.results.rounds import RoundHistory
from aptabm.results.statistics import Estimate
from aptabm.scenario.scenario import Scenario
from aptabm.viz.wording import duration_words, interval_words, number_words, one_line, share_words

Estimates = Mapping[str, Estimate]

_MOST_NAMED = 3


def finding(scenario: Scenario, estimates: Estimates, shares: Floats, bad: BadRuns | None) -> str:
    """The mean risk, after the chance and size of any bad runs. Then the devices and assets."""
    span = duration_words(scenario.horizon - scenario.warmup, scenario.time_unit)
    if scenario.warmup < scenario.settling_time:
        start = duration_words(scenario.warmup, scenario.time_unit)
        span += f" that begin after {start}, which may be too soon for the long run"
    headline, whole = _headline(estimates)
    if not headline.mean and headline.ci_high:
        return (
            f"Over {span}, no replication saw the attacker hold any {whole}, but on average it "
            f"may hold up to {share_words(headline.ci_high)}."
        )
    if not headline.mean:
        return f"Over {span}, the attacker held none of the {whole}.{_outpaced(scenario)}"
    lead = f"the attacker held {share_words(headline.mean)} of the {whole} on average"
    if bad:
        size = f"at least {share_words(bad.size).replace('.0%', '%')} of the data"
        size = size if bad.size < 1 else "all of the data"
        loss = f"{size} is {'reached' if bad.metric == 'data_reached' else 'held on average'}"
        chance = interval_words(bad.hits / bad.trials, *chance_interval(bad.hits, bad.trials))
        chance = f"{'an' if chance.startswith(('8', '11.', '18.')) else 'a'} {chance}"
        lead = f"there is {chance} chance that {loss}. Counting the quiet runs too, {lead}"
    return " ".join(
        [f"Over {span}, {lead}.", *_carriers(scenario, shares), *_assets(scenario, estimates)]
    )


def details(scenario: Scenario, estimates: Estimates, replications: int) -> list[str]:
    """How sure the mean is, what breaches cost, and how long things wait."""
    headline = _headline(estimates)[0]
    if headline.ci_low is None or headline.ci_high is None:
        sentences = ["This is a single replication, so it has no confidence interval."]
    elif headline.ci_low == headline.ci_high:
        sentences = ["Chance plays no part in that."]
    else:
        low, high = share_words(headline.ci_low), share_words(headline.ci_high)
        runs, reach = counted(replications, "replication"), f"{low} to {high}"
        if low == high:
            reach = f"± {100 * headline.reach:.2g} percentage points"
        sentences = [f"The mean's 95% confidence interval, from {runs}, is {reach}."]
    if headline.theory is not None:
        sentences.append(f"Theory gives {share_words(headline.theory)} in the long run.")
    sentences += _damage(scenario, estimates.get("damage", Estimate()), replications)
    if (dwell := estimates["dwell_time"].mean) is not None:
        sentences.append(f"A breach lasted {duration_words(dwell, scenario.time_unit)} on average.")
    return [*sentences, *pool_words(scenario, estimates)]


def pool_words(scenario: Scenario, estimates: Estimates) -> Iterator[str]:
    for pool, work, metric in (
        ("scanners", "scan", "scan_delay"),
        ("responders", "case", "response_delay"),
    ):
        if (delay := estimates.get(metric, Estimate()).mean) is not None:
            wait = duration_words(delay, scenario.time_unit)
            busy = share_words(estimates[f"{pool}_busy"].mean or 0)
            yield f"A {work} waits {wait} on average. The {pool} work {busy} of their hours."


def provenance(scenario: Scenario, replications: int, engine: str) -> str:
    horizon, warmup, unit = (
        duration_words(time, scenario.time_unit) for time in (scenario.horizon, scenario.warmup, 1)
    )
    return (
        f"{counted(replications, 'replication')} of {horizon}"
        f"{f', less a warm-up of {warmup}' if scenario.warmup else ''}, with seed {scenario.seed}, "
        f"on the {engine} engine. The time unit is {unit}."
    )


def rounds_words(scenario: Scenario, rounds: RoundHistory) -> Iterator[str]:
    """Each side's budget and strategy, and who won the rounds."""
    assert scenario.blotto
    for name in ("defender", "attacker"):
        side = getattr(scenario.blotto, name)
        strategy = side.strategy
        if not isinstance(strategy, str):
            strategy = getattr(strategy, "__name__", type(strategy).__name__)
        yield f"The {name} has {counted(side.cpus, 'CPU')} and plays `{one_line(strategy, 60)}`."
    if scenario.is_contest:
        lead = np.sign(rounds.defender - rounds.attacker) @ scenario.fleet.data
        lead = np.round(lead / (scenario.fleet.data.sum() or 1), 12)
        yield (
            f"Of {counted(len(lead), 'round')} in the first replication, the defender won more "
            f"data in {(lead > 0).sum():,}, the attacker in {(lead < 0).sum():,}, and neither in "
            f"{(lead == 0).sum():,}."
        )


def _outpaced(scenario: Scenario) -> str:
    """Why nothing is held, where that is the work of an `attack_duration` with no spread."""
    if scenario.blotto or not scenario.defender.traits.scheduled:
        return ""
    fleet = scenario.fleet
    shortest = fleet.attack_duration.shortest
    is_attacked = fleet.is_entry & (shortest < np.inf)
    is_caught = (fleet.early_detection == 1) & (fleet.scan_interval.longest <= shortest)
    is_caught &= fleet.scan_interval.mean < np.inf
    return (
        " That is because no attack is quicker than the time between scans, and every scan stops "
        "one. Check `attack_duration` and `early_detection`."
    ) * bool(is_attacked.any() and is_caught[is_attacked].all())


def _damage(scenario: Scenario, damage: Estimate, replications: int) -> list[str]:
    def money(amount: float) -> str:
        return number_words(float(f"{amount:.3g}"))  # further digits would be noise

    if damage.mean is None:
        return []
    if scenario.settling_time:
        years = (scenario.horizon - scenario.warmup) / scenario.duration("1y")
        return [f"The damage averages {money(damage.mean / years)} a year."]
    words = f"The damage {'averages' if replications > 1 else 'was'} {money(damage.mean)}."
    if replications >= 100 and damage.p95 is not None and damage.p99:
        odds, level = (
            ("twenty", damage.p95) if damage.p95 > damage.mean else ("a hundred", damage.p99)
        )
        words += f" In one run in {odds} it passes {money(level)}."
    return [words]


def _carriers(scenario: Scenario, shares: Floats) -> Iterator[str]:
    """Names the few devices, or else the type, that carry half of the risk, if there are such."""
    fleet = scenario.fleet
    if len(fleet) < 2 or not (risk := fleet.data * shares).any():
        return
    risk /= risk.sum()
    top = np.argsort(-risk, kind="stable")[: min(_MOST_NAMED, len(fleet) - 1)]
    top = top[: np.searchsorted(risk[top].cumsum(), 0.5) + 1]
    # They must carry clearly more than an even share would give them.
    if (part := risk[top].sum()) >= 0.5 and part > 1.2 * len(top) / len(fleet):
        *others, last = (one_line(name, 60) for name in fleet.name[top])
        names = f"{', '.join(others)} and {last} carry" if others else f"{last} carries"
        yield f"Of that risk, {names} {share_words(part)}."
        return
    import pandas as pd

    codes, types = pd.factorize(fleet.type)
    by_type = np.bincount(codes, risk)
    if len(types) > 1 and by_type.max() >= 0.5 and (kind := types[by_type.argmax()]):
        devices = counted(int((fleet.type == kind).sum()), "device")
        where = f"the {devices} of type {one_line(kind, 60)}"
        yield f"Of that risk, {share_words(by_type.max())} is on {where}."


def _assets(scenario: Scenario, estimates: Estimates) -> Iterator[str]:
    """In the long run every asset that can fall does, so there the share of time matters."""
    metric = "time_held" if scenario.settling_time else "chance_held"
    found = {asset.id: estimates[f"{asset.id}.{metric}"] for asset in scenario.assets}
    ranked = sorted(found, key=lambda name: -(found[name].mean or 0))
    for name in ranked[:_MOST_NAMED]:
        figure = interval_words(found[name].mean or 0, found[name].ci_low, found[name].ci_high)
        if scenario.settling_time:
            yield f"The attacker holds {one_line(name, 60)} for {figure} of the time."
        elif found[name].ci_low is None:  # a single replication
            verb = "took" if found[name].mean else "never took"
            yield f"The attacker {verb} {one_line(name, 60)}."
        else:
            yield f"The chance that the attacker takes {one_line(name, 60)} is {figure}."
    if len(ranked) > _MOST_NAMED:
        yield f"The table of metrics has {counted(len(ranked) - _MOST_NAMED, 'safer asset')}."


def _headline(estimates: Estimates) -> tuple[Estimate, str]:
    """The metric to lead with, and what it is a share of. A fleet may have no data at all."""
    if estimates["data_at_risk"].mean is not None:
        return estimates["data_at_risk"], "data"
    return estimates["time_compromised"], "devices"
