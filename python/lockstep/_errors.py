"""Lockstep's exceptions, and the codes that the Python layer raises itself."""

from typing import Any

# tools/error_docs.py lists these. A code never changes its meaning.
BAD_OPTION = "Y001"  # An option with a value that it does not take
BAD_NUMBER = "Y002"  # A Python number that the element type cannot hold
UNWRITABLE = "Y003"  # Storage for a result that cannot be written
BAD_PICKLE = "Y004"  # A pickle of another version, or an object that has no pickle
BAD_MERGE = "Y005"  # Partial results that do not belong together
NO_ELEMENTS = "Y006"  # A least or greatest element, or its position, where there is none
REENTERED = "Y007"  # A call from a signal handler, on an object that the interrupted call is using
PAST_THE_END = "Y008"  # An index past the end of an array or a set
NOT_RECORDED = "Y009"  # A recording that is used before it is complete or has run, or that is opened twice
UNSAVED_ID = "Y040"  # An id of a node or a label that a saved graph cannot hold
ONLY_COMPILED = "Y027"  # A function for workgroups or subgroups, called under CPython

# These are the C++ library's.
MISSING_ARGUMENT = "R001"
SURPLUS_ARGUMENT = "R002"
WRONG_TYPE = "R003"
WRONG_LENGTH = "R004"
WRONG_DEVICE = "R005"
BOUND_TWICE = "R006"
BAD_SLICE = "R007"
WRONG_SHAPE = "R014"
NEEDS_THE_HOST = "R015"
MALFORMED_GRAPH = "G001"
NO_SUCH_NODE = "G003"
NO_SUCH_LABEL = "G004"
HAS_CYCLE = "G006"
BAD_WEIGHT = "G007"
BAD_SEGMENTS = "L003"


class Error(Exception):
    """Something that the caller can put right. `str()` gives the whole report, which ends with the fix.

    `code` is stable, and listed in docs/errors.md. `line` and `column` count from 1, and are 0 if unknown.
    """

    def __init__(
        self,
        code: str,
        message: str,
        fix: str,
        file: str = "",
        line: int = 0,
        column: int = 0,
        report: str = "",
    ) -> None:
        super().__init__(report or f"error {code}: {message}\nFix: {fix}")
        self.code = code
        self.message = message
        self.fix = fix
        self.file = file
        self.line = line
        self.column = column

    def __reduce__(self) -> tuple[Any, ...]:
        fields = (self.code, self.message, self.fix, self.file, self.line, self.column, str(self))
        return type(self), fields, vars(self)


class InputError(Error, ValueError):
    """A bad program, file, pattern or value."""


class ArgumentTypeError(InputError, TypeError):
    """An argument that is missing, surplus or of the wrong type."""


class OutOfMemoryError(Error, MemoryError):
    """More memory than the host or the device has free."""


class TrapError(Error):
    """A launch that reached a `trap`, or that failed a check."""


class BadIndexError(TrapError, IndexError):
    """An index outside its array, in a kernel that checks its indices."""


class FailedAssertionError(TrapError, AssertionError):
    """An `assert` in a kernel whose condition is false."""


class IntegerOverflowError(TrapError, OverflowError):
    """A Python integer in a kernel that does not fit the NumPy type that it takes."""


class DeviceError(Error):
    """A device that is missing, has failed, or refuses the work."""


_CLASS_OF_KIND: dict[int, type[Error]] = {1: TrapError, 2: InputError, 3: DeviceError}
_CLASS_OF_CODE: dict[str, type[Error]] = {
    **dict.fromkeys([MISSING_ARGUMENT, SURPLUS_ARGUMENT, WRONG_TYPE], ArgumentTypeError),
    **dict.fromkeys(["S005", "D003", "A013"], OutOfMemoryError),
    "A014": InputError,
    "T003": BadIndexError,
    "T004": FailedAssertionError,
}


def from_native(
    code: str, kind: int, message: str, fix: str, file: str, line: int, column: int, report: str
) -> Error:
    """The exception for a C++ `lockstep::Error`."""
    return _CLASS_OF_CODE.get(code, _CLASS_OF_KIND[kind])(code, message, fix, file, line, column, report)
