from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text

import aptabm
from aptabm.viz.exceedance import plot_exceedance
from aptabm.viz.graph import plot_graph
from aptabm.viz.rounds import plot_allocations
from aptabm.viz.timeline import plot_timeline
from tests.results.timelines import daily, story
from tests.viz.test_rounds import rounds

STORED = Path(__file__).parents[1] / "studies" / "format-1"
NAME = "The storage estate after the merger"
PLOTS = {
    "lanes": lambda ax: plot_timeline(story(name=NAME, script=[{"at": 4, "do": "scan"}]), ax),
    "heat": lambda ax: plot_timeline(daily(100, 20, name=NAME), ax),
    "graph": lambda ax: plot_graph(story(name=NAME), at=5, ax=ax),
    "exceedance": lambda ax: plot_exceedance(
        story().exposure(0, 10), "data_at_risk", True, story().scenario, ax
    ),
    "allocations": lambda ax: plot_allocations(rounds(40, ["a", "b"]), ax),
    **{
        kind: lambda ax, kind=kind: aptabm.load_result(STORED / kind).plot(ax=ax)
        for kind in ("plan", "sweep", "compare", "validate")
    },
}


@pytest.mark.parametrize("kind", PLOTS)
def test_a_figure_is_clean_at_a_columns_width_in_the_users_font(kind):
    with matplotlib.rc_context({"font.family": "serif", "font.size": 9}):
        figure = Figure(figsize=(3.5, 2.8))
        ax = PLOTS[kind](figure.add_subplot())
        figure.draw_without_rendering()
        texts = [text for text in figure.findobj(Text) if text.get_text()]
        title = next(text for text in texts if text.get_text() == ax.get_title("left"))
        boxes = [each.get_window_extent() for each in (title, ax.get_legend(), ax) if each]
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)
        assert boxes[-1].width * boxes[-1].height > 0.25 * figure.bbox.width * figure.bbox.height
        assert {text.get_fontfamily()[0] for text in texts} == {"serif"}
        assert max(text.get_fontsize() for text in texts) <= 9 * 1.2


def test_a_new_figure_has_the_users_size_and_colours():
    settings = {"figure.figsize": (3.5, 3), "figure.facecolor": "black", "text.color": "white"}
    with matplotlib.rc_context(settings):
        ax = aptabm.load_result(STORED / "run").plot_timeline()
    pyplot.close(ax.figure)
    assert ax.figure.get_size_inches().tolist() == [3.5, 3]
    assert ax.figure.get_facecolor() == (0, 0, 0, 1)
    assert ax.get_yticklabels()[0].get_color() == "white"
