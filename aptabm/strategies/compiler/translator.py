"""Follows a method's control flow, and writes it out with every call inlined.

It reads Numba's untyped form of the live functions, never their source text, which may be
missing or out of date.
"""

import dis
import inspect
import math
import operator as op
import sysconfig
from collections import Counter, namedtuple
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba.core import ir
from numba.core.compiler import run_frontend

from aptabm.strategies.compiler import arithmetic, containers, library
from aptabm.strategies.compiler.storage import MISSING, Storage
from aptabm.strategies.compiler.values import (
    ABSENT,
    CONFLICT,
    FALSE,
    SCALARS,
    TRUE,
    UNREACHED,
    Refusal,
    Value,
    assignments,
    merge,
)

Variables = dict[str, Value]

_MAX_LAPS = 10**8  # of all the loops in one decision
_END = -1  # the label that `return` jumps to
_FUNCTIONS = arithmetic.FUNCTIONS | containers.FUNCTIONS
_LIBRARIES = (str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib")))
_FIELD = type(namedtuple("Pair", "first").first)  # type: ignore[attr-defined]
_PLAIN = (FunctionType, staticmethod, classmethod, MemberDescriptorType, _FIELD)
_REFUSED = {
    "changing a global": ("STORE_GLOBAL", "DELETE_GLOBAL"),
    "changing an enclosing function's variable": ("STORE_DEREF", "DELETE_DEREF"),
    "`del` of a name": ("DELETE_FAST", "DELETE_ATTR"),
    "`import` inside a function": ("IMPORT_NAME",),
    "a comprehension, generator or inner function": (
        *("MAKE_FUNCTION", "LOAD_FAST_AND_CLEAR", "YIELD_VALUE"),
    ),
    "`try` or `with`": ("PUSH_EXC_INFO",),
    "a slice": ("BUILD_SLICE", "BINARY_SLICE", "STORE_SLICE"),
    "`*` before an argument or a name": ("CALL_FUNCTION_EX", "UNPACK_EX"),
    "`super()`": ("LOAD_SUPER_ATTR",),
}


class Given(NamedTuple):
    """Something that the engine provides: a function, or an object's attributes by name."""

    write: Any  # takes the translator and any arguments, and returns a Value


class Block(NamedTuple):
    lines: list[str]
    condition: Value
    exits: list[tuple[int, Variables]]  # two if it branches on the condition; none if it raises


class Translator(containers.Writer):
    def __init__(self, method: str, storage: Storage) -> None:
        super().__init__(method, storage)
        self._calls: list[Any] = []

    def call(
        self, callee: Value, *values: Value, on_return: Any = None, named: Any = None
    ) -> Value:
        function, values, named = callee.known, (*callee.items, *values), named or {}
        if callee.kind != "object":
            raise Refusal(f"a {callee.kind} cannot be called")
        name = getattr(function, "__name__", type(function).__name__)
        if isinstance(function, Hashable) and not isinstance(function, Given):
            for count in (len(values), None):
                function = library.RESTATED.get((function, count), function)
            function = Given(_FUNCTIONS[function]) if function in _FUNCTIONS else function
        if isinstance(function, Given):
            _bind(function.write, name, (self, *values), named)
            return function.write(self, *values, **named)
        if not isinstance(function, FunctionType):
            has_twin = (
                function is getattr(np, name, None) and getattr(math, name, None) in _FUNCTIONS
            )
            raise Refusal(f"{name}() does not compile" + f". Use math.{name}" * has_twin)
        if function.__code__ in self._calls:
            raise Refusal(f"{name}() calls itself")
        bound = _bind(function, name, values, named)
        bound.apply_defaults()
        arguments = {
            key: value if isinstance(value, Value) else self.constant(value)
            for key, value in bound.arguments.items()
        }
        path, lines, location = self.next_place(), self.lines, self.location
        self._calls.append(function.__code__)
        result, body = self._inline(self._read(function), path, arguments, on_return)
        self._calls.pop()
        self.place, self.lines = path, lines + body
        self.location = location if self._calls else self.location
        return result

    def attribute(self, owner: Value, name: str) -> Value:
        thing = owner.known
        if owner.kind in ("array", "dict"):
            kind = type(thing.source)
            if kind is np.ndarray and name == "shape":
                return Value("tuple", None, owner.items[1:])
            if name == "default_factory" and hasattr(kind, name):
                return self.constant(thing.source.default_factory)
            if callable(getattr(kind, name, None)):
                return Value("object", getattr(kind, name), (owner,))
        if owner.kind != "object" or owner.items:
            raise Refusal(f"`.{name}` does not compile here")
        if isinstance(thing, Given):
            if not isinstance(thing.write, dict) or name not in thing.write:
                raise Refusal(f"there is no `.{name}`")
            return thing.write[name](self)
        found = inspect.getattr_static(thing, name, None)
        if type(found) is property and not isinstance(thing, type):
            return self.call(Value("object", found.fget), owner)
        value = _plain_attribute(thing, name)
        if value is MISSING or type(value) in SCALARS:
            table = self.storage.attribute(thing, name, value)
            if value is MISSING and not table.is_own:
                raise Refusal(f"there is no `.{name}`")
            if value is MISSING or table.is_written:
                absent = f"`.{name}` is not set" if value is MISSING else ""
                return self.read(table, f"data[{table.slot}]", absent)
        return self.constant(value)

    def _set_attribute(self, owner: Value, name: str, value: Value) -> None:
        thing = owner.known
        if owner.kind != "object" or isinstance(type(thing).__setattr__, FunctionType):
            raise Refusal(f"`.{name}` cannot be set")
        found = inspect.getattr_static(thing, name, None)
        if not isinstance(found, MemberDescriptorType) and not hasattr(thing, "__dict__"):
            raise Refusal(f"`.{name}` cannot be set")
        table = self.storage.attribute(thing, name, _plain_attribute(thing, name))
        self.write(table, f"data[{table.slot}]", value)

    def _read(self, function: Any) -> Any:
        code = function.__code__
        self._locate(code.co_firstlineno)
        if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
            raise Refusal(f"{code.co_name}() takes `*` arguments, which do not compile")
        for instruction in dis.get_instructions(code):
            for what, names in _REFUSED.items():
                if instruction.opname in names:
                    self._locate(getattr(instruction.positions, "lineno", None))
                    raise Refusal(f"{what} does not compile")
        try:  # a bare copy, for Numba would follow `__wrapped__`
            return run_frontend(
                FunctionType(code, function.__globals__, closure=function.__closure__)
            )
        except Exception as error:
            raise Refusal(f"{code.co_name}() uses syntax that does not compile") from error

    def _locate(self, line: int | None) -> None:
        """Keep to the user's own line while in a library."""
        file = self._calls[-1].co_filename
        if line and (file == self._calls[0].co_filename or not file.startswith(_LIBRARIES)):
            self.location = f"{Path(file).name}, line {line}"

    def _inline(
        self, function: Any, path: Any, arguments: Variables, on_return: Any
    ) -> tuple[Value, list[str]]:
        """Translate blocks until what is known at their starts stops growing."""
        targets = {label: each.terminator.get_targets() for label, each in function.blocks.items()}
        order = [*reversed([*_postorder(targets, min(targets), set())]), _END]
        live = function.variable_lifetime.livemap | {_END: {"return"}}
        ways_in = Counter(label for labels in targets.values() for label in labels)
        starts: dict[int, Variables] = {order[0]: {}}
        blocks: dict[int, Block] = {}
        waiting = {order[0]}
        while waiting := waiting - {_END}:
            waiting.remove(label := min(waiting, key=order.index))
            statements, variables = function.blocks[label].body, dict(starts[label])
            blocks[label] = self._block(statements, (*path, label), variables, arguments, on_return)
            for target, variables in blocks[label].exits:
                start = {name: variables.get(name, CONFLICT) for name in sorted(live[target])}
                before = starts.get(target)
                if before is not None and ways_in[target] != 1:
                    for name, value in start.items():
                        key = (*path, target, name)
                        start[name] = merge((before[name], value), self._merged_name, *key)
                if before is None or _outline(before) != _outline(start):
                    waiting.add(target)
                starts[target] = start

        joins = [label for label in order if label in blocks and ways_in[label] > 1]
        for label in (*joins, _END):
            codes = (leaf[1] for leaf in _outline(starts.get(label, {})))
            self.carried |= {code for code in codes if code.startswith("v")}
        numbers = {label: number for number, label in enumerate([_END, *joins])}
        at = self.name(*path, "at")

        def written(label: int) -> Iterator[str]:
            lines, condition, exits = blocks[label]
            yield from lines
            for heading, (target, variables) in zip(("if {}:", "else:"), exits, strict=False):
                body = [*(written(target) if target not in numbers else jump(target, variables))]
                yield from _under(heading.format(condition), body) if len(exits) > 1 else body

        def jump(target: int, variables: Variables) -> Iterator[str]:
            pairs = [
                pair
                for name, value in starts[target].items()
                for pair in assignments(value, variables.get(name, CONFLICT))
            ]
            if pairs:
                yield " = ".join(", ".join(side) for side in zip(*pairs, strict=True))
            if joins:
                yield f"{at} = {numbers[target]}"

        lines = [line for j in joins for line in _under(f"if {at} == {numbers[j]}:", [*written(j)])]
        edges = ((label, target) for label, block in blocks.items() for target, _ in block.exits)
        if heads := [to for start, to in edges if order.index(to) <= order.index(start)]:
            self._locate(function.blocks[heads[0]].loc.line)
            endless = self.fault(f"a loop goes round over {_MAX_LAPS:,} times")
            lines = _under(
                f"while {at}:", ["laps += 1", f"if laps > {_MAX_LAPS}: {endless}", *lines]
            )
        result = starts[_END]["return"] if _END in starts else UNREACHED
        return result, [*written(order[0]), *lines]

    def _merged_name(self, _: list[str], *key: Any) -> str:
        return self.name(*key)

    def _block(
        self, statements: Any, path: Any, variables: Variables, arguments: Variables, on_return: Any
    ) -> Block:
        self.lines, last = [], statements[-1]
        if isinstance(last, ir.Raise | ir.StaticRaise):  # nothing can catch it, so it ends the run
            self._locate(last.loc.line)
            return Block([self.fault("an exception is raised")], TRUE, [])

        def load(variable: Any) -> Value:
            value = variables.get(variable.name, CONFLICT)
            if value.kind == "conflict":
                name = variable.unversioned_name
                what = "this value" if name.startswith("$") else f"`{name}`"
                raise Refusal(f"{what} may be unset here, or differs in kind from path to path")
            return value

        for count, statement in enumerate(statements):
            self.place = (*path, count, 0)
            self._locate(statement.loc.line)
            match statement:
                case ir.Assign(target=target, value=ir.Arg(name=name)):
                    variables[target.name] = arguments[name]
                case ir.Assign(target=target, value=expression):
                    value = variables[target.name] = self._evaluate(expression, load)
                    if value.kind in containers.LOOPS and not target.is_temp:
                        raise Refusal(f"{value.kind}() compiles only at the head of a `for`")
                case ir.SetItem(target=whole, index=index, value=value):
                    containers.set_item(self, load(whole), load(index), load(value))
                case ir.DelItem(target=whole, index=key):
                    containers.get_item(self, load(whole), load(key))
                    containers.mark(ABSENT, self, load(whole), load(key))
                case ir.SetAttr(target=owner, attr=name, value=value):
                    self._set_attribute(load(owner), name, load(value))
                case ir.Return(value=value):
                    result = on_return(self, load(value)) if on_return else load(value)
                    return Block(self.lines, TRUE, [(_END, {"return": result})])
                case ir.Jump(target=target):
                    return Block(self.lines, TRUE, [(target, variables)])
                case ir.Branch(cond=condition, truebr=yes, falsebr=no):
                    flag = containers.truth(self, load(condition))
                    targets = {TRUE.code: [yes], FALSE.code: [no]}.get(flag.code, [yes, no])
                    return Block(self.lines, flag, [(target, variables) for target in targets])
                case _:
                    break
        raise Refusal("this statement does not compile")

    def _literal(self, thing: Any) -> Value:
        if type(thing) is tuple:
            return Value("tuple", None, tuple(map(self._literal, thing)))
        return self.constant(thing)

    def _evaluate(self, node: Any, load: Callable[[Any], Value]) -> Value:
        if isinstance(node, ir.Var):
            return load(node)
        if isinstance(node, ir.Const):
            return self._literal(node.value)
        if isinstance(node, ir.Global | ir.FreeVar):
            if node.value is ir.UNDEFINED:
                raise Refusal(f"`{node.name}` is not defined")
            return self.constant(node.value)
        match node.op:
            case "cast":
                return load(node.value)
            case "getattr":
                return self.attribute(load(node.value), node.attr)
            case "call":
                named = {name: load(value) for name, value in node.kws}
                return self.call(load(node.func), *map(load, node.args), named=named)
            case "unary":
                return self.call(Value("object", node.fn), load(node.value))
            case "binop" if node.fn is op.contains:
                whole = load(node.lhs)
                whole = Value("tuple", None, whole.items) if whole.kind == "set" else whole
                test = dict.__contains__ if whole.kind == "dict" else library.contains
                return self.call(Value("object", test), whole, load(node.rhs))
            case "binop" | "inplace_binop":
                function = node.fn if node.op == "binop" else node.immutable_fn
                return self.call(Value("object", function), load(node.lhs), load(node.rhs))
            case "build_tuple" | "build_list" | "build_set":
                return Value(node.op.removeprefix("build_"), None, tuple(map(load, node.items)))
            case "getitem":
                whole, index = load(node.value), load(node.index)
                if whole.kind == "dict" and (kind := type(whole.known.source)) in library.LOOK_UP:
                    return self.call(Value("object", library.LOOK_UP[kind]), whole, index)
                return containers.get_item(self, whole, index)
            case "exhaust_iter":
                return containers.unpack(self, load(node.value), node.count)
            case "static_getitem":
                return load(node.value).items[node.index]
            case "getiter":
                return containers.start_loop(self, load(node.value))
            case "iternext":
                return containers.next_item(self, load(node.value))
            case "pair_first" | "pair_second":
                return load(node.value).items[node.op == "pair_second"]
        raise Refusal("this expression does not compile")


def _plain_attribute(thing: Any, name: str) -> Any:
    """An attribute that can be read without running the user's code."""
    found, kind = inspect.getattr_static(thing, name, MISSING), type(thing)
    is_stored = isinstance(thing, ModuleType) or getattr(thing, "__dict__", {}).get(name) is found
    is_computed = hasattr(found, "__get__") and not isinstance(found, _PLAIN) and not is_stored
    is_computed |= found is MISSING and hasattr(kind, "__getattr__")
    if is_computed or isinstance(kind.__getattribute__, FunctionType):
        raise Refusal(f"`.{name}` of {getattr(thing, '__name__', kind.__name__)} does not compile")
    return getattr(thing, name, MISSING)


def _postorder(targets: dict[int, list[int]], label: int, seen: set[int]) -> Iterator[int]:
    seen.add(label)
    for target in reversed(targets[label]):
        if target not in seen:
            yield from _postorder(targets, target, seen)
    yield label


def _bind(function: Any, name: str, values: Any, named: Any) -> inspect.BoundArguments:
    try:
        return inspect.signature(function, follow_wrapped=False).bind(*values, **named)
    except TypeError as error:
        raise Refusal(f"{name}() does not compile with these arguments") from error


def _outline(variables: Variables) -> list[tuple[Any, ...]]:
    return [leaf for value in variables.values() for leaf in value.leaves()]


def _under(heading: str, lines: list[str]) -> list[str]:
    return [heading, *(f"    {line}" for line in lines or ["pass"])]
