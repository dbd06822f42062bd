"""Simulation against exact values that were worked out independently of this package."""

import json
from pathlib import Path

import pytest

import aptabm

FOLDER = Path(__file__).parents[1] / "reference"
TIMING, RISK, OPERATIONS = (
    json.loads((FOLDER / f"{name}.json").read_text())["cases"]
    for name in ("timing", "risk", "operations")
)


@pytest.mark.parametrize("case", TIMING + RISK + OPERATIONS, ids=lambda case: case["name"])
def test_metrics_are_within_their_tolerance(case):
    estimates = aptabm.run(aptabm.Scenario(**case["scenario"])).estimates
    for metric, exact in case["expect"].items():
        mean, stderr = estimates[metric][:2]
        assert mean == pytest.approx(exact, abs=4.5 * stderr + 1e-6), metric
        if case in RISK and "warmup" in case["scenario"]:
            assert estimates[metric].theory == pytest.approx(exact, rel=1e-6), metric


@pytest.mark.parametrize("case", RISK + OPERATIONS, ids=lambda case: case["name"])
def test_simpy_plays_them_alike(case):
    scenario = aptabm.Scenario(**case["scenario"])
    scenario = scenario.replace(horizon=min(scenario.horizon, 300), replications=3)
    compiled, live = (aptabm.run(scenario, engine) for engine in ("compiled", "simpy"))
    assert live.outcomes.equals(compiled.outcomes) and live.events.equals(compiled.events)
