"""The small, varied scenarios on which `check_strategy` tries a strategy."""

from collections.abc import Iterator
from typing import Any

from aptabm.scenario.scenario import Scenario

_RANDOM = {"attack_duration": {"exponential": {"mean": 0.4}}, "attack_wait": 0.1}
_TIMING: dict[str, dict[str, Any]] = {
    "the paper's game": {
        "devices": 1,
        "defaults": {
            "attack_duration": {"levels": [0.46, 0.5, 0.04]},
            "attack_cost": 0.3,
            "interval_gain": 0.6,
        },
    },
    "a linked fleet with imperfect scans": {
        "devices": [
            {"id": "hub", "data": 40, "scan_downtime": 0.05, "restore_downtime": 0.2},
            {"id": "leaf", "count": 2, "scan_interval": {"uniform": {"low": 1, "high": 3}}},
            {"id": "alone", "data": 0},
        ],
        "defaults": {**_RANDOM, "detection": 0.7},
        "network": {"edges": [["hub", "leaf-1"], ["hub", "leaf-2"]], "hop_rate": 0.5},
    },
    "a scripted incident": {
        "devices": 2,
        "defaults": {"attack_duration": "never"},
        "script": [
            {"at": 5, "do": "breach"},
            {"at": 5.5, "do": "scan"},
            {"at": 20, "set": _RANDOM},
        ],
    },
}
_FLIPIT = {"attack_duration": 0, "attack_wait": {"exponential": {"mean": 4}}}
# Devices' data, the defender's CPUs and the attacker's.
_CONTESTS = {
    "equal devices": ([1] * 4, 20, 12),
    "unequal devices": ([1, 2, 3, 3], 18, 18),
    "fewer CPUs than devices": ([1, 0, 5, 2], 3, 1),
    "one device": ([1], 2, 5),
}


def trials(role: str, only_sight: str | None) -> Iterator[Scenario]:
    if role == "allocator":
        yield from _blotto_trials()
        return
    for name, keys in _TIMING.items():
        yield Scenario(name=name, horizon=40, attacker={"sees": only_sight or "every_scan"}, **keys)
    for sees in ("evictions", "last_scan", "nothing"):
        if only_sight in (None, sees):
            keys = {"devices": 1, "defaults": _FLIPIT, "attacker": {"sees": sees}}
            yield Scenario(name=f"FlipIt, where the attacker sees {sees}", horizon=40, **keys)


def _blotto_trials() -> Iterator[Scenario]:
    def sides(*budgets: int) -> dict[str, Any]:
        pairs = zip(("defender", "attacker"), budgets, strict=True)
        return {side: {"cpus": cpus, "strategy": "random"} for side, cpus in pairs}

    for name, (data, *budgets) in _CONTESTS.items():
        devices = [{"id": f"device-{row}", "data": amount} for row, amount in enumerate(data, 1)]
        yield Scenario(name=name, horizon=20, devices=devices, blotto=sides(*budgets))
    race = {"mode": "race", **sides(4, 3)}
    yield Scenario(name="a race", horizon=20, devices=2, defaults=_RANDOM, blotto=race)
