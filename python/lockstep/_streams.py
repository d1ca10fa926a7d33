"""The libraries whose current CUDA stream is known, so that a call on their tensors can be queued there.

None of them is imported here: whoever has such a tensor has imported its library.
"""

import operator
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from . import _libraries, _native
from ._values import DTYPES, name_of


class TensorLibrary(NamedTuple):
    """The extension calls these too, for each tensor of a call."""

    # Whether it is contiguous and on a GPU, and then the GPU's ordinal, the address, the dtype and the shape.
    describe: Callable[[Any], tuple[Any, ...]]
    type_numbers: dict[Any, int]
    current_stream: Callable[[int], int]
    announce_writes: Callable[[Iterable[Any]], object] | None
    exchange: object = None  # DLPack's table of C functions, which is much quicker than `describe`.
    is_special: tuple[Callable[[Any], bool], ...] = ()  # If one holds, the tensor takes the general path.


def _pytorch(torch: Any) -> TensorLibrary:
    def describe(tensor: Any) -> tuple[Any, ...]:
        if not tensor.is_cuda or tensor.layout is not torch.strided:
            return (False,)
        return tensor.is_contiguous(), tensor.get_device(), tensor.data_ptr(), tensor.dtype, tensor.shape

    def current_stream(ordinal: int) -> int:
        return int(torch.cuda.current_stream(ordinal).cuda_stream)

    def announce_writes(tensors: Iterable[Any]) -> None:
        for announce in filter(None, map(_libraries.write_announcer, tensors)):
            announce()

    # The public functions wrap these two, and take longer than a launch.
    return TensorLibrary(
        describe,
        {getattr(torch, name_of(dtype), None): number for number, dtype in enumerate(DTYPES)},
        getattr(torch._C, "_cuda_getCurrentRawStream", current_stream),
        torch._C._increment_version if torch.__version__ >= "2.6" else announce_writes,
        getattr(torch.Tensor, "__dlpack_c_exchange_api__", None),
        (operator.attrgetter("requires_grad"), torch.Tensor.is_neg),
    )


def _cupy(cupy: Any) -> TensorLibrary:
    get_current_stream = cupy.cuda.get_current_stream
    return TensorLibrary(
        operator.attrgetter("flags.c_contiguous", "data.device_id", "data.ptr", "dtype", "shape"),
        {dtype: number for number, dtype in enumerate(DTYPES)},
        lambda ordinal: get_current_stream(ordinal).ptr,
        None,
    )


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
