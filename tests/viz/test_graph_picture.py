import networkx as nx
import numpy as np
import pytest
from matplotlib.colors import to_hex
from scipy.spatial.distance import pdist

from aptabm import InputError
from aptabm.viz import layout, palette
from aptabm.viz.graph import plot_graph
from tests.results.timelines import scenario_of, story


def hops(ax):
    return [artist for artist in ax.get_children() if artist.get_gid() == "Hops"]


def linked(graph):
    edges = [[f"device-{a + 1}", f"device-{b + 1}"] for a, b in graph.edges]
    return scenario_of(len(graph), network={"edges": edges})


def test_a_moment_shows_its_holders_and_the_hops_so_far():
    ax = plot_graph(story(), at="5d")
    colors = [to_hex(color) for color in ax.collections[1].get_facecolor()]
    assert colors == [palette.OFFLINE, palette.HELD, palette.SAFE]
    assert len(hops(ax)) == 1
    assert not hops(plot_graph(story(), at=2))


def test_exposure_is_that_of_the_timeline_unless_given():
    assert plot_graph(story()).collections[1].get_array().tolist() == pytest.approx([0.3, 0.7, 0])
    assert plot_graph(story(), exposure=[1, 0, 0]).collections[1].get_array().tolist() == [1, 0, 0]


@pytest.mark.parametrize("options", [{"at": 11}, {"exposure": [1]}, {"at": 1, "exposure": [0] * 3}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        plot_graph(story(), **options)


def test_the_layout_keeps_neighbours_near_and_nodes_apart():
    graph = nx.disjoint_union_all([nx.grid_2d_graph(6, 6), nx.star_graph(8), nx.empty_graph(5)])
    placed = layout.lay_out(linked(graph))
    lengths = np.linalg.norm(np.diff(placed.position[placed.links], axis=1), axis=2)
    assert lengths.max() < 1.5
    assert pdist(placed.position).min() > 0.4


def test_a_large_network_shows_the_part_around_its_hub_and_says_so(monkeypatch):
    monkeypatch.setattr(layout, "MOST_NODES", 4)
    graph = nx.path_graph(50)
    graph.add_edge(30, 10)
    graph.add_edge(30, 40)
    scenario = linked(graph)
    placed = layout.lay_out(scenario)
    assert 30 in placed.rows and len(placed.links) == 3
    assert placed.caption(scenario).startswith("Showing 4 of 50 devices")
