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
    "cloth": (30, 8, ""),
    "fluid_2d": (20, 16, ""),
    "fluid_3d": (5, 12, ""),
    "lattice_boltzmann": (5, 12, ""),
    "n_body": (10, 50, ""),
    "option_pricing": (12, 500, ""),
    "path_tracer": (2, 12, ""),
    "position_based_fluid": (6, 8, ""),
}


@pytest.fixture(autouse=True)
def examples_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)


def test_each_example_is_pinned():
    assert {path.stem for path in EXAMPLES.glob("*.py")} == {*PINNED, "show"}


@pytest.mark.parametrize("name", PINNED)
@pytest.mark.parametrize("device_name", DEVICES)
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
