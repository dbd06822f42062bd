"""Users' strategies: found by name among plugin files and entry points, and given parameters."""

import importlib.util
import inspect
import sys
from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import Any

from aptabm.errors import InputError, near_match
from aptabm.scenario.scenario import Scenario

DECISION_METHODS = ("next_interval", "next_wait", "allocate")
_loaded: dict[str, type] = {}


def load_plugin(path: str | Path) -> list[str]:
    """Run a Python file, so that scenarios can name its strategy classes. Returns their names."""
    path = Path(path)
    spec = importlib.util.spec_from_file_location(f"aptabm_plugin_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"{path}: no such Python file.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise InputError(f"{path}: the plugin raised {type(error).__name__}: {error}") from error
    finally:
        # Classes of a module that cannot be imported are sent to workers whole, not by name.
        del sys.modules[spec.name]
    found = {
        name: member
        for name, member in inspect.getmembers(module, inspect.isclass)
        if any(hasattr(member, method) for method in DECISION_METHODS)
    }
    if not found:
        raise InputError(f"{path}: no class has any of the methods {', '.join(DECISION_METHODS)}.")
    _loaded.update(found)
    return list(found)


def names(method: str) -> list[str]:
    """The names worth suggesting for a strategy with this decision method."""
    return [name for name, cls in _loaded.items() if hasattr(cls, method)] + [*_installed().names]


def find(name: str, method: str) -> type | None:
    """The class of that name, whatever its case and underscores, if it has the method."""
    wanted = _folded(name)
    classes = [cls for known, cls in _loaded.items() if _folded(known) == wanted]
    classes = classes or [entry.load() for entry in _installed() if _folded(entry.name) == wanted]
    return next((cls for cls in classes if hasattr(cls, method)), None)


def takes(strategy: Any, key: str) -> bool:
    """Whether this is a class that can be made with that parameter."""
    return inspect.isclass(strategy) and key in inspect.signature(strategy).parameters


def instantiate(
    scenario: Scenario,
    key_path: tuple[str, ...],
    strategy: Any,
    parameters: Mapping[str, Any],
    method: str,
) -> Any:
    """The user's object: made from a class and the scenario's parameters, or passed as it is."""
    is_class = inspect.isclass(strategy)
    name = (strategy if is_class else type(strategy)).__name__
    if not callable(getattr(strategy, method, None)):
        raise scenario.error((*key_path, "strategy"), f"{name} has no {method}(seen, draws).")
    accepted = inspect.signature(strategy).parameters if is_class else {}
    if not any(each.kind is each.VAR_KEYWORD for each in accepted.values()):
        for key in parameters:
            if key not in accepted:
                cause = "takes no such parameter" if is_class else "is already made: pass its class"
                message = f"{name} {cause}.{near_match(key, accepted)}"
                raise scenario.error((*key_path, key), message)
    try:
        return strategy(**parameters) if is_class else strategy
    except Exception as error:
        raise scenario.error(key_path, f"{name} could not be made: {error}") from error


@cache
def _installed() -> EntryPoints:
    return entry_points(group="aptabm.strategies")


def _folded(name: str) -> str:
    return name.replace("_", "").replace("-", "").casefold()
