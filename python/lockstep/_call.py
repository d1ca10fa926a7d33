"""The arrays of one call: whatever the caller has, as contiguous elements that the device can use."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from . import _libraries, _native
from ._device import Buffer, Device, announce_write
from ._dlpack import HOST, SupportsDLPack, space_of
from ._errors import BOUND_TWICE, InputError
from ._host import contiguous, host_array, is_on_gpu, needs_copy, wants_bytes
from ._state import thread
from ._values import U32, DType, HostArray, as_indices, bfloat16, may_overlap_itself, unwritable

Elements: TypeAlias = HostArray | Buffer
Use: TypeAlias = Literal["read", "copy", "write"]


class SupportsArray(Protocol):
    def __array__(self) -> HostArray: ...


Values: TypeAlias = (
    SupportsArray | SupportsDLPack | list[Any] | tuple[Any, ...] | range | bytes | bytearray | memoryview
)
"""An array, a tensor, a `Buffer`, a list or bytes."""

Result: TypeAlias = Any
"""A NumPy array, or a `Buffer` if an argument was a `Buffer` or a tensor on a GPU."""


def device_for(device: Device, values: Iterable[Any]) -> Device:
    """`auto` follows the arguments that are on a GPU."""
    if device._place[0] == "auto":
        for value in values:
            if type(value) is np.ndarray:
                continue
            if isinstance(value, Buffer):
                if value.device._space != HOST:
                    return value.device
            elif is_on_gpu(value):
                return Device(f"cuda:{space_of(value)[1]}", device.threads)
    return device


class Call:
    """Arrays are used where they are. One that is strided, misaligned or byte-swapped goes through a copy."""

    __slots__ = ("_after", "_held", "_read", "_written", "device", "has_copies", "is_resident")

    def __init__(self, device: Device) -> None:
        self.device = device
        self.is_resident = False
        self.has_copies = False
        self._read: list[tuple[HostArray, str]] = []
        self._written: list[tuple[HostArray, str]] = []
        self._held: list[Buffer] = []
        self._after: list[Callable[[], object]] = []

    def take(self, value: Any, what: str, dtype: DType, use: Use) -> Elements:
        if use == "read":
            return self.read(value, what, dtype)
        return self.write(value, what, dtype) if use == "write" else self.read_as_copy(value, what, dtype)

    def note_read(self, array: HostArray, what: str) -> None:
        self._read.append((array, what))

    def read(self, value: Any, what: str, dtype: DType | None = None, takes_bool: bool = False) -> Elements:
        """Booleans are read as bytes if `takes_bool`, or if bytes are asked for."""
        takes_bool = takes_bool or wants_bytes(dtype)
        if isinstance(value, Buffer) or is_on_gpu(value):
            return self._resident(value, what, dtype, takes_bool=takes_bool)
        array = host_array(value, what, dtype)
        self.note_read(array, what)
        self.has_copies |= needs_copy(array)
        return contiguous(array, what, dtype, takes_bool)

    def read_as_copy(self, value: Any, what: str, dtype: DType) -> Elements:
        """Elements that the call may change, while the caller's stay as they are."""
        separate = Call(self.device)
        elements = separate.read(value, what, dtype)
        self.is_resident |= separate.is_resident
        if isinstance(elements, Buffer):
            return self.copy(elements)
        self.has_copies |= thread.recording is not None
        return elements if separate.has_copies else elements.copy()

    def read_indices(self, value: Any, what: str) -> Elements:
        if isinstance(value, Buffer) or is_on_gpu(value):
            return self._resident(value, what, U32)
        array = host_array(value, what, U32)
        self.note_read(array, what)
        return as_indices(array, what)

    def write(self, value: Any, what: str, dtype: DType, takes_bool: bool = False) -> Elements:
        """The caller's storage, with its contents. They are sure to be there only after `finish`."""
        elements: Elements
        if isinstance(value, Buffer) or is_on_gpu(value):
            elements = self._resident(value, what, dtype, is_written=True, takes_bool=takes_bool)
        else:
            elements = self._write_on_host(value, what, dtype)
        # Before the work, which may fail or be interrupted after it has written a part.
        if isinstance(value, Buffer):
            value._announce_write()
        else:
            announce_write(_libraries.write_announcer(value))
        return elements

    def detour(self, storage: HostArray) -> HostArray:
        """Room for a result that reaches `storage` only at the end."""
        room = np.empty_like(storage)
        self._after.insert(0, partial(np.copyto, storage, room))
        return room

    def refuse_overlap(self) -> None:
        """For arrays that went through a copy, in which the library cannot see it."""
        for index, (written, name) in enumerate(self._written):
            for other, other_name in self._read + self._written[:index]:
                if np.shares_memory(written, other):
                    raise InputError(
                        BOUND_TWICE,
                        f"{other_name} and {name} share memory, which is written",
                        "give each its own memory.",
                    )

    def start(self) -> None:
        """After the arrays have been taken, and before a kernel is launched on them."""
        if thread.recording is not None:
            thread.recording._hold(self, self.has_copies)

    def finish(self) -> None:
        for step in self._after:
            step()

    def new(self, length: int, dtype: DType) -> Elements:
        """Room for a result, which is resident if an argument was."""
        if self.is_resident:
            return self.device._empty(length, dtype)
        if length > 1 << 20:
            _native.require_host_memory(length * dtype.itemsize)
        return np.empty(length, dtype)

    def copy(self, elements: Elements) -> Buffer:
        return self.device._copy_of(elements)

    def memory(self, elements: Elements, is_read: bool = True, is_written: bool = False) -> _native.Memory:
        """For the calls that take only resident memory. The CPU works on the host's arrays where they are."""
        if isinstance(elements, Buffer):
            buffer = elements
        elif self.device._space == HOST:
            buffer = self.device._wrap(
                _native.address_of(elements), elements.size, elements.dtype, elements, True
            )
        else:
            buffer = self.copy(elements) if is_read else self.device._empty(elements.size, elements.dtype)
            if is_written:
                self._after.insert(0, partial(buffer._memory.read, elements))
        self._held.append(buffer)
        return buffer._memory

    def _write_on_host(self, value: Any, what: str, dtype: DType) -> HostArray:
        array = host_array(value, what, is_written=True)
        axes = zip(array.shape, array.strides, strict=True)
        if not array.flags.writeable or (array.size > 1 and may_overlap_itself(axes, array.itemsize)):
            raise unwritable(what)
        self._written.append((array, what))
        self.has_copies |= needs_copy(array)
        elements = contiguous(array, what, dtype)
        if not np.may_share_memory(elements, array):
            self._after.append(
                partial(np.copyto, array.view(dtype) if dtype == bfloat16 else array, elements)
            )
        return elements

    def _resident(
        self, value: Any, what: str, dtype: DType | None, is_written: bool = False, takes_bool: bool = False
    ) -> Buffer:
        self.is_resident = True
        source = self.device._borrow(value, what, dtype, takes_bool)
        if isinstance(source, Buffer):
            buffer = source
            if is_written:
                buffer._require_writable(what)
        else:
            buffer = self.device._packed(source)
            if is_written:
                source.require_writable(what)
                if not source.is_contiguous:
                    self._after.append(partial(source.unpack, self.device._native, buffer._memory))
        self._held.append(buffer)
        return buffer
