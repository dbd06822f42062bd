import numpy as np
import pytest

from aptabm.errors import InputError
from aptabm.results.rounds import RoundHistory
from aptabm.scenario.scenario import Scenario
from aptabm.viz import style
from aptabm.viz.rounds import plot_allocations, plot_marginals, plot_protection


def rounds(count, ids, protection=True):
    splits = np.arange(count * len(ids)).reshape(count, -1) % 7
    levels = np.linspace(0, 1, count) if protection else None
    return RoundHistory(np.array(ids, object), 1.0, levels, splits, 0 * splits, 0.75)


def drawn(ax):
    style.png_of(ax.figure)
    return ax


@pytest.mark.parametrize("count", [1, 100_000])
def test_protection_is_drawn_with_the_games_value(count):
    played = rounds(count, ["a"])
    curve, value = drawn(plot_protection(played)).lines
    assert len(curve.get_ydata()) <= 500
    assert np.mean(curve.get_ydata()) == pytest.approx(played.protection.mean())
    assert set(value.get_ydata()) == {0.75}


def test_a_race_has_no_protection_level():
    with pytest.raises(InputError, match="data_at_risk"):
        plot_protection(rounds(3, ["a"], protection=False))


def test_allocations_show_each_side_and_keep_labels_as_text():
    played = rounds(5, ["$\\bad{$", "b"])
    ax = drawn(plot_allocations(played))
    assert np.array_equal(ax.images[0].get_array(), played.defender.T)
    assert not ax.images[1].get_array().any()


def test_close_numbers_of_cpus_differ_in_colour_and_rounds_count_from_0():
    splits = np.array([[99], [100], [101]])
    ax = drawn(
        plot_allocations(RoundHistory(np.array(["a"]), 1.0, None, splits, 0 * splits + 100, None))
    )
    reds = ax.images[0].to_rgba(splits)[:, 0, 0]
    assert np.abs(np.diff(reds)).min() > 0.3
    assert ax.images[2].get_array().tolist() == [[-1, 0, 1]]
    assert ax.get_xlim() == (-0.5, 2.5)


def test_many_allocations_are_averaged():
    ax = plot_allocations(rounds(2000, [f"d{row}" for row in range(1000)]))
    assert ax.images[0].get_array().shape == (250, 500)
    assert len(ax.get_yticks()) <= 3 * 12


def test_devices_played_alike_share_a_lane():
    fleet = Scenario(devices=3, defaults={"attack_duration": 1}).fleet
    defender = np.array([[0, 0.5, 0.5], [0, 0.5, 0.5], [1, 0, 0]])
    ax = drawn(plot_marginals(fleet, defender, np.ones((3, 1))))
    assert [label.get_text() for label in ax.get_yticklabels()] == [
        "device-1 and 1 more\ndata 1",
        "device-3\ndata 1",
    ]
    assert ax.patches[0].get_data().values.tolist() == [1, 1, 0.5]
