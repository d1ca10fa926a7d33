"""Times one peer on one example, in a process that never loads Lockstep."""

import functools
import importlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import example_data
import numpy as np
from example_data import Size
from harness import median_seconds, require_correct, wait_until_idle
from numpy.typing import NDArray


@dataclass(frozen=True)
class Measured:
    seconds: list[float]  # On resident data and, on a GPU, with transfers.
    has_same_bytes: bool


@functools.cache
def start(module: str, device: str, threads: int) -> ModuleType | None:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Banners do not belong in the table.
    try:
        peer = importlib.import_module(f"peers.{module}")
    except ModuleNotFoundError:
        return None
    return peer if peer.start(device, threads) else None


def measure(module: str, device: str, threads: int, name: str, size: Size, answer: Path) -> Measured | None:
    """None if the peer is not installed, or lacks the device."""
    peer = start(module, device, threads)
    if peer is None:
        return None
    example = example_data.make(name, size)
    on_gpu = device != "cpu"
    arrays = [peer.array(values) for values in (*example.inputs, example.output)]
    launch = functools.partial(getattr(peer, f"run_{name}"), *example.numbers, *arrays)

    def resident() -> None:
        launch()
        if on_gpu:
            peer.synchronize()

    def with_transfers() -> None:
        for values, array in zip(example.inputs, arrays, strict=False):
            peer.upload(values, array)
        launch()
        peer.download(arrays[-1], example.output)

    seconds = [median_seconds(work) for work in ([resident, with_transfers] if on_gpu else [resident])]
    ours = np.load(answer, mmap_mode="r")
    has_same_bytes = np.array_equal(example.output.view(np.uint32), ours.view(np.uint32))
    require_correct(
        has_same_bytes or example_data.agrees(name, example.output, ours), "its result, or Lockstep's,"
    )
    wait_until_idle()
    return Measured(seconds, has_same_bytes)


def random_factors(dtype: str, extents: tuple[int, ...]) -> tuple[NDArray[Any], NDArray[Any]]:
    batch, rows, terms, columns = extents
    random = np.random.default_rng(1)
    a, b = random.random((batch, rows, terms)), random.random((batch, terms, columns))
    return a.astype(dtype), b.astype(dtype)


def multiply(dtype: str, extents: tuple[int, ...]) -> float:
    """The seconds of NumPy's matrix product."""
    seconds = median_seconds(functools.partial(np.matmul, *random_factors(dtype, extents)))
    wait_until_idle()
    return seconds


def simulate(
    module: str, device: str, threads: int, name: str, first: dict[str, Any], numbers: tuple[float, ...]
) -> tuple[float, dict[str, Any]] | None:
    """The seconds from the first state, and the final one. None also if the peer lacks this program."""
    peer = start(module, device, threads)
    if peer is None or not hasattr(peer, f"prepare_{name}"):
        return None
    arrays, run = getattr(peer, f"prepare_{name}")(*first.values(), *numbers)

    def reset() -> None:
        for values, array in zip(first.values(), arrays, strict=True):
            peer.upload(values, array)
        peer.synchronize()

    def work() -> None:
        run()
        peer.synchronize()

    seconds = median_seconds(work, reset)
    final = {key: np.empty_like(values) for key, values in first.items()}
    for array, values in zip(arrays, final.values(), strict=True):
        peer.download(array, values)
    wait_until_idle()
    return seconds, final
