"""Arguments and captured objects, and the tests that tell whether a later call may reuse the translation.

Everything is found by a path: a Python expression over the arguments `a0`, `a1`, ... and `objects`.
"""

import dataclasses
import enum
import struct
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from .._builtins.lists import List
from .._builtins.random import Random
from .._builtins.small import WeakArray, is_weak
from .._errors import WRONG_TYPE, ArgumentTypeError
from .._values import DType, bfloat16, native_dtype
from . import aliases
from .arrays import describe_array, is_array_like
from .dtypes import (
    FLOAT,
    INT,
    MOST_SCALARS,
    TRUTH,
    Type,
    is_number,
    record_layout,
    storage_for,
    unsupported_part,
)
from .emitter import Emitter
from .ir import Array, Block, Variable
from .items import Item, Items, Method, Static, Value, View
from .positions import TOO_LARGE, TYPE_CONFLICT, UNSUPPORTED, located

_WEAK_TYPES: dict[type, Type] = {bool: TRUTH, int: INT, float: FLOAT}


def is_same(a: Any, b: Any) -> bool:
    """Whether two captured values give the same code."""
    if type(a) is not type(b):
        return False
    if isinstance(a, np.ndarray | np.generic):
        return (a.dtype, a.shape) == (b.dtype, b.shape) and a.tobytes() == b.tobytes()
    if isinstance(a, float):
        return struct.pack("d", a) == struct.pack("d", b)
    return isinstance(a, int | str | np.dtype | MethodType | range) and bool(a == b)


class Inputs:
    """`start` is the block, before all others, that takes what is computed from the inputs."""

    def __init__(self, e: Emitter, start: Block) -> None:
        self._e = e
        self._start = start
        self._items: dict[str, Item] = {}
        self._names: dict[int, str] = {}
        self.objects: dict[str, Any] = {"is_same": is_same, "is_weak": is_weak}
        self.guards: list[str] = []
        self.arrays: list[Array] = []
        self.scalars: dict[Variable, Type] = {}
        self.captured: dict[str, str] = {}  # The path and the name of each array that is a constant.

    def name_for(self, value: object) -> str:
        if id(value) not in self._names:
            self._names[id(value)] = f"o{len(self._names)}"
            self.objects[self._names[id(value)]] = value
        return self._names[id(value)]

    def adopt(self, value: Any, path: str | None, name: str, is_argument: bool = False) -> Item:
        """Without a path the object is taken to stay as it is, like those of NumPy's own modules."""
        if path in self._items:
            return self._items[path]
        e = self._e
        parallel, attempts, time = e.parallel, e.attempts, e.time
        # An input exists before the kernel starts, wherever it is first used.
        e.parallel, e.attempts, e.time = None, [], -(10**6)
        try:
            with e.writing(self._start):
                item = self._adopt(value, path, name, is_argument)
        finally:
            e.parallel, e.attempts, e.time = parallel, attempts, time
        if path:
            self._items[path] = item
        return item

    def attribute(self, owner: Static, name: str) -> Item:
        """Of a module, a class or an object. A property gives the method that computes it."""
        value = owner.value
        member = getattr(type(value), name, None)
        is_numpys = type(value).__module__.startswith("numpy")
        if isinstance(member, property) and isinstance(member.fget, FunctionType) and not is_numpys:
            return Method(self.adopt(member.fget, None, name), owner)
        if hasattr(type(member), "python"):  # A kernel that is a method.
            return Method(Static(member), owner)
        if not hasattr(value, name):
            self._e.refuse(TYPE_CONFLICT, f"{value!r:.60} has no attribute `{name}`", "correct the name.")
        found = getattr(value, name)
        module = getattr(value, "__name__", None) if type(value) is type(np) else None
        is_fixed = module is not None and module.partition(".")[0] in ("numpy", "math", "lockstep")
        path = None if is_fixed or owner.path is None else f"{owner.path}.{name}"
        if getattr(found, "__self__", None) is value and hasattr(found, "__func__"):
            function = self.adopt(found.__func__, path and f"{path}.__func__", name)
            return Method(function, owner)
        return self.adopt(found, path, name, owner.is_argument)

    def _guard(self, path: str | None, test: str) -> None:
        if path:
            self.guards.append(test.replace("@", path))

    def _adopt(self, value: Any, path: str | None, name: str, is_argument: bool) -> Item:
        kind = type(value)
        if isinstance(value, tuple) or (kind is list and not is_argument):
            if len(value) > MOST_SCALARS:
                self._e.refuse(TOO_LARGE, f"`{name}` has {len(value)} items", "pass them as an array.")
            self._guard(path, f"type(@) is {self.name_for(kind)} and len(@) == {len(value)}")
            fields = getattr(kind, "_fields", ())
            names = [f"{name}_{field}" for field in fields or range(len(value))]
            parts = (
                self.adopt(v, path and f"{path}[{k}]", names[k], is_argument) for k, v in enumerate(value)
            )
            return Items(tuple(parts), kind, fields)
        if (is_argument or kind is List) and path and (item := self._argument(value, path, name)):
            return item
        is_constant = isinstance(value, int | float | np.number | np.bool_ | np.ndarray)
        if isinstance(value, np.ndarray):
            self._require_capturable(value, name)
            self._guard(path, f"is_same(@, {self.name_for(value.copy())})")
            self.captured[path or self.name_for(value)] = name
        elif is_constant or isinstance(value, str | np.dtype | MethodType):
            self._guard(path, f"(@ is {self.name_for(value)} or is_same(@, {self.name_for(value)}))")
        elif isinstance(value, Random) or is_array_like(value):
            self._require_capturable(value, name)
        elif is_argument and _is_plain_object(value):
            self._guard(path, f"type(@) is {self.name_for(kind)}")
            return Static(value, path, is_argument=True)
        else:
            self._guard(path, f"@ is {self.name_for(value)}")
        return self._constant(value, name) if is_constant else Static(value, path)

    def _constant(self, value: Any, name: str) -> Item:
        e = self._e
        if not isinstance(value, np.ndarray | np.generic):
            return e.constant(
                value
                if type(value) in _WEAK_TYPES
                else int(value)
                if isinstance(value, int)
                else float(value)
            )
        self._require_element(value.dtype, name, is_scalar=True)
        type_ = Type(native_dtype(value.dtype), value.shape, is_weak(value))
        constant = e.constant(np.array(value, type_.dtype), type_)
        return self._callers(constant, name) if value.shape else constant

    def _callers(self, value: Value, name: str) -> Item:
        box = aliases.new_box(self._e, value, name=name)
        box.is_callers = True
        return box

    def _require_capturable(self, value: object, name: str) -> None:
        if isinstance(value, Random):
            self._e.refuse(
                UNSUPPORTED,
                f"`{name}` is a `Random` from outside the kernel",
                "pass a seed, and make it inside.",
            )
        if not isinstance(value, np.ndarray) or value.size > MOST_SCALARS or value.dtype.names:
            self._e.refuse(
                UNSUPPORTED,
                f"`{name}` is captured, and is no constant of at most {MOST_SCALARS} numbers",
                "pass it to the kernel as an argument.",
            )

    def _argument(self, value: Any, path: str, name: str) -> Item | None:
        e, kind = self._e, type(value)
        if kind in _WEAK_TYPES or isinstance(value, np.generic):
            if kind not in _WEAK_TYPES:
                self._require_element(value.dtype, name, is_scalar=True)
            type_ = _WEAK_TYPES.get(kind) or Type(value.dtype)
            self._guard(path, f"type(@) is {self.name_for(kind)}")
            variable = Variable(storage_for(type_.dtype), (), name, argument=path)
            self.scalars[variable] = type_
            return e.value_of(variable, type_)
        if kind is WeakArray and is_weak(value):
            self._guard(path, f"type(@) is {self.name_for(kind)} and is_weak(@) and @.shape == {value.shape}")
            e.require_small(value.shape)
            parts = [
                self._argument(value.item(k), f"{path}.item({k})", f"{name}_{k}") for k in range(value.size)
            ]
            return self._callers(e.assemble([p for p in parts if isinstance(p, Value)], value.shape), name)
        if kind in (list, dict, set):
            self._refuse_argument(name, f"a {kind.__name__}", "pass an array, a tuple or a dataclass.")
        if not (isinstance(value, List) or is_array_like(value)):
            return None
        dtype, shape = describe_array(value, f"the argument `{name}`")
        self._require_element(dtype, name)
        if not 1 <= len(shape) <= 4:
            self._refuse_argument(name, f"an array with {len(shape)} axes", "pass a number, or 1 to 4 axes.")
        array = Array(name, dtype, shape, path, is_list=isinstance(value, List))
        array.has_attributes = isinstance(value, np.recarray)
        if array.is_list:
            array.pinned.update(range(1, len(shape)))
        self.arrays.append(array)
        return View(array)

    def _require_element(self, dtype: DType, name: str, is_scalar: bool = False) -> None:
        dtype = native_dtype(dtype) if dtype.names is None else dtype
        if is_scalar and (not is_number(dtype) or dtype == bfloat16):
            self._refuse_argument(name, f"a scalar of {dtype}", "pass integers, floats or booleans.")
        if (part := unsupported_part(dtype)) is not None:
            self._refuse_argument(
                name,
                f"an array with {'fields' if dtype.names else 'elements'} of {part}",
                "use integers, floats or booleans. A field of a record has 32 or 64 bits, or is a boolean.",
            )
        if dtype.names and record_layout(dtype) is None:
            self._refuse_argument(
                name,
                f"an array of {dtype}",
                "give the records NumPy's default layout, or that of `align=True`.",
            )

    def _refuse_argument(self, name: str, what: str, fix: str) -> None:
        raise located(
            ArgumentTypeError, WRONG_TYPE, self._e.at, f"`{name}` is {what}, which no kernel takes", fix
        )


def _is_plain_object(value: object) -> bool:
    """One whose attributes are arguments too."""
    if isinstance(value, type | FunctionType | enum.Enum | type(np)) or hasattr(type(value), "python"):
        return False
    is_users = type(value).__module__.partition(".")[0] not in ("builtins", "numpy", "math")
    return dataclasses.is_dataclass(value) or is_users
