"""Where a strategy's values live: `data` for what it only reads, and `memory` for the rest.

No value, size or offset appears in the source, so a new parameter needs no new kernel.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from types import MethodType
from typing import Any

import numpy as np

from aptabm.arrays import Floats, Texts
from aptabm.strategies.compiler.values import (
    ABSENT,
    INTS,
    LARGEST_INT,
    NONE,
    NOTHING,
    SCALARS,
    Refusal,
    Value,
    scalar,
)

MISSING = object()
_KEYED = (dict, defaultdict, Counter, set, frozenset)
_MAX_KEY = 1_000_000


@dataclass(eq=False)
class Region:
    """The floats of one array, list, dict, set or attribute."""

    source: Any
    slot: int  # in `data`: where the floats start
    is_own: bool  # each replication has its own copy
    floats: Any = None  # those of a dict are laid out last, when every text has its code
    types: set[type] = field(default_factory=set)
    shape: tuple[int, ...] = ()
    containers: list[Any] = field(default_factory=list)  # the source, and the lists in it
    key: type | None = None
    is_written: bool = False

    def at(self, position: Any) -> str:
        return f"{'memory' if self.is_written else 'data'}[int({position})]"


class Storage:
    def __init__(self, ids: Texts, own: Collection[int]) -> None:
        self._ids, self._own = ids, own
        self._slots: dict[Any, int] = {}
        self._constants: dict[int, float] = {}
        self._regions: dict[Any, Region] = {}

    @cached_property
    def _texts(self) -> dict[str, int]:
        """The code of each text. An id's is its row."""
        return {text: row for row, text in enumerate(self._ids.tolist())}

    def knowledge(self) -> list[Any]:
        """What is known of the regions so far. More may change the translation of earlier lines."""
        return [(each.is_written, len(each.types)) for each in self._regions.values()]

    def value(self, thing: Any, *key: Any) -> Value:
        """Any Python object, as the translator sees it. `key` says where it was met."""
        if thing is None:
            return NOTHING
        if type(thing) in SCALARS:
            slot = self._slot(key)
            self._constants[slot] = self._float(thing)
            return scalar(f"data[{slot}]", _types([thing]), thing)
        if isinstance(thing, MethodType):
            return Value("object", thing.__func__, (self.value(thing.__self__, *key),))
        if type(thing) in _KEYED:
            return Value("dict", self._region(id(thing), thing, thing))
        if type(thing) not in (np.ndarray, list, tuple):
            return Value("object", thing)
        region = self._region(id(thing), thing, thing)
        if region.floats is None:
            self._fill(region)
        shape = (self.value(size, region, axis) for axis, size in enumerate(region.shape))
        return Value("array", region, (scalar(f"data[{region.slot}]", {int}), *shape))

    def attribute(self, owner: Any, name: str, initial: Any) -> Region:
        region = self._region((id(owner), name), owner, owner)
        if region.floats is None:
            region.floats = [ABSENT if initial is MISSING else self._float(initial)]
            region.types = _types([] if initial is MISSING else [initial])
        return region

    def use_key(self, region: Region, key: type) -> Value:
        """Settle whether a dict's keys are texts or rows. Returns how many there can be."""
        entries = _entries(region.source)
        wanted = {str} if key is str else INTS
        if region.key not in (None, key) or not _types(entries) <= wanted:
            raise Refusal("a dict's or a set's keys must be all texts or all whole numbers")
        if key is int and not all(0 <= each < max(_MAX_KEY, len(self._ids)) for each in entries):
            raise Refusal(f"whole numbers as keys must be from 0 to {_MAX_KEY:,}")
        if not region.key:
            region.key, region.types = key, _types(entries.values())
            region.floats = {self._float(each): self._float(entries[each]) for each in entries}
        count = max(len(self._ids), int(max(region.floats, default=0)) + 1, 256)
        region.shape = (count,)
        return self.value(count, region, "keys")

    def lay_out(self) -> tuple[Floats, Floats]:
        """`data`, and `memory` as it starts."""
        header = np.zeros(len(self._slots))
        header[list(self._constants)] = list(self._constants.values())
        parts: tuple[list[Any], list[Any]] = [header], []
        for region in self._regions.values():
            floats = [] if region.floats is None else region.floats
            if region.key:
                floats = np.full(len(self._texts) if region.key is str else region.shape, ABSENT)
                floats[list(map(int, region.floats))] = list(region.floats.values())
            header[region.slot] = sum(map(len, parts[region.is_written]))
            parts[region.is_written].append(floats)
        # A loop reads its first item before it knows that there is one.
        return np.concatenate([*parts[0], [0.0]]), np.concatenate([*parts[1], [0.0]])

    def is_shared(self, region: Region) -> bool:
        """Whether its values can also be reached in another way, which a copy would hide."""
        if isinstance(region.source, np.ndarray):
            others = (each.source for each in self._regions.values() if each is not region)
            arrays = (each for each in others if isinstance(each, np.ndarray))
            return any(np.may_share_memory(region.source, each) for each in arrays)
        counts = Counter(id(part) for each in self._regions.values() for part in each.containers)
        return any(counts[id(part)] > 1 for part in region.containers)

    def _slot(self, key: Any) -> int:
        return self._slots.setdefault(key, len(self._slots))

    def _region(self, key: Any, source: Any, owner: Any) -> Region:
        if key not in self._regions:
            self._regions[key] = Region(source, self._slot(key), id(owner) in self._own)
        return self._regions[key]

    def _fill(self, region: Region) -> None:
        source = region.source
        if isinstance(source, np.ndarray):
            region.shape, region.is_own = source.shape, region.is_own and source.flags.writeable
            if not source.ndim or (source.dtype.type not in SCALARS and source.dtype != object):
                raise Refusal(f"arrays must hold float64, int64, bool or text, not {source.dtype}")
            if source.dtype.kind not in "OU":
                region.floats, region.types = source.astype(float).ravel(), {source.dtype.type}
                if source.dtype.kind == "i":
                    self._float(int(abs(region.floats).max(initial=0)))
                return
            cells = list(source.flat)
        else:
            cells = [source]
            while cells and all(type(cell) in (list, tuple) for cell in cells):
                if len(set(map(len, cells))) > 1:
                    raise Refusal("the lists in a list must be equally long")
                region.shape += (len(cells[0]),)
                region.containers += cells
                cells = [item for cell in cells for item in cell]
            region.is_own = all(type(p) is list and id(p) in self._own for p in region.containers)
        region.floats, region.types = [self._float(cell) for cell in cells], _types(cells)

    def _float(self, thing: Any) -> float:
        if type(thing) not in SCALARS:
            raise Refusal(f"only numbers and texts can be stored here, not {type(thing).__name__}")
        if isinstance(thing, str):
            if thing.endswith("\0"):  # which NumPy's own texts drop
                raise Refusal("a text cannot end in a null character")
            return self._texts.setdefault(thing, len(self._texts))
        if type(thing) in INTS and not -LARGEST_INT < thing < LARGEST_INT:
            raise Refusal("whole numbers must stay below 2**53")
        return NONE if thing is None else float(thing)


def _types(things: Any) -> set[type]:
    return {str if kind is np.str_ else kind for kind in set(map(type, things))}


def _entries(source: Any) -> dict[Any, Any]:
    return source if isinstance(source, dict) else dict.fromkeys(source, True)
