"""`aptabm plan`."""

from typing import Annotated

from typer import Option

from aptabm.cli.options import Common


def plan(
    options: Common,
    scans: Annotated[
        str | None,
        Option(metavar="RATE", help="The budget, such as 100/week.  [default: the present scans]"),
    ] = None,
    max_interval: Annotated[
        str | None, Option(metavar="DURATION", help="Scan every device at least this often.")
    ] = None,
    intervals: Annotated[
        str | None, Option(metavar="LIST", help="Choose only from these, such as 6h,1d,1w.")
    ] = None,
    cut: Annotated[int, Option(metavar="N", help="Also close up to this many links.")] = 0,
    worst_case: Annotated[
        bool, Option("--worst-case", help="Assume an attacker who strikes right after each scan.")
    ] = False,
) -> None:
    """Choose the scan intervals that do most with a budget."""
    scenario = options.scenario()

    from aptabm.studies.idle import refuse_idle
    from aptabm.studies.plan.study import plan, refuse_unused

    refuse_unused(options.changes(), worst_case)
    refuse_idle([scenario], options.changes())
    with options.working("Planning") as keywords:
        result = plan(
            scenario,
            scans,
            max_interval,
            intervals=intervals,
            cut=cut,
            worst_case=worst_case,
            **keywords,
        )
    options.show(result)
