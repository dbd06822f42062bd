"""Where the attacker can get in, and what it is after: the keys `entry` and `assets`."""

import numpy as np

from aptabm.arrays import Flags
from aptabm.errors import Invalid, counted, shown, under
from aptabm.scenario.resolved import Asset
from aptabm.scenario.resolving.selection import Selector
from aptabm.scenario.syntax.schema import SELECTORS, Spec

MAX_ASSETS, MAX_MEMBERS = 1000, 20_000_000
_NO_SELECTOR = "needs `devices`, `type` or `where`."


def resolve_entry(spec: Spec, selector: Selector) -> Flags:
    """The devices that are attacked from outside."""
    is_entry = np.full(len(selector.roster), "entry" not in spec)
    if "entry" in spec:
        with under("entry"):
            if not spec["entry"]:
                raise Invalid(f"{_NO_SELECTOR} Leave it out to have every device attacked.")
            is_entry[selector.devices(spec["entry"])] = True
    return is_entry


def resolve_assets(spec: Spec, selector: Selector) -> tuple[Asset, ...]:
    if len(written := spec.get("assets", ())) > MAX_ASSETS:
        raise Invalid(f"has more than the limit of {MAX_ASSETS:,}.", "assets")
    assets: dict[str, Asset] = {}
    members = 0
    for position, entry in enumerate(written):
        with under("assets", position):
            if entry["id"] in assets:
                raise Invalid(f"the id {shown(entry['id'])} is used twice.", "id")
            if not entry.keys() & SELECTORS.keys():
                raise Invalid(_NO_SELECTOR)
            rows = selector.devices(entry)
            if (members := members + len(rows)) > MAX_MEMBERS:
                raise Invalid(f"brings the assets past the limit of {MAX_MEMBERS:,} members.")
            needs = len(rows) if entry.get("needs") == "all" else entry.get("needs", 1)
            if needs > len(rows):
                raise Invalid(f"is {needs}, but it has {counted(len(rows), 'device')}.", "needs")
        assets[entry["id"]] = Asset(entry["id"], rows, needs)
    return tuple(assets.values())
