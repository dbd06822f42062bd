"""Rows of an inventory that are no devices: totals, and the titles of sections."""

import re
from collections.abc import Callable

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import counted, shown
from aptabm.io.table import Table, holds_only_numbers

_WORD = r"(?:(?:sub|grand)[ -]?)?totals?|sum|(?:zwischen|gesamt)?summe|gesamt"
_MENTION = re.compile(rf"(?i)(?<![^\s\0*])(?:{_WORD})(?![^\s\0:(*])")
_PLAIN = re.compile(rf"(?i)\W*(?!sum\b)(?:{_WORD})\W*(?:\(.*\)|\d+ \w+)?")
_TITLE = re.compile(r"\s|:$")


def check_rows(
    table: Table, ids: list[str], names: list[str], read_sizes: Callable[[], Floats]
) -> list[str]:
    """Refuse rows that are plainly no devices, and note doubtful ones. None is dropped."""
    labels = ids if all(ids) else [device or name for device, name in zip(ids, names, strict=True)]
    return _totals(table, labels, names, read_sizes) + _titles(table, labels)


def _totals(
    table: Table, labels: list[str], names: list[str], read_sizes: Callable[[], Floats]
) -> list[str]:
    mentions = {}
    for heading, column in table.columns.items():
        lowered = "" if holds_only_numbers(column) else column.lower()
        if any(word in lowered for word in ("total", "sum", "gesamt")):
            for row, cell in enumerate(table.cells(heading)):
                if (labels[row] in ("", cell) or names[row] == cell) and _MENTION.search(cell):
                    mentions[row] = cell
    if labels[-1] and not mentions:
        return []
    sizes = read_sizes()
    before = np.append(0, np.nancumsum(sizes))
    if not labels[-1] and len(labels) > 3 and 0 < before[-2] == sizes[-1]:
        raise table.error(len(labels) - 1, "this looks like a row of totals. Delete or name it.")
    for row, cell in sorted(mentions.items()):
        size = sizes[row]
        # It is the sum of a run of rows just above it, or of all the others.
        starts = before[: max(row - 1, 0)]
        low, high = np.searchsorted(starts, before[row] - size * np.array([1.001, 0.999]))
        adds_up = high > low or (table.count > 2 and abs(before[-1] - 2 * size) < size / 1000)
        # In a file the name can be enough, but a frame rarely has such rows.
        neighbour = sizes[row - 1 if row else min(1, len(sizes) - 1)]
        is_large = len(table.lines) and labels[row] in ("", cell) and not size < neighbour
        if adds_up or (is_large and _PLAIN.fullmatch(cell)):
            raise table.error(
                row, f"{shown(cell)} looks like a row of totals. Delete or rename it."
            )
    return [
        f"{shown(cell)} in {table.place(row)} counts as a device. If it is a total, delete it."
        for row, cell in sorted(mentions.items())[:3]
    ]


def _titles(table: Table, labels: list[str]) -> list[str]:
    filled = np.zeros(table.count, np.intp)
    for column in table.columns.values():
        starts = np.flatnonzero(np.frombuffer(column.encode() + b"\0", np.uint8) == 0)
        filled += np.diff(starts) > 1
    lone, full = np.flatnonzero(filled == 1).tolist(), np.flatnonzero(filled > 1).tolist()
    if not lone or not full:
        return []
    # A device may well leave every cell empty, so it must also be named unlike all the others.
    unlike = [row for row in lone if _TITLE.search(labels[row])]
    if unlike and any(_TITLE.search(labels[row]) for row in full):
        unlike = []
    if unlike and filled.max() > 2 and labels[unlike[0]].endswith(":"):
        raise table.error(
            unlike[0],
            f"{shown(labels[unlike[0]])} looks like the title of a section. "
            "Delete the row or, if it is a device, fill in another of its cells.",
        )
    if not unlike and len(table.columns) < 3:
        return []
    row = (unlike or lone)[0]
    return [
        f"{counted(len(lone), 'row')} with only one cell filled, such as {table.place(row)}, "
        "counted among the devices. Delete any that is the title of a section."
    ]
