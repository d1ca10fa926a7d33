"""Devices, and the buffers that stay on them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, NoReturn, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._dlpack import (
    CUDA,
    HOST,
    NO_ORDERING,
    TYPE_CODES,
    GpuTensor,
    Space,
    SupportsDLPack,
    Tensor,
    host_view,
    space_of,
)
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
from ._host import OwnArray, as_words, contiguous, host_array, is_on_gpu, needs_copy, wants_bytes
from ._native import Algorithms, Memory
from ._state import Resident, refuse_if_recording, thread
from ._streams import library_of
from ._values import (
    DTYPES,
    U8,
    DType,
    HostArray,
    brief,
    dtype_from,
    is_record,
    name_of,
    require_dtype,
    require_length,
    type_number,
    whole,
    word_of,
)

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


def open_gpus() -> set[SharedGpu]:
    return {device._gpu for device in list(_open_devices.values()) if device._gpu}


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
        if type(threads) is int and (name, threads) in _open_devices:
            return _open_devices[name, threads]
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
        return self._allocate(self._native.zeros, whole(length, "length"), dtype_from(dtype))

    def upload(self, values: object, dtype: DTypeLike | None = None) -> Buffer:
        """A buffer with a copy of these elements, which may be the records of a structured array.

        `dtype` is that of a list; an array must have it already.
        """
        return self._copy_of(self._readable(values, "`values`", None if dtype is None else dtype_from(dtype)))

    def release_scratch(self) -> None:
        """Gives back the memory that is kept for later calls, such as a sort's copy of its keys.

        `auto` does so for every open device, since its calls follow their arguments.
        """
        for device in set(_open_devices.values()) if self.name == "auto" else [self]:
            if device._gpu:
                device._gpu.release_retired()
            device._algorithms.use(Algorithms.release_scratch)

    def _allocate(self, make: Callable[[int, int], Memory], length: int, dtype: DType) -> Buffer:
        word = word_of(dtype)
        memory = make(
            type_number(word), length if word is dtype else length * dtype.itemsize // word.itemsize
        )
        return Buffer(memory, self, None, None if word is dtype else dtype)

    def _empty(self, length: int, dtype: DType) -> Buffer:
        return self._allocate(self._native.empty, length, dtype)

    def _copy_of(self, elements: HostArray | Buffer) -> Buffer:
        copy = self._empty(elements.size, elements.dtype)
        copy._fill_from(elements, elements)
        return copy

    def _wrap(self, address: int, length: int, dtype: DType, owner: object, is_writable: bool) -> Buffer:
        return Buffer(
            self._native.wrap(type_number(dtype), address, length), self, _Origin(owner, is_writable)
        )

    def _reaches(self, other: Device) -> bool:
        return other is self or (self._space is not None and other._space == self._space)

    def _take(self, tensor: SupportsDLPack, what: str) -> Tensor:
        """A tensor of this device's GPU."""
        space = space_of(tensor)
        if space != self._space or self._gpu is None:
            raise InputError(
                WRONG_DEVICE,
                f"{what} is given a tensor on cuda:{space[1]}, and the call runs on {self.name}",
                f"run it on 'cuda:{space[1]}' or 'auto', or move the tensor.",
            )
        if library := library_of(tensor):
            self._gpu.native.refuse_other_capture(library.current_stream(space[1]))
        self._gpu.release_retired()
        return GpuTensor(tensor, what, self._gpu)

    def _borrow(self, value: Any, what: str, dtype: DType | None, takes_bool: bool) -> Buffer | Tensor:
        """A buffer or a GPU's tensor of numbers, where it is."""
        source = value._on(self, what) if isinstance(value, Buffer) else self._take(value, what)
        given = U8 if takes_bool and source.dtype.kind == "b" else source.dtype
        if dtype is not None:
            require_dtype(given, dtype, what)
        type_number(given, what)
        return source

    def _packed(self, tensor: Tensor) -> Buffer:
        origin = _Origin(tensor, tensor.is_writable) if tensor.is_contiguous else None
        return Buffer(tensor.packed(self._native), self, origin)

    def _readable(self, values: object, what: str, dtype: DType | None) -> HostArray | Buffer:
        """The source of a copy to this device. One from another device goes by way of the host."""
        records: HostArray | Buffer
        if not (self._reaches(values.device) if isinstance(values, Buffer) else is_on_gpu(values)):
            records = host_array(values, what, dtype)
            if not is_record(records.dtype):
                return contiguous(records, what, dtype, wants_bytes(dtype))
        elif isinstance(values, Buffer) and values._record is not None:
            records = values._on(self, what)
        else:
            source = self._borrow(values, what, dtype, wants_bytes(dtype))
            return source if isinstance(source, Buffer) else self._packed(source)
        if dtype is not None:
            require_dtype(records.dtype, dtype, what)
        return records

    def _fixed(self) -> Device:
        """Where a job of the library runs, which for `auto` is the CPU.

        It first waits for interrupted launches, since a job's helper threads could not be interrupted there.
        """
        refuse_if_recording("a building block, search or scan")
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


def announce_write(announce: Callable[[], object] | None) -> None:
    if announce and thread.recording is not None:
        thread.recording._announcers.append(announce)
    elif announce:
        announce()


class _Origin:
    """What all slices of one allocation share."""

    __slots__ = ("announce_write", "is_shared", "is_writable", "owner")

    def __init__(self, owner: object = None, is_writable: bool = True) -> None:
        self.owner = owner
        self.is_writable = is_writable
        self.is_shared = False  # Another library has the memory too, and may have GPU work queued on it.
        self.announce_write: Callable[[], object] | None = None  # To the library that owns the memory.


class Buffer(OwnArray):
    """Elements that stay on a device, in C order.

    `Device.upload`, `Device.zeros` and `from_dlpack` make them.

    `buffer[a:b]` and `view` share the memory, and so does the `from_dlpack` of NumPy, PyTorch or CuPy.
    """

    __slots__ = ("__weakref__", "_device", "_memory", "_origin", "_record", "_shape")

    def __init__(
        self,
        memory: _native.Memory,
        device: Device,
        origin: _Origin | None = None,
        record: DType | None = None,
    ) -> None:
        self._memory = memory
        self._device = device
        self._origin = origin or _Origin()
        self._record = record  # With this, `memory` holds the words of records.
        self._shape: tuple[int, ...] | None = None

    @property
    def device(self) -> Device:
        """Where the elements are."""
        return self._device

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return DTYPES[self._memory.type] if self._record is None else self._record

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._memory.size if self._record is None else self._memory.size // self._words_each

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
        buffer = self._over(self._memory)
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
        row = math.prod(inner) * self._words_each
        buffer = self._over(self._memory.slice(start * row, rows * row))
        return buffer.reshape((rows, *inner)) if inner else buffer

    def view(self, dtype: DTypeLike) -> Buffer:
        """The same bytes as one row of elements of another type."""
        number = type_number(dtype_from(dtype))
        return Buffer(self._memory.reinterpret(number), self._device, self._origin)

    def numpy(self) -> HostArray:
        """A copy of the elements on the host."""
        refuse_if_recording("the reading of a buffer")
        self._settle()
        _native.require_host_memory(self.size * self.dtype.itemsize)
        array = np.empty(self.shape, self.dtype)
        self._memory.read(array if self._record is None else as_words(array, U8))
        return array

    def write(self, values: object) -> None:
        """Replaces the elements with as many of the same type."""
        self._require_writable("the buffer")
        source = self._device._readable(values, "the buffer", self.dtype)
        require_length(source.size, self.size, "the buffer")
        self._settle()
        self._announce_write()
        self._fill_from(source, values)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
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
        if self._record is not None:
            raise BufferError("DLPack has no records: lend the buffer's `view` as numbers")
        space = self.__dlpack_device__() if dl_device is None else (int(dl_device[0]), dl_device[1])
        is_elsewhere = space != self._device._space
        if is_elsewhere and (space != HOST or copy is False):
            raise BufferError(
                f"a buffer on {self._device.name} is lent where it is, or as a copy on the host"
            )
        if stream is not None and not (isinstance(stream, int) and stream >= NO_ORDERING):
            raise BufferError(f"{stream!r} is no stream")
        lent = self
        if is_elsewhere:
            lent = Device("cpu").upload(self.numpy())
        elif copy:
            refuse_if_recording("the copy of a buffer for another library")
            lent = self._device.upload(self)
        elif stream != NO_ORDERING:
            self._settle()
            if self._device._gpu:
                self._device._gpu.native.finish_abandoned_work()
                self._device._gpu.native.order_before(stream or 1)
        is_versioned = max_version is not None and max_version[0] >= 1
        is_writable = lent._origin.is_writable
        if not (is_writable or is_versioned):
            raise BufferError("a read-only buffer needs version 1 of DLPack")
        if space != HOST:
            lent._mark_lent()
        code, is_copy = TYPE_CODES[self.dtype.kind], lent is not self
        return _native.lend_tensor(
            lent._memory, lent, *space, code, is_versioned, is_copy, is_writable, self.shape
        )

    def __reduce__(self) -> NoReturn:
        raise ArgumentTypeError(BAD_PICKLE, "a buffer stays on its device", "pickle what `numpy()` gives.")

    def __repr__(self) -> str:
        extents = " x ".join(map(str, self.shape))
        return f"<lockstep.Buffer of {extents} {name_of(self.dtype)} on {self._device.name}>"

    @property
    def _words_each(self) -> int:
        return self.dtype.itemsize // DTYPES[self._memory.type].itemsize

    def _over(self, memory: _native.Memory) -> Buffer:
        """One row of the same kind of elements, in a part of this memory."""
        return Buffer(memory, self._device, self._origin, self._record)

    def _as_records(self, dtype: DType) -> Buffer:
        """The caller knows that the bytes are whole records."""
        return Buffer(
            self._memory.reinterpret(type_number(word_of(dtype))), self._device, self._origin, dtype
        )

    def _mark_lent(self) -> None:
        """Keeps GPU memory from being reused while work that its borrower has queued may still touch it."""
        self._origin.is_shared = True
        if isinstance(self._origin.owner, GpuTensor):
            self._origin.owner.was_lent = True
        else:
            _native.mark_lent(self._memory)

    def _fill_from(self, source: HostArray | Buffer, given: object) -> None:
        if thread.recording is not None:
            is_copy = isinstance(given, np.ndarray) and needs_copy(given)
            thread.recording._hold((self, source), is_copy)
            thread.recording._note(self._device, [self, given])
        if isinstance(source, Buffer):
            self._device._native.copy(self._memory, source._memory)
        elif self._record is None:
            self._memory.write(source)
        else:
            self._memory.write(contiguous(as_words(source, word_of(self._record)), "the records", None))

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
        announce_write(self._origin.announce_write)

    def _require_writable(self, what: str) -> None:
        if not self._origin.is_writable:
            raise InputError(UNWRITABLE, f"{what} is written, but its memory is read-only", "pass a copy.")

    def _on(self, device: Device, what: str) -> Buffer:
        """The same memory as one row, ready for a call on a device that can reach it."""
        self._settle()
        if device is self._device:
            return self if self._shape is None else self._over(self._memory)
        if not device._reaches(self._device):
            raise InputError(
                WRONG_DEVICE,
                f"{what} is given a buffer on {self._device.name}, and the call runs on {device.name}",
                f"run it on {self._device.name}, or copy the buffer with `Device.upload`.",
            )
        memory = device._native.wrap(self._memory.type, self._memory.address, self._memory.size)
        return Buffer(memory, device, _Origin(self, self._origin.is_writable), self._record)
