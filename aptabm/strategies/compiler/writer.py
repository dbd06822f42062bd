"""Collects the lines of a translated method."""

from collections.abc import Iterable
from typing import Any

from aptabm.strategies.compiler.storage import Region, Storage
from aptabm.strategies.compiler.values import ABSENT, Refusal, Value, scalar


class Writer:
    """A loop is translated several times, so a variable's name depends only on its `place`."""

    def __init__(self, method: str, storage: Storage) -> None:
        self.method, self.storage = method, storage
        self.lines: list[str] = []
        self.location = ""  # the user's file and line
        self.place: tuple[Any, ...] = (0,)  # the calls, the statement, and a count within it
        self.declared = {"iterations"}  # set to 0 at the top, or Numba would think them unset
        self.faults: list[str] = []  # what went wrong and where, by the number that is raised
        self._names: dict[Any, str] = {}

    def next_place(self) -> tuple[Any, ...]:
        self.place = (*self.place[:-1], self.place[-1] + 1)
        return self.place

    def name(self, *key: Any) -> str:
        return self._names.setdefault(key or self.next_place(), f"v{len(self._names)}")

    def let(self, code: str, types: Iterable[type]) -> Value:
        """Assign an expression to a new variable."""
        self.lines.append(f"{(name := self.name())} = {code}")
        return scalar(name, types)

    def flag(self, condition: str, types: Iterable[type] = (bool,)) -> Value:
        return self.let(f"1.0 * ({condition})", types)

    def fault(self, cause: str) -> str:
        """A statement that stops the kernel."""
        self.faults.append(f"{self.location}: {cause}")
        return f"raise Fault({self.method!r}, {len(self.faults) - 1})"

    def stop_if(self, condition: str, cause: str) -> None:
        self.lines.append(f"if {condition}: {self.fault(cause)}")

    def constant(self, thing: Any) -> Value:
        return self.storage.value(thing, self.method, self.next_place())

    def read(self, region: Region, position: Any, if_absent: str = "") -> Value:
        value = self.let(region.at(position), region.types)
        if if_absent:
            self.stop_if(f"{value} == {ABSENT}", if_absent)
        return value

    def write(self, region: Region, position: Any, value: Value) -> None:
        if not region.is_own:
            raise Refusal("only the object's own lists, arrays, dicts and attributes can change")
        if self.storage.is_shared(region):
            raise Refusal("this list or array overlaps another, or holds one list twice")
        if value.kind != "scalar":
            raise Refusal(f"only numbers and texts can be stored, not a whole {value.kind}")
        region.is_written = True
        region.types |= value.types
        self.lines.append(f"{region.at(position)} = {value}")
