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
    from aptabm.studies.precision import Precision
    from aptabm.studies.result import Result
    from aptabm.studies.run import run
    from aptabm.studies.simulation import BlottoModel, Simulation
    from aptabm.studies.storage import load_result
    from aptabm.studies.sweep import sweep
    from aptabm.studies.sweep_result import Sweep

# Each name loads on first use, so that `import aptabm` and `aptabm --help` are instant.
_HOMES = {
    "BlottoModel": "studies.simulation",
    "Comparison": "studies.comparison",
    "Precision": "studies.precision",
    "Result": "studies.result",
    "Scenario": "scenario.scenario",
    "Simulation": "studies.simulation",
    "Sweep": "studies.sweep_result",
    "compare": "studies.compare",
    "check_strategy": "studies.conformance",
    "load": "scenario.scenario",
    "load_plugin": "strategies.plugins",
    "load_result": "studies.storage",
    "run": "studies.run",
    "sweep": "studies.sweep",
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
