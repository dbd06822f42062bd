"""The JSON Schema of a scenario file, for editors. Run this module to print it."""

import json
from typing import Any

from aptabm.io.table import MAX_DEVICES
from aptabm.scenario.fields import FIELDS
from aptabm.scenario.syntax.notation import LISTS, PARAMETERS, PERCENTILES
from aptabm.scenario.syntax.schema import adapter
from aptabm.scenario.syntax.validators import NUMERIC, POSITIVE

Json = dict[str, Any]

_OPEN = ("Defender", "Attacker", "Side")  # their other keys go to the strategy

DESCRIPTIONS = {
    "name": "A label for results and pictures.",
    "time_unit": "What a bare number means, such as 1h. Rates and gains are per time unit.",
    "horizon": "When a run ends. Default: 100 times the longest max_interval, or 100 rounds.",
    "warmup": "When the metrics start.",
    "replications": "How many independent runs to average.",
    "seed": "Fixes every random draw.",
    "defaults": "Device fields for every device.",
    "types": "Device fields for each type of device.",
    "devices": "The devices: a list, a count or the path of a CSV inventory.",
    "overrides": "Device fields for single devices, by id, above all other sources.",
    "network": "The links between devices.",
    "start": "The date, and perhaps the time, of time 0. Default: a Monday at 00:00.",
    "scanners": "How many scans can run at once, and the hours in which one may start.",
    "responders": "Who deals with the breaches that scans find, and in which hours.",
    "entry": "The devices that are attacked from outside. Default: all of them.",
    "assets": "Sets of devices that the attacker holds while it holds enough of them at once.",
    "defender": "The defender's strategy and its parameters.",
    "attacker": "The attacker's strategy and its parameters.",
    "script": "Changes and actions at set times.",
    "blotto": "Rounds in which both sides split CPUs over the devices.",
    **{name: field.meaning for name, field in FIELDS.items()},
    "hop_rate": "Hops per time unit along each link of a held device.",
    "alpha": "The parameter of the weighting of probabilities; 1 is objective.",
}


def json_schema() -> Json:
    """What a scenario file may hold. Loading checks more, such as units and device ids."""
    schema = adapter().json_schema()
    sections = schema["$defs"]
    for name, section in [*sections.items(), ("Top", schema)]:
        section.pop("title")
        section["additionalProperties"] = name in _OPEN
        section["properties"] = {
            key: _property(key, value, described=not name.endswith("Columns"))
            for key, value in section["properties"].items()
            if value.get("title") != "python"
        }
    top, text = schema["properties"], {"type": "string"}
    device = {"$ref": "#/$defs/Device"}
    top["devices"]["items"] = {"anyOf": [device, {"type": ["string", "number", "boolean"]}]}
    _also(top, "devices", device, text, {"type": "integer", "minimum": 1, "maximum": MAX_DEVICES})
    for key in ("network", "defender", "attacker"):
        _also(top, key, text)
    for key in ("types", "overrides"):
        _also(top[key], "additionalProperties", {"type": "null"})
    word = {"type": ["string", "number", "boolean"]}
    for key in ("scanners", "responders"):
        _also(top, key, {"type": ["integer", "string"], "minimum": 1})
    _also(sections["Entry"]["properties"], "links", {"type": "object", "required": ["where"]})
    _also(top, "entry", word, {"type": "array", "items": word})
    for name in ("Selection", "Asset", "Entry"):
        _also(sections[name]["properties"], "devices", word)
        _also(sections[name]["properties"]["where"], "additionalProperties", word)
    top["$schema"] = text
    for section in (*sections.values(), schema):
        for key in section["properties"]:
            if key not in section.get("required", ()):
                _also(section["properties"], key, {"type": "null"})  # as if it were not written
    sections["Distribution"] = _distribution()
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": "aptabm scenario"} | schema


def _property(key: str, value: Json, *, described: bool) -> Json:
    if value.get("title") == "distribution":
        value = {"$ref": "#/$defs/Distribution"}
    value = {name: item for name, item in value.items() if name != "title"}
    return (
        value | {"description": DESCRIPTIONS[key]} if described and key in DESCRIPTIONS else value
    )


def _also(properties: Json, key: str, *short_forms: Json) -> None:
    full = properties[key]
    about = {"description": full.pop("description")} if "description" in full else {}
    properties[key] = about | {"anyOf": [*full.get("anyOf", [full]), *short_forms]}


def _keys(required: Json, **optional: Json) -> Json:
    return {
        "type": "object",
        "properties": required | optional,
        "required": list(required),
        "additionalProperties": False,
    }


def _distribution() -> Json:
    amounts = {"type": "array", "items": NUMERIC, "minItems": 1}
    chances = amounts | {"items": NUMERIC | {"maximum": 1}}
    parameters = dict.fromkeys(("low", "mode", "high", "sigma"), NUMERIC) | {"probs": chances}
    families: Json = {
        family: _keys(
            {key: parameters.get(key, amounts if family in LISTS else POSITIVE) for key in keys}
        )
        for family, keys in PARAMETERS.items()
    }
    between, text = _keys(dict.fromkeys(PERCENTILES, NUMERIC)), {"type": "string"}
    file = _keys({"file": text, "column": text}, sheet=text, decimal={"enum": ["point", "comma"]})
    families["lognormal"] = {"anyOf": [families["lognormal"], between]}
    law = {
        "type": "object",
        "properties": families | {"levels": chances, "samples": {"anyOf": [amounts, file]}},
        "additionalProperties": False,
        "minProperties": 1,
        "maxProperties": 1,
    }
    return {
        "description": "A duration such as 6h or never, or a distribution.",
        "anyOf": [NUMERIC, law],
    }


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
