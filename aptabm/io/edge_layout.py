"""Work out from an edge list's first rows where its links start and what each column holds."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from aptabm.errors import InputError
from aptabm.io.delimited import Row, filled_cells
from aptabm.io.table import find, require, squash
from aptabm.io.topology import names_hop_rate

_THING = "(?:node|device|host|vertex|server|end|endpoint|side|id|name)"
_HEADINGS = {
    "source": re.compile(
        rf"{_THING}*(?:source|src|from|origin|start|parent){_THING}*|{_THING}+[a1]|a{_THING}+"
    ),
    "target": re.compile(
        rf"{_THING}*(?:target|dst|dest|destination|to|end|child){_THING}*"
        rf"|{_THING}+[bz2]|[bz]{_THING}+"
    ),
}
_is_number = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?%?").fullmatch


class Layout(NamedTuple):
    skip: int  # rows before the first link
    places: dict[str, int]  # of source, target and perhaps hop_rate
    header: list[str]  # empty if there is none
    notes: tuple[str, ...] = ()


def find_layout(
    source: str, opening: list[Row], comments: list[str], mapping: Mapping[str, str]
) -> Layout:
    rows = [cells for _, cells in opening]
    for index, cells in enumerate(rows):
        places = _named(cells, mapping)
        if places and (mapping or _is_header(rows, index, places)):
            return Layout(index + 1, places, cells)
    if mapping:
        for key, wanted in mapping.items():
            require(key, wanted, max(rows, key=len), source)
        raise InputError(f"{source}: name both ends, as in `columns: {{source: A, target: B}}`.")

    skip = next((i for i, cells in enumerate(rows) if not _is_title(cells)), 0)
    notes = (f"line {opening[0][0]} is taken as a title.",) if skip else ()
    start = min(next(i for i, cell in enumerate(cells) if cell) for cells in rows[skip:])
    ends = {"source": start, "target": start + 1}
    if _rate_place(rows[skip][start : start + 2]):
        raise InputError(f"{source}:{opening[skip][0]}: the header needs `source` and `target`.")
    if _words_over_numbers(rows[skip:], start):
        note = f"line {opening[skip][0]} is taken as the header."
        return Layout(skip + 1, ends | _rate_place(rows[skip]), rows[skip], (note,))
    for comment in reversed(comments):  # SNAP names its columns in a comment
        cells = re.split(r"\s*[\t,;]\s*| +", comment)
        if len(cells) == len(rows[skip]) and (places := _named(cells, {})):
            return Layout(skip, places, cells, notes)
    if _has_other_columns(source, opening[skip:], start):
        note = "only the first two columns are used, since no header names the rest."
        return Layout(skip, ends, [], (*notes, note))
    return Layout(skip, ends | {"hop_rate": start + 2}, [], notes)


def _named(cells: list[str], mapping: Mapping[str, str]) -> dict[str, int]:
    """The places of the columns, if this row names both ends."""
    places = _rate_place(cells)
    for key, pattern in _HEADINGS.items():
        named = (i for i, c in enumerate(cells) if len(c) < 40 and pattern.fullmatch(squash(c)))
        if (place := next(named, None)) is not None:
            places[key] = place
    for key, wanted in mapping.items():
        if (heading := find(wanted, cells)) is None:
            return {}
        places[key] = cells.index(heading)
    complete = "source" in places and "target" in places
    return places if complete and len(set(places.values())) == len(places) else {}


def _rate_place(cells: list[str]) -> dict[str, int]:
    return next(({"hop_rate": i} for i, c in enumerate(cells) if names_hop_rate(c)), {})


def _is_header(rows: list[list[str]], index: int, places: Mapping[str, int]) -> bool:
    """Tell the headings `node1` and `node2` from two hosts, which recur or have kin."""
    source, target = rows[index][places["source"]], rows[index][places["target"]]
    if "hop_rate" in places or (squash(source), squash(target)) == ("source", "target"):
        return True
    others = {cell for i, cells in enumerate(rows) if i != index for cell in cells}
    if source in others or target in others or not others:
        return False
    kin = re.compile(re.escape(source[:-1]) + r"(\d+|\w)")
    if source[:-1] == target[:-1] and any(map(kin.fullmatch, others)):
        return False
    # Below several rows of its own width, it is one more link.
    return index < 3 or any(filled_cells(c) != filled_cells(rows[index]) for c in rows[:index])


def _is_title(cells: list[str]) -> bool:
    return filled_cells(cells) == 1 and bool(cells[0]) and not _is_number(cells[0])


def _words_over_numbers(rows: list[list[str]], start: int) -> bool:
    """Whether the first row is a header of unknown words, as shown by numbers below them."""
    first, *rest = rows
    if not rest or len(first) < start + 2 or any(map(_is_number, first)):
        return False
    if any(first[place] in cells for cells in rest for place in (start, start + 1)):
        return False

    def numbers_below(place: int) -> bool:
        below = [cells[place] for cells in rest if cells[place:] and cells[place]]
        return bool(first[place] and below) and all(map(_is_number, below))

    ends_are_numbers = numbers_below(start) and numbers_below(start + 1)
    return ends_are_numbers or any(map(numbers_below, range(start + 2, len(first))))


def _has_other_columns(source: str, rows: list[Row], start: int) -> bool:
    """Whether more follows the two ends than a rate: several numbers, or a timestamp."""
    tails = [(line, [cell for cell in cells[start + 2 :] if cell]) for line, cells in rows]
    for line, tail in tails:
        if not all(map(_is_number, tail)) and (len(tail) > 1 or line == rows[0][0]):
            raise InputError(
                f"{source}:{line}: expected two ends and at most a hop_rate. "
                "Add a header such as `source,target`, or start a title with #."
            )
    values = [cell for _, tail in tails for cell in tail]
    timestamps = bool(values) and all(re.fullmatch(r"\d{9,}", cell) for cell in values)
    return timestamps or any(len(tail) > 1 for _, tail in tails)
