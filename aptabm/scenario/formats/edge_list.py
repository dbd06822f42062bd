"""Edge lists: SNAP, networkx and CSV, with or without a header."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from aptabm.errors import InputError
from aptabm.scenario import delimited, headings
from aptabm.scenario.decimals import with_points
from aptabm.scenario.delimited import Row, filled_cells
from aptabm.scenario.problems import MAX_LINKS, shown
from aptabm.scenario.table import Table, squash
from aptabm.scenario.topology import Topology, of_ends

_THING = "(?:node|device|host|vertex|server|end|endpoint|side|id|name)"
_ENDS = {
    "source": re.compile(
        rf"{_THING}*(?:source|src|from|origin|start|parent){_THING}*|{_THING}+[a1]|a{_THING}+"
    ),
    "target": re.compile(
        rf"{_THING}*(?:target|dst|dest|destination|to|end|child){_THING}*|{_THING}+[bz2]|[bz]{_THING}+"
    ),
}
_COMMENT = re.compile(r"(?m)^[ \t]*(?:#|%|//|sep=).*|[ \t]#[ \t].*")
_NETWORKX_DATA = re.compile(r"(?m)[ \t,;]\{(?:'[^\n]*)?\}(?=\r?$)")
_NUMERIC = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?%?")


def read_edge_list(source: str, text: str, options: Mapping[str, Any]) -> Topology:
    if "\n" not in text:
        text = text.replace("\r", "\n")
    delimited.refuse_longer(source, text, MAX_LINKS)
    comments = [found[0].strip("#%/ \t\r") for found in _COMMENT.finditer(text[:10_000])]
    if any(mark in text for mark in ("#", "%", "//", "sep=")):
        text = _COMMENT.sub("", text)
    delimiter = _delimiter(_NETWORKX_DATA.sub("", text[:100_000]))
    if "{" in text:
        text = _NETWORKX_DATA.sub(lambda data: _rate_in(data[0], delimiter), text)
    rows = _rows(source, text, delimiter)
    opening = [(line, [cell.strip() for cell in cells]) for line, cells in islice(rows, 200)]
    if not opening:
        raise InputError(f"{source}: lists no links.")
    skip, places, notes = _layout(source, opening, comments, options.get("columns", {}))
    width = max(len(cells) for _, cells in opening[max(skip - 1, 0) :])
    names = {place: key for key, place in places.items()}
    columns = [names.get(place, str(place)) for place in range(max(width, max(names) + 1))]
    table = delimited.gather(source, columns, chain(opening[skip:], rows), MAX_LINKS)
    sources, targets = table.cells("source"), table.cells("target")
    for ends in (sources, targets):
        if "" in ends:
            raise table.error(ends.index(""), "a link needs two ends.")
    rates = {h: c for h, c in table.columns.items() if h == "hop_rate" and len(c) > table.count}
    links = Table(source, table.count, rates, table.lines, "link")
    links = with_points(links, list(rates), delimiter, options.get("decimal"))
    topology = of_ends(links, sources, targets)
    if not skip and rates:
        notes.append("the third column is read as each link's hop_rate.")
    if (
        not skip
        and source.lower().endswith(".csv")
        and len(sources) > 1
        and topology.ends[1:].min() > 1
    ):
        notes.append(
            f"the first row is read as a link from {shown(sources[0])} to {shown(targets[0])}. "
            "If it is a header, name its headings in `columns: {source: ..., target: ...}`."
        )
    return replace(topology, notes=tuple(notes))


def _rate_in(data: str, delimiter: str) -> str:
    rate = re.search(r"'hop_rate': (?:np\.float\d+\()?([^,})]+)", data)
    return delimiter + (rate[1] if rate else '""' if delimiter == " " else "")


def _delimiter(text: str) -> str:
    """The delimiter that splits most rows; a space only if no other splits half of them."""
    openings = delimited.openings(text)
    split = {d: sum(filled_cells(cells) > 1 for _, cells in rows) for d, rows in openings.items()}
    best = max(split, key=split.__getitem__)
    rows = [cells for _, cells in openings[best]]
    if best == "," and all(
        re.fullmatch(r"\S+ +\S+ +\d+(,\d+)?", ",".join(cells)) for cells in rows
    ):
        return " "  # the commas are decimal
    if best == "\t" and any(
        len(cells) == 1 and " " in cells[0] for cells in rows[split[best] // 2 + 3 :]
    ):
        return " "  # tabs and spaces are mixed
    after_titles = len(rows) - next(
        (i for i, cells in enumerate(rows) if filled_cells(cells) > 1), 0
    )
    plenty = 2 * split[best] >= len(rows) or split[best] == after_titles > 1
    return best if plenty else " "


def _rows(source: str, text: str, delimiter: str) -> Iterator[Row]:
    if delimiter != " ":
        return delimited.split_rows(source, delimited.lines_of(text), delimiter)
    if '"' in text:
        lines = (line.strip().replace("\t", " ") for line in delimited.lines_of(text))
        return delimited.split_rows(source, lines, " ")
    numbered = enumerate(map(str.split, delimited.lines_of(text)), 1)
    return (row for row in numbered if row[1])


def _layout(
    source: str, opening: list[Row], comments: list[str], mapping: Mapping[str, str]
) -> tuple[int, dict[str, int], list[str]]:
    """How many rows come before the links, the place of each column, and what to tell the user."""
    for index, (_, cells) in enumerate(opening):
        places = _named(cells, mapping)
        reused = {cell for _, later in opening[index + 1 :] for cell in later}
        # Two hosts called node1 and node2 are no header: they would come up again, or their kin.
        if places and (mapping or not _are_nodes(cells, places, reused)):
            return index + 1, places, []
    for key, wanted in mapping.items():
        widest = max((cells for _, cells in opening), key=len)
        headings.require(key, wanted, widest, source)
    if mapping:
        raise InputError(f"{source}: name both ends, as in `columns: {{source: A, target: B}}`.")

    skip = next((i for i, (_, cells) in enumerate(opening) if filled_cells(cells) > 1), None)
    if skip is None:
        raise InputError(f"{source}:{opening[0][0]}: a link needs two ends.")
    rows = [cells for _, cells in opening[skip:]]
    start = min(next(i for i, cell in enumerate(cells) if cell) for cells in rows)
    places = {"source": start, "target": start + 1}
    notes = [f"line {opening[0][0]} is taken as a title."] if skip else []
    for place in range(start, min(start + 3, len(rows[0]))):
        below = [cells[place] for cells in rows[1:] if cells[place:] and cells[place]]
        is_word = rows[0][place] and not _NUMERIC.fullmatch(rows[0][place])
        if (
            is_word
            and below
            and all(map(_NUMERIC.fullmatch, below))
            and not _NUMERIC.fullmatch(rows[0][start + 1])
            and (place > start + 1 or rows[0][start] not in chain(*rows[1:]))
        ):
            rate = headings.find("hop_rate", rows[0])
            return skip + 1, places | ({"hop_rate": rows[0].index(rate)} if rate else {}), notes
    for comment in reversed(comments):
        cells = re.split(r"\s*[\t,;]\s*| +", comment)
        if (named := _named(cells, {})) and len(cells) == len(rows[0]):
            return skip, named, notes
    thirds = [cells[start + 2] for cells in rows if cells[start + 2 :] and cells[start + 2]]
    if any(filled_cells(cells) > 3 for cells in rows) or (
        thirds and all(re.fullmatch(r"\d{9,}", third) for third in thirds)  # timestamps
    ):
        if not all(_NUMERIC.fullmatch(c) for cells in rows for c in cells[start + 2 :] if c):
            line = max(opening[skip:], key=lambda row: filled_cells(row[1]))[0]
            raise InputError(
                f"{source}:{line}: expected two ends and at most a hop_rate. Add a header such as `source,target`, or start a title with #."
            )
        return (
            skip,
            places,
            [*notes, "only the first two columns are used, since no header names the rest."],
        )
    return skip, places | {"hop_rate": start + 2}, notes


def _named(cells: list[str], mapping: Mapping[str, str]) -> dict[str, int]:
    """The places of the columns, if this row is a header that names both ends."""
    places = {}
    for key, pattern in (_ENDS | {"hop_rate": re.compile("hoprate")}).items():
        if key in mapping:
            if (heading := headings.find(mapping[key], cells)) is None:
                return {}
        else:
            heading = next((c for c in cells if len(c) < 40 and pattern.fullmatch(squash(c))), None)
        if heading:
            places[key] = cells.index(heading)
    complete = "source" in places and "target" in places
    return places if complete and len(set(places.values())) == len(places) else {}


def _are_nodes(cells: list[str], places: Mapping[str, int], later: set[str]) -> bool:
    source, target = cells[places["source"]], cells[places["target"]]
    if squash(source) in ("source", "from", "src") and "hop_rate" in places:
        return False
    kin = re.compile(re.escape(source[:-1]) + r"(\d+|\w)") if source[:-1] == target[:-1] else None
    return (
        source in later
        or target in later
        or bool(kin and (not later or any(map(kin.fullmatch, later))))
    )
