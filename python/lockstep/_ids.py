"""What a graph's user calls its nodes or labels, and their numbers."""

import bisect
from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import NO_SUCH_LABEL, NO_SUCH_NODE, UNSAVED_ID, InputError
from ._host import host_array
from ._values import HostArray, brief, require_length

# Consecutive numbers, ascending numbers, or anything hashable.
IdValues: TypeAlias = range | HostArray | list[Hashable]


def _is_bool(value: object) -> bool:
    return isinstance(value, bool | np.bool_)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _array_of(ids: list[Hashable]) -> HostArray:
    are_numbers = all(type(one) is int and abs(one) < 2**63 for one in ids)
    return np.fromiter(ids, np.int64 if are_numbers else object, len(ids))


class Ids:
    def __init__(self, values: IdValues, word: str) -> None:
        self.values = values
        self.hint = ""  # It ends the fix for an id that is absent.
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
        if np.any(numbers[1:] < numbers[:-1]):
            return Ids(numbers.tolist(), word)
        return Ids(numbers.view(np.int64) if numbers[-1] < 2**63 else numbers, word)

    def for_file(self) -> HostArray | list[bytes]:
        """As a saved graph has them: all whole numbers from 0, or all text."""
        values = self.array
        if values.dtype != object and not np.any(values < 0):
            return values.astype(np.uint64)
        has_text = isinstance(values[0], str)
        for one in values:
            is_number = isinstance(one, int | np.integer) and not _is_bool(one) and 0 <= int(one) < 2**64
            if not (isinstance(one, str) if has_text else is_number):
                raise InputError(
                    UNSAVED_ID,
                    f"the {self._word} {brief(one)} cannot be saved",
                    f"make all {self._word}s text, or all whole numbers from 0; or pickle the graph.",
                )
        if has_text:
            return [one.encode(errors="surrogateescape") for one in values]
        return np.fromiter(map(int, values), np.uint64, len(values))

    def subset(self, numbers: NDArray[np.uint32]) -> "Ids":
        """The numbers ascend."""
        values = self.array[numbers]
        return Ids(values.tolist() if isinstance(self.values, list) else values, self._word)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def array(self) -> HostArray:
        if self._array is None:
            if isinstance(self.values, range):
                self._array = np.arange(self.values.start, self.values.stop)
            elif isinstance(self.values, list):
                self._array = _array_of(self.values)
            else:
                self._array = self.values
            self._array.flags.writeable = False
        return self._array

    def number_of(self, wanted: Any) -> int | None:
        if isinstance(self.values, list):
            if self._numbers is None:
                self._numbers = {value: number for number, value in enumerate(self.values)}
            try:
                found = self._numbers.get(wanted)
            except TypeError:  # It cannot be hashed, so it is no id.
                return None
            # To a dictionary True is 1.
            return None if found is None or _is_bool(wanted) != _is_bool(self.values[found]) else found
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
        if not len(self):
            how = ", as in `Graph.from_file(path, labels=True)`" if word == "label" else ""
            fix = f"give the graph {word}s when it is made{how}."
        elif isinstance(wanted, str) != isinstance(values[0], str):
            fix = f"mind the type: its first {word} is {brief(values[0])}."
        else:
            fix = f"use one of its {len(self)} {word}s, from {brief(values[0])} to {brief(values[-1])}."
        code = NO_SUCH_NODE if word == "node" else NO_SUCH_LABEL
        raise InputError(code, f"the graph has no {word} {brief(wanted)}", fix + self.hint)

    def one(self, wanted: object) -> NDArray[np.uint32]:
        return np.array([self.require(wanted)], np.uint32)

    def numbers_of(self, wanted: object) -> NDArray[np.uint32]:
        """Of one id, of several, or of a mask of nodes. A tuple that is an id counts as one."""
        if type(wanted) is int:
            return self.one(wanted)
        if isinstance(wanted, np.ndarray) or getattr(wanted, "ndim", None) == 1:
            index = getattr(wanted, "index", None)
            wanted = host_array(wanted, f"a list of {self._word}s").reshape(-1)
            if wanted.dtype.kind == "b" and self._word == "node":
                require_length(wanted.size, len(self), "a mask of nodes")
                return self._numbers_of_mask(wanted, index)
            if wanted.dtype.kind in "iu" and wanted.size and not isinstance(self.values, list):
                return self._numbers_of_array(wanted)
        elif isinstance(wanted, str | bytes) or not isinstance(wanted, Iterable) or self._is_one_id(wanted):
            wanted = (wanted,)
        if isinstance(self.values, list):
            wanted = [match for one in wanted for match in self._matching(one) or [one]]
        return np.array([self.require(one) for one in wanted], np.uint32)

    def _numbers_of_mask(self, mask: HostArray, index: object) -> NDArray[np.uint32]:
        """A pandas Series goes by its index if that holds the nodes, as it does in pandas itself."""
        is_default = isinstance(index, Iterable) and np.array_equal(np.asarray(index), np.arange(len(mask)))
        if isinstance(index, Iterable) and not is_default:
            numbers = [self.number_of(one) for one in index]
            if None not in numbers:
                return np.array(numbers, np.uint32)[mask]
        return np.flatnonzero(mask).astype(np.uint32)

    def _matching(self, wanted: object) -> list[Any]:
        """In text that is no id as it stands, `*` matches any text. Nothing else is special."""
        if not isinstance(wanted, str) or "*" not in wanted or self.number_of(wanted) is not None:
            return []
        pattern = _encoded(wanted)
        names = (one for one in self.values if isinstance(one, str))
        return [name for name in names if _native.matches_wildcards(pattern, _encoded(name))]

    def _is_one_id(self, wanted: Iterable[object]) -> bool:
        """Where ids are tuples, one that is absent is reported whole."""
        if self.number_of(wanted) is not None:
            return True
        looks_like_one = isinstance(wanted, tuple) and len(self) > 0 and isinstance(self.values[0], tuple)
        return looks_like_one and any(
            self.number_of(part) is None and not isinstance(part, tuple) for part in wanted
        )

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
