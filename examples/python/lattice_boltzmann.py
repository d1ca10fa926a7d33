"""Wind sheds vortices behind a cylinder, on a lattice with nine velocities."""

import numpy as np
import show
from show import Array

import lockstep as lk

STEPS = ((0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))
OPPOSITE = (0, 3, 4, 1, 2, 7, 8, 5, 6)
VELOCITIES = np.array(STEPS, np.float32)
WEIGHTS = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1], np.float32) / 36
WIND, RELAXATION = np.array([0.1, 0], np.float32), 1.85


def equilibrium(density: Array, u: Array) -> Array:
    along = 3 * (VELOCITIES @ u)
    return density * WEIGHTS * (1 + along + 0.5 * along * along - 1.5 * (u @ u))


def is_solid(x: int, y: int, height: int) -> bool:
    return (x - height // 2) ** 2 + (y - height // 2 - 1) ** 2 < (height // 10) ** 2


@lk.kernel
def start(f: Array) -> None:
    for y, x in lk.grid(f.shape[1], f.shape[2]):
        gust = 0.02 * lk.sin(np.float32(x / 20))
        for k, share in enumerate(equilibrium(1.0, WIND + lk.vec(0, gust))):
            f[k, y, x] = share


def stream_and_collide(old: Array, new: Array, flow: Array) -> None:
    _, height, width = old.shape
    for y, x in lk.grid(height, (1, width - 1)):
        f = np.zeros(9, np.float32)
        for k, (dx, dy) in enumerate(STEPS):
            source = y - dy
            f[k] = old[k, height - 1 if source < 0 else 0 if source == height else source, x - dx]
        density = sum(f)
        u = f @ VELOCITIES / density
        if is_solid(x, y, height):
            f, u = lk.vec(*[f[k] for k in OPPOSITE]), 0 * u
        else:
            f += RELAXATION * (equilibrium(density, u) - f)
        flow[y, x] = u
        for k, share in enumerate(f):
            new[k, y, x] = share


@lk.kernel
def advance(f: Array, spare: Array, flow: Array, steps: int) -> None:
    """Each step is two of the lattice's. The first and the last column keep their first wind."""
    for _ in range(steps):
        stream_and_collide(f, spare, flow)
        stream_and_collide(spare, f, flow)


def simulate(device: lk.Device, steps: int, height: int) -> show.Frames:
    f, spare = (show.zeros(device, 9, height, 3 * height) for _ in range(2))
    flow = show.zeros(device, height, 3 * height, 2)
    for lattice in (f, spare):
        start.to(device)(lattice)
    for batch in show.batches(steps, 60):
        advance.to(device)(f, spare, flow, batch)
        u = flow.numpy()[:, 1:-1]
        spin = 0.5 * height * (np.gradient(u[..., 1], axis=1) - np.gradient(u[..., 0], axis=0))
        yield np.stack([1 + spin.clip(max=0), 1 - abs(spin), 1 - spin.clip(min=0)], axis=2), (f,)


if __name__ == "__main__":
    show.main(simulate, steps=4800, size=128)
