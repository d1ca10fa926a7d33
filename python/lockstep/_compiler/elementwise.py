"""`a[:] = b * 2` and `a += b` on arrays that are too long to be values, as parallel loops."""

import ast
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .._builtins import cooperation, maths, whole_arrays
from . import arithmetic, memory, views
from .conditions import Conditions
from .expressions import SYMBOLS
from .functions import handler_for
from .items import Item, Items, Selection, Static, Value, View
from .positions import TYPE_CONFLICT


class Formula(NamedTuple):
    """Gives an element of the result from that of each array."""

    of_elements: Callable[..., Item]


class _Term(NamedTuple):
    """A function of its operands, each of which is another term, a whole array or a number."""

    function: Callable[..., Item]
    operands: "list[_Term | Item]"


def _leaves(term: _Term | Item) -> list[Item]:
    return [leaf for part in term.operands for leaf in _leaves(part)] if isinstance(term, _Term) else [term]


def _is_elementwise(function: object) -> bool:
    if isinstance(function, np.ufunc):
        return function.signature is None and function.nout == 1
    is_conversion = isinstance(function, type) and issubclass(function, np.number)
    is_maths = getattr(function, "__module__", None) == maths.__name__
    return is_conversion or is_maths or any(function is known for known in (abs, np.where, np.clip))


class Elementwise(Conditions):
    def assign_each(self, target: View, sources: Sequence[Item], formula: Callable[..., Item]) -> None:
        self.invoke(
            Static(whole_arrays.assign), [target, Items(tuple(sources)), Static(Formula(formula))], {}
        )

    def updated(self, old: Item, symbol: str, operand: Item) -> Value:
        """What `old += operand` and its kin store."""
        new = memory.load(self, self.operate(symbol, old, operand))
        type = memory.type_of(self, old)
        if type.shape and not np.can_cast(new.type.dtype, type.dtype, "same_kind"):
            self.refuse(
                TYPE_CONFLICT,
                f"NumPy does not cast the result of `{symbol}=` from {new.type} to {type}",
                "convert it with `.astype`, and assign with `=`.",
            )
        return new

    def assigns_elementwise(self, target: ast.expr, value: ast.expr) -> bool:
        """Translates `a[:] = value`, if the array is long and the value works by element."""
        if self.parallel or not isinstance(target, ast.Subscript):
            return False
        keys = target.slice.elts if isinstance(target.slice, ast.Tuple) else [target.slice]
        if not all(isinstance(key, ast.Slice) and ast.unparse(key) == ":" for key in keys):
            return False
        if not (self._has_no_effect(target) and self._has_no_effect(value)):
            return False
        place = self.part(target)
        return isinstance(place, View) and self._is_long(place) and self._assigns(place, self._term(value))

    def updates_elementwise(self, place: View | Selection, symbol: str, value: ast.expr) -> bool:
        if not (isinstance(place, View) and self._is_long(place) and self._has_no_effect(value)):
            return False
        term = _Term(lambda old, operand: self.updated(old, symbol, operand), [place, self._term(value)])
        return symbol != "@" and self._assigns(place, term)

    def _is_long(self, place: View) -> bool:
        is_whole = not self.parallel and views.is_whole_array(place)
        return is_whole and (self.takes_any_length or not views.is_small(place))

    def _built_in_of(self, call: ast.Call) -> object:
        callee = self.evaluate(call.func) if re.fullmatch(r"[\w.]+", ast.unparse(call.func)) else None
        return callee.value if isinstance(callee, Static) and handler_for(callee.value) else None

    def _has_no_effect(self, node: ast.expr) -> bool:
        """Then its numbers can be computed before its arrays are read, and computed again if need be."""
        parts = list(ast.walk(node))
        if any(isinstance(part, ast.Lambda | ast.comprehension) for part in parts):
            return False
        return all(
            function and function is not print and getattr(function, "__module__", "") != cooperation.__name__
            for function in (self._built_in_of(part) for part in parts if isinstance(part, ast.Call))
        )

    def _term(self, node: ast.expr) -> _Term | Item:
        function: Callable[..., Item]
        match node:
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                symbol := SYMBOLS.get(type(op), "@")
            ) != "@":
                function, nodes = partial(self.operate, symbol), [left, right]
            case ast.UnaryOp(sign, operand) if not isinstance(sign, ast.Not):
                function, nodes = partial(self._unary, SYMBOLS[type(sign)]), [operand]
            case ast.Call(_, nodes, []) if _is_elementwise(callee := self._built_in_of(node)):
                function = partial(self._call, Static(callee))
            case _:
                return self.evaluate(node)
        operands = [self._term(inner) for inner in nodes]
        if any(isinstance(operand, _Term | View) for operand in operands):
            return _Term(function, operands)
        with self.standing_at(node):
            return function(*operands)

    def _unary(self, symbol: str, operand: Item) -> Item:
        return arithmetic.unary(self, symbol, memory.load(self, operand))

    def _call(self, callee: Item, *arguments: Item) -> Item:
        return self.invoke(callee, arguments, {})

    def _assigns(self, place: View, term: _Term | Item) -> bool:
        rank = len(views.layout_of(place)[1])
        sources = [leaf for leaf in _leaves(term) if isinstance(leaf, View)]
        others = [leaf for leaf in _leaves(term) if not isinstance(leaf, View | Static)]
        if not (
            isinstance(term, _Term)
            and all(views.is_whole_array(view) and len(views.layout_of(view)[1]) == rank for view in sources)
            and all(isinstance(leaf, Value) and not leaf.type.shape for leaf in others)
        ):
            return False

        def formula(*elements: Item) -> Item:
            # Each is an array of one element, since NumPy's arrays and scalars differ in their powers.
            arrays = (self.stack([memory.load(self, element)]) for element in elements)

            def value_of(part: _Term | Item) -> Item:
                if isinstance(part, _Term):
                    return part.function(*map(value_of, part.operands))
                return next(arrays) if isinstance(part, View) else part

            return self.scalars(memory.load(self, value_of(term)))[0]

        self.assign_each(place, sources, formula)
        return True
