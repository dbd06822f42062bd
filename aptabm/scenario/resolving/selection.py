"""Select devices by `devices`, `type` or `where`, and links by their ends or their columns.

A script may hold a selection for each device, so each takes time only for the rows that it finds.
"""

import re
from collections.abc import Hashable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cached_property, reduce

import numpy as np

from aptabm.arrays import Ints, Texts
from aptabm.errors import Invalid, hint, shown, under
from aptabm.io.document import NUMBER
from aptabm.io.table import find, fold
from aptabm.scenario.resolving.network import Wiring
from aptabm.scenario.syntax.schema import SELECTORS, Spec
from aptabm.scenario.tables.index import Index, RowsByNumber

Condition = tuple[Index, list[int]]  # a column, and the numbers of the cells that will do

_PADDED = re.compile(r"0\d")  # 007 is a name, not a number
_YES, _NO = {"yes", "true", "y"}, {"no", "false", "n"}


class Selector:
    def __init__(self, wiring: Wiring) -> None:
        self.roster, self._links, self._wiring = wiring.roster, wiring.links, wiring
        self._indexes: dict[tuple[str, str], Index] = {}

    def devices(self, selection: Spec) -> Ints:
        """Ascending rows of the fleet, and never none. With no selector, all of them."""
        if "devices" in selection:
            if other := next((key for key in ("type", "where") if key in selection), None):
                raise Invalid(f"select with `devices` or with `{other}`, not both.")
            if not selection["devices"]:
                raise Invalid("names no device.", "devices")
            rows: set[int] = set()
            for place, device in enumerate(selection["devices"]):
                with under("devices", place):
                    rows.update(self.roster.select(device))
            return np.array(sorted(rows), np.int64)

        conditions, types = [], self.roster.types
        if (kind := selection.get("type")) is not None:
            if fold(kind) not in types.by_key:
                advice = hint(kind, types.by_cell)
                raise Invalid(f"no device has the type {shown(kind)}.{advice}", "type")
            conditions.append((types, [types.by_key[fold(kind)]]))
        if "where" in selection:
            with under("where"):
                conditions += self._conditions(selection["where"], self.roster.labels, "device")
                return _meeting(conditions, "device")
        return _meeting(conditions, "device") if conditions else np.arange(len(self.roster))

    def links(self, step: Spec) -> Ints:
        """Ascending rows of the links that a step of the script names, and never none.

        It lists them, or has `where` for their own columns, or names devices to take all of theirs.
        """
        if "links" in step and step.keys() & SELECTORS.keys():
            raise Invalid("select with `links` or in another way, not both.")
        if isinstance(written := step.get("links"), dict):
            with under("links"):
                return self.links(written)
        found = []
        if written is not None:
            found.append(np.unique([self._listed(*each) for each in enumerate(written)]))
        if ends := {key: value for key, value in step.items() if key in ("devices", "type")}:
            found.append(np.unique(self._by_end.rows(self.devices(ends)) // 2))
        if "where" in step:  # parallel links are one, which matches if any of them does
            with under("where"):
                conditions = self._conditions(step["where"], self._wiring.listed_columns, "link")
                listed = self._wiring.listed or self._links
                rows = self._rows_of(listed.take(_meeting(conditions, "link")).pairs)
            found.append(np.unique(rows[rows >= 0]))
        rows = reduce(np.intersect1d, found) if found else np.arange(len(self._links))
        if not len(rows):
            raise Invalid("selects no link.")
        return rows

    def _conditions(self, where: Spec, columns: Mapping[str, Texts], noun: str) -> list[Condition]:
        if not where:
            raise Invalid("names no column.")
        conditions = []
        for written, values in where.items():
            if (heading := find(written, columns)) is None:
                listed = (
                    f" The columns are {', '.join(columns)}." if columns else " There are none."
                )
                raise Invalid(f"unknown column.{hint(written, columns) or listed}", written)
            if (noun, heading) not in self._indexes:
                self._indexes[noun, heading] = Index(columns[heading], _meaning)
            index, numbers = self._indexes[noun, heading], set[int]()
            for value in values:
                if not (keys := [key for key in _synonyms(value) if key in index.by_key]):
                    some = ", ".join(map(shown, list(index.by_cell)[:8]))
                    advice = hint(value, index.by_cell) or f" The column has {some}."
                    raise Invalid(f"no {noun} has {shown(value)}.{advice}", written)
                numbers.update(index.by_key[key] for key in keys)
            if not numbers:
                raise Invalid("lists no value.", written)
            conditions.append((index, list(numbers)))
        return conditions

    def _listed(self, place: int, pair: tuple[str, ...]) -> int:
        with under("links", place):
            if len(pair) > 2:
                raise Invalid("takes two devices. The rate goes in `set`.")
            if (row := self._rows_of(np.array([[*map(self.roster.row, pair)]]))[0]) < 0:
                raise Invalid(
                    f"no link leads from {shown(pair[0])} to {shown(pair[1])}. To open one later, "
                    "write it in the network with a `hop_rate` of 0."
                )
        return row

    def _rows_of(self, pairs: Ints) -> Ints:
        """The link between each pair of devices, or -1."""
        keys, (known, rows) = self._keys(pairs), self._by_key
        places = known.searchsorted(keys)
        return np.where(known[places] == keys, rows[places], -1)

    def _keys(self, pairs: Ints) -> Ints:
        low, high = (pairs if self._links.directed else np.sort(pairs)).T
        return low * len(self.roster) + high

    @cached_property
    def _by_key(self) -> tuple[Ints, Ints]:
        """The links' keys in order, with a last that is greater than any, and their rows."""
        keys = np.append(self._keys(self._links.pairs), len(self.roster) ** 2)
        return keys[order := np.argsort(keys)], order

    @cached_property
    def _by_end(self) -> RowsByNumber:
        return RowsByNumber(self._links.pairs.ravel(), len(self.roster))


def _meeting(conditions: list[Condition], noun: str) -> Ints:
    """The rows that meet all conditions, sought among those that meet the rarest."""
    (index, numbers), *others = sorted(conditions, key=lambda each: each[0].groups.size(each[1]))
    rows = index.groups.rows(numbers)
    for index, numbers in others:
        rows = rows[np.isin(index.by_row[rows], numbers)]
    if not len(rows):
        raise Invalid(f"no {noun} meets all of these conditions at once.")
    return rows


def _meaning(cell: str) -> Hashable:
    """A cell as a number, exactly, or else as text without its case."""
    if NUMBER.fullmatch(text := fold(cell)) and not _PADDED.match(text):
        with suppress(ArithmeticError):  # its exponent is too large
            return Decimal(text)
    return text


def _synonyms(value: str) -> set[Hashable]:
    """The meanings that a value matches. Spreadsheets spell yes and no in many ways."""
    meaning = _meaning(value)
    return {*_YES, 1} if meaning in _YES else {*_NO, 0, ""} if meaning in _NO else {meaning}
