"""The one way in which a scenario selects devices: by `devices`, `type` or `where`."""

import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from aptabm.arrays import Flags, Ints, Texts
from aptabm.errors import Invalid, hint, shown, under
from aptabm.io.table import squash
from aptabm.scenario.resolving.devices import entries
from aptabm.scenario.syntax.schema import Spec
from aptabm.scenario.tables.roster import Roster, fold

SELECTORS = ("devices", "type", "where")
_PADDED = re.compile(r"0\d")  # 007 is a name, not a number
_YES, _NO = {"yes", "true", "y"}, {"no", "false", "n"}


def select(selection: Spec, spec: Spec, roster: Roster) -> Ints:
    """Ascending rows of the fleet, and never none. With no selector, all of them."""
    if "devices" in selection:
        if other := next((key for key in SELECTORS[1:] if key in selection), None):
            raise Invalid(f"select with `devices` or with `{other}`, not both.")
        if not selection["devices"]:
            raise Invalid("names no device.", "devices")
        rows: set[int] = set()
        for index, device in enumerate(selection["devices"]):
            with under("devices", index):
                rows.update(roster.select(device))
        return np.array(sorted(rows), np.int64)

    chosen = np.ones(len(roster), bool)
    if (kind := selection.get("type")) is not None:
        codes, device_codes = roster.type_codes
        if fold(kind) not in codes:
            raise Invalid(f"no device has the type {shown(kind)}.{hint(kind, codes)}", "type")
        chosen = device_codes == codes[fold(kind)]
    if "where" in selection:
        columns = {"id": roster.id, "name": roster.name, "type": roster.type, **roster.extra}
        with under("where"):
            chosen = matching(unmapped(selection["where"], spec), columns, chosen, "device")
    return np.flatnonzero(chosen)


def unmapped(where: Mapping[str, list[str]], spec: Spec) -> dict[str, list[str]]:
    """With `id`, `name` and `type` in place of the headings that an inventory gives them under."""
    keys = {
        squash(heading): key
        for _, entry in entries(spec)
        for key, heading in entry.get("columns", {}).items()
        if key in ("id", "name", "type")
    }
    return {keys.get(squash(heading), heading): values for heading, values in where.items()}


def matching(
    where: Mapping[str, list[str]], columns: Mapping[str, Texts], among: Flags, noun: str
) -> Flags:
    """Those that have one of the listed values in every column that is named."""
    if not where:
        raise Invalid("names no column.")
    headings = {squash(heading): heading for heading in columns}
    for written, values in where.items():
        if (heading := written if written in columns else headings.get(squash(written))) is None:
            listed = f" The columns are {', '.join(columns)}." if columns else " There are none."
            raise Invalid(f"unknown column.{hint(written, columns) or listed}", written)
        cells = columns[heading].tolist()
        distinct, hits = dict.fromkeys(cells), set()
        for value in values:
            if not (same := {cell for cell in distinct if _is_same(value, cell)}):
                some = ", ".join(map(shown, list(distinct)[:8]))
                advice = hint(value, distinct) or f" The column has {some}."
                raise Invalid(f"no {noun} has {shown(value)}.{advice}", written)
            hits |= same
        among = among & np.fromiter(map(hits.__contains__, cells), bool, len(cells))
    if not among.any():
        raise Invalid(f"no {noun} meets all of these conditions at once.")
    return among


def _is_same(value: str, cell: str) -> bool:
    value, cell = fold(value.strip()), fold(cell.strip())
    if value == cell:
        return True
    if value in _YES | _NO:  # spreadsheets spell these in many ways
        return cell in (_YES | {"1"} if value in _YES else _NO | {"0", ""})
    with suppress(ValueError):
        return float(value) == float(cell) and not any(map(_PADDED.match, (value, cell)))
    return False
