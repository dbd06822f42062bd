"""Write a scenario so that it reopens whole, without the files, frames or graphs behind it."""

from __future__ import annotations

import csv
import json
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml

from aptabm.io.cells import number_cells, protect
from aptabm.io.document import NUMBER, typed
from aptabm.io.table import cell
from aptabm.scenario.calendar import write_scan_times
from aptabm.scenario.distributions import Distribution, Distributions, Kind
from aptabm.scenario.fields import FIELDS
from aptabm.scenario.quantities import unit_text
from aptabm.scenario.resolving.devices import entries
from aptabm.scenario.resolving.network import Wiring
from aptabm.scenario.resolving.selection import unmapped
from aptabm.scenario.syntax.notation import FORMULAS, write_distribution
from aptabm.scenario.syntax.schema import Spec, Top
from aptabm.scenario.syntax.weighting import UNSAVED, name_of
from aptabm.scenario.tables.columns import Column
from aptabm.scenario.tables.inventory import EXTRA
from aptabm.scenario.tables.roster import Roster

if TYPE_CHECKING:
    from aptabm.scenario.resolving.resolution import Resolution
    from aptabm.scenario.scenario import Scenario


_SPECIAL = {"nan": "", "inf": "never"}
_LAWS: dict[int, str] = {
    Kind[family.upper()]: "{{" + family + ": {{" + ": {}, ".join(keys) + ": {}}}}}"
    for family, keys in FORMULAS.items()
}


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        # PyYAML leaves 1e3 and tRue unquoted, and our reader would take them for values.
        risky = NUMBER.fullmatch(text) or text.lower() in ("true", "false")
        return self.represent_scalar("tag:yaml.org,2002:str", text, "'" if risky else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def save(scenario: Scenario, resolution: Resolution, folder: Path, prefix: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    spec: Spec = resolution.spec | {"name": scenario.name, "seed": scenario.seed}
    spec["time_unit"] = unit_text(scenario.time_unit)
    if (traits := scenario.attacker.traits).own and traits.sees:  # it may reopen without the class
        spec["attacker"] = spec["attacker"] | {"sees": traits.sees}
    if "devices" in spec:
        spec["devices"] = _save_devices(resolution, folder, prefix)
    if "edges" in spec.get("network", ()):
        edges = [[end for end in edge if end is not None] for edge in spec["network"]["edges"]]
        spec["network"] = spec["network"] | {"edges": edges}
    elif spec.get("network"):
        _save_network(resolution.wiring, folder / f"{prefix}network.json")
        kept = {
            key: spec["network"][key] for key in ("hop_rate", "directed") if key in spec["network"]
        }
        spec["network"] = {"file": f"{prefix}network.json"} | kept
    if "script" in spec:
        spec["script"] = list(spec["script"])
    for step in resolution.steps:
        if step.links is not None and (entry := spec["script"][step.position]).keys() & {
            "links",
            "where",
        }:
            # The saved network has no other columns, so these links are listed.
            links, ids = scenario.links.take(step.links), scenario.fleet.id
            pairs = np.column_stack([ids[links.source], ids[links.target]]).tolist()
            spec["script"][step.position] = {"at": entry["at"], "links": pairs, "set": entry["set"]}
    for key in ("assets", "script"):
        if key in spec:
            spec[key] = [_selecting(entry, resolution.spec) for entry in spec[key]]
    if "entry" in spec:
        spec["entry"] = _selecting(spec["entry"], resolution.spec)
    document = {key: _plain(spec[key]) for key in Top.__annotations__ if key in spec}
    text = yaml.dump(
        document,
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None,
        width=100,
    )
    path = folder / f"{prefix}scenario.yaml"
    path.write_text(text, encoding="utf-8")
    return path


def _selecting(entry: Spec, spec: Spec) -> Spec:
    """A saved inventory has its own headings for ids, names and types."""
    return entry | {"where": unmapped(entry["where"], spec)} if "where" in entry else entry


def _plain(value: Any, key: object = None) -> Any:
    """Only what YAML can hold. A user's strategy or function becomes its name."""
    if key == "strategy" and not isinstance(value, str | int | Mapping):
        return name_of(value)
    if key == "weighting" and callable(value):
        return UNSAVED + name_of(value)
    if key == "scan_at" and isinstance(value, float):
        return write_scan_times(value)
    if isinstance(value, Distribution):
        return write_distribution(value)
    if isinstance(value, Mapping):
        return {str(name): _plain(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.number | np.bool_) else typed(value)
    if value is None or type(value) in (bool, int, float):
        return value
    return cell(value) if isinstance(value, str | timedelta | Path) else type(value).__name__


def _save_devices(resolution: Resolution, folder: Path, prefix: str) -> list[Spec]:
    saved, files = [], 0
    for path, entry in entries(resolution.spec):
        if path in resolution.sources.inventories:
            files += 1
            name = prefix + ("inventory.csv" if files == 1 else f"inventory-{files}.csv")
            _save_inventory(resolution.sources.inventories[path], folder / name)
            fields = {key: value for key, value in entry.items() if key in ("type", *FIELDS)}
            entry = {"file": name, "saved": True} | fields
        saved.append(entry)
    return saved


def _save_inventory(roster: Roster, path: Path) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        for start in range(0, len(roster), 50_000):
            rows = np.arange(start, min(start + 50_000, len(roster)))
            labels = {key: getattr(roster, key)[rows] for key in ("id", "name", "type")}
            others = {EXTRA + heading: cells[rows] for heading, cells in roster.extra.items()}
            fields = {
                field: _cells(column.take(rows), field) for field, column in roster.own.items()
            }
            if not start:
                writer.writerow([*labels, *fields, *others])
            columns = [
                *map(protect, labels.values()),
                *fields.values(),
                *map(protect, others.values()),
            ]
            writer.writerows(zip(*columns, strict=True))


def _save_network(wiring: Wiring, path: Path) -> None:
    ids, links, nodes = wiring.roster.id, wiring.links, wiring.nodes
    if nodes is None:
        columns = {"id": ids[np.unique([links.source, links.target])].tolist()}
    else:
        columns = {key: getattr(nodes, key).tolist() for key in ("id", "name", "type")}
        columns |= {field: _cells(column, field) for field, column in nodes.own.items()}
        columns |= {
            heading: cells.tolist()
            for heading, cells in nodes.extra.items()
            if heading not in columns
        }
    quoted = np.array([json.dumps(device) for device in ids], object)
    rates = (f', "hop_rate": {rate}' if rate else "" for rate in _cells(links.hop_rate))
    ends = zip(quoted[links.source], quoted[links.target], rates, strict=True)
    records = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"directed": {json.dumps(links.directed)},\n"nodes": [\n')
        file.write(",\n".join(map(json.dumps, records)))
        file.write('\n],\n"links": [\n')
        file.write(",\n".join(f'{{"source": {a}, "target": {b}{rate}}}' for a, b, rate in ends))
        file.write("\n]}\n")


def _cells(column: Column, field: str = "") -> list[str]:
    if field == "scan_at":
        return ["" if np.isnan(times) else write_scan_times(times) for times in column.tolist()]
    if not isinstance(column, Distributions):
        return [_SPECIAL.get(text, text) for text in number_cells(column)]
    cells = _cells(column.first)
    seconds = column.second.tolist()
    tables = [cell(table) for table in column.tables]
    rows = np.flatnonzero(column.kind != Kind.FIXED)
    for row, kind in zip(rows.tolist(), column.kind[rows].tolist(), strict=True):
        if kind in _LAWS:
            cells[row] = _LAWS[kind].format(cells[row], seconds[row])
        else:
            cells[row] = tables[int(column.first[row])]
    return cells
