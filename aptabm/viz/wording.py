"""Times, shares and tables as people read them."""

import unicodedata
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from aptabm.scenario.parts import Step

if TYPE_CHECKING:
    from pandas import DataFrame

_SECONDS = {"year": 365 * 86_400, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


def axis_unit(span: float, time_unit: float) -> tuple[str, float]:
    """The unit that suits a span of time: its plural name, and its length in time units."""
    name = next((n for n, size in _SECONDS.items() if span * time_unit >= 3 * size), "second")
    return f"{name}s", _SECONDS[name] / time_unit


def duration_words(time: float, time_unit: float) -> str:
    """Such as "36 hours"."""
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


def step_words(step: Step) -> str:
    """What an entry of the script does."""
    changes = [f"new {field.replace('_', ' ')}" for field in step.set]
    return ", ".join([*changes, f"scripted {step.do}"] if step.do else changes)


def one_line(text: object, width: int) -> str:
    """A user's words without line breaks or control characters, and at most `width` long."""
    line = "".join(" " if unicodedata.category(c) in ("Cc", "Zl", "Zp") else c for c in str(text))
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
