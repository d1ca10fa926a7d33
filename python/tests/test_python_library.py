"""Sums, lists, random numbers, maths, geometry, neighbours and cooperation in Python kernels."""

import math
import pickle
import random
from fractions import Fraction

import numpy as np
import pytest
from comparing import assert_same_as_python, contents, define
from oracle import Sums, rounded

import lockstep as lk

RNG = np.random.default_rng(1)


def scattered(count, dtype):
    """Numbers of many sizes, whose plain sum depends on its order."""
    return (RNG.normal(size=count) * 10.0 ** RNG.integers(0, 9, count)).astype(dtype)


def test_the_springs_of_the_manual(device):
    def spring(a, b, rest):
        d = b - a
        length = np.sqrt((d * d).sum())
        return d * ((length - rest) / length)

    @lk.kernel
    def forces(x, force, links, rest):
        energy = np.float32(0)
        for e in lk.prange(len(links)):
            a, b = links[e]
            f = 500 * spring(x[a], x[b], rest[e])
            force[a] += f
            force[b] -= f
            energy += f[0] * f[0]
        return energy

    x, rest = scattered((9, 3), np.float32), scattered(72, np.float32)
    links = np.int32([(a, b) for a in range(9) for b in range(9) if a != b])
    force, expected, sums, energy = x.copy(), x.copy(), Sums(), Fraction(0)
    for (a, b), length in zip(links, rest, strict=True):
        f = 500 * spring(x[a], x[b], length)
        energy += Fraction(float(f[0] * f[0]))
        for k in range(3):
            sums.addends[a, k].append(f[k])
            sums.addends[b, k].append(-f[k])
    sums.land(expected)
    found = forces.to(device)(x, force, links, rest)
    assert contents((found, force)) == contents((rounded(energy, x.dtype), expected))


@pytest.mark.parametrize("seed", range(12))
def test_the_spelling_decides_what_accumulates(seed, device):
    rng = random.Random(seed)
    dtype = rng.choice([np.float32, np.float64, np.int32, np.int64])
    indices = rng.sample(["i", "i", "copy", "i + 0", "at[i]", "0", "i // 2"], 2)
    updates = [(index, rng.choice("+-"), rng.choice(["x[i]", "x[at[i]] * 3", "k"])) for index in indices]
    head = "def f(a, x, at):\n for i in lk.prange(len(x)):\n  copy = i\n  for k in range(3):\n"
    text = head + "".join(f"   a[{index}] {sign}= {value}\n" for index, sign, value in updates)
    oracle = head + "".join(
        f"   sums.addends[{index}].append({sign}({value}))\n" for index, sign, value in updates
    )
    if set(indices) <= {"i", "copy"}:
        oracle = text
    a, x, at = scattered(40, dtype), scattered(40, dtype), RNG.integers(0, 5, 40)
    expected, sums = a.copy(), Sums()
    with np.errstate(over="ignore"):
        define(oracle, sums=sums)(expected, x, at)
    sums.land(expected)
    kernel = lk.kernel(define(text)).to(device)
    assert kernel.check(a, x, at).passed
    kernel(a, x, at)
    assert contents(a) == contents(expected), text


def test_an_owned_element_is_added_to_in_order():
    @lk.kernel
    def twice(owned, exact):
        for i in lk.prange(1):
            for addend in (1e8, 1, -1e8):
                owned[i] += addend
                exact[i + 0] += addend

    owned, exact = np.zeros(1, np.float32), np.zeros(1, np.float32)
    twice.to("reference")(owned, exact)
    assert (owned[0], exact[0]) == (0, 1)


def test_outer_variables_and_extremes_accumulate(device):
    @lk.kernel
    def summary(x, at, highest, bins, steps):
        count, first, centre, counts = 0, len(x), lk.vec(0, 0), np.zeros(4, np.int32)
        low = np.full(2, np.inf, np.float32)
        for _ in range(steps):
            top = -math.inf
            for i in lk.prange(len(x)):
                count += x[i, 0] > 0
                centre -= x[i]
                counts[at[i]] += 2
                bins[at[i]] -= lk.vec(1, i)
                top = max(x[i, 1], top)
                low = np.minimum(low, x[i])
                highest[at[i]] = max(highest[at[i]], x[i, 0])
                if x[i, 0] > 5:
                    first = min(first, i)
            centre /= 2
            highest[0] += top
        return count, first, centre, counts, low

    x, at = RNG.integers(-9, 9, (600, 2)).astype(np.float32), RNG.integers(0, 4, 600)
    assert_same_as_python(summary, x, at, np.full(4, -1.0), np.zeros((4, 2), np.int32), 2, device=device)
    assert "atomic_add(bins[" in summary.source


def test_one_field_accumulates_while_others_are_read(device):
    @lk.kernel
    def share(cells):
        for i in lk.prange(len(cells)):
            cells[cells[i]["target"]]["mass"] += i

    assert_same_as_python(
        share, np.array([(1, 0.5), (1, 2), (0, 0)], [("target", "i4"), ("mass", "f8")]), device=device
    )


def test_lists_keep_the_order_of_the_serial_loop(device):
    @lk.kernel
    def pairs(x, found, records, small):
        found.append((-1, len(found)))
        for i, j in lk.grid(len(x), len(x)):
            for k in range(j % 3):
                if x[i] < x[j]:
                    found.append((i, j + k))
        for k in lk.prange(len(found)):
            a, b = found[k]
            if a % 7 == 0:
                records.append((b, x[a]))
                small.append(b > 20)
        for k in range(2):
            records.append(records[k])
        return len(found), len(records)

    found = lk.List(np.int32, 2)
    found.append([5, 5])
    lists = found, lk.List([("to", "i8"), ("value", "f4")]), lk.List(bool)
    x = scattered(40, np.float32)
    assert pairs.check(x, *lists).passed and len(found) == 1
    assert assert_same_as_python(pairs, x, *lists, device=device)[0] > 500


def test_a_list_grows_over_calls_and_devices(device):
    @lk.kernel
    def count(n):
        for i in lk.prange(n):
            numbers.append(i)

    numbers = lk.List(np.uint8)
    count.to(device)(0)
    count.to(device)(3)
    numbers.append(9)
    count(2)
    count.to(device)(1)
    assert list(pickle.loads(pickle.dumps(numbers))) == numbers.numpy().tolist() == [0, 1, 2, 9, 0, 1, 0]
    numbers.clear()
    assert len(numbers) == 0 and numbers.numpy().shape == (0,)


def test_a_loop_may_not_read_the_list_that_it_appends_to():
    @lk.kernel
    def grow(numbers):
        for i in lk.prange(3):
            numbers.append(len(numbers) + i)

    with pytest.raises(lk.InputError, match="is read in a parallel loop in which it is also appended to"):
        grow(lk.List(int))


def test_random_numbers_are_those_of_the_host(device):
    def jitter(r):
        return r.uniform() - r.uniform()

    @lk.kernel
    def draw(out, seed, n):
        outer = lk.Random(seed)
        base = outer.integers(n)
        for i in lk.prange(len(out)):
            r = lk.Random(seed, i - 2)
            for _ in range(i % 3):
                r.bits()
            out[i] = (
                r.bits(),
                jitter(r),
                r.normal(),
                r.integers(n) + base,
                r.uniform(np.float64),
                r.normal(np.float64),
            )
        return outer.bits(), lk.Random(0, 0).bits()

    assert assert_same_as_python(draw, np.zeros((9, 6)), -5, 1000, device=device)[1] == 0x6627E8D5
    with pytest.raises(AssertionError, match="the bound of `integers`"):
        draw.to(device)(np.zeros((1, 6)), 0, 0)


UNARY = "acos asin atan cbrt cos cosh erf erfc exp exp2 expm1 log log10 log1p log2 sin sinh sqrt tan tanh"


@pytest.mark.parametrize("name", [*UNARY.split(), "atan2", "copysign", "fmod", "hypot", "pow"])
def test_each_spelling_of_a_maths_function_is_locksteps(name):
    arguments = "{0}" if name in UNARY.split() else "{0}, 0.75"
    modules = ["lk", "math", *["np"] * hasattr(np, name)]
    calls = [(module, arguments.format(value)) for module in modules for value in ("x[0]", "y", "0.5")]
    text = f"def f(x, y):\n return {', '.join(f'{module}.{name}({given})' for module, given in calls)}\n"
    x, y = np.float32([0.3]), np.float64(0.6)
    function = define(text)
    found = lk.kernel(function).to("reference")(x, y)
    for result, theirs, (module, given) in zip(found, function(x, y), calls, strict=True):
        values = [float(v) if module == "math" else v for v in eval(f"[{given}]", {"x": x, "y": y})]
        assert type(result) is type(theirs) and result == getattr(lk, name)(*values)
        assert result == pytest.approx(theirs, rel=1e-6)


def test_the_other_maths_functions():
    @lk.kernel
    def others(x, n):
        return (
            lk.rsqrt(x[0]),
            lk.fma(x, x[0], 0.1),
            lk.ldexp(x[1], n),
            math.ldexp(x[1], -n),
            np.ldexp(1.5, n),
            lk.frexp(x[0]),
            math.frexp(x[1]),
            np.frexp(x[1]),
            lk.sin(lk.vec(1, n)),
            lk.exp(np.int16(n)),
            lk.cos(np.float16(n)),
            math.log(8, 2),
            np.isnan(x),
            math.isinf(x[0]),
            np.floor(x),
            math.ceil(x[0]),
            np.round(x),
            np.square(x),
            np.fabs(n),
            np.logical_xor(x, n),
            x.view(np.int32),
        )

    assert_same_as_python(others, np.float32([2.5, -48]), 3)


@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_svd_and_polar(size, dtype):
    @lk.kernel
    def decompose(m, out):
        for i in lk.prange(len(m)):
            u, s, v = lk.svd(m[i])
            out[i] = (u, np.diag(s), v, *lk.polar(m[i]))

    m = RNG.normal(size=(40, size, size)).astype(dtype)
    m[0], m[1], m[2], m[3, 0], m[4], m[5] = (
        0,
        np.eye(size),
        1,
        m[3, 1],
        -np.eye(size),
        np.diag([1e-6, 1, 3][:size]),
    )
    m[6] *= 1e30
    m[7] *= 1e-30
    out = np.zeros((40, 5, size, size), dtype)
    assert_same_as_python(decompose, m, out)
    decompose.to("reference")(m, out)
    tolerance = 20 * np.finfo(dtype).eps
    for a, (u, s, v, rotation, stretch) in zip(m.astype(float), out.astype(float), strict=True):
        for found, expected in [
            (u @ s @ v.T, a),
            (rotation @ stretch, a),
            (stretch, stretch.T),
            (abs(np.diag(s)), np.linalg.svd(a)[1]),
        ]:
            np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * abs(a).max())
        for turn in (u, v, rotation):
            np.testing.assert_allclose(turn @ turn.T, np.eye(size), atol=tolerance)
            assert np.linalg.det(turn) > 0


def test_quaternions_agree_with_scipy():
    rotation = pytest.importorskip("scipy.spatial.transform").Rotation

    @lk.kernel
    def turn(axis, angle, v):
        p = lk.quat_from_axis_angle(axis, angle)
        q = lk.quat_multiply(p, lk.quat_conjugate(lk.quat_from_axis_angle(lk.vec(0, 0, 1), 0.5)))
        return lk.quat_rotate(q, v), lk.quat_to_matrix(q)

    axis, v = np.array([0.6, 0, 0.8]), np.array([1.0, 2, 3])
    turned, matrix = assert_same_as_python(turn, axis, 1.2, v)
    expected = rotation.from_rotvec(1.2 * axis) * rotation.from_rotvec([0, 0, -0.5])
    np.testing.assert_allclose(turned, expected.apply(v))
    np.testing.assert_allclose(matrix, expected.as_matrix())


@pytest.mark.parametrize(("count", "dimensions"), [(0, 2), (3, 3), (150, 1), (150, 2), (150, 3)])
def test_a_neighbour_grid_finds_each_close_point_once(count, dimensions, device):
    @lk.kernel
    def close_pairs(cells, x, pairs):
        for i in lk.prange(len(x)):
            for j in cells.near(x[i]):
                if j > i and ((x[i] - x[j]) ** 2).sum() < 0.25:
                    pairs.append((i, j))

    x = (RNG.normal(size=(count, dimensions)) * 6 / dimensions**2).astype(np.float32)
    pairs, on_host = lk.List(int, 2), lk.List(int, 2)
    close_pairs.to(device)(lk.NeighbourGrid(x, 0.5, device), x, pairs)
    close_pairs.python(lk.NeighbourGrid(x, 0.5), x, on_host)
    is_close = np.triu(((x[:, None] - x) ** 2).sum(axis=2) < 0.25, 1)
    assert sorted(pairs.numpy().tolist()) == np.argwhere(is_close).tolist()
    assert contents(pairs) == contents(on_host)


def test_a_workgroup_cooperates(device):
    @lk.kernel
    def transpose(a, out, sums, waits):
        for y, x in lk.grid(len(a), a.shape[1], independent=True, workgroup=(4, 32)):
            tile = lk.shared((4, 32), a.dtype)
            row, column = lk.local_index(0), lk.local_index(1)
            tile[row, column] = a[y, x]
            if waits:
                lk.barrier()
            out[y, x] = tile[3 - row, 31 - column] + lk.shuffle(lk.workgroup_index(1), 0)
            total, odd = lk.subgroup_add(a[y, x]), lk.ballot(a[y, x] % 2)
            if lk.lane() == 0:
                lk.atomic_add(sums, y, total + np.bitwise_count(odd))

    a = RNG.integers(0, 99, (8, 64), np.int32)
    out, sums = np.zeros_like(a), np.zeros(8, np.int32)
    transpose.to(device)(a, out, sums, True)
    assert (
        out.tolist()
        == (a.reshape(2, 4, 2, 32)[:, ::-1, :, ::-1].reshape(8, 64) + np.arange(64) // 32).tolist()
    )
    assert sums.tolist() == (a + a % 2).sum(axis=1).tolist()
    assert transpose.check(a, out, sums, True).passed
    assert transpose.check(a, out, sums, False).findings[0].array == "tile"
    with pytest.raises(lk.InputError, match="CPython runs one after another"):
        transpose.python(a, out, sums, True)


def test_a_barrier_that_not_all_reach_is_refused_at_its_line():
    text = (
        "def f(a):\n for i in lk.prange(64, independent=True, workgroup=64):\n  if a[i]:\n   lk.barrier()\n"
    )
    with pytest.raises(lk.InputError) as caught:
        lk.kernel(define(text))(np.zeros(64))
    assert (caught.value.line, caught.value.column) == (4, 4) and "line 3" in str(caught.value)


def test_atomics_work_under_cpython_too():
    @lk.kernel
    def update(a):
        for i in lk.prange(50, independent=True):
            lk.atomic_add(a, (0, i % 2), i)
            lk.atomic_min(a, (1, 0), -i)
            lk.atomic_max(a, (1, 1), i)
            lk.atomic_or(a[2], 0, i)
            lk.atomic_xor(a[2], 1, i)
        lk.atomic_store(a, (3, 0), lk.atomic_and(a, (0, 0), 12))
        return lk.atomic_cas(a, (3, 1), 0, 5), lk.atomic_exchange(a, (3, 1), 6), lk.atomic_load(a, (3, 1))

    assert_same_as_python(update, np.zeros((4, 2), np.int32))
