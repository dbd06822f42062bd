"""`aptabm sweep`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from aptabm.cli.options import Metric, Refining, pairs
from aptabm.cli.printing import figure, print_notes, print_table, span
from aptabm.errors import InputError

if TYPE_CHECKING:
    from aptabm.studies.sweep.result import Sweep

_MOST_ROWS = 100

Vary = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUES", help="A range from:to:count, or a list a,b,c. Repeat for a grid."),
]


def sweep(options: Refining, vary: Vary = None, metric: Metric = None) -> None:
    """Run a scenario over a grid of values.

    Repeat the command to resume a sweep that was cut short.
    """
    scenario = options.scenario()

    from aptabm.studies.remarks import refuse_idle
    from aptabm.studies.sweep.grid import Grid
    from aptabm.studies.sweep.study import sweep

    varied, fixed = pairs(vary, "--vary"), options.changes()
    for key in varied:
        if key in fixed:
            raise InputError(f"`{key}` is both set and varied.")
    if options.settings:
        refuse_idle(Grid(scenario, varied).scenarios(), fixed)
    with options.working("Sweeping") as keywords:
        result = sweep(scenario, varied, metric=metric, **keywords)
    if result.resumed:
        print_notes([f"Resumed with {result.resumed:,} points already finished."])
    options.show(result, _print_points)


def _print_points(result: "Sweep") -> None:
    table, metric = result.table, result.metric
    rows = table[table["metric"] == metric]
    print(f"{figure(result.scenario.name)}: {len(result.values):,} points\n")
    print_table(
        (*map(figure, result.vary), metric, "95% interval", "closed form", "replications"),
        (
            (
                *(f"{row[key]:g}" if type(row[key]) is float else row[key] for key in result.vary),
                row["mean"],
                span(row["ci_low"], row["ci_high"]),
                row["theory"],
                row["replications"],
            )
            for row in rows.head(_MOST_ROWS).to_dict("records")
        ),
        labels=len(result.vary),
        more=f"{len(rows) - _MOST_ROWS:,} more in sweep.csv" if len(rows) > _MOST_ROWS else "",
    )
