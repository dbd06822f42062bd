"""A fault in a scenario, before the file and line are known."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from aptabm.errors import InputError, near_match

KeyPath = tuple[str | int, ...]

MAX_DEVICES = 5_000_000
MAX_LINKS = 20_000_000


class Invalid(InputError):
    """A bad value, with the keys that lead to it."""

    def __init__(self, cause: str, *path: str | int) -> None:
        super().__init__(cause)
        self.cause = cause
        self.path: KeyPath = path


@contextmanager
def under(*path: str | int) -> Iterator[None]:
    """Place any fault found in the block under these keys."""
    try:
        yield
    except Invalid as problem:
        raise Invalid(problem.cause, *path, *problem.path) from None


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
