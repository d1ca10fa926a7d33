"""Sums of data that comes in parts."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._blocks import Job
from ._call import Values
from ._device import DeviceLike
from ._errors import BAD_MERGE, WRONG_TYPE, ArgumentTypeError, InputError
from ._reductions import dtype_of_sum
from ._state import Stored
from ._values import DType, dtype_from, name_of

# The layout of a total in docs/parallel.md: digits of 32 bits from 2^-1074 up, and then two flags.
_DIGITS = _native.exact_total_words - 2
_MOST_UNITS = 1 << 32 * (_DIGITS - 1)  # This rounds to infinity, and still fits the last digit.
_PLUS_INFINITY, _MINUS_INFINITY = 1, 2


class PartialSum(Stored):
    """The exact sum of some values, from `partial_sum`. `PartialSum(dtype)` is that of none.

    Sums of one dtype add with `+`, in any order and grouping, and `result()` is then `lockstep.sum` of all
    the values.
    """

    def __init__(self, dtype: DTypeLike) -> None:
        given = dtype_from(dtype)
        if given.kind not in "iuf" or given.itemsize not in (4, 8):
            raise ArgumentTypeError(
                WRONG_TYPE,
                f"there is no sum of {name_of(given)}",
                "use 32- or 64-bit integers or floats.",
            )
        self._dtype = dtype_of_sum(given)
        self._units = 0  # Of 1 for integers, and of the least float64 for floats.
        self._infinities = 0

    @property
    def dtype(self) -> DType:
        """The type of the result: that of floats, and 64 bits for integers."""
        return self._dtype

    def result(self) -> Any:
        """The sum as a NumPy scalar: wrapped if it is an integer, and rounded once if it is a float."""
        if self._dtype.kind != "f":
            return np.frombuffer(self._units.to_bytes(self._dtype.itemsize, "little"), self._dtype)[0]
        job = Job("reference")  # One rounding is not worth a compilation.
        total, rounded = job.device.upload(self._total()), job.single(self._dtype)
        job.run(_native.Algorithms.round_total, total._memory, rounded._memory)
        return rounded.numpy()[0]

    def __add__(self, other: PartialSum) -> PartialSum:
        if not isinstance(other, PartialSum):
            return NotImplemented
        if other.dtype != self.dtype:
            raise InputError(
                BAD_MERGE,
                f"a sum of {other.dtype} is added to one of {self.dtype}",
                "give all parts one dtype.",
            )
        return self._with(self._units + other._units, self._infinities | other._infinities)

    def __radd__(self, zero: int) -> PartialSum:
        """For Python's own `sum`, which starts from 0."""
        return self if isinstance(zero, int) and zero == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PartialSum) and self._saved() == other._saved()

    def __hash__(self) -> int:
        return hash(self._units)

    def __repr__(self) -> str:
        return f"<lockstep.PartialSum of {self.dtype}: {self.result()}>"

    def _with(self, units: int, infinities: int = 0) -> PartialSum:
        made = copy.copy(self)
        made._units = units if self._dtype.kind == "f" else units % (1 << 8 * self._dtype.itemsize)
        made._infinities = infinities
        return made

    def _total(self) -> NDArray[np.int64]:
        """The words that `add_exactly` would have left, unless the sum is far past the largest float."""
        units = max(-_MOST_UNITS, min(self._units, _MOST_UNITS))
        low = [units >> 32 * place & 0xFFFFFFFF for place in range(_DIGITS - 1)]
        flags = [bool(self._infinities & flag) for flag in (_PLUS_INFINITY, _MINUS_INFINITY)]
        return np.array([*low, units >> 32 * (_DIGITS - 1), *flags], np.int64)

    def _saved(self) -> dict[str, Any]:
        return {"dtype": self._dtype.name, "units": self._units, "infinities": self._infinities}

    def _restore(self, saved: dict[str, Any]) -> None:
        self._dtype, self._units, self._infinities = (
            np.dtype(saved["dtype"]),
            saved["units"],
            saved["infinities"],
        )


def partial_sum(values: Values, *, device: DeviceLike = "auto") -> PartialSum:
    """The sum of these values before any rounding, to be added to those of other parts."""
    job = Job(device, values)
    elements = job.numbers(values)
    empty = PartialSum(elements.dtype)
    if elements.dtype.kind != "f":
        return empty._with(int(job.reduce(elements, "sum", empty.dtype)))
    total = job.device.zeros(_native.exact_total_words, np.int64)
    job.run(_native.Algorithms.add_exactly, job.memory(elements), total._memory)
    *digits, plus, minus = total.numpy().tolist()
    infinities = (_PLUS_INFINITY if plus else 0) | (_MINUS_INFINITY if minus else 0)
    return empty._with(sum(digit << 32 * place for place, digit in enumerate(digits)), infinities)
