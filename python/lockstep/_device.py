"""Devices, and the buffers that stay on them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Self, TypeAlias

import numpy as np

from . import _native
from ._errors import (
    BAD_PICKLE,
    BAD_SLICE,
    UNWRITABLE,
    WRONG_DEVICE,
    WRONG_SHAPE,
    WRONG_TYPE,
    ArgumentTypeError,
    InputError,
)
from ._gpu import SharedGpu
from ._native import Algorithms
from ._state import Resident
from ._values import DTYPES, DType, HostArray, brief, dtype_from, name_of, type_number, whole

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

# A kind of memory and an ordinal, as DLPack numbers them.
Space: TypeAlias = tuple[int, int]
HOST: Space = (1, 0)
CUDA = 2

# What `Device` takes. Objects keep this, so that a pickle loads on a machine that lacks its device.
Place: TypeAlias = tuple[str, int]


class DeviceInfo(NamedTuple):
    """A line of `devices()`. `description` is the hardware, or why the device is unavailable."""

    name: str
    available: bool
    description: str


def devices() -> list[DeviceInfo]:
    """Every device of this machine, and why each absent one is absent."""
    return [DeviceInfo(*row) for row in _native.list_devices()]


_open_devices: dict[Place, Device] = {}


class Device:
    """An open device: `auto`, `cpu`, `reference`, `cuda[:N]` or `vulkan[:N]`.

    `threads` bounds the CPU threads, and 0 takes all. The same arguments give the same object, which stays
    open until the process ends. Wherever a device is asked for, its name will do.
    """

    _place: Place
    _native: _native.Device
    _space: Space | None
    _gpu: SharedGpu | None
    _algorithms: Resident[Algorithms]

    def __new__(cls, name: str = "auto", threads: int = 0) -> Device:
        if not isinstance(name, str):
            raise ArgumentTypeError(WRONG_TYPE, f"{brief(name)} is no device", "pass a name, such as 'cpu'.")
        place = (name, whole(threads, "threads", most=4096))
        if place not in _open_devices:
            opened = cls._open(*place)
            _open_devices[place] = _open_devices.setdefault(opened._place, opened)
        return _open_devices[place]

    @classmethod
    def _open(cls, name: str, threads: int) -> Self:
        self = object.__new__(cls)
        # The C++ library's `auto` may start a GPU, after which no forked child could use one.
        self._native = _native.Device.open("cpu" if name == "auto" else name, threads)
        self._place = (name if name == "auto" else self._native.name, threads)
        kind, _, ordinal = self.name.partition(":")
        self._space = (
            HOST if self._native.shares_host_memory else (CUDA, int(ordinal)) if kind == "cuda" else None
        )
        self._gpu = SharedGpu(self._native) if kind == "cuda" else None
        self._algorithms = Resident(partial(Algorithms, self._native))
        return self

    @property
    def name(self) -> str:
        """As `devices()` lists it, or `auto`."""
        return self._place[0]

    @property
    def threads(self) -> int:
        """The bound on CPU threads, or 0."""
        return self._place[1]

    @property
    def description(self) -> str:
        """The hardware."""
        return self._native.description

    def zeros(self, length: int, dtype: DTypeLike) -> Buffer:
        """A buffer of zeros."""
        number = type_number(dtype_from(dtype))
        return Buffer(self._native.zeros(number, whole(length, "length")), self)

    def upload(self, values: object, dtype: DTypeLike | None = None) -> Buffer:
        """A buffer with a copy of these elements.

        `dtype` is that of a list; an array must have it already.
        """
        from ._call import Call

        call = Call(self)
        values = self._within_reach(values)
        return call.copy(call.read(values, "`values`", None if dtype is None else dtype_from(dtype)))

    def release_scratch(self) -> None:
        """Gives back the memory that is kept for later calls, such as a sort's copy of its keys.

        `auto` does so for every open device, since its calls follow their arguments.
        """
        for device in set(_open_devices.values()) if self.name == "auto" else [self]:
            if device._gpu:
                device._gpu.release_retired()
            device._algorithms.use(Algorithms.release_scratch)

    def _empty(self, length: int, dtype: DType) -> Buffer:
        return Buffer(self._native.empty(type_number(dtype), length), self)

    def _wrap(self, address: int, length: int, dtype: DType, owner: object, is_writable: bool) -> Buffer:
        return Buffer(
            self._native.wrap(type_number(dtype), address, length), self, _Origin(owner, is_writable)
        )

    def _reaches(self, other: Device) -> bool:
        return other is self or (self._space is not None and other._space == self._space)

    def _within_reach(self, values: object) -> object:
        """A copy between two devices goes by way of the host."""
        return (
            np.asarray(values) if isinstance(values, Buffer) and not self._reaches(values.device) else values
        )

    def _fixed(self) -> Device:
        """Where a job of the library runs, which for `auto` is the CPU.

        It first waits for interrupted launches, since a job's helper threads could not be interrupted there.
        """
        if self._gpu and self._gpu.native.has_abandoned_work():
            self._gpu.native.finish_abandoned_work()
        return Device("cpu", self.threads) if self.name == "auto" else self

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, self._place

    def __repr__(self) -> str:
        return f"lockstep.Device({self.name!r}{f', threads={self.threads}' if self.threads else ''})"


DeviceLike: TypeAlias = str | Device


def as_device(device: DeviceLike) -> Device:
    return device if isinstance(device, Device) else Device(device)


class _Origin:
    """What all slices of one allocation share."""

    __slots__ = ("announce_write", "is_shared", "is_writable", "owner")

    def __init__(self, owner: object = None, is_writable: bool = True) -> None:
        self.owner = owner
        self.is_writable = is_writable
        self.is_shared = False  # Another library has the memory too, and may have GPU work queued on it.
        self.announce_write: Callable[[], object] | None = None  # To the library that owns the memory.


class Buffer:
    """Elements that stay on a device, in C order.

    `Device.upload`, `Device.zeros` and `from_dlpack` make them.

    `buffer[a:b]` and `view` share the memory, and so does the `from_dlpack` of NumPy, PyTorch or CuPy.
    """

    __slots__ = ("__weakref__", "_device", "_memory", "_origin", "_shape")

    def __init__(self, memory: _native.Memory, device: Device, origin: _Origin | None = None) -> None:
        self._memory = memory
        self._device = device
        self._origin = origin or _Origin()
        self._shape: tuple[int, ...] | None = None

    @property
    def device(self) -> Device:
        """Where the elements are."""
        return self._device

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return DTYPES[self._memory.type]

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._memory.size

    @property
    def shape(self) -> tuple[int, ...]:
        """`(size,)`, unless the buffer comes from `reshape` or is a result with several axes."""
        return self._shape or (self.size,)

    def reshape(self, shape: tuple[int, ...]) -> Buffer:
        """The same memory, with these extents."""
        extents = tuple(
            whole(extent, "an extent") for extent in (shape if isinstance(shape, tuple | list) else [shape])
        )
        if not extents or math.prod(extents) != self.size:
            raise InputError(
                WRONG_SHAPE,
                f"a buffer of {self.size} elements cannot have the shape {extents}",
                "give extents whose product is its size.",
            )
        buffer = Buffer(self._memory, self._device, self._origin)
        buffer._shape = extents
        return buffer

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, part: slice) -> Buffer:
        if not isinstance(part, slice) or part.step not in (None, 1):
            raise InputError(
                BAD_SLICE,
                f"a buffer cannot be indexed by {brief(part)}",
                "take a slice without a step, or index what `numpy()` gives.",
            )
        start, stop, _ = part.indices(len(self))
        rows, inner = max(stop - start, 0), self.shape[1:]
        row = math.prod(inner)
        buffer = Buffer(self._memory.slice(start * row, rows * row), self._device, self._origin)
        return buffer.reshape((rows, *inner)) if inner else buffer

    def view(self, dtype: DTypeLike) -> Buffer:
        """The same bytes as one row of elements of another type."""
        number = type_number(dtype_from(dtype))
        return Buffer(self._memory.reinterpret(number), self._device, self._origin)

    def numpy(self) -> HostArray:
        """A copy of the elements on the host."""
        self._settle()
        _native.require_host_memory(self.size * self.dtype.itemsize)
        array = np.empty(self.shape, self.dtype)
        self._memory.read(array)
        return array

    def write(self, values: object) -> None:
        """Replaces the elements with as many of the same type."""
        from ._call import Call, require_length

        self._require_writable("the buffer")
        source = Call(self._device).read(self._device._within_reach(values), "the buffer", self.dtype)
        require_length(source, self.size, "the buffer")
        self._settle()
        self._announce_write()
        self._fill_from(source)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        from ._dlpack import host_view

        if self._device._space == HOST:
            self._settle()
            view = host_view(
                self, self._memory.address, self.dtype, self.shape, None, self._origin.is_writable
            )
            return np.array(view, dtype, copy=copy)
        if copy is False:
            raise ValueError(f"a buffer on {self._device.name} reaches the host only as a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> Space:
        if self._device._space is None:
            raise BufferError(f"the memory of {self._device.name} cannot be shared: copy it with `numpy()`")
        return self._device._space

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        from ._dlpack import lend

        return lend(self, stream, max_version, dl_device, copy)

    def __reduce__(self) -> NoReturn:
        raise ArgumentTypeError(BAD_PICKLE, "a buffer stays on its device", "pickle what `numpy()` gives.")

    def __repr__(self) -> str:
        extents = " x ".join(map(str, self.shape))
        return f"<lockstep.Buffer of {extents} {name_of(self.dtype)} on {self._device.name}>"

    def _fill_from(self, source: HostArray | Buffer) -> None:
        if isinstance(source, Buffer):
            self._device._native.copy(self._memory, source._memory)
        else:
            self._memory.write(source)

    def _settle(self) -> None:
        """Waits for what other libraries may have queued on this memory.

        Nothing says on which stream that is, nor for pinned host memory on which GPU.
        """
        if not self._origin.is_shared:
            return
        if self._device._gpu:
            self._device._gpu.wait_for_all_streams()
        else:
            _native.wait_for_all_gpus()

    def _announce_write(self) -> None:
        if self._origin.announce_write:
            self._origin.announce_write()

    def _require_writable(self, what: str) -> None:
        if not self._origin.is_writable:
            raise InputError(UNWRITABLE, f"{what} is written, but its memory is read-only", "pass a copy.")

    def _on(self, device: Device, what: str) -> Buffer:
        """The same memory as one row, ready for a call on a device that can reach it."""
        self._settle()
        if device is self._device:
            return self if self._shape is None else Buffer(self._memory, device, self._origin)
        if not device._reaches(self._device):
            raise InputError(
                WRONG_DEVICE,
                f"{what} is given a buffer on {self._device.name}, and the call runs on {device.name}",
                f"run it on {self._device.name}, or copy the buffer with `Device.upload`.",
            )
        return device._wrap(self._memory.address, self.size, self.dtype, self, self._origin.is_writable)
