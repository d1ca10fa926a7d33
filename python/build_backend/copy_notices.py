"""Usage: copy_notices.py FOLDER

Copies the licences of everything that a wheel carries, be it compiled in or bundled, from the packages
of conda or Debian that it was built with.
"""

import importlib.metadata
import json
import os
import shutil
import sys
from pathlib import Path

CONDA_PACKAGES = (
    "cli11 fmt graphviz libiconv liblzma libvulkan-headers libxml2 llvmdev nlohmann_json spirv-headers "
    "tomlplusplus xxhash zstd"
)
DEBIAN_PACKAGES = (
    "libcdt5 libcgraph6 libcli11-dev libfmt-dev libtomlplusplus-dev libvulkan-dev libxxhash-dev libzstd1 "
    "llvm-19-dev nlohmann-json3-dev spirv-headers unicode-data"
)


def copy_from_debian(packages: list[str], folder: Path) -> None:
    for package in packages:
        notice = Path("/usr/share/doc", package, "copyright")
        if notice.is_file():
            shutil.copy(notice, folder / package)
        else:
            print(f"Add the licence of {package} before you pass this wheel on.", file=sys.stderr)


def copy_from_conda(prefixes: list[Path], folder: Path) -> None:
    records = [
        json.loads(path.read_text()) for prefix in prefixes for path in prefix.glob("conda-meta/*.json")
    ]
    installed = {record["name"]: record for record in records}
    sources = ["These are conda-forge's builds. Each project's page has its source.\n"]
    for package in CONDA_PACKAGES.split():
        record = installed[package]
        info = Path(record["extracted_package_dir"], "info")
        shutil.copytree(info / "licenses", folder / package, dirs_exist_ok=True)
        page = json.loads((info / "about.json").read_text())["home"]
        sources.append(f"{package} {record['version']} ({record['build']}), {record['license']}: {page}")
    (folder / "SOURCES").write_text("\n".join(sources) + "\n")
    shutil.copytree(prefixes[0] / "share/licenses/libstdc++", folder / "libstdc++", dirs_exist_ok=True)


def copy_from_nanobind(folder: Path) -> None:
    nanobind = importlib.metadata.distribution("nanobind")
    licence = nanobind.read_text("licenses/LICENSE")
    assert licence is not None
    (folder / "nanobind").write_text(licence)
    header = nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h")
    (folder / "robin-map").write_text(header.read_text().partition("*/")[0] + "*/\n")


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    copy_from_nanobind(folder)
    if prefixes := os.environ.get("LOCKSTEP_CONDA_PREFIXES"):
        copy_from_conda([Path(prefix) for prefix in prefixes.split(":")], folder)
        # Debian's notice for LLVM also covers the code that LLVM took from others.
        copy_from_debian(["llvm-19-dev", "unicode-data"], folder)
    else:
        copy_from_debian(DEBIAN_PACKAGES.split(), folder)


if __name__ == "__main__":
    main()
