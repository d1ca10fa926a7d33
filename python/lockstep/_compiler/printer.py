"""Writes a plan's launches in the kernel language, and records where each piece of the text came from."""

import functools
import itertools
import math
import os
import re
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._values import DType
from . import ir, simplify
from .dtypes import F32, RANDOM, U32, Shape, element_name, kind_of, record_layout
from .emitter import type_text
from .ir import Array, Block, IndexSite, Literal, Node, Precedence, Statement, Variable
from .plan import Axis, Launch, Plan
from .polynomials import Extent, Polynomial
from .positions import Position

Origin: TypeAlias = Position | IndexSite
Parameter: TypeAlias = Array | Variable | Axis
"""A variable is a scalar or a cell. An axis stands for its number of iterations."""

KEYWORDS = "break const continue else false fn for if import kernel let return shared true var while"
RESERVED = "inf nan gid lid wid groups lane workgroup threads step"
# These control characters enclose the text that an origin covers, until the lines are complete.
_MARK = re.compile("\x01([0-9]+)\x02|\x03")


class Span(NamedTuple):
    start: int
    end: int
    origin: Origin


class PrintedKernel(NamedTuple):
    """`names` has the user's name for that of each array or cell."""

    name: str
    parameters: list[Parameter]
    names: dict[str, Array | Variable]


class Listing(NamedTuple):
    """`spans` has those of each line, the innermost first."""

    text: str
    kernels: list[PrintedKernel]
    spans: list[list[Span]]


@functools.cache
def _prelude() -> dict[str, str]:
    with open(os.path.join(os.path.dirname(__file__), "prelude.lk"), encoding="utf-8") as file:
        paragraphs = file.read().split("\n\n")
    return {
        found[1]: text.strip()
        for text in paragraphs
        if (found := re.search(r"^fn (\w+)", text, re.MULTILINE))
    }


def _spelled(name: str) -> str:
    if re.fullmatch("[A-Za-z_][A-Za-z_0-9]*", name) and name not in KEYWORDS.split():
        return name
    return (
        "`" + "".join(chr(b) if chr(b).isalnum() and b < 128 else f"\\x{b:02X}" for b in name.encode()) + "`"
    )


def _number_text(value: Any, storage: DType) -> str:
    if storage.kind == "b":
        return "true" if value else "false"
    if storage.kind != "f":
        return str(int(value))
    return str(np.float32(value)) if storage == F32 and math.isfinite(value) else repr(float(value))


class Printer:
    def __init__(self) -> None:
        self.origins: list[Origin] = []
        self.records: dict[DType, tuple[str, str]] = {}
        self.names: dict[object, str] = {}
        self.taken: set[str] = set()
        self.numbers: dict[str, int] = {}
        self.in_memory: dict[Variable, str] = {}

    def marked(self, origin: Origin, text: str) -> str:
        self.origins.append(origin)
        return f"\x01{len(self.origins) - 1}\x02{text}\x03"

    def fresh(self, hint: str) -> str:
        stem = re.sub("[^A-Za-z0-9_]", "_", hint)
        name = stem
        while not name or name in self.taken:
            self.numbers[stem] = self.numbers.get(stem, 0) + 1
            name = f"{stem}_{self.numbers[stem]}" if stem else f"t{self.numbers[stem]}"
        self.taken.add(name)
        return name

    def name(self, owner: Variable | Array) -> str:
        if owner not in self.names:
            self.names[owner] = self.fresh(owner.name)
        return self.names[owner]

    def type(self, dtype: DType, shape: Shape = ()) -> str:
        if kind_of(dtype) != "V":
            return type_text(element_name(dtype), shape)
        if dtype != RANDOM and dtype not in self.records:
            fields = [f"{_spelled(n)}: {self.type(dtype[n].base, dtype[n].shape)}" for n in dtype.names or ()]
            name = f"Record{len(self.records) + 1}"
            self.records[dtype] = name, f"struct {name} {{ {', '.join(fields)} }}"
        return functools.reduce(
            lambda text, size: f"array<{text}, {size}>",
            shape[::-1],
            "Random" if dtype == RANDOM else self.records[dtype][0],
        )

    def element(self, dtype: DType, shape: Shape) -> str:
        return f"{record_layout(dtype) if kind_of(dtype) == 'V' else ''}{self.type(dtype, shape)}"

    def literal(self, literal: Literal) -> tuple[str, Precedence]:
        value, storage, is_bare = literal
        shape = np.shape(value) if isinstance(value, np.ndarray) else ()
        if not shape:
            text = _number_text(value, storage)
            if is_bare or storage.kind == "b":
                return text, Precedence.PREFIX if text[0] == "-" else Precedence.ATOM
            return f"{self.type(storage)}({text})", Precedence.ATOM
        numbers = [_number_text(number, storage) for number in value.flat]
        if len(set(numbers)) == 1 or len(shape) == 1:
            shown = numbers[:1] if len(set(numbers)) == 1 else numbers
            return f"{self.type(storage, shape)}({', '.join(shown)})", Precedence.ATOM
        return f"[{', '.join(self.literal(Literal(row, storage))[0] for row in value)}]", Precedence.ATOM

    def node(self, node: Node, least: int = 0) -> str:
        """In parentheses, if it binds more loosely than `least`."""
        precedence = Precedence.ATOM
        if isinstance(node, Variable) and node in self.in_memory:
            text = f"{self.in_memory[node]}[0]"
        elif isinstance(node, Variable | Array):
            text = self.name(node)
        elif isinstance(node, Literal):
            text, precedence = self.literal(node)
        elif isinstance(node, ir.Place):
            text = self.place(node)
        elif node.form == ir.LENGTH:
            array, axis = node.operands
            assert isinstance(array, Array) and isinstance(axis, Literal)
            text = self.length(Extent(array, axis.value))
            text = text if text.startswith("len") else f"wrapping(u32({text}))"
        else:
            precedence = node.precedence
            text = self.marked(node.at, node.form.format(*self.operands(node)))
        return f"({text})" if precedence < least else text

    def operands(self, node: ir.Expression) -> list[str]:
        precedence = node.precedence
        if precedence == Precedence.ATOM:
            needs = [0] * len(node.operands)
        elif precedence in (Precedence.BITS, Precedence.PREFIX):
            needs = [max(Precedence.PREFIX, precedence + 1)] * len(node.operands)
        else:
            needs = (
                [Precedence.SUM] * 2 if precedence == Precedence.COMPARISON else [precedence, precedence + 1]
            )
        return list(map(self.node, node.operands, needs))

    def place(self, place: ir.Place) -> str:
        text, indices = self.node(place.operands[0], Precedence.ATOM), iter(place.operands[1:])
        for is_field, steps in itertools.groupby(place.steps, lambda step: isinstance(step, str)):
            parts = [
                _spelled(s) if isinstance(s, str) else self.marked(s, self.node(next(indices))) for s in steps
            ]
            text += "." + ".".join(parts) if is_field else f"[{', '.join(parts)}]"
        return self.marked(place.at, text)

    def block(self, block: Block, depth: int) -> list[str]:
        return [line for statement in block for line in self.statement(statement, depth)]

    def line(self, statement: Statement | Launch, depth: int, text: str) -> str:
        return "  " * depth + self.marked(statement.at, text)

    def test(self, condition: Node, is_negated: bool) -> str:
        if is_negated and isinstance(condition, ir.Expression) and condition.form == "!{}":
            return self.node(condition.operands[0])
        return "!" + self.node(condition, Precedence.ATOM) if is_negated else self.node(condition)

    def statement(self, s: Statement, depth: int) -> list[str]:
        if not s.blocks:
            return [self.line(s, depth, self.simple(s) + ";")]
        body, end = s.blocks[0], ["  " * depth + "}"]
        if isinstance(s, ir.If):
            arms = [arm for arm in s.blocks if arm]
            head, body = f"if {self.test(s.operands[0], not s.blocks[0])}", arms[0]
            if len(arms) == 2 and len(arms[1]) == 1 and isinstance(arms[1][0], ir.If):
                first, *rest = self.statement(arms[1][0], depth)
                end = [f"{end[0]} else {first.lstrip(' ')}", *rest]
            elif len(arms) == 2:
                end = [f"{end[0]} else {{", *self.block(arms[1], depth + 1), *end]
        elif isinstance(s, ir.For):
            start, stop, step = (self.node(self.bared(node), Precedence.SUM) for node in s.operands)
            counter = self.name(s.counter) + (
                "" if s.counter.storage == U32 else f": {self.type(s.counter.storage)}"
            )
            head = f"for {counter} in {start}..{stop}" + ("" if step == "1" else f" step {step}")
        elif (
            body
            and isinstance(test := body[0], ir.If)
            and [list(map(type, arm)) for arm in test.blocks] == [[], [ir.Break]]
        ):
            head, body = f"while {self.node(test.operands[0])}", body[1:]
        else:
            head = "while true"
        return [self.line(s, depth, head + " {"), *self.block(body, depth + 1), *end]

    @staticmethod
    def bared(node: Node) -> Node:
        return node._replace(is_bare=True) if isinstance(node, Literal) else node

    def simple(self, s: Statement) -> str:
        operands = [self.node(node) for node in s.operands]
        if isinstance(s, ir.Let):
            name = self.name(s.variable)
            if not operands:
                return f"var {name}: {self.type(s.variable.storage, s.variable.shape)}"
            return f"{'var' if s.variable.is_mutable else 'let'} {name} = {operands[0]}"
        if isinstance(s, ir.Assign):
            half = len(operands) // 2
            sides = (", ".join(side) for side in (operands[:half], operands[half:]))
            return " = ".join(sides if half == 1 else (f"({side})" for side in sides))
        if isinstance(s, ir.Declare):
            array = s.array
            return f"{array.space} {self.name(array)}: {self.type(array.dtype)}{list(array.shape)}"
        return operands[0] if operands else type(s).__name__.lower()

    def extent(self, axis: Axis) -> str | None:
        """The number of iterations, where the kernel can state it."""
        if not (isinstance(axis.start, Polynomial) and isinstance(axis.stop, Polynomial)) or axis.step != 1:
            return None
        length = axis.stop - axis.start
        if length.constant is not None:
            return str(max(length.constant, 0)) if length.constant < 2**31 else None
        origin = length.lone_unknown and length.lone_unknown.origin
        if isinstance(origin, Extent) and origin.array in self.names:
            return self.length(origin)
        return None

    def length(self, extent: Extent) -> str:
        array, axis = extent
        return f"len({self.name(array)}, {axis})" if axis < array.outer_axes else str(array.shape[axis])

    def kernel(self, launch: Launch, name: str) -> tuple[list[str], PrintedKernel]:
        self.names, self.taken, self.numbers = {}, {*KEYWORDS.split(), *RESERVED.split()}, {}
        declared: dict[Any, str] = {}
        names: dict[str, Array | Variable] = {}
        for array in launch.arrays:
            element = self.element(array.dtype, array.shape[array.outer_axes :])
            use = "inout" if array in launch.written else "in"
            declared[array] = f"{self.name(array)}: {use} {element}[{',' * (array.outer_axes - 1)}]"
            names[self.name(array)] = array
        for scalar in launch.scalars:
            declared[scalar] = f"{self.name(scalar)}: {self.type(scalar.storage)}"
        cells = {cell: self.fresh(f"{cell.name or 'value'}_cell") for cell in launch.loads + launch.stores}
        for cell, parameter in cells.items():
            use = "inout" if cell in launch.written or cell in launch.stores else "in"
            declared[cell] = f"{parameter}: {use} {self.element(cell.storage, cell.shape)}[]"
            names[parameter] = cell
        parameters: list[Parameter] = list(declared)
        texts, bounds = list(declared.values()), []
        for axis in launch.axes:
            if (count := self.extent(axis)) is None:
                count = self.fresh(f"{axis.name}_iterations")
                parameters.append(axis)
                texts.append(f"{count}: u32")
            bounds.append(f"{self.name(axis.counter)} < {count}")
        clauses = f"over({', '.join(bounds)})" if bounds else "workgroup(1) threads(1) checked"
        if launch.workgroup:
            clauses = f"workgroup({', '.join(map(str, launch.workgroup[::-1]))}) {clauses}"
        self.in_memory = {
            cell: cells[cell] for cell in launch.loads if launch.axes and cell in launch.written
        }
        loads = [
            f"{'var' if cell in launch.written else 'let'} {self.name(cell)} = {cells[cell]}[0];"
            for cell in launch.loads
            if cell not in self.in_memory
        ]
        # These stand for the stores, so that no stored variable is folded away.
        uses: Block = [ir.Perform(launch.at, [cell, cell]) for cell in launch.stores]
        body = self.block(simplify.folded(launch.body + uses)[: -len(uses) or None], 1)
        stores = [f"{cells[cell]}[0] = {self.name(cell)};" for cell in launch.stores]
        head = f"kernel {name}({', '.join(texts)})"
        lines = [
            f"// Line {launch.at.line}: {ascii(launch.at.text.strip())[1:-1]}",
            *(
                self.line(launch, 0, t)
                for t in ([head, f"    {clauses} {{"] if len(head) > 60 else [f"{head} {clauses} {{"])
            ),
            *(self.line(launch, 1, text) for text in loads),
            *body,
            *(self.line(launch, 1, text) for text in stores),
            "}",
        ]
        names |= {name: owner for owner, name in self.names.items() if isinstance(owner, Array)}
        return lines, PrintedKernel(name, parameters, names)

    def unmarked(self, line: str) -> tuple[str, list[Span]]:
        text, end = "", 0
        spans: list[Span] = []
        open_marks: list[tuple[int, Origin]] = []
        for mark in _MARK.finditer(line):
            text, end = text + line[end : mark.start()], mark.end()
            if mark[1]:
                open_marks.append((len(text) + 1, self.origins[int(mark[1])]))
            else:
                start, origin = open_marks.pop()
                spans.append(Span(start, len(text) + 1, origin))
        return text + line[end:], spans


def print_plan(plan: Plan, name: str) -> Listing:
    printer = Printer()
    stem = re.sub("[^A-Za-z0-9_]", "", name).lstrip("0123456789") or "kernel"
    kernels = [printer.kernel(launch, f"{stem}_{number}") for number, launch in enumerate(plan.launches, 1)]
    code = "\n\n".join("\n".join(lines) for lines, _ in kernels)
    called = set(re.findall(r"([a-z_]\w*)\(", code))
    parts = ['import "std/random";'] if "random_stream" in called else []
    parts += (declaration for _, declaration in printer.records.values())
    parts += (text for function, text in _prelude().items() if function in called)
    lines = [printer.unmarked(line) for line in "\n\n".join([*parts, code]).split("\n")]
    return Listing(
        "\n".join(text for text, _ in lines) + "\n", [k for _, k in kernels], [spans for _, spans in lines]
    )
