"""Other weightings than Prelec's, against sums that share no code with the solvers."""

import math
import pickle
from itertools import pairwise, product

import numpy as np
import pytest
from scipy import integrate, optimize, special

import aptabm
from aptabm import InputError, Scenario, theory
from aptabm.scenario.distributions import Distribution
from aptabm.studies.workers.pool import pack
from aptabm.theory import Game, View
from aptabm.theory.renewal.race import race_tables


def tversky(p, alpha=0.61):
    return p**alpha / (p**alpha + (1 - p) ** alpha) ** (1 / alpha)


def cornered(p):
    return np.interp(p, [0, 0.1, 0.4, 0.8, 1], [0, 0.35, 0.35, 0.6, 1])


def scalar_only(p):
    return 2 * math.pow(p, 2) if p < 0.5 else p


WEIGHTINGS = pytest.mark.parametrize(
    ("keys", "w"),
    [
        ({"alpha": 0.61, "weighting": "tversky_kahneman"}, tversky),
        ({"alpha": 0.28, "weighting": "tversky_kahneman"}, lambda p: tversky(p, 0.28)),
        ({"weighting": cornered}, cornered),
        ({"weighting": scalar_only}, scalar_only),
    ],
)
TIMES, CHANCES = [0.1, 0.45, 0.8], [0.2, 0.5, 0.3]
TABLE = Distribution.table(TIMES, CHANCES)


def steps(w, chances):
    running = np.cumsum([0, *chances])
    return np.array([w(b) - w(a) for a, b in pairwise(running / running[-1])])


def loss(w, x, y=0.0):
    return steps(w, CHANCES) @ [max(x - y - z, 0) / x for z in TIMES]


@WEIGHTINGS
def test_pure_equilibria_of_a_table(keys, w):
    found = []
    for gain, cost in (0.2, 0.0), (0.9, 0.1), (0.9, 0.6):
        game = Game(TABLE, 1, gain, cost, View(**keys), View(**keys))
        best = max(np.arange(1, 201) / 200, key=lambda x: gain * x - loss(w, x))
        pure = theory.pure_equilibria(game)
        assert pure.attacks == ([(best, 0)] if loss(w, best) >= cost else [])
        assert loss(w, pure.deterring_interval) == pytest.approx(cost, abs=1e-9)
        found += pure.attacks
    assert found


@WEIGHTINGS
def test_a_mixed_equilibrium_leaves_no_weighted_gain(keys, w):
    view = View(**keys, grid=5)
    supports = []
    for gain, cost in product([0.3, 0.5, 0.7], loss(w, 1) * np.array([0.5, 0.7, 0.9])):
        mixed = theory.mixed_equilibrium(Game(TABLE, 1, gain, cost, view, view))
        xs, ys, p, q = mixed.intervals, mixed.waits, mixed.defender, mixed.attacker
        held = np.array([[loss(w, x, y) for y in ys] for x in xs])
        defender = gain * xs - held @ steps(w, q)
        attacker = steps(w, p[::-1])[::-1] @ (held - cost * (ys < xs[:, None]))
        assert defender @ p == pytest.approx(defender.max(), abs=1e-7)
        assert attacker @ q == pytest.approx(attacker.max(), abs=1e-7)
        supports.append(min((p > 0).sum(), (q > 0).sum()))
    assert max(supports) > 1


@WEIGHTINGS
@pytest.mark.parametrize(
    ("written", "cdf"),
    [
        ({"exponential": {"mean": 0.5}}, lambda t: -math.expm1(-2 * t)),
        ({"lognormal": {"median": 0.3, "sigma": 1}}, lambda t: special.ndtr(math.log(t / 0.3))),
    ],
)
def test_continuous_durations(keys, w, written, cdf):
    def held(x):
        return integrate.quad(lambda t: w(cdf(t)), 0, x, epsabs=1e-7, epsrel=0, limit=200)[0] / x

    fields = {"attack_duration": written, "attack_cost": 0.02, "interval_gain": 0.1}
    scenario = Scenario(devices=1, defaults=fields, attacker=keys, defender=keys)
    (game,), _ = theory.distinct_games(scenario.fleet, scenario.defender, scenario.attacker)
    assert theory.utilities(game, 0.9, 0).attacker_weighted == pytest.approx(
        held(0.9) - 1.02, abs=5e-6
    )
    for cost in 0.02, 0.5:
        fleet = scenario.with_settings({"defaults.attack_cost": cost}).fleet
        (deterring,) = theory.deterring_intervals(fleet, scenario.attacker)
        assert held(deterring) == pytest.approx(cost, abs=5e-6)


@WEIGHTINGS
def test_the_reply_to_a_drawn_interval_and_the_optimum(keys, w):
    xs, chances = [0.2, 0.5, 1.0], [0.6, 0.3, 0.1]

    def gain(y):
        gains = [(loss(w, x, y) - 0.08) * (y < x) for x in xs]
        return steps(w, chances[::-1]) @ gains[::-1]

    fields = {"attack_duration": TABLE, "scan_interval": Distribution.table(xs, chances)}
    scenario = Scenario(devices=1, defaults=fields | {"attack_cost": 0.08}, attacker=keys)
    (wait,) = theory.subjective_waits(
        scenario.fleet, scenario.attacker, scenario.fleet.scan_interval
    )
    assert gain(wait) == pytest.approx(max(gain(y) for y in np.arange(11) / 10))

    # With two levels the best policy is one of three cycles. The attacker answers the last scan.
    cost = loss(w, 0.75)
    game = Game(TABLE, 1, 0.3, cost, View(grid=2), View(**keys))
    cycles = [1.15, 1.3 - loss(float, 1), (1.3 + 1.15 - loss(float, 0.5)) / 2]
    assert theory.best_long_run_utility(game) == pytest.approx(max(cycles))


@WEIGHTINGS
def test_players_closed_forms_and_races_follow_the_weighting(keys, w):
    edge = optimize.brentq(lambda x: loss(w, x) - 0.2, 0.1, 50)
    devices = [{"id": str(by), "scan_interval": edge * by} for by in (0.99, 1.01)]
    fields = {"attack_duration": TABLE, "attack_cost": 0.2}
    scenario = Scenario(devices=devices, defaults=fields, attacker=keys, horizon=50 * edge)
    result = aptabm.run(scenario.replace(replications=2), engine="simpy")
    assert (result.devices["time_compromised"] > 0).tolist() == [False, True]
    attacked = loss(float, edge * 1.01)
    assert result.metrics.loc["time_compromised", "theory"] == pytest.approx(attacked / 2)
    sides = {"defender": {"cpus": 1}, "attacker": {"cpus": 1}}
    race = scenario.replace(blotto={"mode": "race", **sides})
    assert race_tables(race, np.arange(2), 1, 1)[:, 1, 1] == pytest.approx([0, attacked])


def test_prelec_as_a_function_is_prelec():
    own = View(weighting=lambda p: math.exp(-((-math.log(p)) ** 0.6)))  # undefined at 0
    assert own.weigh(CHANCES) == pytest.approx(View(0.6, "cumulative").weigh(CHANCES))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"weighting": "tversky_kahneman", "alpha": 0.27}, "`alpha` of at least 0.28"),
        ({"weighting": lambda p: tversky(p, 0.25)}, "falls near"),
        ({"weighting": lambda p: 0.1 + 0.9 * p}, r"w\(0\) = 0, not 0.1"),
        ({"weighting": lambda p: p / 2}, r"w\(1\) = 1, not 0.5"),
        ({"weighting": lambda p: float(p > 0.3)}, "jumps near 0.3"),
        ({"weighting": lambda p: math.nan}, "not a number"),
        ({"weighting": lambda p, alpha: p}, "must take one chance"),
        ({"weighting": "tversky"}, "tversky_kahneman"),
    ],
)
def test_a_weighting_that_is_none_is_refused(keys, message):
    with pytest.raises(InputError, match=f"attacker.*{message}"):
        Scenario(devices=1, defaults={"attack_duration": 1}, attacker=keys)
    with pytest.raises(InputError, match=message):
        View(**keys)


def powered(power, name="subjective-attacker"):
    return aptabm.load(name, {"attacker": {"weighting": lambda p: p**power}})


def test_a_function_counts_in_the_digest_and_travels_to_workers():
    assert powered(0.5).digest == powered(0.5).digest != powered(2).digest
    again = pickle.loads(pack(powered(0.5)))
    assert again.attacker.weighting(0.25) == 0.5


@pytest.mark.parametrize("name", ["subjective-attacker", "blotto-race"])
def test_a_folder_reopens_without_the_function_but_does_not_run(tmp_path, name):
    solution = aptabm.solve(powered(0.5, name))
    again = aptabm.load_result(solution.save(tmp_path / "out"))
    assert again.to_json() == solution.to_json() and again.details == solution.details
    with pytest.raises(InputError, match="function <lambda> was not saved"):
        aptabm.run(again.scenario)
