"""Scans that take time and wait for scanners, and breaches that wait for responders.

A device that is `staged` has one deadline for all of that, and its `step` says what then happens:
DUE, START, the verdict SCAN, and after a breach is found RESPOND. A kernel for a scenario without
operations is given None for them, and so leaves all this out.
"""

from aptabm.rules import pools, timing
from aptabm.rules.clocks import NEVER, later, to_ticks
from aptabm.rules.events import BREACH, DUE, LAUNCH, RESPOND, RETURN, SCAN, START
from aptabm.rules.jit import rule
from aptabm.rules.random.streams import draw
from aptabm.rules.state import Device, Operations, World
from aptabm.rules.tallies import count_hold, log

_ROUTINE = NEVER + 1  # added to a scan's key in the queue, unless it was requested


@rule
def happen(device: Device, kind: int, now: int, world: World) -> None:
    """Follow the rule for a deadline of this kind, unless it is a hop, which takes two devices."""
    if kind == SCAN:
        timing.scan(device, now, world)
    elif kind == LAUNCH:
        timing.launch(device, now, LAUNCH, world)
    elif kind == BREACH:
        timing.breach(device, now, BREACH, world)
    elif kind == RETURN:
        timing.come_back(device, now, world)
    else:
        take_step(world.operations, device, now, world)


@rule
def take_step(operations: Operations | None, device: Device, now: int, world: World) -> None:
    if operations is None:
        return
    if device.step == DUE:
        _fall_due(operations, device, now, world)
    elif device.step == START:
        _start_scan(operations, device, now, world)
    elif device.step == RESPOND:
        _respond(operations, device, now, world)


@rule
def request_scan(operations: Operations | None, device: Device, now: int, world: World) -> None:
    """A request hastens a scan that has not started. It adds none to one under way or a case."""
    if operations is None:
        return
    if device.step == DUE:
        device.scan_clock.due, device.is_requested = now, True
    elif device.step == START and operations.scanners.count and not device.is_requested:
        device.is_requested = True
        line = pools.line_of(operations.scanners, device)
        pools.join(line, device.row + 0, now, False, world.requests)


@rule
def look_again(operations: Operations | None, device: Device, now: int) -> None:
    """Follow a change at the head of the queue in which the device waits."""
    if operations is None:
        return
    if device.step == START:
        device.scan_clock.due = pools.turn_of(device, now, operations.scanners, operations)
    elif device.step == RESPOND:
        device.scan_clock.due = pools.turn_of(device, now, operations.responders, operations)


@rule
def _fall_due(operations: Operations, device: Device, now: int, world: World) -> None:
    device.step, device.waiting_since, device.is_paced = START, now, False
    if operations.scanners.count:
        device.scan_clock.due = NEVER
        line, key = pools.line_of(operations.scanners, device), now
        key += 0 if device.is_requested else _ROUTINE
        pools.join(line, device.row + 0, key, True, world.requests)
        if device.logged:
            log(device, now, DUE, DUE, -1, world)


@rule
def _start_scan(operations: Operations, device: Device, now: int, world: World) -> None:
    end = later(now, to_ticks(draw(device.scan_duration), world.ticks_per_unit))
    device.step, device.scan_clock.due, device.is_requested = SCAN, end, False
    if operations.scanners.count:
        pools.serve(pools.line_of(operations.scanners, device), world.requests)
        device.ticks_scanning += pools.ticks_busy(now, end, operations.scanners, operations, world)
        if now > world.warmup:
            device.scans_started += 1
            device.ticks_queued += now - device.waiting_since
    if device.logged:
        log(device, now, START, START, -1, world)


@rule
def _respond(operations: Operations, device: Device, now: int, world: World) -> None:
    """The responder frees the device, and stays with it until it is back."""
    pools.serve(pools.line_of(operations.responders, device), world.requests)
    if not device.offline:
        count_hold(device, now, world)
        device.back_at = now
    timing.evict(device)
    timing.restart_wait(device, True)
    end = later(max(device.back_at, now), timing.restore_ticks(device, world))
    timing.stay_offline(device, end, world)
    device.step, device.scan_clock.due, device.has_responder = DUE, NEVER, True
    device.ticks_responding += pools.ticks_busy(now, end, operations.responders, operations, world)
    if now > world.warmup:
        device.responses += 1
        device.ticks_unanswered += now - device.waiting_since
    if device.logged:
        log(device, now, RESPOND, RESPOND, -1, world)
