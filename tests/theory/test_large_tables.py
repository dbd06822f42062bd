"""Long tables of measurements cost a closed form little memory, and change none of its values."""

import tracemalloc

import numpy as np
import pytest

from aptabm import Scenario
from aptabm.theory import batching
from aptabm.theory.game import replies
from aptabm.theory.predict import predict
from aptabm.theory.renewal import episodes, longrun
from aptabm.theory.renewal.obstacles import Obstacle

HEAVY = {"lognormal": {"median": 1, "sigma": 1}}
X, Y, Z = "scan_interval", "attack_wait", "attack_duration"


def samples(count, median=1.0):
    return {"samples": (np.random.default_rng(count).lognormal(0, 0.5, count) * median).tolist()}


def fleet(size):
    """Devices of every method, with tables of about `size`."""
    x, y, z = samples(size), samples(size + 1, 0.5), samples(size + 2, 0.3)
    return {
        "every_scan": [
            {X: x, Y: y, Z: z},
            {X: x, Z: z},
            {X: HEAVY, Z: z},
            {Y: y, Z: z, "detection": 0.5},
        ],
        "evictions": [{Y: HEAVY, Z: z}, {X: {"exponential": {"mean": 1}}, Y: y, Z: 0.2}],
        "nothing": [{X: x, Y: y, Z: 0}],
    }


def scenario(devices, **top):
    return Scenario(devices=[{"id": str(n), **each} for n, each in enumerate(devices)], **top)


def predicted_in(megabytes, scenario):
    tracemalloc.start()
    try:
        prediction = predict(scenario)
        assert tracemalloc.get_traced_memory()[1] < megabytes * 1e6
    finally:
        tracemalloc.stop()
    return prediction


@pytest.mark.parametrize("sees", ["every_scan", "evictions", "nothing"])
def test_memory_stays_small(sees):
    prediction = predicted_in(150, scenario(fleet(2000)[sees], attacker={"sees": sees}))
    assert not prediction.obstacles.any()


@pytest.mark.parametrize("sees", ["every_scan", "evictions", "nothing"])
def test_batches_change_no_value(sees, monkeypatch):
    small = scenario(fleet(12)[sees], attacker={"sees": sees})
    whole = predict(small)
    monkeypatch.setattr(batching, "BATCH", 10)
    monkeypatch.setattr(episodes, "_MOST_CUTS", 3)
    monkeypatch.setattr(episodes, "_MOST_FOLDED_CUTS", 3)
    for name, values in predict(small).devices.items():
        assert values == pytest.approx(whole.devices[name], abs=1e-8)


@pytest.mark.parametrize("device", [{Y: samples(500)}, {Y: samples(500), X: "never"}])
def test_the_work_is_bounded_over_many_devices(device, monkeypatch):
    monkeypatch.setattr(longrun, "MOST_TERMS", 10_000)
    devices = [{Z: 0.01 * number} for number in range(50)]
    prediction = predict(scenario(devices, defaults=device, horizon=10))
    assert set(prediction.obstacles.tolist()) == {Obstacle.NONE, Obstacle.EFFORT}
    assert (np.isnan(prediction.rates.held) == (prediction.obstacles == Obstacle.EFFORT)).all()


@pytest.mark.parametrize("interval", [HEAVY, samples(3)])
def test_a_subjective_attacker_replies_to_long_tables(interval, monkeypatch):
    devices = [{"attack_cost": number / 100} for number in range(100)]
    top = {"attacker": {"alpha": 0.7}, "horizon": 10}
    predicted_in(150, scenario(devices, defaults={X: interval, Z: samples(20_000, 0.3)}, **top))
    shorter = scenario(devices[::5], defaults={X: interval, Z: samples(300, 0.3)}, **top)
    waits = predict(shorter).play.wait.first
    monkeypatch.setattr(replies, "_MOST_CUTS", 1000)
    assert len(set(waits)) > 1
    assert predict(shorter).play.wait.first.tolist() == waits.tolist()
