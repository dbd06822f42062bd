"""Fill in every device field: defaults < types < the device itself < overrides."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from aptabm.errors import Invalid, KeyPath, counted, hint, shown, under
from aptabm.scenario import calendar
from aptabm.scenario.distributions import Distribution
from aptabm.scenario.fields import FIELDS, RANDOM_FIELDS, TIME_FIELDS
from aptabm.scenario.quantities import DAY
from aptabm.scenario.resolved import NEVER, Fleet
from aptabm.scenario.resolving.devices import entries
from aptabm.scenario.resolving.targets import resolve_entry
from aptabm.scenario.syntax.schema import Spec
from aptabm.scenario.tables.columns import Column, absent, column_of, filled, overlay, put
from aptabm.scenario.tables.roster import Roster, fold

_Changes = dict[str, dict[int, Any]]  # what `overrides` sets, by field and then by row


def default_fields(spec: Spec) -> dict[str, Any]:
    """The fields of a device that has no type, and none of its own."""
    defaults: dict[str, Any] = {}
    for name, field in FIELDS.items():
        if field.default is not None:
            value = field.default * (one_day(spec) if name in TIME_FIELDS else 1.0)
            defaults[name] = Distribution.fixed(value) if name in RANDOM_FIELDS else value
    return defaults | spec.get("defaults", {})


def one_day(spec: Spec) -> float:
    """In time units. Defaults are lengths of time, whatever the unit."""
    return DAY / spec.get("time_unit", DAY)


def layered_columns(spec: Spec, roster: Roster, known: Mapping[str, Column]) -> dict[str, Column]:
    """Each field's column, with gaps where no fixed default exists. `known` ones are reused."""
    defaults = default_fields(spec)
    fields = [field for field in FIELDS if field not in known]
    changed = _overridden(spec, roster) if fields else {}
    new = {field: _layer(field, defaults.get(field), spec, roster, changed) for field in fields}
    return {field: new[field] if field in new else known[field] for field in FIELDS}


def resolve_fleet(
    spec: Spec, roster: Roster, layered: Mapping[str, Column], contest: bool
) -> Fleet:
    _check_data_gaps(spec, roster)
    columns, is_entry = dict(layered), resolve_entry(spec, roster)
    if not is_entry.all():
        columns["attack_wait"] = columns["attack_wait"].put(~is_entry, NEVER)
        unattacked = absent(columns["attack_duration"]) & ~is_entry
        columns["attack_duration"] = columns["attack_duration"].put(unattacked, NEVER)
    if contest:
        columns["attack_duration"] = filled(
            "attack_duration", Distribution.fixed(math.inf), len(roster)
        )
    elif (missing := absent(columns["attack_duration"])).any():
        who = "" if missing.all() else f", and device {shown(roster.id[missing.argmax()])} has none"
        raise Invalid(
            f"is required{who}. Say how long an attack takes, such as 10h or "
            "{lognormal: {median: 10h, sigma: 1}}. Every answer depends on it: it has no default.",
            "defaults",
            "attack_duration",
        )
    for field in ("scan_duration", "restore_downtime"):
        if (endless := columns[field].mean == np.inf).any():
            path = where_written(spec, roster, field, int(endless.argmax()))
            raise Invalid("cannot be `never`.", *path)
    scans = columns["scan_interval"] = _with_calendars(columns, spec)
    usual = np.where(scans.longest < np.inf, scans.longest, scans.mean)
    usual[usual == 0] = one_day(spec)  # a device that is never scanned has no longest interval
    columns["max_interval"] = overlay(usual, columns["max_interval"])
    follows = absent(columns["early_detection"])
    columns["early_detection"] = overlay(columns["detection"], columns["early_detection"])
    codes = roster.type_codes[1]
    types = roster.type[np.unique(codes, return_index=True)[1]][codes]  # as each was first spelt
    return Fleet(roster.id, roster.name, types, follows, is_entry, extra=roster.extra, **columns)


def _with_calendars(columns: Mapping[str, Column], spec: Spec) -> Column:
    """Where `scan_at` replaces `scan_interval`, its gaps stand in for whatever needs intervals."""
    if not len(rows := np.flatnonzero(columns["scan_at"])):
        return columns["scan_interval"]
    calendars, which = np.unique(columns["scan_at"][rows], return_inverse=True)
    tables = [calendar_gaps(packed, one_day(spec)) for packed in calendars]
    return put(columns["scan_interval"], rows, column_of("scan_interval", tables).take(which))


def calendar_gaps(packed: Any, day: float) -> Distribution:
    """The times between a `scan_at`'s scans, where a day is `day` time units."""
    times = calendar.scan_times(packed)
    gaps = np.diff([*times, times[0] + calendar.WEEK]) / DAY * day
    return Distribution.table(gaps, np.full(len(gaps), 1 / len(gaps)))


def check_types(spec: Spec, roster: Roster) -> None:
    """Every listed type has a device, and every inline device's type is listed."""
    listed: dict[str, str] = {}
    for name in spec.get("types", ()):
        if listed.setdefault(fold(name), name) != name:
            raise Invalid(f"repeats {shown(listed[fold(name)])}; case is ignored.", "types", name)
    for path, entry in entries(spec):
        if "type" in entry and fold(entry["type"]) not in listed:
            advice = hint(entry["type"], listed.values()) or " Add it under `types`."
            raise Invalid(f"unknown type {shown(entry['type'])}.{advice}", *path, "type")
    for folded, name in listed.items():
        if folded not in roster.type_codes[0]:
            raise Invalid(f"no device has this type.{_type_advice(name, roster)}", "types", name)


def where_written(spec: Spec, roster: Roster, field: str, row: int) -> KeyPath:
    """The key that gave a device this field, for messages."""
    for device, fields in reversed(spec.get("overrides", {}).items()):
        if field in fields and row in roster.select(device):
            return "overrides", device, field
    if field in roster.own and not absent(roster.own[field])[row]:
        holders = [(path, entry) for path, entry in entries(spec) if field in entry]
        for path, entry in holders:
            stem = entry.get("id") or entry.get("name") or entry.get("type", "device")
            if stem == roster.id[row] or row in roster.groups.get(stem, ()):
                return *path, field
        return ("devices",) if "devices" in spec else ("network",)
    for name, fields in spec.get("types", {}).items():
        if field in fields and fold(name) == fold(roster.type[row]):
            return "types", name, field
    return "defaults", field


def _overridden(spec: Spec, roster: Roster) -> _Changes:
    changed: _Changes = {}
    for device, fields in spec.get("overrides", {}).items():
        with under("overrides", device):
            rows = roster.select(device)
        for field, value in fields.items():
            changed.setdefault(field, {}).update(dict.fromkeys(rows, value))
    return changed


def _layer(field: str, default: Any, spec: Spec, roster: Roster, changes: _Changes) -> Column:
    types, own, changed = spec.get("types", {}), roster.own.get(field), changes.get(field, {})
    by_type = {fold(name): fields[field] for name, fields in types.items() if field in fields}
    if field == "scan_at":  # a more particular `scan_interval` ends a calendar
        by_type = {fold(name): 0.0 for name in types if "scan_interval" in types[name]} | by_type
        changed = dict.fromkeys(changes.get("scan_interval", ()), 0.0) | changed
        if "scan_interval" in roster.own:
            ended = np.where(absent(roster.own["scan_interval"]), np.nan, 0.0)
            own = ended if own is None else overlay(ended, own)
    if by_type:
        codes, device_codes = roster.type_codes
        column = column_of(field, [by_type.get(name, default) for name in codes]).take(device_codes)
    else:
        column = filled(field, default, len(roster))
    if own is not None:
        column = overlay(column, own)
    if changed:
        column = put(column, list(changed), column_of(field, list(changed.values())))
    return column


def _check_data_gaps(spec: Spec, roster: Roster) -> None:
    """Beside sizes in GB, the default of 1 would quietly make a device count for nothing."""
    if not roster.data_gaps or "data" in spec.get("defaults", {}):
        return
    missing = absent(_layer("data", None, spec, roster, _overridden(spec, roster)))
    for source, rows in roster.data_gaps:
        if count := int(missing[rows].sum()):
            first = shown(roster.id[rows[missing[rows].argmax()]])
            raise Invalid(
                f"{source} gives `data` for some devices but leaves {counted(count, 'cell')} "
                f"empty, first for {first}. Fill them, or say what they stand for with "
                "`defaults: {data: ...}`.",
                "defaults",
                "data",
            )


def _type_advice(name: str, roster: Roster) -> str:
    for heading, cells in roster.extra.items():
        if fold(name) in map(fold, set(cells.tolist())):
            return f" The column {heading!r} has it: write `columns: {{type: {heading}}}`."
    return hint(name, filter(None, dict.fromkeys(roster.type.tolist())))
