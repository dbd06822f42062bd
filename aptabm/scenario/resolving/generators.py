"""Networks generated over the devices. Only the generators listed here can be named."""

from collections.abc import Callable, Mapping
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Ints
from aptabm.errors import Invalid, hint, shown
from aptabm.io.table import MAX_LINKS

PARAMETERS = ("m", "k", "d", "r", "p", "seed")


class Generator(NamedTuple):
    parameters: tuple[str, ...]
    link_count: Callable[..., float]
    build: str | Callable[..., Any]  # a seeded function of networkx, or one that gives the ends

    @property
    def is_random(self) -> bool:
        return isinstance(self.build, str)


def _tree(n: int, r: int) -> Any:
    children = np.arange(1, n)
    return (children - 1) // r, children


def _grid(n: int) -> Any:
    width, nodes = isqrt(n - 1) + 1, np.arange(n)
    across, down = nodes[:-1][nodes[1:] % width != 0], nodes[: max(n - width, 0)]
    return np.append(across, down), np.append(across + 1, down + width)


def _cycle(n: int) -> Any:
    return (np.arange(n), np.arange(1, n + 1) % n) if n > 2 else _tree(n, 1)


GENERATORS = {
    "barabasi_albert": Generator(("m",), lambda n, m: n * m, "barabasi_albert_graph"),
    "powerlaw_cluster": Generator(("m", "p"), lambda n, m, p: n * m, "powerlaw_cluster_graph"),
    "erdos_renyi": Generator(("p",), lambda n, p: p * n * (n - 1) / 2, "fast_gnp_random_graph"),
    "gnm_random": Generator(("m",), lambda n, m: m, "gnm_random_graph"),
    "watts_strogatz": Generator(("k", "p"), lambda n, k, p: n * k / 2, "watts_strogatz_graph"),
    "random_regular": Generator(("d",), lambda n, d: n * d / 2, "random_regular_graph"),
    "random_tree": Generator((), lambda n: n, "random_labeled_tree"),
    "tree": Generator(("r",), lambda n, r: n, _tree),
    "star": Generator((), lambda n: n, lambda n: _tree(n, n)),
    "path": Generator((), lambda n: n, lambda n: _tree(n, 1)),
    "cycle": Generator((), lambda n: n, _cycle),
    "grid": Generator((), lambda n: 2 * n, _grid),
    "complete": Generator((), lambda n: n * (n - 1) / 2, lambda n: np.triu_indices(n, 1)),
}


def generate(network: Mapping[str, Any], count: int, seed: int) -> Ints:
    """A row of two devices for each link."""
    generator, given = check(network, count)
    if isinstance(generator.build, str):
        return _random(generator.build, count, network.get("seed", seed), given)
    return np.column_stack(generator.build(count, **given)).astype(np.int64)


def check(network: Mapping[str, Any], count: int) -> tuple[Generator, dict[str, Any]]:
    """The generator and its parameters, if they are complete and within the limit of links."""
    name = network["generator"].strip().lower().removesuffix("_graph")
    if name not in GENERATORS:
        advice = hint(name, GENERATORS) or f" Choose from {', '.join(GENERATORS)}."
        raise Invalid(f"unknown generator {shown(name)}.{advice}", "generator")
    generator = GENERATORS[name]
    takes = generator.parameters + ("seed",) * generator.is_random
    for key in PARAMETERS:
        if key in network and key not in takes:
            raise Invalid(f"{name} takes {', '.join(takes) or 'no parameters'}.", key)
        if key not in network and key in generator.parameters:
            raise Invalid(f"{name} needs `{key}`.", "generator")
    given = {key: network[key] for key in generator.parameters}
    if (links := generator.link_count(count, **given)) > MAX_LINKS:
        raise Invalid(
            f"would make about {links:,.0f} links; the limit is {MAX_LINKS:,}.", "generator"
        )
    if name == "gnm_random" and links > count * (count - 1) / 2:
        raise Invalid(f"{count} devices cannot have that many links.", "m")
    return generator, given


def _random(function: str, count: int, seed: int, given: dict[str, Any]) -> Ints:
    import networkx as nx

    # The search for a dense regular graph all but never ends, so find the links that it lacks.
    dense = count / 2 < given.get("d", 0) < count
    if dense:
        given = {"d": count - 1 - given["d"]}
    if 0 < given.get("p", 0) < 1e-15:  # networkx would divide by log(1 - p), which rounds to 0
        given = given | {"p": 0.0}
    try:
        graph = getattr(nx, function)(n=count, seed=seed, **given)
    except nx.NetworkXException as error:
        raise Invalid(f"cannot be built over {count} devices: {error}.", "generator") from None
    edges = (nx.complement(graph) if dense else graph).edges
    return np.array(list(edges), np.int64).reshape(-1, 2)
