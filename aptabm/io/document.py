"""Read YAML or JSON into mappings, lists and text that remember their lines.

Scalars stay text, because only the schema knows whether `007` or `no` is a name or a value.
"""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from aptabm.errors import Invalid, KeyPath, shown

MAX_BYTES = 50_000_000
MAX_DEPTH = 40
UNSIGNED = r"(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
NUMBER = re.compile(rf"[-+]?{UNSIGNED}")

_JSON_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
_SURROGATE_PAIR = re.compile(r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")


class Bare(str):
    """Text that was written without quotes, and so may stand for a number or a truth value."""

    __slots__ = ()


class LinedDict(dict):
    __slots__ = ("lines",)
    lines: dict[Any, int]


class LinedList(list):
    __slots__ = ("lines",)
    lines: dict[Any, int]


class BadDocument(Invalid):
    def __init__(self, cause: str, line: int) -> None:
        super().__init__(cause)
        self.line = line


def parse(text: str) -> Any:
    """The one document in `text`, or None if it is empty."""
    if text.lstrip().startswith("{") and "\\u" in text:
        text = _JSON_STRING.sub(lambda string: _SURROGATE_PAIR.sub(_join_pair, string[0]), text)
    try:
        return _Builder(yaml.parse(text.lstrip("\t"), yaml.CBaseLoader)).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        cause = f"not valid YAML or JSON: {error.problem}"
        if "\t" in "".join(text.split("\n")[line : line + 1]):
            cause += " (indent with spaces, not tabs)"
        elif "\u00a0" in text:
            cause += " (the file holds no-break spaces; replace them with plain ones)"
        elif error.context_mark and error.context_mark.line != line:
            cause += f", {error.context} from line {error.context_mark.line + 1}"
        raise BadDocument(cause + ".", line + 1) from None
    except (yaml.reader.ReaderError, UnicodeError) as error:
        before = text.encode(errors="replace")[: getattr(error, "position", 0)]
        raise BadDocument("holds a control character.", before.count(b"\n") + 1) from None


def line_of(node: Any, path: KeyPath) -> int | None:
    """The line of the deepest key on `path`: 0 if none is written, None if it was set elsewhere."""
    line = 0
    for key in path:
        if not isinstance(node, LinedDict | LinedList):
            break
        if key not in (node if isinstance(node, dict) else range(len(node))):
            break
        if key not in node.lines:
            return None
        line, node = node.lines[key], node[key]  # type: ignore[index]
    return line


def is_null(value: object) -> bool:
    return value is None or (type(value) is Bare and value in ("null", "Null", "NULL", "~"))


def typed(value: Any) -> Any:
    """A copy in which bare text that reads as a number, truth value or null has become one."""
    if isinstance(value, dict):
        return {str(key) if type(key) is Bare else key: typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if type(value) is not Bare:
        return value
    if is_null(value):
        return None
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    if re.fullmatch(r"[-+]?\d{1,100}", value):
        return int(value)
    return float(value) if NUMBER.fullmatch(value) else str(value)


def _join_pair(escape: re.Match[str]) -> str:
    """JSON spells an emoji as two escapes, and YAML as one."""
    if escape[0] == "\\\\":
        return escape[0]
    character = json.loads(f'"{escape[0]}"')
    return f"\\U{ord(character):08x}"


@dataclass
class _Builder:
    events: Iterator[Any]

    def __post_init__(self) -> None:
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # value, size, height
        self.size = 0  # roughly the bytes so far, with every alias written out
        self.deepest = 0

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                node = self.node(event, 0)
                if found and node:
                    raise _at(event, "a second document starts here; keep only one.")
                found = found or node
        return found if found != "" else None

    def node(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.AliasEvent:
            if event.anchor not in self.anchors:
                raise _at(event, f"the alias *{event.anchor} has no finished anchor before it.")
            value, size, height = self.anchors[event.anchor]
            self.grow(event, size, depth + height)
            return value
        if event.tag and not re.fullmatch(r"tag:yaml.org,2002:(str|int|float|map|seq)", event.tag):
            raise _at(event, f"the tag {shown(event.tag)} is not allowed: a scenario is only data.")
        size_before, deepest_before, self.deepest = self.size, self.deepest, depth
        if type(event) is yaml.ScalarEvent:
            self.grow(event, len(event.value) + 1, depth)
            value = event.value if event.style or event.tag else Bare(event.value)
        else:
            self.grow(event, 2, depth)
            is_list = type(event) is yaml.SequenceStartEvent
            value = self.sequence(depth + 1) if is_list else self.mapping(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - size_before, self.deepest - depth
        self.deepest = max(self.deepest, deepest_before)
        return value

    def grow(self, event: Any, size: int, depth: int) -> None:
        self.size += size
        self.deepest = max(self.deepest, depth)
        if self.size > MAX_BYTES:
            raise _at(event, "larger than the limit of 50 MB once its aliases are expanded.")
        if depth > MAX_DEPTH:
            raise _at(event, f"nested deeper than the limit of {MAX_DEPTH} levels.")

    def sequence(self, depth: int) -> LinedList:
        items = LinedList()
        items.lines = {}
        while type(event := next(self.events)) is not yaml.SequenceEndEvent:
            items.lines[len(items)] = event.start_mark.line + 1
            items.append(self.node(event, depth))
        return items

    def mapping(self, depth: int) -> LinedDict:
        items = LinedDict()
        items.lines = {}
        merged = []
        while type(event := next(self.events)) is not yaml.MappingEndEvent:
            key, value = self.node(event, depth), self.node(next(self.events), depth)
            if not isinstance(key, str):
                raise _at(event, "a key must be text, not a list or a mapping.")
            if key == "<<" and type(key) is Bare:
                sources = value if isinstance(value, list) else [value]
                if not all(isinstance(source, dict) for source in sources):
                    raise _at(event, "`<<` merges only mappings.")
                merged += sources
            elif key in items:
                raise _at(event, f"{key}: repeated key, first on line {items.lines[key]}.")
            else:
                key = sys.intern(str(key))
                items[key], items.lines[key] = value, event.start_mark.line + 1
        for source in merged:
            for key in source:
                if key not in items:
                    items[key], items.lines[key] = source[key], source.lines[key]
        return items


def _at(event: Any, cause: str) -> BadDocument:
    return BadDocument(cause, event.start_mark.line + 1)
