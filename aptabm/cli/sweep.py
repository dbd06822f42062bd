"""`aptabm sweep`."""

from typing import Annotated

from typer import Option

from aptabm.cli.options import Metric, Refining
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
