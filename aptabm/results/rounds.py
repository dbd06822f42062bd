"""What happened in the Blotto rounds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from aptabm.arrays import Flags, Floats, Ints, Texts

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class RoundHistory:
    """The rounds from time 0. A very long run keeps only the earliest."""

    devices: Texts  # ids
    length: float  # of a round, in time units
    protection: Floats | None  # R by round, averaged over replications; None in a race
    defender: Ints  # the first replication's splits: rounds × devices
    attacker: Ints
    value: float | None  # of the game, if a strategy had it solved

    def tied_at(self, times: Floats) -> Flags:
        """Times × devices: whether both sides had as many CPUs there, as far as is kept."""
        tied = np.vstack([self.defender == self.attacker, np.zeros(len(self.devices), bool)])
        return tied[np.searchsorted(self.length * np.arange(1, len(tied)), times, side="right")]

    def protection_frame(self) -> pd.DataFrame:
        import pandas as pd

        protection = np.empty(0) if self.protection is None else self.protection
        rounds = np.arange(len(protection))
        columns = {"round": rounds, "time": rounds * self.length, "protection_level": protection}
        return pd.DataFrame(columns)

    def allocation_frame(self) -> pd.DataFrame:
        import pandas as pd

        rounds = np.repeat(np.arange(len(self.defender)), len(self.devices))
        return pd.DataFrame(
            {
                "round": rounds,
                "time": rounds * self.length,
                "device": np.tile(self.devices, len(self.defender)),
                "defender_cpus": self.defender.ravel(),
                "attacker_cpus": self.attacker.ravel(),
            }
        )
