"""`fit` against known distributions, and against SciPy's own fits."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

import aptabm

KNOWN = {
    "exponential": ([4], stats.expon(scale=4)),
    "lognormal": ([2.7, 1.95], stats.lognorm(1.95, scale=2.7)),
    "weibull": ([0.6, 5], stats.weibull_min(0.6, scale=5)),
    "gamma": ([3, 2], stats.gamma(3, scale=2)),
    "pareto": ([0.8, 2], stats.pareto(0.8, scale=2)),
}


def half_open(law, count=4000):
    lasts, ages = law.rvs((2, count), random_state=0)
    return pd.DataFrame({"days": np.minimum(lasts, ages), "open": ages < lasts})


@pytest.mark.parametrize("rounding", [np.positive, np.round])
@pytest.mark.parametrize("family", KNOWN)
def test_known_distributions_are_recovered_with_half_the_cases_open(family, rounding):
    parameters, law = KNOWN[family]
    log = half_open(law)
    found = aptabm.fit(log.assign(days=rounding(log["days"])), "days", "open")
    assert list(found.distribution[family].values()) == pytest.approx(parameters, rel=0.12)


@pytest.mark.parametrize(("rounded", "rounding"), [("down", np.floor), ("up", np.ceil)])
def test_a_log_that_stops_watching_and_rounds_one_way(rounded, rounding):
    lasts = stats.expon(scale=4).rvs(4000, random_state=0)
    cells = [">3d" if time > 3 else f"{rounding(time)}" for time in lasts]
    found = aptabm.fit(pd.DataFrame({"days": cells}), "days", rounded=rounded)
    assert found.distribution == {"exponential": {"mean": pytest.approx(4, rel=0.1)}}


def test_estimates_match_scipy_and_errors_the_textbook():
    log = half_open(stats.expon(scale=4), 300)
    found = {each.family: each for each in aptabm.fit(log, "days", "open").ranked}
    cases = stats.CensoredData.right_censored(log["days"], log["open"])
    shape, _, scale = stats.weibull_min.fit(cases, floc=0)
    assert found["weibull"].parameters == pytest.approx([shape, scale], rel=1e-3)
    assert found["exponential"].errors == pytest.approx([(~log["open"]).sum() ** -0.5], rel=1e-3)


def test_open_cases_below_a_paretos_minimum_say_nothing():
    log = half_open(KNOWN["pareto"][1], 300)
    more = pd.concat([log, pd.DataFrame({"days": [0, 0.013, 0.5] * 50, "open": True})])
    first, second = (aptabm.fit(each, "days", "open").distribution for each in (log, more))
    assert second["pareto"] == pytest.approx(first["pareto"], rel=1e-3)


def test_a_zero_among_exact_times_is_merely_short():
    days = KNOWN["lognormal"][1].rvs(1000, random_state=0)
    found = aptabm.fit(pd.DataFrame({"days": np.where(days < 0.1, 0, days)}), "days")
    assert list(found.distribution["lognormal"].values()) == pytest.approx([2.7, 1.95], rel=0.15)


def test_where_no_family_fits_the_log_stands_in():
    random = np.random.default_rng(0)
    lasts = random.lognormal(random.choice([0, 4], 1000), 0.3)
    ages = random.uniform(0, 150, 1000)
    log = pd.DataFrame({"days": np.minimum(lasts, ages), "open": ages < lasts})
    found = aptabm.fit(log, "days", "open")
    assert found.finding.startswith("No family fits") and not found.vary
    quartiles = np.percentile(found.distribution["samples"], [25, 75])
    assert quartiles == pytest.approx([1, np.exp(4)], rel=0.1)


def test_a_mass_of_zeros_stays_zeros():
    days = np.append(np.zeros(200), stats.lognorm(0.3, scale=20).rvs(200, random_state=0))
    samples = aptabm.fit(pd.DataFrame({"days": days}), "days").distribution["samples"]
    assert samples.count(0) == len(samples) / 2


def test_the_command_prints_what_a_scenario_and_sensitivity_take(command):
    log = half_open(stats.lognorm(1.95, scale=64), 300)
    cells = [f"{'>' * is_open}{hours:.3f}".replace(".", ",") for hours, is_open in log.values]
    Path("log.csv").write_text(
        "Incidents\n\nCase;Dwell (hours)\nx;NA\n" + "".join(f"x;{c}\n" for c in cells)
    )
    code, output, errors = command("fit", "log.csv", "--column", "dwell hours", "--out", "fit")
    assert code == 0 and "left out 1 row" in errors
    *_, line, _, _, options = output.splitlines()
    summary = json.loads(command("fit", "log.csv", "--column", "Dwell (hours)", "--json")[1])
    median = summary["distribution"]["lognormal"]["median"]
    assert median == pytest.approx(64 / 24, rel=0.3) and len(summary["candidates"]) == 5
    assert aptabm.load_result("fit").to_json() == summary and Path("fit/fit.png").exists()

    written = {"time_unit": "1h", "horizon": "20d", "devices": 1}
    written["defaults"] = {"attack_duration": yaml.safe_load(line)}
    Path("s.yaml").write_text(yaml.dump(written))
    assert aptabm.load("s.yaml").fleet.attack_duration.first == pytest.approx(24 * median, 1e-3)
    code, output, _ = command(
        "sensitivity", "s.yaml", *shlex.split(options), "--points=32", "--json"
    )
    assert code == 0 and len(json.loads(output)["effects"]) == 2


ROWS = "".join(f"c{day},{day},no\n" for day in range(1, 7))


@pytest.mark.parametrize(
    ("rows", "column", "message"),
    [
        ("", "days", "too few usable rows: 'days' holds 0 closed"),
        (ROWS.replace("no", "yes"), "days", "0 closed cases and 6 open"),
        ("c,3,no\n" * 6, "days", "too little spread"),
        (ROWS, "dais", "no column 'dais'. Did you mean 'days'"),
        (ROWS + "c,-1,no\n", "days", "log.csv:8: days: cannot be negative"),
        (ROWS + "c,never,no\n", "days", "log.csv:8: .*such as >30d"),
        (ROWS + "c,,yes\n", "days", "log.csv:8: .*empty for 1 open case"),
        (ROWS + "c,1,maybe\n", "days", "log.csv:8: open: expected yes or no"),
        (ROWS + "Total,21,\n", "days", "log.csv:8: .*row of totals"),
        (ROWS + 'c,"1,250",no\n', "days", "Pass --decimal"),
    ],
)
def test_unusable_logs_are_refused(rows, column, message, tmp_path):
    (tmp_path / "log.csv").write_text("case,days,open\n" + rows)
    with pytest.raises(aptabm.InputError, match=message):
        aptabm.fit(tmp_path / "log.csv", column, "open")


def test_the_share_beyond_the_log_is_that_of_the_fit():
    def beyond(days, is_open):
        found = aptabm.fit(pd.DataFrame({"days": days, "open": is_open}), "days", open="open")
        return [each for each in found.details if "outlast" in each]

    days = stats.expon.ppf(np.linspace(0.005, 0.995, 100))
    assert beyond(np.minimum(days, 1), days > 1)[0].startswith("About 37% of cases outlast")
    # One long case stands for a tenth of the log here, but for far less of any family.
    is_open = (np.arange(100) % 4 == 0) | (days > 2.3)
    assert not beyond(np.where(days > 2.3, np.where(days > 5, 9, 2.3), days), is_open)


def test_a_log_that_may_not_mean_what_it_is_taken_for_is_pointed_out():
    log = pd.DataFrame({"Dwell": np.arange(1, 9) ** 1.5, "Open": False}).eval("Attack = Dwell")
    doubtful, plain = aptabm.fit(log, "Dwell"), aptabm.fit(log, "Attack", "Open")
    assert "not an `attack_duration`" in doubtful.notes[-1] and "--open" in doubtful.assumptions[-1]
    assert "dwell" not in " ".join(plain.notes) and not plain.assumptions
