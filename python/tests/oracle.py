"""The listed differences between a kernel and CPython, stated again with none of the compiler's code."""

from collections import defaultdict
from fractions import Fraction
from typing import Any

import numpy as np


def wrap(value: Any) -> Any:
    """Python's `int` has 64 bits."""
    return (value + 2**63) % 2**64 - 2**63 if type(value) is int else value


def cast(value: Any, name: str) -> Any:
    """Integers wrap, and floats saturate at 32 or 64 bits."""
    dtype = np.dtype("int64" if name == "int" else name)
    if dtype.kind in "iu":
        if isinstance(value, float | np.floating):
            wide = np.iinfo(dtype if dtype.itemsize >= 4 else np.int32)
            value = 0 if value != value else int(min(max(float(value), wide.min), wide.max))
        value = np.uint64(int(value) % 2**64).astype(dtype)
    return int(value) if name == "int" else dtype.type(value)


def operate(symbol: str, a: Any, b: Any) -> Any:
    if not isinstance(a, np.generic) and not isinstance(b, np.generic):
        is_float = float in (type(a), type(b)) or symbol == "/"
        if is_float and symbol in ("/", "//", "%"):
            return float(eval(f"a {symbol} b", {"a": np.float64(a), "b": np.float64(b)}))
        if symbol in ("//", "%") and b == 0:
            return -1 if symbol == "//" else 0
        if symbol in ("<<", ">>") and isinstance(b, int) and not 0 <= b < 64:
            b = 64
    return wrap(eval(f"a {symbol} b", {"a": a, "b": b}))


def extreme(name: str, a: Any, b: Any) -> Any:
    """A lone NaN is ignored."""
    return b if a != a else a if b != b else {"min": min, "max": max}[name](a, b)


def rounded(exact: Fraction, dtype: np.dtype) -> Any:
    """To nearest even, by comparing the neighbours of a guess."""
    guess = dtype.type(float(exact))
    near = [guess, np.nextafter(guess, dtype.type("inf")), np.nextafter(guess, dtype.type("-inf"))]
    return min(near, key=lambda x: (abs(Fraction(float(x)) - exact), int(x.view(f"u{dtype.itemsize}")) % 2))


class Sums:
    """The addends of one parallel loop, which land when it ends."""

    def __init__(self) -> None:
        self.addends: dict[Any, list[Any]] = defaultdict(list)

    def land(self, array: np.ndarray) -> None:
        for index, addends in self.addends.items():
            terms = [array[index], *(array.dtype.type(addend) for addend in addends)]
            if array.dtype.kind != "f":
                array[index] = cast(sum(map(int, terms)), array.dtype.name)
            else:
                array[index] = rounded(sum(Fraction(float(term)) for term in terms), array.dtype)
        self.addends.clear()


ORACLE = {"wrap": wrap, "cast": cast, "operate": operate, "extreme": extreme}
