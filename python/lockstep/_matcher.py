"""Searching bytes for many literals and regular expressions at once."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from . import _native
from ._call import Call, Values, device_for
from ._device import Buffer, Device, DeviceLike, Place, as_device
from ._errors import WRONG_TYPE, ArgumentTypeError
from ._findings import Finder, path_list
from ._state import Resident, Stored
from ._values import U8, DType, FilePath, HostArray, brief, choice, path_bytes

ScanMode: TypeAlias = Literal["spans", "ends", "occurrences", "counts"]

_FILE_AND_PATTERN = [("file", np.uint64), ("pattern", np.uint32)]
_RECORDS: dict[str, DType] = {
    "spans": np.dtype([*_FILE_AND_PATTERN, ("start", np.uint64), ("end", np.uint64)]),
    "ends": np.dtype([*_FILE_AND_PATTERN, ("end", np.uint64)]),
    "occurrences": np.dtype(_FILE_AND_PATTERN),
    "counts": np.dtype(np.uint64),
}


class Pattern(NamedTuple):
    """A regular expression or a literal with flags of its own. Text stands for its UTF-8 bytes."""

    text: str | bytes
    literal: bool = False
    ignore_case: bool = False


def _compile(patterns: Sequence[Pattern], *, is_old_dialect: bool = False) -> _native.PatternSet:
    rows = []
    for text, literal, ignore_case in patterns:
        if not isinstance(text, str | bytes):
            raise ArgumentTypeError(WRONG_TYPE, f"{brief(text)} is no pattern", "pass `str` or `bytes`.")
        encoded = text.encode(errors="surrogateescape") if isinstance(text, str) else bytes(text)
        rows.append((encoded, bool(literal), bool(ignore_case)))
    return _native.PatternSet.compile(rows, is_old_dialect)


def _patterns_of(compiled: _native.PatternSet) -> tuple[Pattern, ...]:
    return tuple(Pattern(*row) for row in compiled.patterns())


class Matcher(Finder, Stored):
    """Patterns that are compiled once, and numbered from 0.

    `literal` and `ignore_case` hold for the plain ones. A mapping gives its values, in order, and its keys
    name them.

    A scan gives a structured array, sorted by file, end and pattern. Offsets count bytes, and `end` is after
    the last.

    The mode "spans" has file, pattern, start and end, for each pattern's leftmost match and so on from
    there. That match is the longest, unless the pattern has a lazy repetition. "ends" has file, pattern and
    end, for each offset at which a pattern can end. "occurrences" has file and pattern.
    "counts" is a plain array with each pattern's number of ends.

    Scans from several threads take turns.
    """

    _PICKLE_VERSION: ClassVar[int] = 3

    _patterns: tuple[Pattern, ...]
    _compiled: _native.PatternSet
    _place: Place
    _residents: dict[Device, Resident[_native.Matcher]]

    def __init__(
        self,
        patterns: Mapping[Any, str | bytes | Pattern] | Iterable[str | bytes | Pattern] | str | bytes,
        *,
        literal: bool = False,
        ignore_case: bool = False,
        device: DeviceLike = "auto",
    ) -> None:
        # The lines of an open file would keep their line ends, and miss their matches.
        if not isinstance(patterns, Iterable) or isinstance(patterns, io.IOBase):
            raise ArgumentTypeError(
                WRONG_TYPE,
                f"{brief(patterns)} is no list of patterns",
                "for a file, use `Matcher.from_file`.",
            )
        names: list[str] = []
        if isinstance(patterns, Mapping):
            names = [str(key) for key in patterns]
            patterns = patterns.values()
        listed = [patterns] if isinstance(patterns, str | bytes | Pattern) else patterns
        flagged = tuple(
            one if isinstance(one, Pattern) else Pattern(one, literal, ignore_case) for one in listed
        )
        self._adopt(flagged, _compile(flagged), as_device(device)._place, names)

    @classmethod
    def from_file(
        cls, path: FilePath, *, literal: bool = False, ignore_case: bool = False, device: DeviceLike = "auto"
    ) -> Self:
        """Reads one pattern from each line that is not blank."""
        compiled = _native.PatternSet.compile_file(path_bytes(path), bool(literal), bool(ignore_case))
        matcher = cls.__new__(cls)
        matcher._adopt(_patterns_of(compiled), compiled, as_device(device)._place)
        return matcher

    @classmethod
    def load(cls, path: FilePath, *, device: DeviceLike = "auto") -> Self:
        """Reads what `save` or `lockstep scan --save` wrote."""
        compiled = _native.PatternSet.load(path_bytes(path))
        matcher = cls.__new__(cls)
        matcher._adopt(_patterns_of(compiled), compiled, as_device(device)._place)
        return matcher

    def save(self, path: FilePath) -> None:
        """Writes the compiled patterns, with their text, for `load` or `lockstep scan --load`.

        It replaces no file but a saved matcher, and is as private as the file that the patterns came from.
        """
        self._compiled.save(path_bytes(path))

    @property
    def patterns(self) -> tuple[Pattern, ...]:
        """By their numbers."""
        return self._patterns

    @property
    def device(self) -> Device:
        """Where scans run. For `auto` that is where the data is."""
        return Device(*self._place)

    def to(self, device: DeviceLike) -> Self:
        """The same patterns on another device."""
        matcher = type(self).__new__(type(self))
        matcher._adopt(self._patterns, self._compiled, as_device(device)._place, self._names)
        matcher._residents = self._residents
        return matcher

    def scan(self, data: Values, mode: ScanMode = "spans") -> HostArray:
        """Scans bytes, or an array, tensor or buffer of uint8, as file 0."""
        number = choice(mode, "mode", list(_RECORDS))
        if isinstance(data, os.PathLike | io.IOBase):
            raise ArgumentTypeError(
                WRONG_TYPE, "`scan` takes bytes, and is given a file", "pass its path to `scan_files`."
            )
        call = Call(device_for(self.device, [data])._fixed())
        elements = call.read(data, "`data`", U8)
        text = elements._memory if isinstance(elements, Buffer) else elements
        return self._on(call.device).use(lambda matcher: matcher.scan(text, number)).view(_RECORDS[mode])

    def scan_files(
        self, paths: Iterable[FilePath] | FilePath, mode: ScanMode = "spans", *, raw: bool = False
    ) -> HostArray:
        """Scans files of any length, which are read in pieces. `file` is the position among the paths.

        A byte order mark says how a file is decoded, unless `raw` is set. In UTF-16 and UTF-32, offsets count
        the bytes of the text as UTF-8.
        """
        number = choice(mode, "mode", list(_RECORDS))
        files = path_list(paths)
        found = self._resident().use(lambda matcher: matcher.scan_files(files, number, bool(raw)))
        return found.view(_RECORDS[mode])

    def __repr__(self) -> str:
        return f"<lockstep.Matcher of {len(self._patterns)} patterns on {self._place[0]}>"

    def _adopt(
        self,
        patterns: tuple[Pattern, ...],
        compiled: _native.PatternSet,
        place: Place,
        names: Sequence[str] = (),
    ) -> None:
        self._names = tuple(names or (os.fsdecode(pattern.text) for pattern in patterns))
        self._patterns = patterns
        self._compiled = compiled
        self._place = place
        self._residents = {}

    def _on(self, device: Device) -> Resident[_native.Matcher]:
        if device not in self._residents:
            self._residents.setdefault(
                device, Resident(partial(_native.Matcher.place, device._native, self._compiled))
            )
        return self._residents[device]

    def _resident(self) -> Resident[_native.Matcher]:
        return self._on(self.device._fixed())

    def _new_native(self) -> _native.Matcher:
        return _native.Matcher.place(self.device._fixed()._native, self._compiled)

    def _saved(self) -> dict[str, Any]:
        return {"patterns": list(map(tuple, self._patterns)), "names": self._names, "device": self._place}

    def _restore(self, saved: dict[str, Any]) -> None:
        patterns = tuple(Pattern(*row) for row in saved["patterns"])
        self._adopt(patterns, _compile(patterns), saved["device"], saved["names"])

    def __setstate__(self, state: tuple[int, dict[str, Any]]) -> None:
        version, saved = state
        if version == 1:
            # Its patterns are in an older dialect, and are rewritten to say what they meant.
            compiled = _compile([Pattern(*row) for row in saved["patterns"]], is_old_dialect=True)
            self._adopt(_patterns_of(compiled), compiled, saved["device"])
        elif version == 2:
            self._restore({**saved, "names": ()})
        else:
            super().__setstate__(state)
