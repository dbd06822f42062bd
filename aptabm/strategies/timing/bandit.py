"""How `adaptive` learns when scans can miss: by upper confidence bounds on whole schedules.

A missed breach is found cycles later, so one cycle says little about the action taken in it.
Each arm is therefore played for a while, and judged by its long-run utility. An arm repeats one
action, or alternates it with the longest interval, which exploits an attacker who answers the
last one. Arms change between *runs* of cycles, when the device is all but known to be safe.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.rules.jit import rule
from aptabm.strategies.timing.actions import TIE, Actions

BYTES_PER_ACTION = 48
_DOUBT = 0.01  # a run ends in a catch, or once a breach would have been missed with this chance
_RUNS = 3  # scored between two choices of an arm


class Bandit(NamedTuple):
    exploration: float  # scales the bounds
    longest: int  # the action that always takes the longest interval
    # By slot and arm, over the scored cycles. The arms that alternate come last.
    utility: Floats
    cycles: Floats
    catches: Floats
    # By slot. A new arm starts at run -1, which is not scored: the old arm still affects it.
    arm: Ints
    run: Ints
    run_cycles: Ints


def new_bandit(actions: Actions, count: int, choices: int, exploration: float) -> Bandit:
    longest = 0 if len(actions.cumulative) else choices - 1
    sums, places = np.zeros((3, count, 2 * choices)), np.zeros((3, count), np.int64)
    return Bandit(exploration, longest, *sums, *places)


@rule
def next_action(bandit: Bandit, seen: Any) -> int:
    if seen.detection == 0:  # nothing can be learnt, and no scan frees the device
        return bandit.longest
    if seen.elapsed > 0:
        _learn(bandit, seen.slot, seen)
    arm, choices = bandit.arm[seen.slot], bandit.cycles.shape[1] // 2
    return bandit.longest if arm >= choices and seen.cycle % 2 else arm % choices


@rule
def _learn(bandit: Bandit, slot: int, seen: Any) -> None:
    arm = bandit.arm[slot]
    if bandit.run[slot] >= 0:
        # A loss that a scan sees also stands for those that others miss.
        loss = max(1 - seen.breach_time / seen.elapsed, 0.0) / seen.detection
        bandit.utility[slot, arm] += 1 - loss + seen.interval_gain * seen.elapsed
        bandit.cycles[slot, arm] += 1
        bandit.catches[slot, arm] += seen.breached
    bandit.run_cycles[slot] += 1
    if seen.breached or bandit.run_cycles[slot] * math.log1p(-seen.detection) < math.log(_DOUBT):
        bandit.run_cycles[slot] = 0
        bandit.run[slot] += 1
    if bandit.run[slot] == _RUNS:
        bandit.arm[slot] = _most_promising(bandit, slot, seen)
        bandit.run[slot] = 0 if bandit.arm[slot] == arm else -1


@rule
def _most_promising(bandit: Bandit, slot: int, seen: Any) -> int:
    best, best_bound = 0, -math.inf
    width = bandit.exploration * math.sqrt(math.log(seen.cycle) / 8)  # in standard errors
    for arm in range(bandit.cycles.shape[1]):
        cycles = bandit.cycles[slot, arm]
        if not cycles:
            return arm
        caught = (bandit.catches[slot, arm] + 1) / (cycles + 2)
        error = math.sqrt(caught * (1 - caught * seen.detection) / cycles) / seen.detection
        bound = bandit.utility[slot, arm] / cycles + width * error
        if bound > best_bound + TIE:
            best, best_bound = arm, bound
    return best
