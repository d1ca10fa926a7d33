"""Short runs of the examples in Python, whose final states are the same on every device."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lockstep as lk

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/python"
DEVICES = [info.name for info in lk.devices() if info.available]

# The steps, the size, and the hash of the state.
PINNED = {
    "attractor": (200, 64, "e4d4562bbcdfdafc"),
    "cloth": (30, 8, "c5d4458496adc688"),
    "fluid_2d": (20, 16, "1f0fc67a5fa96b32"),
    "fluid_3d": (5, 12, "b51bdaf032e68878"),
    "lattice_boltzmann": (5, 12, "1cb060f3cffc9a44"),
    "n_body": (10, 50, "a5c6dc0d5ff7f728"),
    "option_pricing": (12, 500, "822248b584727cc4"),
    "path_tracer": (2, 12, "ecbb41255774d4f9"),
    "position_based_fluid": (6, 8, "93be9d7c4706be78"),
}


@pytest.fixture(autouse=True)
def examples_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)


def test_each_example_is_pinned():
    assert {path.stem for path in EXAMPLES.glob("*.py")} == {*PINNED, "show"}


# A software Vulkan driver takes seconds to compile each, so Vulkan gets only the fluids.
RUNS = [(name, device) for name in PINNED for device in DEVICES if "fluid" in name or "vulkan" not in device]


@pytest.mark.parametrize(("name", "device_name"), RUNS)
def test_a_short_run(name, device_name):
    steps, size, expected = PINNED[name]
    *_, (picture, state) = importlib.import_module(name).simulate(lk.Device(device_name), steps, size)
    assert all(np.isfinite(np.asarray(array)).all() for array in state) and np.ptp(picture) > 0
    assert importlib.import_module("show").state_hash(state) == expected


def test_an_example_saves_its_picture_and_prints_its_hash(tmp_path):
    steps, size, expected = PINNED["n_body"]
    command = [sys.executable, EXAMPLES / "n_body.py", f"--steps={steps}", f"--size={size}"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert printed.split()[-1] == expected
    chunks = re.findall(b"IHDR|acTL|fcTL|IDAT|fdAT|IEND", (tmp_path / "n_body.png").read_bytes())
    assert chunks == b"IHDR acTL fcTL IDAT fcTL fdAT IEND".split()
