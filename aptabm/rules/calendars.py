"""The week in ticks: when the next scan falls due, and when work may start."""

from typing import NamedTuple

import numpy as np

from aptabm.arrays import Ints
from aptabm.rules.jit import rule
from aptabm.scenario.calendar import DAY, WEEK, Hours, second_of_week
from aptabm.scenario.scenario import Scenario


class Week(NamedTuple):
    day: int  # its length
    start: int  # how far into the week time 0 lies


@rule
def ticks_of(seconds: int, day: int) -> int:
    return seconds // DAY * day + int(seconds % DAY / DAY * day + 0.5)


@rule
def until_next_time(packed: int, now: int, week: Week) -> int:
    """The ticks to the first of a `scan_at`'s times that comes after `now`."""
    days, time = packed // DAY, ticks_of(packed % DAY, week.day)
    today, past = divmod((now + week.start) % (7 * week.day), week.day)
    ahead = 0 if time > past else 1
    while not days >> (today + ahead) % 7 & 1:
        ahead += 1
    return ahead * week.day + time - past


@rule
def until_open(hours: Ints, now: int, week: Week) -> int:
    """`hours` has a row per stretch, and ends with the first stretch of the next week."""
    past, row = (now + week.start) % (7 * week.day), 0
    while hours[row, 1] <= past:
        row += 1
    return max(hours[row, 0] - past, 0)


@rule
def ticks_open(hours: Ints, start: int, end: int, week: Week) -> int:
    """How much of the time from `start` to `end` lies within the hours."""
    first_week, first = divmod(start + week.start, 7 * week.day)
    last_week, last = divmod(end + week.start, 7 * week.day)
    total, row = 0, 0
    while hours[row, 0] < 7 * week.day:
        opens, length = hours[row, 0], hours[row, 1] - hours[row, 0]
        total += (last_week - first_week) * length
        total += min(max(last - opens, 0), length) - min(max(first - opens, 0), length)
        row += 1
    return total


def week_of(scenario: Scenario) -> Week:
    day = scenario.ticks(scenario.duration("1d"))
    return Week(day, ticks_of(second_of_week(scenario.start), day))


def hours_in_ticks(hours: Hours, week: Week) -> Ints:
    stretches = [*hours, (hours[0][0] + WEEK, hours[0][1] + WEEK)]
    return np.array([[ticks_of(end, week.day) for end in ends] for ends in stretches], np.int64)
