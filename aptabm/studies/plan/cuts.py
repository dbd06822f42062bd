"""Which links to close. The best cuts and the best schedule depend on each other."""

from collections.abc import Callable
from typing import Any

import numpy as np

from aptabm.errors import InputError, Invalid, counted
from aptabm.scenario import quantities
from aptabm.scenario.scenario import Scenario
from aptabm.studies.plan.proposals import PRESENT, Method, Proposer
from aptabm.studies.plan.trials import Trials
from aptabm.studies.plan.variants import scheduled, with_cuts
from aptabm.theory.planning.meanfield import Cut, usual_links

# The mean-field model overstates spread. Only with few hops does it see the way in.
_HOP_SHARES = (0.4, 1.0, 0.1, 0.01)


def read_cut(scenario: Scenario, cut: Any) -> int:
    """How many links may be closed."""
    try:
        count = quantities.whole(cut, low=0, high=10**18)
    except Invalid as problem:
        raise InputError(f"cut: {problem.cause}") from None
    if count > (links := np.count_nonzero(usual_links(scenario).hop_rate)):
        raise InputError(
            f"cut: cannot close {counted(count, 'link')}, because the scenario has {links:,} "
            "that the attacker can cross."
        )
    return count


def best_cut(
    whole: Proposer,
    method: Method,
    count: int,
    trials: Trials,
    search: Callable[[Proposer], Method],
) -> tuple[Cut, Proposer, Method]:
    """Up to `count` links, the proposer with them closed, and the schedule that `search` finds.

    Links are chosen under the present spread, under `method`, which is the best with none closed,
    and once more under the best schedule so far.
    """
    source, found = whole.scenario, dict[Cut, tuple[Proposer, Method]]()

    def add_best_under(proposer: Proposer, method: Method) -> None:
        intervals = proposer.intervals(method)
        cuts = list(found)
        for share in _HOP_SHARES:
            cuts += whole.mean_field.best_cuts(whole.rates_of(intervals), count, share)
        cuts, schedule = list(dict.fromkeys(cuts)), scheduled(source, intervals, method.phase)
        cut = cuts[trials.best_of([with_cuts(schedule, each) for each in cuts], False)]
        if cut not in found:
            closed = Proposer(with_cuts(source, cut), whole.budget, whole.today)
            found[cut] = closed, search(closed)

    def leader() -> Cut:
        plans = [proposer.scenario_of(method) for proposer, method in found.values()]
        return list(found)[trials.best_of(plans, False)]

    add_best_under(whole, Method(PRESENT, source.defender.phase))
    add_best_under(whole, method)
    add_best_under(*found[leader()])
    return (cut := leader()), *found[cut]
