"""A spreadsheet's cells: exact numbers, and users' text that cannot become a formula."""

from collections.abc import Iterable

import numpy as np
import orjson

from aptabm.arrays import Floats

# The apostrophe is here so that text which already starts with one survives the round trip.
_RISKY_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ", "＝", "＋", "－", "＠", "'")


def protect(texts: Iterable[str]) -> list[str]:
    """Put an apostrophe before each text that a spreadsheet could take for a formula."""
    return ["'" + text if text.startswith(_RISKY_STARTS) else text for text in texts]


def restore(texts: Iterable[str]) -> list[str]:
    """Undo `protect`."""
    return [text.removeprefix("'") for text in texts]


def number_cells(numbers: Floats) -> list[str]:
    """The `repr` of each number, several times faster."""
    json = orjson.dumps(np.ascontiguousarray(numbers, float), option=orjson.OPT_SERIALIZE_NUMPY)
    cells = json[1:-1].decode().split(",") if len(numbers) else []
    size = np.abs(numbers)
    is_plain = (size == 0) | ((size >= 1e-4) & (size < 1e15))  # JSON spells the rest its own way
    for row in np.flatnonzero(~is_plain).tolist():
        cells[row] = repr(float(numbers[row]))
    return cells
