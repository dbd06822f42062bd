"""Reading and writing sequences, dicts and sets, and looping over sequences."""

import operator as op
from functools import partial, reduce
from types import NoneType
from typing import Any

import numpy as np

from aptabm.strategies.compiler.arithmetic import apply, extreme, number
from aptabm.strategies.compiler.values import (
    ABSENT,
    BOOLS,
    FALSE,
    INTS,
    NONE,
    NOTHING,
    NUMBERS,
    ONE,
    TRUE,
    UNREACHED,
    ZERO,
    Refusal,
    Value,
    merge,
    scalar,
)
from aptabm.strategies.compiler.writer import Writer

SEQUENCES = ("array", "tuple", "list", "range")
LOOPS = ("enumerate", "zip", "reversed")


def truth(writer: Writer, value: Value = FALSE) -> Value:
    if value.kind == "object" and not {"__bool__", "__len__"} & {*dir(type(value.known))}:
        return TRUE
    if value.kind != "scalar":
        if _is_numpy(value):
            raise Refusal("a whole array is neither true nor false")
        value = length(writer, value)
    if value.types <= BOOLS:
        return scalar(value.code, {bool})
    if value.types == {NoneType}:
        return FALSE
    if str in value.types and value.types & NUMBERS:
        raise Refusal("this may be a text or a number")
    empty = writer.constant("") if str in value.types else 0
    return writer.flag(
        f"({value} != {empty})" + f" & ({value} != {NONE})" * (NoneType in value.types)
    )


def negation(writer: Writer, value: Value) -> Value:
    flag = truth(writer, value)
    return {TRUE.code: FALSE, FALSE.code: TRUE}.get(flag.code) or writer.flag(f"{flag} == 0")


def length(writer: Writer, sequence: Value) -> Value:
    if sequence.kind not in SEQUENCES:
        raise Refusal(f"a list, a tuple, an array or a range is needed, not this {sequence.kind}")
    if sequence.kind in ("tuple", "list"):
        return scalar(f"{len(sequence.items)}.0", {int})
    return sequence.items[1 if sequence.kind == "array" else 2]


def make_range(writer: Writer, first: Value, stop: Any = None, step: Value = ONE) -> Value:
    start, stop = (ZERO, first) if stop is None else (first, stop)
    start, stop, step = (_integer(writer, each, {bool}) for each in (start, stop, step))
    count = stop if start.code == ZERO.code else apply(op.sub, writer, stop, start)
    if step.code != ONE.code:
        count = apply(
            op.neg, writer, apply(op.floordiv, writer, apply(op.neg, writer, count), step)
        )
    return Value("range", None, (start, step, writer.let(f"max({count}, 0.0)", {int})))


def make_loop(kind: str, writer: Writer, *sequences: Value, strict: Value = FALSE) -> Value:
    lengths = [(length if kind == "reversed" else _loop_length)(writer, each) for each in sequences]
    if not lengths or (kind != "zip" and (len(lengths) > 1 or strict is not FALSE)):
        raise Refusal(f"{kind} does not compile with these arguments")
    if strict is not FALSE:
        differ = " | ".join(f"({each} != {lengths[0]})" for each in lengths)
        writer.stop_if(f"({truth(writer, strict)} != 0) & ({differ})", "the lengths differ")
    return Value(kind, None, sequences)


def start_loop(writer: Writer, value: Value) -> Value:
    writer.declared.add(position := writer.let("0.0", {int}).code)
    return Value("iterator", position, (value,))


def next_item(writer: Writer, iterator: Value) -> Value:
    """The next item, and whether there is one."""
    (container,) = iterator.items
    has_item = writer.flag(f"{iterator.known} < {_loop_length(writer, container)}")
    index = writer.let(f"{iterator.known} * {has_item}", {int})
    writer.lines.append(f"{iterator.known} += 1.0")
    return Value("tuple", None, (_item(writer, container, index), has_item))


def unpack(writer: Writer, sequence: Value, count: int) -> Value:
    if sequence.kind == "tuple" and len(sequence.items) == count:
        return sequence
    writer.stop_if(f"{length(writer, sequence)} != {count}", f"there are not {count} values")
    indices = (scalar(f"{place}.0", {int}) for place in range(count))
    return Value("tuple", None, tuple(_item(writer, sequence, index) for index in indices))


def get_item(writer: Writer, container: Value, index: Value) -> Value:
    if container.kind == "dict":
        region = container.known
        if not isinstance(region.source, dict):
            raise Refusal("a set has no items to look up")
        if not region.is_written and _is_constant(index) and index.known in region.source:
            return writer.constant(region.source[index.known])  # which may be of any kind
        return writer.read(region, _entry(writer, container, index), "the key is not in the dict")
    if index.kind == "tuple" and _is_numpy(container):
        return reduce(partial(get_item, writer), index.items, container)
    is_literal = container.kind == "tuple" and type(index.known) is int
    if is_literal and 0 <= index.known < len(container.items):
        return container.items[index.known]
    return _item(writer, container, _index(writer, container, index))


def set_item(writer: Writer, container: Value, index: Value, value: Value) -> Value:
    if container.kind == "dict" and isinstance(container.known.source, dict):
        writer.write(container.known, _entry(writer, container, index), value)
        return NOTHING
    if index.kind == "tuple" and index.items and _is_numpy(container):
        container = reduce(partial(get_item, writer), index.items[:-1], container)
        index = index.items[-1]
    if container.kind != "array" or len(container.items) != 2:
        raise Refusal("only single items of the object's lists, arrays and dicts can be set")
    if _is_numpy(container):
        kind = container.known.source.dtype.type
        if kind not in NUMBERS:
            raise Refusal("an array of texts or objects cannot change")
        value = number(writer, value)
        value = truth(writer, value) if kind is np.bool_ else apply(kind, writer, value)
        value = scalar(value.code, {kind})
    position = f"{container.items[0]} + {_index(writer, container, index)}"
    writer.write(container.known, position, value)
    return NOTHING


def has_key(writer: Writer, container: Value, key: Value) -> Value:
    position = _entry(writer, container, key)
    return writer.flag(f"{container.known.at(position)} != {ABSENT}")


def set_entry(code: Any, writer: Writer, container: Value, key: Value) -> Value:
    """Add a key to a set, or take one from a set or a dict."""
    if container.kind != "dict" or isinstance(container.known.source, frozenset):
        raise Refusal("only the object's dicts and sets can gain or lose items")
    writer.write(container.known, _entry(writer, container, key), scalar(repr(code), ()))
    return NOTHING


def _loop_length(writer: Writer, container: Value) -> Value:
    if container.kind not in LOOPS:
        return length(writer, container)
    return extreme("<", writer, *(_loop_length(writer, each) for each in container.items))


def _item(writer: Writer, sequence: Value, index: Value) -> Value:
    """The item at an index that is known to be in range."""
    if sequence.kind == "reversed":
        index = writer.let(f"max({_loop_length(writer, sequence)} - 1 - {index}, 0.0)", {int})
        return _item(writer, sequence.items[0], index)
    if sequence.kind in LOOPS:
        items = tuple(_item(writer, each, index) for each in sequence.items)
        return Value("tuple", None, (index, *items) if sequence.kind == "enumerate" else items)
    if sequence.kind == "range":
        start, step, _ = sequence.items
        return writer.let(f"{start} + {index} * {step}", {int})
    if sequence.kind == "array":
        start, _, *shape = sequence.items
        position = f"{start} + {' * '.join(map(str, (index, *shape)))}"
        if not shape:
            return writer.read(sequence.known, position)
        return Value("array", sequence.known, (writer.let(position, {int}), *shape))

    def choose(codes: list[str], *_: Any) -> str:
        return writer.let(f"({', '.join(codes)})[int({index})]", ()).code

    return merge(sequence.items or [UNREACHED], choose)


def _index(writer: Writer, sequence: Value, index: Value) -> Value:
    count = length(writer, sequence)
    index = _integer(writer, index, set() if _is_numpy(sequence) else {bool})
    writer.stop_if(f"({index} < -{count}) | ({index} >= {count})", "the index is out of range")
    return writer.let(f"{index} + {count} * ({index} < 0)", {int})


def _entry(writer: Writer, container: Value, key: Value) -> str:
    """The position of a key's value. A dict has room for every key that it could get."""
    if key.kind != "scalar":
        raise Refusal("a key must be one text or one whole number")
    if str in key.types:
        if key.types & NUMBERS:
            raise Refusal("this key may be a text or a number")
        writer.storage.use_key(container.known, str)
        if NoneType in key.types:
            writer.stop_if(f"{key} == {NONE}", "None is used as a key")
    elif (key := _integer(writer, key, {bool})).types:
        count = writer.storage.use_key(container.known, int)
        writer.stop_if(f"({key} < 0) | ({key} >= {count})", "a whole number as a key is no row")
    return f"data[{container.known.slot}] + {key}"


def _integer(writer: Writer, value: Value, others: set[type]) -> Value:
    if value.kind != "scalar" or value.types - INTS - others - {NoneType}:
        raise Refusal("one whole number is needed here. Convert with int()")
    return number(writer, value)


def _is_constant(value: Value) -> bool:
    return value.kind == "scalar" and value.known is not None


def _is_numpy(value: Value) -> bool:
    return value.kind == "array" and isinstance(value.known.source, np.ndarray)


FUNCTIONS: dict[Any, Any] = {
    bool: truth,
    op.not_: negation,
    len: length,
    range: make_range,
    **{function: partial(make_loop, function.__name__) for function in (enumerate, zip, reversed)},
    dict.__getitem__: get_item,
    dict.__contains__: has_key,
    dict.__delitem__: partial(set_entry, ABSENT),
    set.add: partial(set_entry, 1.0),
    set.discard: partial(set_entry, ABSENT),
}
