"""Runs clang-tidy on every C++ file of the build.

Nearly all of clang-tidy's time goes into the standard library's and GoogleTest's headers, so many files are
checked as one translation unit. Files whose private names clash go into a further unit.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, chain
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
COMPILE_ERROR = re.compile(r"^(.+?):\d+:\d+: error: .*\[clang-diagnostic-error\]$", re.MULTILINE)
PARSE_ONLY = "--checks=-*,misc-unused-alias-decls"  # clang-tidy refuses to run with no check at all.
UNIT_BYTES = 400_000  # Larger units would leave cores idle at the end.

Flags = tuple[str, ...]


def groups(wanted: list[Path]) -> list[tuple[Flags, list[Path]]]:
    """The sources, grouped by their flags."""
    found: dict[Flags, set[Path]] = defaultdict(set)
    for entry in json.loads((BUILD / "compile_commands.json").read_text(encoding="utf-8")):
        path = Path(entry["file"])
        if path.suffix == ".cpp" and not path.is_relative_to(BUILD) and any(map(path.is_relative_to, wanted)):
            words = shlex.split(entry["command"])
            found[tuple(word for word in words[1 : words.index("-o")] if not word.startswith("-O"))].add(path)
    return [(flags, sorted(paths)) for flags, paths in found.items()]


def size(paths: list[Path]) -> int:
    return sum(path.stat().st_size for path in paths)


def run(flags: Flags, paths: list[Path], *options: str) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=BUILD) as unit:
        unit.writelines(f'#include "{path}"  // NOLINT(bugprone-suspicious-include)\n' for path in paths)
        unit.flush()
        command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", *options, unit.name]
        # The compiler's warnings are the build's business.
        command += ["--", *flags, "-w", "-ferror-limit=0"]
        # Skips the bodies of the headers' unused templates.
        command.append("-fdelayed-template-parsing")
        return subprocess.run(command, capture_output=True, text=True, check=False)


def compatible(flags: Flags, paths: list[Path]) -> list[Path]:
    """Some of these files, at least one, that compile together."""
    while len(paths) > 1:
        errors = COMPILE_ERROR.findall(run(flags, paths, PARSE_ONLY).stdout)
        if not errors:
            break
        clean = [path for path in paths if str(path) not in errors]
        paths = clean if 0 < len(clean) < len(paths) else paths[: len(paths) // 2]
    return paths


def units(flags: Flags, remaining: list[Path]) -> list[tuple[Flags, list[Path]]]:
    found = []
    while remaining:
        count = sum(total <= UNIT_BYTES for total in accumulate(size([path]) for path in remaining))
        unit = compatible(flags, remaining[: max(count, 1)])
        remaining = [path for path in remaining if path not in unit]
        found.append((flags, unit))
    return found


def check(flags: Flags, unit: list[Path]) -> bool:
    result = run(flags, unit)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "paths", nargs="*", type=Path, default=[ROOT], help="check only these files or folders"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        plans = pool.map(lambda group: units(*group), groups([path.resolve() for path in arguments.paths]))
        largest_first = sorted(chain.from_iterable(plans), key=lambda unit: -size(unit[1]))
        results = list(pool.map(lambda unit: check(*unit), largest_first))
    print(f"clang-tidy: {sum(results)} of {len(results)} units are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
