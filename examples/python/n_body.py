"""Two discs of stars pass through each other. Every star pulls on every other."""

import math

import numpy as np
import show
from show import Array

import lockstep as lk

DT, SOFTENING = 0.01, 0.05


@lk.kernel
def scatter(x: Array, v: Array) -> None:
    for i in lk.prange(len(x)):
        random, side = lk.Random(1, i), 1 - 2 * (i % 2)
        radius, angle = 0.5 * np.sqrt(random.uniform()), 2 * math.pi * random.uniform()
        c, s = lk.cos(angle), lk.sin(angle)
        x[i] = lk.vec(radius * c + 0.9 * side, radius * s + 0.3 * side, 0.03 * random.normal())
        v[i] = lk.vec(-2 * radius * s - 0.25 * side, 2 * radius * c, 0)


@lk.kernel
def advance(x: Array, v: Array, steps: int) -> np.float32:
    """Gives the kinetic energy."""
    n = len(x)
    for _ in range(steps):
        for i in lk.prange(n):
            here, pull = x[i], np.zeros(3, np.float32)
            for j in range(n):
                apart = x[j] - here
                square = np.dot(apart, apart) + SOFTENING**2
                pull += apart * (1 / (square * np.sqrt(square)))
            v[i] += DT / n * pull
        for i in lk.prange(n):
            x[i] += DT * v[i]
    energy = np.float32(0)
    for i in lk.prange(n):
        energy += 0.5 / n * np.dot(v[i], v[i])
    return energy


def simulate(device: lk.Device, steps: int, n: int) -> show.Frames:
    x, v = show.zeros(device, n, 3), show.zeros(device, n, 3)
    scatter.to(device)(x, v)
    for batch in show.batches(steps, 8):
        energy = advance.to(device)(x, v, batch)
        yield show.dots(0.5 + x.numpy() / 4, (1.6, 1.3, 0.8)), (x, v, energy)


if __name__ == "__main__":
    show.main(simulate, steps=480, size=4096)
