"""Serial and unrolled loops.

The type of a variable at the head of a loop depends on the body, which depends on that type. So the body is
translated with a guess, and again with a wider one until the two agree.
"""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

from . import aliases, arithmetic, ir, joins, memory, views
from .context import Attempt, Retry
from .dtypes import I32, I64, INT, fits, limits, storage_for, union
from .ir import Variable
from .items import Box, Edge, Item, Items, Names, Range, Static, Target, Unusable, Value, View
from .joins import Bundle, Form, Kept, Slot
from .liveness import assigned_in, is_endless, summary_of
from .polynomials import ONE, Polynomial, Unknown
from .positions import TOO_LARGE
from .statements import Statements, changes_in_place

_MOST_COPIES = 4096

Head: TypeAlias = Callable[[], Value | None]
"""Starts an iteration, and gives the condition on which it runs, if it has one."""


def _with_slots(form: Form, change: Callable[[Slot], Slot]) -> Form:
    if isinstance(form, Bundle):
        return form._replace(forms=tuple(_with_slots(part, change) for part in form.forms))
    return change(form) if isinstance(form, Slot) else form


def _widened(slot: Slot, is_counted: bool) -> Slot:
    """Bounds have two steps, so that the guesses end soon: 32 bits, and then all of the type's."""
    if slot.bounds is None:
        return slot
    is_short = slot.type.dtype == I64 and not is_counted and fits(slot.bounds, I32)
    return slot._replace(bounds=limits(I32 if is_short else slot.type.dtype))


def _upper_limits(loop: ast.AST) -> Iterator[tuple[str, bool, ast.expr]]:
    """Each `name < limit` or `name <= limit` that a `while` asks for, with a plain limit.

    The second item says whether the two may be equal.
    """
    test = loop.test if isinstance(loop, ast.While) else None
    for part in test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]:
        if isinstance(part, ast.Compare) and isinstance(part.left, ast.Name):
            limit, operator = part.comparators[0], part.ops[0]
            is_plain = isinstance(limit, ast.Constant | ast.Name) or re.fullmatch(
                r"len\(\w+\)", ast.unparse(limit)
            )
            if is_plain and isinstance(operator, ast.Lt | ast.LtE):
                yield part.left.id, isinstance(operator, ast.LtE), limit


class Loops(Statements):
    _copies = 1
    _next_item: Callable[[], None] | None = (
        None  # Names what a cursor has found, once that is known to exist.
    )

    @contextmanager
    def attempting(self, attempt: Attempt) -> Iterator[None]:
        """A `Retry` of this attempt ends it quietly, and takes back its jumps out of the loop."""
        frame, first_use, elsewhere = self.frame, len(self.uses), self.elsewhere
        targets = [frame.returns, *(target for pair in frame.jumps for target in pair if target)]
        counts, depth = [len(target.edges) for target in targets], len(frame.jumps)
        self.attempts.append(attempt)
        try:
            yield
            self.elsewhere = elsewhere
            aliases.recheck_uses(self, first_use, attempt.born)
            self._after_whole_body(frame.returns.edges[counts[0] :])
        except Retry as retry:
            if retry.attempt is not attempt:
                raise
            for target, count in zip(targets, counts, strict=True):
                del target.edges[count:]
        finally:
            self.attempts.pop()
            self.elsewhere = elsewhere
            del frame.jumps[depth:]

    def _after_whole_body(self, edges: list[Edge]) -> None:
        """A jump out of a loop may come after any change in it, by an earlier iteration."""
        for edge in edges:
            edge.time, edge.elsewhere = self.tick(), self.elsewhere

    def _While(self, node: ast.While) -> bool:
        if node.orelse:
            self.unsupported(node)
        return self._serial_loop(
            node, ir.Loop(self.at), lambda: None if is_endless(node) else self.condition(node.test)
        )

    def loop_over(self, node: ast.For, item: Item) -> bool:
        if isinstance(item, Range):
            return self._counted_loop(node, item, lambda counter: counter)
        if isinstance(item, Items) and (advance := getattr(item.kind, "_advance", None)):
            return self._serial_loop(node, ir.Loop(self.at), partial(self._advance, node, advance, item))
        if isinstance(item, View) and (axes := views.layout_of(item)[1]) and axes[0].array:
            whole = Range(self.constant(0), views.length_of(self, axes[0]), self.constant(1))
            return self._counted_loop(
                node, whole, lambda k: memory.settled(self, views.indexed(self, item, k))
            )
        if memory.is_array(item) and views.layout_of(view := memory.as_view(self, item))[1]:
            rows = views.rows_of(self, view)
            return self._unrolled_loop(node, [partial(memory.settled, self, row) for row in rows])
        return self._unrolled_loop(node, [lambda part=part: part for part in memory.parts_of(self, item)])

    def _advance(self, node: ast.For, advance: object, cursor: Items) -> Value:
        """A cursor of Lockstep's own gives its next index, or a negative number at its end."""
        index = memory.load(self, self.invoke(Static(advance), [cursor], {}))
        self._next_item = lambda: self.assign(node.target, index)
        return arithmetic.compare(self, ">=", index, self.constant(0))

    def _counted_loop(self, node: ast.For, range: Range, item_at: Callable[[Value], Item]) -> bool:
        start, stop, step = range.start, range.stop, range.step
        storage = storage_for(I64, union(start.bounds, stop.bounds, step.bounds))
        counter = Variable(storage, name=node.target.id if isinstance(node.target, ast.Name) else "")
        assert start.formula and stop.formula
        bounds, span = union(start.bounds, stop.bounds), None
        if step.bounds[0] > 0:
            bounds = start.bounds[0], max(stop.bounds[1] - 1, start.bounds[0])
            span = start.formula, stop.formula - ONE
        elif step.bounds[1] < 0:
            bounds = min(stop.bounds[0] + 1, start.bounds[1]), start.bounds[1]
            span = stop.formula + ONE, start.formula
        value = Value(
            INT, counter, bounds, Polynomial.of(Unknown(counter, bounds, self.parallel is not None, span))
        )
        ends = [start, stop, step]
        operands: list[ir.Node] = [self.stored_as(end, storage) for end in ends]
        loop = ir.For(self.at, operands, counter=counter, formulas=[end.formula for end in ends])
        return self._serial_loop(node, loop, lambda: self.assign(node.target, item_at(value)))

    def _first_guess(self, node: ast.For | ast.While) -> tuple[Names, dict[str, Form]]:
        """The names that the loop leaves alone or does not need, and the forms of those that it carries."""
        roots = [*node.body, *([node.target] if isinstance(node, ast.For) else [])]
        _, replaced, updated, _ = summary_of(*roots)
        limited = {name for name, _, _ in _upper_limits(node)}
        names, forms = dict(self.frame.names), {}
        for name in sorted(updated | replaced):
            item = names.get(name)
            if (self.outer and self.outer.frame is self.frame and name in self.outer.names) or isinstance(
                item, Unusable
            ):
                continue
            if item and name not in replaced and changes_in_place(item):
                continue
            if item is None or name not in self.frame.live_at_head[node]:
                names[name] = joins.unassigned(name)
            else:
                forms[name] = _with_slots(
                    joins.opened(self, Kept(item)), partial(_widened, is_counted=name in updated - limited)
                )
        return names, forms

    def _next_guess(
        self, forms: dict[str, Form], edges: dict[Edge, list[str]], born: int, shared: Box
    ) -> dict[str, Form]:
        """Small arrays that two carried names may share get `shared` as a source, to stand for them all."""
        subjects, wider = self.subjects(frozenset(forms)), dict(forms)
        for edge, names in edges.items():
            found = {name: joins.opened(self, Kept(edge.names[name])) for name in names}
            boxes = [
                s
                for f in found.values()
                for slot in joins.slots_in(f)
                for s in slot.sources
                if isinstance(s, Box)
            ]
            repeated = {box for box in boxes if box.born > born and boxes.count(box) > 1}

            def lasting(slot: Slot, repeated: set[Box] = repeated) -> Slot:
                older = frozenset(s for s in slot.sources if not isinstance(s, Box) or s.born < born)
                return slot._replace(sources=older | {shared} if slot.sources & repeated else older)

            for name, form in found.items():
                if isinstance(item := edge.names[name], Unusable):
                    self.refuse(item.code, item.message, item.fix, item.note)
                wider[name] = joins.merged(self, wider[name], _with_slots(form, lasting), subjects[name])
        return {name: _with_slots(form, partial(_widened, is_counted=False)) for name, form in wider.items()}

    def _serial_loop(self, node: ast.For | ast.While, loop: ir.Statement, head: Head) -> bool:
        frame = self.frame
        entry = joins.edge_here(self, frame.names)
        names, forms = self._first_guess(node)
        shared = Box(self.constant(0), self.tick(), [])
        is_done = False
        while not is_done:
            attempt, breaks, continues = Attempt(self.tick()), Target(is_loop=True), Target(is_loop=True)
            variables = {name: joins.variables_for(form, name) for name, form in forms.items()}
            with self.attempting(attempt), self.writing([]) as body:
                carried = {
                    name: joins.item_over(self, form, iter(variables[name])) for name, form in forms.items()
                }
                frame.names = names | carried
                frame.jumps.append((breaks, continues))
                can_end = self._iteration(node, head, continues) or isinstance(loop, ir.For)
                needed_after = [name for name in forms if name in frame.live_after[node]]
                edges = {edge: list(forms) for edge in continues.edges}
                edges |= dict.fromkeys(breaks.edges if can_end else [], needed_after)
                wider = self._next_guess(forms, edges, attempt.born, shared)
                if wider != forms:
                    forms = wider
                    raise Retry(attempt)
                for edge, needed in edges.items():
                    joins.assign_on(self, edge, {name: forms[name] for name in needed}, variables)
                is_done = True
        self._initialize(entry, forms, variables)
        loop.blocks = [body]
        self.emit(loop)
        if can_end:
            frame.names = names | {
                n: joins.item_over(self, form, iter(variables[n])) for n, form in forms.items()
            }
        elif breaks.edges:
            self._after_whole_body(breaks.edges)
            frame.names = joins.join(
                self, breaks.edges, entry, self.subjects(frame.live_after[node]), entry.block
            )
        return can_end or bool(breaks.edges)

    def _iteration(self, node: ast.For | ast.While, head: Head, continues: Target) -> bool:
        """Whether the loop can end at its head."""
        condition = head()
        next_item, self._next_item = self._next_item, None
        if condition and condition.is_constant and not condition.constant:
            self.emit(ir.Break(self.at))
            return True
        if condition:
            self.emit(
                ir.If(self.at, [condition.operand], [[], [ir.Break(self.at)]], formulas=[condition.formula])
            )
        self._apply_limits(node)
        if next_item:
            next_item()
        if self.run(node.body):
            continues.edges.append(joins.edge_here(self, self.frame.names))
        return condition is not None

    def _apply_limits(self, node: ast.AST) -> None:
        """In the body of `while n < 100`, the counter cannot leave 32 bits by a small step."""
        names = self.frame.names
        for name, may_be_equal, limit in _upper_limits(node):
            counter = names.get(name)
            if not (isinstance(counter, Value) and counter.type == INT and counter.storage == I32):
                continue
            if isinstance(limit, ast.Call) and not (
                isinstance(f := self.evaluate(limit.func), Static) and f.value is len
            ):
                continue
            end = self.evaluate(limit)
            if name in assigned_in(node) and isinstance(end, Value) and end.type.is_integral:
                least, most = counter.bounds
                most = max(min(most, end.bounds[1] - (not may_be_equal)), least)
                names[name] = Value(INT, counter.operand, (least, most), counter.formula)

    def _initialize(self, entry: Edge, forms: dict[str, Form], variables: dict[str, list[Variable]]) -> None:
        with self.back_at(entry):
            for name, form in forms.items():
                operands = joins.operands_for(self, form, entry.names[name])
                for variable, operand in zip(variables[name], operands, strict=True):
                    self.emit(ir.Let(self.at, [operand], variable=variable))

    def _unrolled_loop(self, node: ast.For, parts: Sequence[Callable[[], Item]]) -> bool:
        frame, breaks = self.frame, Target()

        def iteration(part: Callable[[], Item], continues: Target) -> None:
            frame.jumps.append((breaks, continues))
            try:
                self.assign(node.target, part())
                if self.run(node.body):
                    self.jump(continues, frame.names)
            finally:
                frame.jumps.pop()

        def iterations() -> None:
            for part in parts:
                continues = Target()
                live = partial(self.subjects, frame.live_at_head[node])
                names = self.scope(continues, frame.names, live, partial(iteration, part, continues))
                if names is None:
                    return
                frame.names = names
            self.jump(breaks, frame.names)

        outer = self._copies
        self._copies *= len(parts)
        try:
            if self._copies > _MOST_COPIES:
                message = f"unrolling this loop and those around it makes {self._copies} copies of its body"
                self.refuse(TOO_LARGE, message, "write a loop over `range`, and index the tuple.")
            names = self.scope(
                breaks, frame.names, partial(self.subjects, frame.live_after[node]), iterations
            )
        finally:
            self._copies = outer
        frame.names = names or {}
        return names is not None
