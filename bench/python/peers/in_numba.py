"""Loops under `prange`."""

import numba
import numpy as np
from numba import njit, prange

from peers.numba_scalars import escape_time, first_nonce, next_heat


def start(device, threads):
    numba.set_num_threads(threads)
    return True


def array(values):
    return values


@njit(parallel=True)
def run_xor(a, b, out):
    for i in prange(len(a)):
        out[i] = a[i] ^ b[i]


@njit(parallel=True)
def run_mandelbrot(limit, image):
    height, width = image.shape
    # Rows differ in cost, so each thread takes rows from all over the image.
    threads = numba.get_num_threads()
    for thread in prange(threads):
        for row in range(thread, height, threads):
            for column in range(width):
                image[row, column] = escape_time(column, row, width, height, limit)


@njit(parallel=True)
def count_shares(data, tables):
    for share in prange(len(tables)):
        for i in range(len(data) * share // len(tables), len(data) * (share + 1) // len(tables)):
            tables[share, data[np.uint64(i)]] += 1  # An unsigned index needs no test for its sign.


def run_histogram(data, counts):
    tables = np.zeros((numba.get_num_threads(), 1024), np.uint32)  # Padded, against false sharing.
    count_shares(data, tables)
    tables[:, :256].sum(axis=0, out=counts)


@njit(fastmath={"contract"})
def multiply_row(row, b, sums):
    sums[:] = 0
    for k, factor in enumerate(row):
        for j in range(len(sums)):
            sums[j] += factor * b[k, j]


@njit(parallel=True)
def run_matmul(a, b, c):
    """Written out, since `a @ b` would be NumPy's row again."""
    for i in prange(len(a)):
        multiply_row(a[i], b, c[i])


@njit(parallel=True)
def run_stencil(rate, heat, out):
    height, width = heat.shape
    for x in range(width):
        out[0, x], out[-1, x] = heat[0, x], heat[-1, x]
    for y in prange(1, height - 1):
        out[y, 0], out[y, -1] = heat[y, 0], heat[y, -1]
        for x in range(width - 2):  # From 0, so that LLVM sees no negative index, and vectorizes.
            out[y, x + 1] = next_heat(rate, heat, y, x + 1)


@njit(parallel=True)
def run_hash(zeros, keys, nonces):
    for i in prange(len(keys)):
        nonces[i] = first_nonce(zeros, keys[i])
