"""`record`, on every device."""

import gc
import threading

import numpy as np
import pytest

import lockstep as lk

DEVICES = [info.name for info in lk.devices() if info.available]
AXPY = """kernel axpy(a: f32, x: in f32[], y: inout f32[], squares: out f32[len(x)]) {
  y[gid.x] += a * x[gid.x];
  squares[gid.x] = y[gid.x] * y[gid.x];
}"""


@pytest.fixture(params=DEVICES)
def device(request):
    return lk.Device(request.param)


@lk.kernel
def relax(x, links, force, rate):
    force[:] = 0
    for e in lk.prange(len(links)):
        a, b = links[e]
        force[a] += x[b] - x[a]
        force[b] -= x[b] - x[a]
    moved = np.float32(0)
    for i in lk.prange(len(x)):
        x[i] += rate * force[i]
        moved += abs(rate * force[i])
    return moved


@lk.kernel
def count(n):
    for i in lk.prange(len(n)):
        n[i] += 1


@lk.kernel
def look_up(table, at, found):
    for i in lk.prange(1, len(at)):
        found[i] = table[at[i]]


def network():
    random = np.random.default_rng(1)
    return [
        random.normal(size=50).astype(np.float32),
        random.integers(50, size=(200, 2)),
        np.zeros(50, np.float32),
    ]


@pytest.mark.parametrize("is_resident", [False, True])
def test_a_replay_gives_the_bytes_of_the_calls(device, is_resident):
    expected, rate = network(), np.float32(0.01)
    results = [relax(*expected, rate) for _ in range(7)]
    arrays = [device.upload(array).reshape(array.shape) if is_resident else array for array in network()]
    with lk.record() as steps:
        assert relax.to(device)(*arrays, rate) is None
    assert np.array(arrays[0]).tobytes() == network()[0].tobytes()
    steps.run(times=3)
    assert steps.results() == [results[2]]
    steps.run(times=0)
    steps.run()
    steps.run(times=3)
    assert steps.results() == [results[6]]
    assert np.array(arrays[0]).tobytes() == expected[0].tobytes()


@pytest.mark.parametrize("is_resident", [False, True])
def test_compiled_kernels_give_the_storage_of_their_results(device, is_resident):
    x, y = np.float32([1, 2, 3]), np.zeros(3, np.float32)
    arrays = [device.upload(x), device.upload(y)] if is_resident else [x, y]
    axpy = lk.compile(AXPY, device)
    axpy(0, arrays[0], lk.into(arrays[1]))
    with lk.record() as steps:
        squares = axpy(2, arrays[0], lk.into(arrays[1]))["squares"]
        fourths = axpy(1, squares, device.zeros(3, np.float32))["squares"]
    steps.run(times=2)
    assert np.array(arrays[1]).tolist() == [4, 8, 12]
    assert np.array(fourths).tolist() == [4**4, 8**4, 12**4]


def test_copies_are_recorded_and_read_their_source_at_each_pass(device):
    source = np.int32([1, 2])
    first, second = device.zeros(2, np.int32), device.zeros(2, np.int32)
    with lk.record() as steps:
        second.write(first)
        first.write(source)
        count(first)
    source[0] = 10
    steps.run()
    assert (first.numpy().tolist(), second.numpy().tolist()) == ([11, 3], [0, 0])
    steps.run()
    assert second.numpy().tolist() == [11, 3]


def test_a_recording_keeps_its_arrays_and_kernels(device):
    total = device.zeros(1000, np.float32)
    with lk.record() as steps:
        lk.compile(AXPY, device)(1, np.full(1000, 3, np.float32), total)
        lk.compile(AXPY, device)(1, device.upload(np.full(1000, 4, np.float32)), total)
    gc.collect()
    others = [np.full(1000, 9, np.float32), device.upload(np.full(1000, 9, np.float32))]
    steps.run(times=2)
    assert set(total.numpy()) == {14} and len(others) == 2


def test_devices_take_turns(device):
    n = np.zeros(4, np.int32)
    with lk.record() as steps:
        count(n)
        count.to(device)(n)
        count.to("cpu")(n)
    steps.run(times=2)
    assert n.tolist() == [6] * 4


def test_a_failure_ends_the_replay_and_names_its_line(device):
    table, at, found, later = (device.upload(np.int32(x)) for x in ([5, 6, 7, 8], [0, 0, 1], [0, 0, 0], [0]))
    with lk.record() as steps:
        count(at)
        look_up(table, at, found)
        count(later)
    with pytest.raises(IndexError) as caught:
        steps.run(times=100)
        lk.synchronize()
    assert (
        caught.value.message == "the index 4 is outside axis 0 of `table`, whose shape is (4,), where i = 2"
    )
    assert (caught.value.file, caught.value.line) == (__file__, look_up.python.__code__.co_firstlineno + 3)
    assert later.numpy().tolist() == [2]
    at.write(np.int32([0, 0, 0]))
    steps.run()
    assert (found.numpy().tolist(), later.numpy().tolist()) == ([0, 6, 6], [3])


def test_a_failed_run_leaves_no_results():
    @lk.kernel
    def element(table, at):
        return table[at[0]]

    at = np.int32([0])
    with lk.record() as steps:
        element(np.int32([5]), at)
    steps.run()
    at[0] = 1
    with pytest.raises(IndexError):
        steps.run()
    with pytest.raises(lk.InputError, match="last run failed"):
        steps.results()


def test_an_array_with_no_axes_is_a_scalar_except_in_a_recording():
    @lk.kernel
    def twice(x):
        return 2 * x

    assert repr(twice(np.array(1.5, np.float32))) == "np.float32(3.0)"
    with pytest.raises(lk.Error, match="0 axes"), lk.record():
        twice(np.array(1.5, np.float32))


def test_a_single_launch_stops_at_its_first_failure(device):
    @lk.kernel
    def climb(n):
        for i in lk.prange(len(n)):
            n[i] += 1
            assert n[i] < 3, f"{n[i]} is too high"

    n = device.zeros(1, np.int32)
    with lk.record() as steps:
        climb(n)
    with pytest.raises(AssertionError, match="3 is too high"):
        steps.run(times=50)
        lk.synchronize()


def test_each_pass_prints(device, capsys):
    @lk.kernel
    def tell(n):
        print("at", n[0])

    n = device.zeros(1, np.int32)
    with lk.record() as steps:
        count(n)
        tell(n)
    steps.run(times=2)
    assert capsys.readouterr().out == "at 1\nat 2\n"


def test_functions_of_the_host_work_at_once():
    with lk.record():
        assert lk.sqrt(4.0) == 2
        drawn = lk.Random(1).bits()
    assert drawn == lk.Random(1).bits()


@lk.kernel
def until_small(x):
    while x[0] > 1:
        for i in lk.prange(len(x)):
            x[i] /= 2


@lk.kernel
def collect(x, hits):
    for i in lk.prange(len(x)):
        hits.append(x[i])


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (until_small, "by its data"),
        (lambda x: collect(x, lk.List(np.float32)), "uses a list"),
        (lambda x: count(x[::2]), "on a copy"),
        (lambda x: lk.compile(AXPY)(1, x, x.copy()), "on a copy"),
        (lk.sum, "a building block"),
        (lambda x: lk.NeighbourGrid(x.reshape(2, 2), 1), "a building block"),
        (lambda x: lk.from_dlpack(x).numpy(), "reading of a buffer"),
        (lambda x: np.from_dlpack(lk.from_dlpack(x), copy=True), "copy of a buffer"),
        (count.check, "`check`"),
        (lambda x: lk.record().__enter__(), "another `record`"),
    ],
)
def test_what_needs_the_host_is_refused(call, reason):
    x = np.float32([8, 4, 2, 1])
    with pytest.raises(lk.InputError, match=reason) as caught, lk.record() as steps:
        call(x)
    assert caught.value.code == "R015" and x.tolist() == [8, 4, 2, 1]
    with pytest.raises(lk.InputError, match="not complete"):
        steps.run()
    count(x)
    assert x[0] == 9


def test_a_recording_is_used_in_order():
    with lk.record() as steps, pytest.raises(lk.InputError, match="not complete"):
        steps.run()
    with pytest.raises(lk.InputError, match="has not run"):
        steps.results()
    with pytest.raises(lk.InputError, match="opened again"), steps:
        pass
    with pytest.raises(lk.InputError, match="times"):
        steps.run(times=-1)


def test_other_threads_are_not_recorded():
    n = np.zeros(1, np.int32)
    with lk.record():
        other = threading.Thread(target=count, args=[n])
        other.start()
        other.join()
        assert n[0] == 1


def test_queued_calls_give_the_bytes_of_waiting_ones(device):
    axpy, x = lk.compile(AXPY, device), device.upload(np.float32([1, 2, 3]))
    y = device.zeros(3, np.float32)
    with lk.queued():
        for _ in range(3):
            squares = axpy(1, x, y)["squares"]
        on_host = axpy(1, np.float32([1]), np.float32([1]))["squares"]
    lk.synchronize()
    assert (squares.numpy().tolist(), on_host.tolist()) == ([9, 36, 81], [4])
