"""The matrix product."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from . import _native
from ._blocks import Job, shape_of
from ._call import Elements, Result, Values
from ._device import Buffer, DeviceLike
from ._dlpack import HOST
from ._errors import WRONG_SHAPE, WRONG_TYPE, ArgumentTypeError, InputError
from ._host import contiguous, host_array, is_on_gpu
from ._plain_blocks import Plain, Shape, plain
from ._values import DType, HostArray, name_of, native_dtype, require_dtype, whole

_LONGEST_SPAN = 2**32 - 2**20


class _Factor(NamedTuple):
    elements: Elements
    shape: tuple[int, ...]
    strides: tuple[int, ...] = ()  # In elements. Without them, the factor is in C order.

    def layout(self) -> _native.Layout:
        return _native.Layout([whole(extent, "an extent") for extent in self.shape], self.strides)


def _require_floats(dtype: DType, what: str) -> None:
    if dtype.kind != "f" or dtype.itemsize not in (4, 8):
        raise ArgumentTypeError(
            WRONG_TYPE,
            f"{what} takes float32 or float64, and is given {name_of(dtype)}",
            "convert it yourself, as with `astype`.",
        )


def _span_of(shape: tuple[int, ...], strides: tuple[int, ...]) -> tuple[int, tuple[int, ...]] | None:
    """How many elements lie from the first to the last, and the strides, if a kernel can follow those."""
    used = tuple(stride if extent > 1 else 0 for extent, stride in zip(shape, strides, strict=True))
    span = 1 + sum((extent - 1) * stride for extent, stride in zip(shape, used, strict=True))
    return (span, used) if 0 not in shape and min(used, default=0) >= 0 and span <= _LONGEST_SPAN else None


def _on_host(job: Job, array: HostArray, what: str) -> _Factor:
    _require_floats(native_dtype(array.dtype), what)
    if not array.flags.c_contiguous and array.dtype.isnative and array.flags.aligned:
        found = _span_of(array.shape, tuple(stride // array.itemsize for stride in array.strides))
        # A GPU gets a copy of the whole span, so there it must have no gaps.
        if found and (job.device._space == HOST or found[0] <= array.size):
            return _Factor(as_strided(array, (found[0],), (array.itemsize,)), array.shape, found[1])
    return _Factor(contiguous(array, what, None), array.shape)


def _factor(job: Job, value: Any, what: str) -> _Factor:
    if not isinstance(value, Buffer) and not is_on_gpu(value):
        return _on_host(job, host_array(value, what), what)
    job.is_resident = True
    source = job.device._borrow(value, what, None, False)
    _require_floats(source.dtype, what)
    if isinstance(source, Buffer):
        return _Factor(source, value.shape)
    if source.strides and (found := _span_of(source.shape, source.strides)):
        span = job.device._wrap(source.address, found[0], source.dtype, source, False)
        return _Factor(span, source.shape, found[1])
    return _Factor(job.device._packed(source), source.shape)


def _storage(job: Job, out: Any, shape: tuple[int, ...], factors: tuple[_Factor, _Factor]) -> Elements:
    storage = job.write(out, "`out`", factors[0].elements.dtype)
    given = shape_of(out, storage)
    if given != shape and not (isinstance(out, Buffer) and given == (math.prod(shape),)):
        raise InputError(
            WRONG_SHAPE,
            f"`out` has the shape {given}, and the product {shape}",
            "pass storage of the product's shape.",
        )
    if isinstance(storage, np.ndarray) and any(
        isinstance(factor.elements, np.ndarray) and np.may_share_memory(storage, factor.elements)
        for factor in factors
    ):
        return job.detour(storage)
    return storage


def _agree(a: Plain, b: Plain) -> bool:
    """Whether they are matrices of one float type and place, whose product is of the same kind as both."""
    is_alike = a.device is b.device and type(a.owner) is type(b.owner) and a.dtype is b.dtype
    return (
        is_alike
        and a.dtype.kind == "f"
        and len(a.shape) + len(b.shape) > 2
        and a.memory.size * b.memory.size > 0
    )


@functools.lru_cache(256)
def _layouts(a: Shape, b: Shape) -> tuple[_native.Layout, _native.Layout, Shape]:
    left, right = _native.Layout(a, ()), _native.Layout(b, ())
    return left, right, tuple(_native.product_shape(left, right))


def _multiply_plain(a: Plain, b: Plain) -> Result:
    left, right, shape = _layouts(a.shape, b.shape)
    return a.array(shape, lambda blocks, c: blocks.matmul(a.memory, left, b.memory, right, c), b.owner)


def matmul(a: Values, b: Values, *, out: Values | None = None, device: DeviceLike = "auto") -> Result:
    """`a @ b` for float32 or float64, with NumPy's rules for vectors and batches.

    An element's bytes depend only on its row and its column. Each 512 terms are added by fused multiply-adds,
    and then those sums, both from 0 and in order.
    """
    if out is None and (first := plain(a, device)) and (second := plain(b, device)) and _agree(first, second):
        return _multiply_plain(first, second)
    job = Job(device, a, b, out)
    left, right = _factor(job, a, "`a`"), _factor(job, b, "`b`")
    require_dtype(right.elements.dtype, left.elements.dtype, "`b`")
    layouts = left.layout(), right.layout()
    shape = tuple(_native.product_shape(*layouts))
    if out is None:
        result, memory = job.output(math.prod(shape), left.elements.dtype)
    else:
        memory = job.memory(_storage(job, out, shape, (left, right)), is_read=False, is_written=True)
    arguments = job.memory(left.elements), layouts[0], job.memory(right.elements), layouts[1]
    job.run(_native.Algorithms.matmul, *arguments, memory)
    if out is not None:
        return out
    if shape:
        return result.reshape(shape)
    return (result if isinstance(result, np.ndarray) else result.numpy())[0]
