"""From a scenario's strategy names and parameters to strategies that are ready to play."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

from aptabm.errors import Invalid, near_match
from aptabm.scenario.scenario import Scenario
from aptabm.strategies import plugins
from aptabm.strategies.allocation import (
    best_response,
    equilibrium,
    fixed,
    greedy,
    hedge,
    phc,
    proportional,
    random,
    theorem,
)
from aptabm.strategies.allocation.seat import SIDES, Maker, Match, Seat
from aptabm.theory.blotto import Equilibrium
from aptabm.theory.blotto.scenarios import equilibrium_of

# Each takes a Seat, and the strategy's parameters by name.
STRATEGIES: dict[str, Callable[..., Maker]] = {
    "fixed": fixed.prepare,
    "proportional": proportional.prepare,
    "random": random.prepare,
    "greedy": greedy.prepare,
    "phc": phc.prepare,
    "hedge": hedge.prepare,
    "best_response": best_response.prepare,
    "equilibrium": equilibrium.prepare,
    "theorem": theorem.prepare,
}
_REACTIVE = ("greedy", "phc", "hedge", "best_response")
# A contest up to this many devices × CPUs gets this many seconds, to show learners their target.
_GLANCE_SIZE, _GLANCE_SECONDS = 200_000, 2.0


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
    seats = [Seat(match, side) for side in SIDES]
    replying = [seat.side for seat in seats if seat.written.strategy == "best_response"]
    if len(replying) == 2:
        message = "only one side can play best_response, as each would wait for the other's plan."
        raise scenario.error(("blotto", "attacker", "strategy"), message)
    # Solving comes last, so that a mistake on the other side is reported at once.
    in_order = sorted(seats, key=lambda seat: seat.written.strategy == "equilibrium")
    makers = {seat.side: _prepare(seat) for seat in in_order}
    solved = match.equilibrium or _glance(match, seats)
    return Allocators(
        makers=(makers["defender"], makers["attacker"]),
        replying=next(iter(replying), None),
        value=solved.value if solved and solved.certified else None,
        notes=match.equilibrium.notes if match.equilibrium else (),
    )


def _prepare(seat: Seat) -> Maker:
    strategy, parameters = seat.written.strategy, seat.written.parameters
    path = ("blotto", seat.side)
    if not (isinstance(strategy, str) and strategy in STRATEGIES):
        return _prepare_own(seat)
    prepare = STRATEGIES[strategy]
    accepted = list(inspect.signature(prepare).parameters)[1:]
    for key in parameters:
        if key not in accepted:
            advice = near_match(key, [*accepted, "cpus", "strategy"]) or _who_takes(key, accepted)
            raise seat.scenario.error((*path, key), f"{strategy} takes no such parameter.{advice}")
    try:
        return prepare(seat, **parameters)
    except Invalid as problem:
        raise seat.scenario.error((*path, *problem.path), problem.cause) from None


def _who_takes(key: str, accepted: list[str]) -> str:
    for name, prepare in STRATEGIES.items():
        if key in list(inspect.signature(prepare).parameters)[1:]:
            return f" It belongs to `strategy: {name}`."
    return f" It takes {', '.join(accepted)}." if accepted else ""


def _prepare_own(seat: Seat) -> Maker:
    strategy, path = seat.written.strategy, ("blotto", seat.side)
    if isinstance(name := strategy, str) and not (strategy := plugins.find(name, "allocate")):
        known = [*STRATEGIES, *plugins.names("allocate")]
        advice = near_match(name, known) or f" Choose from {', '.join(known)}."
        raise seat.scenario.error((*path, "strategy"), f"unknown strategy {name!r}.{advice}")
    made = plugins.instantiate(seat.scenario, path, strategy, seat.written.parameters, "allocate")
    return partial(deepcopy, made)


def _glance(match: Match, seats: list[Seat]) -> Equilibrium | None:
    small = sum(seat.devices * seat.cpus for seat in seats) <= _GLANCE_SIZE
    reactive = any(seat.written.strategy in _REACTIVE for seat in seats)
    if match.blotto.mode == "contest" and small and reactive:
        return equilibrium_of(match.game, min(_GLANCE_SECONDS, match.blotto.time_limit))
    return None
