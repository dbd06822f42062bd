import gc
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import yaml
from bokeh.document import Document
from bokeh.protocol import Protocol

import aptabm
from aptabm.errors import InputError
from aptabm.rules.events import HELD, HOP, SCAN
from aptabm.ui import session as sessions
from aptabm.ui.estimation import Estimation
from aptabm.ui.page import Page
from aptabm.ui.playback import Playback
from aptabm.ui.session import Session

PAIR = {
    "horizon": "100d",
    "replications": 5,
    "defaults": {"scan_interval": "10d", "attack_wait": "never", "attack_duration": "never"},
    "devices": ["a", "b", "c"],
    "network": {"edges": [["a", "b"], ["b", "c", 40]], "hop_rate": 20},
    "defender": {"phase": "zero"},
}
THOUSAND = {
    "horizon": "180d",
    "replications": 1,
    "devices": 1000,
    "defaults": {"scan_interval": "1w", "attack_duration": {"exponential": {"mean": "100d"}}},
    "network": {"generator": "watts_strogatz", "k": 4, "p": 0.03, "hop_rate": 0.1},
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sessions, "_FRAME_SECONDS", 0)

    def start(document, **keys):
        (tmp_path / "own.yaml").write_text(yaml.safe_dump(document | keys))
        return Session("own.yaml")

    return start


def play(session, until):
    while session.playback.now < until:
        session.step()


def times(session, kind, row):
    timeline = session.playback.timeline()
    events = timeline.events_of(kind)
    return timeline.times(events["tick"][events["device"] == row]).round(6).tolist()


def estimate(session):
    session.estimations[-1].join()
    return session.estimations[-1].estimate


@pytest.mark.parametrize("name", ["lateral-spread", "incident-response", "blotto-race", "flipit"])
def test_a_run_left_alone_gives_the_events_of_run(name):
    scenario = aptabm.load(name).replace(replications=3)
    playback, heard = Playback(scenario, 2), []
    playback.observe(heard.append)
    while not playback.is_over:
        playback.step()
    replayed = aptabm.run(scenario).replay(2)
    columns = ["time", "device", "event", "state"]
    assert sorted(event[:4] for event in heard) == sorted(
        replayed.events[columns].itertuples(index=False, name=None)
    )
    # What is kept for drawing is the saved timeline's last stretch.
    edges, whole = playback.edges, replayed.timeline
    kept, saved = (t.spans.within(edges[0], edges[-1]) for t in (playback.timeline(), whole))
    np.testing.assert_array_equal(kept, saved)
    shares = whole.held_shares(edges, np.zeros(len(scenario.fleet), int), scenario.fleet.data)
    np.testing.assert_allclose(playback.data_held[1 - len(edges) :], shares[0], atol=1e-6)


def test_the_heat_map_is_that_of_the_saved_timeline():
    scenario = aptabm.Scenario(**THOUSAND | {"devices": 200})
    playback = Playback(scenario, 0)
    for _ in range(60):
        playback.step()
    expected = aptabm.run(scenario).timeline.held_shares(playback.edges, np.arange(200) // 2)
    assert expected.any()
    np.testing.assert_allclose(playback.heat[:, -60:], expected, atol=1e-6)


def test_clicks_act_at_once_even_at_time_zero(start):
    session = start(PAIR)
    session.order(0, "breach")
    assert session.playback.states.tolist() == [HELD, 0, 0]
    session.order(0, "scan")
    assert not session.playback.states.any()
    assert len(session.estimations) == 1  # they are no part of the scenario


def test_a_closed_link_stops_hops_until_it_is_opened(start):
    session = start(PAIR)
    assert session.toggle_link(2, 1) == "Closed the link between c and b."
    session.order(0, "breach")
    play(session, 4)
    assert session.playback.states.tolist() == [HELD, HELD, 0]
    session.move("hop_rate", 1)
    assert session.playback.hop_rates.tolist() == [40, 0]
    session.toggle_link(1, 2)
    assert session.playback.hop_rates.tolist() == [40, 80]
    play(session, 8)
    assert 4 < times(session, HOP, 2)[0] < 8


def test_a_new_interval_follows_the_scan_that_is_pending(start):
    session = start(PAIR)
    play(session, 14)
    session.move("scan_interval", -1)
    play(session, 31)
    assert times(session, SCAN, 0) == [10, 20, 25, 30]
    session.restart()
    play(session, 16)
    assert times(session, SCAN, 0) == [5, 10, 15]


def test_detection_applies_to_the_next_scan(start):
    session = start(PAIR, network=None)
    session.order(0, "breach")
    session.move("detection", 0)
    play(session, 25)
    assert session.playback.states[0] == HELD
    session.move("detection", 1)
    play(session, 31)
    assert session.playback.states[0] != HELD
    assert session.values == {}


def test_what_the_script_has_set_stays(start):
    script = [
        {"at": "1d", "devices": ["a"], "set": {"scan_interval": "10d"}},
        {"at": "1d", "links": [["a", "b"]], "set": {"hop_rate": 0}},
    ]
    session = start(PAIR, script=script)
    play(session, 2)
    session.move("scan_interval", 1)
    session.move("hop_rate", -1)
    for _ in range(2):  # in the run under way, and in one of the scenario as it now stands
        assert [each.scan_interval.first for each in session.playback.model.devices] == [10, 20, 20]
        assert session.playback.hop_rates.tolist() == [0, 20]
        session.restart()
        play(session, 2)


@pytest.mark.parametrize(
    ("name", "key", "value", "setting"),
    [
        ("subjective-attacker", "attacker.alpha", 0.3, {"attacker.alpha": 0.3}),
        ("subjective-attacker", "scan_interval", 1, {"devices.storage.scan_interval": 2}),
        ("blotto-race", "blotto.attacker.cpus", 30.0, {"blotto.attacker.cpus": 30}),
    ],
)
def test_players_that_plan_ahead_start_again(name, key, value, setting):
    session = Session(name)
    session.step()
    assert "starts again" in session.move(key, value)
    assert session.playback.now == 0
    expected = aptabm.run(aptabm.load(name, setting)).estimates["data_at_risk"]
    assert estimate(session) == expected != session.estimations[0].estimate


def test_a_link_that_was_closed_from_the_start_can_be_opened(start):
    session = start(PAIR)
    session.toggle_link(0, 1)
    session.restart()
    assert session.playback.hop_rates.tolist() == [0, 40]
    session.toggle_link(0, 1)
    session.step()
    assert session.playback.hop_rates.tolist() == [20, 40]


def test_calendars_stay_and_queues_are_kept_for_drawing(start):
    defaults = {"scan_interval": "1d", "scan_duration": "9h", "attack_duration": "30h"}
    team = {"scanners": 1, "responders": {"count": 1, "hours": "Mon 08:00-09:00"}}
    devices = ["a", "b", {"id": "c", "scan_at": "Sun 02:00"}]
    session = start(PAIR | team, horizon="1y", defaults=defaults, devices=devices, network=None)
    session.move("scan_interval", 1)
    assert session.scenario.fleet.scan_interval.mean.tolist() == [2, 2, 7]
    assert session.scenario.fleet.scan_at.astype(bool).tolist() == [False, False, True]
    session.restart()
    whole, playback = aptabm.run(session.scenario).timeline, session.playback
    for until in range(100, 130, 3):
        play(session, until)
        window = playback.edges[0], playback.now
        kept, saved = (each.activity.within(*window) for each in (playback.timeline(), whole))
        np.testing.assert_array_equal(kept, saved)
    assert window[0] > 0
    assert len(set(kept.state)) == 3


def test_only_sliders_that_can_change_something_are_offered():
    assert list(Session("quickstart").sliders) == ["scan_interval", "detection"]
    assert list(Session("blotto-learner").sliders) == [
        "blotto.defender.cpus",
        "blotto.attacker.cpus",
    ]


def test_the_slider_stretches_every_kind_of_interval(start):
    intervals = [
        "never",
        {"uniform": {"low": 1, "high": 3}},
        {"gamma": {"shape": 2, "scale": 3}},
        {"lognormal": {"median": 2, "sigma": 0.5}},
        {"pareto": {"shape": 3, "minimum": 1}},
        {"pert": {"low": 1, "mode": 2, "high": 5}},
        {"discrete": {"values": [1, 3], "probs": [0.2, 0.8]}},
        {"samples": [1, 1, 4]},
    ]
    devices = [{"id": f"d{n}", "scan_interval": each} for n, each in enumerate(intervals)]
    session = start(PAIR, devices=devices, network=None)
    session.move("scan_interval", 2)
    before, after = session.written.fleet.scan_interval, session.scenario.fleet.scan_interval
    np.testing.assert_allclose(after.mean, 4 * before.mean)
    np.testing.assert_allclose(after.biased_mean, 4 * before.biased_mean)


def test_the_saved_scenario_runs_anywhere_and_gives_the_estimate(start, tmp_path):
    pd.DataFrame({"id": list("abc"), "data": [1, 2, 3]}).to_csv("fleet.csv", index=False)
    attacked = {"a": {"attack_wait": 0, "attack_duration": {"exponential": {"mean": "5d"}}}}
    session = start(PAIR, devices="fleet.csv", overrides=attacked)
    for key, value in {"scan_interval": -1, "detection": 0.7, "hop_rate": -3}.items():
        session.move(key, value)
    session.toggle_link(1, 2)
    assert session.save() == f"Saved {tmp_path / 'live-1' / 'scenario.yaml'}"
    assert "live-2" in session.save()
    by_hand = session.written.with_settings(
        {"defaults.scan_interval": 5, "defaults.detection": 0.7}
    ).replace(network={"edges": [["a", "b", 2.5], ["b", "c", 0]]})
    (tmp_path / "fleet.csv").unlink()
    saved = aptabm.run("live-1/scenario.yaml")
    assert saved.estimates["data_at_risk"] == estimate(session)
    assert estimate(session).mean == aptabm.run(by_hand).estimates["data_at_risk"].mean
    assert saved.devices["time_compromised"].astype(bool).tolist() == [True, True, False]


@pytest.mark.parametrize("value", [99, -99, float("nan"), "1; import os", None, [1]])
def test_a_bad_value_changes_nothing(start, value):
    session = start(PAIR)
    with pytest.raises(InputError, match=r"Scan interval: .* is off the slider"):
        session.move("scan_interval", value)
    assert session.scenario is session.written


def test_a_fleet_too_large_to_watch_is_refused(start):
    with pytest.raises(InputError, match="up to 20,000 devices"):
        start(PAIR, devices=20_001, network=None)


def test_play_stops_at_the_horizon_and_goes_on_with_the_next_replication(start):
    session = start(PAIR)
    session.speed = 16
    session.toggle()
    while session.is_playing:
        session.frame()
    assert session.playback.now == 100
    with pytest.raises(InputError, match="horizon"):
        session.order(0, "scan")
    session.toggle()
    assert (session.playback.replication, session.playback.now, session.is_playing) == (1, 0, True)


def test_a_frame_for_a_thousand_devices_stays_small(start):
    session, document, changes = start(THOUSAND), Document(), []
    page = Page(session, document)
    play(session, 60)
    session.toggle()
    page.frame()
    document.on_change(changes.append)
    page.frame()
    message = Protocol().create("PATCH-DOC", changes)
    assert np.count_nonzero(session.playback.states == HELD) > 100
    assert 0 < len(message.content_json) + sum(len(b.to_bytes()) for b in message.buffers) < 80_000


@pytest.mark.parametrize("devices", [12, 50])
def test_play_does_not_grow_in_memory(start, devices):
    defaults = {"scan_interval": "1d", "attack_duration": "7h"}
    session = start(PAIR, horizon="5y", devices=devices, defaults=defaults, network=None)
    for thread in threading.enumerate():  # earlier tests' too, whose memory would be counted
        if isinstance(thread, Estimation):
            thread.join()
    page, session.speed = Page(session, Document()), 16
    session.toggle()

    def memory_after(frames):
        for _ in range(frames):
            page.frame()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    memory_after(25)  # which fills the window
    tracemalloc.start()
    try:
        before, after = memory_after(5), memory_after(30)
    finally:
        tracemalloc.stop()
    assert session.is_playing
    assert after - before < 1400 * devices  # half of what keeping these 40 days' events would take


def test_the_estimate_shows_when_a_slider_overloads_the_scanners(start):
    session = start(PAIR, scanners=1, defaults=PAIR["defaults"] | {"scan_duration": "1d"})
    session.move("scan_interval", -3)
    estimate(session)
    assert "The scanners work 98.8% of their hours" in session.estimations[-1].words
