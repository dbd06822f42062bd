"""`compare`: defenders against attackers, on common random numbers."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import AptabmError
from aptabm.results.ledger import Ledger
from aptabm.results.metrics import METRICS
from aptabm.results.statistics import Moments
from aptabm.studies import workers as pools
from aptabm.studies.answer import Out, destination
from aptabm.studies.closed_forms import beside_theory, closed_forms
from aptabm.studies.compare.pairings import Pairings
from aptabm.studies.compare.result import Comparison, rivalries
from aptabm.studies.execution import Engine, Job, Progress
from aptabm.studies.inputs import Source, as_scenario, hash_of
from aptabm.studies.precision import Precision, check_metric
from aptabm.studies.remarks import assumptions, idle_notes

Pair = tuple[str, str]

_BLOCK = 5_000  # replications of every pairing that are in memory at once


def compare(
    scenario: Source,
    defenders: Any = None,
    attackers: Any = None,
    engine: Engine = "auto",
    workers: int | None = 1,
    *,
    cluster: Any = None,
    precision: Precision | float | str | None = None,
    metric: str | None = None,
    out: Out = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Play every defender against every attacker, and measure how rivals differ.

    Each side is a list of names, classes, objects or mappings such as
    `{"strategy": "q_learning", "discount": 0.5}`; None keeps the scenario's own player.
    The other arguments are those of `sweep`.
    """
    pairings, goal = Pairings(as_scenario(scenario), defenders, attackers), Precision.of(precision)
    check_metric(metric)
    pools.worker_count(workers)
    digest = hash_of("compare", {pair: s.digest for pair, s in pairings.scenarios.items()}, goal)
    folder = destination(out, pairings.base, digest, force)
    jobs = {}
    for pair, each in pairings.scenarios.items():
        with _naming(pair):
            jobs[pair] = Job(each, engine)
    tournament = _Tournament(jobs, rivalries(len(pairings.defenders), len(pairings.attackers)))
    ledgers = tournament.ledgers
    for stage in goal.stages(*ledgers):
        tournament.play(stage, workers, cluster, progress or (lambda _: None))

    estimates = [
        beside_theory(each.estimates(), closed_forms(each.scenario)[0]) for each in ledgers
    ]
    result = Comparison(
        scenario=pairings.base,
        inputs=digest,
        wanted_metric=metric or (None if precision is None else goal.metric),
        assumptions=tuple(_gathered({pair: assumptions(j.scenario) for pair, j in jobs.items()})),
        notes=(*_notes(pairings, jobs), *goal.notes(*ledgers)),
        values=np.array([list(each.values()) for each in estimates], float),
        defenders=tuple(pairings.defenders),
        attackers=tuple(pairings.attackers),
        replications=ledgers[0].replications,
        rates=np.array([_rates(ledger) for ledger in ledgers]),
        gaps=tournament.gaps(),
    )
    if folder:
        result.save(folder, force)
    return result


class _Tournament:
    """Takes all pairings through the same replications together, to subtract like from like."""

    def __init__(self, jobs: Mapping[Pair, Job], rivals: list[tuple[int, int]]) -> None:
        self.jobs = jobs
        self.ledgers = [Ledger(job.scenario, per_device=False) for job in jobs.values()]
        self._gaps = {two: Moments(len(METRICS)) for two in rivals}

    def play(self, stage: range, workers: int | None, cluster: Any, progress: Progress) -> None:
        jobs = self.jobs
        # Processes started for one pairing serve the rest, so it is their sum that must pay.
        seconds = sum(job.seconds_per_replication for job in jobs.values() if not job.suits_threads)
        if workers is None and seconds * len(stage) > pools.TO_START_PROCESSES:
            workers = pools.worker_count(None)
        starts, finished = range(0, len(stage), _BLOCK), 0

        def report(share: float) -> None:
            progress((finished + share) / (len(starts) * len(jobs)))

        for start in starts:
            block, values = stage[start : start + _BLOCK], []
            for (pair, job), ledger in zip(jobs.items(), self.ledgers, strict=True):
                with _naming(pair):
                    outcomes = job.outcomes(block, workers, cluster, progress=report)
                    values.append(np.concatenate([ledger.add(each) for each in outcomes]))
                finished += 1
            for (first, second), gap in self._gaps.items():
                gap.add(values[first] - values[second])

    def gaps(self) -> Floats:
        estimates = [each[:-1] for gap in self._gaps.values() for each in gap.estimates()]
        return np.array(estimates, float).reshape(len(self._gaps), len(METRICS), 4)


@contextmanager
def _naming(pair: Pair) -> Iterator[None]:
    try:
        yield
    except AptabmError as error:
        raise type(error)(f"{pair[0]} against {pair[1]}: {error}") from error


def _rates(ledger: Ledger) -> list[float]:
    """Scans and launches per device and time unit. A contest has neither."""
    scenario = ledger.scenario
    if scenario.blotto and scenario.blotto.mode == "contest":
        return [np.nan, np.nan]
    time = ledger.replications * len(scenario.fleet) * (scenario.horizon - scenario.warmup)
    return [ledger.counts["scans"] / time, ledger.counts["launches"] / time]


def _notes(pairings: Pairings, jobs: Mapping[Pair, Job]) -> list[str]:
    idle = [idle_notes(job.scenario) for job in jobs.values()]
    allocators = {pair: job.players.allocators for pair, job in jobs.items()}
    return [
        *pairings.base.notes,
        *pairings.notes(),
        *(note for note in idle[0] if all(note in notes for notes in idle)),
        *_gathered({pair: each.notes if each else () for pair, each in allocators.items()}),
    ]


def _gathered(sentences: Mapping[Pair, Iterable[str]]) -> Iterator[str]:
    """Each sentence once, with the players that it is true of unless that is all of them."""
    holders: dict[str, list[Pair]] = {}
    for pair, said in sentences.items():
        for sentence in said:
            holders.setdefault(sentence, []).append(pair)
    for sentence, pairs in holders.items():
        limits = [
            f"{side} {' or '.join(names)}"
            for place, side in enumerate(("defender", "attacker"))
            if len(names := dict.fromkeys(pair[place] for pair in pairs))
            < len({pair[place] for pair in sentences})
        ]
        yield f"With {' and '.join(limits)}: {sentence}" if limits else sentence
