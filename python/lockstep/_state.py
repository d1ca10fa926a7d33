"""What objects keep: on a device while they live, and in a pickle afterwards."""

import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar

from ._errors import BAD_PICKLE, NEEDS_THE_HOST, REENTERED, InputError

T = TypeVar("T")
R = TypeVar("R")


class Stored:
    """A pickle is a stored format: a version, and then named plain values."""

    _PICKLE_VERSION: ClassVar[int] = 1

    def _saved(self) -> dict[str, Any]:
        return dict(vars(self))

    def _restore(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        return self._PICKLE_VERSION, self._saved()

    def __setstate__(self, state: tuple[int, dict[str, Any]]) -> None:
        if state[0] != self._PICKLE_VERSION:
            raise InputError(
                BAD_PICKLE,
                f"this {type(self).__name__} was pickled in version {state[0]} of its format, "
                f"and this Lockstep reads version {self._PICKLE_VERSION}",
                "use the same release of Lockstep on both sides.",
            )
        self._restore(state[1])


class _Thread(threading.local):
    recording: Any = None  # The `Recording` whose block it is in.


thread = _Thread()


def refuse_if_recording(what: str) -> None:
    if thread.recording is not None:
        raise InputError(
            NEEDS_THE_HOST,
            f"{what} cannot be recorded, and the recorded calls before it have not run",
            "move it out of the `with` block.",
        )


class Resident(Generic[T]):
    """A native object that is made at its first use, and at which threads take turns."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self._object: T | None = None
        self._user: int | None = None  # The thread that is at work.
        _residents.add(self)

    def use(self, work: Callable[[T], R]) -> R:
        refuse_if_recording("a building block, search or scan")
        user = threading.get_ident()
        if self._user == user:
            raise InputError(
                REENTERED,
                "a signal handler uses an object that the call which it interrupted is using",
                "let the handler raise an exception or set a flag, and use the object afterwards.",
            )
        with self._lock:
            try:
                self._user = user
                if self._object is None:
                    self._object = self._make()
                return work(self._object)
            finally:
                self._user = None

    def _after_fork(self) -> None:
        # `locked()` may be wrong here: a thread takes the lock before it has the GIL to say so.
        self._lock = threading.Lock()
        if self._user is not None:
            # The child lacks that thread, so the object may be half changed and cannot even be freed.
            _abandoned.append(self._object)
            self._object = self._user = None


_residents: weakref.WeakSet[Resident[Any]] = weakref.WeakSet()
_abandoned: list[object] = []


def _after_fork() -> None:
    for resident in _residents:
        resident._after_fork()


os.register_at_fork(after_in_child=_after_fork)
