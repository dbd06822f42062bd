"""Read devices from an inventory file, a frame or the nodes of a graph."""

import io
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from aptabm.arrays import Floats, Texts
from aptabm.errors import Invalid, shown, under
from aptabm.io.cells import restore
from aptabm.io.decimals import with_points
from aptabm.io.table import GAP, MAX_DEVICES, Table, listed, pack
from aptabm.io.table_files import read_table
from aptabm.io.text import read_text
from aptabm.io.totals import check_rows
from aptabm.scenario.fields import FIELDS
from aptabm.scenario.tables import headings
from aptabm.scenario.tables.columns import absent
from aptabm.scenario.tables.parsing import holds_sizes, read_column
from aptabm.scenario.tables.roster import Roster, blanks, distinct_ids, lookalikes, texts

# In a saved inventory, the mark of a column that is no device field, and the heading of sizes.
EXTRA, SIZES = "extra:", "data (GB)"


def read_inventory(source: Path | Table, options: Mapping[str, Any], time_unit: float) -> Roster:
    """The devices of a file or a frame. `options` are the keys beside `file`."""
    if isinstance(source, Path) and options.get("saved"):
        return _read_saved(source, time_unit)
    table = (
        source if isinstance(source, Table) else read_table(source, options, headings.natural_key)
    )
    label = Path(table.source).name
    chosen = headings.assign(list(table.columns), options.get("columns", {}), label)
    if not chosen:
        raise Invalid(
            f"no column of {label} is named `id`, `name` or like a device field; it has "
            f"{listed(list(table.columns))}. Give it a header row, or say which is "
            "which, as in `columns: {id: Hostname}`."
        )
    if not table.count:
        raise Invalid(f"{label} lists no devices.")
    if table.count > MAX_DEVICES:
        raise Invalid(f"{label} has more than the limit of {MAX_DEVICES:,} devices.")
    numeric = [heading for key, heading in chosen.items() if key in FIELDS]
    points = with_points(table, numeric, options.get("decimal"))
    ids, names = table.cells(chosen.get("id")), table.cells(chosen.get("name"))

    def sizes() -> Floats:
        if "data" not in chosen:
            return np.full(table.count, np.nan)
        return read_column(points, chosen["data"], "data", time_unit)[0]

    # First, since a row of totals often holds values that no device could have.
    notes = [f"{label}: {note}" for note in (*table.notes, *check_rows(table, ids, names, sizes))]
    roster = roster_of(points, chosen, ids, names, time_unit)
    return replace(roster, notes=(*roster.notes, *notes))


def roster_of(
    table: Table, chosen: Mapping[str, str], ids: list[str], names: list[str], time_unit: float
) -> Roster:
    """The devices of a table, given the heading of each key."""
    label = Path(table.source).name
    if not all(map(str.strip, ids)):
        ids = [i if i.strip() else n if n.strip() else "" for i, n in zip(ids, names, strict=True)]
    wanted, (ids, renamed) = ids, distinct_ids(ids)
    if renamed or any(names):
        names = [n or w or i for n, w, i in zip(names, wanted, ids, strict=True)]
    notes = [note for note in (renamed, lookalikes(ids)) if note]
    own, gaps, empties = {}, [], []
    for field, heading in chosen.items():
        if field not in FIELDS:
            continue
        column, column_notes = read_column(table, heading, field, time_unit)
        notes += column_notes
        empty = np.flatnonzero(absent(column))
        if len(empty):
            empties.append(f"{len(empty):,} for {field}")
        if len(empty) < table.count:
            own[field] = column
            if field == "data" and len(empty) and table.noun == "row":
                gaps.append((label, empty))
    if empties:
        notes.append(f"empty cells take the default: {', '.join(empties)}.")
    others = [heading for heading in table.columns if heading not in chosen.values()]
    for heading in others[:1000]:
        if (meant := headings.misspelt(heading)) and meant not in chosen:
            notes.append(f"the column {shown(heading)} is not used. Did you mean {meant}?")
    return Roster(
        id=(id_column := texts(ids)),
        name=texts(names) if any(names) else id_column,
        type=_shared(table.cells(chosen["type"])) if "type" in chosen else blanks(table.count),
        own=own,
        extra={heading: _shared(table.cells(heading)) for heading in others},
        notes=tuple(f"{label}: {note}" for note in notes),
        data_gaps=tuple(gaps),
        has_sizes="data" in own and holds_sizes(table, chosen["data"]),
    )


def _read_saved(path: Path, time_unit: float) -> Roster:
    """An inventory as `Scenario.save` wrote it, where nothing is guessed or trimmed."""
    import pandas as pd

    pieces: dict[int, list[str]] = {}
    with under("file"):
        content = io.BytesIO(read_text(path)[0].encode())
    try:
        for frame in pd.read_csv(
            content, header=None, dtype=object, na_filter=False, chunksize=20_000
        ):
            for place, cells in frame.items():
                pieces.setdefault(place, []).append(pack(restore(cells.tolist())))
    except ValueError as error:
        raise Invalid(f"{path.name} is damaged: {error}".strip(), "saved") from None
    content.close()
    parts = ("".join(pieces.pop(place))[1:].partition(GAP) for place in list(pieces))
    columns = {heading: gap + cells for heading, gap, cells in parts}
    table = Table(str(path), columns.get("id", "").count(GAP), columns)
    if not table.count:
        raise Invalid(f"{path.name} is not an inventory that aptabm saved.", "saved")
    chosen = headings.assign(list(columns), {}, path.name)
    roster = roster_of(table, chosen, table.cells("id"), table.cells(chosen.get("name")), time_unit)
    extra = {heading.removeprefix(EXTRA): cells for heading, cells in roster.extra.items()}
    return replace(roster, extra=extra)


def _shared(cells: list[str]) -> Texts:
    """Equal cells share one string, which matters for a column such as Site."""
    first: dict[str, str] = {}
    return texts(list(map(first.setdefault, cells, cells)))
