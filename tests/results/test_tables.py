import csv

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from aptabm.results.tables import read_table, write_table
from tests.results.timelines import AWKWARD_NAMES


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.text("=+-@'\",;\t\r\n 1ea数", min_size=1), st.floats()), min_size=1))
def test_tables_come_back_unchanged_and_hold_no_formula(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    frame = pd.DataFrame([*rows, *((name, -1.5) for name in AWKWARD_NAMES)], columns=["=id", "x"])
    write_table(frame, path)
    pd.testing.assert_frame_equal(read_table(path, text=["=id"]), frame, check_exact=True)
    with path.open(encoding="utf-8", newline="") as file:
        assert not any(row[0].lstrip().startswith(tuple("=+-@")) for row in csv.reader(file))


def test_numbers_stay_numbers_and_missing_values_are_empty(tmp_path):
    frame = pd.DataFrame({"n": [-1, 2, 3], "x": [np.nan, 0.1, 1], "any": [-0.5, None, ["a", 1]]})
    write_table(frame, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "n,x,any\n-1,,-0.5\n2,0.1,\n3,1.0,\"['a', 1]\"\n"


def test_ids_that_look_like_numbers_stay_text(tmp_path):
    write_table(pd.DataFrame({"id": ["007", "1e3"]}), tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv", text=["id"])["id"].tolist() == ["007", "1e3"]
