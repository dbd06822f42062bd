"""Split CSV text or a workbook's sheet into rows and columns, and keep the line of each row."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from aptabm.arrays import Ints, Texts
from aptabm.errors import InputError, Invalid, shown
from aptabm.io.table import cell, find, listed
from aptabm.io.text import format_suffix, read_bytes, read_text

DELIMITERS = ("\t", ";", ",", "|")
MAX_CELLS = 1_000_000_000
OPENING = 200  # rows in which to look for the header

Row = tuple[int, list[str]]  # the line where it starts, and its cells


def is_workbook(path: Path) -> bool:
    return format_suffix(path) in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheets(path: Path, wanted: str | None) -> dict[str, str]:
    """A workbook's filled sheets as CSV, by name: all of them, or the `wanted` one."""
    from python_calamine import CalamineError, SheetTypeEnum, load_workbook

    try:
        book = load_workbook(io.BytesIO(read_bytes(path)))
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if wanted:
            if (name := find(wanted, names)) is None:
                raise Invalid(f"{path.name} has no sheet {shown(wanted)}. It has {listed(names)}.")
            names = [name]
        texts = {
            name: _as_csv(book.get_sheet_by_name(name).to_python(skip_empty_area=False))
            for name in names
        }
    except CalamineError as error:
        raise Invalid(f"cannot read {path} as a workbook: {error}.") from None
    return {name: text for name, text in texts.items() if text}


def sheet_as_csv(path: Path, wanted: str | None) -> str:
    """The `wanted` sheet of a workbook, or its only filled one, with a line for each row."""
    if len(sheets := read_sheets(path, wanted)) > 1:
        raise Invalid(
            f"{path.name} has the sheets {listed([*sheets])}. Name one as `sheet` beside `file`."
        )
    return "".join(sheets.values())


def _as_csv(rows: list[list[Any]]) -> str:
    """As far as the sheet is filled. One stray blank can stretch it over millions of cells."""
    width = height = 0
    for number, row in enumerate(rows, 1):
        if row.count("") < len(row):
            end = max((i for i, v in enumerate(row, 1) if v != "" and str(v).strip()), default=0)
            width, height = max(width, end), number if end else height
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        map(_sheet_cell, row[:width]) if row.count("") < len(row) else () for row in rows[:height]
    )
    return text.getvalue()


def _sheet_cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = " ".join(cell(value).splitlines())
    # As text, 1.234 could be a thousand and more. A fourth decimal shows that it is not.
    is_unclear = isinstance(value, float) and re.fullmatch(r"[1-9]\d*\.\d{3}", text)
    return text + "0" if is_unclear else text


def table_text(path: Path, sheet: str | None) -> tuple[str, list[str]]:
    """A file's text with plain line ends, or a workbook's sheet as CSV; and notes on it."""
    if is_workbook(path):
        return sheet_as_csv(path, sheet), []
    if sheet:
        raise Invalid(f"{path.name} is no workbook, so it takes no `sheet`.")
    text, notes = read_text(path)
    return (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text), notes


def first_lines(text: str) -> list[str]:
    return [line[0] for line in islice(re.finditer(r"(?m)^.*", text), 10 * OPENING)]


def opening_rows(lines: Sequence[str], delimiter: str) -> list[Row]:
    """The first rows that hold anything, as far as this delimiter can split them."""
    csv.field_size_limit(max(csv.field_size_limit(), 50_000_000))
    if sum(line.count('"') for line in lines) == 1:  # as in a title: it would swallow every row
        lines = [line.replace('"', "") for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    with suppress(csv.Error):
        for cells in reader:
            if not re.fullmatch(r"|sep=.?|[-=+:| ]*(--|==)[-=+:| ]*", "".join(cells).strip()):
                rows.append((line, [cell.strip() for cell in cells]))
            if len(rows) == OPENING:
                break
            line = reader.line_num + 1
    return rows


def filled_cells(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def read_rows(
    source: str,
    text: str,
    delimiter: str,
    first: Row,
    *,
    is_header: bool,
    limit: int,
    block: int = MAX_CELLS,
    as_bytes: Sequence[int] = (),
) -> Iterator[tuple[Ints, list[Texts]]]:
    """The rows from `first` on, about `block` cells at a time: their lines, and their columns.

    Empty rows, rules of dashes and the header, which joined exports repeat, are left out.
    A short row is padded. A row longer than `first` is refused. The columns in `as_bytes` hold
    UTF-8 of a fixed width, which pandas reads several times faster, unless rows differ too much.
    """
    import pandas as pd

    start, width = first[0], len(first[1])
    text = text.split("\n", start - 1)[-1]  # what stands above need not be valid CSV
    lines = _row_lines(source, text, delimiter, start)
    skipped = _skipped_lines(text, delimiter, first[1] if is_header else [], start)
    if len(lines) - len(skipped) > limit:
        raise InputError(f"{source}: has more than the limit of {limit:,} rows.")
    # Rows may end in empty cells. One spare column catches a long row at the start of a block,
    # which pandas would cut short in silence.
    spare = 1 + max([width, *(len(row) for _, row in opening_rows(first_lines(text), delimiter))])
    if len(lines) * spare > MAX_CELLS:
        raise InputError(f"{source}: has more than the limit of {MAX_CELLS:,} cells.")

    content, dtypes = text.encode(), dict.fromkeys(range(spare), "object")
    if as_bytes:
        breaks = np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n"))
        longest = np.diff(np.append(0, breaks)[lines - start], append=len(content)).max()
        if longest * len(lines) < 4 * len(content):
            dtypes |= dict.fromkeys(as_bytes, f"S{longest + -longest % 8}")
    del text

    def too_long(line: int, count: int) -> InputError:
        return InputError(
            f"{source}:{line}: this row has {count} cells where {width} are expected. "
            "Put quotation marks around a cell that holds the delimiter."
        )

    try:
        for frame in pd.read_csv(
            io.BytesIO(content),
            sep=delimiter,
            names=range(spare),
            index_col=False,
            dtype=dtypes,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            chunksize=1 + block // spare,
        ):
            here = lines[frame.index]
            kept = ~np.isin(here, skipped)
            columns = [frame[place].to_numpy(dtype) for place, dtype in dtypes.items()]
            for place in range(spare - 1, width - 1, -1):
                for row in np.flatnonzero(columns[place].astype(bool) & kept):
                    if columns[place][row].strip():
                        raise too_long(here[row], place + 1)
            rows = slice(1 - kept[0], None) if kept[1:].all() else kept  # a slice copies nothing
            yield here[rows], [column[rows] for column in columns[:width]]
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise too_long(lines[int(found[1]) - 1], int(found[2])) from None
        raise InputError(f"{source}: not valid CSV: {error}") from None


def _skipped_lines(text: str, delimiter: str, header: list[str], start: int) -> list[int]:
    """The lines that are empty, a rule, the header again, or a remark with no cells."""
    d = re.escape(delimiter)
    forms = [rf'(?:[\s{d}](?<!\n)|"")*+', rf"(?=[-=+:| {d}]*(?:--|==))[-=+:| {d}]++"]
    if len(header) != 1:
        forms.append(rf'(?:#|%|//) [^{d}\n"]*+')
    if header:
        cells = (rf' *+"?+{re.escape(heading)}"?+' for heading in header)
        forms.append("\ufeff?" + (" " if delimiter == " " else f" *+{d}").join(cells) + " *+")
    initial = re.escape("".join(header)[:1])  # most lines are ruled out by their first character
    pattern = rf"(?=[\W{initial}])(?:{'|'.join(forms)})(?![^\n])"
    found, line, counted = [start] * bool(header), start, 0
    for match in re.finditer(rf"\n{pattern}", text):
        line += text.count("\n", counted, counted := match.start() + 1)
        found.append(line)
    return found


def _row_lines(source: str, text: str, delimiter: str, start: int) -> Ints:
    """The line on which each row starts. pandas neither tells that, nor refuses a stray quote."""
    d = re.escape(delimiter)
    # Where quotation marks only enclose whole cells within a line, each line is a row.
    if re.fullmatch(rf'(?:[^"]++|"(?![{d} ])[^"\n]*+"(?![^{d}\n]))*+', text):
        return start + np.arange(text.count("\n") + (not text.endswith("\n")))
    # StringIO would take four bytes for each character.
    stream = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="\n")
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
    lines, width = [start], 0
    try:
        for cells in reader:
            width, last = width or len(cells), start + reader.line_num - 1
            if (last > lines[-1] or len(cells) < width) and _swallows(cells, delimiter):
                raise InputError(
                    f'{source}:{lines[-1]}: a stray " here pairs with one on line {last}, and '
                    "makes one cell of all between. Write out what each ditto mark stands for."
                )
            lines.append(last + 1)
    except csv.Error as error:
        raise InputError(
            f"{source}:{lines[-1]}: a quotation mark is not closed as it should be ({error})."
        ) from None
    return np.array(lines[:-1])


def _swallows(cells: list[str], delimiter: str) -> bool:
    """Whether a quoted cell is really other cells or rows, caught between two stray marks."""
    if delimiter == " ":
        return "\n" in "".join(cells)
    for place, content in enumerate(cells):
        if delimiter not in (text := content.strip(" ")):
            continue
        if text[0] + text[-1] in (delimiter * 2, "\n" + delimiter, delimiter + "\n"):
            return True
        first, *rest = [part.count(delimiter) for part in re.split(r"\n+", text)]
        is_shaped = first == len(cells) - 1 - place and set(rest[:-1]) <= {len(cells) - 1}
        # One line of prose may have as many commas as a row by chance.
        is_telling = rest[1:] or {text[0], text[-1]} & {"\n", delimiter}
        if is_shaped and rest[-1:] == [place] and is_telling:
            return True
    return False
