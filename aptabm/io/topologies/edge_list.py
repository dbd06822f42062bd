"""Edge lists: SNAP, networkx, Gephi and spreadsheets, with or without a header."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from aptabm.arrays import Texts
from aptabm.errors import InputError, shown
from aptabm.io import delimited
from aptabm.io.decimals import with_points
from aptabm.io.delimited import DELIMITERS, filled_cells
from aptabm.io.table import MAX_LINKS, Table, find, listed, pack, stripped
from aptabm.io.topologies.edge_columns import BY_NUMBER, find_columns
from aptabm.io.topologies.topology import Topology, first_mentions, of_ends

_COMMENT_LINE = re.compile(r"\s*(?:#|%|//\s)")
_COMMENT_AMONG_BLANKS = re.compile(r'(?m)("[^"\n]*")|^ *(?:#|%|// ).*| #(?: .*)?$')
_NETWORKX_DATA = re.compile(r"(?m)[ \t,;|]\{(?:'[^\n]{0,1000})?\}$")
_NUMBER = re.compile(r"\s*[.,]?\d")
_SPACED_LINK = re.compile(r"[^\s,]+\s+[^\s,]+(\s+\d+(,\d+)?)?")
_SAYS_DIRECTED = re.compile(r"(?i)(?<!not )(?<!non-)\b(directed|asym)\b(?!\W*(false|no|0)\b)")


def read_edge_list(
    source: str, text: str, options: Mapping[str, Any], *, is_sheet: bool = False
) -> Topology:
    """The links in `text`. `options` are the user's `columns` and `decimal`, if any."""
    head = delimited.first_lines(text)
    delimiter = "," if is_sheet else _delimiter(head)
    text, mapping = _as_csv(text, delimiter, options.get("columns", {}))
    rows = delimited.opening_rows(_without_comments(delimited.first_lines(text)), delimiter)
    if not rows:
        raise InputError(f"{source}: lists no links.")
    above = enumerate(head[: next((n for n, row in rows if filled_cells(row) > 1), 1) - 1], 1)
    comments = {n: line.strip() for n, line in above if _COMMENT_LINE.match(line)}
    words = [(n, _words(line.lstrip("#%/ "), delimiter)) for n, line in comments.items()]
    first, places, header, notes = find_columns(source, rows, words, mapping)

    ends = [places["source"], places["target"]]
    [(lines, columns)] = delimited.read_rows(
        source, text, delimiter, first, is_header=first[1] == header, limit=MAX_LINKS, as_bytes=ends
    )
    links = Table(source, len(lines), {}, lines, "link", delimiter="" if is_sheet else delimiter)
    others = {h: columns[i] for i, h in enumerate(header) if h and i not in places.values()}
    is_unnamed = not header and not mapping
    if "hop_rate" in places and (rates := columns[places["hop_rate"]]).astype(bool).any():
        heading = header[places["hop_rate"]] if header else "hop_rate"
        links = replace(links, columns={heading: stripped(pack(rates.tolist()))})
        links = with_points(links, [heading], options.get("decimal"))
        notes += ("the third column is read as each link's hop_rate.",) * is_unnamed
    elif unused := [h for h, cells in others.items() if any(map(_NUMBER.match, cells))]:
        advice = f"To use one of {listed(unused)}, name it in `columns: {{hop_rate: ...}}`."
        notes += (f"no column is a hop_rate. {advice}",)

    topology = _link_up(links, columns[ends[0]], columns[ends[1]])
    if delimiter != " ":
        notes += _check_marks(topology, comments, delimiter, len(rows[-1][1]), bool(header))
    if heading := find("type", others) or "":  # as Gephi writes it
        one_way = [word.strip().lower() == "directed" for word in others[heading]]
        topology = topology.with_directions(np.array(one_way, bool))
    directed = topology.directed or any(map(_SAYS_DIRECTED.search, comments.values()))
    doubt = _may_be_header(topology, delimiter) if is_unnamed else ""
    return replace(topology, directed=directed, notes=notes, others=others, doubt=doubt)


def _as_csv(text: str, delimiter: str, mapping: Mapping[str, str]) -> tuple[str, Mapping[str, str]]:
    """The text with only cells in its rows, and the `columns` that apply to it."""
    if delimiter == " ":
        text = text.replace("\t", " ").replace("\u00a0", " ")
        if any(mark in text for mark in ("#", "%", "//")):
            text = _COMMENT_AMONG_BLANKS.sub(r"\1", text)
    if "{" in text:
        text, count = _NETWORKX_DATA.subn(lambda data: _rate_in(data[0], delimiter), text)
        mapping = mapping or ({"hop_rate": "3"} if count else {})
    return text, mapping


def _check_marks(
    topology: Topology, comments: dict[int, str], delimiter: str, width: int, has_header: bool
) -> tuple[str, ...]:
    """Note a name that starts like a comment or, if no header stands above it, refuse it."""
    marked = [node for node, key in enumerate(topology.keys) if key.startswith(("#", "%"))]
    if has_header:
        names = [shown(topology.keys[node]) for node in marked[:1]]
        return tuple(f"{name} is a device: there are no comments below a header." for name in names)
    above = [n for n, c in comments.items() if c.count(delimiter) == width - 1 and c[1:2].isalnum()]
    if unclear := [*above, *topology.links.lines[np.isin(topology.ends[:, 0], marked)]]:
        raise InputError(
            f"{topology.links.source}:{unclear[0]}: this may be a comment or a link. Delete it if "
            "it is a comment; otherwise start the file with a header such as `source,target`."
        )
    return ()


def _words(comment: str, delimiter: str) -> list[str]:
    is_delimited = delimiter != " " and delimiter in comment
    return [*map(str.strip, comment.split(delimiter) if is_delimited else comment.split())]


def _without_comments(lines: list[str]) -> list[str]:
    return ["" if _COMMENT_LINE.match(line) else line for line in lines]


def _rate_in(data: str, delimiter: str) -> str:
    """The cell that stands for the dictionary which networkx writes after a link."""
    rate = re.search(r"'hop_rate': (?:np\.float\d+\()?([^,})]+)", data)
    return delimiter + rate[1] if rate else ""


def _delimiter(lines: list[str]) -> str:
    """The delimiter that splits most rows, or a space for any run of blanks."""
    lines = [_NETWORKX_DATA.sub("", line) for line in _without_comments(lines)]
    openings = {d: delimited.opening_rows(lines, d) for d in DELIMITERS}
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


def _link_up(table: Table, sources: Texts, targets: Texts) -> Topology:
    import pandas as pd

    ends = np.column_stack([sources, targets]).ravel()
    if ends.dtype == object:
        mentions, names = pd.factorize(ends)
    else:  # numbered eight bytes at a time, so that only distinct names become strings
        mentions = np.zeros(len(ends), np.int64)
        for part in filter(np.any, ends.view(np.uint64).reshape(-1, ends.itemsize // 8).T):
            numbers, distinct = pd.factorize(part)
            mentions, _ = pd.factorize(mentions * len(distinct) + numbers)
        names = map(bytes.decode, ends[first_mentions(mentions)].tolist())
    if "" in (names := list(map(str.strip, names))):
        raise table.error(first_mentions(mentions)[names.index("")] // 2, "a link needs two ends.")
    return of_ends(table, names, mentions)


def _may_be_header(topology: Topology, delimiter: str) -> str:
    """Why the first link may be a header of unknown words. Empty if it cannot."""
    first, rest = topology.keys[:2], topology.ends[1:]
    if not len(rest) or (rest < 2).any():
        return ""
    stems = [re.sub(r"\d+", "0", name) for name in topology.keys[:1000]]
    if {*stems[:2]} & {"0", *stems[2:]}:
        return ""  # a number, or numbered like other devices
    if delimiter == " " and len(topology.keys) == topology.ends.size and "0" not in stems:
        return ""  # no name recurs, and such files seldom have a header
    return (
        f"{shown(first[0])} and {shown(first[1])} appear only here, so this may be a header. If it "
        f"is, write `columns: {{source: {first[0]}, target: {first[1]}}}`; if not, {BY_NUMBER}."
    )
