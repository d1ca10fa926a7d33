"""Memory of other libraries, and Lockstep's for them, through DLPack.

A GPU tensor that comes in is asked to make the call's stream wait for its own, and the stream of a library
that takes a buffer waits for all queued calls. A pinned host tensor takes no stream, so all GPUs are waited
for. And memory that stays shared may have the other library's work
queued on it at any time, so its later uses, and its reuse, wait for the whole GPU.
"""

import functools
import math
from typing import Any, Protocol, TypeAlias

import numpy as np

from . import _libraries, _native
from ._errors import BAD_SLICE, WRONG_DEVICE, WRONG_TYPE, ArgumentTypeError, InputError
from ._gpu import SharedGpu
from ._values import DTYPES, U8, U32, DType, HostArray, may_overlap_itself, type_number, unwritable

# A kind of memory and an ordinal, as DLPack numbers them.
Space: TypeAlias = tuple[int, int]
HOST: Space = (1, 0)
CUDA = 2
_PINNED_HOST = 3
_CUDA_MANAGED = 13
NO_ORDERING = -1

TYPE_CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "b": 6}  # By `dtype.kind`, which is V for bfloat16.
_DTYPE_OF = {(TYPE_CODES[dtype.kind], 8 * dtype.itemsize, 1): dtype for dtype in DTYPES[1:]}

_RESTRIDE = b"""
// `axes` has each one's length and stride. A negative stride wraps, and so does the sum.
fn place(element: u32, origin: u32, axes: in u32[]) -> u32 {
  var (rest, at) = (element, origin);
  for axis in 0..len(axes) step 2 {
    at += rest % axes[axis] * axes[axis + 1];
    rest /= axes[axis];
  }
  return at;
}

kernel pack<T>(wide: in T[], packed: inout T[], origin: u32, axes: in u32[]) {
  packed[gid.x] = wide[place(gid.x, origin, axes)];
}

kernel unpack<T>(wide: inout T[], packed: in T[], origin: u32, axes: in u32[]) threads(len(packed)) {
  if gid.x < len(packed) { wide[place(gid.x, origin, axes)] = packed[gid.x]; }
}
"""


class SupportsDLPack(Protocol):
    """An array of any library that follows the DLPack protocol."""

    def __dlpack__(self, *arguments: Any, **options: Any) -> Any: ...
    def __dlpack_device__(self) -> tuple[Any, int]: ...


def space_of(tensor: SupportsDLPack) -> Space:
    kind, ordinal = tensor.__dlpack_device__()
    if kind in (HOST[0], _PINNED_HOST):
        return HOST
    if kind in (CUDA, _CUDA_MANAGED):
        return (CUDA, ordinal)
    raise InputError(
        WRONG_DEVICE,
        f"a tensor is on a device of DLPack's type {int(kind)}, which is neither the host nor a CUDA GPU",
        "copy it to the host.",
    )


class _HostMemory:
    def __init__(self, owner: object, interface: dict[str, object]) -> None:
        self.owner = owner
        self.__array_interface__ = interface


def host_view(
    owner: object,
    address: int,
    dtype: DType,
    shape: tuple[int, ...],
    strides: tuple[int, ...] | None,
    is_writable: bool,
) -> HostArray:
    """An array over the host's memory, which holds on to `owner`. Strides count elements."""
    if 0 in shape:
        return np.empty(shape, dtype)
    interface = {
        "version": 3,
        "data": (address, not is_writable),
        "typestr": f"|V{dtype.itemsize}",
        "shape": shape,
        "strides": strides and tuple(stride * dtype.itemsize for stride in strides),
    }
    return np.asarray(_HostMemory(owner, interface)).view(dtype)


@functools.cache
def _restriding(device: _native.Device, direction: str, bits: int) -> _native.Kernel:
    return _native.Kernel.compile(device, _native.Program.parse(_RESTRIDE, b"", f"{direction}<u{bits}>"))


class Tensor:
    """Another library's tensor, which that library keeps in place while this lives."""

    def __init__(self, source: Any, what: str) -> None:
        source = _libraries.untracked(source, what)
        self.is_copy = _libraries.is_negated_view(source)
        self.is_pinned = source.__dlpack_device__()[0] == _PINNED_HOST
        if self.is_pinned:
            _native.wait_for_all_gpus()
        capsule = self._export(source.resolve_neg() if self.is_copy else source)
        self._owner, self.address, _, element, self.shape, self.strides, is_writable = _native.take_tensor(
            capsule
        )
        self.is_writable = is_writable and not self.is_copy and not _libraries.is_immutable(source)
        if element not in _DTYPE_OF:
            raise ArgumentTypeError(
                WRONG_TYPE,
                f"{what} is given a tensor of {getattr(source, 'dtype', element)}",
                "use integers or floats of at most 64 bits.",
            )
        self.dtype = _DTYPE_OF[element]
        self.size = math.prod(self.shape)
        if self.size and not self.address:
            raise InputError(
                BAD_SLICE,
                f"{what} is given a {type(source).__name__} that has no memory of its own",
                "pass a plain tensor with its values.",
            )
        # The lengths and strides that matter, fastest first.
        axes = list(zip(self.shape, self.strides, strict=True)) if self.strides and self.size else []
        self._axes = [(length, stride) for length, stride in reversed(axes) if length != 1]

    def _export(self, source: SupportsDLPack, **options: object) -> object:
        try:
            return source.__dlpack__(max_version=(1, 0), **options)
        except TypeError:  # The protocol's way to meet a producer from before version 1.
            return source.__dlpack__(**options)

    @property
    def is_contiguous(self) -> bool:
        expected = 1
        for length, stride in self._axes:
            if stride != expected:
                return False
            expected *= length
        return True

    def on_host(self) -> HostArray:
        return host_view(self, self.address, self.dtype, self.shape, self.strides, self.is_writable)

    def require_writable(self, what: str) -> None:
        if not self.is_writable or may_overlap_itself(self._axes, 1):
            raise unwritable(what)

    def packed(self, device: _native.Device) -> _native.Memory:
        """The elements in a row: where they are, or if they lie apart, a copy. Booleans are bytes."""
        number = type_number(U8 if self.dtype.kind == "b" else self.dtype)
        if self.is_contiguous:
            return device.wrap(number, self.address, self.size)
        packed = device.empty(number, self.size)
        self._restride("pack", device, packed)
        return packed

    def unpack(self, device: _native.Device, packed: _native.Memory) -> None:
        """Puts back the copy that `packed` made."""
        self._restride("unpack", device, packed)

    def _restride(self, direction: str, device: _native.Device, packed: _native.Memory) -> None:
        width = self.dtype.itemsize
        bits = type_number(np.dtype(f"u{width}"))
        reaches = [(length - 1) * stride for length, stride in self._axes]
        origin = -sum(min(reach, 0) for reach in reaches)
        wide = device.wrap(bits, self.address - origin * width, sum(map(abs, reaches)) + 1)
        axes = device.empty(type_number(U32), 2 * len(self._axes))
        _native.fill_like(axes, np.array(self._axes).astype(U32))
        _restriding(device, direction, 8 * width).run([wide, packed.reinterpret(bits), origin, axes, None])


class GpuTensor(Tensor):
    """What is queued on the GPU's stream after this is made runs after the work that makes the tensor."""

    def __init__(self, source: SupportsDLPack, what: str, gpu: SharedGpu) -> None:
        self._gpu = gpu
        self._owner = None
        self.was_lent = False
        super().__init__(source, what)

    def _export(self, source: SupportsDLPack, **options: object) -> object:
        # A producer orders the current stream of the current GPU, which need not be the tensor's.
        export = super()._export
        with _libraries.gpu_chosen(source):
            return self._gpu.native.with_stream(lambda stream: export(source, stream=stream))

    def __del__(self) -> None:
        if self.was_lent or self._gpu.native.has_abandoned_work():
            self._gpu.retire(self._owner)
