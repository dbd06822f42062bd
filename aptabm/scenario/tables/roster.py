"""The devices as they were listed: who they are, and the fields written on each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from unicodedata import normalize

import numpy as np

from aptabm.arrays import Ints, Texts
from aptabm.errors import Invalid, KeyPath, counted, hint, shown
from aptabm.io.table import fold
from aptabm.scenario.tables.columns import Column, filled, join, overlay
from aptabm.scenario.tables.index import Index


@dataclass(frozen=True, eq=False)
class Roster:
    id: Texts
    name: Texts
    type: Texts
    own: Mapping[str, Column] = field(default_factory=dict)  # the fields written on the devices
    extra: Mapping[str, Texts] = field(default_factory=dict)  # an inventory's other columns
    groups: Mapping[str, range] = field(default_factory=dict)  # the rows of each counted entry
    notes: tuple[str, ...] = ()
    data_gaps: tuple[tuple[str, Ints], ...] = ()  # a file with some empty `data` cells, their rows
    has_sizes: bool = False  # some `data` was written with a unit
    # Of the whole fleet only: each inventory as it was read, by the keys that lead to it, and the
    # headings that stand for `id`, `name` or `type`.
    inventories: Mapping[KeyPath, Roster] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.id)

    @cached_property
    def rows(self) -> dict[str, int]:
        return dict(zip(self.id.tolist(), range(len(self)), strict=True))

    @cached_property
    def types(self) -> Index:
        return Index(self.type, fold)

    @cached_property
    def spelt_types(self) -> Texts:
        """Each device's type as it was first spelt."""
        if len(self.types.by_cell) == len(self.types.by_key):
            return self.type
        numbers = self.types.by_row
        return self.type[np.unique(numbers, return_index=True)[1]][numbers]

    @cached_property
    def labels(self) -> dict[str, Texts]:
        """The columns of text, by every heading that they go by. An inventory's own come first."""
        identity = {"id": self.id, "name": self.name, "type": self.spelt_types}
        labels = {**self.extra, **{heading: identity[key] for heading, key in self.aliases.items()}}
        return labels | {key: cells for key, cells in identity.items() if key not in labels}

    def row(self, device: str) -> int:
        for spelling in (device, normalize("NFC", device), normalize("NFD", device)):
            if spelling in self.rows:
                return self.rows[spelling]
        raise Invalid(f"unknown device {shown(device)}.{hint(device, self.rows)}")

    def select(self, device: str) -> Sequence[int]:
        """The row of a device, or the rows of a counted entry."""
        if device in self.groups and device not in self.rows:
            return self.groups[device]
        return [self.row(device)]

    def backed_by(self, other: Roster) -> Roster:
        """These devices, with the other's fields, types and columns wherever they have none."""
        own = {f: overlay(other.own[f], c) if f in other.own else c for f, c in self.own.items()}
        return replace(
            self,
            type=np.where(self.type == "", other.type, self.type),
            own={**other.own, **own},
            extra={**self.extra, **other.extra, **self.extra},
            has_sizes=self.has_sizes or other.has_sizes,
        )


def distinct_ids(wanted: list[str], taken: Set[str] = frozenset()) -> tuple[list[str], str]:
    """Number the ids that are missing, repeated or taken. The note is empty if none was."""
    used = set(wanted)
    if len(used) == len(wanted) and "" not in used and taken.isdisjoint(used):
        return wanted, ""
    seen: set[str] = set()
    numbers: dict[str, int] = {}
    ids = []
    missing: list[str] = []
    repeated: list[str] = []
    for original in wanted:
        device = original
        if not original or original in seen or original in taken:
            while device in used or device in taken:
                numbers[original] = numbers.get(original, 1 if original else 0) + 1
                device = f"{original or 'unnamed'}-{numbers[original]}"
            used.add(device)
            (repeated if original else missing).append(device)
        seen.add(original)
        ids.append(device)
    findings = [
        f"{counted(len(made), 'device')} with {fault} got a numbered one, such as {shown(made[0])}"
        for made, fault in [(missing, "no id"), (repeated, "a repeated id")]
        if made
    ]
    return ids, "; ".join(findings) + "."


def lookalikes(ids: list[str]) -> str:
    """A note on distinct ids that may be one device, spelt in two ways. Empty if none are."""
    joined = "\0".join(ids)
    folded = fold(f"\0{joined}\0")[1:-1]
    if folded == joined or len(set(keys := folded.split("\0"))) == len(ids):
        return ""
    first: dict[str, str] = {}
    pairs = [(first[k], i) for k, i in zip(keys, ids, strict=True) if first.setdefault(k, i) != i]
    return (
        f"{shown(pairs[0][0])} and {shown(pairs[0][1])} differ only in case or Unicode form, but "
        f"are separate devices ({counted(len(pairs), 'such pair')}). Spell each in one way."
    )


def texts(items: Sequence[str]) -> Texts:
    return np.fromiter(items, object, len(items))


def blanks(count: int) -> Texts:
    return np.full(count, "", object)


def concatenate(parts: Sequence[Roster]) -> Roster:
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *map(len, parts)]).tolist()
    placed = list(zip(parts, starts, strict=False))
    return Roster(
        id=np.concatenate([part.id for part in parts]),
        name=np.concatenate([part.name for part in parts]),
        type=np.concatenate([part.type for part in parts]),
        own={
            name: join(
                [p.own[name] if name in p.own else filled(name, None, len(p)) for p in parts]
            )
            for name in dict.fromkeys(name for part in parts for name in part.own)
        },
        extra={
            name: np.concatenate([part.extra.get(name, blanks(len(part))) for part in parts])
            for name in dict.fromkeys(name for part in parts for name in part.extra)
        },
        groups={
            name: range(rows.start + start, rows.stop + start)
            for part, start in placed
            for name, rows in part.groups.items()
        },
        has_sizes=any(part.has_sizes for part in parts),
        notes=tuple(note for part in parts for note in part.notes),
        data_gaps=tuple(
            (source, rows + start) for part, start in placed for source, rows in part.data_gaps
        ),
    )
