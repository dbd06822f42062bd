"""A fingerprint of a scenario's inputs that is the same in every process."""

from __future__ import annotations

import hashlib
import inspect
import sys
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import fields, is_dataclass
from types import CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from aptabm.scenario.scenario import Scenario

_INPUTS = (
    *("name", "time_unit", "horizon", "warmup", "replications", "seed"),
    *("fleet", "links", "defender", "attacker", "script", "blotto"),
    *("habits", "settling_time", "adds_replications"),
)
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "pandas", "networkx", "scipy"}


def digest(scenario: Scenario) -> str:
    return _Fingerprints().of([getattr(scenario, name) for name in _INPUTS]).hex()


class _Fingerprints:
    """Hashes of values by content, never by address."""

    def __init__(self) -> None:
        self.done: dict[int, tuple[object, bytes]] = {}  # holding the object keeps its id unique

    def of(self, value: Any) -> bytes:
        if value is None or isinstance(value, str | bytes | int | float | complex | np.generic):
            return ascii(value.item() if isinstance(value, np.generic) else value).encode() + b","
        if id(value) not in self.done:
            self.done[id(value)] = value, b"cycle"
            hasher = hashlib.sha256()
            for piece in self.pieces(value):
                hasher.update(piece)
            self.done[id(value)] = value, hasher.digest()
        return self.done[id(value)][1]

    def pieces(self, value: Any) -> Iterator[Any]:
        if isinstance(value, np.ndarray):
            yield f"{value.dtype}{value.shape}".encode()
            if not value.dtype.hasobject:
                yield value.tobytes()
            elif set(map(type, items := value.ravel().tolist())) == {str}:
                yield "\0".join(items).encode(errors="surrogatepass")
            else:
                yield self.of(items)
        elif isinstance(value, ModuleType):
            yield value.__name__.encode()
        elif isinstance(value, type):
            yield from self.class_pieces(value)
        elif isinstance(value, FunctionType):
            cells = [_held(cell) for cell in value.__closure__ or ()]
            used = {name: value.__globals__.get(name) for name in value.__code__.co_names}
            # The constants and helpers beside a strategy shape it too; libraries are left out.
            nearby = {
                name: item
                for name, item in used.items()
                if isinstance(item, str | int | float | tuple | list | dict | np.ndarray)
                or (isinstance(item, FunctionType) and item.__module__ == value.__module__)
            }
            yield self.of([value.__code__, value.__defaults__, value.__kwdefaults__, cells, nearby])
        elif isinstance(value, CodeType):
            yield self.of([value.co_code, value.co_consts, value.co_names])
        elif type(value) in (list, tuple):
            yield from map(self.of, value)
        elif isinstance(value, Set):
            yield from sorted(map(self.of, value))
        elif type(value) is dict:
            yield from sorted(self.of(key) + self.of(item) for key, item in value.items())
        elif type(value).__module__.startswith("aptabm.scenario") and is_dataclass(value):
            yield from (self.of(getattr(value, field.name)) for field in fields(value))
        else:
            yield self.of(type(value))
            try:
                state = value.__reduce_ex__(4)
            except Exception:  # whatever cannot be pickled, such as a lock, counts by its class
                state = getattr(value, "__dict__", None)
            if isinstance(state, tuple):
                state = [list(part) if isinstance(part, Iterator) else part for part in state[1:]]
            yield self.of(state)

    def class_pieces(self, kind: type) -> Iterator[bytes]:
        yield kind.__qualname__.encode()
        if kind.__module__.partition(".")[0] in _LIBRARIES:
            return
        for base in kind.__mro__[:-1]:
            with suppress(OSError, TypeError, SyntaxError):
                yield inspect.getsource(base).encode()
            # A class typed into a console has no source, but its code still tells.
            members = {
                name: getattr(member, "__func__", getattr(member, "fget", member))
                for name, member in vars(base).items()
                if isinstance(member, FunctionType) or not name.startswith(("__", "_abc"))
            }
            yield self.of(members)


def _held(cell: Any) -> Any:
    with suppress(ValueError):
        return cell.cell_contents
    return None
