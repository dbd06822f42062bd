"""`scheduled`: draw each gap from the device's own `scan_interval` or `attack_wait`."""

from typing import Any, NamedTuple

from aptabm.strategies.timing.context import Prepared, TimingContext


class Scheduled(NamedTuple):
    unused: int = 0  # a kernel cannot tell empty tuples apart

    def next_interval(self, seen: Any, draws: Any) -> float:
        return draws.draw()

    def next_wait(self, seen: Any, draws: Any) -> float:
        return draws.draw()

    def on_breach(self, seen: Any, draws: Any) -> None:
        """The rules aim for `targeted`."""


def prepare_defender(context: TimingContext) -> Prepared:
    return Prepared(_make, schedule=lambda: context.profiles.fleet.scan_interval)


def prepare_attacker(context: TimingContext, defender: Prepared) -> Prepared:
    return Prepared(_make)


def _make(*_: Any) -> Scheduled:
    return Scheduled()
