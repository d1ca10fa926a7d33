"""What `Matcher` and `RuleMatcher` share: finding matches with their lines, in texts, folders and streams."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from . import _native
from ._errors import WRONG_TYPE, ArgumentTypeError, InputError
from ._state import Resident
from ._values import FilePath, brief, path_bytes

Text: TypeAlias = str | bytes | bytearray | memoryview
Globs: TypeAlias = str | Iterable[str]


class Match(NamedTuple):
    """A pattern's span, or a rule's secret.

    Offsets and columns count bytes, also in a `str`, which stands for its UTF-8. Lines and columns count
    from 1.
    """

    file: int  # Its position among the texts, or among the files that were read.
    path: str  # Empty for a text without one.
    name: str  # A rule's name, a pattern's key in a mapping, or else the pattern's text.
    number: int  # Of the pattern or rule.
    line: int
    column: int
    start: int
    end: int
    text: bytes  # All of a secret, and up to 512 bytes of a span.
    before: bytes  # The rest of its first and its last line, up to 256 bytes each.
    after: bytes
    match_start: int  # A rule's whole match. For a pattern, `start` and `end` again.
    match_end: int
    entropy: float  # Of a secret. For a pattern, 0.


class Matches(list[Match]):
    """The findings in some files. `unreadable` has the error of each path that could not be read in full."""

    def __init__(
        self,
        findings: Iterable[Match] = (),
        files: int = 0,
        skipped: int = 0,
        unreadable: dict[str, InputError] | None = None,
    ) -> None:
        super().__init__(findings)
        self.files = files
        self.skipped = skipped  # The files and folders that rules left out by their paths.
        self.unreadable = unreadable or {}


def bytes_of(text: object) -> bytes:
    if isinstance(text, str):
        return text.encode(errors="surrogateescape")
    if isinstance(text, bytes | bytearray | memoryview):
        return bytes(text)
    is_file = isinstance(text, os.PathLike | io.IOBase)
    fix = "pass a path to `find_in_files`, or write to a `stream`." if is_file else "pass `str` or `bytes`."
    raise ArgumentTypeError(WRONG_TYPE, f"{brief(text)} is no text", fix)


def _globs(globs: Globs) -> list[bytes]:
    return [bytes_of(glob) for glob in ([globs] if isinstance(globs, str) else globs)]


def _named(rows: Iterable[tuple[Any, ...]], names: Sequence[str]) -> list[Match]:
    return [Match(file, path, names[number], number, *rest) for file, path, number, *rest in rows]


class MatchStream:
    """A text that comes in parts. Each call gives the findings that have been settled since the last."""

    def __init__(self, native: _native.FindingStream, names: Sequence[str]) -> None:
        self._native = Resident(lambda: native)
        self._names = names

    def write(self, text: Text) -> list[Match]:
        """Adds to the current file. Parts are gathered into batches, so findings may come much later."""
        data = bytes_of(text)
        return _named(self._native.use(lambda stream: stream.write(data)), self._names)

    def flush(self) -> list[Match]:
        """Waits for the findings that no later byte can change."""
        return _named(self._native.use(lambda stream: stream.flush()), self._names)

    def end_file(self, next_path: FilePath = "") -> None:
        """Ends the current file, and starts the next."""
        path = path_bytes(next_path)
        self._native.use(lambda stream: stream.end_file(path))

    def finish(self) -> list[Match]:
        """Ends the current file and the stream, and gives the rest."""
        return _named(self._native.use(lambda stream: stream.finish()), self._names)


class Finder:
    """The methods that give findings, in the order of files, ends and numbers."""

    _names: tuple[str, ...]

    def _resident(self) -> Resident[Any]:
        raise NotImplementedError

    def _new_native(self) -> _native.Matcher | _native.RuleMatcher:
        raise NotImplementedError

    @property
    def names(self) -> tuple[str, ...]:
        """What findings call the patterns or rules, by their numbers."""
        return self._names

    def find(self, texts: Text | Iterable[Text], paths: Iterable[FilePath] | FilePath = ()) -> list[Match]:
        """Searches one text, or each of several in one pass. `paths` names them, for findings and rules."""
        is_list = isinstance(texts, Iterable) and not isinstance(texts, Text | io.IOBase)
        data = [bytes_of(text) for text in (texts if is_list else [texts])]
        names = path_list(paths) or [b""] * len(data)
        if len(names) != len(data):
            raise ArgumentTypeError(
                WRONG_TYPE, f"there are {len(data)} texts and {len(names)} paths", "give one path for each."
            )
        return _named(self._resident().use(lambda matcher: matcher.find(data, names)), self._names)

    def find_in_files(
        self,
        paths: Iterable[FilePath] | FilePath,
        *,
        include: Globs = (),
        exclude: Globs = (),
        raw: bool = False,
    ) -> Matches:
        """Searches files and folders as `lockstep scan` does. The globs choose among a folder's files.

        A path that cannot be read does not end the search: see `unreadable` of the result.
        """
        listed, included, excluded = path_list(paths), _globs(include), _globs(exclude)
        rows, files, skipped, failures = self._resident().use(
            lambda matcher: matcher.find_in_files(listed, included, excluded, bool(raw))
        )
        unreadable = {path: InputError(code, message, fix, path) for path, code, message, fix in failures}
        if skipped and not files:
            warnings.warn("no file was scanned, since the rules leave out every path", stacklevel=2)
        return Matches(_named(rows, self._names), files, skipped, unreadable)

    def stream(self, path: FilePath = "") -> MatchStream:
        """Starts a search of a text that comes in parts, of any length. Several may be open at once."""
        return MatchStream(self._new_native().stream(path_bytes(path)), self._names)


def path_list(paths: Iterable[FilePath] | FilePath) -> list[bytes]:
    return [path_bytes(path) for path in ([paths] if isinstance(paths, str | bytes | os.PathLike) else paths)]
