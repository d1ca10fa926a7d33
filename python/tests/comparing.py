"""Runs a kernel and its function on copies of the same arguments, and compares all that they leave."""

import copy
import dataclasses
import itertools
import linecache
import math
from typing import Any

import numpy as np

import lockstep as lk

_numbers = itertools.count()


def define(text: str, **captured: Any) -> Any:
    """The function `f` of a text, as a notebook would define it."""
    name = f"<cell {next(_numbers)}>"
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    names = {"np": np, "lk": lk, "math": math, "__name__": "__main__", **captured}
    exec(compile(text, name, "exec"), names)
    return names["f"]


def contents(value: Any) -> Any:
    """Types and bytes. All NaNs are alike, a record has no padding, and an array with no axes is a scalar."""
    if isinstance(value, tuple | list):
        return [contents(part) for part in value]
    if dataclasses.is_dataclass(value):
        return contents(list(vars(value).values()))
    if isinstance(value, lk.List):
        return contents(value.numpy())
    if not isinstance(value, np.ndarray | np.generic | int | float):
        return value
    array = np.asarray(value)
    if array.dtype.names:
        return [contents(array[name]) for name in array.dtype.names]
    if array.dtype.kind == "f":
        array = np.where(np.isnan(array), array.dtype.type("nan"), array)
    name = type(value[()] if isinstance(value, np.ndarray) and not value.ndim else value).__name__
    return name, str(array.dtype), array.shape, repr(array.tolist())


def _leaves(tree: Any) -> list[Any]:
    return [leaf for part in tree for leaf in _leaves(part)] if isinstance(tree, list) else [tree]


def assert_same_as_python(kernel: Any, *arguments: Any, device: str = "reference") -> Any:
    """Gives the kernel's result."""
    ours, theirs = copy.deepcopy(arguments), copy.deepcopy(arguments)
    result = kernel.to(device)(*ours)
    with np.errstate(all="ignore"):
        expected = kernel.python(*theirs)
    for found, wanted in zip(
        _leaves(contents((result, ours))), _leaves(contents((expected, theirs))), strict=True
    ):
        assert found == wanted, f"{found} is not {wanted}\n{kernel.source}"
    return result
