"""The closed forms that stand beside a run's metrics."""

from collections.abc import Mapping

from aptabm.arrays import Floats
from aptabm.results.accumulator import Accumulator
from aptabm.results.statistics import Estimate
from aptabm.scenario.scenario import Scenario
from aptabm.theory.predict import predict


def closed_forms(scenario: Scenario) -> tuple[Mapping[str, float | None], Mapping[str, Floats]]:
    """The long-run values of the fleet's metrics and of each device's, as far as they are known."""
    split = None
    if scenario.blotto:
        from aptabm.studies.steady_rounds import expected_protection, fixed_split

        if scenario.blotto.mode == "contest":
            return _contest(scenario, expected_protection(scenario)), {}
        split = fixed_split(scenario)
    prediction = predict(scenario, split)
    return prediction.fleet, prediction.devices


def beside_theory(
    estimates: Mapping[str, Estimate], theory: Mapping[str, float | None]
) -> dict[str, Estimate]:
    return {
        name: estimate if estimate.mean is None else estimate._replace(theory=theory.get(name))
        for name, estimate in estimates.items()
    }


def theory_for(run: Accumulator) -> Mapping[str, float | None]:
    """The fleet's closed forms, unless a user's code acted on the run."""
    return {} if run.is_steered else closed_forms(run.scenario)[0]


def _contest(scenario: Scenario, protection: float | None) -> dict[str, float]:
    if protection is None:
        return {}
    utility = protection * float(scenario.fleet.data.sum())
    return {
        "protection_level": protection,
        "data_at_risk": (1 - protection) / 2,
        "defender_utility": utility,
        "attacker_utility": 0.0 - utility,
    }
