"""Turn the `script` key into steps over rows of the fleet, and over its links."""

from dataclasses import replace

import numpy as np

from aptabm.arrays import Ints
from aptabm.errors import Invalid, under
from aptabm.scenario.resolved import Links, Step
from aptabm.scenario.resolving.selection import Selector
from aptabm.scenario.syntax.schema import SELECTORS, Spec


def resolve_script(spec: Spec, selector: Selector, links: Links) -> tuple[Step, ...]:
    # Steps that select alike share one array, so a long script over a large fleet stays small.
    selections: dict[str, tuple[Ints, Ints | None]] = {}
    steps = []
    for position, entry in enumerate(spec.get("script", ())):
        with under("script", position):
            with under("set"):
                changes = device_changes(entry.get("set", {}))
            rate = changes.pop("hop_rate", None)
            if rate is None and not changes and "do" not in entry:
                raise Invalid("needs `set` or `do`.")
            if (rate is not None or "links" in entry) and (changes or "do" in entry):
                raise Invalid(
                    "a step changes either devices or the `hop_rate` of links. Write two."
                )
            key = repr([rate is None, *map(entry.get, (*SELECTORS, "links"))])
            if key not in selections and rate is None:
                selections[key] = selector.devices(entry), None
            elif key not in selections:
                chosen = selector.links(entry)
                selections[key] = np.union1d(links.source[chosen], links.target[chosen]), chosen
        devices, rows = selections[key]
        steps.append(
            Step(entry["at"], devices, changes, entry.get("do"), position, rows, rate or 0.0)
        )
    return tuple(sorted(steps, key=lambda step: step.at))


def device_changes(written: Spec) -> Spec:
    """What a step's `set` changes: a new `scan_interval` also ends a calendar."""
    for field in written.keys() & {"scan_duration", "restore_downtime"}:
        if np.inf in (written[field].first, *written[field].values):
            raise Invalid("cannot be `never`.", field)
    return written | (
        {"scan_at": written.get("scan_at", 0.0)} if "scan_interval" in written else {}
    )


def at_their_widest(links: Links, script: tuple[Step, ...]) -> Links:
    """Each link at the highest rate that it has at any time."""
    if not (steps := [step for step in script if step.links is not None]):
        return links
    rates = links.hop_rate.copy()
    for step in steps:
        rates[step.links] = np.maximum(rates[step.links], step.hop_rate)
    return replace(links, hop_rate=rates)
