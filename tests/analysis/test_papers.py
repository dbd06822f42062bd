import math
import re

import pandas as pd
import pytest
from PIL import Image

from analysis.papers.claims import CHANGE, RATE, UTILITY, Claim, Measured, Verdict
from analysis.papers.publish import DOCS, FIGURES, between_markers, publish
from analysis.papers.xiao_games import CASE_1
from analysis.papers.xiao_learning import turning_points


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers")
    publish(folder, effort=0.02)
    return folder


def rows(out, figure, series, quantity):
    data = pd.read_csv(out / "images" / "papers" / f"{figure}.csv")
    return data[(data.series == series) & data.quantity.str.contains(quantity)]


def values(*where):
    return rows(*where).value.tolist()


# One test, so that parallel test workers do not each run the pipeline.
def test_a_small_run_gives_the_exact_values_and_a_whole_page(out):
    check_closed_forms(out)
    check_simulation_meets_closed_forms(out)
    check_learners(out)
    check_files(out)


def check_closed_forms(out):
    def near(expected):
        return pytest.approx(expected, abs=1e-5)

    jump = rows(out, "xiao-2", "closed form", "Attack rate")
    assert jump.x.tolist() == near([0.1, 0.4260685, 0.4260685, 1])
    assert jump.value.tolist() == near([0, 0, 0.71, 0.71])
    assert values(out, "xiao-3", "closed form", "Attack rate") == near([0.6] * 4)
    assert values(out, "xiao-3-mixed", "closed form", "Attack rate")[1] == near(0.25)
    assert values(out, "xiao-3-mixed", "closed form", "short scan")[:2] == near([1 / 3] * 2)
    assert values(out, "xiao-4", "exact optimum", "utility")[::2] == near([1.3, 1.48, 1.6])
    assert values(out, "xiao-6", "exact optimum", "utility") == near([1.2, 1.2])
    game = values(out, "min-2", "value of the game", "Protection")
    assert game[:6] == near([0.9, 0.85, 0.8, 0.75, 0.7, 0.89984])
    assert values(out, "min-3", "value of the game", "utility") == near([9.8] * 6)


def check_simulation_meets_closed_forms(out):
    for figure in ("xiao-2", "xiao-3", "xiao-3-mixed"):
        simulated, exact = (rows(out, figure, each, "") for each in ("simulation", "closed form"))
        both = simulated.merge(exact, on=["setting", "quantity", "x"], suffixes=("", "_exact"))
        assert len(both) == len(simulated) > 0
        margin = both.ci_high - both.value  # about two standard errors
        assert ((both.value - both.value_exact).abs() <= 2 * margin + 1e-5).all()


def check_learners(out):
    # In Case 2 nothing is attacked, and a tenth of the slots average x = 0.5 in place of 1.
    late = rows(out, "xiao-4", "q_learning", "utility").query("setting == 'Case 2' and x > 4000")
    assert late.value.mean() == pytest.approx(1 + 0.6 * 0.95, abs=0.002)
    # At Fig. 6's parameters `greedy` repeats four slots, whose losses are 0.7, 0.4, 0 and 0.
    assert set(values(out, "xiao-6", "greedy", "Attack rate")) == {0.275}
    claims = pd.read_csv(out / "images" / "papers" / "claims.csv")
    holds = claims.groupby("figure").holds.agg(set)
    assert holds["xiao-2"] == {"yes"}
    assert holds["xiao-3"] == holds["min-2"] == {"no"}
    assert claims.reason.notna().equals(claims.holds == "no")


def check_files(out):
    page = (out / "papers.md").read_text(encoding="utf-8")
    assert "| α_A at which attacks begin | 0.42 | 0.426 | yes |" in page
    linked = set(re.findall(r"\((images/papers/.+?)\)", page))
    assert linked == {path.relative_to(out).as_posix() for path in out.glob("images/papers/*")}
    for name in FIGURES:
        with Image.open(out / "images" / "papers" / f"{name}.png") as picture:
            assert len(picture.getcolors()) > 16


def test_the_committed_pictures_are_small():
    for name in FIGURES:
        assert (DOCS / "images" / "papers" / f"{name}.png").stat().st_size < 80_000


def test_turning_points_are_where_a_level_stops_paying():
    # Against x, attacking is worth w(1/6) Σ max(0, 1 − z/x), and it costs 0.4.
    def turn(x):
        total = sum(max(0, 1 - level / 5 / x) for level in range(6))
        return math.log(-math.log(0.4 / total)) / math.log(math.log(6))

    assert turning_points(CASE_1) == pytest.approx([turn(x) for x in (0.5, 0.6, 0.7)], abs=5e-4)


@pytest.mark.parametrize(
    ("scale", "printed", "ours", "verdict"),
    [
        (RATE, 0.7, Measured(0.71), Verdict.YES),
        (RATE, 0.7, Measured(0.689), Verdict.NO),
        (UTILITY, 1.1, Measured(1.11, 0.005), Verdict.YES),
        (UTILITY, 1.1, Measured(1.11, 0.02), Verdict.CLOSE),
        (UTILITY, 1.1, Measured(1.13, 0.02), Verdict.CLOSE),
        (CHANGE, -0.5, Measured(-0.59), Verdict.YES),
        (CHANGE, -0.5, Measured(0.5), Verdict.NO),
        (CHANGE, -0.5, Measured(0.1).change_from(Measured(0)), Verdict.NO),
    ],
)
def test_a_verdict_needs_the_whole_interval_on_one_side(scale, printed, ours, verdict):
    assert Claim("", scale, printed, ours).verdict is verdict


def test_intervals_of_samples_and_of_changes():
    assert Measured.of_samples([1, 3]) == pytest.approx((2, 12.7062), abs=1e-4)
    assert Measured(4, 0.6).change_from(Measured(2, 0.4)) == pytest.approx((1, 0.5))


def test_only_the_text_between_markers_changes():
    page = "a <!-- generated: x -->old<!-- end --> b <!-- generated: y --><!-- end -->"
    assert between_markers(page, "x", r"\1") == page.replace("old", "\n\\1\n")
    with pytest.raises(ValueError, match="generated: z"):
        between_markers(page, "z", "")
