"""Users' strategies on the compiled engine. Each new one costs a kernel, so they are few."""

from types import SimpleNamespace

import numpy as np
import pytest

import aptabm
from aptabm import InputError, Scenario, StrategyError
from aptabm.strategies.players import Players
from aptabm.studies import engines


class Backoff:
    def __init__(self, growth=1.1):
        self.growth = growth

    def next_interval(self, seen, draws):
        if seen.breached:
            return max(seen.interval / 2, seen.max_interval / 20)
        return min(seen.interval * self.growth, seen.max_interval)


class WaryTracer:
    def start(self, fleet):
        self.alarms = np.zeros(len(fleet))

    def next_interval(self, seen, draws):
        self.alarms[seen.row] += seen.breached
        if seen.breached:
            for neighbour in seen.neighbours:
                seen.request_scan(neighbour)
        return draws.draw() / (1 + self.alarms[seen.row])


class Restless:
    """Its one count is shared by all devices, so their order matters."""

    sees = "nothing"

    def __init__(self, factor=1, scale=1.0):
        self.count, self.size, self.factor, self.scale = 0, 1, factor, scale

    def next_wait(self, seen, draws):
        self.count += 1
        self.size *= self.factor
        return self.scale * draws.exponential(5 + self.count % 7)


class Listing:
    def next_interval(self, seen, draws):
        return min(sorted([1, 2]))


FLEET = Scenario(
    devices=5,
    defaults={"attack_duration": {"exponential": {"mean": 2}}},
    horizon=40,
    replications=4,
)


def coupled(**attacker):
    scenario = aptabm.load("lateral-spread").replace(replications=3, defender=WaryTracer)
    return scenario.replace(attacker={"strategy": Restless, **attacker})


def assert_same(first, second):
    assert first.events.equals(second.events) and len(first.events) > 100
    assert first.metrics.equals(second.metrics) and first.devices.equals(second.devices)


@pytest.fixture
def always_pays(monkeypatch):
    monkeypatch.setattr(engines, "_WORTH_COMPILING", 0)


@pytest.mark.parametrize("scenario", [FLEET.replace(defender=Backoff(1.5)), coupled()])
def test_the_compiled_engine_gives_simpys_events(scenario):
    compiled = aptabm.run(scenario, "compiled", workers=2)
    assert compiled.engine == "compiled"
    assert_same(compiled, aptabm.run(scenario, "simpy"))


def test_where_the_kernel_stops_auto_gives_pythons_result_and_compiled_the_line(always_pays):
    scenario = coupled(factor=1000)
    line = Restless.next_wait.__code__.co_firstlineno + 2
    cause = f"Restless stopped on the compiled engine at test_engines.py, line {line}: a whole"
    with pytest.raises(StrategyError, match=cause):
        aptabm.run(scenario, "compiled")
    result = aptabm.run(scenario)
    assert any(note.startswith(cause) for note in result.notes)
    assert_same(result, aptabm.run(scenario, "simpy"))


def test_unplayable_moves_and_endless_paces_are_errors_on_every_engine(always_pays):
    with pytest.raises(StrategyError, match=r"Restless, on device .* at time 0, returned -"):
        aptabm.run(coupled(scale=-1.0))
    with pytest.raises(StrategyError, match=r"Restless stopped .* never finish"):
        aptabm.run(coupled(scale=0.0), "compiled")


def test_a_refusal_is_an_error_if_compiling_was_asked_for_and_a_note_if_it_would_pay(monkeypatch):
    scenario, cause = FLEET.replace(defender=Listing), "Listing cannot be compiled: test_engines.py"
    with pytest.raises(InputError, match=rf"{cause}, line \d+: sorted\(\) does not compile"):
        aptabm.run(scenario, "compiled")
    assert cause not in str(aptabm.run(scenario).notes)
    monkeypatch.setattr(engines, "_WORTH_COMPILING", 0)
    result = aptabm.run(scenario)
    assert result.engine == "simpy" and cause in str(result.notes)


def test_auto_counts_replications_that_are_added_and_a_sweeps_points(monkeypatch):
    scenario = FLEET.replace(defender={"strategy": Backoff}, replications=10)
    monkeypatch.setattr(engines, "_WORTH_COMPILING", 25 * scenario.expected_events)
    assert aptabm.run(scenario).engine == "simpy"
    precision = aptabm.Precision(1e-9, max_replications=40)
    assert aptabm.run(scenario, precision=precision).engine == "compiled"
    monkeypatch.setattr(engines.Choice, "_run_simpy", None)
    table = aptabm.sweep(scenario, {"defender.growth": [1.1, 1.2, 1.3]}, workers=1).table
    assert table["defender.growth"].nunique() == 3


def test_a_kernel_that_differs_from_python_is_not_trusted(always_pays, monkeypatch):
    def miscompile(self):
        refusal = translate(self)
        data = self._translations["defender"].data
        data[data == 1.5] = 1.5000001
        return refusal

    translate = Players._translate
    monkeypatch.setattr(Players, "_translate", miscompile)
    monkeypatch.setattr(engines, "_trusted", set())
    scenario = FLEET.replace(defender=Backoff(1.5))
    with pytest.raises(StrategyError, match="differed from Python's"):
        aptabm.run(scenario, "compiled")
    result = aptabm.run(scenario)
    assert result.engine == "simpy" and "differed from Python's" in str(result.notes)


def test_a_wait_of_minus_zero_is_no_difference():
    def state(wait):
        devices = np.array([(1, wait)], [("interval", float), ("wait", float)])
        return engines._state(SimpleNamespace(devices=devices, tallies=lambda: np.zeros(1)))

    assert state(-0.0) == state(0.0) != state(1e-300)


def test_start_sees_a_read_only_fleet_once():
    sizes = []

    class Greedy(Backoff):
        def start(self, fleet):
            sizes.append((len(fleet), fleet.id[0], fleet.extra))
            if self.growth > 2:
                fleet.data[0] = 9

    aptabm.run(FLEET.replace(defender=Greedy))
    assert sizes == [(5, FLEET.fleet.id[0], {})]
    with pytest.raises(StrategyError, match=r"Greedy.start\(fleet\) raised .*read-only.*line \d+"):
        aptabm.run(FLEET.replace(defender=Greedy(3)))
