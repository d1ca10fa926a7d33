"""Arguments that are arrays with axes, arrays of records, or records."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._call import Call, Elements, Use
from ._device import Buffer
from ._dlpack import HOST
from ._errors import WRONG_SHAPE, WRONG_TYPE, ArgumentTypeError, InputError
from ._host import as_words, host_array, is_on_gpu
from ._values import (
    DTYPES,
    LARGEST_U32,
    U8,
    DType,
    HostArray,
    brief,
    is_record,
    name_of,
    native_dtype,
    require_dtype,
)

Extents: TypeAlias = tuple[int, ...]
NativeShape: TypeAlias = tuple[Extents, Extents | None]
"""Extents, and strides in elements."""


def _item_dtype(scalar: int, item_bytes: int, fields: list[Any]) -> DType:
    if not fields:
        return DTYPES[scalar]
    return np.dtype(
        {
            "names": [name for name, *_ in fields],
            "offsets": [offset for _, offset, *_ in fields],
            "formats": [(_item_dtype(*item), tuple(axes)) for _, _, axes, *item in fields],
            "itemsize": item_bytes,
        }
    )


class _Field(NamedTuple):
    path: str
    type: str
    offset: int


def _fields_of(record: DType, prefix: str = "", start: int = 0) -> Iterator[_Field]:
    """Those of the records inside it too, under names such as `inner.id`."""
    fields: Mapping[str, tuple[Any, ...]] = record.fields or {}
    for name in record.names or ():
        dtype, offset = record[name], start + fields[name][1]
        shape = f" of the shape {dtype.shape}" if dtype.shape else ""
        if is_record(dtype.base):
            yield from _fields_of(dtype.base, f"{prefix}{name}.", offset)
        if shape or not is_record(dtype.base):
            item = "records" if is_record(dtype.base) else name_of(dtype.base)
            yield _Field(prefix + name, ("" if dtype.base.isnative else "big-endian ") + item + shape, offset)


def _record_difference(given: DType, wanted: DType) -> str:
    """A wrong name or type moves the fields behind it, so offsets are compared last."""
    has, needs = list(_fields_of(given)), list(_fields_of(wanted))
    pairs = list(zip(has, needs, strict=False))
    for field, needed in pairs:
        if field.path != needed.path:
            return f"have the field {field.path!r} where {needed.path!r} is needed"
        if field.type != needed.type:
            return f"have {field.path!r} as {field.type}, but {needed.type} is needed"
    if len(has) < len(needs):
        return f"lack the field {needs[len(has)].path!r}"
    if len(has) > len(needs):
        return f"have the surplus field {has[len(needs)].path!r}"
    for field, needed in pairs:
        if field.offset != needed.offset:
            return f"have {field.path!r} at byte {field.offset}, but it is needed at byte {needed.offset}"
    if given.itemsize != wanted.itemsize:
        return f"have {given.itemsize} bytes each, but {wanted.itemsize} are needed"
    return "are not laid out as the kernel's are"


class ArrayForm(NamedTuple):
    """How an array parameter differs from the flat buffer of words that the kernel works on."""

    axes: int
    is_strided: bool
    dtype: DType
    element_shape: Extents
    word: DType

    @staticmethod
    def of(native: tuple[Any, ...], word: DType) -> "ArrayForm":
        axes, is_strided, (_, _, element_shape, *item) = native
        return ArrayForm(axes, is_strided, _item_dtype(*item), tuple(element_shape), word)

    @property
    def is_record(self) -> bool:
        return is_record(self.dtype)

    @property
    def element_bytes(self) -> int:
        return self.dtype.itemsize * math.prod(self.element_shape)

    @property
    def word_shape(self) -> Extents:
        """Of one element in a tensor or a `Buffer` of numbers, where a record is a row of words."""
        return self.element_shape + ((self.dtype.itemsize // self.word.itemsize,) if self.is_record else ())

    def take(self, call: Call, value: Any, what: str, use: Use) -> tuple[Elements, NativeShape | None]:
        """The words and the shape of an argument."""
        if isinstance(value, Buffer) and is_record(value.dtype):
            self._require_dtype(value.dtype, what)
            rows = self._extents(value.shape, self.element_shape, what)
            return call.take(value.view(self.word), what, self.word, use), (rows, None)
        if isinstance(value, Buffer) or is_on_gpu(value):
            shape = tuple(value.shape)
            is_flat = isinstance(value, Buffer) and len(shape) == 1 and self.axes == 1
            extents = None if is_flat else self._extents(shape, self.word_shape, what)
            return call.take(value, what, self.word, use), None if extents is None else (extents, None)

        array = host_array(value, what, self.dtype, is_written=use == "write")
        self._require_dtype(array.dtype, what)
        extents = self._extents(array.shape, self.element_shape, what)
        if use == "read" and self.is_strided and (in_place := self._spanned(call, array, what)):
            return in_place[0], (extents, in_place[1])
        if self.is_record:
            array = as_words(array, self.word)
        elif self.dtype != self.word:
            array = array.view(self.word)
        return call.take(array, what, self.word, use), (extents, None)

    def result(self, words: Elements, extents: Extents) -> Elements:
        if isinstance(words, Buffer):
            elements = words._as_records(self.dtype) if self.is_record else words
            return elements.reshape(extents + self.element_shape)
        return words.reshape(-1).view(self.dtype).reshape(extents + self.element_shape)

    def _require_dtype(self, given: DType, what: str) -> None:
        if not self.is_record:
            require_dtype(native_dtype(given), self.dtype, what)
        elif given != self.dtype:
            raise ArgumentTypeError(
                WRONG_TYPE,
                f"{what} is given records that {_record_difference(given, self.dtype)}"
                if is_record(given)
                else f"{what} takes records, and is given {name_of(given)}",
                "make it with the `dtype` that `kernel.parameters` gives, and copy each field by its name, "
                "since `astype` goes by position. The kernel takes NumPy's "
                "`align=True` layout, or with `packed` before the record's name, its default one.",
            )

    def _extents(self, shape: Extents, inner: Extents, what: str) -> Extents:
        if len(shape) != self.axes + len(inner) or shape[self.axes :] != inner:
            wanted = ", ".join([*"nmkl"[: self.axes], *map(str, inner)])
            raise InputError(
                WRONG_SHAPE,
                f"{what} takes an array of the shape ({wanted}), and is given {shape}",
                self._shape_fix(shape, inner),
            )
        if max(shape) > LARGEST_U32:
            raise InputError(
                WRONG_SHAPE, f"{what} is given the shape {shape}", "keep each extent below 2^32."
            )
        return shape[: self.axes]

    def _shape_fix(self, shape: Extents, inner: Extents) -> str:
        """`reshape` would scramble an array that has an element's axes at the wrong end."""
        if len(shape) != self.axes + len(inner) or shape[: len(inner)] != inner:
            return "give it that form, as with `reshape`."
        if len(shape) == 2:
            return "pass its transpose, `array.T`."
        return "move an element's axes from the front to the end, as with `numpy.moveaxis`."

    def _spanned(self, call: Call, array: HostArray, what: str) -> tuple[HostArray, Extents] | None:
        """The words from an array's first element to its last, and its strides. None if it needs a copy."""
        size = self.element_bytes
        strides = array.strides[: self.axes]
        if (
            array.size == 0
            or array.dtype != self.dtype
            or array.ctypes.data % self.word.itemsize
            or any(stride < 0 or stride % size or stride // size > LARGEST_U32 for stride in strides)
        ):
            return None
        first = array[(slice(0, 1),) * self.axes]
        last = sum(stride * (extent - 1) for stride, extent in zip(strides, array.shape, strict=False))
        count = (last + size) // self.word.itemsize
        # A device with its own memory would be sent the gaps too.
        is_sparse = call.device._space != HOST and last > 2 * array.nbytes
        if not first.flags.c_contiguous or count > LARGEST_U32 or is_sparse:
            return None
        start = first.reshape(-1).view(U8).view(self.word)
        words = np.lib.stride_tricks.as_strided(start, (count,), (self.word.itemsize,), writeable=False)
        call.note_read(array, what)
        return words, tuple(stride // size for stride in strides)


Fields: TypeAlias = dict[str, "Fields"]


def record_fields(names: list[str]) -> Fields:
    """The records and vectors among parameters with names such as `graph.offsets` and `gravity.0`."""
    records: Fields = {}
    for name in names:
        fields = records
        for key in name.split("."):
            fields = fields.setdefault(key, {})
    return {name: fields for name, fields in records.items() if fields and name not in names}


def flatten(value: Any, name: str, fields: Fields) -> Iterator[tuple[str, Any]]:
    """The scalars and buffers in the argument for a record, under the names of their parameters."""
    if not fields:
        yield name, value
    for key, inner in fields.items():
        yield from flatten(_field(value, key, name, fields), f"{name}.{key}", inner)


def _field(record: Any, key: str, name: str, fields: Fields) -> Any:
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        if key.isdigit():
            if len(record) == len(fields):
                return record[int(key)]
        elif isinstance(record, Mapping):
            if record.keys() == fields.keys():
                return record[key]
        else:
            return record[key] if isinstance(record, np.void) else getattr(record, key)
    raise ArgumentTypeError(
        WRONG_TYPE,
        f"the parameter {name!r} cannot be {brief(record)}",
        f"pass a sequence of {len(fields)}."
        if key.isdigit()
        else f"pass an object that has the fields {list(fields)}, or a dict of exactly those.",
    )
