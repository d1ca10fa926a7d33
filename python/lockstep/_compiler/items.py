"""What a Python expression stands for while its function is translated."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, NamedTuple, TypeAlias

from .._values import DType
from .dtypes import Bounds, Type, fits
from .ir import Array, Block, IndexSite, Literal, Operand, Variable
from .polynomials import Polynomial
from .positions import Position
from .sources import Definition, SourceFile


@dataclass(eq=False, slots=True)
class Value:
    """A number, a small array or a record that never changes.

    Integers and booleans have `known_bounds`, and a `formula` if they are scalars. An array that was built
    from its rows or elements keeps them as `parts`.
    """

    type: Type
    operand: Operand
    known_bounds: Bounds = (0, 0)
    formula: Polynomial | None = None
    parts: tuple[Value, ...] | None = None

    @property
    def storage(self) -> DType:
        return self.operand.storage

    @property
    def is_constant(self) -> bool:
        return isinstance(self.operand, Literal)

    @property
    def constant(self) -> Any:
        """A Python number or a NumPy array, or None."""
        return self.operand.value if isinstance(self.operand, Literal) else None

    @property
    def bounds(self) -> Bounds:
        """Inside a parallel loop more is known of the unknowns in its bounds."""
        if self.formula is None or self.is_constant:
            return self.known_bounds
        least, most = self.formula.bounds()
        if not fits((least, most), self.type.dtype):
            return self.known_bounds
        least, most = max(least, self.known_bounds[0]), min(most, self.known_bounds[1])
        return (least, most) if least <= most else self.known_bounds


class Index(NamedTuple):
    value: Value
    site: IndexSite


Step: TypeAlias = Index | str


class Region(NamedTuple):
    """Any elements of an array, or those fields of them."""

    array: Array
    fields: tuple[str, ...]


class Change(NamedTuple):
    """A write, through the row or box `by`. `steps` are those into an array in memory."""

    time: int
    at: Position
    by: object
    steps: tuple[Step, ...] = ()


@dataclass(eq=False, slots=True)
class Box:
    """A small array, a record or a `Random` as an object, which can be changed in place.

    It gets a `variable`, declared at `home`, when it is first changed. In Python it may be the same memory as
    any of its `sources`, so it is stale once one of those has changed.
    """

    value: Value
    born: int
    home: Block
    name: str = ""
    sources: frozenset[Box | Region] = frozenset()
    is_callers: bool = False
    variable: Variable | None = None
    last_read: int = 0
    changes: list[Change] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Row:
    """A view that has a name. It is loaded once, at `home`, unless something is written through it."""

    view: View
    born: int
    home: Block
    name: str
    loaded: Value | None = None
    is_written: bool = False


@dataclass(eq=False, slots=True)
class View:
    """A part of an array or of a box, which has not been loaded.

    `outer` indexes the axes of `base`, and `inner` leads on into a record.
    """

    base: Array | Box
    outer: tuple[Index, ...] = ()
    inner: tuple[Step, ...] = ()
    row: Row | None = None

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.outer + self.inner


@dataclass(eq=False, slots=True)
class Selection:
    """What slices with constant bounds choose: views of the elements, in C order."""

    base: View
    shape: tuple[int, ...]
    elements: list[View]


@dataclass(eq=False, slots=True)
class Items:
    """A tuple, a list that is never changed, or an instance of a named tuple or a frozen dataclass."""

    items: tuple[Item, ...]
    kind: type = tuple
    names: tuple[str, ...] = ()


@dataclass(eq=False, slots=True)
class Static:
    """An object that is known when compiling. `path` is Python that finds it again at a later call."""

    value: Any
    path: str | None = None
    is_argument: bool = False


@dataclass(eq=False, slots=True)
class Closure:
    """A `def` or `lambda` inside a kernel."""

    definition: Definition
    frame: Frame
    defaults: dict[str, Item]


@dataclass(eq=False, slots=True)
class Method:
    """A Python function, or the name of a built-in method, with its `self`."""

    function: Item | str
    receiver: Item


@dataclass(eq=False, slots=True)
class Range:
    start: Value
    stop: Value
    step: Value


@dataclass(eq=False, slots=True)
class Space:
    """What `prange` and `grid` give."""

    ranges: tuple[Range, ...]
    is_grid: bool
    is_independent: bool
    workgroup: tuple[int, ...] | None


@dataclass(eq=False, slots=True)
class Text:
    """An f-string: plain text, and values with their conversions and formats."""

    pieces: tuple[str | tuple[Item, str, str], ...]


@dataclass(eq=False, slots=True)
class Unusable:
    """What a name holds if reading it is an error."""

    code: str
    message: str
    fix: str
    note: tuple[Position, str] | None = None


Item: TypeAlias = (
    Value | Box | View | Selection | Items | Static | Closure | Method | Range | Space | Text | Unusable
)
Names: TypeAlias = dict[str, Item]


@dataclass(eq=False, slots=True)
class Edge:
    """A path that reaches a join, with the block in which it assigns the join's variables."""

    names: Names
    block: Block
    time: int
    elsewhere: tuple[tuple[int, float], ...]
    at: Position


@dataclass(eq=False, slots=True)
class Target:
    """Where `break`, `continue` or `return` leads. An `Exit` leads to one that is no real loop's."""

    is_loop: bool = False
    edges: list[Edge] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Frame:
    """One inlined call. With `fixed_position` it is Lockstep's own code, whose errors point to the caller."""

    file: SourceFile
    function: FunctionType
    local_names: frozenset[str]
    live_after: dict[ast.AST, frozenset[str]]
    live_at_head: dict[ast.AST, frozenset[str]]
    returns: Target
    calls: tuple[str, ...] = ()
    parent: Frame | None = None
    fixed_position: Position | None = None
    names: Names = field(default_factory=dict)
    assigned_at: dict[str, Position] = field(default_factory=dict)
    jumps: list[tuple[Target | None, Target]] = field(default_factory=list)  # Of `break` and `continue`.
