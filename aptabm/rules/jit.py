"""The glue that lets one plain function serve Python objects and compiled records alike."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar

from llvmlite import ir
from numba import extending, types
from numba.extending import overload, overload_method, register_jitable

from aptabm.compiling import PartCompiler, compiled

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without reference counts, which would otherwise be
# updated at every use of an array. `_nrt` is private to Numba and is set here alone.
_KERNEL = {"_nrt": False, "error_model": "numpy", "forceinline": False}
_CALLED = {**_KERNEL, "pipeline_class": PartCompiler, "no_cfunc_wrapper": True}
_INLINED: Any = {**_CALLED, "forceinline": True}
_method_of: Any = partial(overload_method, jit_options=_INLINED, strict=False)  # type: ignore[call-arg]
intrinsic: Any = extending.intrinsic  # whose stub keeps the typing context, which no caller passes


def rule(function: Function) -> Function:
    """Leave a function as it is for Python, and inline it wherever a kernel calls it."""
    return register_jitable(**_INLINED)(function)


def subroutine(function: Function) -> Function:
    """Like `rule`, for a long function that is not worth a copy at every call."""
    return register_jitable(**_CALLED)(function)


def kernel(function: Callable[..., Any], variant: str = "") -> Any:
    """Compile a function that Python calls with arrays."""
    return compiled(function, variant, **_KERNEL)


def compiled_form_of(original: Callable[..., Any]) -> Callable[[Function], Function]:
    """Have kernels run the decorated function where the rules call `original`."""

    def register(function: Function) -> Function:
        overload(original, jit_options=_INLINED, strict=False)(wraps(function)(lambda *_: function))
        return function

    return register


def tuple_method(name: str, arguments: int) -> None:
    """Let kernels call the method of this name on any NamedTuple that has one."""

    def find(self: Any) -> Any:
        return getattr(self.instance_class, name, None)

    # Numba wants a finder with as many parameters as the method.
    finder = (find, lambda self, _: find(self), lambda self, _, __: find(self))[arguments]
    _method_of(types.BaseNamedTuple, name)(finder)


@intrinsic
def keep_out_of_line(typing_context: Any) -> Any:
    """Stop the optimiser from copying the subroutine that calls this into its callers."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        builder.function.attributes.add("noinline")
        return context.get_dummy_value()

    return types.none(), generate


def rarely() -> None:
    """Mark a branch as unusual. Kernels then bet against it, and do not wait for its test."""


@overload(rarely, jit_options=_INLINED)
def _rarely() -> Any:
    return lambda: _cold_marker()


@intrinsic
def _cold_marker(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, *_: Any) -> Any:
        signature = ir.FunctionType(ir.VoidType(), [])
        marker = builder.module.declare_intrinsic("llvm.sideeffect", fnty=signature)
        builder.call(marker, []).attributes.update(["cold"])  # `add` knows too few attributes
        return context.get_dummy_value()

    return types.none(), generate


@intrinsic
def prefetch(typing_context: Any, record: Any) -> Any:
    """Have the processor bring a record into its cache, without waiting for it."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        fetch = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=signature)
        start = builder.bitcast(arguments[0], byte)
        for offset in range(0, record.size + 63, 64):  # to write, into every cache, as data
            builder.call(fetch, [builder.gep(start, [word(offset)]), word(1), word(3), word(1)])
        return context.get_dummy_value()

    return types.none(record), generate


@intrinsic
def floats_at(typing_context: Any, address: Any) -> Any:
    """The floats at an address. A record cannot hold an array, but it can hold that."""
    pointer = types.CPointer(types.float64)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return pointer(address), generate
