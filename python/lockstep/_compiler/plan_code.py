"""A plan's control as the instructions that a bundle keeps. `src/runtime/plan.h` defines them."""

import ast
import enum
from collections.abc import Callable

from . import ir
from .dtypes import I64, LONGEST_AXIS, fits
from .ir import Array, Variable
from .plan import Axis, Branch, Fill, Launch, Number, Repeat, Step
from .polynomials import Extent, Operation, Polynomial, Unknown


class Action(enum.IntEnum):
    CONSTANT = 0
    PARAMETER = 1
    EXTENT = 2
    GET = 3
    SET = 4
    JUMP = 5
    JUMP_IF_ZERO = 6
    REQUIRE = 7
    LAUNCH = 8
    WRAP = 9
    ADD = 10
    MULTIPLY = 11
    FLOOR_DIVIDE = 12
    REMAINDER = 13
    SHIFT_RIGHT = 14
    AND = 15
    OR = 16
    XOR = 17
    MIN = 18
    MAX = 19
    LESS = 20
    EQUAL = 21


_OPERATORS: dict[type, Action] = {
    ast.FloorDiv: Action.FLOOR_DIVIDE,
    ast.Mod: Action.REMAINDER,
    ast.RShift: Action.SHIFT_RIGHT,
    ast.BitAnd: Action.AND,
    ast.BitOr: Action.OR,
    ast.BitXor: Action.XOR,
    ast.And: Action.AND,
    ast.Or: Action.OR,
}
# For each comparison: its action, whether the operands trade places, and whether the outcome is negated.
_COMPARISONS: dict[type, tuple[Action, bool, bool]] = {
    ast.Lt: (Action.LESS, False, False),
    ast.Gt: (Action.LESS, True, False),
    ast.GtE: (Action.LESS, False, True),
    ast.LtE: (Action.LESS, True, True),
    ast.Eq: (Action.EQUAL, False, False),
    ast.NotEq: (Action.EQUAL, False, True),
}


class PlanCode:
    """`places` has each array, scalar and cell among the plan's parameters. `launch` writes a launch or a fill."""

    def __init__(self, places: dict[Array | Variable, int], launch: Callable[[Launch | Fill], None]) -> None:
        self.instructions: list[tuple[int, int]] = []
        self.refusals: list[tuple[str, str]] = []
        self.variables: dict[object, int] = {}
        self._places, self._launch = places, launch
        self._jumps: list[dict[type, list[int]]] = []  # The open ones of each loop, by their statement.

    def emit(self, action: Action, operand: int = 0) -> int:
        self.instructions.append((action, operand))
        return len(self.instructions) - 1

    def constant(self, value: int) -> None:
        if -(2**63) <= value < 2**63:
            self.emit(Action.CONSTANT, value)
            return
        self.constant(value >> 32)
        self._with(Action.MULTIPLY, 2**32)
        self._with(Action.ADD, value % 2**32)

    def extent(self, array: Array, axis: int) -> None:
        if axis >= array.outer_axes or array not in self._places:
            self.constant(array.shape[axis])
            return
        self.constant(axis)
        self.emit(Action.EXTENT, self._places[array])

    def variable(self, variable: Variable) -> None:
        if variable in self._places:
            self.emit(Action.PARAMETER, self._places[variable])
        else:
            self.emit(Action.GET, self._slot(variable))

    def require(self, least: int, most: int, problem: str, fix: str) -> None:
        """Takes the top of the stack."""
        self.emit(Action.SET, self._slot("tested"))
        self.emit(Action.GET, self._slot("tested"))
        self._with(Action.MAX, least)
        self._with(Action.MIN, most)
        self.emit(Action.GET, self._slot("tested"))
        self.emit(Action.EQUAL)
        self.emit(Action.REQUIRE, len(self.refusals))
        self.refusals.append((problem, fix))

    def iterations(self, axis: Axis, line: int) -> None:
        self._number(axis.stop)
        self._number(axis.start)
        self._with(Action.MULTIPLY, -1)
        self.emit(Action.ADD)
        self._with(Action.ADD, axis.step - 1)
        self._with(Action.FLOOR_DIVIDE, axis.step)
        self._with(Action.MAX, 0)
        self.require(0, LONGEST_AXIS, f"the loop in line {line} is too long", "keep each extent below 2^31.")
        self.emit(Action.GET, self._slot("tested"))

    def steps(self, steps: list[Step]) -> None:
        for step in steps:
            if isinstance(step, Launch | Fill):
                self._launch(step)
            elif isinstance(step, Branch):
                self._number(step.condition)
                self._branch(lambda: self.steps(step.then), lambda: self.steps(step.otherwise))  # noqa: B023
            elif isinstance(step, Repeat):
                self._repeat(step)
            elif isinstance(step, ir.Measure):
                self.extent(step.array, 0)
                self.emit(Action.SET, self._slot(step.variable))
            else:
                self._jumps[-1][type(step)].append(self.emit(Action.JUMP))

    def _slot(self, owner: object) -> int:
        return self.variables.setdefault(owner, len(self.variables))

    def _with(self, action: Action, right: int) -> None:
        self.constant(right)
        self.emit(action)

    def _land(self, *jumps: int) -> None:
        for jump in jumps:
            self.instructions[jump] = self.instructions[jump][0], len(self.instructions)

    def _branch(self, then: Callable[[], None], otherwise: Callable[[], None]) -> None:
        to_otherwise = self.emit(Action.JUMP_IF_ZERO)
        then()
        to_end = self.emit(Action.JUMP)
        self._land(to_otherwise)
        otherwise()
        self._land(to_end)

    def _repeat(self, loop: Repeat) -> None:
        jumps: dict[type, list[int]] = {ir.Break: [], ir.Continue: []}
        counter, stop, step = (self._slot(owner) for owner in (loop.counter, (id(loop), 1), (id(loop), 2)))
        for number, slot in zip(loop.range, (counter, stop, step), strict=False):
            self._number(number)
            self.emit(Action.SET, slot)
        head = len(self.instructions)
        if loop.counter:
            # It goes on while the distance to the stop has the sign of the step.
            self.emit(Action.GET, counter)
            self._with(Action.MULTIPLY, -1)
            self.emit(Action.GET, stop)
            self.emit(Action.ADD)
            self.emit(Action.GET, step)
            self._with(Action.MAX, -1)
            self._with(Action.MIN, 1)
            self.emit(Action.MULTIPLY)
            self._with(Action.MAX, 0)
            jumps[ir.Break].append(self.emit(Action.JUMP_IF_ZERO))
        self._jumps.append(jumps)
        self.steps(loop.body)
        self._land(*self._jumps.pop()[ir.Continue])
        if loop.counter:
            self.emit(Action.GET, counter)
            self.emit(Action.GET, step)
            self.emit(Action.ADD)
            self.emit(Action.SET, counter)
        self.emit(Action.JUMP, head)
        self._land(*jumps[ir.Break])

    def _number(self, number: Number) -> None:
        if isinstance(number, Variable):
            self.variable(number)
            return
        self.constant(0)
        for monomial, factor in number.terms.items():
            self.constant(factor)
            for unknown in monomial:
                self._unknown(unknown)
                self.emit(Action.MULTIPLY)
            self.emit(Action.ADD)
        if not (number.lone_unknown or number.constant is not None or fits(number.bounds(), I64)):
            self.emit(Action.WRAP)

    def _unknown(self, unknown: Unknown) -> None:
        origin = unknown.origin
        if isinstance(origin, Extent):
            self.extent(origin.array, origin.axis)
        elif isinstance(origin, Operation):
            self._form(ast.parse(origin.form.format("a", "b"), mode="eval").body, origin.operands)
        else:
            self.variable(origin)

    def _form(self, node: ast.expr, operands: tuple[Polynomial, ...]) -> None:
        def combine(action: Action, parts: list[ast.expr]) -> None:
            for part in parts:
                self._form(part, operands)
            self.emit(action)

        match node:
            case ast.Name(id=name):
                self._number(operands["ab".index(name)])
            case ast.BinOp(left, operator, right):
                combine(_OPERATORS[type(operator)], [left, right])
            case ast.BoolOp(operator, values):
                combine(_OPERATORS[type(operator)], values)
            case ast.Call(ast.Name(id=name), arguments):
                combine(Action[name.upper()], arguments)
            case ast.Compare(left, [operator], [right]):
                action, is_swapped, is_negated = _COMPARISONS[type(operator)]
                combine(action, [right, left] if is_swapped else [left, right])
                if is_negated:
                    self._with(Action.EQUAL, 0)
            case ast.UnaryOp(ast.Not(), operand):
                self._form(operand, operands)
                self._with(Action.EQUAL, 0)
            case ast.IfExp(test, body, otherwise):
                self._form(test, operands)
                self._branch(lambda: self._form(body, operands), lambda: self._form(otherwise, operands))
            case _:
                self.constant(ast.literal_eval(node))
