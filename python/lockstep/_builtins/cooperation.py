"""Atomics, workgroups and subgroups, for loops with `independent=True`.

CPython runs one iteration after another, so it can do the atomics, but nothing that waits for the others.
"""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from .._errors import ONLY_COMPILED, InputError
from .._values import HostArray


def _only_compiled(name: str) -> NoReturn:
    raise InputError(
        ONLY_COMPILED,
        f"`{name}` needs iterations that run side by side, and CPython runs one after another",
        'call the kernel itself. To debug it, use `print`, `.check` or `.to("reference")`.',
    )


def _update(array: Any, index: Any, value: Any, change: Callable[[Any, Any], Any]) -> Any:
    old = array[index]
    array[index] = change(old, np.asarray(value).astype(old.dtype))
    return old


def atomic_add(array: Any, index: Any, value: Any) -> Any:
    """Adds to `array[index]`, an integer of 32 or 64 bits, and gives its old value."""
    return _update(array, index, value, np.add)


def atomic_min(array: Any, index: Any, value: Any) -> Any:
    """Keeps the smaller, and gives the old value."""
    return _update(array, index, value, np.minimum)


def atomic_max(array: Any, index: Any, value: Any) -> Any:
    """Keeps the larger, and gives the old value."""
    return _update(array, index, value, np.maximum)


def atomic_and(array: Any, index: Any, value: Any) -> Any:
    """Keeps the bitwise and, and gives the old value."""
    return _update(array, index, value, np.bitwise_and)


def atomic_or(array: Any, index: Any, value: Any) -> Any:
    """Keeps the bitwise or, and gives the old value."""
    return _update(array, index, value, np.bitwise_or)


def atomic_xor(array: Any, index: Any, value: Any) -> Any:
    """Keeps the bitwise exclusive or, and gives the old value."""
    return _update(array, index, value, np.bitwise_xor)


def atomic_exchange(array: Any, index: Any, value: Any) -> Any:
    """Writes, and gives the old value."""
    return _update(array, index, value, lambda old, new: new)


def atomic_cas(array: Any, index: Any, expected: Any, value: Any) -> Any:
    """Writes if the element is the expected one, and gives the old value."""
    return _update(array, index, value, lambda old, new: new if old == expected else old)


def atomic_load(array: Any, index: Any) -> Any:
    """Reads an element that other iterations change with atomics."""
    return array[index]


def atomic_store(array: Any, index: Any, value: Any) -> None:
    """Writes an element that other iterations use with atomics."""
    atomic_exchange(array, index, value)


def shared(shape: int | tuple[int, ...], dtype: DTypeLike) -> HostArray:
    """An array for each workgroup, which holds zeros when the workgroup starts."""
    _only_compiled("shared")


def barrier() -> None:
    """Waits for the workgroup, and orders its accesses to memory."""
    _only_compiled("barrier")


def subgroup_barrier() -> None:
    """Orders the accesses to memory of the lanes that reach it together."""
    _only_compiled("subgroup_barrier")


def local_index(axis: int = 0) -> int:
    """The iteration's position in its workgroup, along one of the loop's variables."""
    _only_compiled("local_index")


def workgroup_index(axis: int = 0) -> int:
    """The workgroup's position, along one of the loop's variables."""
    _only_compiled("workgroup_index")


def lane() -> int:
    """The iteration's position in its subgroup, from 0 to 31."""
    _only_compiled("lane")


def ballot(condition: Any) -> np.uint32:
    """A bit for each lane that is here and whose condition is true."""
    _only_compiled("ballot")


def shuffle(value: Any, lane: Any) -> Any:
    """The value of another lane, or 0 if that is not here."""
    _only_compiled("shuffle")


def subgroup_add(value: Any) -> Any:
    """The sum of the lanes that are here."""
    _only_compiled("subgroup_add")


def subgroup_prefix_add(value: Any) -> Any:
    """The sum of the lanes before this one."""
    _only_compiled("subgroup_prefix_add")


def subgroup_min(value: Any) -> Any:
    """The least value of the lanes that are here."""
    _only_compiled("subgroup_min")


def subgroup_max(value: Any) -> Any:
    """The greatest value of the lanes that are here."""
    _only_compiled("subgroup_max")


def subgroup_and(value: Any) -> Any:
    """The bitwise and of the lanes that are here."""
    _only_compiled("subgroup_and")


def subgroup_or(value: Any) -> Any:
    """The bitwise or of the lanes that are here."""
    _only_compiled("subgroup_or")


def subgroup_xor(value: Any) -> Any:
    """The bitwise exclusive or of the lanes that are here."""
    _only_compiled("subgroup_xor")
