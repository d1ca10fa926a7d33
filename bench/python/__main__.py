"""Times the workloads whose names contain a NAME, or all of them.

The exit status is 1 if a workload failed or gave a wrong result. A missed target is not a failure.
"""

import argparse
import os
import sys
from collections.abc import Callable
from functools import partial

import blocks
import calls
import cluster
import example_data
import example_kernels
import overheads
import searches
import simulations
from harness import Run, Table

import lockstep

WORKLOADS: dict[str, tuple[list[str], Callable[[Run], None]]] = {
    "overheads/call": (["cpu"], overheads.call),
    "calls/warm": (["cpu", "cuda"], calls.warm),
    "calls/replay": (["cuda"], calls.replay),
    "calls/twins": (["cpu", "cuda"], calls.twins),
    "calls/first": (["cpu"], calls.first),
    "overheads/import": (["cpu"], overheads.import_time),
    "blocks/matmul": (["cpu", "cuda"], blocks.matmul),
    "blocks/sort-on-cpu": (["cpu"], blocks.sort_on_cpu),
    **{f"blocks/{name}": (["cuda"], partial(blocks.on_gpu, name)) for name in blocks.ON_GPU},
    "graphs/batch": (["cpu", "cuda"], searches.against_scipy),
    "cluster/scaling": (["cpu"], cluster.scaling),
    **{
        f"examples/{name}": (["cpu", "cuda"], partial(example_kernels.compare, name))
        for name in example_data.SIZES
    },
    **{
        f"simulations/{name}": (["cpu", "cuda"], partial(simulations.compare, name))
        for name in simulations.CASES
    },
}


def measure(names: list[str], run: Run, is_required: bool) -> None:
    try:
        lockstep.Device(run.device, threads=run.threads)
    except lockstep.Error as error:
        if is_required:
            run.table.add_failure("opening", run.device, error.message)
        else:
            run.table.missing_devices.append({"device": run.device, "reason": error.message})
        return
    for name in names:
        try:
            WORKLOADS[name][1](run)
        except Exception as error:
            run.table.add_failure(name, run.device, f"{type(error).__name__}: {error}")
    example_kernels.stop_peers()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python bench/python", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--device", action="append", choices=["cpu", "cuda"], help="default: both")
    parser.add_argument(
        "--threads", type=int, default=0, help="CPU threads, for Lockstep and its peers alike"
    )
    parser.add_argument("--small", action="store_true", help="tiny inputs, to check that everything works")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--list", action="store_true", help="print the workloads and their devices")
    options = parser.parse_args()
    if options.list:
        for name, (devices, _) in WORKLOADS.items():
            print(f"{name:<32}", *devices)
        return 0

    named = [name for name in WORKLOADS if any(word in name for word in options.names or [""])]
    chosen = {
        device: names
        for device in options.device or ["cpu", "cuda"]
        if (names := [name for name in named if device in WORKLOADS[name][0]])
    }
    if not chosen:
        parser.error("no workload has that name and device; --list shows them")
    table = Table(options.json)
    threads = options.threads or len(os.sched_getaffinity(0))
    for device, names in chosen.items():
        measure(names, Run(device, threads, options.small, table), is_required=bool(options.device))
    return 0 if table.finish() else 1


if __name__ == "__main__":
    sys.exit(main())
