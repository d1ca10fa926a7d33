"""CUDA kernels, with shared memory where the examples use it."""

import numpy as np
from numba import cuda, float32, uint32

from peers.numba_scalars import escape_time, first_nonce, next_heat

BLOCK = 256
TILE = 32
SUMS = 8  # Of `matmul`, for each thread.


def start(device, threads):
    np.row_stack = np.vstack  # numba-cuda 0.30 looks for this name, which NumPy 2.5 dropped.
    return cuda.is_available()


array = cuda.to_device
synchronize = cuda.synchronize


def upload(values, array):
    array.copy_to_device(values)


def download(array, values):
    array.copy_to_host(values)


def blocks(count, block):
    return -(-count // block)


@cuda.jit
def xor(a, b, out):
    i = cuda.grid(1)
    if i < len(out):
        out[i] = a[i] ^ b[i]


def run_xor(a, b, out):
    xor[blocks(len(out), BLOCK), BLOCK](a, b, out)


@cuda.jit
def mandelbrot(limit, image):
    column, row = cuda.grid(2)
    height, width = image.shape
    if column < width and row < height:
        image[row, column] = escape_time(column, row, width, height, limit)


def run_mandelbrot(limit, image):
    mandelbrot[(blocks(image.shape[1], 32), blocks(image.shape[0], 4)), (32, 4)](limit, image)


@cuda.jit
def clear(counts):
    counts[cuda.threadIdx.x] = 0


@cuda.jit
def histogram(words, counts):
    table = cuda.shared.array(256, uint32)
    table[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), len(words), cuda.gridsize(1)):
        word = words[i]
        for shift in range(0, 32, 8):
            cuda.atomic.add(table, word >> shift & 0xFF, 1)
    cuda.syncthreads()
    cuda.atomic.add(counts, cuda.threadIdx.x, table[cuda.threadIdx.x])


def run_histogram(data, counts):
    clear[1, 256](counts)
    histogram[blocks(len(data), 1 << 16), 256](data.view("uint32"), counts)


@cuda.jit
def matmul(a, b, c):
    """For sides that are multiples of the tile."""
    a_tile = cuda.shared.array((TILE, TILE), float32)
    b_tile = cuda.shared.array((TILE, TILE), float32)
    sums = cuda.local.array(SUMS, float32)
    x, first = cuda.threadIdx.x, cuda.threadIdx.y * SUMS
    column, top = cuda.blockIdx.x * TILE + x, cuda.blockIdx.y * TILE + first
    for i in range(SUMS):
        sums[i] = 0
    for along in range(0, a.shape[1], TILE):
        for i in range(SUMS):
            a_tile[first + i, x] = a[top + i, along + x]
            b_tile[first + i, x] = b[along + first + i, column]
        cuda.syncthreads()
        for k in range(TILE):
            factor = b_tile[k, x]
            for i in range(SUMS):
                sums[i] += a_tile[first + i, k] * factor
        cuda.syncthreads()
    for i in range(SUMS):
        c[top + i, column] = sums[i]


def run_matmul(a, b, c):
    matmul[(c.shape[1] // TILE, c.shape[0] // TILE), (TILE, TILE // SUMS)](a, b, c)


@cuda.jit
def stencil(rate, heat, out):
    x, y = cuda.grid(2)
    height, width = heat.shape
    if 0 < x < width - 1 and 0 < y < height - 1:
        out[y, x] = next_heat(rate, heat, y, x)
    elif x < width:
        out[y, x] = heat[y, x]


def run_stencil(rate, heat, out):
    stencil[(blocks(heat.shape[1], BLOCK), heat.shape[0]), (BLOCK, 1)](rate, heat, out)


@cuda.jit
def search(zeros, keys, nonces):
    i = cuda.grid(1)
    if i < len(keys):
        nonces[i] = first_nonce(zeros, keys[i])


def run_hash(zeros, keys, nonces):
    search[blocks(len(keys), BLOCK), BLOCK](zeros, keys, nonces)
