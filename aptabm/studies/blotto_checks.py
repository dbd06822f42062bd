"""What theory expects of the Blotto rounds that a scenario's strategies play."""

from __future__ import annotations

from statistics import NormalDist
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.rules.rounds import RoundObservation
from aptabm.scenario.scenario import Scenario
from aptabm.strategies.allocation import Allocators, prepare_allocators
from aptabm.strategies.allocation.best_response import mirrored
from aptabm.strategies.allocation.seat import SIDES
from aptabm.theory.blotto.game import MEMORY_LIMIT
from aptabm.theory.blotto.scenarios import game_of, rounds_of

if TYPE_CHECKING:
    from aptabm.studies.result import Result

# A best response is as steady as the strategy that it faces.
_STEADY = ("fixed", "proportional", "random", "equilibrium", "theorem", "best_response")


class BlottoChecks(NamedTuple):
    """Rows as `validate` reports them. A check of the whole fleet has None as its `device`."""

    checks: list[dict[str, Any]]  # device, metric, theory, simulated, stderr, agrees
    skipped: list[dict[str, Any]]  # device, metric, reason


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


def blotto_checks(
    scenario: Scenario, result: Result | None = None, false_alarm: float = 1e-3
) -> BlottoChecks:
    """Test a contest's `result` (by default a fresh run) against its exact expectation.

    Each round's expectation follows from both sides' marginals given the rounds before it, so
    learners are covered. A correct run fails some check with about the chance `false_alarm`.
    """
    reason = None
    if rounds_of(scenario).mode == "race":
        reason = "a race has no protection level"
    elif not _counted_rounds(scenario):
        reason = "no round starts between the warmup and the horizon"
    else:
        allocators = prepare_allocators(scenario)
        for strategy in allocators.build():
            if not hasattr(strategy, "marginals"):
                reason = f"{type(strategy).__name__} has no marginals(seen) to take expectations of"
    if reason:
        return BlottoChecks([], [{"device": None, "metric": "protection_level", "reason": reason}])
    if result is None:
        from aptabm.studies.run import run

        result = run(scenario)

    fleet = scenario.fleet
    labels = [(None, "protection_level"), (None, "data_at_risk")]
    simulated = [result.estimates[metric].mean for _, metric in labels]
    labels += [(device, "defender_utility") for device in fleet.id]
    simulated += result.device_columns["defender_utility"].tolist()
    theory, stderr, largest_step = _replay(scenario, allocators, result.replications)
    z = NormalDist().inv_cdf(1 - false_alarm / (2 * len(labels)))
    # The second term allows for outcomes so rare that none came up, and none shows in `stderr`.
    allowed = z * stderr + z**2 / 2 * largest_step + 1e-9 * np.maximum(np.abs(theory), 1)
    agrees = np.abs(np.array(simulated) - theory) <= allowed
    keys = "device", "metric", "theory", "simulated", "stderr", "agrees"
    rows = zip(labels, theory.tolist(), simulated, stderr.tolist(), agrees.tolist(), strict=True)
    return BlottoChecks([dict(zip(keys, (*label, *row), strict=True)) for label, *row in rows], [])


def _steady_marginals(scenario: Scenario) -> tuple[Floats, Floats] | None:
    blotto, fleet = rounds_of(scenario), scenario.fleet
    budgets = blotto.defender.cpus, blotto.attacker.cpus
    steady = all(getattr(blotto, side).strategy in _STEADY for side in SIDES)
    if not steady or 8 * 4 * len(fleet) * sum(budgets) > MEMORY_LIMIT:
        return None
    defender, attacker = prepare_allocators(scenario).build()
    seen = RoundObservation(0, 0.0, fleet.id, fleet.data, *budgets, None, None)
    return defender.marginals(seen), attacker.marginals(mirrored(seen))


def _counted_rounds(scenario: Scenario) -> range:
    length = scenario.ticks(rounds_of(scenario).round)
    first, last = (-(-scenario.ticks(end) // length) for end in (scenario.warmup, scenario.horizon))
    return range(first, last)


def _replay(
    scenario: Scenario, allocators: Allocators, replications: int
) -> tuple[Floats, Floats, Floats]:
    """Play the run's rounds again, for R, `data_at_risk` and each device's utility.

    Returns their expectations, their standard errors, and the most that chance can move them in
    one round. Surprises are uncorrelated from round to round, so their squares add up.
    """
    from aptabm.engine.model import FleetModel

    game, counted = game_of(scenario), _counted_rounds(scenario)
    length = scenario.ticks(rounds_of(scenario).round)
    start, end = scenario.ticks(scenario.warmup), scenario.ticks(scenario.horizon)
    theory, variance, largest_step = np.zeros((3, game.devices + 2))
    for replication in range(replications):
        model = FleetModel(scenario, allocators, replication)
        sides = model.defender.strategy, model.attacker.strategy = (
            _Watched(model.defender.strategy),
            _Watched(model.attacker.strategy),
        )
        for number in range(counted.stop):
            model.step()
            overlap = min((number + 1) * length, end) - max(number * length, start)
            if overlap <= 0:
                continue
            by_round = (number in counted) / len(counted) / replications
            by_time = overlap / (end - start) / replications
            own, opposed = sides[0].stated, sides[1].stated
            mean = (own * game.gains(opposed, width=own.shape[1])).sum(axis=1)
            margins = game.payoffs(game.rows, *model.splits)
            surprise = game.shares * margins - mean
            tied = game.shares[margins == 0]
            weights = np.append(
                [by_round, by_time / 2], np.full(game.devices, by_round * game.data.sum())
            )
            theory += weights * np.append([mean.sum(), 1 - mean.sum()], mean)
            variance += (weights * np.append([surprise.sum()] * 2, surprise)) ** 2
            variance[1] += (by_time / 2) ** 2 * (tied @ tied)  # a tie is settled by a coin
            doubt = 2 * game.shares * (own.max(axis=1) * opposed.max(axis=1) < 1)
            largest_step = np.maximum(largest_step, weights * np.append([doubt.sum()] * 2, doubt))
        model.release()
    return theory, np.sqrt(variance), largest_step


class _Watched:
    """Notes a strategy's marginals just before it moves."""

    def __init__(self, strategy: Any) -> None:
        self._strategy = strategy

    def allocate(self, seen: RoundObservation, draws: np.random.Generator) -> Any:
        self.stated: Floats = np.asarray(self._strategy.marginals(seen), float)
        return self._strategy.allocate(seen, draws)
