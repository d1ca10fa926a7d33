"""Products, reductions and linear algebra on small arrays."""

import functools
from collections.abc import Sequence

import numpy as np

from .._values import DType, bfloat16
from .arithmetic import binary, choose, compare, extreme, resolve
from .dtypes import F16, F32, F64, I64, INT, U64, Type, is_narrow, storage_for
from .emitter import Emitter
from .items import Value
from .positions import TYPE_CONFLICT


def _refuse_shapes(e: Emitter, name: str, values: Sequence[Value], wanted: str) -> None:
    shapes = " and ".join(str(value.type.shape) for value in values)
    e.refuse(TYPE_CONFLICT, f"`{name}` takes {wanted}, and is given {shapes}", "give it that.")


def _promoted(e: Emitter, name: str, a: Value, b: Value) -> tuple[Value, Value]:
    dtype, is_weak = resolve(e, np.multiply, (a, b), name)[2], a.type.is_weak and b.type.is_weak
    return e.cast(a, dtype, is_weak), e.cast(b, dtype, is_weak)


def _full(e: Emitter, value: Value) -> Value:
    """In the whole width of its type, so that the kernel language's own operations wrap as NumPy's do."""
    return Value(value.type, e.stored_as(value, storage_for(value.type.dtype)))


def matrix_product(e: Emitter, a: Value, b: Value, name: str = "@") -> Value:
    left, right = a.type.shape, b.type.shape
    if not (0 < len(left) <= 2 and 0 < len(right) <= 2 and left[-1] == right[0]):
        _refuse_shapes(e, name, (a, b), "vectors or matrices whose inner sizes agree")
    a, b = _promoted(e, name, a, b)
    type = a.type.shaped(left[:-1] + right[1:])
    if type.kind == "b":
        e.refuse(TYPE_CONFLICT, f"`{name}` does not take booleans", "convert them with `.astype(np.int32)`.")
    x, y = _full(e, a).operand, _full(e, b).operand
    return e.wrap(e.infix("@", x, y, type.shape) if type.shape else e.call("dot", [x, y], ()), type)


def dot(e: Emitter, a: Value, b: Value) -> Value:
    if not (a.type.shape and b.type.shape):
        _refuse_shapes(e, "dot", (a, b), "vectors or matrices")
    return matrix_product(e, a, b, "dot")


def cross(e: Emitter, a: Value, b: Value) -> Value:
    if not a.type.shape == b.type.shape == (3,) or "b" in (a.type.kind, b.type.kind):
        _refuse_shapes(e, "cross", (a, b), "two vectors of three numbers")
    a, b = _promoted(e, "cross", a, b)
    if not is_narrow(a.type.dtype):
        return e.wrap(e.call("cross", [_full(e, a).operand, _full(e, b).operand], (3,)), a.type)
    x, y = e.elements(a), e.elements(b)
    pairs = ((1, 2), (2, 0), (0, 1))
    return e.stack([binary(e, "-", binary(e, "*", x[i], y[j]), binary(e, "*", x[j], y[i])) for i, j in pairs])


def outer(e: Emitter, a: Value, b: Value) -> Value:
    if len(a.type.shape) != 1 or len(b.type.shape) != 1:
        _refuse_shapes(e, "outer", (a, b), "two vectors")
    a, b = _promoted(e, "outer", a, b)
    return e.stack([binary(e, "*", x, b) for x in e.elements(a)])


def transpose(e: Emitter, value: Value) -> Value:
    shape = value.type.shape
    if len(shape) < 2:
        return value
    if len(shape) == 2 and not value.is_constant:
        operand = e.call("transpose", [value.operand], shape[::-1])
        return Value(value.type.shaped(shape[::-1]), operand, value.known_bounds)
    scalars = e.scalars(value)
    return e.assemble([scalars[k] for k in np.arange(len(scalars)).reshape(shape).T.flat], shape[::-1])


def diagonal(e: Emitter, value: Value) -> Value:
    shape = value.type.shape
    if len(shape) == 2:
        return e.stack([e.element(e.element(value, k), k) for k in range(min(shape))])
    if len(shape) != 1:
        _refuse_shapes(e, "diag", (value,), "a vector or a matrix")
    zero, parts = e.cast(e.constant(False), value.type.dtype, value.type.is_weak), e.elements(value)
    return e.stack([e.stack([x if i == j else zero for j in range(len(parts))]) for i, x in enumerate(parts)])


def trace(e: Emitter, value: Value) -> Value:
    if len(value.type.shape) != 2:
        _refuse_shapes(e, "trace", (value,), "a matrix")
    return total(e, "+", diagonal(e, value))


def _total_type(e: Emitter, type: Type) -> DType:
    if type.kind == "V" or type.dtype == bfloat16:
        e.refuse(TYPE_CONFLICT, f"a {type} has no sum or product", "convert it with `.astype`.")
    return F32 if type.dtype == F16 else type.dtype if type.kind == "f" else U64 if type.kind == "u" else I64


def _pairwise_sum(e: Emitter, terms: list[Value]) -> Value:
    """In NumPy's order: it halves more than 128 floats, and adds eight or more in eight columns."""
    add = functools.partial(binary, e, "+")
    if len(terms) > 128:
        half = len(terms) // 16 * 8
        return add(_pairwise_sum(e, terms[:half]), _pairwise_sum(e, terms[half:]))
    if whole := len(terms) // 8 * 8:
        columns = [functools.reduce(add, terms[k:whole:8]) for k in range(8)]
        while len(columns) > 1:
            columns = list(map(add, columns[::2], columns[1::2]))
        terms = columns + terms[whole:]
    return functools.reduce(add, terms)


def total(e: Emitter, symbol: str, value: Value) -> Value:
    """`sum` and `prod`."""
    type = value.type
    terms = e.scalars(e.cast(value, _total_type(e, type), type.is_weak))
    if symbol == "+" and type.kind == "f":
        result = binary(e, "+", _pairwise_sum(e, terms), e.constant(0.0))  # NumPy starts from +0.
    else:
        result = functools.reduce(functools.partial(binary, e, symbol), terms)
    return e.cast(result, F16) if type.dtype == F16 else result


def reduce_extreme(e: Emitter, name: str, value: Value) -> Value:
    resolve(e, np.minimum, (value, value), name)
    return functools.reduce(lambda a, b: extreme(e, name, a, b, a.type), e.scalars(value))


def position_of_extreme(e: Emitter, name: str, value: Value) -> Value:
    """The first, and as in NumPy the first NaN if there is one."""
    best, *others = e.scalars(value)
    position = e.constant(0)
    for index, other in enumerate(others, 1):
        is_better = compare(e, "<" if name == "min" else ">", other, best)
        if value.type.kind == "f":
            is_first_nan = binary(e, "&", compare(e, "!=", other, other), compare(e, "==", best, best))
            is_better = binary(e, "|", is_better, is_first_nan)
        position = choose(e, is_better, e.constant(index), position, INT)
        best = choose(e, is_better, other, best, best.type)
    return e.cast(position, I64, value.type.is_weak)


def _floats(e: Emitter, name: str, value: Value) -> Value:
    if value.type.kind == "V" or (value.type.kind == "f" and is_narrow(value.type.dtype)):
        e.refuse(
            TYPE_CONFLICT, f"`{name}` does not take {value.type}", "convert it with `.astype(np.float32)`."
        )
    return value if value.type.kind == "f" else e.cast(value, F64, value.type.is_weak)


def norm(e: Emitter, value: Value) -> Value:
    if not value.type.shape:
        _refuse_shapes(e, "norm", (value,), "a vector or a matrix")
    value = _floats(e, "norm", value)
    flat = value if len(value.type.shape) == 1 else e.stack(e.scalars(value))
    square = matrix_product(e, flat, flat)
    return Value(square.type, e.call("sqrt", [square.operand], ()))


def of_square_matrix(name: str, e: Emitter, value: Value) -> Value:
    """`det` or `inverse`."""
    if value.type.shape not in ((2, 2), (3, 3), (4, 4)):
        _refuse_shapes(e, name[:3], (value,), "a 2 x 2, 3 x 3 or 4 x 4 matrix")
    value = _floats(e, name[:3], value)
    type = value.type.shaped(()) if name == "det" else value.type
    return Value(type, e.call(name, [value.operand], type.shape))
