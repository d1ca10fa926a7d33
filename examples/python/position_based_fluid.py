"""A dam breaks. Each step moves the particles until no place is denser than water at rest."""

import numpy as np
import show
from show import Array

import lockstep as lk

RADIUS, DT, ITERATIONS = 2.0, 0.04, 4  # At rest, the particles are 1 apart.
REST_DENSITY, SOFTNESS = 0.6, 0.5


@lk.kernel
def fill(x: Array, side: int) -> None:
    for p in lk.prange(len(x)):
        x[p] = lk.vec(p % side, p // side) + 0.5 + 0.1 * lk.Random(1, p).uniform()


@lk.kernel
def predict(x: Array, v: Array, guess: Array) -> None:
    for p in lk.prange(len(x)):
        guess[p] = x[p] + DT * (v[p] + lk.vec(0, -9.8 * DT))


def overlap(a: Array, b: Array) -> tuple[Array, Array]:
    """What a particle at `b` adds to the density at `a`, and the gradient of that."""
    apart = a - b
    distance = np.linalg.norm(apart)
    depth = max(1 - distance / RADIUS, 0.0)
    return depth * depth * depth, apart * (-3 * depth * depth / (RADIUS * distance + 1e-9))


@lk.kernel
def settle(
    cells: lk.NeighbourGrid, x: Array, v: Array, guess: Array, push: Array, move: Array, box: float
) -> None:
    for _ in range(ITERATIONS):
        for p in lk.prange(len(x)):
            density, squares, own = 0.0, SOFTNESS, lk.vec(0.0, 0.0)
            for q in cells.near(guess[p]):
                if q != p:
                    weight, gradient = overlap(guess[p], guess[q])
                    density, squares, own = density + weight, squares + gradient @ gradient, own + gradient
            push[p] = min(REST_DENSITY - density, 0.0) / (squares + own @ own)
        for p in lk.prange(len(x)):
            move[p] = 0
            for q in cells.near(guess[p]):
                move[p] += (push[p] + push[q]) * overlap(guess[p], guess[q])[1]
        for p in lk.prange(len(x)):
            margin = 0.01 * lk.Random(2, p).uniform()  # It keeps particles in a corner apart.
            guess[p] = np.clip(guess[p] + move[p], margin, box - margin)
    for p in lk.prange(len(x)):
        v[p] = 0.998 * (guess[p] - x[p]) / DT
        x[p] = guess[p]


def simulate(device: lk.Device, steps: int, side: int) -> show.Frames:
    count, box = side * side, 2.5 * side
    x, v, guess, move = (show.zeros(device, count, 2) for _ in range(4))
    push = show.zeros(device, count)
    fill.to(device)(x, side)
    for batch in show.batches(steps, 5):
        for _ in range(batch):
            predict.to(device)(x, v, guess)
            settle.to(device)(lk.NeighbourGrid(guess, RADIUS, device), x, v, guess, push, move, box)
        yield show.dots(x.numpy() / box, (0.6, 2.0, 4.0), 240), (x, v)


if __name__ == "__main__":
    show.main(simulate, steps=400, size=48)
