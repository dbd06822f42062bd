"""Users' strategies: found by name among plugin files and entry points."""

import atexit
import gc
import importlib.util
import inspect
import sys
from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from pathlib import Path

from aptabm.errors import InputError, describe

DECISION_METHODS = ("next_interval", "next_wait", "allocate")
_loaded: dict[str, type] = {}


def load_plugin(path: str | Path) -> list[str]:
    """Run a Python file, so that scenarios can name its strategy classes, and return their names.

    Args:
        path: A file with classes that have `next_interval`, `next_wait` or `allocate`.

    Example:
        After `load_plugin("backoff.py")`, a scenario can have `defender: Backoff`.
    """
    path = Path(path)
    spec = importlib.util.spec_from_file_location(f"aptabm_plugin_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"{path}: no such Python file.")
    _collect_at_exit()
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


def _load(entry: EntryPoint) -> type:
    _collect_at_exit()
    try:
        return entry.load()
    except Exception as error:
        message = f"The installed strategy {entry.name!r} ({entry.value}) failed to load"
        raise InputError(f"{message}: {error!r}") from error


def _collect_at_exit() -> None:
    """Commands skip the last garbage collection, but it flushes files that a user left open."""
    atexit.unregister(gc.freeze)


@cache
def _installed() -> EntryPoints:
    return entry_points(group="aptabm.strategies")


def _folded(name: str) -> str:
    return name.replace("_", "").replace("-", "").casefold()
