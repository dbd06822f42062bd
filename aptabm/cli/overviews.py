"""Prints the same tables that a result's report shows."""

from typing import TYPE_CHECKING

from aptabm.cli.printing import figure, print_table

if TYPE_CHECKING:
    from aptabm.studies.base import StudyResult

_MOST_ROWS = 60


def print_overviews(result: "StudyResult") -> None:
    from aptabm.viz.wording import for_display

    for heading, frame in result.overviews().items():
        shown, hidden = for_display(frame.head(_MOST_ROWS), figure), len(frame) - _MOST_ROWS
        for name in shown.select_dtypes(bool):
            shown[name] = shown[name].map({True: "yes", False: "no"})
        file = frame.attrs.get("file", "summary.json")
        print(f"{heading}:\n")
        print_table(
            [figure(name) for name in shown.columns],
            shown.itertuples(index=False),
            labels=[dtype.kind for dtype in shown.dtypes].index("f"),
            more=f"{hidden:,} more in {file}" if hidden > 0 else "",
        )
