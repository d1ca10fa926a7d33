"""The building blocks as Python calls them: against NumPy on the CPU, and against PyTorch on a GPU."""

import importlib
import importlib.util
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import peer_process
from example_kernels import process_of
from harness import Row, Run, median_seconds, rate, require_correct
from numpy.typing import NDArray

import lockstep

POWERS = (12, 20, 25)
ON_GPU = ("sum", "max", "argmax", "prefix_sum", "sort")
# The batch, rows, terms and columns.
PRODUCTS = {
    "4096": (1, 4096, 4096, 4096),
    "1024": (1, 1024, 1024, 1024),
    "odd": (1, 1001, 777, 1234),
    "100": (1, 100, 100, 100),
    "matrix by vector": (1, 4096, 4096, 1),
    "vector by matrix": (1, 1, 4096, 4096),
    "16 rows": (1, 16, 4096, 4096),
    "long": (1, 64, 1 << 18, 64),
    "batch of 64": (512, 64, 64, 64),
    "batch of 4": (1 << 16, 4, 4, 4),
}


def random_keys(dtype: str, power: int) -> NDArray[Any]:
    """Normal floats, or integers from the type's whole range."""
    random = np.random.default_rng(power)
    if dtype.startswith("float"):
        return random.standard_normal(1 << power).astype(dtype)
    return np.frombuffer(random.bytes(np.dtype(dtype).itemsize << power), dtype).copy()


def pytorch() -> Any:
    """None if it is not installed, or has no GPU."""
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
    return torch if torch and torch.cuda.is_available() else None


def awaited(torch: Any, work: Callable[[], object]) -> float:
    """Lockstep's call waits for the GPU, so PyTorch's must too."""
    wait = torch.cuda.current_stream().synchronize
    return median_seconds(lambda: (work(), wait()))


def sort_on_cpu(run: Run) -> None:
    """NumPy sorts on one thread."""
    for dtype in ("float32", "float64", "int32", "int64"):
        for power in POWERS[:1] if run.is_small else POWERS:
            keys = random_keys(dtype, power)
            theirs = median_seconds(partial(np.sort, keys))
            for threads in sorted({1, run.threads}):
                sort = partial(lockstep.sort, keys, device=lockstep.Device("cpu", threads))
                ours = median_seconds(sort)
                require_correct(np.array_equal(sort(), np.sort(keys)), "Lockstep's sort")
                target = 0.7 if threads == 1 else 6 if threads >= 16 and power == POWERS[-1] else 0
                name = f"sort {dtype} 2^{power}, {threads} thread{'s' * (threads > 1)}"
                run.add(Row(name, ours, rate(keys.size, ours, "key"), "NumPy", theirs, target))


def on_gpu(name: str, run: Run) -> None:
    """Both sides take PyTorch's tensors. A single result comes to the host, and others stay."""
    torch = pytorch()
    block = getattr(lockstep, name)
    for dtype in ("float32", "int32"):
        for power in POWERS[:1] if run.is_small else POWERS:
            values = random_keys(dtype, power)
            given = torch.from_numpy(values).cuda() if torch else lockstep.Device(run.device).upload(values)
            row = Row(f"{name} {dtype} 2^{power}", median_seconds(partial(block, given)), peer="PyTorch")
            row.note, row.least_ratio = rate(values.nbytes, row.ours, "B"), 0.8
            is_same = np.asarray(block(given)).tobytes() == np.asarray(block(values)).tobytes()
            require_correct(is_same, "the result, beside the CPU's,")
            if torch and name == "prefix_sum":
                row.theirs = awaited(torch, partial(torch.cumsum, given, 0, dtype=given.dtype))
            elif torch and name == "sort":
                row.theirs = awaited(torch, partial(torch.sort, given))  # It also gives the positions.
            elif torch:
                reduce = getattr(given, name)
                row.theirs = median_seconds(lambda reduce=reduce: reduce().item())  # type: ignore[misc]
            run.add(row)


def matmul(run: Run) -> None:
    """PyTorch calls cuBLAS, by default without TF32, and NumPy calls OpenBLAS."""
    torch = pytorch() if run.on_gpu else None
    device = lockstep.Device(run.device, run.threads)
    for dtype in ("float32", "float64"):
        for name, sizes in PRODUCTS.items():
            extents = tuple(min(size, 20) for size in sizes) if run.is_small else sizes
            a, b = peer_process.random_factors(dtype, extents)
            factors: list[Any] = [a, b]
            if run.on_gpu:
                factors = [
                    torch.from_numpy(one).cuda() if torch else device.upload(one).reshape(one.shape)
                    for one in factors
                ]
            multiply = partial(lockstep.matmul, factors[0], factors[1], device=device)
            ours = median_seconds(multiply)
            last_row = np.asarray(multiply())[-1, -1]
            require_correct(np.allclose(last_row, a[-1, -1] @ b[-1], rtol=1e-3), "Lockstep's product")
            row = Row(f"matmul {dtype} {name}", ours, rate(2 * math.prod(extents), ours, "flop"))
            row.peer = "cuBLAS" if run.on_gpu else "OpenBLAS"
            row.least_ratio = 0.8 if name == "4096" and (dtype == "float32" or not run.on_gpu) else 0
            if torch:
                row.theirs = awaited(torch, partial(torch.matmul, *factors))
            elif not run.on_gpu:
                row.theirs = (
                    process_of("in_numpy", run).submit(peer_process.multiply, dtype, extents).result()
                )
            run.add(row)
