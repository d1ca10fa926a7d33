"""Loads, stores and accumulations, and the naming of what they work on."""

from collections.abc import Sequence

import numpy as np

from .._values import DType, bfloat16
from . import aliases, ir
from .context import Access, Retry
from .dtypes import RANDOM, Type, is_narrow, joined, storage_for
from .emitter import Emitter, bare
from .ir import Array, Effect, Node, Variable
from .items import (
    Box,
    Closure,
    Index,
    Item,
    Items,
    Method,
    Range,
    Row,
    Selection,
    Space,
    Static,
    Text,
    Value,
    View,
)
from .positions import TYPE_CONFLICT, UNSUPPORTED
from .views import field_of, layout_of, rows_of, type_of_view

ACCUMULATIONS = {"+": "accumulate", "-": "accumulate", "min": "accumulate_min", "max": "accumulate_max"}


def describe(item: Item) -> str:
    if isinstance(item, Value | Box):
        return f"a {(item if isinstance(item, Value) else item.value).type}"
    if isinstance(item, View | Selection):
        return "an array"
    if isinstance(item, Items):
        return f"a {item.kind.__name__}"
    if isinstance(item, Static):
        name = getattr(item.value, "__name__", None)
        return "None" if item.value is None else f"`{name}`" if name else f"a {type(item.value).__name__}"
    kinds = {
        Closure: "a function",
        Method: "a method",
        Range: "a range",
        Space: "a parallel range",
        Text: "text",
    }
    return kinds.get(type(item), "nothing")


def is_array(item: Item) -> bool:
    """Or a record: what Python shares between names."""
    if isinstance(item, Value):
        return bool(item.type.shape) or item.type.kind == "V"
    return isinstance(item, Box | View | Selection)


def type_of(e: Emitter, item: Item) -> Type:
    if isinstance(item, Value | Box):
        return (item if isinstance(item, Value) else item.value).type
    if isinstance(item, View):
        return type_of_view(e, item)
    if isinstance(item, Selection):
        return type_of_view(e, item.elements[0]).shaped(item.shape)
    e.refuse(TYPE_CONFLICT, f"{describe(item)} is used as a number", "give a number or a small array.")


def as_view(e: Emitter, item: Item) -> View:
    if isinstance(item, View):
        return item
    if isinstance(item, Box):
        return View(item)
    return View(aliases.new_box(e, load(e, item), aliases.sources_of(item)))


def bind(e: Emitter, item: Item, name: str = "") -> Item:
    """What a name, a parameter or a tuple holds of the item."""
    if isinstance(item, Value):
        if isinstance(item.operand, Variable) and not item.operand.name:
            item.operand.name = name
        return aliases.new_box(e, item, name=name) if is_array(item) else item
    if isinstance(item, Box):
        item.name = item.name or name
        return item
    if isinstance(item, View) and isinstance(item.base, Array):
        if not item.outer:
            item.base.name = item.base.name or name
            return item
        if item.row and item.row.view.steps == item.steps:
            item.row.name = item.row.name or name
            return item
        view = View(item.base, item.outer, item.inner)
        view.row = Row(view, e.tick(), e.reserve(), name)
        return view
    if isinstance(item, View | Selection):
        return aliases.new_box(e, load(e, item), aliases.sources_of(item), name)
    return item


def place_in(e: Emitter, base: Node, view: View) -> ir.Place:
    indices = [bare(e.stored_as(s.value, s.value.storage)) for s in view.steps if isinstance(s, Index)]
    return ir.Place([base, *indices], tuple(s.site if isinstance(s, Index) else s for s in view.steps), e.at)


def note_access(e: Emitter, view: View, kind: str, statement: ir.Statement | None = None) -> None:
    base = view.base
    if e.parallel and (not base.space if isinstance(base, Array) else aliases.is_outer(e, base)):
        e.parallel.accesses.append(Access(base, view.steps, kind, e.at, statement))


def _is_piecewise(view: View) -> bool:
    """The kernel language has no value for such a part, so it goes row by row."""
    dtype, axes = layout_of(view)
    if isinstance(view.base, Box):
        return bool(view.inner) and len(view.outer) < len(view.base.value.type.shape)
    if not axes or not axes[0].array:
        return False
    return not view.outer or bool(view.inner) or is_narrow(dtype) or bool(view.base.space)


def load(e: Emitter, item: Item) -> Value:
    """A tuple gives what `numpy.array` makes of it."""
    if isinstance(item, Value):
        return item
    if isinstance(item, Items) and item.items:
        return array_from(e, item)
    if isinstance(item, Selection):
        return e.assemble([_load_view(e, element) for element in item.elements], item.shape)
    if isinstance(item, Box):
        item = View(item)
    if not isinstance(item, View):
        e.refuse(TYPE_CONFLICT, f"{describe(item)} is used as a number", "give a number or a small array.")
    row = item.row
    if row is None or row.view.steps != item.steps:
        return _load_view(e, item)
    aliases.use(e, row)
    if row.is_written:
        return _load_view(e, item)
    if row.loaded is None:
        with e.writing(row.home):
            row.loaded = _load_view(e, item)
        if isinstance(row.loaded.operand, Variable):
            row.loaded.operand.name = row.name
    return row.loaded


def _load_view(e: Emitter, view: View) -> Value:
    type, base = type_of_view(e, view), view.base
    if _is_piecewise(view):
        return e.stack([_load_view(e, row) for row in rows_of(e, view)])
    note_access(e, view, "read")
    storage = storage_for(type.dtype)
    if isinstance(base, Array):
        return e.value_of(e.let(place_in(e, base, view), storage, type.shape), type)
    aliases.use(e, base)
    base.last_read = e.tick()
    if base.variable:
        node = place_in(e, base.variable, view) if view.steps else base.variable
        return e.value_of(e.let(node, storage, type.shape), type)
    value = base.value
    if view.inner:
        return e.value_of(e.let(place_in(e, value.operand, view), storage, type.shape), type)
    if all(index.value.is_constant for index in view.outer):
        for index in view.outer:
            value = e.element(value, index.value.constant)
        return value
    variable = e.let(place_in(e, e.pinned(value.operand), view), value.storage, type.shape)
    return e.value_of(variable, type, value.known_bounds)


def settled(e: Emitter, item: View | Selection) -> Item:
    """Python reads a number at once, while a row or a record stays a view."""
    if isinstance(item, View):
        dtype, axes = layout_of(item)
        if not axes and Type(dtype).kind != "V":
            return _load_view(e, item)
    return item


def parts_of(e: Emitter, item: Item) -> Sequence[Item]:
    """What iterating over it gives."""
    if isinstance(item, Items):
        return item.items
    if isinstance(item, Range):
        if not all(value.is_constant for value in (item.start, item.stop, item.step)):
            e.refuse(
                UNSUPPORTED, "this range is unrolled, and has no constant bounds", "write a `for` statement."
            )
        numbers = range(item.start.constant, item.stop.constant, item.step.constant)
        e.count_work(len(numbers[: 10**6]))
        return [e.constant(number) for number in numbers]
    if is_array(item):
        view = as_view(e, item)
        dtype, axes = layout_of(view)
        if axes:
            return [bind(e, settled(e, row)) for row in rows_of(e, view)]
        if dtype.names and dtype != RANDOM:
            return [bind(e, settled(e, field_of(e, view, name))) for name in dtype.names]
    e.refuse(TYPE_CONFLICT, f"{describe(item)} cannot be taken apart", "give a tuple or a small array.")


def array_from(e: Emitter, item: Item, dtype: DType | None = None, keeps_weak: bool = False) -> Value:
    """Nested tuples and arrays as one array. In `numpy.array`, Python's numbers are not weak."""
    leaves: list[Value] = []

    def gather(part: Item) -> object:
        if isinstance(part, Items) and part.items:
            return [gather(inner) for inner in part.items]
        leaves.append(load(e, part))
        return leaves[-1]

    tree = gather(item)
    types = [leaf.type for leaf in leaves]
    is_weak = keeps_weak and dtype is None and all(type.is_weak for type in types)
    if dtype is None and len({type.dtype for type in types}) == 1:
        dtype = types[0].dtype
    elif dtype is None:
        if any(type.kind == "V" or type.dtype == bfloat16 for type in types):
            e.refuse(TYPE_CONFLICT, "these values have no common type", "convert them to one type.")
        dtype = np.result_type(*(t.python_type() if t.is_weak and keeps_weak else t.dtype for t in types))

    def build(node: object) -> Value:
        if isinstance(node, Value):
            return e.cast(node, dtype, is_weak)
        assert isinstance(node, list)
        rows = [build(inner) for inner in node]
        if len({row.type.shape for row in rows}) > 1:
            e.refuse(TYPE_CONFLICT, "the rows of this array differ in shape", "give all one shape.")
        return e.stack(rows)

    return build(tree)


def converted(e: Emitter, item: Item, type: Type) -> Value:
    """What an assignment to a part of this type stores."""
    if type.kind == "V" and not type.shape and isinstance(item, Items):
        return _record_from(e, item, type.dtype)
    if type.is_weak:
        given = array_from(e, item, keeps_weak=True).type
        if joined(given.shaped(()), type.shaped(())) != type.shaped(()):
            e.refuse(
                TYPE_CONFLICT,
                f"a {given} is stored in an array of {type.shaped(())}, which has no dtype of its own",
                "give the array one, as with `np.zeros(3, np.float32)` or `.astype`.",
            )
    value = array_from(e, item, type.dtype)
    return e.broadcast(
        Value(value.type._replace(is_weak=type.is_weak), value.operand, value.bounds), type.shape
    )


def _record_from(e: Emitter, items: Items, dtype: DType) -> Value:
    names = dtype.names or ()
    if len(items.items) != len(names):
        e.refuse(TYPE_CONFLICT, f"a {Type(dtype)} has {len(names)} fields", "give a value for each.")
    box = aliases.new_box(e, Value(Type(dtype), e.let(None, dtype)))
    for name, item in zip(names, items.items, strict=True):
        store(e, field_of(e, View(box), name), item)
    return load(e, box)


def store(e: Emitter, target: View | Selection, item: Item, kind: str = "write") -> None:
    base = target.base.base if isinstance(target, Selection) else target.base
    if isinstance(base, Box):
        aliases.prepare_change(e, base)
    for view, value in pieces(e, target, converted(e, item, type_of(e, target))):
        place = written_place(e, view)
        e.emit(ir.Assign(e.at, [place, bare(e.stored_as(value, storage_for(value.type.dtype)))]))
        note_access(e, view, kind)


def pieces(
    e: Emitter, target: View | Selection, value: Value, to_scalars: bool = False
) -> list[tuple[View, Value]]:
    """The parts that one statement each can write, with their values."""
    if isinstance(target, Selection):
        return list(zip(target.elements, e.scalars(value), strict=True))
    if not (_is_piecewise(target) or (to_scalars and value.type.shape)):
        return [(target, value)]
    rows = zip(rows_of(e, target), e.elements(value), strict=True)
    return [piece for row, part in rows for piece in pieces(e, row, part, to_scalars)]


def written_place(e: Emitter, view: View) -> Node:
    if isinstance(view.base, Array):
        if view.base.is_list:
            e.refuse(UNSUPPORTED, "an item of a list is changed", "append to another list, or pass an array.")
        aliases.note_write(e, view.base, view)
        return place_in(e, view.base, view)
    assert view.base.variable
    aliases.note_change(e, view.base)
    return place_in(e, view.base.variable, view) if view.steps else view.base.variable


def accumulates(e: Emitter, target: View | Selection) -> bool:
    """Whether an update of this part with `+=`, `-=`, `min` or `max` does. The spelling alone decides."""
    view = target.elements[0] if isinstance(target, Selection) else target
    loop, base = e.parallel, view.base
    if loop is None or isinstance(base, Box):
        return isinstance(base, Box) and aliases.is_outer(e, base)
    if base.space:
        return False
    spelled = [step.value for step in view.steps if isinstance(step, Index)]
    if base not in loop.accumulated and not all(index in spelled for index in loop.indices):
        loop.accumulated.add(base)
        if any(access.array is base and access.kind == "update" for access in loop.accesses):
            raise Retry(loop)
    return base in loop.accumulated


def require_accumulable(e: Emitter, type: Type, addend: Type) -> None:
    if type.kind not in "iuf" or is_narrow(type.dtype):
        e.refuse(
            TYPE_CONFLICT,
            f"the iterations of a parallel loop accumulate into {type}",
            "accumulate into integers or floats of 32 or 64 bits."
            + (" A flag in a variable takes `|=` and `&=`." if type.kind == "b" else ""),
        )
    if addend.kind == "V" or (addend.kind == "f" and type.kind != "f"):
        e.refuse(TYPE_CONFLICT, f"{addend} is accumulated into {type}", "convert it first, as with `int(x)`.")


def accumulation(e: Emitter, symbol: str, place: Node, addend: Value) -> ir.Statement:
    """The addend has the type and the shape of the place."""
    operand = e.stored_as(addend, storage_for(addend.type.dtype))
    if symbol == "-":
        operand = e.prefix("-", operand, addend.type.shape)
    form = ACCUMULATIONS[symbol] + "({}, {})"
    call = ir.Expression(form, [place, operand], e.at, effect=Effect.WRITES, changes_first=True)
    e.emit(statement := ir.Perform(e.at, [call]))
    return statement


def accumulate(e: Emitter, target: View | Selection, symbol: str, item: Item) -> None:
    base = target.base.base if isinstance(target, Selection) else target.base
    if isinstance(base, Box):
        aliases.prepare_change(e, base, is_accumulated=True)
    type, addend = type_of(e, target), load(e, item)
    require_accumulable(e, type, addend.type)
    for view, value in pieces(e, target, converted(e, addend, type), to_scalars=type.kind != "f"):
        note_access(e, view, ACCUMULATIONS[symbol], accumulation(e, symbol, written_place(e, view), value))


def append(e: Emitter, array: Array, item: Item) -> None:
    value = converted(e, item, Type(array.dtype, array.shape[1:]))
    operands: list[Node] = [array, e.stored_as(value, storage_for(array.dtype))]
    call = ir.Expression("append({}, {})", operands, e.at, effect=Effect.WRITES, changes_first=True)
    e.emit(ir.Perform(e.at, [call]))
    note_access(e, View(array), "append")
