"""Python and the command on emulated processors that lack F16C, FMA and, for one of them, SSE4.1."""

import platform
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs are not for x86-64")

COMMAND = Path(__file__).resolve().parents[2] / "build/bin/lockstep"

HALVES = """
import numpy as np, lockstep
source = "kernel k(a: in f16[], o: out f16[len(a)]) { o[gid.x] = fma(a[gid.x], 0.3, floor(a[gid.x])); }"
halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
cpu, reference = (lockstep.compile(source, device)(halves)["o"] for device in ("cpu", "reference"))
assert cpu.tobytes() == reference.tobytes()
print(*(info.description for info in lockstep.devices() if info.name == "cpu"))
"""


def output_on(processor, *command):
    ended = subprocess.run(["qemu-x86_64", "-cpu", processor, *command], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def test_python_runs_an_f16_kernel_without_f16c():
    assert "nehalem" in output_on("Nehalem", sys.executable, "-c", HALVES)


@pytest.mark.parametrize("processor", ["Nehalem", "qemu64"])
def test_the_ops_that_need_a_helper_conform(processor):
    ops = "fma.f??,floor.f32,ceil.f64,trunc.f32,round_even.f64,*.f16"
    report = output_on(processor, COMMAND, "conform", "--device", "cpu", "--op", ops, "--regressions", "")
    assert "PASSED" in report
