"""`aptabm compare`."""

from typing import Annotated

from typer import Option

from aptabm.cli.options import Metric, Refining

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
    from aptabm.studies.idle import refuse_idle

    sides = [",".join(lists) if lists else None for lists in (defenders, attackers)]
    if options.settings:
        refuse_idle(Pairings(scenario, *sides).scenarios.values(), options.changes())
    with options.working("Comparing") as keywords:
        result = compare(scenario, sides[0], sides[1], metric=metric, **keywords)
    options.show(result)
