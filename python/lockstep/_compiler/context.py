"""The state of one translation: where it writes, and what it has seen in the loops around that place."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from . import ir
from .dtypes import (
    Shape,
    Type,
)
from .ir import Array, Block, Variable
from .items import Box, Change, Edge, Row, Step, Value
from .polynomials import Unknown
from .positions import TOO_LARGE, Position, refusal

MOST_STATEMENTS = 200_000
"""This counts those of the attempts that a loop drops too."""


class Access(NamedTuple):
    """`kind` is `read`, `write`, `update`, `atomic`, `append`, or the operation of an accumulation."""

    array: Array | Box
    steps: tuple[Step, ...]
    kind: str
    at: Position
    statement: ir.Statement | None = None


@dataclass(eq=False)
class Attempt:
    """One translation of a loop's body. It is dropped if it assumed something that the body then changes."""

    born: int


class Retry(Exception):
    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt


@dataclass(eq=False)
class ParallelLoop(Attempt):
    at: Position
    is_independent: bool
    workgroup: Shape | None
    accumulated: set[Array]
    indices: list[Value] = field(default_factory=list)
    accesses: list[Access] = field(default_factory=list)
    counters: list[Variable] = field(default_factory=list)


class Message(NamedTuple):
    """What a `print` or an `assert` shows: text, and the type, conversion and format of each value."""

    pieces: tuple[str | tuple[Type, str, str], ...]
    is_overflow: bool = False


class Context:
    def __init__(self, at: Position) -> None:
        self.at = at
        self.block: Block = []
        self.time = 0
        # The times of the code that has been written, but cannot run before this point.
        self.elsewhere: tuple[tuple[int, float], ...] = ()
        self.attempts: list[Attempt] = []
        self.parallel: ParallelLoop | None = None
        self.uses: list[tuple[Box | Row, Position]] = []
        self.changes: dict[Array, list[Change]] = {}
        self.barriers: list[Change] = []
        self.messages: list[Message] = []
        self.takes_any_length = (
            False  # A bundle cannot be compiled again for longer arrays than its examples.
        )
        self._unknowns: dict[object, Unknown] = {}
        self._statements = 0

    def refuse(self, code: str, message: str, fix: str, note: tuple[Position, str] | None = None) -> NoReturn:
        raise refusal(code, self.at, message, fix, note)

    def tick(self) -> int:
        self.time += 1
        return self.time

    def count_work(self, amount: int = 1) -> None:
        self._statements += amount
        if self._statements > MOST_STATEMENTS:
            self.refuse(
                TOO_LARGE,
                "the kernel is too long once its helpers are inlined and its loops over tuples unrolled",
                "write the repeated parts as loops over `range`, or split the kernel.",
            )

    def emit(self, statement: ir.Statement) -> None:
        self.count_work()
        self.block.append(statement)

    def reserve(self) -> Block:
        """Room for statements at this point, to be filled later."""
        block: Block = []
        self.emit(ir.Group(self.at, blocks=[block]))
        return block

    @contextmanager
    def writing(self, block: Block) -> Iterator[Block]:
        outer, self.block = self.block, block
        try:
            yield block
        finally:
            self.block = outer

    @contextmanager
    def back_at(self, edge: Edge) -> Iterator[None]:
        """Writes at a point that the translation has passed, where later changes have not happened."""
        outer, self.elsewhere = self.elsewhere, (*edge.elsewhere, (edge.time, math.inf))
        at, self.at = self.at, edge.at
        try:
            with self.writing(edge.block):
                yield
        finally:
            self.elsewhere, self.at = outer, at

    def retry_loops_since(self, born: int, used: float = math.inf) -> None:
        """Starts again the outermost loop that began after `born`, if it began before `used`."""
        for attempt in self.attempts:
            if born < attempt.born < used:
                raise Retry(attempt)
