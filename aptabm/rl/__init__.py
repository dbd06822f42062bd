"""Environments for reinforcement learning. They need the `rl` extra."""

try:
    import gymnasium
    import pettingzoo
except ImportError as error:
    raise ImportError("aptabm.rl needs, in aptabm's source folder: pip install '.[rl]'") from error

from aptabm.rl.blotto import BlottoEnv
from aptabm.rl.defender import DefenderEnv

__all__ = ["BlottoEnv", "DefenderEnv"]

gymnasium.register("aptabm/Defender-v0", "aptabm.rl:DefenderEnv")
