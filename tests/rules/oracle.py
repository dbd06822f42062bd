"""The model for one device with fixed times, in exact fractions. It shares no code with aptabm."""

from fractions import Fraction as F
from math import inf


def simulate(device, sees, horizon, warmup=0, script=(), splits=None, round_=1):
    """Return (events, metrics). Times are Fractions or inf; chances are 0 or 1; phases are zero.

    `device` has every field written. `script` is steps {at, set | do}. `splits[k]` is (M, N) in
    race round k. Events are (time, kind, state afterwards).
    """
    p, steps = dict(device), sorted(script, key=lambda step: step["at"])
    now, state, back, last_scan = F(0), "safe", None, F(0)  # back: when an offline device returns
    scan = wait = attack = inf  # what is left on each clock
    online = F(0)  # the attacker's clock, which stops offline; last_scan is on it
    M = N = 1
    events, cycles, asked = [], [], set()
    spent = {"held": F(0), "offline": F(0)}
    count = {"scan": 0, "launch": 0, "breach": 0}
    cycle = {"start": F(0), "held": F(0), "launches": 0}
    idle = False  # the attacker has no wait pending, as opposed to a wait of `never`
    redraw, done, has_scanned = True, False, False

    def log(kind):
        events.append((now, kind, "offline" if back is not None else state))
        if kind in count:
            count[kind] += warmup < now if kind == "scan" else warmup <= now

    def due(work, pace):
        return inf if work == inf or pace == 0 else F(work) / pace

    def resume():
        nonlocal scan, wait, idle, cycle
        scan, cycle = p["scan_interval"], {"start": now, "held": F(0), "launches": 0}
        if redraw:
            wait, idle = p["attack_wait"], False

    def take():
        nonlocal state, attack, wait, idle
        state, attack = "held", inf
        if sees in ("every_scan", "evictions"):
            wait, idle = inf, True
        log("breach")

    def scripted_breach():
        if "breach" in asked and state != "held":
            take()
        asked.discard("breach")

    first = True
    while True:
        while now < horizon and steps and steps[0]["at"] == now:
            step = steps.pop(0)
            new = step.get("set", {})
            p |= new
            asked |= {step.get("do")}
            if scan == inf and "scan_interval" in new:
                scan = p["scan_interval"]
            if wait == inf and not idle and "attack_wait" in new:
                wait = p["attack_wait"]
            if state == "attacked" and attack == inf and "attack_duration" in new:
                attack = p["attack_duration"]
            if "breach" in asked and back is None and not first:
                scripted_breach()
        if first:
            resume()
            first = False
            scripted_breach()
        if splits and now < horizon and now % round_ == 0:
            M, N = splits[int(now / round_)]
        if back is None and (scan <= 0 or "scan" in asked):
            asked.discard("scan")
            has_scanned = True
            if cycle["start"] >= warmup and now > cycle["start"]:
                cycles.append((now - cycle["start"], cycle["held"], cycle["launches"]))
            restored = state == "held" and p["detection"]
            caught = restored or (state == "attacked" and p["early_detection"])
            if caught:
                state, attack = "safe", inf
            redraw = (state == "safe" and sees == "every_scan") or (caught and sees == "evictions")
            last_scan, down = (
                online,
                p["scan_downtime"] + (p["restore_downtime"] if restored else 0),
            )
            if down:
                back, scan = now + down, None
            else:
                resume()
            log("scan")
        if now == horizon:
            break
        if back == now:
            back = None
            resume()
            log("return")
            scripted_breach()
            if "scan" in asked:
                continue
        if back is None:
            if wait <= 0:
                cycle["launches"] += 1
                ties = sees in ("last_scan", "nothing") and has_scanned and last_scan == online
                if state == "safe" and not ties:
                    state, attack, done = "attacked", p["attack_duration"], False
                log("launch")
                y = p["attack_wait"]
                if sees in ("every_scan", "evictions"):
                    wait, idle = inf, True
                else:
                    wait = (
                        last_scan + y - online
                        if sees == "last_scan" and last_scan + y > online
                        else y
                    )
            if state == "attacked" and (attack <= 0 and (N or done)):
                take()
        times = [horizon, steps[0]["at"] if steps else inf, warmup if now < warmup else inf]
        times += [(now // round_ + 1) * round_] if splits else []
        times += (
            [back] if back is not None else [now + due(scan, M), now + wait, now + due(attack, N)]
        )
        dt = min(times) - now
        if back is None:
            scan, wait, attack, online = scan - M * dt, wait - dt, attack - N * dt, online + dt
            done = done or bool(N and dt and attack <= 0)  # finished before a round took its CPUs
            cycle["held"] += dt * (state == "held")
        if now >= warmup and (back is not None or state == "held"):
            spent["held" if back is None else "offline"] += dt
        now += dt

    span = horizon - warmup
    held, offline = spent["held"] / span, spent["offline"] / span

    def mean(score):
        return sum(score(x, h / x, n) for x, h, n in cycles) / len(cycles) if cycles else None

    return events, {
        "attack_rate": mean(lambda x, loss, n: loss) if cycles else held,
        "time_compromised": held,
        "time_offline": offline,
        "defender_utility": mean(lambda x, loss, n: 1 - loss + x * p["interval_gain"]),
        "attacker_utility": mean(lambda x, loss, n: loss - 1 - n * p["attack_cost"]),
        "defender_benefit": p["data"] * (1 - held - offline)
        - p["scan_price"] * count["scan"] / span,
        "attacker_benefit": p["data"] * held - p["launch_price"] * count["launch"] / span,
        "dwell_time": spent["held"] / count["breach"] if count["breach"] else None,
    }
