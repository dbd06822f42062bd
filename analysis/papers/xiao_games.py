"""The settings of Xiao et al.'s figures, as scenarios with one device."""

from typing import Any, NamedTuple

import aptabm
from aptabm import theory

ATTACK_RATE, UTILITY_D = "Attack rate R (share of a cycle)", "Defender's utility (per cycle)"
QUANTITIES = {"attack_rate": ATTACK_RATE, "defender_utility": UTILITY_D}
ALPHA_A, ALPHA_D = "Attacker's α (1 is objective)", "Defender's α (1 is objective)"


class Setting(NamedTuple):
    name: str
    duration: Any  # z
    cost: float  # C
    gain: float  # G
    alpha: float  # the attacker's, unless it is varied
    scan_levels: int = 10  # M
    wait_levels: int = 10  # N

    def scenario(
        self,
        defender: dict[str, Any] | None = None,
        attacker: dict[str, Any] | None = None,
        device: dict[str, Any] | None = None,
        **keys: Any,
    ) -> aptabm.Scenario:
        """Both sides play `equilibrium` unless told otherwise."""
        game = {
            "attack_duration": self.duration,
            "attack_cost": self.cost,
            "interval_gain": self.gain,
            "max_interval": 1,
        }
        side = {"strategy": "equilibrium"}
        return aptabm.Scenario(
            devices=1,
            defaults=game | (device or {}),
            defender=defender or side | {"grid": self.scan_levels},
            attacker=attacker or side | {"grid": self.wait_levels, "alpha": self.alpha},
            **keys,
        )

    def game(self, defender_alpha: float = 1.0) -> theory.Game:
        defender = theory.View(defender_alpha, grid=self.scan_levels)
        attacker = theory.View(self.alpha, grid=self.wait_levels)
        return theory.distinct_games(self.scenario().fleet, defender, attacker)[0][0]

    def at(self, alpha: float) -> "Setting":
        return self._replace(alpha=float(alpha))


# The paper gives no M, N or chances of z for its Cases 1 and 2. Case 2 shares Fig. 2's other
# parameters, so it takes those chances. For Case 1 both plain readings of "uniform" are run.
FIGURE_2 = Setting("C = 0.62, G = 0.6", {"levels": [0.46, 0.5, 0.04]}, 0.62, 0.6, 0.3)
FIGURE_3 = Setting("z = 0.2, C = 0.5, G = 0.1", 0.2, 0.5, 0.1, 1.0, 2, 1)
FIGURE_6 = Setting("z = 0.3, C = 0.6, G = 0.25", 0.3, 0.6, 0.25, 0.8, 2, 1)
CASE_1 = Setting("Case 1, z from 0 to 1", {"levels": [1 / 6] * 6}, 0.4, 0.6, 0.8)
CASE_1_SLOW = Setting("Case 1, z from 0.2 to 1", {"levels": [0] + [1 / 5] * 5}, 0.4, 0.6, 0.8)
CASE_2 = FIGURE_2._replace(name="Case 2")
