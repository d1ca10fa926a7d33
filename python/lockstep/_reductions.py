"""Reductions of a whole array, or along some of its axes."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._blocks import REDUCTIONS, Job, Number, Reduction, shape_of
from ._call import Elements, Result, Values
from ._device import DeviceLike
from ._errors import NO_ELEMENTS, WRONG_SHAPE, WRONG_TYPE, ArgumentTypeError, InputError
from ._values import U32, DType, brief, choice, require_dtype

Axes: TypeAlias = int | tuple[int, ...]
Float = TypeVar("Float", bound=np.floating[Any])


class _Split(NamedTuple):
    """An array's extents before the reduced axes, the product of those, and the extents behind them."""

    outer: tuple[int, ...]
    length: int
    inner: tuple[int, ...]

    @staticmethod
    def of(shape: tuple[int, ...], axis: Axes | None) -> "_Split":
        if axis is None:
            return _Split((), math.prod(shape), ())
        try:
            given = [operator.index(one) for one in (axis if isinstance(axis, tuple) else (axis,))]
        except TypeError:
            raise ArgumentTypeError(
                WRONG_TYPE, f"`axis` cannot be {brief(axis)}", "pass an integer, or a tuple of them."
            ) from None
        axes = sorted(one + len(shape) if one < 0 else one for one in given)
        if not axes or axes[0] < 0 or axes[-1] >= len(shape) or axes != list(range(axes[0], axes[-1] + 1)):
            raise InputError(
                WRONG_SHAPE,
                f"`axis` is {axis}, for an array of the shape {shape}",
                "name one of its axes, or several that stand next to each other.",
            )
        return _Split(shape[: axes[0]], math.prod(shape[axes[0] : axes[-1] + 1]), shape[axes[-1] + 1 :])

    def run(self, job: Job, block: Callable[..., None], dtype: DType, *arguments: object) -> Result:
        """A result with no axes is a NumPy scalar."""
        shape = self.outer + self.inner
        result, memory = job.output(math.prod(shape), dtype)
        job.run(block, *arguments, self.length, math.prod(self.inner), memory)
        if shape:
            return result.reshape(shape)
        return (result if isinstance(result, np.ndarray) else result.numpy())[0]


def dtype_of_sum(dtype: DType) -> DType:
    """Integers are added in 64 bits, as NumPy adds them."""
    return np.dtype(f"{dtype.kind}8") if dtype.kind in "iu" else dtype


def _reduce(job: Job, elements: Elements, op: Reduction, split: _Split, dtype: DType) -> Any:
    if not split.outer and not split.inner:
        return job.reduce(elements, op, dtype)
    number = choice(op, "op", REDUCTIONS)
    return split.run(job, _native.Algorithms.reduce_axis, dtype, number, job.memory(elements))


def _start(values: Values, axis: Axes | None, device: DeviceLike) -> tuple[Job, Elements, _Split]:
    job = Job(device, values)
    elements = job.numbers(values)
    return job, elements, _Split.of(shape_of(values, elements), axis)


def _require_elements(split: _Split, lacking: str, fix: str) -> None:
    if split.length == 0:
        where = " along this axis" if split.outer or split.inner else ""
        raise InputError(NO_ELEMENTS, f"`values` is empty{where}, so it has no {lacking}", fix)


def reduce(values: Values, op: Reduction, *, axis: Axes | None = None, device: DeviceLike = "auto") -> Any:
    """The sum, min, max, and, or or xor of the values, in their type.

    An integer sum wraps in that type, and no values give the operation's identity.
    """
    job, elements, split = _start(values, axis, device)
    return _reduce(job, elements, op, split, elements.dtype)


@overload
def sum(values: NDArray[Float], axis: None = ..., *, device: DeviceLike = ...) -> Float: ...
@overload
def sum(values: Values, axis: Axes | None = ..., *, device: DeviceLike = ...) -> Any: ...
def sum(values: Values, axis: Axes | None = None, *, device: DeviceLike = "auto") -> Any:
    """The sum: of floats exact and rounded once, and of integers in 64 bits."""
    job, elements, split = _start(values, axis, device)
    return _reduce(job, elements, "sum", split, dtype_of_sum(elements.dtype))


def dot(a: Values, b: Values, *, axis: Axes | None = None, device: DeviceLike = "auto") -> Any:
    """`sum(a * b, axis)`, for arrays of one shape and type. Integers are multiplied in 64 bits.

    Unlike NumPy's, it is no matrix product, so arrays with several axes need `axis`.
    """
    job = Job(device, a, b)
    left, right = job.numbers(a, "`a`"), job.numbers(b, "`b`")
    require_dtype(right.dtype, left.dtype, "`b`")
    shape, other = shape_of(a, left), shape_of(b, right)
    if shape != other or (axis is None and len(shape) > 1):
        raise InputError(
            WRONG_SHAPE,
            f"`dot` is given the shapes {shape} and {other}, and `axis={axis}`",
            "pass arrays of one shape; if they have several axes, name those to sum along, as in `axis=-1`.",
        )
    memories = job.memory(left), job.memory(right)
    return _Split.of(shape, axis).run(job, _native.Algorithms.dot, dtype_of_sum(left.dtype), *memories)


def _extreme(values: Values, op: Reduction, axis: Axes | None, device: DeviceLike) -> Any:
    job, elements, split = _start(values, axis, device)
    fix = f'test its size first, or use `reduce(values, "{op}")`, which gives the identity.'
    _require_elements(split, op, fix)
    return _reduce(job, elements, op, split, elements.dtype)


@overload
def min(values: NDArray[Number], axis: None = ..., *, device: DeviceLike = ...) -> Number: ...
@overload
def min(values: Values, axis: Axes | None = ..., *, device: DeviceLike = ...) -> Any: ...
def min(values: Values, axis: Axes | None = None, *, device: DeviceLike = "auto") -> Any:
    """The least value. NaNs are ignored, unless there is nothing else."""
    return _extreme(values, "min", axis, device)


@overload
def max(values: NDArray[Number], axis: None = ..., *, device: DeviceLike = ...) -> Number: ...
@overload
def max(values: Values, axis: Axes | None = ..., *, device: DeviceLike = ...) -> Any: ...
def max(values: Values, axis: Axes | None = None, *, device: DeviceLike = "auto") -> Any:
    """The greatest value. NaNs are ignored, unless there is nothing else."""
    return _extreme(values, "max", axis, device)


def _position(name: str, values: Values, axis: Axes | None, device: DeviceLike) -> Any:
    job, elements, split = _start(values, axis, device)
    _require_elements(split, "position to give", "test its size first.")
    if split.outer or split.inner:
        return split.run(job, getattr(_native.Algorithms, f"{name}_axis"), U32, job.memory(elements))
    position = job.single()
    job.run(getattr(_native.Algorithms, name), job.memory(elements), position._memory)
    return int(position.numpy()[0])


@overload
def argmin(values: Values, axis: None = ..., *, device: DeviceLike = ...) -> int: ...
@overload
def argmin(values: Values, axis: Axes, *, device: DeviceLike = ...) -> Result: ...
def argmin(values: Values, axis: Axes | None = None, *, device: DeviceLike = "auto") -> Any:
    """The first position of what `min` gives."""
    return _position("argmin", values, axis, device)


@overload
def argmax(values: Values, axis: None = ..., *, device: DeviceLike = ...) -> int: ...
@overload
def argmax(values: Values, axis: Axes, *, device: DeviceLike = ...) -> Result: ...
def argmax(values: Values, axis: Axes | None = None, *, device: DeviceLike = "auto") -> Any:
    """The first position of what `max` gives."""
    return _position("argmax", values, axis, device)
