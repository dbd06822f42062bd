"""CSV tables that are safe to open in a spreadsheet and read back unchanged."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from aptabm.errors import InputError
from aptabm.io.cells import number_cells, protect, restore

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_ONCE = 20_000
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # some spreadsheets also split at ; and tabs


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write the columns, without the index, in UTF-8. A missing value is an empty cell."""
    # Formatting each distinct value once is several times faster than `to_csv` on event logs.
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(_text_cells(frame.columns)) + "\n")
        for first in range(0, len(frame), _ROWS_AT_ONCE):
            part = frame.iloc[first : first + _ROWS_AT_ONCE]
            rows = zip(*(_cells(column) for _, column in part.items()), strict=True)
            file.write("\n".join(map(",".join, rows)) + "\n")


def read_table(path: str | Path, text: Collection[str] = ()) -> pd.DataFrame:
    """Read a written table. Name in `text` the columns, such as ids, that may look like numbers."""
    import pandas as pd

    try:
        frame = pd.read_csv(
            path,
            dtype=dict.fromkeys(protect(text), str),
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            low_memory=False,
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    for name, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        words = [word for word in column.unique() if isinstance(word, str)]
        if (restored := restore(words)) != words:
            frame[name] = column.map(dict(zip(words, restored, strict=True)))
    return frame.set_axis(restore(frame.columns), axis="columns")


def _cells(column: pd.Series) -> list[str]:
    if column.dtype == object:  # may hold lists, which have no hash, and numbers among the text
        cells = zip(column, _text_cells(column), column.isna(), strict=True)
        return [
            "" if missing else str(value) if isinstance(value, Real) else cell
            for value, cell, missing in cells
        ]
    codes, values = column.factorize()
    if column.dtype.kind == "f":
        written = number_cells(values.to_numpy(float))
    elif column.dtype.kind in "biu":
        written = list(map(str, values.tolist()))
    else:
        written = _text_cells(values.tolist())
    return np.array([*written, ""], object)[codes].tolist()


def _text_cells(values: Iterable[object]) -> list[str]:
    texts = protect(map(str, values))
    if not _NEEDS_QUOTES.search("".join(texts)):  # one search is faster than one each
        return texts
    return [
        '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
        for text in texts
    ]
