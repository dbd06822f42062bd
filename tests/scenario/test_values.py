import math
from datetime import timedelta
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aptabm.errors import InputError
from aptabm.io.cells import protect, restore
from aptabm.scenario import quantities
from aptabm.scenario.clock import ticks_per_unit
from aptabm.scenario.distributions import Distribution, Kind
from aptabm.scenario.syntax.notation import read_distribution, write_distribution

DAY = 86_400.0


@pytest.mark.parametrize(
    ("written", "days"),
    [
        ("0.5", 0.5), ("1e-3", 0.001), ("1/3", 1 / 3), ("90s", 90 / DAY), ("20m", 1 / 72),
        ("6h", 0.25), ("6 Hours", 0.25), ("1.5d", 1.5), ("2w", 14), ("1mo", 30), ("1y", 365),
        ("3 days", 3), ("Weekly", 7), ("never", math.inf), ("12:00:00", 0.5),
        (timedelta(hours=6), 0.25), (np.timedelta64(12, "h"), 0.5), (np.float32(0.1), 0.1),
        (Fraction(1, 4), 0.25),
    ],
)  # fmt: skip
def test_durations(written, days):
    assert quantities.duration(written, DAY) == days


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("1M", "ambiguous"), ("-1", "negative"), (math.nan, "finite"), (True, "expected"),
        ("1/0", "finite"), ("1e999", "finite"), ("3 dais", "Did you mean"), ("1:30", "expected"),
        ("weakly", "'weekly'"), ("", "needs a value"), (10**400, "finite"),
    ],
)  # fmt: skip
def test_bad_durations(written, cause):
    with pytest.raises(InputError, match=cause):
        quantities.duration(written, DAY)


def test_sizes_count_in_gigabytes():
    sizes = [quantities.size(text) for text in ("3", "2 TB", "500MB", "512GiB")]
    assert sizes == [3, 2000, 0.5, 549.755813888]


def test_ties_are_exact_in_ticks(make):
    scenario = make(devices=1)

    def ticks(text):
        return scenario.ticks(scenario.duration(text))

    assert ticks("0.7") + ticks("0.1") == ticks("0.8")
    assert 2 * ticks("1/3") == ticks("2/3")
    assert ticks("20m") + ticks("40m") == ticks("1h")
    assert ticks("100000000.0001") == 10**8 * ticks("1") + ticks("0.0001")


@pytest.mark.parametrize("seconds", [1, 60, 86_400, 7 * 86_400, 365 * 86_400])
def test_a_second_is_whole_ticks(seconds):
    assert ticks_per_unit(float(seconds)) % seconds == 0


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({"exponential": {"mean": "12h"}}, Distribution(Kind.EXPONENTIAL, 0.5)),
        ({"uniform": {"low": 0, "high": "1w"}}, Distribution(Kind.UNIFORM, 0, 7)),
        ({"uniform": {"low": 2, "high": 2}}, Distribution.fixed(2)),
        ({"gamma": {"shape": 2, "scale": "6h"}}, Distribution(Kind.GAMMA, 2, 0.25)),
        ({"weibull": {"shape": 2, "scale": 3}}, Distribution(Kind.WEIBULL, 2, 3)),
        ({"lognormal": {"median": 1, "sigma": 2}}, Distribution(Kind.LOGNORMAL, 1, 2)),
        ({"levels": [0.46, 0.5, 0.04]}, Distribution.table([0, 0.5, 1], [0.46, 0.5, 0.04])),
        (
            {"discrete": {"values": ["never", 1], "probs": ["1/4", "75%"]}},
            Distribution.table([1, math.inf], [0.75, 0.25]),
        ),
        ({"samples": [2, "1d", 2]}, Distribution.table([1, 2], [1 / 3, 2 / 3], Kind.SAMPLES)),
    ],
)
def test_distributions_are_read_and_written(written, expected):
    assert read_distribution(written, DAY) == expected
    assert read_distribution(write_distribution(expected), DAY) == expected


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ({"exponentail": {"mean": 1}}, "'exponential'"),
        ({"exponential": {"rate": 1}}, "takes mean"),
        ({"exponential": {"mean": 0}}, "greater than 0"),
        ({"gamma": {"shape": "2h", "scale": 1}}, "without a unit"),
        ({"uniform": {"low": 2, "high": 1}}, "greater than `high`"),
        ({"levels": [0.5, 0.4]}, "sum to 0.9"),
        ({"discrete": {"values": [1], "probs": [0.5, 0.5]}}, "1 values but 2"),
        ({"samples": []}, "at least one"),
    ],
)
def test_bad_distributions(written, cause):
    with pytest.raises(InputError, match=cause):
        read_distribution(written, DAY)


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.text("=+-@' \tab\n")))
def test_protected_cells_are_no_formulas_and_come_back(texts):
    assert not any(cell.strip().startswith(tuple("=+-@")) for cell in protect(texts))
    assert restore(protect(texts)) == texts
