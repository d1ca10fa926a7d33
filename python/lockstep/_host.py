"""Whatever a caller has on the host, as a NumPy array."""

from typing import Any

import numpy as np

from . import _libraries, _native
from ._dlpack import HOST, Tensor, space_of
from ._errors import WRONG_TYPE, ArgumentTypeError
from ._values import (
    U8,
    DType,
    HostArray,
    array_from_list,
    bfloat16,
    brief,
    native_dtype,
    require_dtype,
    type_number,
    unwritable,
)


class OwnArray:
    """The base of `Buffer`, which reaches the host through `__array__` from any device."""

    __slots__ = ()


def _is_tensor(value: Any) -> bool:
    """Arrow's arrays have DLPack only for some types, and `__array__` for all."""
    return (
        not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__") and not _libraries.is_arrow(value)
    )


def is_on_gpu(value: Any) -> bool:
    return _is_tensor(value) and space_of(value) != HOST


def host_array(value: Any, what: str, dtype: DType | None = None, is_written: bool = False) -> HostArray:
    """The elements where they are, in any layout. Only a list is converted, to `dtype`."""
    if isinstance(value, np.ndarray):
        if hasattr(value, "filled"):
            raise ArgumentTypeError(
                WRONG_TYPE, f"{what} is given a masked array", "pass what `filled` or `compressed` gives."
            )
        return np.asarray(value)
    if is_written and _libraries.is_immutable(value):
        raise unwritable(what)
    if _is_tensor(value) and not isinstance(value, OwnArray) and not is_on_gpu(value):
        return Tensor(value, what).on_host()
    if not is_written:
        if isinstance(value, list | tuple | range):
            return array_from_list(value, dtype, what)
        if hasattr(value, "__array__"):
            _libraries.require_exact_conversion(value, what)
            return host_array(np.asanyarray(value), what)
    try:
        return np.asarray(memoryview(value))
    except TypeError:
        raise ArgumentTypeError(
            WRONG_TYPE,
            f"{what} takes an array, and is given the {type(value).__name__} {brief(value)}",
            "encode the text, as with `.encode()`."
            if isinstance(value, str)
            else "pass a NumPy array or a buffer.",
        ) from None


def wants_bytes(dtype: DType | None) -> bool:
    return dtype is not None and dtype == U8


def needs_copy(array: HostArray) -> bool:
    return not (array.dtype.isnative and array.flags.c_contiguous and array.flags.aligned)


def contiguous(array: HostArray, what: str, expected: DType | None, takes_bool: bool = False) -> HostArray:
    """The elements as a device reads them. With `takes_bool`, booleans are bytes."""
    if takes_bool and array.dtype.kind == "b":
        array = array.view(U8)
    dtype = native_dtype(array.dtype)
    if expected is not None:
        require_dtype(dtype, expected, what)
    type_number(dtype, what)
    if dtype is bfloat16:
        array = array.view(bfloat16)
    if not needs_copy(array):
        return array
    _native.require_host_memory(array.size * dtype.itemsize)
    return array.astype(dtype, order="C")


def as_words(records: HostArray, word: DType) -> HostArray:
    """Each record as a last axis of words. The new axis lets NumPy split the records for any strides."""
    return records[..., np.newaxis].view(word)
