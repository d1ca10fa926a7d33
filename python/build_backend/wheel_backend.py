"""Builds with scikit-build-core, and then has auditwheel put LLVM and its libraries into the wheel."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import build_sdist, get_requires_for_build_sdist, get_requires_for_build_wheel

__all__ = ["build_sdist", "build_wheel", "get_requires_for_build_sdist", "get_requires_for_build_wheel"]


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str | list[str]] | None = None,
    metadata_directory: str | None = None,
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        bare = Path(folder, build.build_wheel(folder, config_settings))
        repaired = Path(folder, "repaired")
        subprocess.run(
            [sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", repaired, bare], check=True
        )
        (wheel,) = repaired.iterdir()
        shutil.move(wheel, Path(wheel_directory, wheel.name))
        return wheel.name
