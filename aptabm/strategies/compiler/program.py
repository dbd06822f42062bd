"""A user's timing strategy, translated and wrapped so that a kernel can call it."""

import hashlib
import math
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from types import NoneType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.rules.jit import rarely, rule
from aptabm.rules.observations import ScanSeen, WaitSeen, shown
from aptabm.rules.requests import DO_AIM, Requests
from aptabm.scenario.resolved import LAST_SCAN
from aptabm.scenario.scenario import Scenario
from aptabm.strategies.compiler.arithmetic import number
from aptabm.strategies.compiler.storage import Storage
from aptabm.strategies.compiler.translator import Primitive, Translator
from aptabm.strategies.compiler.values import BOOLS, NOTHING, Fault, Refusal, Value, scalar
from aptabm.strategies.own import MAX_MOVES, PACE_MOVES, UNDECLARED_AIM
from aptabm.strategies.view import REQUESTS, Draws, neighbours

# What each method is shown, and how its answer must compare with 0.
_METHODS: dict[str, tuple[Any, str]] = {
    "next_interval": (ScanSeen, ">"),
    "next_wait": (WaitSeen, ">="),
}
_METHOD = """def {method}(self, seen, draws):
    data, memory = self.data, self.memory[seen.slot // self.width]
    {declared} = 0.0
    {body}
"""
_RETURN = """    if {gap} < self.shortest:
        rarely()
        if is_stuck(self, seen): {stuck}
    return {gap} if {gap} < 1e300 else math.inf
"""


class CompiledPlayer(NamedTuple):
    """What a kernel holds. Each translation adds its methods in a subclass."""

    data: Floats
    memory: Floats  # by replication
    width: int  # devices in a replication
    requests: Requests
    shortest: float  # gaps that stay below it would never reach the horizon
    short_gaps: Floats  # by slot: how many such gaps there have been, and since when

    def on_breach(self, seen: Any, draws: Any) -> None:
        pass


@dataclass(frozen=True)
class Translation:
    source: str
    data: Floats
    memory: Floats  # as each replication starts
    faults: list[str]  # what each `Fault` means, and at which of the user's lines
    couples: bool  # whether it keeps a memory or makes requests

    def player(
        self, scenario: Scenario, rows: Ints, count: int, requests: Requests
    ) -> CompiledPlayer:
        """For `count` replications of these rows."""
        short_gaps = np.zeros((count, len(rows), 2))
        if self.source.startswith("def next_wait"):  # an attacker who waits for scans cannot stall
            short_gaps[:, scenario.conditions.sees[rows] < LAST_SCAN, 0] = -math.inf
        memory, shortest = np.tile(self.memory, (count, 1)), 10 * scenario.horizon / MAX_MOVES
        return player_class(self.source)(
            self.data, memory, len(rows), requests, shortest, short_gaps.reshape(-1, 2)
        )


def translate(strategy: Any, method: str, scenario: Scenario) -> Translation:
    """Raises `Refusal`, with the user's line, unless the result would be exactly Python's."""
    copies: dict[int, Any] = {}
    strategy = deepcopy(strategy, copies)
    storage = Storage(scenario.fleet.id, set(map(id, copies.values())))
    kind, sign = _METHODS[method]
    seen, draws = _seen(kind, scenario), _draws()
    knowledge = None

    def write(name: str, on_return: Any) -> tuple[str, Value]:
        writer.location, writer.lines = f"{type(strategy).__name__}.{name}", []
        function = writer.attribute(Value("object", strategy), name)
        result = writer.call(function, seen, draws, on_return=on_return)
        declared, body = " = ".join(sorted(writer.declared)), "\n    ".join(writer.lines)
        return _METHOD.format(method=name, declared=declared, body=body), result

    try:
        # A later line may set what an earlier one reads, so repeat until nothing new is learnt.
        while knowledge != storage.knowledge():
            knowledge, writer = storage.knowledge(), Translator(method, storage)
            source, gap = write(method, partial(_check_move, sign))
            stuck = writer.fault("its gaps are so short that the run would never finish")
            source += _RETURN.format(gap=gap, stuck=stuck)
            if kind is WaitSeen and hasattr(strategy, "on_breach"):
                source += write("on_breach", lambda *_: NOTHING)[0]
        player_class(source)  # Python limits how deeply blocks may nest
    except Exception as error:
        cause = error if isinstance(error, Refusal) else "this does not compile"
        raise Refusal(f"{writer.location}: {cause}") from error
    data, memory = storage.lay_out()
    return Translation(
        source, data, memory, writer.faults, len(memory) > 1 or ".requests" in source
    )


@cache
def player_class(source: str) -> Any:
    """Its name is a hash of the source, and names its kernels in the cache on disk."""
    name = f"Own{hashlib.sha256(source.encode()).hexdigest()[:20]}"
    members = {"__module__": __name__, "__slots__": ()}
    exec(source, _GLOBALS, members)
    # Numba's cache finds the class by this name. Two threads must end up with the same one.
    return globals().setdefault(name, type(name, (CompiledPlayer,), members))


@rule
def is_stuck(player: CompiledPlayer, seen: Any) -> bool:
    """Count a very short gap. True if the last `PACE_MOVES` of them took hardly any time."""
    count, since = player.short_gaps[seen.slot, 0] + 1, player.short_gaps[seen.slot, 1]
    if count < PACE_MOVES:
        player.short_gaps[seen.slot, 0] = count
        return False
    player.short_gaps[seen.slot, 0], player.short_gaps[seen.slot, 1] = 0, seen.now
    return seen.now - since < PACE_MOVES * player.shortest


_GLOBALS = {"math": math, "np": np, "Fault": Fault, "is_stuck": is_stuck, "rarely": rarely}
_GLOBALS["__name__"] = __name__


def _check_move(sign: str, writer: Translator, gap: Value) -> Value:
    if gap.types & BOOLS:
        raise Refusal("this may return True or False, which is no move")
    gap = number(writer, gap)
    writer.stop_if(f"not {gap} {sign} 0", "it returns a move that cannot be played")
    return gap


def _seen(kind: Any, scenario: Scenario) -> Value:
    """The `seen` that a user's method gets, in terms of the kernel's `ScanSeen` or `WaitSeen`."""
    fleet, row = scenario.fleet, scalar("float(seen.row)", {int})
    linked = cache(lambda: neighbours(scenario.links, len(fleet)))
    # Views, which no strategy holds, so that their regions can have types of their own.
    types, amounts = fleet.type.view(), fleet.data.view()

    def field(name: str, writer: Translator) -> Value:
        return writer.let(f"1.0 * seen.{name}", {kind.__annotations__[name]})

    def column(values: Any, holds: type, writer: Translator) -> Value:
        region = writer.constant(values).known
        return writer.let(region.at(f"data[{region.slot}] + {row}"), {holds})

    def near(writer: Translator) -> Value:
        rows, bounds = (writer.constant(each).known for each in linked())
        rows.source, rows.types = (), {str}  # a tuple in Python. An id's code is its row
        start, stop = (bounds.at(f"data[{bounds.slot}] + {row} + {n}") for n in (0, 1))
        parts = f"data[{rows.slot}] + {start}", f"{stop} - {start}"
        return Value("array", rows, tuple(writer.let(part, {int}) for part in parts))

    def request(order: int, writer: Translator, device: Value, /) -> Value:
        if device.kind != "scalar" or device.types - {str, NoneType}:
            raise Refusal("a request takes a device's id")
        if order == DO_AIM and not scenario.attacker.traits.aims:
            raise Refusal(UNDECLARED_AIM)
        count = writer.constant(len(fleet))
        writer.stop_if(f"({device} < 0) | ({device} >= {count})", "there is no such device")
        writer.lines.append(f"self.requests.add(int({device}), {order})")
        return NOTHING

    attributes: dict[str, Any] = {name: partial(field, name) for name in shown(kind)}
    for name, order in REQUESTS[kind].items():
        attributes[name] = partial(Translator.constant, thing=Primitive(partial(request, order)))
    attributes["device"] = lambda writer: writer.let(row.code, {str})
    attributes["type"] = partial(column, types, str)
    attributes["data"] = partial(column, amounts, float)
    return Value("object", Primitive(attributes | {"neighbours": near}))


def _draws() -> Value:
    def take(name: str, writer: Translator) -> Value:
        return writer.let(f"draws.{name}()", {float})

    stream = SimpleNamespace(**{name: Primitive(partial(take, name)) for name in Draws.__slots__})
    return Value("object", Draws(stream))
