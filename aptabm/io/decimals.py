"""Rewrite a spreadsheet's numbers with a decimal point and no separators of thousands."""

import re
from collections.abc import Sequence
from dataclasses import replace

from aptabm.io.table import GAP, Table

_END = r"(?![\d.,])"
_SPACES = " '’\u00a0\u202f\u2009"
_SPACED = re.compile(rf"\0[1-9]\d{{0,2}}(?:[{_SPACES}]\d{{3}})+(?!\d)")
_UNCLEAR = {
    mark: re.compile(rf"\0[1-9]\d{{0,2}}[{mark}]\d{{3}}(?![\d.,]|[eE][-+\d])") for mark in ".,"
}


def _sure(mark: str, other: str) -> re.Pattern[str]:
    """A number that can only be read with `mark` as its decimal mark."""
    plain = rf"(?!{_UNCLEAR[mark].pattern[2:]})\d*[{mark}]\d+{_END}"
    grouped = rf"[1-9]\d{{0,2}}[{other}]\d{{3}}(?:(?:[{other}]\d{{3}})+|(?=[{mark}]\d))"
    return re.compile(rf"\0(?:{plain}|{grouped})")


_SURE = {".": _sure(".", ","), ",": _sure(",", ".")}
_GROUPED = {
    mark: re.compile(rf"\0[1-9]\d{{0,2}}(?:[{other}]\d{{3}})+(?![\d{other}])")
    for mark, other in (".,", ",.")
}
_COMMA = re.compile(r"(?<=\0)(\d*),(?=\d)")


def with_points(table: Table, headings: Sequence[str], written: str | None) -> Table:
    """The table with these columns rewritten. `written` is the user's `decimal`, if any."""
    columns = {heading: table.columns[heading] for heading in headings}
    for heading, column in columns.items():
        if any(space in column for space in _SPACES):
            columns[heading] = _SPACED.sub(lambda n: re.sub(f"[{_SPACES}]", "", n[0]), column)
    mark = {"point": ".", "comma": ","}[written] if written else _infer(table, columns)
    other = "," if mark == "." else "."
    for heading, column in columns.items():
        if mark and other in column:
            column = _GROUPED[mark].sub(lambda number: number[0].replace(other, ""), column)
        if mark != "." and "," in column:
            column = _COMMA.sub(r"\1.", column) if "{" in column else column.replace(",", ".")
        columns[heading] = column
    return replace(table, columns={**table.columns, **columns})


def _infer(table: Table, columns: dict[str, str]) -> str:
    """The decimal mark that the numbers show; empty if they show both and none is in doubt."""
    shown = [
        m for m in ".," if any(_SURE[m].search(c) for c in columns.values() if "," in c or "." in c)
    ]
    if len(shown) == 1 and table.delimiter:  # a workbook's true numbers say nothing of its text
        return shown[0]
    # Semicolons suggest decimal commas, and then 1.250 may well be a thousand and more.
    for mark in ".," if shown or table.delimiter in (";", "") else ",":
        for heading, column in columns.items():
            if number := _UNCLEAR[mark].search(column):
                text = number[0][1:]
                raise table.error(
                    column.count(GAP, 0, number.start()),
                    f"{heading}: {text} could mean {text.replace(mark, '')} or "
                    f"{text.replace(',', '.')}. Write `decimal: point` or `decimal: comma` "
                    "beside `file`.",
                )
    return "" if len(shown) > 1 else "".join(shown) or "."
