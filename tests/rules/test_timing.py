"""The rules, on runs small enough to follow by hand. Each is checked on both engines."""

import pytest

import aptabm


@pytest.fixture(params=["compiled", "simpy"])
def play(request):
    def play(horizon, device=None, **keys):
        keys.setdefault("devices", [{"id": "a", **(device or {})}])
        scenario = aptabm.Scenario(horizon=horizon, **{"replications": 1, **keys})
        return aptabm.run(scenario, request.param)

    return play


def times(result, event, device="a"):
    events = result.events
    return events[(events["event"] == event) & (events["device"] == device)]["time"].tolist()


def lane(result):
    return [tuple(row) for row in result.intervals[["start", "end", "holder"]].to_numpy()]


@pytest.mark.parametrize("time_unit", ["1d", "1h", "1w", "1mo", "1y"])
@pytest.mark.parametrize(
    ("wait", "duration", "interval"), [(0.7, 0.1, 0.8), ("1/3", "1/3", "2/3"), ("20m", "40m", "1h")]
)
def test_the_defender_wins_exact_ties(play, time_unit, wait, duration, interval):
    device = {"scan_interval": interval, "attack_wait": wait, "attack_duration": duration}
    horizon = "50h" if interval == "1h" else 40
    counts = play(horizon, device, time_unit=time_unit).counts
    assert counts["breaches"] == 0
    assert counts["launches"] == counts["scans"] > 0


def test_ties_are_still_exact_after_a_hundred_million_cycles():
    device = {"id": "a", "scan_interval": 0.8, "attack_wait": 0.7, "attack_duration": 0.1}
    result = aptabm.run(aptabm.Scenario(devices=[device], horizon=8e7, replications=1))
    assert result.counts == {"scans": 10**8, "launches": 10**8, "breaches": 0, "hops": 0}


def test_one_instant_goes_by_kind_and_then_by_device(play):
    devices = [{"id": name, "attack_duration": 0} for name in "ba"]
    events = play(1.5, devices=devices).events
    at_one = events[events["time"] == 1]
    assert list(zip(at_one["event"], at_one["device"], strict=True)) == [
        (event, device) for event in ("scan", "launch", "breach") for device in "ba"
    ]


def test_only_a_scan_happens_at_the_horizon(play):
    script = [{"at": 2, "do": "breach"}]
    result = play(2, {"attack_wait": "never", "attack_duration": 0}, script=script)
    assert result.counts == {"scans": 2, "launches": 0, "breaches": 0, "hops": 0}


def test_downtime_is_nobodys_and_stops_a_missed_attack(play):
    device = {"attack_duration": 1.5, "early_detection": 0}
    result = play(5, device | {"scan_downtime": 0.25, "restore_downtime": 0.5})
    assert lane(result) == [
        (0, 1, "defender"),
        (1, 1.25, "offline"),
        (1.25, 1.75, "defender"),
        (1.75, 2.25, "attacker"),
        (2.25, 3, "offline"),
        (3, 4, "defender"),
        (4, 4.25, "offline"),
        (4.25, 4.75, "defender"),
        (4.75, 5, "attacker"),
    ]


def test_a_scan_that_misses_leaves_the_attacker_in_place(play):
    result = play(3, {"attack_duration": 0.5, "detection": 0})
    assert lane(result) == [(0, 0.5, "defender"), (0.5, 3, "attacker")]
    assert result.counts["launches"] == 1


def test_a_scripted_scan_replaces_the_pending_one(play):
    result = play(4, {"attack_duration": 9}, script=[{"at": 1.5, "do": "scan"}])
    assert times(result, "scan") == [1, 1.5, 2.5, 3.5]


def test_a_new_interval_applies_from_the_next_draw(play):
    script = [{"at": 1.5, "set": {"scan_interval": 0.25}}]
    assert times(play(2.5, {"attack_duration": 9}, script=script), "scan") == [1, 2, 2.25, 2.5]


@pytest.mark.parametrize(
    ("field", "event"),
    [("scan_interval", "scan"), ("attack_wait", "launch"), ("attack_duration", "breach")],
)
def test_a_pending_never_is_drawn_again_at_once(play, field, event):
    device = {"scan_interval": 10, "attack_duration": 9, field: "never"}
    result = play(4, device, script=[{"at": 2.5, "set": {field: 1}}])
    assert times(result, event) == [3.5]


def test_a_script_at_time_zero_comes_before_the_first_draws(play):
    script = [{"at": 0, "set": {"scan_interval": 2}}, {"at": 0, "do": "breach"}]
    result = play(3, {"attack_duration": 9}, script=script)
    assert lane(result) == [(0, 2, "attacker"), (2, 3, "defender")]
    assert times(result, "launch") == [2]


def test_actions_on_an_offline_device_wait_for_its_return(play):
    device = {"attack_wait": "never", "attack_duration": 0, "scan_downtime": 0.5}
    script = [{"at": 1.2, "do": "breach"}, {"at": 2.7, "do": "scan"}]
    result = play(3.2, device, script=script)
    assert (times(result, "breach"), times(result, "scan")) == ([1.5], [1, 2.5, 3])


def test_early_detection_follows_a_scripted_detection_unless_written(play):
    script = [{"at": 0.5, "set": {"detection": 0}}]
    assert times(play(2, {"attack_duration": 1.5}, script=script), "breach") == [1.5]
    written = {"attack_duration": 1.5, "early_detection": 1}
    assert times(play(2, written, script=script), "breach") == []


def test_a_hop_cancels_the_pending_launch_and_follows_the_links_direction(play):
    result = play(
        9,
        devices=[{"id": name} for name in "abc"],
        defaults={"scan_interval": 10, "attack_wait": 8, "attack_duration": 5},
        network={"edges": [["a", "b"], ["c", "a"]], "directed": True, "hop_rate": 50},
        defender={"phase": "zero"},
        script=[{"at": 1, "devices": ["a"], "do": "breach"}],
    )
    assert result.devices["hops"].tolist() == [0, 1, 0]
    assert result.devices["launches"].tolist() == [0, 0, 1]
    assert result.events.query("event == 'hop'")["source"].tolist() == ["a"]


def test_a_cycle_shortened_by_a_random_phase_is_not_scored(play):
    result = play(5, {"attack_duration": 0.25}, defender={"phase": "random"}, replications=10)
    assert result.estimates["attack_rate"][:2] == (0.75, 0)


def test_undefined_metrics_are_null_and_left_out_of_tables(play):
    result = play(5, {"scan_interval": "never", "attack_duration": "never"})
    undefined = {name for name, each in result.to_json()["metrics"].items() if each["mean"] is None}
    assert undefined == {
        *("defender_utility", "attacker_utility", "dwell_time", "protection_level", "damage"),
        *("scan_delay", "scanners_busy", "response_delay", "responders_busy"),
    }
    assert undefined.isdisjoint(result.metrics.index)


class Alternating:
    """Gives the first device these CPUs in turn, and the second the rest."""

    def __init__(self, *cpus):
        self.cpus = cpus

    def allocate(self, seen, draws):
        first = self.cpus[seen.round % len(self.cpus)]
        return [first, seen.cpus - first]


def test_progress_in_a_race_carries_over_from_round_to_round(play):
    sides = {
        "defender": {"cpus": 4, "strategy": Alternating(1, 0, 4)},
        "attacker": {"cpus": 2, "strategy": Alternating(0, 1, 2)},
    }
    result = play(
        3,
        devices=[{"id": name, "scan_interval": 3, "attack_duration": 1.5} for name in "ab"],
        blotto={"mode": "race", **sides},
    )
    assert (times(result, "breach"), times(result, "scan")) == ([2.25], [2.5])


def test_a_scripted_scan_outlasts_a_new_interval_at_the_same_instant(play):
    script = [{"at": 30, "do": "scan"}, {"at": 30, "set": {"scan_interval": 7}}]
    result = play(40, {"scan_interval": "never", "attack_duration": 1}, script=script)
    assert times(result, "scan") == [30, 37]
