"""The glue that lets one plain function serve Python objects and compiled records alike."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.extending import overload_method, register_jitable

from aptabm.compiling import compiled

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without reference counts, which would otherwise be
# updated at every use of an array. `_nrt` is private to Numba and is set here alone.
_CALLED = {"_nrt": False, "error_model": "numpy"}
_INLINED = {**_CALLED, "forceinline": True}


def rule(function: Function) -> Function:
    """Leave a function as it is for Python, and inline it wherever a kernel calls it."""
    return register_jitable(**_INLINED)(function)


def subroutine(function: Function) -> Function:
    """Like `rule`, for a long function that is not worth a copy at every call."""
    return register_jitable(**_CALLED)(function)


def kernel(function: Callable[..., Any], variant: str = "") -> Any:
    """Compile a function that Python calls with arrays."""
    return compiled(function, variant, **_CALLED)


def record_method(function: Function) -> Function:
    """Let kernels call a function as a method of the record that is its only argument."""
    overload_method(types.Record, function.__name__, jit_options=_INLINED, strict=False)(
        lambda stream: function
    )
    return function


def decision_method(name: str) -> None:
    """Let kernels call `name(seen, draws)` on any NamedTuple that has such a method."""
    overload_method(types.BaseNamedTuple, name, jit_options=_INLINED, strict=False)(
        lambda self, seen, draws: getattr(self.instance_class, name, None)
    )


@overload_method(types.BaseNamedTuple, "append", jit_options=_INLINED, strict=False)
def _append(self: Any, event: Any) -> Any:
    return getattr(self.instance_class, "append", None)
