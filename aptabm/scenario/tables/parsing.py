"""Turn a column of text into a column of one device field, quickly even for a million rows."""

import math
import re
from contextlib import suppress
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import Invalid
from aptabm.io.document import parse
from aptabm.io.table import Table, pack, unpack
from aptabm.scenario import quantities
from aptabm.scenario.distributions import Distributions, Kind
from aptabm.scenario.fields import RANDOM_FIELDS, TIME_FIELDS
from aptabm.scenario.syntax.notation import (
    FORMULAS,
    Reader,
    Unit,
    parameter_reader,
    read_distribution,
    reader_of,
)
from aptabm.scenario.tables.columns import Column, absent, column_of, put

_ONLY_DIGITS = re.compile(r"[\0\d.eE+-]*")
_WITH_UNIT = re.compile(r"\0(?:(\d+(?:\.\d*)?(?:[eE][-+]?\d+)?) ?([A-Za-z%]*)(?![^\0])|[^\0]*)")
_LAWS = {
    family: re.compile(
        rf'\0(?:\{{ *"?{family}"?: +\{{ *'
        + ", *".join(rf'"?{key}"?: +([\w.+ -]+)' for key in keys)
        + r"\} *\}(?![^\0])|[^\0]*)"
    )
    for family, keys in FORMULAS.items()
}


def parse_column(table: Table, heading: str, field: str, time_unit: float) -> Column:
    """The column's values, with gaps for empty cells."""
    text, read = table.columns[heading], reader_of(field, time_unit)
    cells, source = unpack(text), None
    unit = time_unit if field in TIME_FIELDS else None
    if not _ONLY_DIGITS.fullmatch(text):
        places: dict[str, int] = {}
        source = np.array([places.setdefault(cell, len(places)) for cell in cells], np.intp)
        cells = list(places)

    column: Column = _simple_numbers(cells, read)
    if field in RANDOM_FIELDS:
        column = Distributions.fixed(column)
        if "{" in text:
            _fill_laws(column, cells, unit)
    rest = [place for place in np.flatnonzero(absent(column)).tolist() if cells[place].strip()]
    values = []
    for place in rest:
        try:
            values.append(_read_cell(cells[place], field, read, unit))
        except Invalid as problem:
            row = place if source is None else int((source == place).argmax())
            keys = ".".join(map(str, (heading, *problem.path)))
            raise table.error(row, f"{keys}: {problem.cause}") from None
    if rest:
        column = put(column, rest, column_of(field, values))
    return column if source is None else column.take(source)


def _read_cell(cell: str, field: str, read: Reader, time_unit: Unit) -> Any:
    if field not in RANDOM_FIELDS:
        return read(cell)
    return read_distribution(parse(cell) if "{" in cell or ": " in cell else cell, time_unit)


def _simple_numbers(cells: list[str], read: Reader) -> Floats:
    """What `read` would give for each plain number and unit. NaN leaves a cell to `read` itself."""
    text = pack(cells)
    if _ONLY_DIGITS.fullmatch(text):
        with suppress(ValueError):
            amounts = np.array([float(cell) if cell else math.nan for cell in cells])
            return _checked(amounts + 0.0, "", read)
    parts = _WITH_UNIT.findall(text)
    amounts = np.array([float(amount) if amount else math.nan for amount, _ in parts])
    codes: dict[str, int] = {}
    units = np.array([codes.setdefault(unit, len(codes)) for _, unit in parts])
    if len(codes) > 100:
        return np.full(len(cells), math.nan)
    for unit, code in codes.items():
        amounts[units == code] = _checked(amounts[units == code], unit, read)
    return amounts


def _checked(amounts: Floats, unit: str, read: Reader) -> Floats:
    # Every field's valid values form a range, so its two ends vouch for the rest.
    present = amounts[~np.isnan(amounts)]
    try:
        for end in (present.min(), present.max()) if len(present) else ():
            read(f"{end}{unit}")
        return quantities.rescale(amounts, read(f"1{unit}"))
    except Invalid:
        return np.full(len(amounts), math.nan)


def _fill_laws(column: Distributions, cells: list[str], time_unit: Unit) -> None:
    """Read distributions in their usual spelling, which spares a YAML parse for each."""
    text = pack(cells)
    for family, pattern in _LAWS.items():
        if family not in text:
            continue
        found = pattern.findall(text)
        keys = FORMULAS[family]
        numbers = [
            _simple_numbers(
                found if len(keys) == 1 else [values[place] for values in found],
                parameter_reader(family, key, time_unit),
            )
            for place, key in enumerate(keys)
        ]
        first, last = numbers[0], numbers[-1]
        rows = first < last if family == "uniform" else (first > 0) & (last > 0)
        column.kind[rows], column.first[rows] = Kind[family.upper()], first[rows]
        column.second[rows] = last[rows] * (len(keys) - 1)
