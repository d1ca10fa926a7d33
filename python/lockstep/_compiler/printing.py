"""`print` and the messages of `assert`.

A kernel writes only the number of a message and its values. The host formats them, just as Python would.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._values import bfloat16
from . import ir, memory
from .context import Message
from .dtypes import F32, Type
from .emitter import Emitter
from .ir import Effect
from .items import Item, Items, Static, Text, Value
from .positions import TYPE_CONFLICT, UNSUPPORTED

_NUMBER = re.compile(r"[^\s\[\],]+")
_CONVERSIONS = {"": lambda value: value, "s": str, "r": repr, "a": ascii}


def _pieces(e: Emitter, item: Item, conversion: str, form: str) -> Iterator[str | tuple[Value, str, str]]:
    if isinstance(item, Text):
        for piece in item.pieces:
            yield from [piece] if isinstance(piece, str) else _pieces(e, *piece)
    elif isinstance(item, Static) and not item.is_argument:
        yield _formatted(e, item.value, conversion, form)
    elif isinstance(item, Items) and item.kind in (tuple, list) and not form:
        opening, closing = "[]" if item.kind is list else ("(", ",)" if len(item.items) == 1 else ")")
        yield opening
        for index, part in enumerate(item.items):
            yield ", " * (index > 0)
            yield from _pieces(e, part, "r", "")
        yield closing
    elif (isinstance(item, Value) or memory.is_array(item)) and memory.type_of(e, item).kind != "V":
        value = memory.load(e, item)
        _formatted(e, _number(value.type, iter("0" * value.type.size)), conversion, form)
        yield value, conversion, form
    else:
        e.refuse(UNSUPPORTED, f"a kernel cannot print {memory.describe(item)}", "print its numbers.")


def _formatted(e: Emitter, value: Any, conversion: str, form: str) -> str:
    try:
        return format(_CONVERSIONS[conversion](value), form)
    except (TypeError, ValueError) as error:
        e.refuse(TYPE_CONFLICT, f"the format `{form}` does not suit this value: {error}", "give another.")


def _report(e: Emitter, call: str, pieces: Sequence[str | tuple[Value, str, str]]) -> None:
    e.messages.append(Message(tuple(p if isinstance(p, str) else (p[0].type, p[1], p[2]) for p in pieces)))
    values = [piece[0] for piece in pieces if not isinstance(piece, str)]
    operands: list[ir.Node] = [e.stored_as(value, value.storage) for value in values]
    form = f'{call}"#{len(e.messages) - 1}{" {{}}" * len(values)}"{", {}" * len(values)})'
    e.emit(ir.Perform(e.at, [ir.Expression(form, operands, e.at, effect=Effect.WRITES)]))


def show(e: Emitter, items: Sequence[Item], separator: str, ending: str) -> None:
    pieces = [p for k, item in enumerate(items) for p in (separator * (k > 0), *_pieces(e, item, "s", ""))]
    _report(e, "print(", [*pieces, ending])


def fail(e: Emitter, text: str, message: Sequence[Item]) -> None:
    _report(e, "assert(false, ", [text, *(p for item in message for p in (": ", *_pieces(e, item, "s", "")))])


def _number(type: Type, words: Iterator[str]) -> Any:
    read: Any = {"b": lambda word: word == "true", "f": float}.get(type.kind, int)
    numbers = np.array(
        [read(next(words)) for _ in range(type.size)], F32 if type.dtype == bfloat16 else type.dtype
    )
    return numbers.reshape(type.shape) if type.shape else numbers[0].item() if type.is_weak else numbers[0]


def rendered(line: str, messages: Sequence[Message]) -> str:
    """The text for a line that a kernel has written. Any other line stays as it is."""
    if not line.startswith("#"):
        return line + "\n"
    words = iter(_NUMBER.findall(line[1:]))
    return "".join(
        piece
        if isinstance(piece, str)
        else format(_CONVERSIONS[piece[1]](_number(piece[0], words)), piece[2])
        for piece in messages[int(next(words))].pieces
    )
