"""`aptabm sweep`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from aptabm.cli import options
from aptabm.cli.printing import figure, print_notes, print_table, progress_bar, span
from aptabm.cli.studies import Metric, show_study
from aptabm.errors import InputError

if TYPE_CHECKING:
    from aptabm.studies.sweep_result import Sweep

_MOST_ROWS = 100

Vary = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUES", help="A range from:to:count, or a list a,b,c. Repeat for a grid."),
]


def sweep(
    source: options.Source,
    vary: Vary = None,
    metric: Metric = None,
    settings: options.Settings = None,
    seed: options.Seed = None,
    replications: options.Replications = None,
    precision: options.HalfWidth = None,
    max_replications: options.MaxReplications = None,
    engine: options.EngineName = "auto",
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    plugins: options.Plugins = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Run a scenario over a grid of values. Repeat the command to resume it."""
    scenario = options.read_scenario(source, settings, seed, replications, plugins)

    from aptabm.studies.grid import Grid
    from aptabm.studies.remarks import refuse_idle
    from aptabm.studies.sweep import sweep

    varied, fixed = options.pairs(vary, "--vary"), list(options.pairs(settings, "--set"))
    given = {"seed": seed, "replications": replications}
    for key in varied:
        if key in fixed or given.get(key) is not None:
            raise InputError(f"`{key}` is both set and varied.")
    if fixed:
        refuse_idle(Grid(scenario, varied).scenarios(), fixed)
    with progress_bar("Sweeping") as progress:
        result = sweep(
            scenario,
            varied,
            engine=engine,
            workers=workers,
            cluster=cluster,
            precision=options.read_precision(precision, max_replications),
            metric=metric,
            out=out or not as_json,
            force=force,
            progress=progress,
        )
    if result.resumed:
        print_notes([f"Resumed with {result.resumed:,} points already finished."])
    show_study(result, _print_points, out, as_json)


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
    )
    if len(rows) > _MOST_ROWS:
        print(f"... and {len(rows) - _MOST_ROWS:,} more in sweep.csv")
