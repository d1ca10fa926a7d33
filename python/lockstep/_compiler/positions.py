"""Places in the user's Python, and the errors that point to them."""

from typing import NamedTuple, TypeVar

from .._errors import Error, InputError

# tools/error_docs.py lists these. A code never changes its meaning.
UNSUPPORTED = "Y028"  # Python that a kernel cannot hold
TYPE_CONFLICT = "Y029"  # A variable of two types, or an operation on types or shapes that do not suit it
STALE_ALIAS = "Y030"  # A row or a small array that is used after it may have changed under another name
RACE = "Y023"  # A parallel loop whose iterations may depend on each other
NO_SOURCE = "Y024"  # A function whose source cannot be read, or a kernel that has not been compiled yet
UNASSIGNED = "Y025"  # A name that may have no value
TOO_LARGE = "Y026"  # A function, a small array, an axis or a loop that is past a limit of Python kernels

AnyError = TypeVar("AnyError", bound=Error)


class Position(NamedTuple):
    """`column` counts bytes from 1. `calls` describes the calls that were inlined here, innermost first."""

    file: str
    line: int
    column: int
    text: str
    calls: tuple[str, ...] = ()

    def excerpt(self, label: str, message: str) -> str:
        """In the form of the C++ library's diagnostics."""
        line = "".join(c if c.isprintable() else " " for c in self.text.rstrip())
        indent = len(self.text.encode()[: self.column - 1].decode(errors="ignore"))
        number = f"{self.line:>5}"
        return (
            f"{self.file}:{self.line}:{self.column}: {label}: {message}\n"
            f"{number} | {line}\n{' ' * len(number)} | {' ' * indent}^\n"
        )

    def with_calls(self, message: str) -> str:
        return f"{message} (in {', inlined at '.join(self.calls)})" if self.calls else message


def located(
    kind: type[AnyError],
    code: str,
    at: Position,
    message: str,
    fix: str,
    note: tuple[Position, str] | None = None,
) -> AnyError:
    message = at.with_calls(message)
    report = at.excerpt(f"error {code}", message)
    if note:
        report += note[0].excerpt("note", note[0].with_calls(note[1]))
    return kind(code, message, fix, at.file, at.line, at.column, f"{report}Fix: {fix}")


def refusal(
    code: str, at: Position, message: str, fix: str, note: tuple[Position, str] | None = None
) -> InputError:
    return located(InputError, code, at, message, fix, note)
