"""What the kernel language promises in Python: whole launches, stored kernels, and names that stay text."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import lockstep

STORED = Path(__file__).parents[2] / "tests/stored"
SUM = "kernel k(x: in u32[], n: out u32[1]) {} {{ if gid.x < len(x) {{ atomic_add(n[0], x[gid.x]); }} }}"
ONES = np.ones(10_000, np.uint32)


def test_a_default_launch_that_leaves_work_is_refused():
    kernel = lockstep.compile(SUM.format(""), "cpu")
    assert kernel(ONES[:200])["n"].tolist() == [200]
    for call in (lambda: kernel(ONES), lambda: kernel(list(ONES)), lambda: lockstep.check(kernel, x=ONES)):
        with pytest.raises(lockstep.InputError, match=r"`threads\(len\(x\)\)`"):
            call()
    assert kernel.with_grid(40)(ONES)["n"].tolist() == [10_000]
    assert lockstep.compile(SUM.format("threads(len(x))"), "cpu")(ONES)["n"].tolist() == [10_000]


def test_a_pickle_of_version_1_means_what_it_meant():
    kernel = pickle.loads((STORED / "kernel-1.pickle").read_bytes())
    for again in (kernel, pickle.loads(pickle.dumps(kernel))):
        results = again(ONES)
        assert (results["sum"].tolist(), results["wide"].tolist()) == ([256], [4294967293, 256])


def test_a_pickle_of_version_2_keeps_the_check_of_its_launch():
    kernel = pickle.loads((STORED / "kernel-2.pickle").read_bytes())
    assert kernel(ONES[:3])["wide"].tolist() == [4294967293, 2**40]
    with pytest.raises(lockstep.InputError, match="V022"):
        kernel(ONES)


def test_names_and_trap_texts_cannot_drive_a_terminal():
    name = "\x1b[31m\x9b"
    kernel = lockstep.compile(f'kernel `k{name}`(`{name}`: in u32[]) {{ trap("{name}"); }}', "reference")
    shown = [repr(kernel), kernel.source, str(lockstep.check(kernel, **{name: [1]}))]
    for call in (
        kernel,
        lambda: kernel([1]),
        lambda: kernel([1], [2]),
        lambda: kernel([1], **{name: [1]}),
        lambda: kernel(np.float32([1])),
        lambda: kernel([-1]),
        lambda: kernel(lockstep.into(ONES)),
    ):
        with pytest.raises(lockstep.Error) as raised:
            call()
        shown.append(str(raised.value))
    for text in shown:
        assert "\\x1B[31m\\xC2\\x9B" in text and "\x1b" not in text and "\x9b" not in text
