"""The Mesa model: what is read from it is true, and what is changed on it changes the run."""

import mesa
import pandas as pd
import pytest
import simpy

import aptabm
from aptabm import FleetModel, InputError, Scenario, Simulation, StorageDevice
from aptabm.rules.events import BREACH, RETURN, SCAN

PAIR = Scenario(
    devices=[{"id": "a", "attack_wait": 0}, "b"],
    defaults={"attack_duration": {"exponential": {"mean": 0.3}}, "attack_wait": "never"},
    network={"edges": [["a", "b"]], "hop_rate": 3},
    horizon=20,
    replications=6,
)
QUIET = Scenario(
    devices=["a", "b"], defaults={"attack_duration": 0.25, "attack_wait": "never"}, horizon=4
)


def played(model):
    while model.running:
        model.step()
    return model.datacollector.get_model_vars_dataframe()


def test_stepping_plays_the_replication_of_run():
    rows = played(FleetModel(PAIR, rng=5, step_length=3))
    assert rows["time"].tolist() == [3, 6, 9, 12, 15, 18, 20]
    expected = aptabm.run(PAIR.replace(seed=5, replications=1)).estimates["data_at_risk"].mean
    assert rows["data_at_risk"].iloc[-1] == pytest.approx(expected)


def test_a_step_ends_before_the_scans_that_are_then_due():
    model = FleetModel(QUIET.with_settings({"defaults.attack_wait": 0}))
    assert played(model)["data_held"].tolist() == [1, 1, 1, 0]
    states = model.datacollector.get_agenttype_vars_dataframe(StorageDevice)["state"]
    assert states.tolist()[:2] == ["held", "held"]


def test_devices_of_a_subclass_are_collected():
    class Own(FleetModel):
        device_class = type("Device", (StorageDevice,), {})

    played(model := Own(QUIET))
    assert len(model.datacollector.get_agenttype_vars_dataframe(Own.device_class)) == 2 * 4


def test_batch_run_gives_right_and_distinct_runs():
    def last_risks(**parameters):
        rows = mesa.batch_run(FleetModel, {"scenario": PAIR, **parameters}, display_progress=False)
        return pd.DataFrame(rows).groupby("RunId")["data_at_risk"].first()

    assert last_risks(name=["x", "y", "z"]).nunique() == 3
    expected = aptabm.run(PAIR).estimates["data_at_risk"].mean
    assert last_risks(replication=range(6)).mean() == pytest.approx(expected)


def test_a_subclass_may_pass_on_a_seed_of_none():
    class Seeded(FleetModel):
        def __init__(self, scenario, seed=None):
            super().__init__(scenario, seed=seed)

    assert Seeded(PAIR).description.seed != Seeded(PAIR).description.seed
    assert Seeded(PAIR, seed=4).description.seed == 4
    assert aptabm.run(PAIR, model=Seeded).counts == aptabm.run(PAIR, "simpy").counts


@pytest.mark.parametrize(
    "cut",
    [
        lambda model: model.set_link("b", "a", hop_rate=0),
        lambda model: model.grid.remove_connection(model.grid["a"], model.grid["b"]),
        lambda model: model.device("a").cell.disconnect(model.device("b").cell),
    ],
)
def test_cutting_a_link_stops_the_hops_and_restoring_it_brings_them_back(cut):
    simulation = Simulation(PAIR.replace(horizon=60))
    model = simulation.model
    assert list(model.device("a").cell.neighborhood.agents) == [model.device("b")]
    simulation.advance(20)
    cut(model)
    simulation.advance(40)
    model.set_link("a", "b", hop_rate=3)
    events = simulation.run().events
    times = events.time[(events.event == "hop") & (events.device == "b")]
    assert set(times // 20) == {0, 2}
    assert model.grid.G.edges["a", "b"]["hop_rate"] == 3


def test_a_link_written_with_no_rate_can_be_opened_to_a_device_that_is_already_held():
    simulation = Simulation(QUIET.replace(network={"edges": [["a", "b"]]}))
    simulation.breach("a")
    simulation.advance(0.5)
    simulation.set_link("a", "b", hop_rate=1000)
    simulation.advance(0.9)
    assert simulation.state("b") == "held"


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (lambda model: model.grid.G.remove_edge("a", "b"), "Frozen"),
        (lambda model: model.grid.G["a"]["b"].__setitem__("hop_rate", 0), "set_link"),
        (lambda model: model.grid.add_connection(model.grid["a"], model.grid["a"]), "set_link"),
        (lambda model: model.set_link("a", "a", hop_rate=1), "No link leads"),
        (lambda model: model.devices[0].remove(), "cannot be removed"),
        (lambda model: setattr(model.devices[0], "state", "held"), "setter"),
        (lambda model: setattr(model.devices[0], "data", 5), "cannot change this"),
        (lambda model: setattr(model.defender, "strategy", "greedy"), "scenario.replace"),
        (lambda model: model.set("a", detecton=1), "Did you mean 'detection'"),
        (lambda model: model.set("a", scan_interval=0), "never end"),
        (lambda model: model.set("a", scan_duration="never"), "scan_duration: cannot be `never`"),
        (lambda model: model.set("a", restore_downtime="never"), "cannot be `never`"),
        (lambda model: model.record("data_at_risk", 1), "is taken"),
        (lambda model: model.record("mine", "3"), "finite number"),
    ],
)
def test_a_change_that_cannot_be_followed_raises(change, error):
    with pytest.raises(Exception, match=error):
        change(FleetModel(PAIR))


def test_setting_a_field_equals_a_scripted_step():
    def setup(simulation):
        yield simulation.env.timeout(2.5)
        simulation.model.device("a").detection = "50%"
        simulation.set("b", scan_interval="3d")
        assert simulation.model.device("a").early_detection == 0.5

    script = [
        {"at": 2.5, "devices": "a", "set": {"detection": 0.5}},
        {"at": 2.5, "devices": "b", "set": {"scan_interval": 3}},
    ]
    steered = aptabm.run(PAIR, setup=setup)
    assert steered.events.equals(aptabm.run(PAIR.replace(script=script)).events)


@pytest.mark.parametrize("at", [0, 2, 2.5])
@pytest.mark.parametrize(
    "fields", [{"scan_at": "Tue,Fri 03:00"}, {"scan_duration": {"exponential": {"mean": 0.2}}}]
)
def test_a_calendar_or_a_scan_duration_can_be_set_where_there_was_none(at, fields):
    def setup(simulation):
        yield simulation.timeout(at)
        simulation.set("a", **fields)

    def moves(result):  # a scripted device reports the start of its instant scans too
        events = result.events.query(f"event != 'start' or time >= {at}")
        return events.sort_values(["time", "device"], ignore_index=True)

    scenario = PAIR.replace(replications=1, defender={"phase": "zero"})
    scripted = aptabm.run(scenario.replace(script=[{"at": at, "devices": "a", "set": fields}]))
    assert moves(aptabm.run(scenario, setup=setup)).equals(moves(scripted))
    assert not moves(aptabm.run(scenario)).equals(moves(scripted))


def test_a_defender_that_chooses_cannot_be_given_a_calendar():
    with pytest.raises(InputError, match="chooses its own intervals"):
        FleetModel(PAIR.replace(defender="greedy")).set("a", scan_at="02:00")


def test_a_launch_is_paid_for_and_takes_its_duration():
    simulation = Simulation(QUIET)
    simulation.advance(1.5)
    simulation.launch("a")
    result = simulation.run()
    assert (result.counts["launches"], result.devices.at["a", "dwell_time"]) == (1, 0.25)


def test_the_players_hold_the_strategies_in_play():
    class Counting:
        calls = 0

        def next_interval(self, seen, draws):
            self.calls += 1
            return 1

    model = FleetModel(QUIET.replace(defender=Counting()))
    played(model)
    assert model.defender.strategy.calls == 10


def test_a_defender_may_queue_for_a_resource_while_the_attacker_goes_on():
    class Queueing(aptabm.Defender):
        def watch(self, device):
            while True:
                yield device.until(SCAN)
                with self.model.scanner.request() as turn:
                    yield turn
                    yield self.model.env.timeout(1)
                    device.scan()

    class Model(FleetModel):
        defender_class = Queueing

        def __init__(self, scenario):
            super().__init__(scenario)
            self.scanner = simpy.Resource(self.env)

    scenario = QUIET.replace(defaults={"attack_duration": 1.5}, horizon=3.5, replications=1)
    result = aptabm.run(scenario, model=Model)
    assert result.devices["dwell_time"].tolist() == [0.5, 1.5]


@pytest.mark.parametrize(("rest", "times"), [(0.5, [1, 2, 3, 4]), (1.25, [1, 2.25, 3.5])])
def test_a_defender_that_rests_scans_when_due_or_as_soon_as_it_can(rest, times):
    class Resting(aptabm.Defender):
        def watch(self, device):
            while True:
                yield device.until(SCAN)
                device.scan()
                yield self.model.env.timeout(rest)

    model = type("Model", (FleetModel,), {"defender_class": Resting})
    assert Simulation(QUIET, model=model).run().events.query("device == 'a'").time.tolist() == times


def test_an_attacker_that_starts_late_launches_at_once():
    class Late(aptabm.Attacker):
        def campaign(self, device):
            yield self.model.env.timeout(0.5)
            yield from super().campaign(device)

    model = type("Model", (FleetModel,), {"attacker_class": Late})
    events = Simulation(QUIET.with_settings({"defaults.attack_wait": 0}), model=model).run().events
    assert events.query("device == 'a' and event == 'launch'").time.tolist() == [0.5, 1, 2, 3]


def test_a_process_that_ignores_its_deadline_is_stopped(monkeypatch):
    class Idle(aptabm.Defender):
        def watch(self, device):
            while True:
                yield device.until(SCAN)

    monkeypatch.setattr("aptabm.engine.simpy.run._MOST_AT_AN_INSTANT", 10_000)
    with pytest.raises(InputError, match="stood still at 1 "):
        Simulation(QUIET, model=type("Model", (FleetModel,), {"defender_class": Idle})).run()


def test_a_run_that_was_interrupted_cannot_be_finished():
    def interrupt(_):
        raise KeyboardInterrupt

    simulation = Simulation(QUIET)
    simulation.timeout(1).callbacks.append(interrupt)
    with pytest.raises(KeyboardInterrupt):
        simulation.advance(2)
    with pytest.raises(InputError, match="was interrupted"):
        simulation.run()


def test_a_fleet_that_is_run_in_parts_has_the_events_of_the_whole():
    scenario = PAIR.replace(
        devices=[{"id": f"d{n}", "attack_wait": n / 99} for n in range(99)],
        network={"edges": [["d7", "d80"], ["d80", "d98"]], "hop_rate": 3},
        script=[{"at": 1, "set": {"detection": 0.5}}, {"at": 2, "devices": "d60", "do": "scan"}],
        horizon=4,
        replications=1,
    )
    whole = Simulation(scenario).run()
    for engine in ("simpy", "compiled"):
        result = aptabm.run(scenario, engine=engine)
        assert result.events.equals(whole.events)
        assert result.metrics["mean"].equals(whole.metrics["mean"])


def test_a_device_that_delays_its_own_fall_is_told_so():
    class Slow(StorageDevice):
        def run(self):
            while True:
                yield self.until(BREACH, RETURN)
                yield self.model.env.timeout(1)

    with pytest.raises(InputError, match="cannot wait"):
        aptabm.run(PAIR, model=type("Model", (FleetModel,), {"device_class": Slow}))


def test_a_study_calls_a_models_own_step_and_hooks():
    class Counting(StorageDevice):
        scans = 0

        def on_scan(self):
            self.scans += 1

    class Model(FleetModel):
        device_class = Counting

        def step(self):
            super().step()
            self.record("steps", self.steps)
            self.record("scans", sum(device.scans for device in self.devices))

    result = aptabm.run(QUIET, model=Model, workers=2)
    assert result.metrics.loc[["steps", "scans"], "mean"].tolist() == [4, 8]


def test_an_own_metric_has_an_interval_and_is_saved(tmp_path):
    def setup(simulation):
        simulation.record("=luck", simulation.rng.random())

    result = aptabm.run(QUIET.replace(replications=50), setup=setup, out=tmp_path)
    luck = result.estimates["=luck"]
    assert abs(luck.mean - 0.5) < 4 * luck.stderr and 0.02 < luck.stderr < 0.06
    assert result.estimates["data_at_risk"].theory == 0  # it only watched
    assert aptabm.load_result(tmp_path).metrics.equals(result.metrics)


def test_a_run_whose_strategy_failed_cannot_be_finished():
    class Failing:
        def next_interval(self, seen, draws):
            return 1 / (2 - seen.cycle)

    simulation = Simulation(QUIET.replace(defender=Failing()))
    for attempt in (lambda: simulation.advance(3), simulation.run):
        with pytest.raises(aptabm.StrategyError, match="ZeroDivisionError"):
            attempt()
