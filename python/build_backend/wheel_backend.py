"""Builds with scikit-build-core, and then has auditwheel put the module's libraries into the wheel."""

import os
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
    # A release wheel names its platform, and carries everything. Any other leaves libxml2 to the system,
    # since the system's brings 33 MB of ICU.
    is_release = "AUDITWHEEL_PLAT" in os.environ
    options = ["--only-plat"] if is_release else ["--exclude", "libxml2.so.*"]
    with tempfile.TemporaryDirectory() as folder:
        bare = Path(folder, build.build_wheel(folder, config_settings))
        repaired = Path(folder, "repaired")
        subprocess.run(
            [sys.executable, "-m", "auditwheel", "repair", *options, "--wheel-dir", repaired, bare],
            check=True,
        )
        (wheel,) = repaired.iterdir()
        shutil.move(wheel, Path(wheel_directory, wheel.name))
        return wheel.name
