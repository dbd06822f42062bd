"""`aptabm compare`."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from typer import Argument, Option

from aptabm.cli.options import Metric, Refining

Strategies = Annotated[
    list[str] | None,
    Option(metavar="A,B,...", help="Strategies.  [default: the scenario's own]"),
]


@dataclass
class Comparing(Refining):
    others: Annotated[
        list[str] | None, Argument(metavar="OTHER", help="Scenarios to set against the first.")
    ] = None


def compare(
    options: Comparing,
    defenders: Strategies = None,
    attackers: Strategies = None,
    metric: Metric = None,
) -> None:
    """Compare scenarios or strategies, and test the differences."""
    from aptabm.scenario.scenario import load
    from aptabm.studies.compare.pairings import Pairings
    from aptabm.studies.compare.scenarios import labelled
    from aptabm.studies.compare.study import compare
    from aptabm.studies.idle import refuse_idle

    options.load_plugins()
    changes, sources = options.changes(), [options.source, *(options.others or ())]
    sides = [",".join(lists) if lists else None for lists in (defenders, attackers)]
    read = partial(load, settings=changes)
    given = labelled(sources, read) if options.others else read(options.source)
    if options.settings:
        runs = given if isinstance(given, dict) else Pairings(given, *sides).scenarios
        refuse_idle(runs.values(), changes)
    with options.working("Comparing") as keywords:
        result = compare(given, sides[0], sides[1], metric=metric, **keywords)
    options.show(result)
