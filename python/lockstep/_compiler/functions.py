"""Finds the handler of a function, a method or an attribute."""

import functools
from collections.abc import Hashable

from .._values import bfloat16
from . import (
    arithmetic,
    array_functions,
    lockstep_functions,
    maths_functions,
    memory,
    python_functions,
    views,
)
from .emitter import Emitter
from .handlers import HANDLERS, Handler
from .ir import Array
from .items import Item, Items, Method, Selection, Static, Value, View
from .positions import UNSUPPORTED

# Importing these fills the table.
_MODULES = (array_functions, lockstep_functions, maths_functions, python_functions)
_FIXES = {
    "random": "draw from `lk.Random(seed, i)`.",
    "numpy.random": "draw from `lk.Random(seed, i)`.",
    "lockstep": "call it outside the kernel. Inside, accumulate with `+=`, `min` or `max`.",
}


def handler_for(function: object) -> Handler | None:
    if isinstance(function, type) and function.__name__ == "bfloat16":
        return functools.partial(array_functions.convert, bfloat16)
    return HANDLERS.get(function) if isinstance(function, Hashable) else None


def method_handler(name: str) -> Handler:
    return HANDLERS[f".{name}"]


def unknown_function(function: object) -> tuple[str, str]:
    """The message and the fix."""
    module = getattr(function, "__module__", None) or type(getattr(function, "__self__", None)).__module__
    name = getattr(function, "__name__", type(function).__name__)
    fix = next((fix for start, fix in _FIXES.items() if module.startswith(start)), None)
    if isinstance(function, type) and module.partition(".")[0] not in ("builtins", "numpy", "lockstep"):
        fix = "make it a `NamedTuple` or a frozen dataclass with plain fields, or pass an instance."
    return f"a kernel cannot call `{name}`", fix or "write it as a function in Python, or call it outside."


def array_attribute(e: Emitter, owner: Item, name: str) -> Item:
    """Of a number, an array or a record."""
    is_field = isinstance(owner, View) and name in (views.layout_of(owner)[0].names or ())
    if (isinstance(owner, Value) and not owner.type.is_weak) or memory.is_array(owner):
        if name in ("dtype", "shape", "ndim", "size"):
            return _layout_attribute(e, owner, name)
        if (
            is_field
            and isinstance(owner, View)
            and isinstance(owner.base, Array)
            and owner.base.has_attributes
        ):
            return memory.settled(e, views.field_of(e, owner, name))
        if name == "T":
            return array_functions.transposed(e, owner)
        if f".{name}" in HANDLERS:
            return Method(name, owner)
    fix = (
        f"write `[{name!r}]`."
        if is_field
        else "index it, or write it out with the functions that kernels have."
    )
    e.refuse(UNSUPPORTED, f"{memory.describe(owner)} has no `{name}` in a kernel", fix)


def _layout_attribute(e: Emitter, owner: Item, name: str) -> Item:
    if isinstance(owner, Value | Selection):
        dtype, shape, _ = memory.type_of(e, owner)
        axes = [views.Axis(size, number, shape) for number, size in enumerate(shape)]
    else:
        dtype, axes = views.layout_of(memory.as_view(e, owner))
    if name in ("dtype", "ndim"):
        return Static(dtype) if name == "dtype" else e.constant(len(axes))
    extents = [views.length_of(e, axis) for axis in axes]
    if name == "shape":
        return Items(tuple(extents))
    return functools.reduce(functools.partial(arithmetic.binary, e, "*"), extents or [e.constant(1)])
