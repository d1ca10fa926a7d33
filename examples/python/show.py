"""What the examples share: their options, their pictures, and the hash of their final state."""

import argparse
import hashlib
import math
import struct
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

import lockstep as lk

Array: TypeAlias = Any
"""In a kernel, an array or a small array. Outside, a `Buffer`."""

Picture: TypeAlias = NDArray[np.floating[Any]]
"""Rows from the top, of red, green and blue from 0 to 1."""

Frames: TypeAlias = Iterator[tuple[Picture, Sequence[Array]]]
"""Each picture, with the state that it shows."""


def zeros(device: lk.Device, *shape: int, dtype: DTypeLike = np.float32) -> Array:
    return device.zeros(math.prod(shape), dtype).reshape(shape)


def batches(steps: int, size: int) -> list[int]:
    """The steps between one picture and the next, for at most 100 pictures."""
    size = max(size, math.ceil(steps / 100))
    return [min(size, steps - done) for done in range(0, steps, size)]


def dots(points: Array, tint: tuple[float, float, float], size: int = 320) -> Picture:
    """Points in the unit square, which are brighter where they crowd."""
    counts = np.histogram2d(1 - points[:, 1], points[:, 0], size, [(0, 1), (0, 1)])[0]
    picture: Picture = 1 - 0.93 * np.exp(-counts[..., np.newaxis] * tint)
    return picture


def from_above(points: Array) -> Array:
    """Where points of the unit cube appear in a picture."""
    x, y, z = points.T
    return np.stack([0.5 + 0.48 * (x - z), 0.05 + 0.6 * y + 0.2 * (x + z)], axis=1)


def state_hash(state: Sequence[Array]) -> str:
    return hashlib.sha256(b"".join(np.asarray(array).tobytes() for array in state)).hexdigest()[:16]


def save(path: Path, pictures: Sequence[Picture]) -> None:
    """As a PNG, which is animated if there are several."""
    height, width, _ = pictures[0].shape
    chunks = [b"IHDR" + struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0)]
    chunks.append(b"acTL" + struct.pack(">2I", len(pictures), 0))
    for number, picture in enumerate(pictures):
        rows = np.rint(255 * np.nan_to_num(picture).clip(0, 1)).astype(np.uint8).reshape(height, -1)
        packed = zlib.compress(np.pad(rows, ((0, 0), (1, 0))).tobytes())
        chunks.append(
            b"fcTL" + struct.pack(">5I2H2B", max(2 * number - 1, 0), width, height, 0, 0, 1, 25, 0, 0)
        )
        chunks.append((b"fdAT" + struct.pack(">I", 2 * number) if number else b"IDAT") + packed)
    framed = (
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in [*chunks, b"IEND"]
    )
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def main(simulate: Callable[[lk.Device, int, int], Frames], steps: int, size: int) -> None:
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument(
        "--size", type=int, default=size, help="the resolution, or the number of bodies or paths"
    )
    parser.add_argument("--out", type=Path, default=Path(Path(sys.argv[0]).stem + ".png"))
    options = parser.parse_args()
    if min(options.steps, options.size) < 1:
        parser.error("--steps and --size must be 1 or more")
    start = time.perf_counter()
    try:
        device = lk.Device(options.device)
    except lk.Error as error:
        sys.exit(str(error))
    frames = list(simulate(device, options.steps, options.size))
    seconds = time.perf_counter() - start
    save(options.out, [picture for picture, _ in frames])
    print(
        f"{options.steps} steps in {seconds:.1f} s, saved as {options.out}; state {state_hash(frames[-1][1])}"
    )
