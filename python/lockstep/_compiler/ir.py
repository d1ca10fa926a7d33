"""The tree of statements between Python and the kernel language.

The translator gives every intermediate result a `Let` of its own, so the order of the statements is Python's
order of evaluation. `tidy` later folds them back into expressions.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from .._values import DType
from .dtypes import MOST_SCALARS, Shape, is_narrow
from .polynomials import Polynomial
from .positions import Position


@dataclass(eq=False, slots=True)
class Variable:
    """A temporary has no `name`. `argument` is the Python expression that gives a scalar parameter."""

    storage: DType
    shape: Shape = ()
    name: str = ""
    is_mutable: bool = False
    argument: str | None = None


@dataclass(eq=False, slots=True)
class Array:
    """An array in memory: an argument, a list, or one that the kernel declares in a `space`.

    `shape` is that of the call that is being compiled. The code relies only on the `pinned` axes.
    """

    name: str
    dtype: DType
    shape: Shape
    argument: str | None = None
    space: str | None = None
    is_list: bool = False
    has_attributes: bool = False
    pinned: set[int] = field(default_factory=set)

    @property
    def outer_axes(self) -> int:
        """The other axes are those of the vectors or matrices that the kernel sees as its elements."""
        axes = len(self.shape)
        if self.is_list:
            return 1
        while (
            axes > 1
            and axes - 1 in self.pinned
            and not self.space
            and not is_narrow(self.dtype)
            and 0 < math.prod(self.shape[axes - 1 :]) <= MOST_SCALARS
        ):
            axes -= 1
        return axes


class Literal(NamedTuple):
    """A number or a NumPy array. A bare one takes its type from the text around it."""

    value: Any
    storage: DType
    is_bare: bool = False


class Effect(enum.IntEnum):
    NONE = 0
    COSTLY = 1  # It has none, but is not worth computing again in each iteration.
    READS = 2  # It reads memory or other lanes, or may fail.
    WRITES = 3


class Precedence(enum.IntEnum):
    OR = 1
    AND = 2
    COMPARISON = 3
    BITS = 4
    SUM = 5
    PRODUCT = 6
    PREFIX = 7
    ATOM = 8


@dataclass(eq=False, slots=True)
class Expression:
    """`form` is text with a `{}` for each operand. With `changes_first`, the first operand is written."""

    form: str
    operands: list[Node]
    at: Position
    precedence: Precedence = Precedence.ATOM
    effect: Effect = Effect.NONE
    changes_first: bool = False


LENGTH = "len({}, {})"
"""The form of an array's extent, which is printed as a number if the axis ends up inside the elements."""


class IndexSite(NamedTuple):
    """What Python would say of a bad index. `subject` is an array, or the shape of a small one."""

    at: Position
    name: str
    subject: Array | Shape
    axis: int
    literal: int | None = None  # One that counts from the end.


@dataclass(eq=False, slots=True)
class Place:
    """A part of `operands[0]`. Each step is a field, or the site of the next of the other operands."""

    operands: list[Node]
    steps: tuple[str | IndexSite, ...]
    at: Position

    @property
    def may_fail(self) -> bool:
        base, *indices = self.operands
        return isinstance(base, Array) or not all(isinstance(index, Literal) for index in indices)


Operand: TypeAlias = Variable | Literal
Node: TypeAlias = Variable | Literal | Array | Expression | Place


@dataclass(eq=False, slots=True)
class Statement:
    at: Position
    operands: list[Node] = field(default_factory=list)
    blocks: list[list[Statement]] = field(default_factory=list)


Block: TypeAlias = list[Statement]


@dataclass(eq=False, slots=True, kw_only=True)
class Let(Statement):
    """Without an operand, the variable starts as zeros. One that `stays` is never folded into its use."""

    variable: Variable
    stays: bool = False


class Assign(Statement):
    """The first half of the operands are the targets, which take the second half all at once."""


class Perform(Statement):
    """Evaluates its operand for the effect."""


@dataclass(eq=False, slots=True, kw_only=True)
class Declare(Statement):
    array: Array


@dataclass(eq=False, slots=True, kw_only=True)
class Measure(Statement):
    """Takes the length that a list has now."""

    variable: Variable
    array: Array


class Group(Statement):
    """A place in a block for statements that are known only later. It is no scope."""


@dataclass(eq=False, slots=True, kw_only=True)
class Control(Statement):
    """`formulas` has the polynomial of each operand, with which the host may be able to compute it."""

    formulas: list[Polynomial | None] = field(default_factory=list)


class If(Control):
    """It has two blocks."""


class Loop(Statement):
    """Repeats its block until a `Break`."""


@dataclass(eq=False, slots=True, kw_only=True)
class For(Control):
    """Its operands are the start, the stop and the step."""

    counter: Variable


@dataclass(eq=False, slots=True, kw_only=True)
class Parallel(Control):
    """Each counter runs from 0. For each, the operands hold the start and the stop of the user's range."""

    counters: list[Variable]
    names: list[str]
    steps: list[int]
    workgroup: Shape | None


class Break(Statement):
    pass


class Continue(Statement):
    pass


@dataclass(eq=False, slots=True, kw_only=True)
class Scope(Statement):
    """An inlined function or an unrolled loop. `simplify` replaces it and its exits with branches."""

    target: object


@dataclass(eq=False, slots=True, kw_only=True)
class Exit(Statement):
    """Leaves the scope with the same target."""

    target: object


def statements_in(block: Block) -> Iterator[Statement]:
    pending = block[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        for inner in reversed(statement.blocks):
            pending += reversed(inner)


def nodes_in(statement: Statement) -> Iterator[Node]:
    """Those of its own operands, and not of its blocks."""
    pending = statement.operands[::-1]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Expression | Place):
            pending += reversed(node.operands)


def root_of(node: Node) -> Node:
    return node.operands[0] if isinstance(node, Place) else node


def written_by(statement: Statement) -> list[Node]:
    """The variables and arrays that it changes, apart from one that it declares."""
    if isinstance(statement, Assign):
        return [root_of(target) for target in statement.operands[: len(statement.operands) // 2]]
    return [
        root_of(node.operands[0])
        for node in statement.operands
        if isinstance(node, Expression) and node.changes_first
    ]


def effect_of(node: Node) -> Effect:
    if isinstance(node, Expression):
        return max(node.effect, *map(effect_of, node.operands), Effect.NONE)
    if isinstance(node, Place):
        return Effect.READS if node.may_fail else effect_of(node.operands[0])
    return Effect.NONE


def flattened(block: Block) -> Block:
    """The same without groups."""
    result: Block = []
    for statement in block:
        statement.blocks = [flattened(inner) for inner in statement.blocks]
        result += statement.blocks[0] if isinstance(statement, Group) else [statement]
    return result
