"""A block of water falls into a box, by the material point method with moving least squares."""

import numpy as np
import show
from show import Array

import lockstep as lk

STIFFNESS, GRAVITY, WALL = 400, 9.8, 3


@lk.kernel
def fill(x: Array, volume: Array) -> None:
    for p in lk.prange(len(x)):
        random = lk.Random(1, p)
        x[p] = lk.vec(0.15, 0.35) + 0.4 * lk.vec(random.uniform(), random.uniform())
        volume[p] = 1


def stencil(position: Array, n: int) -> tuple[Array, Array, Array]:
    """The first of the nodes around a particle, its offset from that node, and the spline's weights."""
    first = (position * n - 0.5).astype(np.int32)
    offset = position * n - first.astype(np.float32)
    return (
        first,
        offset,
        lk.mat(0.5 * (1.5 - offset) ** 2, 0.75 - (offset - 1) ** 2, 0.5 * (offset - 0.5) ** 2),
    )


@lk.kernel
def advance(x: Array, v: Array, gradient: Array, volume: Array, nodes: Array, dt: float, steps: int) -> None:
    n = len(nodes)
    for _ in range(steps):
        for i, j in lk.grid(n, n):
            nodes[i, j] = 0
        for p in lk.prange(len(x)):  # Particles add their momentum and their mass to the nodes, exactly.
            first, offset, w = stencil(x[p], n)
            stress = -4 * dt * STIFFNESS * n * n * (volume[p] - 1)
            affine = (gradient[p] + stress * np.eye(2, dtype=np.float32)) / n
            for i in range(3):
                for j in range(3):
                    momentum = v[p] + affine @ (lk.vec(i, j) - offset)
                    nodes[first[0] + i, first[1] + j] += w[i, 0] * w[j, 1] * lk.vec(*momentum, 1)
        for i, j in lk.grid(n, n):
            if nodes[i, j, 2] > 0:
                u = nodes[i, j, :2] / nodes[i, j, 2] - lk.vec(0, dt * GRAVITY)
                at = lk.vec(i, j)
                nodes[i, j, :2] = np.where((at < WALL) & (u < 0) | (at >= n - WALL) & (u > 0), 0, u)
        for p in lk.prange(len(x)):
            first, offset, w = stencil(x[p], n)
            velocity, slope = np.zeros(2, np.float32), np.zeros((2, 2), np.float32)
            for i in range(3):
                for j in range(3):
                    share = w[i, 0] * w[j, 1] * nodes[first[0] + i, first[1] + j, :2]
                    velocity += share
                    slope += np.outer(share, lk.vec(i, j) - offset)
            v[p], gradient[p] = velocity, 4 * n * slope
            x[p] += dt * velocity
            volume[p] *= 1 + dt * np.trace(gradient[p])


def simulate(device: lk.Device, steps: int, n: int) -> show.Frames:
    x, v, gradient, volume = (show.zeros(device, n * n // 2, *shape) for shape in [(2,), (2,), (2, 2), ()])
    nodes = show.zeros(device, n, n, 3)
    fill.to(device)(x, volume)
    for batch in show.batches(steps, 100):
        advance.to(device)(x, v, gradient, volume, nodes, 0.025 / n, batch)
        yield show.dots(x.numpy(), (0.3, 1.0, 2.5)), (x, v, gradient, volume)


if __name__ == "__main__":
    show.main(simulate, steps=6000, size=128)
