"""The commands that only pass their options on, and print the result's own tables."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from aptabm.cli.options import Common, Metric, Refining
from aptabm.cli.printing import print_notes

Vary = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUES", help="A range from:to:count, or a list a,b,c. Repeat for a grid."),
]


def sweep(options: Refining, vary: Vary = None, metric: Metric = None) -> None:
    """Run a scenario over a grid of values.

    Repeat the command to resume a sweep that was cut short.
    """
    from aptabm.studies.idle import refuse_idle
    from aptabm.studies.sweep.grid import SweepGrid, load_base
    from aptabm.studies.sweep.study import sweep

    varied, fixed = options.varied(vary), options.changes()
    options.load_plugins()
    scenario = load_base(options.source, varied, fixed)
    if options.settings:
        refuse_idle(SweepGrid(scenario, varied).scenarios(), fixed)
    with options.working("Sweeping") as keywords:
        result = sweep(scenario, varied, metric=metric, **keywords)
    if result.resumed:
        print_notes([f"Resumed with {result.resumed:,} points already finished."])
    options.show(result)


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


def sensitivity(
    options: Common,
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=LOW:HIGH", help="An uncertain input: a range, or a distribution."),
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="The answer to study.  [default: data_at_risk]")
    ] = None,
    points: Annotated[
        int | None, Option(help="Combinations of inputs to simulate.  [default: 256 or 512]")
    ] = None,
) -> None:
    """Rank uncertain inputs by what they do to the answer."""
    from aptabm.studies.sensitivity.study import load_with, sensitivity

    varied = options.varied(vary)
    options.load_plugins()
    scenario = load_with(options.source, varied, options.changes())
    with options.working("Sampling") as keywords:
        result = sensitivity(scenario, varied, metric=metric, points=points, **keywords)
    options.show(result)


def report(
    folder: Annotated[Path, Argument(metavar="RESULTS", help="A results folder.")],
) -> None:
    """Redraw the pictures and the report of any results folder."""
    from aptabm.studies.storage import redraw

    print(redraw(folder))
