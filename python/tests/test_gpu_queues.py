"""Calls that are queued on a library's CUDA stream, or captured in its graphs."""

import ctypes
import gc
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gpu_libraries import CuPy, Torch, needs_a_gpu
from test_recording import AXPY, collect, count, look_up, network, relax, until_small

import lockstep as lk

pytestmark = needs_a_gpu


@pytest.fixture(params=[Torch, CuPy])
def library(request):
    yield request.param()
    lk.synchronize()


@lk.kernel
def scatter(at, values, sums):
    for i in lk.prange(len(at)):
        sums[at[i]] += values[i]


@lk.kernel
def normalize(x):
    total = np.float32(0)
    for i in lk.prange(len(x)):
        total += x[i]
    for i in lk.prange(len(x)):
        x[i] /= total


def ints(library, *rows):
    return [library.array(np.int32(row)) for row in rows]


@pytest.mark.parametrize("layout", ["plain", "strided", "buffer"])
def test_a_call_takes_its_place_in_the_current_stream_and_does_not_wait(library, layout):
    whole, buffer = library.array(np.zeros(8, np.int32)), lk.Device("cuda").zeros(8, np.int32)
    n = {"plain": whole, "strided": whole[::2], "buffer": buffer}[layout]
    for is_warm in (False, True):
        library.wait()
        with library.on_side_stream():
            library.delay()
            whole *= 10
            count(n)
            assert library.side_is_busy() or not is_warm
            whole *= 2
    library.wait()
    assert (buffer.numpy()[0], library.host(whole)[0]) == ((2, 0) if layout == "buffer" else (0, 42))


def test_a_repeated_call_sees_each_change(library):
    @lk.kernel
    def shift(source, target, by, first):
        for i in lk.prange(first, len(target)):
            target[i] = source[i] + by

    a, b = (library.array(np.zeros(4, np.float32)) for _ in range(2))
    buffer, expected = lk.Device("cuda").zeros(4, np.float32), np.zeros((3, 4), np.float32)
    turns = [(0, 1, 1.0, 0), (1, 0, 2.0, 0), (0, 2, 4.0, 0), (2, 1, 8.0, 0), (1, 0, 16.0, 2), (0, 1, 32.0, 2)]
    for length in (4, 3):
        for source, target, by, first in turns:
            shift([a, b, buffer][source][:length], [a, b, buffer][target][:length], by, first)
            shift.python(expected[source, :length], expected[target, :length], by, first)
    assert [library.host(a).tolist(), library.host(b).tolist(), buffer.numpy().tolist()] == expected.tolist()
    with pytest.raises(lk.InputError, match="share memory"):
        shift(a[:3], a[1:], 1.0, 2)


def test_sums_are_queued_too(library):
    x = library.array(np.float32([1, 3, 4]))
    for is_warm in (False, True):
        library.wait()
        with library.on_side_stream():
            library.delay()
            normalize(x)
            assert library.side_is_busy() or not is_warm
    library.wait()
    assert library.host(x).tolist() == [0.125, 0.375, 0.5]


def test_compiled_kernels_wait_except_inside_queued(library):
    axpy = lk.compile(AXPY)
    x, y = library.array(np.float32([1, 2])), library.array(np.float32([0, 0]))
    for is_warm in (False, True):
        library.wait()
        with library.on_side_stream():
            library.delay()
            y *= 2
            axpy(1, x, lk.into(y))
            assert not library.side_is_busy()
            library.delay()
            with lk.queued():
                squares = axpy(1, x, lk.into(y))["squares"]
                copied = axpy(1, x, y)["y"]
            assert library.side_is_busy() or not is_warm
    taken = library.module.from_dlpack(squares)
    assert (library.host(taken).tolist(), copied.numpy().tolist()) == ([36, 144], [7, 14])


def test_a_stream_can_be_named(library):
    n = lk.Device("cuda").zeros(1, np.int32)
    count(n)
    with library.on_side_stream():
        library.delay()
    with lk.queued(library.side):
        count(n)
    assert n.numpy()[0] == 2 and not library.side_is_busy()


def test_a_stream_of_another_context_is_refused_and_the_device_works_on():
    """A second context stands for another GPU."""
    cuda, context, stream = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
    n = lk.Device("cuda").zeros(1, np.int32)
    assert cuda.cuCtxCreate_v2(ctypes.byref(context), 0, 0) == 0
    try:
        assert cuda.cuStreamCreate(ctypes.byref(stream), 1) == 0
        with pytest.raises(lk.DeviceError, match="streams of this GPU"), lk.queued(stream.value):
            count(n)
    finally:
        assert cuda.cuCtxDestroy_v2(context) == 0
    n.write(np.int32([5]))
    count(n)
    assert n.numpy()[0] == 6


def test_calls_on_two_streams_keep_their_order(library):
    n = lk.Device("cuda").zeros(1, np.int32)
    double = lk.compile("kernel double(n: inout i32[]) { n[gid.x] *= 2; }", "cuda")
    for _ in range(3):
        with library.on_side_stream():
            library.delay()
            count(n)
        with lk.queued():
            double(n)
    assert n.numpy()[0] == 14


@pytest.mark.parametrize("then", ["synchronize", "sum", "read", "call"])
def test_a_failure_stops_the_kernels_behind_it_and_is_raised_once(library, then):
    table, at, found, later = ints(library, [5, 6], [0, 1, 1, 1], [0] * 4, [0])
    buffer = lk.Device("cuda").zeros(1, np.int32)
    look_up(table, at, found)
    count(later)
    at[2:] = 7
    library.wait()
    with library.on_side_stream():
        library.delay()
        look_up(table, at, found)
        count(later)
        look_up(table[:1], at, found)
    if then == "call":
        library.wait()
    actions = {"synchronize": lk.synchronize, "sum": lambda: lk.sum(at), "read": buffer.numpy}
    with pytest.raises(lk.BadIndexError) as caught:
        actions.get(then, lambda: count(later))()
    assert (
        caught.value.message == "the index 7 is outside axis 0 of `table`, whose shape is (2,), where i = 2"
    )
    assert caught.value.line == look_up.python.__code__.co_firstlineno + 3
    lk.synchronize()
    count(later)
    assert library.host(later).tolist() == [2]


def test_a_queued_trap_is_raised(library):
    fussy = lk.compile('kernel fussy(n: in i32[]) { if n[gid.x] == 3 { trap("three"); } }')
    with pytest.raises(lk.TrapError, match="three"), lk.queued():
        fussy(*ints(library, [1, 3]))
        lk.synchronize()
    fussy(*ints(library, [1, 2]))


def test_a_failure_leaves_nothing_in_later_sums(library):
    values, sums = library.array(np.float32([1, 2, 4])), library.array(np.float32([0, 0]))
    bad, good = ints(library, [0, 1, 2], [0, 1, 1])
    with pytest.raises(IndexError):
        scatter(bad, values, sums)
        scatter(good, values, sums)
        lk.synchronize()
    sums[:] = 0
    scatter(good, values, sums)
    assert library.host(sums).tolist() == [1, 6]


def test_the_failure_is_found_among_many_queued_calls(library):
    table, at, found = ints(library, np.arange(10_000), [0, 0], [0, 0])
    with pytest.raises(IndexError, match="the index 10000 is"):
        for _ in range(20_000):
            count(at)
            look_up(table, at, found)
        lk.synchronize()
    assert library.host(at).tolist() == [10_000] * 2


def test_a_failure_that_no_call_raised_is_reported_at_the_exit(tmp_path):
    pytest.importorskip("cupy")
    script = tmp_path / "ends.py"
    script.write_text("""import cupy, lockstep
@lockstep.kernel
def past(a):
    a[a[0] + 5] = 1
a = cupy.zeros(2, int)
past(a)
a.get()""")
    assert (
        "the index 5 is outside"
        in subprocess.run([sys.executable, script], capture_output=True, text=True).stderr
    )


def test_threads_queue_on_their_own_streams(library):
    def work(own, x, results):
        with own.on_side_stream():
            for _ in range(300):
                normalize(x)
            results.append(own.host(x).tolist())

    results = []
    jobs = [(type(library)(), library.array(np.float32([1, 3, 4])), results) for _ in range(4)]
    library.wait()
    threads = [threading.Thread(target=work, args=job) for job in jobs]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    assert results == [[0.125, 0.375, 0.5]] * 4


def test_a_replay_is_queued_in_the_current_stream(library):
    expected, arrays = network(), [library.array(array) for array in network()]
    with lk.record() as steps:
        relax(*arrays, np.float32(0.01))
    for is_warm in (False, True):
        expected[0] *= 2
        results = [relax(*expected, np.float32(0.01)) for _ in range(5)]
        library.wait()
        with library.on_side_stream():
            library.delay()
            arrays[0] *= 2
            steps.run(times=5)
            assert library.side_is_busy() or not is_warm
        assert steps.results() == results[-1:]
    assert library.host(arrays[0]).tobytes() == expected[0].tobytes()


def test_a_recording_is_captured_while_another_thread_waits_for_all_streams():
    n, shared = (lk.Device("cuda").zeros(1, np.int32) for _ in range(2))
    shared.__dlpack__()
    done = threading.Event()

    def read_until_done():
        while not done.is_set():
            shared.numpy()

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(read_until_done)
        try:
            for _ in range(20):
                with lk.record() as steps:
                    for _ in range(50):
                        count(n)
                steps.run()
        finally:
            done.set()
        reader.result()
    assert n.numpy()[0] == 1000


@pytest.mark.parametrize("is_warm", [False, True])
def test_calls_are_captured_in_a_graph(library, is_warm):
    own_scatter, axpy = lk.kernel(scatter.python), lk.compile(AXPY)
    (at,), values = ints(library, [0, 1, 1, 0]), library.array(np.float32([1e30, 1, 2, -1e30]))
    wide, x = library.array(np.zeros(4, np.float32)), library.array(np.float32([1, 3]))
    buffer, results = lk.Device("cuda").zeros(2, np.int32), {}

    def work():
        own_scatter(at, values, wide[::2])
        normalize(x)
        count(buffer)
        with lk.queued():
            results.update(axpy(4, x, wide[2:]))

    if is_warm:
        work()
        wide[:] = 0
        buffer.write(np.int32([0, 0]))
    library.wait()
    replay = library.capture(work)
    gc.collect()
    assert library.host(wide).tolist() == [0] * 4
    for _ in range(3):
        library.delay()
        replay()
    assert buffer.numpy().tolist() == [3, 3]
    assert (library.host(wide).tolist(), results["squares"].numpy().tolist()) == ([0, 0, 9, 0], [100, 9])


def test_a_call_is_captured_while_a_borrowed_tensor_awaits_its_release(library):
    n = library.array(np.zeros(4, np.int32))
    lk.from_dlpack(n + 1).__dlpack__()
    gc.collect()
    library.wait()
    library.capture(lambda: count(n[::2]))()
    assert library.host(n).tolist() == [1, 0, 1, 0]


def test_the_call_that_opens_the_gpu_can_be_captured(tmp_path):
    pytest.importorskip("torch")
    script = tmp_path / "opens.py"
    script.write_text("""import torch, lockstep
@lockstep.kernel
def bump(a):
    a[0] += 1
a, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    bump(a)
graph.replay()
graph.replay()
assert a.item() == 2""")
    subprocess.run([sys.executable, script], check=True)


def test_a_capture_reserves_the_worst_case_of_a_large_sum(library):
    at, sums = library.array(np.int32([5, 5, 5])), library.array(np.zeros(1 << 24, np.float32))
    values = library.array(np.float32([0, 0, 0]))
    replay = library.capture(lambda: scatter(at, values, sums))
    values[:] = library.array(np.float32([1e38, 1e-40, -1e38]))
    replay()
    assert library.host(sums[5:6]) == np.float32(1e-40)


def test_a_failure_in_a_graph_is_raised_and_the_graph_works_again(library):
    table, at, found = ints(library, [5, 6], [0, 2], [0, 0])
    replay = library.capture(lambda: look_up(table, at, found))
    replay()
    at[1] = 9
    replay()
    with pytest.raises(IndexError, match="the index 2 is outside"):
        lk.synchronize()
    at[1] = 1
    replay()
    lk.synchronize()
    assert library.host(found).tolist() == [0, 6]


@lk.kernel
def tell(x):
    print(x[0])


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lk.kernel(lambda x: x[0]), "returns a value"),
        (until_small, "by its data"),
        (tell, "cannot print"),
        (lambda x: collect(x, lk.List(np.float32)), "uses a list"),
        (lambda x: look_up(x, np.int32([0, 0]), x[:0]), "cannot wait"),
        (lambda x: lk.compile(AXPY)(1, x, x), "cannot wait"),
        (lambda x: lk.sum(x, axis=0), "cannot wait"),
        (lk.from_dlpack, "cannot wait"),
    ],
)
def test_a_call_that_must_wait_is_refused_and_leaves_the_capture_intact(library, call, reason):
    x = library.array(np.float32([4, 2]))

    def work():
        with pytest.raises(lk.InputError, match=reason):
            call(x)
        count(x)

    library.capture(work)()
    assert library.host(x).tolist() == [5, 3]


def test_the_memory_of_a_graph_goes_with_it():
    library = Torch()
    at, values, sums = (
        library.array(x) for x in (np.int32([0]), np.float32([1]), np.zeros(1 << 24, np.float32))
    )
    replay = library.capture(lambda: scatter(at, values, sums))
    replay()
    library.wait()
    with_graph = library.module.cuda.mem_get_info()[0]
    del replay
    for _ in range(100):  # The driver tells of a graph's end from a thread of its own.
        library.delay()
        library.wait()
        lk.Device("cuda").release_scratch()
        if (gained := library.module.cuda.mem_get_info()[0] - with_graph) > 1 << 30:
            break
    assert gained > 1 << 30


def test_writes_raise_the_version_of_a_tensor():
    (n,) = ints(Torch(), [0])
    with lk.record() as steps:
        count(n)
    for write in (lambda: count(n), lambda: count(n), steps.run, steps.run):
        before = n._version
        write()
        assert n._version > before
