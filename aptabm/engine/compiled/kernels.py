"""The compiled loops. All state is in arrays, so each can stop after any event and resume."""

from functools import cache
from typing import Any, NamedTuple

from aptabm.arrays import Ints
from aptabm.engine.compiled.hops import Hops, is_in_vain, run_ahead, take_first
from aptabm.engine.compiled.queue import Queue, coming_soon, queue_of, requeue
from aptabm.engine.compiled.quiet import is_quiet, skip_cycles, wake, wake_all
from aptabm.rules import aiming, interventions, operations, timing
from aptabm.rules.clocks import NEVER
from aptabm.rules.events import (
    BREACH,
    DUE,
    HOP,
    LAUNCH,
    RETURN,
    SCAN,
    START,
    kind_of,
    moment,
    tick_of,
)
from aptabm.rules.jit import kernel, prefetch, rarely, rule, subroutine, tuple_method
from aptabm.rules.random.streams import look_ahead
from aptabm.rules.references import by_reference
from aptabm.rules.state import Device, World

_CACHED_DEVICES = 50  # about as many records as stay in the fastest cache


class EventBuffer(NamedTuple):
    """A kernel's stand-in for a list of events."""

    records: Any
    size: Any

    def extend(self, event: Any) -> None:
        record = self.records[self.size[0]]
        record.tick, record.device, record.detail, record.kind, record.state = event
        self.size[0] += 1


tuple_method("extend", 1)


def advance_alone(devices: Any, world: World, done: int, stop: int, budget: int, slots: Any) -> int:
    """Run the devices in `slots` up to the moment `stop`, one after another and with no queue.

    Handles about `budget` events at most. Skips the first `done`, and returns how many now are.
    """
    world = by_reference(world)
    while done < len(slots):
        device = devices[slots[done]]
        while budget > 0:
            # Trying the kinds in the order of a usual cycle leaves the processor little to guess.
            events = happens(device, LAUNCH, stop, world)
            if not events and is_quiet(device):
                events = skip_cycles(device, tick_of(stop), budget, world)
            events += happens(device, BREACH, stop, world) + happens(device, SCAN, stop, world)
            if device.offline:
                events += happens(device, RETURN, stop, world)
            if world.operations and device.is_staged:
                events += _steps(world.operations, device, stop, world)
            if not events:
                break
            budget -= events
        if budget <= 0:
            break
        done += 1
    return done


def advance_coupled(
    devices: Any,
    world: World,
    done: int,
    stop: int,
    budget: int,
    queues: Queue,
    lagging: Ints | None,
    hops: Hops | None,
) -> int:
    """Like `advance_alone`, for each replication's coupled devices, which go in time order."""
    world, replications = by_reference(world), len(queues.moments)
    width = len(devices) // replications
    while done < replications:
        first, queue = done * width, queue_of(queues, done)
        events = 1
        while events:
            events = next_in_queue(devices, world, first, width, stop, queue, lagging, hops)
            budget -= events
            if budget <= 0:
                return done
        budget = wake_all(lagging, devices[first:], stop, budget, world)
        if budget <= 0:
            break
        done += 1
    return done


@rule
def next_in_queue(
    devices: Any,
    world: World,
    first: int,
    width: int,
    stop: int,
    queue: Queue,
    lagging: Ints | None,
    hops: Hops | None,
) -> int:
    """Handle one replication's next event before `stop`, and what that sets off.

    Returns how many events that made, which is 0 if there was none.
    """
    when, place = min(queue.moments[1], stop), queue.winners[1]
    when, place, target = take_first(hops, when, place, devices, first, world)
    if when == stop:
        return 0
    device, now, kind, events = devices[first + place], tick_of(when), kind_of(when), 1
    moved = place if target < 0 else -1  # whose deadlines have changed
    if kind == HOP and target < 0:
        target = place + world.arc_offset[timing.fire(device, now, world)]
    reached = first + (target if kind == HOP else place)
    if kind != HOP or not is_in_vain(hops, reached, when):
        events += wake(lagging, devices[reached], when, NEVER, world)
        if kind != HOP:
            if kind != LAUNCH or device.launch_at == now:  # downtime may have put it off
                operations.happen(device, kind, now, world)
        elif timing.land(device, devices[reached], now, world):
            if moved >= 0:
                requeue(queue, place, device)
            moved = target
    if moved >= 0:
        events += run_ahead(hops, devices[first + moved], first, stop, world)
        requeue(queue, moved, devices[first + moved])
    if world.may_request and world.requests.pending():
        rarely()
        events += _grant(world.may_request, devices, world, now, first, queue)
    if width > _CACHED_DEVICES and moved == place:
        prefetch(devices[first + coming_soon(queue, place)])
    return events


def follow_script(
    devices: Any, world: World, slots: Any, now: int, orders: int, queues: Queue
) -> None:
    world, width = by_reference(world), len(devices) // len(queues.moments)
    for slot in slots:
        device, first, queue = devices[slot], slot - slot % width, queue_of(queues, slot // width)
        interventions.intervene(device, now, orders, world)
        if device.coupled:
            requeue(queue, slot - first, device)
            _grant(world.may_request, devices, world, now, first, queue)


@kernel
def follow_round(
    devices: Any, world: World, now: int, is_race: bool, splits: Any, queues: Queue
) -> None:
    world = by_reference(world)
    for device in devices:
        defending, attacking = splits[0][device.row], splits[1][device.row]
        if is_race:
            interventions.race(device, now, defending, attacking, world)
            if device.coupled:
                requeue(queue_of(queues, 0), device.slot + 0, device)
        else:
            interventions.contest(device, now, defending, attacking, world)


@kernel
def finish(devices: Any, world: World) -> None:
    world = by_reference(world)
    for device in devices:
        timing.finish(device, world)


@kernel
def resample(streams: Any, slots: Any) -> None:
    """Replace the values drawn in advance from distributions that have since changed."""
    for slot in slots:
        look_ahead(streams[slot])


def kernel_for(function: Any, world: World) -> Any:
    """Each pair of strategies gets its own kernel, with their decisions inlined."""
    return _kernel_for(function, type(world.defender), type(world.attacker))  # type: ignore[arg-type]


@cache
def _kernel_for(function: Any, defender: Any, attacker: Any) -> Any:
    return kernel(function, f"{defender.__name__}_{attacker.__name__}")


@rule
def happens(device: Device, kind: int, stop: int, world: World) -> int:
    """Let the device's next event happen, if it is of this kind and comes before `stop`."""
    now, next_kind = timing.next_event(device, False)
    if next_kind != kind or moment(now, kind) >= stop:
        return 0
    operations.happen(device, kind, now, world)
    return 1


@rule
def _steps(staging: Any, device: Device, stop: int, world: World) -> int:
    """The same for a scan that falls due or starts."""
    if staging is None:
        return 0
    now, kind = timing.next_event(device, False)
    if (kind != DUE and kind != START) or moment(now, kind) >= stop:
        return 0
    operations.take_step(staging, device, now, world)
    return 1


@subroutine
def _grant(
    may_request: bool | None, devices: Any, world: World, now: int, first: int, queue: Queue
) -> int:
    """Grant the pending requests, and return how many there were."""
    if may_request is None:
        return 0
    granted = 0
    while world.requests.pending():
        row, orders = world.requests.take()
        device = devices[first + world.place[row]]
        interventions.act(device, now, orders, world)
        aiming.follow(world.aiming, device, now, orders, devices, world)
        requeue(queue, world.place[row], device)
        granted += 1
    return granted
