"""Kernels compiled ahead of time, for programs that have neither Python nor the compiler."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from typing import Any

from . import _native
from ._errors import WRONG_TYPE, ArgumentTypeError
from ._kernel import Kernel
from ._python_kernel import PythonKernel
from ._values import FilePath, brief, path_bytes


class BundleWriter:
    """Collects kernels, and saves them as a bundle. By default the targets are `cpu`, `cuda` and `vulkan`."""

    def __init__(self, targets: str | Iterable[str] = ()) -> None:
        names = [targets] if isinstance(targets, str) else list(targets)
        if not all(isinstance(name, str) for name in names):
            raise ArgumentTypeError(WRONG_TYPE, f"the targets cannot be {brief(names)}", "pass their names.")
        self._native = _native.BundleBuilder(names)
        self._lock = threading.Lock()
        self._sources: set[str] = set()

    def add(self, kernel: PythonKernel[..., Any] | Kernel, /, *arguments: Any, **named: Any) -> None:
        """Compiles a kernel under its own name.

        For a kernel written in Python, the arguments are examples, which give the types. Nothing is run.
        """
        self.add_as("", kernel, *arguments, **named)

    def add_as(
        self, name: str, kernel: PythonKernel[..., Any] | Kernel, /, *arguments: Any, **named: Any
    ) -> None:
        """The same under another name, as for a second set of types."""
        if not isinstance(name, str):
            raise ArgumentTypeError(WRONG_TYPE, f"a name cannot be {brief(name)}", "pass a `str` first.")
        if isinstance(kernel, PythonKernel):
            from ._compiler.bundling import add_to_bundle

            shared = kernel._shared
            compiled, _ = shared.specialized(shared.in_order(kernel._instance + arguments, named))
            with self._lock:
                self._sources |= add_to_bundle(self._native, name or shared.function.__name__, compiled)
            return
        if not isinstance(kernel, Kernel):
            fix = "pass a `@lockstep.kernel` function, or the result of `lockstep.compile`."
            raise ArgumentTypeError(WRONG_TYPE, f"a bundle cannot hold {brief(kernel)}", fix)
        if arguments or named:
            fix = "leave the arguments out: its source gives the types."
            raise ArgumentTypeError(WRONG_TYPE, "a kernel from `compile` takes no examples", fix)
        if kernel._program.vyre or kernel._grid:
            what = (
                "the rules of a `.vir` file" if kernel._program.vyre else "the grid that a kernel was given"
            )
            fix = "add a kernel from a `.lk` source, with no grid or with `threads(...)`."
            raise ArgumentTypeError(WRONG_TYPE, f"a bundle cannot keep {what}", fix)
        with self._lock:
            self._native.add(name or kernel._program.native.name, kernel._program.native)
            self._sources |= set(_native.files_of(kernel._program.native))

    def save(self, path: FilePath) -> None:
        """The file is no more readable than the kernels' sources, and replaces only another bundle."""
        with self._lock:
            sources = [os.fsencode(source) for source in self._sources if os.path.isfile(source)]
            self._native.save(path_bytes(path), sources)
