"""How a scenario differs from the games that `solve` knows."""

from collections.abc import Iterator

import numpy as np

from aptabm.arrays import Flags
from aptabm.errors import Invalid, KeyPath, shown
from aptabm.scenario.resolved import EVICTIONS, LAST_SCAN, NOTHING
from aptabm.scenario.scenario import Scenario
from aptabm.scenario.sizing.flipit import check_priced, periods
from aptabm.scenario.syntax.weighting import is_function

# Any key that is not listed here counts as set aside, so that a new one cannot be dropped silently.
_GAME = {"data", "time_unit"}
_LAYOUT = {"name", "devices", "defaults", "types", "overrides", "network", "blotto"}
_SIMULATION = {"seed", "replications", "horizon", "warmup", "start"}
_MOVES = {"scan_interval", "attack_wait", "defender", "attacker"}


def is_flipit(scenario: Scenario) -> Flags:
    return scenario.conditions.sees == NOTHING


def obstacle(scenario: Scenario) -> tuple[KeyPath, str] | None:
    """The key that makes neither game a model of this scenario at all, and why."""
    fleet, flipit = scenario.fleet, is_flipit(scenario)
    if (scenario.conditions.sees == LAST_SCAN).any():
        return ("attacker", "sees"), (
            "`solve` has no equilibrium for FlipIt's last-move attacker (`sees: last_scan`). "
            "Use `run`, `sweep` or `compare`."
        )
    try:
        check_priced(fleet, flipit)
    except Invalid as problem:
        return problem.path, problem.cause
    for price, cost in ("scan_price", "interval_gain"), ("launch_price", "attack_cost"):
        if (free := (getattr(fleet, price) > 0) & (getattr(fleet, cost) == 0) & ~flipit).any():
            return (), (
                f"FlipIt's `{price}` counts only under `sees: nothing`, so `solve` would take the "
                f"moves on {shown(fleet.id[free.argmax()])} to be free. Otherwise write `{cost}`."
            )
    return None


def set_aside(scenario: Scenario) -> list[str]:
    """The written keys that would change the game, and that it leaves out."""
    fleet, flipit = scenario.fleet, is_flipit(scenario)
    interval, _, deterring = periods(fleet)
    contested = flipit & (deterring < np.inf)
    matters: dict[str, object] = {
        "attack_duration": fleet.attack_duration.mean[contested].any(),
        "max_interval": (flipit & (interval > fleet.max_interval * (1 + 1e-12))).any(),
        "interval_gain": fleet.interval_gain[flipit].any(),
        "attack_cost": fleet.attack_cost[flipit].any(),
        "entry": not (fleet.is_entry | flipit).all(),
        "detection": (fleet.detection < 1).any(),
        "early_detection": (fleet.early_detection < 1).any(),
        "scan_downtime": fleet.scan_downtime.any(),
        "restore_downtime": fleet.restore_downtime.mean.any(),
        "scan_price": fleet.scan_price[~flipit].any(),
        "launch_price": fleet.launch_price[~flipit].any(),
        "hop_rate": scenario.conditions.linked.any(),
        "attacker.strategy": scenario.attacker.traits.aims,
        "script": bool(scenario.script),
        "attacker.sees": (scenario.conditions.sees == EVICTIONS).any(),
    }
    for side, player in ("defender", scenario.defender), ("attacker", scenario.attacker):
        matters[f"{side}.alpha"] = flipit.any() and player.alpha != 1
        matters[f"{side}.weighting"] = flipit.any() and is_function(player.weighting)
    known = _GAME | _LAYOUT | _SIMULATION | _MOVES
    written = scenario.written | {"hop_rate"}  # the network's own is written `network.hop_rate`
    return sorted(key for key in written if matters.get(key, key.partition(".")[0] not in known))


def _replaced_moves(scenario: Scenario) -> list[str]:
    """The written keys that say how a side plays, where that is not by the equilibrium."""
    keys: list[str] = [key for key in ("scan_interval", "attack_wait") if key in scenario.written]
    for side in "defender", "attacker":
        player = getattr(scenario, side)
        own = ["phase", *player.parameters, *["strategy"] * (not player.traits.equilibrium)]
        keys += [f"{side}.{key}" for key in own if f"{side}.{key}" in scenario.written]
    return keys


def caveats(scenario: Scenario) -> Iterator[str]:
    """Notes on what the timing game takes from the scenario, and what it replaces."""
    fleet = scenario.fleet
    if moves := _replaced_moves(scenario):
        yield f"At equilibrium both sides choose their own moves, in place of {quoted(moves)}."
    if is_flipit(scenario).all():
        return
    if "max_interval" not in scenario.written:
        yield "The longest interval considered follows `scan_interval` (`max_interval`)."
    if not fleet.interval_gain.any():
        yield "`interval_gain` is 0, so scanning more often costs the defender nothing."
    if not fleet.attack_cost.any():
        yield "`attack_cost` is 0, so attacking costs nothing."


def quoted(keys: list[str]) -> str:
    return ", ".join(f"`{key}`" for key in keys)
