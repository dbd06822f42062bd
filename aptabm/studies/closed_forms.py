"""The closed forms that stand beside a run's metrics."""

from collections.abc import Mapping

from aptabm.arrays import Floats
from aptabm.results.statistics import Estimate
from aptabm.scenario.scenario import Scenario


def closed_forms(scenario: Scenario) -> tuple[Mapping[str, float | None], Mapping[str, Floats]]:
    """The long-run values of the fleet's metrics and of each device's, as far as they are known."""
    return {}, {}


def beside_theory(
    estimates: Mapping[str, Estimate], theory: Mapping[str, float | None]
) -> dict[str, Estimate]:
    return {
        name: estimate if estimate.mean is None else estimate._replace(theory=theory.get(name))
        for name, estimate in estimates.items()
    }
