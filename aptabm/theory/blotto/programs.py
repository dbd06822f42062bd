"""The one place that runs HiGHS: quietly, against a deadline, and listening for Ctrl-C."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import highspy
import numpy as np

from aptabm.arrays import Floats

Entries = tuple[Any, Any, Any]  # rows, columns and values, which broadcast together


class LinearProgram(highspy.Highs):
    """A linear program."""

    def __init__(self, **options: str | float) -> None:
        super().__init__()
        self.silent()
        for name, value in {"threads": 1, "small_matrix_value": 1e-12, **options}.items():
            self.setOptionValue(name, value)
        self.HandleUserInterrupt = True

    def add_rows(self, lower: Floats, upper: Floats, entries: list[Entries]) -> None:
        """Append rows, which `entries` number from 0."""
        blocks = (np.broadcast_arrays(*block) for block in entries)
        rows, columns, values = map(np.concatenate, zip(*blocks, strict=True))
        order = np.argsort(rows, kind="stable")
        starts = np.searchsorted(rows[order], np.arange(len(lower)))
        self.addRows(len(lower), lower, upper, len(values), starts, columns[order], values[order])

    def solve_by(self, deadline: float) -> bool:
        """Whether it has a solution to read by the deadline, a `time.monotonic` value."""
        left = deadline - time.monotonic()
        if left <= 0:
            return False
        self.setOptionValue("time_limit", self.getRunTime() + left)
        # HiGHS swallows a KeyboardInterrupt raised in a callback, so it runs in another thread.
        with ThreadPoolExecutor(1) as worker:
            try:
                worker.submit(self.run).result()
            except BaseException:
                self.cancelSolve()
                raise
        in_time = self.getModelStatus() != highspy.HighsModelStatus.kTimeLimit
        return in_time and self.getSolution().dual_valid
