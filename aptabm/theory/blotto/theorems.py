"""Min et al.'s Theorems 1 and 2 with their corollaries, as printed.

They round the continuous game's equilibria, so they give marginals only, and those seldom spend
the budget exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from aptabm.arrays import Floats
from aptabm.theory.blotto.contest import Contest
from aptabm.theory.blotto.product import ProductForm, centred


@dataclass(frozen=True)
class Theorem:
    """What a theorem claims of a contest. It claims nothing if a condition is `unmet`."""

    name: str
    unmet: tuple[str, ...]
    value: float  # the corollary's protection level
    _marginals: Callable[[], tuple[Floats, Floats]]

    @property
    def applies(self) -> bool:
        return not self.unmet

    @cached_property
    def marginals(self) -> tuple[Floats, Floats]:
        """The defender's and the attacker's."""
        return self._marginals()


def theorems(game: Contest) -> tuple[Theorem, Theorem]:
    """Both theorems. Against a stronger attacker, Theorem 2 is read with the roles exchanged.

    Args:
        game: A contest, from the defender's side.

    Example:
        >>> [theorem.value for theorem in theorems(Contest([1] * 5, 20, 15)) if theorem.applies]
        [0.25]
    """
    weaker, stronger = sorted([game.cpus, game.opponent_cpus])
    symmetric = {
        "equal budgets": weaker == stronger,
        "every device to hold less data than the rest together": (
            2 * game.data.max() < game.data.sum()
        ),
    }
    asymmetric = {
        "equal data on all devices": game.data.min() == game.data.max(),
        "the smaller budget to be at least 2/D of the larger": (
            weaker * game.devices >= 2 * stronger
        ),
        # Not printed, but equation (16) divides by zero without it.
        "the larger budget to be at least D/2": 2 * stronger >= game.devices,
    }
    lead = (game.cpus - game.opponent_cpus) / max(stronger, 1)
    return (
        Theorem("Theorem 1", _unmet(symmetric), 0.0, partial(_equation_6, game)),
        Theorem("Theorem 2", _unmet(asymmetric), lead, partial(_equations_12_and_13, game)),
    )


def within_budget(marginals: Floats, cpus: int) -> ProductForm:
    """A strategy that always spends `cpus`, and follows the marginals as nearly as that allows."""
    # A trace of weight on every level up to an even share makes sure that some split exists.
    even = -(-cpus // len(marginals))
    widened = np.pad(marginals, [(0, 0), (0, max(0, even + 1 - marginals.shape[1]))])
    widened[:, : even + 1] += 1e-12
    with np.errstate(divide="ignore"):
        return ProductForm.fitted(centred(np.log(widened), cpus, within=1e-9)[0], cpus)


def _unmet(conditions: dict[str, bool]) -> tuple[str, ...]:
    return tuple(condition for condition, holds in conditions.items() if not holds)


def _equation_6(game: Contest) -> tuple[Floats, Floats]:
    tops = np.floor(2 * game.cpus * game.shares + 1e-9)[:, None]
    marginals = (np.arange(tops.max() + 1) <= tops) / (tops + 1)
    return marginals, marginals


def _equations_12_and_13(game: Contest) -> tuple[Floats, Floats]:
    stronger = max(game.cpus, game.opponent_cpus)
    top = 2 * stronger // game.devices

    def marginals(cpus: int) -> Floats:
        row = np.append(1 - cpus / stronger, np.full(top, cpus / stronger / top))
        return np.tile(row, (game.devices, 1))

    return marginals(game.cpus), marginals(game.opponent_cpus)
