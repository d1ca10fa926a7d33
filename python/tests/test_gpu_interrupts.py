"""Ctrl-C while a call waits for a CUDA GPU, whose kernels cannot be stopped.

The kernels here spin until a flag in pinned host memory is set, so no test depends on how long they take.
"""

import ctypes
import gc
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import lockstep

pytestmark = pytest.mark.skipif(
    not any(info.available and info.name == "cuda:0" for info in lockstep.devices()),
    reason="there is no CUDA GPU",
)

LATE = """kernel late(flag: inout u32[], r: inout u32[]) workgroup(1) threads(1) {
  atomic_store(flag[1], 1);
  while atomic_load(flag[0]) == 0 {}
  for i in 0..len(r) { r[i] = 7; }
  if len(r) == 3 { trap("too late"); } }"""
LENGTH = 1 << 17


def interrupt(work, when=lambda: True) -> None:
    """The signal comes once `when` holds and the call has had time to begin its wait."""

    def send() -> None:
        pause = threading.Event()
        while not pause.wait(0.1) and not when():
            pass
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=send, daemon=True).start()
    try:
        work()
    except KeyboardInterrupt:
        gc.collect()
    else:
        pytest.fail("the call ended by itself")


class Gate:
    """Holds up `late` until it is opened."""

    def __init__(self) -> None:
        gpu, cuda, memory = lockstep.Device("cuda"), ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        assert gpu._gpu.native.with_stream(lambda _: cuda.cuMemAllocHost_v2(ctypes.byref(memory), 8)) == 0
        self.words = (ctypes.c_uint32 * 2).from_address(memory.value)
        self.words[:] = 0, 0
        self.flag = gpu._wrap(memory.value, 2, np.dtype(np.uint32), None, True)

    def has_kernel(self) -> bool:
        return self.words[1] != 0

    def open(self) -> None:
        self.words[0] = 1

    def abandon(self, make_storage) -> None:
        interrupt(lambda: lockstep.compile(LATE, "cuda")(self.flag, make_storage()), self.has_kernel)


@pytest.fixture
def gate():
    gc.collect()  # Freeing an earlier test's kernel would wait for one that another thread is running.
    made = Gate()
    yield made
    made.open()
    lockstep.sum([1], device="cuda")


@pytest.mark.parametrize("length", [3, 100, LENGTH])
def test_an_abandoned_launch_leaves_host_arrays_alone_and_its_trap_is_forgotten(gate, length):
    storage = np.zeros(length, np.uint32)
    gate.abandon(lambda: lockstep.into(storage))
    gate.open()
    assert lockstep.compile(LATE, "cuda")(gate.flag, [0])["r"].numpy().tolist() == [7]
    assert not storage.any()


def test_every_later_call_waits_and_can_be_interrupted_too(gate):
    gpu, values = lockstep.Device("cuda"), np.ones(LENGTH, np.uint32)
    buffer, shared = gpu.upload(values), gpu.upload(values)
    shared.__dlpack__()
    graph, matcher = lockstep.Graph.from_edges([0], [1], device=gpu), lockstep.Matcher("ab", device=gpu)
    calls = [
        lambda: lockstep.sum(values, device=gpu),
        lambda: lockstep.sum(buffer),
        lambda: lockstep.compile("kernel new(r: out u32[1]) threads(1) { r[0] = 5; }", gpu),
        lambda: graph.reach(0),
        lambda: matcher.scan(b"ab"),
        lambda: matcher.scan_files(__file__),
        lambda: lockstep.sort(buffer, out=buffer),
        lambda: gpu.zeros(5, np.uint32),
        lambda: buffer.write(values),
        buffer.numpy,
        buffer.__dlpack__,
        shared.numpy,
    ]
    gate.abandon(lambda: buffer)
    for call in calls:
        interrupt(call)
    gpu.release_scratch()
    gate.open()
    assert lockstep.sum(buffer) == 7 * LENGTH
    for call in calls:
        call()


def test_memory_under_an_abandoned_launch_is_neither_freed_nor_reused(gate):
    gpu = lockstep.Device("cuda")
    gate.abandon(lambda: gpu.zeros(LENGTH, np.uint32))
    gpu.release_scratch()
    threading.Timer(0.1, gate.open).start()
    assert not any(gpu.zeros(LENGTH, np.uint32).numpy().any() for _ in range(4))


def test_a_tensor_under_an_abandoned_launch_is_not_given_back_to_its_library(gate):
    torch = pytest.importorskip("torch")
    zeros = lambda: torch.zeros(LENGTH, dtype=torch.uint32, device="cuda")  # noqa: E731
    warm = [zeros() for _ in range(5)]
    del warm
    before = torch.cuda.memory_allocated()
    gate.abandon(lambda: lockstep.into(zeros()))
    gc.collect()
    later = [zeros() for _ in range(4)]
    gate.open()
    assert [lockstep.max(tensor) for tensor in later] == [0] * 4
    assert torch.cuda.memory_allocated() == before + 4 * 4 * LENGTH


def test_a_wait_for_another_threads_launch_can_be_interrupted(gate):
    buffer, late = lockstep.Device("cuda").zeros(1, np.uint32), lockstep.compile(LATE, "cuda")
    worker = threading.Thread(target=late, args=[gate.flag, buffer])
    worker.start()
    while not gate.has_kernel():
        os.sched_yield()
    interrupt(buffer.numpy)
    gate.open()
    worker.join()
    assert buffer.numpy().tolist() == [7]


def test_a_wait_for_another_librarys_work_can_be_interrupted(gate):
    """The other library is a second `Device`, whose stream the first knows nothing about."""
    other, shared = lockstep.Device("cuda", threads=1), lockstep.Device("cuda").zeros(1, np.uint32)
    shared.__dlpack__()
    worker = threading.Thread(target=lockstep.compile(LATE, other), args=[gate.flag, [0]])
    worker.start()
    while not gate.has_kernel():
        os.sched_yield()
    interrupt(shared.numpy)
    gate.open()
    worker.join()


def test_a_signal_handler_that_uses_the_same_gpu_gets_an_error(gate):
    buffer, late = lockstep.Device("cuda").zeros(1, np.uint32), lockstep.compile(LATE, "cuda")
    previous = signal.signal(signal.SIGINT, lambda *_: buffer.numpy())
    try:
        with pytest.raises(lockstep.DeviceError, match="signal handler"):
            interrupt(lambda: late(gate.flag, buffer), gate.has_kernel)
    finally:
        signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize("is_on_a_daemon", [False, True])
def test_python_exits_under_a_launch_that_never_ends(library, is_on_a_daemon):
    pytest.importorskip(library)
    script = f"""
import os, signal, threading, {library}, lockstep
endless = lockstep.compile(
    "kernel k(a: inout i32[]) {{ var x = a[gid.x]; while x != 0 {{ x = x * 5 | 1; }} a[gid.x] = x; }}", "cuda"
)
ones = {library}.ones(1 << 17, dtype={library}.int32, device={"cuda" if library == "torch" else "cpu"!r})
endless(ones * 0)
lockstep.sum([1], device="cuda")
other = lockstep.compile("kernel other(r: out u32[1]) threads(1) {{ r[0] = 1; }}", "cuda")
threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    if {is_on_a_daemon}:
        threading.Thread(target=endless, args=[ones], daemon=True).start()
        signal.pause()
    endless(lockstep.into(ones))
except KeyboardInterrupt:
    print("interrupted")"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "interrupted\n", "")
