"""Closed forms of Blotto rounds in which neither side changes its chances."""

from aptabm.arrays import Floats, Ints
from aptabm.rules.rounds import RoundObservation
from aptabm.scenario.scenario import Scenario
from aptabm.strategies.allocation import prepare_allocators
from aptabm.strategies.allocation.best_response import mirrored
from aptabm.strategies.allocation.context import SIDES
from aptabm.theory.blotto.game import MEMORY_LIMIT
from aptabm.theory.blotto.scenarios import game_of, rounds_of


def expected_protection(scenario: Scenario) -> float | None:
    """The exact mean of R, if this is a contest and neither side changes its chances."""
    if scenario.blotto is None or scenario.blotto.mode != "contest":
        return None
    marginals = _steady_marginals(scenario)
    return game_of(scenario).expected(*marginals) if marginals else None


def fixed_split(scenario: Scenario) -> tuple[Ints, Ints] | None:
    """The defender's and attacker's CPUs by device, if they are the same in every round."""
    marginals = _steady_marginals(scenario) if scenario.blotto else None
    if marginals is None or any(side.max(axis=1).min() < 1 - 1e-9 for side in marginals):
        return None
    return marginals[0].argmax(axis=1), marginals[1].argmax(axis=1)


def _steady_marginals(scenario: Scenario) -> tuple[Floats, Floats] | None:
    blotto, fleet = rounds_of(scenario), scenario.fleet
    budgets = blotto.defender.cpus, blotto.attacker.cpus
    steady = all(getattr(blotto, side).traits.steady for side in SIDES)
    if not steady or 8 * 4 * len(fleet) * sum(budgets) > MEMORY_LIMIT:
        return None
    defender, attacker = prepare_allocators(scenario).build()
    seen = RoundObservation(
        0, 0.0, fleet.id, fleet.data, *budgets, None, None, scenario.links.pairs
    )
    return defender.marginals(seen), attacker.marginals(mirrored(seen))
