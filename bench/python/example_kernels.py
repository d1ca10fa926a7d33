"""The kernels of examples/, against the same work in NumPy, Numba, Warp and Taichi."""

import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import example_data
import numpy as np
import peer_process
from example_data import Example, Size
from harness import Row, Run, median_seconds, rate, require_correct

import lockstep

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PEERS = {
    "cpu": {"NumPy": "in_numpy", "Numba": "in_numba", "Warp": "in_warp", "Taichi": "in_taichi"},
    "cuda": {"Numba": "in_numba_cuda", "Warp": "in_warp", "Taichi": "in_taichi"},
}

# Each peer has a process of its own, since three of them bring an LLVM and a thread pool, as Lockstep does.
_processes: dict[str, ProcessPoolExecutor] = {}


def stop_peers() -> None:
    while _processes:
        _processes.popitem()[1].shutdown()


def process_of(module: str, run: Run) -> ProcessPoolExecutor:
    if module not in _processes:
        os.environ["OPENBLAS_NUM_THREADS"] = str(run.threads)  # NumPy reads it only as it loads.
        _processes[module] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    return _processes[module]


def time_peer(run: Run, module: str, name: str, size: Size, answer: Path) -> peer_process.Measured | None:
    process = process_of(module, run)
    return process.submit(peer_process.measure, module, run.device, run.threads, name, size, answer).result()


def time_ours(run: Run, name: str, example: Example) -> list[float]:
    """The seconds on resident data and, on a GPU, those with transfers. Fills `example.output`."""
    kernel = lockstep.compile(EXAMPLES / f"{name}.lk", lockstep.Device(run.device, threads=run.threads))
    numbers = [*example.sides, *example.numbers]
    result = kernel.parameters[-1].name
    on_host = median_seconds(lambda: kernel(*numbers, *example.inputs, **{result: example.output}))
    if not run.on_gpu:
        return [on_host]
    inputs = [kernel.device.upload(values) for values in example.inputs]
    output = kernel.device.zeros(example.output.size, example.output.dtype)
    resident = median_seconds(lambda: kernel(*numbers, *inputs, **{result: output}))

    on_cpu = kernel.to(lockstep.Device("cpu", threads=run.threads))(*numbers, *example.inputs)[result]
    for ours in (example.output, output.numpy()):
        is_same = np.array_equal(ours.ravel().view(np.uint32), on_cpu.ravel().view(np.uint32))
        require_correct(is_same, "the result, beside the CPU's,")
    return [resident, on_host]


def compare(name: str, run: Run) -> None:
    size: Size = "small" if run.is_small else "gpu" if run.on_gpu else "cpu"
    example = example_data.make(name, size)
    ours = time_ours(run, name, example)
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer.npy")
        np.save(answer, example.output)
        for peer, module in PEERS[run.device].items():
            try:
                theirs = time_peer(run, module, name, size, answer)
            except Exception as error:
                run.table.add_failure(f"{peer}'s {name}", run.device, f"{type(error).__name__}: {error}")
                _processes.pop(module).shutdown()
                continue
            for index, (seconds, suffix) in enumerate(zip(ours, ("", ", with transfers"), strict=False)):
                row = Row(name + suffix, seconds, rate(example.work, seconds, example.unit), peer)
                if theirs is not None:
                    row.theirs = theirs.seconds[index]
                    row.remark = "" if theirs.has_same_bytes else "other bytes"
                run.add(row)
