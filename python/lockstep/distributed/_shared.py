"""Graphs and matchers that are sent once to each worker, and the jobs that use them."""

import os
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NoReturn, Self, TypeVar, Unpack

import numpy as np
from distributed import Client
from numpy.typing import NDArray

import lockstep

from .._errors import BAD_PICKLE, WRONG_TYPE
from .._values import FilePath, brief, path_bytes, whole
from . import _store
from ._tasks import (
    TASKS_PER_WORKER,
    Workers,
    divide_up,
    resolve_client,
    run_tasks,
    worker_list,
    worker_threads,
)
from ._worker import resident

T = TypeVar("T")

# How many queries share their visits to edges.
CPU_SLICE = 256
GPU_SLICE = 1024


class _Shared:
    def __init__(self, value: object, kind: type, client: Client | None, workers: Workers) -> None:
        if not isinstance(value, kind):
            raise lockstep.ArgumentTypeError(
                WRONG_TYPE,
                f"{type(self).__name__} cannot take a {type(value).__name__}",
                f"pass a `lockstep.{kind.__name__}`.",
            )
        self._client = resolve_client(client)
        self._workers = worker_list(self._client, workers)
        self._key = uuid.uuid4().hex
        self._release = weakref.finalize(self, _store.drop, self._client, self._key)
        try:
            _store.put(self._client, self._key, value)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Frees the copies on the cluster. So does dropping this object, or closing the client."""
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise lockstep.ArgumentTypeError(
            BAD_PICKLE, f"a {type(self).__name__} stays with its client", "call it there, and not in a task."
        )

    def _require_open(self) -> None:
        if not self._release.alive or self._client.status == "closed":
            raise _store.closed_error()

    def _worker_count(self) -> int:
        return len(worker_threads(self._client, self._workers))

    def _map(self, name: str, task: Callable[[str, list[Any]], T], items: list[Any], each: int) -> list[T]:
        """Calls `task` on each run of items. With none it still runs once, for the empty result's shape."""
        runs = [items[first : first + each] for first in range(0, max(len(items), 1), each)]
        return run_tasks(self._client, name, [partial(task, self._key, run) for run in runs], self._workers)


def _unrolled(value: object) -> Any:
    """A generator cannot travel."""
    return list(value) if isinstance(value, Iterator) else value


def _default_task_queries(queries: int, workers: int) -> int:
    if queries < CPU_SLICE * workers:
        return max(divide_up(queries, workers), 1)
    return min(divide_up(queries, CPU_SLICE * TASKS_PER_WORKER * workers) * CPU_SLICE, GPU_SLICE)


def _search(key: str, queries: list[Any], *, with_sets: bool, options: dict[str, Any]) -> lockstep.BatchReach:
    graph = resident(key, lockstep.Graph)
    return (graph.reach_batch if with_sets else graph.count_batch)(queries, **options)


class SharedGraph(_Shared):
    """A graph for batches of queries on a cluster. The whole graph must fit each worker.

    It goes to the scheduler now, and from there to a worker when that gets its first queries.
    `workers` limits the work to those with these names or addresses.
    """

    def __init__(
        self, graph: lockstep.Graph, *, client: Client | None = None, workers: Workers = None
    ) -> None:
        super().__init__(graph, lockstep.Graph, client, workers)

    def reach_batch(
        self,
        queries: Iterable[Any],
        *,
        task_size: int | None = None,
        **options: Unpack[lockstep.SearchOptions],
    ) -> lockstep.BatchReach:
        """What `Graph.reach_batch` gives. `task_size` is the number of queries in one task."""
        return self._batch(queries, task_size, options, with_sets=True)

    def count_batch(
        self,
        queries: Iterable[Any],
        *,
        task_size: int | None = None,
        **options: Unpack[lockstep.SearchOptions],
    ) -> lockstep.BatchReach:
        """What `Graph.count_batch` gives. No sets come back, which saves a bit for each node and query."""
        return self._batch(queries, task_size, options, with_sets=False)

    def _batch(
        self, queries: Iterable[Any], task_size: int | None, options: lockstep.SearchOptions, with_sets: bool
    ) -> lockstep.BatchReach:
        self._require_open()
        if isinstance(queries, str | bytes) or not isinstance(queries, Iterable):
            raise lockstep.ArgumentTypeError(
                WRONG_TYPE, f"{brief(queries)} is no list of queries", "for one search, use `Graph.reach`."
            )
        listed = [_unrolled(seeds) for seeds in queries]
        if task_size is None:
            task_size = _default_task_queries(len(listed), self._worker_count())
        search = partial(
            _search, with_sets=with_sets, options={name: _unrolled(value) for name, value in options.items()}
        )
        return lockstep.BatchReach.concatenate(
            self._map("reach", search, listed, whole(task_size, "task_size", 1))
        )


def _scan(key: str, paths: Sequence[str], *, mode: lockstep.ScanMode, raw: bool) -> NDArray[Any]:
    return resident(key, lockstep.Matcher).scan_files(paths, mode, raw=raw)


class SharedMatcher(_Shared):
    """Patterns for scanning many files on a cluster. Each worker compiles them once.

    `workers` limits the work to those with these names or addresses.
    """

    def __init__(
        self, matcher: lockstep.Matcher, *, client: Client | None = None, workers: Workers = None
    ) -> None:
        super().__init__(matcher, lockstep.Matcher, client, workers)

    def scan_files(
        self,
        paths: Iterable[FilePath] | FilePath,
        mode: lockstep.ScanMode = "spans",
        *,
        raw: bool = False,
        task_size: int | None = None,
    ) -> NDArray[Any]:
        """What `Matcher.scan_files` gives. `task_size` is the number of files in one task.

        The workers read the files, so each must see them under these paths. A relative path starts from the
        caller's working directory.
        """
        self._require_open()
        here = os.getcwd()
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        listed = [os.path.join(here, os.fsdecode(path_bytes(path))) for path in given]
        if task_size is None:
            task_size = max(divide_up(len(listed), TASKS_PER_WORKER * self._worker_count()), 1)
        parts = self._map(
            "scan", partial(_scan, mode=mode, raw=raw), listed, whole(task_size, "task_size", 1)
        )
        if mode == "counts":
            return np.asarray(np.sum(parts, axis=0))
        found = np.concatenate(parts)
        first_files = np.arange(len(parts), dtype=found["file"].dtype) * int(task_size)
        found["file"] += np.repeat(first_files, [len(part) for part in parts])
        return found
