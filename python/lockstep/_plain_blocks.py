"""Building blocks on arguments that need no conversion, on the CPU or with CUDA.

A `Job` takes longer to sort out its arguments than a small block takes to run. Whatever else is given, and
every mistake, is left to it.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from . import _native, _streams
from ._device import Buffer, Device, DeviceLike, as_device
from ._dlpack import HOST
from ._native import Memory
from ._values import DTYPES, DType

_NUMBERS = {
    dtype: number for number, dtype in enumerate(DTYPES) if dtype.kind in "iuf" and dtype.itemsize >= 4
}

Shape: TypeAlias = tuple[int, ...]
Block: TypeAlias = Callable[..., None]


@functools.cache
def _devices(device: DeviceLike) -> tuple[Device, bool]:
    """Where the host's arrays go, and whether the call follows its arguments."""
    chosen = as_device(device)
    return (Device("cpu", chosen.threads), True) if chosen.name == "auto" else (chosen, False)


@functools.cache
def _slots(device: Device) -> dict[DType, tuple[Memory, Any]]:
    """One element of each type that a kernel writes and the host reads, so that no copy is queued."""
    if device._gpu:
        word, address = _native.mapped_word(device._gpu.native)
    else:
        word = np.empty(1, np.uint64)
        address = _native.address_of(word)
    wrap = device._native.wrap
    return {dtype: (wrap(number, address, 1), word.view(dtype)) for dtype, number in _NUMBERS.items()}


# For each bound on CPU threads, the GPU on which `auto` last found a tensor.
_latest_gpus: dict[int, Device] = {}


def learn_from(device: Device, arguments: tuple[object, ...]) -> None:
    """After a `Job` has met a library's tensors, later calls know them."""
    if device._gpu and any(map(_streams.library_of, arguments)):
        _latest_gpus[device.threads] = device


class Plain:
    """Contiguous numbers of 32 or 64 bits, where the call runs."""

    __slots__ = ("device", "dtype", "memory", "owner", "shape")

    def __init__(self, owner: object, device: Device, memory: Memory, dtype: DType, shape: Shape) -> None:
        self.owner, self.device, self.memory, self.dtype, self.shape = owner, device, memory, dtype, shape

    def single(self, block: Block, dtype: DType, *arguments: object) -> Any:
        """What `block(*arguments, result)` writes to a result of one element."""
        memory, element = _slots(self.device)[dtype]

        def work(algorithms: _native.Algorithms) -> Any:
            block(algorithms, *arguments, memory)
            return element[0]  # Before another thread has its turn.

        return self._use(work)

    def array(
        self, shape: Shape, work: Callable[[_native.Algorithms, Memory], None], other: object = None
    ) -> Any:
        """A new result of this type, which `work` writes. It may also read `other`."""
        number, size, device = _NUMBERS[self.dtype], math.prod(shape), self.device
        result: Any
        if type(self.owner) is np.ndarray:
            if size > 1 << 20:
                _native.require_host_memory(size * self.dtype.itemsize)
            result = np.empty(shape, self.dtype)
            memory = device._native.wrap(number, _native.address_of(result), size)
        else:
            memory = device._native.empty(number, size)
            result = Buffer(memory, device)
            result._shape = shape if len(shape) > 1 else None
        self._use(lambda algorithms: work(algorithms, memory), other)
        return result

    def _use(self, work: Callable[[_native.Algorithms], Any], other: object = None) -> Any:
        gpu = self.device._gpu
        if gpu is None:
            return self.device._algorithms.use(work)
        gpu.release_retired()
        try:
            return self.device._algorithms.use(work)
        except BaseException:
            if gpu.native.has_abandoned_work():
                gpu.retire(_Kept(self.owner, other))
            raise


class _Kept:
    """Arguments that an interrupted launch still reads. Unlike arrays, this can be an element of a set."""

    def __init__(self, *owners: object) -> None:
        self.owners = owners


def plain(value: Any, device: DeviceLike) -> Plain | None:
    if type(device) is not str and type(device) is not Device:
        return None
    place, follows = _devices(device)
    kind = type(value)
    if kind is np.ndarray:
        number, flags = _NUMBERS.get(value.dtype), value.flags
        if number is None or place._space != HOST or not (flags.c_contiguous and flags.aligned):
            return None
        memory = place._native.wrap(number, _native.address_of(value), value.size)
        return Plain(value, place, memory, DTYPES[number], value.shape)
    if kind is Buffer:
        if value._origin.is_shared or value._record is not None:
            return None
        if follows and value._device._gpu:
            place = value._device
        if value._device is not place or not (place._gpu or place._space == HOST):
            return None
        memory, shape = value._memory, value.shape
    else:
        if follows:
            place = _latest_gpus.get(place.threads, place)
        found = _native.borrow_tensor(place._gpu.native, value) if place._gpu else None
        if found is None:
            return None
        memory, shape = found
    dtype = DTYPES[memory.type]
    return Plain(value, place, memory, dtype, shape) if dtype in _NUMBERS else None
