"""Pert, Pareto, percentiles, files of samples and SciPy's distributions, from reading to theory."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import aptabm
from aptabm.errors import InputError, Invalid
from aptabm.scenario.distributions import Distributions
from aptabm.scenario.syntax.notation import read_distribution
from aptabm.theory.distributions.laws import Law
from aptabm.theory.game.deterrence import break_even
from aptabm.theory.game.weighting import View, prelec

PERT = {"pert": {"low": 0.2, "mode": 0.5, "high": 3.2}}, stats.beta(1.4, 4.6, 0.2, 3)
PARETO = {"pareto": {"shape": 3.5, "minimum": 0.4}}, stats.pareto(3.5, scale=0.4)
ENDLESS = {"pareto": {"shape": 0.6, "minimum": 0.1}}, stats.pareto(0.6, scale=0.1)
FISK = stats.fisk(4, scale=0.7), stats.fisk(4, scale=0.7)
STEPS = (
    {"quantiles": {"values": [0.5, 1, 3], "probs": [0, 0.5, 1]}},
    stats.rv_histogram(([1, 1], [0.5, 1, 3]), density=False),
)


def column(written):
    return Distributions.of([read_distribution(written, 86_400)])


def one_device(**defaults):
    return aptabm.Scenario(devices=1, defaults=defaults)


@pytest.mark.parametrize(("written", "law"), [PERT, PARETO, FISK, STEPS])
def test_moments_and_ends(written, law):
    found = column(written)
    assert found.mean[0] == pytest.approx(law.mean(), rel=1e-4)
    assert found.biased_mean[0] == pytest.approx(law.moment(2) / law.mean(), rel=1e-4)
    assert (found.shortest[0], found.longest[0]) == pytest.approx(law.support())


@pytest.mark.parametrize("law", [stats.lognorm(2), stats.expon(), stats.truncnorm(-1, 2, 1)])
def test_a_scipy_table_is_as_exact_as_the_docs_say(law):
    times = law.ppf(np.linspace(0.0001, 0.9999, 5001))
    table = Law.of(column(law)).take(np.zeros(len(times), int))
    np.testing.assert_allclose(table.below(times)[0], law.cdf(times), atol=1e-5)
    assert table.mean[0] == pytest.approx(law.mean(), rel=2e-4)


def test_a_discrete_scipy_distribution_keeps_its_outcomes():
    table = read_distribution(stats.binom(3, 0.5, loc=1), 1)
    assert table.values == (1, 2, 3, 4)
    assert table.probs == pytest.approx([1 / 8, 3 / 8, 3 / 8, 1 / 8])


def test_a_lognormal_by_its_percentiles():
    found = read_distribution({"lognormal": {"p5": "2h", "p95": "2d"}}, 3600)
    assert stats.lognorm(found.second, scale=found.first).ppf([0.05, 0.95]) == pytest.approx(
        [2, 48]
    )


@pytest.mark.parametrize(("written", "law"), [PERT, PARETO, FISK, STEPS])
def test_gaps_and_random_phases_follow_their_law(written, law):
    scenario = aptabm.Scenario(
        devices=3000,
        defaults={"scan_interval": written, "attack_wait": "never", "attack_duration": 0},
        defender={"phase": "random"},
        horizon=12,
        replications=1,
    )
    scans = aptabm.run(scenario, engine="compiled").events.groupby("device", observed=True)["time"]
    first, gaps = scans.nth(0), scans.diff()[scans.cumcount() == 1]
    assert stats.kstest(gaps, law.cdf).pvalue > 1e-5
    times = np.linspace(0, 12, 6001)
    steady = integrate.cumulative_trapezoid(law.sf(times), times, initial=0) / law.mean()
    assert stats.kstest(first, lambda time: np.interp(time, times, steady)).pvalue > 1e-5


def test_both_engines_draw_alike_and_a_script_can_switch():
    scenario = aptabm.Scenario(
        devices=2,
        defaults={"scan_interval": PERT[0], "attack_wait": ENDLESS[0], "attack_duration": FISK[0]},
        defender={"phase": "random"},
        script=[{"at": 20, "set": {"scan_interval": FISK[0], "attack_duration": PERT[0]}}],
        horizon=60,
        replications=1,
    )
    simpy, compiled = (aptabm.run(scenario, engine=name).events for name in ("simpy", "compiled"))
    assert (simpy["event"] == "breach").any()
    pd.testing.assert_frame_equal(simpy, compiled)


@pytest.mark.parametrize("alpha", [1, 0.6])
@pytest.mark.parametrize(("written", "law"), [PERT, PARETO, ENDLESS, FISK, STEPS])
def test_a_subjective_loss_and_its_break_even(written, law, alpha):
    def weighted(time):
        return prelec(law.cdf(time), alpha)

    loss = integrate.quad(weighted, law.support()[0], 2, points=[1])[0] / 2
    belief = View(alpha).belief(column(written))
    assert belief.loss(np.array([2.0]))[0] == pytest.approx(loss, rel=2e-4)
    assert break_even(belief, np.array([loss]))[0] == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize(
    "defaults",
    [
        {"scan_interval": PERT[0], "attack_wait": FISK[0], "attack_duration": ENDLESS[0]},
        {"scan_interval": 0.3, "attack_wait": PARETO[0], "attack_duration": 0.1},
        {"scan_interval": 1, "attack_duration": PERT[0], "detection": 0.5},
    ],
)
def test_runs_agree_with_the_closed_forms(defaults):
    sees = "evictions" if defaults["scan_interval"] == 0.3 else "every_scan"
    scenario = one_device(**defaults).replace(horizon=20_000, attacker={"sees": sees})
    held = aptabm.run(scenario, engine="compiled").estimates["time_compromised"]
    assert abs(held.mean - held.theory) < 2.5 * held.reach < 0.03 * held.theory


@pytest.mark.parametrize("field", ["scan_interval", "attack_wait", "attack_duration"])
def test_an_infinite_mean_is_not_never(field):
    scenario = one_device(**{"attack_duration": 0.05, field: ENDLESS[0]})
    assert 0 < scenario.horizon < np.inf and scenario.fleet.max_interval[0] < np.inf
    result = aptabm.run(scenario.replace(horizon=50, replications=40), engine="compiled")
    held = result.estimates["time_compromised"]
    assert 0 < held.ci_low < held.mean < held.ci_high <= 1


def test_a_saved_scenario_needs_neither_the_file_nor_scipy(tmp_path):
    (tmp_path / "log.csv").write_text("Incidents\n\nCase;Dwell (hours)\na;1,5\nb;\nc;2d\nd;1,5\n")
    samples = "{samples: {file: log.csv, column: Dwell (hours)}}"
    (tmp_path / "fleet.csv").write_text(
        f'id,attack_duration\na,"{samples}"\nb,"{{pareto: {{shape: 2, minimum: 1h}}}}"\n'
        'c,"{pert: {low: 0, mode: 1h, high: 1d}}"\nd,"{lognormal: {p5: 1h, p95: 4h}}"\n'
    )
    (tmp_path / "s.yaml").write_text("time_unit: 1h\ndevices: fleet.csv\n")
    settings = {"defaults.attack_wait": samples, "defaults.scan_interval": FISK[0]}
    scenario = aptabm.load(tmp_path / "s.yaml", settings)
    assert scenario.fleet.attack_duration.mean[:3] == pytest.approx([17, 2, 28 / 6])
    saved = scenario.save(tmp_path / "saved")
    (tmp_path / "log.csv").unlink()
    assert aptabm.load(saved).digest == scenario.digest


def test_a_frame_can_hold_scipy_distributions():
    frame = pd.DataFrame({"id": ["a"], "attack_duration": [FISK[0]]})
    assert aptabm.Scenario(devices=frame).fleet.attack_duration[0] == column(FISK[0])[0]


def test_money_has_no_unit_of_time():
    money = read_distribution({"pert": {"low": 0, "mode": 2e5, "high": 2e6}}, None)
    assert money.values == (0, 2e5, 2e6)
    for written in "never", {"pareto": {"shape": 2, "minimum": "1h"}}, {"samples": ["3d"]}:
        with pytest.raises(Invalid, match="expected a number"):
            read_distribution(written, None)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"pert": {"low": 1, "mode": 5, "high": 3}}, "mode: must lie between"),
        ({"lognormal": {"p5": 3, "p95": 1}}, "cannot be greater"),
        ({"lognormal": {"p5": 3, "sigma": 1}}, "It takes p5 and p95"),
        ({"quantiles": {"values": [1, 2], "probs": [0.5, 0.5]}}, "rise from 0 to 1"),
        (stats.norm(1, 1), "negative with a chance of 0.16"),
        (stats.gamma, "each of its parameters"),
        (stats.gamma(-1), "each of its parameters"),
        ({"samples": {"file": "log.csv", "column": "dwel"}}, "Did you mean 'dwell'"),
        ({"samples": {"file": "log.csv", "column": "dwell"}}, "log.csv:3: .*still open"),
        ({"samples": {"file": "log.csv", "column": "blank"}}, "has 0 values"),
        ({"samples": {"file": "none.csv", "column": "dwell"}}, "none.csv"),
    ],
)
def test_bad_distributions_are_refused(written, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_text("dwell,blank\n1d,\n>30d,\n")
    with pytest.raises(InputError, match=message):
        one_device(attack_duration=written)
