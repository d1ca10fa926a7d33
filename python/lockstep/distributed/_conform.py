"""The conformance suite in shards."""

from functools import partial
from typing import Any, Literal

from distributed import Client

import lockstep

from .._values import whole
from ._tasks import (
    TASKS_PER_WORKER,
    Workers,
    resolve_client,
    run_tasks,
    worker_list,
    worker_threads,
)
from ._worker import worker_device


def _run_shard(**options: Any) -> lockstep.ConformReport:
    # A worker runs as many shards at once as it has threads.
    return lockstep.conform(worker_device(), threads=1, **options)


def conform(
    *,
    level: Literal["quick", "full"] = "quick",
    seed: int = 1,
    ops: str = "*",
    programs: int | None = None,
    first_program: int = 0,
    shards: int | None = None,
    client: Client | None = None,
    workers: Workers = None,
) -> lockstep.ConformReport:
    """Runs `lockstep.conform` in shards, and gives one report, with the digest of a run on one machine.

    Each shard checks the device of the worker that runs it. To certify one kind of device, list the workers
    that have it in `workers`. By default there are four shards for each thread of those workers.
    """
    client = resolve_client(client)
    chosen = worker_list(client, workers)
    if shards is None:
        shards = TASKS_PER_WORKER * sum(worker_threads(client, chosen))
    shards = whole(shards, "shards", 1)
    run = partial(_run_shard, level=level, seed=seed, ops=ops, programs=programs, first_program=first_program)
    tasks = [partial(run, shard=(shard, shards)) for shard in range(1, shards + 1)]
    return lockstep.ConformReport.merge(run_tasks(client, "conform", tasks, chosen))
