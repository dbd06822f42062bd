"""`aptabm report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def report(
    folder: Annotated[Path, Argument(metavar="RESULTS", help="A results folder.")],
) -> None:
    """Redraw the pictures and the report of any results folder."""
    from aptabm.studies.storage import redraw

    print(redraw(folder))
