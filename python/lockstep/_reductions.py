"""Reductions of a whole array, or along some of its axes."""

import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._blocks import REDUCTIONS, Job, Number, Reduction, shape_of
from ._call import Elements, Result, Values
from ._device import Buffer, DeviceLike
from ._errors import NO_ELEMENTS, WRONG_SHAPE, WRONG_TYPE, ArgumentTypeError, InputError
from ._helper_kernels import widened_bytes, with_axes_swapped
from ._host import host_array, is_on_gpu
from ._plain_blocks import Plain, plain
from ._values import U8, U32, DType, brief, choice, require_dtype

Axes: TypeAlias = int | tuple[int, ...]
Float = TypeVar("Float", bound=np.floating[Any])


def _axes_of(shape: tuple[int, ...], axis: Axes | None) -> list[int]:
    """The axes to reduce, in ascending order."""
    if axis is None:
        return list(range(len(shape)))
    try:
        given = [operator.index(one) for one in (axis if isinstance(axis, tuple) else (axis,))]
    except TypeError:
        raise ArgumentTypeError(
            WRONG_TYPE, f"`axis` cannot be {brief(axis)}", "pass an integer, or a tuple of them."
        ) from None
    axes = sorted(one + len(shape) if one < 0 else one for one in given)
    if not axes or axes[0] < 0 or axes[-1] >= len(shape) or len(set(axes)) < len(axes):
        raise InputError(
            WRONG_SHAPE,
            f"`axis` is {axis}, for an array of the shape {shape}",
            "name one or more of its axes, each once.",
        )
    return axes


class _Split(NamedTuple):
    """An array's shape, the axes of it that are reduced, and the shape of the result."""

    shape: tuple[int, ...]
    axes: list[int]
    result_shape: tuple[int, ...]

    @staticmethod
    def of(shape: tuple[int, ...], axis: Axes | None, keepdims: bool) -> "_Split":
        axes = _axes_of(shape, axis)
        kept = (1 if i in axes else extent for i, extent in enumerate(shape) if keepdims or i not in axes)
        return _Split(shape, axes, tuple(kept))

    @property
    def length(self) -> int:
        """How many values go into each result."""
        return math.prod(self.shape[axis] for axis in self.axes)

    def memory(self, job: Job, elements: Elements) -> _native.Memory:
        """The library reduces adjacent axes, so the others among them move to the front, in a copy."""
        for count, (last, following) in enumerate(itertools.pairwise(self.axes), 1):
            if following > last + 1:
                reduced = math.prod(self.shape[axis] for axis in self.axes[:count])
                before = math.prod(self.shape[axis] for axis in range(last) if axis not in self.axes)
                between = math.prod(self.shape[last + 1 : following])
                behind = math.prod(self.shape[following:])
                elements = with_axes_swapped(job.device, elements, (before, reduced, between, behind))
        return job.memory(elements)

    def run(self, job: Job, block: Callable[..., None], dtype: DType, *arguments: object) -> Result:
        """A result with no axes is a NumPy scalar."""
        result, memory = job.output(math.prod(self.result_shape), dtype)
        inner = math.prod(self.shape[self.axes[-1] + 1 :]) if self.axes else 1
        job.run(block, *arguments, self.length, inner, memory)
        if self.result_shape:
            return result.reshape(self.result_shape)
        return (result if isinstance(result, np.ndarray) else result.numpy())[0]


@functools.cache
def dtype_of_sum(dtype: DType) -> DType:
    """Integers are added in 64 bits, as NumPy adds them."""
    return np.dtype(f"{dtype.kind}8") if dtype.kind in "iu" else dtype


def _reduce(job: Job, elements: Elements, op: Reduction, split: _Split, dtype: DType) -> Any:
    if not split.result_shape:
        return job.reduce(elements, op, dtype)
    number = choice(op, "op", REDUCTIONS)
    return split.run(job, _native.Algorithms.reduce_axis, dtype, number, split.memory(job, elements))


def _reduce_plain(given: Plain, op: Reduction, dtype: DType) -> Any:
    number = REDUCTIONS.index(op) if type(op) is str and op in REDUCTIONS else choice(op, "op", REDUCTIONS)
    return given.single(_native.Algorithms.reduce, dtype, number, given.memory)


def _start(
    values: Values, axis: Axes | None, keepdims: bool, device: DeviceLike
) -> tuple[Job, Elements, _Split]:
    job = Job(device, values)
    elements = job.numbers(values)
    return job, elements, _Split.of(shape_of(values, elements), axis, keepdims)


def _terms(job: Job, values: Values) -> Elements:
    """Booleans become numbers. So do bytes, which is how a buffer holds them."""
    if isinstance(values, Buffer) or is_on_gpu(values):
        elements = job.read(values, "`values`", takes_bool=True)
        if elements.dtype == U8:
            return widened_bytes(job.device, elements)
        return job.require_numbers(elements, "`values`")
    array = host_array(values, "`values`")
    return widened_bytes(job.device, array) if array.dtype in (np.dtype(bool), U8) else job.numbers(array)


def _require_elements(split: _Split, lacking: str, fix: str) -> None:
    if split.length == 0:
        where = " along this axis" if split.result_shape else ""
        raise InputError(NO_ELEMENTS, f"`values` is empty{where}, so it has no {lacking}", fix)


def reduce(
    values: Values,
    op: Reduction,
    *,
    axis: Axes | None = None,
    keepdims: bool = False,
    device: DeviceLike = "auto",
) -> Any:
    """The sum, min, max, and, or or xor of the values, in their type.

    An integer sum wraps in that type, and no values give the operation's identity.
    """
    if axis is None and not keepdims and (given := plain(values, device)):
        return _reduce_plain(given, op, given.dtype)
    job, elements, split = _start(values, axis, keepdims, device)
    return _reduce(job, elements, op, split, elements.dtype)


@overload
def sum(values: NDArray[Float], axis: None = ..., *, device: DeviceLike = ...) -> Float: ...
@overload
def sum(
    values: Values, axis: Axes | None = ..., *, keepdims: bool = ..., device: DeviceLike = ...
) -> Any: ...
def sum(
    values: Values, axis: Axes | None = None, *, keepdims: bool = False, device: DeviceLike = "auto"
) -> Any:
    """The sum: of floats exact and rounded once, of integers in 64 bits, and of booleans a count."""
    if axis is None and not keepdims and (given := plain(values, device)):
        return _reduce_plain(given, "sum", dtype_of_sum(given.dtype))
    job = Job(device, values)
    elements = _terms(job, values)
    split = _Split.of(shape_of(values, elements), axis, keepdims)
    return _reduce(job, elements, "sum", split, dtype_of_sum(elements.dtype))


def dot(
    a: Values, b: Values, *, axis: Axes | None = None, keepdims: bool = False, device: DeviceLike = "auto"
) -> Any:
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
    split = _Split.of(shape, axis, keepdims)
    memories = split.memory(job, left), split.memory(job, right)
    return split.run(job, _native.Algorithms.dot, dtype_of_sum(left.dtype), *memories)


def _extreme(values: Values, op: Reduction, axis: Axes | None, keepdims: bool, device: DeviceLike) -> Any:
    if axis is None and not keepdims and (given := plain(values, device)) and given.memory.size:
        return _reduce_plain(given, op, given.dtype)
    job, elements, split = _start(values, axis, keepdims, device)
    fix = f'test its size first, or use `reduce(values, "{op}")`, which gives the identity.'
    _require_elements(split, op, fix)
    return _reduce(job, elements, op, split, elements.dtype)


@overload
def min(values: NDArray[Number], axis: None = ..., *, device: DeviceLike = ...) -> Number: ...
@overload
def min(
    values: Values, axis: Axes | None = ..., *, keepdims: bool = ..., device: DeviceLike = ...
) -> Any: ...
def min(
    values: Values, axis: Axes | None = None, *, keepdims: bool = False, device: DeviceLike = "auto"
) -> Any:
    """The least value. NaNs are ignored, unless there is nothing else."""
    return _extreme(values, "min", axis, keepdims, device)


@overload
def max(values: NDArray[Number], axis: None = ..., *, device: DeviceLike = ...) -> Number: ...
@overload
def max(
    values: Values, axis: Axes | None = ..., *, keepdims: bool = ..., device: DeviceLike = ...
) -> Any: ...
def max(
    values: Values, axis: Axes | None = None, *, keepdims: bool = False, device: DeviceLike = "auto"
) -> Any:
    """The greatest value. NaNs are ignored, unless there is nothing else."""
    return _extreme(values, "max", axis, keepdims, device)


def _position(name: str, values: Values, axis: Axes | None, keepdims: bool, device: DeviceLike) -> Any:
    if axis is None and not keepdims and (given := plain(values, device)) and given.memory.size:
        return int(given.single(getattr(_native.Algorithms, name), U32, given.memory))
    job, elements, split = _start(values, axis, keepdims, device)
    _require_elements(split, "position to give", "test its size first.")
    if split.result_shape:
        return split.run(job, getattr(_native.Algorithms, f"{name}_axis"), U32, split.memory(job, elements))
    position = job.single()
    job.run(getattr(_native.Algorithms, name), job.memory(elements), position._memory)
    return int(position.numpy()[0])


@overload
def argmin(values: Values, axis: None = ..., *, device: DeviceLike = ...) -> int: ...
@overload
def argmin(
    values: Values, axis: Axes | None = ..., *, keepdims: bool = ..., device: DeviceLike = ...
) -> Result: ...
def argmin(
    values: Values, axis: Axes | None = None, *, keepdims: bool = False, device: DeviceLike = "auto"
) -> Any:
    """The first position of what `min` gives."""
    return _position("argmin", values, axis, keepdims, device)


@overload
def argmax(values: Values, axis: None = ..., *, device: DeviceLike = ...) -> int: ...
@overload
def argmax(
    values: Values, axis: Axes | None = ..., *, keepdims: bool = ..., device: DeviceLike = ...
) -> Result: ...
def argmax(
    values: Values, axis: Axes | None = None, *, keepdims: bool = False, device: DeviceLike = "auto"
) -> Any:
    """The first position of what `max` gives."""
    return _position("argmax", values, axis, keepdims, device)
