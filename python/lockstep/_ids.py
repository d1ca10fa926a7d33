"""What a graph's user calls its nodes or labels, and their numbers."""

import bisect
from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import NO_SUCH_LABEL, NO_SUCH_NODE, InputError
from ._values import HostArray, brief

# Consecutive numbers, ascending numbers, or anything hashable.
IdValues: TypeAlias = range | HostArray | list[Hashable]


class Ids:
    def __init__(self, values: IdValues, word: str) -> None:
        self.values = values
        self._word = word
        # Made at first use. `cached_property` would take a lock, which a forked child may find held.
        self._array: HostArray | None = None
        self._numbers: dict[Hashable, int] | None = None

    @staticmethod
    def of_file(native: int | HostArray | list[Hashable], word: str) -> "Ids":
        if isinstance(native, int):
            return Ids(range(1, native + 1), word)
        if isinstance(native, list):
            return Ids(native, word)
        numbers = native.view(np.uint64)
        return Ids(numbers.view(np.int64) if numbers[-1] < 2**63 else numbers, word)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def array(self) -> HostArray:
        if self._array is None:
            if isinstance(self.values, range):
                self._array = np.arange(self.values.start, self.values.stop)
            elif isinstance(self.values, list):
                self._array = np.fromiter(self.values, object, len(self))
            else:
                self._array = self.values
            self._array.flags.writeable = False
        return self._array

    def number_of(self, wanted: Any) -> int | None:
        if isinstance(self.values, list):
            if self._numbers is None:
                self._numbers = {value: number for number, value in enumerate(self.values)}
            try:
                return self._numbers.get(wanted)
            except TypeError:  # It cannot be hashed, so it is no id.
                return None
        if isinstance(wanted, bool) or not isinstance(wanted, int | np.integer):
            return None
        value = int(wanted)
        if isinstance(self.values, range):
            return value - self.values.start if value in self.values else None
        number = bisect.bisect_left(self.values, value, key=int)
        return number if number < len(self) and int(self.values[number]) == value else None

    def require(self, wanted: object) -> int:
        number = self.number_of(wanted)
        if number is not None:
            return number
        word, values = self._word, self.values
        raise InputError(
            NO_SUCH_NODE if word == "node" else NO_SUCH_LABEL,
            f"the graph has no {word} {brief(wanted)}",
            f"use one of its {len(self)} {word}s, which run from {brief(values[0])} to {brief(values[-1])}."
            if len(self)
            else f"give the graph {word}s when it is made.",
        )

    def numbers_of(self, wanted: object) -> NDArray[np.uint32]:
        """Of one id, or of several. A tuple that is an id counts as one."""
        if isinstance(wanted, np.ndarray):
            wanted = wanted.reshape(-1)
            if wanted.dtype.kind in "iu" and wanted.size and not isinstance(self.values, list):
                return self._numbers_of_array(wanted)
        elif (
            isinstance(wanted, str | bytes)
            or not isinstance(wanted, Iterable)
            or self.number_of(wanted) is not None
        ):
            wanted = (wanted,)
        return np.array([self.require(one) for one in wanted], np.uint32)

    def _numbers_of_array(self, wanted: HostArray) -> NDArray[np.uint32]:
        self.require(wanted.min())
        self.require(wanted.max())
        if isinstance(self.values, range):
            return (wanted - self.values.start).astype(np.uint32)
        wanted = wanted.astype(self.array.dtype)
        numbers = np.searchsorted(self.array, wanted)
        for stray in wanted[self.array[numbers] != wanted]:
            self.require(stray)
        return numbers.astype(np.uint32)
