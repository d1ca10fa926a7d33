"""Subscripts: which part of an array, a small array or a record they name."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from .._values import DType
from .arithmetic import binary
from .dtypes import LONGEST_AXIS, MOST_SCALARS, RANDOM, Shape, Type
from .emitter import Emitter
from .ir import Array, IndexSite
from .items import Box, Index, Selection, Step, Value, View
from .positions import TYPE_CONFLICT, UNSUPPORTED, Position


class Axis(NamedTuple):
    """Only an axis of an `array` may have another size in another call."""

    size: int
    number: int
    subject: Array | Shape

    @property
    def array(self) -> Array | None:
        return self.subject if isinstance(self.subject, Array) else None


class Key(NamedTuple):
    """One entry of a subscript."""

    value: Value | slice | str
    at: Position
    is_literal: bool = False


def layout_of(view: View) -> tuple[DType, list[Axis]]:
    """The type of its elements, and the axes that are left."""
    base = view.base
    dtype, shape = (base.dtype, base.shape) if isinstance(base, Array) else base.value.type[:2]
    subject = base if isinstance(base, Array) else shape
    outer = [Axis(size, number, subject) for number, size in enumerate(shape)][len(view.outer) :]
    inner: list[Axis] = []
    for step in view.inner:
        if isinstance(step, str):
            field = dtype[step]
            dtype = field.base
            inner += (Axis(size, number, field.shape) for number, size in enumerate(field.shape))
        else:
            del inner[0]
    return dtype, outer + inner


def size_of(axis: Axis) -> int:
    """The kernel is then compiled for this size."""
    if axis.array:
        axis.array.pinned.add(axis.number)
    return axis.size


def length_of(e: Emitter, axis: Axis) -> Value:
    return e.extent(axis.array, axis.number) if axis.array else e.constant(axis.size)


def type_of_view(e: Emitter, view: View) -> Type:
    """As one value."""
    dtype, axes = layout_of(view)
    if axes and axes[0].array and axes[0].array.is_list and axes[0].number == 0:
        e.refuse(UNSUPPORTED, "a whole list is used as a value", "write a loop over its items.")
    e.require_small(tuple(axis.size for axis in axes))
    return Type(dtype, tuple(map(size_of, axes)), isinstance(view.base, Box) and view.base.value.type.is_weak)


def is_whole_array(view: View) -> bool:
    return isinstance(view.base, Array) and not view.steps


def is_small(view: View) -> bool:
    """Whether it can be one value, at the sizes of the call that is being compiled."""
    return 0 < math.prod(axis.size for axis in layout_of(view)[1]) <= MOST_SCALARS


def name_of_view(view: View) -> str:
    return view.base.name + "".join(f"[{step!r}]" for step in view.inner if isinstance(step, str))


def _with_step(view: View, step: Step) -> View:
    rank = len(view.base.shape if isinstance(view.base, Array) else view.base.value.type.shape)
    if isinstance(step, Index) and len(view.outer) < rank:
        return View(view.base, (*view.outer, step), view.inner, view.row)
    return View(view.base, view.outer, (*view.inner, step), view.row)


def field_of(e: Emitter, view: View, name: str) -> View:
    dtype, axes = layout_of(view)
    if dtype.names is None or dtype == RANDOM or name not in dtype.names:
        fields = f"one of {', '.join(map(repr, dtype.names))}" if dtype.names else "an integer"
        e.refuse(TYPE_CONFLICT, f"a {Type(dtype)} has no field {name!r}", f"index it with {fields}.")
    if any(not axis.array for axis in axes) and view.inner:
        e.refuse(UNSUPPORTED, "this takes a field of several records at once", "index the records first.")
    return _with_step(view, name)


def indexed(
    e: Emitter, view: View, index: Value, at: Position | None = None, is_literal: bool = False
) -> View:
    dtype, axes = layout_of(view)
    if not axes:
        name = f"`{name_of_view(view)}`" if view.base.name else "this"
        e.refuse(
            TYPE_CONFLICT,
            f"there are too many indices for {name}, whose elements are {Type(dtype)}",
            "give one index for each axis, and name a record's field, as in `a[i]['mass']`.",
        )
    if index.type.shape or index.type.kind not in "iu":
        e.refuse(
            TYPE_CONFLICT,
            f"an index is a {index.type}",
            "give each axis one integer, as in `a[v[0], v[1]]` or `a[tuple(v)]`."
            if index.type.shape
            else "convert it with `int(x)`.",
        )
    axis, literal = axes[0], None
    if is_literal and index.constant < 0:
        literal = index.constant
        index = binary(e, "+", length_of(e, axis), index)
    size = LONGEST_AXIS if axis.array and axis.number == 0 and not axis.array.space else axis.size
    if index.is_constant and not 0 <= index.constant < size:
        # The kernel language would refuse this constant, while Python fails only if the access is reached.
        operand = e.pinned(e.stored_as(index, index.storage))
        index = Value(index.type, operand, index.known_bounds, index.formula)
    name = view.base.name if axis.array else name_of_view(view)
    return _with_step(view, Index(index, IndexSite(at or e.at, name, axis.subject, axis.number, literal)))


def rows_of(e: Emitter, view: View) -> list[View]:
    axis = layout_of(view)[1][0]
    if axis.size > MOST_SCALARS or (axis.array and axis.array.is_list and axis.number == 0):
        e.refuse(
            UNSUPPORTED,
            f"`{view.base.name}` is too long to take apart, or has no fixed length",
            "write a loop over `range(len(...))`.",
        )
    return [indexed(e, view, e.constant(index)) for index in range(size_of(axis))]


def subscripted(e: Emitter, view: View, keys: Sequence[Key]) -> View | Selection:
    keys = list(keys)
    if len(keys) <= len(layout_of(view)[1]):
        while keys and keys[-1].value == slice(None):
            keys.pop()
    if any(isinstance(key.value, slice) for key in keys):
        return _selection(e, view, keys)
    for value, at, is_literal in keys:
        if isinstance(value, str):
            view = field_of(e, view, value)
        elif isinstance(value, Value):
            view = indexed(e, view, value, at, is_literal)
    return view


def _selection(e: Emitter, view: View, keys: list[Key]) -> Selection:
    axes = layout_of(view)[1]
    if len(keys) > len(axes) or any(isinstance(key.value, str) for key in keys):
        e.refuse(TYPE_CONFLICT, "there are too many indices", "give one index or slice for each axis.")
    choices: list[list[Key]] = []
    shape: list[int] = []
    for key, axis in itertools.zip_longest(keys, axes, fillvalue=None):
        assert axis is not None
        if key and not isinstance(key.value, slice):
            choices.append([key])
            continue
        if axis.size > MOST_SCALARS or (axis.array and axis.array.is_list and axis.number == 0):
            e.refuse(UNSUPPORTED, "this slices a long axis", "write a loop over its indices.")
        part = key.value if key and isinstance(key.value, slice) else slice(None)
        choices.append([Key(e.constant(index), e.at) for index in range(size_of(axis))[part]])
        shape.append(len(choices[-1]))
    e.require_small(tuple(shape))
    elements = [subscripted(e, view, choice) for choice in itertools.product(*choices)]
    return Selection(view, tuple(shape), [element for element in elements if isinstance(element, View)])
