"""A live replication, with users' own processes and observers."""

import pytest

import aptabm
from aptabm import BlottoModel, InputError, Scenario, Simulation

FIXED = Scenario(devices=["a", "b"], defaults={"attack_duration": "3h"}, horizon=2, replications=1)
LINKED = FIXED.replace(
    defaults={"attack_duration": {"exponential": {"mean": 1}}, "scan_downtime": 0.1},
    network={"edges": [["a", "b"]], "hop_rate": 2},
    horizon=30,
)


def scan_times(result, device):
    events = result.events
    return events.time[(events.event == "scan") & (events.device == device)].tolist()


def test_left_alone_it_equals_run_however_often_it_pauses():
    simulation, expected = Simulation(LINKED), aptabm.run(LINKED)
    for time in (0, 0.5, "1w", 7, 30):
        simulation.advance(time)
    result = simulation.run()
    assert result.events.equals(expected.events)
    assert result.metrics.equals(expected.metrics)
    assert simulation.run() is result


def test_a_process_speaks_time_units_and_its_scan_replaces_the_pending_one():
    simulation, notes = Simulation(FIXED), []

    def audit():
        yield simulation.timeout("6h")
        notes.append((simulation.now, simulation.state("a")))
        simulation.request_scan("a")
        yield simulation.timeout(0.01)
        notes.append(simulation.state("a"))
        yield simulation.timeout("never")

    simulation.process(audit())
    result = simulation.run()
    assert notes == [(0.25, "held"), "attacked"]
    assert (scan_times(result, "a"), scan_times(result, "b")) == ([0.25, 1.25], [1, 2])
    assert result.metrics["theory"].isna().all()


def test_a_breach_from_a_process_equals_a_scripted_one():
    simulation = Simulation(LINKED)

    def intrude():
        yield simulation.timeout(0.01)
        simulation.breach("b")

    simulation.process(intrude())
    scripted = aptabm.run(LINKED.replace(script=[{"at": 0.01, "devices": "b", "do": "breach"}]))
    assert simulation.run().events.equals(scripted.events)


def test_an_observer_hears_of_every_event_in_order():
    simulation, heard = Simulation(LINKED), []
    simulation.observe(heard.append)
    events = simulation.run().events
    assert [each[:4] for each in heard] == list(
        events[["time", "device", "event", "state"]].itertuples(index=False, name=None)
    )
    hops = [each for each in heard if each.event == "hop"]
    assert hops and all({each.source, each.device} == {"a", "b"} for each in hops)
    assert {each.caught for each in heard if each.event == "scan"} >= {"attack", "breach"}


def test_an_observer_can_start_a_process_that_responds():
    simulation = Simulation(FIXED)

    def respond(device):
        yield simulation.timeout("1h")
        simulation.request_scan(device)

    simulation.observe(lambda e: e.event == "breach" and simulation.process(respond(e.device)))
    assert simulation.run().estimates["time_compromised"].mean == pytest.approx(1 / 4)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda simulation: simulation.request_scan("c"), "unknown device 'c'"),
        (lambda simulation: simulation.timeout(-1), "negative"),
        (lambda simulation: simulation.process(print), "takes a generator"),
        (lambda simulation: (simulation.advance(1), simulation.advance(0.5)), "already past"),
        (lambda simulation: (simulation.run(), simulation.breach("a")), "has run to its horizon"),
        (lambda simulation: Simulation(FIXED, -1), "replication must be"),
        (lambda simulation: BlottoModel(FIXED), "no `blotto`"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse(Simulation(FIXED))


def test_the_mesa_model_alone_plays_the_splits_of_run():
    sides = {side: {"cpus": 9, "strategy": "random"} for side in ("defender", "attacker")}
    scenario = Scenario(devices=3, blotto=sides, horizon=12, replications=1)
    model = BlottoModel(scenario, replication=0)
    for _ in range(12):
        model.step()
    levels = model.datacollector.get_model_vars_dataframe()["protection_level"]
    result = aptabm.run(scenario)
    assert levels.tolist() == pytest.approx(result.rounds.protection.tolist())
    assert [agent.defender_cpus for agent in model.devices] == result.rounds.defender[-1].tolist()


def test_running_the_simpy_environment_directly_stops_at_the_horizon():
    scenario = aptabm.Scenario(devices=1, defaults={"attack_duration": 0}, horizon=3)
    simulation = aptabm.Simulation(scenario)
    simulation.env.run()
    assert simulation.run().counts == {"scans": 3, "launches": 3, "breaches": 3, "hops": 0}


def test_a_run_reaches_the_horizon_after_a_process_of_the_users_raised():
    simulation = aptabm.Simulation("quickstart")

    def broken():
        yield simulation.timeout(3)
        raise KeyError("mine")

    simulation.process(broken())
    with pytest.raises(KeyError):
        simulation.advance(10)
    assert simulation.run().events.equals(aptabm.Simulation("quickstart").run().events)
