"""`sensitivity` against exact indices, and against noise."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import aptabm
from aptabm.studies.sensitivity.surface import Surface

MEAN = "defaults.attack_duration.exponential.mean"
VARY = {
    "defaults.scan_interval": "12h:2d",
    MEAN: "{pert: {low: 0.2d, mode: 12h, high: 3.2d}}",
    "defaults.scan_price": (0, 1),  # has no bearing on the data at risk
}


def fleet(mean=1, **keys):
    defaults = {"attack_duration": {"exponential": {"mean": mean}}}
    return aptabm.Scenario(**{"devices": 1, "defaults": defaults, "horizon": 60} | keys)


def exact():
    """The share held is 1 − (1 − e^(−x/z))·z/x. A fine grid gives its indices and percentiles."""
    chances = (np.arange(1000) + 0.5) / 1000
    ratio = (0.5 + 1.5 * chances)[:, None] / stats.beta(1.4, 4.6, 0.2, 3).ppf(chances)
    held = 1 + np.expm1(-ratio) / ratio
    first = np.array([held.mean(axis=1).var(), held.mean(axis=0).var()]) / held.var()
    return [*first, 0], [*(1 - first[::-1]), 0], np.percentile(held, [5, 50, 95])


@pytest.mark.parametrize(("replications", "error"), [(100, 0.01), (2, 0.04)])
def test_indices_and_range_match_the_closed_form(replications, error):
    result = aptabm.sensitivity(fleet(replications=replications), VARY)
    effects, (first, total, percentiles) = result.effects.set_index("key").loc[list(VARY)], exact()
    assert effects["first_order"].tolist() == pytest.approx(first, abs=error)
    assert effects["total"].tolist() == pytest.approx(total, abs=error)
    assert list(result.range.values()) == pytest.approx(percentiles, abs=error / 2)
    assert f"Measure `{MEAN}` next" in result.finding


def test_noise_alone_is_neither_an_effect_nor_a_range():
    scenario = fleet(mean=300, horizon=10, replications=5)  # most points see no breach
    result = aptabm.sensitivity(scenario, {"defaults.scan_price": "0:1"})
    runs = result.table["mean"]
    assert runs.max() > 5 * runs.mean() and not result.effects["total"].any()
    assert list(result.range.values()) == pytest.approx([runs.mean()] * 3, rel=0.01)
    assert "no input has an effect" in result.finding


def test_rare_outbreaks_are_followed_across_magnitudes():
    def risk(points):
        return 1 / (1 + np.exp(4 + points[0] - 0.7 * points[1]))

    points = (stats.qmc.Sobol(3, seed=0).random(4096).T - 0.5) * 12**0.5
    seen = np.random.default_rng(0).binomial(40, risk(points[:, :256])) / 40
    surface = Surface(points[:, :256], seen, seen * (1 - seen) / 39)
    assert surface.matters.tolist() == [True, True, False]
    found, true = (np.percentile(each, [5, 50, 95]) for each in (surface(points)[0], risk(points)))
    assert np.all(np.abs(np.log(found / true)) < [0.7, 0.2, 0.2])


def count_cpus(simulation):
    simulation.record("cpus", simulation.scenario.blotto.defender.cpus)


def test_a_count_takes_whole_numbers_and_a_users_metric_can_be_studied():
    sides = {side: {"cpus": 3, "strategy": "random"} for side in ("defender", "attacker")}
    scenario = aptabm.Scenario(devices=2, horizon=1, replications=2, blotto=sides)
    vary = {"blotto.defender.cpus": "1:5", "blotto.attacker.cpus": stats.randint(1, 4)}
    result = aptabm.sensitivity(scenario, vary, setup=count_cpus, metric="cpus", points=32)
    assert list(result.range.values()) == pytest.approx([1, 3, 5], abs=0.01)
    assert result.effects["total"].tolist() == [1, 0]


def test_the_folder_reopens_and_workers_change_nothing(command):
    fleet(replications=10).save(".")
    options = ["--vary", "defaults.detection=50%:90%", "--vary", f"{MEAN}=6h:2d", "--points", 32]
    code, output, _ = command("sensitivity", "scenario.yaml", *options, "--out", "r", "--workers=1")
    assert code == 0 and "Measure `" in output and Path("r/effects.png").exists()
    summary = json.loads(
        command("sensitivity", "scenario.yaml", *options, "--json", "--workers=2")[1]
    )
    assert aptabm.load_result("r").to_json() == summary
    assert set(summary["range"]) == {"p5", "p50", "p95"}


@pytest.mark.parametrize(
    ("vary", "keywords", "message"),
    [
        ({}, {}, "Vary from 1 to 20 keys"),
        ({MEAN: "1:2:5"}, {}, "without a count"),
        ({MEAN: "2d:1d"}, {}, "cannot be greater"),
        ({MEAN: "1d"}, {}, "Nothing is uncertain"),
        ({"defaults.detection": "1h:2h"}, {}, "without a unit"),
        ({"defaults.detection": stats.expon()}, {}, "at defaults.detection=.*between 0 and 1"),
        ({"defaults.detektion": "0:1"}, {}, "Did you mean 'detection'"),
        ({"defaults.max_interval": "1:2"}, {}, "can change nothing"),
        ({"seed": "1:9"}, {}, "no input of the model"),
        (VARY, {"metric": "risk"}, "no metric 'risk'"),
        (VARY, {"points": 10**6}, "between 32 and 2,048"),
    ],
)
def test_bad_requests_are_refused(vary, keywords, message):
    with pytest.raises(aptabm.InputError, match=message):
        aptabm.sensitivity(fleet(), vary, **keywords)


def test_unwritten_replications_grow_until_an_effect_can_show():
    vary = {"defaults.breach_cost": "1:2"}
    result = aptabm.sensitivity(fleet(mean=300, horizon=10), vary, metric="damage", points=32)
    assert result.to_json()["replications"] > 20 and result.effects.at[0, "total"] == 1
    assert result.range["p95"] / result.range["p5"] == pytest.approx(1.95 / 1.05, rel=0.3)
