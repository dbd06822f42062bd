"""The forms that a value in a scenario can take: how each is read, and its JSON Schema."""

import os
import re
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from aptabm.errors import Invalid, hint, shown
from aptabm.io.document import is_null
from aptabm.scenario import quantities

Json = dict[str, Any]

NULL, STRING, WORD = {"type": "null"}, {"type": "string"}, {"type": ["string", "number", "boolean"]}
NUMERIC = {"type": ["number", "string"], "minimum": 0}
POSITIVE = NUMERIC | {"exclusiveMinimum": 0, "pattern": r"^(?![0.]+ *[a-zA-Z%]*$)"}

DEFINITIONS: dict[str, Json] = {}  # the JSON Schema of each section, by its name


class Form(NamedTuple):
    read: Callable[[Any, float], Any]  # takes the value and the time unit, and raises `Invalid`
    json: Json  # empty for what only Python can pass
    keys: Mapping[str, Any] = {}  # the form under each key of a section

    def about(self, description: str) -> "Form":
        """This form, with the sentence that an editor shows for it."""
        return self._replace(json={"description": description} | self.json)

    def or_short(self, spell_out: Callable[[Any], Any], *short: Json) -> "Form":
        """This form or a short one, which `spell_out` turns into it."""
        json = any_of(self.json, *short)
        return Form(lambda value, unit: self.read(spell_out(value), unit), json, self.keys)


def any_of(first: Json, *others: Json) -> Json:
    about = {key: value for key, value in first.items() if key == "description"}
    first = {key: value for key, value in first.items() if key != "description"}
    return about | {"anyOf": [*first.get("anyOf", [first]), *others]}


def scalar(read: Callable[[Any], Any], json: Json) -> Form:
    """A form whose meaning does not depend on the time unit."""
    return Form(lambda value, _: read(value), json)


def text(value: object) -> str:
    if not isinstance(value, str) and (isinstance(value, bool) or not isinstance(value, Integral)):
        raise Invalid(f"expected text, not {shown(value)}.")
    result = str(value)
    if not result.strip():
        raise Invalid("needs a value.")
    if not result.isprintable() and re.search("[\0\ud800-\udfff]", result):
        raise Invalid(f"{shown(value)} holds a character that cannot be saved.")
    return result


def is_blank(value: object) -> bool:
    """Whether a key has nothing under it, as when its entries are commented out."""
    return isinstance(value, str) and not value


def whole(low: int, high: int) -> Form:
    json = {"type": ["integer", "string"], "pattern": r"\d", "minimum": low, "maximum": high}
    return scalar(lambda value: quantities.whole(value, low, high), json)


def choice(*choices: str) -> Form:
    def read(value: object) -> str:
        if (word := text(value).strip().lower()) not in choices:
            listed = ", ".join(choices)
            raise Invalid(f"expected one of {listed}, not {shown(value)}.{hint(word, choices)}")
        return word

    # The list is for an editor's completion, and the pattern for the other spellings.
    pattern = re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", "|".join(choices))
    return scalar(read, any_of({"enum": list(choices)}, STRING | {"pattern": f"^({pattern})$"}))


def python_only(kind: type, described: str) -> Form:
    def read(value: object) -> object:
        if not isinstance(value, kind):
            raise Invalid(f"takes {described}, passed from Python. For a path, use `file`.")
        return value

    return scalar(read, {})


def list_of(form: Form) -> Form:
    def read(value: Any, unit: float) -> list[Any]:
        if isinstance(value, str | bytes | Mapping) or not np.iterable(value):
            if is_blank(value):
                return []
            raise Invalid(f"expected a list, not {shown(value)}.")
        return [_read_at(place, form, item, unit) for place, item in enumerate(value)]

    return Form(read, {"type": "array", "items": form.json})


def mapping_of(keys: Form, values: Form) -> Form:
    def read(value: object, unit: float) -> dict[str, Any]:
        return {
            _read_at(key, keys, key, unit): _read_at(key, values, item, unit)
            for key, item in _mapping(value).items()
        }

    return Form(read, {"type": "object", "additionalProperties": any_of(values.json, NULL)})


def either(mapping: Form, other: Form) -> Form:
    """One form for keys and values, and another for anything else."""
    return Form(
        lambda value, unit: (mapping if isinstance(value, Mapping) else other).read(value, unit),
        any_of(other.json, mapping.json),
    )


def section(
    name: str, keys: Mapping[str, Form], required: tuple[str, ...] = (), *, is_open: bool = False
) -> Form:
    """A mapping with these keys. A key that is set to null counts as not written.

    Args:
        name: What the JSON Schema calls it.
        keys: The form under each key.
        required: The keys that must be written.
        is_open: Whether other keys are passed on unchecked, as a strategy's parameters are.
    """
    order = {key: place for place, key in enumerate(keys)}

    def read(value: object, unit: float) -> dict[str, Any]:
        written, checked = _mapping(value), {}
        for key in sorted(written, key=lambda key: order.get(key, -1)):
            if key not in keys and not (is_open and isinstance(key, str)):
                advice = hint(str(key), keys) or f" The keys here are {', '.join(keys)}."
                raise Invalid(f"unknown key.{advice}", str(key))
            item = written[key]
            if not is_null(item) or (item and key in ("id", "name", "type")):  # `null` is a name
                checked[key] = _read_at(key, keys[key], item, unit) if key in keys else item
        for key in required:
            if key not in checked:
                raise Invalid("is required.", key)
        return checked

    properties = {
        key: form.json if key in required else any_of(form.json, NULL)
        for key, form in keys.items()
        if form.json
    }
    DEFINITIONS[name] = json_object(properties, required) | {"additionalProperties": is_open}
    return Form(read, {"$ref": f"#/$defs/{name}"}, keys)


def json_object(properties: Json, required: tuple[str, ...] = ()) -> Json:
    json = {"type": "object", "properties": properties, "additionalProperties": False}
    return json | ({"required": list(required)} if required else {})


def _mapping(value: object) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    if is_blank(value):
        return {}
    raise Invalid(f"expected keys and values, not {shown(value)}.")


def _read_at(key: Any, form: Form, value: object, unit: float) -> Any:
    try:  # as `under` does, but this runs for every value of a scenario
        return form.read(value, unit)
    except Invalid as problem:
        raise Invalid(problem.cause, key, *problem.path) from None


TEXT = scalar(text, WORD)
PATH = scalar(
    lambda value: text(os.fspath(value) if isinstance(value, os.PathLike) else value), STRING
)
FLAG = scalar(quantities.flag, any_of(choice(*quantities.FLAGS).json, {"type": "boolean"}))
CHANCE = scalar(quantities.chance, NUMERIC | {"maximum": 1})
TIME = Form(quantities.finite_duration, NUMERIC)
POSITIVE_TIME = Form(quantities.positive_duration, POSITIVE)
