"""Turn the `devices` key into a roster."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from aptabm.errors import Invalid, KeyPath, shown, under
from aptabm.io.table import MAX_DEVICES
from aptabm.scenario.fields import FIELDS
from aptabm.scenario.syntax.schema import Spec
from aptabm.scenario.tables.columns import column_of, filled
from aptabm.scenario.tables.inventory import read_inventory
from aptabm.scenario.tables.roster import Roster, concatenate, distinct_ids, texts
from aptabm.scenario.tables.sources import Sources

Placed = tuple[KeyPath, Spec]


def entries(spec: Spec) -> list[Placed]:
    """Each entry of `devices`, with the keys that lead to it."""
    devices = spec.get("devices", [])
    if isinstance(devices, dict):
        return [(("devices",), devices)]
    return [(("devices", index), entry) for index, entry in enumerate(devices)]


def is_inventory(entry: Spec) -> bool:
    return "file" in entry or "frame" in entry


def list_devices(spec: Spec, sources: Sources) -> Roster:
    listed = entries(spec)
    if not listed:
        raise Invalid("needs at least one device: a list, a count or a CSV inventory.", "devices")
    inventories = {}
    for path, entry in listed:
        with under(*path):
            _check_keys(entry)
            if is_inventory(entry):
                inventories[path] = sources.inventories[path] = _inventory(entry, sources)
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
    return concatenate([parts[run[0][0]] for run in runs])


def _check_keys(entry: Spec) -> None:
    if is_inventory(entry):
        for key in ("id", "name", "count", "frame" if "file" in entry else "saved"):
            if key in entry:
                advice = f" To name its column, write `columns: {{{key}: ...}}`."
                advice *= key in ("id", "name")
                raise Invalid(f"cannot stand beside an inventory.{advice}", key)
    else:
        for key in ("columns", "decimal", "sheet", "saved"):
            if key in entry:
                raise Invalid("only an entry with a `file` takes this.", key)


def _inventory(entry: Spec, sources: Sources) -> Roster:
    options: Spec = {
        key: entry[key] for key in ("columns", "decimal", "sheet", "saved") if key in entry
    }
    read = partial(read_inventory, options=options, time_unit=sources.time_unit)
    return sources.read(entry.get("file") or entry["frame"], ("inventory", options), read)


def _completed(roster: Roster, entry: Spec, taken: set[str] | None) -> Roster:
    """An inventory with the fields of its entry in its empty cells, and ids that no other has."""
    count = len(roster)
    own = {field: filled(field, entry[field], count) for field in FIELDS if field in entry}
    types = np.full(count, entry.get("type", ""), object)
    roster = roster.backed_by(own, types)
    if taken is not None:
        ids, note = distinct_ids(roster.id.tolist(), taken)
        taken.update(ids)
        notes = (f"Across the entries of `devices`, {note}",) if note else ()
        roster = replace(roster, id=texts(ids), notes=roster.notes + notes)
    return roster


def _inline(listed: Sequence[Placed], taken: set[str], numbered: Counter[str]) -> Roster:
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
    source = np.repeat(np.arange(len(specs)), [entry.get("count", 1) for entry in specs])
    written = set().union(*specs)
    return Roster(
        id=texts(ids),
        name=texts(names),
        type=texts([entry.get("type", "") for entry in specs])[source],
        own={
            field: column_of(field, [entry.get(field) for entry in specs]).take(source)
            for field in FIELDS
            if field in written
        },
        groups=groups,
    )
