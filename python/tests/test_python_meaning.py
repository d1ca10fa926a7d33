"""A kernel in Python means what its function means with NumPy."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest
from comparing import assert_same_as_python, define

import lockstep as lk

RNG = np.random.default_rng(0)


def floats(*shape, dtype=np.float32):
    return RNG.normal(size=shape).astype(dtype)


def test_arrays_change_in_place(device):
    @lk.kernel
    def axpy(a, x, y):
        for i in lk.prange(len(x)):
            y[i] += a * x[i]

    assert_same_as_python(axpy, 0.1, floats(1000), floats(1000), device=device)
    assert_same_as_python(axpy, np.float64(0.1), floats(7), floats(7), device=device)
    assert_same_as_python(axpy, 3, floats(5, 3), floats(5, 3), device=device)
    assert_same_as_python(axpy, 3, floats(0), floats(0), device=device)


def test_a_python_number_takes_the_type_that_it_meets_at_a_join(device):
    @lk.kernel
    def multiply(a, b, c):
        for i, j in lk.grid(a.shape[0], b.shape[1]):
            s = 0.0
            for k in range(a.shape[1]):
                s += a[i, k] * b[k, j]
            c[i, j] = s

    assert_same_as_python(multiply, floats(5, 40), floats(40, 3), np.zeros((5, 3)), device=device)
    assert "i64" not in multiply.source and "strided" not in multiply.source


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integer_operators_at_their_edges(dtype):
    @lk.kernel
    def operators(x, out):
        for i, j in lk.grid(len(x), len(x)):
            a, b = x[i], x[j]
            out[i, j] = (
                a + b,
                a - b,
                a * b,
                a // b,
                a % b,
                a << b,
                a >> b,
                a & b,
                a | b,
                a ^ b,
                -a,
                ~a,
                abs(a),
                a**3,
                a // 4,
                a % 8,
                min(a, b),
                np.sign(a),
                np.bitwise_count(a),
            )

    info = np.iinfo(dtype)
    edges = [info.min, info.min + 1, -7, -1, 0, 1, 2, 7, 8, 31, 32, 63, 64, info.max - 1, info.max]
    x = np.array([edge for edge in edges if edge >= info.min], dtype)
    assert_same_as_python(operators, x, np.zeros((len(x), len(x), 19), dtype))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_float_operators_at_their_edges(dtype):
    @lk.kernel
    def operators(x, out):
        for i, j in lk.grid(len(x), len(x)):
            a, b = x[i], x[j]
            out[i, j] = (
                a + b,
                a * b,
                a / b,
                a // b,
                a % b,
                -a,
                a**2,
                a**0.5,
                a**-1,
                np.sign(a),
                np.rint(a),
                a + 0.1,
                a < b,
                np.copysign(a, b),
            )

    x = np.array([-np.inf, -7.5, -1, -0.0, 0, 1e-7, 0.1, 0.3, 1, 2.5, 6e4, np.inf, np.nan], dtype)
    assert_same_as_python(operators, x, np.zeros((len(x), len(x), 14), dtype))


def test_integers_compare_by_value():
    @lk.kernel
    def compare(a, b, n):
        return a < b, b <= a, a == b, a > n, b != n, a < 2**63 + 5, b > -3, np.uint8(200) < 300 + n

    for a, b, n in [(2**63 + 9, -1, -1), (5, 5, 5), (0, -(2**63), 2**40)]:
        assert_same_as_python(compare, np.uint64(a), np.int64(b), n)


def test_results_have_the_types_of_python():
    @lk.kernel
    def results(x, n, scale):
        return (
            n / 2,
            n // -3,
            n * scale,
            x[0] * n,
            True + True,
            not x[1],
            x[0] > 0,
            int(x[2]),
            round(2.5 + n),
            math.floor(x[0]),
            math.sqrt(x[3] ** 2),
            np.sqrt(2 * n),
            len(x),
            x[:2] * 2,
            lk.vec(1, n),
            2**n,
            None,
        )

    assert_same_as_python(results, floats(4), 7, 0.5)


def test_short_circuits_and_chains_skip_their_right_side():
    @lk.kernel
    def guarded(a, at, out):
        for i in lk.prange(len(at)):
            k = at[i]
            out[i, 0] = 0 <= k < len(a) and a[k] > 0
            out[i, 1] = k < 0 or k >= len(a) or a[k] < 0
            out[i, 2] = a[k] if k in (0, 2) else k or 5
            out[i, 3] = -1 < k < len(a) > a[k]

    assert_same_as_python(
        guarded, np.int32([3, -4, 5]), np.int32([-1, 0, 1, 2, 3, 99]), np.zeros((6, 4), np.int32)
    )


def first_above(row, limit):
    for j in range(len(row)):
        for shift in (0, 1):
            if row[j] - shift > limit:
                return j, shift
            if row[j] < -1:
                break
    return -1, 0


def collatz(n):
    steps = 0
    while True:
        if n == 1:
            return steps
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1


def test_helpers_return_from_loops(device):
    @lk.kernel
    def search(a, out):
        for i in lk.prange(len(a)):
            if i == 3:
                continue
            out[i, :2] = first_above(a[i], 1)
            out[i, -1] = collatz(i + 1)

    assert_same_as_python(search, floats(40, 300), np.zeros((40, 3), np.int64), device=device)


def test_serial_loops():
    @lk.kernel
    def loops(a, n, step):
        x, y, total, last = 0, 1, 0, -1
        for k in range(n, -n, step):
            x, y = y, (x + y) % 1000
            if k % 3 == 0:
                continue
            if y > 900:
                break
            last = k
        for k in reversed(range(len(a))):
            total = total * 3 + k
        for value in a:
            total += int(value)
        while total > 50:
            total //= 3
        return x, y, total, last

    for n, step in [(9, -1), (30, -2), (4, 1), (0, -5)]:
        assert_same_as_python(loops, np.int16([5, -3, 8]), n, step)


@pytest.mark.parametrize(("limit", "is_narrow"), [(np.int32(2**31 - 1), True), (2**31 + 2, False)])
def test_a_counter_has_32_bits_where_its_limit_does(limit, is_narrow):
    @lk.kernel
    def count(limit):
        n, m = 2**31 - 5, 2**31 - 5
        while n < limit and n != 0:
            n += 1
        while m <= limit:
            m += 1
        return n, m

    assert_same_as_python(count, limit)
    assert ("var n = i32(" in count.source) == is_narrow and "var m = i64(" in count.source


def test_code_between_loops_runs_once_and_controls_them(device):
    def smooth(source, target):
        for i in lk.prange(1, len(source) - 1):
            target[i] = (source[i - 1] + source[i + 1]) / 2

    @lk.kernel
    def relax(u, spare, log, steps, tolerance):
        time = 0.0
        for step in range(steps):
            smooth(u, spare)
            smooth(spare, u)
            time += 0.25
            log[step] = u[1] * time
            if abs(u[1] - spare[1]) < tolerance:
                return step, time
            if step % 2:
                continue
            for i in lk.prange(0, int(time) + 1, 2):
                log[i] *= 2
        return -1, time

    u = np.float32([0, 9, 2, 7, 1, 1, 3, 5])
    for steps, tolerance in [(0, 0.0), (9, 0.0), (30, 0.05)]:
        assert_same_as_python(relax, u, u.copy(), np.zeros(30, np.float32), steps, tolerance, device=device)


@pytest.mark.parametrize("shape", [(300,), (2, 300), (3, 2, 300), (2, 1, 3, 300)])
def test_a_whole_array_is_assigned_between_loops(shape):
    @lk.kernel
    def shift(a, b, value):
        a[:] = b
        b[:] = value

    assert_same_as_python(shift, floats(*shape), floats(*shape, dtype=np.float64), 2)
    with pytest.raises(AssertionError, match="is assigned to one of"):
        shift.to("reference")(floats(*shape), floats(*shape[:-1], 299), 2)


def test_small_arrays():
    table = np.float32([[1, 2, 3], [4, 5, 6]])

    def push(v, amount):
        v[1] += amount

    @lk.kernel
    def small(x, m, out):
        for i in lk.prange(len(x)):
            v = x[i] * 2 + lk.vec(0, -9.8, 0)
            push(v, 0.5)
            for k in range(3):
                v[k] *= k + 1
                v += table[k % 2]
            w = np.where(v > 0, v, 0.25) + np.clip(x[i], -0.5, 0.5) + np.cross(v, x[i])
            a = np.outer(v, w).T + m[i] * w + np.eye(3, dtype=np.float32)
            a[:, 0] = a[1] + a[::-1, 2]
            weights = [0.5 * c for c in v]
            a[2, 2] = (
                weights[i % 3] + np.trace(a) + v.max() + v.argmin() + sum(v) + (v.astype(np.int32) // 2).sum()
            )
            out[i] = a

    assert_same_as_python(small, floats(9, 3), floats(9, 3, 3), np.zeros((9, 3, 3), np.float32))


@pytest.mark.parametrize("size", [1, 7, 8, 9, 27, 128, 250])
def test_a_sum_has_the_order_of_numpy(size):
    @lk.kernel
    def sums(x, out):
        for i in lk.prange(len(x)):
            out[i] = x[i].sum()

    x = floats(6, size) * 10 ** RNG.integers(0, 6, (6, size)).astype(np.float32)
    x[0] = -0.0
    assert_same_as_python(sums, x, np.ones(6, np.float32))


def test_products_add_from_left_to_right():
    @lk.kernel
    def products(a, b):
        return np.dot(a[0], b[0]), a @ b, a @ b[0], np.linalg.norm(a[1]), np.linalg.det(a), np.linalg.inv(a)

    def dot(u, v):
        return (u[0] * v[0] + u[1] * v[1]) + u[2] * v[2]

    a, b = floats(3, 3), floats(3, 3)
    scalar, matrix, vector, length, determinant, inverse = products.to("reference")(a, b)
    assert scalar == dot(a[0], b[0]) and length == np.sqrt(dot(a[1], a[1]))
    assert matrix.tolist() == [[dot(row, column) for column in b.T] for row in a]
    assert vector.tolist() == [dot(row, b[0]) for row in a]
    assert determinant == pytest.approx(np.linalg.det(a), rel=1e-4) and determinant.dtype == np.float32
    np.testing.assert_allclose(inverse, np.linalg.inv(a), rtol=1e-3)


def test_vectors_of_python_numbers_are_weak():
    gravity = lk.vec(0, -9.8, 0)

    @lk.kernel
    def weak(x, wind, n):
        total = lk.vec(0, 0, 0)
        for k in range(len(x)):
            total += x[k] * gravity + wind / n
        own = lk.vec(0.5, n, 1) * 2
        own[0] = n
        return (
            total,
            own,
            own[1],
            own.sum(),
            np.dot(own, wind),
            np.minimum(own, x[0]),
            own.astype(np.float32),
            np.array(own),
            np.sqrt(own),
            np.where(x[0] > 0, own, 0) * x[0],
            lk.vec(x[0, 0], 0.1),
            lk.mat([[1, 2], [3, n]]).T,
            own > 2,
        )

    assert_same_as_python(weak, floats(4, 3), lk.vec(1, 2, 4), 3)


def test_a_row_is_a_view():
    def fall(velocity):
        velocity[1] -= 1

    @lk.kernel
    def views(x, out):
        for i in lk.prange(len(x)):
            row = x[i]
            for _ in range(2):
                out[i] += row
                row *= 2
                fall(row)
            old = x[i].copy()
            x[i] = row + 1
            out[i] -= old

    assert_same_as_python(views, floats(5, 3), floats(5, 3))


def test_a_long_local_array(device):
    @lk.kernel
    def modes(a, out):
        for i in lk.prange(len(a)):
            counts = np.zeros(500, np.int32)
            best = 0
            for value in a[i]:
                counts[value] += 1
                if counts[value] > counts[best]:
                    best = int(value)
            out[i] = best

    assert_same_as_python(modes, RNG.integers(0, 500, (4, 300)), np.zeros(4, np.int16), device=device)


@pytest.mark.parametrize("align", [False, True])
def test_records(align, device):
    body = np.dtype([("alive", "?"), ("x", "f4", 3), ("mass", "f8"), ("step size", "i4")], align=align)

    @lk.kernel
    def move(bodies, copies):
        for i in lk.prange(len(bodies)):
            b = bodies[i]
            x = b["x"]
            b["mass"] *= bodies[len(bodies) - 1 - i]["step size"]
            own = b.copy()
            bodies["alive"][i] = x[0] > 0
            own["x"] += x
            copies[2 * i] = own
            copies[2 * i + 1] = (True, x, 2, i)
        return copies[0]["x"] * 2, bodies[-1]["alive"]

    bodies = np.zeros(5, body)
    bodies["x"], bodies["mass"], bodies["step size"] = floats(5, 3), floats(5), range(5)
    assert_same_as_python(move, bodies, np.zeros(10, body), device=device)


def test_a_record_array_has_attributes():
    @lk.kernel
    def double(points):
        for i in lk.prange(len(points)):
            points[i].y = 2 * points[i].x

    assert_same_as_python(double, np.rec.fromarrays([floats(4), floats(4)], names="x,y"))


def test_narrow_elements():
    @lk.kernel
    def convert(x, pixels, halves, flags):
        for i in lk.prange(len(x)):
            pixels[i] = pixels[i] * 3 + lk.vec(1, 2, i % 200)
            halves[i] = x[i]
            flags[i] = pixels[i] > 99

    x = np.array([1 + 2**-11 + 2**-40, 65519.9, 1e-9, -0.1, 2**-25 + 2**-60, 1e300])
    pixels = RNG.integers(0, 256, (6, 3)).astype(np.uint8)
    assert_same_as_python(convert, x, pixels, np.zeros(6, np.float16), np.zeros((6, 3), bool))


def test_bfloat16_is_stored_and_converted():
    @lk.kernel
    def scale(x):
        for i in lk.prange(len(x)):
            x[i] = np.float32(x[i]) * 1.01

    x = floats(50).astype(ml_dtypes.bfloat16)
    expected = (x.astype(np.float32) * 1.01).astype(ml_dtypes.bfloat16)
    scale.to("reference")(x)
    assert x.tobytes() == expected.tobytes()


class Ray(NamedTuple):
    origin: np.ndarray
    length: float = 2.0

    def end(self):
        return self.origin * self.length


@dataclass(frozen=True)
class Hit:
    distance: float
    ray: Ray


def test_tuples_and_inner_functions():
    @lk.kernel
    def trace(x, out):
        def farther(hit, *steps, by=1):
            return Hit(hit.distance + by * sum(steps) * scale, hit.ray)

        scale = x[0, 0]
        for i in lk.prange(len(x)):
            hit = Hit(x[i, 0], Ray(x[i] + 1))
            for k, (a, b) in enumerate(zip((1, 2), (3, 4), strict=True)):
                if x[i, k] > 0:
                    hit = farther(hit, a, b, by=2)
            first, *rest = hit.ray.end()
            dx, dy = ((0, 1), (1, 0), (2, 2))[i % 3]
            out[i] = (lambda v: v * hit.distance)(first + rest[-1]) + dx - dy
        return Ray(x[0], 1.5)

    assert type(assert_same_as_python(trace, floats(8, 3), floats(8))) is Ray


def test_names_of_the_kernel_language_are_free():
    @lk.kernel
    def größe(let, gid, nan, Δt):
        for step in lk.prange(len(let)):
            fn = shared = gid[step] * Δt
            let[step] = fn + shared + nan

    assert_same_as_python(größe, floats(3), floats(3), 1, 0.5)


def test_print_formats_as_python_does(capsys, device):
    @lk.kernel
    def talk(x, n):
        print("start", n, n / 2, sep="; ")
        for i in lk.prange(len(x)):
            if i % 100 == 0:
                print(i, x[i], x[i, 0] > 0, f"{x[i, 1]:8.3f}|{i:03d} {{}} {x[i, 2]!r}", (i, 1.0), end="\n\n")
        print()

    x = floats(700, 3)
    talk.to(device)(x, 4)
    printed = capsys.readouterr().out
    talk.python(x, 4)
    assert printed == capsys.readouterr().out


def test_where_python_raises_the_result_is_the_languages():
    @lk.kernel
    def edges(zero, x):
        return (
            1.0 / zero,
            7 // zero,
            7 % zero,
            1.0 / 0,
            math.sqrt(zero - 1),
            int(x[0]),
            np.int32(x[1]),
            min(x[0], 2),
            2**62 * (zero + 2),
        )

    found = edges.to("reference")(0, np.float32([np.nan, 1e20]))
    assert repr(found) == repr(
        (math.inf, -1, 0, math.inf, math.nan, 0, np.int32(2**31 - 1), np.float32(2), -(2**63))
    )


def test_flags_accumulate(device):
    @lk.kernel
    def flags(a, limit):
        some, every, most, late = False, True, np.False_, False
        for i in lk.prange(len(a)):
            some |= a[i] > limit
            every &= a[i] > limit
            most = max(most, a[i] > limit)
            if i > limit:
                late |= True
        return some, every, most, late

    for limit in (-1, 50, 100):
        assert_same_as_python(flags, np.arange(100), limit, device=device)


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "f2"])
def test_the_extremes_of_a_narrow_type_accumulate(dtype, device):
    @lk.kernel
    def extremes(a):
        least, most = a[0], 0
        for i in lk.prange(len(a)):
            least = min(least, a[i])
            most = max(most, a[i])
        return least, most

    assert_same_as_python(extremes, RNG.integers(-99, 99, 300).astype(dtype), device=device)


@pytest.mark.parametrize(
    "statement",
    [
        "a[:] = b * 2",
        "a[:] = -a * (n + 1) + b[:] ** 2 / len(b)",
        "a[:] = np.where(b > 0, lk.sin(b), np.sqrt(abs(a))) + np.float32(n)",
        "a[:] = np.clip(b, 0, None)",
        "a += b * n",
        "a[:] *= 3",
    ],
)
def test_whole_arrays_are_assigned_by_element_at_any_size(statement):
    kernel = lk.kernel(define(f"def f(a, b, n):\n {statement}\n"))
    for shape in [(6,), (1000,), (0,), (100, 3), (5, 4, 4, 4)]:
        assert_same_as_python(kernel, floats(*shape), floats(*shape), 3)


def test_an_elementwise_assignment_keeps_numpys_rules(device):
    @lk.kernel
    def scale(a, b):
        a[:] = a * a[0]
        a += b

    assert_same_as_python(scale, floats(1000), floats(1000), device=device)
    with pytest.raises(AssertionError, match=r"the shape \(999,\) is assigned"):
        scale.to(device)(floats(1000), floats(999))
    with pytest.raises(lk.InputError, match="does not cast"):
        scale(np.arange(1000), floats(1000))
