"""NumPy's types, and the types of the kernel language in which their values are stored."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._values import DType, bfloat16, name_of

Shape: TypeAlias = tuple[int, ...]
Bounds: TypeAlias = tuple[int, int]
"""The least and the greatest value of an integer."""

BOOL: DType = np.dtype(bool)
I32: DType = np.dtype(np.int32)
U32: DType = np.dtype(np.uint32)
I64: DType = np.dtype(np.int64)
U64: DType = np.dtype(np.uint64)
F16: DType = np.dtype(np.float16)
F32: DType = np.dtype(np.float32)
F64: DType = np.dtype(np.float64)
RANDOM: DType = np.dtype(
    [("seed", "u8"), ("stream", "u8"), ("position", "u8"), ("block", "u4", 4)], align=True
)
"""The record `Random` of std/random."""

MOST_SCALARS = 256
LONGEST_AXIS = 2**31 - 1
"""With this limit an index plus or minus a small number still fits 32 bits."""

STORAGE_DTYPES: dict[str, DType] = {
    "bool": BOOL,
    "u32": U32,
    "i32": I32,
    "u64": U64,
    "i64": I64,
    "f32": F32,
    "f64": F64,
}
_LIMITS: dict[DType, Bounds] = {
    BOOL: (0, 1),
    **{np.dtype(code): (int(np.iinfo(code).min), int(np.iinfo(code).max)) for code in "bBhHiIlL"},
}
_ELEMENTS: dict[DType, str] = {
    BOOL: "bool",
    bfloat16: "bf16",
    **{dtype: f"{dtype.kind}{8 * dtype.itemsize}" for dtype in (*_LIMITS, F16, F32, F64) if dtype != BOOL},
}
_PYTHON_TYPES: dict[str, type] = {"b": bool, "i": int, "f": float}


class Type(NamedTuple):
    """A weak type is that of a Python number, which takes the type of any NumPy value that it meets."""

    dtype: DType
    shape: Shape = ()
    is_weak: bool = False

    @property
    def kind(self) -> str:
        """NumPy's letter. It is `V` for a record."""
        return kind_of(self.dtype)

    @property
    def is_integral(self) -> bool:
        return self.dtype.kind in "biu"

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def python_type(self) -> Any:
        """The class of a weak scalar."""
        return _PYTHON_TYPES[self.kind]

    def shaped(self, shape: Shape) -> "Type":
        return Type(self.dtype, shape, self.is_weak)

    def __str__(self) -> str:
        if self.kind == "V":
            return "Random" if self.dtype == RANDOM else f"record {self.dtype}"
        name = f"Python {self.python_type.__name__}" if self.is_weak else name_of(self.dtype)
        return f"{name}{list(self.shape)}" if self.shape else name


INT = Type(I64, (), True)
FLOAT = Type(F64, (), True)
TRUTH = Type(BOOL, (), True)


def kind_of(dtype: DType) -> str:
    return "f" if dtype.kind == "V" and dtype == bfloat16 else dtype.kind


def is_number(dtype: DType) -> bool:
    return dtype in _ELEMENTS


def is_narrow(dtype: DType) -> bool:
    """Such a type exists only in memory. Its values are held in 32 bits."""
    return dtype.itemsize < 4 and kind_of(dtype) in "iuf"


def element_name(dtype: DType) -> str:
    return _ELEMENTS[dtype]


def limits(dtype: DType) -> Bounds:
    return _LIMITS[dtype]


def fits(bounds: Bounds, dtype: DType) -> bool:
    least, most = _LIMITS[dtype]
    return least <= bounds[0] and bounds[1] <= most


def may_overflow(source: Type, bounds: Bounds, dtype: DType) -> bool:
    """Whether a Python integer within these bounds may not fit a NumPy type that it takes."""
    return source.is_weak and source.kind == "i" and dtype.kind in "iu" and not fits(bounds, dtype)


def union(*all_bounds: Bounds) -> Bounds:
    return min(bounds[0] for bounds in all_bounds), max(bounds[1] for bounds in all_bounds)


def wrapped(number: int, dtype: DType) -> int:
    least, most = _LIMITS[dtype]
    return (number - least) % (most - least + 1) + least


def storage_for(dtype: DType, bounds: Bounds | None = None) -> DType:
    """A 64-bit integer is held in 32 bits if its bounds allow, since that is faster on every device."""
    if dtype.itemsize == 8 and dtype.kind in "iu" and bounds:
        return U32 if fits(bounds, U32) else I32 if fits(bounds, I32) else dtype
    return {"i": I32, "u": U32, "f": F32}[kind_of(dtype)] if is_narrow(dtype) else dtype


def joined(a: Type, b: Type) -> Type | None:
    """The type of a variable that is one or the other."""
    if a == b:
        return a
    if a.shape != b.shape or "V" in (a.kind, b.kind) or not (a.is_weak or b.is_weak):
        return None
    rank = {"b": 0, "i": 1, "u": 1, "f": 2}
    if a.is_weak and b.is_weak:
        return a if rank[a.kind] > rank[b.kind] else b
    weak, strong = (a, b) if a.is_weak else (b, a)
    return strong if rank[weak.kind] <= rank[strong.kind] else None


def promoted(types: list[Type]) -> DType:
    """As `numpy.result_type`."""
    return np.result_type(
        *(
            type.python_type() if type.is_weak else F32 if type.dtype == bfloat16 else type.dtype
            for type in types
        )
    )


def record_layout(dtype: DType) -> str | None:
    """`""` for the layout of a C struct, `"packed "` for one with no gaps, and None for any other."""
    for word, is_aligned in (("", True), ("packed ", False)):
        if _laid_out(dtype, is_aligned) == dtype:
            return word
    return None


def _laid_out(dtype: DType, is_aligned: bool) -> DType:
    if dtype.subdtype:
        return np.dtype((_laid_out(dtype.base, is_aligned), dtype.shape))
    if dtype.names is None:
        return dtype
    return np.dtype([(name, _laid_out(dtype[name], is_aligned)) for name in dtype.names], align=is_aligned)


def unsupported_part(dtype: DType) -> DType | None:
    """The type of an element or of a field that no kernel can hold."""
    if dtype.names is None or dtype == bfloat16:
        return None if is_number(dtype) else dtype
    for name in dtype.names:
        field = dtype[name].base
        if is_narrow(field) or dtype[name].itemsize == 0:
            return dtype[name]
        if (part := unsupported_part(field)) is not None:
            return part
    return None if dtype.names else dtype
