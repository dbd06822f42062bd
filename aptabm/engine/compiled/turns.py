"""A player whose choices come from outside, so that its replication pauses at each of them.

A rule cannot stop halfway. The agent therefore first answers "never" and opens a turn, and the
move is set once the action is known. All but `step` serves the SimPy engine too.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.engine.compiled.kernels import happens, next_in_queue
from aptabm.engine.compiled.queue import Queue, queue_of, requeue
from aptabm.rules import timing
from aptabm.rules.events import BREACH, LAUNCH, SCAN
from aptabm.rules.jit import prefetch, rule
from aptabm.rules.observations import ScanSeen, WaitSeen, defender_sees
from aptabm.rules.references import by_reference
from aptabm.rules.state import Device, World
from aptabm.rules.tallies import ticks_held_by
from aptabm.scenario.resolved import LAST_SCAN

# A step goes over this many copies twice, and each pass fetches the records for the next pass.
_AT_ONCE = 8
FEATURES = 8  # in an observation
# What each side is told besides, of what its strategy would see.
INFO = {
    "defender": (
        *("now", "cycle", "interval", "elapsed"),
        *("breached", "attacked", "breach_time", "utility"),
    ),
    "attacker": ("now", "wait", "interval", "last_scan", "held_for"),
}
HIDEABLE = ("interval", "last_scan", "held_for")
_TYPES = ScanSeen.__annotations__ | WaitSeen.__annotations__
TURN = np.dtype(
    [
        *{name: _TYPES[name] for names in INFO.values() for name in names}.items(),
        *((f"_{name}", bool) for name in HIDEABLE),  # whether the attacker can see it
        ("row", int),  # of the device observed
        ("reward", float),
        ("gap", float),  # the latest action, in time units
        ("opened", int),  # devices whose first interval has been asked for
        ("stage", int),  # steps of the script that are done
        ("has_begun", bool),
        ("is_open", bool),  # a choice is due
        ("is_over", bool),
    ],
    align=True,
)


class Agent(NamedTuple):
    turns: Any  # by replication
    observations: Any
    first_intervals: Floats  # by slot. They are chosen before the rules ask for them
    paid_until: Ints  # by slot
    data: Floats  # by row
    scan_price: Floats
    is_alone: Flags  # by row: no other device can affect it
    unasked: Ints  # the rows on which it never moves
    most_data: float
    horizon: float
    grid: int
    is_defender: bool
    is_priced: bool  # rewards are FlipIt's benefits

    def next_interval(self, seen: ScanSeen, draws: Any) -> float:
        if seen.cycle == 0:
            return self.first_intervals[seen.slot]
        _open_scan_turn(self, seen)
        return math.inf

    def next_wait(self, seen: WaitSeen, draws: Any) -> float:
        copy = _open_turn(self, seen)
        turn, shown = self.turns[copy], self.observations[copy]
        turn["wait"], turn["last_scan"], turn["held_for"] = seen.wait, seen.last_scan, seen.held_for
        turn["_interval"] = not math.isnan(seen.interval)
        turn["_last_scan"] = turn["_held_for"] = not math.isnan(seen.last_scan)
        shown[0], shown[1] = _share(seen.wait, seen), _share(seen.interval, seen)
        shown[2], shown[3] = _share(seen.now - seen.last_scan, seen), _share(seen.held_for, seen)
        shown[4], shown[5] = seen.held_for > 0, seen.now == 0
        return math.inf


def step(
    devices: Any, world: World, agent: Agent, queues: Queue, stops: Ints, actions: Ints, copies: Any
) -> int:
    """Play these replications' actions, and run each on to its next turn.

    `stops` are the moments of the script's steps and of the end. Returns how many stopped short.
    """
    world, width, stopped = by_reference(world), len(agent.data), 0
    for start in range(0, len(copies), _AT_ONCE):
        for copy in copies[start : start + _AT_ONCE]:
            turn, queue = agent.turns[copy], queue_of(queues, copy)
            if turn["is_open"]:
                device = devices[copy * width + turn["row"]]
                play(agent, turn, device, actions[copy], world)
                if agent.is_alone[turn["row"]]:
                    _run_ahead(agent, device, stops[turn["stage"]], world)
                requeue(queue, turn["row"], device)
                if width > 1:
                    prefetch(devices[copy * width + queue.winners[1]])
        for copy in copies[start : start + _AT_ONCE]:
            if width > 1:
                later = min(copy + _AT_ONCE, len(actions) - 1)
                prefetch(devices[later * width + agent.turns[later]["row"]])
            turn, first, queue = agent.turns[copy], copy * width, queue_of(queues, copy)
            stop = stops[turn["stage"]]
            open_first_turn(agent, turn, devices, first, world)
            while not turn["is_open"] and queue.moments[1] < stop:
                next_in_queue(devices, world, first, width, stop, queue, None, None)
            if turn["is_open"] or turn["stage"] == len(stops) - 1:
                pay(agent, turn, devices, first, world)
            else:
                stopped += 1
    return stopped


@rule
def play(agent: Agent, turn: Any, device: Device, action: int, world: World) -> None:
    """Set the move that was left open at this instant."""
    # A wait of 0 from its own launch would keep an attacker at one instant.
    level = action + (agent.is_defender or device.sees >= LAST_SCAN)
    turn["gap"] = gap = level / agent.grid * device.max_interval
    turn["is_open"], now = False, _turn_tick(device)
    if not agent.is_defender:
        since = device.cycle_start if device.sees == LAST_SCAN else now
        timing.set_launch(device, now, since, gap, world)
    elif not device.cycle:
        agent.first_intervals[device.slot] = gap
    else:
        is_requested = device.scan_clock.due == now
        timing.set_scan(device, now, gap, world)
        if is_requested:
            device.scan_clock.due = now


@rule
def _run_ahead(agent: Agent, device: Device, stop: int, world: World) -> None:
    """While a lone device is in the cache, handle its next events that cannot open a turn."""
    moves_at_scans = agent.is_defender or device.sees < LAST_SCAN
    if moves_at_scans:
        happens(device, LAUNCH, stop, world)
    happens(device, BREACH, stop, world)
    while not moves_at_scans and happens(device, SCAN, stop, world):
        pass


@rule
def open_first_turn(agent: Agent, turn: Any, devices: Any, first: int, world: World) -> None:
    """An attacker may see a first interval as it is chosen, so those are asked for in advance."""
    if agent.is_defender and turn["opened"] < len(agent.data):
        _open_scan_turn(agent, defender_sees(devices[first + turn["opened"]], 0, world))
        turn["opened"] += 1


@rule
def pay(agent: Agent, turn: Any, devices: Any, first: int, world: World) -> None:
    """Set the reward, once a turn is open or the horizon is reached."""
    if not turn["has_begun"]:  # a reset gives none
        turn["has_begun"] = True
        return
    reward = 0.0
    if turn["is_open"]:
        device = devices[first + turn["row"]]
        reward = _collect(agent, device, _turn_tick(device), world)
        for row in agent.unasked:
            reward += _collect(agent, devices[first + row], _turn_tick(device), world)
    else:
        for slot in range(first, first + len(agent.data)):
            timing.finish(devices[slot], world)
            reward += _collect(agent, devices[slot], world.horizon, world)
    turn["reward"], turn["is_over"] = reward, not turn["is_open"]


@rule
def _collect(agent: Agent, device: Device, now: int, world: World) -> float:
    """Empty the device's tallies, and return what they are worth to the agent."""
    held, data = ticks_held_by(device, now, world), agent.data[device.row] / world.ticks_per_unit
    if agent.is_priced and agent.is_defender:
        kept = now - agent.paid_until[device.slot] - held - device.ticks_offline
        worth = data * kept - agent.scan_price[device.row] * device.scans
    elif agent.is_priced:
        worth = data * held - device.launch_price * device.launches
    elif agent.is_defender:
        gain = device.interval_gain * (device.cycle_ticks / world.ticks_per_unit)
        worth = device.cycles - device.loss + gain
    else:
        worth = device.loss - device.cycles - device.attack_cost * device.cycle_launches
    agent.paid_until[device.slot] = now
    device.ticks_held -= held
    device.ticks_offline = device.scans = device.launches = 0
    device.cycles = device.cycle_ticks = device.cycle_launches = 0
    device.loss = 0.0
    return worth


@rule
def _turn_tick(device: Device) -> int:
    """A choice comes at the start of a cycle, or at a launch."""
    return max(device.cycle_start, device.launched_at)


@rule
def _open_scan_turn(agent: Agent, seen: ScanSeen) -> None:
    copy = _open_turn(agent, seen)
    turn, shown = agent.turns[copy], agent.observations[copy]
    turn["cycle"], turn["elapsed"], turn["utility"] = seen.cycle, seen.elapsed, seen.utility
    turn["breached"], turn["attacked"] = seen.breached, seen.attacked
    turn["breach_time"] = seen.breach_time
    shown[0], shown[1] = _share(seen.interval, seen), _share(seen.elapsed, seen)
    shown[2], shown[3] = seen.breached, seen.attacked
    shown[4], shown[5] = _share(seen.breach_time, seen), seen.cycle == 0


@rule
def _open_turn(agent: Agent, seen: Any) -> int:
    """Fill in what both sides see. Returns the replication."""
    copy = seen.slot // len(agent.data)
    turn, shown = agent.turns[copy], agent.observations[copy]
    turn["row"], turn["now"], turn["interval"] = seen.row, seen.now, seen.interval
    turn["is_open"] = seen.now < agent.horizon  # the horizon's own scans need no answer
    shown[6], shown[7] = seen.row / len(agent.data), agent.data[seen.row] / agent.most_data
    return copy


@rule
def _share(time: float, seen: Any) -> float:
    return 0.0 if math.isnan(time) else min(time / seen.max_interval, 1.0)
