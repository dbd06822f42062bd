"""Compile with Numba, and keep the machine code for as long as the sources stay the same."""

import gc
import pickle
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

import numba
from numba.core import caching, codegen, compiler
from numba.core.compiler_lock import global_compiler_lock

from aptabm.fingerprint import sources_digest

# Every file whose code or constants can end up inside a kernel.
_SOURCES = {
    "theory": ("compiling.py", "theory/blotto/*.py"),
    "simulation": (
        "compiling.py",
        "scenario/calendar.py",
        "scenario/clock.py",
        "scenario/distributions.py",
        "scenario/resolved.py",
        "scenario/fields.py",
        "rules/**/*.py",
        "engine/table.py",
        "engine/compiled/*.py",
        "strategies/timing/*.py",
        "strategies/own.py",
        "strategies/compiler/program.py",
    ),
}


def compiled(function: Callable[..., Any], variant: str = "", **options: Any) -> Any:
    """A cached kernel that releases the GIL. Each `variant` has a cache entry of its own."""
    # Numba watches only the file that defines a kernel, not those of the functions that it
    # calls. It names cache entries after __qualname__, so that carries a digest of them all.
    kernel = FunctionType(function.__code__, function.__globals__, argdefs=function.__defaults__)
    side = "theory" if ".theory." in function.__module__ else "simulation"
    kernel.__qualname__ = f"{function.__name__}_{variant}_{sources_digest(*_SOURCES[side])}"
    with dependable_numba():
        dispatcher: Any = numba.njit(
            **{"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
        )(kernel)
        with suppress(RuntimeError):  # no folder is writable, so every process compiles for itself
            dispatcher.enable_caching()
    dispatcher.compile = dependable_numba()(dispatcher.compile)
    return dispatcher


class PartCompiler(compiler.Compiler):
    """For a function that only kernels call.

    Numba would optimise it and turn it into machine code, and then again as part of each of its
    callers. Doing that just once, for the whole kernel, takes far less time.
    """

    def __init__(self, typing: Any, target: Any, _: Any, *more: Any) -> None:
        super().__init__(typing, target, _Part(target.codegen(), "part"), *more)


class _Part(codegen.JITCodeLibrary):
    # With no machine code, there is nowhere to put the environment that only Python calls need.
    codegen: Any = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@contextmanager
def dependable_numba() -> Iterator[None]:
    """In this block, Numba's new caches survive damage, and NUMBA_DISABLE_JIT does not hold.

    Kernels cannot run as Python. Outside the block, the variable still serves the user's own code.
    """
    changes = (
        (numba.config, "DISABLE_JIT", False),
        (caching, "IndexDataCacheFile", _CheckedCache),
        # Every pass would otherwise spell out a device's fields anew.
        (numba.types.Record, "__repr__", lambda record: record.name),
    )
    with global_compiler_lock, without_garbage_collection(), ExitStack() as undo:
        for owner, name, value in changes:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """For work that makes very many objects and frees few, as compiling does."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _CheckedCache(caching.IndexDataCacheFile):
    """A file with a checksum for each signature. One that is damaged is compiled again.

    Numba's own cache runs damaged machine code, and its index has no lock, so two processes can
    file different signatures under one number.
    """

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling can raise anything
            content = Path(self._file_of(key)).read_bytes()
            if sha256(content[32:]).digest() == content[:32]:
                stamp, stored_key, data = pickle.loads(content[32:])
                return data if (stamp, stored_key) == (self._source_stamp, key) else None
        return None

    def save(self, key: Any, data: Any) -> None:
        content = self._dump((self._source_stamp, key, data))
        with suppress(OSError), self._open_for_write(self._file_of(key)) as file:
            file.write(sha256(content).digest() + content)

    def _file_of(self, key: Any) -> str:
        name = sha256(repr((self._version, key)).encode()).hexdigest()[:12]
        return f"{self._index_path.removesuffix('.nbi')}.{name}.nbc"
