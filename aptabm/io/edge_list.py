"""Edge lists: SNAP, networkx and CSV, with or without a header."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from aptabm.errors import InputError, shown
from aptabm.io import delimited
from aptabm.io.decimals import with_points
from aptabm.io.delimited import Row, filled_cells
from aptabm.io.edge_layout import find_layout
from aptabm.io.table import MAX_LINKS, Table, listed
from aptabm.io.topology import Topology, of_ends

_COMMENT = re.compile(r"(?m)^[ \t]*(?:#|%|//|sep=).*|[ \t]#[ \t].*")
_NETWORKX_DATA = re.compile(r"(?m)[ \t,;]\{(?:'[^\n]{0,1000})?\}(?=\r?$)")
_SPACED_LINK = re.compile(r"[^\s,]+\s+[^\s,]+(\s+\d+(,\d+)?)?")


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
    skip, places, header, notes = find_layout(source, opening, comments, options.get("columns", {}))

    keys = {place: key for key, place in places.items()}
    width = max(max(keys) + 1, *(len(cells) for _, cells in opening[max(skip - 1, 0) :]))
    columns = [keys.get(place, str(place)) for place in range(width)]
    table = delimited.gather(source, columns, chain(opening[skip:], rows), MAX_LINKS)
    sources, targets = table.cells("source"), table.cells("target")
    for ends in (sources, targets):
        if "" in ends:
            raise table.error(ends.index(""), "a link needs two ends.")
    rates = {}
    if len(column := table.columns.get("hop_rate", "")) > table.count:
        rates[header[places["hop_rate"]] if header else "hop_rate"] = column
    links = Table(source, table.count, rates, table.lines, "link")
    links = with_points(links, list(rates), delimiter, options.get("decimal"))
    topology = of_ends(links, sources, targets)

    unused = [heading for place, heading in enumerate(header) if heading and place not in keys]
    if unused and "hop_rate" not in places:
        notes += (
            f"no column is a hop_rate. To use one of {listed(unused)}, "
            "name it in `columns: {hop_rate: ...}`.",
        )
    if not header and rates:
        notes += ("the third column is read as each link's hop_rate.",)
    first_ends_recur = (topology.ends[1:] < 2).any() or len(sources) < 2
    if not header and not first_ends_recur and source.lower().endswith(".csv"):
        notes += (
            f"the first row is read as a link from {shown(sources[0])} to {shown(targets[0])}. "
            "If it is a header, name its headings in `columns: {source: ..., target: ...}`.",
        )
    return replace(topology, notes=notes)


def _rate_in(data: str, delimiter: str) -> str:
    """The cell that stands for the dictionary which networkx writes after a link."""
    rate = re.search(r"'hop_rate': (?:np\.float\d+\()?([^,})]+)", data)
    return delimiter + rate[1] if rate else ""


def _delimiter(text: str) -> str:
    """The delimiter that splits most rows, or a space for any run of blanks."""
    openings = delimited.openings(text)
    splits = {d: [filled_cells(cells) > 1 for _, cells in rows] for d, rows in openings.items()}
    best = max(splits, key=lambda delimiter: sum(splits[delimiter]))
    if not any(splits[best]):
        return " "
    body = [cells for _, cells in openings[best][splits[best].index(True) :]]
    if best == "," and all(_SPACED_LINK.fullmatch(",".join(cells)) for cells in body):
        return " "  # the commas are decimal
    if best == "\t" and any(len(cells) == 1 and " " in cells[0] for cells in body):
        return " "  # tabs and spaces are mixed
    most = 2 * sum(splits[best]) >= len(splits[best])
    return best if most or sum(splits[best]) == len(body) > 1 else " "


def _rows(source: str, text: str, delimiter: str) -> Iterator[Row]:
    lines = delimited.lines_of(text)
    if delimiter != " ":
        return delimited.split_rows(source, lines, delimiter)
    if '"' in text:
        return delimited.split_rows(source, (ln.strip().replace("\t", " ") for ln in lines), " ")
    return (row for row in enumerate(map(str.split, lines), 1) if row[1])
