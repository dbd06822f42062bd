"""Environments for reinforcement learning. They need the `rl` extra."""

try:
    import gymnasium
    import pettingzoo
except ImportError as error:
    raise ImportError("aptabm.rl needs, in aptabm's source folder: pip install '.[rl]'") from error

from aptabm.rl.blotto import BlottoEnv
from aptabm.rl.timing import AttackerEnv, DefenderEnv

__all__ = ["AttackerEnv", "BlottoEnv", "DefenderEnv"]

for _side in ("Defender", "Attacker"):
    gymnasium.register(
        f"aptabm/{_side}-v0",
        f"aptabm.rl:{_side}Env",
        vector_entry_point=f"aptabm.rl.vector:{_side}VectorEnv",
    )
