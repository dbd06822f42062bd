"""Turn the `script` key into steps over rows of the fleet."""

import numpy as np

from aptabm.arrays import Ints
from aptabm.errors import Invalid, hint, shown, under
from aptabm.scenario.parts import Step
from aptabm.scenario.roster import Roster, fold
from aptabm.scenario.schema import Spec


def resolve_script(spec: Spec, roster: Roster) -> tuple[Step, ...]:
    # Steps that select alike share one array, so a long script over a large fleet stays small.
    selections: dict[tuple[str | None, tuple[str, ...]], Ints] = {}
    steps = []
    for position, entry in enumerate(spec.get("script", ())):
        with under("script", position):
            if not entry.get("set") and "do" not in entry:
                raise Invalid("needs `set` or `do`.")
            if "devices" in entry and "type" in entry:
                raise Invalid("select with `devices` or with `type`, not both.")
            if entry.get("devices") == []:
                raise Invalid("names no device. Leave it out to select them all.", "devices")
            key = entry.get("type"), tuple(entry.get("devices", ()))
            if key not in selections:
                selections[key] = _select(*key, roster)
        changes = entry.get("set", {})
        steps.append(Step(entry["at"], selections[key], changes, entry.get("do"), position))
    return tuple(sorted(steps, key=lambda step: step.at))


def _select(device_type: str | None, devices: tuple[str, ...], roster: Roster) -> Ints:
    if device_type is not None:
        codes, device_codes = roster.type_codes
        if fold(device_type) not in codes:
            advice = hint(device_type, codes)
            raise Invalid(f"no device has the type {shown(device_type)}.{advice}", "type")
        return np.flatnonzero(device_codes == codes[fold(device_type)])
    if not devices:
        return np.arange(len(roster))
    rows: set[int] = set()
    for index, device in enumerate(devices):
        with under("devices", index):
            rows.update(roster.select(device))
    return np.array(sorted(rows), np.int64)
