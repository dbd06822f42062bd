"""How a scenario differs from the timing game that `solve` knows."""

from aptabm.errors import KeyPath, shown
from aptabm.scenario.scenario import Scenario

# Any key that is not listed here counts as set aside, so that a new one cannot be dropped silently.
_GAME = {"attack_duration", "max_interval", "interval_gain", "attack_cost", "data", "time_unit"}
_LAYOUT = {"name", "devices", "defaults", "types", "overrides", "network", "blotto"}
_SIMULATION = {"seed", "replications", "horizon", "warmup"}
_MOVES = {"scan_interval", "attack_wait", "defender", "attacker"}


def obstacle(scenario: Scenario) -> tuple[KeyPath, str] | None:
    """The key that makes the timing game no model of this scenario at all, and why."""
    fleet, sees = scenario.fleet, scenario.attacker.sees
    if sees in ("nothing", "last_scan"):
        return ("attacker", "sees"), (
            f"`solve` has no equilibrium for FlipIt (`sees: {sees}`): in its game the attacker "
            "sees every scan. Use `run`, `sweep` or `compare`."
        )
    for price, cost in ("scan_price", "interval_gain"), ("launch_price", "attack_cost"):
        if (free := (getattr(fleet, price) > 0) & (getattr(fleet, cost) == 0)).any():
            return (), (
                f"`solve` has no equilibrium for FlipIt's `{price}`, and would take the moves on "
                f"{shown(fleet.id[free.argmax()])} to be free. Its game charges `{cost}`."
            )
    return None


def set_aside(scenario: Scenario) -> list[str]:
    """The written keys that would change the game, and that it leaves out."""
    fleet = scenario.fleet
    matters = {
        "detection": (fleet.detection < 1).any(),
        "early_detection": (fleet.early_detection < 1).any(),
        "scan_downtime": fleet.scan_downtime.any(),
        "restore_downtime": fleet.restore_downtime.any(),
        "scan_price": fleet.scan_price.any(),
        "launch_price": fleet.launch_price.any(),
        "hop_rate": scenario.habits.linked.any(),
        "script": bool(scenario.script),
        "attacker.sees": scenario.attacker.sees not in (None, "every_scan"),
    }
    known = _GAME | _LAYOUT | _SIMULATION | _MOVES
    written = scenario.written | {"hop_rate"}  # the network's own is written `network.hop_rate`
    return sorted(key for key in written if matters.get(key, key.partition(".")[0] not in known))


def replaced_moves(scenario: Scenario) -> list[str]:
    """The written keys that say how a side plays, where that is not by the equilibrium."""
    keys: list[str] = [key for key in ("scan_interval", "attack_wait") if key in scenario.written]
    for side in "defender", "attacker":
        player = getattr(scenario, side)
        own = ["phase", *player.parameters, *["strategy"] * (not player.traits.equilibrium)]
        keys += [f"{side}.{key}" for key in own if f"{side}.{key}" in scenario.written]
    return keys
