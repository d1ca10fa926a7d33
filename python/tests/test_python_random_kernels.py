"""Random kernels against CPython with NumPy.

`LOCKSTEP_RANDOM_KERNELS=50` runs fifty times as many.
"""

import contextlib
import copy
import os

import numpy as np
import pytest
from comparing import assert_same_as_python, contents, define
from oracle import ORACLE
from random_arithmetic import Writer
from random_kernels import aliasing_kernel, call_kernel, control_kernel, sharing_kernel

import lockstep as lk

SCALE = int(os.environ.get("LOCKSTEP_RANDOM_KERNELS", "1"))


def assert_same_as_oracle(seed, device):
    code, arguments = Writer(seed).kernel()
    expected = copy.deepcopy(arguments)
    with np.errstate(all="ignore"):
        define(code.oracle, **ORACLE)(*expected)
    kernel = lk.kernel(define(code.kernel)).to(device)
    try:
        kernel(*arguments)
    except lk.InputError as error:
        # NumPy raises for such a constant too. It is rare, and none of the seeds that always run has one.
        assert SCALE > 1 and "is out of bounds for" in error.message, f"seed {seed}\n{error}"
        return
    assert contents(arguments) == contents(expected), f"seed {seed}\n{code.kernel}\n{kernel.source}"


def test_arithmetic_and_control_on_the_interpreter():
    for seed in range(100 * SCALE):
        assert_same_as_oracle(seed, "reference")


@pytest.mark.parametrize(
    "name", [info.name for info in lk.devices() if info.available and info.name != "reference"]
)
def test_arithmetic_and_control_on_each_device(name):
    for seed in range(5 * SCALE):
        assert_same_as_oracle(-1 - seed, name)


@pytest.mark.filterwarnings("ignore")
def test_each_function_gives_what_numpy_does_or_is_refused():
    compared = 0
    for seed in range(1200 * SCALE):
        text, arguments = call_kernel(seed)
        function = define(text, ARGUMENTS=arguments)
        try:
            found = lk.kernel(function).to("reference")(*arguments)
        except lk.Error as error:
            assert error.code in ("Y028", "Y029", "T003"), f"seed {seed}\n{error}"
        else:
            with contextlib.suppress(ZeroDivisionError):
                assert contents(found) == contents(function(*arguments)), f"seed {seed}\n{text}{arguments}"
            compared += 1
    assert compared > 600 * SCALE


def test_serial_control_around_parallel_loops():
    for seed in range(100 * SCALE):
        text, arguments = control_kernel(seed)
        try:
            assert_same_as_python(lk.kernel(define(text)), *arguments)
        except lk.InputError as error:
            # The analysis of shared arrays is cautious, though for none of the seeds that always run.
            assert SCALE > 1 and error.code == "Y030", f"seed {seed}\n{text}\n{error}"
        except AssertionError as error:
            raise AssertionError(f"seed {seed}\n{text}\n{error}") from None


def accepted(generate, count, code):
    """Those of the kernels that compile. The others must be refused with this code."""
    kernels = []
    for seed in range(count):
        text, arguments = generate(seed)
        kernel = lk.kernel(define(text))
        try:
            kernel.source_for(*arguments)
        except lk.InputError as error:
            assert error.code == code, f"seed {seed}\n{text}\n{error}"
        else:
            kernels.append((text, kernel, arguments))
    assert count / 8 < len(kernels) < count * 7 / 8
    return kernels


def test_what_is_shared_between_names_has_pythons_meaning_or_is_refused():
    for text, kernel, arguments in accepted(aliasing_kernel, 200 * SCALE, "Y030"):
        try:
            assert_same_as_python(kernel, *arguments)
        except AssertionError as error:
            raise AssertionError(f"{text}\n{error}") from None


def test_no_accepted_loop_has_a_race_or_depends_on_an_order():
    for text, kernel, arguments in accepted(sharing_kernel, 300 * SCALE, "Y023"):
        report = kernel.check(*arguments)
        assert report.passed, f"{text}\n{report}"
        assert_same_as_python(kernel, *arguments)
