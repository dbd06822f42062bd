"""Tests a Blotto contest's run against the exact expectation of its rounds."""

from statistics import NormalDist
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.engine.rounds import Rounds
from aptabm.rules.rounds import RoundObservation
from aptabm.scenario.scenario import Scenario
from aptabm.strategies.allocation import Allocators, prepare_allocators
from aptabm.studies.run.result import Result
from aptabm.studies.validate.result import FALSE_ALARM, Check, Skip
from aptabm.theory.blotto.scenarios import game_of, rounds_of


def blotto_checks(scenario: Scenario, result: Result) -> tuple[list[Check], list[Skip]]:
    """Test a contest's `result` against what the strategies of `scenario` should earn.

    Each round's expectation follows from both sides' marginals given the rounds before it, so
    learners are covered.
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
        return [], [Skip(None, "protection_level", reason)]

    fleet = scenario.fleet
    labels = [(None, "protection_level"), (None, "data_at_risk")]
    simulated = [result.estimates[metric].mean for _, metric in labels]
    labels += [(device, "defender_utility") for device in fleet.id]
    simulated += result.device_columns["defender_utility"].tolist()
    theory, stderr, largest_step = _replay(scenario, allocators, result.replications)
    z = NormalDist().inv_cdf(1 - FALSE_ALARM / (2 * len(labels)))
    # The second term allows for outcomes so rare that none came up, and none shows in `stderr`.
    allowed = z * stderr + z**2 / 2 * largest_step + 1e-9 * np.maximum(np.abs(theory), 1)
    agrees = np.abs(np.array(simulated) - theory) <= allowed
    rows: Any = zip(
        theory.tolist(), simulated, stderr.tolist(), agrees.tolist(), allowed.tolist(), strict=True
    )
    return [Check(*label, *row) for label, row in zip(labels, rows, strict=True)], []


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
    game, counted = game_of(scenario), _counted_rounds(scenario)
    length = scenario.ticks(rounds_of(scenario).round)
    start, end = scenario.ticks(scenario.warmup), scenario.ticks(scenario.horizon)
    theory, variance, largest_step = np.zeros((3, game.devices + 2))
    for replication in range(replications):
        sides = [_Watched(allocator) for allocator in allocators.build()]
        rounds = Rounds(scenario, sides, replication)
        for number in range(counted.stop):
            rounds.play()
            overlap = min((number + 1) * length, end) - max(number * length, start)
            if overlap <= 0:
                continue
            by_round = (number in counted) / len(counted) / replications
            by_time = overlap / (end - start) / replications
            own, opposed = sides[0].stated, sides[1].stated
            mean = (own * game.gains(opposed, width=own.shape[1])).sum(axis=1)
            margins = game.payoffs(game.rows, *rounds.splits)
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
    return theory, np.sqrt(variance), largest_step


class _Watched:
    """Notes a strategy's marginals just before it moves."""

    def __init__(self, strategy: Any) -> None:
        self._strategy = strategy

    def allocate(self, seen: RoundObservation, draws: np.random.Generator) -> Any:
        self.stated: Floats = np.asarray(self._strategy.marginals(seen), float)
        return self._strategy.allocate(seen, draws)
