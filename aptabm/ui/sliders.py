"""The sliders that suit a scenario, and the scenario that their values and closed links give."""

from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.scenario.resolved import Step
from aptabm.scenario.scenario import Scenario
from aptabm.scenario.syntax.notation import write_distribution
from aptabm.studies.idle import refuse_idle


class Slider(NamedTuple):
    title: str
    value: float  # as the scenario is written
    start: float
    end: float
    step: float


FACTORS = ("scan_interval", "hop_rate")  # their sliders hold the factor's logarithm to base 2


def sliders_for(scenario: Scenario) -> dict[str, Slider]:
    """The sliders that can change something in this scenario, by the keys that they set."""
    sliders = {}
    if not scenario.is_contest:
        if not scenario.fleet.scan_at.all():
            sliders["scan_interval"] = Slider("Scan interval", 0, -3, 3, 0.5)
        sliders["detection"] = Slider("Detection", scenario.fleet.detection.mean(), 0, 1, 0.01)
        if scenario.links.hop_rate.any():
            sliders["hop_rate"] = Slider("Hop rate", 0, -3, 3, 0.5)
        alpha = scenario.attacker.alpha
        sliders["attacker.alpha"] = Slider("The attacker's α", alpha, min(alpha, 0.05), 1, 0.01)
    if blotto := scenario.blotto:
        most = 2 * max(blotto.defender.cpus, blotto.attacker.cpus, 1)
        for side in ("defender", "attacker"):
            cpus = getattr(blotto, side).cpus
            sliders[f"blotto.{side}.cpus"] = Slider(f"The {side}'s CPUs", cpus, 0, most, 1)
    return {key: slider for key, slider in sliders.items() if _has_effect(scenario, key)}


def adjusted(written: Scenario, values: Mapping[str, float], closed: Set[int]) -> Scenario:
    """With these values of the sliders that have been moved, and these links closed."""
    keys = {key: value for key, value in values.items() if "." in key}
    scenario, fleet = written.with_settings(keys), written.fleet
    if "detection" in values:
        chances = dict.fromkeys(fleet.id, values["detection"])
        scenario = _with_field(scenario, "detection", chances)
    if "scan_interval" in values:
        factor, rows = 2 ** values["scan_interval"], np.flatnonzero(fleet.scan_at == 0).tolist()
        scaled = (_scaled(write_distribution(fleet.scan_interval[row]), factor) for row in rows)
        intervals = dict(zip(fleet.id[rows], scaled, strict=True))
        scenario = _with_field(scenario, "scan_interval", intervals)
    rates = hop_rates(written, values, closed)
    if "hop_rate" in values and "network.hop_rate" in written.written:
        distinct, counts = np.unique(hop_rates(written, values, set()), return_counts=True)
        scenario = scenario.with_settings({"network.hop_rate": float(distinct[counts.argmax()])})
    # The network stays as it was written, with whatever its file says of the devices.
    ends = fleet.id[np.column_stack([written.links.source, written.links.target])]
    steps: dict[float, list[Any]] = {}
    for link in np.flatnonzero(rates != scenario.links.hop_rate):
        steps.setdefault(float(rates[link]), []).append(ends[link].tolist())
    first = [{"at": 0, "links": links, "set": {"hop_rate": rate}} for rate, links in steps.items()]
    return scenario.replace(script=[*first, *written.written_script]) if first else scenario


def hop_rates(
    written: Scenario, values: Mapping[str, float], closed: Set[int], steps: Iterable[Step] = ()
) -> Floats:
    """Each link's rate after these steps of the script."""
    rates = written.links.hop_rate * 2.0 ** values.get("hop_rate", 0)
    for step in steps:
        if step.links is not None:
            rates[step.links] = step.hop_rate
    rates[list(closed)] = 0
    return rates


def _has_effect(scenario: Scenario, key: str) -> bool:
    with suppress(InputError):
        refuse_idle([scenario], [key])
        return True
    return False


def _with_field(scenario: Scenario, field: str, by_id: Mapping[str, Any]) -> Scenario:
    """Set a field of each device: under `defaults` if that is enough, or else in `overrides`."""
    first = next(iter(by_id.values()))
    if all(value == first for value in by_id.values()):
        by_default = scenario.with_settings({f"defaults.{field}": first})
        column = getattr(by_default.fleet, field)
        is_alike = all(column[row] == column[0] for row in range(len(column)))
        if is_alike and f"defaults.{field}" not in by_default.overridden:
            return by_default
    overrides = {
        name: {key: value for key, value in fields.items() if key != field}
        for name, fields in scenario.overrides.items()
    }
    for device, value in by_id.items():
        overrides.setdefault(device, {})[field] = value
    return scenario.replace(overrides={name: each for name, each in overrides.items() if each})


def _scaled(written: Any, factor: float) -> Any:
    """A distribution of times, stretched."""
    if isinstance(written, dict):
        kept = ("shape", "sigma", "probs")
        return {key: v if key in kept else _scaled(v, factor) for key, v in written.items()}
    if isinstance(written, list):
        return [_scaled(time, factor) for time in written]
    return written if written == "never" else written * factor
