"""Who held each device when, in one replication."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aptabm.arrays import Floats, Ints, Texts
from aptabm.rules.events import (
    ATTACKED,
    CAUGHT_NAMES,
    DUE,
    EVENT,
    EVENT_NAMES,
    HELD,
    HOP,
    RESPOND,
    SAFE,
    SCAN,
    START,
    STATE_NAMES,
)

if TYPE_CHECKING:
    import pandas as pd

    from aptabm.results.rounds import RoundHistory
    from aptabm.scenario.scenario import Scenario

_HOLDERS = ("defender", "defender", "attacker", "offline")  # by state
ACTIVITIES = ("waiting for a scanner", "being scanned", "waiting for a responder", "isolated")
WAITING, SCANNING, OPEN_CASE, ISOLATED = range(len(ACTIVITIES))


class Spans(NamedTuple):
    """Stretches of time in which a device keeps one state, by device and then by time."""

    device: Ints
    start: Floats
    end: Floats
    state: Ints

    def take(self, which: NDArray) -> Spans:
        return Spans(*(column[which] for column in self))

    def within(self, start: float, end: float) -> Spans:
        inside = self.take((self.end > start) & (self.start < end))
        return inside._replace(start=inside.start.clip(min=start), end=inside.end.clip(max=end))


@dataclass(frozen=True, eq=False)
class Timeline:
    """Every event, or for a run too long for that only the share of each bin of time held."""

    scenario: Scenario
    # EVENT records in order of time; one device's events of one instant are in the order in
    # which they happened. Every device starts SAFE. None if there were too many to keep.
    events: NDArray[np.void] | None
    held: NDArray[np.float32]  # devices × bins: the share of the bin that the attacker held
    bin_ticks: int  # the width of a bin; the horizon may cut the last one short
    replication: int = 0
    rounds: RoundHistory | None = None  # where it has this replication's splits

    def event_frame(self) -> pd.DataFrame:
        """A row per event: `time`, `device`, `event`, `state`, `caught` and `source`."""
        import pandas as pd

        events, ids = self._log, self.scenario.fleet.id
        kind, detail = events["kind"], events["detail"]
        return pd.DataFrame(
            {
                "time": self.times(events["tick"]),
                "device": _words(ids, events["device"]),
                "event": _words(EVENT_NAMES, kind),
                "state": _words(STATE_NAMES, events["state"]),
                "caught": _words(CAUGHT_NAMES, np.where(kind == SCAN, detail, -1)),
                "source": _words(ids, np.where(kind == HOP, detail, -1)),
            }
        )

    def interval_frame(self) -> pd.DataFrame:
        """A row per stretch with one holder: `device`, `start`, `end` and `holder`."""
        import pandas as pd

        states = self._log["state"]
        spans = self._spans(np.where(states == ATTACKED, SAFE, states))
        return pd.DataFrame(
            {
                "device": _words(self.scenario.fleet.id, spans.device),
                "start": spans.start,
                "end": spans.end,
                "holder": _words(_HOLDERS, spans.state),
            }
        )

    @cached_property
    def spans(self) -> Spans:
        """The whole run cut wherever a state changes. Empty if only bins were kept."""
        return self._spans(self._log["state"])

    @cached_property
    def activity(self) -> Spans:
        """What scanners and responders were doing. A span's `state` is a place in ACTIVITIES."""
        log, responders = self._log, self.scenario.responders
        doing = np.select([log["kind"] == DUE, log["kind"] == START], [WAITING, SCANNING], -1)
        if responders:
            is_case = (log["kind"] == SCAN) & (log["detail"] == HELD)
            doing[is_case] = ISOLATED if responders.isolate else OPEN_CASE
        spans = self._spans(doing + 1, np.isin(log["kind"], (DUE, START, SCAN, RESPOND)))
        spans = spans.take(spans.state > 0)
        return spans._replace(state=spans.state - 1)

    @cached_property
    def ties(self) -> Spans:
        """The rounds of a contest in which both sides put as many CPUs on a device."""
        if not (rounds := self.rounds) or not self.scenario.is_contest:
            return self.spans.take(np.empty(0, int))
        device, played = np.nonzero(rounds.defender.T == rounds.attacker.T)
        start = rounds.length * played.astype(float)
        return Spans(device, start, start + rounds.length, 0 * device)

    @cached_property
    def bin_edges(self) -> Floats:
        starts = self.times(np.arange(self.held.shape[1]) * self.bin_ticks)
        return np.append(starts, self.times(self._last_tick))

    def times(self, ticks: Ints | int) -> Floats:
        return np.true_divide(ticks, self.scenario.ticks_per_unit)

    def events_of(self, *kinds: int) -> NDArray[np.void]:
        return self._log[np.isin(self._log["kind"], kinds)]

    def states_at(self, times: Floats, rows: Ints) -> Ints:
        """Rows × times, both ascending: the state just after each time, or at the horizon before.

        Where only bins were kept, a device is held if it was so for most of that time's bin.
        """
        times = times.clip(max=np.nextafter(self.bin_edges[-1], 0))
        if self.events is None:
            columns = np.searchsorted(self.bin_edges, times, side="right") - 1
            return np.where(self.held[np.ix_(rows, columns)] > 0.5, HELD, SAFE)
        spans = self.spans.take(np.isin(self.spans.device, rows))
        covered = np.searchsorted(times, spans.end) - np.searchsorted(times, spans.start)
        return spans.state.repeat(covered).reshape(len(rows), len(times))

    def exposure(self, start: float, end: float) -> Floats:
        """The share of the time from `start` to `end` for which each device was held."""
        return self.held_shares(np.array([start, end]), np.arange(len(self.held)))[:, 0]

    def held_shares(self, edges: Floats, pool: Ints, weights: Floats | None = None) -> Floats:
        """Pools × periods: the weighted share of time held between each two `edges`.

        `pool` numbers each device's pool from 0, without gaps; −1 leaves a device out.
        """
        weights = np.ones(len(pool)) if weights is None else weights
        totals = np.bincount(pool + 1, weights)[1:]
        measure = self._time_held_in_bins if self.events is None else self._time_held_in_spans
        time_held = measure(edges, pool, weights, len(totals))
        whole = np.outer(np.where(totals > 0, totals, 1), np.diff(edges))
        return (time_held / whole).clip(0, 1)

    def _time_held_in_spans(self, edges: Floats, pool: Ints, weights: Floats, pools: int) -> Floats:
        spans = self.spans.take((self.spans.state == HELD) & (pool[self.spans.device] >= 0))
        spans = spans.within(edges[0], edges[-1])
        first = np.searchsorted(edges, spans.start, side="right") - 1
        last = np.searchsorted(edges, spans.end, side="left") - 1
        weight, offset = weights[spans.device], pool[spans.device] * len(edges)

        def total(period: Ints, amount: Floats) -> Floats:
            sums = np.bincount(offset + period, amount, pools * len(edges))
            return np.asarray(sums, float).reshape(pools, len(edges))[:, :-1]

        # Count every period that a span touches in full, then take off what it leaves at each end.
        touching = (total(first, weight) - total(last + 1, weight)).cumsum(axis=1)
        before = total(first, weight * (spans.start - edges[first]))
        after = total(last, weight * (edges[last + 1] - spans.end))
        return touching * np.diff(edges) - before - after

    def _time_held_in_bins(self, edges: Floats, pool: Ints, weights: Floats, pools: int) -> Floats:
        rows = np.argsort(pool, kind="stable")[np.count_nonzero(pool < 0) :]
        weighted = self.held[rows] * weights[rows, None]
        pooled = np.add.reduceat(weighted, np.searchsorted(pool[rows], np.arange(pools)))
        bins = self.bin_edges[:, None]
        overlap = np.minimum(bins[1:], edges[1:]) - np.maximum(bins[:-1], edges[:-1])
        return pooled @ overlap.clip(min=0)

    @property
    def _log(self) -> NDArray[np.void]:
        return np.empty(0, EVENT) if self.events is None else self.events

    @property
    def _last_tick(self) -> int:
        return self.scenario.ticks(self.scenario.horizon)

    def _spans(self, states: Ints, counted: Any = slice(None)) -> Spans:
        """Cut the run by `states`, which has the state after each event. It begins in state 0."""
        count, log = 0 if self.events is None else len(self.held), self._log[counted]
        device = np.append(np.arange(count), log["device"])
        order = np.argsort(device, kind="stable")
        device = device[order]
        start = np.append(np.zeros(count, np.int64), log["tick"])[order]
        state = np.append(np.zeros(count, np.int8), states[counted])[order]

        lasts = self._ends(device, start) > start
        device, start, state = device[lasts], start[lasts], state[lasts]
        changes = (np.diff(device, prepend=-1) != 0) | (np.diff(state, prepend=-1) != 0)
        device, start, state = device[changes], start[changes], state[changes]
        return Spans(device, self.times(start), self.times(self._ends(device, start)), state)

    def _ends(self, device: Ints, start: Ints) -> Ints:
        return np.where(np.diff(device, append=-1) == 0, np.roll(start, -1), self._last_tick)


def _words(words: Texts | tuple[str, ...], codes: Ints) -> pd.api.extensions.ExtensionArray:
    """A text column of `words[codes]`, missing where the code is −1."""
    import pandas as pd

    return pd.Series(words).array.take(codes.astype(np.intp), allow_fill=True)
