"""Cholesky's method for a symmetric quasi-definite matrix that is made of a few dense blocks."""

from itertools import combinations

import numpy as np
from scipy.linalg import blas, lapack

from aptabm.arrays import Floats

# `blocks[j][i]` ties group i of the unknowns to group j ≤ i. A block that is missing is zero.
Blocks = list[dict[int, Floats]]


class BlockCholesky:
    """Eliminates the `groups` in order, and overwrites the blocks, which are in Fortran order.

    Each group's diagonal block is definite, with the sign given in `signs`.
    """

    def __init__(self, blocks: Blocks, groups: list[slice], signs: list[int]) -> None:
        self._steps = []
        sizes = [np.abs(column[pivot].diagonal()) for pivot, column in enumerate(blocks)]
        for pivot, (column, sign) in enumerate(zip(blocks, signs, strict=True)):
            factor = _definite_factor(column.pop(pivot), sign, sizes[pivot])
            below = [
                (row, blas.dtrsm(1.0, factor, block, side=1, lower=1, trans_a=1, overwrite_b=1))
                for row, block in sorted(column.items())
            ]
            for row, block in below:
                target = blocks[row].get(row)
                blocks[row][row] = blas.dsyrk(-sign, block, 1.0, target, lower=1, overwrite_c=1)
            for (left, right_factor), (row, block) in combinations(below, 2):
                blocks[left][row] = blas.dgemm(
                    -sign, block, right_factor, 1.0, blocks[left].get(row), trans_b=1, overwrite_c=1
                )
            self._steps.append(
                (groups[pivot], sign, factor, [(groups[row], block) for row, block in below])
            )

    def solve(self, values: Floats) -> None:
        """Overwrite a right-hand side with the solution."""
        for pivots, sign, factor, below in self._steps:
            values[pivots] = solved = sign * blas.dtrsv(factor, values[pivots], lower=1)
            for rows, block in below:
                values[rows] -= block @ solved
        for pivots, sign, factor, below in reversed(self._steps):
            known = sum(values[rows] @ block for rows, block in below)
            values[pivots] = blas.dtrsv(factor, values[pivots] - sign * known, lower=1, trans=1)


def _definite_factor(block: Floats, sign: int, sizes: Floats) -> Floats:
    """Near the optimum, rounding can make a block indefinite, so its diagonal is raised a bit.

    The errors are in proportion to `sizes`, the diagonal before any elimination.
    """
    for lift in (1e-14, 1e-12, 1e-10, 1e-8):
        lifted = sign * block
        np.fill_diagonal(lifted, (1 + lift) * lifted.diagonal() + lift * sizes)
        factor, failed = lapack.dpotrf(lifted, lower=1, clean=0, overwrite_a=1)
        if not failed:
            return factor
    raise np.linalg.LinAlgError("The block is not definite.")
