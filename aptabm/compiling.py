"""Compile with Numba, and keep the machine code for as long as the sources stay the same."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba

# Every file whose code or constants can end up inside a kernel.
_SOURCES = {
    "theory": ("compiling.py", "theory/blotto/*.py"),
    "simulation": (
        "compiling.py",
        "scenario/clock.py",
        "scenario/distributions.py",
        "scenario/parts.py",
        "scenario/fields.py",
        "rules/**/*.py",
        "engine/table.py",
        "engine/compiled/*.py",
        "strategies/timing/*.py",
    ),
}


def compiled(function: Callable[..., Any], variant: str = "", **options: Any) -> Any:
    """A cached kernel that releases the GIL. Each `variant` has a cache entry of its own."""
    # Numba watches only the file that defines a kernel, not those of the functions that it
    # calls. It names cache entries after __qualname__, so that carries a digest of them all.
    kernel = FunctionType(function.__code__, function.__globals__, argdefs=function.__defaults__)
    digest = _sources_digest("theory" if ".theory." in function.__module__ else "simulation")
    kernel.__qualname__ = f"{function.__name__}_{variant}_{digest}"
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        dispatcher: Any = numba.njit(cache=True, **options)(kernel)
    except RuntimeError:  # no folder is writable, so every process compiles for itself
        return numba.njit(**options)(kernel)
    save = dispatcher._cache.save_overload

    def save_if_there_is_room(*compilation: Any) -> None:
        with suppress(OSError):
            save(*compilation)

    dispatcher._cache.save_overload = save_if_there_is_room
    return dispatcher


@cache
def _sources_digest(side: str) -> str:
    package = Path(__file__).parent
    digest = hashlib.sha256()
    for pattern in _SOURCES[side]:
        for path in sorted(package.glob(pattern)):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
