"""The client's side of a job: cutting it into tasks, and waiting for them."""

from __future__ import annotations  # Before Dask 2025.11, `Future` takes no type argument.

import asyncio
import operator
import queue
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from distributed import Client, Future, get_client

import lockstep

from ._codes import BAD_CLIENT, NO_SUCH_WORKER

T = TypeVar("T")
Workers = str | int | Iterable[str | int] | None

# More tasks than workers, so that a fast device takes more of them, and a lost one costs little.
TASKS_PER_WORKER = 4

# For a job on chosen workers, when all of them die.
ATTEMPTS = 3
RESTART_SECONDS = 60
POLL_SECONDS = 0.5


def resolve_client(client: Client | None) -> Client:
    try:
        client = get_client() if client is None else client
    except ValueError:
        raise lockstep.InputError(
            BAD_CLIENT, "there is no Dask client", "connect first, with `distributed.Client(address)`."
        ) from None
    if not isinstance(client, Client):
        raise lockstep.ArgumentTypeError(
            BAD_CLIENT, f"a {type(client).__name__} is no Dask client", "pass a `distributed.Client`."
        )
    if client.asynchronous or client.status == "closed":
        state = "asynchronous" if client.asynchronous else "closed"
        raise lockstep.InputError(BAD_CLIENT, f"the Dask client is {state}", "pass an open, blocking client.")
    return client


def _threads_by_address(client: Client, workers: Sequence[str | int] | None) -> dict[str, int]:
    running = client.scheduler_info(n_workers=-1)["workers"]
    return {
        address: info["nthreads"]
        for address, info in running.items()
        if workers is None or address in workers or info["name"] in workers
    }


def _no_such_worker(problem: str) -> lockstep.Error:
    return lockstep.InputError(NO_SUCH_WORKER, problem, "name running workers, or pass None for all.")


def worker_list(client: Client, workers: Workers) -> list[str | int] | None:
    if workers is None:
        return None
    listed = [workers] if isinstance(workers, str | int) else list(workers)
    if not _threads_by_address(client, listed):
        raise _no_such_worker(f"the cluster has none of the workers {listed}")
    return listed


def worker_threads(client: Client, workers: list[str | int] | None) -> list[int]:
    """Each worker's threads. A cluster that has none just now counts as one worker."""
    return list(_threads_by_address(client, workers).values()) or [1]


def divide_up(count: int, divisor: int) -> int:
    return -(-count // divisor)


@contextmanager
def _submitted(
    client: Client, name: str, tasks: Sequence[Callable[[], T]], addresses: list[str] | None
) -> Iterator[list[Future[T]]]:
    job = uuid.uuid4().hex
    keys = [(f"lockstep-{name}-{job}", index) for index in range(len(tasks))]
    futures = client.map(operator.call, tasks, key=keys, workers=addresses)
    try:
        yield futures
    finally:
        # After an error or Ctrl-C the traceback holds the futures, and the other tasks would run on.
        for future in futures:
            future.release()


def _await_addresses(client: Client, workers: list[str | int]) -> list[str]:
    deadline = time.monotonic() + RESTART_SECONDS
    while not (addresses := _threads_by_address(client, workers)):
        if time.monotonic() > deadline:
            raise _no_such_worker(
                f"the workers {workers} are gone, and none came back in {RESTART_SECONDS} s"
            )
        time.sleep(POLL_SECONDS)
    return list(addresses)


def _gather(client: Client, futures: list[Future[T]], addresses: list[str] | None) -> list[T] | None:
    """The results, or the first error. None if all these workers die first."""
    ended: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def next_to_end() -> Any:
        while True:
            try:
                return ended.get(timeout=POLL_SECONDS)
            except queue.Empty:
                if addresses and not _threads_by_address(client, addresses):
                    return None

    # `gather` starts only when all have ended, since an interrupted one logs an error for each that has not.
    for future in futures:
        future.add_done_callback(ended.put)
    for _ in futures:
        if (future := next_to_end()) is None:
            return None
        if future.status in ("error", "cancelled"):
            future.result()
    loop: Any = client.loop
    gathering = asyncio.run_coroutine_threadsafe(client.gather(futures, asynchronous=True), loop.asyncio_loop)
    gathering.add_done_callback(ended.put)
    return None if next_to_end() is None else cast(list[T], gathering.result())


def run_tasks(
    client: Client, name: str, tasks: Sequence[Callable[[], T]], workers: list[str | int] | None
) -> list[T]:
    """The results in order. Dask runs a lost worker's tasks again elsewhere, which gives the same bytes.

    A task is a callable that holds its arguments, since Dask would search plain ones for keys and tasks.
    """
    # Dask ties tasks to addresses, and a restarted worker has a new one, so they could wait without end.
    for _ in range(ATTEMPTS):
        addresses = None if workers is None else _await_addresses(client, workers)
        with _submitted(client, name, tasks, addresses) as futures:
            if (results := _gather(client, futures, addresses)) is not None:
                return results
    raise _no_such_worker(f"the workers {workers} all died {ATTEMPTS} times, perhaps for lack of memory")
