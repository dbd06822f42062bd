"""Scanners, responders, calendars, tracing and scripted links."""

import random
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import aptabm
from aptabm import InputError, Scenario, run
from aptabm.errors import Invalid
from aptabm.results.timeline import ACTIVITIES
from aptabm.scenario import calendar

QUIET = {"attack_wait": "never", "attack_duration": "never"}


def times(result, event, device="device-1"):
    events = result.events
    return events.time[(events.event == event) & (events.device == device)].round(6).tolist()


def random_keys(rng):
    def time(scale, never=0):
        fixed = rng.choice([0.25, 0.5, 1, 2]) * scale
        return (
            "never"
            if rng.random() < never
            else rng.choice([fixed, fixed, {"exponential": {"mean": fixed}}])
        )

    def fields():
        options = {
            "scan_interval": time(1, 0.1),
            "scan_at": rng.choice(["12:00", "Mon,Wed,Thu 06:00", "never"]),
            "scan_duration": rng.choice([0, time(0.5)]),
            "attack_wait": time(1, 0.3),
            "detection": rng.choice([0.5, 1]),
            "scan_downtime": rng.choice([0, 0.25]),
            "restore_downtime": rng.choice([0, time(1)]),
        }
        return {key: value for key, value in options.items() if rng.random() < 0.5}

    def step():
        changes = [{"do": "scan"}, {"do": "breach"}, {"set": fields() or {"detection": 0.7}}]
        change = rng.choice([*changes, {"set": {"hop_rate": rng.choice([0, 3])}}])
        return {"at": rng.randrange(40) / 4, "devices": rng.sample("abcd", 2), **change}

    def pool(**more):
        hours = rng.choice([None, None, "Mon-Fri 18:00-06:00", "06:00-12:00"])
        return rng.choice([None, *[{"count": rng.randint(1, 2), "hours": hours, **more}] * 2])

    side = {"cpus": 4, "strategy": "random"}
    return {
        "devices": [{"id": name, **fields()} for name in "abcd"],
        "defaults": {"attack_duration": time(0.5), "attack_wait": 0.25, "scan_duration": 0.25},
        "network": {
            "generator": "path",
            "hop_rate": rng.choice([0, 1]),
            "directed": rng.random() < 0.3,
        },
        "scanners": pool(),
        "responders": pool(isolate=rng.random() < 0.5),
        "assets": [{"id": "pair", "devices": ["a", "c", "d"], "needs": 2}],
        "defender": {"strategy": "tracing", "phase": rng.choice(["zero", "random"])},
        "attacker": {"sees": rng.choice(["every_scan", "evictions", "last_scan", "nothing"])},
        "script": [step() for _ in range(rng.randint(0, 4))],
        "blotto": rng.choice([None, None, {"mode": "race", "defender": side, "attacker": side}]),
        "start": rng.choice([None, "2027-01-09 18:00"]),
        "warmup": rng.choice([0, 2]),
        "horizon": 12,
        "replications": 2,
        "seed": rng.randrange(99),
    }


class Prowler:
    """Aims from both of its methods, also where it has no way in, and remembers what it saw."""

    def start(self, fleet):
        self.ids, self.held = fleet.id, 0.0

    def next_wait(self, seen, draws):
        if draws.random() < 0.3:
            seen.request_launch(draws.choice(self.ids))
        return draws.draw() + self.held % 1

    def on_breach(self, seen, draws):
        if seen.held_for >= 0:
            self.held += seen.held_for + seen.last_scan
        for neighbour in seen.neighbours:
            seen.request_launch(neighbour)


def aimed(keys, strategy, rng):
    edges = [[a, b, *[0] * (rng.random() < 0.25)] for a, b in ("ab", "bc", "cd", "ac")]
    keys["network"] |= {"generator": None, "edges": edges}
    keys["attacker"]["strategy"] = strategy
    keys["entry"] = rng.sample("abcd", rng.randint(1, 4))
    for device in keys["devices"]:
        device["data"] = rng.randint(1, 3)
    for step in keys["script"]:
        if "do" in step:
            step["set"] = {"attack_duration": rng.choice([0, 0.25])}
    return keys


@pytest.mark.parametrize(("seed", "aiming"), [*enumerate([None] * 4 + ["targeted", Prowler] * 2)])
def test_the_engines_agree_and_the_pools_keep_their_rules(seed, aiming, tmp_path):
    rng = random.Random(seed)
    for _ in range(20):
        keys = aimed(random_keys(rng), aiming, rng) if aiming else random_keys(rng)
        scenario = Scenario(**keys)
        result, live = run(scenario, "compiled"), run(scenario, "simpy")
        assert result.events.equals(live.events) and result.outcomes.equals(live.outcomes), keys
        if aiming is not Prowler:
            assert aptabm.load(scenario.save(tmp_path)).digest == scenario.digest, keys

        spans = result.intervals.assign(start=result.intervals.start.clip(scenario.warmup))
        for holder, metric in ("attacker", "time_compromised"), ("offline", "time_offline"):
            lengths = (spans.end - spans.start).clip(0)[spans.holder == holder].sum()
            assert lengths / 4 / (12 - scenario.warmup) == pytest.approx(
                result.outcomes.at[0, metric]
            ), keys
        activity = result.timeline.activity
        scanning = activity.take(activity.state == ACTIVITIES.index("being scanned"))
        if scenario.scanners:
            at_once = [((scanning.start <= t) & (t < scanning.end)).sum() for t in scanning.start]
            assert max(at_once, default=0) <= scenario.scanners.count, keys
        for pool, event in (scenario.scanners, "start"), (scenario.responders, "respond"):
            seconds = (result.events.time[result.events.event == event] * 86_400).round(3)
            for second in (
                (seconds + calendar.second_of_week(scenario.start)) % calendar.WEEK if pool else ()
            ):
                assert any(first <= second < last for first, last in pool.hours), keys


def test_enough_responders_change_nothing():
    fields = {
        "attack_duration": {"exponential": {"mean": 1}},
        "scan_downtime": 0.1,
        "restore_downtime": 0.3,
    }
    scenario = Scenario(
        devices=3, defaults=fields, horizon=30, network={"generator": "path", "hop_rate": 1}
    )
    plain, staffed = run(scenario), run(scenario.replace(responders=3))
    assert staffed.intervals.equals(plain.intervals)
    assert staffed.estimates["response_delay"].mean == 0


def test_requested_scans_go_first_and_a_device_queues_once():
    script = [{"at": 10.5, "devices": ["device-4", "device-1"], "do": "scan"}]
    fields = QUIET | {"scan_interval": 10, "scan_duration": 1}
    result = run(
        Scenario(devices=4, defaults=fields, scanners=1, script=script, horizon=20, replications=1)
    )
    assert [times(result, "start", f"device-{n}") for n in range(1, 5)] == [[10], [12], [13], [11]]
    assert result.metrics.loc[["scan_delay", "scanners_busy"], "mean"].tolist() == [1.5, 0.2]


def test_a_calendar_follows_the_start_and_skips_a_time_that_is_taken():
    fields = QUIET | {"scan_at": "Mon-Wed 06:00", "scan_downtime": "30h"}
    result = run(Scenario(devices=1, defaults=fields, start=datetime(2027, 1, 3, 12), horizon=9))
    assert times(result, "scan") == [0.75, 2.75, 7.75]


def test_a_more_particular_interval_ends_a_calendar(tmp_path):
    frame = pd.DataFrame(
        {"id": ["a", "b", "c"], "scan_interval": ["", "2d", ""], "Scan at": ["", "", "Sat 01:30"]}
    )
    scenario = Scenario(devices=frame, defaults=QUIET | {"scan_at": "Sun 00:00"}, horizon=7)
    for each in scenario, aptabm.load(scenario.save(tmp_path)):
        assert [times(run(each), "scan", name) for name in "abc"] == [[6], [2, 4, 6], [5.0625]]


def test_tracing_is_the_docs_tracer_but_does_not_wait_for_the_restore():
    class Tracer:
        def next_interval(self, seen, draws):
            for neighbour in seen.neighbours if seen.breached else ():
                seen.request_scan(neighbour)
            return draws.draw()

    spread = aptabm.load("lateral-spread").replace(replications=1)
    assert run(spread.replace(defender="tracing")).events.equals(
        run(spread.replace(defender=Tracer)).events
    )
    devices = [
        {"id": "a", "scan_interval": 1, "restore_downtime": 5},
        {"id": "b", "scan_interval": "never"},
    ]
    keys = {
        "network": {"edges": [["a", "b"]]},
        "script": [{"at": 0.5, "devices": "a", "do": "breach"}],
    }
    assert times(
        run(Scenario(devices=devices, defaults=QUIET, defender="tracing", horizon=3, **keys)),
        "scan",
        "b",
    ) == [1]


@pytest.mark.parametrize(
    "selection",
    [
        {"links": [["b", "a"]]},
        {"links": {"where": {"Kind": "SSH"}}},
        {"where": {"kind": "ssh"}},
        {"devices": "b"},
    ],
)
def test_a_script_closes_and_opens_links(selection, tmp_path):
    (tmp_path / "links.csv").write_text("source,target,kind\na,b,ssh\na,c,nfs\n")
    scenario = Scenario(
        devices=[{"id": "a", "scan_interval": "never"}, "b", "c"],
        defaults=QUIET,
        network={"file": tmp_path / "links.csv", "hop_rate": "30/week"},
        script=[
            {"at": 0, "devices": "a", "do": "breach"},
            {"at": 10, "set": {"hop_rate": 0}, **selection},
            {"at": 20, "set": {"hop_rate": "1/2h"}, **selection},
        ],
        horizon=30,
    )
    result = run(scenario)
    assert [{time // 10 for time in times(result, "hop", name)} for name in "bc"] == [
        {0, 2},
        {0, 1, 2},
    ]
    assert run(aptabm.load(scenario.save(tmp_path / "saved"))).events.equals(result.events)


def test_closed_forms_stand_only_where_operations_leave_them_right():
    def risk(fields, **keys):
        fields = {"attack_duration": {"exponential": {"mean": 1}}} | fields
        return run(Scenario(devices=2, defaults=fields, **keys)).estimates["data_at_risk"]

    for fields in (
        {"scan_duration": 0.5},
        {"scan_at": "Tue 03:00"},
        {"restore_downtime": {"exponential": {"mean": 2}}},
    ):
        found = risk(fields)
        assert abs(found.mean - found.theory) < 4.5 * found.stderr
    assert risk({"scan_duration": 0.5}, scanners=1).theory is None
    assert risk({"scan_at": "Mon,Tue 03:00"}).theory is None


def test_a_backlog_is_noted_though_the_pool_is_mostly_idle():
    outbreak = Scenario(
        devices=30,
        defaults=QUIET | {"restore_downtime": "1d"},
        responders=1,
        script=[{"at": 1, "do": "breach"}],
        horizon=300,
    )
    (note,) = (note for note in run(outbreak).notes if "keep up" in note)
    assert "waits 14.5 days" in note and "only 10" in note
    assert not any("keep up" in note for note in run(outbreak.replace(responders=10)).notes)


def test_too_few_scanners_are_noted_though_open_cases_leave_them_idle():
    scenario = Scenario(
        devices=12,
        defaults=QUIET | {"scan_interval": "8h", "scan_duration": "4h", "restore_downtime": "30d"},
        scanners=2,
        responders=1,
        script=[{"at": 1, "do": "breach"}],
        horizon=50,
    )
    result = run(scenario)
    assert result.estimates["scanners_busy"].mean < 0.5
    assert any("asks for 2 times the scans" in note for note in result.notes)


def test_a_pool_that_cannot_keep_up_says_so():
    scenario = Scenario(devices=9, defaults=QUIET | {"scan_duration": "4h"}, scanners=1, horizon=50)
    assert any(note.startswith("The scanners cannot keep up") for note in run(scenario).notes)
    assert not any("keep up" in note for note in run(scenario.replace(scanners=3)).notes)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"scanners": {"count": 1, "hours": "08:00-08:00"}}, "scanners.hours: .* never opens"),
        ({"scanners": {"count": 1, "hours": []}}, "never open"),
        ({"scanners": 0}, "scanners.count: must lie between 1"),
        ({"responders": {"count": 1, "hours": "Mon-Fry 08:00-18:00"}}, "Did you mean 'fri'"),
        ({"responders": {"count": 1, "hours": "9 to 5"}}, "expected days and times"),
        ({"defaults": QUIET | {"scan_at": "Sun 25:00"}}, "no time of day"),
        ({"defaults": QUIET | {"scan_at": "02:00, 14:00"}}, "use `scan_interval`"),
        ({"defaults": QUIET | {"scan_duration": "never"}}, "cannot be `never`"),
        ({"defaults": QUIET | {"scan_at": "02:00"}, "defender": "greedy"}, "`scan_at`"),
        ({"start": "4 January"}, "expected a date"),
        ({"script": [{"at": 1, "set": {"hop_rate": 0}}]}, "selects no link"),
        ({"script": [{"at": 1, "set": {"hop_rate": 0, "detection": 1}}]}, "Write two"),
    ],
)
def test_bad_operations_are_explained(keys, message):
    with pytest.raises(InputError, match=message):
        Scenario(**{"devices": 2, "defaults": QUIET} | keys)


def test_any_text_is_a_calendar_that_survives_writing_or_is_refused():
    rng, read = random.Random(0), 0
    words = [
        "Mon",
        "fri",
        "Sundays",
        "weekends",
        "-",
        ",",
        " ",
        " ",
        ";",
        "to",
        "02:00",
        "24:00",
        "8:30",
        "18:00-06:00",
        "9",
        ":",
        "²",
    ]
    for _ in range(5000):
        text = "".join(rng.choices(words, k=rng.randint(0, 5)))
        for reader, writer in (
            (calendar.read_hours, calendar.write_hours),
            (calendar.read_scan_times, calendar.write_scan_times),
        ):
            try:
                value = reader(text)
            except Invalid:
                continue
            assert reader(writer(value)) == value, text
            read += 1
    assert read > 300
    assert np.divide(calendar.read_hours("Sun 22:00-02:00"), 3600).tolist() == [[0, 2], [166, 168]]
