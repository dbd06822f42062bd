"""The Blotto solver against the flow LP of Behnezhad et al. (AAAI 2017), both on HiGHS."""

import time
from collections.abc import Iterator
from functools import partial
from unittest import mock

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from analysis.benchmarks.measure import Row, timed
from aptabm.theory.blotto import Contest, solve_game

PAPER_SIZES = ((20, 1000, 300), (80, 1000, 100))
RANDOM_GAMES, SEED = 100, 2027
QUANTILES = {"median": 0.5, "95th percentile": 0.95, "slowest": 1.0}


def layered_graph(devices: int, cpus: int) -> tuple[sparse.csr_array, sparse.csr_array]:
    """A split is a path through nodes (devices filled, CPUs spent).

    Returns nodes × edges (+1 leaving, −1 entering) and (device, level) × edges.
    """
    width = cpus + 1
    device, before, after = np.nonzero(np.broadcast_to(np.tri(width).T, (devices, width, width)))
    useful = ((device > 0) | (before == 0)) & ((device < devices - 1) | (after == cpus))
    device, before, after = device[useful], before[useful], after[useful]

    def marks(rows: np.ndarray, count: int) -> sparse.csr_array:
        entries = np.ones(len(rows)), (rows, np.arange(len(rows)))
        return sparse.csr_array(entries, shape=(count, len(rows)))

    nodes = (devices + 1) * width
    incidence = marks(device * width + before, nodes) - marks((device + 1) * width + after, nodes)
    return incidence, marks(device * width + after - before, devices * width)


def flow_value(data: np.ndarray, cpus: int, opponent_cpus: int, method: str = "highs-ipm") -> float:
    """The defender sends a unit flow; potentials bound the attacker's shortest path from below."""
    flows, levels = layered_graph(len(data), cpus)
    paths, opposed_levels = layered_graph(len(data), opponent_cpus)
    signs = np.sign(np.arange(cpus + 1) - np.arange(opponent_cpus + 1)[:, None])
    payoffs = sparse.kron(sparse.diags_array(data / data.sum()), sparse.csr_array(signs))
    edges, (costs, marginals), potentials = flows.shape[1], payoffs.shape, paths.shape[0]
    # The unknowns are flows, marginals, the cost of each opposed level, and potentials.
    program = sparse.block_array(
        [
            [flows, None, None, None],
            [levels, -sparse.eye_array(marginals), None, None],
            [None, payoffs, -sparse.eye_array(costs), None],
            [None, None, -opposed_levels.T, -paths.T],
        ],
        format="csr",
    )
    equalities = program.shape[0] - paths.shape[1]
    supply = np.zeros(equalities)
    supply[0], supply[flows.shape[0] - 1] = 1, -1
    bounds = np.tile([-np.inf, np.inf], (program.shape[1], 1))
    bounds[: edges + marginals, 0] = 0
    bounds[-potentials] = 0
    objective = np.zeros(program.shape[1])
    objective[-1] = -1
    limits = program[equalities:], np.zeros(paths.shape[1])
    return -linprog(objective, *limits, program[:equalities], supply, bounds, method=method).fun


def certified_value(data: np.ndarray, cpus: int, opponent_cpus: int) -> float:
    equilibrium = solve_game(Contest(data, cpus, opponent_cpus))
    if not equilibrium.certified:
        raise AssertionError(f"The bounds stayed at {equilibrium.lower}, {equilibrium.upper}.")
    return equilibrium.value


def random_games(count: int, seed: int) -> Iterator[Contest]:
    """3–80 devices (log-uniform), equal or lognormal data, 50–1,000 CPUs, any weaker attacker."""
    draws = np.random.default_rng(seed)
    for _ in range(count):
        devices, cpus = round(3 * (80 / 3) ** draws.random()), draws.integers(50, 1001)
        data = draws.lognormal(sigma=draws.choice([0.0, 1.0]), size=devices)
        yield Contest(data, cpus, draws.integers(1, cpus))


def random_rows(peer: float) -> list[Row]:
    """How many random games are certified in the peer's time, and how near the others come."""
    solve_game(Contest([9, 6, 1], 60, 45))  # loads the slowest method
    times, gaps = [], []
    # The solver's limits count CPU time here, so that other work on the machine changes nothing.
    with mock.patch("time.monotonic", time.process_time):
        for game in random_games(RANDOM_GAMES, SEED):
            seconds, found = timed(partial(solve_game, game), repeats=1)
            times.append(seconds if found.certified else np.inf)
            if times[-1] > peer:
                hurried = solve_game(game, time_limit=peer)
                gaps.append(hurried.upper - hurried.lower)
    work, against = f"Blotto, {RANDOM_GAMES} random games", f"flow LP on (10,100,60) {peer:.1f} s"
    in_time = RANDOM_GAMES - len(gaps)
    rest = f", the rest within {max(gaps):.0e}" if gaps else ""
    ranked = {name: np.quantile(times, share, method="higher") for name, share in QUANTILES.items()}
    return [
        Row(f"{work}: certified in that time", f"{in_time}{rest}", against, in_time / RANDOM_GAMES),
        *(Row(f"{work}: {name}", f"{t:.3f} s", against, peer / t) for name, t in ranked.items()),
    ]


def rows() -> list[Row]:
    small = np.arange(1.0, 11), 100, 60
    certified_value(*small)  # compiles
    peer, peer_value = timed(partial(flow_value, *small), repeats=1)
    seconds, value = timed(partial(certified_value, *small))
    if abs(value - peer_value) > 1e-6:
        raise AssertionError(f"The solver gives {value}, the flow LP {peer_value}.")
    work = "Blotto (10,100,60), B = 1..10"
    table = [Row(work, f"{seconds:.3f} s", f"flow LP {peer:.1f} s", peer / seconds)]
    for devices, *budgets in PAPER_SIZES:
        sizes = {"equal": np.ones(devices), f"B = 1..{devices}": np.arange(1.0, devices + 1)}
        for name, data in sizes.items():
            seconds, _ = timed(partial(certified_value, data, *budgets))
            work = f"Blotto ({devices},{budgets[0]},{budgets[1]}), {name}, gap ≤ 1e-6"
            against = f"flow LP on (10,100,60) {peer:.1f} s"
            table.append(Row(work, f"{seconds:.3f} s", against, peer / seconds))
    return table + random_rows(peer)
