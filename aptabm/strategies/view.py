"""What a user's strategy is handed: the fleet once, then `seen` and `draws` at every move."""

import math
from collections import namedtuple
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from aptabm.arrays import Ints
from aptabm.rules.observations import ScanSeen, WaitSeen, shown
from aptabm.rules.requests import DO_AIM, DO_SCAN
from aptabm.scenario.resolved import Fleet, Links

Item = TypeVar("Item")

# `seen` holds these facts of the device, then the requests, then what the rules show.
FACTS = ("device", "type", "data", "neighbours")
REQUESTS: dict[type, dict[str, int]] = {
    ScanSeen: {"request_scan": DO_SCAN},
    WaitSeen: {"request_launch": DO_AIM},
}


def _observation(name: str, seen: Any) -> Any:
    return namedtuple(name, [*FACTS, *REQUESTS[seen], *shown(seen)])


ScanObservation = _observation("ScanObservation", ScanSeen)
WaitObservation = _observation("WaitObservation", WaitSeen)


class FleetView:
    """The fleet's columns as read-only arrays, in the order of `seen.row`."""

    def __init__(self, fleet: Fleet) -> None:
        for name, column in vars(fleet).items():
            if isinstance(column, np.ndarray):
                vars(self)[name] = _read_only(column)
        vars(self)["extra"] = {name: _read_only(column) for name, column in fleet.extra.items()}

    def __len__(self) -> int:
        return len(vars(self)["id"])

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("the fleet is read-only")

    def __deepcopy__(self, _: Any) -> "FleetView":
        return self


class Draws:
    """One player's random stream on one device. The method names are NumPy's.

    The translator reads these methods as it does a user's, so they keep to what it compiles.
    """

    __slots__ = ("draw", "random")

    def __init__(self, stream: Any) -> None:
        self.draw: Callable[[], float] = stream.draw  # from `scan_interval` or `attack_wait`
        self.random: Callable[[], float] = stream.random

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * self.random()

    def exponential(self, scale: float = 1.0) -> float:
        return -scale * math.log(self.random())

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        # The quantile: Abramowitz and Stegun's 26.2.22, refined by Halley's method.
        chance = self.random()
        tail = min(chance, 1 - chance)
        root = math.sqrt(-2 * math.log(tail))
        x = root - (2.30753 + 0.27061 * root) / (1 + root * (0.99229 + 0.04481 * root))
        for _ in range(2):
            excess = math.erfc(x / math.sqrt(2)) / 2 - tail
            step = excess * math.sqrt(math.tau) * math.exp(x * x / 2)
            x += step / (1 - x * step / 2)
        return loc + scale * (x if chance > 0.5 else -x)

    def integers(self, low: int, high: int | None = None) -> int:
        return self.choice(range(low) if high is None else range(low, high))

    def choice(self, items: Sequence[Item], p: Sequence[float] | None = None) -> Item:
        if p is None:
            return items[int(self.random() * len(items))]
        total, least = 0.0, 0.0
        for chance in p:
            total, least = total + chance, min(least, chance)
        if len(p) != len(items) or least < 0 or not abs(total - 1) < 1e-6:
            raise ValueError("p must hold a chance for each item, and add up to 1")
        spot, total, place = self.random() * total, 0.0, 0
        for chance in p:
            total += chance
            place += int(total <= spot)
        return items[place]


def neighbours(links: Links, devices: int) -> tuple[Ints, Ints]:
    """Every device's neighbours in turn, as rows in the order of the links, and their bounds."""
    ends = np.stack([links.source, links.target], axis=1).astype(np.int64)
    near, far = ends.ravel(), ends[:, ::-1].ravel()
    first = np.sort(np.unique(near * devices + far, return_index=True)[1])
    near, far = near[first], far[first]
    bounds = np.append(0, np.cumsum(np.bincount(near, minlength=devices)))
    return far[np.argsort(near, kind="stable")], bounds


def _read_only(column: Any) -> Any:
    view = column.view()
    view.flags.writeable = False
    return view
