"""Parallel loops, each of which becomes one launch."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager

from . import arithmetic, ir, joins, memory, ownership
from .context import ParallelLoop
from .dtypes import INT, LONGEST_AXIS, U32, storage_for
from .ir import Array, Variable
from .items import Box, Item, Items, Range, Space, Target, Unusable, Value
from .liveness import assigned_in, summary_of
from .loops import Loops
from .polynomials import ONE, Polynomial, Unknown
from .positions import RACE, UNASSIGNED, UNSUPPORTED
from .statements import Outer, Total, changes_in_place


@contextmanager
def _knowing_that_it_runs(ranges: tuple[Range, ...]) -> Iterator[None]:
    """Inside the loop no range is empty or too long, which bounds the `n` of `prange(n)`."""
    before: list[tuple[Unknown, tuple[int, int]]] = []
    for range in ranges:
        assert range.start.formula and range.stop.formula
        length = range.stop.formula - range.start.formula
        if len(length.unknowns) != 1:
            continue
        (unknown,) = length.unknowns
        parts = length.split(unknown)
        if parts and parts[0] == ONE and (offset := parts[1].constant) is not None:
            least = max(unknown.bounds[0], 1 - offset)
            most = min(unknown.bounds[1], LONGEST_AXIS * range.step.constant - offset)
            if least <= most:
                before.append((unknown, unknown.bounds))
                unknown.bounds = least, most
    try:
        yield
    finally:
        for unknown, bounds in reversed(before):
            unknown.bounds = bounds


class ParallelLoops(Loops):
    def _For(self, node: ast.For) -> bool:
        if node.orelse:
            self.unsupported(node)
        item = self.evaluate(node.iter)
        if not isinstance(item, Space):
            return self.loop_over(node, item)
        if self.parallel:
            self.refuse(
                UNSUPPORTED,
                "a parallel loop stands inside another",
                "make the inner one a `range`, or join the two as `for i, j in lk.grid(n, m)`.",
                (self.parallel.at, "the outer loop"),
            )
        self._parallel_loop(node, item)
        return True

    def _totals(self, node: ast.For, own: frozenset[str]) -> dict[str, Total]:
        """The outer variables that the loop may accumulate into. An array does so in place instead."""
        totals = {}
        for part in summary_of(*node.body).statements:
            update = self.extreme_update(part)
            target = part.target if isinstance(part, ast.AugAssign) else update and update[0]
            if isinstance(target, ast.Name) and target.id not in own:
                item = self.frame.names.get(target.id)
                if isinstance(item, Value | Box) and (update or not changes_in_place(item)):
                    totals[target.id] = Total(memory.type_of(self, item))
        return dict(sorted(totals.items()))

    def _parallel_loop(self, node: ast.For, space: Space) -> None:
        frame, own = self.frame, assigned_in(node.target)
        entry = dict(frame.names)
        totals = self._totals(node, own)
        starts = {name: memory.load(self, entry[name]) for name in totals}
        outer = frozenset(name for name, item in entry.items() if not isinstance(item, Unusable))
        outer -= own | {"_"}
        targets = node.target.elts if isinstance(node.target, ast.Tuple) else [node.target]
        spelled = [target.id for target in targets if isinstance(target, ast.Name)]
        names = spelled if len(spelled) == len(space.ranges) else list("ijk"[: len(space.ranges)])
        accumulated: set[Array] = set()
        is_done = False
        while not is_done:
            frame.names = entry | {name: _being_accumulated(name) for name in totals}
            with self.writing([]) as before:
                for name, total in totals.items():
                    storage = storage_for(total.dtype)
                    start = self.stored_as(self.cast(starts[name], total.dtype), storage)
                    total.variable = self.let(start, storage, total.type.shape)
                    total.variable.name, total.variable.is_mutable = name, True
            loop = ParallelLoop(self.tick(), self.at, space.is_independent, space.workgroup, accumulated)
            loop.counters = [Variable(U32, name=name) for name in names]
            self.parallel, self.outer = loop, Outer(frame, outer, totals)
            try:
                with self.attempting(loop), self.writing([]) as body, _knowing_that_it_runs(space.ranges):
                    self._body(node, space, loop)
                    ownership.check_loop(loop)
                    is_done = True
            finally:
                self.parallel = self.outer = None
        ends = [end for range in space.ranges for end in (range.start, range.stop)]
        self.block += before
        self.emit(
            ir.Parallel(
                self.at,
                [self.stored_as(end, end.storage) for end in ends],
                [body],
                formulas=[end.formula for end in ends],
                counters=loop.counters,
                names=names,
                steps=[range.step.constant for range in space.ranges],
                workgroup=space.workgroup,
            )
        )
        frame.names = entry | {name: _left_behind(name) for name in assigned_in(node) - outer}
        for name, total in totals.items():
            assert total.variable
            value = self.value_of(total.variable, total.type._replace(dtype=total.dtype))
            frame.names[name] = memory.bind(
                self, self.cast(value, total.type.dtype, total.type.is_weak), name
            )

    def _body(self, node: ast.For, space: Space, loop: ParallelLoop) -> None:
        loop.indices = [self._index(*pair) for pair in zip(space.ranges, loop.counters, strict=True)]
        index: Item = Items(tuple(loop.indices)) if space.is_grid else loop.indices[0]
        continues = Target()
        self.frame.jumps.append((None, continues))
        for name in assigned_in(*node.body) - (self.outer.names if self.outer else frozenset()):
            self.frame.names[name] = joins.unassigned(name)

        def iteration() -> None:
            self.assign(node.target, index)
            if self.run(node.body):
                self.jump(continues, self.frame.names)

        self.scope(continues, {}, dict, iteration)

    def _index(self, range: Range, counter: Variable) -> Value:
        start, stop, step = range.start, range.stop, range.step
        assert start.formula and stop.formula
        last = min(stop.bounds[1] - 1 - start.bounds[0], LONGEST_AXIS - 1)
        value = self.value_of(counter, INT, (0, max(last, 0)))
        if step.constant != 1:
            value = arithmetic.binary(self, "*", value, step)
        if not start.is_constant or start.constant != 0:
            value = arithmetic.binary(self, "+", start, value)
        if value.operand is not counter:
            counter.name += "_count"
        bounds = value.bounds[0], max(min(value.bounds[1], stop.bounds[1] - 1), value.bounds[0])
        unknown = Unknown(counter, bounds, True, (start.formula, stop.formula - ONE))
        return Value(INT, value.operand, bounds, Polynomial.of(unknown))


def _being_accumulated(name: str) -> Unusable:
    return Unusable(
        RACE,
        f"`{name}` is read in a parallel loop that accumulates into it",
        "read it after the loop. For positions, append to an `lk.List` or use `lk.prefix_sum`.",
    )


def _left_behind(name: str) -> Unusable:
    return Unusable(
        UNASSIGNED,
        f"`{name}` belongs to the iterations of a parallel loop that has ended",
        "store it in an array, or assign it before the loop and accumulate into it.",
    )
