"""Times of the week, such as `Sun 02:00` and `Mon-Fri 20:00-06:00`, in seconds from Monday."""

import re
from datetime import date, datetime
from itertools import pairwise
from typing import Any

from aptabm.errors import Invalid, hint, shown
from aptabm.scenario.distributions import Distribution

DAY, WEEK = 86_400, 7 * 86_400
Hours = tuple[tuple[int, int], ...]  # ascending stretches of the week that do not touch
ALWAYS: Hours = ((0, WEEK),)

_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SETS = {"daily": range(7), "weekdays": range(5), "weekends": range(5, 7)}
_TIME = r"\d{1,2}:\d\d(?::\d\d)?"
_DASH = r"\s*(?:[-–—]|\bto\b)\s*"


def read_scan_times(value: object) -> float:
    """One time of day on some days, packed into a number: days as bits × DAY + time. 0 is none."""
    if (text := _text(value)) in ("never", "none"):
        return 0.0
    if not (match := re.fullmatch(rf"([^\d:]*)({_TIME})", text)):
        raise Invalid(
            f"expected one time of day, after any days, such as `Sun 02:00`, `Mon-Fri 02:00` or "
            f"`02:00`, not {shown(value)}. For several scans a day, use `scan_interval`."
        )
    if (time := _seconds(match[2])) == DAY:
        raise Invalid("24:00 belongs to the next day: write 00:00.")
    return float(sum(1 << day for day in _days(match[1])) * DAY + time)


def scan_times(packed: float) -> list[int]:
    days, time = divmod(int(packed), DAY)
    return [day * DAY + time for day in range(7) if days >> day & 1]


def scan_gaps(packed: Any, day: float) -> Distribution:
    """The times between a `scan_at`'s scans, where a day is `day` time units."""
    times = scan_times(packed)
    gaps = [(b - a) / DAY * day for a, b in pairwise([*times, times[0] + WEEK])]
    return Distribution.table(gaps, [1 / len(gaps)] * len(gaps))


def write_scan_times(packed: float) -> str:
    times = scan_times(packed)
    days = ",".join(_NAMES[time // DAY][:3].title() for time in times)
    return f"{days} {_clock(times[0] % DAY)}" if times else "never"


def read_hours(value: object) -> Hours:
    """From text such as `Mon-Fri 08:00-18:00`, or from several, in a list or joined by `;`."""
    parts = [*map(_text, value)] if isinstance(value, list | tuple) else _text(value).split(";")
    stretches = []
    for part in filter(None, map(str.strip, parts)):
        if not (match := re.fullmatch(rf"([^\d:]*)(?:({_TIME}){_DASH}({_TIME}))?", part)):
            raise Invalid(
                f"expected days and times, such as `Mon-Fri 08:00-18:00`, not {shown(part)}. "
                "Join several with `;`."
            )
        start, end = (_seconds(match[2]), _seconds(match[3])) if match[2] else (0, DAY)
        if start in (end, DAY):
            raise Invalid(f"{shown(part)} never opens. For whole days, leave the times out.")
        for day in _days(match[1]):
            first, last = day * DAY + start, day * DAY + end + DAY * (end < start)
            stretches += [(first, min(last, WEEK))] + [(0, last - WEEK)] * (last > WEEK)
    if not stretches:
        raise Invalid("never open. Leave them out for work round the clock.")
    merged: list[tuple[int, int]] = []
    for first, last in sorted(stretches):
        if merged and first <= merged[-1][1]:
            first, last = merged[-1][0], max(last, merged.pop()[1])
        merged.append((first, last))
    return tuple(merged)


def write_hours(hours: Hours) -> list[str]:
    pieces = (
        (day, max(first - day * DAY, 0), min(last - day * DAY, DAY))
        for first, last in hours
        for day in range(first // DAY, -(-last // DAY))
    )
    return [f"{_NAMES[day][:3].title()} {_clock(a)}-{_clock(b)}" for day, a, b in pieces]


def read_start(value: object) -> datetime:
    try:
        start = datetime.fromisoformat(str(value).strip() if isinstance(value, str | date) else "")
    except ValueError:
        example = "2027-01-04 or 2027-01-04 08:00"
        raise Invalid(f"expected a date such as {example}, not {shown(value)}.") from None
    if start.tzinfo:
        raise Invalid("takes no time zone: calendars follow one clock.")
    return start.replace(microsecond=0)


def second_of_week(start: datetime | None) -> int:
    return (
        start.weekday() * DAY + start.hour * 3600 + start.minute * 60 + start.second if start else 0
    )


def _text(value: object) -> str:
    if not isinstance(value, str) or len(value) > 1000:
        raise Invalid(f"expected days and times as text, such as `Mon 02:00`, not {shown(value)}.")
    return " ".join(value.lower().split())


def _days(text: str) -> set[int]:
    days: set[int] = set()
    for item in re.split(r"[,\s]+", re.sub(_DASH, "-", text.strip() or "daily").strip(", ")):
        if item in _SETS:
            days.update(_SETS[item])
        else:
            first, _, last = item.partition("-")
            start, end = _day(first), _day(last if "-" in item else first)
            days.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return days


def _day(word: str) -> int:
    for day, name in enumerate(_NAMES):
        if len(word) >= 2 and f"{name}s".startswith(word):
            return day
    raise Invalid(f"{shown(word)} is no day of the week.{hint(word, [n[:3] for n in _NAMES])}")


def _seconds(text: str) -> int:
    hours, minutes, seconds = [*map(int, text.split(":")), 0][:3]
    if max(minutes, seconds) > 59 or (time := 3600 * hours + 60 * minutes + seconds) > DAY:
        raise Invalid(f"{text} is no time of day.")
    return time


def _clock(time: int) -> str:
    return f"{time // 3600:02}:{time // 60 % 60:02}:{time % 60:02}".removesuffix(":00")
