"""Matte and mirrored balls under a sky. Each step traces one more path through each pixel."""

import numpy as np
import show
from show import Array

import lockstep as lk

BOUNCES = 8
BALL = np.dtype([("centre", "f4", 3), ("radius", "f4"), ("colour", "f4", 3), ("roughness", "f4")])
BALLS = [
    ((0, -100.5, 3), 100, (0.6, 0.6, 0.55), 1),
    ((-1.05, 0, 3.2), 0.5, (0.85, 0.25, 0.2), 1),
    ((0, 0, 3.5), 0.5, (0.9, 0.9, 0.9), 0),
    ((1.05, 0, 3.2), 0.5, (0.9, 0.7, 0.3), 0.25),
    ((0.3, -0.32, 2.5), 0.18, (0.2, 0.4, 0.85), 1),
]


def unit(v: Array) -> Array:
    return v / np.linalg.norm(v)


def nearest_hit(balls: Array, origin: Array, direction: Array) -> tuple[int, Array]:
    hit, distance = -1, np.inf
    for k in range(len(balls)):
        toward = balls[k]["centre"] - origin
        along = toward @ direction
        square = along * along - toward @ toward + balls[k]["radius"] ** 2
        if square > 0 and 1e-3 < along - np.sqrt(square) < distance:
            hit, distance = k, along - np.sqrt(square)
    return hit, distance


def light_along(balls: Array, direction: Array, random: lk.Random) -> Array:
    origin, tint = lk.vec(0, 0.3, 0), np.ones(3, np.float32)
    for _ in range(BOUNCES):
        hit, distance = nearest_hit(balls, origin, direction)
        if hit < 0:
            return tint * (1 - (0.5 + 0.5 * direction[1]) * lk.vec(0.6, 0.35, 0))
        ball = balls[hit]
        origin = origin + distance * direction
        normal = (origin - ball["centre"]) / ball["radius"]
        mirrored = direction - 2 * (direction @ normal) * normal
        scattered = normal + 0.999 * unit(lk.vec(random.normal(), random.normal(), random.normal()))
        direction = unit(mirrored + ball["roughness"] * (scattered - mirrored))
        tint *= ball["colour"]
    return 0 * tint


@lk.kernel
def render(image: Array, balls: Array, samples: int) -> None:
    height, width, _ = image.shape
    for y, x in lk.grid(height, width):
        random, light = lk.Random(1, y * width + x), np.zeros(3, np.float32)
        for _ in range(samples):
            u, v = x + random.uniform() - width / 2, 0.35 * height - y - random.uniform()
            light += light_along(balls, unit(lk.vec(u, v, 1.3 * height)), random)
        image[y, x] = np.sqrt(light / samples)


def simulate(device: lk.Device, steps: int, height: int) -> show.Frames:
    image = show.zeros(device, height, height * 3 // 2, 3)
    render.to(device)(image, np.array(BALLS, BALL), steps)
    yield image.numpy(), (image,)


if __name__ == "__main__":
    show.main(simulate, steps=64, size=320)
