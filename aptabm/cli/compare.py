"""`aptabm compare`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from aptabm.cli import options
from aptabm.cli.printing import figure, print_table, progress_bar, span
from aptabm.cli.studies import Metric, show_study

if TYPE_CHECKING:
    from aptabm.studies.comparison import Comparison

Strategies = Annotated[
    list[str] | None,
    Option(metavar="A,B,...", help="Strategies.  [default: the scenario's own]"),
]


def compare(
    source: options.Source,
    defenders: Strategies = None,
    attackers: Strategies = None,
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
    """Play defenders against attackers, and show which differences are real."""
    scenario = options.read_scenario(source, settings, seed, replications, plugins)

    from aptabm.studies.compare import compare
    from aptabm.studies.pairings import Pairings
    from aptabm.studies.remarks import refuse_idle

    sides = [",".join(lists) if lists else None for lists in (defenders, attackers)]
    if fixed := options.pairs(settings, "--set"):
        refuse_idle(Pairings(scenario, *sides).scenarios.values(), fixed)
    with progress_bar("Comparing") as progress:
        result = compare(
            scenario,
            *sides,
            engine=engine,
            workers=workers,
            cluster=cluster,
            precision=options.read_precision(precision, max_replications),
            metric=metric,
            out=out or not as_json,
            force=force,
            progress=progress,
        )
    show_study(result, _print_tournament, out, as_json)


def _print_tournament(result: "Comparison") -> None:
    table, differences, metric = result.table, result.differences, result.metric
    name, seed = figure(result.scenario.name), result.scenario.seed
    print(f"{name}: {result.replications:,} replications of each pairing, seed {seed}\n")
    rows = table[table["metric"] == metric]
    headings = {"theory": "closed form", "scan_rate": "scan rate", "launch_rate": "launch rate"}
    extras = [column for column in headings if rows[column].notna().any()]
    print_table(
        ("defender", "attacker", metric, "95% interval", *map(headings.__getitem__, extras)),
        (
            (
                *(row.defender, row.attacker, row.mean, span(row.ci_low, row.ci_high)),
                *(getattr(row, column) for column in extras),
            )
            for row in rows.itertuples()
        ),
        labels=2,
    )
    if len(rows := differences[differences["metric"] == metric]):
        print()
        print_table(
            ("side", "paired difference", "against", metric, "95% interval", "significant"),
            (
                (
                    *(row.side, f"{row.strategy} - {row.baseline}", row.opponent, row.mean),
                    *(span(row.ci_low, row.ci_high), "yes" if row.significant else "no"),
                )
                for row in rows.itertuples()
            ),
            labels=3,
        )
