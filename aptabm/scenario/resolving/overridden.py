"""Which of the layers that can set a device field reach which devices."""

from collections.abc import Iterator

import numpy as np

from aptabm.arrays import Flags
from aptabm.scenario.resolving.resolution import Resolution
from aptabm.scenario.tables.columns import absent
from aptabm.scenario.tables.roster import fold


def open_devices(resolution: Resolution, field: str) -> Iterator[tuple[str, Flags]]:
    """Each key of `types` and `defaults` that sets this field, with the devices that it reaches.

    Last come those that none does, under an empty key.
    """
    spec, roster = resolution.spec, resolution.roster
    is_open = absent(roster.own[field]) if field in roster.own else np.ones(len(roster), bool)
    for device, fields in spec.get("overrides", {}).items():
        if field in fields:
            is_open[list(roster.select(device))] = False
    for name, fields in spec.get("types", {}).items():
        if field in fields:
            codes, device_codes = roster.type_codes
            members = device_codes == codes[fold(name)]
            yield f"types.{name}.{field}", is_open & members
            is_open &= ~members
    if field in spec.get("defaults", ()):
        yield f"defaults.{field}", is_open
        is_open = np.zeros(len(roster), bool)
    yield "", is_open


def overridden_keys(resolution: Resolution) -> Iterator[str]:
    """The keys that reach no device or link, because each has a value of its own."""
    spec = resolution.spec
    typed = (field for fields in spec.get("types", {}).values() for field in fields)
    for field in {*spec.get("defaults", ()), *typed}:
        yield from (key for key, rows in open_devices(resolution, field) if key and not rows.any())

    own_rates = resolution.wiring.links.hop_rate
    if "hop_rate" in spec.get("network", {}) and len(own_rates) and not np.isnan(own_rates).any():
        yield "network.hop_rate"
