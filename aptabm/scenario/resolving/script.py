"""Turn the `script` key into steps over rows of the fleet, and over its links."""

from functools import cached_property

import numpy as np

from aptabm.arrays import Flags, Ints
from aptabm.errors import Invalid, shown, under
from aptabm.scenario.resolved import Step
from aptabm.scenario.resolving.network import Wiring
from aptabm.scenario.resolving.selection import SELECTORS, matching, select
from aptabm.scenario.syntax.schema import Spec


def resolve_script(spec: Spec, wiring: Wiring) -> tuple[Step, ...]:
    # Steps that select alike share one array, so a long script over a large fleet stays small.
    selections: dict[str, tuple[Ints, Ints | None]] = {}
    steps, links = [], _LinkSelector(spec, wiring)
    for position, entry in enumerate(spec.get("script", ())):
        changes = dict(entry.get("set", {}))
        rate = changes.pop("hop_rate", None)
        with under("script", position):
            if rate is None and not changes and "do" not in entry:
                raise Invalid("needs `set` or `do`.")
            if (rate is not None or "links" in entry) and (changes or "do" in entry):
                raise Invalid(
                    "a step changes either devices or the `hop_rate` of links. Write two."
                )
            key = repr([rate is None, *map(entry.get, (*SELECTORS, "links"))])
            if key not in selections:
                is_about_links = rate is not None
                selections[key] = (
                    links.select(entry)
                    if is_about_links
                    else (select(entry, spec, wiring.roster), None)
                )
        if "scan_interval" in changes:
            changes.setdefault("scan_at", 0.0)
        devices, rows = selections[key]
        steps.append(
            Step(entry["at"], devices, changes, entry.get("do"), position, rows, rate or 0.0)
        )
    return tuple(sorted(steps, key=lambda step: step.at))


class _LinkSelector:
    def __init__(self, spec: Spec, wiring: Wiring) -> None:
        self._spec, self._wiring, self._links = spec, wiring, wiring.links

    def select(self, entry: Spec) -> tuple[Ints, Ints]:
        """The devices at the ends of the links that a step names, and the rows of those links.

        It lists them, or has `where` for their own columns, or names devices to take all of theirs.
        """
        links, written = self._links, entry.get("links")
        if written is not None and entry.keys() & set(SELECTORS):
            raise Invalid("select with `links` or in another way, not both.")
        if isinstance(written, list):
            with under("links"):
                rows = np.unique([self._row(place, pair) for place, pair in enumerate(written)])
        else:
            chosen = np.ones(len(links), bool)
            if ends := {key: value for key, value in entry.items() if key in ("devices", "type")}:
                devices = select(ends, self._spec, self._wiring.roster)
                chosen = np.isin(links.source, devices) | np.isin(links.target, devices)
            if "where" in (holder := entry if written is None else written):
                with under(*["links"] * (written is not None), "where"):
                    chosen &= self._matching(holder["where"])
            rows = np.flatnonzero(chosen)
        if not len(rows):
            raise Invalid("selects no link.")
        return np.union1d(links.source[rows], links.target[rows]), rows

    def _matching(self, where: Spec) -> Flags:
        """Parallel links are one, which matches if any of them does."""
        ends, columns = self._wiring.listed
        ends = ends[matching(where, columns, np.ones(len(ends), bool), "link")]
        return np.isin(self._key(self._links.source, self._links.target), self._key(*ends.T))

    def _row(self, place: int, pair: tuple[str, ...]) -> int:
        keys, order = self._sorted
        with under(place):
            if len(pair) > 2 and pair[2] is not None:
                raise Invalid("takes two devices. The rate goes in `set`.")
            key = self._key(*map(self._wiring.roster.row, pair[:2]))
            if (found := keys.searchsorted(key)) == len(keys) or keys[found] != key:
                raise Invalid(
                    f"no link leads from {shown(pair[0])} to {shown(pair[1])}. To open one later, "
                    "write it in the network with a `hop_rate` of 0."
                )
        return int(order[found])

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        keys = self._key(self._links.source, self._links.target)
        order = np.argsort(keys)
        return keys[order], order

    def _key(self, source: Ints | int, target: Ints | int) -> Ints:
        ends = np.array([source, target], np.int64)
        low, high = ends if self._links.directed else np.sort(ends, axis=0)
        return low * len(self._wiring.roster) + high
