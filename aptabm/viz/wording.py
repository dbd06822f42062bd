"""Times, shares and tables as people read them."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from aptabm.errors import counted
from aptabm.scenario.calendar import write_scan_times
from aptabm.scenario.distributions import Distribution, Distributions, Kind
from aptabm.scenario.fields import TIME_FIELDS
from aptabm.scenario.resolved import Step
from aptabm.scenario.scenario import Scenario

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_ROWS = 5_000  # of a table in the report
FAR_ABOVE = 5  # times the mean, from which the top of its interval belongs in a finding
_SECONDS = {"year": 365 * 86_400, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
_SHARES = {
    "data_at_risk": "The data at risk",
    "data_reached": "The data reached",
    "time_compromised": "The time compromised",
    "time_offline": "The time offline",
    "chance_held": "The chance of losing {}",
    "time_held": "The time for which {} is held",
}


def axis_unit(span: float, time_unit: float) -> tuple[str, float]:
    """The unit that suits a span of time: its plural name, and its length in time units."""
    name = next((n for n, size in _SECONDS.items() if span * time_unit >= 3 * size), "second")
    return f"{name}s", _SECONDS[name] / time_unit


def duration_words(time: float, time_unit: float) -> str:
    """Such as "36 hours"."""
    if time == np.inf:
        return "never"
    name, length = axis_unit(time, time_unit)
    number = number_words(time / length, 3)
    return f"{number} {name.removesuffix('s') if number == '1' else name}"


def number_words(value: float, digits: int = 4) -> str:
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.{digits}g}"


def share_words(share: float) -> str:
    """A percentage that never rounds a small risk to none."""
    if share >= 0.01:
        return f"{share:.1%}"
    return np.format_float_positional(100 * share, 2, fractional=False, trim="-") + "%"


def interval_words(share: float, low: float | None, high: float | None) -> str:
    """Such as "3.5% (2.4% to 4.8%)"."""
    if low is None or high is None or low == high:
        return share_words(share)
    return f"{share_words(share)} ({share_words(low)} to {share_words(high)})"


def metric_words(metric: str) -> str:
    """Such as "The chance of losing ledger". Names that are plain enough stay."""
    asset, _, name = metric.rpartition(".")
    return _SHARES[name].format(one_line(asset, 60)) if name in _SHARES else metric


def is_share(metric: str) -> bool:
    return metric.rpartition(".")[2] in _SHARES


def value_words(metric: str, value: float, is_change: bool = False) -> str:
    """A share as a percentage, and its change in points."""
    if not is_share(metric) or not np.isfinite(value):
        return number_words(value, 3)
    return number_words(100 * value, 3) if is_change else share_words(value)


def estimate_words(metric: str, mean: float, high: float) -> str:
    """A share that was too rare to show comes with the top of its interval."""
    if is_share(metric) and high > FAR_ABOVE * mean:
        return f"{value_words(metric, mean)} (perhaps up to {value_words(metric, high)})"
    return value_words(metric, mean)


def change_unit(metric: str) -> str:
    return " percentage points" * is_share(metric)


def moment_words(time: float, scenario: Scenario) -> str:
    """Such as "day 12.5", with any date. Years would need too many decimals."""
    unit = scenario.time_unit
    name, length = axis_unit(min(scenario.horizon, 3 * _SECONDS["day"] / unit), unit)
    words = f"{name[:-1]} {round(time / length, 3):,.12g}"
    if start := calendar_start(scenario):
        words += f" ({start + timedelta(seconds=round(time * unit)):%a %Y-%m-%d %H:%M})"
    return words


def calendar_start(scenario: Scenario) -> datetime | None:
    """The date of time 0, if there is one and the run ends within the calendar."""
    start, seconds = scenario.start, scenario.horizon * scenario.time_unit
    return start if start and seconds < (datetime(9000, 1, 1) - start).total_seconds() else None


def step_words(step: Step, scenario: Scenario) -> str:
    """What an entry of the script does, such as "scan interval 12 hours, scan now"."""
    if step.links is not None:
        links = counted(len(step.links), "link")
        daily = number_words(step.hop_rate * _SECONDS["day"] / scenario.time_unit, 3)
        return f"{daily} hops a day on {links}" if step.hop_rate else f"close {links}"
    changes = []
    for field, value in step.set.items():
        law = value if isinstance(value, Distribution) else Distribution.fixed(value)
        mean = Distributions.of([law]).mean[0]
        if field == "scan_at":
            changes += [f"scan at {write_scan_times(mean)}"] if value else []
            continue
        words = duration_words(mean, scenario.time_unit) if field in TIME_FIELDS else f"{mean:g}"
        changes.append(
            f"{field.replace('_', ' ')} {words}{' on average' * (law.kind != Kind.FIXED)}"
        )
    return ", ".join([*changes, f"{step.do} now"] if step.do else changes)


def run_words(replication: int, kind: str = "") -> str:
    """Such as "the first replication" or "a bad run (replication 7)"."""
    if kind:
        return f"a {kind} run (replication {replication})"
    return f"replication {replication}" if replication else "the first replication"


def device_words(scenario: Scenario, rows: Any) -> str:
    if len(rows) == len(scenario.fleet) > 1:
        return "all devices"
    more = f" and {len(rows) - 3:,} more" if len(rows) > 3 else ""
    return ", ".join(short_names(scenario.fleet.name[rows[:3]], 40)) + more


def short_names(names: Iterable[object], width: int) -> list[str]:
    """Each as `one_line` has it, but those that would look alike keep the words that differ."""
    lines = [one_line(name, 500) for name in names]
    short = {line: one_line(line, width) for line in lines}
    alike: dict[tuple[str, str], list[str]] = {}
    ends = max(width // 8, 1)
    for line in short:
        if len(line) > width:
            alike.setdefault((line[:ends], line[-ends:]), []).append(line)
    for (head, tail), group in alike.items():
        if len({short[line] for line in group}) < len(group):
            words = [re.findall(r"\d+|[^\W\d_]+", line) for line in group]
            shared = set.intersection(*(set(enumerate(each)) for each in words))
            for line, each in zip(group, words, strict=True):
                own = "…".join(word for n, word in enumerate(each) if (n, word) not in shared)
                short[line] = f"{head}…{one_line(own, width - 2 * ends - 2)}…{tail}"
    return [short[line] for line in lines]


def in_file(frame: "DataFrame", file: str, rows: int | None = None) -> "DataFrame":
    """The table, marked with the file that has any row which a page or terminal leaves out.

    `rows` is their number, if the table has only the first.
    """
    frame = frame.copy(deep=False)
    frame.attrs = {"file": file, "rows": len(frame) if rows is None else rows}
    return frame


def one_line(text: object, width: int) -> str:
    """A user's words without line breaks or control characters, and at most `width` long."""
    line = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", str(text))
    if len(line) <= width:
        return line
    # Names in a fleet tend to differ at the end, so the middle goes.
    return f"{line[: width // 2]}…{line[-((width - 1) // 2) :]}"


def for_display(frame: "DataFrame", words: Callable[[Any], str]) -> "DataFrame":
    """With its row labels as a column, and one column for each estimate's interval."""
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    if "ci_low" not in frame:
        return frame
    spans = frame["ci_low"].map(words) + " to " + frame["ci_high"].map(words)
    frame = frame.assign(ci_low=spans.where(frame["ci_low"].notna()))
    return frame.drop(columns=["stderr", "ci_high"]).rename(columns={"ci_low": "95% interval"})
