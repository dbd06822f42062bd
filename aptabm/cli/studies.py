"""What `aptabm sweep` and `aptabm compare` share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from aptabm.cli.printing import figure, print_json, print_notes

if TYPE_CHECKING:
    from aptabm.studies.study import Study

Metric = Annotated[
    str | None, Option(metavar="NAME", help="The metric to print and draw. All are saved.")
]


def show_study(
    result: "Study", print_tables: Callable[[Any], None], out: Path | None, as_json: bool
) -> None:
    if as_json:
        print_json(result.to_json())
    else:
        print_tables(result)
        print(f"\n{figure(result.finding)}")
    print_notes(result.assumptions, "assumed")
    print_notes(result.notes)
    if result.wanted_metric not in (None, result.metric):
        print_notes([f"`{result.wanted_metric}` is undefined here, so `{result.metric}` leads."])
    if out or not as_json:
        print_notes([str(out or result.default_folder)], "results")
