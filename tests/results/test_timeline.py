import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aptabm.rules.events import ATTACKED, HELD, OFFLINE, SAFE, SCAN
from tests.results.timelines import binned, scenario_of, story, timeline_of

THREE = scenario_of(3)
LOGS = st.lists(st.tuples(st.integers(0, 10), st.integers(0, 2), st.integers(0, 3)), max_size=30)


def test_intervals_name_the_holder():
    assert story().interval_frame().to_numpy().tolist() == [
        ["web", 0, 2, "defender"],
        ["web", 2, 5, "attacker"],
        ["web", 5, 6, "offline"],
        ["web", 6, 10, "defender"],
        ["db", 0, 3, "defender"],
        ["db", 3, 10, "attacker"],
        ["idle", 0, 10, "defender"],
    ]


def test_events_say_what_scans_caught_and_where_hops_came_from():
    frame = story().event_frame().fillna("")
    assert list(frame) == ["time", "device", "event", "state", "caught", "source"]
    assert frame.to_numpy().tolist()[1:4] == [
        [2, "web", "breach", "held", "", ""],
        [3, "db", "hop", "held", "", "web"],
        [5, "web", "scan", "offline", "breach", ""],
    ]


def test_states_are_those_just_after_a_time_and_just_before_the_horizon():
    states = story().states_at(np.array([0, 1, 2, 5, 10.0]), np.array([0, 1]))
    assert states.tolist() == [
        [SAFE, ATTACKED, HELD, OFFLINE, SAFE],
        [SAFE, SAFE, SAFE, HELD, HELD],
    ]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(LOGS)
def test_intervals_tile_the_run_and_agree_with_a_replay(log):
    timeline = timeline_of(
        THREE, [(time, device, SAFE, SCAN, state) for time, device, state in log]
    )
    replay = np.full((3, 10), SAFE)
    for time, device, state in sorted(log, key=lambda row: row[0]):
        replay[device, time:] = state
    holders = np.array(["defender", "defender", "attacker", "offline"])[replay]

    frame = timeline.interval_frame()
    for row, device in enumerate(THREE.fleet.id):
        _, start, end, holder = frame[frame["device"] == device].to_numpy().T
        assert [0, *end] == [*start, 10]
        assert (end > start).all() and (holder[1:] != holder[:-1]).all()
        assert holder.repeat((end - start).astype(int)).tolist() == holders[row].tolist()

    halves = (replay == HELD).repeat(2, axis=1)
    expected = [
        (3 * halves[0, a:b] + halves[2, a:b]).mean() / 4 for a, b in [(1, 4), (4, 5), (5, 17)]
    ]
    question = np.array([0.5, 2, 2.5, 8.5]), np.array([0, -1, 0]), np.array([3.0, 9, 1])
    assert timeline.held_shares(*question)[0] == pytest.approx(expected)
    assert binned(THREE, replay == HELD, 1).held_shares(*question)[0] == pytest.approx(expected)


def test_a_binned_timeline_has_empty_tables_and_weighs_its_short_last_bin():
    timeline = binned(scenario_of(1), [[0, 0.25, 1]], 4)
    for name in ("event_frame", "interval_frame"):
        frame = getattr(timeline, name)()
        assert frame.empty and list(frame) == list(getattr(story(), name)())
    assert timeline.exposure(0, 10) == pytest.approx([0.3])
    assert timeline.states_at(np.array([5, 10.0]), np.array([0])).tolist() == [[SAFE, HELD]]
