"""Two Dask workers of one thread against one, as processes on this machine."""

import importlib.util
import itertools
import logging
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from example_kernels import EXAMPLES
from harness import Row, Run, median_seconds, require_correct
from searches import kronecker

import lockstep


def write_sources(folder: Path, files: int, file_bytes: int) -> list[Path]:
    """Files of real text, cut from Python's own library."""
    modules = itertools.cycle(sorted(Path(logging.__file__).parents[1].glob("*.py")))
    paths = [folder / f"{number}.txt" for number in range(files)]
    for path in paths:
        with path.open("wb") as file:
            while file.tell() < file_bytes:
                file.write(next(modules).read_bytes())
    return paths


def scaling(run: Run) -> None:
    if not importlib.util.find_spec("distributed"):
        run.table.missing_devices.append({"device": "cluster", "reason": "Dask is not installed"})
        return
    import dask.array
    from distributed import Client, LocalCluster

    import lockstep.distributed as ld

    cpu = lockstep.Device("cpu", threads=run.threads)
    data = kronecker(run.is_small)
    queries = data.random_sources(2048)
    matcher = lockstep.Matcher.from_file(EXAMPLES / "secrets.txt", device=cpu)
    length = 1 << (16 if run.is_small else 26)
    values = dask.array.random.default_rng(1).standard_normal(length, chunks=length // 16)
    programs = 4 if run.is_small else 16

    with (
        tempfile.TemporaryDirectory() as folder,
        dask.config.set({"lockstep.device": "cpu"}),
        LocalCluster(
            n_workers=1,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
        ld.SharedGraph(data.graph) as graph,
        ld.SharedMatcher(matcher) as patterns,
    ):
        paths = write_sources(Path(folder), 64, 1 << (12 if run.is_small else 23))
        # Each job, and what one machine answers.
        jobs: dict[str, tuple[Callable[[], object], object]] = {
            f"{len(queries)} queries": (
                lambda: graph.count_batch(queries),
                data.graph.to(cpu).count_batch(queries),
            ),
            f"scan of {len(paths)} files": (
                lambda: patterns.scan_files(paths).tolist(),
                matcher.scan_files(paths).tolist(),
            ),
            "draw and sum f64": (
                lambda: ld.sum(values).compute(),
                lockstep.sum(np.asarray(values.compute(scheduler="threads")), device=cpu),
            ),
            f"{programs} random programs": (
                lambda: ld.conform(ops="", programs=programs, shards=8).digest,
                lockstep.conform(cpu, ops="", programs=programs).digest,
            ),
        }

        def measure(name: str) -> float:
            work, answer = jobs[name]
            return median_seconds(lambda: require_correct(work() == answer, f"the cluster's {name}"))

        alone = {name: measure(name) for name in jobs}
        cluster.scale(2)
        client.wait_for_workers(2)
        for name in jobs:
            run.add(
                Row(f"2 workers: {name}", measure(name), peer="1 worker", theirs=alone[name], least_ratio=1.6)
            )
