"""The errors that a user can mend. The command line prints them without a traceback."""

import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

KeyPath = tuple[str | int, ...]


class AptabmError(Exception):
    """The base of every error that aptabm raises on purpose."""


class InputError(AptabmError, ValueError):
    """A scenario, file or argument is wrong. The message says where and why."""


class StrategyError(AptabmError):
    """A user's strategy raised, or returned a move that cannot be played."""


class Invalid(InputError):
    """A bad value, with the keys that lead to it."""

    def __init__(self, cause: str, *path: str | int) -> None:
        super().__init__(cause)
        self.cause = cause
        self.path: KeyPath = path


class under:  # in lower case, as `contextlib.suppress` is; a generator would be four times slower
    """Place any fault found in the `with` block under these keys."""

    def __init__(self, *path: str | int) -> None:
        self.path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, problem: BaseException | None, trace: object) -> None:
        if isinstance(problem, Invalid):
            raise Invalid(problem.cause, *self.path, *problem.path) from None


def shown(value: object) -> str:
    """A value as a message quotes it: short, and on one line."""
    if isinstance(value, dict | list | tuple):
        return "a mapping" if isinstance(value, dict) else "a list"
    if isinstance(value, int) and value.bit_length() > 200:
        return "a huge number"
    text = repr(str(value) if isinstance(value, str) else value).split("\n")[0]
    return text if len(text) <= 60 else text[:57] + "..."


def hint(word: str, choices: Iterable[str]) -> str:
    """A near match, sought only so far that a huge fleet still gets its error at once."""
    return near_match(word[:100], islice(choices, 20_000))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
