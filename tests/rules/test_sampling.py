"""The samplers against SciPy's distribution functions."""

import numpy as np
import pytest
from scipy import stats

import aptabm


def scan_gaps(distribution, count=40_000):
    defaults = {"scan_interval": distribution, "attack_wait": "never", "attack_duration": 0}
    scenario = aptabm.Scenario(devices=1, defaults=defaults, replications=1)
    horizon = count * scenario.fleet.scan_interval.mean[0]
    return np.diff(aptabm.run(scenario.replace(horizon=horizon)).events["time"], prepend=0)


@pytest.mark.parametrize(
    ("distribution", "law"),
    [
        ({"exponential": {"mean": 2}}, stats.expon(scale=2)),
        ({"uniform": {"low": 1, "high": 4}}, stats.uniform(1, 3)),
        ({"gamma": {"shape": 0.5, "scale": 2}}, stats.gamma(0.5, scale=2)),
        ({"gamma": {"shape": 1, "scale": 2}}, stats.gamma(1, scale=2)),
        ({"gamma": {"shape": 30, "scale": 0.1}}, stats.gamma(30, scale=0.1)),
        ({"weibull": {"shape": 0.7, "scale": 2}}, stats.weibull_min(0.7, scale=2)),
        ({"lognormal": {"median": 2, "sigma": 1.2}}, stats.lognorm(1.2, scale=2)),
    ],
)
def test_continuous_draws_follow_their_law_and_are_uncorrelated(distribution, law):
    ranks = law.cdf(scan_gaps(distribution))
    assert stats.kstest(ranks, "uniform").pvalue > 1e-5
    assert abs(np.corrcoef(ranks[1:], ranks[:-1])[0, 1]) < 4.5 / np.sqrt(len(ranks))


@pytest.mark.parametrize(
    ("distribution", "chances"),
    [
        ({"discrete": {"values": [3, 1, 2], "probs": [0.7, 0.01, 0.29]}}, [0.01, 0.29, 0.7]),
        ({"samples": [1, 2, 2, 3, 4, 5, 5, 5]}, np.array([1, 2, 1, 1, 3]) / 8),
    ],
)
def test_tables_are_drawn_in_proportion(distribution, chances):
    counts = np.bincount(scan_gaps(distribution).astype(int))[1:]
    assert stats.chisquare(counts, counts.sum() * np.array(chances)).pvalue > 1e-5


def test_two_defenders_meet_the_same_attack_durations():
    def durations(interval):
        defaults = {
            "scan_interval": interval,
            "attack_duration": {"uniform": {"low": 0, "high": 1}},
        }
        events = aptabm.run(aptabm.Scenario(devices=1, defaults=defaults, horizon=60)).events
        launches, breaches = (events[events["event"] == kind] for kind in ("launch", "breach"))
        return (breaches["time"].to_numpy() - launches["time"].to_numpy())[:20]

    np.testing.assert_allclose(durations(2), durations(3), atol=1e-12)
