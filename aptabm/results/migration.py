"""Names the values that results format 1 stored by position."""

from collections.abc import Sequence
from typing import Any

from numpy.lib.recfunctions import unstructured_to_structured

from aptabm.results.store import Tables

_METRICS = (
    *("attack_rate", "time_compromised", "data_at_risk", "time_offline", "defender_utility"),
    *("attacker_utility", "defender_benefit", "attacker_benefit", "dwell_time", "protection_level"),
)
_FIELDS = ("mean", "stderr", "ci_low", "ci_high", "theory")
_CODES = {
    "kind": ("script", "round", "scan", "end", "return", "launch", "breach", "hop"),
    "state": ("safe", "attacked", "held", "offline"),
}


def tables_from_format_1(kind: str, tables: Tables) -> Tables:
    if kind == "run":
        return {**tables, "codes": _CODES}
    old = {name: columns[""] for name, columns in tables.items()}  # arrays outside any table
    if kind == "sweep":
        points = {"replications": old["replications"]}
        return {"estimates": _by_metric(old["values"]), "points": points}
    if kind == "compare":
        return {
            "estimates": _by_metric(old["values"]),
            "differences": _by_metric(old["gaps"]),
            "rates": _named(("scan_rate", "launch_rate"), old["rates"]),
        }
    if kind == "plan":
        return {
            "devices": {"shares": old["shares"]},
            "curve": _named(("scans", "plan", "even"), old["curve_points"]),
            "speeds": _named(("plan", "even", "replanned"), old["speed_points"]),
        }
    if kind == "solve":
        return {"devices": {"game": old.pop("game_of")}, "marginals": old}
    return {}


def _by_metric(values: Any) -> dict[str, Any]:
    return _named(_METRICS, unstructured_to_structured(values, names=_FIELDS[: values.shape[2]]))


def _named(names: Sequence[str], rows: Any) -> dict[str, Any]:
    return dict(zip(names, rows.T, strict=True))
