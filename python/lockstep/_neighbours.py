"""A grid that finds the points near a position, in an order that is the same on every device."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._blocks import histogram, prefix_sum, sort_by_key
from ._builtins.loops import prange
from ._call import device_for
from ._device import DeviceLike, as_device
from ._dlpack import HOST
from ._errors import BAD_OPTION, WRONG_SHAPE, InputError
from ._python_kernel import kernel
from ._state import Stored
from ._values import HostArray, brief


class NeighbourGrid(Stored):
    """Sorts points of one to three dimensions into cells as wide as `radius`.

    Space wraps around a table that grows with the number of points, so they may lie anywhere.
    """

    def __init__(self, points: Any, radius: float, device: DeviceLike = "auto") -> None:
        if not (isinstance(radius, int | float | np.floating) and 0 < radius < math.inf):
            raise InputError(BAD_OPTION, f"`radius` cannot be {brief(radius)}", "pass a positive number.")
        shape = tuple(getattr(points, "shape", ()))
        if len(shape) != 2 or not 1 <= shape[1] <= 3:
            raise InputError(
                WRONG_SHAPE, f"the points have the shape {shape}", "pass an array of n rows of 1 to 3."
            )
        count, dimensions = shape
        # The margin keeps rounding from putting two points within the radius two cells apart.
        self.scale = 1 / (float(radius) * (1 + 2**-10))
        self.bits = np.int32(min(max(math.ceil(count.bit_length() / dimensions), 2), 24 // dimensions))
        home = device_for(as_device(device), [points])
        keys, numbers = (
            np.zeros(count, np.int32) if home._space == HOST else home.zeros(count, np.int32)
            for _ in range(2)
        )
        _find_keys.to(home)(self, points, keys, numbers)
        self.order = sort_by_key(keys, numbers, device=home)[1]
        counts = histogram(keys, 2 ** (int(self.bits) * dimensions) + 1, device=home)
        self.starts = prefix_sum(counts, exclusive=True, device=home)

    def near(self, position: HostArray) -> "_Candidates":
        """For a `for` loop: the number of each point within the radius, and of some beyond it, once."""
        return _Candidates(self, _cell_of(self, position), np.zeros(3, np.uint32))

    def _saved(self) -> dict[str, Any]:
        order, starts = np.asarray(self.order), np.asarray(self.starts)  # They may be on a GPU.
        return {"scale": self.scale, "bits": self.bits, "order": order, "starts": starts}


def _cell_of(grid: NeighbourGrid, position: HostArray) -> HostArray:
    cell: HostArray = np.floor(position * grid.scale).astype(np.int32)
    return cell


def _key_of(grid: NeighbourGrid, cell: HostArray, neighbour: Any) -> Any:
    """Of one of the cells around this one, whose offsets are the digits of `neighbour` in base 3."""
    key = np.int32(0)
    for axis, coordinate in enumerate(cell[::-1]):
        offset = np.int32(neighbour // 3 ** (len(cell) - 1 - axis) % 3) - 1
        key = key << grid.bits | (coordinate + offset) & ((1 << grid.bits) - 1)
    return key


@kernel
def _find_keys(grid: NeighbourGrid, points: Any, keys: Any, numbers: Any) -> None:
    for i in prange(len(points)):
        cell = _cell_of(grid, points[i])
        keys[i] = _key_of(grid, cell, 3 ** len(cell) // 2)
        numbers[i] = i


def _next(grid: NeighbourGrid, cell: HostArray, state: HostArray) -> Any:
    """The state holds the next of the surrounding cells, and a position and an end in `order`."""
    while state[1] == state[2]:
        if state[0] == 3 ** len(cell):
            return -1
        key = _key_of(grid, cell, state[0])
        state[0], state[1], state[2] = state[0] + 1, grid.starts[key], grid.starts[key + 1]
    state[1] += 1
    return grid.order[state[1] - 1]


@dataclass(frozen=True)
class _Candidates:
    """The compiler runs a loop over an object with `_advance` by calling that until it is negative."""

    grid: NeighbourGrid
    cell: HostArray
    state: HostArray

    def _advance(self) -> Any:
        return _next(self.grid, self.cell, self.state)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._advance, -1)
