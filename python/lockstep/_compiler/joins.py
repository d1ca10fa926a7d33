"""Where paths meet: one variable for what each of them holds under a name."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, NoReturn, TypeAlias

from . import aliases, ir, memory
from .dtypes import Bounds, Type, fits, joined, limits, storage_for, union
from .emitter import Emitter, bare
from .ir import Block, Node, Variable
from .items import Box, Edge, Item, Items, Names, Region, Selection, Static, Unusable, Value, View
from .positions import TYPE_CONFLICT, UNASSIGNED, UNSUPPORTED, Position, refusal
from .views import is_whole_array


class Slot(NamedTuple):
    """A variable. As a small array it may be, in Python, the memory of any of its `sources`."""

    type: Type
    bounds: Bounds | None
    sources: frozenset[Box | Region]


class Bundle(NamedTuple):
    forms: "tuple[Form, ...]"
    kind: type
    names: tuple[str, ...]


class Kept(NamedTuple):
    """The same item on every path, which needs no variable."""

    item: Item


Form: TypeAlias = Slot | Bundle | Kept


class Subject(NamedTuple):
    """What a message about a join calls it, and where it points."""

    text: str
    at: Position


def opened(e: Emitter, form: Form) -> Form:
    """With variables for all that can have one."""
    item = form.item if isinstance(form, Kept) else None
    if isinstance(item, Items):
        return Bundle(tuple(opened(e, Kept(part)) for part in item.items), item.kind, item.names)
    if isinstance(item, Value | Box | Selection) or (isinstance(item, View) and not is_whole_array(item)):
        return _slot_of(e, item)
    return form


def _slot_of(e: Emitter, item: Item) -> Slot:
    type = memory.type_of(e, item)
    value = item.value if isinstance(item, Box) and not item.variable else item
    bounds = (
        None if not type.is_integral else value.bounds if isinstance(value, Value) else limits(type.dtype)
    )
    return Slot(type, bounds, aliases.sources_of(item))


def _is_same(a: Item, b: Item) -> bool:
    if isinstance(a, Static) and isinstance(b, Static):
        return a.value is b.value and (a.path == b.path or not a.is_argument)
    if isinstance(a, View) and isinstance(b, View) and is_whole_array(a) and is_whole_array(b):
        return a.base is b.base
    return a is b


def _refuse_mix(subject: Subject, a: Form, b: Form) -> NoReturn:
    if all(isinstance(form, Kept) and isinstance(form.item, View) for form in (a, b)):
        raise refusal(
            UNSUPPORTED,
            subject.at,
            f"{subject.text} may be either of two arrays",
            "call a helper once for each; to swap two arrays, write two steps in the loop.",
        )
    shown = [
        str(f.type) if isinstance(f, Slot) else memory.describe(f.item) if isinstance(f, Kept) else "a tuple"
        for f in (a, b)
    ]
    are_numbers = isinstance(a, Slot) and isinstance(b, Slot) and a.type.shape == b.type.shape
    raise refusal(
        TYPE_CONFLICT,
        subject.at,
        f"{subject.text} is {shown[0]} on one path and {shown[1]} on another",
        "convert one of them, as with `np.float32(x)` or `.astype`."
        if are_numbers
        else "give it one form on every path, as by starting from `np.zeros(3, np.float32)`.",
    )


def merged(e: Emitter, a: Form, b: Form, subject: Subject) -> Form:
    if isinstance(a, Kept) and isinstance(b, Kept) and _is_same(a.item, b.item):
        return a
    a, b = opened(e, a), opened(e, b)
    if isinstance(a, Bundle) and isinstance(b, Bundle) and (len(a.forms), *a[1:]) == (len(b.forms), *b[1:]):
        return a._replace(
            forms=tuple(merged(e, x, y, subject) for x, y in zip(a.forms, b.forms, strict=True))
        )
    if isinstance(a, Slot) and isinstance(b, Kept) and isinstance(b.item, View):
        b = _slot_of(e, b.item)
    if isinstance(b, Slot) and isinstance(a, Kept) and isinstance(a.item, View):
        a = _slot_of(e, a.item)
    if not (isinstance(a, Slot) and isinstance(b, Slot) and (type := joined(a.type, b.type))):
        _refuse_mix(subject, a, b)
    bounds = union(a.bounds, b.bounds) if type.is_integral and a.bounds and b.bounds else None
    if bounds and not fits(bounds, type.dtype):
        bounds = limits(type.dtype)
    # A weak array that takes a NumPy type is converted, and so shares nothing.
    sources = (slot.sources for slot in (a, b) if slot.type.is_weak == type.is_weak)
    return Slot(type, bounds, frozenset().union(*sources))


def slots_in(form: Form) -> Iterator[Slot]:
    if isinstance(form, Slot):
        yield form
    elif isinstance(form, Bundle):
        for part in form.forms:
            yield from slots_in(part)


def variables_for(form: Form, name: str) -> list[Variable]:
    return [
        Variable(storage_for(slot.type.dtype, slot.bounds), slot.type.shape, name, is_mutable=True)
        for slot in slots_in(form)
    ]


def item_over(e: Emitter, form: Form, variables: Iterator[Variable]) -> Item:
    if isinstance(form, Kept):
        return form.item
    if isinstance(form, Bundle):
        return Items(tuple(item_over(e, part, variables) for part in form.forms), form.kind, form.names)
    variable = next(variables)
    value = e.value_of(variable, form.type, form.bounds)
    return aliases.new_box(e, value, form.sources, variable.name) if memory.is_array(value) else value


def operands_for(e: Emitter, form: Form, item: Item) -> Iterator[ir.Operand]:
    """What the variables of the form take from this item."""
    if isinstance(form, Slot):
        value = e.cast(memory.load(e, item), form.type.dtype, form.type.is_weak)
        yield e.stored_as(value, storage_for(form.type.dtype, form.bounds))
    elif isinstance(form, Bundle):
        assert isinstance(item, Items)
        for part, inner in zip(form.forms, item.items, strict=True):
            yield from operands_for(e, part, inner)


def assign_on(e: Emitter, edge: Edge, forms: dict[str, Form], variables: dict[str, list[Variable]]) -> None:
    with e.back_at(edge):
        targets: list[Node] = []
        values: list[Node] = []
        for name, form in forms.items():
            for variable, operand in zip(
                variables[name], operands_for(e, form, edge.names[name]), strict=True
            ):
                if operand is not variable:
                    targets.append(variable)
                    values.append(bare(operand))
        if any(value is target for value in values for target in targets):
            e.emit(ir.Assign(e.at, targets + values))
        else:
            for pair in zip(targets, values, strict=True):
                e.emit(ir.Assign(e.at, list(pair)))


def edge_here(e: Emitter, names: Names) -> Edge:
    return Edge(dict(names), e.reserve(), e.tick(), e.elsewhere, e.at)


def unassigned(name: str) -> Unusable:
    return Unusable(
        UNASSIGNED, f"`{name}` may have no value here", "assign it before the branch or the loop."
    )


def join(
    e: Emitter, edges: Sequence[Edge], entry: Edge, subjects: dict[str, Subject], declarations: Block
) -> Names:
    """The names after a construct that began at `entry`. Only those in `subjects` are still to be read."""
    names: Names = {}
    forms: dict[str, Form] = {}
    for name in dict.fromkeys(name for edge in edges for name in edge.names):
        items = [edge.names.get(name) or unassigned(name) for edge in edges]
        unusable = next((item for item in items if isinstance(item, Unusable)), None)
        if all(item is entry.names.get(name) for item in items):
            names[name] = items[0]
        elif unusable or name not in subjects:
            names[name] = unusable or unassigned(name)
        else:
            form: Form = Kept(items[0])
            for item in items[1:]:
                form = merged(e, form, Kept(item), subjects[name])
            forms[name] = _lasting(e, form, entry.time, subjects[name])
    variables = {name: variables_for(form, name) for name, form in forms.items()}
    declarations += (ir.Let(e.at, variable=variable) for group in variables.values() for variable in group)
    for edge in edges:
        assign_on(e, edge, forms, variables)
    return names | {name: item_over(e, form, iter(variables[name])) for name, form in forms.items()}


def _lasting(e: Emitter, form: Form, born: int, subject: Subject) -> Form:
    """What was made inside the construct lies out of scope after it, even if every path has the same."""
    if isinstance(form, Kept) and not (isinstance(form.item, Static) or aliases.outlives(form.item, born)):
        if isinstance(form.item, Items):
            form = Bundle(tuple(map(Kept, form.item.items)), form.item.kind, form.item.names)
        elif isinstance(form.item, View):
            form = _slot_of(e, form.item)
        elif isinstance(form := opened(e, form), Kept):
            raise refusal(
                UNSUPPORTED,
                subject.at,
                f"{subject.text} is {memory.describe(form.item)} that is made inside a branch or a loop",
                "make it outside.",
            )
    if isinstance(form, Bundle):
        return form._replace(forms=tuple(_lasting(e, part, born, subject) for part in form.forms))
    return form
