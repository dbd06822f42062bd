"""The two sides of each game, their pools, and what the timing players see by default."""

from typing import Any

import numpy as np

from aptabm.arrays import Flags
from aptabm.errors import Invalid, under
from aptabm.io.document import typed
from aptabm.scenario import calendar
from aptabm.scenario.resolved import (
    LAST_SCAN,
    NOTHING,
    PHASES,
    SIGHTS,
    Allocator,
    Blotto,
    Conditions,
    Player,
    ResolvedScenario,
    WorkPool,
)
from aptabm.scenario.syntax.forms import Form
from aptabm.scenario.syntax.schema import ATTACKER, SIDE, Spec
from aptabm.scenario.syntax.weighting import check_alpha, is_function, name_of
from aptabm.scenario.tables.roster import Roster


def resolve_player(spec: Spec, side: str) -> Player:
    written = spec.get(side, {})
    if side == "defender" and "sees" in written:
        raise Invalid("only the attacker takes `sees`.", side, "sees")
    weighs = "alpha" in written or is_function(written.get("weighting"))
    usual = "subjective" if side == "attacker" and weighs else "scheduled"
    player = Player(side, **_split({"strategy": usual} | written, ATTACKER))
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
    sides = {side: Allocator(**_split(written[side], SIDE)) for side in ("defender", "attacker")}
    return Blotto(**{"mode": "contest", "round": day} | written | sides)


def resolve_pool(written: Spec | None) -> WorkPool | None:
    if not written:
        return None
    hours = calendar.read_hours(written["hours"]) if "hours" in written else calendar.ALWAYS
    return WorkPool(written["count"], hours, written.get("isolate", False))


def resolve_conditions(scenario: ResolvedScenario, roster: Roster, has_rate: Flags) -> Conditions:
    """`has_rate` marks the links for which a `hop_rate` was written, even one of 0."""
    links, defender, attacker = scenario.widest_links, scenario.defender, scenario.attacker
    linked, rated = np.zeros(len(roster), bool), np.zeros(len(roster), bool)
    for devices, chosen in [(linked, links.hop_rate > 0), (rated, has_rate)] if len(links) else ():
        devices[links.source[chosen]] = devices[links.target[chosen]] = True

    def by_device(player: Player, key: str, choices: tuple[str, ...], usual: Any) -> Any:
        """Each device's place in `choices`, with `usual` filling in for those not written."""
        if isinstance(written := getattr(player, key), str):
            usual[:] = choices.index(written)
        elif written:
            for choice, ids in written.items():
                with under(player.role, key, choice):
                    rows = [row for id_ in ids for row in roster.select(id_)]
                usual[rows] = choices.index(choice)
        return usual

    sight = SIGHTS.index(attacker.traits.sees or "evictions")
    sees = by_device(attacker, "sees", SIGHTS, np.full(len(roster), sight, np.int8))
    scans = by_device(defender, "phase", PHASES, rated | (sees >= LAST_SCAN))
    launches = by_device(attacker, "phase", PHASES, sees == NOTHING)
    return Conditions(sees, scans & (scenario.fleet.scan_at == 0), launches, linked)


def _split(written: Spec, form: Form) -> Spec:
    """The keys that the schema knows, and all others as the strategy's `parameters`."""
    known = {key: value for key, value in written.items() if key in form.keys}
    others = {key: typed(value) for key, value in written.items() if key not in known}
    return known | {"parameters": others}
