"""The errors that a user can mend. The command line prints them without a traceback."""

import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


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


def describe(error: BaseException) -> str:
    """An exception from a user's code, with its line, since the command line shows no traceback."""
    _caller, *frames = traceback.extract_tb(error.__traceback__)
    frames = [frame for frame in frames if not frame.filename.startswith("<frozen")]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {str(error).rstrip('.')}".removesuffix(": ") + place
