"""Translates a method statement by statement, with every call inlined.

It reads Numba's untyped form of the live functions, never their source text, which may be
missing or out of date.
"""

import dis
import inspect
import math
import operator as op
import sysconfig
from collections import namedtuple
from collections.abc import Callable, Hashable
from pathlib import Path
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba.core import ir
from numba.core.compiler import run_frontend

from aptabm.strategies.compiler import arithmetic, containers, library
from aptabm.strategies.compiler.flow import END, Block, Flow, Variables
from aptabm.strategies.compiler.storage import MISSING, Storage
from aptabm.strategies.compiler.values import ABSENT, CONFLICT, FALSE, SCALARS, TRUE, Refusal, Value
from aptabm.strategies.compiler.writer import Writer

_FUNCTIONS = arithmetic.FUNCTIONS | containers.FUNCTIONS
_LIBRARIES = (str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib")))
_TUPLE_FIELD = type(namedtuple("Pair", "first").first)  # type: ignore[attr-defined]
_PLAIN_DESCRIPTORS = (FunctionType, staticmethod, classmethod, MemberDescriptorType, _TUPLE_FIELD)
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


class Primitive(NamedTuple):
    """Something that the engine provides: a function, or an object's attributes by name."""

    write: Any  # takes the translator and any arguments, and returns a Value


class Translator(Writer):
    def __init__(self, method: str, storage: Storage) -> None:
        super().__init__(method, storage)
        self._calls: list[Any] = []

    def call(
        self, callee: Value, *values: Value, on_return: Any = None, named: Any = None
    ) -> Value:
        """Write a call. `on_return` takes the writer and a returned value, and may replace it."""
        function, values, named = callee.known, (*callee.items, *values), named or {}
        if callee.kind != "object":
            raise Refusal(f"a {callee.kind} cannot be called")
        name = getattr(function, "__name__", type(function).__name__)
        if isinstance(function, Hashable) and not isinstance(function, Primitive):
            for count in (len(values), None):
                function = library.RESTATED.get((function, count), function)
            function = Primitive(_FUNCTIONS[function]) if function in _FUNCTIONS else function
        if isinstance(function, Primitive):
            _bind(function.write, name, (self, *values), named)
            return function.write(self, *values, **named)
        if not isinstance(function, FunctionType):
            has_twin = function is vars(np).get(name) and getattr(math, name, None) in _FUNCTIONS
            raise Refusal(f"{name}() does not compile" + f". Use math.{name}" * has_twin)
        if function.__code__ in self._calls:
            raise Refusal(f"{name}() calls itself")
        bound = _bind(function, name, values, named)
        bound.apply_defaults()
        return self._inline(function, bound.arguments, on_return)

    def attribute(self, owner: Value, name: str) -> Value:
        """Read `owner.name`: from memory if the method ever sets it, or else as a constant."""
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
        if isinstance(thing, Primitive):
            if not isinstance(thing.write, dict) or name not in thing.write:
                raise Refusal(f"there is no `.{name}`")
            return thing.write[name](self)
        found = inspect.getattr_static(thing, name, None)
        if type(found) is property and not isinstance(thing, type):
            return self.call(Value("object", found.fget), owner)
        value = _plain_attribute(thing, name)
        if value is MISSING or type(value) in SCALARS:
            region = self.storage.attribute(thing, name, value)
            if value is MISSING and not region.is_own:
                raise Refusal(f"there is no `.{name}`")
            if value is MISSING or region.is_written:
                absent = f"`.{name}` is not set" if value is MISSING else ""
                return self.read(region, f"data[{region.slot}]", absent)
        return self.constant(value)

    def _set_attribute(self, owner: Value, name: str, value: Value) -> None:
        thing = owner.known
        is_slot = isinstance(inspect.getattr_static(thing, name, None), MemberDescriptorType)
        is_intercepted = isinstance(type(thing).__setattr__, FunctionType)
        if owner.kind != "object" or is_intercepted or not (is_slot or hasattr(thing, "__dict__")):
            raise Refusal(f"`.{name}` cannot be set")
        region = self.storage.attribute(thing, name, _plain_attribute(thing, name))
        self.write(region, f"data[{region.slot}]", value)

    def _read(self, function: Any) -> Any:
        """The function as Numba's graph of blocks."""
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
        """Note the line for messages, unless it is in a library that the user's code called."""
        file = self._calls[-1].co_filename
        if line and (file == self._calls[0].co_filename or not file.startswith(_LIBRARIES)):
            self.location = f"{Path(file).name}, line {line}"

    def _inline(self, function: FunctionType, arguments: Any, on_return: Any) -> Value:
        path, lines, location = self.next_place(), self.lines, self.location
        self._calls.append(function.__code__)
        graph = self._read(function)

        def translate(label: int, variables: Variables) -> Block:
            statements = graph.blocks[label].body
            return self._block(statements, (*path, label), variables, arguments, on_return)

        flow = Flow(graph, self, translate)
        if flow.loop_heads:  # an endless loop is reported at this line
            self._locate(graph.blocks[flow.loop_heads[0]].loc.line)
        self.place, self.lines = path, lines + flow.lines()
        self._calls.pop()
        if self._calls:
            self.location = location
        return flow.result

    def _block(
        self, statements: Any, path: Any, variables: Variables, arguments: Any, on_return: Any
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
                    is_given = isinstance(given := arguments[name], Value)  # or else a default
                    variables[target.name] = given if is_given else self.constant(given)
                case ir.Assign(target=target, value=expression):
                    value = variables[target.name] = self._evaluate(expression, load)
                    if value.kind in containers.LOOPS and not target.is_temp:
                        raise Refusal(f"{value.kind}() compiles only at the head of a `for`")
                case ir.SetItem(target=container, index=index, value=value):
                    containers.set_item(self, load(container), load(index), load(value))
                case ir.DelItem(target=container, index=key):
                    containers.get_item(self, load(container), load(key))
                    containers.set_entry(ABSENT, self, load(container), load(key))
                case ir.SetAttr(target=owner, attr=name, value=value):
                    self._set_attribute(load(owner), name, load(value))
                case ir.Return(value=value):
                    result = on_return(self, load(value)) if on_return else load(value)
                    return Block(self.lines, TRUE, [(END, {"return": result})])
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
                container = load(node.lhs)
                if container.kind == "set":  # written in the code, and not a stored one
                    container = Value("tuple", None, container.items)
                test = dict.__contains__ if container.kind == "dict" else library.contains
                return self.call(Value("object", test), container, load(node.rhs))
            case "binop" | "inplace_binop":
                function = node.fn if node.op == "binop" else node.immutable_fn
                return self.call(Value("object", function), load(node.lhs), load(node.rhs))
            case "build_tuple" | "build_list" | "build_set":
                return Value(node.op.removeprefix("build_"), None, tuple(map(load, node.items)))
            case "getitem":
                container, index = load(node.value), load(node.index)
                kind = type(container.known.source) if container.kind == "dict" else None
                if kind in library.LOOK_UP:
                    return self.call(Value("object", library.LOOK_UP[kind]), container, index)
                return containers.get_item(self, container, index)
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
    is_computed = (
        hasattr(found, "__get__") and not isinstance(found, _PLAIN_DESCRIPTORS) and not is_stored
    )
    is_computed |= found is MISSING and hasattr(kind, "__getattr__")
    if is_computed or name == "__dict__" or isinstance(kind.__getattribute__, FunctionType):
        raise Refusal(f"`.{name}` of {getattr(thing, '__name__', kind.__name__)} does not compile")
    return getattr(thing, name, MISSING)


def _bind(function: Any, name: str, values: Any, named: Any) -> inspect.BoundArguments:
    try:
        return inspect.signature(function, follow_wrapped=False).bind(*values, **named)
    except TypeError as error:
        raise Refusal(f"{name}() does not compile with these arguments") from error
