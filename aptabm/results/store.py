"""The exact values of a result, as named tables of named columns in one file."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, unquote

import numpy as np

from aptabm.results.timeline import Timeline
from aptabm.rules.events import EVENT, EVENT_NAMES, SCAN, STATE_NAMES
from aptabm.scenario.scenario import Scenario

# The CSV files are for people, who sort and resave them. A result reopens from this file.
ARRAYS = "arrays.npz"
_CODES = {"kind": EVENT_NAMES, "state": STATE_NAMES}

Tables = Mapping[str, Mapping[str, Any]]  # a column is an array, a list or one number


def write_tables(folder: Path, tables: Tables) -> None:
    """A column that is None is left out. A column's name may be any text; a table's has no dot."""
    arrays: dict[str, Any] = {
        f"{table}.{quote(name, safe='')}": column
        for table, columns in tables.items()
        for name, column in columns.items()
        if column is not None
    }
    np.savez(folder / ARRAYS, **arrays)


def read_tables(file: IO[bytes]) -> Tables:
    tables: dict[str, dict[str, Any]] = {}
    with np.load(file) as arrays:
        for key, column in arrays.items():
            table, _, name = key.partition(".")
            tables.setdefault(table, {})[unquote(name)] = column if column.ndim else column.item()
    return tables


def timeline_as_tables(timeline: Timeline, prefix: str = "") -> Tables:
    """Its bins, its events if it has them, and what their codes stand for."""
    events = timeline.events
    columns = {} if events is None else {name: events[name] for name in EVENT.names or ()}
    bins = {name: getattr(timeline, name) for name in ("held", "bin_ticks", "replication")}
    return {f"{prefix}timeline": bins, f"{prefix}events": columns, "codes": _CODES}


def timeline_from_tables(scenario: Scenario, tables: Tables, prefix: str = "") -> Timeline:
    return Timeline(scenario, _events(tables, f"{prefix}events"), **tables[f"{prefix}timeline"])


def _events(tables: Tables, table: str) -> Any:
    """The events, in today's codes."""
    if not (columns := tables.get(table)):
        return None

    def recoded(key: str, codes: Any) -> Any:
        used, places = np.unique(codes, return_inverse=True)
        return np.array([_CODES[key].index(tables["codes"][key][code]) for code in used])[places]

    events = np.zeros(len(columns["tick"]), EVENT)
    for name, column in columns.items():
        events[name] = recoded(name, column) if name in _CODES else column
    scans = events["kind"] == SCAN  # their detail is the state that they found
    events["detail"][scans] = recoded("state", events["detail"][scans])
    return events
