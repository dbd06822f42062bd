"""`check_strategy`: the contract that every strategy keeps, built in or not."""

import inspect
import pickle
import random
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from aptabm.engine.setup import Batch
from aptabm.errors import InputError, StrategyError, near_match
from aptabm.rules.outcome import MAX_EVENTS
from aptabm.scenario.registry import BUILT_IN, METHODS, traits_of
from aptabm.scenario.scenario import Scenario, Source, as_scenario
from aptabm.studies.conformance.trials import trials
from aptabm.studies.execution import Job

_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_USE_DRAWS = "Take every random number from `draws`."


def check_strategy(
    strategy: Any,
    role: str | None = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    scenarios: Iterable[Source] | None = None,
) -> list[str]:
    """Raise `StrategyError` unless a strategy plays legally, reproducibly and without leaks.

    Args:
        strategy: A class, an object or a name.
        role: `defender`, `attacker` or `allocator`. By default, each one that it can play.
        parameters: The strategy's own, as a scenario would write them.
        scenarios: To try it on, in place of the varied ones that come with aptabm.

    Returns:
        A line for each trial that it passed.

    Example:
        >>> aptabm.check_strategy("greedy", "defender")
    """
    player = {"strategy": strategy, **(parameters or {})}
    own = None if scenarios is None else [as_scenario(each) for each in scenarios]
    passed = []
    for each_role in _roles(strategy, role):
        traits = traits_of(each_role, strategy)
        for scenario in trials(each_role, traits.sees) if own is None else own:
            for part, played in _with_player(scenario, each_role, player):
                trial = f"as {part} in {scenario.name!r}"
                try:
                    _check(played, traits.own or strategy, parameters or {})
                except StrategyError as error:
                    raise StrategyError(f"{error} It was playing {trial}.") from error
                passed.append(trial)
    if not passed:
        raise InputError("No scenario has a part for this strategy. An allocator needs `blotto`.")
    return passed


def _roles(strategy: Any, role: str | None) -> list[str]:
    if role is not None and role not in METHODS:
        hint = near_match(str(role), METHODS)
        raise InputError(f"role must be defender, attacker or allocator, not {role!r}.{hint}")
    roles = [
        each
        for each, method in METHODS.items()
        if role in (None, each)
        and ((traits := traits_of(each, strategy)).is_built_in or hasattr(traits.own, method))
    ]
    if not roles:
        methods = METHODS[role] if role else " or ".join(METHODS.values())
        known = [name for names in BUILT_IN.values() for name in names]
        hint = near_match(strategy, known) if isinstance(strategy, str) and not role else ""
        raise InputError(f"{strategy!r} is not a strategy with the method {methods}.{hint}")
    return roles


def _with_player(
    scenario: Scenario, role: str, player: dict[str, Any]
) -> Iterator[tuple[str, Scenario]]:
    """The scenario with the strategy in each part that it can take, and that part's name."""
    blotto = scenario.blotto
    if role == "allocator" and blotto:
        for side in ("defender", "attacker"):
            settings = {f"blotto.{side}": {"cpus": getattr(blotto, side).cpus, **player}}
            yield f"the {side}'s allocator", scenario.with_settings(settings)
    elif role != "allocator" and not (blotto and blotto.mode == "contest"):
        usual = {key: getattr(getattr(scenario, role), key) for key in ("phase", "sees")}
        kept = {key: value for key, value in usual.items() if value}
        yield f"the {role}", scenario.replace(**{role: kept | player})


def _check(scenario: Scenario, strategy: Any, parameters: Mapping[str, Any]) -> None:
    """Play two replications, then again in the other order, as other workers might."""
    kind = strategy if inspect.isclass(strategy) else type(strategy)
    name = strategy if isinstance(strategy, str) else kind.__name__
    generators, shared = _global_generators(), _class_state(kind)
    job = Job(scenario, "simpy")
    forwards = [_play(job, replication) for replication in (0, 1)]
    for module, state in _global_generators().items():
        if state != generators[module]:
            raise StrategyError(f"{name} uses the global generator of `{module}`. {_USE_DRAWS}")

    job = Job(scenario, "simpy")
    if forwards[::-1] != [_play(job, replication) for replication in (1, 0)]:
        changed = [key for key, state in _class_state(kind).items() if state != shared.get(key)]
        cause = (
            f"It keeps state between replications, in the class attribute `{changed[0]}`. "
            "Set that in `__init__`."
            if changed
            else "It reads a clock or a generator of its own, or keeps state outside its object. "
            f"{_USE_DRAWS}"
        )
        raise StrategyError(f"{name} played one seed in two ways. {cause}")

    made = strategy(**parameters) if inspect.isclass(strategy) else strategy
    for key, value in getattr(made, "__dict__", {}).items():
        if isinstance(value, _GENERATORS):
            cause = "which would give every replication the same numbers"
            raise StrategyError(f"{name} holds a generator, `{key}`, {cause}. {_USE_DRAWS}")


def _play(job: Job, replication: int) -> list[Any]:
    """Everything that happened in a replication."""
    only = range(replication, replication + 1)
    (outcome,), _ = job.run_batch(Batch(only, 0, len(job.scenario.fleet), True, MAX_EVENTS))
    splits = [np.array(column).tolist() for column in outcome.rounds or ()]
    return [outcome.tallies.tolist(), [block.tolist() for block in outcome.events or ()], splits]


def _global_generators() -> dict[str, bytes]:
    states = {"random": random.getstate(), "numpy.random": np.random.get_state()}  # noqa: NPY002
    return {module: pickle.dumps(state) for module, state in states.items()}


def _class_state(kind: type) -> dict[str, str]:
    members = inspect.getmembers(kind)
    return {key: repr(value) for key, value in members if not key.startswith("__")}
