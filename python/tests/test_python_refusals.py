"""What a kernel in Python is refused for, and where its errors point."""

import textwrap

import numpy as np
import pytest
from comparing import assert_same_as_python, define

import lockstep as lk


def kernel_of(body, **captured):
    """It takes `a` and `b` of float32[8], `x` of float32[8, 3], `at` of int32[8], and `n`."""
    text = "def f(a, b, x, at, n):\n" + textwrap.indent(
        body.replace("PARALLEL", "for i in lk.prange(n):"), " "
    )
    return lk.kernel(define(text + "\n", **captured)).to("reference")


def arguments():
    a = np.arange(8, dtype=np.float32)
    return a, a + 1, np.arange(24, dtype=np.float32).reshape(8, 3), np.int32([1, 0, 3, 2, 5, 4, 7, 6]), 4


def refusal(body, **captured):
    with pytest.raises(lk.InputError) as caught:
        kernel_of(body, **captured)(*arguments())
    assert str(caught.value).splitlines()[-1].startswith("Fix: ")
    return caught.value


def assert_points_to(error, body, text):
    assert (" " + body.replace("PARALLEL", "for i in lk.prange(n):").splitlines()[error.line - 2])[
        error.column - 1 :
    ].startswith(text), str(error)


REFUSED = [
    ("Y023", "PARALLEL\n a[i] = a[i - 1]", "a[i] =", "may be read by another"),
    ("Y023", "PARALLEL\n a[at[i]] = i", "a[at", "several iterations may write"),
    ("Y023", "PARALLEL\n a[0] = i", "a[0]", "several iterations may write"),
    ("Y023", "PARALLEL\n a[i // 2] *= 2", "a[i", "several iterations may write"),
    ("Y023", "PARALLEL\n a[i * n] = 1\n a[i] = 2", "a[i * n]", "may be written by another"),
    ("Y023", "for i, j in lk.grid(n, 2):\n a[i + j] = 1", "a[i", "several iterations may write"),
    (
        "Y023",
        "PARALLEL\n a[at[i]] += 1\n b[i] = a[i]",
        "a[i]",
        "is read in a parallel loop in which it is also added",
    ),
    ("Y023", "PARALLEL\n a[i + 0] += 1\n a[i] = 2", "a[i] =", "is written in a parallel loop in which"),
    ("Y023", "PARALLEL\n a[0] += 1\n a[1] = max(a[1], b[i])", "a[0] +=", "raised with `max`"),
    ("Y023", "t = 0\nPARALLEL\n t = i", "t = i", "assigns `t`, which is a variable from outside"),
    ("Y023", "t = 1\nPARALLEL\n t *= 2", "t *=", "assigns `t`"),
    ("Y023", "t = 0\nfor i in lk.prange(n, independent=True):\n t = t + i", "t =", "assigns `t`"),
    ("Y023", "t = 0\nPARALLEL\n a[i] = t\n t += 1", "t", "`t` is read in a parallel loop that accumulates"),
    ("Y023", "t = 0\nPARALLEL\n t += 1\n t = max(t, i)", "t = max", "in two ways"),
    ("Y023", "t = np.zeros(3)\nPARALLEL\n t += x[i]\n a[i] = t[0]", "t[0]", "`t` is read"),
    ("Y023", "t = np.zeros(3)\nPARALLEL\n t[0] = 1", "t[0]", "changes `t`, which was made outside"),
    ("Y023", "r = lk.Random(1)\nPARALLEL\n a[i] = r.uniform()", "r.uniform", "draw from `r`"),
    ("Y023", "PARALLEL\n if a[i] > 1: break", "break", "`break` leaves"),
    ("Y023", "PARALLEL\n for k in range(2): return 1", "return", "`return` leaves"),
    ("Y023", "PARALLEL\n lk.atomic_add(at, 0, 1)", "lk.atomic", "independent=True"),
    ("Y030", "PARALLEL\n old = x[i]\n x[i] += 1\n x[i] = old * 2", "old * 2", "`old` is a view"),
    ("Y030", "x[0], x[1] = x[1], x[0]", "x[1] =", "may have been written there"),
    ("Y030", "p = x[0]\nfor k in range(n):\n a[k] = p.sum()\n x[k] = 1", "p.sum", "`p` is a view"),
    ("Y030", "u = x[0] * 2\nv = u\nv += 1\nx[1] = u", "x[1]", "`u` is used after it may have been changed"),
    ("Y030", "p = x[0] if n else x[1]\np += 1", "p +=", "may be a part of an argument"),
    (
        "Y029",
        "t = a[0]\nif n:\n t = at[0]\nb[0] = t",
        "t = at",
        "is int32 on one path and float32 on another",
    ),
    ("Y029", "t = a[0]\nfor k in range(n):\n t += np.float64(1)", "t +=", "float32 on one path and float64"),
    ("Y029", "t = 0.5\nif n:\n t = at[0]\nb[0] = t", "t = at", "int32 on one path and Python float"),
    ("Y029", "a[0] = min(a[1], at[0])", "min", "may be float32 or int32"),
    ("Y029", "a[b[0]] = 1", "a[b", "an index is a float32"),
    ("Y029", "a[0, 1] = 1", "a[0", "too many indices"),
    ("Y029", "x[0] = x[1] + lk.vec(1, 2)", "x[1]", "cannot be broadcast"),
    ("Y029", "if x[0] > 1: pass", "x[0]", "neither true nor false"),
    ("Y029", "p, q = x[0]", "p, q", "3 values are unpacked into 2"),
    ("Y029", "a[0] = a[1] << 1", "a[1]", "`<<` does not take float32"),
    ("Y029", "at[0] = at[1] + 2**40", "at[1]", "out of bounds for int32"),
    ("Y029", "v = np.zeros(3, np.int32)\nv += 0.5", "v +=", "does not cast"),
    ("Y029", "PARALLEL\n at[0] += 0.5", "at[0]", "is accumulated into int32"),
    ("Y029", "v = lk.vec(0, 0)\nv[0] = a[0]", "v[0]", "no dtype of its own"),
    ("Y029", "lk.svd(x[0])", "lk.svd", "take a 2 x 2 or 3 x 3 matrix"),
    ("Y025", "if n:\n t = 1\na[0] = t", "t", "may have no value"),
    ("Y025", "PARALLEL\n t = a[i]\nb[0] = t", "t", "parallel loop that has ended"),
    ("Y025", "a[0] = unknown", "unknown", "is not defined"),
    ("Y026", "v = np.ones((20, 20)) + np.eye(20)", "np.ones", "(20, 20)"),
    ("Y028", "try:\n pass\nfinally:\n pass", "try", "cannot hold `try`"),
    ("Y028", "raise ValueError", "raise", "cannot hold `raise`"),
    ("Y028", "t = {1: 2}", "{", "cannot hold a dict"),
    ("Y028", "t = 1j", "1j", "`complex`"),
    ("Y028", "if (t := n): pass", "t :=", "`:=`"),
    ("Y028", "t = [1]\nt.append(2)", "t.append", "has no `append`"),
    ("Y028", "t = (1,) + (2,)", "(1,)", "applied to a tuple"),
    ("Y028", "a[0] = np.median(x[0])", "np.median", "cannot call `median`"),
    ("Y028", "a[0] = np.random.random()", "np.random", "cannot call `random`"),
    ("Y028", "a[0] = x[0].sum(axis=0)", "x[0]", "does not fit"),
    ("Y028", "v = np.zeros(n)", "np.zeros", "must be known when the kernel is compiled"),
    ("Y028", "a[0] = sum(a[n:])", "n:", "no constant integers"),
    ("Y028", "PARALLEL\n for j in lk.prange(3): pass", "for j", "inside another"),
    ("Y028", "for k in range(n):\n a, b = b, a\n a[0] = 1", "a, b", "either of two arrays"),
    ("Y028", "for k in range(n): pass\nelse: pass", "for", "the `else` of a loop"),
    ("Y028", "def g(k): return g(k - 1) if k else 0\ng(n)", "g(k - 1)", "calls itself"),
    ("Y028", "return a", "def", "returns a whole array"),
]


@pytest.mark.parametrize(("code", "body", "place", "message"), REFUSED)
def test_a_refusal_says_what_and_where(code, body, place, message):
    error = refusal(body)
    assert error.code == code and message in error.message, str(error)
    if place != "def":
        assert_points_to(error, body, place)


@pytest.mark.parametrize(
    "body",
    [
        "PARALLEL\n a[2 * i + 1] = a[2 * i]",
        "PARALLEL\n a[n - 1 - i] = b[at[i]] + a[n - i - 1]",
        "PARALLEL\n a[i + n // 2] = a[i + n // 2] * 2",
        "PARALLEL\n for k in range(3): x[i, k] = x[i, at[k] % 3]",
        "PARALLEL\n for k in range(2 * i, 2 * i + 2): a[k] = i",
        "for i, j in lk.grid(2, n):\n a[i * n + j] = j",
        "for i, j, k in lk.grid(2, n // 2, n - 2):\n a[(i * (n // 2) + j) * (n - 2) + k] = j",
        "for i, j in lk.grid(3, (1, n)):\n x[j, i] += 1\n x[j, i] *= 2",
        "PARALLEL\n j = i\n a[j] += 1\n b[i] = a[i]",
        "for i in lk.prange(n, independent=True):\n a[at[i]] = i",
        "PARALLEL\n p = x[2 * i]\n x[2 * i + 1] = 5\n a[i] = p.sum()",
        "PARALLEL\n p = x[i]\n if i % 2:\n  x[i] = 0\n  continue\n a[i] = p.sum()",
        "r = lk.Random(n)\nq = r.copy()\nat[0] = q.bits() == r.bits()\nat[1] = np.iinfo(at.dtype).max",
        "t = 0\nfor k in range(n):\n a[k] = t\n if k:\n  if n: t = 1.5\n  break",
        "t = a[0]\nt = at[0]\nif n:\n t = 1.5\n a[1] = t",
        "ZERO = lk.vec(0, 0, 0)\nt = ZERO\nfor k in range(n):\n t += x[k]\nx[0] = t + ZERO",
    ],
)
def test_what_is_safe_is_accepted(body):
    assert_same_as_python(kernel_of(body), *arguments())


def test_a_race_shows_both_lines():
    error = refusal("PARALLEL\n t = a[i + 1]\n a[i] = t")
    assert str(error).splitlines()[1:6] == [
        "    4 |   a[i] = t",
        "      |   ^",
        f"{error.file}:3:7: note: the other access",
        "    3 |   t = a[i + 1]",
        "      |       ^",
    ]


def test_an_error_in_a_helper_names_its_file_and_its_calls():
    error = refusal("a[0] = g(n)", g=define("def f(k):\n\n  return {k}\n"))
    assert error.line == 3 and "(in the call of `f` on line 2 of <cell" in error.message


def test_a_captured_array_must_be_small_and_stay_as_it_is():
    assert "pass it to the kernel" in refusal("a[0] = big[n]", big=np.zeros(300)).fix
    assert refusal("small[0] = 1", small=np.zeros(3)).code == "Y030"


def test_a_function_that_is_too_long_is_refused():
    nested = "".join(f"{' ' * depth}for k{depth} in (0, 1, 2, 3, 4, 5, 6, 7):\n" for depth in range(9))
    assert refusal(nested + " " * 9 + "a[0] += b[0]").code == "Y026"
    assert refusal("a[0] = " + " + ".join(["b[0]"] * 900)).code == "Y026"
    assert refusal("for i in lk.prange(2**29 * n): a[i] = 1").code == "Y026"


FAILING = [
    (
        "PARALLEL\n a[i] = b[i + 6]",
        "i + 6",
        "the index 8 is outside axis 0 of `b`, whose shape is (8,), where i = 2",
    ),
    (
        "PARALLEL\n a[i] = b[i - 1]",
        "i - 1",
        "the index -1 is outside axis 0 of `b`, whose shape is (8,), where i = 0",
    ),
    ("a[2**40] = 1", "2**", "the index 1099511627776 is outside axis 0 of `a`, whose shape is (8,)"),
    ("a[-9] = 1", "-9", "the index -9 is outside axis 0 of `a`, whose shape is (8,)"),
    (
        "PARALLEL\n x[i] += x[i, i]",
        "i]",
        "the index 3 is outside axis 1 of `x`, whose shape is (8, 3), where i = 3",
    ),
    ("x[0] = x[1, 3]", "3]", "the index 3 is outside axis 1 of `x`, whose shape is (8, 3)"),
    ("v = x[0] * 2\na[0] = v[n]", "n]", "the index 4 is outside axis 0 of `v`, whose shape is (3,)"),
    ("a[n + 9] = b[at[n * 2]]", "n * 2", "the index 8 is outside axis 0 of `at`, whose shape is (8,)"),
    ("a[0] = b[at[n] + 2**20]", "at[n]", "the index 1048581 is outside axis 0 of `b`, whose shape is (8,)"),
    (
        "for r, c in lk.grid((n, 8), (1, 9, 2)):\n x[r, c] = 1",
        "c] = 1",
        "the index 3 is outside axis 1 of `x`, whose shape is (8, 3), where r = 4, c = 3",
    ),
]


@pytest.mark.parametrize(("body", "place", "message"), FAILING)
def test_a_bad_index_is_told_in_pythons_terms(body, place, message, device):
    with pytest.raises(IndexError) as caught:
        kernel_of(body).to(device)(*arguments())
    assert isinstance(caught.value, lk.Error) and caught.value.message == message
    assert_points_to(caught.value, body, place)


def test_an_assert_shows_its_message(device):
    body = "for i in lk.prange(2, 8):\n assert a[i] < n, f'{a[i]:.2f} in {x[i]}'"
    with pytest.raises(AssertionError) as caught:
        kernel_of(body).to(device)(*arguments())
    assert caught.value.message == "the assertion `a[i] < n` failed: 4.00 in [12. 13. 14.], where i = 4"
    assert_points_to(caught.value, body, "assert")


def test_no_later_loop_runs_after_a_failure():
    a, b, *rest = arguments()
    with pytest.raises(IndexError):
        kernel_of("PARALLEL\n a[i + 7] = 1\nPARALLEL\n b[i] = 0")(a, b, *rest)
    assert b.all()


def test_check_tests_the_promise_of_independence():
    body = "for i in lk.prange(2, 8, independent=True):\n x[at[i] // n, 1] = i"
    kernel, (a, b, x, at, _) = kernel_of(body), arguments()
    assert kernel.check(a, b, x, at, 1).passed
    race, order = kernel.check(a, b, x, at, 2).findings
    assert race.message.startswith("the iteration i = 3 writes `x[1, 1]`, and the iteration i = 2 writes it")
    assert (race.kind, race.array, race.site.line, race.other.line, order.kind) == (
        "race",
        "x",
        3,
        3,
        "order",
    )
    assert "x[at[i] // n, 1] = i" in str(race) and x.tolist() == arguments()[2].tolist()
    (trap,) = kernel.check(a, b, x[:3], at, 1).findings
    assert trap.message == "the index 3 is outside axis 0 of `x`, whose shape is (3, 3), where i = 2"


@pytest.mark.parametrize(
    ("body", "fix"),
    [
        ("p = x[0] if n else x[1]\np[0] = 77", "write to the argument by its own name"),
        ("f = False\nPARALLEL\n f = True", "give it another name, or accumulate with `f |= c`"),
        ("f = False\nPARALLEL\n f |= i", "give it a condition"),
        ("for i, j in lk.grid(x.shape): pass", "for a shape, write `lk.grid(*a.shape)`"),
        ("o = np.zeros_like(a)\nPARALLEL\n o[i] = 1", "pass an output array"),
        ("PARALLEL\n a[i] = b[i - 1]", "a computed index does not wrap"),
    ],
)
def test_the_first_advice_is_what_works(body, fix):
    with pytest.raises(lk.Error) as caught:
        kernel_of(body)(*arguments())
    assert caught.value.fix.startswith(fix)


def test_a_long_array_is_not_made_in_a_kernel():
    with pytest.raises(lk.InputError, match="pass an output array"):
        kernel_of("o = np.zeros_like(a)")(np.zeros(1000), *arguments()[1:])
