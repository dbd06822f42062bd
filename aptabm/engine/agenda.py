"""What comes to a batch from outside, and when: the script's steps and the Blotto rounds."""

from collections.abc import Iterator
from heapq import merge
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Ints
from aptabm.engine.setup import Batch, Setup
from aptabm.rules import requests
from aptabm.rules.events import ROUND, SCRIPT, moment
from aptabm.scenario.distributions import Distribution
from aptabm.scenario.fields import FIELDS
from aptabm.scenario.resolved import Step

_ORDERS = {
    "scan_interval": requests.NEW_INTERVALS,
    "scan_at": requests.NEW_INTERVALS,
    "attack_wait": requests.NEW_WAITS,
    "attack_duration": requests.NEW_DURATIONS,
    "scan": requests.DO_SCAN,
    "breach": requests.DO_BREACH,
}


class Change(NamedTuple):
    """A step of the script, in the terms of a device's record."""

    places: Ints  # in `Setup.order`
    settings: dict[str, Any]
    shapes: dict[str, tuple[Any, ...]]  # of streams
    profiles: Ints | None
    orders: int
    step: Step


def agenda_of(setup: Setup, batch: Batch) -> Iterator[tuple[int, Change | None]]:
    """The moment of each scripted change to a batch and, as None, of each Blotto round."""
    scenario, ticks, changes = setup.scenario, range(0), []
    if scenario.blotto:
        ticks = range(0, setup.horizon, scenario.ticks(scenario.blotto.round))
    if scenario.script:
        script, (first, last) = setup.once("script", lambda: _script_of(setup))
        reaching = np.flatnonzero((first < batch.stop) & (last >= batch.start))
        changes = [script[position] for position in reaching.tolist()]
    rounds = ((moment(tick, ROUND), None) for tick in ticks)
    return merge(changes, rounds, key=lambda item: item[0])


def change_of(setup: Setup, step: Step, places: Ints) -> Change:
    settings, shapes = {}, {}
    for name, value in step.set.items():
        if isinstance(value, Distribution):
            address = setup.address(value) if value.values else 0
            second = float(len(value.values) or value.second)
            shapes[name] = (int(value.kind), value.first, second, address)
        elif FIELDS[name].in_rules:
            quantity = FIELDS[name].quantity
            settings[name] = setup.ticks(value) if quantity == "time" else value
            if quantity in ("time", "calendar"):
                settings[name] = int(settings[name])
    if "restore_downtime" in shapes:
        settings["has_restore"] = True
    orders = sum({_ORDERS.get(name or "", 0) for name in (*step.set, step.do)})
    return Change(places, settings, shapes, setup.players.profiles.get(step.position), orders, step)


def _script_of(setup: Setup) -> tuple[list[tuple[int, Change]], Ints]:
    """Each step's moment and change, and the first and last place that it reaches."""
    # Steps that select alike share one array, so a long script over a large fleet stays small.
    steps, ticks = setup.scenario.script, setup.scenario.ticks
    selections = {id(step.devices): step.devices for step in steps}
    places = {key: setup.place[devices] for key, devices in selections.items()}
    ends = {key: (each.min(), each.max()) for key, each in places.items()}
    changes = [
        (moment(ticks(step.at), SCRIPT), change_of(setup, step, places[id(step.devices)]))
        for step in steps
    ]
    return changes, np.array([ends[id(step.devices)] for step in steps]).T
