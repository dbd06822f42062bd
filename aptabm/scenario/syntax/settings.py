"""Change single keys of a written scenario, named by dotted paths."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from aptabm.errors import Invalid, KeyPath, hint, shown, under
from aptabm.io.document import MAX_DEPTH, LinedDict, LinedList, is_null, parse
from aptabm.io.table import fold, of_frame
from aptabm.io.topologies.topology import of_graph
from aptabm.scenario.fields import FIELDS
from aptabm.scenario.syntax.forms import is_blank
from aptabm.scenario.syntax.notation import FAMILIES
from aptabm.scenario.syntax.schema import (
    ASSET,
    DEVICE,
    as_device,
    as_network,
    as_player,
    as_pool,
)

_SIDES = ("defender", "attacker")
# The sections whose entries have names, with the keys that can follow a name.
_NAMED = {"devices": DEVICE.keys, "assets": ASSET.keys, "types": FIELDS, "overrides": FIELDS}
_SHORT_FORMS: dict[Any, Callable[[Any], object]] = {
    "network": as_network,
    **dict.fromkeys(_SIDES, as_player),
    **dict.fromkeys(("scanners", "responders"), as_pool),
}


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
    """Find what a device, a type or an asset in a path refers to. Their names may hold dots."""
    top, *rest = keys
    if top == "blotto" and len(keys) > 4 and keys[2] == "allocation":
        return *keys[:3], ".".join(keys[3:])
    section = written.get(top)
    is_lone_entry = top == "devices" and isinstance(section, Mapping)
    if top not in _NAMED or len(rest) < 2 or (is_lone_entry and rest[0] in DEVICE.keys):
        return tuple(keys)
    split = next((i for i in range(1, len(rest)) if rest[i] in _NAMED[top]), len(rest) - 1)
    name, tail = ".".join(rest[:split]), rest[split:]
    if top == "types" and isinstance(section, Mapping):
        name = next((key for key in section if fold(str(key)) == fold(name)), name)
    if top in ("types", "overrides"):
        return top, name, *tail

    listed = section if isinstance(section, list | tuple) else ()
    ids = [str(e.get("id", e.get("name")) if isinstance(e, Mapping) else e) for e in listed]
    place = ids.index(name) if name in ids else _index(name, listed)
    if top == "assets":
        if place is None:
            raise Invalid(f"no asset has this id or position.{hint(name, ids)}", top, name)
        return top, place, *tail
    # An override wins over the entry, and is the only way to reach a row of an inventory.
    overrides = written.get("overrides")
    overridden = overrides.get(name) if isinstance(overrides, Mapping) else None
    if place is None or (isinstance(overridden, Mapping) and tail[0] in overridden):
        return "overrides", name, *tail
    return top, place, *tail


def _index(key: str | int, items: Any) -> int | None:
    valid = str(key).isdecimal() and len(str(key)) < 10 and int(key) < len(items)
    return int(key) if valid else None


def _assign(node: Any, path: KeyPath, value: Any, depth: int) -> Any:
    if depth == len(path):
        return _captured(str(path[0]), value)
    if depth > MAX_DEPTH:
        raise Invalid(f"nested deeper than the limit of {MAX_DEPTH} levels.", path[0])
    key: Any = path[depth]
    if isinstance(node, list) or type(node) is tuple:  # a NamedTuple may be a strategy
        if (key := _index(key, node)) is None:
            raise Invalid(f"expected a position from 0 to {len(node) - 1}.", *path[: depth + 1])
        child = node[key]
    else:
        node = _as_mapping(node, path[:depth])
        if key in FAMILIES and key not in node and path[depth - 1] in FIELDS:
            node = {}
        child = node.get(key)
    changed = _assign(child, path, value, depth + 1)
    is_inside = isinstance(child, LinedDict | LinedList) and depth + 1 < len(path)
    return _with(node, key, changed, keep_line=is_inside)


def _as_mapping(node: Any, path: KeyPath) -> Any:
    """Spell out a short form, so that a key can be set inside it."""
    if isinstance(node, Mapping):
        return node
    if is_null(node) or is_blank(node):
        return {}
    if path[0] == "devices" and len(path) == 2:
        return as_device(node)
    is_section = len(path) == 1 or path[-1] in _SIDES
    spelt = _SHORT_FORMS[path[-1]](node) if is_section and path[-1] in _SHORT_FORMS else None
    return spelt if isinstance(spelt, Mapping) else {}


def _with(node: Any, key: Any, value: Any, *, keep_line: bool) -> Any:
    copy: Any = LinedDict(node) if isinstance(node, Mapping) else LinedList(node)
    copy.lines = dict(getattr(node, "lines", ()))
    copy[key] = value
    if not keep_line:
        copy.lines.pop(key, None)
    return copy
