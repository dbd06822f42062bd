"""Algorithm 1 of Xiao et al. against the subjective attacker, as a plain loop over lists."""

import math
import random


def q_learning(runs: int, cycles: int, levels: list[float], cost: float, gain: float, alpha: float):
    """The defender's mean utility by cycle. Every duration level must be equally likely."""
    rng, grid = random.Random(0), 10
    durations = [level / (len(levels) - 1) for level in range(len(levels))]
    intervals = [(action + 1) / grid for action in range(grid)]
    weight = math.exp(-((-math.log(levels[0])) ** alpha))
    attacks = [weight * sum(max(0, 1 - z / x) for z in durations) > cost for x in intervals]
    states = [math.ceil(z * grid - 1e-9) for z in durations]
    uniform, curve = rng.random, [0.0] * cycles
    for _ in range(runs):
        quality = [[0.0] * grid for _ in range(grid + 2)]
        row, last = quality[-1], None
        for cycle in range(cycles):
            best = max(row)
            action = row.index(best)
            if row.count(best) > 1:
                action = rng.choice([each for each in range(grid) if row[each] == best])
            if uniform() < 0.1:
                action = (action + 1 + int(uniform() * (grid - 1))) % grid
            x = intervals[action]
            kept, following = 1.0, quality[-1]
            if attacks[action if last is None else last]:
                level = int(uniform() * len(durations))
                following = quality[states[level]]
                if durations[level] < x:
                    kept = durations[level] / x
            utility = kept + gain * x
            row[action] += 0.7 * (utility + 0.7 * max(following) - row[action])
            curve[cycle] += utility
            row, last = following, action
    return [total / runs for total in curve]
