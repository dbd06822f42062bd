"""What a plan assumed, and what its reader should know."""

from collections.abc import Iterator

from aptabm.errors import counted
from aptabm.scenario.scenario import Scenario
from aptabm.studies.execution import Job
from aptabm.studies.idle import idle_notes
from aptabm.studies.notes import assumptions, notes_on
from aptabm.studies.plan.trials import Trial
from aptabm.viz.wording import duration_words


def plan_assumptions(written: Scenario, planned: Scenario, worst_case: bool) -> Iterator[str]:
    replaced = ["(`horizon`)", "(`defender.phase`)"]
    if worst_case:
        replaced.append("(`attack")
        yield "The attacker sees every scan and strikes right after it, wherever it attacks at all."
    if "horizon" not in written.written:
        warmup = duration_words(planned.warmup, planned.time_unit)
        yield f"The question is the long run, simulated after a warm-up of {warmup} (`horizon`)."
    yield from (line for line in assumptions(written) if not any(key in line for key in replaced))


def plan_notes(written: Scenario, source: Scenario, present: Trial, new: Trial) -> Iterator[str]:
    """`source` is the scenario that was planned for: the `written` one, or its worst case."""
    fleet, planned = written.fleet, new.scenario
    yield from (*written.notes, *idle_notes(written))
    runs = [("On the present schedule", Job(source), present)]
    runs += [] if new is present else [("On the plan", new.job, new)]
    for label, job, trial in runs:
        said = {*written.notes, *idle_notes(job.scenario)}
        notes = notes_on(job, trial.run, trial.estimates)
        yield from (f"{label}: {note}" for note in notes if note not in said)
    if "max_interval" in written.written:
        yield "The device field `max_interval` does not bind a plan; --max-interval does."
    if any(step.do == "scan" or "scan_interval" in step.set for step in written.script):
        yield "The script's scans and new intervals apply to every schedule, outside the budget."
    if written.defender.traits.traces:
        yield "The scans that `tracing` requests apply to every schedule, outside the budget."
    shifted = planned.conditions.defender_random_phase != written.conditions.defender_random_phase
    if planned.defender.phase != written.defender.phase and shifted.any():
        yield f"The plan sets `defender.phase: {planned.defender.phase}`."
    if ended := int((fleet.scan_at != planned.fleet.scan_at).sum()):
        yield f"The plan replaces `scan_at` with an interval on {counted(ended, 'device')}."
    if fleet.scan_downtime.any() or fleet.restore_downtime.mean.any():
        yield (
            "Intervals run while a device is online, so downtime leaves some of the budget "
            "unspent. Time offline does not count as at risk."
        )
