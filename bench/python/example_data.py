"""The inputs of the kernels in examples/, at the C++ benchmark's sizes, and alike in each process."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Size = Literal["small", "cpu", "gpu"]

SIZES: dict[str, dict[Size, int]] = {
    "xor": {"small": 1 << 10, "cpu": 1 << 25, "gpu": 1 << 26},
    "mandelbrot": {"small": 32, "cpu": 1024, "gpu": 8192},
    "histogram": {"small": 1 << 12, "cpu": 1 << 27, "gpu": 1 << 30},
    "matmul": {"small": 64, "cpu": 1024, "gpu": 4096},
    "stencil": {"small": 16, "cpu": 4096, "gpu": 8192},
    "hash": {"small": 1 << 6, "cpu": 1 << 18, "gpu": 1 << 24},
}


@dataclass(frozen=True)
class Example:
    """A peer's function takes the numbers, the inputs and the output. Lockstep's takes the sides first."""

    inputs: list[NDArray[Any]]
    output: NDArray[Any]
    work: float  # For the rate.
    unit: str
    numbers: tuple[float, ...] = ()
    sides: tuple[int, ...] = ()


def make(name: str, size: Size) -> Example:
    n = SIZES[name][size]
    random = np.random.default_rng(1)

    def words(count: int) -> NDArray[np.uint32]:
        return random.bit_generator.random_raw(count // 2).view(np.uint32)

    def floats(*shape: int) -> NDArray[np.float32]:
        return random.random(shape, np.float32)

    def poisoned(dtype: type, *shape: int) -> NDArray[Any]:
        return np.full(shape, 0x5A5A5A5A, np.uint32).view(dtype)

    match name:
        case "xor":
            return Example([words(n), words(n)], poisoned(np.uint32, n), 12 * n, "B")
        case "mandelbrot":
            return Example([], poisoned(np.uint32, n, n), n * n, "pixel", (256,), (n, n))
        case "histogram":
            return Example([words(n // 4).view(np.uint8)], poisoned(np.uint32, 256), n, "B")
        case "matmul":
            return Example(
                [floats(n, n), floats(n, n)], poisoned(np.float32, n, n), 2 * n**3, "flop", (), (n, n, n)
            )
        case "stencil":
            return Example(
                [floats(n, 2 * n)], poisoned(np.float32, n, 2 * n), 16 * n * n, "B", (0.2,), (2 * n, n)
            )
        case "hash":
            return Example([words(n)], poisoned(np.uint32, n), n, "key", (8,))
    raise KeyError(name)


def agrees(name: str, theirs: NDArray[Any], ours: NDArray[Any]) -> bool:
    """Whether a peer's result is right, given that it may fuse or reorder float operations."""
    if name == "mandelbrot":
        return bool(np.mean(theirs != ours) < 0.01)
    if ours.dtype.kind == "f":
        return np.allclose(theirs, ours, rtol=1e-4, atol=1e-6)
    return np.array_equal(theirs, ours)
