"""Where each device takes each field from: defaults < types < the device itself < overrides."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from aptabm.arrays import Flags, Ints
from aptabm.errors import Invalid, KeyPath, hint, shown, under
from aptabm.io.table import fold
from aptabm.scenario.distributions import Distribution
from aptabm.scenario.fields import FIELDS, RANDOM_FIELDS, TIME_FIELDS
from aptabm.scenario.quantities import Gigabytes
from aptabm.scenario.syntax.schema import Spec, entries
from aptabm.scenario.tables.columns import Column, absent, column_of, filled, overlay
from aptabm.scenario.tables.roster import Roster

_OWN, _UNWRITTEN = -2, -1  # origins other than a key of `defaults`, `types` or `overrides`


class Layers:
    """Each field's column, with gaps where nothing is written and no fixed default exists.

    Args:
        spec: The checked scenario.
        roster: Its devices.
        day: One day in time units.
        before: Those of another scenario with this roster, whose unchanged columns are reused.
    """

    def __init__(self, spec: Spec, roster: Roster, day: float, before: Layers | None) -> None:
        self.roster, self._spec = roster, spec
        self._own = dict(roster.own)
        # By field: each key that sets it and the value there, the weakest first.
        self.written: dict[str, list[tuple[KeyPath, Any]]] = {}
        sections = [(("defaults",), spec.get("defaults", {}))] + [
            ((key, name), fields)
            for key in ("types", "overrides")
            for name, fields in spec.get(key, {}).items()
        ]
        has_calendar = "scan_at" in roster.own or any("scan_at" in each for _, each in sections)
        for path, fields in sections:
            for field, value in fields.items():
                self.written.setdefault(field, []).append(((*path, field), value))
            # A stronger `scan_interval` ends a calendar.
            if has_calendar and "scan_interval" in fields and "scan_at" not in fields:
                self.written.setdefault("scan_at", []).append(((*path, "scan_interval"), 0.0))
        if has_calendar and "scan_interval" in roster.own:
            ended = np.where(absent(roster.own["scan_interval"]), np.nan, 0.0)
            self._own["scan_at"] = overlay(ended, roster.own.get("scan_at", ended))

        self.columns: dict[str, Column] = {
            field: before.columns[field]
            if before and before.written.get(field) == self.written.get(field)
            else self._column(field, default_of(field, day))
            for field in FIELDS
        }

    @property
    def has_sizes(self) -> bool:
        """Whether any `data` was written with a unit."""
        values = (value for _, value in self.written.get("data", ()))
        return self.roster.has_sizes or any(isinstance(value, Gigabytes) for value in values)

    def left_to_default(self, field: str) -> Flags:
        return self._origins(field) == _UNWRITTEN

    def where_written(self, field: str, row: int) -> KeyPath:
        """The key that gave a device this field, for messages."""
        if (origin := self._origins(field)[row]) != _OWN:
            return ("defaults", field) if origin == _UNWRITTEN else self.written[field][origin][0]
        for path, entry in entries(self._spec):
            inventory = self.roster.inventories.get(path, ())
            if (row := row - (len(inventory) or entry.get("count", 1))) < 0:
                return (*path, field) if field in entry and not inventory else path
        return ("network",)

    def overridden(self) -> Iterator[str]:
        """The keys of `defaults` and `types` that reach no device."""
        for field, written in self.written.items():
            counts = np.bincount(self._origins(field) - _OWN, minlength=len(written) - _OWN)
            for (path, _), count in zip(written, counts[-_OWN:], strict=True):
                if not count and path[0] != "overrides" and path[-1] == field:
                    yield ".".join(map(str, path))

    def _origins(self, field: str) -> Ints:
        """For each device, the place in `written` of the value that it takes."""
        paths, types = [path for path, _ in self.written.get(field, ())], self.roster.types
        by_type = np.full(len(types.by_key), _UNWRITTEN)
        for place, (section, name, *_) in enumerate(paths):
            if section != "overrides":
                by_type[types.by_key[fold(str(name))] if section == "types" else ...] = place
        origins = by_type[types.by_row]
        if field in self._own:
            origins[~absent(self._own[field])] = _OWN
        for place, (section, name, *_) in enumerate(paths):
            if section == "overrides":
                origins[self.roster.select(str(name))] = place
        return origins

    def _column(self, field: str, default: Any) -> Column:
        written, own = self.written.get(field, []), self._own.get(field)
        if not written or written[-1][0][0] == "defaults":  # one value serves all
            column = filled(field, written[0][1] if written else default, len(self.roster))
            return column if own is None else overlay(column, own)
        values = [*(value for _, value in written), None, default]  # the last two are -2 and -1
        column = column_of(field, values).take(self._origins(field))
        return column if own is None else overlay(own, column)


def default_of(field: str, day: float) -> Any:
    """A field's fixed default, if it has one. Those of times are in days, whatever the unit."""
    if (value := FIELDS[field].default) is None:
        return None
    value *= day if field in TIME_FIELDS else 1.0
    return Distribution.fixed(value) if field in RANDOM_FIELDS else value


def check_names(spec: Spec, roster: Roster) -> None:
    """Every listed type and override has a device, and every inline device's type is listed."""
    listed: dict[str, str] = {}
    for name in spec.get("types", ()):
        if listed.setdefault(fold(name), name) != name:
            raise Invalid(f"repeats {shown(listed[fold(name)])}; case is ignored.", "types", name)
    for path, entry in entries(spec):
        if "type" in entry and fold(entry["type"]) not in listed:
            advice = hint(entry["type"], listed.values()) or " Add it under `types`."
            raise Invalid(f"unknown type {shown(entry['type'])}.{advice}", *path, "type")
    for folded, name in listed.items():
        if folded not in roster.types.by_key:
            raise Invalid(f"no device has this type.{_type_advice(name, roster)}", "types", name)
    for device in spec.get("overrides", ()):
        with under("overrides", device):
            roster.select(device)


def _type_advice(name: str, roster: Roster) -> str:
    for heading, cells in roster.extra.items():
        if fold(name) in map(fold, set(cells.tolist())):
            return f" The column {heading!r} has it: write `columns: {{type: {heading}}}`."
    return hint(name, filter(None, roster.types.by_cell))
