"""Integer arithmetic, in the narrowest storage that the bounds of its operands and result allow."""

from .._values import DType
from . import ir
from .context import Message
from .dtypes import BOOL, I32, I64, U32, U64, Bounds, Type, fits, storage_for, union
from .emitter import Emitter
from .ir import Effect, Literal, Operand
from .items import Value
from .polynomials import ONE, Polynomial, product_bounds
from .positions import TYPE_CONFLICT

_FLIPPED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


def require(e: Emitter, condition: Operand, text: str) -> None:
    """Fails the launch as an `assert` does, unless the condition holds."""
    e.messages.append(Message((text,)))
    form = f'assert({{}}, "#{len(e.messages) - 1}")'
    e.emit(ir.Perform(e.at, [ir.Expression(form, [condition], e.at, effect=Effect.WRITES)]))


def _result(e: Emitter, operand: Operand, type: Type, bounds: Bounds, formula: Polynomial | None) -> Value:
    """`bounds` are those of the true result, which wraps if its type cannot hold it."""
    if fits(bounds, type.dtype):
        return e.value_of(e.pinned(operand), type, bounds, formula)
    if type.dtype == I64:  # A formula holds modulo 2^64, which no proof about indices can tell.
        return e.value_of(e.pinned(operand), type, None, formula)
    return e.wrap(operand, type)


def _storage(type: Type, *bounds: Bounds) -> DType:
    both = union(*bounds)
    return storage_for(type.dtype, both if fits(both, type.dtype) else None)


def _bitwise_bounds(symbol: str, a: Bounds, b: Bounds) -> Bounds:
    if symbol == "&" and max(a[0], b[0]) >= 0:
        return 0, min(bounds[1] for bounds in (a, b) if bounds[0] >= 0)
    top = 1 << max((~end if end < 0 else end).bit_length() for end in (*a, *b))
    return 0 if min(a[0], b[0]) >= 0 else -top, top - 1


def integer_binary(e: Emitter, symbol: str, a: Value, b: Value, type: Type) -> Value:
    if symbol in ("//", "%"):
        return _divide(e, symbol, a, b, type)
    if symbol in ("<<", ">>"):
        return _shift(e, symbol, a, b, type)
    if symbol == "**":
        return _power(e, a, b, type)
    if symbol in "+-" and b.is_constant and not b.type.shape and type.kind == "i":
        if b.constant == 0:
            return e.cast(a, type.dtype, type.is_weak)
        if -(2**7) < b.constant < 0:  # In unsigned storage it would become a huge number.
            symbol, b = "+" if symbol == "-" else "-", e.constant(-b.constant, b.type)
    x, y, p, q = a.bounds, b.bounds, a.formula, b.formula
    if symbol == "+":
        bounds, formula = (x[0] + y[0], x[1] + y[1]), p and q and p + q
    elif symbol == "-":
        bounds, formula = (x[0] - y[1], x[1] - y[0]), p and q and p - q
    elif symbol == "*":
        bounds, formula = product_bounds(x, y), p and q and p * q
    else:
        bounds = _bitwise_bounds(symbol, x, y)
        formula = e.operation(f"({{}} {symbol} {{}})", (a, b), bounds)
    # The low bits of these results depend only on the low bits of the operands.
    storage = _storage(type, bounds)
    result = e.infix(symbol, e.stored_as(a, storage), e.stored_as(b, storage), type.shape)
    return _result(e, result, type, bounds, formula)


def _divide(e: Emitter, symbol: str, a: Value, b: Value, type: Type) -> Value:
    """By zero, NumPy's integers give 0. Python's would raise, and so give what the kernel language does."""
    x, y, shape = a.bounds, b.bounds, type.shape
    is_python = type.is_weak and not shape
    may_be_zero = y[0] <= 0 <= y[1]
    if symbol == "%":
        bounds = min(y[0] + 1, 0), max(y[1] - 1, 0)
        if min(x[0], y[0]) >= 0:
            bounds = 0, min(bounds[1], x[1])
    elif y[0] >= 0:
        bounds = union((x[0] // max(y[0], 1), x[1] // max(y[0], 1)), (0, 0))
    else:
        bounds = -max(map(abs, x)), max(map(abs, x))
    if symbol == "//" and may_be_zero and is_python:
        bounds = union(bounds, (-1, -1))
    storage = _storage(type, x, y, bounds)
    left, right = e.stored_as(a, storage), e.stored_as(b, storage)
    if min(x[0], y[0]) >= 0:
        result = e.infix("/" if symbol == "//" else "%", left, right, shape)
    elif y[0] == y[1] > 0 and y[0].bit_count() == 1 and not b.type.shape:
        count, mask = Literal(y[0].bit_length() - 1, U32), Literal(y[0] - 1, storage)
        result = e.infix(">>", left, count, shape) if symbol == "//" else e.infix("&", left, mask, shape)
    else:
        operands = [e.stored_as(e.broadcast(value, shape), storage) for value in (a, b)]
        result = e.call("floor_divide" if symbol == "//" else "floor_remainder", operands, shape)
    if symbol == "//" and may_be_zero and not is_python:
        is_zero = e.infix("==", right, Literal(0, storage), b.type.shape, BOOL)
        result = e.select(is_zero, Literal(0, storage), result, shape)
    by_zero = -1 if symbol == "//" and is_python else 0
    form = f"({{0}} {symbol} {{1}} if {{1}} else {by_zero})" if may_be_zero else f"({{}} {symbol} {{}})"
    formula = e.operation(form, (a, b), bounds) if fits(bounds, type.dtype) or type.dtype == I64 else None
    return _result(e, result, type, bounds, formula)


def _shift(e: Emitter, symbol: str, a: Value, b: Value, type: Type) -> Value:
    """A count of the width or more, or a negative one, shifts every bit out."""
    x, y, shape = a.bounds, b.bounds, type.shape
    width = 8 * type.dtype.itemsize
    is_in_range = y[0] >= 0 and y[1] < width
    if symbol == ">>":
        bounds = (min(x[0] >> y[0], 0), max(x[1] >> y[0], 0)) if is_in_range else union(x, (0, 0))
    elif is_in_range:
        bounds = product_bounds(x, (1 << y[0], 1 << y[1]))
    else:
        bounds = (-(2**64), 2**64)
    storage = _storage(type, x, bounds) if is_in_range and y[1] < 32 else storage_for(type.dtype)
    left = e.stored_as(e.broadcast(a, shape), storage)
    result = e.infix(symbol, left, e.stored_as(b, U32), shape)
    if not is_in_range:
        wide = U64 if b.storage.itemsize == 8 else U32
        is_small = e.infix("<", e.stored_as(b, wide), Literal(width, wide), b.type.shape, BOOL)
        rest: Operand = Literal(0, storage)
        if symbol == ">>" and x[0] < 0:
            rest = e.infix(">>", left, Literal(8 * storage.itemsize - 1, U32), shape)
        result = e.select(is_small, result, rest, shape)
    formula = None
    if symbol == "<<" and is_in_range and b.is_constant and a.formula and not shape:
        formula = a.formula * Polynomial.of(1 << y[0])
    elif symbol == ">>" and is_in_range:
        formula = e.operation("({} >> {})", (a, b), bounds)
    return _result(e, result, type, bounds, formula)


def _power(e: Emitter, a: Value, b: Value, type: Type) -> Value:
    if b.is_constant and b.bounds[0] < 0:
        e.refuse(TYPE_CONFLICT, "NumPy's integers have no negative powers", "convert the base to a float.")
    if b.is_constant and not b.type.shape:
        result = e.broadcast(e.constant(1, type.shaped(())), type.shape)
        for position, bit in enumerate(f"{b.constant:b}" if b.constant else ""):
            if position > 0:
                result = integer_binary(e, "*", result, result, type)
            if bit == "1":
                result = (
                    integer_binary(e, "*", result, a, type)
                    if position
                    else e.cast(a, type.dtype, type.is_weak)
                )
        return result
    if type.shape:
        pairs = zip(*(e.scalars(e.broadcast(value, type.shape)) for value in (a, b)), strict=True)
        return e.assemble([_power(e, base, power, type.shaped(())) for base, power in pairs], type.shape)
    if b.bounds[0] < 0:
        is_natural = e.infix(">=", b.operand, Literal(0, b.storage), (), BOOL)
        require(e, is_natural, "an integer is raised to a negative power")
    storage = storage_for(type.dtype)
    operands = [e.stored_as(a, storage), e.stored_as(b, U64)]
    return e.wrap(e.apply("integer_power({}, {})", operands, storage, effect=Effect.COSTLY), type)


def integer_unary(e: Emitter, symbol: str, a: Value) -> Value:
    (least, most), type = a.bounds, a.type
    if symbol == "abs":
        if least >= 0:
            return e.cast(a, type.dtype, type.is_weak)
        bounds = 0, max(-least, most)
        result = e.call("abs", [e.stored_as(a, _storage(type, a.bounds, bounds))], type.shape)
        return _result(e, result, type, bounds, None)
    if symbol == "-":
        bounds, formula = (-most, -least), a.formula and -a.formula
    else:
        bounds, formula = (~most, ~least), a.formula and -a.formula - ONE
    result = e.prefix(symbol, e.stored_as(a, _storage(type, bounds)), type.shape)
    return _result(e, result, type, bounds, formula if type.kind == "i" else None)


def _shared_storage(a: Value, b: Value) -> DType | None:
    """One that holds the true values of both, preferably one that either has already."""
    both = union(a.bounds, b.bounds)
    own = [value.storage for value in (a, b) if not value.is_constant and value.storage.itemsize == 4]
    return next((storage for storage in (*own, U32, I32, I64, U64) if fits(both, storage)), None)


def _exactly(e: Emitter, value: Value, storage: DType) -> Operand:
    """A Python constant may be larger than its own type."""
    return Literal(value.constant, storage) if value.is_constant else e.stored_as(value, storage)


def integer_comparison(e: Emitter, symbol: str, a: Value, b: Value, type: Type) -> Value:
    """NumPy compares any two integers by their true values."""
    if a.type.kind == b.type.kind == "b" and symbol in ("==", "!="):
        return e.value_of(e.infix(symbol, a.operand, b.operand, type.shape), type)
    if (storage := _shared_storage(a, b)) is not None:
        result = e.infix(symbol, _exactly(e, a, storage), _exactly(e, b, storage), type.shape, BOOL)
        return e.value_of(result, type, formula=e.operation(f"({{}} {symbol} {{}})", (a, b), (0, 1)))
    if a.bounds[0] >= 0:
        symbol, a, b = _FLIPPED[symbol], b, a
    unsigned = _exactly(e, b, U64) if fits(b.bounds, U64) else e.stored_as(b, U64)
    result = e.infix(symbol, e.stored_as(a, U64), unsigned, type.shape, BOOL)
    is_negative = e.infix("<", a.operand, Literal(0, a.storage), a.type.shape, BOOL)
    return e.value_of(
        e.select(is_negative, Literal(symbol in ("!=", "<", "<="), BOOL), result, type.shape), type
    )


def integer_extreme(e: Emitter, name: str, a: Value, b: Value, type: Type) -> Value:
    """A Python integer that the other type cannot hold still takes part with its true value."""
    function = min if name == "min" else max
    if a.is_constant and b.is_constant and not type.shape:
        return e.cast(e.constant(function(a.constant, b.constant)), type.dtype, type.is_weak)
    storage = _shared_storage(a, b)
    if storage is None:
        a, b, storage = e.cast(a, type.dtype), e.cast(b, type.dtype), storage_for(type.dtype)
    bounds = function(a.bounds[0], b.bounds[0]), function(a.bounds[1], b.bounds[1])
    result = e.call(name, [_exactly(e, a, storage), _exactly(e, b, storage)], type.shape)
    formula = e.operation(name + "({}, {})", (a, b), bounds)
    wide = e.value_of(result, Type(storage, type.shape), bounds, formula)
    if a.type.is_weak or b.type.is_weak:
        e.check_fit(wide, type.dtype)
    return e.cast(wide, type.dtype, type.is_weak)
