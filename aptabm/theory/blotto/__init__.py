"""The Colonel Blotto game of Min et al.: two budgets of CPUs, split over the devices at once."""

from aptabm.theory.blotto.contest import Contest
from aptabm.theory.blotto.game import BlottoGame, TableGame
from aptabm.theory.blotto.scenarios import game_of
from aptabm.theory.blotto.solver import BlottoEquilibrium, exploitability, solve_game
from aptabm.theory.blotto.theorems import Theorem, theorems

__all__ = [
    "BlottoEquilibrium",
    "BlottoGame",
    "Contest",
    "TableGame",
    "Theorem",
    "exploitability",
    "game_of",
    "solve_game",
    "theorems",
]
