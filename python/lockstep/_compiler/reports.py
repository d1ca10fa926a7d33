"""Errors and findings of the generated kernels, told in terms of the user's Python."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._check import Finding, Site
from .._errors import BAD_NUMBER, Error, IntegerOverflowError
from .context import Message
from .dtypes import Shape
from .ir import Array, IndexSite
from .plan import Launch
from .positions import Position, located
from .printer import Listing, PrintedKernel
from .printing import rendered

_BAD_INDEX = re.compile(r"the index (-?\d+) is outside")
_MESSAGE = re.compile(r"#\d+.*?(?=, where |, in invocation |$)")
_INVOCATION = re.compile(r"invocation (\d+|\([\d, ]+\))")
_ELEMENT = re.compile(r"element (\d+) of `([^`]+)`")
_OVERFLOW_FIX = (
    "widen the NumPy value that it meets, as with `int(x)`. To wrap, write `np.int64(n).astype(dtype)`."
)
_NEGATIVE_FIX = "a computed index does not wrap around as in Python. For that, write `a[k % len(a)]`."
_FIXES = {
    "race": "let only one iteration write each element, or combine their values with `+=`, `min` or `max`.",
    "order": "remove any race, and let no result depend on which atomic comes first.",
}


class Failure(NamedTuple):
    """What is known of one launch that went wrong. `starts` has the first value of each loop variable."""

    listing: Listing
    messages: Sequence[Message]
    launch: Launch
    kernel: PrintedKernel
    starts: Sequence[int] = ()
    shape_of: Callable[[Array], Shape] = lambda array: array.shape

    def origin(self, line: int, column: int, wants_index: bool = False) -> Position | IndexSite:
        spans = self.listing.spans[line - 1] if 0 < line <= len(self.listing.spans) else []
        around = [span.origin for span in spans if span.start <= column < span.end]
        wanted = [origin for origin in around if isinstance(origin, IndexSite) == wants_index]
        return (wanted or around or [self.launch.at])[0]

    def position(self, line: int, column: int) -> Position:
        origin = self.origin(line, column)
        return origin.at if isinstance(origin, IndexSite) else origin

    def iteration(self, counts: Sequence[int]) -> str:
        values = zip(self.launch.axes, self.starts, counts, strict=False)
        return ", ".join(f"{axis.name} = {start + axis.step * count}" for axis, start, count in values)

    def _explained(self, message: str, line: int, column: int) -> tuple[Position, str]:
        at = self.position(line, column)
        counts = [int(count) for count in re.findall(r"= (\d+)", message.partition(", where ")[2])]
        where = f", where {self.iteration(counts)}" if counts else ""
        site = self.origin(line, column, wants_index=True)
        if (index := _BAD_INDEX.match(message)) and isinstance(site, IndexSite):
            shape = self.shape_of(site.subject) if isinstance(site.subject, Array) else site.subject
            name = f"`{site.name}`" if site.name else "an array"
            shown = site.literal or index[1]
            return (
                site.at,
                f"the index {shown} is outside axis {site.axis} of {name}, whose shape is {shape}{where}",
            )
        if numbered := _MESSAGE.search(message):
            return at, rendered(numbered[0], self.messages) + where
        return at, message

    def _is_overflow(self, message: str) -> bool:
        numbered = _MESSAGE.search(message)
        return numbered is not None and self.messages[int(re.findall(r"\d+", numbered[0])[0])].is_overflow

    def _fix(self, message: str, line: int, column: int) -> str | None:
        """Where the kernel language's own does not help."""
        index, site = _BAD_INDEX.match(message), self.origin(line, column, wants_index=True)
        if index and int(index[1]) < 0 and isinstance(site, IndexSite) and not site.literal:
            return _NEGATIVE_FIX
        return _OVERFLOW_FIX if self._is_overflow(message) else None

    def error(self, error: Error) -> Error:
        """One without a place, such as a device's, stays as it is."""
        if not error.line:
            return error
        at, message = self._explained(error.message, error.line, error.column)
        fix = self._fix(error.message, error.line, error.column) or error.fix
        if self._is_overflow(error.message):
            return located(IntegerOverflowError, BAD_NUMBER, at, message, fix)
        return located(type(error), error.code, at, message, fix)

    def finding(self, found: Finding) -> Finding:
        at, message = self._explained(found.message, found.site.line, found.site.column)
        other = found.other and self.position(found.other.line, found.other.column)
        if found.kind != "trap":
            message = _ELEMENT.sub(self._element, _INVOCATION.sub(self._invocation, message))
            message = message.replace("invocations", "iterations")
        message = at.with_calls(message)
        fix = self._fix(found.message, found.site.line, found.site.column) or _FIXES.get(
            found.kind, found.fix
        )
        if self.launch.workgroup and found.kind == "race":
            fix = f"within a workgroup, put `lk.barrier()` between them. Otherwise {fix}"
        report = at.excerpt(f"error {found.kind}", message) + (
            other.excerpt("note", "the other access") if other else ""
        )
        owner = self.kernel.names.get(found.array)
        return Finding(
            found.kind,
            message,
            fix,
            Site(at.file, at.line, at.column, found.site.invocation),
            Site(other.file, other.line, other.column, found.other.invocation)
            if other and found.other
            else None,
            owner.name if owner else found.array,
            found.index,
            found.count,
            f"{report}Fix: {fix}",
        )

    def _invocation(self, match: re.Match[str]) -> str:
        position = [*map(int, re.findall(r"\d+", match[1])), 0, 0][: len(self.launch.axes)]
        return f"the iteration {self.iteration(position[::-1])}"

    def _element(self, match: re.Match[str]) -> str:
        array = self.kernel.names.get(match[2])
        if not isinstance(array, Array):
            return match[0]
        if array.dtype.names:
            return f"word {match[1]} of `{array.name}`"
        index = np.unravel_index(int(match[1]), self.shape_of(array))
        return f"`{array.name}[{', '.join(map(str, index))}]`"
