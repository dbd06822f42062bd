"""`aptabm solve`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from aptabm.cli import options
from aptabm.cli.printing import figure, print_table
from aptabm.cli.validate import hand_over

if TYPE_CHECKING:
    from aptabm.studies.solve import Solution, SolvedGame

_GAMES_SHOWN = 12


def solve(
    source: options.Source,
    settings: options.Settings = None,
    plugins: options.Plugins = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Find the equilibria of each device's timing game, or of the Blotto game."""
    scenario = options.read_scenario(source, settings, None, None, plugins)

    from aptabm.studies.solve import solve

    solution = solve(scenario)
    if not as_json and solution.blotto:
        print(solution.blotto.summary())
    if not as_json and solution.games:
        print("\nThe timing games:\n\n" if solution.blotto else "", end="")
        _print_games(solution)
    hand_over(solution, out, force, as_json)


def _print_games(solution: "Solution") -> None:
    for number, game in enumerate(solution.games[:_GAMES_SHOWN]):
        ids = solution.scenario.fleet.id[solution.game_of == number]
        print(
            figure(ids[0]) + (f" and {len(ids) - 1:,} like it" if len(ids) > 1 else ""), end="\n\n"
        )
        header = (
            "equilibrium",
            "scan interval",
            "attack wait",
            "attack rate",
            "defender",
            "attacker",
        )
        print_table(header, _rows(game), labels=3)
        if game.selected.kind == "mixed":
            print("There is no pure equilibrium.")
        print(_deterrence(game.pure.deterring_interval), end="\n\n")
    if (hidden := len(solution.games) - _GAMES_SHOWN) > 0:
        print(f"{hidden:,} more games are in equilibria.csv.")
    print(f"{solution.finding} The `equilibrium` strategy plays the one marked *.")


def _rows(game: "SolvedGame") -> Iterator[tuple[Any, ...]]:
    from aptabm.studies.solve import played

    mixed = game.mixed
    times = [(f"{x:.6g}", f"{y:.6g}") for x, y in game.pure.attacks]
    times += [(f"{'up to ' * (low < t)}{t:.6g}", "the same") for low, t in game.pure.truces]
    scans, waits = (
        ", ".join(f"{time:.4g} ({100 * chance:.3g}%)" for time, chance in played(*side))
        for side in ((mixed.intervals, mixed.defender), (mixed.waits, mixed.attacker))
    )
    for outcome, pair in zip(game.outcomes, [*times, (scans, waits)], strict=True):
        yield outcome.kind + " *" * (outcome is game.selected), *pair, *outcome[3:6]


def _deterrence(interval: float) -> str:
    if interval == 0:
        return "No scan interval deters this attacker."
    if interval == float("inf"):
        return "An attack is never worth its cost."
    return f"Scan intervals up to {interval:.6g} deter this attacker."
