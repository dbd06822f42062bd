"""`theorem`: the marginals of Min et al.'s Theorem 1 or 2, as nearly as the budget allows."""

from functools import partial

from aptabm.errors import Invalid
from aptabm.strategies.allocation.base import Stationary
from aptabm.strategies.allocation.context import AllocationContext, Maker
from aptabm.theory.blotto import Contest
from aptabm.theory.blotto.theorems import theorems, within_budget


def prepare(context: AllocationContext) -> Maker:
    if context.match.blotto.mode == "race":
        raise Invalid("the theorems are about a contest. In a race, use `equilibrium`.", "strategy")
    context.require_tables(5)
    game = Contest(context.game.data, context.cpus, context.game.opponent_cpus)
    both = theorems(game)
    for theorem in both:
        if theorem.applies:
            return partial(Stationary, within_budget(theorem.marginals[0], game.cpus))
    needs = " ".join(f"{each.name} needs {' and '.join(each.unmet)}." for each in both)
    raise Invalid(f"neither theorem covers this game, so use `equilibrium`. {needs}", "strategy")
