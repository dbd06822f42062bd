"""Times, shares and counts as people say them."""

_SECONDS = {"year": 365 * 86_400, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


def axis_unit(span: float, time_unit: float) -> tuple[str, float]:
    """The unit that suits a span of time: its plural name, and its length in time units."""
    name = next((n for n, size in _SECONDS.items() if span * time_unit >= 3 * size), "second")
    return f"{name}s", _SECONDS[name] / time_unit


def duration_words(time: float, time_unit: float) -> str:
    """Such as "36 hours"."""
    name, length = axis_unit(time, time_unit)
    return f"{number_words(time / length)} {name}"


def number_words(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def share_words(share: float) -> str:
    """A percentage that never rounds a small risk to none."""
    return f"{share:.1%}" if share >= 0.01 else f"{100 * share:.2g}%"


def count_words(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
