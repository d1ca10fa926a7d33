"""`a[:] = value` between the loops of a kernel, as a parallel loop that the compiler inlines."""

from typing import Any

from .loops import grid


def _item(source: Any, index: tuple[int, ...], is_array: bool) -> Any:
    return source[index] if is_array else source


def assign(target: Any, source: Any, is_array: bool) -> None:
    if is_array:
        is_alike = all([a == b for a, b in zip(target.shape, source.shape, strict=True)])
        assert is_alike, f"an array of the shape {source.shape} is assigned to one of {target.shape}"
    for index in grid(*target.shape[:3]):
        if target.ndim < 4:
            target[index] = _item(source, index, is_array)
        else:
            for last in range(target.shape[3]):
                target[(*index, last)] = _item(source, (*index, last), is_array)
