"""The building blocks against NumPy, and partial sums against exact arithmetic."""

import functools
import math
import operator
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lockstep
from lockstep import bitset


def numbers(dtype, length=3000) -> np.ndarray:
    """Small whole numbers, whose float sums are exact in any order."""
    return (
        np.random.default_rng(length)
        .integers(0 if np.dtype(dtype).kind == "u" else -99, 99, length)
        .astype(dtype)
    )


def same(result, expected) -> None:
    assert_array_equal(np.asarray(result), expected, strict=True)


@pytest.fixture(params=["plain", "strided", "resident"])
def form(request, device):
    """Turns an array into one of the forms that a block takes."""
    if request.param == "resident":
        return lockstep.Device(device).upload
    return (lambda x: np.repeat(x, 2)[::2]) if request.param == "strided" else np.copy


@pytest.mark.parametrize("dtype", [np.int64, np.float32])
def test_blocks_agree_with_numpy(device, form, dtype):
    x = numbers(dtype)
    given, on = form(x), {"device": device}
    for block, expected in [(lockstep.sum, x.sum()), (lockstep.min, x.min()), (lockstep.max, x.max())]:
        same(block(given, **on), expected)
    assert (lockstep.argmin(given, **on), lockstep.argmax(given, **on)) == (x.argmin(), x.argmax())
    same(lockstep.prefix_sum(given, **on), x.cumsum())
    same(lockstep.prefix_sum(given, exclusive=True, **on), x.cumsum() - x)
    same(lockstep.sort(given, **on), np.sort(x))
    same(lockstep.unique(lockstep.sort(given, **on), **on), np.unique(x))
    same(lockstep.compact(given, x > 0, **on), x[x > 0])
    keys, order = lockstep.sort_by_key(given, np.arange(len(x), dtype=np.uint32), **on)
    same(keys, np.sort(x))
    same(order, x.argsort(kind="stable").astype(np.uint32))
    same(lockstep.gather(given, order, **on), np.sort(x))
    same(lockstep.gather(given, [1, 10**6], strict=False, **on), np.array([x[1], 0], dtype))
    target = form(np.zeros_like(x))
    lockstep.scatter(keys, order, target, **on)
    same(target, x)
    same(lockstep.reduce_segments(given, np.array([0, 7, 3000]), "max", **on), np.maximum.reduceat(x, [0, 7]))
    counts = np.bincount((x[(x >= -10) & (x < 20)].astype(int) + 10) // 6).astype(np.uint32)
    same(lockstep.histogram(given, 5, low=-10, width=6, **on), counts)
    same(given, x)
    assert isinstance(keys, type(given))


@pytest.mark.parametrize("dtype", ["u4", "i4", "u8", "i8", "f4", "f8"])
def test_a_sum_has_the_dtype_of_numpys_and_a_reduction_keeps_its_own(dtype):
    x = numbers(dtype, 60)
    same(lockstep.sum(x.reshape(6, 10).T.astype(">" + dtype)), x.sum())
    same(lockstep.reduce(x, "sum"), x.sum(dtype=dtype))


@pytest.mark.parametrize("value", [np.int32(2**31 - 1), np.int32(-(2**31)), np.uint32(2**32 - 1)])
@pytest.mark.parametrize("length", [3, 100_001])
def test_a_sum_of_32_bit_integers_does_not_wrap(device, value, length):
    x = np.full(length, value)
    assert int(lockstep.sum(x, device=device)) == int(value) * length
    assert int(lockstep.partial_sum(x, device=device).result()) == int(value) * length
    same(lockstep.reduce(x, "sum", device=device), x.sum(dtype=x.dtype))


def test_a_partial_sum_that_was_pickled_in_32_bits_keeps_them():
    kept = object.__new__(lockstep.PartialSum)
    kept.__setstate__((1, {"dtype": "int32", "units": 2**32 - 3, "infinities": 0}))
    same((kept + kept).result(), np.int32(-6))


def test_an_index_past_the_end_is_an_error_unless_it_is_allowed(device, form):
    x, past, on = np.arange(1, 5), form(np.uint32([3, 4])), {"device": device}
    target = x.copy()
    for call in (
        lambda: lockstep.gather(x, past, **on),
        lambda: lockstep.scatter(np.int64([8, 9]), past, target, **on),
        lambda: bitset.from_indices(form(np.uint32([31, 32])), 1, **on),
    ):
        with pytest.raises(lockstep.InputError, match="Y008"):
            call()
    same(target, x)
    lockstep.scatter(np.int64([8, 9]), past, target, strict=False, **on)
    same(target, np.int64([1, 2, 3, 8]))
    same(bitset.from_indices(form(np.uint32([31, 32])), 1, strict=False, **on), np.uint32([2**31]))


@pytest.mark.parametrize("offsets", [[0, 3, 2], [0, 7], [7, 7]])
def test_offsets_that_fall_or_pass_the_end_are_refused_wherever_they_are(device, form, offsets):
    with pytest.raises(lockstep.InputError, match="L003"):
        lockstep.reduce_segments(np.arange(6), form(np.uint32(offsets)), device=device)


def test_bitwise_reductions_and_lists():
    assert [lockstep.reduce([12, 10], op) for op in ("and", "or", "xor")] == [8, 14, 6]
    same(lockstep.sum([1e30, 1, -1e30]), np.float64(1))
    same(lockstep.compact([4, 5, 6], [True, False, True]), np.array([4, 6]))


def test_sorting_goes_on_after_its_scratch_is_released(device):
    for _ in range(2):
        same(lockstep.sort(numbers(np.int64), device=device), np.sort(numbers(np.int64)))
        lockstep.Device(device).release_scratch()


def test_no_elements(device):
    nothing = np.empty(0, np.float32)
    assert lockstep.sum(nothing, device=device) == 0
    assert lockstep.reduce(np.int32([]), "min", device=device) == 2**31 - 1
    for block in (lockstep.sort, lockstep.prefix_sum, lockstep.unique):
        same(block(nothing, device=device), nothing)
    same(lockstep.reduce_segments(nothing, [0], device=device), nothing)
    same(lockstep.histogram(nothing, 2, device=device), np.zeros(2, np.uint32))


@pytest.mark.parametrize("block", [lockstep.sort, lockstep.prefix_sum])
@pytest.mark.parametrize(
    ("read", "written"),
    [(np.s_[:], np.s_[:]), (np.s_[:-5], np.s_[5:]), (np.s_[::2], np.s_[::2]), (np.s_[:], np.s_[::-1])],
)
def test_out_may_overlap_the_values_as_in_numpy(device, block, read, written):
    x = numbers(np.int64)
    expected = x.copy()
    expected[written] = block(x[read].copy(), device=device)
    out = x[written]
    assert block(x[read], out=out, device=device) is out
    same(x, expected)


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda x: lockstep.sum(x.astype(np.int16)), "R003"),
        (lambda x: lockstep.prefix_sum(x > 0), "R003"),
        (lambda x: lockstep.sum(x.astype(complex)), "R003"),
        (lambda x: lockstep.sort(x.astype("datetime64[s]")), "R003"),
        (lambda x: lockstep.sort(["b", "a"]), "R003"),
        (lambda x: lockstep.sum([2**63, -1]), "Y002"),
        (lambda x: lockstep.sum([2**53 + 1, 0.5]), "Y002"),
        (lambda x: lockstep.reduce(x, "mean"), "Y001"),
        (lambda x: lockstep.reduce(x / 2, "xor"), "L001"),
        (lambda x: lockstep.argmin(x[:0]), "Y006"),
        (lambda x: lockstep.min(x[:0]), "Y006"),
        (lambda x: lockstep.max(x[:0]), "Y006"),
        (lambda x: lockstep.sort(x, out=x.astype(np.int32)), "R003"),
        (lambda x: lockstep.sort(x, out=x[1:]), "R004"),
        (lambda x: lockstep.gather(x, np.array([-1])), "Y002"),
        (lambda x: lockstep.gather(x, np.array([2**32])), "Y002"),
        (lambda x: lockstep.gather(x, x > 0), "R003"),
        (lambda x: lockstep.scatter(x[:2], [0, 1], x), "R006"),
        (lambda x: lockstep.compact(x, [True]), "R004"),
        (lambda x: lockstep.reduce_segments(x, [0, 3, 2]), "L003"),
        (lambda x: lockstep.reduce_segments(x, [0, 99]), "L003"),
        (lambda x: lockstep.histogram(x, 4, width=0.5), "R003"),
        (lambda x: lockstep.histogram(x, 4, width=0), "L004"),
        (lambda x: lockstep.sum(x, device=0), "R003"),
    ],
)
def test_bad_arguments(call, code):
    with pytest.raises(lockstep.InputError, match=code):
        call(np.arange(6))


def test_bitsets(device):
    a, b = {1, 31, 32, 70}, {31, 70, 95}
    first, second = (bitset.from_indices(sorted(members), 3, device=device) for members in (a, b))
    for op, expected in [("and", a & b), ("or", a | b), ("xor", a ^ b), ("and_not", a - b)]:
        combined = bitset.combine(first, second, op, device=device)
        assert bitset.to_indices(combined, device=device).tolist() == sorted(expected)
        assert bitset.count(combined, device=device) == len(expected)
        assert bitset.is_subset(combined, first, device=device) == (expected <= a)


def hard_sums(dtype) -> list[np.ndarray]:
    info = np.finfo(dtype)
    random = np.random.default_rng(1)
    wide = np.frombuffer(random.bytes(4000), dtype)
    cases = [
        [1, info.eps / 2],
        [1 + info.eps, info.eps / 2],
        [1, info.eps / 2, info.smallest_subnormal],
        [-1, -info.eps / 2, info.smallest_subnormal],
        [info.max, info.max, -info.max],
        [-info.max, -info.max],
        [info.smallest_normal, -info.smallest_subnormal],
        [-0.0, -0.0],
        [np.inf, 1],
        [1, -np.inf],
        [np.inf, -np.inf],
        [np.nan, 1],
        wide[np.isfinite(wide)] / 64,
        random.normal(size=999),
    ]
    return [np.array(case, dtype) for case in cases]


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "u8"])
def test_partial_sums_of_any_devices_merge_to_the_bytes_of_sum(device, dtype):
    cases = (
        hard_sums(dtype) if dtype[0] == "f" else [np.frombuffer(np.random.default_rng(2).bytes(800), dtype)]
    )
    for values in cases:
        pieces = np.array_split(values, 3)
        parts = [
            lockstep.partial_sum(piece, device=on)
            for piece, on in zip(pieces, [device, "cpu", device], strict=True)
        ]
        total = functools.reduce(
            operator.add, pickle.loads(pickle.dumps(parts[::-1])), lockstep.PartialSum(dtype)
        )
        assert total.result().tobytes() == lockstep.sum(values).tobytes(), values
        assert total.result().dtype == values[:0].sum().dtype and total == sum(parts)


def test_a_float_sum_is_exact():
    values = hard_sums("f8")[-2]
    assert lockstep.sum(values) == lockstep.partial_sum(values).result() == math.fsum(values)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_partial_sum_far_past_the_largest_float_is_infinite(sign):
    total = lockstep.partial_sum(np.float64([sign * 1e308]))
    for _ in range(200):
        total += total
        assert total.result() == sign * math.inf


def test_partial_sums_of_other_dtypes_do_not_merge():
    with pytest.raises(lockstep.InputError, match="Y005"):
        lockstep.PartialSum("f4") + lockstep.PartialSum("f8")


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_tensors_give_the_same_once_their_library_is_known(device, name):
    """The first call takes the general path, and later ones the plain one."""
    if not device.startswith("cuda"):
        pytest.skip("needs a CUDA GPU")
    x = numbers(np.float32, 64 * 64).reshape(64, 64)
    tensor = pytest.importorskip(name).from_dlpack(lockstep.Device(device).upload(x).reshape(x.shape))
    for _ in range(2):
        for block in (lockstep.sum, lockstep.max, lockstep.argmin, lockstep.prefix_sum, lockstep.sort):
            same(block(tensor + 1), np.asarray(block(x + 1)))
        same(lockstep.matmul(tensor + 1, tensor), (x + 1) @ x)


def test_a_scalar_result_outlasts_the_next_call(device):
    first = lockstep.sum(lockstep.Device(device).upload(np.float32([1, 2])))
    second = lockstep.sum(lockstep.Device(device).upload(np.float32([5, 2])))
    assert (first, second) == (3, 7)
