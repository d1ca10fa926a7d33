"""Four programs of examples/python as Numba's CUDA kernels, with its atomics and random numbers."""

import math

import numpy as np
from numba import cuda, float32
from numba.cuda.random import create_xoroshiro128p_states, xoroshiro128p_normal_float32

from peers import in_numba_cuda
from peers.in_numba_cuda import BLOCK, blocks
from peers.simulations_in_numba import DX, DY, OPPOSITE, WEIGHTS, at_wall, stencil

start, synchronize = in_numba_cuda.start, in_numba_cuda.synchronize
upload, download = in_numba_cuda.upload, in_numba_cuda.download


def over(kernel, count):
    return kernel[blocks(count, BLOCK), BLOCK]


@cuda.jit
def clear_nodes(nodes):
    i, j = divmod(cuda.grid(1), len(nodes))
    if i < len(nodes):
        nodes[i, j, 0] = nodes[i, j, 1] = nodes[i, j, 2] = 0


@cuda.jit
def particles_to_nodes(x, v, gradient, volume, nodes, dt):
    p, n = cuda.grid(1), len(nodes)
    if p < len(x):
        (i0, ox, wx), (j0, oy, wy) = stencil(x[p, 0], n), stencil(x[p, 1], n)
        stress, g, vx, vy = -4 * dt * 400 * n * n * (volume[p] - 1), gradient[p], v[p, 0], v[p, 1]
        xx, xy, yx, yy = (g[0, 0] + stress) / n, g[0, 1] / n, g[1, 0] / n, (g[1, 1] + stress) / n
        for i in range(3):
            for j in range(3):
                weight, dx, dy = wx[i] * wy[j], i - ox, j - oy
                cuda.atomic.add(nodes, (i0 + i, j0 + j, 0), float32(weight * (vx + xx * dx + xy * dy)))
                cuda.atomic.add(nodes, (i0 + i, j0 + j, 1), float32(weight * (vy + yx * dx + yy * dy)))
                cuda.atomic.add(nodes, (i0 + i, j0 + j, 2), float32(weight))


@cuda.jit
def move_nodes(nodes, dt):
    n = len(nodes)
    i, j = divmod(cuda.grid(1), n)
    if i < n and nodes[i, j, 2] > 0:
        nodes[i, j, 0] = at_wall(nodes[i, j, 0] / nodes[i, j, 2], i, n)
        nodes[i, j, 1] = at_wall(nodes[i, j, 1] / nodes[i, j, 2] - dt * 9.8, j, n)


@cuda.jit
def nodes_to_particles(x, v, gradient, volume, nodes, dt):
    p, n = cuda.grid(1), len(nodes)
    if p < len(x):
        (i0, ox, wx), (j0, oy, wy) = stencil(x[p, 0], n), stencil(x[p, 1], n)
        for axis in range(2):
            velocity = along_x = along_y = 0.0
            for i in range(3):
                for j in range(3):
                    share = wx[i] * wy[j] * nodes[i0 + i, j0 + j, axis]
                    velocity += share
                    along_x += share * (i - ox)
                    along_y += share * (j - oy)
            v[p, axis] = velocity
            gradient[p, axis, 0], gradient[p, axis, 1] = 4 * n * along_x, 4 * n * along_y
            x[p, axis] += dt * velocity
        volume[p] *= 1 + dt * (gradient[p, 0, 0] + gradient[p, 1, 1])


def prepare_fluid_2d(x, v, gradient, volume, nodes, dt, steps):
    arrays = [cuda.to_device(values) for values in (x, v, gradient, volume, nodes)]

    def run():
        for _ in range(steps):
            over(clear_nodes, len(nodes) ** 2)(arrays[-1])
            over(particles_to_nodes, len(x))(*arrays, dt)
            over(move_nodes, len(nodes) ** 2)(arrays[-1], dt)
            over(nodes_to_particles, len(x))(*arrays, dt)

    return arrays, run


@cuda.jit(fastmath=True)
def accelerate(x, v):
    i, n = cuda.grid(1), len(x)
    if i < n:
        px = py = pz = float32(0)
        for j in range(n):
            dx, dy, dz = x[j, 0] - x[i, 0], x[j, 1] - x[i, 1], x[j, 2] - x[i, 2]
            square = dx * dx + dy * dy + dz * dz + float32(0.05**2)
            strength = float32(1) / (square * math.sqrt(square))
            px, py, pz = px + dx * strength, py + dy * strength, pz + dz * strength
        v[i, 0] += 0.01 / n * px
        v[i, 1] += 0.01 / n * py
        v[i, 2] += 0.01 / n * pz


@cuda.jit
def drift(x, v):
    i = cuda.grid(1)
    if i < len(x):
        for axis in range(3):
            x[i, axis] += float32(0.01) * v[i, axis]


@cuda.jit
def add_energy(v, total):
    i = cuda.grid(1)
    if i < len(v):
        cuda.atomic.add(total, 0, 0.5 / len(v) * (v[i, 0] ** 2 + v[i, 1] ** 2 + v[i, 2] ** 2))


def prepare_n_body(x, v, steps):
    x, v = cuda.to_device(x), cuda.to_device(v)

    def run():
        for _ in range(steps):
            over(accelerate, len(x))(x, v)
            over(drift, len(x))(x, v)
        total = cuda.to_device(np.zeros(1))
        over(add_energy, len(x))(v, total)
        return total[0]

    return (x, v), run


@cuda.jit
def stream_and_collide(old, new, flow):
    _, height, width = old.shape
    y, x = divmod(cuda.grid(1), width)
    if y >= height or x == 0 or x == width - 1:
        return
    f = cuda.local.array(9, float32)
    density = ux = uy = 0.0
    for k in range(9):
        source = y - DY[k]
        f[k] = old[k, height - 1 if source < 0 else 0 if source == height else source, x - DX[k]]
        density, ux, uy = density + f[k], ux + f[k] * DX[k], uy + f[k] * DY[k]
    if (x - height // 2) ** 2 + (y - height // 2 - 1) ** 2 < (height // 10) ** 2:
        flow[y, x, 0] = flow[y, x, 1] = 0
        for k in range(9):
            new[k, y, x] = f[OPPOSITE[k]]
    else:
        ux, uy = ux / density, uy / density
        flow[y, x, 0], flow[y, x, 1] = ux, uy
        for k in range(9):
            along = 3 * (DX[k] * ux + DY[k] * uy)
            rest = density * WEIGHTS[k] * (1 + along + 0.5 * along**2 - 1.5 * (ux * ux + uy * uy))
            new[k, y, x] = f[k] + 1.85 * (rest - f[k])


def prepare_lattice_boltzmann(f, spare, flow, steps):
    cells = f[0].size
    f, spare, flow = (cuda.to_device(values) for values in (f, spare, flow))

    def run():
        for _ in range(steps):
            over(stream_and_collide, cells)(f, spare, flow)
            over(stream_and_collide, cells)(spare, f, flow)

    return (f, spare, flow), run


@cuda.jit
def walk(states, visits, sums, paths, dates):
    thread, rows = cuda.grid(1), len(visits)
    trend, spread = float32((0.05 - 0.2**2 / 2) / dates), float32(0.2 / math.sqrt(float32(dates)))
    total = squares = 0.0
    for path in range(thread, paths, len(states)):
        stock, mean = float32(100), float32(0)
        for date in range(dates):
            stock *= math.exp(trend + spread * xoroshiro128p_normal_float32(states, thread))
            mean += stock / float32(dates)
            row = int(rows * (1.9 - stock / 100) / 1.5)
            if path < 20_000 and 0 <= row < rows:
                cuda.atomic.add(visits, (row, date), 1)
        payoff = mean - 100.0 if mean > 100 else 0.0
        total, squares = total + payoff, squares + payoff**2
    cuda.atomic.add(sums, 0, total)
    cuda.atomic.add(sums, 1, squares)


def prepare_option_pricing(visits, price, error, paths, dates):
    visits, price, error = (cuda.to_device(values) for values in (visits, price, error))
    threads = min(blocks(paths, BLOCK), 1024) * BLOCK
    states = create_xoroshiro128p_states(threads, seed=1)

    def run():
        sums = cuda.to_device(np.zeros(2))
        over(walk, threads)(states, visits, sums, paths, dates)
        mean, square = sums.copy_to_host() / paths
        price[0], error[0] = math.exp(-0.05) * mean, math.exp(-0.05) * math.sqrt((square - mean**2) / paths)

    return (visits, price, error), run
