"""Element types, and Python's numbers and options as the C++ library takes them."""

import math
import os
import reprlib
import struct
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import (
    BAD_NUMBER,
    BAD_OPTION,
    UNWRITABLE,
    WRONG_LENGTH,
    WRONG_TYPE,
    ArgumentTypeError,
    InputError,
)

DType: TypeAlias = np.dtype[Any]
HostArray: TypeAlias = NDArray[Any]
FilePath: TypeAlias = str | os.PathLike[str]

bfloat16: DType = np.dtype([("bfloat16", np.uint16)], align=True)
"""The dtype of `bf16` elements, which holds their bits. `.view(ml_dtypes.bfloat16)` gives numbers."""

U8: DType = np.dtype(np.uint8)
U32: DType = np.dtype(np.uint32)
LARGEST_U32 = 2**32 - 1
LARGEST_U64 = 2**64 - 1

# In the order of `lockstep::Type`.
DTYPES: tuple[DType, ...] = (
    *map(np.dtype, ["V0", "?", "u4", "i4", "u8", "i8", "f4", "f8", "u1", "i1", "u2", "i2", "f2"]),
    bfloat16,
)
_ELEMENT_NUMBERS = {dtype: number for number, dtype in enumerate(DTYPES) if number >= 2}
_RANGES = {
    dtype: (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)) for dtype in DTYPES if dtype.kind in "iu"
}


def brief(value: object) -> str:
    """A user's value, for a message."""
    if isinstance(value, int) and value.bit_length() > 128:
        return f"a number of {value.bit_length()} bits"
    return reprlib.repr(value.item() if isinstance(value, np.integer | np.str_) else value)


def is_record(dtype: DType) -> bool:
    return bool(dtype.names) and dtype != bfloat16


def name_of(dtype: DType) -> str:
    if is_record(dtype):
        return f"records of {dtype}"
    return "bfloat16" if dtype == bfloat16 else dtype.name


def native_dtype(dtype: DType) -> DType:
    """The same type of element, in this machine's byte order and under Lockstep's name for it."""
    if dtype.kind == "V" and dtype.name == "bfloat16":
        return bfloat16
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def dtype_from(given: Any) -> DType:
    """A `dtype=` option."""
    try:
        return native_dtype(np.dtype(given))
    except TypeError:
        raise ArgumentTypeError(
            WRONG_TYPE, f"{brief(given)} is no dtype", "pass one of NumPy's, such as `numpy.uint32`."
        ) from None


def type_number(dtype: DType, what: str = "a buffer") -> int:
    number = _ELEMENT_NUMBERS.get(dtype)
    if number is None and is_record(dtype):
        raise ArgumentTypeError(
            WRONG_TYPE,
            f"{what} cannot take these {name_of(dtype)}",
            "only a kernel takes records: as a NumPy array of the `dtype` in `kernel.parameters`, or as what "
            "`Device.upload` makes of one.",
        )
    if number is None:
        raise ArgumentTypeError(
            WRONG_TYPE,
            f"{what} cannot have {name_of(dtype)} elements",
            "convert the elements to integers or floats, as with `.astype(numpy.uint32)`.",
        )
    return number


def word_of(dtype: DType) -> DType:
    """The type in which a buffer stores these elements. A kernel views records as its own words."""
    if not is_record(dtype):
        return dtype
    if dtype.hasobject or dtype.itemsize == 0:
        raise ArgumentTypeError(
            WRONG_TYPE, f"a buffer cannot hold {name_of(dtype)}", "give them fields of numbers or booleans."
        )
    return np.dtype(f"u{math.gcd(dtype.itemsize, 8)}")


def require_length(length: int, expected: int, what: str) -> None:
    if length != expected:
        raise InputError(
            WRONG_LENGTH,
            f"{what} takes {expected} elements, and is given {length}",
            "pass exactly that many.",
        )


def require_dtype(given: DType, expected: DType, what: str) -> None:
    if given != expected:
        raise ArgumentTypeError(
            WRONG_TYPE,
            f"{what} takes {name_of(expected)}, and is given {name_of(given)}",
            f"make it with the dtype {name_of(expected)}, or convert it yourself, as with `astype`.",
        )


def _is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool | np.timedelta64)


def _out_of_range(value: object, dtype: DType, what: str) -> InputError:
    limits = "from {} to {}".format(*_RANGES[dtype]) if dtype in _RANGES else "that the type holds"
    return InputError(
        BAD_NUMBER,
        f"{what} takes {name_of(dtype)}, which cannot hold {brief(value)}",
        f"pass a value {limits}.",
    )


def _float_bits(value: float, dtype: DType, what: str) -> int:
    try:
        packed = struct.pack("<" + dtype.char, float(value))
    except OverflowError:
        raise _out_of_range(value, dtype, what) from None
    if isinstance(value, int) and struct.unpack("<" + dtype.char, packed)[0] != value:
        raise _out_of_range(value, dtype, what)
    return int.from_bytes(packed, "little")


def scalar_bits(value: Any, dtype: DType, what: str) -> int:
    """An integer suits any type that holds it, and a float any float type. The rest must match."""
    if type(value) is not int and isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if type(value) is int or _is_integer(value):
        if limits := _RANGES.get(dtype):
            if not limits[0] <= int(value) <= limits[1]:
                raise _out_of_range(value, dtype, what)
            return int(value) & (limits[1] - limits[0])
        if dtype.kind == "f":
            return _float_bits(int(value), dtype, what)
    elif isinstance(value, np.generic) and (value.dtype == dtype or native_dtype(value.dtype) is dtype):
        return int.from_bytes(value.tobytes(), "little")
    elif isinstance(value, float | np.float32 | np.float16) and dtype.kind == "f":
        return _float_bits(float(value), dtype, what)
    elif isinstance(value, bool) and dtype.kind == "b":
        return int(value)
    raise ArgumentTypeError(
        WRONG_TYPE,
        f"{what} takes {name_of(dtype)}, and is given the {type(value).__name__} {brief(value)}",
        "pass a whole number, as `round(x)` makes it."
        if isinstance(value, float | np.floating) and dtype.kind in "iu"
        else f"pass one value of that type, as `numpy.{name_of(dtype)}(x)` makes it.",
    )


def _ragged(items: list[Any], what: str) -> ArgumentTypeError:
    """`items` are those at the first depth at which a nested list is uneven."""
    forms = dict.fromkeys(
        f"a list of {len(item)}" if isinstance(item, list | tuple | range) else "a single value"
        for item in items
    )
    return ArgumentTypeError(
        WRONG_TYPE,
        f"{what} is given a ragged list: it has {' beside '.join(list(forms)[:2])}",
        "give all rows the same length, or join them into one flat list.",
    )


def array_from_list(values: Sequence[Any], dtype: DType | None, what: str) -> HostArray:
    """Each element goes by the rules of scalars. Without a dtype, integers are int64 and floats float64."""
    nested = np.array(values, dtype=object)
    rows = [values]
    for _ in range(nested.ndim - 1):
        rows = [row for outer in rows for row in outer]
        if not all(isinstance(row, list | tuple | range) for row in rows):
            raise ArgumentTypeError(
                WRONG_TYPE,
                f"{what} is given a list of arrays",
                "join them, as with `numpy.concatenate` or, for rows, `numpy.stack`.",
            )
    flat = nested.reshape(-1).tolist()
    kinds = set(map(type, flat))
    if any(issubclass(kind, list | tuple | range) for kind in kinds):
        raise _ragged(flat, what)
    if dtype is None:
        types = [kind for kind in kinds if issubclass(kind, np.number | np.bool_) or kind is bool]
        dtype = np.result_type(*types) if types else np.dtype(np.float64 if float in kinds else np.int64)
    if dtype == U8 and kinds <= {bool, np.bool_}:
        return nested.astype(dtype)
    if kinds == {int} and dtype in _RANGES:
        for extreme in (min(flat), max(flat)):
            scalar_bits(extreme, dtype, what)
        return nested.astype(dtype)
    if kinds == {float} and dtype.kind == "f":
        scalar_bits(max(map(abs, filter(math.isfinite, flat)), default=0.0), dtype, what)
        return nested.astype(np.float64).astype(dtype)
    if dtype.kind != "b":
        type_number(dtype, what)
    bits = [scalar_bits(value, dtype, what) for value in flat]
    return np.array(bits, f"u{dtype.itemsize}").view(dtype).reshape(nested.shape)


def as_indices(array: HostArray, what: str) -> NDArray[np.uint32]:
    """Positions have no type of their own, so any integers do that are in range."""
    if array.size != 0 and array.dtype != U32:
        if array.dtype.kind not in "iu":
            raise ArgumentTypeError(
                WRONG_TYPE, f"{what} takes integers, and is given {name_of(array.dtype)}", "pass integers."
            )
        for extreme in (array.min(), array.max()):
            scalar_bits(extreme, U32, what)
    return np.require(array, U32, ["C", "A"]).reshape(-1)


def may_overlap_itself(axes: Iterable[tuple[int, int]], width: int) -> bool:
    """Whether two elements may share a place, given each axis's length and stride, and an element's width."""
    for stride, length in sorted((abs(stride), length) for length, stride in axes if length > 1):
        if stride < width:
            return True
        width += (length - 1) * stride
    return False


def unwritable(what: str) -> InputError:
    return InputError(
        UNWRITABLE, f"{what} is written, but is read-only, immutable or overlaps itself", "pass a copy."
    )


def whole(value: Any, name: str, least: int = 0, most: int = LARGEST_U32) -> int:
    """An option that is a whole number."""
    if _is_integer(value) and least <= int(value) <= most:
        return int(value)
    raise InputError(
        BAD_OPTION, f"`{name}` cannot be {brief(value)}", f"pass a whole number from {least} to {most}."
    )


def choice(value: object, name: str, choices: Sequence[str | None]) -> int:
    """An option that is one of a few words, as its position among them."""
    if isinstance(value, str | None) and value in choices:
        return choices.index(value)
    raise InputError(
        BAD_OPTION, f"`{name}` cannot be {brief(value)}", f"pass one of {', '.join(map(repr, choices))}."
    )


def path_bytes(path: FilePath) -> bytes:
    if isinstance(path, str | os.PathLike) and b"\0" not in (encoded := os.fsencode(path)):
        return encoded
    raise ArgumentTypeError(WRONG_TYPE, f"{brief(path)} is no path", "pass a `str` or a `pathlib.Path`.")
