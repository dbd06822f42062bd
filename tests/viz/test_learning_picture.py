import numpy as np
import pandas as pd
import pytest

from aptabm import InputError
from aptabm.viz.learning import plot_learning


def test_long_curves_are_averaged_not_sampled():
    cycle = np.arange(8000)
    curves = {"attack_rate": cycle % 2, "defender_utility": 2.0, "attacker_utility": -1.0}
    ax = plot_learning(pd.DataFrame({"cycle": cycle, **curves}))
    lines = [*ax.lines, *ax.child_axes[0].lines]
    assert {line.get_label(): line.get_ydata().tolist() for line in lines} == {
        "Defender's utility": [2] * 200,
        "Attack rate": [0.5] * 200,
        "Attacker's utility": [-1] * 200,
    }


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="attack_rate"):
        plot_learning(pd.DataFrame({"cycle": [1]}))
