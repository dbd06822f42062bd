"""`aptabm plan`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from aptabm.cli import options
from aptabm.cli.printing import figure, print_table, progress_bar, span
from aptabm.cli.studies import show_study

if TYPE_CHECKING:
    from aptabm.studies.plan_result import Plan

_MOST_ROWS = 20


def plan(
    source: options.Source,
    scans: Annotated[
        str, Option(metavar="RATE", help="The budget, such as 100/week. A number is per time unit.")
    ],
    max_interval: Annotated[
        str | None, Option(metavar="DURATION", help="Scan every device at least this often.")
    ] = None,
    settings: options.Settings = None,
    seed: options.Seed = None,
    replications: options.Replications = None,
    engine: options.EngineName = "auto",
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    plugins: options.Plugins = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Find the scan intervals that expose the least data on a budget."""
    scenario = options.read_scenario(source, settings, seed, replications, plugins)

    from aptabm.studies.plan import plan, refuse_replaced

    refuse_replaced(options.pairs(settings, "--set"))
    with progress_bar("Planning") as progress:
        result = plan(
            scenario,
            scans,
            max_interval,
            engine=engine,
            workers=workers,
            cluster=cluster,
            out=out or not as_json,
            force=force,
            progress=progress,
        )
    show_study(result, _print_plan, out, as_json)


def _print_plan(result: "Plan") -> None:
    table = result.table
    print(f"{figure(result.scenario.name)}: {len(table):,} devices\n")
    shown = table if len(table) <= _MOST_ROWS else table.nlargest(_MOST_ROWS, "data_at_risk")
    print_table(
        ("device", "data", "scan every", "time held" + " without hops" * result.has_hops),
        (
            (row.id, f"{row.data:,.6g}", row.every, row.time_compromised)
            for row in shown.itertuples()
        ),
    )
    if len(shown) < len(table):
        print(f"... and {len(table) - len(shown):,} more, with less at risk, in schedule.csv")
    print()
    ignoring = " without hops" * result.has_hops
    print_table(
        ("data_at_risk", "simulated", "95% interval", f"closed form{ignoring}"),
        (
            (row.Index, row.mean, span(row.ci_low, row.ci_high), row.theory)
            for row in result.confirmation.itertuples()
        ),
    )
    print()
    print_table(
        (f"if attacks are{ignoring and ', without hops'}", "this plan", "even spread", "replanned"),
        result.sensitivity.itertuples(index=False),
    )
