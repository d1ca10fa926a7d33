"""Checks that a file includes only its own layer and earlier ones, and that public headers stand alone."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The folders under src/, each with the public headers (or folders of them) that it implements.
LAYERS: dict[str, list[str]] = {
    "support": ["types.h", "error.h", "bytes.h"],
    "ir": [
        *("ops.h", "program.h", "backend.h"),
        *("builder.h", "builder_algebra.h", "builder_core.h", "builder_ops.h", "builder_values.h"),
        *("builder_arrays.h", "builder_records.h", "builder_vectors.h"),
    ],
    "text": ["text.h"],
    "maths": ["builder_random.h", "random.h"],
    "lower": [],
    "runtime": [
        *("argument.h", "buffer.h", "commands.h", "device.h", "kernel.h"),
        *("printing.h", "repeat.h", "stop.h"),
    ],
    "backends/reference": [],
    "backends/llvm": [],
    "backends/cpu": [],
    "backends/cuda": [],
    "backends/vulkan": [],
    "bundle": ["bundle.h"],
    "library/kit": ["kit.h"],
    "library/parallel": ["parallel.h"],
    "library/graph": ["adjacency.h", "graph.h"],
    "library/match": ["match.h", "rules.h"],
    "library/datalog": ["datalog.h"],
    "optimizer": ["optimizer.h"],
    "formats": ["arrays.h", "datalog_files.h", "graph_file.h", "vyre.h"],
    "driver": ["bundle_writer.h", "c_api.h"],
    "conform": ["check.h", "spec.h", "conform.h"],
    "cli": ["lockstep.h"],
}
ORDER = list(LAYERS)

# The libraries reach the compiler and the runtime through the public headers alone, as a user's would.
LIBRARIES = ("library/parallel", "library/graph", "library/match", "library/datalog", "optimizer")
BEHIND_THE_KIT = ("text/", "maths/", "lower/", "runtime/", "backends/")
OPEN_TO_LIBRARIES = ("runtime/codes.h", "runtime/interruption.h")
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])(.+?)[>"]')


def layer_of(path: Path) -> str | None:
    for layer, headers in LAYERS.items():
        homes = [ROOT / "src" / layer, *(ROOT / "include/lockstep" / header for header in headers)]
        if any(path.is_relative_to(home) for home in homes):
            return layer
    return None


def problems(path: Path) -> Iterator[str]:
    name = path.relative_to(ROOT)
    layer = layer_of(path)
    if layer is None:
        yield f"{name}: belongs to no layer; add it to LAYERS in tools/check_layers.py"
        return
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        match = INCLUDE.match(line)
        if not match:
            continue
        bracket, header = match.groups()
        if header.startswith("lockstep/"):
            target = ROOT / "include" / header
        elif name.parts[0] == "include" and not re.fullmatch(r"\w+|std\w+\.h", header):
            yield f"{name}:{number}: a public header may include only public and standard ones, not {header}"
            continue
        elif bracket == '"':
            beside = path.parent / header
            target = (beside if beside.exists() else ROOT / "src" / header).resolve()
        else:
            continue
        used = layer_of(target)
        if used and ORDER.index(used) > ORDER.index(layer):
            yield f"{name}:{number}: {layer} may not include {header}, of the later layer {used}"
        if layer in LIBRARIES and header.startswith(BEHIND_THE_KIT) and header not in OPEN_TO_LIBRARIES:
            yield f"{name}:{number}: {layer} may not include {header}; use <lockstep/kit.h>, or add to it"


def main() -> int:
    files = [path for top in ("include", "src") for path in sorted((ROOT / top).rglob("*"))]
    found = [problem for path in files if path.suffix in (".h", ".cpp") for problem in problems(path)]
    for problem in found:
        print(problem, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
