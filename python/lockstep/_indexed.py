"""The building blocks that take indices."""

import math
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _native
from ._blocks import Job, shape_error, shape_of, shapes_agree
from ._call import Elements, Result, Values
from ._device import Buffer, DeviceLike
from ._errors import BAD_OPTION, WRONG_SHAPE, InputError
from ._helper_kernels import joined_indices, places_of_rows
from ._host import host_array, is_on_gpu
from ._values import DType, brief, native_dtype, require_length, scalar_bits

Shape: TypeAlias = tuple[int, ...]


def _is_scalar(value: object) -> bool:
    return isinstance(value, int | float | np.generic) or (type(value) is np.ndarray and value.ndim == 0)


def _shape_as_given(value: Any, what: str) -> Shape:
    if hasattr(value, "shape"):
        return tuple(value.shape)
    if isinstance(value, int | float | list | tuple | range):
        return np.array(value, dtype=object).shape
    return host_array(value, what).shape


def _takes_rows(axis: object) -> bool:
    if axis is None or (isinstance(axis, int | np.integer) and axis == 0):
        return axis is not None
    raise InputError(
        BAD_OPTION, f"`axis` cannot be {brief(axis)}", "pass 0 for whole rows, or None for one flat array."
    )


def _require_rows(values: object, shape: Shape, indices: object, leading: Shape, row: Shape) -> None:
    """`values` has `shape`, and must have one `row` for each index, of which there are `leading`."""
    require_length(math.prod(shape), math.prod(leading + row), "`values`")
    if row and shape[-len(row) :] != row:
        raise InputError(
            WRONG_SHAPE,
            f"`values` has the shape {shape}, and `target` has rows of the shape {row}",
            "give one such row for each index.",
        )
    if not shapes_agree(values, shape[: len(shape) - len(row)], indices, leading):
        raise shape_error("`values`", shape, "`indices`", leading + row)


def gather(
    values: Values,
    indices: Values,
    *,
    axis: Literal[0] | None = None,
    strict: bool = True,
    device: DeviceLike = "auto",
) -> Result:
    """`values.flat[indices]` as one flat array, or with `axis=0` the rows `values[indices]`.

    An index past the end is an error, or without `strict` gives 0.
    """
    job = Job(device, values, indices)
    elements = job.numbers(values)
    takes_rows = _takes_rows(axis)
    count, *row = (shape_of(values, elements) if takes_rows else ()) or (elements.size,)
    positions = places_of_rows(job.device, job.indices(indices, count, strict), count, math.prod(row))
    result, memory = job.output(positions.size, elements.dtype)
    job.run(_native.Algorithms.gather, job.memory(elements), job.memory(positions), memory)
    return result.reshape((*_shape_as_given(indices, "`indices`"), *row) or (1,)) if takes_rows else result


def scatter(
    values: Values,
    indices: Values,
    target: Values,
    *,
    axis: Literal[0] | None = None,
    strict: bool = True,
    device: DeviceLike = "auto",
) -> None:
    """`target.flat[indices] = values`, or with `axis=0` the rows `target[indices] = values`, in place.

    The last duplicate wins. An index past the end is an error, or without `strict` is skipped.
    """
    job = Job(device, values, indices, target)
    elements = job.numbers(values)
    storage = job.write(target, "`target`", elements.dtype)
    if _takes_rows(axis):
        count, *row = shape_of(target, storage) or (1,)
        rows = job.indices(indices, count, strict)
        leading = _shape_as_given(indices, "`indices`")
        _require_rows(values, shape_of(values, elements), indices, leading, tuple(row))
        positions = places_of_rows(job.device, rows, count, math.prod(row))
    else:
        positions = job.indices(indices, storage.size, strict)
        require_length(positions.size, elements.size, "`indices`")
    job.refuse_overlap()
    job.run(
        _native.Algorithms.scatter,
        job.memory(elements),
        job.memory(positions),
        job.memory(storage, is_written=True),
    )


def _require_order(values: Shape, leading: Shape, axes: int, target: Shape) -> None:
    """Refuses arguments whose shapes fit only in the order of `np.add.at`, and a target with too few axes."""

    def fit(terms: Shape, sums: Shape) -> bool:
        return len(sums) >= axes and terms in ((), leading + sums[axes:])

    if not fit(values, target) and fit(target, values):
        raise InputError(
            WRONG_SHAPE,
            f"`values` has the shape {values}, `indices` {leading} and `target` {target}, "
            "which fit only the other way round",
            "write `scatter_add(values, indices, target)`: unlike in `np.add.at`, the target comes last.",
        )
    if not 0 < axes <= len(target):
        raise InputError(
            WRONG_SHAPE,
            f"`target` has the shape {target}, and `indices` is for {axes} of its axes",
            "pass one array of indices, or a tuple with one for each of the target's leading axes.",
        )


def _dtype_of_target(job: Job, target: object) -> DType:
    if isinstance(target, Buffer) or is_on_gpu(target):
        return job.device._borrow(target, "`target`", None, False).dtype
    return native_dtype(host_array(target, "`target`", is_written=True).dtype)


def _rows_named(job: Job, indices: list[Any], extents: Shape, strict: bool) -> Elements:
    """Counts the rows through all the indexed axes."""
    rows = job.indices(indices[0], extents[0], strict)
    leading = _shape_as_given(indices[0], "`indices`")
    for axis, given in enumerate(indices[1:], 1):
        what, shape = f"`indices[{axis}]`", _shape_as_given(given, "`indices`")
        if not shapes_agree(given, shape, indices[0], leading):
            raise shape_error(what, shape, "`indices[0]`", leading)
        inner = job.indices(given, extents[axis], strict, what)
        rows = joined_indices(job.device, rows, math.prod(extents[:axis]), inner, extents[axis])
    return rows


def scatter_add(
    values: Values | float,
    indices: Values,
    target: Values,
    *,
    strict: bool = True,
    device: DeviceLike = "auto",
) -> None:
    """`np.add.at(target, indices, values)`, in place. A float gets the exact sum, rounded once.

    The indices are of the first axis, or a tuple with an array for each leading axis. One past the end is an
    error, or without `strict` is skipped. A single number is added at every index.
    """
    given = indices if isinstance(indices, tuple) else (indices,)
    by_axis = [np.asarray(one) if _is_scalar(one) else one for one in given]
    job = Job(device, values, *by_axis, target)
    leading = _shape_as_given(by_axis[0], "`indices`") if by_axis else ()
    shape, extents = _shape_as_given(values, "`values`"), _shape_as_given(target, "`target`")
    _require_order(shape, leading, len(by_axis), extents)
    row = extents[len(by_axis) :]
    dtype = _dtype_of_target(job, target)
    storage = job.require_numbers(job.write(target, "`target`", dtype), "`target`")
    positions = _rows_named(job, by_axis, extents, strict)
    elements: Elements
    if _is_scalar(values):
        count = positions.size * math.prod(row)
        _native.require_host_memory(count * dtype.itemsize)
        elements = np.full(count, scalar_bits(values, dtype, "`values`"), f"u{dtype.itemsize}").view(dtype)
    else:
        elements = job.read(values, "`values`", dtype)
        _require_rows(values, shape, by_axis[0], leading, row)
    job.refuse_overlap()
    job.run(
        _native.Algorithms.scatter_add,
        job.memory(elements),
        job.memory(positions),
        job.memory(storage, is_written=True),
        math.prod(row),
    )
