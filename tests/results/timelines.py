"""Timelines written by hand, so that tests of tables and pictures know the right answer."""

import numpy as np

from aptabm import Scenario
from aptabm.results.timeline import Timeline
from aptabm.rules.events import (
    ATTACKED,
    BREACH,
    DUE,
    EVENT,
    HELD,
    HOP,
    LAUNCH,
    OFFLINE,
    RETURN,
    SAFE,
    SCAN,
    START,
)

AWKWARD_NAMES = [
    "<img src=x onerror=alert(1)>",
    "$x^$ and $$\\y$$",
    "=1+1",
    "数据库",
    "'Сервер', \"α\"",
    "</script><!--",
    "@device {{ 1 }}",
    "007",
    "NA",
]


def scenario_of(devices, horizon=10, **keys):
    return Scenario(devices=devices, horizon=horizon, defaults={"attack_duration": 1}, **keys)


def timeline_of(scenario, rows):
    """Rows are (time, device, detail, kind, state)."""
    records = [(scenario.ticks(time), *rest) for time, *rest in sorted(rows, key=lambda r: r[0])]
    # With events at hand, only the shape of the bins matters.
    held = np.zeros((len(scenario.fleet), 1), np.float32)
    return Timeline(scenario, np.array(records, EVENT), held, scenario.ticks(scenario.horizon))


def binned(scenario, held, width):
    return Timeline(scenario, None, np.array(held, np.float32), scenario.ticks(width))


def story(names=("web", "db", "idle"), **keys):
    """The first device is held from 2 to 5, and hops to the second, which is held from 3 on."""
    devices = [{"id": name} for name in names]
    devices[1] |= {"data": 2, "type": "vault"}
    network = {"edges": [names[:2]], "hop_rate": 1}
    scenario = scenario_of(devices, types={"vault": {}}, network=network, **keys)
    return timeline_of(
        scenario,
        [
            (1, 0, -1, LAUNCH, ATTACKED),
            (2, 0, -1, BREACH, HELD),
            (3, 1, 0, HOP, HELD),
            (5, 0, HELD, SCAN, OFFLINE),
            (6, 0, -1, RETURN, SAFE),
            (10, 1, HELD, SCAN, SAFE),
        ],
    )


def queued():
    """Both devices fall due at 1. The second waits for the scanner, and then for a responder."""
    scenario = scenario_of(2, start="2027-01-04", scanners=1, responders=1)
    first = [(1, 0, -1, DUE, SAFE), (1, 0, -1, START, SAFE), (2, 0, SAFE, SCAN, SAFE)]
    second = [(1, 1, -1, DUE, HELD), (2, 1, -1, START, HELD), (3, 1, HELD, SCAN, HELD)]
    return timeline_of(scenario, [(0.5, 1, -1, BREACH, HELD), *first, *second])


def daily(devices, days, **keys):
    """Every device is scanned daily, and device n is held for the last n/devices of each day."""
    scenario = scenario_of(devices, days, **keys)
    count, unit = len(scenario.fleet), scenario.ticks_per_unit
    device, day = (grid.ravel() for grid in np.mgrid[:count, 1 : days + 1])
    events = np.zeros((2, len(day)), EVENT)
    events["device"] = device
    events["tick"] = day * unit - (device + 1) * (unit // count), day * unit
    events["kind"], events["state"] = [[BREACH], [SCAN]], [[HELD], [SAFE]]
    events["detail"] = [[-1], [HELD]]
    events = events[::-1].ravel()
    events = events[np.argsort(events["tick"], kind="stable")]
    return Timeline(scenario, events, np.zeros((count, 1), np.float32), days * unit)
