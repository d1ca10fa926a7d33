"""Which names a function assigns, and which it may still read after each branch and loop."""

import ast
from collections.abc import Sequence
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


class Summary(NamedTuple):
    """Of a node and all in it. Only `read` looks into inner functions and comprehensions.

    `replaced` leaves out the names that are only `updated`, as by `+=`. `statements` has the assignments and
    the inner functions.
    """

    read: NameSet = frozenset()
    replaced: NameSet = frozenset()
    updated: NameSet = frozenset()
    statements: tuple[ast.AST, ...] = ()


_NOTHING = Summary()


def summary_of(*nodes: ast.AST) -> Summary:
    parts = [part for part in map(_summary, nodes) if part is not _NOTHING]
    if len(parts) <= 1:
        return parts[0] if parts else _NOTHING
    read, replaced, updated, statements = zip(*parts, strict=True)
    names = (frozenset[str]().union(*sets) for sets in (read, replaced, updated))
    return Summary(next(names), next(names), next(names), tuple(s for part in statements for s in part))


def _summary(node: ast.AST) -> Summary:
    """It is kept on the node, since each loop around it asks again."""
    if isinstance(node, ast.Name):
        name = frozenset([node.id])
        return Summary(replaced=name) if isinstance(node.ctx, ast.Store) else Summary(read=name)
    if not node._fields or isinstance(node, ast.Constant):
        return _NOTHING
    summary: Summary | None = vars(node).get("summary")
    if summary is None:
        summary = summary_of(*ast.iter_child_nodes(node))
        if isinstance(node, _SCOPES):
            summary = Summary(
                summary.read,
                frozenset([node.name] if isinstance(node, ast.FunctionDef) else []),
                statements=() if isinstance(node, ast.FunctionDef | ast.Lambda) else summary.statements,
            )
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            name = frozenset([node.target.id])
            summary = Summary(summary.read | name, updated=name, statements=summary.statements)
        if isinstance(node, ast.Assign | ast.AugAssign | ast.FunctionDef | ast.Lambda):
            summary = summary._replace(statements=(*summary.statements, node))
        vars(node)["summary"] = summary
    return summary


def assigned_in(*nodes: ast.AST) -> NameSet:
    summary = summary_of(*nodes)
    return summary.replaced | summary.updated


def is_endless(loop: ast.AST) -> bool:
    return isinstance(loop, ast.While) and isinstance(loop.test, ast.Constant) and bool(loop.test.value)


def _read_in(node: ast.AST) -> NameSet:
    return _summary(node).read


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
            elif isinstance(node, ast.AnnAssign) and node.value is None:
                continue
            else:
                live = (live - assigned_in(node)) | _read_in(node)
        return live

    def _before_loop(self, node: ast.For | ast.While, live: NameSet) -> NameSet:
        """The sets only grow, so an inner loop starts from what the last pass found."""
        own = _read_in(node.test if isinstance(node, ast.While) else node.target)
        bound = assigned_in(node.target) if isinstance(node, ast.For) else frozenset()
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
    inner = [node for node in summary_of(*body).statements if isinstance(node, ast.FunctionDef | ast.Lambda)]
    captured = frozenset[str]().union(*(_read_in(node) - liveness_of(node).local_names for node in inner))
    return Liveness(
        parameters | assigned_in(*body),
        {node: live | captured for node, live in analysis.after.items()},
        {node: live | captured for node, live in analysis.at_head.items()},
    )
