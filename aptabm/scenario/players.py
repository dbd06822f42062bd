"""The two sides of each game, and the habits that the timing players take by default."""

from typing import Any, get_args

import numpy as np

from aptabm.errors import Invalid
from aptabm.io.document import typed
from aptabm.scenario.distributions import Distributions
from aptabm.scenario.parts import (
    EVERY_SCAN,
    EVICTIONS,
    LAST_SCAN,
    NOTHING,
    Allocator,
    Blotto,
    Fleet,
    Habits,
    Links,
    Player,
    Sight,
    Step,
)
from aptabm.scenario.schema import Attacker, Side, Spec

SIGHTS: tuple[str, ...] = get_args(Sight)


def resolve_player(spec: Spec, side: str) -> Player:
    written = spec.get(side, {})
    if side == "defender" and "sees" in written:
        raise Invalid("only the attacker takes `sees`.", side, "sees")
    usual = "subjective" if side == "attacker" and "alpha" in written else "scheduled"
    player = Player(**_split({"strategy": usual} | written, Attacker))
    if _watches_every_scan(player) and player.sees not in (None, "every_scan"):
        why = "" if "strategy" in written else " (the default once `alpha` is written)"
        raise Invalid(
            f"the {player.strategy} strategy{why} sees every scan. "
            f"Remove `sees`, or use `strategy: scheduled`.",
            side,
            "sees",
        )
    return player


def resolve_blotto(spec: Spec) -> Blotto | None:
    if "blotto" not in spec:
        return None
    written = spec["blotto"]
    sides = {side: Allocator(**_split(written[side], Side)) for side in ("defender", "attacker")}
    return Blotto(**{"mode": "contest", "round": 1.0} | written | sides)


def resolve_habits(
    fleet: Fleet, links: Links, script: tuple[Step, ...], defender: Player, attacker: Player
) -> Habits:
    count = len(fleet)
    linked = np.zeros(count, bool)
    live = links.hop_rate > 0
    linked[links.source[live]] = linked[links.target[live]] = True
    if attacker.sees or _watches_every_scan(attacker):
        sees = np.full(count, SIGHTS.index(attacker.sees or "every_scan"), np.int8)
    else:
        waits = fleet.attack_wait.longest.copy()
        steps = [step for step in script if "attack_wait" in step.set]
        if steps:
            scripted = Distributions.of([step.set["attack_wait"] for step in steps])  # type: ignore[misc]
            for step, longest in zip(steps, scripted.longest, strict=True):
                waits[step.devices] = np.maximum(waits[step.devices], longest)
        # The margin keeps one length of time, written in two units, from exceeding itself.
        outlasts = waits > fleet.max_interval * (1 + 1e-14)
        sees = np.where(outlasts, EVICTIONS, EVERY_SCAN).astype(np.int8)
    return Habits(
        sees=sees,
        defender_random_phase=_phase(defender, linked | (sees >= LAST_SCAN)),
        attacker_random_phase=_phase(attacker, sees == NOTHING),
        linked=linked,
    )


def _phase(player: Player, usual: Any) -> Any:
    return usual if player.phase is None else np.full(len(usual), player.phase == "random")


def _watches_every_scan(player: Player) -> bool:
    return isinstance(player.strategy, str) and player.strategy in ("subjective", "equilibrium")


def _split(written: Spec, keys: Any) -> Spec:
    """The keys that the schema knows, and all others as the strategy's `parameters`."""
    known = {key: value for key, value in written.items() if key in keys.__annotations__}
    others = {key: typed(value) for key, value in written.items() if key not in known}
    return known | {"parameters": others}
