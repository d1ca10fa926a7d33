"""The functions on numbers, under their names in `math`, `numpy` and `lockstep`."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from .._builtins import maths
from . import arithmetic, memory
from .dtypes import BOOL, F64, I32, I64, U32, Type, promoted, storage_for
from .emitter import Emitter
from .handlers import HANDLERS, Handler, handles, integer, is_none, scalar
from .ir import Effect, Literal
from .items import Item, Items, Value
from .positions import TYPE_CONFLICT
from .python_functions import to_integer

_UNARY = [
    "acos",
    "asin",
    "atan",
    "cbrt",
    "cos",
    "cosh",
    "erf",
    "erfc",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log10",
]
_UNARY += ["log1p", "log2", "rsqrt", "sin", "sinh", "sqrt", "tan", "tanh"]
_OPERANDS = {
    **dict.fromkeys(_UNARY, 1),
    **dict.fromkeys(["atan2", "copysign", "fmod", "hypot", "pow"], 2),
    "fma": 3,
}
_ROUNDINGS: dict[np.ufunc, str] = {
    np.floor: "floor",
    np.ceil: "ceil",
    np.trunc: "trunc",
    np.rint: "round_even",
}
_TESTS = {"isnan": "is_nan", "isinf": "is_inf", "isfinite": "is_finite"}


def operands_of(e: Emitter, module: str, items: Sequence[Item]) -> list[Value]:
    """`math` works on Python's floats, and NumPy makes its own scalars of Python's numbers alone."""
    if module == "math":
        return [e.cast(scalar(e, item, "a function of `math`"), F64, is_weak=True) for item in items]
    values = [memory.load(e, item) for item in items]
    if module == "numpy" and all(value.type.is_weak and not value.type.shape for value in values):
        return [e.cast(value, value.type.dtype) for value in values]
    return values


def _require_count(e: Emitter, name: str, items: Sequence[Item], count: int) -> None:
    if len(items) != count:
        e.refuse(TYPE_CONFLICT, f"`{name}` is given {len(items)} arguments", f"in a kernel, give it {count}.")


def _floats(e: Emitter, module: str, name: str, values: Sequence[Value]) -> tuple[list[Value], Type]:
    is_weak = all(value.type.is_weak for value in values)
    dtype = arithmetic.resolve(e, np.hypot, (values[0], values[-1]), name)[2]
    if module != "numpy" or is_weak:
        arithmetic.resolve(e, np.hypot, (values[0], values[len(values) // 2]), name)
        dtype = maths.float_type([(value.type.dtype, value.type.is_weak) for value in values])
    floats, shape = arithmetic.aligned(e, [e.cast(value, dtype) for value in values])
    return floats, Type(dtype, shape, is_weak)


def _function(module: str, name: str, e: Emitter, *x: Item) -> Value:
    if (module, name, len(x)) == ("math", "log", 2):
        return arithmetic.binary(e, "/", _function(module, name, e, x[0]), _function(module, name, e, x[1]))
    _require_count(e, name, x, _OPERANDS[name])
    given = operands_of(e, module, x)
    if (module, name) == ("numpy", "fmod") and all(value.type.is_integral for value in given):
        e.refuse(
            TYPE_CONFLICT, "`np.fmod` takes floats in a kernel", "write `a % b`, which has the sign of `b`."
        )
    values, type = _floats(e, module, name, given)
    if (
        name == "sqrt"
        and type.dtype == F64
        and not type.shape
        and values[0].is_constant
        and values[0].constant >= 0
    ):
        return e.constant(math.sqrt(values[0].constant), type)
    effect = Effect.NONE if name in ("sqrt", "copysign", "fma") else Effect.COSTLY
    return e.wrap(e.call(name, [value.operand for value in values], type.shape, effect), type)


def _ldexp(module: str, e: Emitter, x: Item, i: Item) -> Value:
    (value,), type = _floats(e, module, "ldexp", operands_of(e, module, [scalar(e, x, "`ldexp`")]))
    exponent = integer(e, i, "`ldexp`")
    type = type._replace(is_weak=type.is_weak and (module == "math" or exponent.type.is_weak))
    for name, end in (("min", 2**20), ("max", -(2**20))):
        exponent = arithmetic.extreme(e, name, exponent, e.constant(end), Type(I64))
    operands = [value.operand, e.stored_as(exponent, I32)]
    return e.wrap(e.apply("ldexp({}, {})", operands, value.storage), type)


def _frexp(module: str, e: Emitter, x: Item) -> Item:
    (value,), type = _floats(e, module, "frexp", operands_of(e, module, [scalar(e, x, "`frexp`")]))
    fraction = e.apply("frexp({}).0", [value.operand], value.storage)
    exponent = e.value_of(e.apply("frexp({}).1", [value.operand], I32), Type(I32))
    return Items((Value(type, fraction), e.cast(exponent, I64, True) if type.is_weak else exponent))


def _test(module: str, name: str, e: Emitter, x: Item) -> Value:
    (value,), type = _floats(e, module, name, operands_of(e, module, [x]))
    return e.value_of(e.apply(name + "({})", [value.operand], BOOL, type.shape), type._replace(dtype=BOOL))


def _rounding(ufunc: np.ufunc, e: Emitter, x: Item) -> Value:
    (value,) = operands_of(e, "numpy", [x])
    value = e.cast(value, arithmetic.resolve(e, ufunc, [value])[0], value.type.is_weak)
    if value.type.is_integral:
        return value
    return Value(value.type, e.call(_ROUNDINGS[ufunc], [value.operand], value.type.shape))


@handles(np.round, np.around)
def _round(e: Emitter, a: Item) -> Item:
    (value,) = operands_of(e, "numpy", [a])
    return _rounding(np.floor if value.type.kind in "iu" else np.rint, e, value)


def _operator(ufunc: np.ufunc, e: Emitter, *x: Item) -> Value:
    _require_count(e, ufunc.__name__, x, ufunc.nin)
    values, symbol = operands_of(e, "numpy", x), arithmetic.UFUNC_SYMBOLS[ufunc]
    if len(values) == 1:
        return arithmetic.unary(e, symbol, values[0])
    return arithmetic.binary(e, symbol, values[0], values[1])


def _logical(symbol: str, e: Emitter, *x: Item) -> Value:
    _require_count(e, "np.logical_", x, 1 if symbol == "!" else 2)
    a, *rest = (e.cast(value, BOOL, value.type.is_weak) for value in operands_of(e, "numpy", x))
    return arithmetic.binary(e, symbol, a, rest[0]) if rest else arithmetic.logical_not(e, a, a.type.is_weak)


def elementwise_extreme(name: str, e: Emitter, x1: Item, x2: Item) -> Value:
    a, b = operands_of(e, "numpy", [x1, x2])
    dtype, is_weak = (
        arithmetic.resolve(e, np.minimum, (a, b), f"{name}imum")[2],
        a.type.is_weak and b.type.is_weak,
    )
    type = Type(dtype, e.common_shape([a.type.shape, b.type.shape]), is_weak)
    return arithmetic.extreme(e, name, a, b, type)


@handles(np.clip, ".clip")
def _clip(e: Emitter, a: Item, min: Item, max: Item) -> Item:
    ends = [(name, memory.load(e, end)) for name, end in (("max", min), ("min", max)) if not is_none(end)]
    value = memory.load(e, a)
    if not any(end.type.is_weak and end.type.shape for _, end in ends):
        (value,) = operands_of(e, "numpy", [value])
    for _, end in ends:
        arithmetic.resolve(e, np.minimum, (value, end), "clip")
    types = [value.type, *(end.type for _, end in ends)]
    value = e.cast(value, promoted(types), all(type.is_weak for type in types))
    for name, end in ends:
        value = elementwise_extreme(name, e, value, end)
    return value


@handles(np.where)
def _where(e: Emitter, condition: Item, x: Item, y: Item) -> Item:
    test, a, b = (memory.load(e, item) for item in (condition, x, y))
    has_weak_array = any(value.type.is_weak and value.type.shape for value in (test, a, b))
    is_weak = has_weak_array and a.type.is_weak and b.type.is_weak
    dtype = (
        a.type.dtype
        if a.type.dtype == b.type.dtype
        else arithmetic.resolve(e, np.minimum, (a, b), "where")[2]
    )
    if dtype.kind in "iu":  # Here alone, NumPy wraps a Python integer that does not fit.
        a, b = (side if side.is_constant else e.cast(side, side.type.dtype) for side in (a, b))
    return arithmetic.choose(e, e.cast(test, BOOL), a, b, Type(dtype, (), is_weak))


@handles(np.square)
def _square(e: Emitter, x: Item) -> Item:
    (value,) = operands_of(e, "numpy", [x])
    value = e.cast(value, arithmetic.resolve(e, np.square, [value])[0], value.type.is_weak)
    return arithmetic.binary(e, "*", value, value)


@handles(np.sign)
def _sign(e: Emitter, x: Item) -> Item:
    (value,) = operands_of(e, "numpy", [x])
    arithmetic.resolve(e, np.sign, [value])
    result = arithmetic.unary(e, "abs", value)  # This keeps a NaN, and makes +0 of both zeros.
    for symbol, sign in ((">", 1), ("<", -1))[: 1 if value.type.kind == "u" else 2]:
        is_so = arithmetic.compare(e, symbol, value, e.constant(0))
        result = arithmetic.choose(e, is_so, e.constant(sign), result, value.type)
    return result


def _fabs(module: str, e: Emitter, x: Item) -> Item:
    (value,), type = _floats(e, module, "fabs", operands_of(e, module, [x]))
    return Value(type, e.call("abs", [value.operand], type.shape))


@handles(np.bitwise_count)
def _bitwise_count(e: Emitter, x: Item) -> Item:
    (value,) = operands_of(e, "numpy", [x])
    dtype, counted = arithmetic.resolve(e, np.bitwise_count, [value])
    size = arithmetic.unary(e, "abs", e.cast(value, dtype))
    operand = e.stored_as(size, storage_for(dtype))
    if dtype.itemsize < 4:
        operand = e.infix("&", operand, Literal(256**dtype.itemsize - 1, operand.storage), size.type.shape)
    return e.value_of(
        e.apply("popcount({})", [operand], U32, size.type.shape),
        Type(counted, size.type.shape, value.type.is_weak),
        (0, 64),
    )


def _register() -> None:
    for module, owner in (("math", math), ("numpy", np), ("lockstep", maths)):
        handlers: dict[str, Handler] = {
            name: functools.partial(_function, module, name) for name in _OPERANDS
        }
        handlers |= {name: functools.partial(_test, module, test) for name, test in _TESTS.items()}
        for name, handler in (("ldexp", _ldexp), ("frexp", _frexp), ("fabs", _fabs)):
            handlers[name] = functools.partial(handler, module)
        HANDLERS.update({getattr(owner, name): handlers[name] for name in handlers if hasattr(owner, name)})
    for name in ("floor", "ceil", "trunc"):
        HANDLERS[getattr(math, name)] = functools.partial(to_integer, name)
    HANDLERS.update({ufunc: functools.partial(_rounding, ufunc) for ufunc in _ROUNDINGS})
    HANDLERS.update({ufunc: functools.partial(_operator, ufunc) for ufunc in arithmetic.UFUNC_SYMBOLS})
    for ufunc, symbol in (
        (np.logical_and, "&"),
        (np.logical_or, "|"),
        (np.logical_xor, "^"),
        (np.logical_not, "!"),
    ):
        HANDLERS[ufunc] = functools.partial(_logical, symbol)
    for function, name in ((np.minimum, "min"), (np.fmin, "min"), (np.maximum, "max"), (np.fmax, "max")):
        HANDLERS[function] = functools.partial(elementwise_extreme, name)


_register()
