"""The network as a Mesa space. Cutting a connection closes the link, and other changes raise."""

import inspect
from collections.abc import Callable
from random import Random
from typing import Any, NoReturn

import networkx as nx
from mesa.discrete_space import Cell, Network

from aptabm.errors import InputError

SetRate = Callable[..., None]  # takes two ids and a rate


def _refuse(*_: Any) -> NoReturn:
    raise InputError(
        "A run's devices and links are those of its scenario. Write a link with a `hop_rate` of "
        "0, and open or close it with `set_link(a, b, hop_rate=...)`."
    )


class _Rates(dict[str, float]):
    __setitem__ = __delitem__ = _refuse


class _Node(Cell):
    grid: "Grid | None" = None  # until the grid has made its own connections

    def connect(self, other: Cell, key: Any = None) -> None:
        if self.grid and other not in self.connections.values():
            self.grid.reopen(self, other)
        super().connect(other, key)

    def disconnect(self, other: Cell) -> None:
        if self.grid and other in self.connections.values():
            self.grid.cut(self, other)
        super().disconnect(other)


class Grid(Network):
    """A cell for each device, by its id. `G` is the graph as it now stands, for reading."""

    def __init__(self, written: nx.Graph, random: Random, set_rate: SetRate) -> None:
        self._written, self._set_rate = written, set_rate
        self._graph = type("Links", (type(written),), {"edge_attr_dict_factory": _Rates})(written)
        # Later versions of Mesa would otherwise spend minutes on a spring layout.
        layout = {"layout": None} if "layout" in inspect.signature(Network).parameters else {}
        super().__init__(self._graph.copy(as_view=True), random=random, cell_klass=_Node, **layout)
        for cell in self.all_cells:
            cell.grid = self

    def show_rate(self, source: str, target: str, rate: float) -> None:
        """Keep the graph and the cells in step with a rate that has been set."""
        self._graph.add_edge(source, target, hop_rate=rate)
        Cell.connect(self[source], self[target], target)

    def cut(self, source: Cell, target: Cell) -> None:
        ends: Any = source.coordinate, target.coordinate
        self._set_rate(*ends, 0.0)
        self._graph.remove_edges_from([ends])

    def reopen(self, source: Cell, target: Cell) -> None:
        ends: Any = source.coordinate, target.coordinate
        if not self._written.has_edge(*ends):
            _refuse()
        self._set_rate(*ends, self._written.edges[ends]["hop_rate"])

    def add_connection(self, cell1: Cell, cell2: Cell) -> None:
        cell1.connect(cell2, cell2.coordinate)
        if not self._written.is_directed():
            cell2.connect(cell1, cell1.coordinate)

    def remove_connection(self, cell1: Cell, cell2: Cell) -> None:
        cell1.disconnect(cell2)
        cell2.disconnect(cell1)

    add_cell = remove_cell = _refuse
