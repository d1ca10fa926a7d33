"""Fixtures that the tests of the Python package share."""

import os
from pathlib import Path

import pytest

import lockstep

ROOT = Path(__file__).resolve().parents[2]
GPUS = [info.name for info in lockstep.devices() if info.available and info.name.startswith("cuda")]

os.environ["LOCKSTEP_VERIFY_PASSES"] = "1"


@pytest.fixture(scope="session", autouse=True)
def private_kernel_cache(tmp_path_factory: pytest.TempPathFactory) -> None:
    os.environ["LOCKSTEP_CACHE_DIR"] = str(tmp_path_factory.mktemp("kernels"))


@pytest.fixture(params=["cpu", "reference", *GPUS])
def device(request: pytest.FixtureRequest) -> str:
    return request.param


@pytest.fixture
def shared() -> Path:
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("../shared, which holds the public test files, is absent")
    return folder
