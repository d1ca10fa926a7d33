"""Cuts a translated function into launches: one for each parallel loop, and one for the code between two.

A plan is plain data, which needs no Python to run. Its control is integer arithmetic on the arguments, and
values that pass between launches lie in cells, which are buffers of one element. A cheap value that depends
only on the arguments needs no cell: each launch that uses it computes it again.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from . import ir, simplify
from .ir import Array, Assign, Block, Effect, Let, Literal, Node, Statement, Variable
from .items import Item, Items, Value
from .polynomials import Extent, Operation, Polynomial
from .positions import Position
from .translator import Translation

Number: TypeAlias = Polynomial | Variable
"""What the host computes, or reads from a cell."""


class Axis(NamedTuple):
    """One variable of a parallel loop."""

    counter: Variable
    name: str
    start: Number
    stop: Number
    step: int


@dataclass(eq=False)
class Launch:
    """Without axes it runs once. It `loads` cells at its start, and `stores` them at its end."""

    at: Position
    body: Block
    axes: list[Axis] = field(default_factory=list)
    workgroup: tuple[int, ...] | None = None
    arrays: list[Array] = field(default_factory=list)
    scalars: list[Variable] = field(default_factory=list)
    loads: list[Variable] = field(default_factory=list)
    stores: list[Variable] = field(default_factory=list)
    written: set[Array | Variable] = field(default_factory=set)
    appended: set[Array] = field(default_factory=set)


class Fill(NamedTuple):
    cell: Variable
    value: Literal


class Branch(NamedTuple):
    condition: Number
    then: list[Step]
    otherwise: list[Step]


class Repeat(NamedTuple):
    """Without a counter it runs until a `Break`."""

    counter: Variable | None
    range: list[Number]
    body: list[Step]


Step: TypeAlias = Launch | Fill | Branch | Repeat | ir.Measure | ir.Break | ir.Continue


class Plan(NamedTuple):
    """`result` holds constants, and values that lie in cells."""

    steps: list[Step]
    launches: list[Launch]
    cells: list[Variable]
    result: Item


def _variables_in(statements: Iterable[Statement]) -> list[Variable]:
    return list(dict.fromkeys(n for s in statements for n in ir.nodes_in(s) if isinstance(n, Variable)))


def _appended_by(block: Block) -> set[Array]:
    return {
        node.operands[0]
        for statement in ir.statements_in(block)
        for node in statement.operands
        if isinstance(node, ir.Expression)
        and node.form.startswith("append")
        and isinstance(node.operands[0], Array)
    }


def _jumps_out(statement: Statement) -> bool:
    if isinstance(statement, ir.If):
        return any(_jumps_out(inner) for block in statement.blocks for inner in block)
    return isinstance(statement, ir.Break | ir.Continue)


def _needs_host(statement: Statement) -> bool:
    """What is appended shows only after the launch, so code that also uses the list takes several."""
    inner = list(ir.statements_in([statement]))
    if _jumps_out(statement) or any(isinstance(s, ir.Parallel | ir.Measure) for s in inner):
        return True
    appended = _appended_by([statement])
    places = (node for s in inner for node in ir.nodes_in(s) if isinstance(node, ir.Place))
    return bool(appended) and any(
        place.operands[0] in appended for place in places if isinstance(place.operands[0], Array)
    )


def _as_fill(statement: Statement) -> Fill | None:
    operands = [statement.variable, *statement.operands] if isinstance(statement, Let) else statement.operands
    if isinstance(statement, Let | Assign) and len(operands) == 2:
        target, value = operands
        if isinstance(target, Variable) and isinstance(value, Literal):
            return Fill(target, value)
    return None


class _Planner:
    def __init__(self) -> None:
        self.launches: list[Launch] = []
        self.on_host: set[Variable] = set()
        self.invariants: dict[Variable, Let] = {}
        self.cells: dict[Variable, None] = {}

    def _is_known(self, variable: Variable) -> bool:
        return variable.argument is not None or variable in self.on_host or variable in self.invariants

    def _is_invariant(self, statement: Statement) -> bool:
        return (
            isinstance(statement, Let)
            and not statement.variable.is_mutable
            and all(ir.effect_of(node) == Effect.NONE for node in statement.operands)
            and all(map(self._is_known, _variables_in([statement])))
        )

    def _can_compute(self, formula: Polynomial) -> bool:
        return all(
            all(map(self._can_compute, origin.operands))
            if isinstance(origin := unknown.origin, Operation)
            else isinstance(origin, Extent) or origin.argument is not None or origin in self.on_host
            for unknown in formula.unknowns
        )

    def in_cell(self, variable: Variable, at: Position, pending: Block) -> Variable:
        if self._is_known(variable):
            copy = Variable(variable.storage, variable.shape, variable.name or "value", is_mutable=True)
            pending.append(Let(at, [variable], variable=copy))
            variable = copy
        self.cells[variable] = None
        return variable

    def _numbers(self, statement: ir.Control, pending: Block) -> list[Number]:
        numbers: list[Number] = []
        for operand, formula in zip(statement.operands, statement.formulas, strict=True):
            if isinstance(operand, Literal):
                numbers.append(Polynomial.of(int(operand.value)))
            elif formula and self._can_compute(formula):
                numbers.append(formula)
            else:
                assert isinstance(operand, Variable)
                numbers.append(self.in_cell(operand, statement.at, pending))
        return numbers

    def steps(self, block: Block, pending: Block) -> list[Step]:
        """What is serial at the end of the block is left in `pending`."""
        steps: list[Step] = []
        for statement in block:
            if self._is_invariant(statement):
                assert isinstance(statement, Let)
                self.invariants[statement.variable] = statement
            elif _needs_host(statement):
                numbers = self._numbers(statement, pending) if isinstance(statement, ir.Control) else []
                steps += self.flush(pending)
                steps.append(self._host_step(statement, numbers))
            elif _appended_by([statement]):
                steps += self.flush(pending) + self.flush([statement])
            else:
                pending.append(statement)
        return steps

    def _nested(self, block: Block) -> list[Step]:
        pending: Block = []
        return self.steps(block, pending) + self.flush(pending)

    def _host_step(self, statement: Statement, numbers: list[Number]) -> Step:
        if isinstance(statement, ir.Parallel):
            parts = statement.counters, statement.names, numbers[::2], numbers[1::2], statement.steps
            axes = [Axis(*axis) for axis in zip(*parts, strict=True)]
            self.launches.append(Launch(statement.at, statement.blocks[0], axes, statement.workgroup))
            return self.launches[-1]
        if isinstance(statement, ir.If):
            return Branch(numbers[0], self._nested(statement.blocks[0]), self._nested(statement.blocks[1]))
        if isinstance(statement, ir.For):
            self.on_host.add(statement.counter)
            return Repeat(statement.counter, numbers, self._nested(statement.blocks[0]))
        if isinstance(statement, ir.Loop):
            return Repeat(None, [], self._nested(statement.blocks[0]))
        if isinstance(statement, ir.Measure):
            self.on_host.add(statement.variable)
        assert isinstance(statement, ir.Measure | ir.Break | ir.Continue)
        return statement

    def flush(self, pending: Block) -> list[Step]:
        block, pending[:] = pending[:], []
        # A variable that is declared without a value is assigned on every path to its uses.
        needed = [s for s in block if not (isinstance(s, Let) and not s.operands and s.variable.is_mutable)]
        fills = [fill for statement in needed if (fill := _as_fill(statement))]
        if len(fills) < len(needed):
            self.launches.append(Launch(needed[0].at, block))
            return [self.launches[-1]]
        self.cells.update({fill.cell: None for fill in fills})
        return list(fills)

    def find_inputs(self, launch: Launch, arrays: list[Array]) -> None:
        """Puts the invariants that it uses before its body."""
        statements = list(ir.statements_in(launch.body))
        own = {s.variable for s in statements if isinstance(s, Let)} | {axis.counter for axis in launch.axes}
        own |= {s.counter for s in statements if isinstance(s, ir.For)}
        needed = [variable for variable in _variables_in(statements) if variable not in own]
        seen = set(needed)
        for variable in needed:
            if variable in self.invariants:
                more = [other for other in _variables_in([self.invariants[variable]]) if other not in seen]
                seen.update(more)
                needed += more
        prologue: Block = [let for variable, let in self.invariants.items() if variable in seen]
        launch.body = prologue + launch.body
        launch.scalars = [v for v in needed if self._is_known(v) and v not in self.invariants]
        launch.loads = [variable for variable in needed if not self._is_known(variable)]
        self.cells.update(dict.fromkeys(launch.loads))
        nodes = (node for statement in prologue + statements for node in ir.nodes_in(statement))
        used = {node for node in nodes if isinstance(node, Array)}
        launch.arrays = [array for array in arrays if array in used]
        launch.written = {n for s in statements for n in ir.written_by(s) if isinstance(n, Array | Variable)}
        launch.appended = _appended_by(launch.body)

    def find_outputs(self, launch: Launch) -> None:
        if not launch.axes:
            declared = [s.variable for s in launch.body if isinstance(s, Let) and s.variable in self.cells]
            launch.stores = declared + [variable for variable in launch.loads if variable in launch.written]


def _values_in(item: Item) -> list[Value]:
    if isinstance(item, Items):
        return [value for part in item.items for value in _values_in(part)]
    return [item] if isinstance(item, Value) else []


def make_plan(translation: Translation) -> Plan:
    results: list[Node] = [value.operand for value in _values_in(translation.result)]
    body = simplify.without_dead_code(simplify.without_exits(ir.flattened(translation.body)), results)
    planner = _Planner()
    pending: Block = []
    steps = planner.steps(body, pending)

    def in_cells(item: Item) -> Item:
        if isinstance(item, Items):
            return Items(tuple(map(in_cells, item.items)), item.kind, item.names)
        if isinstance(item, Value) and isinstance(item.operand, Variable):
            return Value(item.type, planner.in_cell(item.operand, translation.at, pending))
        return item

    result = in_cells(translation.result)
    steps += planner.flush(pending)
    for launch in planner.launches:
        planner.find_inputs(launch, translation.inputs.arrays)
    for launch in planner.launches:
        planner.find_outputs(launch)
    return Plan(steps, planner.launches, list(planner.cells), result)
