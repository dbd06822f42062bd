"""The one place that runs HiGHS: quietly, against a deadline, and listening for Ctrl-C."""

import threading
import time

import highspy


class Program(highspy.Highs):
    """A linear program."""

    def __init__(self, **options: str | float) -> None:
        super().__init__()
        self.silent()
        for name, value in {"small_matrix_value": 1e-12, **options}.items():
            self.setOptionValue(name, value)

    def solve_by(self, deadline: float) -> bool:
        """Whether it has a solution to read by the deadline, a `time.monotonic` value."""
        left = deadline - time.monotonic()
        if left <= 0:
            return False
        self.setOptionValue("time_limit", self.getRunTime() + left)
        self.run()
        return (
            self.getModelStatus() != highspy.HighsModelStatus.kTimeLimit
            and self.getSolution().dual_valid
        )
