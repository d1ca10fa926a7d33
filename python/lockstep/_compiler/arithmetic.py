"""Python's operators on numbers and small arrays, with NumPy's promotion."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._values import DType, bfloat16
from .dtypes import BOOL, F32, F64, I64, INT, TRUTH, Shape, Type, joined, storage_for
from .emitter import Emitter
from .integers import integer_binary, integer_comparison, integer_extreme, integer_unary
from .ir import Effect
from .items import Value
from .positions import TOO_LARGE, TYPE_CONFLICT

_BINARY: dict[str, tuple[np.ufunc, Callable[[Any, Any], Any]]] = {
    "+": (np.add, operator.add),
    "-": (np.subtract, operator.sub),
    "*": (np.multiply, operator.mul),
    "/": (np.true_divide, operator.truediv),
    "//": (np.floor_divide, operator.floordiv),
    "%": (np.remainder, operator.mod),
    "**": (np.power, operator.pow),
    "&": (np.bitwise_and, operator.and_),
    "|": (np.bitwise_or, operator.or_),
    "^": (np.bitwise_xor, operator.xor),
    "<<": (np.left_shift, operator.lshift),
    ">>": (np.right_shift, operator.rshift),
}
COMPARISONS: dict[str, tuple[np.ufunc, Callable[[Any, Any], Any]]] = {
    "==": (np.equal, operator.eq),
    "!=": (np.not_equal, operator.ne),
    "<": (np.less, operator.lt),
    "<=": (np.less_equal, operator.le),
    ">": (np.greater, operator.gt),
    ">=": (np.greater_equal, operator.ge),
}
_UNARY: dict[str, tuple[np.ufunc, Callable[[Any], Any]]] = {
    "-": (np.negative, operator.neg),
    "+": (np.positive, operator.pos),
    "~": (np.invert, operator.invert),
    "abs": (np.absolute, abs),
}
UFUNC_SYMBOLS = {
    ufunc: symbol for table in (_BINARY, COMPARISONS, _UNARY) for symbol, (ufunc, _) in table.items()
}
_MOST_CONSTANT_BITS = 4096
_resolved: dict[tuple[Any, ...], tuple[DType, ...]] = {}


def resolve(
    e: Emitter, ufunc: np.ufunc, values: Sequence[Value], shown: str | None = None
) -> tuple[DType, ...]:
    """The types in which NumPy takes the operands, and then those of its results."""
    key = (ufunc, *((value.type.dtype, value.type.is_weak) for value in values))
    if key not in _resolved:
        types = [value.type for value in values]
        has_wider = any(type.dtype in (F32, F64) and not type.is_weak for type in types)
        given = [
            type.python_type
            if type.is_weak and type.kind != "b" and not all(other.is_weak for other in types)
            else F32
            if type.dtype == bfloat16 and has_wider
            else type.dtype
            for type in types
        ]
        try:
            if any(type.kind == "V" for type in types) or bfloat16 in given:
                raise TypeError
            _resolved[key] = ufunc.resolve_dtypes((*given, *[None] * ufunc.nout))
        except TypeError:
            e.refuse(
                TYPE_CONFLICT,
                f"`{shown or ufunc.__name__}` does not take {' and '.join(map(str, types))}",
                "convert first, as with `np.float32(x)` or `np.int32(x)`, or take a field of a record.",
            )
    return _resolved[key]


def aligned(e: Emitter, values: Sequence[Value], spread_scalars: bool = False) -> tuple[list[Value], Shape]:
    """The values with one shape. The kernel language's own operators spread a scalar themselves."""
    shape = e.common_shape([value.type.shape for value in values])
    return [
        e.broadcast(value, shape) if value.type.shape or spread_scalars else value for value in values
    ], shape


def _are_python_numbers(*values: Value) -> bool:
    return all(value.type.is_weak and not value.type.shape for value in values)


def _as_numpy(value: Value) -> Any:
    return np.asarray(value.constant, value.type.dtype)


def as_python_numbers(e: Emitter, value: Value) -> Value:
    """NumPy may give a narrow type for weak booleans, and Python's numbers have only one of each kind."""
    type = value.type
    if not type.is_weak or type.dtype in (BOOL, I64, F64):
        return value
    return e.cast(value, F64 if type.kind == "f" else I64, is_weak=True)


def binary(e: Emitter, symbol: str, a: Value, b: Value) -> Value:
    return as_python_numbers(e, _binary(e, symbol, a, b))


def _binary(e: Emitter, symbol: str, a: Value, b: Value) -> Value:
    if symbol in COMPARISONS:
        return compare(e, symbol, a, b)
    ufunc, function = _BINARY[symbol]
    is_weak = a.type.is_weak and b.type.is_weak
    if _are_python_numbers(a, b):
        if symbol not in "&|^":
            a, b = (e.cast(x, I64, True) if x.type == TRUTH else x for x in (a, b))
        if symbol == "**" and b.is_constant and b.constant < 0:
            a = e.cast(a, F64, True)
        if folded := _fold_python(e, symbol, function, a, b):
            return folded
    first, second, dtype = resolve(e, ufunc, (a, b), symbol)
    if symbol == "**" and b.is_constant and b.type == INT and b.constant == 2 and a.type.shape:
        first = second = dtype = resolve(e, np.square, (a,))[0]  # NumPy's arrays take this short cut.
    (a, b), shape = aligned(e, [e.cast(a, first, is_weak), e.cast(b, second, is_weak)])
    type = Type(dtype, shape, is_weak)
    if a.is_constant and b.is_constant and symbol != "**" and not _are_python_numbers(a, b):
        with np.errstate(all="ignore"):
            return e.constant(ufunc(_as_numpy(a), _as_numpy(b)), type)
    if type.kind == "b":
        symbol = {"+": "|", "*": "&"}.get(symbol, symbol)
        formula = e.operation(f"({{}} {symbol} {{}})", (a, b), (0, 1))
        return e.value_of(e.infix(symbol, a.operand, b.operand, shape), type, formula=formula)
    if type.kind != "f":
        return integer_binary(e, symbol, a, b, type)
    if symbol == "**":
        return _float_power(e, a, b, type)
    if symbol in ("//", "%"):
        operands = [e.broadcast(x, shape).operand for x in (a, b)]
        name = "float_floor_divide" if symbol == "//" else "float_remainder"
        return e.wrap(e.call(name, operands, shape, Effect.COSTLY), type)
    return e.wrap(e.infix(symbol, a.operand, b.operand, shape), type)


def _fold_python(
    e: Emitter, symbol: str, function: Callable[[Any, Any], Any], a: Value, b: Value
) -> Value | None:
    if not (a.is_constant and b.is_constant) or (symbol == "**" and "f" in (a.type.kind, b.type.kind)):
        return None
    x, y = a.constant, b.constant
    if isinstance(x, int) and isinstance(y, int):
        bits = {"**": (x.bit_length() - 1) * y, "<<": y, "*": x.bit_length() + y.bit_length()}.get(symbol, 0)
        if bits > _MOST_CONSTANT_BITS:
            e.refuse(TOO_LARGE, "this integer is far too large", "keep integers within 64 bits.")
    try:
        return e.constant(function(x, y))
    except (ArithmeticError, TypeError, ValueError):
        return None


def _float_power(e: Emitter, a: Value, b: Value, type: Type) -> Value:
    """The common powers have cheaper forms, which are correctly rounded."""
    exponent = b.constant if not b.type.shape else None
    if exponent == 2:
        return binary(e, "*", a, a)
    if exponent == -1:
        return binary(e, "/", e.constant(1.0), a)
    if exponent == 0.5:
        root = e.call("sqrt" if type.shape else "half_power", [a.operand], type.shape)
        return e.wrap(root, type)
    return e.wrap(e.call("pow", [a.operand, b.operand], type.shape, Effect.COSTLY), type)


def compare(e: Emitter, symbol: str, a: Value, b: Value) -> Value:
    ufunc, function = COMPARISONS[symbol]
    if _are_python_numbers(a, b) and a.is_constant and b.is_constant:
        return e.constant(function(a.constant, b.constant))
    is_weak = a.type.is_weak and b.type.is_weak
    if not (a.type.is_integral and b.type.is_integral):
        dtype = resolve(e, ufunc, (a, b), symbol)[0]
        a, b = e.cast(a, dtype), e.cast(b, dtype)
    (a, b), shape = aligned(e, [a, b])
    type = Type(BOOL, shape, is_weak)
    if a.is_constant and b.is_constant:
        return e.constant(function(a.constant, b.constant), type)
    if a.type.is_integral:
        return integer_comparison(e, symbol, a, b, type)
    return e.value_of(e.infix(symbol, a.operand, b.operand, shape, BOOL), type)


def unary(e: Emitter, symbol: str, a: Value) -> Value:
    ufunc, function = _UNARY[symbol]
    if a.type == TRUTH:
        a = e.cast(a, I64, True)
    resolve(e, ufunc, (a,), symbol)
    if a.is_constant:
        with np.errstate(all="ignore"):
            return e.constant(function(a.constant) if _are_python_numbers(a) else ufunc(_as_numpy(a)), a.type)
    if symbol == "+" or (symbol == "abs" and a.type.kind == "b"):
        return e.cast(a, a.type.dtype, a.type.is_weak)
    if a.type.kind == "b":
        return logical_not(e, a, a.type.is_weak)
    if a.type.kind != "f":
        return integer_unary(e, symbol, a)
    shape = a.type.shape
    return Value(
        a.type, e.call("abs", [a.operand], shape) if symbol == "abs" else e.prefix("-", a.operand, shape)
    )


def truth(e: Emitter, value: Value) -> Value:
    """As `bool(value)`."""
    if value.type.size > 1 or value.type.kind == "V":
        e.refuse(
            TYPE_CONFLICT, f"a {value.type} is neither true nor false", "write `.any()` or `.all()` after it."
        )
    value = e.scalars(value)[0]
    if value.type.kind in "iu":
        value = compare(e, "!=", value, e.constant(0))
    return e.cast(value, BOOL, True)


def logical_not(e: Emitter, value: Value, is_weak: bool = True) -> Value:
    type = Type(BOOL, value.type.shape, is_weak)
    if value.is_constant:
        return e.constant(np.logical_not(value.constant), type)
    formula = e.operation("(not {})", (value,), (0, 1))
    return e.value_of(e.prefix("!", value.operand, type.shape), type, formula=formula)


def one_type(e: Emitter, types: Sequence[Type], what: str) -> Type:
    """The type of a result that is any one of several values."""
    result = types[0]
    for type in types[1:]:
        wider = joined(result, type)
        if wider is None:
            e.refuse(
                TYPE_CONFLICT,
                f"{what} may be {result} or {type}",
                "convert one of them, as with `np.float32(x)` or `.astype`.",
            )
        result = wider
    return result


def extreme(e: Emitter, name: str, a: Value, b: Value, type: Type, keeps_first: bool = False) -> Value:
    """`name` is `min` or `max`. Python's own give the first of two zeros, whatever their signs."""
    if type.kind == "b":
        return binary(
            e, "&" if name == "min" else "|", e.cast(a, BOOL, type.is_weak), e.cast(b, BOOL, type.is_weak)
        )
    if type.kind != "f":
        a, b = (e.cast(x, I64, True) if x.type.kind == "b" else x for x in (a, b))
        (a, b), _ = aligned(e, [a, b])
        return integer_extreme(e, name, a, b, type)
    (a, b), shape = aligned(e, [e.cast(a, type.dtype), e.cast(b, type.dtype)])
    if (
        a.is_constant
        and b.is_constant
        and not shape
        and a.constant == a.constant
        and b.constant == b.constant
    ):
        return e.constant((min if name == "min" else max)(a.constant, b.constant), type)
    result = e.call(name, [a.operand, b.operand], shape)
    if keeps_first and not any(x.is_constant and x.constant != 0 for x in (a, b)):
        result = e.select(e.infix("==", a.operand, b.operand, shape, BOOL), a.operand, result, shape)
    return Value(type, result)


def choose(e: Emitter, condition: Value, a: Value, b: Value, type: Type) -> Value:
    """Both sides are evaluated."""
    values = [condition, e.cast(a, type.dtype, type.is_weak), e.cast(b, type.dtype, type.is_weak)]
    (condition, a, b), shape = aligned(e, values)
    bounds = min(a.bounds[0], b.bounds[0]), max(a.bounds[1], b.bounds[1])
    storage = storage_for(type.dtype, bounds)
    chosen = e.select(condition.operand, e.stored_as(a, storage), e.stored_as(b, storage), shape)
    return e.value_of(chosen, type.shaped(shape), bounds)
