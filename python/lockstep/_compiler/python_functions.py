"""Python's built-in functions."""

import functools
from collections.abc import Iterator

from . import arithmetic, memory, printing, views
from .dtypes import BOOL, F64, I64, INT, Type
from .emitter import Emitter
from .handlers import HANDLERS, NONE, constant, handles, integer, scalar
from .items import Item, Items, Range, Selection, Static, Value, View
from .positions import TYPE_CONFLICT, UNSUPPORTED


@handles(len)
def _len(e: Emitter, sequence: Item) -> Item:
    if isinstance(sequence, Items):
        return e.constant(len(sequence.items))
    if isinstance(sequence, Selection):
        return e.constant(sequence.shape[0])
    axes = views.layout_of(memory.as_view(e, sequence))[1] if memory.is_array(sequence) else []
    if not axes:
        e.refuse(TYPE_CONFLICT, f"{memory.describe(sequence)} has no length", "give an array or a tuple.")
    return views.length_of(e, axes[0])


@handles(range)
def range_of(e: Emitter, start: Item, stop: Item | None = None, step: Item | None = None, /) -> Range:
    given = [e.constant(0) if stop is None else start, stop or start, step or e.constant(1)]
    start, stop, step = (e.cast(integer(e, item, "a range"), I64, is_weak=True) for item in given)
    if step.constant == 0:
        e.refuse(TYPE_CONFLICT, "the step of this range is zero", "give another.")
    return Range(start, stop, step)


@handles(reversed)
def _reversed(e: Emitter, sequence: Item) -> Item:
    if not isinstance(sequence, Range) or sequence.step.constant not in (1, -1):
        return Items(tuple(memory.parts_of(e, sequence))[::-1], Iterator)
    ends = (arithmetic.binary(e, "-", end, sequence.step) for end in (sequence.stop, sequence.start))
    return Range(next(ends), next(ends), e.constant(-sequence.step.constant))


def _unrolled(e: Emitter, sequence: Item, name: str) -> list[Item]:
    if isinstance(sequence, View) and views.is_whole_array(sequence):
        e.refuse(UNSUPPORTED, f"`{name}` runs over a whole array", "write `for i in range(len(a))`.")
    return list(memory.parts_of(e, sequence))


@handles(tuple)
def _tuple(e: Emitter, sequence: Item) -> Item:
    return Items(tuple(memory.parts_of(e, sequence)))


@handles(list)
def _list(e: Emitter, sequence: Item) -> Item:
    return Items(tuple(memory.parts_of(e, sequence)), list)


@handles(enumerate)
def _enumerate(e: Emitter, sequence: Item, start: Item | None = None) -> Item:
    numbered = enumerate(_unrolled(e, sequence, "enumerate"), constant(e, start, "`start`") if start else 0)
    return Items(tuple(Items((e.constant(index), item)) for index, item in numbered), Iterator)


@handles(zip)
def _zip(e: Emitter, *sequences: Item, strict: Item | None = None) -> Item:
    columns = [_unrolled(e, sequence, "zip") for sequence in sequences]
    if strict and constant(e, strict, "`strict`") and len(set(map(len, columns))) > 1:
        e.refuse(TYPE_CONFLICT, "the sequences of this `zip` differ in length", "give all one length.")
    return Items(tuple(map(Items, zip(*columns, strict=False))), Iterator)


@handles(abs)
def _abs(e: Emitter, x: Item) -> Item:
    return arithmetic.unary(e, "abs", memory.load(e, x))


@handles(pow)
def _pow(e: Emitter, base: Item, exp: Item) -> Item:
    return arithmetic.binary(e, "**", memory.load(e, base), memory.load(e, exp))


@handles(divmod)
def _divmod(e: Emitter, x: Item, y: Item) -> Item:
    a, b = memory.load(e, x), memory.load(e, y)
    return Items(tuple(memory.bind(e, arithmetic.binary(e, symbol, a, b)) for symbol in ("//", "%")))


def _extreme(name: str, e: Emitter, first: Item, *others: Item) -> Item:
    items = [first, *others] if others else memory.parts_of(e, first)
    if not items or any(map(memory.is_array, items)):
        e.refuse(
            TYPE_CONFLICT, f"`{name}` takes one or more numbers", f"for arrays, write `np.{name}imum(a, b)`."
        )
    values = [scalar(e, item, f"`{name}`") for item in items]
    type = arithmetic.one_type(e, [value.type for value in values], f"the result of `{name}`")
    if type.is_integral:  # Then a Python integer that loses need not fit the type.
        values.sort(key=lambda value: value.type.is_weak)
    result = functools.reduce(lambda a, b: arithmetic.extreme(e, name, a, b, type, keeps_first=True), values)
    return e.cast(result, type.dtype, type.is_weak)


HANDLERS[min] = functools.partial(_extreme, "min")
HANDLERS[max] = functools.partial(_extreme, "max")


@handles(sum)
def _sum(e: Emitter, sequence: Item, start: Item | None = None) -> Item:
    values = [memory.load(e, item) for item in (start or e.constant(0), *memory.parts_of(e, sequence))]
    return functools.reduce(functools.partial(arithmetic.binary, e, "+"), values)


def _truths(symbol: str, e: Emitter, sequence: Item) -> Item:
    if isinstance(sequence, Items) and sequence.kind is Iterator:
        e.refuse(
            UNSUPPORTED,
            "`any` and `all` stop a generator early, and a kernel evaluates all its items",
            "put the comprehension in square brackets, or write `and` and `or`.",
        )
    truths = [arithmetic.truth(e, memory.load(e, item)) for item in memory.parts_of(e, sequence)]
    return functools.reduce(
        functools.partial(arithmetic.binary, e, symbol), truths or [e.constant(symbol == "&")]
    )


HANDLERS[any] = functools.partial(_truths, "|")
HANDLERS[all] = functools.partial(_truths, "&")


@handles(int)
def _int(e: Emitter, x: Item) -> Value:
    value = scalar(e, x, "`int`")
    return (
        e.constant(int(value.constant))
        if value.is_constant and value.type.is_integral
        else e.cast(value, I64, True)
    )


@handles(float)
def _float(e: Emitter, x: Item) -> Item:
    if isinstance(x, Static) and isinstance(x.value, str) and x.value.lower().lstrip("+-") in ("inf", "nan"):
        return e.constant(float(x.value))
    return e.cast(scalar(e, x, "`float`"), F64, is_weak=True)


@handles(bool)
def _bool(e: Emitter, x: Item) -> Item:
    return arithmetic.truth(e, memory.load(e, x))


def to_integer(name: str, e: Emitter, x: Item) -> Value:
    """`name` is the kernel language's rounding."""
    value = scalar(e, x, "rounding")
    if name == "round_even" and value.type == Type(BOOL):
        e.refuse(TYPE_CONFLICT, "`round` does not take NumPy's bool", "write `int(x)`.")
    if value.type.kind == "f":
        value = Value(value.type, e.call(name, [value.operand], ()))
    return e.cast(value, INT.dtype, is_weak=True)


HANDLERS[round] = functools.partial(to_integer, "round_even")


@handles(print)
def _print(e: Emitter, *values: Item, sep: Item = NONE, end: Item = NONE) -> Item:
    texts = [item.value if isinstance(item, Static) else 0 for item in (sep, end)]
    if not all(isinstance(text, str | None) for text in texts):
        e.refuse(UNSUPPORTED, "`sep` or `end` is no constant text", "write it out.")
    separator, ending = (
        default if text is None else str(text) for text, default in zip(texts, " \n", strict=True)
    )
    printing.show(e, values, separator, ending)
    return NONE
