import numpy as np
import pandas as pd
import pytest

import aptabm
from aptabm.results.outcomes import typical_run
from aptabm.viz import style


@pytest.mark.parametrize(
    ("risk", "shown"),
    [([0, 0.9, 0.5, 0.6], 2), ([0.9, 0, 0.2, 0], 2), ([0.3, 0.5, 0.4], None), ([0, 0], None)],
)
def test_only_a_first_replication_far_from_the_mean_gives_way(risk, shown):
    assert typical_run(np.array(risk)) == shown


def test_the_report_shows_a_typical_run_where_the_first_is_quiet(tmp_path):
    """Attacks succeed at once, and two in three come within the horizon."""
    wait = {"discrete": {"values": [1, 100], "probs": [2 / 3, 1 / 3]}}
    defaults = {"scan_interval": 50, "attack_wait": wait, "attack_duration": 0}
    scenario = aptabm.Scenario(devices=1, horizon=10, replications=40, defaults=defaults)
    results = (aptabm.run(scenario.replace(seed=seed)) for seed in range(30))
    result = next(each for each in results if not each.outcomes["data_at_risk"][0])
    reopened = aptabm.load_result(result.save(tmp_path / "out"))
    intervals = pd.read_csv(tmp_path / "out" / "typical-run-intervals.csv")
    assert intervals.query("holder == 'attacker'")[["start", "end"]].values.tolist() == [[1, 10]]
    files = reopened.drawings()
    assert "typical-run.png" in files and b"A typical run (replication" in files["report.html"]
    strip = result.plot_timeline(style.axes_for(None)).child_axes[0]
    overall = result.metrics.loc["data_at_risk", "mean"]
    assert strip.texts[0].get_text() == f"mean\n0%\nall runs\n{overall:.1%}"
