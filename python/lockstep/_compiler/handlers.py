"""The table of the functions that the compiler knows, and what their handlers share."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .._values import DType, native_dtype
from . import memory
from .dtypes import MOST_SCALARS, Shape, unsupported_part
from .emitter import Emitter
from .items import Item, Items, Static, Value
from .polynomials import Extent
from .positions import TYPE_CONFLICT, UNSUPPORTED

Handler: TypeAlias = Callable[..., Item]
"""It takes the emitter, and then the items of the call's arguments."""

AnyHandler = TypeVar("AnyHandler", bound=Handler)
NONE = Static(None)
HANDLERS: dict[object, Handler] = {}
"""A method is under its name, with a dot before it."""


def handles(*functions: object) -> Callable[[AnyHandler], AnyHandler]:
    def register(handler: AnyHandler) -> AnyHandler:
        HANDLERS.update(dict.fromkeys(functions, handler))
        return handler

    return register


def is_none(item: Item) -> bool:
    return isinstance(item, Static) and item.value is None


def scalar(e: Emitter, item: Item, what: str) -> Value:
    value = memory.load(e, item)
    if value.type.shape or value.type.kind == "V":
        e.refuse(TYPE_CONFLICT, f"{what} takes a number, and is given a {value.type}", "give it one element.")
    return value


def integer(e: Emitter, item: Item, what: str) -> Value:
    value = scalar(e, item, what)
    if value.type.kind not in "iu":
        e.refuse(
            TYPE_CONFLICT,
            f"{what} takes an integer, and is given a {value.type}",
            "convert it with `int(x)`.",
        )
    return value


def constant(e: Emitter, item: Item, what: str) -> Any:
    """The extent of a short axis counts as one, for which the kernel is then compiled."""
    value = scalar(e, item, what)
    unknown = value.formula and value.formula.lone_unknown
    if unknown and isinstance(unknown.origin, Extent):
        array, axis = unknown.origin
        if array.shape[axis] <= MOST_SCALARS and axis > 0:
            array.pinned.add(axis)
            return array.shape[axis]
    if not value.is_constant:
        e.refuse(
            UNSUPPORTED,
            f"{what} must be known when the kernel is compiled",
            "write a number, or capture it from a global or a closure. An argument's value does not count.",
        )
    return value.constant


def count(e: Emitter, item: Item, what: str) -> int:
    number = constant(e, integer(e, item, what), what)
    if number < 1:
        e.refuse(TYPE_CONFLICT, f"{what} is {number}", "give 1 or more.")
    return int(number)


def shape_from(e: Emitter, item: Item) -> Shape:
    return tuple(count(e, part, "an extent") for part in (item.items if isinstance(item, Items) else [item]))


def dtype_from(e: Emitter, item: Item) -> DType:
    try:
        if not isinstance(item, Static):
            raise TypeError
        dtype = np.dtype(item.value)
    except TypeError:
        e.refuse(TYPE_CONFLICT, f"{memory.describe(item)} is no dtype", "give one such as `np.float32`.")
    dtype = dtype if dtype.names else native_dtype(dtype)
    if unsupported_part(dtype) is not None:
        e.refuse(TYPE_CONFLICT, f"a kernel cannot hold {dtype}", "use integers, floats or booleans.")
    return dtype
