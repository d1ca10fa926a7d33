"""A Python integer that does not fit the NumPy type that it takes is an error, and never wraps."""

import sys
import textwrap

import numpy as np
import pytest
from comparing import assert_same_as_python, define

import lockstep as lk


def kernel_of(body):
    return lk.kernel(define("def f(a, n):\n" + textwrap.indent(body, " ") + "\n"))


# Each has the line of the error, where the body starts on line 2.
CONVERSIONS = [
    ("for v in a:\n n = min(n, v)\nreturn int(n)", 2),
    ("for i in lk.prange(len(a)):\n n = min(n, a[i])\nreturn int(n)", 2),
    ("if a[0] > 9:\n n = a[1]\nreturn int(n)", 2),
    ("def g(i):\n if i:\n  return i\n return a[i]\nreturn int(g(n))", 4),
    ("return int(n if a[0] else a[1])", 2),
    ("return int(n or a[1])", 2),
    ("return int(max(n, a[0]) if n > 0 else min(n, a[0]))", 2),
    ("return int((n, a[0])[a[0] - 5])", 2),
    ("return a[0] + n", 2),
    ("return a + lk.vec(1, 2, n)", 2),
    ("return np.full(2, n, a.dtype)", 2),
    ("return np.array([1, n], a.dtype)", 2),
    ("for i in lk.prange(len(a)):\n a[i] = n", 3),
    ("a[:] = n", 2),
]


@pytest.mark.parametrize(("body", "line"), CONVERSIONS)
@pytest.mark.parametrize("dtype", ["uint8", "int32", "uint64"])
def test_a_python_integer_fits_or_raises(body, line, dtype):
    kernel, a, info = kernel_of(body).to("reference"), np.array([5, 6, 7], dtype), np.iinfo(dtype)
    for n in (info.min, min(info.max, sys.maxsize)):
        assert_same_as_python(kernel, a, n)
    for n in {info.min - 1, info.max + 1} - {2**64}:
        with pytest.raises(OverflowError) as caught:
            kernel(a, n)
        assert caught.value.message.startswith(f"the Python integer {n} is out of bounds for {dtype}")
        assert (caught.value.code, caught.value.line) == ("Y002", line)


def test_the_error_names_the_first_iteration(device):
    kernel, a = kernel_of("for i in lk.prange(len(a)):\n a[i] = i * n"), np.zeros(300, np.uint8)
    message = "the Python integer 258 is out of bounds for uint8, where i = 86"
    with pytest.raises(lk.IntegerOverflowError, match=message):
        kernel.to(device)(a, 3)
    (finding,) = kernel.check(a, 3).findings
    assert finding.message == message and "To wrap" in finding.fix


@pytest.mark.parametrize(
    "body",
    [
        "return a[1] if a[0] else n",
        "return a[0] or n",
        "return min(n, n + 1, a[0])",
        "return np.clip(a, -n, n)",
        "return np.where(a > 5, a, n)",
        "return np.int64(n).astype(np.uint8)",
        "return a[0] < n",
    ],
)
def test_one_that_is_not_converted_need_not_fit(body):
    assert_same_as_python(kernel_of(body), np.uint8([5, 6, 7]), 1000)


def test_no_check_is_made_where_ranges_settle_it():
    body = "for i in lk.prange(n):\n a[i] = (i if i % 2 else a[i]) + n % 9 + min(max(n, 0), a[i]) + len(a)"
    assert "assert" not in kernel_of(body).source_for(np.int32([1]), 1)


@pytest.mark.parametrize(
    "body",
    [
        "for v in a:\n n = min(n, v)\nreturn n",
        "for i in lk.prange(len(a)):\n n = max(n, a[i])\nreturn n",
        "t = a[0]\nfor i in lk.prange(len(a)):\n t += n\nreturn t",
        "return n if a[0] else a[1]",
        "return (n, a[0])[a[0]]",
    ],
)
def test_no_join_truncates_a_float(body):
    with pytest.raises(lk.InputError, match="Y029"):
        kernel_of(body)(np.int32([1, 2]), 0.5)
