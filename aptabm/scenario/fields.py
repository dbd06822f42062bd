"""The fields of a device. The schema, the file readers and the engines all follow from these."""

from dataclasses import dataclass, field, fields
from typing import Any, Generic, Literal, NamedTuple, TypeVar

Quantity = Literal[
    "random_time", "random_number", "time", "positive_time", "calendar", "chance", "size", "number"
]


class Field(NamedTuple):
    quantity: Quantity
    meaning: str
    default: float | None = None  # a time's is in days. None leaves it to `resolving/fleet.py`
    can_change: bool = False  # during a run
    in_rules: bool = True  # whether a device's record holds it
    stream: int = 0  # sets a random field's draws apart from those of every other


def declare(*declaration: Any, **options: Any) -> Any:
    return field(metadata={"field": Field(*declaration, **options)})


# How a distribution, a length of time and a number are held: as columns, or on one device.
Random = TypeVar("Random")
Time = TypeVar("Time")
Number = TypeVar("Number")


@dataclass(frozen=True, eq=False, kw_only=True)
class Fields(Generic[Random, Time, Number]):
    scan_interval: Random = declare(
        "random_time", "The time between scans.", 1, can_change=True, stream=0
    )
    attack_wait: Random = declare(
        "random_time", "How long the attacker waits before a launch.", 0, can_change=True, stream=1
    )
    attack_duration: Random = declare(
        "random_time", "How long an attack takes to become a breach.", can_change=True, stream=2
    )
    detection: Number = declare(
        "chance", "The chance that a scan restores a held device.", 1, can_change=True
    )
    early_detection: Number = declare(
        "chance", "The chance that a scan ends an unfinished attack.", can_change=True
    )
    scan_downtime: Time = declare(
        "time", "How long a scan takes the device offline.", 0, can_change=True
    )
    restore_downtime: Random = declare(
        "random_time", "The further time offline after a breach.", 0, can_change=True, stream=5
    )
    scan_duration: Random = declare(
        "random_time", "The time from a scan's start to its verdict.", 0, can_change=True, stream=6
    )
    scan_at: Time = declare(
        "calendar", "Times of the week in place of scan_interval: Sun 02:00.", 0, can_change=True
    )
    data: Number = declare(
        "size", "The amount or worth of its data, such as 2 TB.", 1, in_rules=False
    )
    breach_cost: Random = declare(
        "random_number", "What each breach or hop costs, in money.", 0, stream=4
    )
    max_interval: Number = declare(
        "positive_time", "The longest scan interval that a choosing defender considers."
    )
    interval_gain: Number = declare(
        "number", "The defender's gain per time unit of scan interval, in shares of a cycle.", 0
    )
    attack_cost: Number = declare("number", "The cost of a launch, in shares of a cycle.", 0)
    scan_price: Number = declare(
        "number", "FlipIt's cost of a scan, in data times time units.", 0, in_rules=False
    )
    launch_price: Number = declare(
        "number", "FlipIt's cost of a launch, in data times time units.", 0
    )


FIELDS: dict[str, Field] = {each.name: each.metadata["field"] for each in fields(Fields)}


def fields_of(*quantities: Quantity) -> tuple[str, ...]:
    return tuple(name for name, each in FIELDS.items() if each.quantity in quantities)


RANDOM_FIELDS = fields_of("random_time", "random_number")
TIME_FIELDS = fields_of("random_time", "time", "positive_time")
CHANGEABLE_FIELDS = tuple(name for name, each in FIELDS.items() if each.can_change)
