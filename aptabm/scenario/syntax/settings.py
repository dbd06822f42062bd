"""Change single keys of a written scenario, named by dotted paths."""

from collections.abc import Iterator, Mapping
from typing import Any

from aptabm.errors import Invalid, KeyPath, shown, under
from aptabm.io.document import MAX_DEPTH, LinedDict, LinedList, parse
from aptabm.io.table import of_frame
from aptabm.io.topologies.topology import of_graph
from aptabm.scenario.fields import FIELDS
from aptabm.scenario.syntax.notation import FAMILIES
from aptabm.scenario.syntax.schema import Device, as_device, as_network, as_player
from aptabm.scenario.tables.roster import fold

_SIDES = ("defender", "attacker")


def apply_settings(written: Mapping[str, Any], settings: Mapping[str, Any]) -> Any:
    """A copy of `written` with single keys changed. Text is read as YAML."""
    for dotted, value in settings.items():
        written = _apply(written, dotted, value)
    return written


def _apply(written: Mapping[str, Any], dotted: str, value: Any) -> Any:
    keys = dotted.strip().split(".")
    if not all(keys):
        raise Invalid(f"{shown(dotted)} is not a path of keys such as attacker.alpha.")
    if isinstance(value, str):
        with under(*keys):
            if (value := parse(value)) is None:
                raise Invalid("needs a value. Write null to remove the key.")
    path = _locate(written, keys)
    if path[0] == "blotto" and path[-1] in _SIDES and not isinstance(value, Mapping):
        value = _side_playing(written, str(path[-1]), value)
    return _assign(written, path, value, 0)


def replace_keys(written: Mapping[str, Any], changes: Mapping[str, Any]) -> Any:
    """A copy with these top-level keys replaced. A lone Blotto strategy keeps its side's CPUs."""
    for key, value in changes.items():
        if key == "blotto" and isinstance(value, Mapping):
            lone = [side for side in _SIDES if not isinstance(value.get(side, {}), Mapping)]
            value = {**value, **{side: _side_playing(written, side, value[side]) for side in lone}}
        with under(key):
            written = _with(written, key, _captured(key, value), keep_line=False)
    return written


def _side_playing(written: Mapping[str, Any], side: str, strategy: Any) -> Mapping[str, Any]:
    """A Blotto side with this strategy: it keeps its CPUs, but not another one's parameters."""
    blotto = written.get("blotto")
    old = blotto.get(side) if isinstance(blotto, Mapping) else None
    old = old if isinstance(old, Mapping) else {}
    is_same = isinstance(strategy, str) and old.get("strategy") == strategy
    return {key: old[key] for key in old if is_same or key == "cpus"} | {"strategy": strategy}


def _snapshot(value: Any, depth: int = 0) -> Any:
    """Copy the caller's dictionaries and lists, so that editing them later changes no scenario."""
    if depth > MAX_DEPTH:
        raise Invalid(f"nested deeper than the limit of {MAX_DEPTH} levels.")
    if type(value) is dict:
        return {key: _snapshot(item, depth + 1) for key, item in value.items()}
    if type(value) is list:
        return [_snapshot(item, depth + 1) for item in value]
    return list(value) if isinstance(value, Iterator) else value


def _captured(key: str, value: Any) -> Any:
    """A snapshot in which frames and graphs have been read, once and for all."""
    if key not in ("devices", "network"):
        return _snapshot(value)

    def read(item: Any, depth: int) -> Any:
        if hasattr(item, "is_directed"):
            return of_graph(item)
        if hasattr(item, "iloc") and item.ndim == 2 and key == "devices":
            return of_frame(item)
        if depth and type(item) is dict:
            return {name: read(inner, depth - 1) for name, inner in item.items()}
        if depth and type(item) in (list, tuple) and key == "devices":
            return [read(inner, depth - 1) for inner in item]
        return item

    return read(_snapshot(value), 2)


def _locate(written: Mapping[str, Any], keys: list[str]) -> KeyPath:
    """Find what `devices.<id>` and `types.<name>` refer to. Ids and names may hold dots."""
    top, *rest = keys
    if top == "blotto" and len(keys) > 4 and keys[2] == "allocation":
        return *keys[:3], ".".join(keys[3:])
    if top not in ("devices", "types", "overrides") or len(rest) < 2:
        return tuple(keys)
    section = written.get(top)
    if top == "devices" and rest[0] in Device.__annotations__ and isinstance(section, Mapping):
        return tuple(keys)
    known = Device.__annotations__ if top == "devices" else FIELDS
    split = next((i for i in range(1, len(rest)) if rest[i] in known), len(rest) - 1)
    name, tail = ".".join(rest[:split]), rest[split:]
    if top != "devices":
        listed = section if top == "types" and isinstance(section, Mapping) else ()
        return top, next((key for key in listed if fold(str(key)) == fold(name)), name), *tail
    overrides = written.get("overrides")
    overridden = overrides.get(name) if isinstance(overrides, Mapping) else None
    if isinstance(overridden, Mapping) and tail[0] in overridden:
        return "overrides", name, *tail
    if isinstance(section, list | tuple):
        for index, entry in enumerate(section):
            if isinstance(entry, Mapping) and str(entry.get("id", entry.get("name"))) == name:
                return top, index, *tail
        is_id = any(isinstance(entry, str | int) and str(entry) == name for entry in section)
        if not is_id and (position := _index(name, section)) is not None:
            return top, position, *tail
    return "overrides", name, *tail


def _index(key: str | int, items: Any) -> int | None:
    valid = str(key).isdecimal() and len(str(key)) < 10 and int(key) < len(items)
    return int(key) if valid else None


def _assign(node: Any, path: KeyPath, value: Any, depth: int) -> Any:
    if depth == len(path):
        return _captured(str(path[0]), value)
    if depth > MAX_DEPTH:
        raise Invalid(f"nested deeper than the limit of {MAX_DEPTH} levels.", path[0])
    key: Any = path[depth]
    if isinstance(node, list | tuple):
        if (key := _index(key, node)) is None:
            raise Invalid(f"expected a position from 0 to {len(node) - 1}.", *path[: depth + 1])
        child = node[key]
    else:
        node = _as_mapping(node, path[:depth])
        if key in FAMILIES and key not in node and path[depth - 1] in FIELDS:
            node = {}
        child = node.get(key)
    changed = _assign(child, path, value, depth + 1)
    return _with(
        node,
        key,
        changed,
        keep_line=isinstance(child, LinedDict | LinedList) and depth + 1 < len(path),
    )


def _as_mapping(node: Any, path: KeyPath) -> Any:
    """Spell out a short form, so that a key can be set inside it."""
    if isinstance(node, Mapping):
        return node
    if not path or node is None or (isinstance(node, str) and not node):
        return {}
    if path[-1] in _SIDES:
        return as_player(node)
    if path == ("network",):
        return as_network(node)
    return as_device(node) if path[0] == "devices" and len(path) == 2 else {}


def _with(node: Any, key: Any, value: Any, *, keep_line: bool) -> Any:
    copy: Any = LinedDict(node) if isinstance(node, Mapping) else LinedList(node)
    copy.lines = dict(getattr(node, "lines", ()))
    copy[key] = value
    if not keep_line:
        copy.lines.pop(key, None)
    return copy
