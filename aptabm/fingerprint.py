"""Hashes that change whenever code or data does, and are the same in every process."""

import builtins
import dis
import re
import sys
from collections.abc import Iterator
from copyreg import dispatch_table
from dataclasses import fields, is_dataclass
from datetime import datetime
from functools import cache, cached_property, reduce
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

# These count by name and version. The rest of the standard library can reach outside the process.
_LIBRARIES = {
    *("aptabm", "mesa", "networkx", "numba", "numpy", "pandas", "scipy", "simpy"),
    *("abc", "array", "bisect", "builtins", "cmath", "collections", "contextlib", "copy"),
    *("copyreg", "dataclasses", "decimal", "enum", "fractions", "functools", "hashlib", "heapq"),
    *("itertools", "json", "logging", "math", "numbers", "operator", "random", "re", "reprlib"),
    *("statistics", "string", "struct", "types", "typing", "warnings"),
}
# The libraries' functions that read files, or find code by a name that is known only later.
_OPAQUE = re.compile(
    r"open\w*|input|eval|exec|globals|__import__|read_\w+|load(|txt|mat|_\w+)|genfromtxt|fromfile"
    r"|fromregex|memmap|mmread|ExcelFile|HDFStore|SystemRandom"
)
_IMMUTABLE_TYPE = 1 << 8  # the flag of a class that is written in C
_PLAIN = (type(None), bool, int, float, complex, str, bytes, datetime)
_NUMPY_PLAIN = (np.bool_, np.int64, np.float64, np.str_)


def fingerprint(value: object) -> str | None:
    """A hash of any object as it is now, or None if it cannot be pinned down.

    It follows attributes and code, and from code the defaults, closures, globals, classes and
    modules that it reaches. Comments and line numbers do not count. The answer is None if that
    leads to a file, the clock, the environment, `eval`, an unknown compiled extension or an
    object that cannot be pickled.
    """
    try:
        return _Hasher().of(value).hex()
    except Exception:  # a user's objects can raise anything when they are taken apart
        return None


@cache
def sources_digest(*patterns: str) -> str:
    """A hash of aptabm's source files that match these patterns, or else of them all."""
    package, digest = Path(__file__).parent, sha256()
    for pattern in patterns or ("**/[!.]*.py",):
        for path in sorted(package.glob(pattern), key=Path.as_posix):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


class _Hasher:
    def __init__(self) -> None:
        self.seen: dict[int, tuple[object, bytes]] = {}  # holding the object keeps its id unique

    def of(self, value: Any) -> bytes:
        kind = type(value)
        if kind in _NUMPY_PLAIN:
            return self.of(value.item())
        if kind in _PLAIN or (isinstance(value, str) and _package(kind) == "aptabm"):
            return ascii(value).encode() + b","
        if id(value) not in self.seen:
            self.seen[id(value)] = value, b"cycle %d," % len(self.seen)
            digest = sha256(kind.__name__.encode())
            for piece in self.pieces(value):
                digest.update(piece)
            self.seen[id(value)] = value, digest.digest()
        return self.seen[id(value)][1]

    def pieces(self, value: Any) -> Iterator[bytes]:
        if type(value) is np.ndarray:
            yield f"{value.dtype}{value.shape}".encode()
            if not value.dtype.hasobject:
                yield value.tobytes()
            elif set(map(type, items := value.ravel().tolist())) == {str}:
                yield "\0".join(items).encode(errors="surrogatepass")
            else:
                yield self.of(items)
        elif type(value) in (set, frozenset):
            yield from sorted(map(self.of, value))
        else:
            yield from map(self.of, _parts(value))


def _parts(value: Any) -> Any:
    """The objects that make this one what it is."""
    kind = type(value)
    if kind in (list, tuple):
        return value
    if kind in (dict, MappingProxyType):
        return value.items()
    if kind is CodeType:
        signature = value.co_argcount, value.co_kwonlyargcount, value.co_flags, value.co_varnames
        return value.co_code, value.co_consts, value.co_names, value.co_exceptiontable, signature
    if kind is MethodType:
        return value.__func__, value.__self__
    if kind is property:
        return value.fget, value.fset, value.fdel
    if kind is cached_property:
        return [value.func]
    if isinstance(value, ModuleType):
        if _is_library(value):
            return _library_name(value, value.__name__)
        if not (getattr(value, "__file__", None) or ".py").endswith(".py"):
            raise ValueError("a compiled extension")
        return _members(value)
    if kind is FunctionType and not (_is_library(value) and _is_found_by_name(value)):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        # A library's wrapper holds the user's function in its closure. Its globals are its own.
        is_wrapper = _package(value) in _LIBRARIES
        used = [] if is_wrapper else list(_reached(value.__code__, value.__globals__))
        return value.__code__, value.__defaults__, value.__kwdefaults__, vars(value), cells, used
    if isinstance(value, type) and not _is_library_class(value):
        return value.__qualname__, kind, value.__bases__, _members(value)
    if isinstance(value, type | FunctionType):
        return _library_name(value, value.__qualname__)
    if _package(kind) == "aptabm" and is_dataclass(value):
        return kind, *(getattr(value, field.name) for field in fields(value))
    if _package(kind) in _LIBRARIES and hasattr(value, "__wrapped__"):  # such as `cache` or `njit`
        return kind, value.__wrapped__
    recipe = dispatch_table[kind](value) if kind in dispatch_table else value.__reduce_ex__(4)
    if isinstance(recipe, str):  # pickled by name, as a compiled function is
        owner = value if getattr(value, "__module__", None) else kind
        if not _is_library(owner):
            raise ValueError("a compiled extension")
        return _library_name(owner, recipe)
    return kind, *(list(part) if isinstance(part, Iterator) else part for part in recipe)


def _members(owner: Any) -> list[tuple[str, Any]]:
    """Without what Python keeps for itself, some of which appears only with use."""
    return [
        (name, member)
        for name, member in vars(owner).items()
        if callable(member)
        or isinstance(member, classmethod)
        or not re.fullmatch(r"__\w+__|_abc_impl", name)
    ]


def _reached(code: CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
    """The globals and imports that the code uses. Of a module, only what it takes from there."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for place, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            value = namespace.get(step.argval, vars(builtins).get(step.argval))
            for following in steps[place + 1 : place + 9]:
                is_attribute = following.opname in ("LOAD_ATTR", "LOAD_METHOD")
                if not (is_attribute and isinstance(value, ModuleType)):
                    break
                value = getattr(value, following.argval)
            yield value
        elif step.opname == "IMPORT_NAME":
            level, names = (each.argval for each in steps[place - 2 : place])
            yield (module := __import__(step.argval, namespace, None, names, level))
            yield [vars(module).get(name) for name in code.co_names if _OPAQUE.fullmatch(name)]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _reached(constant, namespace)


def _package(value: Any) -> str:
    if isinstance(value, FunctionType):  # `wraps` copies __module__
        name = value.__globals__.get("__name__")
    else:
        name = value.__name__ if isinstance(value, ModuleType) else value.__module__
    return str(name).partition(".")[0].lstrip("_")  # _heapq is the compiled part of heapq


def _is_library(value: Any) -> bool:
    package = _package(value)
    if package in sys.stdlib_module_names and package not in _LIBRARIES:
        raise ValueError(f"{package} can reach outside the process")
    return package in _LIBRARIES


def _is_library_class(kind: type) -> bool:
    # A class that `make_dataclass` or `ABCMeta` made for the user can name a library as its home.
    is_compiled = kind.__flags__ & _IMMUTABLE_TYPE
    if _is_library(kind) and (is_compiled or _is_found_by_name(kind)):
        return True
    if is_compiled:
        raise ValueError("a compiled extension")
    return False


def _is_found_by_name(value: Any) -> bool:
    home: Any = sys.modules.get(value.__module__)
    found = reduce(lambda at, name: getattr(at, name, None), value.__qualname__.split("."), home)
    return found is value and _package(home) in _LIBRARIES


def _library_name(value: Any, name: str) -> tuple[str, str, str]:
    if _OPAQUE.fullmatch(name):
        raise ValueError(f"what {name} gives is not known beforehand")
    package = _package(value)
    home = getattr(value, "__module__", package)
    return home, name, getattr(sys.modules.get(package), "__version__", "")
