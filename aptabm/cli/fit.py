"""`aptabm fit`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from aptabm.cli.options import AsJson, Folder, Force
from aptabm.cli.printing import print_folder, print_overviews, print_result


def fit(
    file: Annotated[Path, Argument(metavar="FILE", help="A CSV file or a workbook.")],
    column: Annotated[str, Option(metavar="HEADING", help="The durations.")],
    open: Annotated[
        str | None, Option(metavar="HEADING", help="Marks the cases still running, as >30d does.")
    ] = None,
    rounded: Annotated[
        Literal["nearest", "down", "up"] | None,
        Option(help="How the durations were rounded.  [default: as fits best]"),
    ] = None,
    decimal: Annotated[Literal["point", "comma"] | None, Option(help="The decimal mark.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet.")] = None,
    key: Annotated[
        str, Option("--key", metavar="KEY", help="The scenario's key that the result is for.")
    ] = "defaults.attack_duration",
    out: Folder = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Fit a distribution to the durations in a log."""
    from aptabm.studies.fit.study import fit

    saving = out or not as_json
    result = fit(
        file,
        column,
        open,
        rounded=rounded,
        decimal=decimal,
        sheet=sheet,
        key=key,
        out=saving,
        force=force,
    )
    ending = ["", "For a scenario:", result.yaml]
    if result.vary:
        ending += ["", "How uncertain that is, for `aptabm sensitivity`:", " ".join(result.options)]
    print_result(result, print_overviews, as_json, ending)
    if saving:
        print_folder(out or result.default_folder)
