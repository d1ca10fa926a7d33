"""The fluid of fluid_2d.py, in three dimensions."""

import numpy as np
import show
from fluid_2d import GRAVITY, STIFFNESS, WALL, stencil
from show import Array

import lockstep as lk


@lk.kernel
def fill(x: Array, volume: Array) -> None:
    for p in lk.prange(len(x)):
        random = lk.Random(1, p)
        x[p] = lk.vec(0.2, 0.35, 0.2) + 0.4 * lk.vec(random.uniform(), random.uniform(), random.uniform())
        volume[p] = 1


@lk.kernel
def advance(x: Array, v: Array, gradient: Array, volume: Array, nodes: Array, dt: float, steps: int) -> None:
    n = len(nodes)
    for _ in range(steps):
        for i, j, k in lk.grid(n, n, n):
            nodes[i, j, k] = 0
        for p in lk.prange(len(x)):
            first, offset, w = stencil(x[p], n)
            stress = -4 * dt * STIFFNESS * n * n * (volume[p] - 1)
            affine = (gradient[p] + stress * np.eye(3, dtype=np.float32)) / n
            for i in range(3):
                for j in range(3):
                    for k in range(3):
                        momentum = v[p] + affine @ (lk.vec(i, j, k) - offset)
                        weight = w[i, 0] * w[j, 1] * w[k, 2]
                        nodes[first[0] + i, first[1] + j, first[2] + k] += weight * lk.vec(*momentum, 1)
        for i, j, k in lk.grid(n, n, n):
            if nodes[i, j, k, 3] > 0:
                u = nodes[i, j, k, :3] / nodes[i, j, k, 3] - lk.vec(0, dt * GRAVITY, 0)
                at = lk.vec(i, j, k)
                nodes[i, j, k, :3] = np.where((at < WALL) & (u < 0) | (at >= n - WALL) & (u > 0), 0, u)
        for p in lk.prange(len(x)):
            first, offset, w = stencil(x[p], n)
            velocity, slope = np.zeros(3, np.float32), np.zeros((3, 3), np.float32)
            for i in range(3):
                for j in range(3):
                    for k in range(3):
                        share = (
                            w[i, 0] * w[j, 1] * w[k, 2] * nodes[first[0] + i, first[1] + j, first[2] + k, :3]
                        )
                        velocity += share
                        slope += np.outer(share, lk.vec(i, j, k) - offset)
            v[p], gradient[p] = velocity, 4 * n * slope
            x[p] += dt * velocity
            volume[p] *= 1 + dt * np.trace(gradient[p])


def simulate(device: lk.Device, steps: int, n: int) -> show.Frames:
    x, v, gradient, volume = (show.zeros(device, n**3 // 4, *shape) for shape in [(3,), (3,), (3, 3), ()])
    nodes = show.zeros(device, n, n, n, 4)
    fill.to(device)(x, volume)
    for batch in show.batches(steps, 40):
        advance.to(device)(x, v, gradient, volume, nodes, 0.0125 / n, batch)
        yield show.dots(show.from_above(x.numpy()), (0.3, 1.0, 2.5)), (x, v, gradient, volume)


if __name__ == "__main__":
    show.main(simulate, steps=2000, size=32)
