"""Real worker processes on loopback, each with another device, against the answers of one machine."""

import doctest
import gc
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import dask.array as da
import dask.config
import numpy as np
import pytest
from distributed import Client, Event, Nanny, Scheduler, SpecCluster, Worker, WorkerPlugin

import lockstep
import lockstep.distributed as ld
from lockstep.distributed import _store, _worker

BEST = ld.worker_device().name.partition(":")[0]
# A worker is named after its device. The one with the best device is left to find it.
WORKERS = sorted({BEST, "cpu", "reference"})
LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
SETTINGS = {
    "distributed.worker.multiprocessing-method": "forkserver",  # A killed worker is replaced sooner.
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.work-stealing": False,  # So that slow devices, too, keep their share.
}
PATTERNS = [r"id=\d+", "he", r"\bab+a\b"]
SUITE: dict[str, Any] = {"ops": "add.u32,parallel.sum.u32,chain.not_not,no_such_op", "programs": 3, "seed": 5}


@pytest.fixture(scope="module")
def cache(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("caches")


@pytest.fixture(scope="module")
def cluster(cache: Path) -> Iterator[SpecCluster]:
    def nanny(name: str) -> dict[str, Any]:
        own = {"nthreads": 2} if name == BEST else {"nthreads": 1, "config": {"lockstep": {"device": name}}}
        environment = {"LOCKSTEP_CACHE_DIR": str(cache / name)}
        return {"cls": Nanny, "options": {**LOOPBACK, "memory_limit": 0, "env": environment, **own}}

    scheduler = {"cls": Scheduler, "options": {**LOOPBACK, "port": 0}}
    with (
        dask.config.set(SETTINGS),
        SpecCluster({name: nanny(name) for name in WORKERS}, scheduler) as cluster,
    ):
        yield cluster


@pytest.fixture(scope="module")
def client(cluster: SpecCluster) -> Iterator[Client]:
    with Client(cluster) as client:
        client.wait_for_workers(len(WORKERS))
        yield client


@pytest.fixture(scope="module")
def graph() -> lockstep.Graph:
    """Sparse enough that queries reach different sets."""
    random = np.random.default_rng(1)
    sources, targets = random.integers(200, size=(2, 330))
    labels = random.integers(3, size=330)
    return lockstep.Graph.from_edges(sources, targets, node_count=200, labels=labels, device="cpu")


@pytest.fixture(scope="module")
def matcher() -> lockstep.Matcher:
    return lockstep.Matcher(PATTERNS, device="cpu")


@pytest.fixture(scope="module")
def paths(tmp_path_factory: pytest.TempPathFactory) -> list[Path]:
    random = np.random.default_rng(2)
    folder = tmp_path_factory.mktemp("texts")
    paths = [folder / f"{number} é.txt" for number in range(23)]
    for number, path in enumerate(paths):
        words = random.choice(["id=42", "the", "abba", "aba", "x", "id="], size=number % 5 * 9)
        path.write_text(" ".join(words))
    return paths


def queries(count: int) -> list[list[int]]:
    return [[(7 * query + seed) % 200 for seed in range(query % 3)] for query in range(count)]


def cancelling_floats(dtype: type[np.floating], count: int = 3000) -> np.ndarray[Any, Any]:
    """Large terms that cancel across the array, so that any rounding of a part spoils the sum."""
    random = np.random.default_rng(3)
    large = random.standard_normal(count // 3) * 2.0 ** random.integers(-30, 100, count // 3)
    return random.permutation(np.concatenate([large, -large, random.standard_normal(count // 3)])).astype(
        dtype
    )


def wait_until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def stored(cluster: SpecCluster) -> list[_store.Entry]:
    assert cluster.scheduler
    return list(cluster.scheduler.plugins[_store.Store.name].entries.values())


def resident_count(client: Client) -> int:
    return sum(client.run(lambda dask_worker: len(_worker._slots.get(dask_worker, {}))).values())


def addresses(client: Client) -> dict[str, str]:
    return {info["name"]: address for address, info in client.scheduler_info(n_workers=-1)["workers"].items()}


def test_each_worker_has_its_best_or_its_configured_device(client: Client) -> None:
    has_cuda = any(device.available and device.name.startswith("cuda") for device in lockstep.devices())
    assert BEST in (["cuda"] if has_cuda else ["vulkan", "cpu"])
    devices = ld.devices()
    assert {name: devices[address].partition(":")[0] for name, address in addresses(client).items()} == {
        name: name for name in WORKERS
    }
    assert len({os.getpid(), *client.run(os.getpid).values()}) == 1 + len(WORKERS)
    threads = client.submit(lambda: ld.worker_device().threads, workers="cpu").result()
    assert threads == client.nthreads()[addresses(client)["cpu"]]


def test_queries_give_one_machines_answer(client: Client, graph: lockstep.Graph) -> None:
    limits: lockstep.SearchOptions = {"backward": True, "max_hops": 3, "labels": [0, 2], "avoid": [5, 6]}
    with ld.SharedGraph(graph) as shared:
        found = shared.reach_batch(queries(70))
        assert found == graph.reach_batch(queries(70))
        assert len(set(found.reached)) > 10
        assert shared.count_batch(queries(70), task_size=17, **limits) == graph.count_batch(
            queries(70), **limits
        )
        assert shared.reach_batch([]) == graph.reach_batch([])
        assert shared.reach_batch(np.arange(3)) == graph.reach_batch([0, 1, 2])
        lazy = shared.reach_batch((iter(seeds) for seeds in queries(4)), task_size=2, avoid=iter([7, 14]))
        assert lazy == graph.reach_batch(queries(4), avoid=[7, 14])


def test_a_graph_travels_with_its_names(client: Client, tmp_path: Path) -> None:
    (tmp_path / "calls.csv").write_text("caller,callee\nmain,parse\nparse,alloc\n")
    with ld.SharedGraph(lockstep.Graph.from_file(tmp_path / "calls.csv"), workers="cpu") as shared:
        assert list(shared.count_batch(["main", ["parse"], {"alloc"}]).reached) == [3, 2, 1]


def test_a_graph_goes_once_to_each_worker(
    cluster: SpecCluster, client: Client, graph: lockstep.Graph, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(_store, "PIECE_BYTES", 1000)
    with ld.SharedGraph(graph) as shared:
        for _ in range(2):
            assert shared.count_batch(queries(24), task_size=2) == graph.count_batch(queries(24))
            client.amm.run_once()  # It would drop the replicas of scattered data.
        entry = stored(cluster)[-1]
        assert len(entry.pieces) > 3
        assert sorted(entry.readers) == sorted(addresses(client).values())


def test_a_worker_keeps_what_it_compiled(
    client: Client, cache: Path, graph: lockstep.Graph, matcher: lockstep.Matcher, paths: list[Path]
) -> None:
    def entries_after_work(shared_graph: ld.SharedGraph, shared_matcher: ld.SharedMatcher) -> dict[Path, int]:
        """Whatever is compiled becomes a new file in the worker's cache."""
        shared_graph.count_batch([1])
        shared_matcher.scan_files(paths)
        ld.sum(da.ones(4, chunks=2)).compute(workers=["cpu"])
        return {entry: entry.stat().st_ino for entry in (cache / "cpu").iterdir()}

    def share() -> tuple[ld.SharedGraph, ld.SharedMatcher]:
        return ld.SharedGraph(graph, workers="cpu"), ld.SharedMatcher(matcher, workers="cpu")

    kept = share()
    compiled = entries_after_work(*kept)
    assert compiled
    assert entries_after_work(*share()) == compiled
    away = (cache / "cpu").rename(cache / "away")
    (cache / "cpu").mkdir()
    assert entries_after_work(*kept) == {}
    away.rename(cache / "cpu")


@pytest.mark.parametrize("ending", ["close", "garbage", "client"])
def test_the_clusters_copies_are_freed(
    cluster: SpecCluster, client: Client, graph: lockstep.Graph, ending: str
) -> None:
    gc.collect()  # Frees what earlier tests shared.
    with Client(cluster, set_as_default=False) as own:
        shared = ld.SharedGraph(graph, client=own, workers="cpu")
        shared.count_batch([0])
        wait_until(lambda: len(stored(cluster)) == resident_count(client) == 1)
        if ending == "garbage":
            del shared
            gc.collect()
        else:
            (shared if ending == "close" else own).close()
            with pytest.raises(lockstep.InputError, match="Y020"):
                shared.count_batch([0])
        wait_until(lambda: len(stored(cluster)) == resident_count(client) == 0)


@pytest.mark.parametrize("mode", ["spans", "ends", "occurrences", "counts"])
def test_scans_give_one_machines_answer(
    client: Client, matcher: lockstep.Matcher, paths: list[Path], mode: lockstep.ScanMode
) -> None:
    with ld.SharedMatcher(matcher) as shared:
        for some in (paths, []):
            found, expected = shared.scan_files(some, mode), matcher.scan_files(some, mode)
            assert (found.dtype, found.tolist()) == (expected.dtype, expected.tolist())
    assert len(matcher.scan_files(paths, mode)) >= len(PATTERNS)


def test_workers_decode_a_file_by_its_mark_unless_it_is_raw(client: Client, tmp_path: Path) -> None:
    path = tmp_path / "wide.txt"
    path.write_text("key", encoding="utf-16")
    with ld.SharedMatcher(lockstep.Matcher("key")) as shared:
        assert [len(shared.scan_files(path, raw=raw)) for raw in (False, True)] == [1, 0]


def test_relative_paths_are_the_callers(
    client: Client, matcher: lockstep.Matcher, paths: list[Path], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(paths[0].parent)
    with ld.SharedMatcher(matcher, workers="cpu") as shared:
        found = shared.scan_files((path.name for path in paths), task_size=10)
    assert found.tolist() == matcher.scan_files(paths).tolist()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_float_sum_is_exact_whatever_the_chunks(client: Client, dtype: type[np.floating]) -> None:
    values = cancelling_floats(dtype)
    exact = dtype(float(sum(map(Fraction, values.tolist()))))
    assert lockstep.sum(values).tobytes() == exact.tobytes() != values.sum().tobytes()
    whole = da.from_array(values, chunks=-1)
    for array in (
        whole,
        da.from_array(values, chunks=170),
        da.from_array(values, chunks=((1, 0, 2998, 1),)),
        da.from_array(values.reshape(10, 15, 20), chunks=(4, 8, 11)).T,
        whole.rechunk(700)[whole.rechunk(700) != 0],  # Its chunks have unknown lengths.
    ):
        total = ld.sum(array).compute()
        assert (type(total), total.tobytes()) == (dtype, exact.tobytes())


@pytest.mark.parametrize(
    ("values", "total"),
    [
        (np.array([1e308, 1e308, -1e308]), 1e308),
        (np.array([np.inf, 1, -np.inf]), np.nan),
        (np.array([-np.inf, 1, -np.inf]), -np.inf),
        (np.array([-0.0, -0.0]), 0.0),
        (np.array([], np.float32), 0),
        (np.array(2.5), 2.5),
        (np.array([2**32 - 1, 5], np.uint32), 2**32 + 4),
        (np.array([2**63 - 1, 1], np.int64), -(2**63)),
    ],
)
def test_sums_at_the_edges(client: Client, values: np.ndarray[Any, Any], total: float) -> None:
    lazy = ld.sum(da.from_array(values, chunks=1))
    dtype = np.zeros(1, values.dtype).sum().dtype
    assert (lazy.shape, lazy.dtype) == ((), dtype)
    for scheduler in (client, "threads"):
        assert lazy.compute(scheduler=scheduler).tobytes() == dtype.type(total).tobytes()


def test_shards_give_one_machines_digest(client: Client) -> None:
    alone = lockstep.conform("cpu", **SUITE)
    report = ld.conform(**SUITE)
    assert report.passed
    assert (report.digest, report.cases, report.programs) == (alone.digest, alone.cases, 3)
    assert report.warnings == alone.warnings != ()
    assert len(set(report.devices)) == len(WORKERS)
    assert ld.conform(ops="chain.not_not", shards=2, workers=["reference"]).devices == ("reference",) * 2
    assert not ld.conform(ops="no_such_op", shards=2).passed


class DieAtSecondTask(WorkerPlugin):
    """By then the worker holds a result and a graph, and has more tasks waiting."""

    started = 0

    def transition(self, key: object, start: str, finish: str, **_: object) -> None:
        self.started += finish == "executing"
        if self.started == 2:
            os.kill(os.getpid(), signal.SIGKILL)


def doom(dask_worker: Worker) -> None:
    dask_worker.plugins["doom"] = DieAtSecondTask()  # Not registered, or its replacement would get it too.


@pytest.mark.parametrize("job", ["queries", "queries with no other worker", "scan", "sum", "conform"])
def test_a_worker_is_killed_midway(
    client: Client, graph: lockstep.Graph, matcher: lockstep.Matcher, paths: list[Path], job: str
) -> None:
    victim = addresses(client)["reference"]
    client.run(doom, workers=[victim])
    workers = ["reference"] if job == "queries with no other worker" else ["reference", "cpu"]
    if job == "scan":
        found = ld.SharedMatcher(matcher, workers=workers).scan_files(paths, task_size=2)
        assert found.tolist() == matcher.scan_files(paths).tolist()
    elif job == "sum":
        values = cancelling_floats(np.float64)
        assert ld.sum(da.from_array(values, chunks=100)).compute() == lockstep.sum(values)
    elif job == "conform":
        suite: dict[str, Any] = {"ops": "chain.not_not", "programs": 2}
        assert (
            ld.conform(**suite, shards=12, workers=workers).digest == lockstep.conform("cpu", **suite).digest
        )
    else:
        reached = ld.SharedGraph(graph, workers=workers).reach_batch(queries(24), task_size=2)
        assert reached == graph.reach_batch(queries(24))
    assert victim not in addresses(client).values()
    client.wait_for_workers(len(WORKERS))


def test_a_workers_error_is_one_machines(
    client: Client, graph: lockstep.Graph, matcher: lockstep.Matcher
) -> None:
    shared_graph, shared_matcher = ld.SharedGraph(graph), ld.SharedMatcher(matcher)
    calls: list[tuple[Any, Any, Callable[[Any], object]]] = [
        (graph, shared_graph, lambda graph: graph.count_batch([1, 200])),
        (matcher, shared_matcher, lambda matcher: matcher.scan_files(["/no/such/file"])),
        (matcher, shared_matcher, lambda matcher: matcher.scan_files([], "lines")),
    ]
    for local, shared, call in calls:
        errors = []
        for target in (local, shared):
            with pytest.raises(lockstep.Error) as raised:
                call(target)
            errors.append((raised.type, raised.value.code, raised.value.fix))
        assert errors[0] == errors[1]
    assert shared_graph.count_batch([1]) == graph.count_batch([1])


def test_ctrl_c_cancels_the_waiting_tasks_quietly(
    cluster: SpecCluster, client: Client, graph: lockstep.Graph, caplog: pytest.LogCaptureFixture
) -> None:
    def tasks() -> list[object]:
        assert cluster.scheduler
        return [key for key in list(cluster.scheduler.tasks) if "lockstep-reach" in str(key)]

    def interrupt() -> None:
        main = threading.main_thread().ident or 0
        wait_until(lambda: tasks() and sys._current_frames()[main].f_code.co_name == "next_to_end")
        signal.pthread_kill(main, signal.SIGINT)

    shared = ld.SharedGraph(graph, workers="reference")
    wait_until(lambda: not tasks())
    started, go = Event(), Event()
    blocker = client.submit(lambda: (started.set(), go.wait(120)), workers="reference")
    started.wait()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    try:
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt) as interrupted:  # It holds the traceback, as a console does.
            shared.count_batch(queries(20), task_size=1)
        wait_until(lambda: not tasks())
    finally:
        signal.signal(signal.SIGINT, handler)
        go.set()
    blocker.result()
    del interrupted
    gc.collect()
    assert "never retrieved" not in caplog.text
    assert shared.count_batch([1]) == graph.count_batch([1])


def test_bad_arguments(client: Client, graph: lockstep.Graph) -> None:
    wrong: Any = np.ones(3)
    calls: list[tuple[str, Callable[[], object]]] = [
        ("Y021", lambda: ld.devices(wrong)),
        ("Y001", lambda: ld.conform(shards=0)),
        ("Y022", lambda: ld.conform(workers=[])),
        ("Y022", lambda: ld.conform(workers="mistyped")),
        ("Y001", lambda: ld.SharedGraph(graph).count_batch([1], task_size=0)),
        ("R003", lambda: ld.SharedGraph(wrong)),
        ("R003", lambda: ld.SharedGraph(graph).count_batch("12")),
        ("Y004", lambda: pickle.dumps(ld.SharedGraph(graph))),
        ("R003", lambda: ld.sum(wrong)),
        ("float16", lambda: ld.sum(da.ones(3, dtype=np.float16))),
    ]
    for word, call in calls:
        with pytest.raises(lockstep.InputError, match=word):
            call()


def test_the_manuals_examples(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    with dask.config.set(SETTINGS):
        page = Path(__file__).resolve().parents[2] / "docs/distributed.md"
        failed, attempted = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert attempted > 20
    assert failed == 0
