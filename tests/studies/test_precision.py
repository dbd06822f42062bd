import pytest

from aptabm import InputError, Precision, Scenario, run

BASE = Scenario(devices=2, horizon=20, defaults={"attack_duration": {"exponential": {"mean": 0.5}}})


@pytest.mark.parametrize(
    ("goal", "metric"), [(0.002, "data_at_risk"), ("dwell_time=2e-3", "dwell_time")]
)
def test_replications_grow_until_the_interval_is_narrow_and_little_further(goal, metric):
    result = run(BASE, precision=goal)
    estimate = result.estimates[metric]
    assert 0.0016 < estimate.reach <= 0.002
    plain = run(BASE.replace(replications=result.replications))
    assert result.to_json() == plain.to_json()
    assert result.events.equals(plain.events)


@pytest.mark.parametrize(("written", "ran"), [(1, 10), (20, 20)])
def test_an_easy_goal_keeps_the_written_replications_but_judges_on_at_least_ten(written, ran):
    assert run(BASE.replace(replications=written), precision=0.5).replications == ran


@pytest.mark.parametrize("cap", [2, 15, 77])
def test_the_cap_holds_and_is_reported(cap):
    result = run(BASE, precision=Precision(1e-6, max_replications=cap))
    assert result.replications == cap
    assert f"cap of {cap} replications" in result.notes[-1]


def test_dwell_time_waits_for_rare_breaches():
    rare = BASE.with_settings({"horizon": 1, "defaults.attack_duration.exponential.mean": 500})
    assert run(rare.replace(replications=20)).estimates["dwell_time"].mean is None
    assert run(rare, precision="dwell_time=0.3").estimates["dwell_time"].stderr < 0.3


def test_a_rare_breach_is_not_taken_for_certain_safety():
    rare = BASE.with_settings({"horizon": 1, "defaults.attack_duration.exponential.mean": 500})
    assert run(rare, precision=0.0005).estimates["data_at_risk"].mean > 0


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        (0, "above 0"),
        ("nan", "above 0"),
        ("tight", "must look like"),
        ("atack_rate=0.1", "Did you mean 'attack_rate'"),
        ("protection_level=0.1", "undefined in this scenario"),
    ],
)
def test_a_bad_goal_is_refused(goal, message):
    with pytest.raises(InputError, match=message):
        run(BASE, precision=goal)
