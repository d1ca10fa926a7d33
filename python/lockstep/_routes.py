"""Whether a call runs at once, is queued on a CUDA stream, or goes into a recording."""

import atexit
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from . import _native, _streams
from ._device import Buffer, Device, open_gpus
from ._errors import NEEDS_THE_HOST, WRONG_TYPE, ArgumentTypeError, InputError
from ._host import is_on_gpu
from ._state import thread
from ._values import brief


def stream_for(device: Device, arrays: Iterable[Any]) -> tuple[int | None, bool]:
    """Where a call on a CUDA GPU belongs, and whether it may return before it has finished.

    It may if all of its arrays are next used in that stream's order, or else through Lockstep.
    """
    assert device._space is not None
    ordinal, chosen = device._space[1], _native.queuing()[1]
    streams, is_ordered = [], True
    for array in arrays:
        if isinstance(array, Buffer):
            is_ordered &= not array._origin.is_shared
        elif is_on_gpu(array) and (library := _streams.library_of(array)):
            streams.append(library.current_stream(ordinal))
        else:
            is_ordered = False
    if chosen is not None:
        return chosen, is_ordered
    if not streams:
        return _streams.any_current_stream(ordinal), is_ordered
    return streams[0], is_ordered and len(set(streams)) == 1


@contextmanager
def routed(device: Device, arrays: list[Any]) -> Iterator[None]:
    """Around the whole of one kernel's call."""
    if thread.recording is not None:
        thread.recording._note(device, arrays)
    if thread.recording is not None or device._gpu is None:
        yield
        return
    stream, is_ordered = stream_for(device, arrays)
    route = _native.StreamRoute(device._gpu.native, stream)
    try:
        if not is_ordered and _native.has_lasting_route():
            raise InputError(
                NEEDS_THE_HOST,
                "a call cannot wait while a CUDA graph is being captured",
                "pass only the capturing library's GPU tensors, or buffers that no library shares.",
            )
        yield
    finally:
        route.close()
    if not is_ordered:
        device._gpu.native.wait()


@contextmanager
def unrecorded() -> Iterator[None]:
    """For kernels that Lockstep itself runs on the host, and whose results it needs now."""
    recording, thread.recording = thread.recording, None
    route = _native.replace_route(None)
    try:
        yield
    finally:
        _native.replace_route(route)
        thread.recording = recording


def _stream_number(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    number = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if type(number) is not int or number < 0:
        raise ArgumentTypeError(
            WRONG_TYPE,
            f"{brief(stream)} is no CUDA stream",
            "pass a library's stream, or its handle as an `int`.",
        )
    return number


@contextmanager
def queued(stream: object = None) -> Iterator[None]:
    """Inside it, this thread's calls of kernels from `compile` are queued like those of Python kernels.

    With a CUDA `stream`, both kinds are queued there. Leaving the block does not wait.
    """
    outer = _native.queuing()
    _native.set_queuing(True, outer[1] if stream is None else _stream_number(stream))
    try:
        yield
    finally:
        _native.set_queuing(*outer)


def synchronize() -> None:
    """Waits for all queued calls, on every device, and raises the error of one that has failed."""
    for gpu in open_gpus():
        gpu.native.synchronize()


@atexit.register
def _raise_known_failures() -> None:
    """A program may have read its results through another library, and made no further call."""
    for gpu in open_gpus():
        gpu.native.raise_known_failure()
