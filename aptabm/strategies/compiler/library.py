"""Functions that Python and NumPy write in C, restated in Python that the translator can read."""

import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np


def smallest(items: Any) -> Any:
    best = items[0]
    for item in items:
        best = min(best, item)
    return best


def largest(items: Any) -> Any:
    best = items[0]
    for item in items:
        best = max(best, item)
    return best


def argmax(items: Any, /, *, _sign: int = 1) -> Any:
    best = 0
    for place, item in enumerate(items):
        if item != item:
            return np.int64(place)
        if _sign * item > _sign * items[best]:
            best = place
    items[best]  # raises if there are none
    return np.int64(best)


def argmin(items: Any, /) -> Any:
    return argmax(items, _sign=-1)


def total(items: Any) -> Any:
    # `|` refuses floats, which NumPy and each Python add up in a way of their own.
    result = 0
    for item in items:
        result += item | 0
    return result


def contains(items: Any, wanted: Any) -> bool:
    if wanted != wanted:
        raise ValueError("`in` finds NaN only if it is the same object")
    for item in items:  # noqa: SIM110 (generators do not compile)
        if item == wanted:
            return True
    return False


def get(mapping: Any, key: Any, default: Any = None, /) -> Any:
    return dict.__getitem__(mapping, key) if key in mapping else default


def setdefault(mapping: Any, key: Any, default: Any = None, /) -> Any:
    if key not in mapping:
        mapping[key] = default
    return dict.__getitem__(mapping, key)


def get_or_make(mapping: Any, key: Any) -> Any:
    if key not in mapping:
        mapping[key] = mapping.default_factory()
    return dict.__getitem__(mapping, key)


def remove(items: Any, key: Any, /) -> None:
    if key not in items:
        raise KeyError(key)
    dict.__delitem__(items, key)


# By function and number of arguments; None stands for any number.
RESTATED: dict[tuple[Any, int | None], Any] = {
    (min, 1): smallest,
    (max, 1): largest,
    (sum, 1): total,
    (int, 0): lambda: 0,
    (float, 0): lambda: 0.0,
    (math.log, 2): lambda value, base, /: math.log(value) / math.log(base),
    (np.clip, 3): lambda value, low, high, /: np.minimum(np.maximum(value, low), high),
    (np.argmax, 1): argmax,
    (np.argmin, 1): argmin,
    (np.max, 1): lambda items, /: items.max(),
    (np.min, 1): lambda items, /: items.min(),
    (np.ndarray.argmax, 1): argmax,
    (np.ndarray.argmin, 1): argmin,
    (np.ndarray.max, 1): lambda items, /: items[argmax(items)],
    (np.ndarray.min, 1): lambda items, /: items[argmin(items)],
    (np.ndarray.sum, 1): lambda items, /: np.int64(total(items)),
    (dict.get, None): get,
    (dict.setdefault, None): setdefault,
    (set.remove, 2): remove,
}
LOOK_UP: dict[type, Any] = {
    defaultdict: get_or_make,
    Counter: lambda mapping, key: get(mapping, key, 0),
}
