"""Keep users' text from becoming a spreadsheet formula, reversibly."""

from collections.abc import Iterable

# The apostrophe is here so that text which already starts with one survives the round trip.
_RISKY_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ", "＝", "＋", "－", "＠", "'")


def protect(texts: Iterable[str]) -> list[str]:
    """Put an apostrophe before each text that a spreadsheet could take for a formula."""
    return ["'" + text if text.startswith(_RISKY_STARTS) else text for text in texts]


def restore(texts: Iterable[str]) -> list[str]:
    """Undo `protect`."""
    return [text.removeprefix("'") for text in texts]
