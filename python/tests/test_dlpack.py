"""DLPack's rules, against a producer and a consumer that are written from its C header."""

import ctypes
import subprocess
import sys
import threading
import weakref
from typing import Any

import numpy as np
import pytest

import lockstep

READ_ONLY, COPIED = 1, 2
NAME, USED_NAME = b"dltensor_versioned", b"used_dltensor_versioned"
Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)  # Calling one lets go of the GIL.


class Managed(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", Deleter),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def python_api(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


new_capsule = python_api("PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
pointer_in = python_api("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
rename = python_api("PyCapsule_SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)


class Producer:
    """The last four of six `int32`, as two rows without strides."""

    def __init__(self, **changes: Any) -> None:
        self.array = np.arange(6, dtype=np.int32)
        self.deletions: list[int] = []
        fields = {
            "major": 1,
            "deleter": Deleter(self.deletions.append),
            "data": self.array.ctypes.data,
            "device_type": 1,
            "ndim": 2,
            "bits": 32,
            "lanes": 1,
            "shape": (ctypes.c_int64 * 2)(2, 2),
            "byte_offset": 8,
        }
        self.managed = Managed(**fields | changes)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.managed.device_type, 0

    def __dlpack__(self, **options: Any) -> object:
        assert options.get("stream") is None, "the host has no streams"
        return new_capsule(ctypes.addressof(self.managed), NAME, None)


def test_a_tensor_is_deleted_once_when_its_last_slice_goes() -> None:
    producer = Producer(minor=99)
    part = lockstep.from_dlpack(producer)[1:]
    assert (part.numpy().tolist(), producer.deletions) == ([3, 4, 5], [])
    del part
    assert producer.deletions == [ctypes.addressof(producer.managed)]


@pytest.mark.parametrize(
    ("changes", "total"),
    [
        ({"deleter": Deleter()}, 14),
        ({"device_type": 3}, 14),
        ({"ndim": 0, "shape": None}, 2),
        ({"data": None, "byte_offset": 0, "shape": (ctypes.c_int64 * 2)(2, 0)}, 0),
        ({"strides": (ctypes.c_int64 * 2)(-2, 0)}, 4),
    ],
)
def test_what_the_header_allows_is_read(changes: dict[str, Any], total: int) -> None:
    producer = Producer(**changes)
    assert lockstep.sum(producer) == total


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"major": 2}, BufferError, "version"),
        ({"lanes": 2}, TypeError, "R003"),
        ({"bits": 4}, TypeError, "R003"),
        ({"byte_offset": 1}, lockstep.InputError, "R007"),
        ({"data": None, "byte_offset": 0}, lockstep.InputError, "no memory of its own"),
        ({"shape": (ctypes.c_int64 * 2)(1 << 16, 1 << 16)}, lockstep.InputError, "4294967296"),
    ],
)
def test_a_refused_tensor_is_deleted_too(changes: dict[str, Any], error: type[Exception], words: str) -> None:
    producer = Producer(**changes)
    with pytest.raises(error, match=words):
        lockstep.from_dlpack(producer)
    assert len(producer.deletions) == 1


@pytest.mark.parametrize("flags", [READ_ONLY, COPIED])
def test_results_go_neither_to_read_only_memory_nor_to_a_copy(flags: int) -> None:
    producer = Producer(flags=flags)
    with pytest.raises(lockstep.InputError, match="Y003"):
        lockstep.sort(np.zeros(4, np.int32), out=producer)
    assert producer.array.tolist() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("copy", [False, True])
def test_a_loan_says_what_it_is_and_may_end_on_any_thread(copy: bool) -> None:
    buffer = lockstep.Device("cpu").upload([7, 8, 9], np.uint16)
    capsule, alive = buffer.__dlpack__(max_version=(2, 0), copy=copy), weakref.ref(buffer)
    lent = Managed.from_address(pointer_in(capsule, NAME))
    rename(capsule, USED_NAME)
    del buffer, capsule
    assert (lent.major, lent.flags, lent.device_type, lent.device_id) == (1, COPIED * copy, 1, 0)
    assert (lent.code, lent.bits, lent.lanes, lent.ndim, lent.shape[0], lent.strides[0]) == (
        1,
        16,
        1,
        1,
        3,
        1,
    )
    assert ctypes.string_at(lent.data + lent.byte_offset, 6) == b"\7\0\10\0\11\0"
    assert (alive() is None) == copy
    ender = threading.Thread(target=lent.deleter, args=[ctypes.addressof(lent)])
    ender.start()
    ender.join()
    assert alive() is None


def test_a_loan_may_end_after_python_has() -> None:
    script = f"""
import ctypes, runpy, lockstep
this = runpy.run_path({__file__!r})
capsule = lockstep.Device("cpu").zeros(3, "int32").__dlpack__(max_version=(1, 0))
address = this["pointer_in"](capsule, this["NAME"])
this["rename"](capsule, None)
deleter = this["Managed"].from_address(address).deleter
assert ctypes.CDLL(None)["__cxa_atexit"](deleter, ctypes.c_void_p(address), None) == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)
