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
