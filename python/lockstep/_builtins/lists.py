"""Lists that kernels append to."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._device import Buffer, Device
from .._state import Stored
from .._values import U8, DType, HostArray, dtype_from, whole


class List(Stored):
    """A list of numbers, of rows with a `shape`, or of records, which grows as kernels append to it.

    Its items stay on the device that last used them.
    """

    def __init__(self, dtype: DTypeLike, shape: int | tuple[int, ...] = ()) -> None:
        element = dtype_from(dtype)
        extents = (*(shape if isinstance(shape, tuple) else (shape,)), *element.shape)
        self._dtype: DType = element.base
        self._row = tuple(whole(extent, "shape", least=1) for extent in extents)
        self._item_bytes: int = np.dtype((self._dtype, self._row)).itemsize
        self._host = bytearray()
        self._resident: Buffer | None = None  # While there is one, `_host` is empty.

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """The length, and then the shape of an item."""
        return (len(self), *self._row)

    def __len__(self) -> int:
        words = self._resident
        return (len(self._host) if words is None else words.size * words.dtype.itemsize) // self._item_bytes

    def append(self, item: Any) -> None:
        """Adds a number, a row or a record, converted as by an assignment to an array."""
        room = np.zeros((1, *self._row), self._dtype)
        room[0] = item
        self._on_host().extend(room.tobytes())

    def clear(self) -> None:
        """Drops all items."""
        self._host, self._resident = bytearray(), None

    def numpy(self) -> HostArray:
        """A copy of the items."""
        return self._over(self._host.copy() if self._resident is None else self._resident.numpy())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("a list becomes an array only as a copy")
        return np.asarray(self.numpy(), dtype)

    def __getitem__(self, key: Any) -> Any:
        item = self._over(self._on_host())[key]
        return item.copy() if isinstance(item, np.ndarray | np.void) else item

    def __iter__(self) -> Iterator[Any]:
        return iter(self.numpy())

    def __repr__(self) -> str:
        return f"<lockstep.List of {' x '.join(map(str, self.shape))} {self._dtype}>"

    def _over(self, memory: Any) -> HostArray:
        return np.frombuffer(memory, self._dtype).reshape(-1, *self._row)

    def _on_host(self) -> bytearray:
        if self._resident is not None:
            self._host, self._resident = bytearray(self._resident.numpy().tobytes()), None
        return self._host

    def _on(self, device: Device, word: DType) -> Buffer:
        if self._resident is None or self._resident.device is not device:
            self._resident = device.upload(np.frombuffer(self._on_host(), U8).view(word))
            self._host = bytearray()
        return self._resident

    def _saved(self) -> dict[str, Any]:
        return {"items": self.numpy()}

    def _restore(self, saved: dict[str, Any]) -> None:
        List.__init__(self, saved["items"].dtype, saved["items"].shape[1:])
        self._host = bytearray(saved["items"].tobytes())
