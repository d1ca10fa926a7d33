"""The programs of examples/python in Numba, by scalars, since a small array would be allocated.

Numba has no atomics on a CPU, so a loop that scatters floats is serial. Python's floats widen its arithmetic.
"""

import math

import numpy as np
from numba import float32, get_num_threads, get_thread_id, njit, prange

from peers import in_numba

start = in_numba.start


def synchronize():
    """A call returns when its work is done."""


def upload(values, array):
    array[:] = values


def download(array, values):
    values[:] = array


def in_place(function):
    def prepare(*arguments):
        own = [given.copy() if isinstance(given, np.ndarray) else given for given in arguments]
        return [array for array in own if isinstance(array, np.ndarray)], lambda: function(*own)

    return prepare


@njit
def stencil(position, n):
    first = int(position * n - 0.5)
    offset = position * n - first
    return first, offset, (0.5 * (1.5 - offset) ** 2, 0.75 - (offset - 1) ** 2, 0.5 * (offset - 0.5) ** 2)


@njit
def at_wall(u, at, n):
    return 0.0 if (at < 3 and u < 0) or (at >= n - 3 and u > 0) else u


@in_place
@njit(parallel=True)
def prepare_fluid_2d(x, v, gradient, volume, nodes, dt, steps):
    n = len(nodes)
    for _ in range(steps):
        nodes[:] = 0
        for p in range(len(x)):
            (i0, ox, wx), (j0, oy, wy) = stencil(x[p, 0], n), stencil(x[p, 1], n)
            stress, g = -4 * dt * 400 * n * n * (volume[p] - 1), gradient[p]
            xx, xy, yx, yy = (g[0, 0] + stress) / n, g[0, 1] / n, g[1, 0] / n, (g[1, 1] + stress) / n
            for i in range(3):
                for j in range(3):
                    weight, dx, dy, node = wx[i] * wy[j], i - ox, j - oy, nodes[i0 + i, j0 + j]
                    node[0] += weight * (v[p, 0] + xx * dx + xy * dy)
                    node[1] += weight * (v[p, 1] + yx * dx + yy * dy)
                    node[2] += weight
        for i in prange(n):
            for j in range(n):
                mass = nodes[i, j, 2]
                if mass > 0:
                    nodes[i, j, 0] = at_wall(nodes[i, j, 0] / mass, i, n)
                    nodes[i, j, 1] = at_wall(nodes[i, j, 1] / mass - dt * 9.8, j, n)
        for p in prange(len(x)):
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


@in_place
@njit(parallel=True)
def prepare_fluid_3d(x, v, gradient, volume, nodes, dt, steps):
    n = len(nodes)
    for _ in range(steps):
        nodes[:] = 0
        for p in range(len(x)):
            (i0, ox, wx), (j0, oy, wy) = stencil(x[p, 0], n), stencil(x[p, 1], n)
            k0, oz, wz = stencil(x[p, 2], n)
            stress, g = -4 * dt * 400 * n * n * (volume[p] - 1), gradient[p]
            for i in range(3):
                for j in range(3):
                    for k in range(3):
                        weight, node = wx[i] * wy[j] * wz[k], nodes[i0 + i, j0 + j, k0 + k]
                        d = (i - ox) / n, (j - oy) / n, (k - oz) / n
                        for axis in range(3):
                            affine = g[axis, 0] * d[0] + g[axis, 1] * d[1] + g[axis, 2] * d[2]
                            node[axis] += weight * (v[p, axis] + affine + stress * d[axis])
                        node[3] += weight
        for i in prange(n):
            for j in range(n):
                for k in range(n):
                    mass = nodes[i, j, k, 3]
                    if mass > 0:
                        nodes[i, j, k, 0] = at_wall(nodes[i, j, k, 0] / mass, i, n)
                        nodes[i, j, k, 1] = at_wall(nodes[i, j, k, 1] / mass - dt * 9.8, j, n)
                        nodes[i, j, k, 2] = at_wall(nodes[i, j, k, 2] / mass, k, n)
        for p in prange(len(x)):
            (i0, ox, wx), (j0, oy, wy) = stencil(x[p, 0], n), stencil(x[p, 1], n)
            k0, oz, wz = stencil(x[p, 2], n)
            for axis in range(3):
                velocity = along_x = along_y = along_z = 0.0
                for i in range(3):
                    for j in range(3):
                        for k in range(3):
                            share = wx[i] * wy[j] * wz[k] * nodes[i0 + i, j0 + j, k0 + k, axis]
                            velocity += share
                            along_x += share * (i - ox)
                            along_y += share * (j - oy)
                            along_z += share * (k - oz)
                v[p, axis], gradient[p, axis, 0] = velocity, 4 * n * along_x
                gradient[p, axis, 1], gradient[p, axis, 2] = 4 * n * along_y, 4 * n * along_z
                x[p, axis] += dt * velocity
            volume[p] *= 1 + dt * (gradient[p, 0, 0] + gradient[p, 1, 1] + gradient[p, 2, 2])


@in_place
@njit(parallel=True, fastmath=True)  # As Taichi has by default.
def prepare_n_body(x, v, steps):
    n = len(x)
    for _ in range(steps):
        for i in prange(n):
            px = py = pz = float32(0)
            for j in range(n):
                dx, dy, dz = x[j, 0] - x[i, 0], x[j, 1] - x[i, 1], x[j, 2] - x[i, 2]
                square = dx * dx + dy * dy + dz * dz + float32(0.05**2)
                strength = float32(1) / (square * np.sqrt(square))
                px += dx * strength
                py += dy * strength
                pz += dz * strength
            v[i, 0] += 0.01 / n * px
            v[i, 1] += 0.01 / n * py
            v[i, 2] += 0.01 / n * pz
        x += float32(0.01) * v
    return 0.5 / n * np.sum(v * v)


DX, DY = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1]), np.array([0, 0, 1, 0, -1, 1, 1, -1, -1])
OPPOSITE = np.array([0, 3, 4, 1, 2, 7, 8, 5, 6])
WEIGHTS = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1]) / 36


@njit(parallel=True)
def stream_and_collide(old, new, flow):
    _, height, width = old.shape
    for y in prange(height):
        f, sources = np.empty(9, np.float32), np.empty(9, np.int64)
        for k in range(9):
            sources[k] = (np.int64(y) - DY[k]) % height
        for x in range(1, width - 1):
            density = ux = uy = 0.0
            for k in range(9):
                f[k] = old[k, sources[k], x - DX[k]]
                density += f[k]
                ux += f[k] * DX[k]
                uy += f[k] * DY[k]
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


@in_place
def prepare_lattice_boltzmann(f, spare, flow, steps):
    for _ in range(steps):
        stream_and_collide(f, spare, flow)
        stream_and_collide(spare, f, flow)


@in_place
@njit(parallel=True)
def prepare_option_pricing(visits, price, error, paths, dates):
    drift, spread, discount = (0.05 - 0.2**2 / 2) / dates, 0.2 / math.sqrt(dates), math.exp(-0.05)
    rows, tables = len(visits), np.zeros((get_num_threads(), len(visits), dates), np.int32)
    total = squares = 0.0
    for path in prange(paths):
        stock, mean, thread = 100.0, 0.0, get_thread_id()
        for date in range(dates):
            stock *= math.exp(drift + spread * np.random.standard_normal())
            mean += stock / dates
            row = int(rows * (1.9 - stock / 100) / 1.5)
            if path < 20_000 and 0 <= row < rows:
                tables[thread, row, date] += 1
        payoff = max(mean - 100, 0.0)
        total += payoff
        squares += payoff**2
    for table in tables:
        visits += table
    price[0] = discount * total / paths
    error[0] = discount * math.sqrt((squares / paths - (total / paths) ** 2) / paths)


@njit
def dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit
def plus(a, scale, b):
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@njit
def unit(a):
    scale = 1 / math.sqrt(dot(a, a))
    return a[0] * scale, a[1] * scale, a[2] * scale


@njit
def light_along(balls, direction):
    """A ball is its centre, radius, colour and roughness."""
    origin, tint = (0.0, 0.3, 0.0), (1.0, 1.0, 1.0)
    for _ in range(8):
        hit, distance = -1, math.inf
        for k in range(len(balls)):
            toward = plus((balls[k, 0], balls[k, 1], balls[k, 2]), -1.0, origin)
            along = dot(toward, direction)
            square = along * along - dot(toward, toward) + balls[k, 3] ** 2
            if square > 0 and 1e-3 < along - math.sqrt(square) < distance:
                hit, distance = k, along - math.sqrt(square)
        if hit < 0:
            up = 0.5 + 0.5 * direction[1]
            return tint[0] * (1 - 0.6 * up), tint[1] * (1 - 0.35 * up), tint[2]
        origin = plus(origin, distance, direction)
        normal = unit(plus(origin, -1.0, (balls[hit, 0], balls[hit, 1], balls[hit, 2])))
        mirrored = plus(direction, -2 * dot(direction, normal), normal)
        scattered = plus(normal, 0.999, unit((np.random.randn(), np.random.randn(), np.random.randn())))
        direction = unit(plus(mirrored, balls[hit, 7], plus(scattered, -1.0, mirrored)))
        tint = tint[0] * balls[hit, 4], tint[1] * balls[hit, 5], tint[2] * balls[hit, 6]
    return 0.0, 0.0, 0.0


@in_place
@njit(parallel=True)
def prepare_path_tracer(image, balls, samples):
    height, width, _ = image.shape
    for y in prange(height):
        for x in range(width):
            light = (0.0, 0.0, 0.0)
            for _ in range(samples):
                u, v = x + np.random.random() - width / 2, 0.35 * height - y - np.random.random()
                light = plus(light, 1.0, light_along(balls, unit((u, v, 1.3 * height))))
            for colour in range(3):
                image[y, x, colour] = math.sqrt(light[colour] / samples)


@njit
def vector(a, i, j):
    return a[i, j, 0], a[i, j, 1], a[i, j, 2]


@in_place
@njit(parallel=True)
def prepare_cloth(x, v, force, dt, steps):
    n = len(x)
    for _ in range(steps):
        for i in range(n):
            for j in range(n):
                for di, dj in ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0)):
                    k, m = i + di, j + dj
                    if k < n and 0 <= m < n:
                        apart = plus(vector(x, k, m), -1.0, vector(x, i, j))
                        length, rest = math.sqrt(dot(apart, apart)), 0.8 * math.sqrt(di**2 + dj**2) / n
                        parting = dot(plus(vector(v, k, m), -1.0, vector(v, i, j)), apart) / length
                        strength = (40 * n * n * (length - rest) + 2 * n * parting) / length
                        for axis in range(3):
                            force[i, j, axis] += strength * apart[axis]
                            force[k, m, axis] -= strength * apart[axis]
        for i in prange(n):
            for j in range(n):
                velocity = plus(vector(v, i, j), dt, plus(vector(force, i, j), 1.0, (0.0, -9.8, 0.0)))
                outward, drag = plus(vector(x, i, j), -1.0, (0.5, 0.4, 0.5)), 1 - 2 * dt
                if dot(outward, outward) < 0.22**2:
                    normal = unit(outward)
                    velocity, drag = plus(velocity, -min(dot(velocity, normal), 0.0), normal), 0.9 * drag
                for axis in range(3):
                    x[i, j, axis] += dt * drag * velocity[axis]
                    v[i, j, axis], force[i, j, axis] = drag * velocity[axis], 0


RADIUS, DT = 2.0, 0.04
SCALE = 1 / (RADIUS * (1 + 2**-10))


@njit
def cell_of(points, p, side):
    column = min(max(math.floor(points[p, 0] * SCALE) + 2, 1), side - 2)
    return min(max(math.floor(points[p, 1] * SCALE) + 2, 1), side - 2) * side + column


@njit
def sort_into_cells(points, side):
    starts, order = np.zeros(side * side + 1, np.int32), np.empty(len(points), np.int32)
    for p in range(len(points)):
        starts[cell_of(points, p, side)] += 1
    starts = np.cumsum(starts)
    for p in range(len(points) - 1, -1, -1):
        cell = cell_of(points, p, side)
        starts[cell] -= 1
        order[starts[cell]] = p
    return starts, order


@njit
def overlap(dx, dy):
    distance = math.sqrt(dx * dx + dy * dy)
    depth = max(1 - distance / RADIUS, 0.0)
    slope = -3 * depth * depth / (RADIUS * distance + 1e-9)
    return depth**3, dx * slope, dy * slope


@njit(parallel=True)
def relax(starts, order, side, guess, push, move):
    for p in prange(len(guess)):
        home, density, squares, own_x, own_y = cell_of(guess, p, side), 0.0, 0.5, 0.0, 0.0
        for middle in (home - side, home, home + side):
            for k in range(starts[middle - 1], starts[middle + 2]):
                q = order[k]
                if q != p:
                    weight, gx, gy = overlap(guess[p, 0] - guess[q, 0], guess[p, 1] - guess[q, 1])
                    density, squares = density + weight, squares + gx * gx + gy * gy
                    own_x, own_y = own_x + gx, own_y + gy
        push[p] = min(0.6 - density, 0.0) / (squares + own_x**2 + own_y**2)
    for p in prange(len(guess)):
        home, move_x, move_y = cell_of(guess, p, side), 0.0, 0.0
        for middle in (home - side, home, home + side):
            for k in range(starts[middle - 1], starts[middle + 2]):
                q = order[k]
                _, gx, gy = overlap(guess[p, 0] - guess[q, 0], guess[p, 1] - guess[q, 1])
                move_x, move_y = move_x + (push[p] + push[q]) * gx, move_y + (push[p] + push[q]) * gy
        move[p, 0], move[p, 1] = move_x, move_y


@in_place
def prepare_position_based_fluid(x, v, guess, push, move, margins, box, steps):
    side, margins = int(box * SCALE) + 5, margins[:, np.newaxis]
    for _ in range(steps):
        guess[:] = x + DT * (v + np.float32([0, -9.8 * DT]))
        starts, order = sort_into_cells(guess, side)
        for _ in range(4):
            relax(starts, order, side, guess, push, move)
            np.clip(guess + move, margins, box - margins, out=guess)
        v[:] = 0.998 * (guess - x) / DT
        x[:] = guess
