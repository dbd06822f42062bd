"""Turn the `devices` key into a roster."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from aptabm.errors import Invalid, KeyPath, shown, under
from aptabm.io.table import MAX_DEVICES
from aptabm.scenario.fields import FIELDS
from aptabm.scenario.quantities import Gigabytes
from aptabm.scenario.syntax.schema import Spec, entries
from aptabm.scenario.tables.columns import column_of
from aptabm.scenario.tables.headings import IDENTITY
from aptabm.scenario.tables.inventory import read_inventory
from aptabm.scenario.tables.roster import Roster, concatenate, distinct_ids, texts
from aptabm.scenario.tables.sources import Sources

_FILE_OPTIONS = ("columns", "decimal", "sheet", "saved")


def is_inventory(entry: Spec) -> bool:
    return "file" in entry or "frame" in entry


def list_devices(spec: Spec, sources: Sources, time_unit: float) -> Roster:
    if not (listed := entries(spec)):
        raise Invalid("needs at least one device: a list, a count or a CSV inventory.", "devices")
    inventories, aliases = {}, dict[str, str]()
    for path, entry in listed:
        with under(*path):
            _check_keys(entry)
            if is_inventory(entry):
                source = entry.get("file") or entry["frame"]
                options = {key: entry[key] for key in _FILE_OPTIONS if key in entry}
                inventories[path] = sources.read(source, read_inventory, options, time_unit)
                aliases |= {
                    h: key for key, h in entry.get("columns", {}).items() if key in IDENTITY
                }
    total = sum(len(inventories.get(path, ())) or entry.get("count", 1) for path, entry in listed)
    if total > MAX_DEVICES:
        raise Invalid(f"has more than the limit of {MAX_DEVICES:,} devices.", "devices")

    # Inline ids are settled first: the scenario names them, so a row of a file must give way.
    runs = [list(run) for _, run in groupby(listed, lambda p: is_inventory(p[1]) and p[0])]
    taken: set[str] = set()
    numbered: Counter[str] = Counter()
    parts = {
        run[0][0]: _inline(run, taken, numbered) for run in runs if run[0][0] not in inventories
    }
    for path, entry in listed:
        if path in inventories:
            parts[path] = _completed(inventories[path], entry, taken if len(runs) > 1 else None)
    roster = concatenate([parts[run[0][0]] for run in runs])
    return replace(roster, inventories=inventories, aliases=aliases) if inventories else roster


def _check_keys(entry: Spec) -> None:
    if is_inventory(entry):
        for key in ("id", "name", "count", "frame" if "file" in entry else "saved"):
            if key in entry:
                advice = f" To name its column, write `columns: {{{key}: ...}}`."
                advice *= key in ("id", "name")
                raise Invalid(f"cannot stand beside an inventory.{advice}", key)
    else:
        for key in _FILE_OPTIONS:
            if key in entry:
                raise Invalid("only an entry with a `file` takes this.", key)


def _completed(roster: Roster, entry: Spec, taken: set[str] | None) -> Roster:
    """An inventory with the fields of its entry in its empty cells, and ids that no other has."""
    if entry.keys() & {"type", *FIELDS}:
        roster = roster.backed_by(
            _of_entries([entry], [len(roster)], id=roster.id, name=roster.name)
        )
    if taken is not None:
        ids, note = distinct_ids(roster.id.tolist(), taken)
        taken.update(ids)
        notes = (f"Across the entries of `devices`, {note}",) if note else ()
        roster = replace(roster, id=texts(ids), notes=roster.notes + notes)
    return roster


def _inline(
    listed: Sequence[tuple[KeyPath, Spec]], taken: set[str], numbered: Counter[str]
) -> Roster:
    ids: list[str] = []
    names: list[str] = []
    groups = {}
    for path, entry in listed:
        stem = str(entry.get("id", entry.get("name", "")))
        if stem and "count" not in entry:
            new, labels = [stem], [entry.get("name", stem)]
        else:
            # Entries without an id of their own go on counting from the last of their kind.
            stem = stem or entry.get("type", "device")
            numbers = range(numbered[stem] + 1, numbered[stem] + entry.get("count", 1) + 1)
            if stem in groups and "id" in entry:
                raise Invalid(f"the id {shown(stem)} is used twice.", *path, "id")
            numbered[stem] = numbers[-1]
            groups[stem] = range(len(ids), len(ids) + len(numbers))
            new = [f"{stem}-{number}" for number in numbers]
            labels = [f"{entry['name']}-{number}" for number in numbers] if "name" in entry else new
        if not taken.isdisjoint(new):
            repeated = next(device for device in new if device in taken)
            raise Invalid(f"the id {shown(repeated)} is used twice.", *path, "id")
        taken.update(new)
        ids += new
        names += labels
    specs = [entry for _, entry in listed]
    counts = [entry.get("count", 1) for entry in specs]
    return _of_entries(specs, counts, id=texts(ids), name=texts(names), groups=groups)


def _of_entries(specs: list[Spec], counts: list[int], **identity: Any) -> Roster:
    """Devices with the type and the fields of their entries, each of which has so many."""
    source, written = np.arange(len(specs)).repeat(counts), set().union(*specs)
    return Roster(
        **identity,
        type=texts([entry.get("type", "") for entry in specs])[source],
        own={
            field: column_of(field, [entry.get(field) for entry in specs]).take(source)
            for field in FIELDS
            if field in written
        },
        has_sizes=any(isinstance(entry.get("data"), Gigabytes) for entry in specs),
    )
