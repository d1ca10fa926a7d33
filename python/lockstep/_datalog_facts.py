"""Tables of any library, as the columns that the Datalog engine reads."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _libraries
from ._device import Buffer, Device
from ._errors import ArgumentTypeError, InputError
from ._host import host_array, is_on_gpu
from ._values import HostArray, brief, type_number

# These are the C++ library's.
WRONG_ARITY = "A004"
BAD_FACT = "A011"
NUMBER, UNSIGNED, FLOAT, SYMBOL, RECORD = range(5)

NativeColumn: TypeAlias = tuple[int, HostArray] | list[bytes]
_WIDEST = {"b": np.uint64, "u": np.uint64, "i": np.int64, "f": np.float64}
_FIXES = {
    SYMBOL: "give a `str`, and drop or fill missing values.",
    RECORD: "give a record as its text, such as `'[a, 1]'`, and drop or fill missing values.",
}


class Column(NamedTuple):
    name: str
    kind: int


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _field(value: Any, row: int, column: Column, relation: str) -> bytes:
    """A value as a fact file has it."""
    if column.kind >= SYMBOL:
        if isinstance(value, str | bytes):
            return encoded(value) if isinstance(value, str) else bytes(value)
    elif isinstance(value, int | np.integer | np.bool_):
        return b"%d" % int(value)
    elif isinstance(value, float | np.floating):
        return b"%d" % int(value) if value.is_integer() else repr(float(value)).encode()
    raise InputError(
        BAD_FACT,
        f"row {row} of `{relation}` has {brief(value)} in the column `{column.name}`",
        _FIXES.get(column.kind, "give a number."),
    )


def _native_column(values: Any, column: Column, relation: str) -> NativeColumn:
    if column.kind >= SYMBOL and hasattr(values, "to_pylist"):
        values = values.to_pylist()
    if not isinstance(values, list | tuple | range):
        values = values.numpy() if isinstance(values, Buffer) else values
        values = host_array(values, f"the column `{column.name}` of `{relation}`")
        if values.ndim != 1:
            raise InputError(
                WRONG_ARITY,
                f"the column `{column.name}` of `{relation}` has the shape {values.shape}",
                "give one value for each row.",
            )
        if values.dtype.kind in _WIDEST and column.kind < SYMBOL:
            numbers = np.ascontiguousarray(values, _WIDEST[values.dtype.kind])
            return type_number(numbers.dtype), numbers
        values = values.tolist()
    return [_field(value, row, column, relation) for row, value in enumerate(values)]


def _refuse_width(
    relation: str,
    columns: Sequence[Column],
    given: str,
    fix: str = "give a value for each column in every row.",
) -> InputError:
    names = ", ".join(column.name for column in columns)
    return InputError(
        WRONG_ARITY,
        f"`{relation}({names})` is given {given}",
        fix,
    )


def _by_name(
    names: Sequence[Any], parts: Sequence[Any], columns: Sequence[Column], relation: str
) -> list[Any]:
    """By name if the table has all the declared names, and else in order."""
    declared = [column.name for column in columns]
    if all(name in names for name in declared):
        return [parts[names.index(name)] for name in declared]
    misplaced = [name for name, own in zip(names, declared, strict=False) if name in declared and name != own]
    if len(parts) != len(columns) or misplaced:
        raise _refuse_width(
            relation,
            columns,
            f"a table with the columns {brief(list(names))}",
            "rename its columns to the declared ones.",
        )
    return list(parts)


def _fields_of(row: Any, columns: Sequence[Column], relation: str) -> Any:
    if isinstance(row, tuple | list | np.ndarray):
        return row
    return _by_name(list(row), list(row.values()), columns, relation) if isinstance(row, Mapping) else (row,)


def _split(table: Any, columns: Sequence[Column], relation: str) -> list[Any]:
    """The values of each column."""
    if isinstance(table, Mapping):
        if not all(isinstance(name, str) for name in table):
            given = f"a dict with the keys {brief(list(table))}"
            raise _refuse_width(
                relation, columns, given, "name each column by a `str`, or pass a list of tuples."
            )
        return _by_name(list(table), list(table.values()), columns, relation)
    if getattr(table, "shape", None) == (0, 0):
        return [[] for _ in columns]
    if parts := _libraries.columns_of(table):
        names = table.column_names if hasattr(type(table), "column_names") else table.columns
        return _by_name(list(names), parts, columns, relation)
    if hasattr(table, "__array__") or hasattr(table, "__dlpack__"):
        if getattr(getattr(table, "dtype", None), "names", None):
            names = table.dtype.names
            return _by_name(names, [table[name] for name in names], columns, relation)
        if len(columns) == 1 and len(getattr(table, "shape", [0])) == 1:
            return [table]
        array = table.numpy() if isinstance(table, Buffer) else host_array(table, f"`{relation}`")
        if array.shape[1:] != (len(columns),) and array.shape != (0,):
            raise _refuse_width(relation, columns, f"an array of the shape {array.shape}")
        return list(array.reshape(-1, len(columns)).T)
    if isinstance(table, str | bytes) or not isinstance(table, Iterable):
        raise ArgumentTypeError(
            BAD_FACT,
            f"`{relation}` is given {brief(table)}",
            "pass a list of tuples, an array, a DataFrame or a dict of columns.",
        )
    rows = [_fields_of(row, columns, relation) for row in table]
    if isinstance(table, set | frozenset):
        rows.sort(key=repr)  # A set's order changes from process to process, and would renumber its symbols.
    for number, row in enumerate(rows):
        if len(row) != len(columns):
            raise _refuse_width(relation, columns, f"{brief(row)} as row {number}")
    return [[row[i] for row in rows] for i in range(len(columns))]


def resident_rows(table: Any, columns: Sequence[Column], bits: int, device: Device) -> Buffer | None:
    """A copy on the device, if the table is there already and has the engine's own layout."""
    if not isinstance(table, Buffer) or not device._reaches(table.device) or not columns:
        return None
    suits = all(column.kind < FLOAT and table.dtype == word_dtype(column.kind, bits) for column in columns)
    return device.upload(table) if suits and (table.shape[1:] or (1,)) == (len(columns),) else None


def as_buffer(table: Any, device: Device) -> Any:
    """A GPU's tensor as a buffer with its shape. Any other table stays as it is."""
    if isinstance(table, Buffer) or not is_on_gpu(table):
        return table
    return (
        Device(f"cuda:{table.__dlpack_device__()[1]}", device.threads)
        .upload(table)
        .reshape(tuple(table.shape))
    )


def native_columns(
    table: Any, columns: Sequence[Column], relation: str, device: Device
) -> list[NativeColumn]:
    parts = _split(table, columns, relation)
    return [
        _native_column(as_buffer(part, device), column, relation)
        for part, column in zip(parts, columns, strict=True)
    ]


def word_dtype(kind: int, bits: int) -> np.dtype[Any]:
    """Symbols and records are unsigned numbers."""
    return np.dtype(f"{'iufuu'[kind]}{bits // 8}")
