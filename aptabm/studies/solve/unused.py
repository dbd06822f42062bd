"""The keys that it would be pointless to set for `solve`."""

from collections.abc import Collection

from aptabm.errors import InputError
from aptabm.scenario.scenario import Scenario
from aptabm.studies.idle import refuse_idle
from aptabm.studies.solve.scope import is_flipit

_PRICES = {"scan_price", "launch_price"}
_LEFT_OUT = {"attack_wait", "detection", "early_detection", "scan_downtime", "restore_downtime"}
_LEFT_OUT |= {"hop_rate", "directed"}


def refuse_unused(scenario: Scenario, keys: Collection[str]) -> None:
    """Refuse to set a key that plays no part in this scenario's games."""
    mode = scenario.blotto.mode if scenario.blotto else None
    for key in keys:
        if _is_unused(key, mode == "race", bool(is_flipit(scenario).any())):
            raise InputError(f"`{key}` can change nothing in an equilibrium; `run` uses it.")
    if mode == "contest":
        refuse_idle([scenario], (key for key in keys if key != "blotto.time_limit"))


def _is_unused(key: str, is_race: bool, has_flipit: bool) -> bool:
    head, *rest = key.split(".")
    if head == "blotto":
        return len(rest) > 1 and rest[1] != "cpus"
    if head in ("seed", "replications") or not (has_flipit or _PRICES.isdisjoint(rest)):
        return True
    if is_race:  # its payoffs are the closed forms of a whole run
        return False
    if head in ("defender", "attacker"):
        return bool(rest) and rest[0] not in ("alpha", "weighting", "grid", "sees")
    return head in ("horizon", "warmup", "script") or not _LEFT_OUT.isdisjoint(rest)
