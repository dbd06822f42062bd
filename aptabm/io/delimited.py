"""Split CSV text into rows and columns."""

import csv
import io
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from aptabm.errors import InputError
from aptabm.io.table import Table, pack

DELIMITERS = ("\t", ";", ",", "|")
MAX_FILE_BYTES = 2_000_000_000
_PREAMBLE = 200  # rows in which to look for the header

Row = tuple[int, list[str]]  # the line where it starts, and its cells


def lines_of(text: str) -> Iterator[str]:
    # StringIO would take four bytes for each character.
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")


def split_rows(
    source: str, lines: Iterable[str], delimiter: str, *, trusted: bool = False
) -> Iterator[Row]:
    """The rows that are not empty. Unless `trusted`, stray quotation marks are refused."""
    csv.field_size_limit(max(csv.field_size_limit(), 50_000_000))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line, width = 1, 0
    try:
        for cells in reader:
            width = width or len(cells)
            spans = reader.line_num > line
            if (spans or len(cells) < width) and not trusted and _swallows(cells, delimiter, spans):
                raise InputError(
                    f'{source}:{line}: a stray " here pairs with one on line {reader.line_num}, '
                    "and makes one cell of all between. Write out what each ditto mark stands for."
                )
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{source}:{line}: a quotation mark is not closed as it should be ({error})."
        ) from None


def _swallows(cells: list[str], delimiter: str, spans_lines: bool) -> bool:
    """Whether a quoted cell is really other cells or rows, caught between two stray marks."""
    if delimiter == " ":
        return spans_lines
    for place, cell in enumerate(cells):
        text = re.sub(r"\r\n?", "\n", cell).strip(" ")
        if delimiter not in text:
            continue
        if text[0] + text[-1] in (delimiter * 2, "\n" + delimiter, delimiter + "\n"):
            return True
        first, *rest = [part.count(delimiter) for part in re.split(r"\n+", text)]
        is_shaped = first == len(cells) - 1 - place and set(rest[:-1]) <= {len(cells) - 1}
        # One line of prose may have as many commas as a row by chance.
        if (
            is_shaped
            and rest[-1:] == [place]
            and (rest[1:] or {text[0], text[-1]} & {"\n", delimiter})
        ):
            return True
    return False


def openings(text: str) -> dict[str, list[Row]]:
    """The first rows as each delimiter would split them, passing over what it cannot."""
    lines = list(islice(lines_of(text[:1_000_000]), 10 * _PREAMBLE))
    if "".join(lines).count('"') == 1:  # a stray one, as in a title, would swallow every row
        lines = [line.replace('"', "") for line in lines]
    found: dict[str, list[Row]] = {}
    for delimiter in DELIMITERS:
        rows = found[delimiter] = []
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        line = 1
        with suppress(csv.Error):
            for cells in reader:
                if "".join(cells).strip() and not re.fullmatch(r"sep=.?", "".join(cells).strip()):
                    rows.append((line, [cell.strip() for cell in cells]))
                if len(rows) == _PREAMBLE:
                    break
                line = reader.line_num + 1
    return found


def filled_cells(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def gather(
    source: str,
    headings: Sequence[str],
    rows: Iterator[Row],
    limit: int,
    tidy: Callable[[Iterable[str]], Iterable[str]] = lambda cells: map(str.strip, cells),
) -> Table:
    """Collect rows under distinct headings. A short row is padded, and a long one refused."""
    width = len(headings)
    pieces: list[list[str]] = [[] for _ in headings]
    lines = array("q")
    while block := list(islice(rows, 500)):
        for line, cells in block:
            if len(cells) != width:
                if "".join(cells[width:]).strip():
                    raise InputError(
                        f"{source}:{line}: this row has {len(cells)} cells where {width} are "
                        "expected. Put quotation marks around a cell that holds the delimiter."
                    )
                cells[:] = cells[:width] + [""] * (width - len(cells))
        starts, records = zip(*block, strict=True)
        lines.extend(starts)
        if len(lines) > limit:
            raise InputError(f"{source}: has more than the limit of {limit:,} rows.")
        for column, values in zip(pieces, zip(*records, strict=True), strict=True):
            column.append(pack(list(tidy(values))))
    columns = {heading: "".join(column) for heading, column in zip(headings, pieces, strict=True)}
    return Table(source, len(lines), columns, lines)


def refuse_longer(source: str, text: str, limit: int) -> None:
    """Refuse a file of too many rows before splitting it, where its lines can only be rows."""
    if text.count("\n") > limit + _PREAMBLE and '"' not in text:
        filled = re.finditer(r"(?m)^[,;|\t ]*[^,;|\s#]", text)
        if next(islice(filled, limit + _PREAMBLE, None), None):
            raise InputError(f"{source}: has more than the limit of {limit:,} rows.")
