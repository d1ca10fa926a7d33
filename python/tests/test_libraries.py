"""What PyTorch, JAX, pandas, Polars and Arrow know about their arrays on the host, beyond the elements."""

import importlib

import numpy as np
import pandas
import pyarrow
import pytest

import lockstep

BUMP = "kernel bump(x: inout f32[]) { x[gid.x] += 1.0; }"
COPY = "kernel copy(a: in f32[], b: out f32[len(a)]) { b[gid.x] = a[gid.x]; }"


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_a_negated_view_is_read_as_its_values_and_never_shared(torch):
    view = torch.tensor([1 + 2j, 3 + 4j]).conj().imag
    assert lockstep.sum(view) == -6
    assert lockstep.compile(BUMP)(view)["x"].tolist() == [-1, -3]
    with pytest.raises(lockstep.InputError, match="Y003"):
        lockstep.sort(view, out=view)
    with pytest.raises(BufferError, match="negative"):
        lockstep.from_dlpack(view[:1])
    assert view.tolist() == [-2, -4]


WRITES = {
    "sort": lambda x: lockstep.sort(x, out=x),
    "prefix sum": lambda x: lockstep.prefix_sum(np.float32([5, 6]), out=x),
    "scatter": lambda x: lockstep.scatter(np.float32([5]), [0], x),
    "inout": lambda x: lockstep.compile(BUMP)(lockstep.into(x)),
    "out": lambda x: lockstep.compile(COPY)(np.float32([5]), b=x[1:]),
}


@pytest.mark.parametrize("write", [*WRITES, "write"])
@pytest.mark.parametrize("is_buffer", [False, True])
def test_autograd_hears_of_each_write(torch, write, is_buffer):
    weights, x = torch.ones(2, requires_grad=True), torch.tensor([2.0, 1.0])
    given = lockstep.from_dlpack(x) if is_buffer or write == "write" else x
    loss = (weights * x).sum()
    WRITES.get(write, lambda buffer: buffer.write([5, 6]))(given)
    assert x.tolist() != [2, 1]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_autograd_hears_of_no_read_and_of_nothing_in_inference(torch):
    weights, x = torch.ones(2, requires_grad=True), torch.tensor([2.0, 1.0])
    loss = (weights * x).sum()
    lockstep.compile(BUMP)(x), lockstep.compile(COPY)(lockstep.from_dlpack(x)), lockstep.sort(x)
    loss.backward()
    assert weights.grad.tolist() == [2, 1]
    with torch.inference_mode():
        x = x.clone()
        assert lockstep.sort(x, out=x).tolist() == [1, 2]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_masked_tensor_is_refused(torch):
    masked = torch.masked.masked_tensor(torch.ones(2), torch.tensor([True, False]))
    with pytest.raises(TypeError, match="MaskedTensor"):
        lockstep.sum(masked)


LARGE = 2**53 + 1  # No float64 holds it.
COLUMNS = {
    "pandas Int64": ("pandas", lambda pd, values: pd.Series(values, dtype="Int64")),
    "pandas array": ("pandas", lambda pd, values: pd.array(values, dtype="Int64")),
    "pandas index": ("pandas", lambda pd, values: pd.Index(values, dtype="Int64")),
    "pandas category": ("pandas", lambda pd, values: pd.Series(values, dtype="category")),
    "pandas on Arrow": ("pandas", lambda pd, values: pd.Series(values, dtype="int64[pyarrow]")),
    "Arrow array": ("pyarrow", lambda pa, values: pa.array(values)),
    "Arrow chunks": ("pyarrow", lambda pa, values: pa.chunked_array([values[:1], values[1:]], pa.int64())),
    "Arrow table": ("pyarrow", lambda pa, values: pa.table({"a": values})),
    "Polars series": ("polars", lambda pl, values: pl.Series(values)),
    "Polars frame": ("polars", lambda pl, values: pl.DataFrame({"a": values})),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_keeps_its_integers_and_is_refused_with_a_missing_value(kind):
    name, make = COLUMNS[kind]
    library = importlib.import_module(name)
    assert int(lockstep.sum(make(library, [LARGE, 2]))) == LARGE + 2
    with pytest.raises(lockstep.InputError, match=r"R003.*missing values"):
        lockstep.sum(make(library, [LARGE, None]))


def test_a_nan_is_a_value_and_a_missing_float_is_not():
    assert lockstep.max(pandas.Series([1.5, np.nan], index=["null_count", "columns"])) == 1.5
    with pytest.raises(lockstep.InputError, match="missing values"):
        lockstep.max(pandas.Series([1.5, None], dtype="Float64"))


def test_the_columns_of_a_table_are_not_cast_to_one_dtype():
    assert int(lockstep.sum(pandas.DataFrame([[LARGE, 2]], columns=["a", "a"]))) == LARGE + 2
    with pytest.raises(lockstep.InputError, match="float64 and int64"):
        lockstep.sum(pandas.DataFrame({"a": [LARGE], "b": [0.5]}))


def test_a_mask_is_not_dropped_on_the_way():
    class Variable:
        def __array__(self, dtype=None, copy=None):
            return np.ma.array([1.0, 9e36], mask=[False, True])

    with pytest.raises(lockstep.InputError, match="masked"):
        lockstep.sum(Variable())
    with pytest.raises(lockstep.InputError, match="R003"):
        lockstep.sum(list(Variable().__array__()))


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("is_buffer", [False, True])
def test_an_arrow_array_never_changes(write, is_buffer):
    array = pyarrow.array([2, 1], pyarrow.float32())
    with pytest.raises(lockstep.InputError, match="Y003"):
        WRITES[write](lockstep.from_dlpack(array) if is_buffer else array)
    assert array.to_pylist() == [2, 1]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("is_buffer", [False, True])
def test_nor_does_one_that_has_no_read_only_flag(is_buffer):
    array = pyarrow.array([2, 1])

    class BeforeVersion1:
        __arrow_c_array__ = array.__arrow_c_array__
        __dlpack_device__ = array.__dlpack_device__

        def __dlpack__(self, stream=None):
            return array.__dlpack__()

    storage = lockstep.from_dlpack(BeforeVersion1()) if is_buffer else BeforeVersion1()
    with pytest.raises(lockstep.InputError, match="Y003"):
        lockstep.sort([5, 6], out=storage)
    assert array.to_pylist() == [2, 1]


def test_a_jax_array_never_changes(monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    array = pytest.importorskip("jax.numpy").array([2.0, 1.0])
    with pytest.raises(lockstep.InputError, match="Y003"):
        lockstep.sort(array, out=array)
    assert (lockstep.sort(array).tolist(), array.tolist()) == ([1, 2], [2, 1])


def test_arrows_booleans_are_flags():
    assert lockstep.compact(pyarrow.array([4, 5]), pyarrow.array([False, True])).tolist() == [5]
