"""Every built-in strategy keeps the contract, and each way of breaking it is caught."""

import itertools
import math
import random

import numpy as np
import pytest

from aptabm import InputError, Scenario, StrategyError, check_strategy
from aptabm.scenario.registry import BUILT_IN
from aptabm.studies.conformance.trials import trials

ROLES = ["defender", "attacker", "allocator"]
EVERY_BUILT_IN = [(role, name) for role in BUILT_IN for name in BUILT_IN[role]]


class Player:
    """Plays all three roles, with moves that follow from `level`, between 0 and 1."""

    def level(self, draws):
        return draws.random()

    def next_interval(self, seen, draws):
        return 0.1 + self.level(draws)

    next_wait = next_interval

    def allocate(self, seen, draws):
        return {seen.devices[int(self.level(draws) * len(seen.devices))]: seen.cpus}


@pytest.mark.parametrize(("role", "name"), EVERY_BUILT_IN)
def test_a_built_in_strategy_conforms(role, name):
    # The theorems cover only some games, and the strategy refuses the others.
    scenarios = list(trials(role, None))[:1] if name == "theorem" else None
    assert len(check_strategy(name, role, scenarios=scenarios)) >= 2


def test_a_sound_strategy_is_tried_in_every_role_that_it_can_play():
    parts = {line.split(" in ")[0] for line in check_strategy(Player)}
    assert len(parts) == 4


def faults():
    counter = itertools.count()

    class GlobalPython(Player):
        def level(self, draws):
            return random.random()

    class GlobalNumPy(Player):
        def level(self, draws):
            return np.random.random()  # noqa: NPY002

    class Unseeded(Player):
        def level(self, draws):
            return np.random.default_rng().random()

    class SelfSeeded(Player):
        def __init__(self):
            self.generator = random.Random(1)

        def level(self, draws):
            return self.generator.random()

    class ClassState(Player):
        history = []  # noqa: RUF012

        def level(self, draws):
            self.history.append(0)
            return math.sqrt(len(self.history)) % 1

    class OuterState(Player):
        def level(self, draws):
            return math.sqrt(next(counter)) % 1

    return [
        (GlobalPython, "global generator of `random`"),
        (GlobalNumPy, "global generator of `numpy.random`"),
        (Unseeded, "played one seed in two ways"),
        (SelfSeeded, "holds a generator, `generator`"),
        (ClassState, "class attribute `history`"),
        (OuterState, "keeps state outside its object"),
    ]


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(("strategy", "message"), faults())
def test_a_fault_of_chance_or_state_is_caught(role, strategy, message):
    with pytest.raises(StrategyError, match=f"{strategy.__name__} .*{message}"):
        check_strategy(strategy, role)


class ByData:
    def next_interval(self, seen, draws):
        return 1 / seen.data


class Shadow:
    def next_wait(self, seen, draws):
        return seen.interval / 2


class Rounder:
    def allocate(self, seen, draws):
        return np.round(seen.cpus * seen.data / seen.data.sum())


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (ByData, "device 'alone' at time 0, raised ZeroDivisionError.*linked fleet"),
        (Shadow, "returned nan.*FlipIt"),
        (Rounder, "must spend exactly.*a race"),
    ],
)
def test_a_move_that_only_some_scenarios_make_unplayable_is_caught(strategy, message):
    with pytest.raises(StrategyError, match=message):
        check_strategy(strategy())


def test_parameters_and_scenarios_can_be_given():
    class Steady:
        def __init__(self, gap):
            self.gap = gap

        def next_interval(self, seen, draws):
            return self.gap

    mine = [Scenario(name="mine", devices=1, defaults={"attack_duration": 1})]
    passed = check_strategy(Steady, parameters={"gap": 2}, scenarios=mine)
    assert passed == ["as the defender in 'mine'"]
    with pytest.raises(StrategyError, match="returned -2"):
        check_strategy(Steady, parameters={"gap": -2})
    with pytest.raises(InputError, match="needs `blotto`"):
        check_strategy(Rounder, scenarios=mine)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((object(),), "is not a strategy"),
        (("hedg",), "Did you mean 'hedge'"),
        ((Shadow, "defender"), "method next_interval"),
        ((Shadow, "atacker"), "Did you mean 'attacker'"),
    ],
)
def test_what_is_no_strategy_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        check_strategy(*arguments)
