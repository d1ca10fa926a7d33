"""What a kernel costs for being written in Python: its calls, its code and its compilation."""

import importlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from example_kernels import EXAMPLES
from harness import Row, Run, median_seconds, require_correct
from simulations import fluid_2d, load_example

import lockstep

CALLS = 500
ADD_IN_CUDA = """extern "C" __global__ void add(float a, const float* x, const float* y, float* z, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) z[i] = a * x[i] + y[i];
}"""
ADD = """kernel add(a: f32, x: in f32[], y: in f32[], z: inout f32[]) threads(len(x)) {
  z[gid.x] = a * x[gid.x] + y[gid.x];
}"""
SMOOTH = """kernel smooth(x: in f32[], n: u32, y: inout f32[]) workgroup(32, 8) threads(n - 2, n - 2) {
  let at = (gid.y + 1) * n + gid.x + 1;
  if gid.x < n - 2 && gid.y < n - 2 { y[at] = 0.25 * (x[at - n] + x[at + n] + x[at - 1] + x[at + 1]); }
}"""
MULTIPLY = """kernel multiply(starts: in i32[], columns: in i32[], values: in f32[], x: in f32[],
    y: inout f32[]) threads(len(y)) {
  var sum: f32 = 0;
  for k in u32(starts[gid.x])..u32(starts[gid.x + 1]) { sum += values[k] * x[u32(columns[k])]; }
  y[gid.x] = sum;
}"""
FIRST_STEP = """import time, numpy as np, lockstep, fluid_2d
arrays = [np.full(shape, 0.5, np.float32) for shape in [(8, 2), (8, 2), (8, 2, 2), 8, (16, 16, 3)]]
start = time.perf_counter()
fluid_2d.advance(*arrays, 1e-4, 1)
print(time.perf_counter() - start)"""


@lockstep.kernel
def add(a: float, x: Any, y: Any, z: Any) -> None:
    for i in lockstep.prange(len(x)):
        z[i] = a * x[i] + y[i]


@lockstep.kernel
def smooth(x: Any, y: Any) -> None:
    for i, j in lockstep.grid((1, len(x) - 1), (1, x.shape[1] - 1)):
        y[i, j] = 0.25 * (x[i - 1, j] + x[i + 1, j] + x[i, j - 1] + x[i, j + 1])


@lockstep.kernel
def multiply(starts: Any, columns: Any, values: Any, x: Any, y: Any) -> None:
    for row in lockstep.prange(len(y)):
        total = 0.0
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * x[columns[k]]
        y[row] = total


def seconds_of_one(call: Callable[[], object], wait: Callable[[], object] = lockstep.synchronize) -> float:
    def work() -> None:
        for _ in range(CALLS):
            call()
        wait()

    return median_seconds(work) / CALLS


def warm(run: Run) -> None:
    x = np.arange(256, dtype=np.float32)
    if not run.on_gpu:
        y, z = x.copy(), x.copy()
        run.add(Row("warm call, NumPy", seconds_of_one(partial(add, 2.0, x, y, z)), limit=5e-6))
        return require_correct(np.array_equal(z, 3 * x), "Lockstep's sum")
    cupy, torch = map(importlib.import_module, ["cupy", "torch"])
    raw, wait = cupy.RawKernel(ADD_IN_CUDA, "add"), cupy.cuda.Device().synchronize
    given = (np.float32(2), *(cupy.asarray(x) for _ in range(3)), np.int32(len(x)))
    theirs = seconds_of_one(partial(raw, (1,), (256,), given), wait)
    compiled = lockstep.compile(ADD)
    for library, upload in [("PyTorch", partial(torch.tensor, device="cuda")), ("CuPy", cupy.asarray)]:
        a, b, z = (upload(x) for _ in range(3))
        seconds = seconds_of_one(partial(add, 2.0, a, b, z))
        run.add(Row(f"warm call, {library}", seconds, "", "RawKernel", theirs, least_ratio=1))
        require_correct(z.tolist() == (3 * x).tolist(), "Lockstep's sum")
        call = partial(compiled, 2.0, a, b, lockstep.into(z))
        with lockstep.queued():
            run.add(
                Row(f"queued .lk, {library}", seconds_of_one(call), "", "RawKernel", theirs, least_ratio=1)
            )
        run.add(Row(f"waiting .lk, {library}", seconds_of_one(call)))


def replay(run: Run) -> None:
    """Three launches beside a CUDA graph of the same three in CUDA C++, and a small step of the fluid."""
    cupy = importlib.import_module("cupy")
    raw, stream = cupy.RawKernel(ADD_IN_CUDA, "add"), cupy.cuda.Stream(non_blocking=True)
    arrays = [cupy.ones(256, np.float32) for _ in range(3)]
    turns = [arrays[first:] + arrays[:first] for first in range(3)]
    raw.compile()
    with stream:
        stream.begin_capture()
        for turn in turns:
            raw((1,), (256,), (np.float32(0), *turn, np.int32(256)))
        graph = stream.end_capture()
    theirs = seconds_of_one(graph.launch, cupy.cuda.Device().synchronize)

    def replayed(steps: lockstep.Recording) -> float:
        def work() -> None:
            steps.run(CALLS)
            lockstep.synchronize()

        return median_seconds(work) / CALLS

    with lockstep.record() as steps:
        for turn in turns:
            add(0.0, *turn)
    run.add(Row("replay of 3 launches", replayed(steps), "", "CUDA graph", theirs, least_ratio=0.9))

    example = load_example("fluid_2d")
    step = partial(example.advance, *map(cupy.asarray, fluid_2d(example, 64).arrays.values()), 1e-6, 1)
    with lockstep.record() as steps:
        step()
    run.add(Row("replay of a small fluid step", replayed(steps), "", "its call", seconds_of_one(step)))


def twins(run: Run) -> None:
    """The twins are flat, and check no index."""
    device, random = lockstep.Device(run.device, threads=run.threads), np.random.default_rng(1)
    side = 64 if run.is_small else 8192 if run.on_gpu else 4096
    count, rows = side * side, side * side // 16
    x, y = (device.upload(random.random(count, np.float32)) for _ in range(2))
    starts = np.concatenate([[0], np.cumsum(random.integers(4, 13, rows))]).astype(np.int32)
    columns = (np.arange(starts[-1]) // 8 + random.integers(1000, size=starts[-1])) % rows
    matrix = [device.upload(starts), device.upload(columns.astype(np.int32)), y[: starts[-1]], x[:rows]]
    z, square = device.zeros(count, np.float32), (side, side)
    pairs: list[tuple[Any, list[Any], str, list[Any]]] = [
        (add, [2.0, x, y, z], ADD, [2.0, x, y, z]),
        (smooth, [x.reshape(square), z.reshape(square)], SMOOTH, [x, side, z]),
        (multiply, [*matrix, z[:rows]], MULTIPLY, [*matrix, z[:rows]]),
    ]
    for kernel, arguments, source, twin_arguments in pairs:
        seconds, results = [], []
        for call in (
            partial(kernel.to(device), *arguments),
            partial(lockstep.compile(source, device), *twin_arguments),
        ):
            z.write(y)
            with lockstep.queued():
                seconds.append(median_seconds(partial(call_and_wait, call)))
            results.append(z[: rows + side].numpy().tobytes())
        require_correct(results[0] == results[1], f"`{kernel.__name__}` or its twin")
        run.add(
            Row(f"{kernel.__name__} in Python", seconds[0], "", "its .lk twin", seconds[1], least_ratio=0.9)
        )


def call_and_wait(call: Callable[[], object]) -> None:
    call()
    lockstep.synchronize()


def first(run: Run) -> None:
    with tempfile.TemporaryDirectory() as cache:
        path = os.pathsep.join([str(EXAMPLES / "python"), *sys.path])
        environment = os.environ | {"LOCKSTEP_CACHE_DIR": cache, "PYTHONPATH": path}
        times = [
            float(subprocess.check_output([sys.executable, "-c", FIRST_STEP], env=environment))
            for _ in range(4)
        ]
    run.add(Row("2-D fluid, first call", times[0], limit=1))
    run.add(Row("2-D fluid, from the cache", sorted(times[1:])[1], limit=0.05))
