"""Ctrl-C and other signals during a launch. A launch that misses its signal hangs its test."""

import contextlib
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lockstep

VERY_MANY = 2**32 - 1

# With n = 3 each ends at once. With VERY_MANY it takes years, or never ends.
LONG_KERNELS = {
    "while": "{ var x = gid.x + 1; while x != 0 && (n > 3 || x < 999) { x = x * 5 | 1; } o[gid.x] = x; }",
    "nest": "{ var x = gid.x; for i in 0..n { for j in 0..n { x = x * x + (i ^ j); } } o[gid.x] = x; }",
    "huge grid": "workgroup(1) threads(n, n) { atomic_add(o[gid.x % 64], gid.y + 1); }",
    "barriers": "{ for i in 0..u64(n) * u64(n) { o[gid.x] += u32(i); barrier(); } }",
    "grid barriers": "workgroup(8) { for i in 0..u64(n) * u64(n) { o[gid.x] += u32(i); grid_barrier(); } }",
}

# Runs until a signal handler or another thread sets `go[0]`, and then does the work whose bytes count.
WAITER = """
kernel k(go: inout u32[], o: out f32[64]) workgroup(64) {
  shared s: f32[64];
  s[lid.x] = f32(lid.x) / 3.0;
  barrier();
  while atomic_load(go[0]) == 0 { atomic_store(go[1], 1); }
  barrier();
  o[gid.x] = s[63 - lid.x] / 7.0;
}"""
WAITER_RESULT = np.arange(63, -1, -1, dtype=np.float32) / np.float32(3) / np.float32(7)


def long_kernel(name, device="cpu"):
    return lockstep.compile(f"kernel k(n: u32, o: out u32[64]) {LONG_KERNELS[name]}", device)


@contextlib.contextmanager
def signal_soon(handler=signal.default_int_handler, seconds=0.05):
    before = signal.signal(signal.SIGINT, handler)  # A background job ignores it.
    timer = threading.Timer(seconds, os.kill, [os.getpid(), signal.SIGINT])
    timer.start()
    try:
        yield
    finally:
        timer.join()
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("name", LONG_KERNELS)
@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_ctrl_c_ends_a_launch_and_the_kernel_works_on(name, device):
    kernel = long_kernel(name, device)
    expected = kernel(3)["o"]
    with pytest.raises(KeyboardInterrupt), signal_soon():
        kernel(VERY_MANY)
    assert np.array_equal(kernel(3)["o"], expected)


def test_a_handlers_own_exception_comes_through():
    def give_up(*_):
        raise TimeoutError("enough")

    kernel = long_kernel("while")
    with pytest.raises(TimeoutError, match="enough"), signal_soon(give_up):
        kernel(VERY_MANY)


def test_a_handler_that_returns_loses_nothing_even_if_it_runs_kernels():
    waiter = lockstep.compile(WAITER, "cpu")
    other = lockstep.compile(WAITER.replace("3.0", "5.0"), "cpu")
    go = np.zeros(2, np.uint32)

    def meddle(*_):
        other(np.ones(2, np.uint32))
        go[0] = 1

    with signal_soon(meddle):
        result = waiter(lockstep.into(go))["o"]
    assert go[1] == 1
    assert np.array_equal(result, WAITER_RESULT)


def test_another_threads_launch_runs_on():
    waiter, endless = lockstep.compile(WAITER, "cpu"), long_kernel("while")
    go = np.zeros(2, np.uint32)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(waiter, lockstep.into(go))
        try:
            with pytest.raises(KeyboardInterrupt), signal_soon():
                endless(VERY_MANY)
            assert not waiting.done()
        finally:
            go[0] = 1
        assert np.array_equal(waiting.result()["o"], WAITER_RESULT)


def shuffled_keys(count):
    """So many that the interpreter sorts them for seconds."""
    assert np.array_equal(lockstep.sort(np.uint32([2, 1]), device="reference"), [1, 2])
    return np.random.default_rng(1).permutation(count).astype(np.uint32)


def test_ctrl_c_ends_a_building_block():
    keys = shuffled_keys(3_000_000)
    out = np.zeros_like(keys)
    with pytest.raises(KeyboardInterrupt), signal_soon(seconds=0.2):
        lockstep.sort(keys, out=out, device="reference")
    assert not np.array_equal(out, np.arange(keys.size))
    assert np.array_equal(lockstep.sort(keys[:99], device="reference"), np.sort(keys[:99]))


def test_no_handler_can_end_a_sort_in_place_while_keys_are_missing():
    keys = shuffled_keys(300_000)
    total = keys.sum()

    def interrupt_at_the_worst_time(*_):
        assert keys.sum() == total

    before = signal.signal(signal.SIGALRM, interrupt_at_the_worst_time)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    try:
        lockstep.sort(keys, out=keys, device="reference")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert np.array_equal(keys, np.arange(keys.size))
