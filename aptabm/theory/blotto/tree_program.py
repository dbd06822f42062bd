"""The game as a linear program over the divisions of a `SplitTree`, and its Newton equations.

The flow formulation of Behnezhad et al. (AAAI 2017) is the case in which the tree is a chain. A
balanced tree needs far fewer constraints, and each ties only a vertex to its parent, so the
equations can be eliminated from the leaves up in dense blocks.
"""

from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from aptabm.arrays import Floats, Ints
from aptabm.theory.blotto.cholesky import BlockCholesky, Blocks
from aptabm.theory.blotto.game import BlottoGame
from aptabm.theory.blotto.interior import NewtonSolver
from aptabm.theory.blotto.trees import SplitTree, TreeForm


class _Entries(NamedTuple):
    """One entry of the constraints for each column of a vertex, all in one group of rows."""

    group: int
    rows: Ints  # counted from the group's first
    values: Floats | float


class TreeProgram:
    """A `SaddleProgram`. Unless `both_exact`, the opponent's budget need only hold on average.

    A device's columns are the chances of its levels, and a fork's those of its divisions. A group
    of rows says that each level of a vertex is as likely in its own columns as in its parent's.

    The unknowns of the Newton equations are the own marginals and the rows' prices. So that one
    vector can hold both, the matrix starts with an empty group for each device.
    """

    def __init__(self, game: BlottoGame, trees: list[SplitTree], both_exact: bool) -> None:
        own, opposed = self._trees = trees
        self._tables = [
            game.shares[row] * game.payoffs(row, own.levels(row)[:, None], opposed.levels(row))
            for row in game.rows
        ]
        self._number_rows(both_exact)
        self.matrix = sparse.hstack([*map(self._columns, self._entries)], format="csc")
        widths = np.array([len(entries[0].rows) for entries in self._entries])
        self.start = 1 / np.repeat(widths, widths)
        self._spans = _slices(widths)
        self._side_spans = self._spans[: own.root + 1], self._spans[own.root + 1 :]
        self._devices = [*zip(self._tables, *self._side_spans, strict=False)]
        self.column_counts = np.add.reduceat(widths, [0, own.root + 1])

    def _number_rows(self, both_exact: bool) -> None:
        """Lay out the groups of rows in the order of elimination, and fill in their entries."""
        own, opposed = self._trees
        self._sizes: list[int] = []
        self._signs: list[int] = []  # of each group's block in the Newton equations

        def new_group(size: int, sign: int) -> int:
            self._sizes.append(size)
            self._signs.append(sign)
            return len(self._sizes) - 1

        for size in own.sizes[: own.devices]:
            new_group(size, 1)
        sums = [] if both_exact else [new_group(1, 1) for _ in range(own.devices)]
        own_links: dict[int, int] = {}
        opposed_links: dict[int, int] = {}
        for siblings in [*own.forks.values(), [own.root]]:
            if both_exact:
                opposed_links |= {each: new_group(opposed.sizes[each], 1) for each in siblings}
            own_links |= {each: new_group(own.sizes[each], -1) for each in siblings}
        self._entries = _exact_entries(own, own_links)
        if both_exact:
            sums.append(opposed_links[own.root])
            self._entries += _exact_entries(opposed, opposed_links)
        else:
            sums.append(new_group(1, 1))
            self._entries += _mean_entries(opposed, sums[:-1], budget=sums[-1])
        self._groups = _slices(self._sizes)
        adds_to_one = np.isin(range(len(self._sizes)), [own_links[own.root], *sums])
        self.totals = np.repeat(1.0 * adds_to_one, self._sizes)
        self.maximisers_rows = np.repeat(self._signs, self._sizes) < 0

    def marginals(self, chances: Floats, side: int) -> Floats:
        """Of the own side (0) or the opponent (1)."""
        tree = self._trees[side]
        marginals = np.zeros((tree.devices, tree.high[: tree.devices].max() + 1))
        for device, span in enumerate(self._side_spans[side][: tree.devices]):
            marginals[device, tree.levels(device)] = chances[span] / chances[span].sum()
        return marginals

    def strategy(self, chances: Floats, side: int) -> TreeForm:
        """Of a side whose budget is exact."""
        tree, spans = self._trees[side], self._side_spans[side]
        return TreeForm(tree, [chances[spans[fork]] for fork in tree.forks])

    def gradient(self, chances: Floats) -> Floats:
        gradient = np.zeros(len(chances))
        for table, own, opposed in self._devices:
            gradient[own], gradient[opposed] = table @ chances[opposed], chances[own] @ table
        return gradient

    def factorise(self, scales: Floats, dtype: type) -> NewtonSolver:
        factors = BlockCholesky(self._newton_blocks(scales), self._groups, self._signs, dtype)
        levels = slice(self._groups[len(self._devices)].start)  # the own marginals

        def solve(forces: Floats, shortfalls: Floats) -> tuple[Floats, Floats]:
            moves = scales * forces
            moves[levels] = 0.0
            unknowns = shortfalls - self.matrix @ moves
            for table, own, opposed in self._devices:
                unknowns[own] = forces[own] + table @ moves[opposed]
            unknowns = factors.solve(unknowns)
            moves = forces - self.matrix.T @ unknowns
            for table, own, opposed in self._devices:
                moves[opposed] += unknowns[own] @ table
            moves *= scales
            moves[levels], unknowns[levels] = unknowns[levels], 0.0
            return moves, unknowns

        return solve

    def _newton_blocks(self, scales: Floats) -> Blocks:
        """What is left once every column but the own levels has been eliminated by its scale."""
        sizes, devices = self._sizes, len(self._devices)
        blocks: Blocks = [{at: np.zeros((size, size)).T} for at, size in enumerate(sizes)]
        for span, entries in zip(self._spans[devices:], self._entries[devices:], strict=True):
            for group, rows, values in entries:
                diagonal = np.einsum("ii->i", blocks[group][group])
                diagonal -= np.bincount(rows, scales[span] * values**2, sizes[group])
            for left, right in combinations(sorted(entries, key=lambda each: each.group), 2):
                height = sizes[right.group]
                places, weights = left.rows * height + right.rows, -left.values * right.values
                block: Any = np.bincount(places, weights * scales[span], sizes[left.group] * height)
                blocks[left.group][right.group] = block.reshape(-1, height).T
        for device, (table, own, opposed) in enumerate(self._devices):
            rooted = table * np.sqrt(-scales[opposed])
            blocks[device][device] = (rooted @ rooted.T + np.diag(1 / scales[own])).T
            blocks[device][self._entries[device][0].group] = np.eye(len(table), order="F")
            for group, _, values in self._entries[self._trees[0].root + 1 + device]:
                block = (table * (values * scales[opposed])).T
                blocks[device][group] = block if sizes[group] > 1 else block.sum(0, keepdims=True)
        return blocks

    def _columns(self, entries: list[_Entries]) -> sparse.csc_array:
        rows = np.column_stack([self._groups[each.group].start + each.rows for each in entries])
        values = np.column_stack([np.full(len(rows), each.values) for each in entries])
        starts = np.arange(0, rows.size + 1, len(entries), dtype=np.int32)
        shape = len(self.totals), len(rows)
        return sparse.csc_array((values.ravel(), rows.astype(np.int32).ravel(), starts), shape)


def _slices(sizes: ArrayLike) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *np.cumsum(sizes).tolist()])]


def _exact_entries(tree: SplitTree, links: dict[int, int]) -> list[list[_Entries]]:
    def entries(vertex: int, levels: Ints, value: float) -> _Entries:
        return _Entries(links[vertex], levels - tree.low[vertex], value)

    columns = [[entries(device, tree.levels(device), 1.0)] for device in range(tree.devices)]
    for fork, children in tree.forks.items():
        signs = [1.0] + [-1.0] * len(children)
        columns.append([*map(entries, (fork, *children), tree.divisions(fork), signs)])
    return columns


def _mean_entries(tree: SplitTree, sums: list[int], budget: int) -> list[list[_Entries]]:
    """Each device's chances add up to 1, and so do the mean shares of the budget."""
    return [
        [_Entries(group, 0 * levels, 1.0), _Entries(budget, 0 * levels, levels / tree.cpus)]
        for group, levels in zip(sums, map(tree.levels, range(tree.devices)), strict=True)
    ]
