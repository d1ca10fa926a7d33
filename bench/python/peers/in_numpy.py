"""Whole-array operations. Only `matmul` has threads, those of the BLAS."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def start(device: str, threads: int) -> bool:
    return True


def array(values: Array) -> Array:
    return values


def run_xor(a: Array, b: Array, out: Array) -> None:
    np.bitwise_xor(a, b, out=out)


def run_mandelbrot(limit: int, image: Array) -> None:
    height, width = image.shape
    cx = np.tile(np.arange(width, dtype=np.float32) * np.float32(3 / width) - 2, height)
    cy = np.repeat(np.arange(height, dtype=np.float32) * np.float32(2.5 / height) - 1.25, width)
    x, y, pixels = np.zeros_like(cx), np.zeros_like(cy), np.arange(image.size)
    image[:] = limit
    for step in range(limit):
        xx, yy = x * x, y * y
        inside = xx + yy <= 4
        image.flat[pixels[~inside]] = step
        x, y = (xx - yy + cx)[inside], (2 * x * y + cy)[inside]
        cx, cy, pixels = cx[inside], cy[inside], pixels[inside]


def run_histogram(data: Array, counts: Array) -> None:
    # In blocks, since `bincount` first widens its input to 64 bits.
    block = 1 << 16
    counts[:] = sum(np.bincount(data[at : at + block], minlength=256) for at in range(0, len(data), block))


def run_matmul(a: Array, b: Array, c: Array) -> None:
    np.matmul(a, b, out=c)


def run_stencil(rate: float, heat: Array, out: Array) -> None:
    cell = heat[1:-1, 1:-1]
    around = (heat[1:-1, :-2] + heat[1:-1, 2:]) + (heat[:-2, 1:-1] + heat[2:, 1:-1])
    out[1:-1, 1:-1] = cell + rate * (around - 4 * cell)
    out[[0, -1]] = heat[[0, -1]]
    out[:, [0, -1]] = heat[:, [0, -1]]


def run_hash(zeros: int, keys: Array, nonces: Array) -> None:
    waiting = np.arange(len(keys))
    nonce = 0
    while len(keys):
        h = keys + np.uint32(nonce * 0x9E3779B9 & 0xFFFFFFFF)
        h = (h ^ (h >> 16)) * np.uint32(0x85EBCA6B)
        h = (h ^ (h >> 13)) * np.uint32(0xC2B2AE35)
        misses = h ^ (h >> 16) > 0xFFFFFFFF >> zeros
        nonces[waiting[~misses]] = nonce
        keys, waiting = keys[misses], waiting[misses]
        nonce += 1
