"""Passes over the tree: exits become branches, dead code goes, and temporaries fold into their uses."""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator

from . import ir
from .dtypes import BOOL
from .ir import Assign, Block, Effect, Expression, If, Let, Literal, Node, Place, Statement, Variable

_LONGEST_EXPRESSION = 20


def _leaves(block: Block) -> bool:
    """Whether its end cannot be reached."""
    last = block[-1] if block else None
    return isinstance(last, ir.Exit | ir.Break | ir.Continue) or (
        isinstance(last, If) and all(map(_leaves, last.blocks))
    )


class _ExitLowering:
    """What follows a branch that leaves moves into the other arm. Where that fails, a flag skips it."""

    def __init__(self, scope: ir.Scope) -> None:
        self.target = scope.target
        self.flag = Variable(BOOL, name="has_left", is_mutable=True)
        self.at = scope.at

    def _exits(self, statement: Statement) -> bool:
        return any(isinstance(s, ir.Exit) and s.target is self.target for s in ir.statements_in([statement]))

    def _if_left(self, then: Block, otherwise: Block) -> If:
        return If(self.at, [self.flag], [then, otherwise], formulas=[None])

    def lowered(self, block: Block, is_last: bool, is_in_loop: bool) -> Block:
        """The block `is_last` if nothing in the scope comes after it."""
        result: Block = []
        for index, statement in enumerate(block):
            if not self._exits(statement):
                result.append(statement)
                continue
            if isinstance(statement, ir.Exit):
                if not is_last:
                    result.append(Assign(self.at, [self.flag, Literal(True, BOOL)]))
                return [*result, ir.Break(self.at)] if is_in_loop else result
            result.append(statement)
            rest, arms = block[index + 1 :], statement.blocks
            if isinstance(statement, If) and not is_in_loop and any(map(_leaves, arms)):
                statement.blocks = [
                    self.lowered(arm if _leaves(arm) else arm + rest, is_last, False) for arm in arms
                ]
                return result
            is_loop = not isinstance(statement, If)
            statement.blocks = [
                self.lowered(arm, is_last and not rest and not is_loop, is_in_loop or is_loop) for arm in arms
            ]
            if is_in_loop and is_loop:
                result.append(self._if_left([ir.Break(self.at)], []))
            elif not is_in_loop and rest:
                return [*result, self._if_left([], self.lowered(rest, is_last, False))]
        return result


def without_exits(block: Block) -> Block:
    result: Block = []
    for statement in block:
        statement.blocks = [without_exits(inner) for inner in statement.blocks]
        if isinstance(statement, ir.Scope):
            lowering = _ExitLowering(statement)
            result.append(Let(statement.at, [Literal(False, BOOL)], variable=lowering.flag))
            result += lowering.lowered(statement.blocks[0], is_last=True, is_in_loop=False)
        else:
            result.append(statement)
    return result


def _only_sets(statement: Statement) -> Variable | None:
    """The variable that it gives a value, if it does nothing else."""
    if any(ir.effect_of(node) > Effect.COSTLY for node in statement.operands):
        return None
    if isinstance(statement, Let | ir.Measure):
        return statement.variable
    target = ir.root_of(statement.operands[0]) if isinstance(statement, Assign) else None
    return target if isinstance(target, Variable) and len(statement.operands) == 2 else None


def without_dead_code(block: Block, results: Iterable[Node]) -> Block:
    setters: dict[Variable, list[Statement]] = {}
    pending: list[Node] = list(results)
    for statement in ir.statements_in(block):
        if variable := _only_sets(statement):
            setters.setdefault(variable, []).append(statement)
        else:
            pending += ir.nodes_in(statement)
    while pending:
        node = pending.pop()
        if isinstance(node, Variable):
            for statement in setters.pop(node, ()):
                pending += ir.nodes_in(statement)
    return _without(block, {statement for group in setters.values() for statement in group})


def _without(block: Block, dead: set[Statement]) -> Block:
    for statement in block:
        statement.blocks = [_without(inner, dead) for inner in statement.blocks]
    return [s for s in block if s not in dead and not (isinstance(s, If) and not any(s.blocks))]


def _in_order(node: Node) -> Iterator[Node | None]:
    """Its leaves as they are evaluated, with None wherever something may fail or be skipped."""
    if not isinstance(node, Expression | Place):
        yield node
        return
    for index, operand in enumerate(node.operands):
        yield from _in_order(operand)
        if (isinstance(node, Place) and node.may_fail and index > 0) or (
            isinstance(node, Expression) and node.precedence <= ir.Precedence.AND
        ):
            yield None
    if isinstance(node, Expression) and node.effect > Effect.COSTLY:
        yield None


def _replaced(node: Node, variable: Variable, by: Node) -> Node:
    if not isinstance(node, Expression | Place):
        return by if node is variable else node
    operands = [_replaced(operand, variable, by) for operand in node.operands]
    if isinstance(node, Place):
        return Place(operands, node.steps, node.at)
    return Expression(node.form, operands, node.at, node.precedence, node.effect, node.changes_first)


def _can_fold(let: Let, user: Statement) -> bool:
    """Errors must come in Python's order, so what may fail does not move past anything else that may."""
    variable, (value,) = let.variable, let.operands
    is_copied = (
        isinstance(user, Assign) and isinstance(user.operands[0], Variable) and user.operands[-1] is variable
    )
    effect = ir.effect_of(value)
    if let.stays or variable.is_mutable or effect == Effect.WRITES or (variable.name and not is_copied):
        return False
    leaves = [leaf for operand in user.operands for leaf in _in_order(operand)]
    position = next((index for index, leaf in enumerate(leaves) if leaf is variable), None)
    if position is None or len(leaves) + sum(1 for _ in _in_order(value)) > _LONGEST_EXPRESSION:
        return False
    return effect < Effect.READS or all(leaf is not None for leaf in leaves[:position])


def folded(body: Block) -> Block:
    """A copy in which each temporary with one use, in the next statement, has become a part of that."""
    uses = Counter(
        node for s in ir.statements_in(body) for node in ir.nodes_in(s) if isinstance(node, Variable)
    )

    def fold(block: Block) -> Block:
        result: Block = []
        for statement in map(copy.copy, block):
            statement.blocks = [fold(inner) for inner in statement.blocks]
            while result and isinstance(let := result[-1], Let) and let.operands and uses[let.variable] == 1:
                if not _can_fold(let, statement):
                    break
                statement.operands = [
                    _replaced(node, let.variable, let.operands[0]) for node in statement.operands
                ]
                result.pop()
            result.append(statement)
        return result

    return fold(body)
