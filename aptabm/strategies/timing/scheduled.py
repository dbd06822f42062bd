"""`scheduled`: draw each gap from the device's own `scan_interval` or `attack_wait`."""

from typing import Any, NamedTuple

from aptabm.strategies.timing.brief import Brief, Prepared


class Scheduled(NamedTuple):
    unused: int = 0  # a kernel cannot tell empty tuples apart

    def next_interval(self, seen: Any, draws: Any) -> float:
        return draws.draw()

    def next_wait(self, seen: Any, draws: Any) -> float:
        return draws.draw()


def prepare_defender(brief: Brief) -> Prepared:
    return Prepared(_make, schedule=lambda: brief.profiles.fleet.scan_interval)


def prepare_attacker(brief: Brief, defender: Prepared) -> Prepared:
    return Prepared(_make)


def _make(*_: Any) -> Scheduled:
    return Scheduled()
