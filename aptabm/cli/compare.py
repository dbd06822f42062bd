"""`aptabm compare`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from aptabm.cli.options import Metric, Refining
from aptabm.cli.printing import figure, print_table, span

if TYPE_CHECKING:
    from aptabm.studies.compare.result import Comparison

Strategies = Annotated[
    list[str] | None,
    Option(metavar="A,B,...", help="Strategies.  [default: the scenario's own]"),
]


def compare(
    options: Refining,
    defenders: Strategies = None,
    attackers: Strategies = None,
    metric: Metric = None,
) -> None:
    """Play defenders against attackers, and test the differences."""
    scenario = options.scenario()

    from aptabm.studies.compare.pairings import Pairings
    from aptabm.studies.compare.study import compare
    from aptabm.studies.remarks import refuse_idle

    sides = [",".join(lists) if lists else None for lists in (defenders, attackers)]
    if options.settings:
        refuse_idle(Pairings(scenario, *sides).scenarios.values(), options.changes())
    with options.working("Comparing") as keywords:
        result = compare(scenario, sides[0], sides[1], metric=metric, **keywords)
    options.show(result, _print_tournament)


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
