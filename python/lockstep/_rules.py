"""Named rules, which report a part of each match and filter what they find."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, Self

from . import _native
from ._device import Device, DeviceLike, Place, as_device
from ._errors import BAD_OPTION, WRONG_TYPE, ArgumentTypeError, InputError
from ._findings import Finder, bytes_of
from ._state import Resident, Stored
from ._values import FilePath, brief, choice, path_bytes

_TARGETS = ["secret", "match", "line"]


class Allowlist(NamedTuple):
    """Says which matches are not reported: those that any of its lists hits, or with `needs_all`, all."""

    regexes: Sequence[str] = ()
    target: Literal["secret", "match", "line"] = "secret"
    paths: Sequence[str] = ()
    stop_words: Sequence[str] = ()
    needs_all: bool = False


class Rule(NamedTuple):
    """A named expression with Go's meaning. docs/rules.md describes the fields."""

    name: str
    pattern: str = ""
    group: int | None = None
    keywords: Sequence[str] = ()
    entropy: float = 0.0
    path: str = ""
    allowlists: Sequence[Allowlist] = ()
    generic: bool = False
    description: str = ""
    tags: Sequence[str] = ()


def _texts(texts: Iterable[str]) -> list[bytes]:
    return [bytes_of(text) for text in ([texts] if isinstance(texts, str | bytes) else texts)]


def _each(items: Any, kind: type) -> list[Any]:
    listed = list(items) if isinstance(items, Iterable) and not isinstance(items, kind | str) else [items]
    for item in listed:
        if not isinstance(item, kind):
            fix = f"pass `lockstep.{kind.__name__}` objects, or read a file with `RuleMatcher.from_file`."
            raise ArgumentTypeError(WRONG_TYPE, f"{brief(item)} is no `{kind.__name__}`", fix)
    return listed


def _allowlist_rows(allowlists: Iterable[Allowlist]) -> list[tuple[Any, ...]]:
    return [
        (_texts(regexes), choice(target, "target", _TARGETS), _texts(paths), _texts(words), bool(needs_all))
        for regexes, target, paths, words, needs_all in _each(allowlists, Allowlist)
    ]


def _rule_row(rule: Rule) -> tuple[Any, ...]:
    if rule.group is not None and not (isinstance(rule.group, int) and 0 <= rule.group < 2**32):
        raise InputError(
            BAD_OPTION, f"{brief(rule.group)} is no group", "give its number, or 0 for the match."
        )
    return (
        *(
            bytes_of(rule.name),
            bytes_of(rule.pattern),
            rule.group,
            _texts(rule.keywords),
            float(rule.entropy),
        ),
        *(bytes_of(rule.path), _allowlist_rows(rule.allowlists), bool(rule.generic)),
        *(bytes_of(rule.description), _texts(rule.tags)),
    )


def _allowlists(rows: Iterable[tuple[Any, ...]]) -> tuple[Allowlist, ...]:
    return tuple(Allowlist(row[0], _TARGETS[row[1]], *row[2:]) for row in rows)


def _rules(rows: Iterable[tuple[Any, ...]]) -> tuple[Rule, ...]:
    return tuple(Rule(*row)._replace(allowlists=_allowlists(row[6])) for row in rows)


class RuleMatcher(Finder, Stored):
    """Rules that are compiled once, and numbered from 0.

    `allowlists` hold for every rule. No match is reported on a line that holds `allow_mark`.
    """

    def __init__(
        self,
        rules: Iterable[Rule] | Rule,
        *,
        allowlists: Iterable[Allowlist] = (),
        allow_mark: str = "",
        device: DeviceLike = "auto",
    ) -> None:
        self._compile(rules, allowlists, allow_mark, (), as_device(device)._place)

    @classmethod
    def from_file(cls, path: FilePath, *, device: DeviceLike = "auto") -> Self:
        """Reads a configuration of gitleaks, as `lockstep scan --rules` does."""
        compiled = _native.RuleSet.read(path_bytes(path))
        for notice in compiled.notices():
            warnings.warn(notice, stacklevel=2)
        matcher = cls.__new__(cls)
        matcher._adopt(compiled, as_device(device)._place)
        return matcher

    @property
    def rules(self) -> tuple[Rule, ...]:
        """By their numbers."""
        return self._rules

    @property
    def allowlists(self) -> tuple[Allowlist, ...]:
        """Those that hold for every rule."""
        return _allowlists(self._compiled.given()[1])

    @property
    def device(self) -> Device:
        """Where scans run."""
        return Device(*self._place)

    def __repr__(self) -> str:
        return f"<lockstep.RuleMatcher of {len(self._rules)} rules on {self._place[0]}>"

    def _compile(
        self, rules: Any, allowlists: Iterable[Allowlist], mark: str, files: Iterable[str], place: Place
    ) -> None:
        rows = [_rule_row(rule) for rule in _each(rules, Rule)]
        self._adopt(
            _native.RuleSet.compile(rows, _allowlist_rows(allowlists), bytes_of(mark), _texts(files)), place
        )

    def _adopt(self, compiled: _native.RuleSet, place: Place) -> None:
        self._compiled = compiled
        self._place = place
        self._rules = _rules(compiled.given()[0])
        self._names = tuple(rule.name for rule in self._rules)
        self._native = Resident(partial(_place_rules, compiled, place))

    def _resident(self) -> Resident[Any]:
        return self._native

    def _new_native(self) -> _native.RuleMatcher:
        return _place_rules(self._compiled, self._place)

    def _saved(self) -> dict[str, Any]:
        rules, allowlists, mark, files = self._compiled.given()
        return {"rules": rules, "allowlists": allowlists, "mark": mark, "files": files, "device": self._place}

    def _restore(self, saved: dict[str, Any]) -> None:
        allowlists = _allowlists(saved["allowlists"])
        self._compile(_rules(saved["rules"]), allowlists, saved["mark"], saved["files"], saved["device"])


def _place_rules(compiled: _native.RuleSet, place: Place) -> _native.RuleMatcher:
    return _native.RuleMatcher.place(Device(*place)._fixed()._native, compiled)
