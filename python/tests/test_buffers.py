"""Devices, resident buffers, and DLPack on the host. test_gpu.py has the GPU's side."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lockstep
from lockstep import Buffer, Device
from lockstep._dlpack import Tensor

STEP = """kernel step(a: in i32[], total: inout i32[], twice: out i32[len(a)]) {
  total[gid.x] += a[gid.x]; twice[gid.x] = 2 * a[gid.x]; }"""


def counting(length: int = 6) -> np.ndarray:
    return np.arange(length, dtype=np.int32)


class Foreign:
    """An array that speaks only DLPack."""

    def __init__(self, array) -> None:
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


class Unversioned:
    """One from before version 1 of DLPack."""

    def __init__(self, array) -> None:
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def test_devices_are_listed_and_opened_once():
    assert {"cpu", "reference"} <= {info.name for info in lockstep.devices() if info.available}
    one = Device("cpu", threads=1)
    assert pickle.loads(pickle.dumps(one)) is one is Device("cpu:0", 1) is not Device("cpu")


def test_buffers_stay_resident_and_change_in_place(device):
    on = Device(device)
    step = lockstep.compile(STEP, device)
    total = on.zeros(8, np.int32)
    for a in (on.upload(counting()), counting()):
        results = step(a, total[2:])
        assert isinstance(results["twice"], Buffer)
        assert_array_equal(results["twice"].numpy(), 2 * counting(), strict=True)
    assert total.numpy().tolist() == [0, 0, 0, 2, 4, 6, 8, 10]
    for twice in (None, on.zeros(6, np.int32)):
        copied = step(on.upload(counting()), counting(), twice=twice)["total"]
        assert (type(copied), np.asarray(copied).tolist()) == (Buffer, [0, 2, 4, 6, 8, 10])
    total[:2].write([-1, 7])
    total[-2:].write(total[:2])
    assert total.view(np.uint32)[6:99].numpy().tolist() == [2**32 - 1, 7]


def test_host_devices_share_buffers():
    buffer = Device("reference").upload(counting())
    assert lockstep.compile(STEP)(counting(), buffer)["total"] is buffer
    assert lockstep.sum(buffer, device=Device("cpu", threads=1)) == 30


def test_a_device_without_addresses_takes_copies():
    if not any(info.available and info.name.startswith("vulkan") for info in lockstep.devices()):
        pytest.skip("there is no Vulkan device")
    buffer = Device("vulkan").upload(Device("cpu").upload(counting()))
    assert Device("cpu").upload(buffer).numpy().tolist() == counting().tolist()
    assert np.from_dlpack(lockstep.compile(STEP)(buffer, counting())["twice"], device="cpu")[5] == 10
    with pytest.raises(BufferError):
        np.from_dlpack(buffer)
    with pytest.raises(lockstep.InputError, match="R005"):
        lockstep.compile(STEP, "cpu")(buffer, counting())


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda b: b[::2], "R007"),
        (lambda b: b[0], "R007"),
        (lambda b: b[1:3].view(np.int64), "R007"),
        (lambda b: b.write(counting(2)), "R004"),
        (lambda b: b.write(np.arange(6)), "R003"),
        (lambda b: b.device.zeros(3, bool), "R003"),
        (lambda b: b.device.zeros(-1, np.int32), "Y001"),
        (lambda b: lockstep.compile(STEP, b.device)(b[:3], b[2:]), "R006"),
        (lambda b: lockstep.compile(STEP, b.device)(b.view(np.uint32), counting()), "R003"),
        (pickle.dumps, "Y004"),
    ],
)
def test_misuse_of_a_buffer(device, call, code):
    with pytest.raises(lockstep.InputError, match=code):
        call(Device(device).upload(counting()))


@pytest.mark.parametrize("producer", [Foreign, Unversioned])
def test_host_tensors_go_in_without_a_copy(producer):
    whole = counting(12)
    tensor = producer(whole.reshape(3, 4)[::-1, 1::2])
    assert lockstep.sort(tensor).tolist() == [1, 3, 5, 7, 9, 11]
    lockstep.compile(STEP)(counting(), lockstep.into(tensor))
    assert whole[1::2].tolist() == [5, 8, 7, 10, 9, 12]
    lockstep.from_dlpack(producer(whole))[:1].write([99])
    assert whole[0] == 99
    with pytest.raises(TypeError, match="R003"):
        lockstep.sum(producer(whole.astype(complex)))
    with pytest.raises(BufferError):
        lockstep.from_dlpack(tensor)


@pytest.mark.parametrize("consumer", [np.from_dlpack, lambda b: np.from_dlpack(Unversioned(b)), np.asarray])
def test_memory_lasts_as_long_as_its_last_user_and_no_longer(consumer):
    source = counting()
    alive = weakref.ref(source)
    buffer = lockstep.from_dlpack(source)
    view = consumer(buffer[2:])
    buffer.__dlpack__(), buffer.__dlpack__(max_version=(1, 0))  # Capsules that nobody takes.
    assert np.shares_memory(view, source)
    del source, buffer
    gc.collect()
    assert alive() is not None and view.tolist() == [2, 3, 4, 5]
    del view
    assert alive() is None


def test_a_copy_is_made_only_on_request():
    buffer = Device("cpu").upload(counting())
    copy, view = np.from_dlpack(buffer, copy=True), np.from_dlpack(buffer, copy=False)
    buffer[:1].write([5])
    assert (copy[0], view[0]) == (0, 5)
    assert np.from_dlpack(buffer[:0]).shape == np.asarray(lockstep.from_dlpack(counting(0))).shape == (0,)
    with pytest.raises(BufferError):
        buffer.__dlpack__(dl_device=(2, 0))


def test_read_only_memory_stays_so():
    source = counting()
    source.flags.writeable = False
    buffer = lockstep.from_dlpack(source)
    assert lockstep.sum(buffer) == 15
    assert not np.from_dlpack(buffer).flags.writeable and not np.asarray(buffer).flags.writeable
    for write in (
        lambda: buffer[1:].write(counting(5)),
        lambda: lockstep.sort(buffer, out=buffer),
        lambda: lockstep.compile(STEP, "cpu")(counting(), buffer, twice=counting()),
        lambda: lockstep.sort(counting(), out=Foreign(source)),
    ):
        with pytest.raises(lockstep.InputError, match="Y003"):
            write()


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_the_kernels_that_pack_a_strided_gpu_tensor_also_on_the_cpu(dtype):
    whole = np.arange(240).astype(dtype)
    view = whole.reshape(4, 6, 1, 10)[::-1, 1::2, :, 8:2:-2].T
    with pytest.raises(lockstep.InputError, match="Y003"):
        Tensor(np.ndarray((3, 2), dtype, whole, strides=whole.strides * 2), "windows").require_writable(
            "windows"
        )
    tensor, before = Tensor(view, "the view"), view.copy()
    cpu = Device("cpu")
    packed = cpu._packed(tensor)
    assert_array_equal(packed.numpy(), before.ravel())
    packed.write(packed.numpy() + 1)
    tensor.unpack(cpu._native, packed._memory)
    assert_array_equal(view, before + 1)
    assert np.count_nonzero(whole != np.arange(240)) == view.size


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[1, 2], [3]], "a list of 2 beside a list of 1"),
        ([1, [2, 3]], "a single value beside a list of 2"),
        ([[[1], [2]], [[3], []]], "a list of 1 beside a list of 0"),
    ],
)
def test_a_ragged_list_is_called_so(rows: list[object], cause: str) -> None:
    with pytest.raises(lockstep.InputError, match=f"ragged list: it has {cause}"):
        Device("cpu").upload(rows, np.int32)
