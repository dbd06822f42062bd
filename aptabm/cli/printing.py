"""Tables and JSON on standard output; notes and progress on standard error."""

import json
import math
import os
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from datetime import timedelta
from io import StringIO, TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aptabm.errors import AptabmError

if TYPE_CHECKING:
    from aptabm.studies.base import StudyResult

_MOST_ROWS = 60
_PATIENCE = 1.0  # seconds of work before a progress bar is worth showing
_FIRST_ESTIMATE = 15.0  # and before the time left is printed, where there is no terminal


def print_result(
    result: "StudyResult",
    print_tables: Callable[[Any], None],
    as_json: bool,
    ending: Sequence[str] = (),
) -> None:
    """The notes come first, so that the finding is what stays on the screen.

    The lines of `ending` are meant to be copied, and so are not wrapped.
    """
    print_notes(result.assumptions, "assumed")
    print_notes(result.notes)
    with redirect_stdout(StringIO()) as text:
        if as_json:
            print(json.dumps(result.to_json(), indent=2, allow_nan=False))
        else:
            print_tables(result)
            for paragraph in filter(None, (result.finding, " ".join(result.details))):
                print(textwrap.fill(figure(paragraph), 100, break_on_hyphens=False))
            for line in ending:
                print(figure(line))
    with writing_output():
        print(text.getvalue(), end="", flush=True)


def print_overviews(result: "StudyResult") -> None:
    """The same tables as the result's report shows."""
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


def prepare_streams() -> None:
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # closed, so the next file to be opened would take its place
            os.set_inheritable(descriptor := os.open(os.devnull, os.O_RDWR), True)
            setattr(sys, name, os.fdopen(descriptor, "r" if name == "stdin" else "w"))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # a redirected one may not have every character
            stream.reconfigure(errors="backslashreplace")


@contextmanager
def writing_output() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or each flush fails anew
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough
            raise AptabmError(f"Cannot write the output: {error.strerror}.") from None


def print_folder(folder: Path) -> None:
    print_notes([f"{figure(folder)} (open report.html)"], "results")


def print_notes(notes: Iterable[str], label: str = "note") -> None:
    sys.stdout.flush()
    for note in notes:
        print(f"{label}: {note}", file=sys.stderr)


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], labels: int = 1, more: str = ""
) -> None:
    """The first `labels` columns are set to the left, and `more` tells of rows left out."""
    from rich.cells import cell_len

    cells = [list(header), *([figure(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (
            cell + gap if place < labels else gap + cell
            for place, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        )
        print("  ".join(padded).rstrip())
    print(f"... and {more}\n" if more else "")


def figure(value: Any) -> str:
    """A cell's text: four decimals, or more for a small number. A missing one is blank."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        if 0 < abs(value) < 1e-4 and abs(value) > 1e-12:
            return f"{value:.1e}"
        if 1e-4 <= abs(value) < 0.01:
            return f"{value:#.3g}"
        return f"{value:z,.4f}" if abs(value) < 1000 else f"{value:,.1f}"
    # A user's text must not be able to move the cursor or recolour the terminal.
    return "".join(each if each.isprintable() else " " for each in str(value))


def span(low: float | None, high: float | None) -> str:
    return f"{figure(low)} to {figure(high)}" if figure(low) else ""


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """A function to call with the share done. A terminal gets a bar once the work proves long."""
    started, next_estimate = time.monotonic(), _FIRST_ESTIMATE
    is_terminal = sys.stderr.isatty()
    bars: list[Any] = []
    first: tuple[float, float] | None = None  # the pace counts from here, after any compiling

    def show(share: float) -> None:
        nonlocal next_estimate, first
        seconds = time.monotonic() - started
        if is_terminal and not bars and seconds > _PATIENCE:
            from rich.console import Console
            from rich.progress import Progress

            bars.append(stack.enter_context(Progress(console=Console(stderr=True), transient=True)))
            bars[0].add_task(label, total=1)
        if not first and share > 0:
            first = seconds, share
        if not is_terminal and first and seconds > first[0] + next_estimate and share > first[1]:
            next_estimate = 2 * (seconds - first[0])
            pace = (seconds - first[0]) / (share - first[1])
            left = timedelta(seconds=round(min(pace * (1 - share), 1e12)))
            print_notes([f"{share:.1%} done, about {left} to go"], label.lower())
        for bar in bars:
            bar.update(bar.task_ids[0], completed=share)

    # Whatever a user's strategy prints meanwhile must stay out of the output.
    with redirect_stdout(sys.stderr), ExitStack() as stack:
        yield show
