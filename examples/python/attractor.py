"""Orbits of a chaotic map, where one different bit would soon give another orbit."""

import numpy as np
import show
from show import Array

import lockstep as lk


@lk.kernel
def orbit(visits: Array, orbits: int, steps: int) -> None:
    for i in lk.prange(orbits):
        x, y = np.float32(i) / orbits, np.float32(0)
        for _ in range(steps):
            x, y = lk.sin(-1.4 * y) + lk.cos(1.4 * x), lk.sin(1.6 * x) + 0.7 * lk.cos(1.6 * y)
            visits[int(120 + 68 * y), int(140 + 68 * x)] += 1


def simulate(device: lk.Device, steps: int, orbits: int) -> show.Frames:
    visits = show.zeros(device, 240, 280, dtype=np.int32)
    orbit.to(device)(visits, orbits, steps)
    ink = np.sqrt(visits.numpy() / visits.numpy().mean())
    yield np.exp(-np.round(8 * ink)[..., np.newaxis] * (0.12, 0.07, 0.03)), (visits,)


if __name__ == "__main__":
    show.main(simulate, steps=2000, size=4096)
