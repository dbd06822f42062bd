"""A run's assumptions, which are the defaults that it relied on, and its other notes."""

from collections.abc import Iterator, Mapping

import numpy as np

from aptabm.results.accumulator import Accumulator
from aptabm.results.metrics import RISE
from aptabm.results.statistics import Estimate
from aptabm.scenario.calendar import WEEK
from aptabm.scenario.distributions import Kind
from aptabm.scenario.resolved import EVICTIONS
from aptabm.scenario.scenario import Scenario
from aptabm.scenario.sizing.capacity import scheduled_rates, servable
from aptabm.scenario.sizing.flipit import plays_flipit
from aptabm.studies.execution import Job
from aptabm.studies.idle import idle_notes
from aptabm.studies.solve.scope import set_aside
from aptabm.viz.wording import duration_words, share_words

_CLEAR = 1.5  # times a 95% interval's reach, which chance passes about one time in 300
_OVERLOADED = 0.9  # a pool's share of its hours at work, from which its queue is seldom empty


def assumptions(scenario: Scenario) -> list[str]:
    """The modelling defaults that shape this scenario's answer."""
    return list(_assumptions(scenario))


def _assumptions(scenario: Scenario) -> Iterator[str]:
    written, conditions, devices = scenario.written, scenario.conditions, len(scenario.fleet)
    defender, attacker = scenario.defender, scenario.attacker

    def some(count: int, sentence: str, key: str) -> Iterator[str]:
        if count:
            start = f"On {count:,} of the devices {sentence}" if count < devices else sentence
            yield f"{start[0].upper()}{start[1:]} (`{key}`)."

    def default(field: str, sentence: str) -> Iterator[str]:
        return some(int(scenario.left_to_default(field).sum()), sentence, field)

    if "horizon" not in written:
        span = _words(scenario, scenario.horizon - scenario.warmup)
        after = f", after a warm-up of {_words(scenario, scenario.warmup)}" * bool(scenario.warmup)
        yield f"The question is the long run, measured over {span}{after} (`horizon`)."
    if devices > 1:
        same = "data" not in written
        yield from default("data", "every device holds the same data" if same else "the data is 1")
    if scenario.is_contest:
        return

    if defender.traits.scheduled:
        daily = scenario.left_to_default("scan_interval") & (scenario.fleet.scan_at == 0)
        yield from some(int(daily.sum()), "scans are daily", "scan_interval")
    elif not plays_flipit(scenario, "defender").all():
        yield from default("max_interval", "no interval is longer than `scan_interval`")
    if attacker.traits.scheduled:
        prompt = int((scenario.left_to_default("attack_wait") & scenario.fleet.is_entry).sum())
        yield from some(
            prompt, "the attacker strikes again as soon as it is evicted", "attack_wait"
        )
    yield from default("detection", "a scan finds every breach")
    scripted = (s.set.get("detection", 1) != 1 for s in scenario.script if s.at < scenario.horizon)
    if defender.traits.trusts_scans and ((scenario.fleet.detection < 1).any() or any(scripted)):
        yield (
            f"`{defender.strategy}` takes a missed breach for a safe device, while `adaptive` "
            "allows for missed scans (`defender.strategy`)."
        )
    yield from default("early_detection", "a scan ends an unfinished attack as often as a breach")
    is_usual = attacker.sees is None and attacker.traits.sees is None
    if is_usual and (not attacker.traits.scheduled or "attack_wait" in written):
        sight = "the attacker notices only the scans that catch it"
        yield from some(int((conditions.sees == EVICTIONS).sum()), sight, "attacker.sees")
    for side, is_random in (
        ("defender", conditions.defender_random_phase),
        ("attacker", conditions.attacker_random_phase),
    ):
        if getattr(scenario, side).phase is None:
            start = f"the {side} starts at a random phase"
            yield from some(int(is_random.sum()), start, f"{side}.phase")
    if conditions.linked.any() and "entry" not in written and "attack_wait" not in written:
        yield "Every device can be attacked from outside (`entry`)."
    if len(scenario.links) and not conditions.linked.any():
        yield "The attacker does not hop along links (`network.hop_rate`)."


def notes_on(job: Job, run: Accumulator, estimates: Mapping[str, Estimate]) -> list[str]:
    """The notes from reading the scenario, preparing its strategies and running it."""
    scenario, allocators = job.scenario, job.players.allocators
    return [
        *scenario.notes,
        *idle_notes(scenario, bool(job.extension)),
        *_on_flipit(scenario),
        *job.choice.notes,
        *(allocators.notes if allocators else ()),
        *(
            f"`{name}` is the mean of the {count:,} replications that recorded it."
            for name, count in run.recorded.counts().items()
            if count < run.replications
        ),
        *_on_aiming(scenario, run),
        *_on_damage(scenario),
        *_on_pools(scenario, estimates),
        *_on_length(scenario, estimates[run.headline], run.summary.estimates[RISE]),
    ]


def _on_flipit(scenario: Scenario) -> Iterator[str]:
    is_played = (plays_flipit(scenario, "defender") | plays_flipit(scenario, "attacker")).any()
    if is_played and (keys := ", ".join(f"`{key}`" for key in set_aside(scenario))):
        yield f"`equilibrium` plays for a simpler game than the scenario's: it sets aside {keys}."


def _on_aiming(scenario: Scenario, run: Accumulator) -> Iterator[str]:
    if scenario.attacker.traits.aims and (means := run.summary.means)["launches_blocked"].any():
        share = share_words(means["launches_blocked"].sum() / means["launches"].sum())
        yield (
            f"{share} of the launches were paid for and started no attack: they were aimed at "
            "neither an entry point nor the end of an open link from a held device."
        )


def _on_damage(scenario: Scenario) -> Iterator[str]:
    costs = scenario.fleet.breach_cost
    if ((costs.kind == Kind.PARETO.value) & (costs.first <= 1)).any():
        yield "A Pareto `shape` up to 1 leaves `damage` without a mean. Use its percentiles."


def _on_pools(scenario: Scenario, estimates: Mapping[str, Estimate]) -> Iterator[str]:
    for pool, work, metric in (
        ("scanners", "scan", "scan_delay"),
        ("responders", "case", "response_delay"),
    ):
        if not getattr(scenario, pool):
            continue
        busy, delay = estimates[f"{pool}_busy"].mean, estimates[metric].mean
        if busy is not None and busy >= _OVERLOADED:
            wait = f", and a {work} waits {_words(scenario, delay)} on average" if delay else ""
            yield f"The {pool} cannot keep up: they work {share_words(busy)} of their hours{wait}."
        # A device with an open case is not scanned, which can hide the shortfall from their load.
        elif pool == "scanners" and (demand := _demand_for_scanners(scenario)) > 1.01:
            yield (
                f"The scanners cannot keep up: the schedule asks for {demand:.3g} times the scans "
                "that they can make."
            )
        # Every pool opens within a week. Quiet runs hide an outbreak's backlog from the mean load.
        elif busy is not None and delay and delay * scenario.time_unit > WEEK:
            yield (
                f"At times the {pool} cannot keep up: a {work} waits {_words(scenario, delay)} on "
                f"average, though over all runs they work only {share_words(busy)} of their hours."
            )


def _demand_for_scanners(scenario: Scenario) -> float:
    """As a share of what they can serve; 0 where a strategy or a race sets the intervals."""
    if scenario.blotto or not scenario.defender.traits.scheduled:
        return 0.0
    rates = scheduled_rates(scenario)
    return float(rates.sum()) / servable(scenario, rates)


def _on_length(scenario: Scenario, held: Estimate, rise: Estimate) -> Iterator[str]:
    """Say where the start or the end of the run shows in the answer."""
    assert held.mean is not None and rise.mean is not None
    is_long_run = "horizon" not in scenario.written
    if is_long_run and scenario.script:
        yield (
            "With no `horizon`, the metrics describe the long run after the script's last step. "
            "Write one to measure the script itself."
        )
    if is_long_run and (scenario.assets or scenario.uses("breach_cost")):
        span = _words(scenario, scenario.horizon - scenario.warmup)
        yield f"`damage` and `chance_held` count over {span}. Write the `horizon` that you mean."
    if is_long_run and scenario.warmup < scenario.settling_time:
        yield (
            f"The long run may not begin for {_words(scenario, scenario.settling_time)}, so these "
            "figures hold only for the time that was simulated. Write the `horizon` that you mean."
        )
    if held.theory is not None and (scenario.fleet.scan_interval.mean < np.inf).all():
        if abs(held.mean - held.theory) > max(_CLEAR * held.reach, 0.01 * held.theory, 1e-9):
            yield (
                f"The start and the end of the run move the answer: {share_words(held.mean)} over "
                f"this horizon, against {share_words(held.theory)} in the long run."
            )
    elif not scenario.script and abs(rise.mean) > max(_CLEAR * rise.reach, 0.1 * held.mean):
        first, second = (share_words(max(held.mean + rise.mean * by, 0)) for by in (-0.5, 0.5))
        yield (
            f"The answer depends on the horizon: the attacker held {first} in the first half of "
            f"the run, and {second} in the second."
        )


def _words(scenario: Scenario, time: float) -> str:
    return duration_words(time, scenario.time_unit)
