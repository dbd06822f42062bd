"""Decide which column holds which device field."""

from collections.abc import Mapping
from difflib import get_close_matches

from aptabm.errors import Invalid, shown
from aptabm.io.table import require, squash
from aptabm.scenario.fields import FIELDS
from aptabm.scenario.tables import units

IDENTITY = ("id", "name", "type")
_BY_SQUASHED = {squash(key): key for key in (*IDENTITY, *FIELDS)}


def natural_key(heading: str) -> str | None:
    """The key that a heading such as `Scan Interval` or `Data (TB)` names by itself."""
    squashed = squash(heading)
    likely = (key for start, key in _BY_SQUASHED.items() if squashed.startswith(start))
    named = (key for key in likely if key in FIELDS and units.names(heading, key))
    return _BY_SQUASHED.get(squashed) or next(named, None)


def assign(headings: list[str], mapping: Mapping[str, str], source: str) -> dict[str, str]:
    """The heading of each key: as `mapping` says, or else the one that is named like it."""
    chosen = {key: require(key, wanted, headings, source) for key, wanted in mapping.items()}
    claimed = {heading for key, heading in chosen.items() if key != "name"}
    for heading in headings:
        key = natural_key(heading)
        if key is None or key in mapping or (heading in claimed and key != "name"):
            continue
        if chosen.setdefault(key, heading) != heading:
            raise Invalid(
                f"in {source}, both {shown(chosen[key])} and {shown(heading)} could be `{key}`. "
                f"Choose with `columns: {{{key}: ...}}`."
            )
    return chosen


def misspelt(heading: str) -> str | None:
    """The device field that an unused heading nearly names."""
    stem = squash(units.BRACKETS.sub("", heading))[:40]
    close = get_close_matches(stem, map(squash, FIELDS), n=1, cutoff=0.85)
    close += [squash(f) for f in FIELDS if f != "data" and stem.startswith(squash(f))]
    return _BY_SQUASHED[close[0]] if close else None
