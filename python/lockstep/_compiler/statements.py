"""Assignments, branches, jumps and the inlining of calls."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .._values import DType
from . import aliases, arithmetic, ir, joins, memory, printing, views
from .dtypes import I64, U32, Type
from .elementwise import Elementwise
from .expressions import SYMBOLS
from .ir import Array, Block, Variable
from .items import Box, Edge, Frame, Item, Items, Names, Selection, Static, Target, Value, View
from .positions import RACE, TYPE_CONFLICT, Position

_EXTREMES: list[tuple[object, str]] = [(min, "min"), (max, "max"), (np.minimum, "min"), (np.maximum, "max")]
_LOGICAL = {"|": "max", "&": "min"}


@dataclass
class Total:
    """A variable from outside a parallel loop, into which its iterations accumulate."""

    type: Type
    variable: Variable | None = None
    first: tuple[str, Position] | None = None

    @property
    def dtype(self) -> DType:
        """The kernel language accumulates no booleans, so a flag is 0 or 1."""
        return U32 if self.type.kind == "b" else self.type.dtype


@dataclass
class Outer:
    """The names that a frame had when its parallel loop began."""

    frame: Frame
    names: frozenset[str]
    totals: dict[str, Total]


class Statements(Elementwise):
    outer: Outer | None = None

    def run(self, block: Sequence[ast.stmt]) -> bool:
        """Whether the end of the block can be reached."""
        for node in block:
            with self.standing_at(node):
                visit: Callable[[ast.stmt], bool | None] = getattr(
                    self, f"_{type(node).__name__}", self.unsupported
                )
                if visit(node) is False:
                    return False
        return True

    def subjects(self, live: frozenset[str]) -> dict[str, joins.Subject]:
        return {name: joins.Subject(f"`{name}`", self.frame.assigned_at.get(name, self.at)) for name in live}

    def _Pass(self, node: ast.Pass) -> None:
        pass

    def _Expr(self, node: ast.Expr) -> None:
        if not isinstance(node.value, ast.Constant):
            self.evaluate(node.value)

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            self.unsupported(node)
        self._name(node.name, self.closure(node))

    def _Assert(self, node: ast.Assert) -> None:
        condition = self.condition(node.test)
        if condition.is_constant and condition.constant:
            return
        if condition.is_constant and self.frame.fixed_position and isinstance(node.msg, ast.Constant):
            self.refuse(
                TYPE_CONFLICT, str(node.msg.value), "give it that."
            )  # Lockstep's own code tests a shape.
        with self.writing([]) as block:
            message = [self.evaluate(node.msg)] if node.msg else []
            printing.fail(self, f"the assertion `{ast.unparse(node.test)}` failed", message)
        self.emit(ir.If(self.at, [condition.operand], [[], block], formulas=[None]))

    def _outer_here(self) -> Outer | None:
        return self.outer if self.outer and self.outer.frame is self.frame else None

    def _name(self, name: str, item: Item, is_private: bool = False) -> None:
        if not is_private and (outer := self._outer_here()) and name in outer.names:
            assert self.parallel
            total = outer.totals.get(name)
            old = total.type if total else getattr(self.frame.names.get(name), "type", None)
            forms = ("|= c", "&= c") if old and old.kind == "b" else ("+= v", f"= max({name}, v)")
            self.refuse(
                RACE,
                f"a parallel loop assigns `{name}`, which is a variable from outside it",
                f"give it another name, or accumulate with `{name} {forms[0]}` or `{name} {forms[1]}`.",
                (self.frame.assigned_at[name], "it gets its value here")
                if name in self.frame.assigned_at
                else None,
            )
        if isinstance(item, Box) and item.name and item.name != name:
            item = aliases.new_box(self, memory.load(self, item), aliases.sources_of(item))
        self.frame.names[name] = memory.bind(self, item, name)
        self.frame.assigned_at[name] = self.at

    def assign(self, target: ast.expr, item: Item, is_private: bool = False) -> None:
        with self.standing_at(target):
            if isinstance(target, ast.Name):
                self._name(target.id, item, is_private)
            elif isinstance(target, ast.Tuple | ast.List):
                parts = self._unpacked(target, item)
                for inner, part in zip(target.elts, parts, strict=True):
                    self.assign(inner.value if isinstance(inner, ast.Starred) else inner, part, is_private)
            else:
                self._store(self._place(target), item)

    def _store(self, place: View | Selection, item: Item) -> None:
        """Outside a parallel loop, a whole array takes a number or another array in a loop of its own."""
        if isinstance(place, View) and views.is_whole_array(place) and not self.parallel:
            is_array = isinstance(item, View) and views.is_whole_array(item)
            ranks = [len(views.layout_of(view)[1]) for view in (place, item) if isinstance(view, View)]
            if (is_array and ranks[0] == ranks[1]) or (isinstance(item, Value) and not item.type.shape):
                self.assign_each(
                    place, [item] if is_array else [], lambda *found: found[0] if found else item
                )
                return
        memory.store(self, place, item)

    def _unpacked(self, target: ast.Tuple | ast.List, item: Item) -> Sequence[Item]:
        parts, count = memory.parts_of(self, item), len(target.elts)
        star = next((k for k, inner in enumerate(target.elts) if isinstance(inner, ast.Starred)), None)
        if star is not None and len(parts) >= count - 1:
            end = len(parts) - (count - 1 - star)
            return [*parts[:star], Items(tuple(parts[star:end]), list), *parts[end:]]
        if len(parts) != count:
            self.refuse(
                TYPE_CONFLICT, f"{len(parts)} values are unpacked into {count}", "give a name for each."
            )
        return parts

    def _place(self, target: ast.expr) -> View | Selection:
        if isinstance(target, ast.Subscript):
            return self.part(target)
        if isinstance(target, ast.Attribute):
            owner = self.evaluate(target.value)
            if isinstance(owner, View) and isinstance(owner.base, Array) and owner.base.has_attributes:
                return views.field_of(self, owner, target.attr)
        self.unsupported(target)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def extreme_update(self, node: ast.AST) -> tuple[ast.expr, ast.expr, ast.expr] | None:
        """The target, the function and the other operand of `x = f(x, other)`."""
        if not (isinstance(node, ast.Assign) and len(node.targets) == 1 and isinstance(node.value, ast.Call)):
            return None
        call = node.value
        name = call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")
        if len(call.args) != 2 or call.keywords or name not in ("min", "max", "minimum", "maximum"):
            return None
        spelling = ast.unparse(node.targets[0])
        others = [argument for argument in call.args if ast.unparse(argument) != spelling]
        has_call = any(isinstance(inner, ast.Call) for inner in ast.walk(node.targets[0]))
        return (node.targets[0], call.func, others[0]) if len(others) == 1 and not has_call else None

    def _Assign(self, node: ast.Assign) -> None:
        update = self.extreme_update(node) if self.parallel else None
        function = self.evaluate(update[1]) if update else None
        symbol = next((s for f, s in _EXTREMES if isinstance(function, Static) and function.value is f), None)
        if update and symbol:
            target, _, other = update
            if isinstance(target, ast.Name) and self._accumulate_total(target.id, symbol, other):
                return
            if isinstance(target, ast.Subscript):
                place = self.part(target)
                if memory.accumulates(self, place):
                    memory.accumulate(self, place, symbol, self.evaluate(other))
                else:
                    memory.store(self, place, self.evaluate(node.value), "update")
                return
        if len(node.targets) == 1 and self.assigns_elementwise(node.targets[0], node.value):
            return
        item = self.evaluate(node.value)
        if len(node.targets) > 1:
            item = memory.bind(self, item)
        for target in node.targets:
            self.assign(target, item)

    def _accumulate_total(self, name: str, symbol: str, node: ast.expr) -> bool:
        outer = self._outer_here()
        total = outer and outer.totals.get(name)
        is_logical = total and total.type.kind == "b" and symbol in _LOGICAL
        if not total or not (is_logical or symbol in memory.ACCUMULATIONS):
            return False
        assert self.parallel and total.variable
        addend = self.value(node)
        if is_logical:
            if addend.type.kind != "b":
                message = f"the flag `{name}` is combined with {addend.type}"
                self.refuse(TYPE_CONFLICT, message, "give it a condition, as in `x != 0`.")
            symbol = _LOGICAL[symbol]
        if symbol in "+-":
            dtype = arithmetic.resolve(self, np.add, (Value(total.type, total.variable), addend), symbol)[2]
            is_weak = total.type.is_weak and addend.type.is_weak
            result = Type(np.promote_types(dtype, I64) if is_weak else dtype, (), is_weak)
        else:
            result = addend.type
        shape = self.common_shape([total.type.shape, addend.type.shape])
        subject = joins.Subject(f"`{name}`", self.at)
        old, new = (joins.Slot(type, None, frozenset()) for type in (total.type, result.shaped(shape)))
        form = joins.merged(self, old, new, subject)
        assert isinstance(form, joins.Slot)
        if form.type != total.type:
            total.type = form.type
            self.retry_loops_since(self.parallel.born - 1)
        # The least or the greatest of narrow values is the same in 32 bits.
        if symbol in "+-" or total.type.kind == "V":
            memory.require_accumulable(self, total.type, addend.type)
        kind = memory.ACCUMULATIONS[symbol]
        total.first = total.first or (kind, self.at)
        if total.first[0] != kind:
            self.refuse(
                RACE,
                f"a parallel loop accumulates into `{name}` in two ways, whose order would matter",
                "use a variable for each.",
                (total.first[1], "the other way"),
            )
        memory.accumulation(
            self, symbol, total.variable, self.broadcast(self.cast(addend, total.dtype), shape)
        )
        return True

    def _AugAssign(self, node: ast.AugAssign) -> None:
        symbol, target = SYMBOLS[type(node.op)], node.target
        place: View | Selection
        if isinstance(target, ast.Name):
            if self._accumulate_total(target.id, symbol, node.value):
                return
            if (outer := self._outer_here()) and target.id in outer.totals:
                self._name(target.id, Static(None))
            old = self.evaluate(ast.copy_location(ast.Name(target.id, ast.Load()), target))
            if not changes_in_place(old):
                self._name(target.id, self.operate(symbol, old, self.evaluate(node.value)))
                return
            place = memory.as_view(self, old)
        elif isinstance(target, ast.Attribute) and isinstance(
            owner := self.evaluate(target.value), Static | Items
        ):
            member = self.evaluate(target)
            if not changes_in_place(member) or isinstance(owner, Items):
                self.unsupported(target)
            place = memory.as_view(self, member)
        else:
            place = self._place(target)
        self._update(place, symbol, node.value)

    def _update(self, place: View | Selection, symbol: str, node: ast.expr) -> None:
        if symbol in ("+", "-") and memory.accumulates(self, place):
            memory.accumulate(self, place, symbol, self.evaluate(node))
            return
        if self.updates_elementwise(place, symbol, node):
            return
        base = place.base.base if isinstance(place, Selection) else place.base
        if isinstance(base, Box):
            aliases.prepare_change(self, base)
        old = memory.settled(self, place)
        new = self.updated(old, symbol, self.evaluate(node))
        memory.store(self, place, new, "update" if symbol in ("+", "-") else "write")

    def _If(self, node: ast.If) -> bool:
        condition = self.condition(node.test)
        if condition.is_constant:
            return self.run(node.body if condition.constant else node.orelse)
        entry = joins.edge_here(self, self.frame.names)
        blocks: list[Block] = [[], []]
        edges: dict[int, Edge] = {}
        times = []
        for arm, body in enumerate((node.body, node.orelse)):
            self.frame.names, start = dict(entry.names), self.tick()
            with self.writing(blocks[arm]):
                if self.run(body):
                    edges[arm] = joins.edge_here(self, self.frame.names)
            times.append((start, self.tick()))
            self.elsewhere += (times[-1],)
        # The changes in an arm that jumps away stay out of sight until the end of the loop or the call.
        self.elsewhere = tuple(span for span in self.elsewhere if span not in [times[arm] for arm in edges])
        self.emit(ir.If(self.at, [condition.operand], blocks, formulas=[condition.formula]))
        if len(edges) == 1:  # The arm that goes on moves behind the `if`, where its values stay in scope.
            ((arm, edge),) = edges.items()
            self.block += blocks[arm]
            blocks[arm] = []
            self.frame.names = edge.names
        elif edges:
            live = self.subjects(self.frame.live_after[node])
            self.frame.names = joins.join(self, list(edges.values()), entry, live, entry.block)
        return bool(edges)

    def jump(self, target: Target, names: Names, statement: type[ir.Statement] = ir.Break) -> bool:
        target.edges.append(joins.edge_here(self, names))
        self.emit(statement(self.at) if target.is_loop else ir.Exit(self.at, target=target))
        return False

    def _Break(self, node: ast.Break) -> bool:
        target = self.frame.jumps[-1][0]
        if target is None:
            self.refuse(
                RACE, "`break` leaves a parallel loop", "write `continue`, or make the loop a `range`."
            )
        return self.jump(target, self.frame.names)

    def _Continue(self, node: ast.Continue) -> bool:
        return self.jump(self.frame.jumps[-1][1], self.frame.names, ir.Continue)

    def _Return(self, node: ast.Return) -> bool:
        if self._outer_here():
            self.refuse(
                RACE,
                "`return` leaves a parallel loop",
                "write `continue`. To find the first index, accumulate `first = min(first, i)`.",
            )
        return self.jump(self.frame.returns, {"": self.evaluate(node.value) if node.value else Static(None)})

    def scope(
        self,
        target: Target,
        names: Names,
        subjects: Callable[[], dict[str, joins.Subject]],
        body: Callable[[], object],
    ) -> Names | None:
        """Runs a body that ends only by jumps to the target, or by others. Gives the names that reach it."""
        entry = joins.edge_here(self, names)
        with self.writing([]) as block:
            body()
        self.elsewhere = entry.elsewhere
        last = block[-1] if block else None
        if not target.edges or (
            len(target.edges) == 1 and isinstance(last, ir.Exit) and last.target is target
        ):
            self.block += block[:-1] if target.edges else block
            return target.edges[0].names if target.edges else None
        self.emit(ir.Scope(self.at, blocks=[block], target=target))
        return joins.join(self, target.edges, entry, subjects(), entry.block)


def changes_in_place(item: Item) -> bool:
    """Under `+=`. An array of Python numbers is replaced, as one such number is."""
    return isinstance(item, View) or (isinstance(item, Box) and not item.value.type.is_weak)
