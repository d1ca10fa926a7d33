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
def multiply_tile(a, b, c):
    """Each pass over a row takes four terms for four rows, so that the loads do not bound the speed."""
    for i in range(0, len(a), 4):
        c0, c1, c2, c3 = c[i], c[i + 1], c[i + 2], c[i + 3]
        for k in range(0, len(b), 4):
            a0, a1, a2, a3 = four(a[i], k), four(a[i + 1], k), four(a[i + 2], k), four(a[i + 3], k)
            for j in range(len(c0)):
                column = b[k, j], b[k + 1, j], b[k + 2, j], b[k + 3, j]
                c0[j], c1[j] = add_terms(c0[j], a0, column), add_terms(c1[j], a1, column)
                c2[j], c3[j] = add_terms(c2[j], a2, column), add_terms(c3[j], a3, column)


@njit(inline="always")
def four(row, k):
    return row[k], row[k + 1], row[k + 2], row[k + 3]


@njit(inline="always")
def add_terms(total, row, column):
    return total + row[0] * column[0] + row[1] * column[1] + row[2] * column[2] + row[3] * column[3]


@njit(parallel=True)
def run_matmul(a, b, c):
    """Written out, since `a @ b` would be NumPy's row again. For sides that are multiples of the tile."""
    height, width, depth = 64, min(c.shape[1], 512), 64
    across = c.shape[1] // width
    for tile in prange(len(c) // height * across):
        top, left = tile // across * height, tile % across * width
        sums = np.zeros((height, width), np.float32)
        for k in range(0, len(b), depth):
            multiply_tile(
                a[top : top + height, k : k + depth], b[k : k + depth, left : left + width].copy(), sums
            )
        c[top : top + height, left : left + width] = sums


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
