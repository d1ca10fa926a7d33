"""What Python adds: the cost of a call, and of the import."""

import statistics
import subprocess
import sys

import numpy as np
from example_kernels import EXAMPLES
from harness import Row, Run, median_seconds, require_correct

import lockstep

TIMED_IMPORT = "import time, numpy; t = time.perf_counter(); import lockstep; print(time.perf_counter() - t)"


def call(run: Run) -> None:
    calls = 100  # So that reading the clock does not count.
    a, b = np.random.default_rng(1).integers(1 << 32, size=(2, 256), dtype=np.uint32)
    for name in (run.device, "auto"):
        kernel = lockstep.compile(EXAMPLES / "xor.lk", lockstep.Device(name, threads=run.threads))

        def work(kernel: lockstep.Kernel = kernel) -> None:
            for _ in range(calls):
                kernel(a=a, b=b)

        run.table.add(name, Row("warm call, xor of 256", median_seconds(work) / calls, limit=20e-6))
        require_correct(np.array_equal(kernel(a=a, b=b)["out"], a ^ b), "Lockstep's xor")


def import_time(run: Run) -> None:
    times = [float(subprocess.check_output([sys.executable, "-c", TIMED_IMPORT])) for _ in range(6)]
    run.add(Row("import, beyond NumPy", statistics.median(times[1:]), limit=0.1))
