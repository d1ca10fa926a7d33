"""Kernels whose outermost loops are parallel. `histogram` and `matmul` have a form for each device."""

import os

import taichi as ti

Vector = ti.types.ndarray(ndim=1)
Matrix = ti.types.ndarray(ndim=2)

TILE = 32
SUMS = 8  # Of the GPU's `matmul`, for each thread.


def on_gpu():
    return ti.lang.impl.current_cfg().arch == ti.cuda


def start(device, threads):
    os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # It would ask a server.
    ti.init(arch=ti.cuda if device == "cuda" else ti.cpu, cpu_max_num_threads=threads, offline_cache=False)
    return on_gpu() == (device == "cuda")


def array(values):
    if not on_gpu():
        return values
    resident = ti.ndarray(
        {"uint8": ti.u8, "uint32": ti.u32, "float32": ti.f32}[values.dtype.name], values.shape
    )
    resident.from_numpy(values)
    return resident


synchronize = ti.sync


def upload(values, array):
    array.from_numpy(values)


def download(array, values):
    values[:] = array.to_numpy()


@ti.kernel
def run_xor(a: Vector, b: Vector, out: Vector):
    for i in out:
        out[i] = a[i] ^ b[i]


@ti.kernel
def run_mandelbrot(limit: ti.u32, image: Matrix):
    for row, column in image:
        cx = column * (3.0 / image.shape[1]) - 2.0
        cy = row * (2.5 / image.shape[0]) - 1.25
        x, y, steps = 0.0, 0.0, ti.u32(0)
        while steps < limit and x * x + y * y <= 4.0:
            x, y = x * x - y * y + cx, 2.0 * x * y + cy
            steps += 1
        image[row, column] = steps


@ti.kernel
def histogram_on_cpu(data: Vector, counts: Vector):
    for value in counts:
        counts[value] = ti.u32(0)
    ti.loop_config(block_dim=1)
    for chunk in range((data.shape[0] + 65535) // 65536):
        table = ti.Vector.zero(ti.u32, 256)
        for i in range(chunk * 65536, ti.min(chunk * 65536 + 65536, data.shape[0])):
            table[ti.i32(data[i])] += ti.u32(1)
        for value in range(256):
            counts[value] += table[value]


@ti.kernel
def histogram_on_gpu(data: Vector, counts: Vector):
    for value in counts:
        counts[value] = ti.u32(0)
    ti.loop_config(block_dim=256)
    for thread in range((data.shape[0] + 65535) // 65536 * 256):
        table = ti.simt.block.SharedArray((256,), ti.u32)
        own = thread % 256
        table[own] = ti.u32(0)
        ti.simt.block.sync()
        for step in range(256):
            i = (thread - own + step) * 256 + own
            if i < data.shape[0]:
                ti.atomic_add(table[ti.i32(data[i])], ti.u32(1))
        ti.simt.block.sync()
        counts[own] += table[own]
        ti.simt.block.sync()


def run_histogram(data, counts):
    (histogram_on_gpu if on_gpu() else histogram_on_cpu)(data, counts)


@ti.kernel
def matmul_on_cpu(a: Matrix, b: Matrix, c: Matrix):
    # A tile of 4 x 16 sums stays in registers. For sides that are multiples of the tile.
    ti.loop_config(block_dim=16)
    for across, down in ti.ndrange(c.shape[1] // 16, c.shape[0] // 4):
        sums = ti.Matrix.zero(ti.f32, 4, 16)
        for k in range(a.shape[1]):
            for i, j in ti.static(ti.ndrange(4, 16)):
                sums[i, j] += a[down * 4 + i, k] * b[k, across * 16 + j]
        for i, j in ti.static(ti.ndrange(4, 16)):
            c[down * 4 + i, across * 16 + j] = sums[i, j]


@ti.kernel
def matmul_on_gpu(a: Matrix, b: Matrix, c: Matrix):
    # For sides that are multiples of the tile.
    ti.loop_config(block_dim=TILE * TILE // SUMS)
    for down, across, group, x in ti.ndrange(c.shape[0] // TILE, c.shape[1] // TILE, TILE // SUMS, TILE):
        a_tile = ti.simt.block.SharedArray((TILE, TILE), ti.f32)
        b_tile = ti.simt.block.SharedArray((TILE, TILE), ti.f32)
        sums = ti.Vector.zero(ti.f32, SUMS)
        first = group * SUMS
        column, top = across * TILE + x, down * TILE + first
        for tile in range(a.shape[1] // TILE):
            for i in ti.static(range(SUMS)):
                a_tile[first + i, x] = a[top + i, tile * TILE + x]
                b_tile[first + i, x] = b[tile * TILE + first + i, column]
            ti.simt.block.sync()
            for k in range(TILE):
                factor = b_tile[k, x]
                for i in ti.static(range(SUMS)):
                    sums[i] += a_tile[first + i, k] * factor
            ti.simt.block.sync()
        for i in ti.static(range(SUMS)):
            c[top + i, column] = sums[i]


def run_matmul(a, b, c):
    (matmul_on_gpu if on_gpu() else matmul_on_cpu)(a, b, c)


@ti.kernel
def run_stencil(rate: ti.f32, heat: Matrix, out: Matrix):
    for y, x in heat:
        cell = heat[y, x]
        if 0 < x < heat.shape[1] - 1 and 0 < y < heat.shape[0] - 1:
            around = (heat[y, x - 1] + heat[y, x + 1]) + (heat[y - 1, x] + heat[y + 1, x])
            cell += rate * (around - 4.0 * cell)
        out[y, x] = cell


@ti.func
def mix(key, nonce):
    h = key + nonce * ti.u32(0x9E3779B9)
    h = (h ^ (h >> 16)) * ti.u32(0x85EBCA6B)
    h = (h ^ (h >> 13)) * ti.u32(0xC2B2AE35)
    return h ^ (h >> 16)


@ti.kernel
def run_hash(zeros: ti.u32, keys: Vector, nonces: Vector):
    for i in keys:
        key, nonce = keys[i], ti.u32(0)
        while mix(key, nonce) > ti.u32(0xFFFFFFFF) >> zeros:
            nonce += ti.u32(1)
        nonces[i] = nonce
