"""The programs of examples/python, against the same algorithms in Numba and Taichi."""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import example_kernels
import numpy as np
import peer_process
from harness import Row, Run, median_seconds, rate, require_correct
from numpy.typing import NDArray

import lockstep

Array = NDArray[Any]

PEERS = {
    "cpu": {"Numba": "simulations_in_numba", "Taichi": "simulations_in_taichi"},
    "cuda": {"Numba": "simulations_in_numba_cuda", "Taichi": "simulations_in_taichi"},
}


@dataclass(frozen=True)
class Case:
    arrays: dict[str, Array]  # The first state.
    numbers: tuple[float, ...]
    advance: Callable[..., object]  # It takes a device, the arrays and the numbers.
    work: int
    unit: str
    # How far a peer's array may be from Lockstep's, as a share of how far that is from the first state.
    tolerances: dict[str, float]


def zeros(*shape: int) -> Array:
    return np.zeros(shape, np.float32)


def on_device(kernel: Any) -> Callable[..., object]:
    return lambda device, *arguments: kernel.to(device)(*arguments)


def fluid(example: Any, n: int, count: int, dimensions: int, dt: float, steps: int) -> Case:
    x, volume = zeros(count, dimensions), zeros(count)
    example.fill(x, volume)
    arrays = {
        "x": x,
        "v": np.sin(9 * x[:, ::-1] + 5 * x),  # A block in free fall would have no stress to check.
        "gradient": zeros(count, dimensions, dimensions),
        "volume": volume,
        "nodes": zeros(*[n] * dimensions, dimensions + 1),
    }
    tolerances = {"x": 1e-2, "v": 1e-2, "gradient": 1e-2, "volume": 1e-2}
    return Case(arrays, (dt, steps), on_device(example.advance), count * steps, "particle", tolerances)


def fluid_2d(example: Any, n: int) -> Case:
    return fluid(example, n, n * n // 2, 2, 0.025 / n, 20)


def fluid_3d(example: Any, n: int) -> Case:
    return fluid(example, n, n**3 // 4, 3, 0.0125 / n, 10)


def n_body(example: Any, n: int) -> Case:
    x, v, steps = zeros(n, 3), zeros(n, 3), 2
    example.scatter(x, v)
    tolerances = {"x": 1e-3, "v": 1e-3}
    return Case({"x": x, "v": v}, (steps,), on_device(example.advance), n * n * steps, "pair", tolerances)


def lattice_boltzmann(example: Any, height: int) -> Case:
    f, steps = zeros(9, height, 3 * height), 10
    example.start(f)
    arrays = {"f": f, "spare": f.copy(), "flow": zeros(height, 3 * height, 2)}
    work = 2 * steps * f[0].size
    return Case(arrays, (steps,), on_device(example.advance), work, "cell", {"f": 1e-2, "flow": 1e-3})


def option_pricing(example: Any, paths: int) -> Case:
    def advance(device: lockstep.Device, visits: Any, price: Any, error: Any, paths: int, dates: int) -> None:
        price[0], error[0] = example.Option().price.to(device)(paths, dates, visits)

    arrays: dict[str, Array] = {
        "visits": np.zeros((200, 252), np.int32),
        "price": np.zeros(1),
        "error": np.zeros(1),
    }
    # Each library has its own random numbers, so the tolerances cover the noise of sampling.
    tolerances = {
        "visits": 20 / min(paths, 20_000) ** 0.5,
        "price": 10 / paths**0.5,
        "error": 10 / paths**0.5,
    }
    return Case(arrays, (paths, 252), advance, paths * 252, "date", tolerances)


def path_tracer(example: Any, height: int) -> Case:
    balls, samples = np.array(example.BALLS, example.BALL), 16

    def advance(device: lockstep.Device, image: Any, _: Any, samples: int) -> None:
        example.render.to(device)(image, balls, samples)

    arrays = {"image": zeros(height, height * 3 // 2, 3), "balls": balls.view(np.float32).reshape(-1, 8)}
    work = arrays["image"].size // 3 * samples
    return Case(arrays, (samples,), advance, work, "path", {"image": 0.06})  # The noise of 16 samples.


def cloth(example: Any, n: int) -> Case:
    x, steps = zeros(n, n, 3), 20
    example.spread(x)
    x[..., 1] = 0.615  # It touches the ball, and its springs are not at rest.
    x += np.random.default_rng(1).uniform(0, 0.1 / n, x.shape)
    arrays = {"x": x, "v": zeros(n, n, 3), "force": zeros(n, n, 3)}
    return Case(arrays, (0.03 / n, steps), on_device(example.advance), n * n * steps, "mass", {"v": 2e-2})


@lockstep.kernel
def draw_margins(margins: Any) -> None:
    """Those of the position-based fluid, for peers that lack its random numbers."""
    for p in lockstep.prange(len(margins)):
        margins[p] = 0.01 * lockstep.Random(2, p).uniform()


def position_based_fluid(example: Any, side: int) -> Case:
    def advance(device: lockstep.Device, *arguments: Any) -> None:
        x, v, guess, push, move, _, box, steps = arguments
        for _ in range(steps):
            example.predict.to(device)(x, v, guess)
            cells = lockstep.NeighbourGrid(guess, example.RADIUS, device)
            example.settle.to(device)(cells, x, v, guess, push, move, box)

    count, steps = side * side, 3
    arrays = {name: zeros(count, 2) for name in ("x", "v", "guess")}
    arrays |= {"push": zeros(count), "move": zeros(count, 2), "margins": zeros(count)}
    example.fill(arrays["x"], side)
    draw_margins(arrays["margins"])
    return Case(arrays, (2.5 * side, steps), advance, count * steps, "particle", {"x": 2e-2, "v": 2e-2})


# The example's `--size` with `--small`, on a CPU and on a GPU.
CASES: dict[str, tuple[Callable[[Any, int], Case], tuple[int, int, int]]] = {
    "fluid_2d": (fluid_2d, (16, 256, 1024)),
    "fluid_3d": (fluid_3d, (12, 48, 128)),
    "position_based_fluid": (position_based_fluid, (8, 128, 512)),
    "cloth": (cloth, (16, 192, 1024)),
    "n_body": (n_body, (64, 4096, 65_536)),
    "lattice_boltzmann": (lattice_boltzmann, (12, 256, 1024)),
    "path_tracer": (path_tracer, (24, 160, 1080)),
    "option_pricing": (option_pricing, (2000, 50_000, 4_000_000)),
}


def load_example(name: str) -> Any:
    folder = str(example_kernels.EXAMPLES / "python")
    if folder not in sys.path:
        sys.path.append(folder)
    return importlib.import_module(name)


def time_ours(case: Case, device: lockstep.Device) -> tuple[float, dict[str, Array]]:
    """The seconds on resident data, and the final state."""
    state: dict[str, Any] = {}

    def reset() -> None:
        for name, values in case.arrays.items():
            is_returned = name in ("price", "error")
            state[name] = values.copy() if is_returned else device.upload(values).reshape(values.shape)

    def work() -> None:
        case.advance(device, *state.values(), *case.numbers)
        lockstep.synchronize()

    seconds = median_seconds(work, reset)
    return seconds, {name: np.array(array) for name, array in state.items()}


def require_close(case: Case, ours: dict[str, Array], theirs: dict[str, Array]) -> None:
    for name, tolerance in case.tolerances.items():
        reference = ours[name].astype(np.float64)
        error = np.linalg.norm(theirs[name] - reference) / np.linalg.norm(reference - case.arrays[name])
        require_correct(error <= tolerance, f"`{name}` differs by {error:.2g}, so it or Lockstep's")


def compare(name: str, run: Run) -> None:
    make, sizes = CASES[name]
    case = make(load_example(name), sizes[0 if run.is_small else 2 if run.on_gpu else 1])
    seconds, ours = time_ours(case, lockstep.Device(run.device, threads=run.threads))
    for peer, module in PEERS[run.device].items():
        row = Row(
            name, seconds, rate(case.work, seconds, case.unit), peer, least_ratio=0.5 if run.on_gpu else 0.9
        )
        try:
            job = (module, run.device, run.threads, name, case.arrays, case.numbers)
            if (
                measured := example_kernels.process_of(module, run)
                .submit(peer_process.simulate, *job)
                .result()
            ):
                row.theirs, theirs = measured
                require_close(case, ours, theirs)
        except Exception as error:
            run.table.add_failure(f"{peer}'s {name}", run.device, f"{type(error).__name__}: {error}")
            example_kernels.stop_peers()
        else:
            run.add(row)
