"""Threads, signals, child processes and pickles."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lockstep
from lockstep._state import Resident

SQUARE = "kernel square(a: in u32[], b: out u32[len(a)]) { b[gid.x] = a[gid.x] * a[gid.x]; }"


def objects(device: str = "cpu") -> tuple:
    chain = lockstep.Graph.from_edges(range(99), range(1, 100), device=device)
    return lockstep.compile(SQUARE, device), chain, lockstep.Matcher("ab", device=device)


def use_all(n: int, kernel, graph, matcher) -> bool:
    values = np.arange(n, 0, -1, dtype=np.uint32)
    return (
        np.array_equal(kernel(values)["b"], values**2)
        and np.array_equal(lockstep.sort(values, device=kernel.device), values[::-1])
        and graph.reach(n).reached == 100 - n
        and matcher.scan(b"ab" * n, "counts").tolist() == [n]
    )


def python(script: str) -> subprocess.CompletedProcess:
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300)


def test_threads_share_a_device_and_its_objects(device):
    shared = objects(device)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda n: use_all(n, *shared), range(1, 25)))


def test_python_runs_while_a_kernel_does():
    """The kernel can see the flag only if the main thread gets to set it meanwhile."""
    wait = lockstep.compile(
        """kernel wait(flags: inout u32[]) workgroup(1) threads(1) {
          atomic_store(flags[0], 1);
          for outer in 0..20 { for inner in 0..4000000000 {
            if atomic_load(flags[1]) != 0 { flags[2] = 1; return; } } } }""",
        "cpu",
    )
    flags = np.zeros(3, np.uint32)
    worker = threading.Thread(target=wait, args=[lockstep.into(flags)])
    worker.start()
    while not flags[0] and worker.is_alive():
        os.sched_yield()
    flags[1] = 1
    worker.join()
    assert flags[2] == 1


def long_batch():
    graph = lockstep.Graph.from_edges(np.arange(500_000), np.arange(1, 500_001), device="cpu")
    return lambda: graph.count_batch([0] * 50_000), lambda: graph.reach(499_999).reached == 2


def endless_file():
    matcher = lockstep.Matcher("ab")
    return lambda: matcher.scan_files("/dev/zero"), lambda: len(matcher.scan(b"ab")) == 1


def whole_suite():
    return lambda: lockstep.conform(ops="", programs=100_000), lambda: lockstep.conform(ops="add.u32").passed


@pytest.mark.parametrize("make", [long_batch, endless_file, whole_suite])
def test_ctrl_c_ends_work_that_would_take_many_minutes(make):
    work, still_works = make()
    assert still_works()
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        work()
    assert still_works()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_goes_on_whatever_other_threads_were_doing():
    shared, stop = objects(), threading.Event()

    def keep_busy() -> None:
        while not stop.is_set():
            use_all(50, *shared)

    assert use_all(1, *shared)
    # With several, one has often taken a lock and is still waiting for the GIL.
    busy = [threading.Thread(target=keep_busy) for _ in range(4)]
    for thread in busy:
        thread.start()
    try:
        for n in range(1, 9):
            child = multiprocessing.get_context("fork").Process(
                target=lambda n=n: sys.exit(not use_all(n, *shared))
            )
            child.start()
            child.join(120)
            child.kill()
            assert child.exitcode == 0
    finally:
        stop.set()
        for thread in busy:
            thread.join()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_a_lock_that_a_waiting_thread_had_just_taken():
    """That thread has no GIL yet, so the lock still says that it is free."""
    resident, is_inside, interval = Resident(list), threading.Event(), sys.getswitchinterval()
    waiter = threading.Thread(target=lambda: (is_inside.set(), resident.use(len)))
    sys.setswitchinterval(1000)
    try:
        resident.use(lambda _: (waiter.start(), is_inside.wait()))
        while resident._lock.acquire(blocking=False):  # Keeps the GIL, until the waiter has the lock.
            resident._lock.release()
        child = os.fork()
        if child == 0:
            signal.alarm(60)
            os._exit(resident.use(len))
    finally:
        sys.setswitchinterval(interval)
    waiter.join()
    assert os.waitpid(child, 0)[1] == 0


def test_a_signal_handler_that_uses_the_interrupted_object_gets_an_error():
    matcher = lockstep.Matcher("ab")
    previous = signal.signal(signal.SIGUSR1, lambda *_: matcher.scan(b"ab"))
    try:
        with pytest.raises(lockstep.InputError, match="Y007"):
            matcher._on(lockstep.Device("cpu")).use(lambda _: signal.raise_signal(signal.SIGUSR1))
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert len(matcher.scan(b"ab")) == 1


def test_host_arrays_on_auto_load_no_gpu_driver():
    """By its estimate, each of these calls would pay for starting a GPU many times over."""
    ended = python("""
import lockstep
kernel = lockstep.compile(
    "kernel k(n: u32, r: out u32[1024]) { for i in 0..n { r[gid.x] = 7; if r[gid.x] == 7 { break; } } }"
)
assert [kernel(4_000_000_000)["r"][0] for _ in range(3)] == [7, 7, 7]
print([line for line in open("/proc/self/maps") if "libcuda" in line or "libvulkan" in line])""")
    assert (ended.stdout, ended.stderr) == ("[]\n", "")


def test_a_spawned_child_gets_objects_and_sends_errors_back():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(use_all, (5, *objects()))
        with pytest.raises(lockstep.InputError, match="G003"):
            pool.apply(use_all, (100, *objects()))


def test_python_may_exit_while_a_daemon_thread_works():
    ended = python(f"""
import threading, time, numpy as np, lockstep
kernel = lockstep.compile({SQUARE!r})
view = np.from_dlpack(kernel.device.zeros(3, "u4"))
def work():
    while True: kernel(np.ones(1 << 16, "u4"))
threading.Thread(target=work, daemon=True).start()
time.sleep(0.05)""")
    assert (ended.returncode, ended.stderr) == (0, "")


def test_a_pickle_loads_without_its_device_and_is_refused_in_another_version():
    moved = []
    for original in objects():
        version, state = original.__getstate__()
        with pytest.raises(lockstep.InputError, match="Y004"):
            object.__new__(type(original)).__setstate__((version + 1, state))
        copy = object.__new__(type(original))
        copy.__setstate__((version, state | {"device": ("cuda:99", 0)}))
        copy = pickle.loads(pickle.dumps(copy))
        with pytest.raises(lockstep.DeviceError):
            _ = copy.device
        moved.append(copy.to("reference"))
    assert use_all(3, *moved)


def test_pickles_name_nothing_private():
    for original in (*objects(), lockstep.partial_sum([1.0]), objects()[1].reach(0), lockstep.Device("cpu")):
        assert b"lockstep._" not in pickle.dumps(original)


def test_conformance_shards_merge_to_the_whole_run():
    options = {"ops": "add.u32,barrier", "programs": 2}
    whole = lockstep.conform("cpu", **options)
    shards = [lockstep.conform(name, shard=(i, 2), **options) for i, name in [(2, "cpu"), (1, "reference")]]
    merged = lockstep.ConformReport.merge(pickle.loads(pickle.dumps(shards)))
    assert merged.passed and merged.devices == ("reference", "cpu") and shards[0].digest != whole.digest
    assert (merged.digest, merged.cases, merged.programs) == (whole.digest, whole.cases, 2)
    for wrong in ([shards[0], shards[0]], [shards[0], whole], []):
        with pytest.raises(lockstep.InputError, match="Y005"):
            lockstep.ConformReport.merge(wrong)


def test_the_package_carries_the_command():
    ran = subprocess.run([sys.executable, "-m", "lockstep", "--version"], capture_output=True, text=True)
    assert lockstep.__version__ in ran.stdout
