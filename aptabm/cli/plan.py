"""`aptabm plan`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from aptabm.cli.options import Simulating
from aptabm.cli.printing import figure, print_table, span

if TYPE_CHECKING:
    from aptabm.studies.plan.result import Plan

_MOST_ROWS = 20


def plan(
    options: Simulating,
    scans: Annotated[
        str, Option(metavar="RATE", help="The budget, such as 100/week. A number is per time unit.")
    ],
    max_interval: Annotated[
        str | None, Option(metavar="DURATION", help="Scan every device at least this often.")
    ] = None,
) -> None:
    """Choose the scan intervals that do most with a budget."""
    scenario = options.scenario()

    from aptabm.studies.plan.study import plan, refuse_unused
    from aptabm.studies.remarks import refuse_idle

    refuse_unused(options.changes())
    refuse_idle([scenario], options.changes())
    with options.working("Planning") as keywords:
        result = plan(scenario, scans, max_interval, **keywords)
    options.show(result, _print_plan)


def _print_plan(result: "Plan") -> None:
    table = result.table
    print(f"{figure(result.scenario.name)}: {len(table):,} devices\n")
    shown = table if len(table) <= _MOST_ROWS else table.nlargest(_MOST_ROWS, "data_at_risk")
    hidden = len(table) - len(shown)
    print_table(
        ("device", "data", "scan every", "time held" + " without hops" * result.has_hops),
        (
            (row.id, f"{row.data:,.6g}", row.every, row.time_compromised)
            for row in shown.itertuples()
        ),
        more=f"{hidden:,} more, with less at risk, in schedule.csv" if hidden else "",
    )
    ignoring = " without hops" * result.has_hops
    print_table(
        ("data_at_risk", "simulated", "95% interval", f"closed form{ignoring}"),
        (
            (row.Index, row.mean, span(row.ci_low, row.ci_high), row.theory)
            for row in result.confirmation.itertuples()
        ),
    )
    print_table(
        (f"if attacks are{ignoring and ', without hops'}", "this plan", "even spread", "replanned"),
        result.sensitivity.itertuples(index=False),
    )
