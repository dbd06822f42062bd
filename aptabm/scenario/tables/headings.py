"""What a column's heading says: the device field that it holds, and in which unit."""

import re
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import NamedTuple

from aptabm.errors import Invalid, shown
from aptabm.io.table import require, squash
from aptabm.scenario import quantities
from aptabm.scenario.fields import FIELDS, TIME_FIELDS
from aptabm.scenario.syntax.notation import reader_of

IDENTITY = ("id", "name", "type")
RATES = ("hop_rate", "interval_gain")  # the fields that count per time unit

_BY_SQUASHED = {squash(key): key for key in (*IDENTITY, *FIELDS)}
_STARTS = re.compile("|".join(sorted(_BY_SQUASHED, reverse=True)))
_BRACKETS = re.compile(r"[(\[][^()\[\]]*[)\]]")
_PER = ("per", "/", "a", "each")
_WORD = re.compile(r"[kKMGTPE]i?B(?:ytes?)?(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+|[%/]")
_GLUED = re.compile(
    r"(?i)(size|disk|data|capacity|used|scan(?:s(?!ec))?+|interval|duration|wait|downtime|hops?+|rate"
    r"|(?<=s)per|(?<=rate)per)(?=[a-z]{2})"
)


class HeadingUnit(NamedTuple):
    name: str
    per: bool = False  # the numbers count events in each such time, as in `Scans per week`


def natural_key(heading: str) -> str | None:
    """The key that a heading such as `Scan Interval` or `Data (TB)` names by itself."""
    if not (start := _STARTS.match(squashed := squash(heading))):
        return None
    key = _BY_SQUASHED[start[0]]
    return key if start[0] == squashed or (key in FIELDS and _names(heading, key)) else None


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
    stem = squash(_BRACKETS.sub("", heading))[:40]
    close = get_close_matches(stem, map(squash, FIELDS), n=1, cutoff=0.85)
    close += [squash(f) for f in FIELDS if f != "data" and stem.startswith(squash(f))]
    return _BY_SQUASHED[close[0]] if close else None


def _names(heading: str, field: str) -> bool:
    """Whether a heading is the field's name, with at most a unit or a remark in brackets."""
    units = units_in(heading, field)
    skipped = {*_PER, "in", *(unit.name.lower() for unit in units)} if units else set()
    words = [word for word in _words(_BRACKETS.sub(" ", heading)) if word.lower() not in skipped]
    if field in ("data", "detection") and (not units or {*_words(heading)} & {"/", "per"}):
        return False  # such as `Data (owner)` or `Data (GB/day)`
    return squash("".join(words)) == squash(field)


def _words(heading: str) -> list[str]:
    words = _WORD.findall(_GLUED.sub(r"\1 ", heading))
    return ["%" if word.lower() in ("pct", "percent") else word for word in words]


def units_in(heading: str, field: str) -> list[HeadingUnit]:
    """Each word of the heading that is a unit of this field."""
    words = _words(heading)
    bracketed = _words(" ".join(_BRACKETS.findall(heading)))
    units = []
    for before, word in zip(["", *words], words, strict=False):
        per = before.lower() in _PER and field in (*TIME_FIELDS, *RATES)
        if word.lower() in quantities.ADVERBS:
            word, per = quantities.ADVERBS[word.lower()], True
        elif word.isdigit():
            continue
        elif len(word) == 1 and word != "%" and word not in bracketed and not per:
            if word.lower() not in ("h", "d", "s") or not re.search(f"[^'’]{word}$", heading):
                continue  # `Disk B` and `interval y` name no unit
        elif not before and word.lower() in ("min", "sec", "second"):
            continue  # `Min interval`
        with suppress(Invalid):
            is_period = field in RATES and word != "%"
            reader_of("scan_interval" if is_period else field, 1.0)(f"1{word}")
            units.append(HeadingUnit(word, per))
    return units


def is_unclear(heading: str, field: str, units: list[HeadingUnit]) -> bool:
    """Whether the heading hints at a unit, but not at one that can be trusted."""
    words = {word.lower() for word in _words(heading)}
    if len({unit.name.lower() for unit in units}) > 1:
        return True
    if units and re.search(rf"(?<![^\s(\[/x])\d+ ?{units[0].name}", heading):
        return True  # a multiple, as in `per 2 weeks`
    if field not in (*TIME_FIELDS, *RATES):
        return False
    # `Scan frequency` may count scans or days.
    may_count = words & {"freq", "frequency", "rate", "scans"} and not words & {"between", "every"}
    if not units:
        remark = squash("".join(_BRACKETS.findall(heading)))
        has_period = words & {"per", "pro", "/"} and not words & {"scan", "attack", "restore"}
        doubtful = remark or has_period or (may_count and field in TIME_FIELDS)
        return bool(doubtful) and "timeunit" not in squash(heading)
    name, per = units[0]
    if field in RATES:
        return not per and name != "%"
    if per:
        return field != "scan_interval" or "interval" in words
    return bool(may_count) and "scans" in words and len(name) > 2 and name[-1] not in "sS"
