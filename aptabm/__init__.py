"""Simulate cloud storage under advanced persistent threats."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aptabm.errors import AptabmError, InputError, StrategyError
from aptabm.version import __version__

if TYPE_CHECKING:
    from aptabm.scenario.scenario import Scenario, load
    from aptabm.strategies.plugins import load_plugin
    from aptabm.studies.compare import compare
    from aptabm.studies.comparison import Comparison
    from aptabm.studies.conformance import check_strategy
    from aptabm.studies.plan import plan
    from aptabm.studies.plan_result import Plan
    from aptabm.studies.precision import Precision
    from aptabm.studies.result import Result
    from aptabm.studies.run import run
    from aptabm.studies.simulation import BlottoModel, Simulation
    from aptabm.studies.solve import Solution, solve
    from aptabm.studies.storage import load_result
    from aptabm.studies.sweep import sweep
    from aptabm.studies.sweep_result import Sweep
    from aptabm.studies.validate import validate
    from aptabm.studies.validation import Validation

# Each name loads on first use, so that `import aptabm` and `aptabm --help` are instant.
_HOMES = {
    "BlottoModel": "studies.simulation",
    "Comparison": "studies.comparison",
    "Plan": "studies.plan_result",
    "Precision": "studies.precision",
    "Result": "studies.result",
    "Scenario": "scenario.scenario",
    "Simulation": "studies.simulation",
    "Solution": "studies.solve",
    "Sweep": "studies.sweep_result",
    "Validation": "studies.validation",
    "compare": "studies.compare",
    "check_strategy": "studies.conformance",
    "load": "scenario.scenario",
    "load_plugin": "strategies.plugins",
    "load_result": "studies.storage",
    "plan": "studies.plan",
    "run": "studies.run",
    "solve": "studies.solve",
    "sweep": "studies.sweep",
    "validate": "studies.validate",
}
__all__ = ["AptabmError", "InputError", "StrategyError", "__version__"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "theory":
        return import_module("aptabm.theory")
    if name not in _HOMES:
        raise AttributeError(f"module 'aptabm' has no attribute {name!r}")
    return getattr(import_module(f"aptabm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
