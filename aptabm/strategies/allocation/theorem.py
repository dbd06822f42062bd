"""`theorem`: the marginals of Min et al.'s Theorem 1 or 2, as nearly as the budget allows."""

from functools import partial

from aptabm.errors import Invalid
from aptabm.strategies.allocation.base import Stationary
from aptabm.strategies.allocation.seat import Maker, Seat
from aptabm.theory.blotto import Contest
from aptabm.theory.blotto.theorems import theorems, within_budget


def prepare(seat: Seat) -> Maker:
    if seat.match.blotto.mode == "race":
        raise Invalid("the theorems are about a contest. In a race, use `equilibrium`.", "strategy")
    seat.require_tables(5)
    game = Contest(seat.game.data, seat.cpus, seat.game.opponent_cpus)
    both = theorems(game)
    for theorem in both:
        if theorem.applies:
            return partial(Stationary, within_budget(theorem.marginals[0], game.cpus))
    needs = " ".join(f"{each.name} needs {' and '.join(each.unmet)}." for each in both)
    raise Invalid(f"neither theorem covers this game, so use `equilibrium`. {needs}", "strategy")
