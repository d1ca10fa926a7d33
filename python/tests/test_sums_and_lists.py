"""Exact scatter-adds, reductions along axes, and kernels with lists."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lockstep


def wild(shape) -> np.ndarray:
    """Doubles of many magnitudes, whose plain sums lose digits."""
    random = np.random.default_rng(1)
    return random.standard_normal(shape) * 2.0 ** random.integers(-90, 90, shape)


def exact(terms) -> float:
    return float(sum(map(Fraction, terms), Fraction(0)))


def same(result, expected) -> None:
    found = result.numpy() if isinstance(result, lockstep.Buffer) else result
    assert_array_equal(found, expected, strict=True)


def test_scatter_add_and_weighted_histogram_are_exact(device):
    values, indices = wild((500, 3)), np.random.default_rng(2).integers(0, 7, 500)
    target = wild((8, 3))
    expected = [[exact([target[i, k], *values[indices == i, k]]) for k in range(3)] for i in range(8)]
    lockstep.scatter_add(values, indices, target, device=device)
    same(target, np.array(expected))
    sums = lockstep.histogram(indices, 3, low=1, width=2, weights=values[:, 0], device=device)
    same(sums, np.array([exact(values[(indices - 1) // 2 == i, 0]) for i in range(3)]))


def test_scatter_add_refuses_what_does_not_fit():
    target = np.zeros((4, 2))
    with pytest.raises(lockstep.InputError, match="holds 4"):
        lockstep.scatter_add(np.ones((1, 2)), [4], target)
    with pytest.raises(lockstep.InputError, match="rows of the shape"):
        lockstep.scatter_add(np.ones((2, 3)), [0, 1, 2], target)
    lockstep.scatter_add(np.ones((2, 2)), [4, 1], target, strict=False)
    assert target.sum() == target[1].sum() == 2


@pytest.fixture(params=["host", "resident"])
def place(request, device):
    """Puts a copy of an array where the test's arguments are."""
    if request.param == "host":
        return np.copy
    return lambda array: lockstep.Device(device).upload(array).reshape(array.shape)


def test_gather_and_scatter_move_rows_only_with_an_axis(device, place):
    x, rows = np.arange(24.0).reshape(4, 3, 2), np.uint32([[2, 0], [3, 2]])
    on = {"axis": 0, "device": device}
    same(lockstep.gather(place(x), place(rows), device=device), x.flat[rows.ravel()])
    same(lockstep.gather(place(x), place(rows), **on), x[rows])
    same(lockstep.gather(place(x), [], **on), x[:0])
    # Six times this index wraps to 2.
    same(lockstep.gather(place(x), [715827883, 1], strict=False, **on), np.stack([0 * x[0], x[1]]))
    target, values = place(x), -x.reshape(2, 2, 3, 2)
    lockstep.scatter(place(values), place(rows), target, **on)
    x[rows] = values
    same(target, x)
    with pytest.raises(lockstep.InputError, match="only 4 places"):
        lockstep.gather(target, [4], **on)
    with pytest.raises(lockstep.InputError, match="rows of the shape"):
        lockstep.scatter(np.ones((1, 2, 3)), [0], target, **on)
    with pytest.raises(lockstep.InputError, match="`axis` cannot be 1"):
        lockstep.gather(x, [0], axis=1)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_scatter_add_takes_a_scalar_and_an_array_for_each_axis(device, place, axes):
    expected = np.zeros((3, 4, 2), np.float32)
    indices = tuple(np.random.default_rng(n).integers(0, n, (5, 6), np.uint32) for n in expected.shape[:axes])
    values = np.arange(30 * expected[(0,) * axes].size, dtype=np.float32).reshape(
        5, 6, *expected.shape[axes:]
    )
    target = place(expected)
    for given, terms in (0.5, 0.5), (place(values), values):
        lockstep.scatter_add(given, tuple(map(place, indices)), target, device=device)
        np.add.at(expected, indices, terms)
    same(target, expected)


def test_an_index_past_its_own_axis_reaches_no_other_row():
    target = np.zeros((2, 2), np.int32)
    with pytest.raises(lockstep.InputError, match=r"`indices\[1\]` holds 2"):
        lockstep.scatter_add(1, ([0], [2]), target)
    lockstep.scatter_add(1, ([0, 2**31, 1], [2, 0, 1]), target, strict=False)
    assert target.tolist() == [[0, 0], [0, 1]]


WIDE, TALL = np.zeros((2, 3), np.int64), np.zeros((3, 2), np.int64)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lockstep.histogram(WIDE, 4, weights=TALL), r"`weights` has the shape \(3, 2\)"),
        (lambda: lockstep.scatter_add(WIDE, TALL, np.arange(4)), r"`values` has the shape \(2, 3\)"),
        (lambda: lockstep.scatter_add(1, (WIDE, TALL), np.eye(2)), r"`indices\[1\]` has the shape"),
        (lambda: lockstep.scatter_add(1, (WIDE, WIDE), np.arange(4)), "is for 2 of its axes"),
        (lambda: lockstep.scatter_add(np.ones(1), [0], np.float32([0, 0])), "`values` takes float32"),
        (lambda: lockstep.scatter_add(0.5, [0], np.arange(2)), "`values` takes int64"),
        (lambda: lockstep.scatter_add(np.zeros(9), [8, 0], np.ones(2)), "the target comes last"),
        (lambda: lockstep.scatter_add(np.zeros(9), [8, 0], 1.0), "the target comes last"),
    ],
)
def test_a_refusal_names_the_argument_at_fault(call, message):
    with pytest.raises(lockstep.InputError, match=message):
        call()


def test_sum_counts_booleans(device):
    flags = np.random.default_rng(5).random((7, 50)) < 0.3
    resident = lockstep.Device(device).upload(flags, np.uint8).reshape(flags.shape)
    for axis in None, 0:
        same(lockstep.sum(flags.T, axis, device=device), flags.T.sum(axis))
        same(lockstep.sum(resident, axis, device=device), flags.sum(axis))
    assert lockstep.sum(lockstep.Device(device).upload(np.uint8([200, 0, 100])), device=device) == 300


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 1, (0, 2), (3, 1), (0, 2, 4), (0, 1, -1)])
def test_reductions_take_any_axes_and_keep_them(device, place, axis, keepdims):
    x = np.random.default_rng(6).integers(-99, 99, (2, 3, 4, 5, 6)).astype(np.float64)
    on = {"axis": axis, "keepdims": keepdims}
    same(lockstep.sum(place(x), device=device, **on), x.sum(**on))
    same(lockstep.max(place(np.int32(x)), device=device, **on), np.int32(x).max(**on))
    if axis is not None:
        same(lockstep.dot(place(x), x + 1, device=device, **on), (x * (x + 1)).sum(**on))
    if keepdims and not isinstance(axis, tuple):
        same(lockstep.argmin(place(x), device=device, **on), x.argmin(**on).astype(np.uint32))


@pytest.mark.parametrize("axis", [0, 1, -1, (1, 2), (0, 1, 2)])
def test_reductions_along_axes_agree_with_numpy(device, axis):
    x = np.random.default_rng(3).integers(-(2**31), 2**31, (4, 300, 5), dtype=np.int32)
    on = {"axis": axis, "device": device}
    same(lockstep.sum(x, **on), x.sum(axis))
    same(lockstep.min(lockstep.Device(device).upload(x).reshape(x.shape), **on), x.min(axis))
    same(lockstep.reduce(x, "xor", **on), np.bitwise_xor.reduce(x, axis))
    same(lockstep.dot(x, x[::-1], **on), (x.astype(np.int64) * x[::-1]).sum(axis))
    if isinstance(axis, int):
        same(lockstep.argmax(x >> 29, **on), (x >> 29).argmax(axis).astype(np.uint32))


def test_a_row_has_the_sum_that_it_has_alone(device):
    x, y = wild((3, 9000)), wild((3, 9000))[::-1]
    same(lockstep.sum(x, 1, device=device), np.array([exact(row) for row in x]))
    assert lockstep.dot(x[1], y[1], device=device) == exact(x[1] * y[1])
    same(lockstep.sum(np.zeros((2, 0)), 1, device=device), np.zeros(2))


@pytest.mark.parametrize("axis", [2, -3, (0, 0), (), "rows"])
def test_a_bad_axis_is_refused(axis):
    with pytest.raises(lockstep.Error, match="`axis`"):
        lockstep.sum(np.ones((2, 2)), axis)


def test_dot_is_no_matrix_product():
    with pytest.raises(lockstep.InputError, match="axis=-1"):
        lockstep.dot(np.eye(2), np.eye(2))


PAIRS = """
struct Pair { first: u32, gap: f64 }
kernel pairs(x: in f64[], near: out Pair[], seen: inout vec<u32, 2>[], empty: out u8[]) over(i < len(x)) {
  for j in i + 1..len(x) {
    if abs(x[i] - x[j]) < 0.1 {
      append(near, Pair(first: i, gap: x[j] - x[i]));
      append(seen, [i, j]);
    }
  }
  if i > len(x) { append(empty, 1); }
}"""


@pytest.mark.parametrize("is_resident", [False, True])
def test_kernels_return_their_lists(device, is_resident):
    x = np.random.default_rng(4).random(100)
    i, j = np.nonzero(np.triu(abs(x[:, None] - x) < 0.1, 1))
    seen = np.uint32([[7, 7]])
    kernel = lockstep.compile(PAIRS, device)
    results = kernel(lockstep.Device(device).upload(x) if is_resident else x, seen)
    assert all(isinstance(result, lockstep.Buffer) == is_resident for result in results.values())
    same(results["seen"], np.uint32([[7, 7], *zip(i, j, strict=True)]))
    same(results["empty"], np.zeros(0, np.uint8))
    near = results["near"].numpy() if is_resident else results["near"]
    same(near["gap"], x[j] - x[i])
    assert len(kernel(x, results["seen"])["seen"]) == 1 + 2 * len(i)
    with pytest.raises(lockstep.ArgumentTypeError, match="cannot grow"):
        kernel(x, lockstep.into(seen))
