"""Operators and functions of scalars. Python itself is asked what type each result has."""

import math
import operator as op
from functools import partial, reduce
from itertools import product
from types import NoneType
from typing import Any

import numpy as np

from aptabm.strategies.compiler.values import (
    FALSE,
    FLOATS,
    INTS,
    LARGEST_INT,
    NONE,
    NUMBERS,
    TRUE,
    Refusal,
    Value,
    scalar,
)
from aptabm.strategies.compiler.writer import Writer

# CPython takes these from the C library, as Numba does. NumPy has its own, which round otherwise.
_LIBM = "exp expm1 log log1p log2 log10 sqrt sin cos tan atan tanh erf erfc"
_MAY_FAIL: dict[Any, str] = {
    **{getattr(math, name): f"math.{name}({{}})" for name in _LIBM.split()},
    **dict.fromkeys((op.pow, pow, math.pow), "{} ** {}"),
    np.sqrt: "math.sqrt({})",
}
_DIVISIONS: dict[Any, str] = {op.truediv: "{} / {}", op.floordiv: "{} // {}", op.mod: "{} % {}"}
_MAY_GROW: dict[Any, str] = {op.add: "{} + {}", op.sub: "{} - {}", op.mul: "{} * {}"}
_ROUNDINGS: dict[Any, str] = {
    **dict.fromkeys((int, math.trunc, np.int64), "np.trunc({})"),
    **dict.fromkeys((math.floor, np.floor), "np.floor({})"),
    **dict.fromkeys((math.ceil, np.ceil), "np.ceil({})"),
    round: "np.rint({})",
}
_SAFE: dict[Any, str] = {
    **dict.fromkeys((op.pos, float, np.float64), "{}"),
    **dict.fromkeys((abs, math.fabs, np.abs), "abs({})"),
    **dict.fromkeys((math.isnan, np.isnan), "1.0 * math.isnan({})"),
    **dict.fromkeys((math.isinf, np.isinf), "1.0 * math.isinf({})"),
    **dict.fromkeys((math.isfinite, np.isfinite), "1.0 * math.isfinite({})"),
    op.neg: "-({})",
    op.lt: "1.0 * ({} < {})",
    op.le: "1.0 * ({} <= {})",
    op.gt: "1.0 * ({} > {})",
    op.ge: "1.0 * ({} >= {})",
    op.and_: "float(int({}) & int({}))",
    op.or_: "float(int({}) | int({}))",
    op.xor: "float(int({}) ^ int({}))",
    np.minimum: "np.minimum({}, {})",
    np.maximum: "np.maximum({}, {})",
}
_CODE = _MAY_FAIL | _DIVISIONS | _MAY_GROW | _ROUNDINGS | _SAFE


def number(writer: Writer, value: Value) -> Value:
    """The value, with a check that it is a number."""
    if value.kind != "scalar" or str in value.types:
        what = "text" if value.kind == "scalar" else f"a whole {value.kind}"
        raise Refusal(f"a number is needed here, not {what}")
    if NoneType in value.types:
        writer.stop_if(f"{value} == {NONE}", "None is used as a number")
    return scalar(value.code, value.types - {NoneType}, value.known)


def apply(function: Any, writer: Writer, *values: Value) -> Value:
    """Write a function of `_CODE`, with the checks that its group needs."""
    if len(values) != _CODE[function].count("{}"):
        raise Refusal(f"{function.__name__} does not compile with these arguments")
    values = tuple(number(writer, value) for value in values)
    types = _result_types(function, values)
    is_power = function in (op.pow, pow)
    if function in _DIVISIONS:
        writer.stop_if(f"{values[1]} == 0", "division by zero")
    if is_power and np.int64 in types:
        writer.stop_if(f"{values[1]} < 0", "NumPy's whole numbers have no negative powers")
    result = writer.let(_CODE[function].format(*values), types | {float} if is_power else types)
    if function in _MAY_FAIL:
        finite = " & ".join(f"math.isfinite({value})" for value in values)
        failed = f"math.isnan({result}) | (math.isinf({result}) & {finite})"
        writer.stop_if(failed, f"{function.__name__} has no finite, real result")
    if types & INTS and (is_power or function in _MAY_GROW or function in _ROUNDINGS):
        too_large = f"(not abs({result}) < {LARGEST_INT})"
        if types & FLOATS:  # then an operand that is already so large must be a float
            too_large += "".join(f" & (abs({value}) < {LARGEST_INT})" for value in values)
        writer.stop_if(too_large, "a whole number is not finite, or passes 2**53")
    return result


def equals(function: Any, writer: Writer, left: Value, right: Value) -> Value:
    types = left.types | right.types
    if {left.kind, right.kind} != {"scalar"} or (str in types and types & NUMBERS):
        raise Refusal("only numbers can be compared with numbers, and texts with texts")
    sign = "==" if function is op.eq else "!="
    return writer.flag(f"{left} {sign} {right}", _result_types(function, (left, right)))


def is_none(is_wanted: bool, writer: Writer, left: Value, right: Value) -> Value:
    if right.types != {NoneType}:
        raise Refusal("`is` compiles only as `is None` or `is not None`")
    if NoneType in left.types and len(left.types) > 1:
        return writer.flag(f"{left} {'==' if is_wanted else '!='} {NONE}")
    return TRUE if (NoneType in left.types) == is_wanted else FALSE


def extreme(sign: str, writer: Writer, *values: Value) -> Value:
    """Python's `min` or `max`: the first stays unless another beats it, also where one is NaN."""

    def better(best: Value, other: Value) -> Value:
        return writer.let(f"{other} if {other} {sign} {best} else {best}", best.types | other.types)

    return reduce(better, [number(writer, value) for value in values])


def _result_types(function: Any, values: tuple[Value, ...]) -> set[type]:
    found = set()
    for types in product(*(value.types for value in values)):
        try:
            result = type(function(*(None if kind is NoneType else kind(1) for kind in types)))
        except TypeError:
            result = NoneType
        # NumPy adds truth values as `or`, and has a power of its own for mixed types.
        is_odd = result is np.bool_ and function in _MAY_GROW
        is_odd |= result is np.float64 and function in (op.pow, pow) and np.float64 not in types
        if is_odd or result not in NUMBERS:
            names = " and ".join(sorted(kind.__name__ for kind in types))
            raise Refusal(
                f"{function.__name__} of {names} does not compile. Convert with int() or float()"
            )
        found.add(result)
    return found


FUNCTIONS: dict[Any, Any] = {
    **{function: partial(apply, function) for function in _CODE},
    op.eq: partial(equals, op.eq),
    op.ne: partial(equals, op.ne),
    op.is_: partial(is_none, True),
    op.is_not: partial(is_none, False),
    min: partial(extreme, "<"),
    max: partial(extreme, ">"),
}
