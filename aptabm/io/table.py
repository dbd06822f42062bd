"""Named columns of text, from a CSV file, a frame or the attributes of a graph."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import singledispatch
from typing import Any
from unicodedata import normalize

import numpy as np

from aptabm.errors import InputError, Invalid, hint, shown

MAX_DEVICES = 5_000_000
MAX_LINKS = 20_000_000

# A column is one string with this before each cell. That takes a fifth of the memory of a list,
# and a regular expression can go through all its cells at once.
GAP = "\0"


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    count: int
    columns: Mapping[str, str] = field(default_factory=dict)
    lines: Any = ()  # where each row starts, if it came from lines of a file
    noun: str = "row"
    names: Sequence[Any] = ()  # what messages call each row that has no line
    delimiter: str = ","  # of the file; empty for a workbook
    notes: tuple[str, ...] = ()

    def cells(self, heading: str | None) -> list[str]:
        return [""] * self.count if heading is None else unpack(self.columns[heading])

    def place(self, row: int) -> str:
        if len(self.lines):
            return f"line {self.lines[row]}"
        name = self.names and self.names[row]
        return f"{self.noun} {shown(name) if name else row + 1}"

    def error(self, row: int, cause: str) -> InputError:
        place = f":{self.lines[row]}" if len(self.lines) else f", {self.place(row)}"
        return InputError(f"{self.source}{place}: {cause}")


def pack(cells: Sequence[str]) -> str:
    return GAP + GAP.join(cells) if cells else ""


def unpack(column: str) -> list[str]:
    return column.split(GAP)[1:]


def stripped(column: str) -> str:
    """A column without blanks around its cells."""
    has_blanks = column.split(maxsplit=1) != [column]
    return pack([*map(str.strip, unpack(column))]) if has_blanks else column


def holds_only_numbers(column: str) -> bool:
    """A quick test, by its characters alone."""
    return not column.encode().translate(None, b"0123456789.eE+-\0")


def squash(heading: str) -> str:
    """A heading without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", heading.casefold())


def fold(name: str) -> str:
    """A name without its case, its Unicode form and the blanks around it."""
    return normalize("NFKC", name.strip().casefold())


def of_records(
    source: str, noun: str, records: Sequence[Mapping[Any, Any]], lines: Any = ()
) -> Table:
    headings = dict.fromkeys(key for record in records for key in record)
    if len(headings) * len(records) > 500_000_000:
        raise Invalid(f"the {noun}s of {source} have too many different attributes.")
    columns = {cell(key): packed([record.get(key) for record in records]) for key in headings}
    return Table(source, len(records), columns, lines, noun)


def of_frame(frame: Any) -> Table:
    """A pandas frame. Its index counts as a column if it is named, or as `id` if it holds text."""
    if not hasattr(frame, "iloc"):
        raise Invalid("expected a pandas frame. For a file, use `file`.")
    series = [(cell(label), frame.iloc[:, i]) for i, label in enumerate(frame.columns)]
    index = frame.index.to_flat_index().to_series()
    headings = [heading for heading, _ in series]
    if frame.index.name is not None and cell(frame.index.name) not in headings:
        series.append((cell(frame.index.name), index))
    named = any(squash(heading) in ("id", "name") for heading, _ in series)
    if index.dtype.kind == "O" and not named:
        series.append(("id", index))
    columns = {}
    for heading, values in series:
        if heading in columns:
            raise Invalid(f"the frame has two columns named {heading!r}.")
        narrow = values.dtype.kind == "f" and values.dtype.itemsize < 8
        items = list(values.to_numpy()) if narrow else values.tolist()
        for row in np.flatnonzero(values.isna()):
            items[row] = None
        columns[heading] = packed(items)
    return Table("the frame", len(frame), columns)


def cell(value: Any) -> str:
    """A Python value as a spreadsheet cell would spell it."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float | np.floating):
        if math.isfinite(value):
            return str(value).removesuffix(".0")
        return "" if math.isnan(value) else "never" if value > 0 else "-inf"
    if isinstance(value, timedelta | np.timedelta64):
        return f"{value / np.timedelta64(1, 's')}s"
    if isinstance(value, dict | list):
        try:
            return json.dumps(value, ensure_ascii=False, skipkeys=True, default=_listed)
        except (ValueError, RecursionError):
            raise Invalid("a value is nested too deeply.") from None
    return "" if value is None else object_cell(value)


@singledispatch
def object_cell(value: object) -> str:
    """The cell for any other object. A class with a notation of its own registers it here."""
    return str(value)


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, np.ndarray) and value.ndim else cell(value)


def packed(values: Iterable[Any]) -> str:
    cells = list(map(cell, values))
    column = pack(cells)
    if column.count(GAP) != len(cells) or re.search("[\ud800-\udfff]", column):
        raise Invalid("a value holds a character that cannot be saved, such as NUL.")
    return column


def find(wanted: str, headings: Iterable[str]) -> str | None:
    """The heading that the user means, whatever its case and spacing."""
    headings = list(headings)
    if wanted in headings:
        return wanted
    return next((h for h in headings if squash(h) == squash(wanted) != ""), None)


def require(key: str, wanted: str, headings: list[str], source: str) -> str:
    if (heading := find(wanted, headings)) is None:
        advice = hint(wanted, headings) or f" It has {listed(headings)}."
        raise Invalid(f"{source} has no column {shown(wanted)}.{advice}", "columns", key)
    return heading


def listed(headings: list[str]) -> str:
    return ", ".join(map(shown, headings[:12])) + (" and more" if len(headings) > 12 else "")
