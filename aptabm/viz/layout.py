"""Where the devices stand in a picture of the network, found in bounded time."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph, csr_array

from aptabm.arrays import Floats, Ints
from aptabm.results.timeline import Timeline
from aptabm.rules.events import HOP
from aptabm.scenario.scenario import Scenario
from aptabm.threads import one_blas_thread

MOST_NODES = 1_200
MOST_LINKS = 6_000
MOST_NAMES = 40
_ELBOW_ROOM = 0.75  # in lengths of a link
_ASPECT = 1.6  # the width of the whole for a height of 1


@dataclass(frozen=True, eq=False)
class NetworkLayout:
    """The part of the network that is drawn. A node is a place in `rows`."""

    rows: Ints  # of the fleet
    node: Ints  # of each device; −1 if it is not drawn
    position: Floats  # nodes × 2; linked nodes are about 1 apart
    links: Ints  # links × 2 nodes

    def hops(self, timeline: Timeline) -> tuple[Floats, Ints]:
        """The times of the hops between drawn devices, and their source and target nodes."""
        hops = timeline.events_of(HOP)
        ends = self.node[np.column_stack([hops["detail"], hops["device"]])]
        drawn = (ends >= 0).all(axis=1)
        return timeline.times(hops["tick"][drawn]), ends[drawn]

    def diameters(self, scenario: Scenario, largest: float) -> Floats:
        """Sizes that grow with a device's data, from half of `largest` up."""
        data = scenario.fleet.data[self.rows]
        return largest * (0.5 + 0.5 * np.sqrt(data / (data.max() or 1)))

    def limits(self) -> Floats:
        """The ranges of x and of y, with a margin for the discs and their names."""
        low, high = self.position.min(axis=0), self.position.max(axis=0)
        size = 1.12 * (high - low) + 0.5
        # A long thin network gets blank space, since stretching it would invent bends.
        size = np.maximum(size, size[::-1] * (1, 1 / (1.5 * _ASPECT)))
        margin = (size - (high - low)) / 2
        return np.column_stack([low - margin, high + margin])

    def caption(self, scenario: Scenario) -> str:
        """What was left out, if anything."""
        devices, links = len(scenario.fleet), len(scenario.links)
        if len(self.rows) < devices:
            which = ", around the best-connected one" if links else ""
            return f"Showing {len(self.rows):,} of {devices:,} devices{which}"
        return f"Showing {len(self.links):,} of {links:,} links" if len(self.links) < links else ""


@one_blas_thread()
def lay_out(scenario: Scenario) -> NetworkLayout:
    links = np.column_stack([scenario.links.source, scenario.links.target])
    rows = _choose(len(scenario.fleet), links)
    node = np.full(len(scenario.fleet), -1)
    node[rows] = np.arange(len(rows))
    links = node[links]
    links = links[(links >= 0).all(axis=1)]
    if len(links) > MOST_LINKS:
        links = np.random.default_rng(0).choice(links, MOST_LINKS, replace=False)

    distance = csgraph.shortest_path(_matrix(len(rows), links), directed=False, unweighted=True)
    island = np.isfinite(distance).argmax(axis=1)  # named by its first node
    islands = [np.flatnonzero(island == first) for first in np.unique(island)]
    islands.sort(key=len, reverse=True)
    position = np.empty((len(rows), 2))
    shapes = [_untangle(distance[np.ix_(nodes, nodes)]) for nodes in islands]
    position[np.concatenate(islands)] = _pack(shapes)
    return NetworkLayout(rows, node, position, links)


def _matrix(count: int, links: Ints) -> csr_array:
    source, target = links.astype(np.int32).T
    return csr_array((np.ones(len(links)), (source, target)), shape=(count, count))


def _choose(count: int, links: Ints) -> Ints:
    """Every device, or as many as fit from the best-connected one outwards."""
    if count <= MOST_NODES:
        return np.arange(count)
    by_degree = np.argsort(-np.bincount(links.ravel(), minlength=count), kind="stable")
    near = csgraph.breadth_first_order(_matrix(count, links), by_degree[0], directed=False)[0]
    others = by_degree[~np.isin(by_degree, near)]
    return np.sort(np.append(near, others)[:MOST_NODES])


def _untangle(distance: Floats) -> Floats:
    """Points whose distances follow those in a connected graph, by stress majorisation."""
    count = len(distance)
    if count <= 2:
        return np.column_stack([np.arange(count), np.zeros(count)])
    # Classical scaling against a few pivots finds the overall shape; noise splits equal points.
    random = np.random.default_rng(0)
    squares = distance[:, random.permutation(count)[:50]] ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    directions, strengths, _ = np.linalg.svd(squares, full_matrices=False)
    start = directions[:, :2] * np.sqrt(strengths[:2])
    start = start * distance.max() / np.ptp(start) + random.normal(0, 0.1, start.shape)

    points = start.astype(np.float32)
    closeness = np.divide(1, distance, where=distance > 0, out=np.zeros_like(distance, np.float32))
    weight = closeness**2
    total = weight.sum(axis=1, keepdims=True)
    for _ in range(int(np.clip(6e7 / count**2, 40, min(15 * count, 200)))):
        x, y = points.T
        push = closeness / np.sqrt((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2 + 1e-6)
        wanted = ((weight - push) @ points + push.sum(axis=1, keepdims=True) * points) / total
        points += 0.9 * (wanted - points)  # full steps can oscillate
    if count <= MOST_NAMES:
        points = _spread(points)
    points -= points.mean(axis=0)
    return points @ np.linalg.svd(points, full_matrices=False)[2].T  # the long side lies flat


def _spread(points: Floats) -> Floats:
    """Push apart the points that are too close for their names."""
    for _ in range(30):
        apart = points[:, None] - points
        gap = np.linalg.norm(apart, axis=2, keepdims=True) + 1e-6
        points = points + 0.3 * (apart * (_ELBOW_ROOM / gap - 1).clip(min=0)).sum(axis=1)
    return points


def _pack(shapes: list[Floats]) -> Floats:
    """Set the shapes in lines, like words on a page."""
    sizes = np.array([np.ptp(shape, axis=0) + 1 for shape in shapes])
    line_width = max(sizes[:, 0].max(), np.ceil(np.sqrt(_ASPECT * sizes.prod(axis=1).sum())))
    placed = []
    x = y = line_height = 0.0
    for shape, (width, height) in zip(shapes, sizes, strict=True):
        if x + width > line_width:
            x, y, line_height = 0.0, y + line_height, 0.0
        placed.append((shape - shape.min(axis=0) + (x, y)) * (1, -1))
        x, line_height = x + width, max(line_height, height)
    return np.concatenate(placed)
