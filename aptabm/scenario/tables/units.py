"""Read a column in the unit that its heading names, as in `Disk (TB)` or `Scans per week`."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from aptabm.errors import Invalid, shown
from aptabm.io.document import NUMBER
from aptabm.io.table import GAP, Table, squash
from aptabm.scenario import quantities
from aptabm.scenario.fields import TIME_FIELDS, fields_of
from aptabm.scenario.syntax.notation import reader_of
from aptabm.scenario.tables.columns import Column
from aptabm.scenario.tables.parsing import parse_column

BRACKETS = re.compile(r"[(\[][^()\[\]]*[)\]]")

_RATES = ("hop_rate", "interval_gain")
_PER = ("per", "/", "a", "each")
_WORD = re.compile(r"[kKMGTPE]i?B(?:ytes?)?(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+|[%/]")
_GLUED = re.compile(
    r"(?i)(size|disk|data|capacity|used|scan(?:s(?!ec))?+|interval|duration|wait|downtime|hops?+|rate"
    r"|(?<=s)per|(?<=rate)per)(?=[a-z]{2})"
)
_NUMBER = NUMBER.pattern
_BARE = re.compile(rf"\0 *({_NUMBER}(?: */ *{_NUMBER})?) *(?![^\0])")
_NOT_ZERO = r"(?=[ .0]*[1-9])"
_BARE_AMOUNT = re.compile(rf"\0{_NOT_ZERO}{_BARE.pattern[2:]}")
_BARE_PARAMETER = re.compile(
    r'(?:(?:mean|low|mode|high|scale|median|minimum|p9?5)"?: *'
    r'|(?:values|samples)"?: *\[(?:[^\]\0]*, *)?)'
    rf"{_NOT_ZERO}({_NUMBER}) *[,}}\]]"
)
_FRACTION = re.compile(r"\0 *(0?\.0*[1-9]\d*) *(?![^\0])")
_HAS_UNIT = re.compile(r"(?:\d ?[A-Za-z]+|ly)(?![^\0])")


class Unit(NamedTuple):
    name: str
    per: bool = False  # the numbers count events in each such time


def names(heading: str, field: str) -> bool:
    """Whether a heading is the field's name, with at most a unit or a remark in brackets."""
    if squash(heading) == squash(field):
        return True
    if not squash(heading).startswith(squash(field)):
        return False
    units = _units(heading, field)
    skipped = {*_PER, "in", *(unit.name.lower() for unit in units)} if units else set()
    words = [word for word in _words(BRACKETS.sub(" ", heading)) if word.lower() not in skipped]
    if field in ("data", "detection") and (not units or {*_words(heading)} & {"/", "per"}):
        return False  # such as `Data (owner)` or `Data (GB/day)`
    return squash("".join(words)) == squash(field)


def read_column(
    table: Table, heading: str, field: str, time_unit: float
) -> tuple[Column, list[str]]:
    """A column's values, and a note on what its bare numbers were taken to mean."""
    text = table.columns[heading]
    units = _units(heading, field)
    bare = _BARE_AMOUNT.search(text)
    inside = _BARE_PARAMETER.search(text) if "{" in text else None

    def refuse(found: re.Match[str], cause: str) -> Exception:
        row = text.count(GAP, 0, found.end()) - 1
        return table.error(row, f"{heading}: {found[1]} {cause}")

    if (found := bare or inside) and (_is_unclear(heading, field, units) or (units and inside)):
        fix = "Write times such as 12h, or head the column like `Gap (hours)` or `Scans per week`."
        if field not in TIME_FIELDS:
            fix = f"Name one unit, as in `{field} ({'per week' if field in _RATES else 'TB'})`."
        elif inside and units:
            found, fix = inside, "Write the unit of each time inside a distribution."
        raise refuse(found, f"has no clear unit. {fix}")
    if not units or not _BARE.search(text):
        column = parse_column(table, heading, field, time_unit)
        if not bare or field not in (*TIME_FIELDS, "data"):
            return column, []
        if squash(heading) == squash(field) and not _HAS_UNIT.search(text):
            return column, []
        meant = "GB" if field == "data" else f"time units of {quantities.unit_text(time_unit)}"
        where = table.place(text.count(GAP, 0, bare.end()) - 1)
        note = f"bare numbers under {shown(heading)}, such as {bare[1]} in {where}, are {meant}."
        return column, [note]

    unit = units[0]
    notes = [f"bare numbers under {shown(heading)} are read as {'per ' * unit.per}{unit.name}."]
    if unit.per and field in _RATES:
        periods = quantities.duration(f"1{unit.name}", time_unit)
        return parse_column(table, heading, field, time_unit) / periods, notes
    if unit.name == "%" and field in fields_of("chance") and bare:
        only_ones = all(float(amount) == 1 for amount in _BARE_AMOUNT.findall(text))
        if found := bare if only_ones else _FRACTION.search(text):
            percent = 100 * float(found[1])
            raise refuse(found, f"could mean {found[1]}% or {percent:g}%. Write % in the cell.")
    if unit.per:
        text = _BARE.sub(lambda count: GAP + _interval(count[1], unit.name), text)
    else:
        text = _BARE.sub(rf"{GAP}\1 {unit.name}", text)
    return parse_column(replace(table, columns={heading: text}), heading, field, time_unit), notes


def _interval(count: str, period: str) -> str:
    events, _, periods = count.partition("/")
    return f"{periods.strip() or 1}/{events.strip()} {period}" if float(events) else "never"


def _words(heading: str) -> list[str]:
    words = _WORD.findall(_GLUED.sub(r"\1 ", heading))
    return ["%" if word.lower() in ("pct", "percent") else word for word in words]


def _units(heading: str, field: str) -> list[Unit]:
    """Each word of the heading that is a unit of this field."""
    words = _words(heading)
    bracketed = _words(" ".join(BRACKETS.findall(heading)))
    units = []
    for before, word in zip(["", *words], words, strict=False):
        per = before.lower() in _PER and field in (*TIME_FIELDS, *_RATES)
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
            is_period = field in _RATES and word != "%"
            reader_of("scan_interval" if is_period else field, 1.0)(f"1{word}")
            units.append(Unit(word, per))
    return units


def _is_unclear(heading: str, field: str, units: list[Unit]) -> bool:
    """Whether the heading hints at a unit, but not at one that can be trusted."""
    words = {word.lower() for word in _words(heading)}
    if len({unit.name.lower() for unit in units}) > 1:
        return True
    if units and re.search(rf"(?<![^\s(\[/x])\d+ ?{units[0].name}", heading):
        return True  # a multiple, as in `per 2 weeks`
    if field not in (*TIME_FIELDS, *_RATES):
        return False
    # `Scan frequency` may count scans or days.
    may_count = words & {"freq", "frequency", "rate", "scans"} and not words & {"between", "every"}
    if not units:
        remark = squash("".join(BRACKETS.findall(heading)))
        has_period = words & {"per", "pro", "/"} and not words & {"scan", "attack", "restore"}
        doubtful = remark or has_period or (may_count and field in TIME_FIELDS)
        return bool(doubtful) and "timeunit" not in squash(heading)
    name, per = units[0]
    if field in _RATES:
        return not per and name != "%"
    if per:
        return field != "scan_interval" or "interval" in words
    return bool(may_count) and "scans" in words and len(name) > 2 and name[-1] not in "sS"
