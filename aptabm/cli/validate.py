"""`aptabm validate`."""

from collections import defaultdict
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from aptabm.cli.options import Common
from aptabm.cli.printing import figure, print_table

if TYPE_CHECKING:
    from aptabm.studies.validate.result import Validation

Effort = Annotated[
    float, Option(help="Scale the work: more sees smaller errors, or checks more devices.")
]
_ROWS_SHOWN = 40


def validate(options: Common, effort: Effort = 1.0) -> None:
    """Test simulation against closed forms, device by device.

    Exits 1 unless they agree.
    """
    scenario = options.scenario()

    from aptabm.studies.idle import refuse_idle
    from aptabm.studies.validate.study import validate

    refuse_idle([scenario], options.changes())
    with options.working("Simulating") as keywords:
        result = validate(scenario, effort=effort, **keywords)
    options.show(result, _print_validation)
    if not result.agrees:
        raise Exit(1)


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
    by_reason = defaultdict(list)
    for skip in result.skipped_rows:
        by_reason[skip.reason].append(skip.device or "the fleet")
    for reason, devices in by_reason.items():
        more = f" and {len(devices) - 3:,} more" if len(devices) > 3 else ""
        print(figure(f"Skipped {', '.join(devices[:3])}{more}: {reason}."))
