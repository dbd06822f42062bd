"""How pydantic reads each type of value in a scenario, and its JSON Schema."""

import os
import re
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Annotated, Any, get_args

from pydantic import BeforeValidator, PlainValidator, ValidationError, WithJsonSchema

from aptabm.errors import Invalid, hint, shown
from aptabm.io.document import is_null
from aptabm.scenario import quantities
from aptabm.scenario.syntax.notation import read_distribution

NUMERIC = {"type": ["number", "string"], "minimum": 0}
POSITIVE = NUMERIC | {"exclusiveMinimum": 0, "pattern": r"^(?![0.]+ *[a-zA-Z%]*$)"}


def text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise Invalid(f"expected text, not {shown(value)}.")
    result = str(value)
    if not result.strip():
        raise Invalid("needs a value.")
    if not result.isprintable() and any(c == "\0" or "\ud800" <= c <= "\udfff" for c in result):
        raise Invalid(f"{shown(value)} holds a character that cannot be saved.")
    return result


def path_text(value: object) -> str:
    return text(os.fspath(value) if isinstance(value, os.PathLike) else value)


def reader(read: Callable[[Any], Any], schema: dict[str, Any]) -> Any:
    return Annotated[Any, PlainValidator(lambda value: read(value)), WithJsonSchema(schema)]


def timed(read: Callable[[Any, float], Any], schema: dict[str, Any]) -> Any:
    """A kind whose meaning depends on the time unit, which is the validation context."""
    validator = PlainValidator(lambda value, info: read(value, info.context))
    return Annotated[Any, validator, WithJsonSchema(schema)]


def whole(low: int, high: int) -> Any:
    schema = {"type": ["integer", "string"], "pattern": r"\d", "minimum": low, "maximum": high}
    return reader(lambda value: quantities.whole(value, low, high), schema)


def _any_case(*choices: str | bool) -> dict[str, Any]:
    """The list is for an editor's completion, and the pattern for the other spellings."""
    words = "|".join(word for word in choices if isinstance(word, str))
    pattern = re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", words)
    return {"anyOf": [{"enum": list(choices)}, {"type": "string", "pattern": f"^({pattern})$"}]}


def choice(literal: Any) -> Any:
    choices = get_args(literal)

    def read(value: object) -> str:
        if (word := text(value).strip().lower()) not in choices:
            listed = ", ".join(choices)
            raise Invalid(f"expected one of {listed}, not {shown(value)}.{hint(word, choices)}")
        return word

    return reader(read, _any_case(*choices))


def python_only(kind: type, described: str) -> Any:
    def read(value: object) -> object:
        if not isinstance(value, kind):
            raise Invalid(f"takes {described}, passed from Python. For a path, use `file`.")
        return value

    return reader(read, {"title": "python"})


def section(keys: Any, *, closed: bool = True) -> Any:
    """A mapping with the keys of a TypedDict. A key set to null counts as not written."""
    known = keys.__annotations__

    def check(value: object) -> dict[str, Any]:
        if isinstance(value, str) and not value:
            return {}
        if not isinstance(value, Mapping):
            raise Invalid(f"expected keys and values, not {shown(value)}.")
        kept = {}
        for key, item in value.items():
            if key not in known and (closed or not isinstance(key, str)):
                advice = hint(str(key), known) or f" The keys here are {', '.join(known)}."
                raise Invalid(f"unknown key.{advice}", str(key))
            if not is_null(item) or (item and key in ("id", "name", "type")):
                kept[key] = item
        return kept

    return Annotated[keys, BeforeValidator(check)]


def first_problem(error: ValidationError) -> Invalid:
    details = error.errors(include_url=False)[0]
    path = [key for key in details["loc"] if key != "[key]"]
    cause = details.get("ctx", {}).get("error")
    if isinstance(cause, Invalid):
        return Invalid(cause.cause, *path, *cause.path)
    if details["type"] == "missing":
        return Invalid("is required.", *path)
    expected = {"list_type": "a list", "dict_type": "keys and values"}.get(details["type"])
    if expected:
        return Invalid(f"expected {expected}, not {shown(details['input'])}.", *path)
    return Invalid(f"{details['msg']}.", *path)


def _alpha(value: object) -> float:
    if not 0 < (alpha := quantities.number(value)) <= 1:
        raise Invalid(f"must be greater than 0 and at most 1, not {shown(value)}.")
    return alpha


def _strategy(value: object) -> object:
    if isinstance(value, Mapping | list | bool | int | float):
        raise Invalid(f"expected the name of a strategy, not {shown(value)}.")
    return text(value) if isinstance(value, str) else value


Text: Any = reader(text, {"type": ["string", "number", "boolean"]})
FilePath: Any = reader(path_text, {"type": "string"})
Flag: Any = reader(
    quantities.flag, _any_case(True, False, "true", "false", "yes", "no", "on", "off")
)
Number: Any = reader(quantities.number, NUMERIC)
Chance: Any = reader(quantities.chance, NUMERIC | {"maximum": 1})
Alpha: Any = reader(_alpha, POSITIVE | {"maximum": 1})
Size: Any = reader(quantities.size, NUMERIC)
TimeUnit: Any = reader(quantities.unit_seconds, {"type": "string"})
Seconds: Any = reader(lambda value: quantities.positive_duration(value, 1.0), POSITIVE)
Time: Any = timed(quantities.finite_duration, NUMERIC)
PositiveTime: Any = timed(quantities.positive_duration, POSITIVE)
RandomTime: Any = timed(read_distribution, {"title": "distribution"})
RandomNumber: Any = reader(lambda value: read_distribution(value, None), {"title": "distribution"})
Strategy: Any = reader(_strategy, {"type": "string"})
