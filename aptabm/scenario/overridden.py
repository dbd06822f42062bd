"""Keys that reach no device or link, because each has a more particular value of its own."""

from collections.abc import Iterator

import numpy as np

from aptabm.scenario.columns import absent
from aptabm.scenario.resolution import Resolution
from aptabm.scenario.roster import fold


def overridden_keys(resolution: Resolution) -> Iterator[str]:
    spec, roster = resolution.spec, resolution.roster
    types, defaults = spec.get("types", {}), spec.get("defaults", {})
    for field in {*defaults, *(field for fields in types.values() for field in fields)}:
        is_open = absent(roster.own[field]) if field in roster.own else np.ones(len(roster), bool)
        for device, fields in spec.get("overrides", {}).items():
            if field in fields:
                is_open[list(roster.select(device))] = False
        for name in (name for name, fields in types.items() if field in fields):
            codes, device_codes = roster.type_codes
            members = device_codes == codes[fold(name)]
            if not is_open[members].any():
                yield f"types.{name}.{field}"
            is_open[members] = False
        if field in defaults and not is_open.any():
            yield f"defaults.{field}"

    own_rates = resolution.wiring.links.hop_rate
    if "hop_rate" in spec.get("network", {}) and len(own_rates) and not np.isnan(own_rates).any():
        yield "network.hop_rate"
