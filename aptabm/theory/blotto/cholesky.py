"""Cholesky's method for a symmetric quasi-definite matrix that is made of a few dense blocks."""

from itertools import combinations

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from aptabm.arrays import Floats

# `blocks[j][i]` ties group i of the unknowns to group j ≤ i. A block that is missing is zero.
Blocks = list[dict[int, Floats]]
# Near the optimum, rounding can make a block indefinite, so its diagonal is raised by such a share.
_LIFTS: dict[type, tuple[float, ...]] = {
    np.float32: (2e-7, 2e-6),
    np.float64: (1e-14, 1e-12, 1e-10, 1e-8),
}


class BlockCholesky:
    """Eliminates the `groups` in order, and overwrites the blocks.

    Each group's diagonal block is definite, with the sign given in `signs`.
    """

    def __init__(self, blocks: Blocks, groups: list[slice], signs: list[int], dtype: type) -> None:
        self._steps, self._dtype = [], dtype
        trsm, syrk, gemm, self._trsv = get_blas_funcs(["trsm", "syrk", "gemm", "trsv"], dtype=dtype)
        diagonals = [np.abs(column[pivot].diagonal()) for pivot, column in enumerate(blocks)]
        for pivot, (column, sign) in enumerate(zip(blocks, signs, strict=True)):
            factor = self._factor(column.pop(pivot), sign, diagonals[pivot])
            below = [
                (row, trsm(1.0, factor, column.pop(row), side=1, lower=1, trans_a=1, overwrite_b=1))
                for row in sorted(column)
            ]
            for row, block in below:
                blocks[row][row] = syrk(-sign, block, 1.0, blocks[row][row], lower=1, overwrite_c=1)
            for (left, upper), (row, lower) in combinations(below, 2):
                target = blocks[left].get(row)
                blocks[left][row] = gemm(-sign, lower, upper, 1.0, target, trans_b=1, overwrite_c=1)
            self._steps.append(
                (groups[pivot], sign, factor, [(groups[row], b) for row, b in below])
            )

    def solve(self, right_side: Floats) -> Floats:
        values: Floats = right_side.astype(self._dtype)
        for pivots, sign, factor, below in self._steps:
            values[pivots] = solved = sign * self._trsv(factor, values[pivots], lower=1)
            for rows, block in below:
                values[rows] -= block @ solved
        for pivots, sign, factor, below in reversed(self._steps):
            known = sum(values[rows] @ block for rows, block in below)
            values[pivots] = self._trsv(factor, values[pivots] - sign * known, lower=1, trans=1)
        return values.astype(float)

    def _factor(self, block: Floats, sign: int, first_diagonal: Floats) -> Floats:
        """The rounding errors are in proportion to the diagonal before any elimination."""
        potrf = get_lapack_funcs("potrf", dtype=self._dtype)
        for lift in _LIFTS[self._dtype]:
            lifted = sign * block
            np.fill_diagonal(lifted, (1 + lift) * lifted.diagonal() + lift * first_diagonal)
            factor, failed = potrf(lifted, lower=1, clean=0, overwrite_a=1)
            if not failed:
                return factor
        raise np.linalg.LinAlgError("The block is not definite.")
