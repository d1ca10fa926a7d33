"""Calls that are collected once, and then run any number of times."""

import threading
from collections.abc import Callable
from types import TracebackType
from typing import Any, Self

from . import _native
from ._device import Buffer, Device
from ._errors import NEEDS_THE_HOST, NOT_RECORDED, REENTERED, InputError
from ._host import is_on_gpu
from ._routes import stream_for
from ._state import refuse_if_recording, thread
from ._values import LARGEST_U64, whole


class Recording:
    """What `record` gives. It keeps the arrays of its calls, and the values that their numbers had."""

    def __init__(self) -> None:
        self._native = _native.Recorder()
        self._arrays: dict[Device, dict[int, Any]] = {}
        self._held: list[object] = []
        self._announcers: list[Callable[[], object]] = []
        self._results: list[Callable[[], Any]] = []
        self._turn = threading.Lock()
        self._is_whole = self._was_opened = self._has_run = False

    def __enter__(self) -> Self:
        refuse_if_recording("another `record`")
        if self._was_opened:
            raise InputError(NOT_RECORDED, "a recording cannot be opened again", "make a new one.")
        self._was_opened = True
        self._outer = _native.replace_route(self._native)
        thread.recording = self
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        thread.recording = None
        _native.replace_route(self._outer)
        self._is_whole = kind is None

    def run(self, times: int = 1) -> None:
        """Runs the calls in order, this many times. On a CUDA GPU that is queued, as one call is."""
        times = whole(times, "times", most=LARGEST_U64)
        if not self._is_whole:
            raise InputError(
                NOT_RECORDED,
                "this recording is not complete",
                "run it after its `with` block, which must end without an exception.",
            )
        refuse_if_recording("the run of a recording")
        if not self._turn.acquire(blocking=False):
            raise InputError(
                REENTERED, "this recording is running already", "let one thread at a time run it."
            )
        try:
            for announce in self._announcers:
                announce()
            has_run, self._has_run = self._has_run or times > 0, False
            self._replay(times)
            self._has_run = has_run
        finally:
            self._turn.release()

    def results(self) -> list[Any]:
        """What the calls of Python kernels that compute a result gave in the last pass. It waits for that."""
        if not self._has_run:
            raise InputError(
                NOT_RECORDED, "this recording has not run yet, or its last run failed", "call `run` first."
            )
        return [result() for result in self._results]

    def _replay(self, times: int) -> None:
        for device, arrays in self._arrays.items():
            for array in arrays.values():
                if isinstance(array, Buffer):
                    array._settle()
            if device._gpu is None:
                continue
            stream, is_ordered = stream_for(device, arrays.values())
            if not is_ordered and any(map(is_on_gpu, arrays.values())):
                device._gpu.wait_for_all_streams()
            if self._native.queue(device._gpu.native, stream, times):
                return None if is_ordered else device._gpu.native.wait()
        self._native.run(times)

    def _note(self, device: Device, arrays: list[Any]) -> None:
        self._arrays.setdefault(device, {}).update((id(array), array) for array in arrays)

    def _hold(self, call: object, has_copies: bool) -> None:
        if has_copies:
            raise InputError(
                NEEDS_THE_HOST,
                "a call cannot be recorded if it works on a copy of one of the host's arrays",
                "pass contiguous arrays, and for an `inout` parameter `into(array)` or a `Buffer`.",
            )
        self._held.append(call)


def record() -> Recording:
    """Use it as `with record() as steps:`. Calls in that block do not run, until `steps.run()` runs them."""
    return Recording()
