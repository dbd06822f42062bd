"""Which devices and what stretch of time a timeline shows, and in which rows and columns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.errors import InputError
from aptabm.results.timeline import ACTIVITIES, Spans, Timeline
from aptabm.rules.events import HELD
from aptabm.scenario.resolved import Step
from aptabm.scenario.scenario import Scenario
from aptabm.viz import palette
from aptabm.viz.wording import duration_words

Time = float | str  # time units, or a duration such as "36h"
Sort = Literal["listed", "exposure", "name"]

MOST_LANES = 60  # that a picture can name
_MOST_GROUPS = 12  # that are told apart unasked
_MOST_COLUMNS = 400
_MOST_ASSETS = 5
_OPENING_CHANGES = 150  # on the busiest lane
# Columns of a round length hold whole numbers of the usual scan intervals, so show no moiré.
_ROUND_SECONDS = np.array(
    [1, 2, 5, 10, 30]
    + [60 * minutes for minutes in (1, 2, 5, 10, 30, 60, 120, 180, 360, 720)]
    + [86_400 * days for days in (1, 2, 4, 7, 14, 28)]
)


class ShownRun(NamedTuple):
    """The replication that stands for a result in its report."""

    timeline: Timeline
    means: Floats  # each device's share of time held over all replications
    kind: str = ""  # "bad" or "typical", unless it is simply the first


@dataclass(frozen=True, eq=False)
class TimelineView:
    timeline: Timeline
    rows: Ints  # of the fleet, from the top down
    start: float
    end: float
    groups: tuple[tuple[str, int], ...] = ()  # each one's name and the place of its first device
    by_exposure: bool = False

    @property
    def scenario(self) -> Scenario:
        return self.timeline.scenario

    @cached_property
    def lane(self) -> Ints:
        """Each device's place from the top, or −1 if it is not shown."""
        lane = np.full(len(self.scenario.fleet), -1)
        lane[self.rows] = np.arange(len(self.rows))
        return lane

    @cached_property
    def columns(self) -> Floats:
        """The edges of a heat map's columns. All but the last are equally wide."""
        if self.timeline.events is None:
            edges = self.timeline.bin_edges
            first = np.searchsorted(edges, self.start, side="right") - 1
            last = np.searchsorted(edges, self.end, side="left")
            return np.append(edges[first : last : -((first - last) // _MOST_COLUMNS)], edges[last])
        lengths = _ROUND_SECONDS / self.scenario.time_unit
        least = (self.end - self.start) / _MOST_COLUMNS
        length = lengths[min(np.searchsorted(lengths, least), len(lengths) - 1)]
        width = least if least < lengths[0] / 2 else length * np.ceil(least / length)
        count = int(np.ceil((self.end - self.start) / width - 1e-6))
        return np.append(self.start + width * np.arange(count), self.end)

    @cached_property
    def spans(self) -> Spans:
        return self._shown(self.timeline.spans)

    @cached_property
    def steps(self) -> list[Step]:
        """Those of the script that are in view."""
        steps = (step for step in self.scenario.script if self.start <= step.at <= self.end)
        return [step for step in steps if (self.lane[step.devices] >= 0).any()]

    @cached_property
    def assets(self) -> dict[str, Floats]:
        """When the shown devices' assets were held, as rows of start and end.

        Of many, those that were held longest. A binned run cannot tell.
        """
        if self.timeline.events is None or not self.scenario.assets:
            return {}
        spans = self.timeline.spans.within(self.start, self.end)
        spans = spans.take(spans.state == HELD)
        held = {
            asset.id: _overlaps(spans.take(np.isin(spans.device, asset.devices)), asset.needs)
            for asset in self.scenario.assets
            if (self.lane[asset.devices] >= 0).any()
        }
        longest = sorted(held, key=lambda name: -np.diff(held[name]).sum())[:_MOST_ASSETS]
        return {name: held[name] for name in held if name in longest}

    def heat(self, most_rows: int) -> Floats:
        """Rows × columns of the share of time held. Neighbours share a row where they must."""
        pool = self.lane * min(most_rows, len(self.rows)) // len(self.rows)
        return self.timeline.held_shares(self.columns, pool)

    def data_held(self, edges: Floats) -> Floats:
        """The share of the shown devices' data that was held between each two edges."""
        data = self.scenario.fleet.data
        return self.timeline.held_shares(edges, self.lane.clip(max=0), data)[0]

    def rounds(self, most: float) -> Floats:
        """When Blotto rounds begin; none at all if there are more than `most`."""
        blotto = self.scenario.blotto
        if blotto is None or (self.end - self.start) / blotto.round > most:
            return np.empty(0)
        return blotto.round * np.arange(np.ceil(self.start / blotto.round), self.end / blotto.round)

    def overlays(self) -> list[tuple[str, str, Spans]]:
        """What streaks the lanes beside an attack: each kind's label, colour and spans."""
        kinds = [("A tie, settled by a coin", palette.INK, self.timeline.ties)]
        activity = self.timeline.activity
        for state, (label, color) in enumerate(
            zip(ACTIVITIES, palette.ACTIVITY_COLORS, strict=True)
        ):
            kinds.append((label.capitalize(), color, activity.take(activity.state == state)))
        shown = [(label, color, self._shown(spans)) for label, color, spans in kinds]
        return [(label, color, spans) for label, color, spans in shown if len(spans.end)]

    def group_spans(self) -> list[tuple[str, int, int]]:
        """Each group's name, its first lane and the lane after its last."""
        ends = [first for _, first in self.groups[1:]] + [len(self.rows)]
        return [(name, first, end) for (name, first), end in zip(self.groups, ends, strict=False)]

    def fine_edges(self) -> Floats:
        """Every moment at which a shown device changes state, and the two ends."""
        return np.union1d(self.spans.start, [self.start, self.end])

    def _shown(self, spans: Spans) -> Spans:
        return spans.take(self.lane[spans.device] >= 0).within(self.start, self.end)


def whole_view(timeline: Timeline) -> TimelineView:
    """Every device, as listed, for the whole run."""
    rows = np.arange(len(timeline.scenario.fleet))
    return TimelineView(timeline, rows, 0.0, timeline.scenario.horizon)


def choose_view(
    timeline: Timeline,
    devices: Iterable[str] | str | None = None,
    start: Time | None = None,
    end: Time | None = None,
    sort: Sort | None = None,
    group: str | bool | None = None,
) -> TimelineView:
    """Resolve the options of `Result.plot_timeline`, which describes them."""
    scenario = timeline.scenario
    first = 0.0 if start is None else moment(scenario, "start", start)
    last = scenario.horizon if end is None else moment(scenario, "end", end)
    if first >= last:
        raise InputError(f"start ({first:g}) must come before end ({last:g}).")
    rows = np.arange(len(scenario.fleet)) if devices is None else _rows(scenario, devices)
    crowded = len(rows) > MOST_LANES
    if start is None and end is None and not crowded and scenario.settling_time:
        first, last = _opening(timeline)

    sort = sort or ("exposure" if crowded else "listed")
    if sort == "exposure":
        rows = rows[np.argsort(-timeline.exposure(first, last)[rows], kind="stable")]
    elif sort == "name":
        keys = [_natural(name) for name in scenario.fleet.name[rows]]
        rows = rows[sorted(range(len(rows)), key=keys.__getitem__)]
    elif sort != "listed":
        raise InputError(f"sort must be one of {', '.join(get_args(Sort))}, not {sort!r}.")

    if group is None:
        group = crowded and 1 < len(set(scenario.fleet.type[rows])) <= _MOST_GROUPS
    groups: tuple[tuple[str, int], ...] = ()
    if group:
        labels = scenario.column("type" if group is True else group)[rows]
        number = {label: place for place, label in enumerate(dict.fromkeys(labels))}
        codes = np.array([number[label] for label in labels])
        order = np.argsort(codes, kind="stable")
        rows, firsts = rows[order], np.searchsorted(codes[order], np.arange(len(number)))
        groups = tuple(zip((label or "other" for label in number), firsts.tolist(), strict=True))
    return TimelineView(timeline, rows, first, last, groups, sort == "exposure")


def _opening(timeline: Timeline) -> tuple[float, float]:
    """What to show of a run with no set horizon, if the whole has too many changes to read.

    That is a stretch after the warm-up. A tenth of the run still has several cycles of the slowest
    device, which may carry most of the risk.
    """
    scenario, changes = timeline.scenario, np.bincount(timeline.spans.device).max(initial=0)
    if scenario.script or changes <= _OPENING_CHANGES:
        return 0.0, scenario.horizon
    length = (scenario.horizon - scenario.warmup) * max(_OPENING_CHANGES / changes, 0.1)
    return scenario.warmup, min(scenario.warmup + float(f"{length:.2g}"), scenario.horizon)


def _overlaps(spans: Spans, least: int) -> Floats:
    """Rows of start and end: when at least so many of the spans overlap."""
    times = np.union1d(spans.start, spans.end)
    begun, over = (np.sort(each).searchsorted(times, "right") for each in (spans.start, spans.end))
    return times[np.diff(begun - over >= least, prepend=False)].reshape(-1, 2)


def moment(scenario: Scenario, option: str, time: Time) -> float:
    """A user's time in time units, on a tick of the run."""
    value = scenario.duration(time) if isinstance(time, str) else float(time)
    if not 0 <= value <= scenario.horizon:
        length = duration_words(scenario.horizon, scenario.time_unit)
        raise InputError(f"{option}={time!r} lies outside the run, which lasts {length}.")
    return scenario.ticks(value) / scenario.ticks_per_unit


def _rows(scenario: Scenario, devices: Iterable[str] | str) -> Ints:
    ids = dict.fromkeys([devices] if isinstance(devices, str) else map(str, devices))
    if not ids:
        raise InputError("devices is empty. Name at least one, or leave it out to show them all.")
    return np.array([scenario.row(device) for device in ids])


def _natural(name: str) -> list[str | int]:
    """A key that puts node-2 before node-10."""
    parts = re.split(r"(\d{1,18})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
