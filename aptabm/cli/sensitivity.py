"""`aptabm sensitivity`."""

from typing import Annotated

from typer import Option

from aptabm.cli.options import Common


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
