"""One set of kernels for both devices. On the CPU, Warp runs a launch on one thread."""

import warp as wp

wp.set_module_options({"enable_backward": False})

GOLDEN = wp.constant(wp.uint32(0x9E3779B9))
FIRST_FACTOR = wp.constant(wp.uint32(0x85EBCA6B))
SECOND_FACTOR = wp.constant(wp.uint32(0xC2B2AE35))
TILE_SIDE = wp.constant(64)
TILE_DEPTH = wp.constant(16)
TABLES = wp.constant(1024)  # Of `histogram`, so that a GPU's atomics do not all meet on 256 words.


def start(device, threads):
    wp.config.log_level = wp.LOG_ERROR
    wp.init()
    if device == "cuda" and not wp.is_cuda_available():
        return False
    wp.set_device(device)
    return True


def shared_with_host(values):
    return wp.array(values, dtype=wp.dtype_from_numpy(values.dtype), device="cpu", copy=False)


def array(values):
    return shared_with_host(values).to(wp.get_device())


synchronize = wp.synchronize


def upload(values, array):
    wp.copy(array, shared_with_host(values))


def download(array, values):
    wp.copy(shared_with_host(values), array)
    wp.synchronize()


@wp.kernel
def xor(a: wp.array(dtype=wp.uint32), b: wp.array(dtype=wp.uint32), out: wp.array(dtype=wp.uint32)):
    i = wp.tid()
    out[i] = a[i] ^ b[i]


def run_xor(a, b, out):
    wp.launch(xor, len(out), [a, b, out])


@wp.kernel
def mandelbrot(limit: int, image: wp.array2d(dtype=wp.uint32)):
    row, column = wp.tid()
    cx = float(column) * (3.0 / float(image.shape[1])) - 2.0
    cy = float(row) * (2.5 / float(image.shape[0])) - 1.25
    x = float(0)  # A conversion makes a variable, where a literal would make a constant.
    y = float(0)
    steps = int(0.0)
    while steps < limit and x * x + y * y <= 4.0:
        next_x = x * x - y * y + cx
        y = 2.0 * x * y + cy
        x = next_x
        steps += 1
    image[row, column] = wp.uint32(steps)


def run_mandelbrot(limit, image):
    wp.launch(mandelbrot, image.shape, [limit, image])


@wp.kernel
def count_in_tables(data: wp.array(dtype=wp.uint8), tables: wp.array2d(dtype=wp.uint32)):
    i = wp.tid()
    wp.atomic_add(tables, (i >> 8) & (tables.shape[0] - 1), int(data[i]), wp.uint32(1))


@wp.kernel
def add_tables(tables: wp.array2d(dtype=wp.uint32), counts: wp.array(dtype=wp.uint32)):
    table, value = wp.tid()
    wp.atomic_add(counts, value, tables[table, value])


def run_histogram(data, counts):
    tables = wp.zeros((TABLES if counts.device.is_cuda else 1, 256), wp.uint32)
    counts.zero_()
    wp.launch(count_in_tables, len(data), [data, tables])
    wp.launch(add_tables, tables.shape, [tables, counts])


@wp.kernel(module="unique", enable_backward=False)
def matmul(a: wp.array2d(dtype=float), b: wp.array2d(dtype=float), c: wp.array2d(dtype=float)):
    i, j = wp.tid()
    sums = wp.tile_zeros(shape=(TILE_SIDE, TILE_SIDE), dtype=float)
    for along in range(0, a.shape[1], TILE_DEPTH):
        a_tile = wp.tile_load(a, shape=(TILE_SIDE, TILE_DEPTH), offset=(i * TILE_SIDE, along))
        b_tile = wp.tile_load(b, shape=(TILE_DEPTH, TILE_SIDE), offset=(along, j * TILE_SIDE))
        wp.tile_matmul(a_tile, b_tile, sums)
    wp.tile_store(c, sums, offset=(i * TILE_SIDE, j * TILE_SIDE))


def run_matmul(a, b, c):
    wp.launch_tiled(matmul, dim=[side // TILE_SIDE for side in c.shape], inputs=[a, b, c], block_dim=128)


@wp.kernel
def stencil(rate: float, heat: wp.array2d(dtype=float), out: wp.array2d(dtype=float)):
    y, x = wp.tid()
    cell = heat[y, x]
    if x > 0 and x < heat.shape[1] - 1 and y > 0 and y < heat.shape[0] - 1:
        around = (heat[y, x - 1] + heat[y, x + 1]) + (heat[y - 1, x] + heat[y + 1, x])
        cell += rate * (around - 4.0 * cell)
    out[y, x] = cell


def run_stencil(rate, heat, out):
    wp.launch(stencil, heat.shape, [rate, heat, out])


@wp.func
def mix(key: wp.uint32, nonce: wp.uint32):
    h = key + nonce * GOLDEN
    h = (h ^ (h >> wp.uint32(16))) * FIRST_FACTOR
    h = (h ^ (h >> wp.uint32(13))) * SECOND_FACTOR
    return h ^ (h >> wp.uint32(16))


@wp.kernel
def search(largest: wp.uint32, keys: wp.array(dtype=wp.uint32), nonces: wp.array(dtype=wp.uint32)):
    i = wp.tid()
    key = keys[i]
    nonce = wp.uint32(0)
    while mix(key, nonce) > largest:
        nonce += wp.uint32(1)
    nonces[i] = nonce


def run_hash(zeros, keys, nonces):
    wp.launch(search, len(keys), [0xFFFFFFFF >> zeros, keys, nonces])
