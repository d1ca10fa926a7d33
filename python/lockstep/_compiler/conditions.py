"""Comparisons, and the expressions that may skip an operand."""

import ast
from collections.abc import Callable, Sequence

from . import arithmetic, ir, joins
from .dtypes import TRUTH, joined, may_overflow
from .expressions import SYMBOLS, Expressions
from .ir import Block, Effect
from .items import Edge, Item, Items, Static, Value


def _is_pure(block: Block) -> bool:
    """Whether it may run where Python would skip it."""
    return all(
        isinstance(statement, ir.Let)
        and all(ir.effect_of(node) == Effect.NONE for node in statement.operands)
        for statement in ir.statements_in(block)
        if not isinstance(statement, ir.Group)
    )


class Conditions(Expressions):
    def condition(self, node: ast.expr) -> Value:
        """As `bool(node)`, for which the sides of `and` and `or` need no common type."""
        with self.standing_at(node):
            if isinstance(node, ast.BoolOp):
                sides = [lambda side=side: self.condition(side) for side in node.values]
                return self.truth(self._short_circuit(isinstance(node.op, ast.And), sides))
            return self.truth(self.evaluate(node))

    def _Compare(self, node: ast.Compare) -> Item:
        operands = [self.evaluate(node.left)]

        def link(operator: ast.cmpop, right: ast.expr) -> Item:
            operands.append(self.evaluate(right))
            return self._compare(operator, operands[-2], operands[-1])

        links = zip(node.ops, node.comparators, strict=True)
        return self._short_circuit(True, [lambda pair=pair: link(*pair) for pair in links])

    def _compare(self, operator: ast.cmpop, a: Item, b: Item) -> Item:
        is_negated = isinstance(operator, ast.IsNot | ast.NotIn | ast.NotEq)
        if isinstance(operator, ast.In | ast.NotIn):
            if not isinstance(b, Items):
                self.unsupported(operator)
            tests = [lambda item=item: self.truth(self._compare(ast.Eq(), a, item)) for item in b.items]
            found = self.truth(self._short_circuit(False, tests)) if tests else self.constant(False)
            return arithmetic.logical_not(self, found) if is_negated else found
        statics = [side.value for side in (a, b) if isinstance(side, Static) and not side.is_argument]
        if isinstance(operator, ast.Is | ast.IsNot):
            if len(statics) < 2 and not any(value is None for value in statics):
                self.unsupported(operator)
            return self.constant((len(statics) == 2 and statics[0] is statics[1]) != is_negated)
        if len(statics) == 2 and isinstance(operator, ast.Eq | ast.NotEq):
            return self.constant(bool(statics[0] == statics[1]) != is_negated)
        return self.operate(SYMBOLS[type(operator)], a, b)

    def _BoolOp(self, node: ast.BoolOp) -> Item:
        sides = [lambda side=side: self.evaluate(side) for side in node.values]
        return self._short_circuit(isinstance(node.op, ast.And), sides)

    def _short_circuit(self, is_and: bool, sides: Sequence[Callable[[], Item]]) -> Item:
        first = sides[0]()
        if len(sides) == 1:
            return first
        arms = [lambda: self._short_circuit(is_and, sides[1:]), lambda: first]
        return self._choose(self.truth(first), *(arms if is_and else arms[::-1]))

    def _IfExp(self, node: ast.IfExp) -> Item:
        condition = self.condition(node.test)
        return self._choose(condition, lambda: self.evaluate(node.body), lambda: self.evaluate(node.orelse))

    def _choose(self, condition: Value, *arms: Callable[[], Item]) -> Item:
        if condition.is_constant:
            return arms[not condition.constant]()
        entry = joins.edge_here(self, {})
        blocks: list[Block] = [[], []]
        edges: list[Edge] = []
        for block, arm in zip(blocks, arms, strict=True):
            with self.writing(block):
                edges.append(joins.edge_here(self, {"": arm()}))
        a, b = (edge.names[""] for edge in edges)
        if isinstance(a, Value) and isinstance(b, Value) and all(map(_is_pure, blocks)):
            type = joined(a.type, b.type)
            # A side that needs a check must have it only where it is chosen.
            if (
                type
                and type.kind != "V"
                and not any(may_overflow(x.type, x.bounds, type.dtype) for x in (a, b))
            ):
                self.block += blocks[0] + blocks[1]
                if type.kind == "b" and b.operand is condition.operand and a.type.kind == "b":
                    return self._logical("&&", condition, a, type.is_weak)
                if type.kind == "b" and a.operand is condition.operand and b.type.kind == "b":
                    return self._logical("||", condition, b, type.is_weak)
                return arithmetic.choose(self, condition, a, b, type)
        self.emit(ir.If(self.at, [condition.operand], blocks, formulas=[condition.formula]))
        subjects = {"": joins.Subject("this expression", self.at)}
        return joins.join(self, edges, entry, subjects, entry.block)[""]

    def _logical(self, symbol: str, a: Value, b: Value, is_weak: bool) -> Value:
        formula = self.operation("({} and {})" if symbol == "&&" else "({} or {})", (a, b), (0, 1))
        type = TRUTH._replace(is_weak=is_weak)
        return self.value_of(self.infix(symbol, a.operand, b.operand, ()), type, formula=formula)
