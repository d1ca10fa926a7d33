"""Small kernels that bring arrays into the form that a building block takes, where they are."""

import functools
import math

import numpy as np

from ._call import Elements
from ._device import Buffer, Device
from ._kernel import Kernel, compile

# A place that does not exist is 2^32 - 1, which lies past the end of any array.
_JOIN = """kernel join(outer: in u32[], inner: in u32[], count: u32, extent: u32, result: out u32[len(outer)])
    over(i < len(outer)) {
  result[i] = select(outer[i] < count && inner[i] < extent, outer[i] * extent + inner[i], 0xFFFFFFFF);
}"""
_SPREAD = """kernel spread(rows: in u32[], count: u32, width: u32, result: out u32[len(rows), width])
    over(i < len(rows), j < width) {
  result[i, j] = select(rows[i] < count, rows[i] * width + j, 0xFFFFFFFF);
}"""
_WIDEN = """kernel widen(flags: in u8[], result: out i32[len(flags)]) over(i < len(flags)) {
  result[i] = i32(flags[i]);
}"""
_SWAP = """kernel swap(values: in WORD[], first: u32, second: u32, inner: u32, result: out WORD[len(values)])
    over(i < len(values)) {
  let row = i / inner;
  let outer = row / first / second;
  result[i] = values[((outer * first + row % first) * second + row / first % second) * inner + i % inner];
}"""


@functools.cache
def _kernel(source: str, device: Device) -> Kernel:
    return compile(source, device)


def _run(source: str, device: Device, *arguments: object) -> Elements:
    result: Elements = _kernel(source, device)(*arguments)["result"]
    return result.view(result.dtype) if isinstance(result, Buffer) else result.reshape(-1)


def joined_indices(device: Device, outer: Elements, count: int, inner: Elements, extent: int) -> Elements:
    """The flat places of `[outer, inner]` in an array of the shape `(count, extent)`."""
    return _run(_JOIN, device, outer, inner, count, extent)


def places_of_rows(device: Device, rows: Elements, count: int, width: int) -> Elements:
    """The flat places of all elements of these rows, in an array of the shape `(count, width)`."""
    return rows if width == 1 else _run(_SPREAD, device, rows, count, width)


def widened_bytes(device: Device, flags: Elements) -> Elements:
    """Booleans or bytes as int32."""
    return _run(_WIDEN, device, flags) if isinstance(flags, Buffer) else flags.astype(np.int32, order="C")


def with_axes_swapped(device: Device, values: Elements, shape: tuple[int, int, int, int]) -> Elements:
    """A copy of the values, taken in this shape, with the two middle axes exchanged."""
    if math.prod(shape) == 0:
        return values
    if not isinstance(values, Buffer):
        return np.ascontiguousarray(values.reshape(shape).swapaxes(1, 2))
    size = values.dtype.itemsize
    source = _SWAP.replace("WORD", f"u{8 * size}")
    return _run(source, device, values.view(f"u{size}"), *shape[1:]).view(values.dtype)
