"""NumPy's functions and methods that make, reshape and reduce small arrays."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._builtins import small
from .._values import DType
from . import algebra, aliases, arithmetic, ir, memory, views
from .dtypes import BOOL, F64, MOST_SCALARS, Shape, Type, element_name
from .emitter import Emitter
from .handlers import HANDLERS, NONE, constant, count, dtype_from, handles, is_none, shape_from
from .ir import Array
from .items import Item, Items, Static, Value, View
from .positions import TOO_LARGE, TYPE_CONFLICT, UNSUPPORTED

_PASS_OUTPUT = "pass an output array as an argument."
_MOST_IN_REGISTERS = 32
"""A computed index into a value costs a choice for each element, so longer arrays lie in memory."""


def declared(e: Emitter, space: str, shape: Shape, dtype: DType) -> View:
    if len(shape) > 4:
        e.refuse(UNSUPPORTED, f"this array has {len(shape)} axes", "give it at most four.")
    array = Array("", dtype, shape, space=space)
    e.emit(ir.Declare(e.at, array=array))
    return View(array)


def _filled(e: Emitter, type: Type, fill: Item | None) -> Item:
    if fill is None and type.size > _MOST_IN_REGISTERS and e.parallel and not type.is_weak:
        return declared(e, "var", type.shape, type.dtype)
    if type.size > MOST_SCALARS:
        e.refuse(
            TOO_LARGE,
            f"an array of the shape {type.shape} is made in a kernel",
            f"{_PASS_OUTPUT} Inside a parallel loop, `np.zeros` may have up to 16 KiB.",
        )
    if type.kind == "V" and fill is None:
        return Value(type, e.let(None, type.dtype, type.shape))
    return e.broadcast(
        e.cast(memory.load(e, fill or e.constant(False)), type.dtype, type.is_weak), type.shape
    )


def _optional_dtype(e: Emitter, dtype: Item, default: DType) -> DType:
    return default if is_none(dtype) else dtype_from(e, dtype)


@handles(np.zeros, np.empty)
def _zeros(e: Emitter, shape: Item, dtype: Item = NONE) -> Item:
    return _filled(e, Type(_optional_dtype(e, dtype, F64), shape_from(e, shape)), None)


@handles(np.ones)
def _ones(e: Emitter, shape: Item, dtype: Item = NONE) -> Item:
    return _filled(e, Type(_optional_dtype(e, dtype, F64), shape_from(e, shape)), e.constant(True))


@handles(np.full)
def _full(e: Emitter, shape: Item, fill_value: Item, dtype: Item = NONE) -> Item:
    value = memory.load(e, fill_value)
    return _filled(e, Type(_optional_dtype(e, dtype, value.type.dtype), shape_from(e, shape)), value)


def _like(e: Emitter, a: Item, dtype: Item) -> Type:
    if isinstance(a, View) and views.is_whole_array(a) and not views.is_small(a):
        e.refuse(TOO_LARGE, f"an array like `{a.base.name}` is made in a kernel", _PASS_OUTPUT)
    type = memory.type_of(e, a)
    return Type(
        _optional_dtype(e, dtype, type.dtype),
        type.shape,
        type.is_weak and bool(type.shape) and is_none(dtype),
    )


@handles(np.zeros_like, np.empty_like)
def _zeros_like(e: Emitter, a: Item, dtype: Item = NONE) -> Item:
    return _filled(e, _like(e, a, dtype), None)


@handles(np.ones_like)
def _ones_like(e: Emitter, a: Item, dtype: Item = NONE) -> Item:
    return _filled(e, _like(e, a, dtype), e.constant(True))


@handles(np.eye, np.identity)
def _eye(e: Emitter, N: Item, *, dtype: Item = NONE) -> Item:
    size = count(e, N, "the size")
    e.require_small((size, size))
    return e.cast(e.constant(np.eye(size, dtype=bool)), _optional_dtype(e, dtype, F64))


@handles(np.arange)
def _arange(e: Emitter, stop: Item, *, dtype: Item = NONE) -> Item:
    size = count(e, stop, "the length")
    e.require_small((size,))
    numbers = e.constant(np.arange(size))
    return e.cast(numbers, _optional_dtype(e, dtype, numbers.type.dtype))


@handles(np.array)
def _array(e: Emitter, object: Item, dtype: Item = NONE) -> Item:
    return memory.array_from(e, object, None if is_none(dtype) else dtype_from(e, dtype))


@handles(".astype", np.astype)
def _astype(e: Emitter, x: Item, dtype: Item) -> Item:
    value = memory.load(e, x)
    return e.cast(
        Value(value.type._replace(is_weak=False), value.operand, value.bounds, value.formula),
        dtype_from(e, dtype),
    )


def convert(dtype: DType, e: Emitter, x: Item | None = None) -> Item:
    """`np.float32(x)` and its kin. Of an array that has the type already, NumPy makes no copy."""
    if x and memory.is_array(x):
        type = memory.type_of(e, x)
        if type.is_weak:
            e.refuse(UNSUPPORTED, "this call leaves an `lk.vec` or `lk.mat` weak", "write `.astype(dtype)`.")
        if type.dtype == dtype:
            return x
    return memory.array_from(e, x or e.constant(False), dtype)


@handles(np.asarray)
def _asarray(e: Emitter, a: Item, dtype: Item = NONE) -> Item:
    value = (
        a if memory.is_array(a) else memory.array_from(e, a, None if is_none(dtype) else dtype_from(e, dtype))
    )
    return convert(_optional_dtype(e, dtype, memory.type_of(e, value).dtype), e, value)


@handles(small.vec)
def _vec(e: Emitter, *elements: Item) -> Item:
    return memory.array_from(e, Items(elements), keeps_weak=True)


@handles(small.mat)
def _mat(e: Emitter, *rows: Item) -> Item:
    value = memory.array_from(e, Items(rows), keeps_weak=True)
    return e.element(value, 0) if len(rows) == 1 and len(value.type.shape) == 3 else value


@handles(".copy")
def _copy(e: Emitter, a: Item) -> Item:
    value = memory.load(e, a)
    return e.cast(value, value.type.dtype, value.type.is_weak)


@handles(".item")
def _item(e: Emitter, a: Item) -> Item:
    value = memory.load(e, a)
    if value.type.size != 1 or value.type.kind == "V":
        e.refuse(TYPE_CONFLICT, f"`.item()` is taken of a {value.type}", "index it.")
    return e.cast(
        e.scalars(value)[0], np.dtype({"b": bool, "f": float}.get(value.type.kind, int)), is_weak=True
    )


def _loaded(e: Emitter, a: Item) -> Value:
    """NumPy makes its own scalar of a Python number."""
    value = memory.load(e, a)
    return value if value.type.shape else e.cast(value, value.type.dtype)


def sharing(e: Emitter, value: Value, source: Item) -> Item:
    """A value that in NumPy is a view of the source."""
    return aliases.new_box(e, value, aliases.sources_of(source)) if value.type.shape else value


@handles(np.transpose, ".transpose")
def transposed(e: Emitter, a: Item) -> Item:
    return sharing(e, algebra.transpose(e, _loaded(e, a)), a)


@handles(".reshape", np.reshape)
def _reshape(e: Emitter, a: Item, *shape: Item) -> Item:
    value = _loaded(e, a)
    parts = shape[0].items if len(shape) == 1 and isinstance(shape[0], Items) else shape
    try:
        extents = np.empty(value.type.shape).reshape([constant(e, part, "an extent") for part in parts]).shape
    except (TypeError, ValueError) as error:
        if hasattr(error, "fix"):
            raise
        e.refuse(TYPE_CONFLICT, str(error), "give extents whose product is its size.")
    return sharing(e, e.assemble(e.scalars(value), extents), a)


@handles(".flatten")
def _flatten(e: Emitter, a: Item) -> Value:
    return e.stack(e.scalars(_loaded(e, a)))


@handles(".ravel", np.ravel)
def _ravel(e: Emitter, a: Item) -> Item:
    return sharing(e, _flatten(e, a), a)


@handles(".view")
def _view(e: Emitter, a: Item, dtype: Item) -> Item:
    value, target = memory.load(e, a), dtype_from(e, dtype)
    source = value.type.dtype
    if (
        value.type.is_weak
        or source.itemsize != target.itemsize
        or source.itemsize < 4
        or "V" in source.kind + target.kind
    ):
        e.refuse(
            UNSUPPORTED, f"a {value.type} is viewed as {target}", "view between numbers of 32 bits, or of 64."
        )
    form = f"bitcast<{element_name(target)}>({{}})"
    bits = e.apply(form, [e.stored_as(value, source)], target, value.type.shape)
    return sharing(e, e.value_of(bits, Type(target, value.type.shape)), a)


@handles(np.diag)
def _diag(e: Emitter, v: Item) -> Item:
    value = memory.load(e, v)
    result = algebra.diagonal(e, value)
    return sharing(e, result, v) if len(value.type.shape) == 2 else result


@handles(np.stack)
def _stack(e: Emitter, arrays: Item) -> Item:
    return memory.array_from(e, Items(tuple(memory.parts_of(e, arrays))))


@handles(np.concatenate)
def _concatenate(e: Emitter, arrays: Item) -> Item:
    parts = [memory.array_from(e, part) for part in memory.parts_of(e, arrays)]
    return memory.array_from(e, Items(tuple(row for part in parts for row in memory.parts_of(e, part))))


def _truths(symbol: str, e: Emitter, value: Value) -> Value:
    truths = e.scalars(e.cast(value, BOOL, value.type.is_weak))
    return functools.reduce(functools.partial(arithmetic.binary, e, symbol), truths)


def _reduction(reduce: Callable[[Emitter, Value], Value], e: Emitter, a: Item) -> Item:
    return reduce(e, _loaded(e, a))


def _on_values(function: Callable[..., Value], e: Emitter, a: Item, b: Item) -> Item:
    return function(e, memory.load(e, a), memory.load(e, b))


@handles(".dot")
def _dot(e: Emitter, a: Item, b: Item) -> Item:
    left, right = memory.load(e, a), memory.load(e, b)
    # NumPy's method does not ask the other operand, and so takes a weak array for one of 64 bits.
    return algebra.dot(e, left, right if left.type.is_weak else e.cast(right, right.type.dtype))


def _on_dtype(function: Callable[[Any], Any], e: Emitter, dtype: Item) -> Item:
    try:
        return Static(function(dtype_from(e, dtype)))
    except ValueError as error:
        if hasattr(error, "fix"):
            raise
        e.refuse(TYPE_CONFLICT, str(error), "give a dtype of that kind.")


def _register() -> None:
    reductions: dict[str, Callable[[Emitter, Value], Value]] = {
        "sum": lambda e, a: algebra.total(e, "+", a),
        "prod": lambda e, a: algebra.total(e, "*", a),
        "min": lambda e, a: algebra.reduce_extreme(e, "min", a),
        "max": lambda e, a: algebra.reduce_extreme(e, "max", a),
        "argmin": lambda e, a: algebra.position_of_extreme(e, "min", a),
        "argmax": lambda e, a: algebra.position_of_extreme(e, "max", a),
        "any": lambda e, a: _truths("|", e, a),
        "all": lambda e, a: _truths("&", e, a),
        "trace": algebra.trace,
    }
    for name, reduce in reductions.items():
        HANDLERS[getattr(np, name)] = HANDLERS[f".{name}"] = functools.partial(_reduction, reduce)
    HANDLERS[np.linalg.norm] = functools.partial(_reduction, algebra.norm)
    for function, name in ((np.linalg.det, "det"), (np.linalg.inv, "inverse")):
        HANDLERS[function] = functools.partial(_reduction, functools.partial(algebra.of_square_matrix, name))
    products: dict[Any, Callable[..., Value]] = {
        np.dot: algebra.dot,
        np.matmul: algebra.matrix_product,
        np.cross: algebra.cross,
        np.outer: algebra.outer,
    }
    HANDLERS.update({key: functools.partial(_on_values, product) for key, product in products.items()})
    HANDLERS.update({f: functools.partial(_on_dtype, f) for f in (np.finfo, np.iinfo, np.dtype)})
    HANDLERS.update(
        {np.dtype(code).type: functools.partial(convert, np.dtype(code)) for code in "?bBhHiIlLefd"}
    )


_register()
