"""Calls, and the translation of a kernel's function as a whole."""

import ast
import dataclasses
import inspect
from collections.abc import Callable, Sequence
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from . import arithmetic, ir, joins, memory
from .context import Message
from .dtypes import RANDOM
from .elementwise import Formula
from .functions import handler_for, method_handler, unknown_function
from .inputs import Inputs
from .items import Closure, Frame, Item, Items, Method, Names, Static, Target, Value, View
from .liveness import liveness_of
from .parallel import ParallelLoops
from .positions import NO_SOURCE, TYPE_CONFLICT, UNSUPPORTED, Position
from .sources import Definition, definition_of, missing_source
from .views import is_whole_array

_DEEPEST_CALLS = 40
_OWN_INLINED = ("lockstep._builtins.geometry", "lockstep._builtins.whole_arrays", "lockstep._neighbours")


class Translation(NamedTuple):
    """`result` is a value, None, or a tuple of such."""

    name: str
    at: Position
    body: ir.Block
    result: Item
    inputs: Inputs
    messages: list[Message]


class Translator(ParallelLoops):
    def __init__(self, at: Position) -> None:
        super().__init__(at)
        self._active: list[ast.AST] = []

    def invoke(self, callee: Item, arguments: Sequence[Item], named: dict[str, Item]) -> Item:
        if isinstance(callee, Method):
            arguments = [callee.receiver, *arguments]
            if isinstance(callee.function, str):
                return self._built_in(
                    f".{callee.function}", method_handler(callee.function), arguments, named
                )
            callee = callee.function
        if isinstance(callee, Closure):
            outer = callee.frame
            return self.inline(
                callee.definition, outer.function, arguments, named, callee.defaults.get, outer
            )
        if isinstance(callee, Static) and isinstance(callee.value, Formula):
            return callee.value.of_elements(*arguments)
        if not isinstance(callee, Static) or not callable(function := callee.value):
            self.refuse(TYPE_CONFLICT, f"{memory.describe(callee)} is called", "call a function.")
        if callee.is_argument and isinstance(type(function).__call__, FunctionType):
            return self.invoke(Static(type(function).__call__), [callee, *arguments], named)
        if handler := handler_for(function):
            return self._built_in(getattr(function, "__name__", ""), handler, arguments, named)
        function = function.python if hasattr(type(function), "python") else function
        if isinstance(function, MethodType):
            receiver = Static(function.__self__, self.inputs.name_for(function.__self__))
            return self.invoke(Static(function.__func__), [receiver, *arguments], named)
        if isinstance(function, type) and (record := self._construct(function, arguments, named)):
            return record
        if not _can_inline(function):
            self.refuse(UNSUPPORTED, *unknown_function(function))
        definition = definition_of(function)
        if definition is None:
            error = missing_source(function)
            self.refuse(NO_SOURCE, error.message, error.fix)
        return self.inline(definition, function, arguments, named, lambda name: self._default(function, name))

    def _built_in(
        self, name: str, handler: Callable[..., Item], arguments: Sequence[Item], named: Names
    ) -> Item:
        try:
            result = handler(self, *arguments, **named)
        except TypeError:
            signature = inspect.signature(handler)
            try:
                signature.bind(self, *arguments, **named)
            except TypeError as error:
                taken = list(signature.parameters.values())[1 + name.startswith(".") :]
                form = ", ".join(("*" if p.kind is p.VAR_POSITIONAL else "") + p.name for p in taken)
                self.refuse(
                    UNSUPPORTED, f"this call of `{name}` does not fit: {error}", f"write `{name}({form})`."
                )
            raise
        return arithmetic.as_python_numbers(self, result) if isinstance(result, Value) else result

    def _default(self, function: FunctionType, name: str) -> Item | None:
        default = inspect.signature(function, follow_wrapped=False).parameters[name].default
        if default is inspect.Parameter.empty:
            return None
        return self.inputs.adopt(default, self.inputs.name_for(default), name)

    def _construct(self, kind: type, arguments: Sequence[Item], named: Names) -> Items | None:
        """An instance of a named tuple or of a frozen dataclass."""
        if issubclass(kind, tuple) and "_fields" in vars(kind):
            fields = vars(kind)["_fields"]
        elif dataclasses.is_dataclass(kind) and vars(kind)["__dataclass_params__"].frozen:
            fields = tuple(field.name for field in dataclasses.fields(kind))
        else:
            return None
        signature = inspect.signature(kind)
        if tuple(signature.parameters) != fields or hasattr(kind, "__post_init__"):
            return None
        try:
            given = signature.bind(*arguments, **named).arguments
        except TypeError as error:
            self.refuse(
                TYPE_CONFLICT, f"this `{kind.__name__}` does not fit: {error}", "give each field once."
            )
        defaults = {name: signature.parameters[name].default for name in fields if name not in given}
        given |= {name: self.inputs.adopt(value, None, name) for name, value in defaults.items()}
        return Items(tuple(memory.bind(self, given[name]) for name in fields), kind, fields)

    def _bind(
        self,
        name: str,
        signature: ast.arguments,
        arguments: Sequence[Item],
        named: Names,
        default: Callable[[str], Item | None],
    ) -> Names:
        positional = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
        keywords = [parameter.arg for parameter in (*signature.args, *signature.kwonlyargs)]
        given = dict(zip(positional, arguments, strict=False))
        wrong = next((key for key in named if key in given or key not in keywords), None)
        if signature.kwarg:
            self.refuse(UNSUPPORTED, f"`{name}` takes `**{signature.kwarg.arg}`", "name each parameter.")
        if wrong or (len(arguments) > len(positional) and not signature.vararg):
            problem = f"no further argument `{wrong}`" if wrong else f"at most {len(positional)} arguments"
            self.refuse(TYPE_CONFLICT, f"`{name}` takes {problem}", "match its parameters.")
        given |= named
        if signature.vararg:
            given[signature.vararg.arg] = Items(
                tuple(memory.bind(self, x) for x in arguments[len(positional) :])
            )
        for key in (*positional, *keywords):
            item = given.get(key) or default(key)
            if item is None:
                self.refuse(TYPE_CONFLICT, f"this call of `{name}` lacks the argument `{key}`", "give it.")
            given[key] = memory.bind(self, item, key)
        return given

    def inline(
        self,
        definition: Definition,
        function: FunctionType,
        arguments: Sequence[Item],
        named: Names,
        default: Callable[[str], Item | None],
        parent: Frame | None = None,
    ) -> Item:
        file, node = definition
        name = node.name if isinstance(node, ast.FunctionDef) else "lambda"
        if self._active.count(node) > 1 or len(self._active) > _DEEPEST_CALLS:
            self.refuse(
                UNSUPPORTED, f"`{name}` calls itself", "write a loop, with a small array as its stack."
            )
        caller = self.frame if self._active else None
        frame = Frame(file, function, *liveness_of(node), Target(), parent=parent)
        if caller:
            where = "" if self.at.file == file.name else f" of {self.at.file}"
            frame.calls = (f"the call of `{name}` on line {self.at.line}{where}", *self.at.calls)
            frame.fixed_position = self.at if _is_lockstep(function) else None
        frame.names = self._bind(name, node.args, arguments, named, default)

        def body() -> None:
            if isinstance(node, ast.Lambda):
                self.jump(frame.returns, {"": self.evaluate(node.body)})
            elif self.run(node.body):
                self.jump(frame.returns, {"": Static(None)})

        self.frame = frame
        self._active.append(node)
        try:
            subject = joins.Subject(f"the result of `{name}`", self.position(node))
            names = self.scope(frame.returns, {}, lambda: {"": subject}, body)
        finally:
            self._active.pop()
            self.frame = caller or frame
        if names is None:
            self.refuse(UNSUPPORTED, f"`{name}` never returns", "give its loop a `break` or a `return`.")
        return names[""]

    def returned(self, item: Item) -> Item:
        if isinstance(item, Items):
            return Items(tuple(map(self.returned, item.items)), item.kind, item.names)
        if isinstance(item, Static) and item.value is None:
            return item
        is_whole = isinstance(item, View) and is_whole_array(item)
        if is_whole or not (isinstance(item, Value) or memory.is_array(item)):
            self.refuse(
                UNSUPPORTED,
                f"the kernel returns {'a whole array' if is_whole else memory.describe(item)}",
                "return numbers, small arrays or tuples of them. Arrays change in place.",
            )
        value = memory.load(self, item)
        if value.type.dtype == RANDOM:
            self.refuse(UNSUPPORTED, "the kernel returns a `Random`", "return what it draws.")
        return value


def _is_lockstep(function: FunctionType) -> bool:
    return (function.__module__ or "").startswith("lockstep.")


def _can_inline(function: Any) -> bool:
    if not isinstance(function, FunctionType):
        return False
    module = function.__module__ or ""
    is_library = module.partition(".")[0] in ("numpy", "scipy", "torch", "random", "lockstep")
    return not is_library or module in _OWN_INLINED


def translate(
    function: FunctionType, names: Sequence[str], arguments: Sequence[object], takes_any_length: bool = False
) -> Translation:
    """`arguments` has a value for each parameter. The last of `names` may be keyword-only."""
    definition = definition_of(function)
    if definition is None:
        raise missing_source(function)
    at = definition.file.position(definition.node)
    translator = Translator(at)
    translator.takes_any_length = takes_any_length
    items = [translator.inputs.adopt(v, f"a{k}", names[k], is_argument=True) for k, v in enumerate(arguments)]
    count = function.__code__.co_argcount
    named = dict(zip(names[count:], items[count:], strict=True))
    result = translator.returned(
        translator.inline(definition, function, items[:count], named, lambda _: None)
    )
    return Translation(
        function.__name__, at, translator.block, result, translator.inputs, translator.messages
    )
