"""Find the rows that hold a value, in time proportional to their number."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property

import numpy as np

from aptabm.arrays import Ints, Texts


class RowsByNumber:
    """The rows of a column of whole numbers below `count`, by their number."""

    def __init__(self, numbers: Ints, count: int) -> None:
        self._order = np.argsort(numbers, kind="stable")
        self._starts = np.append(0, np.bincount(numbers, minlength=count).cumsum())

    def rows(self, numbers: Iterable[int]) -> Ints:
        parts = [self._order[self._starts[each] : self._starts[each + 1]] for each in numbers]
        return np.sort(np.concatenate(parts))

    def size(self, numbers: Iterable[int]) -> int:
        return sum(self._starts[each + 1] - self._starts[each] for each in numbers)


class Index:
    """Numbers the cells of a column of text. Those with the same `key` share a number."""

    def __init__(self, cells: Texts, key: Callable[[str], Hashable]) -> None:
        self._cells = cells
        self.by_key: dict[Hashable, int] = {}
        self.by_cell = {
            cell: self.by_key.setdefault(key(cell), len(self.by_key))
            for cell in dict.fromkeys(cells.tolist())
        }

    @cached_property
    def by_row(self) -> Ints:
        return np.fromiter(map(self.by_cell.__getitem__, self._cells), np.intp, len(self._cells))

    @cached_property
    def groups(self) -> RowsByNumber:
        return RowsByNumber(self.by_row, len(self.by_key))
