"""The glue that lets one plain function serve Python objects and compiled records alike."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from numba import from_dtype, types
from numba.extending import intrinsic, overload_method, register_jitable

from aptabm.compiling import compiled

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without reference counts, which would otherwise be
# updated at every use of an array. `_nrt` is private to Numba and is set here alone.
_CALLED = {"_nrt": False, "error_model": "numpy", "forceinline": False}
_INLINED = {**_CALLED, "forceinline": True}
_method_of: Any = partial(overload_method, jit_options=_INLINED, strict=False)  # type: ignore[call-arg]
_intrinsic: Any = intrinsic  # whose stub keeps the typing context, which callers do not pass


def rule(function: Function) -> Function:
    """Leave a function as it is for Python, and inline it wherever a kernel calls it."""
    return register_jitable(**_INLINED)(function)


def subroutine(function: Function) -> Function:
    """Like `rule`, for a long function that is not worth a copy at every call."""
    return register_jitable(**_CALLED)(function)


def kernel(function: Callable[..., Any], variant: str = "") -> Any:
    """Compile a function that Python calls with arrays."""
    return compiled(function, variant, **_CALLED)


def record_methods(dtype: Any, *functions: Callable[[Any], Any]) -> None:
    """Let kernels call each function as a method of the record that is its only argument."""

    def register(function: Callable[[Any], Any]) -> None:
        # On the exact type: on all records, it would lose to a search of their fields.
        _method_of(from_dtype(dtype), function.__name__)(lambda stream: function)

    for function in functions:
        register(function)


def decision_method(name: str) -> None:
    """Let kernels call `name(seen, draws)` on any NamedTuple that has such a method."""
    _method_of(types.BaseNamedTuple, name)(
        lambda self, seen, draws: getattr(self.instance_class, name, None)
    )


@_method_of(types.BaseNamedTuple, "extend")
def _extend(self: Any, event: Any) -> Any:
    return getattr(self.instance_class, "extend", None)


@_intrinsic
def keep_out_of_line(typing_context: Any) -> Any:
    """Stop the optimiser from copying the subroutine that calls this into its callers."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        builder.function.attributes.add("noinline")
        return context.get_dummy_value()

    return types.none(), generate


@_intrinsic
def floats_at(typing_context: Any, address: Any) -> Any:
    """The floats at an address. A record cannot hold an array, but it can hold that."""
    pointer = types.CPointer(types.float64)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return pointer(address), generate
