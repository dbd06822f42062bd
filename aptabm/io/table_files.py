"""Find the table in a CSV file or a workbook: its delimiter, header and rows."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from aptabm.errors import InputError, shown, under
from aptabm.io import delimited
from aptabm.io.delimited import DELIMITERS, Row, filled_cells
from aptabm.io.table import MAX_DEVICES, Table, pack, squash, stripped

KeyOf = Callable[[str], str | None]

_FOOTER = re.compile(r"\W.*|\S+(\s+\S+){2,}|\(?\d+ rows?\)?")


def read_table(path: Path, options: Mapping[str, Any], key_of: KeyOf) -> Table:
    """The rows below a file's header.

    Args:
        path: A CSV file, perhaps compressed, or a workbook.
        options: The user's `columns` and `sheet`, if any.
        key_of: What a heading means by itself, or None. Known headings mark the header.
    """
    with under("file"):
        text, notes = delimited.table_text(path, options.get("sheet"))
    wanted = {squash(heading) for heading in options.get("columns", {}).values()}

    def meaning(heading: str) -> str | None:
        return "wanted " + squash(heading) if squash(heading) in wanted else key_of(heading)

    delimiter, (line, header) = _find_header(path, text, meaning)
    names = _distinct_headings(f"{path}:{line}", header, meaning)
    pieces: list[list[str]] = [[] for _ in header]
    row_lines = []
    for lines, block in delimited.read_rows(
        str(path), text, delimiter, (line, header), is_header=True, limit=MAX_DEVICES, block=300_000
    ):
        row_lines.append(lines)
        for column, cells in zip(pieces, block, strict=True):
            column.append(stripped(pack(cells.tolist())))
    lines = np.concatenate(row_lines)
    if len(header) > 1 and len(lines):
        last = text.rsplit("\n", text.count("\n") - lines[-1] + 2)[1].strip(" ")  # the last row
        if delimiter not in last and _FOOTER.fullmatch(last.strip('"')):
            raise InputError(
                f"{path}:{lines[-1]}: {shown(last)} looks like a footer. "
                "Delete it or, if it is a device, end the line with the delimiter."
            )
    del text  # before the columns are joined, which needs as much memory again
    columns = {
        name: column
        for name, heading, column in zip(names, header, map("".join, pieces), strict=True)
        if heading or len(column) > len(lines)
    }
    delimiter = "" if delimited.is_workbook(path) else delimiter
    return Table(str(path), len(lines), columns, lines, delimiter=delimiter, notes=tuple(notes))


def _find_header(path: Path, text: str, meaning: KeyOf) -> tuple[str, Row]:
    """The row that names the most known columns; failing that, the first wide one."""

    def known(cells: list[str]) -> set[str]:
        short = [cell for cell in cells[:2000] if 0 < len(cell) < 200 and cell[-1] != ":"]
        return set(filter(None, map(meaning, short)))

    def rank(candidate: tuple[str, Row]) -> tuple[int, bool, int, bool]:
        delimiter, (line, cells) = candidate
        return len(known(cells)), filled_cells(cells) > 1, -line, delimiter == ","

    lines = delimited.first_lines(text)
    delimiters = "," if delimited.is_workbook(path) else DELIMITERS
    openings = {delimiter: delimited.opening_rows(lines, delimiter) for delimiter in delimiters}
    candidates = [(delimiter, row) for delimiter, rows in openings.items() for row in rows]
    if not candidates:
        raise InputError(f"{path}: is empty.")
    delimiter, header = max(candidates, key=rank)
    found = known(header[1])
    if len(found) < 2 and not any(key.startswith(("id", "name", "wanted")) for key in found):
        # A lone `data` or `type` below a row as wide is more likely a value than a heading.
        rows = [row for row in openings[delimiter] if not found or row[0] <= header[0]]
        width = max(filled_cells(cells) for _, cells in rows)
        header = next(row for row in rows if filled_cells(row[1]) >= 0.75 * width)
    for number, line in enumerate(map(str.strip, lines[:20]), 1):
        if (not found or len(header[1]) == 1) and re.fullmatch(r"\[[\w:.-]+\]", line):
            raise InputError(
                f"{path}:{number}: {line} starts a section of an INI file, such as an Ansible "
                "inventory. List the hosts in a CSV file, with a header such as `id,type`."
            )
        is_spaced = "  " in line or len(known(line.split())) > 1
        if not found and is_spaced and not any(delimiter in line for delimiter in DELIMITERS):
            raise InputError(
                f"{path}:{number}: the columns are aligned with spaces, which a cell may also "
                "hold. Separate them with commas, semicolons, tabs or bars."
            )
    return delimiter, header


def _distinct_headings(place: str, header: list[str], meaning: KeyOf) -> list[str]:
    counts: Counter[str] = Counter()
    names: dict[str, None] = {}
    for heading in header:
        if heading in names and meaning(heading):
            raise InputError(f"{place}: two columns are named {shown(heading)}. Rename one.")
        name = heading
        while not name or name in names:
            counts[heading] += 1
            name = f"{heading or 'unnamed'}-{counts[heading] + bool(heading)}"
        names[name] = None
    return list(names)
