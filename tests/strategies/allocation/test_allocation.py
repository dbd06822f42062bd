import itertools
import math
import pickle

import numpy as np
import pytest

from aptabm.errors import InputError, StrategyError
from aptabm.rules.rounds import RoundObservation
from aptabm.scenario.registry import BUILT_IN
from aptabm.scenario.scenario import Scenario
from aptabm.strategies.allocation import prepare_allocators
from aptabm.strategies.allocation.best_response import mirrored
from aptabm.strategies.allocation.phc import Policy


def contest(data, defender, attacker, **keys):
    """Each side is (cpus, strategy), and optionally its parameters."""
    sides = {
        name: {"cpus": side[0], "strategy": side[1], **(side[2] if side[2:] else {})}
        for name, side in (("defender", defender), ("attacker", attacker))
    }
    devices = [{"id": f"d{row}", "data": amount} for row, amount in enumerate(data)]
    return Scenario(devices=devices, blotto=sides, **keys)


def play(scenario, rounds, seed=0, players=None):
    """Yields what the defender saw, and both splits."""
    defender, attacker = players or prepare_allocators(scenario).build()
    draws = np.random.default_rng(seed).spawn(2)
    fleet, blotto, splits = scenario.fleet, scenario.blotto, (None, None)
    budgets = blotto.defender.cpus, blotto.attacker.cpus
    for number in range(rounds):
        seen = RoundObservation(
            number, number, fleet.id, fleet.data, *budgets, *splits, scenario.links.pairs
        )
        splits = (
            np.array(defender.allocate(seen, draws[0])),
            np.array(attacker.allocate(mirrored(seen), draws[1])),
        )
        yield seen, *splits


def protection(scenario, rounds, seed=0):
    data = scenario.fleet.data
    return np.array(
        [np.sign(m - n) @ data / data.sum() for _, m, n in play(scenario, rounds, seed)]
    )


def all_splits(cpus, devices):
    return [s for s in itertools.product(range(cpus + 1), repeat=devices) if sum(s) == cpus]


GAMES = {
    "usual": ([1, 2, 2, 3], 9, 6),
    "no CPUs": ([1, 2, 2], 0, 0),
    "idle attacker": ([1, 2], 7, 0),
    "one device": ([5], 4, 3),
    "empty device, stronger attacker": ([0, 1, 2], 3, 20),
}


@pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
@pytest.mark.parametrize("name", sorted(BUILT_IN["allocator"].keys() - {"theorem"}))
def test_every_split_spends_the_budget_on_either_side(name, game):
    data, cpus, opposed = game
    for names in ((name, "random"), ("phc", name)):
        scenario = contest(data, (cpus, names[0]), (opposed, names[1]))
        players = pickle.loads(pickle.dumps(prepare_allocators(scenario))).build()
        for seen, *splits in play(scenario, 25, players=players):
            for player, view, split in zip(players, (seen, mirrored(seen)), splits, strict=True):
                assert split.sum() == view.cpus and split.min() >= 0
                marginals = player.marginals(view)
                assert np.allclose(marginals.sum(axis=1), 1)
                assert marginals[np.arange(len(data)), split].min() > 0


@pytest.mark.parametrize(
    "side",
    [(8, name) for name in BUILT_IN["allocator"]] + [(8, "greedy", {"spare": "random"})],
    ids=str,
)
def test_splits_follow_the_stated_marginals(side):
    scenario = contest([2, 3, 4], side, (8, "random") if side[1] == "theorem" else (2, "random"))
    players = prepare_allocators(scenario).build()
    surplus, variance = np.zeros((3, 9)), np.zeros((3, 9))
    for seen, split, _ in play(scenario, 1500, players=players):
        chances = players[0].marginals(seen)
        surplus[np.arange(3), split] += 1
        surplus[:, : chances.shape[1]] -= chances
        variance[:, : chances.shape[1]] += np.abs(chances * (1 - chances))
    assert (np.abs(surplus) <= 4.5 * np.sqrt(variance) + 1).all()


def test_asking_for_marginals_changes_no_split():
    scenario = contest([1, 2, 3], (4, "phc"), (5, "hedge"))
    players = prepare_allocators(scenario).build()
    quiet = list(play(scenario, 200))
    for number, (_, *splits) in enumerate(play(scenario, 199, players=players)):
        assert np.array_equal(splits, quiet[number][1:])
        players[0].marginals(quiet[number + 1][0])
        players[1].marginals(mirrored(quiet[number + 1][0]))


def test_fixed_and_proportional_splits():
    fixed = (5, "fixed", {"allocation": {"d2": 4, "d0": 1}})
    _, split, opposed = next(play(contest([1, 2, 7], fixed, (6, "proportional")), 1))
    assert (split.tolist(), opposed.tolist()) == ([1, 0, 4], [1, 1, 4])
    assert next(play(contest([1, 2, 7], (5, "fixed"), (1, "fixed")), 1))[1].tolist() == [2, 2, 1]


def test_greedy_is_a_best_reply_to_the_last_split():
    data = np.array([1, 2, 4, 5])
    choices = np.array(all_splits(6, 4))
    for seen, split, _ in list(play(contest(data, (6, "greedy"), (7, "random")), 40))[1:]:
        best = (np.sign(choices - seen.opponent_split) @ data).max()
        assert np.sign(split - seen.opponent_split) @ data == best


def test_hedge_is_exponential_weights_over_all_splits():
    data = np.array([1, 2, 4])
    scenario = contest(data, (7, "hedge"), (3, "random"))
    players = prepare_allocators(scenario).build()
    everything = np.array(all_splits(7, 3))
    choices = everything[everything.max(axis=1) <= 4]  # one more than the attacker has
    log_weights = np.zeros(len(choices))
    for seen, _, opposed in play(scenario, 60, players=players):
        chances = np.exp(log_weights) / np.exp(log_weights).sum()
        dense = [np.bincount(levels, chances) for levels in choices.T]
        assert np.allclose(players[0].marginals(seen), dense)
        rate = math.sqrt(2 * math.log(len(everything)) / (seen.round + 1))
        log_weights += rate * (np.sign(choices - opposed) @ data) / data.sum()


def test_hedge_survives_weights_beyond_the_range_of_floats():
    scenario = contest([1, 1], (5, "hedge"), (6, "fixed"))
    players = prepare_allocators(scenario).build()
    players[0]._log_weights[:, 4:] = 5000  # both devices want most of the budget
    assert {split.sum() for _, split, _ in play(scenario, 10, players=players)} == {5}


def test_against_best_response_hedge_nears_the_value_and_phc_does_not():
    def late(name, seed):
        scenario = contest([1] * 10, (1000, name), (100, "best_response"))
        return protection(scenario, 350, seed)[200:].mean()

    assert 0.96 <= np.mean([late("hedge", seed) for seed in range(6)]) <= 0.99
    assert np.mean([late("phc", seed) for seed in range(6)]) < 0.8


@pytest.mark.parametrize("step", [0.02, 0.7])
@pytest.mark.parametrize("budgets", [(3, 1), (2, 4)])
def test_the_sparse_phc_table_equals_a_dense_one(budgets, step, monkeypatch):
    data, actions = np.array([1, 2, 4]), all_splits(budgets[0], 3)
    scenario = contest(data, (budgets[0], "phc", {"step": step}), (budgets[1], "random"))
    players = prepare_allocators(scenario).build()
    climbed, best = [], Policy._best  # ties are broken at random, so the dense table is told how
    monkeypatch.setattr(Policy, "_best", lambda *args: climbed.append(best(*args)) or climbed[-1])
    states = [None, *all_splits(budgets[1], 3)]
    quality = {state: np.zeros(len(actions)) for state in states}
    policy = {state: np.full(len(actions), 1 / len(actions)) for state in states}
    state = None
    for seen, _, _ in itertools.islice(play(scenario, 600, players=players), 1, None):
        action, after = actions.index(tuple(seen.last_split)), tuple(seen.opponent_split)
        reward = np.sign(seen.last_split - seen.opponent_split) @ data / data.sum()
        target = reward + 0.9 * quality[after].max()
        quality[state][action] += 0.5 * (target - quality[state][action])
        top = actions.index(climbed[-1])
        assert quality[state][top] == pytest.approx(quality[state].max())
        taken = np.minimum(policy[state], step / (len(actions) - 1))
        policy[state] -= taken
        policy[state][top] += taken.sum()

        sparse = players[0].policies[state]
        shared = sparse.rest / max(sparse.untouched, 1)
        chances = [sparse.chances.get(split, shared) for split in actions]
        assert np.allclose(chances, policy[state], rtol=0, atol=1e-12)
        assert np.allclose([sparse.qualities.get(split, 0) for split in actions], quality[state])
        assert min(chances) >= 0 and sum(chances) == pytest.approx(1)
        state = after


@pytest.mark.parametrize("name", ["phc", "hedge", "greedy"])
def test_learners_play_300_unequal_devices(name):
    scenario = contest(range(1, 301), (1000, name), (1000, "best_response"))
    assert [(m.sum(), n.sum()) for _, m, n in play(scenario, 3)] == [(1000, 1000)] * 3


class AllOn:
    def __init__(self, row=0):
        self.row, self.calls = row, 0

    def allocate(self, seen, draws):
        self.calls += 1
        return [seen.cpus * (row == self.row) for row in range(len(seen.data))]


def test_best_response_learns_the_frequencies_of_a_strategy_without_marginals():
    scenario = contest([1, 1, 1], (2, "best_response"), (6, AllOn, {"row": 1}))
    assert list(play(scenario, 2))[1][1].tolist() == [1, 0, 1]


def test_best_response_checks_a_users_marginals():
    class Boastful(AllOn):
        def marginals(self, seen):
            return [[0.2, 0.2]] * 2

    with pytest.raises(StrategyError, match=r"Boastful\.marginals"):
        next(play(contest([1, 1], (2, Boastful()), (2, "best_response")), 1))


def test_each_replication_gets_its_own_copy_of_a_users_strategy():
    scenario = contest([1, 1], (2, AllOn()), (2, "random"))
    allocators = prepare_allocators(scenario)
    list(play(scenario, 3, players=allocators.build()))
    assert allocators.build()[0].calls == 0


def test_the_value_is_known_once_solved():
    assert prepare_allocators(
        contest([1] * 5, (20, "equilibrium"), (15, "fixed"))
    ).value == pytest.approx(11 / 45)
    assert prepare_allocators(contest([1] * 5, (20, "random"), (15, "fixed"))).value is None


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ((5, "hedg"), "strategy: there is no allocator strategy 'hedg'. Did you mean 'hedge'"),
        ((5, "phc", {"stepp": 1}), "stepp: .* Did you mean 'step'"),
        ((5, "hedge", {"allocation": {}}), "It is for fixed"),
        ((5, "phc", {"learning_rate": 0}), "learning_rate: must be greater than 0"),
        ((5, "phc", {"discount": 2}), "discount: must lie between 0 and 1"),
        ((5, "greedy", {"spare": "odd"}), "spare: expected even or random"),
        ((5, "fixed", {"allocation": {"d0": 4}}), "places 4 CPUs, but must place all .* 5"),
        ((5, "fixed", {"allocation": {"d0": 4.5, "d1": 0.5}}), "d0: expected a whole number"),
        ((5, "fixed", {"allocation": {"d0": 6, "d1": -1}}), "d1: "),
        ((5, "fixed", {"allocation": {"d11": 5}}), "d11: .*Did you mean 'd1'"),
        ((5, "fixed", {"allocation": [2, 3]}), "CPUs by device id"),
        ((5, "theorem"), "Theorem 1 needs equal budgets"),
        ((10**7, "hedge"), "1e\\+14 steps a round"),
        ((10**9, "hedge"), "limit is 4 GB"),
        ((10**9, "equilibrium"), "limit is 4 GB"),
    ],
)
def test_mistakes_are_named(side, message):
    with pytest.raises(InputError, match=f"blotto.defender.*{message}"):
        prepare_allocators(contest([1, 2], side, (3, "random")))


def test_best_response_cannot_face_itself():
    with pytest.raises(InputError, match="only one side"):
        prepare_allocators(contest([1, 2], (3, "best_response"), (3, "best_response")))
