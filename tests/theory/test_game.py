"""The timing game against exact reference values, the paper's conditions and brute force."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from aptabm import theory
from aptabm.errors import InputError
from aptabm.scenario.distributions import Distribution, Kind
from aptabm.theory import Game, View, mixed_equilibrium, prelec, pure_equilibria, utilities

CASES = json.loads((Path(__file__).parents[1] / "reference/games.json").read_text())["cases"]
NAMES = ["attack_rate", "defender_eut", "attacker_eut", "defender_pt", "attacker_pt"]
FIG2 = [0.46, 0.5, 0.04]
CONTINUOUS = [
    (Distribution(Kind.EXPONENTIAL, 0.4), stats.expon(scale=0.4)),
    (Distribution(Kind.UNIFORM, 0.2, 0.7), stats.uniform(0.2, 0.5)),
    (Distribution(Kind.GAMMA, 0.5, 0.6), stats.gamma(0.5, scale=0.6)),
    (Distribution(Kind.GAMMA, 30, 0.01), stats.gamma(30, scale=0.01)),
    (Distribution(Kind.WEIBULL, 2.5, 0.4), stats.weibull_min(2.5, scale=0.4)),
    (Distribution(Kind.LOGNORMAL, 0.3, 0.8), stats.lognorm(0.8, scale=0.3)),
]


def cases(kind):
    chosen = [case for case in CASES if case["kind"] == kind]
    arguments = [(case["inputs"], case["expected"]) for case in chosen]
    return pytest.mark.parametrize("given, expected", arguments, ids=[c["id"] for c in chosen])


def game_of(P=None, z=None, G=0, C=0, alpha_A=1, alpha_D=1, M=10, N=10, weighting="outcome", **_):
    duration = Distribution.table(np.arange(len(P)) / (len(P) - 1), P) if z is None else z
    if isinstance(duration, float):
        duration = Distribution.fixed(z)
    return Game(duration, 1.0, G, C, View(alpha_D, weighting, M), View(alpha_A, weighting, N))


def is_listed(game, x, y):
    found = pure_equilibria(game)
    if x == y:
        return any(low - 1e-9 <= x <= high + 1e-9 for low, high in found.truces)
    return any(pair == pytest.approx((x, y)) for pair in found.attacks)


def temptation(game, x, y):
    """The most that either side gains by deviating, by search over a fine grid."""
    grid = np.linspace(0, game.max_interval, 601)
    intervals = np.append(grid[1:], y + np.array([*game.duration.values, 1e-4]))
    intervals = intervals[(intervals > 0) & (intervals <= game.max_interval)]
    here = utilities(game, x, y)
    return max(
        utilities(game, intervals, y).defender_weighted.max() - here.defender_weighted,
        utilities(game, x, grid).attacker_weighted.max() - here.attacker_weighted,
    )


@cases("prelec")
def test_prelec(given, expected):
    assert prelec(given["p"], given["alpha"]) == pytest.approx(expected["w"], abs=1e-9)


def test_rounding_residue_gets_no_weight():
    assert prelec([1 - 0.7 - 0.3, 0.7 + 0.2 + 0.1], 0.1).tolist() == [0, 1]


@cases("pure_utilities")
def test_pure_utilities(given, expected):
    devices = [
        utilities(game_of(**{**given, "P": P, "G": G, "C": C}), x, y)
        for P, G, C, x, y in zip(*(given[key] for key in "PGCxy"), strict=True)
    ]
    total = np.sum(devices, axis=0) / [len(devices), 1, 1, 1, 1]
    assert total == pytest.approx([expected[name] for name in NAMES], abs=1e-9)


@cases("pure_equilibria")
def test_pure_equilibria(given, expected):
    found = pure_equilibria(game_of(**given))
    truces = expected["no_attack_equilibria_x_equals_y_intervals"]
    assert np.ravel(found.attacks) == pytest.approx(np.ravel(expected["attack_equilibria_xy"]))
    assert np.ravel(found.truces) == pytest.approx(np.ravel(truces), abs=1e-9)
    assert bool(found.attacks or found.truces) == expected["has_pure_equilibrium"]


@cases("pure_profile_is_equilibrium")
def test_two_devices(given, expected):
    devices = zip(given["C"], given["x"], given["y"], strict=True)
    listed = all(is_listed(game_of(**{**given, "C": C}), x, y) for C, x, y in devices)
    assert listed == expected["is_equilibrium"]


@cases("threshold")
def test_figure_2_turning_point(given, expected):
    below, above = (game_of(**given, alpha_A=expected["alpha_A"] + step) for step in (-1e-9, 1e-9))
    assert [is_listed(below, 1, 1), is_listed(below, 1, 0)] == [True, False]
    assert [is_listed(above, 1, 1), is_listed(above, 1, 0)] == [False, True]


@cases("mixed_equilibrium")
def test_mixed_equilibrium(given, expected):
    game = game_of(**given)
    found = mixed_equilibrium(game)
    assert found.defender == pytest.approx(expected["p"], abs=1e-9)
    assert found.attacker == pytest.approx(expected["q"], abs=1e-9)
    values = pytest.approx([expected[name] for name in NAMES], abs=1e-9)
    assert list(found.utilities) == values
    assert list(theory.mixed_utilities(game, found.defender, found.attacker)) == values


@cases("mdp_optimum")
def test_long_run_optimum(given, expected):
    found = [theory.best_long_run_utility(game_of(**given), exploration=e) for e in (0, 0.1)]
    assert found == pytest.approx(list(expected.values()), abs=1e-9)


def test_long_run_optimum_in_the_other_dynamic_games():
    case_2 = game_of(FIG2, G=0.6, C=0.62, alpha_A=0.3)
    figure_6 = game_of(z=0.3, G=0.25, C=0.6, alpha_A=0.8, M=2, N=1)
    assert theory.best_long_run_utility(case_2) == pytest.approx(1.6)
    assert theory.best_long_run_utility(figure_6) == pytest.approx(1.125)
    assert theory.best_long_run_utility(figure_6, mixing=10) == pytest.approx(1.2, abs=5e-4)


def test_the_papers_conditions_agree_with_the_general_solver():
    rng = np.random.default_rng(0)
    met = set()
    for _ in range(150):
        G, C, C2 = rng.uniform(0, 1, 3)
        alphas = dict(zip(["alpha_A", "alpha_D"], rng.uniform(0.1, 1, 2), strict=True))
        P2, P3, PL = (rng.dirichlet(np.ones(size)) for size in (3, 4, rng.integers(2, 9)))
        a, d = (prelec(P2, alpha) for alpha in alphas.values())
        A, D = (prelec(P3, alpha) for alpha in alphas.values())
        two, three = a[0] + a[1] / 2, A[0] + 2 * A[1] / 3 + A[2] / 3
        early, late = D[1] + D[2] / 2, D[1] / 2 + D[2]
        general = prelec(PL, alphas["alpha_A"]) @ np.linspace(1, 0, len(PL))
        half, third, attack, truce = (1 / 2, 0), (1 / 3, 0), (1, 0), (1, 1)
        conditions = {
            "I1": (d[1] >= G and a[0] >= C, P2, [half]),
            "I2": (d[1] < G and two > C, P2, [attack]),
            "I3": (two < C, P2, [truce]),
            "I4": (min(1.5 * D[1], early) > G and A[0] > C, P3, [third]),
            "I5": (1.5 * D[1] < G < late and A[0] + A[1] / 2 > C, P3, [(2 / 3, 0)]),
            "I6": (max(early, late) < G and three > C, P3, [attack]),
            "I7": (three < C, P3, [truce]),
            "I8": (d[1] >= G and max(C, C2) <= a[0], P2, [half, half]),
            "I9": (d[1] < G and max(C, C2) <= two, P2, [attack, attack]),
            "I10": (d[1] >= G and two < C and a[0] >= C2, P2, [truce, half]),
            "I11": (d[1] < G and C2 < two < C, P2, [truce, attack]),
            "I12": (min(C, C2) > two, P2, [truce, truce]),
            "(33)": (general < C, PL, [truce]),
        }
        for name, (holds, P, profile) in conditions.items():
            if holds or len(profile) == 1:
                games = (game_of(P, G=G, C=cost, **alphas) for cost in (C, C2))
                listed = all(is_listed(g, *xy) for g, xy in zip(games, profile, strict=False))
                assert listed == holds, name
            if holds:
                met.add(name)
    assert met == set(conditions)


def test_pure_equilibria_match_a_search():
    rng = np.random.default_rng(1)
    for _ in range(40):
        values = np.append(0, rng.uniform(0, 3, 3))
        views = [View(rng.uniform(0.2, 1), rng.choice(["outcome", "cumulative"])) for _ in "DA"]
        duration = Distribution.table(values, rng.dirichlet([3, 1, 1, 1]))
        game = Game(duration, 2.5, rng.uniform(0, 0.4), rng.uniform(0, 1), *views)
        for x in [*values[(values > 0) & (values < 2.5)], 2.5]:
            assert is_listed(game, x, 0) == (temptation(game, x, 0) < 1e-9)
        for t in np.linspace(0.25, 2.5, 6):
            assert is_listed(game, t, t) == (temptation(game, t, t) < 1e-9)


@pytest.mark.parametrize("alpha", [0.15, 0.6, 1])
@pytest.mark.parametrize("duration, reference", CONTINUOUS)
def test_continuous_durations(duration, reference, alpha):
    def loss(x):
        def weighted(t):
            tail = reference.sf(t)
            return np.exp(-((-np.log1p(-tail) if tail < 0.5 else -reference.logcdf(t)) ** alpha))

        return integrate.quad(weighted, 0, x, points=[0.2, 0.3, 0.7], epsabs=1e-9)[0] / x

    game = game_of(z=duration, G=0.5, C=0.45, alpha_A=alpha, alpha_D=alpha)
    assert loss(pure_equilibria(game).deterring_interval) == pytest.approx(0.45, abs=1e-8)

    free = game_of(z=duration, G=0.5, alpha_D=alpha)
    grid = np.geomspace(1e-7, 1, 800)
    worth = utilities(free, grid, 0).defender_weighted
    attacks = pure_equilibria(free).attacks
    assert bool(attacks) == (worth.max() > 1)
    for x, _ in attacks:
        assert utilities(free, x, 0).defender_weighted >= worth.max() - 1e-12


def test_an_interior_optimum_is_found_to_the_stated_tolerance():
    game = game_of(z=Distribution(Kind.UNIFORM, 0.2, 0.7), G=0.3)
    exact = optimize.brentq(lambda x: 0.3 - (1 - 0.04 / x**2), 0.2, 0.7)
    assert pure_equilibria(game).attacks == [(pytest.approx(exact, abs=1e-7), 0)]


@pytest.mark.parametrize("weighting", ["outcome", "cumulative"])
def test_mixed_regret_on_random_and_degenerate_games(weighting):
    rng = np.random.default_rng(2)
    for trial in range(80):
        digits = 1 if trial % 2 else 9
        z, G, C = (float(value) for value in rng.uniform(0, [0.6, 1, 1]).round(digits))
        M, N = (100, 100) if trial < 6 else rng.integers(1, 25, 2)
        alpha_A, alpha_D = rng.choice([0.1, 0.3, 0.8, 1], 2)
        P = rng.dirichlet(np.ones(5))
        game = game_of(P, z if trial % 3 else None, G, C, alpha_A, alpha_D, M, N, weighting)
        found = mixed_equilibrium(game)
        assert found.regret < 1e-9
        assert [found.defender.sum(), found.attacker.sum()] == pytest.approx([1, 1])
        rounded = found.unrounded.rounded_regret if found.unrounded else 2e-9
        assert gain_from_deviating(game, found) < rounded + 1e-12


def gain_from_deviating(game, found):
    p, q = found.defender, found.attacker
    scans = theory.mixed_utilities(game, np.eye(len(p)), q).defender_weighted
    waits = theory.mixed_utilities(game, p, np.eye(len(q))).attacker_weighted
    return max(scans.max() - scans @ p, waits.max() - waits @ q)


def test_a_mixture_that_floats_cannot_hold_says_so():
    game = game_of(z=0.13, G=0.25, C=0.24, alpha_A=0.1, alpha_D=0.1)
    found = mixed_equilibrium(game)
    assert found.unrounded.rounded_regret == pytest.approx(gain_from_deviating(game, found))
    assert found.regret < 1e-9 < 1e-3 < found.unrounded.rounded_regret
    table = utilities(game, found.intervals[:, None], found.waits)
    p, q = found.unrounded.defender, found.unrounded.attacker
    scans = table.defender_weighted @ np.exp(-(q**0.1))
    waits = np.exp(-(p**0.1)) @ table.attacker_weighted
    assert scans[p < np.inf] == pytest.approx(scans.max(), abs=1e-9)
    assert waits[q < np.inf] == pytest.approx(waits.max(), abs=1e-9)


def test_a_mixture_that_floats_can_hold_is_preferred():
    game = game_of(z=0.27, G=0.71, C=0.04, alpha_A=0.1, alpha_D=0.1)
    found = mixed_equilibrium(game)
    assert found.unrounded is None
    assert gain_from_deviating(game, found) < 1e-9


@pytest.mark.parametrize(
    "call",
    [
        lambda: prelec(1.2, 0.5),
        lambda: View(alpha=0),
        lambda: game_of(FIG2, C=-1),
        lambda: utilities(game_of(FIG2), 0, 0),
        lambda: theory.mixed_utilities(game_of(FIG2), [0.5, 0.6], [1, 0]),
        lambda: mixed_equilibrium(game_of(FIG2, M=100_000)),
        lambda: theory.best_long_run_utility(game_of(FIG2), mixing=100),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(InputError):
        call()
