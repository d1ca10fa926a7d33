"""The libraries whose current CUDA stream is known, so that a call on their tensors can be queued there.

None of them is imported here: whoever has such a tensor has imported its library.
"""

import operator
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from . import _libraries, _native
from ._values import DTYPES, name_of

_TYPE_NUMBERS = {name_of(dtype): number for number, dtype in enumerate(DTYPES)}


class TensorLibrary(NamedTuple):
    """The extension calls these too, for each tensor of a call."""

    # Of a contiguous tensor on a GPU: the GPU's ordinal, the address, the number of the type, and the shape.
    describe: Callable[[Any], tuple[int, int, int, tuple[int, ...]] | None]
    current_stream: Callable[[int], int]
    announce_writes: Callable[[Iterable[Any]], object] | None
    exchange: object = None  # DLPack's table of C functions, which is much quicker than `describe`.
    is_special: tuple[Callable[[Any], bool], ...] = ()  # If one holds, the tensor takes the general path.


def _pytorch(torch: Any) -> TensorLibrary:
    numbers = {getattr(torch, name, None): number for name, number in _TYPE_NUMBERS.items()}

    def describe(tensor: Any) -> tuple[int, int, int, tuple[int, ...]] | None:
        if not tensor.is_cuda or tensor.layout is not torch.strided or not tensor.is_contiguous():
            return None
        return tensor.get_device(), tensor.data_ptr(), numbers.get(tensor.dtype, 0), tensor.shape

    def current_stream(ordinal: int) -> int:
        return int(torch.cuda.current_stream(ordinal).cuda_stream)

    def announce_writes(tensors: Iterable[Any]) -> None:
        for announce in filter(None, map(_libraries.write_announcer, tensors)):
            announce()

    # The public functions wrap these two, and take longer than a launch.
    return TensorLibrary(
        describe,
        getattr(torch._C, "_cuda_getCurrentRawStream", current_stream),
        torch._C._increment_version if torch.__version__ >= "2.6" else announce_writes,
        getattr(torch.Tensor, "__dlpack_c_exchange_api__", None),
        (operator.attrgetter("requires_grad"), torch.Tensor.is_neg),
    )


def _cupy(cupy: Any) -> TensorLibrary:
    numbers = {dtype: number for number, dtype in enumerate(DTYPES)}
    get_current_stream = cupy.cuda.get_current_stream

    def describe(array: Any) -> tuple[int, int, int, tuple[int, ...]] | None:
        if not array.flags.c_contiguous:
            return None
        memory = array.data
        return memory.device_id, memory.ptr, numbers.get(array.dtype, 0), array.shape

    return TensorLibrary(describe, lambda ordinal: get_current_stream(ordinal).ptr, None)


_MAKERS = {"torch": ("Tensor", _pytorch), "cupy": ("ndarray", _cupy)}
_by_type: dict[type, TensorLibrary] = {}


def _library(name: str) -> TensorLibrary | None:
    """None until it has been imported."""
    type_name, make = _MAKERS[name]
    kind = getattr(sys.modules.get(name), type_name, None)
    if kind is not None and kind not in _by_type:
        _by_type[kind] = make(sys.modules[name])
    return kind and _by_type[kind]


def library_of(tensor: object) -> TensorLibrary | None:
    for name, (type_name, _) in _MAKERS.items():
        if isinstance(tensor, getattr(sys.modules.get(name), type_name, ())):
            return _library(name)
    return None


def any_current_stream(ordinal: int) -> int | None:
    """For a call that has no tensor. It is one that the caller has chosen, if there is one."""
    stream = None
    if "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized() and (found := _library("torch")):
        stream = found.current_stream(ordinal)
    if not stream and "cupy" in sys.modules and (found := _library("cupy")):
        stream = found.current_stream(ordinal)
    return stream


_native.know_libraries(_by_type, any_current_stream)
