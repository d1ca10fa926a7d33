"""Which names a function assigns, and which it may still read after each branch and loop."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from .sources import FunctionNode

NameSet: TypeAlias = frozenset[str]
_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.GeneratorExp)


class Liveness(NamedTuple):
    """The head of a loop is the point before its test, or before its target is assigned."""

    local_names: NameSet
    after: dict[ast.AST, NameSet]
    at_head: dict[ast.AST, NameSet]


def nodes_in_scope(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    pending = list(roots)
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, _SCOPES):
            pending += ast.iter_child_nodes(node)


def assigned_in(roots: Iterable[ast.AST]) -> NameSet:
    return frozenset(
        node.id if isinstance(node, ast.Name) else node.name
        for node in nodes_in_scope(roots)
        if isinstance(node, ast.FunctionDef)
        or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    )


def is_endless(loop: ast.AST) -> bool:
    return isinstance(loop, ast.While) and isinstance(loop.test, ast.Constant) and bool(loop.test.value)


def _read_in(root: ast.AST) -> NameSet:
    return frozenset(
        node.id for node in ast.walk(root) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    )


class _Analysis:
    def __init__(self) -> None:
        self.after: dict[ast.AST, NameSet] = {}
        self.at_head: dict[ast.AST, NameSet] = {}

    def before(self, block: Sequence[ast.stmt], live: NameSet, jumps: tuple[NameSet, NameSet]) -> NameSet:
        for node in reversed(block):
            self.after[node] = live
            if isinstance(node, ast.If):
                arms = self.before(node.body, live, jumps) | self.before(node.orelse, live, jumps)
                live = arms | _read_in(node.test)
            elif isinstance(node, ast.For | ast.While):
                live = self._before_loop(node, live)
            elif isinstance(node, ast.Break | ast.Continue):
                live = jumps[isinstance(node, ast.Continue)]
            elif isinstance(node, ast.Return):
                live = _read_in(node)
            elif isinstance(node, ast.AugAssign):
                live = live | _read_in(node) | assigned_in([node])
            elif isinstance(node, ast.AnnAssign) and node.value is None:
                continue
            else:
                live = (live - assigned_in([node])) | _read_in(node)
        return live

    def _before_loop(self, node: ast.For | ast.While, live: NameSet) -> NameSet:
        """The sets only grow, so an inner loop starts from what the last pass found."""
        own = _read_in(node.test if isinstance(node, ast.While) else node.target)
        bound = assigned_in([node.target]) if isinstance(node, ast.For) else frozenset()
        head = self.at_head.get(node, own) | (frozenset() if is_endless(node) else live)
        while not (found := self.before(node.body, head, (live, head)) - bound) <= head:
            head |= found
        self.at_head[node] = head
        return head | _read_in(node.iter) if isinstance(node, ast.For) else head


@lru_cache(maxsize=256)
def liveness_of(function: FunctionNode) -> Liveness:
    parameters = frozenset(node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg))
    body = function.body if isinstance(function, ast.FunctionDef) else []
    analysis = _Analysis()
    analysis.before(body, frozenset(), (frozenset(), frozenset()))
    inner = [node for node in nodes_in_scope(body) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    captured = frozenset[str]().union(*(_read_in(node) - liveness_of(node).local_names for node in inner))
    return Liveness(
        parameters | assigned_in(body),
        {node: live | captured for node, live in analysis.after.items()},
        {node: live | captured for node, live in analysis.at_head.items()},
    )
