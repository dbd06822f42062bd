"""Intervals hold the truth, also where it hangs on events that a run seldom sees."""

import pytest
from scipy.stats import binom

import aptabm
from analysis.coverage import HARD, ORDINARY, PASSING, exponential, lognormal, measure

SEEDS = 40
# A method that holds the truth nine times in ten falls below this one time in a thousand.
LEAST = binom.ppf(0.001, SEEDS, 0.9) / SEEDS


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *((name, 10) for name in HARD),
        ("rare breach", "default"),
        ("a large device that rarely falls", "precision"),
        ("rare outbreak", "compare"),
        ("a rare long gap between scans", "compare"),
    ],
)
def test_coverage(name, mode):
    shares = measure(aptabm.Scenario(**HARD[name]), mode, SEEDS, events=2e7)
    assert min(shares["data_at_risk"], shares["attack_rate"], shares["defender_benefit"]) >= LEAST
    assert not shares["dwell_time"] < LEAST - 0.1  # few of the seeds may have one


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_intervals_stay_as_narrow_as_students(name):
    assert measure(aptabm.Scenario(**ORDINARY[name]), 10, 5, events=1e5)["widening"] < 0.1


@pytest.mark.parametrize("name", [name for name in PASSING if "aims" not in name])
def test_outbreaks_that_die_out_leave_intervals_right_and_narrow(name):
    shares = measure(aptabm.Scenario(**PASSING[name]), 200, 20, events=1e7)
    assert shares["data_at_risk"] >= binom.ppf(0.001, 20, 0.9) / 20
    assert shares["widening"] < 0.5


def test_a_change_shows_on_a_network_with_a_hub():
    weekly = aptabm.Scenario(**PASSING["a star"], replications=400)
    daily = weekly.with_settings({"defaults.scan_interval": 1})
    table = aptabm.compare({"weekly": weekly, "daily": daily}).differences.set_index("metric")
    assert table.at["data_at_risk", "ci_high"] < 0


def test_an_interval_has_no_width_only_where_chance_plays_no_part():
    def risk(**fields):
        scenario = aptabm.Scenario(devices=1, defaults=fields, horizon=10, replications=10)
        return aptabm.run(scenario).estimates["data_at_risk"]

    assert risk(attack_duration=0.25)[:4] == (0.75, 0, 0.75, 0.75)
    assert risk(attack_duration={"uniform": {"low": 1, "high": 2}})[:4] == (0, 0, 0, 0)
    unseen = risk(attack_duration=lognormal(300))
    assert unseen[:3] == (0, 0, 0) and 0 < unseen.ci_high < 0.1


def test_a_breach_that_was_never_seen_is_not_called_none():
    result = aptabm.run(aptabm.Scenario(**HARD["rare outbreak"] | {"horizon": 1}, replications=10))
    assert "no replication saw" in result.finding and "too rare" in result.notes[-1]


def test_replications_are_added_only_where_none_are_written_and_they_are_needed():
    rare = aptabm.Scenario(**HARD["a large device that rarely falls"])
    result = aptabm.run(rare)
    assert result.replications > 1000 and result.estimates["data_at_risk"].ci_low > 0
    assert aptabm.run(rare, workers=2).to_json() == result.to_json()
    assert aptabm.run(rare.replace(replications=20)).replications == 20
    assert aptabm.run(aptabm.Scenario(**ORDINARY["one ordinary device"])).replications == 20


def test_a_ratio_is_a_sum_over_a_sum():
    result = aptabm.run(aptabm.Scenario(**HARD["rare outbreak"], replications=300))
    held = result.devices["time_compromised"] * 365
    takeovers = result.devices["breaches"] + result.devices["hops"]
    assert result.estimates["dwell_time"].mean == pytest.approx(held.sum() / takeovers.sum())
    assert result.devices["dwell_time"].tolist() == pytest.approx((held / takeovers).tolist())


def test_intervals_stay_in_range():
    fields = {"attack_duration": exponential(0.01), "scan_interval": "never"}
    metrics = aptabm.run(
        aptabm.Scenario(devices=1, defaults=fields, horizon=9, replications=2)
    ).metrics
    assert metrics.at["data_at_risk", "ci_high"] == 1
    assert metrics.at["time_offline", "ci_low"] == 0


def test_a_comparison_says_how_many_of_its_intervals_rest_on_the_unseen():
    def attacked(every):
        fields = {"attack_duration": "1h", "attack_wait": {"exponential": {"mean": every}}}
        return aptabm.Scenario(devices=1, defaults=fields, horizon=50, replications=50)

    notes = aptabm.compare({"often": attacked("1d"), "seldom": attacked("1000y")}).notes
    assert any("most of the interval for 1 of the 2 compared." in note for note in notes)


@pytest.mark.parametrize(
    "fields",
    [
        {"restore_downtime": 0.137},
        {"restore_downtime": "7h", "scan_downtime": "1h", "scan_interval": 2},
        {"restore_downtime": 0.3, "attack_duration": {"uniform": {"low": 0.1, "high": 0.4}}},
        {"restore_downtime": 0.3, "attack_wait": 2.25},
        {"restore_downtime": 0.3, "attack_duration": 2.5, "early_detection": 0},
        {"restore_downtime": 0.3, "attack_duration": 1.5, "scan_downtime": 0.07},
    ],
)
def test_a_long_run_holds_whole_episodes(fields):
    result = aptabm.run(aptabm.Scenario(devices=1, defaults={"attack_duration": 0.25} | fields))
    offline = result.estimates["time_offline"]
    assert (offline.ci_low, offline.ci_high) == pytest.approx([offline.theory] * 2)


def test_episodes_that_no_horizon_fits_widen_the_interval():
    devices = [{"id": str(each), "restore_downtime": each} for each in (0.137, 0.7071, 0.9)]
    result = aptabm.run(aptabm.Scenario(devices=devices, defaults={"attack_duration": 0.25}))
    for metric in "time_offline", "data_at_risk", "defender_benefit":
        found = result.estimates[metric]
        assert found.ci_low < found.theory < found.ci_high < 1.05 * found.ci_low
    assert result.replications == 20 and not result.notes
