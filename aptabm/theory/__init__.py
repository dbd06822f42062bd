"""Mathematics only: closed forms, equilibria and solvers. Nothing here simulates."""

from importlib import import_module
from typing import Any

# Each name's module in `game`. It is imported on first use, since most runs need none of them.
_HOMES = {
    "Game": "timing",
    "View": "weighting",
    "best_long_run_utility": "optimum",
    "deterring_intervals": "replies",
    "distinct_games": "timing",
    "equilibrium_play": "equilibria",
    "mixed_equilibrium": "mixed",
    "mixed_utilities": "payoffs",
    "prelec": "weighting",
    "pure_equilibria": "pure",
    "subjective_waits": "replies",
    "subjective_waits_to_mixtures": "replies",
    "utilities": "payoffs",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.game.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
