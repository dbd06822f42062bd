"""The devices as they were listed: who they are, and the fields written on each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from aptabm.arrays import Ints, Texts
from aptabm.scenario.columns import Column, filled, join
from aptabm.scenario.problems import Invalid, hint, shown


@dataclass(frozen=True, eq=False)
class Roster:
    id: Texts
    name: Texts
    type: Texts
    own: Mapping[str, Column] = field(default_factory=dict)
    extra: Mapping[str, Texts] = field(default_factory=dict)
    groups: Mapping[str, range] = field(default_factory=dict)  # the rows of each counted entry
    notes: tuple[str, ...] = ()
    data_gaps: tuple[tuple[str, Ints], ...] = ()  # a file with some empty `data` cells, their rows

    def __len__(self) -> int:
        return len(self.id)

    @cached_property
    def rows(self) -> dict[str, int]:
        return dict(zip(self.id.tolist(), range(len(self)), strict=True))

    @cached_property
    def type_codes(self) -> tuple[dict[str, int], Ints]:
        """A number for each type, whatever its case, and each device's number."""
        types = self.type.tolist()
        codes: dict[str, int] = {}
        spellings = {t: codes.setdefault(fold(t), len(codes)) for t in dict.fromkeys(types)}
        return codes, np.fromiter(map(spellings.__getitem__, types), np.intp, len(types))

    def row(self, device: str) -> int:
        if device not in self.rows:
            raise Invalid(f"unknown device {shown(device)}.{hint(device, self.rows)}")
        return self.rows[device]

    def select(self, device: str) -> Sequence[int]:
        """The row of a device, or the rows of a counted entry."""
        if device in self.groups and device not in self.rows:
            return self.groups[device]
        return [self.row(device)]


def fold(name: str) -> str:
    return name.strip().casefold()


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
        notes=tuple(note for part in parts for note in part.notes),
        data_gaps=tuple(
            (source, rows + start) for part, start in placed for source, rows in part.data_gaps
        ),
    )
