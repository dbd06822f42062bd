"""The two sides of each game, and the conditions that the timing players take by default."""

from typing import Any

import numpy as np

from aptabm.arrays import Flags
from aptabm.errors import Invalid, under
from aptabm.io.document import typed
from aptabm.scenario.resolved import (
    LAST_SCAN,
    NOTHING,
    PHASES,
    SIGHTS,
    Allocator,
    Blotto,
    Conditions,
    Fleet,
    Links,
    Player,
)
from aptabm.scenario.syntax.schema import Attacker, Side, Spec
from aptabm.scenario.syntax.weighting import check_alpha, is_function, name_of
from aptabm.scenario.tables.roster import Roster


def resolve_player(spec: Spec, side: str) -> Player:
    written = spec.get(side, {})
    if side == "defender" and "sees" in written:
        raise Invalid("only the attacker takes `sees`.", side, "sees")
    weighs = "alpha" in written or is_function(written.get("weighting"))
    usual = "subjective" if side == "attacker" and weighs else "scheduled"
    player = Player(side, **_split({"strategy": usual} | written, Attacker))
    with under(side, "alpha"):
        check_alpha(player.weighting, player.alpha)
    if (sees := player.traits.sees) and sees not in SIGHTS:
        raise Invalid(f"its `sees` must be one of {', '.join(SIGHTS)}.", side, "strategy")
    allowed = [sees, *["nothing"] * player.traits.equilibrium]  # FlipIt has an equilibrium too
    sights = [player.sees] if isinstance(player.sees, str) else player.sees or ()
    if sees and any(sight not in allowed for sight in sights):
        name = player.strategy if isinstance(player.strategy, str) else name_of(player.strategy)
        why = (
            "" if "strategy" in written else " (the default once `alpha` or a function is written)"
        )
        raise Invalid(
            f"the {name} strategy{why} sees {' or '.join(map(str, allowed)).replace('_', ' ')}. "
            "Remove `sees`, or use `strategy: scheduled`.",
            side,
            "sees",
        )
    return player


def resolve_blotto(spec: Spec, day: float) -> Blotto | None:
    if "blotto" not in spec:
        return None
    written = spec["blotto"]
    sides = {side: Allocator(**_split(written[side], Side)) for side in ("defender", "attacker")}
    return Blotto(**{"mode": "contest", "round": day} | written | sides)


def resolve_conditions(
    roster: Roster, fleet: Fleet, links: Links, has_rate: Flags, defender: Player, attacker: Player
) -> Conditions:
    """`has_rate` marks the links for which a `hop_rate` was written, even one of 0."""
    linked, rated = np.zeros((2, len(roster)), bool)
    for devices, chosen in (linked, links.hop_rate > 0), (rated, has_rate):
        devices[links.source[chosen]] = devices[links.target[chosen]] = True
    usual = np.full(len(roster), SIGHTS.index(attacker.traits.sees or "evictions"), np.int8)
    with under("attacker", "sees"):
        sees = _by_device(attacker.sees, SIGHTS, usual, roster)
    with under("defender", "phase"):
        scans = _by_device(defender.phase, PHASES, rated | (sees >= LAST_SCAN), roster)
    with under("attacker", "phase"):
        launches = _by_device(attacker.phase, PHASES, sees == NOTHING, roster)
    return Conditions(sees, scans & (fleet.scan_at == 0), launches, linked)


def _by_device(written: Any, choices: tuple[str, ...], usual: Any, roster: Roster) -> Any:
    """Each device's place in `choices`, with `usual` filling in for those not written."""
    if isinstance(written, str):
        usual[:] = choices.index(written)
    elif written:
        for choice, devices in written.items():
            with under(choice):
                usual[[row for id_ in devices for row in roster.select(id_)]] = choices.index(
                    choice
                )
    return usual


def _split(written: Spec, keys: Any) -> Spec:
    """The keys that the schema knows, and all others as the strategy's `parameters`."""
    known = {key: value for key, value in written.items() if key in keys.__annotations__}
    others = {key: typed(value) for key, value in written.items() if key not in known}
    return known | {"parameters": others}
