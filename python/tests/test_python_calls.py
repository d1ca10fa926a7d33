"""The arguments of kernels in Python, what they capture, and how they travel."""

import importlib
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import numpy as np
import pytest
from comparing import assert_same_as_python, define

import lockstep as lk


@lk.kernel
def add(x, y, scale=1, *, shift=0):
    """Adds `x` to `y`."""
    for i in lk.prange(len(x)):
        y[i] += scale * x[i] + shift


def compilations(kernel):
    return len(kernel._shared.specializations)


def test_it_is_compiled_for_types_and_vector_sizes_only():
    kernel = lk.kernel(add.python).to("reference")
    for n, scale in [(3, 2), (50, -7), (0, 2**40)]:
        assert_same_as_python(kernel, np.ones(n), np.ones(n), scale)
    assert compilations(kernel) == 1
    for shape, scale in [
        ((4,), 0.5),
        ((4, 2), 1),
        ((9, 2), 1),
        ((4, 3), 1),
        ((4, 2), 1),
        ((4,), np.int8(-3)),
    ]:
        assert_same_as_python(kernel, np.ones(shape), np.ones(shape), scale)
    assert compilations(kernel) == 5


def test_arguments_go_by_position_by_name_or_by_default():
    y = np.zeros(2)
    add(y=y, x=np.ones(2), shift=0.5)
    assert y.tolist() == [1.5, 1.5] and (add.__name__, add.__doc__) == ("add", "Adds `x` to `y`.")
    with pytest.raises(lk.ArgumentTypeError, match="missing a required argument: 'y'"):
        add(y)


@pytest.mark.parametrize("layout", [np.s_[::2], np.s_[::-1], np.s_[:, 1:], np.s_[2:5]])
def test_arrays_of_any_layout_change_where_they_lie(layout, device):
    x, whole = np.asfortranarray(np.arange(24.0).reshape(8, 3)), np.ones((8, 3), ">f8")
    x.flags.writeable = False
    expected = whole.copy()
    expected[layout] += x[layout]
    add.to(device)(x[layout], whole[layout])
    assert whole.tolist() == expected.tolist()


def test_buffers_change_on_their_device(device):
    x, y = (lk.Device(device).upload(np.float32([1, 2, 3, 4])).reshape((2, 2)) for _ in range(2))
    (add.to(device) if device == "reference" else add)(x, y, 2)
    assert y.numpy().tolist() == [[3, 6], [9, 12]]


class Tensor:
    """An array of another library."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_tensors_bytes_and_empty_views(device):
    y = np.zeros(6, np.uint8)
    add.to(device)(b"\x01\x02\x03", Tensor(y[::2]))
    add.to(device)(b"", Tensor(y[:0]))
    assert y.tolist() == [1, 0, 2, 0, 3, 0]


def test_a_written_array_may_overlap_nothing(device):
    @lk.kernel
    def apart(a, b):
        for i in lk.prange(len(a)):
            a[i] = 1
        for i in lk.prange(len(b)):
            b[i] *= 2

    whole, buffer = np.zeros(8), lk.Device(device).zeros(8, np.float64)
    for a, b in [(whole, whole), (whole[:5], whole[4:]), (whole[::2], whole[2:]), (buffer[:5], buffer[4:])]:
        with pytest.raises(lk.InputError, match="the arguments `a` and `b` share memory"):
            apart.to(device)(a, b)
    with pytest.raises(lk.InputError, match="overlaps itself"):
        apart.to(device)(np.lib.stride_tricks.as_strided(whole, (3,), (0,)), np.zeros(1))
    assert not whole.any()
    apart.to(device)(whole[::2], whole[1::2])
    assert whole.tolist() == [1, 0] * 4


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([1.0], "is a list"),
        (np.zeros((1,) * 5), "5 axes"),
        (np.zeros(1, complex), "elements of complex128"),
        (np.zeros(1, "u1,f4"), "fields of uint8"),
        (np.ma.zeros(1), "masked"),
    ],
)
def test_arguments_that_no_kernel_takes(value, message):
    with pytest.raises(lk.ArgumentTypeError, match=message):
        add(value, np.zeros(1))


def test_an_integer_has_64_bits():
    with pytest.raises(lk.InputError, match="`scale` is 9223372036854775808"):
        add(np.zeros(1), np.zeros(1), 2**63)


@dataclass
class Springs:
    x: np.ndarray
    limits: tuple[float, float]
    name: str = "stiff"
    extra: np.ndarray | None = None

    @property
    def width(self):
        return self.limits[1] - self.limits[0]

    def squeezed(self, value):
        return value / self.width if self.name == "stiff" else value

    @lk.kernel
    def step(self, change):
        for i in lk.prange(len(self.x)):
            self.x[i] = change(self.squeezed(self.x[i]))
            if self.extra is not None:
                self.extra[i] += 1


def test_self_dataclasses_and_functions_as_arguments():
    springs = Springs(np.float32([1, 2]), (1.0, 5.0))
    assert_same_as_python(Springs.step, springs, abs)
    assert_same_as_python(Springs.step, Springs(springs.x, (0, 2), "slack", np.zeros(2)), lambda v: v * v)
    before = compilations(Springs.step)
    springs.limits = (1.0, 3.0)
    springs.step.to("reference")(abs)
    springs.step.python(abs)
    assert springs.x.tolist() == [0.25, 0.5] and compilations(Springs.step) == before


def test_a_changed_capture_is_seen_at_the_next_call():
    settings, table, offset = SimpleNamespace(dtype=np.float32), np.array([1, 2]), 0.0

    def helper(value):
        return value + offset

    @lk.kernel
    def captured():
        return settings.dtype(helper(table[1]) / 3), offset

    assert_same_as_python(captured)
    offset = -0.0
    assert_same_as_python(captured)
    settings.dtype, table[1] = np.float64, 7
    assert_same_as_python(captured)

    def helper(value):  # noqa: F811
        return -value

    assert assert_same_as_python(captured) == (-7 / 3, 0) and compilations(captured) == 4


def test_a_changed_global_is_seen_at_the_next_call():
    kernel = lk.kernel(define("def f():\n return K[0] * 2\n", K=(1,))).to("reference")
    assert kernel() == 2
    kernel.python.__globals__["K"] = (2.5, 1)
    assert kernel() == 5.0


def test_the_source_is_a_kernel_of_the_language():
    kernel = lk.kernel(define("def f(x, y):\n for i in lk.prange(len(x)):\n  y[i] = x[i] * 2 + i\n"))
    with pytest.raises(lk.InputError, match="has no source yet"):
        _ = kernel.source
    x = np.float32([1, 2])
    assert kernel.source_for(x, x) == kernel.source == (
        "// Line 2: for i in lk.prange(len(x)):\n"
        "kernel f_1(x: in f32[], y: inout f32[]) over(i < len(x, 0)) {\n"
        "  let t1 = x[i] * 2.0 + f32(i);\n"
        "  y[i] = t1;\n"
        "}\n"
    )  # fmt: skip
    assert lk.compile(kernel.source)(x, x)["y"].tolist() == [2, 5]


def test_threads_call_a_kernel_at_once():
    @lk.kernel
    def last(x):
        value = x[0]
        for i in lk.prange(len(x)):
            x[i] += value
        return x[-1]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda k: last(np.full(99, k)), range(300))) == list(range(0, 600, 2))


def test_a_function_without_its_source_is_refused(tmp_path, monkeypatch):
    with pytest.raises(lk.InputError, match="has kept no source"):
        lk.kernel(eval("lambda: 1"))()
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "edited.py").write_text("def helper(k):\n    return k + 1\n")
    helper = importlib.import_module("edited").helper
    (tmp_path / "edited.py").write_text("def helper(k):\n    return k  - 1\n")
    with pytest.raises(lk.InputError, match="is not the code that Python has loaded"):
        lk.kernel(lambda k: helper(k))(1)


def test_a_kernel_of_a_module_pickles_by_name():
    y = np.zeros(1)
    copy = pickle.loads(pickle.dumps(add.to("reference")))
    copy(np.ones(1), y)
    springs = pickle.loads(pickle.dumps(Springs(y, (0, 4)).step))
    springs(abs)
    assert copy.device.name == "reference" and y[0] == 1 and springs.python.__self__.x[0] == 0.25


@pytest.mark.parametrize("protocol", range(2, pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("dumps", [pickle.dumps, cloudpickle.dumps], ids=["pickle", "cloudpickle"])
def test_threads_pickle_a_kernel_and_its_copies_without_renaming_it(dumps, protocol):
    def twice(_):
        return pickle.loads(dumps(pickle.loads(dumps(add, protocol)), protocol))

    with ThreadPoolExecutor(4) as threads:
        for copy in threads.map(twice, range(40)):
            assert copy.python is add.python and copy.__qualname__ == add.python.__qualname__ == "add"


def test_a_kernel_of_a_module_runs_in_another_process():
    script = "import pickle, sys, numpy as np; y = np.ones(1); pickle.load(sys.stdin.buffer)(+y, y); print(y)"
    command = [sys.executable, "-c", f"import sys; sys.path.append({str(Path(__file__).parent)!r}); {script}"]
    assert subprocess.check_output(command, input=pickle.dumps(add)) == b"[2.]\n"


def test_a_neighbour_grid_pickles_from_any_device(device):
    cells = lk.NeighbourGrid(np.float32([[0, 0], [0.5, 0], [2.5, 0]]), 1, device)
    assert list(pickle.loads(pickle.dumps(cells)).near(np.float32([0, 0]))) == [0, 1]


SCRIPT = """
import multiprocessing, subprocess, sys
import cloudpickle
import lockstep as lk

@lk.kernel
def triple(n):
    return 3 * n

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(triple, (2,)), flush=True)
    load = "import pickle, sys; k = pickle.load(sys.stdin.buffer); print(k(3), k.__qualname__)"
    subprocess.run([sys.executable, "-c", load], input=cloudpickle.dumps(triple), check=True)
"""


def test_a_scripts_kernel_travels_by_name_and_by_value(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"]) == b"6\n9 triple\n"


NOTEBOOK = "def f(x):\n for i in lk.prange(len(x)):\n  x[i + SHIFT] = twice(x[i + SHIFT])\n return x[0]\n"


def notebook_kernel(shift=0):
    return lk.kernel(define(NOTEBOOK, twice=define("def f(v):\n return 2 * v\n"), SHIFT=shift))


def test_a_notebooks_kernel_runs_in_another_process_and_is_cached_on_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCKSTEP_CACHE_DIR", str(tmp_path))
    script = "import pickle, sys, numpy; print(pickle.load(sys.stdin.buffer)(numpy.ones(3)))"
    entries = []
    for shift in (0, 0, 1):
        pickled = cloudpickle.dumps(notebook_kernel(shift))
        run = subprocess.run([sys.executable, "-c", script], input=pickled, capture_output=True, check=False)
        entries.append({path: path.stat().st_ino for path in tmp_path.rglob("*.lkc")})
        assert run.stdout == b"2.0\n" if shift == 0 else b"3 |   x[i + SHIFT] = twice(" in run.stderr, (
            run.stderr
        )
    assert entries[0] and entries[1] == entries[0]


def test_a_notebooks_kernel_runs_on_a_dask_worker():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
        assert client.submit(notebook_kernel(), np.full(3, 4)).result() == 8
        with pytest.raises(IndexError, match="whose shape is"):
            client.submit(notebook_kernel(1), np.ones(3)).result()


def test_a_captured_array_that_the_call_writes_is_refused(device):
    table = np.float64([1, 2])
    function = define("def f(a, b):\n a[0] = 9\n return G[0] + b[0]\n", G=table.copy())
    kernel = lk.kernel(function).to(device)
    assert kernel(table.copy(), table) == 2
    function.__globals__["G"] = table  # It has the same values, so the kernel is not compiled again.
    assert kernel(table.copy(), table) == 2
    for call in (kernel, kernel.check):
        for written in (table, table[::-1]):
            with pytest.raises(lk.InputError, match=r"R006: the argument `a`.* the captured `G`"):
                call(written, np.ones(1))
    assert table.tolist() == [1, 2]
