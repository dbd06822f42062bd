"""`aptabm plan`."""

from typing import Annotated

from typer import Option

from aptabm.cli.options import Common


def plan(
    options: Common,
    scans: Annotated[
        str, Option(metavar="RATE", help="The budget, such as 100/week. A number is per time unit.")
    ],
    max_interval: Annotated[
        str | None, Option(metavar="DURATION", help="Scan every device at least this often.")
    ] = None,
) -> None:
    """Choose the scan intervals that do most with a budget."""
    scenario = options.scenario()

    from aptabm.studies.idle import refuse_idle
    from aptabm.studies.plan.study import plan, refuse_unused

    refuse_unused(options.changes())
    refuse_idle([scenario], options.changes())
    with options.working("Planning") as keywords:
        result = plan(scenario, scans, max_interval, **keywords)
    options.show(result)
