"""Read one column of measurements, such as the durations in a log of incidents."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats
from aptabm.errors import Invalid, shown
from aptabm.io.decimals import with_points
from aptabm.io.table import Table, pack, require
from aptabm.io.table_files import read_table
from aptabm.io.totals import check_rows
from aptabm.scenario.distributions import Kind
from aptabm.scenario.syntax.notation import Unit, file_reader
from aptabm.scenario.tables.parsing import read_column
from aptabm.scenario.tables.sources import Sources

MAX_SAMPLES = 100_000  # a saved scenario lists them all

_OPEN = re.compile(r"^\s*(?:>=?|≥)\s*(?=\S)|(?<=\w)\s*\+\s*$")
_MISSING = re.compile(r"(?i)\A\s*(?:#?n/?a|nan|null)\s*\Z")


class Measurements(NamedTuple):
    values: Floats  # NaN for an empty cell
    is_open: Flags  # the value is a lower bound, written as `>30d` or `30d+`
    notes: list[str]


def read_log(path: Path, columns: list[str], sheet: str | None) -> Table:
    """The table whose header names these columns."""
    options = {"columns": dict(zip(columns, columns, strict=True)), "sheet": sheet}
    return read_table(path, options, lambda heading: None)


def heading_of(table: Table, column: str) -> str:
    try:
        return require("", column, list(table.columns), Path(table.source).name)
    except Invalid as problem:
        raise Invalid(problem.cause, "column") from None


def measurements(table: Table, heading: str, unit: Unit, decimal: str | None) -> Measurements:
    """A column's times in units of `unit` seconds or, without one, its plain numbers."""
    cells = [_OPEN.subn("", _MISSING.sub("", cell)) for cell in table.cells(heading)]
    bare = replace(table, columns={heading: pack([cell for cell, _ in cells])})
    field = "attack_duration" if unit else "scan_price"  # whose cells are read alike
    column, notes = read_column(with_points(bare, [heading], decimal), heading, field, unit or 1)
    if unit:
        if (drawn := column.kind != Kind.FIXED).any():
            raise table.error(drawn.argmax(), f"{heading}: expected a time, not a distribution.")
        column = column.first
    if table.count:  # refuses a row of totals
        labels = table.cells(next((other for other in table.columns if other != heading), None))
        check_rows(table, labels, labels, lambda: np.nan_to_num(column, posinf=0))
    return Measurements(column, np.array([marks > 0 for _, marks in cells], bool), notes)


@contextmanager
def samples_from(sources: Sources) -> Iterator[None]:
    """Within the block, distributions can name files of samples."""
    token = file_reader.set(lambda keys, unit: sources.read(keys["file"], _samples, keys, unit))
    try:
        yield
    finally:
        file_reader.reset(token)


def _samples(path: Path, options: Mapping[str, Any], unit: Unit) -> Floats:
    """The values that `samples: {file, column}` stands for."""
    table = read_log(path, [options["column"]], options.get("sheet"))
    heading = heading_of(table, options["column"])
    values, is_open, _ = measurements(table, heading, unit, options.get("decimal"))
    if is_open.any():
        cause = "is still open, and samples cannot allow for that. Use `aptabm fit`."
        raise table.error(int(is_open.argmax()), f"{heading}: this case {cause}")
    values = values[~np.isnan(values)]
    if not 0 < len(values) <= MAX_SAMPLES:
        raise Invalid(
            f"{path.name} has {len(values):,} values under {shown(heading)}, and samples "
            f"need from 1 to {MAX_SAMPLES:,}."
        )
    return values
