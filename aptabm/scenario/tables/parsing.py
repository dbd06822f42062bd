"""Turn a column of text into a column of one device field, quickly even for a million rows."""

import math
import re
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError, Invalid, shown
from aptabm.io.document import NUMBER, UNSIGNED, parse
from aptabm.io.table import GAP, Table, holds_only_numbers, pack, squash, unpack
from aptabm.scenario import quantities
from aptabm.scenario.distributions import Distributions, Kind
from aptabm.scenario.fields import RANDOM_FIELDS, TIME_FIELDS, fields_of
from aptabm.scenario.syntax import notation
from aptabm.scenario.syntax.notation import FORMULAS, Reader, Unit
from aptabm.scenario.tables.columns import Column, absent, column_of, put
from aptabm.scenario.tables.headings import RATES, HeadingUnit, is_unclear, units_in

# These search a whole column, in which \0 starts each cell. A bare number is one without a unit.
_END, _NOT_ZERO = r" *(?![^\0])", r"(?=[ .0]*[1-9])"
_BARE = re.compile(rf" *({NUMBER.pattern}(?: */ *{NUMBER.pattern})?){_END}")
_BARE_AMOUNT = re.compile(rf"\0{_NOT_ZERO}{_BARE.pattern}")
_BARE_PARAMETER = re.compile(
    r'(?:(?:mean|low|mode|high|scale|median|minimum|p9?5)"?: *'
    r'|(?:values|samples)"?: *\[(?:[^\]\0]*, *)?)'
    rf"{_NOT_ZERO}({NUMBER.pattern}) *[,}}\]]"
)
_FRACTION = re.compile(rf"\0 *(0?\.0*[1-9]\d*){_END}")
_HAS_UNIT = re.compile(rf"(?:[\d./] ?[A-Za-z]+|ly| per \w+){_END}")
# These match every cell, with empty groups if it is written in any other way.
_WITH_UNIT = re.compile(rf"\0(?:({UNSIGNED}) ?([A-Za-z%]*)(?![^\0])|[^\0]*)")
_FORMULAS = {
    family: re.compile(
        rf'\0(?:\{{ *"?{family}"?: +\{{ *'
        + ", *".join(rf'"?{key}"?: +([\w.+ -]+)' for key in keys)
        + r"\} *\}(?![^\0])|[^\0]*)"
    )
    for family, keys in FORMULAS.items()
}


def read_column(
    table: Table, heading: str, field: str, time_unit: float
) -> tuple[Column, list[str]]:
    """A column's values, with gaps for empty cells, and a note on what its bare numbers mean."""
    text, unit = table.columns[heading], _heading_unit(table, heading, field)
    bare, notes = _BARE_AMOUNT.search(text), []
    if bare and unit and unit.name != "GB":
        notes = [f"bare numbers under {shown(heading)} are read as {'per ' * unit.per}{unit.name}."]
    elif bare and not unit and field in (*TIME_FIELDS, "data"):
        meant = "GB" if field == "data" else f"time units of {quantities.unit_text(time_unit)}"
        example = f"such as {bare[1]} in {table.place(_row_of(bare))}"
        if squash(heading) != squash(field) or _has_units(text):
            notes = [f"bare numbers under {shown(heading)}, {example}, are {meant}."]
    if not (unit and unit.per and field in RATES):
        return _parse(table, heading, field, time_unit, unit), notes
    periods: Any = quantities.duration(f"1{unit.name}", time_unit)
    if _has_units(text):  # a cell such as 1/month has a period of its own
        periods = np.where([_has_units(cell) for cell in unpack(text)], 1.0, periods)
    return _parse(table, heading, field, time_unit, None) / periods, notes


def holds_sizes(table: Table, heading: str) -> bool:
    """Whether a column of `data` has a unit, in its heading or in any cell."""
    return bool(units_in(heading, "data")) or _has_units(table.columns[heading])


def _has_units(text: str) -> bool:
    return not holds_only_numbers(text) and bool(_HAS_UNIT.search(text))


def _row_of(found: re.Match[str]) -> int:
    return found.string.count(GAP, 0, found.end()) - 1


def _heading_unit(table: Table, heading: str, field: str) -> HeadingUnit | None:
    """The unit that the heading gives to bare numbers. Any doubt about it is an error."""
    text, units = table.columns[heading], units_in(heading, field)
    bare = _BARE_AMOUNT.search(text)
    inside = _BARE_PARAMETER.search(text) if "{" in text else None

    def refusal(found: re.Match[str], cause: str) -> InputError:
        return table.error(_row_of(found), f"{heading}: {found[1]} {cause}")

    if units and inside:
        raise refusal(inside, "has no clear unit. Write the unit of each time in a distribution.")
    if (found := bare or inside) and is_unclear(heading, field, units):
        fix = "Write times such as 12h, or head the column like `Gap (hours)` or `Scans per week`."
        if field not in TIME_FIELDS:
            fix = f"Name one unit, as in `{field} ({'per week' if field in RATES else 'TB'})`."
        raise refusal(found, f"has no clear unit. {fix}")
    if bare and units and units[0].name == "%" and field in fields_of("chance"):
        only_ones = all(quantities.number(each[1]) == 1 for each in _BARE_AMOUNT.finditer(text))
        if found := bare if only_ones else _FRACTION.search(text):
            percent = 100 * quantities.number(found[1])
            raise refusal(found, f"could mean {found[1]}% or {percent:g}%. Write % in the cell.")
    return units[0] if units else None


def _parse(
    table: Table, heading: str, field: str, time_unit: float, unit: HeadingUnit | None
) -> Column:
    """Usual spellings are read for all cells at once, and the rest one by one."""
    text, read = table.columns[heading], notation.reader_of(field, time_unit)
    cells, source = unpack(text), None
    if holds_only_numbers(text) and not (unit and unit.per):
        column: Column = _plain_numbers(cells, unit.name if unit else "", read)
    else:  # each distinct cell is read once
        places: dict[str, int] = {}
        source = np.array([places.setdefault(cell, len(places)) for cell in cells], np.intp)
        cells = [_with_unit(cell, unit) for cell in places]
        column = _numbers_with_units(cells, read)
    times = time_unit if field in TIME_FIELDS else None
    if field in RANDOM_FIELDS:
        column = Distributions.fixed(column)
        _fill_in_formulas(column, cells if "{" in text else [], times)

    rest = [place for place in np.flatnonzero(absent(column)).tolist() if cells[place].strip()]
    values: list[Any] = []
    try:
        for cell in (_with_unit(cells[place], unit) for place in rest):
            if field in RANDOM_FIELDS:
                written = parse(cell) if "{" in cell or ": " in cell else cell
                values.append(notation.read_distribution(written, times))
            else:
                values.append(read(cell))
    except Invalid as problem:
        place = rest[len(values)]
        row = place if source is None else int((source == place).argmax())
        keys = ".".join(map(str, (heading, *problem.path)))
        raise table.error(row, f"{keys}: {problem.cause}") from None
    if rest:
        column = put(column, rest, column_of(field, values))
    return column if source is None else column.take(source)


def _with_unit(cell: str, unit: HeadingUnit | None) -> str:
    """A bare number with its heading's unit. A count per period becomes the time between."""
    if not (unit and _BARE.match(cell)):
        return cell
    if not unit.per:
        return f"{cell} {unit.name}"
    events, _, periods = cell.partition("/")
    return f"{periods.strip() or 1}/{events.strip()} {unit.name}" if float(events) else "never"


def _plain_numbers(cells: list[str], unit: str, read: Reader) -> Floats:
    """What `read` would give for each number in this unit. NaN leaves a cell to `read` itself."""
    with suppress(ValueError):  # which `Invalid` is too
        amounts = np.fromiter(map(float, [cell or "nan" for cell in cells]), float, len(cells))
        # Every field's valid values form a range, so its two ends vouch for the rest.
        read(f"{np.fmin.reduce(amounts)}{unit}")
        read(f"{np.fmax.reduce(amounts)}{unit}")
        return quantities.rescale(amounts + 0.0, read(f"1{unit}"))
    return np.full(len(cells), math.nan)


def _numbers_with_units(cells: list[str], read: Reader) -> Floats:
    """As `_plain_numbers`, for cells that each have a unit of their own, or none."""
    parts, rows = _WITH_UNIT.findall(pack(cells)), dict[str, list[int]]()
    for row, (_, unit) in enumerate(parts):
        rows.setdefault(unit, []).append(row)
    numbers = np.full(len(cells), math.nan)
    for unit, alike in islice(rows.items(), 100):  # so many are mostly mistakes
        numbers[alike] = _plain_numbers([parts[row][0] for row in alike], unit, read)
    return numbers


def _fill_in_formulas(column: Distributions, cells: list[str], time_unit: Unit) -> None:
    """Read distributions in their usual spelling, which spares a YAML parse for each."""
    text = pack(cells)
    for family, keys in FORMULAS.items():
        if family in text:
            found = np.array(_FORMULAS[family].findall(text), object).reshape(-1, len(keys))
            numbers = [
                _numbers_with_units(written, notation.parameter_reader(family, key, time_unit))
                for key, written in zip(keys, found.T.tolist(), strict=True)
            ]
            first, last = numbers[0], numbers[-1]
            rows = first < last if family == "uniform" else (first > 0) & (last > 0)
            column.kind[rows], column.first[rows] = Kind[family.upper()], first[rows]
            column.second[rows] = last[rows] * (len(keys) - 1)
