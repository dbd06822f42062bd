"""The keys of a scenario. Checking gives plain dictionaries that hold only what was written."""

import os
from collections.abc import Mapping
from typing import Any, get_args

from aptabm.errors import Invalid, KeyPath, shown
from aptabm.io.document import NUMBER
from aptabm.io.table import MAX_DEVICES, MAX_LINKS, Table
from aptabm.io.topologies.topology import Topology
from aptabm.scenario import calendar, quantities
from aptabm.scenario.fields import CHANGEABLE_FIELDS, FIELDS
from aptabm.scenario.resolved import PHASES, SIGHTS, Weighting
from aptabm.scenario.syntax import forms
from aptabm.scenario.syntax.forms import (
    CHANCE,
    FLAG,
    POSITIVE,
    POSITIVE_TIME,
    STRING,
    TEXT,
    TIME,
    WORD,
    Form,
    any_of,
    choice,
    either,
    list_of,
    mapping_of,
    scalar,
    section,
    whole,
)  # fmt: skip
from aptabm.scenario.syntax.notation import FILE_KEYS, QUANTITIES, is_list
from aptabm.scenario.syntax.weighting import UNSAVED, is_function, on_arrays

Spec = dict[str, Any]  # a checked scenario, or one of its sections


def as_device(value: object) -> object:
    """Spell out a list entry that is only an id, a path or a frame."""
    if isinstance(value, os.PathLike) or (
        isinstance(value, str) and value.lower().endswith((".csv", ".tsv", ".csv.gz", ".xlsx"))
    ):
        return {"file": value}
    if isinstance(value, Table):
        return {"frame": value}
    return value if isinstance(value, Mapping) else {"id": forms.text(value)}


def as_network(value: object) -> object:
    if isinstance(value, str | os.PathLike) and value:
        return {"file": value}
    return {"graph": value} if isinstance(value, Topology) else value


def as_player(value: object) -> object:
    """A lone name or object stands for a player with that strategy."""
    return value if isinstance(value, Mapping) or forms.is_blank(value) else {"strategy": value}


def as_pool(value: object) -> object:
    return value if isinstance(value, Mapping) else {"count": value}


def _as_selection(value: object) -> object:
    return value if isinstance(value, Mapping) or forms.is_blank(value) else {"devices": value}


def _as_list(value: Any) -> Any:
    return value if is_list(value) else [value]


def _as_cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value) if isinstance(value, float) else value


def _devices(value: Any, unit: float) -> Spec | list[Spec]:
    """A list stays a list; anything else is one entry, which messages name without an index."""
    if is_list(value):
        return list_of(DEVICE).read(value, unit)
    if isinstance(value, str) and not NUMBER.fullmatch(value.replace("_", "").strip()):
        value = {"file": forms.text(value)}
    elif not isinstance(value, Mapping | os.PathLike | Table):
        value = {"count": _COUNT.read(value, unit)}
    return DEVICE.read(value, unit)


def _edge(value: Any, unit: float) -> tuple[Any, ...]:
    if not is_list(value) or len(value) not in (2, 3):
        raise Invalid("a link is [device, device] or [device, device, hop_rate].")
    source, target, *rate = value
    return forms.text(source), forms.text(target), *(quantities.rate(r, unit) for r in rate)


def _strategy(value: object) -> object:
    if isinstance(value, Mapping | list | bool | int | float):
        raise Invalid(f"expected the name of a strategy, not {shown(value)}.")
    return forms.text(value) if isinstance(value, str) else value


def _alpha(value: object) -> float:
    if not 0 < (alpha := quantities.number(value)) <= 1:
        raise Invalid(f"must be greater than 0 and at most 1, not {shown(value)}.")
    return alpha


def _weighting(value: Any, unit: float) -> object:
    """A name, a function, or what a saved scenario has in a function's place."""
    if callable(value):
        on_arrays(value)
    return value if is_function(value) else _WEIGHTING.read(value, unit)


def _needs(value: object, unit: float) -> object:
    is_all = isinstance(value, str) and value.strip().lower() == "all"
    return "all" if is_all else _COUNT.read(value, unit)


def _hours(value: object) -> list[str]:
    return calendar.write_hours(calendar.read_hours(value))


def _changes(value: object) -> object:
    for key in value if isinstance(value, Mapping) else ():
        if key in FIELDS and key not in CHANGEABLE_FIELDS:
            allowed = ", ".join(CHANGEABLE_FIELDS)
            raise Invalid(f"a script cannot change this. It can set {allowed}.", key)
    return value


def _by_device(*choices: str) -> Form:
    """One choice for all devices, or a list of ids under each choice."""
    return either(mapping_of(choice(*choices), list_of(TEXT)), choice(*choices))


def _player(name: str, keys: dict[str, Form], required: tuple[str, ...] = ()) -> Form:
    """A side of a game. Keys that are not listed go to its strategy."""
    keys = {"strategy": scalar(_strategy, STRING)} | keys
    short = [] if required else [STRING]  # a lone name leaves the required keys out
    return section(name, keys, required, is_open=True).or_short(as_player, *short)


def _pool(name: str, **others: Form) -> Form:
    hours = scalar(_hours, {"type": ["string", "array"]})
    keys = {"count": _COUNT, "hours": hours, **others}
    return section(name, keys, ("count",)).or_short(as_pool, _COUNT.json)


_COUNT, _SEED = whole(1, MAX_DEVICES), whole(0, 2**63 - 1)

# Devices
_FIELDS = {name: QUANTITIES[each.quantity].about(each.meaning) for name, each in FIELDS.items()}
_SHARED_FIELDS = section("Fields", _FIELDS)
_IDENTITY = dict.fromkeys(("id", "name", "type"), TEXT)
_INVENTORY = FILE_KEYS | {
    "frame": forms.python_only(Table, "a pandas frame"),
    "columns": section("Columns", _IDENTITY | dict.fromkeys(FIELDS, TEXT)),
    "saved": FLAG,
}
_ONE_ENTRY = section("Device", {**_IDENTITY, "count": _COUNT, **_FIELDS, **_INVENTORY})
DEVICE = _ONE_ENTRY.or_short(as_device, WORD)
_DEVICES = Form(_devices, any_of(list_of(DEVICE).json, _ONE_ENTRY.json, STRING, _COUNT.json))

# The network
_EDGES = list_of(Form(_edge, {"type": "array", "minItems": 2, "maxItems": 3, "items": WORD}))
_HOP_RATE = QUANTITIES["rate"].about("Hops per time unit along each link of a held device.")
_NETWORK = FILE_KEYS | {
    "edges": _EDGES,
    "graph": forms.python_only(Topology, "a networkx graph"),
    "generator": TEXT,
    "hop_rate": _HOP_RATE,
    "directed": FLAG,
    "columns": section("LinkColumns", dict.fromkeys(("source", "target", "hop_rate"), TEXT)),
    "seed": _SEED,
    "m": whole(0, MAX_LINKS),
    "k": whole(0, MAX_DEVICES),
    "d": whole(0, MAX_DEVICES),
    "r": _COUNT,
    "p": CHANCE,
}

# The players
_WEIGHTING = choice(*get_args(Weighting))
_TIMING = {
    "alpha": scalar(_alpha, POSITIVE | {"maximum": 1}).about(
        "1 weights probabilities objectively."
    ),
    "weighting": Form(_weighting, any_of(_WEIGHTING.json, STRING | {"pattern": f"^{UNSAVED}"})),
    "grid": whole(1, 1_000_000),
    "phase": _by_device(*PHASES),
}
ATTACKER = _player("Attacker", _TIMING | {"sees": _by_device(*SIGHTS)})
SIDE = _player("Side", {"cpus": whole(0, 10**9)}, ("cpus",))
_BLOTTO = {
    "mode": choice("contest", "race"),
    "round": POSITIVE_TIME,
    "time_limit": scalar(lambda value: quantities.positive_duration(value, 1.0), POSITIVE),
    "defender": SIDE,
    "attacker": SIDE,
}

# Selections, assets and the script
_IDS = list_of(TEXT).or_short(_as_list, WORD)
_WHERE = mapping_of(TEXT, list_of(TEXT.or_short(_as_cell)).or_short(_as_list, WORD))
SELECTORS = {"devices": _IDS, "type": TEXT, "where": _WHERE}
_ENTRY = section("Selection", SELECTORS).or_short(_as_selection, _IDS.json)
_NEEDS = Form(_needs, {"type": ["integer", "string"], "minimum": 1})
ASSET = section("Asset", {"id": TEXT, **SELECTORS, "needs": _NEEDS}, ("id",))
_CHANGEABLE = {name: _FIELDS[name] for name in CHANGEABLE_FIELDS} | {"hop_rate": _HOP_RATE}
CHANGES = section("Changes", _CHANGEABLE).or_short(_changes)
_STEP = {
    "at": TIME,
    **SELECTORS,
    "links": either(section("LinkSelection", {"where": _WHERE}, ("where",)), _EDGES),
    "set": CHANGES,
    "do": choice("scan", "breach"),
}

# The top level, with what an editor says of each key
_KEYS = {
    "name": (TEXT, "A label for results and pictures."),
    "time_unit": (scalar(quantities.unit_seconds, STRING), "What a bare number means, such as 1h."),
    "start": (
        scalar(lambda value: str(calendar.read_start(value)), STRING),
        "The date, and perhaps the time, of time 0. Default: a Monday at 00:00.",
    ),
    "horizon": (POSITIVE_TIME, "When a run ends. Default: the long run, or 100 rounds."),
    "warmup": (TIME, "When the metrics start."),
    "replications": (whole(1, 10**9), "How many independent runs to average."),
    "seed": (_SEED, "Fixes every random draw."),
    "defaults": (_SHARED_FIELDS, "Device fields for every device."),
    "types": (mapping_of(TEXT, _SHARED_FIELDS), "Device fields for each type of device."),
    "devices": (_DEVICES, "The devices: a list, a count or the path of an inventory."),
    "overrides": (mapping_of(TEXT, _SHARED_FIELDS), "Device fields by id, above all others."),
    "network": (section("Network", _NETWORK).or_short(as_network, STRING), "The links."),
    "scanners": (_pool("Scanners"), "How many scans can run at once, and when."),
    "responders": (_pool("Responders", isolate=FLAG), "Who deals with breaches, and when."),
    "entry": (_ENTRY, "The devices that are attacked from outside. Default: all of them."),
    "assets": (list_of(ASSET), "Sets of devices, of which the attacker needs some at once."),
    "defender": (_player("Defender", _TIMING), "The defender's strategy and its parameters."),
    "attacker": (ATTACKER, "The attacker's strategy and its parameters."),
    "script": (list_of(section("Step", _STEP, ("at",))), "Changes and actions at set times."),
    "blotto": (
        section("Blotto", _BLOTTO, ("defender", "attacker")),
        "Rounds in which both sides split CPUs over the devices.",
    ),
}
SCENARIO = section("Scenario", {key: form.about(about) for key, (form, about) in _KEYS.items()})


def entries(spec: Spec) -> list[tuple[KeyPath, Spec]]:
    """Each entry of `devices`, with the keys that lead to it."""
    devices = spec.get("devices", [])
    if isinstance(devices, dict):
        return [(("devices",), devices)]
    return [(("devices", index), entry) for index, entry in enumerate(devices)]


def json_schema() -> forms.Json:
    """What a scenario file may hold, for editors. Loading checks more, such as units and ids."""
    sections = dict(forms.DEFINITIONS)
    top = sections.pop("Scenario")
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "aptabm scenario",
        **top,
        "properties": top["properties"] | {"$schema": STRING},
        "$defs": sections,
    }
