"""Datalog in Soufflé's language."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from . import _native
from ._call import device_for
from ._datalog_facts import (
    SYMBOL,
    UNSIGNED,
    Column,
    as_buffer,
    encoded,
    native_columns,
    resident_rows,
    word_dtype,
)
from ._device import Buffer, Device, DeviceLike, as_device
from ._errors import BAD_PICKLE, WRONG_TYPE, ArgumentTypeError
from ._state import Resident
from ._values import FilePath, HostArray, brief, path_bytes, whole

R = TypeVar("R")


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise ArgumentTypeError(WRONG_TYPE, f"{brief(value)} is no {what}", "pass a `str`.")
    return value


class RuleProfile(NamedTuple):
    """The time of one rule, the tuples that it was the first to derive, and the matches of its joins."""

    file: str
    line: int
    relation: str
    seconds: float
    tuples: int
    matches: int


class Datalog:
    """A checked Datalog program, which `datalog` makes. Call it with facts, as often as you like."""

    def __init__(self, rules: _native.DatalogRules, bits: int, device: Device) -> None:
        self._rules = rules
        self._bits = bits
        self._device = device
        self._engines: dict[Device, Resident[_native.DatalogEngine]] = {}

    @property
    def relations(self) -> dict[str, tuple[str, ...]]:
        """The names of each relation's columns."""
        return {name: tuple(column.name for column in self._columns(name)) for name in self._rules.names()}

    def __call__(self, facts: Mapping[str, Any] | FilePath | None = None, /, **named: Any) -> "DatalogModel":
        """Derives the outputs from the facts of some relations, given by name.

        Each takes a list of tuples, an array or tensor with a row for each tuple, a DataFrame or a dict of
        columns. `facts` has more of those, or is a folder with the files of the program's `.input`s.
        """
        given = _native.DatalogFacts(self._rules)
        if facts is not None and not isinstance(facts, Mapping):
            for warning in given.read(path_bytes(facts)):
                warnings.warn(warning, stacklevel=2)
        tables = [*(facts.items() if isinstance(facts, Mapping) else ()), *named.items()]
        device = device_for(self._device, (table for _, table in tables))._fixed()
        for name, table in tables:
            self._add(given, name, as_buffer(table, device), device)
        engine = self._engines.setdefault(device, Resident(partial(_native.DatalogEngine, device._native)))
        model = engine.use(lambda native: native.run(given))
        for warning in model.warnings():
            warnings.warn(warning, stacklevel=2)
        return DatalogModel(self, model, engine, device)

    def _columns(self, relation: str) -> list[Column]:
        return [Column(*column) for column in self._rules.columns(_text(relation, "name of a relation"))]

    def _add(self, facts: _native.DatalogFacts, relation: str, table: Any, device: Device) -> None:
        columns = self._columns(relation)
        rows = resident_rows(table, columns, self._bits, device)
        if rows is not None:
            facts.add_rows(relation, rows._memory)
        elif columns:
            facts.add_columns(relation, native_columns(table, columns, relation, device))
        elif table:
            facts.add_columns(relation, [])

    def __reduce__(self) -> NoReturn:
        raise ArgumentTypeError(BAD_PICKLE, "a Datalog program has no pickle", "pickle its source.")

    def __repr__(self) -> str:
        return f"<lockstep.Datalog of {len(self._rules.names())} relations on {self._device.name}>"


class DatalogModel:
    """The relations that a program has derived. They stay on its device, and come out in ascending order.

    A relation that no output needs is computed when it is first asked for.
    """

    def __init__(
        self,
        program: Datalog,
        native: _native.DatalogModel,
        engine: Resident[_native.DatalogEngine],
        device: Device,
    ) -> None:
        self._program = program
        self._native = native
        self._engine = engine
        self._device = device

    def _use(self, work: Callable[..., R], *arguments: object) -> R:
        return self._engine.use(lambda _: work(*arguments))

    def __iter__(self) -> Iterator[str]:
        """The names of the relations."""
        return iter(self._program.relations)

    def size(self, relation: str) -> int:
        """The number of its tuples."""
        return self._use(self._native.size, _text(relation, "name of a relation"))

    def buffer(self, relation: str) -> Buffer:
        """Its rows on the device: unsigned words, unless all columns have one numeric type."""
        kinds = [column.kind for column in self._program._columns(relation)]
        dtype = word_dtype(kinds[0] if len(set(kinds)) == 1 else UNSIGNED, self._program._bits)
        shape = (self.size(relation), len(kinds))
        if 0 in shape:
            return self._device.zeros(0, dtype).reshape(shape)
        return Buffer(self._use(self._native.rows, relation), self._device).view(dtype).reshape(shape)

    def columns(self, relation: str) -> dict[str, HostArray]:
        """An array for each column. Symbols and records are `str`s."""
        words = self.buffer(relation).numpy()
        arrays = {}
        for index, (name, kind) in enumerate(self._program._columns(relation)):
            arrays[name] = np.ascontiguousarray(words[:, index]).view(word_dtype(kind, self._program._bits))
            if kind >= SYMBOL:
                distinct, places = np.unique(arrays[name], return_inverse=True)
                texts = self._use(self._native.texts, relation, index, distinct.astype(np.uint64))
                arrays[name] = np.array(texts, object)[places]
        return arrays

    def __getitem__(self, relation: str) -> HostArray:
        """An array with a row for each tuple. Unless all columns have one numeric type, it holds objects."""
        kinds = {column.kind for column in self._program._columns(relation)}
        if len(kinds) <= 1 and all(kind < SYMBOL for kind in kinds):
            return self.buffer(relation).numpy()
        return np.stack([column.astype(object) for column in self.columns(relation).values()], axis=1)

    def frame(self, relation: str) -> Any:
        """A DataFrame of pandas. Polars and Arrow take what `columns` gives."""
        import pandas

        return pandas.DataFrame(self.columns(relation))

    def explain(self, fact: str) -> str:
        """A proof of least height for a tuple such as `path(1, 5)`, as an indented tree."""
        return self._use(self._native.explain, encoded(_text(fact, "tuple, such as 'path(1, 5)'")))

    def profile(self) -> list[RuleProfile]:
        """A line for each rule that has run."""
        return [RuleProfile(*line) for line in self._use(self._native.profile)]

    def write(self, folder: FilePath) -> list[str]:
        """Writes the files of the program's `.output`s, and gives their paths."""
        os.makedirs(path_bytes(folder), exist_ok=True)
        known = set(self._native.warnings())
        paths = self._use(self._native.write, path_bytes(folder))
        for warning in self._native.warnings():
            if warning not in known:
                warnings.warn(warning, stacklevel=2)
        return paths

    def __reduce__(self) -> NoReturn:
        raise ArgumentTypeError(BAD_PICKLE, "a model stays on its device", "pickle what `columns` gives.")

    def __repr__(self) -> str:
        return f"<lockstep.DatalogModel on {self._device.name}>"


def datalog(
    source: str | os.PathLike[str],
    *,
    device: DeviceLike = "auto",
    bits: int = 32,
    include_folders: Iterable[FilePath] = (),
    macros: Mapping[str, object] | None = None,
) -> Datalog:
    """Checks a program in Soufflé's language, given as text or as a path. Its values have 32 or 64 `bits`."""
    is_path = isinstance(source, os.PathLike) or (
        _text(source, "program").endswith(".dl") and "\n" not in source
    )
    if not isinstance(macros, Mapping | None):
        raise ArgumentTypeError(
            WRONG_TYPE, f"`macros` is {brief(macros)}", "pass a dict, such as `{'K': 3}`."
        )
    folders = [include_folders] if isinstance(include_folders, str | os.PathLike) else include_folders
    rules = _native.DatalogRules.parse(
        None if is_path else encoded(str(source)),
        path_bytes(source) if is_path else b"",
        [path_bytes(folder) for folder in folders],
        [encoded(f"{name}={value}") for name, value in (macros or {}).items()],
        whole(bits, "bits", most=64),
    )
    return Datalog(rules, bits, as_device(device))
