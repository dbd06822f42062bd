"""A fleet with pools, hour by hour, from the manual's words. It shares no code with aptabm."""

from math import inf
from types import SimpleNamespace


def simulate(fields, neighbours, scanners, responders, traces, hops, horizon):
    """Return each device's events, as (hour, kind), and the hours for which it was held.

    Times are whole hours from a Monday at 00:00, and chances are 0 or 1. A pool is None, or has a
    `count` and the hours of the day at which it is `open`. The attacker sees evictions. Hops come
    at random, so they are given, as (time, source, target), and must be possible.
    """
    devices = [
        SimpleNamespace(
            **each,
            state="safe",
            step="interval",  # then queued and scanning, and perhaps case and restoring
            back=None,  # when it returns, while it is offline
            wait=each["attack_wait"],
            attack=inf,
            scanned=None,
            is_requested=False,
            events=[],
            held=0,
        )
        for each in fields
    ]
    now = 0

    def begin_interval(device):
        device.step, device.until = "interval", now + device.scan_interval
        if device.scan_at is not None:
            device.until = now + 1 + (device.scan_at - now - 1) % 24
        if device.is_requested:
            device.until = now

    def evict(device):
        device.state, device.wait, device.attack = "safe", device.attack_wait, inf

    def take(device):
        device.state, device.wait, device.attack = "held", inf, inf

    def is_served(device, pool, waiting, working):
        if device.step != waiting or not pool:
            return device.step == waiting
        first = min((each for each in devices if each.step == waiting), key=lambda each: each.turn)
        is_free = sum(each.step == working for each in devices) < pool["count"]
        return device is first and is_free and now % 24 in pool["open"]

    def request(device):
        if device.scanned == now or device.is_requested or device.step in ("scanning", "case"):
            return
        device.is_requested = True
        if device.step == "queued":
            device.turn = 0, now
        elif device.step == "interval":
            device.until = now

    def scan(device):
        is_found = device.state == "held" and device.detection
        device.scanned, device.step, downtime = now, "downtime", device.scan_downtime
        if is_found and responders:
            device.step, device.turn = "case", now
        elif is_found or (device.state == "attacked" and device.early_detection):
            evict(device)
            downtime += device.restore_downtime * is_found
        device.downtime_ends = now + downtime
        if device.step == "case" and responders["isolate"]:
            device.back = inf
        elif downtime:
            device.back = now + downtime
        elif device.step != "case":
            begin_interval(device)
        for row in neighbours[devices.index(device)] if is_found and traces else ():
            request(devices[row])

    def due(device):
        device.step, device.turn = "queued", (not device.is_requested, now)

    def start(device):
        device.step, device.is_requested = "scanning", False
        device.until = now + device.scan_duration

    def respond(device):
        evict(device)
        device.step = "restoring"
        device.back = max(now, device.downtime_ends) + device.restore_downtime

    def come_back(device):
        device.back = None
        if device.step != "case":
            begin_interval(device)

    def launch(device):
        device.state, device.wait, device.attack = "attacked", inf, device.attack_duration

    in_order = [
        ("scan", scan, lambda each: each.step == "scanning" and each.until == now),
        ("due", due, lambda each: each.step == "interval" and each.until == now),
        ("start", start, lambda each: is_served(each, scanners, "queued", "scanning")),
        ("respond", respond, lambda each: is_served(each, responders, "case", "restoring")),
        ("return", come_back, lambda each: each.back == now),
        ("launch", launch, lambda each: each.back is None and each.wait == 0),
        ("breach", take, lambda each: each.back is None and each.attack == 0),
    ]

    def next_move():
        moves = ((*move, each) for move in in_order for each in devices if move[2](each))
        return next(moves, None)

    for row, device in enumerate(devices):
        device.row = row  # which also tells equal devices apart
        begin_interval(device)
    for now in range(horizon):
        while move := next_move():
            kind, happen, _, device = move
            happen(device)
            device.events.append((now, kind))
        for device in devices:
            if device.back is None:
                device.wait, device.attack = device.wait - 1, device.attack - 1
                device.held += device.state == "held"
        for time, source, target in (hop for hop in hops if now <= hop[0] < now + 1):
            assert target in neighbours[source]
            source, target = devices[source], devices[target]
            assert source.state == "held" != target.state and source.back is target.back is None
            take(target)
            target.events.append((time, "hop"))
            target.held += now + 1 - time
    return [each.events for each in devices], [each.held for each in devices]
