"""Parallel loops, which under CPython are serial."""

import itertools
from collections.abc import Iterator
from typing import SupportsIndex


def prange(
    start: SupportsIndex,
    stop: SupportsIndex | None = None,
    step: int = 1,
    /,
    *,
    independent: bool = False,
    workgroup: int | None = None,
) -> range:
    """A `range` whose iterations a kernel runs in parallel. The step is a positive constant.

    `independent=True` promises that they do not race, where the compiler cannot prove it.
    """
    return range(start) if stop is None else range(start, stop, step)


def grid(
    *extents: SupportsIndex | tuple[SupportsIndex, ...],
    independent: bool = False,
    workgroup: tuple[int, ...] | None = None,
) -> Iterator[tuple[int, ...]]:
    """Up to three nested `prange` loops as one. Each extent is a stop, or a tuple of a range's arguments."""
    return itertools.product(
        *(range(*extent) if isinstance(extent, tuple) else range(extent) for extent in extents)
    )
