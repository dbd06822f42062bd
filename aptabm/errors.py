"""The errors that a user can mend. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class AptabmError(Exception):
    """The base of every error that aptabm raises on purpose."""


class InputError(AptabmError, ValueError):
    """A scenario, file or argument is wrong. The message says where and why."""


class StrategyError(AptabmError):
    """A user's strategy raised, or returned a move that cannot be played."""


def near_match(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error, suggesting the closest choice; empty if none is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""
