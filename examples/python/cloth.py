"""A cloth of masses and springs drops onto a ball."""

import numpy as np
import show
from show import Array

import lockstep as lk

BALL, BALL_RADIUS = lk.vec(0.5, 0.4, 0.5), 0.22
SPRINGS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0))  # From each mass, in rows and columns.


@lk.kernel
def spread(x: Array) -> None:
    n = len(x)
    for i, j in lk.grid(n, n):
        x[i, j] = lk.vec(0.12 + 0.8 * i / n, 0.7, 0.1 + 0.8 * j / n)


def tension(apart: Array, parting: Array, rest: float, n: int) -> Array:
    length = np.linalg.norm(apart)
    direction = apart / length
    return direction * (40 * n * n * (length - rest) + 2 * n * np.dot(parting, direction))


@lk.kernel
def advance(x: Array, v: Array, force: Array, dt: float, steps: int) -> None:
    n = len(x)
    for _ in range(steps):
        for i, j in lk.grid(n, n):
            for di, dj in SPRINGS:
                k, m = i + di, j + dj
                if k < n and 0 <= m < n:
                    pull = tension(x[k, m] - x[i, j], v[k, m] - v[i, j], 0.8 * lk.sqrt(di**2 + dj**2) / n, n)
                    force[i, j] += pull  # Both ends get the same force, and no order changes the sums.
                    force[k, m] -= pull
        for i, j in lk.grid(n, n):
            velocity = (v[i, j] + dt * (force[i, j] + lk.vec(0, -9.8, 0))) * (1 - 2 * dt)
            outward = x[i, j] - BALL
            if np.linalg.norm(outward) < BALL_RADIUS:
                normal = outward / np.linalg.norm(outward)
                velocity = 0.9 * (velocity - min(np.dot(velocity, normal), 0.0) * normal)
            x[i, j] += dt * velocity
            v[i, j], force[i, j] = velocity, 0


def simulate(device: lk.Device, steps: int, n: int) -> show.Frames:
    x, v, force = (show.zeros(device, n, n, 3) for _ in range(3))
    spread.to(device)(x)
    for batch in show.batches(steps, 40):
        advance.to(device)(x, v, force, 0.03 / n, batch)
        yield show.dots(show.from_above(x.numpy().reshape(-1, 3)), (2.5, 1.0, 0.4)), (x, v)


if __name__ == "__main__":
    show.main(simulate, steps=3000, size=96)
