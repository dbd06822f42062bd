"""Simulate cloud storage under advanced persistent threats."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aptabm.errors import AptabmError, InputError, StrategyError
from aptabm.version import __version__

if TYPE_CHECKING:
    from aptabm.engine.simpy.agents import Attacker, Defender, StorageDevice
    from aptabm.engine.simpy.model import BlottoModel, FleetModel
    from aptabm.io.plugins import load_plugin
    from aptabm.scenario.scenario import Scenario, load
    from aptabm.studies.compare.result import Comparison
    from aptabm.studies.compare.study import compare
    from aptabm.studies.conformance.check import check_strategy
    from aptabm.studies.fit.result import Fit
    from aptabm.studies.fit.study import fit
    from aptabm.studies.plan.result import Plan
    from aptabm.studies.plan.study import plan
    from aptabm.studies.precision import Precision
    from aptabm.studies.run.result import Result
    from aptabm.studies.run.simulation import Simulation
    from aptabm.studies.run.study import run
    from aptabm.studies.sensitivity.result import Sensitivity
    from aptabm.studies.sensitivity.study import sensitivity
    from aptabm.studies.solve.result import Solution
    from aptabm.studies.solve.study import solve
    from aptabm.studies.storage import load_result
    from aptabm.studies.sweep.result import Sweep
    from aptabm.studies.sweep.study import sweep
    from aptabm.studies.validate.result import Validation
    from aptabm.studies.validate.study import validate

# Each name loads on first use, so that `import aptabm` and `aptabm --help` are instant.
_HOMES = {
    "Attacker": "engine.simpy.agents",
    "BlottoModel": "engine.simpy.model",
    "Comparison": "studies.compare.result",
    "Defender": "engine.simpy.agents",
    "Fit": "studies.fit.result",
    "FleetModel": "engine.simpy.model",
    "Plan": "studies.plan.result",
    "Precision": "studies.precision",
    "Result": "studies.run.result",
    "Scenario": "scenario.scenario",
    "Sensitivity": "studies.sensitivity.result",
    "Simulation": "studies.run.simulation",
    "Solution": "studies.solve.result",
    "StorageDevice": "engine.simpy.agents",
    "Sweep": "studies.sweep.result",
    "Validation": "studies.validate.result",
    "compare": "studies.compare.study",
    "check_strategy": "studies.conformance.check",
    "fit": "studies.fit.study",
    "load": "scenario.scenario",
    "load_plugin": "io.plugins",
    "load_result": "studies.storage",
    "plan": "studies.plan.study",
    "run": "studies.run.study",
    "sensitivity": "studies.sensitivity.study",
    "solve": "studies.solve.study",
    "sweep": "studies.sweep.study",
    "validate": "studies.validate.study",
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
