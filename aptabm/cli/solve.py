"""`aptabm solve`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from aptabm.cli.options import Common, pairs
from aptabm.cli.printing import figure, print_notes, print_table

if TYPE_CHECKING:
    from aptabm.studies.solve.blotto import BlottoSolution
    from aptabm.studies.solve.games import SolvedGame
    from aptabm.studies.solve.result import Solution

_GAMES_SHOWN = _DEVICES_SHOWN = 12


def solve(options: Common) -> None:
    """Find equilibria of the timing game, FlipIt or Blotto."""
    scenario = options.scenario()

    from aptabm.studies.solve.study import solve
    from aptabm.studies.solve.unused import refuse_unused

    refuse_unused(scenario, pairs(options.settings, "--set"))
    keywords = options.keywords()
    solution = solve(scenario, out=keywords["out"], force=keywords["force"])
    given = (options.seed, options.replications, options.workers, options.cluster)
    if options.engine != "auto" or any(option is not None for option in given):
        print_notes(["`solve` simulates nothing, so the options of a simulation had no effect."])
    options.show(solution, _print_solution)


def _print_solution(solution: "Solution") -> None:
    if solution.blotto:
        _print_cpus(solution.blotto)
    if timing := [(n, game) for n, game in enumerate(solution.games) if game.flipit is None]:
        print("The timing games, with * on what the `equilibrium` strategy plays:\n")
        _print_games(solution, timing)
    if len(timing) < len(solution.games):
        _print_flipit(solution)


def _print_flipit(solution: "Solution") -> None:
    games = [(n, game.flipit) for n, game in enumerate(solution.games) if game.flipit]
    hidden = len(games) - _GAMES_SHOWN
    print("FlipIt. A defender who commits first deters with any interval up to the last column:\n")
    print_table(
        ("device", "scan interval", "attack wait", "held", "defender", "attacker", "deters"),
        (
            [_devices(solution, number), *(f"{x:.6g}".replace("inf", "never") for x in game)]
            for number, game in games[:_GAMES_SHOWN]
        ),
        more=f"{hidden:,} more games, in devices.csv" if hidden > 0 else "",
    )


def _devices(solution: "Solution", game: int) -> str:
    ids = solution.scenario.fleet.id[solution.game_of == game]
    return figure(ids[0]) + f" and {len(ids) - 1:,} like it" * (len(ids) > 1)


def _print_cpus(blotto: "BlottoSolution") -> None:
    shown = blotto.devices.nlargest(_DEVICES_SHOWN, "data")
    hidden = len(blotto.devices) - len(shown)
    pattern = "{}", "{:,.6g}", "{:,.2f}", "{:.0%}", "{:,.2f}", "{:.0%}"
    print_table(
        ("device", "data", "defender's CPUs", "present", "attacker's CPUs", "present"),
        (list(map(str.format, pattern, row)) for row in shown.itertuples(index=False)),
        more=f"{hidden:,} more, with no more data than these, in blotto.csv" if hidden else "",
    )


def _print_games(solution: "Solution", games: list[tuple[int, "SolvedGame"]]) -> None:
    for number, game in games[:_GAMES_SHOWN]:
        deterrence = _deterrence(game.pure.deterring_interval, solution.scenario.time_unit)
        purity = " There is no pure equilibrium." if game.selected.kind == "mixed" else ""
        print(f"{_devices(solution, number)}: {deterrence}{purity}\n")
        times, worth = ("scan interval", "attack wait"), ("attack rate", "defender", "attacker")
        print_table(("equilibrium", *times, *worth), _rows(game), labels=3)
    if (hidden := len(games) - _GAMES_SHOWN) > 0:
        print(f"{hidden:,} more games are in equilibria.csv.")


def _rows(game: "SolvedGame") -> Iterator[tuple[Any, ...]]:
    from aptabm.studies.solve.games import played

    mixed = game.mixed
    times = [(f"{x:.6g}", f"{y:.6g}") for x, y in game.pure.attacks]
    times += [(f"{'up to ' * (low < t)}{t:.6g}", "the same") for low, t in game.pure.truces]
    scans, waits = (
        ", ".join(f"{time:.4g} ({100 * chance:.3g}%)" for time, chance in played(*side))
        for side in ((mixed.intervals, mixed.defender), (mixed.waits, mixed.attacker))
    )
    for outcome, pair in zip(game.outcomes, [*times, (scans, waits)], strict=True):
        yield outcome.kind + " *" * (outcome is game.selected), *pair, *outcome[3:6]


def _deterrence(interval: float, time_unit: float) -> str:
    from aptabm.viz.wording import duration_words

    if interval == 0:
        return "No scan interval deters this attacker."
    if interval == float("inf"):
        return "An attack is never worth its cost."
    return f"Scan intervals up to {duration_words(interval, time_unit)} deter this attacker."
