"""The type and the shape of an array that is an argument, whichever library it comes from."""

from typing import Any

import numpy as np

from .._builtins.lists import List
from .._device import Buffer
from .._errors import WRONG_TYPE, ArgumentTypeError
from .._host import host_array, is_on_gpu
from .._values import DTYPES, DType, bfloat16, name_of, native_dtype
from .dtypes import Shape

_BY_NAME = {name_of(dtype): dtype for dtype in DTYPES[1:]}


def is_array_like(value: object) -> bool:
    if isinstance(value, np.generic | type):
        return False
    kind = type(value)
    return hasattr(kind, "__dlpack__") or hasattr(kind, "__array__") or kind in (bytes, bytearray, memoryview)


def describe_array(value: Any, what: str) -> tuple[DType, Shape]:
    if isinstance(value, Buffer | List):
        return value.dtype, value.shape
    if is_on_gpu(value):
        dtype = _BY_NAME.get(str(value.dtype).rpartition(".")[2])
        if dtype is None:
            raise ArgumentTypeError(
                WRONG_TYPE,
                f"{what} is a tensor of {value.dtype}",
                "use integers or floats of at most 64 bits.",
            )
        return dtype, tuple(value.shape)
    array = host_array(value, what)
    dtype = array.dtype
    if dtype.names and dtype != bfloat16:
        return np.dtype((np.void, dtype)), array.shape  # That of a `recarray` has a class of its own.
    return native_dtype(dtype), array.shape
