"""Write a scenario so that it reopens whole, without the files, frames or graphs behind it."""

import csv
import json
from collections.abc import Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from aptabm.arrays import Ints, Texts
from aptabm.io.cells import number_cells, protect
from aptabm.io.document import NUMBER, typed
from aptabm.io.table import cell, find
from aptabm.io.topologies.topology import names_hop_rate
from aptabm.scenario.calendar import write_scan_times
from aptabm.scenario.distributions import Distribution, Distributions, Kind
from aptabm.scenario.fields import FIELDS
from aptabm.scenario.quantities import Gigabytes, unit_text
from aptabm.scenario.resolving.network import Wiring
from aptabm.scenario.resolving.resolution import Resolution
from aptabm.scenario.syntax.notation import FORMULAS, write_distribution
from aptabm.scenario.syntax.schema import SCENARIO, Spec, entries
from aptabm.scenario.syntax.weighting import UNSAVED, name_of
from aptabm.scenario.tables.columns import Column
from aptabm.scenario.tables.headings import IDENTITY
from aptabm.scenario.tables.inventory import EXTRA, SIZES
from aptabm.scenario.tables.roster import Roster

_SPECIAL = {"nan": "", "inf": "never"}
_TEMPLATES: dict[int, str] = {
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


def save(scenario: Resolution, folder: Path, prefix: str) -> None:
    spec: Spec = scenario.spec | {"name": scenario.name, "seed": scenario.seed}
    spec["time_unit"] = unit_text(scenario.time_unit)
    if (traits := scenario.attacker.traits).own and traits.sees:  # it may reopen without the class
        spec["attacker"] = spec["attacker"] | {"sees": traits.sees}
    if "devices" in spec:
        spec["devices"] = _save_devices(scenario, folder, prefix)
    headings: list[str] = []
    if "script" in spec:
        spec["script"], headings = _script_and_link_columns(scenario)
    if (network := spec.get("network")) and "edges" not in network:
        _save_network(scenario.wiring, headings, folder / f"{prefix}network.json")
        kept = {key: network[key] for key in ("hop_rate", "directed") if key in network}
        spec["network"] = {"file": f"{prefix}network.json"} | kept
    document = {key: _plain(spec[key]) for key in SCENARIO.keys if key in spec}
    style: Any = {
        "sort_keys": False,
        "allow_unicode": True,
        "default_flow_style": None,
        "width": 100,
    }
    (folder / f"{prefix}scenario.yaml").write_text(
        yaml.dump(document, None, _Dumper, **style), "utf-8"
    )


def _script_and_link_columns(scenario: Resolution) -> tuple[list[Spec], list[str]]:
    """The script, and the columns by which it selects links.

    A step lists its links instead if the saved network has its own use for one of its headings.
    """
    script, headings = list(scenario.spec["script"]), set[str]()
    for step in scenario.steps:
        if step.links is None:
            continue
        entry = script[step.position]
        where = (entry["links"] if isinstance(entry.get("links"), dict) else entry).get("where", ())
        used = {str(find(written, scenario.wiring.listed_columns)) for written in where}
        if any(each in ("source", "target") or names_hop_rate(each) for each in used):
            pairs = scenario.fleet.id[scenario.links.take(step.links).pairs].tolist()
            script[step.position] = {"at": entry["at"], "links": pairs, "set": entry["set"]}
        else:
            headings |= used
    return script, [heading for heading in scenario.wiring.listed_columns if heading in headings]


def _plain(value: Any, key: object = None) -> Any:
    """Only what YAML can hold. A user's strategy or function becomes its name."""
    if key == "strategy" and not isinstance(value, str | int | Mapping):
        return name_of(value)
    if key == "weighting" and callable(value):
        return UNSAVED + name_of(value)
    if key == "scan_at" and isinstance(value, float):
        return write_scan_times(value)
    if isinstance(value, Gigabytes):
        return f"{cell(value)} GB"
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


def _save_devices(scenario: Resolution, folder: Path, prefix: str) -> list[Spec]:
    saved, files = [], 0
    for path, entry in entries(scenario.spec):
        if inventory := scenario.wiring.roster.inventories.get(path):
            files += 1
            name = prefix + ("inventory.csv" if files == 1 else f"inventory-{files}.csv")
            _save_inventory(inventory, folder / name)
            kept = {key: value for key, value in entry.items() if key in ("type", *FIELDS)}
            # Selections may still call these columns by their first headings.
            if aliases := {k: h for k, h in entry.get("columns", {}).items() if k in IDENTITY}:
                kept["columns"] = aliases
            entry = {"file": name, "saved": True} | kept
        saved.append(entry)
    return saved


def _save_inventory(roster: Roster, path: Path) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        for start in range(0, len(roster), 50_000):
            rows = np.arange(start, min(start + 50_000, len(roster)))
            columns = {key: protect(getattr(roster, key)[rows]) for key in IDENTITY}
            columns |= _field_cells(roster, rows)
            columns |= {EXTRA + name: protect(cells[rows]) for name, cells in roster.extra.items()}
            if not start:
                writer.writerow(columns)
            writer.writerows(zip(*columns.values(), strict=True))


def _field_cells(roster: Roster, rows: Ints) -> dict[str, list[str]]:
    return {
        SIZES if field == "data" and roster.has_sizes else field: _cells(column.take(rows), field)
        for field, column in roster.own.items()
    }


def _save_network(wiring: Wiring, headings: list[str], path: Path) -> None:
    ids, nodes = wiring.roster.id, wiring.nodes
    links = wiring.listed if wiring.listed and headings else wiring.links
    if nodes is None:
        columns = {"id": ids[np.unique([links.source, links.target])].tolist()}
    else:
        columns = {key: getattr(nodes, key).tolist() for key in IDENTITY}
        columns |= _field_cells(nodes, np.arange(len(nodes)))
        columns |= {h: cells.tolist() for h, cells in nodes.extra.items() if h not in columns}
    quoted = np.array([json.dumps(device) for device in ids], object)
    rates = (f', "hop_rate": {rate}' if rate else "" for rate in _cells(links.hop_rate))
    cells = (_attributes(heading, wiring.listed_columns[heading]) for heading in headings)
    others = map("".join, zip(rates, *cells, strict=True))
    ends = zip(quoted[links.source], quoted[links.target], others, strict=True)
    records = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"directed": {json.dumps(links.directed)},\n"nodes": [\n')
        file.write(",\n".join(map(json.dumps, records)))
        file.write('\n],\n"links": [\n')
        file.write(",\n".join(f'{{"source": {a}, "target": {b}{rest}}}' for a, b, rest in ends))
        file.write("\n]}\n")


def _attributes(heading: str, cells: Texts) -> Iterator[str]:
    key = json.dumps(heading)
    return (f", {key}: {json.dumps(text)}" for text in cells.tolist())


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
        if kind in _TEMPLATES:
            cells[row] = _TEMPLATES[kind].format(cells[row], seconds[row])
        else:
            cells[row] = tables[int(column.first[row])]
    return cells
