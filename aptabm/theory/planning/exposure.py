"""The share of time that a device is held, against its rate of scans, with bounds between samples.

The attacker strikes right after each scan. At r = 1/x scans per time unit the share is
(1 − G/C)/(1 + r·k), where over one episode
- G = E[min(rT, N)] is the safe time in cycles, which is concave and rising in r;
- C is the number of cycles, and k the downtime per cycle, which are both monotone in r.
C and k are constant, and the share convex, if `early_detection` equals `detection` and there is no
`restore_downtime`. Otherwise it can bend either way, jump, and even rise.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.resolved import Fleet
from aptabm.theory.batching import distinct
from aptabm.theory.distributions.laws import Law, limits_allowed
from aptabm.theory.renewal.episodes import Timing, watched

DEVICES_AT_ONCE = 2048  # whose samples fit in the processor's cache
_ROUNDING = 1e-13  # a smaller share is what is left of a subtraction


class Samples(NamedTuple):
    """The closed form at some rates, in order of device and then of rate."""

    device: Ints
    rate: Floats
    share: Floats
    safe: Floats  # G
    cycles: Floats  # C
    pause: Floats  # k

    def take(self, rows: Ints | Flags | slice) -> Samples:
        return Samples._make(column[rows] for column in self)

    def parts(self) -> Iterator[Samples]:
        """The samples of `DEVICES_AT_ONCE` devices at a time."""
        for start, end in pairwise([*self.starts[::DEVICES_AT_ONCE], len(self.rate)]):
            yield self.take(slice(start, end))

    def with_more(self, after: Ints, more: Samples) -> Samples:
        pairs = zip(self, more, strict=True)
        return Samples._make(np.insert(old, after + 1, new) for old, new in pairs)

    @property
    def has_next(self) -> Flags:
        return np.append(self.device[1:] == self.device[:-1], False)

    @property
    def starts(self) -> Ints:
        return np.flatnonzero(np.append(True, self.device[1:] != self.device[:-1]))

    @limits_allowed
    def floors(self) -> tuple[Floats, Floats]:
        """The two ends of a line that lies under the share, from each sample to the next."""
        has_next = self.has_next
        rate, safe, cycles, pause = (
            np.roll(column, -1) for column in (self.rate, self.safe, self.cycles, self.pause)
        )
        width = rate - self.rate
        slope = np.where(has_next, (safe - self.safe) / width, 0.0)
        # A concave G stays under the chord of the next stretch, drawn backwards.
        slope = np.maximum(np.minimum(np.roll(slope, -1), slope), 0.0)
        fewest, longest = np.minimum(cycles, self.cycles), np.maximum(pause, self.pause)
        lost, online = 1 - safe / fewest, 1 / (1 + rate * longest)
        # The product of these two bounds is convex, so it stays above its tangent at the far end.
        far = lost * online
        near = far + width * online * (slope / fewest + far * longest)
        is_useful = has_next & (lost >= -_ROUNDING)
        return np.where(is_useful, near, self.share * ~has_next), np.where(is_useful, far, 0.0)


@dataclass(frozen=True, eq=False)
class Exposure:
    """What decides each device's share, besides its scans."""

    duration: Law
    detection: Floats
    early_detection: Floats
    scan_downtime: Floats
    restore_downtime: Floats

    @classmethod
    def of(cls, fleet: Fleet) -> Exposure:
        duration = Law.of(fleet.attack_duration)
        # These floors take the limits in which a breach, or an endless attack, is never found.
        detection = np.maximum(fleet.detection, 1e-100)
        early = np.maximum(fleet.early_detection, np.where(duration.mean == np.inf, 1e-12, 0.0))
        return cls(duration, detection, early, fleet.scan_downtime, fleet.restore_downtime.mean)

    def with_durations(self, factor: float) -> Exposure:
        return replace(self, duration=self.duration.scaled(np.full(len(self.duration), factor)))

    def take(self, rows: Ints) -> Exposure:
        return Exposure(self.duration.take(rows), *(column[rows] for column in self._numbers))

    @cached_property
    def profile(self) -> Ints:
        """A number that devices share if their curves are the same."""
        return distinct(*self.duration.columns, *self._numbers)[1]

    @property
    def is_convex(self) -> Flags:
        return (self.early_detection == self.detection) & (self.restore_downtime == 0)

    def shares(self, rates: Floats) -> Floats:
        """Each device's long-run `time_compromised`."""
        return self.sample(np.arange(len(rates)), rates).share

    def sample(self, device: Ints, rate: Floats) -> Samples:
        firsts, index = distinct(self.profile[device], rate)
        found = self.take(device[firsts])._parts(rate[firsts])
        return Samples(device, rate, *(column[index] for column in found))

    @property
    def _numbers(self) -> tuple[Floats, ...]:
        return self.detection, self.early_detection, self.scan_downtime, self.restore_downtime

    @limits_allowed
    def _parts(self, rate: Floats) -> tuple[Any, ...]:
        # A rate of 0 gets the limits of G, C and k, by way of an interval that outlasts everything.
        scans, waits = Law.certain(1 / np.maximum(rate, 1e-150)), Law.certain(np.zeros(len(rate)))
        episode = watched(Timing.of(scans, waits, self.duration, self.early_detection))
        safe = episode.cycles - episode.loss
        cycles = episode.cycles + episode.breaches * (1 - self.detection) / self.detection
        pause = self.scan_downtime + self.restore_downtime * episode.breaches / cycles
        share = np.where(rate > 0, (1 - safe / cycles) / (1 + rate * pause), episode.breaches)
        return np.where(share < _ROUNDING, 0.0, share), safe, cycles, pause
