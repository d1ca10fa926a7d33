"""What Numba compiles for the CPU and for CUDA alike. It widens to 64 bits unless told otherwise."""

from numba import float32, njit, uint32


@njit
def escape_time(column, row, width, height, limit):
    cx = float32(column) * float32(3 / width) - float32(2)
    cy = float32(row) * float32(2.5 / height) - float32(1.25)
    x = y = float32(0)
    for steps in range(limit):
        if x * x + y * y > float32(4):
            return steps
        x, y = x * x - y * y + cx, float32(2) * x * y + cy
    return limit


@njit
def next_heat(rate, heat, y, x):
    around = (heat[y, x - 1] + heat[y, x + 1]) + (heat[y - 1, x] + heat[y + 1, x])
    return heat[y, x] + float32(rate) * (around - float32(4) * heat[y, x])


@njit
def first_nonce(zeros, key):
    largest = uint32(0xFFFFFFFF >> zeros)
    nonce = uint32(0)
    while True:
        h = uint32(key + nonce * uint32(0x9E3779B9))
        h = uint32((h ^ (h >> uint32(16))) * uint32(0x85EBCA6B))
        h = uint32((h ^ (h >> uint32(13))) * uint32(0xC2B2AE35))
        if uint32(h ^ (h >> uint32(16))) <= largest:
            return nonce
        nonce = uint32(nonce + uint32(1))
