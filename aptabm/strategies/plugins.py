"""Users' strategies: found by name among plugin files and entry points, and given parameters."""

import importlib.util
import inspect
import sys
from collections.abc import Mapping
from copy import deepcopy
from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from pathlib import Path
from typing import Any

from aptabm.errors import InputError, StrategyError, describe, near_match
from aptabm.scenario.scenario import Scenario
from aptabm.strategies.view import FleetView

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
        # Cached bytecode would miss an edit that keeps the size, within the same second.
        exec(compile(path.read_bytes(), spec.origin or path, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{path}: the plugin raised {describe(error)}.") from error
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
    """The class of that name, whatever its case and underscores; at best, one with the method."""
    wanted = _folded(name)
    classes = [cls for known, cls in _loaded.items() if _folded(known) == wanted]
    classes = classes or [_load(entry) for entry in _installed() if _folded(entry.name) == wanted]
    return max(classes, key=lambda cls: hasattr(cls, method), default=None)


def takes(strategy: Any, key: str) -> bool:
    """Whether this is a class that can be made with that parameter."""
    return key in _parameters(strategy)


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
        message = f"{getattr(strategy, '__name__', name)} has no method {method}(seen, draws)."
        raise scenario.error((*key_path, "strategy"), message)
    accepted = _parameters(strategy)
    if not any(each.kind is each.VAR_KEYWORD for each in accepted.values()):
        for key in parameters:
            if key not in accepted:
                cause = "takes no such parameter" if is_class else "is already made: pass its class"
                message = f"{name} {cause}.{near_match(key, accepted)}"
                raise scenario.error((*key_path, key), message)
    try:
        made = strategy(**parameters) if is_class else strategy
    except Exception as error:
        raise scenario.error(key_path, f"{name} could not be made: {error}") from error
    made = fresh_copy(made)
    if inspect.isfunction(getattr(type(made), "start", None)):
        try:
            made.start(FleetView(scenario.fleet))
        except (Exception, SystemExit) as error:
            raise StrategyError(f"{name}.start(fleet) raised {describe(error)}.") from error
    return made


def fresh_copy(strategy: Any) -> Any:
    """What one replication plays with, so that it starts as the user made it."""
    try:
        return deepcopy(strategy)
    except Exception as error:
        name = type(strategy).__name__
        raise InputError(f"{name} cannot be copied for each replication: {error}.") from error


def _parameters(strategy: Any) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(strategy).parameters if inspect.isclass(strategy) else {}


def _load(entry: EntryPoint) -> type:
    try:
        return entry.load()
    except Exception as error:
        message = f"The installed strategy {entry.name!r} ({entry.value}) failed to load"
        raise InputError(f"{message}: {error!r}") from error


@cache
def _installed() -> EntryPoints:
    return entry_points(group="aptabm.strategies")


def _folded(name: str) -> str:
    return name.replace("_", "").replace("-", "").casefold()
