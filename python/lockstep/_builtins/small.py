"""Vectors and matrices."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._values import HostArray

_PYTHON_TYPES: dict[str, type] = {"b": bool, "i": int, "f": float}


class WeakArray(np.ndarray[Any, Any]):
    """An array of Python numbers. Like one of those, it takes the type of the NumPy values that it meets."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if "out" in options:
            options["out"] = tuple(map(_plain, options["out"]))
        if all(map(is_weak, inputs)):
            return weakened(getattr(ufunc, method)(*map(_plain, inputs), **options))
        given = [
            _python_type(x) if is_weak(x) and _python_type(x) is not bool else np.asarray(x).dtype
            for x in inputs
        ]
        taken = ufunc.resolve_dtypes((*given, *[None] * ufunc.nout)) if method == "__call__" else given
        is_exact = (
            taken[-1] == np.dtype(bool) and np.dtype(taken[0]).kind != "f"
        )  # Integers compare by value.
        plain = [
            np.asarray(x, None if is_exact else dtype)
            if isinstance(x, WeakArray) and is_weak(x)
            else _plain(x)
            for x, dtype in zip(inputs, taken, strict=False)
        ]
        return getattr(ufunc, method)(*plain, **options)

    def __array_function__(self, function: Callable[..., Any], types: Any, given: Any, options: Any) -> Any:
        first = 1 if function is np.where else 0
        numbers = [x for x in given[first:] if isinstance(x, np.ndarray | np.generic | int | float)]
        if all(map(is_weak, numbers)):
            result = function(*map(_plain, given), **options)
            has_dtype = "dtype" in options or any(isinstance(x, type | np.dtype) for x in given)
            has_list = function is not np.reshape and any(isinstance(x, list | tuple) for x in given)
            return result if has_dtype or has_list else weakened(result)
        dtype = _promoted(numbers)
        plain = [np.asarray(x, dtype) if isinstance(x, WeakArray) else x for x in given[first:]]
        return function(*map(_plain, given[:first]), *plain, **options)

    def __getitem__(self, key: Any) -> Any:
        part = np.asarray(self)[key]
        return weakened(part) if is_weak(self) else part

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def astype(self, *arguments: Any, **options: Any) -> Any:
        return np.asarray(self).astype(*arguments, **options)

    def dot(self, other: Any) -> Any:  # type: ignore[override]
        return np.dot(self, other)


def _replacing(update: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Makes `+=` and its kin replace a weak array, since the result may have another type."""
    return lambda self, other: NotImplemented if is_weak(self) else update(np.asarray(self), other)


for _name in (
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and",
    "or",
    "xor",
    "lshift",
    "rshift",
):
    setattr(WeakArray, f"__i{_name}__", _replacing(getattr(operator, f"i{_name}")))


def is_weak(value: object) -> bool:
    """`np.float32(array)` keeps the class of an array, though it gives it a type."""
    if isinstance(value, WeakArray):
        return value.dtype in (np.float64, np.int64, np.bool_)
    return isinstance(value, int | float) and not isinstance(value, np.generic)


def _python_type(value: Any) -> type:
    return _PYTHON_TYPES[value.dtype.kind] if isinstance(value, WeakArray) else type(value)


def _plain(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return np.asarray(value) if isinstance(value, WeakArray) else value


def _promoted(values: Sequence[Any]) -> np.dtype[Any]:
    return np.result_type(*(_python_type(x)() if is_weak(x) else x for x in values))


def weakened(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(weakened, result))
    if not isinstance(result, np.ndarray | np.generic):
        return result
    if result.ndim == 0:
        return result.item()
    return result.astype(_PYTHON_TYPES[result.dtype.kind.replace("u", "i")], copy=False).view(WeakArray)


def _leaves(value: Any) -> list[Any]:
    return [leaf for part in value for leaf in _leaves(part)] if isinstance(value, list | tuple) else [value]


def _array(rows: Sequence[Any]) -> HostArray:
    leaves = _leaves(rows)
    array = np.array(_plain(rows), _promoted(leaves))
    return array.view(WeakArray) if all(map(is_weak, leaves)) else array


def vec(*elements: Any) -> HostArray:
    """A vector of these numbers. If all are Python's, it is weak as they are."""
    return _array(elements)


def mat(*rows: Any) -> HostArray:
    """A matrix, from its rows or from one sequence of them. If all numbers are Python's, it is weak."""
    return _array(rows[0] if len(rows) == 1 and np.ndim(rows[0]) == 2 else rows)
