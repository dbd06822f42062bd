"""`aptabm validate`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from aptabm.cli import options
from aptabm.cli.printing import figure, print_json, print_notes, print_table, progress_bar

if TYPE_CHECKING:
    from aptabm.studies.answer import Answer
    from aptabm.studies.validation import Validation

Effort = Annotated[
    float, Option(help="Scale the work: more sees smaller errors, or checks more devices.")
]
_ROWS_SHOWN = 40


def validate(
    source: options.Source,
    settings: options.Settings = None,
    seed: options.Seed = None,
    replications: options.Replications = None,
    effort: Effort = 1.0,
    engine: options.EngineName = "auto",
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    plugins: options.Plugins = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Test simulation against closed forms, device by device. Exits 1 unless they agree."""
    scenario = options.read_scenario(source, settings, seed, replications, plugins)

    from aptabm.studies.remarks import refuse_idle
    from aptabm.studies.validate import validate

    refuse_idle([scenario], options.pairs(settings, "--set"))
    with progress_bar("Simulating") as progress:
        result = validate(
            scenario, engine, workers, effort=effort, cluster=cluster, progress=progress
        )
    if not as_json:
        _print_validation(result)
    hand_over(result, out, force, as_json)
    if not result.agrees:
        raise Exit(1)


def hand_over(answer: "Answer", out: Path | None, force: bool, as_json: bool) -> None:
    """Save the results where that is wanted, and print the JSON and the notes."""
    folder = answer.save(out, force) if out or not as_json else None
    if as_json:
        print_json(answer.to_json())
    print_notes(answer.notes)
    print_notes([str(folder)] if folder else [], "results")


def _print_validation(result: "Validation") -> None:
    checks = list(result.check_rows)
    if len(checks) > _ROWS_SHOWN:
        print(f"The {_ROWS_SHOWN} checks nearest to failing, of {len(checks):,}:\n")
        checks = sorted(checks, key=lambda check: check.strain, reverse=True)[:_ROWS_SHOWN]
    if checks:
        print_table(
            ("device", "metric", "theory", "simulated", "stderr", "tolerance", "agrees"),
            (
                (c.device or "(fleet)", *c[1:5], c.tolerance, "yes" if c.agrees else "NO")
                for c in checks
            ),
            labels=2,
        )
        print()
    by_reason = defaultdict(list)
    for skip in result.skipped_rows:
        by_reason[skip.reason].append(skip.device or "the fleet")
    for reason, devices in by_reason.items():
        more = f" and {len(devices) - 3:,} more" if len(devices) > 3 else ""
        print(figure(f"Skipped {', '.join(devices[:3])}{more}: {reason}."))
    print(figure(result.finding))
