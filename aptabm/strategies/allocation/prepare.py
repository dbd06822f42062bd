"""From a scenario's strategy names and parameters to strategies that are ready to play."""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

from aptabm.scenario.scenario import Scenario
from aptabm.strategies.allocation.context import SIDES, AllocationContext, Maker, Match
from aptabm.strategies.protocol import prepare
from aptabm.theory.blotto import BlottoEquilibrium
from aptabm.theory.blotto.scenarios import equilibrium_of

# The most devices × CPUs, and seconds, of a contest that is solved only to show its value.
_QUICK_SIZE, _QUICK_SECONDS = 200_000, 2.0


@dataclass(frozen=True)
class Allocators:
    """Both sides' strategies. `value` is the game's, if it was solved."""

    makers: tuple[Maker, Maker]
    replying: str | None  # the side whose maker takes the other's strategy
    value: float | None
    notes: tuple[str, ...]

    def build(self) -> tuple[Any, Any]:
        """A fresh defender and attacker, for one replication."""
        make_defender, make_attacker = self.makers
        if self.replying == "defender":
            attacker = make_attacker()
            return make_defender(attacker), attacker
        defender = make_defender()
        return defender, make_attacker(defender) if self.replying else make_attacker()


def prepare_allocators(scenario: Scenario) -> Allocators:
    """Check both strategies, and do once the work that all replications share."""
    match = Match(scenario)
    contexts = [AllocationContext(match, side) for side in SIDES]
    replying = [context.side for context in contexts if context.written.traits.replies]
    if len(replying) == 2:
        message = "only one side can play best_response, as each would wait for the other's plan."
        raise scenario.error(("blotto", "attacker", "strategy"), message)
    # Solving comes last, so that a mistake on the other side is reported at once.
    in_order = sorted(contexts, key=lambda context: context.written.traits.equilibrium)
    makers = {context.side: _prepare(context) for context in in_order}
    solved = match.equilibrium or _solve_quickly(match, contexts)
    return Allocators(
        makers=(makers["defender"], makers["attacker"]),
        replying=next(iter(replying), None),
        value=solved.value if solved and solved.certified else None,
        notes=match.equilibrium.notes if match.equilibrium else (),
    )


def _prepare(context: AllocationContext) -> Maker:
    made = prepare(context.scenario, f"blotto.{context.side}", context.written, context)
    return made if context.written.traits.is_built_in else partial(deepcopy, made)


def _solve_quickly(match: Match, contexts: list[AllocationContext]) -> BlottoEquilibrium | None:
    """The value is what a learner aims for, so results show it where it is cheap to find."""
    small = sum(context.devices * context.cpus for context in contexts) <= _QUICK_SIZE
    reactive = any(each.written.traits.learns or each.written.traits.replies for each in contexts)
    if match.blotto.mode == "contest" and small and reactive:
        return equilibrium_of(match.game, min(_QUICK_SECONDS, match.blotto.time_limit))
    return None
