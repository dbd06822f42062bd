"""How good plans are on random networks, judged by a seed that they never saw.

    python -m analysis.plans rules 0 24    # against rules of thumb, on networks 0 to 23
    python -m analysis.plans cuts 0 24     # against every possible cut

Each line gives the plan's risk over that of its best rival, with a paired 95% interval.
"""

import sys
from itertools import combinations

import networkx as nx
import numpy as np

import aptabm
from aptabm import Plan, Scenario
from aptabm.studies.plan.proposals import Proposer
from aptabm.studies.plan.trials import Trials

TRIALS = Trials("auto", 1, None)


def network(seed: int, devices: int) -> Scenario:
    """Quiet for an even seed, and endemic for an odd one."""
    draws = np.random.default_rng(seed)
    graph = [
        nx.barabasi_albert_graph(devices, 2, seed),
        nx.connected_watts_strogatz_graph(devices, 4, 0.3, seed=seed),
        nx.compose(
            nx.random_labeled_tree(devices, seed=seed), nx.gnm_random_graph(devices, 4, seed)
        ),
    ][seed % 3]
    usual = draws.uniform(0.1, 0.4) if seed % 2 else draws.uniform(0.01, 0.05)
    entries = draws.choice(devices, draws.integers(1, 4), replace=False)
    defaults = {
        "scan_interval": 7,
        "detection": draws.uniform(0.6, 1),
        "attack_wait": {"exponential": {"mean": draws.uniform(10, 60)}},
        "attack_duration": {"exponential": {"mean": draws.uniform(0.5, 4)}},
    }
    edges = [[f"d{a}", f"d{b}", usual * draws.lognormal(0, 0.5)] for a, b in graph.edges]
    return Scenario(
        horizon=180,
        seed=seed,
        defaults=defaults,
        devices=[{"id": f"d{row}", "data": draws.lognormal(0, 1.5)} for row in range(devices)],
        entry={"devices": [f"d{row}" for row in entries]},
        network={"edges": edges},
    )


def rules(seed: int) -> tuple[Plan, dict[str, Scenario]]:
    scenario = network(seed, 10 + seed % 5 * 5)
    plan, ids = aptabm.plan(scenario), scenario.fleet.id.tolist()
    model = Proposer(scenario, plan.budget, np.full(len(ids), 1 / 7)).mean_field
    weights = {
        "even, as at present": np.ones(len(ids)),
        "by degree": np.array([scenario.graph.degree[device] for device in ids]),
        "by the root of data": np.sqrt(scenario.fleet.data),
        "mean-field": model.best_rates(plan.budget.rate, 1.0),
    }
    rivals = {}
    for name, weight in weights.items():
        intervals = [7 * weight.mean() / each if each else "never" for each in weight]
        overrides = {i: {"scan_interval": x} for i, x in zip(ids, intervals, strict=True)}
        for phase in "zero", "random":
            rivals[f"{name}, phase {phase}"] = scenario.replace(
                overrides=overrides, defender={"phase": phase}
            )
    return plan, rivals


def cuts(seed: int) -> tuple[Plan, dict[str, Scenario]]:
    """Every cut, under the plan's schedule and under the present one in step."""
    scenario, count = network(seed, 8 + seed % 3), 3 if seed % 4 == 2 else 2
    plan = aptabm.plan(scenario, cut=count)
    edges, rivals = list(scenario.graph.edges(data="hop_rate")), {}
    schedules = {
        "planned": plan.scenario.replace(script=None),
        "present": scenario.replace(defender={"phase": "zero"}),
    }
    for cut in combinations(edges, count):
        kept = [[a, b, rate * ((a, b, rate) not in cut)] for a, b, rate in edges]
        for name, schedule in schedules.items():
            rivals[f"{name}, {[edge[:2] for edge in cut]}"] = schedule.replace(
                network={"edges": kept}
            )
    return plan, rivals


def judge(plan: Plan, rivals: dict[str, Scenario]) -> str:
    """The best rival is picked on other replications than those that compare it."""
    names, seed = list(rivals), plan.scenario.seed + 10**6
    fresh = {name: rival.replace(seed=seed) for name, rival in rivals.items()}
    for count, kept in (300, 12), (3000, 1):
        risks = [TRIALS.run([fresh[name]], count, first=10**6)[0].risk.mean for name in names]
        names = [names[place] for place in np.argsort(risks)[:kept]]
    best, own = TRIALS.run([fresh[names[0]], plan.scenario.replace(seed=seed)], 10_000)
    scale = best.risk.mean or np.nan
    ratio, reach = own.risk.mean / scale, 1.96 * own.difference.stderr / scale
    return f"{own.risk.mean:.2e}, {ratio:.3f} ± {reach:.3f} of {names[0]}; cuts {plan.cuts}"


if __name__ == "__main__":
    check = {"rules": rules, "cuts": cuts}[sys.argv[1]]
    for number in range(int(sys.argv[2]), int(sys.argv[3])):
        print(number, judge(*check(number)), flush=True)
