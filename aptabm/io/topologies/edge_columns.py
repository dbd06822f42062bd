"""Where an edge list's links start, and what each column holds. What is ambiguous is an error."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from aptabm.errors import InputError, Invalid, shown
from aptabm.io.delimited import OPENING, Row, filled_cells
from aptabm.io.table import find, listed, require, squash
from aptabm.io.topologies.topology import names_hop_rate

BY_NUMBER = "`columns: {source: 1, target: 2}`"

_THING = "(?:node|device|host|vertex|server|end|endpoint|side|id|name)"
_ENDS = {
    "source": re.compile(
        rf"{_THING}*(?:source|src|from|origin|start|parent){_THING}*|{_THING}+[a1]|a{_THING}+"
    ),
    "target": re.compile(
        rf"{_THING}*(?:target|dst|dest|destination|to|end|child){_THING}*"
        rf"|{_THING}+[bz2]|[bz]{_THING}+"
    ),
}
_is_number = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?%?").fullmatch


class EdgeColumns(NamedTuple):
    first: Row  # the header or, without one, the first link, padded to the width of the table
    places: dict[str, int]  # of source, target and perhaps hop_rate
    header: list[str]  # empty if there is none
    notes: tuple[str, ...] = ()


def find_columns(
    source: str, rows: list[Row], comments: list[Row], mapping: Mapping[str, str]
) -> EdgeColumns:
    """The columns that a file's first rows and the comments above show, given its `columns`."""
    numbers = {key: int(n) - 1 for key, n in mapping.items() if re.fullmatch(r"[1-9]\d{0,3}", n)}
    headings = {} if len(numbers) == len(mapping) else mapping
    numbered = {"source": 0, "target": 1} | numbers if mapping and not headings else {}
    if len(set(numbered.values())) < len(numbered):
        raise Invalid("each needs a column of its own.", "columns")
    for index, (line, cells) in enumerate(rows):  # a header may have titles above it
        places = _named(cells, headings)
        if places and (headings or _is_header(rows, index, places)):
            if max(numbered.values(), default=0) >= len(cells):
                raise Invalid(f"{source} has only {len(cells)} columns.", "columns")
            return EdgeColumns((line, cells), numbered or places, cells)

    body = rows[next((i for i, (_, cells) in enumerate(rows) if not _is_title(cells)), 0) :]
    notes = (f"line {rows[0][0]} is taken as a title.",) * (len(body) < len(rows))
    line, cells = body[0]
    rate = 3 + next(place for place, cell in enumerate(cells) if cell)  # later rows may have one
    width = max(rate, *(len(row) for _, row in body), *(place + 1 for place in numbered.values()))
    first = line, cells + [""] * (width - len(cells))
    if numbered:
        return EdgeColumns(first, numbered, [], notes)
    for _, words in reversed(comments):  # SNAP names its columns in a comment
        if len(words) == len(cells) and (places := _named(words, headings)):
            return EdgeColumns(first, places, words, notes)
    for key, wanted in headings.items():
        require(key, wanted, max((cells for _, cells in rows), key=len), source)
    if headings:
        raise InputError(f"{source}: name both ends, as in `columns: {{source: A, target: B}}`.")
    places, note = _without_header(source, body)
    return EdgeColumns(first, places, [], (*notes, *note))


def _named(cells: list[str], mapping: Mapping[str, str]) -> dict[str, int]:
    """The places of the columns, if this row names both ends, each in one way only."""
    words = [squash(cell) if len(cell) < 40 else "" for cell in cells]
    found = {"hop_rate": [place for place, cell in enumerate(cells) if names_hop_rate(cell)]}
    for key, pattern in _ENDS.items():
        fits = key.__eq__ if key in words else pattern.fullmatch
        found[key] = [place for place, word in enumerate(words) if fits(word)]
    for key, wanted in mapping.items():
        if (heading := find(wanted, cells)) is None:
            return {}
        found[key] = [cells.index(heading)]
    places = {key: each[0] for key, each in found.items() if each}
    is_clear = sum(map(len, found.values())) == len(set(places.values()))
    return places if is_clear and found["source"] and found["target"] else {}


def _is_header(rows: list[Row], index: int, places: Mapping[str, int]) -> bool:
    """Tell the headings `node1` and `node2` from two hosts, which recur or are in a series."""
    cells = rows[index][1]
    source, target = cells[places["source"]], cells[places["target"]]
    if "hop_rate" in places or (squash(source), squash(target)) == ("source", "target"):
        return True
    others = {cell for _, row in rows if row != cells for cell in row}
    alike = re.compile(re.escape(source[:-1]) + r"(\d+|\w)")
    is_series = source[:-1] == target[:-1] and any(map(alike.fullmatch, others))
    is_below_links = any(filled_cells(row) == filled_cells(cells) for _, row in rows[:index])
    return bool(others) and not (is_series or is_below_links or {source, target} & others)


def _is_title(cells: list[str]) -> bool:
    return filled_cells(cells) == 1 and not _is_number("".join(cells))


def _without_header(source: str, body: list[Row]) -> tuple[dict[str, int], list[str]]:
    """Two ends, and perhaps a hop_rate or a timestamp, with a note. Anything else must be named."""
    start = min(next(i for i, cell in enumerate(cells) if cell) for _, cells in body)
    rows, ends = [cells[start:] for _, cells in body], {"source": start, "target": start + 1}
    tails = [[cell for cell in cells[2:] if cell] for cells in rows]
    values = [cell for tail in tails for cell in tail]
    advice = "Write one link in each row, or save the network as GraphML or Matrix Market."
    where = f"{source}:{body[0][0]}"
    if _is_matrix(rows):
        raise InputError(f"{where}: this looks like an adjacency matrix. {advice}")
    if any(map(names_hop_rate, rows[0][:2])):
        raise InputError(f"{where}: the header needs `source` and `target`.")
    if all(tail and re.fullmatch(r"\d{9,}(\.\d*)?", tail[-1]) for tail in tails):
        return ends, ["each row ends in a timestamp, and only its first two columns are used."]
    advice = f" Or is this an adjacency list? {advice}" * (len(set(map(len, tails))) > 1)
    for (line, cells), tail in zip(body, tails, strict=True):
        if tail[1:] or not all(map(_is_number, tail)):
            raise InputError(
                f"{source}:{line}: expected two ends and at most a hop_rate, not {listed(cells)}. "
                f"Name the ends by heading or by number, as in {BY_NUMBER}.{advice}"
            )
    if values and all(re.fullmatch(r"[-+]?\d+", value) for value in values):
        raise InputError(
            f"{where}: the third column has no heading, and whole numbers such as "
            f"{shown(values[0])} are ambiguous: they may be times, labels or rates. To use them, "
            f"write `columns: {{hop_rate: 3}}`; to ignore them, {BY_NUMBER}.{advice}"
        )
    return ends | {"hop_rate": start + 2}, []


def _is_matrix(rows: list[list[str]]) -> bool:
    """Whether the rows repeat the headings as their labels, or form a square of numbers."""
    size = len(rows[0])
    if size < 3 or len(rows) != min(size, OPENING) or any(len(row) != size for row in rows):
        return False
    is_labelled = all(row[0] == heading for row, heading in zip(rows, rows[0], strict=False))
    is_hollow = not any(row[place].strip("0.") for place, row in enumerate(rows))
    return is_labelled or is_hollow or (size > 3 and all(map(_is_number, rows[0])))
