import warnings
from io import BytesIO

import matplotlib
import numpy as np
import pytest

from aptabm import InputError, Scenario, run
from aptabm.viz import style
from aptabm.viz.queues import plot_queues
from aptabm.viz.timeline import plot_timeline
from aptabm.viz.view import choose_view
from tests.results.timelines import (
    AWKWARD_NAMES,
    binned,
    daily,
    queued,
    scenario_of,
    story,
    timeline_of,
)


def names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def drawn(ax, gid):
    return next((artist for artist in ax.get_children() if artist.get_gid() == gid), None)


def bands(ax, gid):
    boxes = (path.get_extents() for path in drawn(ax, gid).get_paths())
    return [(round((box.y0 + box.y1) / 2), box.x0, box.x1) for box in boxes]


def test_lanes_show_each_state_and_event_where_it_happened():
    ax = plot_timeline(story(script=[{"at": 4, "devices": ["db"], "do": "scan"}]))
    assert names(ax) == ["web", "db", "idle"]
    assert bands(ax, "Attacker holds") == [(0, 2, 5), (1, 3, 10)]
    assert bands(ax, "Attack under way") == [(0, 1, 2)]
    assert bands(ax, "Offline") == [(0, 5, 6)]
    assert drawn(ax, "Scan").get_xydata().tolist() == [[5, 0], [10, 1]]
    assert drawn(ax, "Hop").get_xdata().tolist() == [3]
    assert drawn(ax, "Script").get_segments()[0][0, 0] == 4
    assert {"Breach", "Scripted"} < {text.get_text() for text in ax.get_legend().get_texts()}


def test_the_strip_weighs_devices_by_their_data():
    times, shares = plot_timeline(story()).child_axes[0].lines[0].get_data()
    assert dict(zip(times, shares, strict=True)) == pytest.approx(
        {0: 0, 1: 0, 2: 0.25, 3: 0.75, 5: 0.5, 6: 0.5, 10: 0.5}
    )


def test_a_window_of_chosen_devices_is_labelled_in_a_fitting_unit():
    ax = plot_timeline(story(), devices=["idle", "web"], start="36h", end=2.5)
    assert (names(ax), ax.get_xlim()) == (["idle", "web"], (1.5, 2.5))
    assert bands(ax, "Attacker holds") == [(1, 2, 2.5)]
    assert ax.get_xlabel() == "Time (hours)"
    assert ax.xaxis.get_major_formatter()(2) == "48"


def test_sorting_and_grouping():
    assert names(plot_timeline(story(), sort="exposure")) == ["db", "web", "idle"]
    assert names(plot_timeline(story(), sort="exposure", end=3)) == ["web", "db", "idle"]
    assert names(plot_timeline(story(), group="type")) == ["web", "idle", "db"]
    assert names(plot_timeline(story(("n10", "n2", "N1")), sort="name")) == ["N1", "n2", "n10"]


def test_many_devices_become_a_heat_map_of_bounded_size_with_the_most_exposed_on_top():
    heat = plot_timeline(daily(800, 250)).images[0].get_array()
    assert heat.shape == (400, 250)
    assert heat[:, 7].tolist() == pytest.approx(np.arange(799.5, 0, -2) / 800, abs=1e-4)


def test_many_cycles_become_a_heat_map_until_the_window_is_short():
    timeline = daily(2, 5000)
    assert plot_timeline(timeline).images[0].get_array()[0].tolist() == pytest.approx([0.5] * 358)
    assert len(bands(plot_timeline(timeline, devices="device-1", end="1w"), "Attacker holds")) == 7


def test_a_binned_timeline_shows_its_own_bins():
    ax = plot_timeline(binned(scenario_of(1), [[0, 0.25, 1]], 4), start=5)
    assert ax.images[0].get_array().tolist() == [[0.25, 1]]
    assert ax.images[0].get_extent()[:2] == [4, 12]


def test_operations_are_drawn_over_dates():
    ax = plot_timeline(queued())
    assert bands(ax, "Waiting for a scanner") == [(1, 1, 2)]
    assert bands(ax, "Being scanned") == [(0, 1, 2), (1, 2, 3)]
    assert bands(ax, "Waiting for a responder") == [(1, 3, 10)]
    assert "Mon 2027-01-04" in ax.get_xlabel()
    queues = [patch.get_data() for patch in plot_queues(queued()).patches]
    assert [lengths @ np.diff(edges) for lengths, edges, _ in queues] == pytest.approx([1, 7])


@pytest.mark.parametrize(
    ("needs", "held", "words"),
    [(1, [(0, 2, 10)], "80.0%"), (2, [(0, 3, 5)], "20.0%"), (3, [], "not held")],
)
def test_an_asset_is_marked_while_enough_of_its_devices_are_held(needs, held, words):
    assets = [{"id": "books", "devices": ["web", "db", "idle"], "needs": needs}]
    rows = plot_timeline(story(assets=assets)).child_axes[1]
    assert (names(rows), rows.texts[0].get_text()) == (["asset books"], words)
    assert bands(rows, "books") == held


def test_the_assets_drawn_agree_with_the_metrics():
    assets = [{"id": f"a{n}", "where": {"type": "store"}, "needs": n} for n in (1, 2, 3)]
    fields = {"attack_duration": {"exponential": {"mean": 1}}, "restore_downtime": 0.2}
    devices = [{"id": "store", "type": "store", "count": 3}]
    keys = {"types": {"store": fields}, "assets": assets, "horizon": 30, "replications": 1}
    result = run(Scenario(devices=devices, **keys))
    drawn = choose_view(result.timeline).assets
    assert list(drawn) == ["a1", "a2", "a3"]
    for name, held in drawn.items():
        assert np.diff(held).sum() / 30 == pytest.approx(result.estimates[f"{name}.time_held"].mean)


def test_a_run_with_no_horizon_opens_after_its_warm_up_on_cycles_of_the_slowest_device():
    devices = [{"id": "fast", "scan_interval": "4h"}, {"id": "slow", "scan_interval": "10d"}]
    scenario = Scenario(devices=devices, defaults={"attack_duration": "1h"}, replications=1)
    start, end = plot_timeline(run(scenario).timeline).get_xlim()
    assert start == scenario.warmup and 50 <= end - start < scenario.horizon / 2


def test_blotto_rounds_are_marked():
    blotto = {"round": 2, "defender": {"cpus": 3}, "attacker": {"cpus": 2}}
    ax = plot_timeline(timeline_of(Scenario(devices=2, horizon=10, blotto=blotto), []))
    assert [line[0, 0] for line in drawn(ax, "Rounds").get_segments()] == [0, 2, 4, 6, 8]


@pytest.mark.filterwarnings("error")
def test_awkward_names_are_drawn_on_the_users_axes_without_touching_settings():
    settings = dict(matplotlib.rcParams.copy())
    mine, other = style.new_figure((14, 5)).subplots(1, 2)
    assert plot_timeline(story(AWKWARD_NAMES, name="$\\bad{$"), mine) is mine
    style.png_of(mine.figure)
    with warnings.catch_warnings(action="ignore"):  # of the glyphs that no font here has
        for format in ("svg", "pdf"):
            mine.figure.savefig(BytesIO(), format=format)
    assert names(mine)[1] == "\\$x^\\$ and \\$\\$\\y\\$\\$"
    assert not other.has_data() and dict(matplotlib.rcParams.copy()) == settings


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"devices": ["wep"]}, "web"),
        ({"devices": []}, "empty"),
        ({"start": 5, "end": 5}, "before end"),
        ({"end": "2w"}, "lasts 10 days"),
        ({"start": "soon"}, "soon"),
        ({"start": float("nan")}, "outside the run"),
        ({"sort": "risk"}, "exposure"),
        ({"group": "typ"}, "Did you mean 'type'"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(InputError, match=words):
        plot_timeline(story(), **options)
