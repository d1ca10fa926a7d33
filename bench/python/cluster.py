"""Two Dask workers of one thread against one, as processes on this machine."""

import importlib.util
import itertools
import logging
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from example_kernels import EXAMPLES
from harness import Row, Run, median_seconds, require_correct
from searches import kronecker

import lockstep


def write_sources(folder: Path, files: int, file_bytes: int) -> list[Path]:
    """Files of real text, cut from Python's own library."""
    modules = sorted(Path(logging.__file__).parents[1].glob("*.py"))
    texts = itertools.cycle(module.read_bytes() for module in modules)
    paths = [folder / f"{number}.txt" for number in range(files)]
    for path in paths:
        with path.open("wb") as file:
            while file.tell() < file_bytes:
                file.write(next(texts))
    return paths


def start_cluster(workers: int) -> Any:
    from distributed import Client

    return Client(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # Two cannot share the default port.
        silence_logs=logging.ERROR,
        set_as_default=False,
    )


def scaling(run: Run) -> None:
    if not importlib.util.find_spec("distributed"):
        run.table.missing_devices.append({"device": "cluster", "reason": "Dask is not installed"})
        return
    import dask.array

    import lockstep.distributed as ld

    cpu = lockstep.Device("cpu", threads=run.threads)
    with dask.config.set({"lockstep.device": "cpu"}), start_cluster(1) as one, start_cluster(2) as two:

        def compare(name: str, answer: object, work: Callable[[Any], object]) -> None:
            """`work` takes a client. `answer` is what this process gives alone."""

            def seconds(client: Any) -> float:
                return median_seconds(
                    lambda: require_correct(work(client) == answer, f"the cluster's {name}")
                )

            run.add(Row(f"2 workers: {name}", seconds(two), "", "1 worker", seconds(one), least_ratio=1.6))

        data = kronecker(12 if run.is_small else 18)
        queries = data.random_sources(1024)
        graphs = {client: ld.SharedGraph(data.graph, client=client) for client in (one, two)}
        compare(
            f"{len(queries)} queries, Kron. {data.scale}",
            data.graph.to(cpu).count_batch(queries),
            lambda client: graphs[client].count_batch(queries),
        )

        matcher = lockstep.Matcher.from_file(EXAMPLES / "secrets.txt", device=cpu)
        matchers = {client: ld.SharedMatcher(matcher, client=client) for client in (one, two)}
        with tempfile.TemporaryDirectory() as folder:
            paths = write_sources(Path(folder), 64, 1 << (12 if run.is_small else 21))
            compare(
                f"scan of {len(paths)} files",
                matcher.scan_files(paths).tolist(),
                lambda client: matchers[client].scan_files(paths).tolist(),
            )

        length = 1 << (16 if run.is_small else 25)
        values = dask.array.random.default_rng(1).standard_normal(length, chunks=length // 8)
        compare(
            "draw and sum f64",
            lockstep.sum(np.asarray(values.compute(scheduler="threads")), device=cpu),
            lambda client: ld.sum(values).compute(scheduler=client),
        )

        programs = 2 if run.is_small else 16
        compare(
            f"{programs} random programs",
            lockstep.conform(cpu, ops="", programs=programs).digest,
            lambda client: ld.conform(ops="", programs=programs, client=client).digest,
        )
