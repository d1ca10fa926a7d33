"""The matrix product: NumPy's shapes, every form of operand, and the one order of its sums."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lockstep


def whole_numbers(*shape, dtype=np.float32) -> np.ndarray:
    """Their products add up exactly in any order."""
    return np.random.default_rng(sum(shape)).integers(-9, 10, shape).astype(dtype)


def reals(*shape, dtype=np.float32) -> np.ndarray:
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(dtype)


def same(result, expected) -> None:
    assert_array_equal(np.asarray(result), expected, strict=True)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((5,), (5,)),
        ((5,), (5, 40)),
        ((40, 5), (5,)),
        ((2, 1, 11), (2, 11, 4099)),
        ((13, 9), (9, 35)),
        ((3, 13, 9), (9, 7)),
        ((9,), (3, 9, 7)),
        ((3, 7, 9), (9,)),
        ((2, 1, 3, 4, 5), (3, 1, 5, 6)),
        ((4, 1, 5), (4, 5, 1)),
        ((3, 0), (0, 4)),
        ((0, 3), (3, 4)),
        ((0, 2, 3), (1, 3, 4)),
    ],
)
def test_shapes_follow_numpy(device, left, right):
    a, b = whole_numbers(*left), whole_numbers(*right)
    same(lockstep.matmul(a, b, device=device), a @ b)
    upload = lockstep.Device(device).upload
    same(lockstep.matmul(upload(a).reshape(left), upload(b).reshape(right), device=device), a @ b)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: np.asfortranarray(x),
        lambda x: np.repeat(x, 2, -1)[..., ::2],
        lambda x: x[:, ::-1].copy()[:, ::-1],
        lambda x: x.astype(">f8"),
        lambda x: np.broadcast_to(x[:1, :1], x.shape),
        lambda x: x.tolist(),
    ],
)
def test_factors_may_lie_in_any_way(device, view):
    a, b = view(whole_numbers(2, 14, 11, dtype=np.float64)), view(whole_numbers(2, 11, 19, dtype=np.float64))
    same(lockstep.matmul(a, b, device=device), np.matmul(a, b))


def test_terms_are_fused_and_added_in_blocks_of_512(device):
    a, b = reals(1100, dtype=np.float64), reals(2, 1100, dtype=np.float64)[0]
    total = 0.0
    for start in range(0, len(a), 512):
        block = 0.0
        for x, y in zip(a[start : start + 512], b[start : start + 512], strict=True):
            block = float(Fraction(x) * Fraction(y) + Fraction(block))
        total += block
    assert lockstep.matmul(a, b, device=device) == total


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_row_depends_on_neither_the_batch_nor_the_device(device, dtype):
    a, b = reals(150, 1030, dtype=dtype), reals(1030, 140, dtype=dtype)
    product = lockstep.matmul(a, b, device=lockstep.Device("cpu", threads=3))
    assert np.allclose(product, a @ b, atol=1e-3)
    same(lockstep.matmul(a[77], b, device=device), product[77])
    same(lockstep.matmul(a[:20], b[:, 5], device=device), product[:20, 5])
    same(lockstep.matmul(b.T[:9], a[:14].T, device=device), product[:14, :9].T)
    if device != "reference":
        same(
            lockstep.matmul(a.reshape(3, 50, -1), np.stack([b] * 3), device=device),
            product.reshape(3, 50, -1),
        )


def test_a_zero_is_positive_and_a_nan_stays_in_its_row(device):
    a = np.full((20, 3), -1e-30, np.float32)
    a[4, 0] = np.inf
    b = np.full((3, 20), 1e-30, np.float32)
    b[0, 0] = 0
    expected = np.zeros((20, 20), np.float32)
    expected[4] = [np.nan] + [np.inf] * 19
    assert lockstep.matmul(a, b, device=device).tobytes() == expected.tobytes()


def test_out_takes_any_storage_of_the_shape(device):
    a, b = whole_numbers(12, 12), whole_numbers(2, 12, 12)[1]
    expected = a @ b
    for out in (np.empty((12, 12), np.float32).T, lockstep.Device(device).zeros(144, np.float32), a):
        assert lockstep.matmul(a, b, out=out, device=device) is out
        same(np.asarray(out).reshape(12, 12), expected)


@pytest.mark.parametrize(
    ("a", "b", "out", "code"),
    [
        (reals(2, 3), reals(2, 3), None, "L006"),
        (reals(2, 2, 3), reals(3, 3, 2), None, "L006"),
        (np.ones((), np.float32), reals(1), None, "L006"),
        (reals(2, 3), reals(3, dtype=np.float64), None, "R003"),
        (np.ones((2, 2), int), np.ones((2, 2), int), None, "R003"),
        (reals(2, 3), reals(3, 4), reals(4, 2), "R014"),
        (reals(2, 3), reals(3, 4), reals(2, 4, dtype=np.float64), "R003"),
        (reals(1 << 17, 1), reals(1, 1 << 17), None, "L002"),
    ],
)
def test_mistakes_are_refused(a, b, out, code):
    with pytest.raises(lockstep.InputError, match=code):
        lockstep.matmul(a, b, out=out)


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_tensors_on_a_gpu_are_read_where_they_lie(device, name):
    if not device.startswith("cuda"):
        pytest.skip("needs a CUDA GPU")
    library = pytest.importorskip(name)
    a, b = reals(3, 70, 600), reals(90, 1200)
    left, right = (library.from_dlpack(lockstep.Device(device).upload(x).reshape(x.shape)) for x in (a, b))
    expected = lockstep.matmul(a[:, 1:], b[:, ::2].T)
    same(lockstep.matmul(left[:, 1:], right[:, ::2].T), expected)
    out = library.zeros_like(left)[:, 1:, :90]
    lockstep.matmul(left[:, 1:], right[:, ::2].T, out=out)
    same(lockstep.Device(device).upload(out).reshape(expected.shape), expected)
