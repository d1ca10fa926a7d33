"""PyTorch and CuPy tensors on a CUDA GPU. These skip where there is none, or the library is not installed."""

import gc
import multiprocessing
import sys
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lockstep

pytestmark = pytest.mark.skipif(
    not any(info.available and info.name == "cuda:0" for info in lockstep.devices()),
    reason="there is no CUDA GPU",
)

ADD = "kernel add(a: in i32[], n: i32, sum: out i32[len(a)]) { sum[gid.x] = a[gid.x] + n; }"
BUMP = "kernel bump(x: inout i32[]) { x[gid.x] += 1; }"
LENGTH = 1 << 16
CYCLES = 200_000_000  # About a tenth of a second.


class Torch:
    def __init__(self) -> None:
        self.module = pytest.importorskip("torch")
        self.side = self.module.cuda.Stream()

    def array(self, values):
        return self.module.tensor(values, device="cuda")

    def host(self, tensor):
        return tensor.cpu().numpy()

    def address(self, tensor):
        return tensor.data_ptr()

    def on_side_stream(self):
        return self.module.cuda.stream(self.side)

    def delay(self):
        self.module.cuda._sleep(CYCLES)

    def side_is_busy(self):
        return not self.side.query()

    def wait(self):
        self.module.cuda.synchronize()


class CuPy:
    def __init__(self) -> None:
        self.module = pytest.importorskip("cupy")
        self.side = self.module.cuda.Stream(non_blocking=True)
        self.spin = self.module.RawKernel(
            'extern "C" __global__ void spin(long long cycles) {'
            "  long long start = clock64(); while (clock64() - start < cycles) {} }",
            "spin",
        )

    def array(self, values):
        return self.module.array(values)

    def host(self, tensor):
        return tensor.get()

    def address(self, tensor):
        return tensor.data.ptr

    def on_side_stream(self):
        return self.side

    def delay(self):
        self.spin((1,), (1,), (np.int64(CYCLES),))

    def side_is_busy(self):
        return not self.side.done

    def wait(self):
        self.module.cuda.Device().synchronize()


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
    assert alive() is None and torch.cuda.memory_allocated() == before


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
