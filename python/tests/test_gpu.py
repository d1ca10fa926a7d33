"""PyTorch and CuPy tensors on a CUDA GPU. These skip where there is none, or the library is not installed."""

import ctypes
import gc
import json
import multiprocessing
import os
import subprocess
import sys
import weakref

import numpy as np
import pytest
from gpu_libraries import CuPy, Torch, needs_a_gpu
from numpy.testing import assert_array_equal

import lockstep

pytestmark = needs_a_gpu

ADD = "kernel add(a: in i32[], n: i32, sum: out i32[len(a)]) { sum[gid.x] = a[gid.x] + n; }"
BUMP = "kernel bump(x: inout i32[]) { x[gid.x] += 1; }"
LENGTH = 1 << 16


@pytest.fixture(params=[Torch, CuPy])
def library(request):
    return request.param()


@pytest.fixture
def x(library):
    tensor = library.array(np.arange(LENGTH, dtype=np.int32))
    library.wait()
    return tensor


def each_pass(library):
    """The first pass loads and allocates, which may wait for the whole GPU and so hide a fault."""
    for is_warm in (False, True):
        library.wait()
        yield is_warm


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_tensors_go_in_and_out_without_a_copy(library, x, device):
    result = lockstep.compile(ADD, device)(x, 5)["sum"]
    assert result.device is lockstep.Device("cuda")
    view = library.module.from_dlpack(result)
    assert_array_equal(library.host(view), np.arange(LENGTH) + 5)
    assert library.address(library.module.from_dlpack(result[3:])) == library.address(view) + 12
    assert library.address(library.module.from_dlpack(lockstep.from_dlpack(x))) == library.address(x)
    assert lockstep.compile(ADD, device)(result, 1, sum=x)["sum"] is x
    bump = lockstep.compile(BUMP, device)
    bump(lockstep.into(x[1:]))
    assert bump(x)["x"].numpy()[:2].tolist() == [7, 9]
    assert library.host(x)[:2].tolist() == [6, 8]
    assert np.from_dlpack(result, device="cpu")[0] == 5


@pytest.mark.parametrize(
    "layout",
    [
        lambda x: x[1::3],
        lambda x: x.reshape(256, 256).T,
        lambda x: x.reshape(16, 64, 64)[2:, ::5, 7:9],
        lambda x: x[5:6].reshape(()),
        lambda x: x[:0],
    ],
)
def test_any_layout_is_read_and_written(library, x, layout):
    expected = np.arange(LENGTH, dtype=np.int32)
    assert_array_equal(lockstep.compile(ADD)(layout(x), 1)["sum"].numpy(), layout(expected).ravel() + 1)
    lockstep.compile(BUMP)(lockstep.into(layout(x)))
    layout(expected)[...] += 1
    assert_array_equal(library.host(x), expected)


def test_the_library_takes_tensors(library, x):
    keys = library.array(np.random.default_rng(5).normal(size=99_999).astype(np.float32))
    expected = library.host(keys)
    assert lockstep.sum(keys) == lockstep.sum(expected, device="cpu")
    assert_array_equal(lockstep.compact(keys, keys > 0).numpy(), expected[expected > 0])
    lockstep.sort(keys, out=keys)
    assert_array_equal(library.host(keys), np.sort(expected))
    text = library.array(np.frombuffer(b"xabab", np.uint8))
    assert lockstep.Matcher("ab").scan(text[1:])["end"].tolist() == [2, 4]
    assert lockstep.check(ADD, a=x[:8], n=1).passed


def test_wrong_types_and_devices_are_refused(library, x):
    with pytest.raises(TypeError, match="takes int32, and is given float32"):
        lockstep.compile(ADD)(library.array(np.ones(3, np.float32)), 1)
    with pytest.raises(lockstep.InputError, match=r"R005.*cuda:0"):
        lockstep.compile(ADD, "cpu")(x, 1)
    with pytest.raises(lockstep.InputError, match="R006"):
        lockstep.compile(ADD)(x[1:], 1, sum=x[:-1])
    with pytest.raises(lockstep.InputError, match="Y003"):
        lockstep.compile(BUMP)(lockstep.into(library.module.broadcast_to(x[:1], (4,))))

    class OnAnotherGpu:
        __dlpack__ = x.__dlpack__

        def __dlpack_device__(self):
            return (2, 1)

    with pytest.raises(lockstep.InputError, match=r"R005.*cuda:1"):
        lockstep.compile(ADD, "cuda:0")(OnAnotherGpu(), 1)


def test_torch_bfloat16_pinned_memory_and_lifetimes():
    torch = pytest.importorskip("torch")
    twice = lockstep.compile("kernel k(a: in bf16[], b: out bf16[len(a)]) { b[gid.x] = 2.0 * a[gid.x]; }")
    values = torch.tensor([1.5, -3], dtype=torch.bfloat16)
    assert torch.from_dlpack(twice(values.cuda())["b"]).tolist() == [3, -6]
    twice(values.pin_memory(), b=values)
    assert values.tolist() == [3, -6]

    gc.collect()  # The tracebacks of earlier tests hold tensors.
    before = torch.cuda.memory_allocated()
    buffer = lockstep.from_dlpack(torch.ones(LENGTH, device="cuda"))
    alive, view = weakref.ref(buffer), torch.from_dlpack(buffer)
    del buffer
    gc.collect()
    assert alive() is not None and torch.cuda.memory_allocated() == before + 4 * LENGTH
    del view
    assert alive() is None
    lockstep.Device("cuda").release_scratch()  # The borrower's streams are waited for first.
    assert torch.cuda.memory_allocated() == before


@pytest.mark.parametrize("is_ordered", [True, False])
def test_a_kernel_waits_for_a_slow_producer(library, x, is_ordered):
    """Without the ordering the kernel must see the old values, or this test would prove nothing."""

    class Unordered:
        __dlpack_device__ = x.__dlpack_device__

        def __dlpack__(self, stream=None, **options):
            return x.__dlpack__(stream=-1, **options)

    add, first = lockstep.compile(ADD), np.zeros(LENGTH, np.int32)
    for is_warm in each_pass(library):
        with library.on_side_stream():
            library.delay()
            x += 1
            assert library.side_is_busy() or not is_warm
            add(x if is_ordered else Unordered(), 0, sum=first)
    assert first[0] == (2 if is_ordered else 1)


def test_a_kernel_waits_for_a_slow_reader_of_its_storage(library, x):
    bump = lockstep.compile(BUMP)
    for _ in each_pass(library):
        with library.on_side_stream():
            library.delay()
            seen = x + 0
            bump(lockstep.into(x))
        library.wait()
        first = library.host(seen)[0]
        del seen
    assert (first, library.host(x)[0]) == (1, 2)


def test_a_consumer_on_a_side_stream_sees_a_slow_kernel_finished(library):
    slow = lockstep.compile(
        """kernel slow(n: u32, r: out u32[1]) workgroup(1) {
          var x = 1; for i in 0..n { x = (x ^ (x >> 7)) * 2654435761 + i; } r[0] = x; }"""
    )
    expected = slow(10_000_000)["r"].view(np.int32)
    for _ in each_pass(library):
        result = lockstep.Device("cuda").zeros(1, np.uint32)
        slow(10_000_000, r=result)
        with library.on_side_stream():
            assert_array_equal(library.host(library.module.from_dlpack(result.view(np.int32)) + 0), expected)


def test_lent_memory_waits_for_its_slow_borrower(library):
    buffer = lockstep.Device("cuda").zeros(LENGTH, np.int32)
    for is_warm in each_pass(library):
        with library.on_side_stream():
            view = library.module.from_dlpack(buffer)
            library.delay()
            view += 1
        assert library.side_is_busy() or not is_warm
        total = lockstep.sum(buffer)
    assert total == 2 * LENGTH


def test_released_memory_is_not_reused_under_a_slow_borrower(library):
    gpu = lockstep.Device("cuda")
    ones = np.ones(12345, np.int32)
    for _ in each_pass(library):
        with library.on_side_stream():
            view = library.module.from_dlpack(gpu.upload(ones))
            address = library.address(view)
            library.delay()
            seen = view + 0
        del view
        reused = [gpu.zeros(12345, np.int32) for _ in range(4)]
        library.wait()
        assert address in [library.address(library.module.from_dlpack(buffer)) for buffer in reused]
        assert_array_equal(library.host(seen), ones)
        del seen, reused


def test_booleans_are_read_as_u8(library, x):
    copy = lockstep.compile("kernel copy(a: in u8[], b: out u8[len(a)]) { b[gid.x] = a[gid.x]; }")
    assert copy((x[:8] < 3)[::2])["b"].numpy().tolist() == [1, 1, 0, 0]
    with pytest.raises(TypeError, match="takes uint8, and is given bool"):
        copy(x[:4] < 3, b=x[:4] > 1)


def test_a_borrowed_tensor_is_not_reused_under_a_slow_second_borrower():
    owner, borrower = Torch(), CuPy()
    for _ in each_pass(borrower):
        buffer = lockstep.from_dlpack(owner.module.ones(LENGTH, device="cuda"))
        with borrower.on_side_stream():
            view = borrower.module.from_dlpack(buffer)
            borrower.delay()
            seen = view + 0
        del buffer, view
        reused = [owner.module.zeros(LENGTH, device="cuda") for _ in range(4)]
        borrower.wait()
        assert borrower.host(seen).all()
        del seen, reused


@pytest.mark.parametrize("is_buffer", [False, True])
def test_a_pinned_tensor_is_read_after_the_copy_that_fills_it(is_buffer):
    library = Torch()
    ones, pinned = library.array([1.0] * LENGTH), library.module.zeros(LENGTH).pin_memory()
    given = lockstep.from_dlpack(pinned) if is_buffer else pinned
    for is_warm in each_pass(library):
        pinned.zero_()
        with library.on_side_stream():
            library.delay()
            pinned.copy_(ones, non_blocking=True)
        assert library.side_is_busy() or not is_warm
        assert lockstep.sum(given) == LENGTH


def test_a_pinned_tensor_is_written_after_the_copy_that_reads_it():
    library = Torch()
    copy, pinned = library.array([0.0] * LENGTH), library.module.empty(LENGTH).pin_memory()
    for _ in each_pass(library):
        pinned.fill_(1)
        library.delay()
        copy.copy_(pinned, non_blocking=True)
        lockstep.prefix_sum(np.zeros(LENGTH, np.float32), out=pinned)
        assert (copy.sum().item(), pinned.sum().item()) == (LENGTH, 0)


def test_a_producer_is_asked_with_its_own_gpu_current(library, x):
    """A second context stands for another GPU, since the CUDA runtime follows the thread's context."""
    cuda, seen = ctypes.CDLL("libcuda.so.1"), []

    def current_context():
        context = ctypes.c_void_p()
        assert cuda.cuCtxGetCurrent(ctypes.byref(context)) == 0
        return context.value

    class Watched:
        __dlpack_device__ = x.__dlpack_device__

        def __dlpack__(self, **options):
            seen.append(current_context())
            return x.__dlpack__(**options)

    own, other = current_context(), ctypes.c_void_p()
    assert cuda.cuCtxCreate_v2(ctypes.byref(other), 0, 0) == 0
    try:
        assert lockstep.max(Watched()) == lockstep.max(x) == LENGTH - 1
        assert seen == [own] and current_context() == other.value != own
    finally:
        assert cuda.cuCtxDestroy_v2(other) == 0


def test_pytorch_exports_a_tensor_though_it_remembers_another_gpu_as_current(monkeypatch):
    """Only the note of the current GPU is replaced. PyTorch's own `__dlpack__` goes by it."""
    torch = pytest.importorskip("torch")
    x, current = torch.ones(3, device="cuda:0"), [1]

    class Chosen(torch.cuda.device):
        def __enter__(self):
            current.append(self.idx)

        def __exit__(self, *_):
            current.pop()

    monkeypatch.setattr(torch.cuda, "current_device", lambda: current[-1])
    monkeypatch.setattr(torch.cuda, "device", Chosen)
    with pytest.raises(BufferError, match="different CUDA device"):
        x.__dlpack__()
    assert (lockstep.sum(x), current) == (3, [1])


def test_negated_views_and_autograd():
    torch = pytest.importorskip("torch")
    assert lockstep.sum(torch.tensor([1 + 2j, 3 + 4j], device="cuda").conj().imag) == -6
    weights, keys = torch.ones(2, device="cuda", requires_grad=True), torch.tensor([2.0, 1.0], device="cuda")
    loss = (weights * keys).sum()
    lockstep.sort(keys, out=keys)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


LARGE_LOCAL_ARRAY = """kernel pick(at: in u32[], r: out u32[len(at)]) {
  var table: u32[4096];
  for i in 0..4096 { table[(i * 7 + at[gid.x]) % 4096] = i; }
  r[gid.x] = table[at[gid.x] % 4096 + 7]; }"""


def free_bytes() -> int:
    gc.collect()
    return pytest.importorskip("torch").cuda.mem_get_info()[0]


def used_large_kernel():
    kernel = lockstep.compile(LARGE_LOCAL_ARRAY, "cuda")
    assert kernel(np.arange(64, dtype=np.uint32))["r"].tolist() == [1] * 64
    return kernel


@pytest.mark.parametrize(
    "dropped", ["tensor", "tensor beyond the cache", "borrowed tensor", "kernel", "graph"]
)
def test_dropping_something_leaves_a_graph_capture_intact(dropped):
    torch, gpu = pytest.importorskip("torch"), lockstep.Device("cuda")
    counter, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
    counter += 0
    if dropped == "graph":
        held = lockstep.Graph.from_edges([0], [1], device=gpu)
        assert held.reach(0).reached == 2
    elif dropped == "kernel":
        held = used_large_kernel()
    elif dropped == "borrowed tensor":
        held = torch.from_dlpack(lockstep.from_dlpack(counter + 1))
    else:
        length = 8 if dropped == "tensor" else torch.cuda.mem_get_info()[1] // 100
        held = torch.from_dlpack(gpu.zeros(length, np.float64))
    with torch.cuda.graph(graph):
        counter += 1
        del held
        gc.collect()
        counter += 1
    graph.replay()
    assert counter.item() == 2


def test_a_call_during_a_graph_capture_says_so_and_the_device_works_on():
    """A buffer names no stream, so the capture is lost. PyTorch does not recover, hence the new process."""
    pytest.importorskip("torch")
    script = """
import torch, lockstep
x = lockstep.Device("cuda").upload(torch.ones(4))
lockstep.sum(x)
try:
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        try:
            lockstep.sum(x)
        except lockstep.DeviceError as error:
            print(error.message)
except RuntimeError:
    print(lockstep.sum([2, 3], device="cuda"))"""
    assert run("-c", script).endswith("while a CUDA graph is being captured\n5\n")


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_release_scratch_gives_the_memory_back(device):
    torch = pytest.importorskip("torch")
    keys, bump = torch.rand(1 << 26, device="cuda"), lockstep.compile(BUMP, "cuda")
    lockstep.sort(keys[:LENGTH])
    lockstep.Device(device).release_scratch()
    before = free_bytes()
    lockstep.sort(keys)
    bump(np.zeros(1 << 25, np.int32))
    assert free_bytes() < before - 2 * keys.nbytes
    lockstep.Device(device).release_scratch()
    assert free_bytes() > before - keys.nbytes // 16


def test_the_memory_of_local_arrays_goes_with_their_kernel():
    lockstep.Device("cuda").release_scratch()
    before, kernel, other = free_bytes(), used_large_kernel(), used_large_kernel()
    taken = before - free_bytes()
    assert taken > 100 << 20
    del kernel
    assert before - free_bytes() < taken // 10
    assert other([5])["r"].tolist() == [1]
    lockstep.Device("cuda").release_scratch()
    assert before - free_bytes() < taken // 10


def run(*arguments, **environment) -> str:
    ended = subprocess.run(
        [sys.executable, *arguments],
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | environment,
    )
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.fixture
def long_looking(tmp_path):
    """A command whose estimate calls for a GPU, though it ends at once."""
    (
        tmp_path / "k.lk"
    ).write_text("""kernel k(passes: u32, n: u32, room: scratch u64[n], r: out u32[1024]) threads(1024) {
      for i in 0..passes { r[gid.x] = 7 + u32(room[gid.x]); if r[gid.x] == 7 { break; } } }""")
    return "-m", "lockstep", "run", str(tmp_path / "k.lk"), "--json", "passes=4000000000"


@pytest.mark.parametrize(
    ("environment", "device"),
    [
        ({}, "cuda:0"),
        ({"CUDA_VISIBLE_DEVICES": ""}, "cpu"),
        ({"CUDA_VISIBLE_DEVICES": "-1"}, "cpu"),
        ({"CUDA_DISABLE_PTX_JIT": "1"}, "cpu"),
    ],
)
def test_auto_takes_only_a_gpu_that_is_visible_and_compiles(long_looking, environment, device):
    assert json.loads(run(*long_looking, "n=1", **environment))["device"] == device
    worker = "import lockstep; print(lockstep._native.Device.best_name(0))"
    assert run("-c", worker, **environment) == device + "\n"


def test_auto_leaves_a_job_on_the_cpu_if_the_gpu_is_full(long_looking):
    torch = pytest.importorskip("torch")
    filler = torch.empty(free_bytes() - (1 << 30), dtype=torch.uint8, device="cuda")
    try:
        assert json.loads(run(*long_looking, f"n={1 << 27}"))["device"] == "cpu"
    finally:
        del filler
        torch.cuda.empty_cache()


def test_host_arrays_leave_the_gpu_to_a_forked_child(long_looking):
    pytest.importorskip("torch")
    script = f"""
import os, torch, lockstep
kernel = lockstep.compile({long_looking[3]!r})
assert [kernel(4_000_000_000, 1)["r"][0] for _ in range(3)] == [7, 7, 7] and lockstep.sum(torch.ones(3)) == 3
if os.fork() == 0:
    print(torch.ones(2, device="cuda").sum().item(), flush=True)
    os._exit(0)
os.wait()"""
    assert run("-c", script) == "2.0\n"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_told_that_the_gpu_is_lost_and_keeps_the_cpu():
    values = np.arange(4, dtype=np.int32)
    lockstep.sum(values, device="cuda")

    def child() -> None:
        with pytest.raises(lockstep.DeviceError, match="D006"):
            lockstep.sum(values, device="cuda")
        sys.exit(int(lockstep.sum(values)))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 6


def test_a_kernel_in_python_changes_tensors_where_they_lie(library):
    @lockstep.kernel
    def split(x, is_large, small):
        total = 0
        for i in lockstep.prange(len(x)):
            x[i] *= 2
            is_large[i] = x[i, 0] > 4
            total += x[i, 1]
            if not is_large[i]:
                small.append(i)
        return total

    whole, is_large = library.array(np.arange(12).reshape(4, 3)), library.array(np.zeros(4, bool))
    small = lockstep.List(np.int32)
    assert split(whole[:, :2], is_large, small) == 44
    assert library.host(whole).tolist() == [[0, 2, 2], [6, 8, 5], [12, 14, 8], [18, 20, 11]]
    assert library.host(is_large).tolist() == [False, True, True, True] and list(small) == [0]
    with pytest.raises(lockstep.InputError, match="share memory"):
        lockstep.kernel(lambda a, b: lockstep.atomic_add(a, (0, 0), b[0, 0]))(whole, whole[1:])
