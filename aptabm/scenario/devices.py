"""Turn the `devices` key into a roster."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from aptabm.scenario.columns import column_of
from aptabm.scenario.problems import Invalid, KeyPath, shown
from aptabm.scenario.roster import Roster, concatenate, texts
from aptabm.scenario.schema import FIELDS, MAX_DEVICES, Spec

Placed = tuple[KeyPath, Spec]


def entries(spec: Spec) -> list[Placed]:
    """Each entry of `devices`, with the keys that lead to it."""
    devices = spec.get("devices", [])
    if isinstance(devices, dict):
        return [(("devices",), devices)]
    return [(("devices", index), entry) for index, entry in enumerate(devices)]


def list_devices(spec: Spec, time_unit: float, files: object) -> Roster:
    listed = entries(spec)
    if not listed:
        raise Invalid("needs at least one device: a list, a count or a CSV inventory.", "devices")
    if sum(entry.get("count", 1) for _, entry in listed) > MAX_DEVICES:
        raise Invalid(f"has more than the limit of {MAX_DEVICES:,} devices.", "devices")
    return _inline(listed, set(), Counter())


def _inline(listed: Sequence[Placed], taken: set[str], numbered: Counter[str]) -> Roster:
    ids: list[str] = []
    names: list[str] = []
    groups = {}
    for path, entry in listed:
        stem = entry.get("id") or entry.get("name")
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
