"""Simulation against exact values that were worked out independently of this package."""

import json
from pathlib import Path

import pytest

import aptabm

CASES = json.loads((Path(__file__).parents[1] / "reference" / "timing.json").read_text())["cases"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_metrics_are_within_their_tolerance(case):
    estimates = aptabm.run(aptabm.Scenario(**case["scenario"])).estimates
    for metric, exact in case["expect"].items():
        mean, stderr = estimates[metric][:2]
        assert mean == pytest.approx(exact, abs=4.5 * stderr + 1e-6), metric
