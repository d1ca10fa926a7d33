"""The making of values: constants, operations, conversions and small arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._values import DType, bfloat16
from . import ir
from .context import Access, Context, Message
from .dtypes import (
    BOOL,
    F16,
    F32,
    F64,
    I32,
    I64,
    INT,
    LONGEST_AXIS,
    MOST_SCALARS,
    U32,
    Bounds,
    Shape,
    Type,
    element_name,
    fits,
    is_narrow,
    kind_of,
    limits,
    may_overflow,
    storage_for,
    union,
    wrapped,
)
from .ir import Array, Effect, Literal, Node, Operand, Precedence, Variable
from .items import Value
from .polynomials import Extent, Operation, Polynomial, Unknown
from .positions import TOO_LARGE, TYPE_CONFLICT

_PRECEDENCES = {
    "||": Precedence.OR,
    "&&": Precedence.AND,
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], Precedence.COMPARISON),
    **dict.fromkeys(["&", "|", "^", "<<", ">>"], Precedence.BITS),
    **dict.fromkeys("+-", Precedence.SUM),
    **dict.fromkeys("*/%@", Precedence.PRODUCT),
}


def type_text(element: str, shape: Shape) -> str:
    if len(shape) > 2:
        return f"array<{type_text(element, shape[1:])}, {shape[0]}>"
    return f"{('vec', 'mat')[len(shape) - 1]}<{element}, {', '.join(map(str, shape))}>" if shape else element


def among_peers(*operands: Operand) -> list[Node]:
    """Operands of one type, of which the literals need not name it if another has it."""
    if all(isinstance(operand, Literal) for operand in operands):
        return list(operands)
    return [bare(operand) for operand in operands]


def bare(operand: Operand) -> Operand:
    return Literal(operand.value, operand.storage, True) if isinstance(operand, Literal) else operand


class Emitter(Context):
    def unknown(self, origin: Variable, bounds: Bounds) -> Polynomial:
        return Polynomial.of(Unknown(origin, bounds, self.parallel is not None))

    def operation(self, form: str, operands: Sequence[Value], bounds: Bounds) -> Polynomial | None:
        """The same operation on the same operands gives the same unknown, if no iteration changes them."""
        formulas = tuple(value.formula for value in operands if value.formula is not None)
        if len(formulas) < len(operands) or any(u.is_varying for f in formulas for u in f.unknowns):
            return None
        origin = Operation(form, formulas)
        # Bounds that are found inside a parallel loop may hold only there.
        key = origin if origin in self._unknowns or not self.parallel else (origin, self.parallel)
        return Polynomial.of(self._unknowns.setdefault(key, Unknown(origin, bounds)))

    def value_of(
        self, variable: Variable, type: Type, bounds: Bounds | None = None, formula: Polynomial | None = None
    ) -> Value:
        if not type.is_integral:
            return Value(type, variable)
        bounds = bounds or limits(type.dtype)
        if type.shape:
            return Value(type, variable, bounds)
        is_tracked = formula is not None and formula.is_small
        return Value(type, variable, bounds, formula if is_tracked else self.unknown(variable, bounds))

    def let(self, node: Node | None, storage: DType, shape: Shape = (), stays: bool = False) -> Variable:
        if math.prod(shape) > MOST_SCALARS:
            self.require_small(shape)
        variable = Variable(storage, shape)
        self.emit(ir.Let(self.at, [] if node is None else [node], variable=variable, stays=stays))
        return variable

    def require_small(self, shape: Shape) -> None:
        if not 0 < math.prod(shape) <= MOST_SCALARS:
            self.refuse(
                TOO_LARGE,
                f"an array of the shape {shape} is used as a value, which has 1 to {MOST_SCALARS} elements",
                "write a loop over its elements.",
            )

    def pinned(self, operand: Operand) -> Variable:
        """The kernel language refuses to wrap or divide by zero on literals, but not on a variable."""
        if isinstance(operand, Variable):
            return operand
        return self.let(operand, operand.storage, np.shape(operand.value), stays=True)

    def apply(
        self,
        form: str,
        operands: Sequence[Node],
        storage: DType,
        shape: Shape = (),
        effect: Effect = Effect.NONE,
        precedence: Precedence = Precedence.ATOM,
    ) -> Variable:
        nodes = list(operands)
        if nodes and isinstance(nodes[0], Literal) and all(isinstance(node, Literal) for node in nodes):
            nodes[0] = self.pinned(nodes[0])
        return self.let(ir.Expression(form, nodes, self.at, precedence, effect), storage, shape)

    def infix(
        self, symbol: str, a: Operand, b: Operand, shape: Shape, storage: DType | None = None
    ) -> Variable:
        is_shift = symbol in ("<<", ">>")
        operands = [a, bare(b)] if is_shift else among_peers(a, b)
        storage = a.storage if storage is None else storage
        return self.apply(f"{{}} {symbol} {{}}", operands, storage, shape, precedence=_PRECEDENCES[symbol])

    def prefix(self, symbol: str, a: Operand, shape: Shape) -> Variable:
        return self.apply(symbol + "{}", [a], a.storage, shape, precedence=Precedence.PREFIX)

    def call(
        self, name: str, operands: Sequence[Operand], shape: Shape, effect: Effect = Effect.NONE
    ) -> Variable:
        """A function whose operands and result have one type of element."""
        form = f"{name}({', '.join(['{}'] * len(operands))})"
        return self.apply(form, among_peers(*operands), operands[0].storage, shape, effect)

    def select(self, condition: Operand, a: Operand, b: Operand, shape: Shape) -> Variable:
        return self.apply("select({}, {}, {})", [condition, *among_peers(a, b)], a.storage, shape)

    def constant(self, number: Any, type: Type | None = None) -> Value:
        """Of a Python number, which is weak, or of a NumPy scalar or array."""
        if type is None:
            is_weak = not isinstance(number, np.generic | np.ndarray)
            dtype = I64 if is_weak and not isinstance(number, bool | float) else np.asarray(number).dtype
            type = Type(dtype, np.shape(number) if not is_weak else (), is_weak)
        if type.shape:
            self.require_small(type.shape)
            if not type.is_integral:
                return Value(type, Literal(number, storage_for(type.dtype)))
            bounds = int(number.min()), int(number.max())
            return Value(type, Literal(number, storage_for(type.dtype, bounds)), bounds)
        number = number.item() if isinstance(number, np.generic | np.ndarray) else number
        if not type.is_integral:
            return Value(type, Literal(number, storage_for(type.dtype)))
        bounds = int(number), int(number)
        return Value(
            type, Literal(number, storage_for(type.dtype, bounds)), bounds, Polynomial.of(int(number))
        )

    def extent(self, array: Array, axis: int) -> Value:
        if array.space or (array.is_list and axis > 0):
            return self.constant(array.shape[axis])
        bounds = (0, LONGEST_AXIS)
        if array.is_list and not self.parallel:
            variable = Variable(U32, name=f"{array.name}_length")
            self.emit(ir.Measure(self.at, variable=variable, array=array))
            return self.value_of(variable, INT, bounds)
        if array.is_list and self.parallel:
            self.parallel.accesses.append(Access(array, (), "read", self.at))
        origin = Extent(array, axis)
        variable = self.apply(ir.LENGTH, [array, Literal(axis, U32, True)], U32)
        return Value(
            INT, variable, bounds, Polynomial.of(self._unknowns.setdefault(origin, Unknown(origin, bounds)))
        )

    def stored_as(self, value: Value, storage: DType) -> Operand:
        """An integer that the storage cannot hold wraps."""
        if value.is_constant and value.type.is_integral:
            self._require_fit(value, value.type.dtype)
            if storage.kind in "iu":
                is_array = bool(value.type.shape)
                number = value.constant.astype(storage) if is_array else wrapped(int(value.constant), storage)
                return Literal(number, storage)
        if value.storage == storage:
            return value.operand
        return self.apply(element_name(storage) + "({})", [value.operand], storage, value.type.shape)

    def _require_fit(self, value: Value, dtype: DType) -> None:
        if not fits(value.known_bounds, dtype):
            number = next(end for end in value.known_bounds if not fits((end, end), dtype))
            shown = number if number.bit_length() < 130 else f"of {number.bit_length()} bits"
            self.refuse(
                TYPE_CONFLICT,
                f"the Python integer {shown} is out of bounds for {dtype}",
                "convert the other operand to a type that holds it, such as `np.uint64`.",
            )

    def check_fit(self, value: Value, dtype: DType) -> None:
        """Fails the launch if an integer is outside the type. Only an end that its bounds pass is tested."""
        least, most = limits(dtype)
        if fits(value.bounds, dtype):
            return
        for number in self.scalars(value):
            ends = (">=", least, number.bounds[0] < least), ("<=", most, number.bounds[1] > most)
            tests = [
                self.infix(symbol, number.operand, Literal(end, number.storage), (), BOOL)
                for symbol, end, may_pass in ends
                if may_pass
            ]
            if not tests:
                continue
            test = self.infix("&&", tests[0], tests[1], ()) if len(tests) == 2 else tests[0]
            pieces = "the Python integer ", (INT, "", ""), f" is out of bounds for {dtype}"
            self.messages.append(Message(pieces, is_overflow=True))
            form = f'assert({{}}, "#{len(self.messages) - 1} {{{{}}}}", {{}})'
            call = ir.Expression(form, [test, number.operand], self.at, effect=Effect.WRITES)
            self.emit(ir.Perform(self.at, [call]))

    def wrap(self, operand: Operand, type: Type) -> Value:
        """The low bits of a result, or for a float the nearest value, in a type that may be narrow."""
        if type.kind == "f" and is_narrow(type.dtype):
            name = "to_float16" if type.dtype == F16 else "to_bfloat16"
            wide = Value(Type(F32, type.shape), operand)
            rounded = self.each(wide, lambda x: Value(x.type, self.call(name, [x.operand], ())))
            return Value(type, rounded.operand)
        if is_narrow(type.dtype) and type.kind == "u":
            operand = self.infix("&", operand, Literal(limits(type.dtype)[1], U32), type.shape)
        elif is_narrow(type.dtype):
            spare = Literal(32 - 8 * type.dtype.itemsize, U32)
            operand = self.infix(">>", self.infix("<<", operand, spare, type.shape), spare, type.shape)
        return self.value_of(self.pinned(operand), type)

    def cast(self, value: Value, dtype: DType, is_weak: bool = False) -> Value:
        """As `astype`, but a Python integer must fit.

        The result is always a new object, and so never counts as a loop's variable.
        """
        source, type = value.type, Type(dtype, value.type.shape, is_weak)
        if "V" in (source.kind, type.kind):
            if source.kind != type.kind or source.dtype.descr != dtype.descr:
                self.refuse(
                    TYPE_CONFLICT, f"a {source} cannot become a {type}", "copy each field by its name."
                )
            return Value(type, value.operand)
        if value.is_constant and (folded := self._cast_constant(value, type)):
            return folded
        if source.dtype == dtype:
            return Value(type, value.operand, value.known_bounds, value.formula)
        if type.kind == "b":
            zero = Literal(0, value.storage)
            return self.value_of(self.infix("!=", value.operand, zero, type.shape, BOOL), type)
        if type.kind == "f":
            return self._to_float(value, type)
        if source.is_integral and fits(value.bounds, dtype):
            is_kept = dtype.itemsize == 8 and value.storage.itemsize == 4
            operand = value.operand if is_kept else self.stored_as(value, storage_for(dtype, value.bounds))
            return Value(type, operand, value.bounds, value.formula)
        if may_overflow(source, value.bounds, dtype):
            self.check_fit(value, dtype)
        storage = I32 if is_narrow(dtype) and source.kind == "f" else storage_for(dtype)
        converted = Value(Type(storage, type.shape), self.stored_as(value, storage))
        return self.wrap(self.stored_as(converted, storage_for(dtype)), type)

    def _cast_constant(self, value: Value, type: Type) -> Value | None:
        number = value.constant
        if type.dtype == bfloat16:
            return None
        if type.kind in "iu" and value.type.is_integral and value.type.is_weak:
            if type == value.type:
                return self.constant(number, type)
            self._require_fit(value, type.dtype)
        elif type.kind in "iu" and value.type.kind == "f":
            ends = float(np.min(number)), float(np.max(number))
            if not (all(map(math.isfinite, ends)) and fits((int(ends[0]), int(ends[1])), type.dtype)):
                return None
        if value.type == INT and type.kind == "f":
            if abs(number) >= 2**1023:
                self._require_fit(value, I64)
            number = float(number)
        if value.type == INT and type.kind == "b":
            number = number != 0
        with np.errstate(all="ignore"):
            source = None if value.type == INT else value.type.dtype
            return self.constant(np.asarray(number, source).astype(type.dtype), type)

    def _to_float(self, value: Value, type: Type) -> Value:
        if value.type.is_integral and type.dtype != F64:
            # NumPy takes a Python integer through float64.
            is_inexact = max(map(abs, value.bounds)) > 2**53
            if value.type.is_weak and is_inexact and not type.shape:
                value = self.cast(value, F64)
        if type.dtype == F16 and value.storage == F64:
            if type.shape:
                return self.each(value, lambda x: self.cast(x, F16))
            return self.wrap(self.apply("to_odd_float32({})", [value.operand], F32), type)
        return self.wrap(self.stored_as(value, storage_for(type.dtype)), type)

    def element(self, value: Value, index: int) -> Value:
        type = value.type.shaped(value.type.shape[1:])
        if value.is_constant:
            return self.constant(value.constant[index], type)
        if value.parts:
            part = value.parts[index]
            return Value(type, part.operand, part.known_bounds, part.formula, part.parts)
        site = ir.IndexSite(self.at, "", value.type.shape, 0)
        place = ir.Place([value.operand, Literal(index, U32, True)], (site,), self.at)
        return self.value_of(self.let(place, value.storage, type.shape), type, value.known_bounds)

    def elements(self, value: Value) -> list[Value]:
        return [self.element(value, index) for index in range(value.type.shape[0])]

    def scalars(self, value: Value) -> list[Value]:
        return [x for row in self.elements(value) for x in self.scalars(row)] if value.type.shape else [value]

    def stack(self, parts: Sequence[Value]) -> Value:
        """An array of values of one type."""
        type = parts[0].type.shaped((len(parts), *parts[0].type.shape))
        self.require_small(type.shape)
        bounds = union(*(part.bounds for part in parts))
        storage = storage_for(type.dtype, bounds)
        operands = [self.stored_as(part, storage) for part in parts]
        if all(part.is_constant for part in parts):
            dtype = F32 if type.dtype == bfloat16 else type.dtype
            return self.constant(np.array([part.constant for part in parts], dtype), type)
        nodes = list(operands) if len(type.shape) > 1 else among_peers(*operands)
        variable = self.apply(f"[{', '.join(['{}'] * len(parts))}]", nodes, storage, type.shape)
        return Value(type, variable, bounds, parts=tuple(parts))

    def assemble(self, scalars: Sequence[Value], shape: Shape) -> Value:
        if not shape:
            return scalars[0]
        self.require_small(shape)
        size = len(scalars) // shape[0]
        return self.stack(
            [self.assemble(scalars[k * size : (k + 1) * size], shape[1:]) for k in range(shape[0])]
        )

    def each(self, value: Value, function: Callable[[Value], Value]) -> Value:
        return self.assemble([function(x) for x in self.scalars(value)], value.type.shape)

    def broadcast(self, value: Value, shape: Shape) -> Value:
        own = value.type.shape
        if own == shape:
            return value
        if self.common_shape([own, shape]) != shape:
            self.refuse(TYPE_CONFLICT, f"the shape {own} does not fit into {shape}", "give both one shape.")
        self.require_small(shape)
        if value.is_constant:
            self.stored_as(value, value.storage)
            dtype = F32 if value.type.dtype == bfloat16 else value.type.dtype
            return self.constant(
                np.broadcast_to(np.asarray(value.constant, dtype), shape), value.type.shaped(shape)
            )
        if not own and kind_of(value.storage) != "V":
            form = type_text(element_name(value.storage), shape) + "({})"
            return Value(
                value.type.shaped(shape),
                self.apply(form, [value.operand], value.storage, shape),
                value.bounds,
            )
        rows = self.elements(value) if len(own) == len(shape) else [value]
        return self.stack([self.broadcast(row, shape[1:]) for row in rows] * (shape[0] // len(rows)))

    def common_shape(self, shapes: Sequence[Shape]) -> Shape:
        if not any(shapes):
            return ()
        try:
            return np.broadcast_shapes(*shapes)
        except ValueError:
            self.refuse(
                TYPE_CONFLICT,
                f"the shapes {' and '.join(map(str, shapes))} cannot be broadcast together",
                "give the operands one shape.",
            )
