"""Find the table in a CSV file as a spreadsheet saved it: its delimiter, header and rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from aptabm.errors import InputError, Invalid, shown, under
from aptabm.io import delimited
from aptabm.io.delimited import MAX_FILE_BYTES, Row, filled_cells
from aptabm.io.table import MAX_DEVICES, Table, find, squash
from aptabm.io.text import read_text

_FOOTER = re.compile(r"\W.*|\S+(\s+\S+){2,}|\(?\d+ rows?\)?")


def read_table(
    path: Path, mapping: Mapping[str, str], key_of: Callable[[str], str | None]
) -> tuple[Table, str]:
    """The rows below the header, and the delimiter. `mapping` is the user's `columns`."""
    with under("file"):
        if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
            raise Invalid(f"{path.name} is a workbook. Save its sheet as CSV.")
        text = read_text(path, MAX_FILE_BYTES)
    delimited.refuse_longer(str(path), text, MAX_DEVICES)
    delimiter, (line, header) = _find_header(path, text, mapping, key_of)
    # What stands above the header need not be valid CSV.
    lines = ("\n" if n < line else row for n, row in enumerate(delimited.lines_of(text), 1))
    rows = _body(path, delimited.split_rows(str(path), lines, delimiter), header)
    names = _distinct_headings(path, line, header, mapping, key_of)
    table = delimited.gather(str(path), names, rows, MAX_DEVICES)
    untitled = {name for name, heading in zip(names, header, strict=True) if not heading}
    kept = {h: c for h, c in table.columns.items() if h not in untitled or len(c) > table.count}
    return replace(table, columns=kept), delimiter


def _body(path: Path, rows: Iterator[Row], header: list[str]) -> Iterator[Row]:
    """The rows that are neither comments nor the header, which joined exports repeat."""
    next(rows, None)
    lone = None
    for row in rows:
        cells = row[1]
        if len(cells) == 1 and cells[0].startswith("# "):
            continue
        if cells[0].strip() != header[0] or [cell.strip() for cell in cells] != header:
            lone = (row[0], cells[0].strip()) if len(cells) == 1 < len(header) else None
            yield row
    if lone and _FOOTER.fullmatch(lone[1]):
        raise InputError(
            f"{path}:{lone[0]}: {shown(lone[1])} looks like a footer. "
            "Delete it or, if it is a device, end the line with the delimiter."
        )


def _find_header(
    path: Path, text: str, mapping: Mapping[str, str], key_of: Callable[[str], str | None]
) -> tuple[str, Row]:
    """The row that names the most known columns; failing that, the first wide one."""
    wanted = {squash(heading) for heading in mapping.values()}

    def known(cells: list[str]) -> set[str]:
        short = [cell for cell in cells[:2000] if 0 < len(cell) < 200 and cell[-1] != ":"]
        return {*filter(None, map(key_of, short))} | wanted & {*map(squash, short)}

    def rank(candidate: tuple[str, Row]) -> tuple[int, bool, int, bool]:
        delimiter, (line, cells) = candidate
        return len(known(cells)), filled_cells(cells) > 1, -line, delimiter == ","

    openings = delimited.openings(text)
    candidates = [(delimiter, row) for delimiter, rows in openings.items() for row in rows]
    if not candidates:
        raise InputError(f"{path}: is empty.")
    delimiter, header = max(candidates, key=rank)
    found = known(header[1])
    if len(found) < 2 and not found & {"id", "name", *wanted}:
        # A lone `data` or `type` below a row as wide is more likely a value than a heading.
        rows = [row for row in openings[delimiter] if not found or row[0] <= header[0]]
        width = max(filled_cells(cells) for _, cells in rows)
        header = next(row for row in rows if filled_cells(row[1]) >= 0.75 * width)
    return delimiter, header


def _distinct_headings(
    path: Path,
    line: int,
    header: list[str],
    mapping: Mapping[str, str],
    key_of: Callable[[str], str | None],
) -> list[str]:
    seen: set[str] = set()
    for heading in filter(None, header):
        used = key_of(heading) or find(heading, mapping.values())
        if used and heading in seen:
            raise InputError(f"{path}:{line}: two columns are named {shown(heading)}. Rename one.")
        seen.add(heading)
    counts: Counter[str] = Counter()
    names = []
    for heading in header:
        counts[heading] += 1
        is_first = heading and counts[heading] == 1
        names.append(heading if is_first else f"{heading or 'unnamed'}-{counts[heading]}")
    return names
