"""The commented scenario that `aptabm init` writes."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from aptabm.errors import Invalid, counted
from aptabm.io.delimited import is_workbook, read_sheets
from aptabm.io.table import Table, squash
from aptabm.io.table_files import read_table
from aptabm.io.topologies.topology_files import read_topology
from aptabm.scenario.tables import headings

PathLike = str | os.PathLike[str]
T = TypeVar("T")

_LIKELY = {
    "id": r"host(name)?|fqdn|(device|node|server|asset|machine|vm|instance|volume)(name|id|tag)?",
    "type": r".*(role|tier|class|kind|category)|.+type",
    "data": r"(?!.*(mem|ram|free|avail)).*(disk|storage|size|capacity|used|inuse"
    r"|provisioned|allocated|volume)(size|space|used|capacity|in|[kmgtp]i?b|(mega|giga|tera)?bytes)*",
    "scan_interval": r".*(scan.*(freq|interval|every|per|schedule|cadence|hours|hrs|days)|scans).*",
}
_OPTIONAL = {
    "type": "what `types` refers to",
    "data": "without it all devices count alike",
    "scan_interval": "the time between scans",
}

_OPENING = """\
# A scenario for aptabm. Supply the value marked REQUIRED, check the rest, and run it.
name: {name}
time_unit: 1d    # what a bare number means; times can also be written 20m, 6h or 2w
# Without these two, aptabm answers for the long run, and chooses how long and how often to run.
# horizon: 90d
# replications: 20

defaults:        # for every device that does not say otherwise
  # REQUIRED: how long an attack takes. Every answer depends on it, so it has no default.
  # Give it a spread, as in {{lognormal: {{p5: 2h, p95: 2w}}}}: the quick attacks do the harm.
  attack_duration:
  # These are the defaults. A run names those that it relies on, until you write them.
  # scan_interval: 1d  # the time between scans
  # attack_wait: 0     # the quiet time before each attack; at 0 there is none
  # detection: 1       # the chance that a scan finds a breach

# By default the attacker notices only the scans that evict it.
# attacker: {{sees: evictions}}
"""
_OWN_DEVICES = """\
devices:         # CHECK: examples, to replace with your own
  - {id: database, data: 2 TB, scan_interval: 12h}
  - {id: cache, count: 3, data: 200 GB}    # cache-1, cache-2 and cache-3
"""
_NO_NETWORK = """\
# network: {file: links.csv, hop_rate: 0.1}    # lets a breach spread to neighbours
# entry: {devices: [gateway]}    # CHECK: where an attacker can get in; by default, everywhere
"""


def starter_scenario(
    name: str,
    inventory: PathLike | None = None,
    network: PathLike | None = None,
    folder: PathLike = ".",
) -> str:
    """The text of a scenario around a user's files, to be saved in `folder`.

    It does not load until its `attack_duration` is filled in.
    """
    parts = [_OPENING.format(name=_quoted(name))]
    if inventory is not None:
        read = partial(read_table, key_of=headings.natural_key)
        table, sheet = _first_sheet(read, inventory, "    ")
        parts += _inventory(table, _relative(inventory, folder) + sheet)
    elif network is None:
        parts.append(_OWN_DEVICES)
    if network is None:
        parts.append(_NO_NETWORK)
    else:
        topology, sheet = _first_sheet(read_topology, network, "  ")
        count = len(topology.keys)
        role = "are the devices" if inventory is None else "must match devices by id or name"
        parts.append(
            f"network:         # its {count:,} nodes {role}\n"
            f"  file: {_relative(network, folder)}{sheet}\n"
            "  # CHECK: hops per day along each link of a breached device. At 0 nothing spreads.\n"
            "  # hop_rate: 0\n"
            "\n# CHECK: where can an attacker get in? Without `entry`, every device is attacked\n"
            "# from outside. With it, the others fall only to hops.\n"
            "# entry: {type: gateway}\n"
        )
    return "\n".join(parts)


def _first_sheet(read: Callable[[Path, dict], T], path: PathLike, indent: str) -> tuple[T, str]:
    """What a file holds, and a line that names its first sheet if it has several."""
    try:
        return read(Path(path), {}), ""
    except Invalid:
        if not is_workbook(Path(path)) or len(names := [*read_sheets(Path(path), None)]) < 2:
            raise
    others = ", ".join(map(_quoted, names[1:]))
    line = f"\n{indent}sheet: {_quoted(names[0])}    # CHECK: the others are {others}"
    return read(Path(path), {"sheet": names[0]}), line


def _inventory(table: Table, path: str) -> list[str]:
    found = {headings.natural_key(heading): heading for heading in reversed([*table.columns])}
    spare = [
        heading
        for heading, column in table.columns.items()
        if headings.natural_key(heading) is None and len(column) > table.count
    ]
    guesses = {
        key: next((h for h in spare if re.fullmatch(pattern, squash(h))), None)
        for key, pattern in _LIKELY.items()
    }
    lines = [
        f"devices:         # {counted(table.count, 'row')}",
        f"  - file: {path}",
        "    columns:",
    ]
    if used := [_quoted(heading) for key, heading in reversed(found.items()) if key]:
        lines[-1] += f"     # used as they are: {', '.join(used)}"
    active = {}
    if "id" not in found and "name" not in found and spare:
        active["id"] = guesses["id"] or spare[0]
    if guesses["type"] and "type" not in found:
        active["type"] = guesses["type"]
    # A wrong unit would quietly skew the results, so other guesses are for the user to switch on.
    data = "data" not in found and guesses["data"]
    if data and re.search(r"(?i)[kmgtp]i?b\W*$", data) and all(table.cells(data)):
        active["data"] = data
    lines += [f"      {key}: {_quoted(h)}    # CHECK: a guess" for key, h in active.items()]
    for key, meaning in _OPTIONAL.items():
        if key not in found or (key == "type" and guesses[key]):
            if key not in active and (guess := guesses[key]):
                lines.append(f"      # {key}: {_quoted(guess)}    # CHECK: a guess; {meaning}")
            elif key == "data" and key not in active:
                lines.append(f"      # data: ...    # {meaning}")
    if unused := [_quoted(heading) for heading in spare if heading not in active.values()]:
        lines.append(
            f"      # CHECK: unless named above, these only select devices: {', '.join(unused)}"
        )
    parts = ["\n".join(lines) + "\n"]
    kinds = Counter(filter(None, table.cells(found.get("type") or guesses["type"])))
    if kinds:
        examples = (
            f"#   {_quoted(kind)}: {{scan_interval: 1d}}\n" for kind, _ in kinds.most_common(3)
        )
        parts.append("# types:         # fields for each type of device\n" + "".join(examples))
    return parts


def _relative(path: PathLike, folder: PathLike) -> str:
    target, start = Path(path).resolve(), Path(folder).resolve()
    same_drive = target.anchor == start.anchor
    return _quoted(Path(os.path.relpath(target, start) if same_drive else target).as_posix())


def _quoted(text: str) -> str:
    """Text as YAML reads it back, on one line."""
    if re.fullmatch(r"[\w./]([\w ./()-]*[\w)])?", text) and text.lower() != "null":
        return text
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped)
