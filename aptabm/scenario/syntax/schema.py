"""The keys of a scenario. Checking gives plain dictionaries that hold only what was written."""

# mypy: disable-error-code="valid-type"

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Annotated, Any, Literal, Required

from pydantic import (
    BeforeValidator,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    WrapValidator,
    with_config,
)
from typing_extensions import TypedDict

from aptabm.errors import Invalid
from aptabm.io.document import NUMBER
from aptabm.io.table import MAX_DEVICES, MAX_LINKS, Table
from aptabm.io.topologies.topology import Topology
from aptabm.scenario import calendar, quantities
from aptabm.scenario.fields import CHANGEABLE_FIELDS, FIELDS
from aptabm.scenario.resolved import Phase, Sight, Weighting
from aptabm.scenario.syntax import validators
from aptabm.scenario.syntax.notation import is_list
from aptabm.scenario.syntax.validators import (
    Alpha,
    Chance,
    FilePath,
    Flag,
    Number,
    PositiveTime,
    RandomTime,
    Seconds,
    Size,
    Strategy,
    Text,
    Time,
    TimeUnit,
    choice,
    first_problem,
    python_only,
    section,
    whole,
)
from aptabm.scenario.syntax.weighting import UNSAVED, is_function, on_arrays

Spec = dict[str, Any]

_open = with_config(ConfigDict(extra="allow"))


_READERS = {
    "random_time": RandomTime,
    "random_number": validators.RandomNumber,
    "time": Time,
    "positive_time": PositiveTime,
    "calendar": validators.reader(calendar.read_scan_times, {"type": "string"}),
    "chance": Chance,
    "size": Size,
    "number": Number,
}


def _section_of(name: str, fields: Iterable[str], **others: Any) -> Any:
    readers = {field: _READERS[FIELDS[field].quantity] for field in fields}
    return TypedDict(name, readers | others, total=False)  # type: ignore[operator]


Rate: Any = validators.timed(quantities.rate, validators.NUMERIC)
Fields = _section_of("Fields", FIELDS)
Changes = _section_of("Changes", CHANGEABLE_FIELDS, hop_rate=Rate)
DecimalMark: Any = choice(Literal["point", "comma"])
Columns: Any = TypedDict(  # type: ignore[misc]
    "Columns", dict.fromkeys(("id", "name", "type", *FIELDS), Text), total=False
)


class Device(Fields, total=False):  # type: ignore[misc, call-arg]
    """One device, several alike, or an inventory."""

    id: Text
    name: Text
    type: Text
    count: whole(1, MAX_DEVICES)
    file: FilePath
    frame: python_only(Table, "a pandas frame")
    columns: section(Columns)
    decimal: DecimalMark
    sheet: Text
    saved: Flag


def as_device(value: object) -> object:
    """Spell out a list entry that is only an id, a path or a frame."""
    if isinstance(value, os.PathLike) or (
        isinstance(value, str) and value.lower().endswith((".csv", ".tsv", ".csv.gz", ".xlsx"))
    ):
        return {"file": value}
    if isinstance(value, Table):
        return {"frame": value}
    return value if isinstance(value, Mapping) else {"id": validators.text(value)}


def _devices(value: Any, check_list: Callable[[Any], list[Spec]]) -> Spec | list[Spec]:
    """A list stays a list; anything else is one entry, which messages name without an index."""
    if is_list(value):
        return check_list(list(value))
    if isinstance(value, str) and not NUMBER.fullmatch(value.replace("_", "").strip()):
        value = {"file": validators.text(value)}
    elif not isinstance(value, Mapping | os.PathLike | Table):
        value = {"count": quantities.whole(value, 1, MAX_DEVICES)}
    try:
        return check_list([value])[0]
    except ValidationError as error:
        problem = first_problem(error)
        raise Invalid(problem.cause, *problem.path[1:]) from None


def _edge(value: Any, time_unit: float) -> tuple[str, str, float | None]:
    if not is_list(value) or len(value) not in (2, 3):
        raise Invalid("a link is [device, device] or [device, device, hop_rate].")
    rate = quantities.rate(value[2], time_unit) if len(value) == 3 else None
    return validators.text(value[0]), validators.text(value[1]), rate


Edge: Any = validators.timed(
    _edge, {"type": "array", "minItems": 2, "maxItems": 3, "items": {"type": ["string", "number"]}}
)


class LinkColumns(TypedDict, total=False):
    """The columns of an edge list, by heading or by number."""

    source: Text
    target: Text
    hop_rate: Text


class Network(TypedDict, total=False):
    """The links between devices."""

    edges: list[Edge]
    file: FilePath
    graph: python_only(Topology, "a networkx graph")
    generator: Text
    hop_rate: Rate
    directed: Flag
    columns: section(LinkColumns)
    decimal: DecimalMark
    sheet: Text
    seed: whole(0, 2**63 - 1)
    m: whole(0, MAX_LINKS)
    k: whole(0, MAX_DEVICES)
    d: whole(0, MAX_DEVICES)
    r: whole(1, MAX_DEVICES)
    p: Chance


def as_network(value: object) -> object:
    if isinstance(value, str | os.PathLike) and value:
        return {"file": value}
    return {"graph": value} if isinstance(value, Topology) else value


def choice_by_device(literal: Any) -> Any:
    """One choice for all devices, or a list of ids under each choice."""
    word = TypeAdapter(choice(literal))
    lists: Any = TypeAdapter(dict[choice(literal), list[Text]])  # type: ignore[misc, arg-type]

    def read(value: object) -> object:
        try:
            return (lists if isinstance(value, Mapping) else word).validate_python(value)
        except ValidationError as error:
            raise first_problem(error) from None

    return validators.reader(read, {"anyOf": [word.json_schema(), {"type": "object"}]})


def _weighting() -> Any:
    """A name, a function, or what a saved scenario has in a function's place."""
    word = TypeAdapter(choice(Weighting))

    def read(value: Any) -> object:
        if callable(value):
            on_arrays(value)
        elif not is_function(value):
            try:
                return word.validate_python(value)
            except ValidationError as error:
                raise first_problem(error) from None
        return value

    saved = {"type": "string", "pattern": f"^{UNSAVED}"}
    return validators.reader(read, {"anyOf": [*word.json_schema()["anyOf"], saved]})


@_open
class Defender(TypedDict, total=False):
    """The defender in the timing game. Other keys go to its strategy."""

    strategy: Strategy
    alpha: Alpha
    weighting: _weighting()
    grid: whole(1, 1_000_000)
    phase: choice_by_device(Phase)


@_open
class Attacker(Defender, total=False):
    """The attacker in the timing game. Other keys go to its strategy."""

    sees: choice_by_device(Sight)


@_open
class Side(TypedDict, total=False):
    """A side in the Blotto rounds. Other keys go to its strategy."""

    cpus: Required[whole(0, 10**9)]
    strategy: Strategy


def as_player(value: object) -> object:
    """A lone name or object stands for a player with that strategy."""
    if value is None or isinstance(value, Mapping) or (isinstance(value, str) and not value):
        return value
    return {"strategy": value}


def _player(keys: Any) -> Any:
    return Annotated[section(keys, closed=False), BeforeValidator(as_player)]


class Rounds(TypedDict, total=False):
    """Colonel Blotto rounds."""

    mode: choice(Literal["contest", "race"])
    round: PositiveTime
    time_limit: Seconds
    defender: Required[_player(Side)]
    attacker: Required[_player(Side)]


def _fixed_fields(value: object) -> object:
    for key in value if isinstance(value, Mapping) else ():
        if key in FIELDS and key not in CHANGEABLE_FIELDS:
            allowed = ", ".join(CHANGEABLE_FIELDS)
            raise Invalid(f"a script cannot change this. It can set {allowed}.", key)
    return value


def _listed(value: object) -> object:
    return value if is_list(value) else [value]


def _cells(value: object) -> object:
    """What a column may hold: one value or a list, as text."""
    spelt = {True: "yes", False: "no"}
    items: Any = _listed(value)
    return [
        spelt[v] if isinstance(v, bool) else repr(v) if isinstance(v, float) else v for v in items
    ]


Where: Any = dict[Text, Annotated[list[Text], BeforeValidator(_cells)]]


class Selection(TypedDict, total=False):
    """Some devices: by their ids, or by their type and the columns of an inventory."""

    devices: Annotated[list[Text], BeforeValidator(_listed)]
    type: Text
    where: Where


def _as_selection(value: object) -> object:
    """A lone id or a list of them stands for those devices."""
    return value if isinstance(value, Mapping) or value == "" else {"devices": value}


def _needs(value: object) -> object:
    is_all = isinstance(value, str) and value.strip().lower() == "all"
    return "all" if is_all else quantities.whole(value, 1, MAX_DEVICES)


class Asset(Selection, total=False):
    """Devices of which the attacker needs some number at once."""

    id: Required[Text]
    needs: validators.reader(
        _needs, {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "string"}]}
    )


def _written_hours(value: object) -> list[str]:
    return calendar.write_hours(calendar.read_hours(value))


class Scanners(TypedDict, total=False):
    """How many scans can run at once, and when one may start."""

    count: Required[whole(1, MAX_DEVICES)]
    hours: validators.reader(_written_hours, {"type": ["string", "array"]})


class Responders(Scanners, total=False):
    """How many breaches can be dealt with at once, and when that may start."""

    isolate: Flag


def _pool(keys: Any) -> Any:
    """A lone number is the count."""
    return Annotated[
        section(keys), BeforeValidator(lambda v: v if isinstance(v, Mapping) else {"count": v})
    ]


class LinkSelection(TypedDict):
    """Some links, by the columns of the network's file."""

    where: Where


def _links(value: Any, check_list: Callable[[Any], Any]) -> Any:
    if not isinstance(value, Mapping):
        return check_list(value)
    try:
        return TypeAdapter(section(LinkSelection)).validate_python(value)
    except ValidationError as error:
        raise first_problem(error) from None


class Entry(Selection, total=False):
    """One entry of the script."""

    links: Annotated[list[Edge], WrapValidator(_links)]
    at: Required[Time]
    set: Annotated[section(Changes), BeforeValidator(_fixed_fields)]
    do: choice(Literal["scan", "breach"])


def _or_empty(empty: Callable[[], object]) -> BeforeValidator:
    """A heading with nothing under it, as when its entries are commented out."""
    return BeforeValidator(lambda value: empty() if isinstance(value, str) and not value else value)


class Top(TypedDict, total=False):
    """A scenario for aptabm."""

    name: Text
    time_unit: TimeUnit
    start: validators.reader(lambda value: str(calendar.read_start(value)), {"type": "string"})
    horizon: PositiveTime
    warmup: Time
    replications: whole(1, 10**9)
    seed: whole(0, 2**63 - 1)
    defaults: section(Fields)
    types: Annotated[dict[Text, section(Fields)], _or_empty(dict)]
    devices: Annotated[
        list[Annotated[section(Device), BeforeValidator(as_device)]], WrapValidator(_devices)
    ]
    overrides: Annotated[dict[Text, section(Fields)], _or_empty(dict)]
    network: Annotated[section(Network), BeforeValidator(as_network)]
    scanners: _pool(Scanners)
    responders: _pool(Responders)
    entry: Annotated[section(Selection), BeforeValidator(_as_selection)]
    assets: Annotated[list[section(Asset)], _or_empty(list)]
    defender: _player(Defender)
    attacker: _player(Attacker)
    script: Annotated[list[section(Entry)], _or_empty(list)]
    blotto: section(Rounds)


@cache
def adapter() -> TypeAdapter[Spec]:
    return TypeAdapter(section(Top))


def check(written: Mapping[str, Any], time_unit: float) -> Spec:
    """Check any of a scenario's top-level keys, and turn their times into time units."""
    try:
        return adapter().validate_python(written, context=time_unit)
    except ValidationError as error:
        raise first_problem(error) from None
