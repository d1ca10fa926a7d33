"""`a[:] = value` between the loops of a kernel, as a parallel loop that the compiler inlines."""

from collections.abc import Callable
from typing import Any

from .loops import grid


def assign(target: Any, sources: tuple[Any, ...], formula: Callable[..., Any]) -> None:
    for source in sources:
        is_alike = all([a == b for a, b in zip(target.shape, source.shape, strict=True)])
        assert is_alike, f"an array of the shape {source.shape} is assigned to one of {target.shape}"
    for index in grid(*target.shape[:3]):
        if target.ndim < 4:
            target[index] = formula(*[array[index] for array in sources])
        else:
            for last in range(target.shape[3]):
                target[(*index, last)] = formula(*[array[(*index, last)] for array in sources])
