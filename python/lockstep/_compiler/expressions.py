"""Python's expressions. Subclasses add conditions, statements, loops and calls, each in its own file."""

import ast
import builtins
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from . import aliases, arithmetic, joins, memory, views
from .algebra import matrix_product
from .emitter import Emitter
from .functions import array_attribute
from .inputs import Inputs
from .items import Closure, Frame, Item, Items, Method, Selection, Static, Text, Unusable, Value, View
from .positions import TYPE_CONFLICT, UNASSIGNED, UNSUPPORTED, Position
from .sources import Definition
from .unsupported import explain

SYMBOLS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.MatMult: "@",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Invert: "~",
}


class Expressions(Emitter):
    frame: Frame

    def __init__(self, at: Position) -> None:
        super().__init__(at)
        self.inputs = Inputs(self, self.reserve())

    def invoke(self, callee: Item, arguments: Sequence[Item], named: dict[str, Item]) -> Item:
        raise NotImplementedError

    def condition(self, node: ast.expr) -> Value:
        raise NotImplementedError

    def position(self, node: ast.expr | ast.stmt | ast.arg) -> Position:
        return self.frame.fixed_position or self.frame.file.position(node, self.frame.calls)

    @contextmanager
    def standing_at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        outer, self.at = self.at, self.position(node)
        try:
            yield
        finally:
            self.at = outer

    def unsupported(self, node: ast.AST) -> NoReturn:
        self.refuse(UNSUPPORTED, *explain(node))

    def evaluate(self, node: ast.expr) -> Item:
        outer, self.at = self.at, self.position(node)
        try:
            visit: Callable[[ast.expr], Item] = getattr(self, f"_{type(node).__name__}", self.unsupported)
            return visit(node)
        finally:
            self.at = outer

    def value(self, node: ast.expr) -> Value:
        item = self.evaluate(node)
        with self.standing_at(node):
            return memory.load(self, item)

    def truth(self, item: Item) -> Value:
        if isinstance(item, Items):
            return self.constant(bool(item.items))
        if isinstance(item, Static) and (item.value is None or isinstance(item.value, str)):
            return self.constant(bool(item.value))
        return arithmetic.truth(self, memory.load(self, item))

    def operate(self, symbol: str, left: Item, right: Item) -> Item:
        if not any(isinstance(side, Value) and side.type.shape for side in (left, right)):
            is_plain = not (memory.is_array(left) or memory.is_array(right))
            if is_plain and (isinstance(left, Items) or isinstance(right, Items)):
                self.refuse(
                    UNSUPPORTED, f"`{symbol}` is applied to a tuple or a list", "write `lk.vec(...)`."
                )
        a, b = memory.load(self, left), memory.load(self, right)
        return matrix_product(self, a, b) if symbol == "@" else arithmetic.binary(self, symbol, a, b)

    def _Constant(self, node: ast.Constant) -> Item:
        if isinstance(node.value, bool | int | float):
            return self.constant(node.value)
        return (
            Static(node.value)
            if node.value is None or isinstance(node.value, str)
            else self.unsupported(node)
        )

    def _Name(self, node: ast.Name) -> Item:
        name = node.id
        frame: Frame | None = self.frame
        while frame and name not in frame.names and name not in frame.local_names:
            frame = frame.parent
        item = (frame.names.get(name) or joins.unassigned(name)) if frame else self._captured(name)
        if isinstance(item, Unusable):
            self.refuse(item.code, item.message, item.fix, item.note)
        return item

    def _captured(self, name: str) -> Item:
        function, inputs = self.frame.function, self.inputs
        is_own = self.frame.fixed_position is not None
        if name in function.__code__.co_freevars and function.__closure__:
            cell = function.__closure__[function.__code__.co_freevars.index(name)]
            if cell != type(cell)():
                return inputs.adopt(cell.cell_contents, f"{inputs.name_for(cell)}.cell_contents", name)
        elif name in function.__globals__:
            path = None if is_own else f"{inputs.name_for(function.__globals__)}[{name!r}]"
            return inputs.adopt(function.__globals__[name], path, name)
        elif hasattr(builtins, name):
            return Static(getattr(builtins, name))
        self.refuse(UNASSIGNED, f"the name `{name}` is not defined", "define or import it before the call.")

    def _Attribute(self, node: ast.Attribute) -> Item:
        owner, name = self.evaluate(node.value), node.attr
        if isinstance(owner, Static):
            item = self.inputs.attribute(owner, name)
            is_property = isinstance(getattr(type(owner.value), name, None), property)
            return self.invoke(item, [], {}) if is_property and isinstance(item, Method) else item
        if not isinstance(owner, Items):
            return array_attribute(self, owner, name)
        if name in owner.names:
            return owner.items[owner.names.index(name)]
        member = getattr(owner.kind, name, None)
        if isinstance(member, property):
            return self.invoke(Static(member.fget), [owner], {})
        if not hasattr(member, "__code__"):
            self.refuse(
                UNSUPPORTED,
                f"{memory.describe(owner)} has no `{name}` in a kernel",
                "append to an `lk.List` that is an argument, or keep the values in `np.zeros(n, dtype)`.",
            )
        return Method(Static(member), owner)

    def keys(self, node: ast.expr) -> list[views.Key]:
        keys: list[views.Key] = []
        for part in node.elts if isinstance(node, ast.Tuple) else [node]:
            with self.standing_at(part):
                if isinstance(part, ast.Starred):
                    keys += (views.Key(memory.load(self, index), self.at) for index in self.spread([part]))
                    continue
                if isinstance(part, ast.Slice):
                    keys.append(views.Key(self._slice(part), self.at))
                    continue
                item = self.evaluate(part)
                is_literal = isinstance(part, ast.UnaryOp) and isinstance(part.operand, ast.Constant)
                if isinstance(item, Static) and isinstance(item.value, str):
                    keys.append(views.Key(item.value, self.at))
                elif isinstance(item, Items) and item.kind is not list and part is node:
                    keys += (views.Key(memory.load(self, index), self.at) for index in item.items)
                else:
                    keys.append(views.Key(memory.load(self, item), self.at, is_literal))
        return keys

    def _slice(self, node: ast.Slice) -> slice:
        ends = [end and self.value(end) for end in (node.lower, node.upper, node.step)]
        if any(
            end and not (end.is_constant and end.type.kind in "iu" and not end.type.shape) for end in ends
        ):
            self.refuse(UNSUPPORTED, "the bounds of this slice are no constant integers", "write a loop.")
        if ends[2] and ends[2].constant == 0:
            self.refuse(TYPE_CONFLICT, "the step of this slice is zero", "give another.")
        return slice(*(end and end.constant for end in ends))

    def part(self, node: ast.Subscript) -> View | Selection:
        """The target of an assignment."""
        owner = self.evaluate(node.value)
        if not memory.is_array(owner):
            self.refuse(
                UNSUPPORTED,
                f"an item of {memory.describe(owner)} is assigned",
                "keep the values in a small array, such as `np.zeros(n, dtype)`.",
            )
        return views.subscripted(self, memory.as_view(self, owner), self.keys(node.slice))

    def _Subscript(self, node: ast.Subscript) -> Item:
        owner, keys = self.evaluate(node.value), self.keys(node.slice)
        if isinstance(owner, Items):
            return self._tuple_item(owner, keys)
        if not memory.is_array(owner):
            self.refuse(TYPE_CONFLICT, f"{memory.describe(owner)} is indexed", "index an array or a tuple.")
        return memory.settled(self, views.subscripted(self, memory.as_view(self, owner), keys))

    def _tuple_item(self, owner: Items, keys: list[views.Key]) -> Item:
        key, count = keys[0].value if len(keys) == 1 else "", len(owner.items)
        if isinstance(key, slice):
            return Items(owner.items[key], list if owner.kind is list else tuple)
        if isinstance(key, str) or not count:
            self.refuse(TYPE_CONFLICT, f"{memory.describe(owner)} has no such item", "give it one integer.")
        if key.is_constant and key.type.kind in "iu" and -count * keys[0].is_literal <= key.constant < count:
            return owner.items[int(key.constant)]
        # With a computed index, the items are one array, and a row of it stands for any of them.
        values = [memory.array_from(self, item, keeps_weak=True) for item in owner.items]
        type = arithmetic.one_type(self, [value.type for value in values], "an item with a computed index")
        table = self.stack([self.cast(value, type.dtype, type.is_weak) for value in values])
        sources = frozenset().union(*map(aliases.sources_of, owner.items))
        view = views.subscripted(self, View(aliases.new_box(self, table, sources)), keys)
        return self._like(owner.items[0], memory.settled(self, view))

    def _like(self, model: Item, item: Item) -> Item:
        """The array as nested tuples, where the model has those."""
        if not isinstance(model, Items):
            return item
        parts = map(self._like, model.items, memory.parts_of(self, item))
        return Items(tuple(parts), model.kind, model.names)

    def spread(self, nodes: Sequence[ast.expr]) -> list[Item]:
        items: list[Item] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                items += memory.parts_of(self, self.evaluate(node.value))
            else:
                items.append(self.evaluate(node))
        return items

    def _Tuple(self, node: ast.Tuple | ast.List) -> Item:
        items = tuple(memory.bind(self, item) for item in self.spread(node.elts))
        return Items(items, list if isinstance(node, ast.List) else tuple)

    _List = _Tuple

    def assign(self, target: ast.expr, item: Item, is_private: bool = False) -> None:
        raise NotImplementedError

    def _ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Item:
        items: list[Item] = []

        def unroll(clauses: Sequence[ast.comprehension]) -> None:
            if not clauses:
                items.append(memory.bind(self, self.evaluate(node.elt)))
                return
            for part in memory.parts_of(self, self.evaluate(clauses[0].iter)):
                self.count_work()
                self.assign(clauses[0].target, part, is_private=True)
                if all(self._constant_condition(test) for test in clauses[0].ifs):
                    unroll(clauses[1:])

        outer = dict(self.frame.names)
        try:
            unroll(node.generators)
        finally:
            self.frame.names = outer
        return Items(tuple(items), list if isinstance(node, ast.ListComp) else Iterator)

    _GeneratorExp = _ListComp

    def _constant_condition(self, node: ast.expr) -> bool:
        condition = self.condition(node)
        if not condition.is_constant:
            self.refuse(
                UNSUPPORTED, "a comprehension's `if` is no constant", "write `a if c else b`, or a loop."
            )
        return bool(condition.constant)

    def closure(self, node: ast.FunctionDef | ast.Lambda) -> Closure:
        signature = node.args
        positional = [*signature.posonlyargs, *signature.args]
        pairs = [
            *zip(reversed(positional), reversed(signature.defaults), strict=False),
            *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
        ]
        defaults = {name.arg: memory.bind(self, self.evaluate(value)) for name, value in pairs if value}
        return Closure(Definition(self.frame.file, node), self.frame, defaults)

    _Lambda = closure

    def _JoinedStr(self, node: ast.JoinedStr) -> Item:
        pieces: list[str | tuple[Item, str, str]] = []
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                format = part.format_spec.values if isinstance(part.format_spec, ast.JoinedStr) else []
                if not all(isinstance(piece, ast.Constant) for piece in format):
                    self.refuse(UNSUPPORTED, "this format is computed", "write it out, as in `{x:.3f}`.")
                text = "".join(str(piece.value) for piece in format if isinstance(piece, ast.Constant))
                item = self.evaluate(part.value)
                item = memory.load(self, item) if memory.is_array(item) else item
                pieces.append((item, chr(part.conversion) if part.conversion > 0 else "", text))
            elif isinstance(part, ast.Constant):
                pieces.append(str(part.value))
        return Text(tuple(pieces))

    def _BinOp(self, node: ast.BinOp) -> Item:
        return self.operate(SYMBOLS[type(node.op)], self.evaluate(node.left), self.evaluate(node.right))

    def _UnaryOp(self, node: ast.UnaryOp) -> Item:
        if isinstance(node.op, ast.Not):
            return arithmetic.logical_not(self, self.condition(node.operand))
        return arithmetic.unary(self, SYMBOLS[type(node.op)], self.value(node.operand))

    def _Call(self, node: ast.Call) -> Item:
        callee, arguments = self.evaluate(node.func), self.spread(node.args)
        named = {}
        for keyword in node.keywords:
            if keyword.arg is None:
                self.unsupported(keyword)
            named[keyword.arg] = self.evaluate(keyword.value)
        return self.invoke(callee, arguments, named)
