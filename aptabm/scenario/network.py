"""Turn the `network` key into links between the devices."""

import numpy as np

from aptabm.scenario.devices import list_devices
from aptabm.scenario.parts import Links
from aptabm.scenario.problems import under
from aptabm.scenario.roster import Roster, blanks, texts
from aptabm.scenario.schema import Spec


def wire(spec: Spec, time_unit: float, files: object) -> tuple[Roster, Links]:
    network = spec.get("network", {})
    edges = network.get("edges", [])
    if edges and "devices" not in spec:
        ids = texts(list(dict.fromkeys(end for edge in edges for end in edge[:2])))
        roster = Roster(ids, ids, blanks(len(ids)))
    else:
        roster = list_devices(spec, time_unit, files)
    found = {}
    for index, (a, b, rate) in enumerate(edges):
        with under("network", "edges", index):
            pair = roster.row(a), roster.row(b)
        if a != b and (network.get("directed") or pair[::-1] not in found):
            found[pair] = rate
    ends = np.array(list(found), np.int64).reshape(-1, 2)
    rates = np.array(list(found.values()), float)
    return roster, Links(
        ends[:, 0].copy(), ends[:, 1].copy(), rates, network.get("directed", False)
    )


def with_hop_rate(links: Links, spec: Spec) -> Links:
    """Give the network's `hop_rate` to each link that has none of its own."""
    rates = np.where(
        np.isnan(links.hop_rate), spec.get("network", {}).get("hop_rate", 0.0), links.hop_rate
    )
    return Links(links.source, links.target, rates, links.directed)
