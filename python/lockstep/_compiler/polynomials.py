"""Integers as polynomials of unknowns, for proofs about indices and for what the host computes."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from .dtypes import Bounds

if TYPE_CHECKING:
    from .ir import Array, Variable

_serials = itertools.count()


class Extent(NamedTuple):
    array: Array
    axis: int


class Operation(NamedTuple):
    """`form` is a Python expression with a `{}` for each operand."""

    form: str
    operands: tuple[Polynomial, ...]


@dataclass(eq=False, slots=True)
class Unknown:
    """An integer that is no sum or product of others.

    It `is_varying` if it may differ between the iterations of the parallel loop. A loop's counter has the
    `span` of its least and greatest value.
    """

    origin: Variable | Extent | Operation
    bounds: Bounds
    is_varying: bool = False
    span: tuple[Polynomial, Polynomial] | None = None
    serial: int = field(default_factory=_serials.__next__)


Monomial: TypeAlias = tuple[Unknown, ...]


def product_bounds(a: Bounds, b: Bounds) -> Bounds:
    corners = (a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1])
    return min(corners), max(corners)


class Polynomial:
    __slots__ = ("terms",)

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = {monomial: factor for monomial, factor in terms.items() if factor}

    @staticmethod
    def of(value: int | Unknown) -> Polynomial:
        return Polynomial({(value,): 1} if isinstance(value, Unknown) else {(): value})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __neg__(self) -> Polynomial:
        return Polynomial({monomial: -factor for monomial, factor in self.terms.items()})

    def __add__(self, other: Polynomial) -> Polynomial:
        terms = dict(self.terms)
        for monomial, factor in other.terms.items():
            terms[monomial] = terms.get(monomial, 0) + factor
        return Polynomial(terms)

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial) -> Polynomial:
        terms: dict[Monomial, int] = {}
        for (left, a), (right, b) in itertools.product(self.terms.items(), other.terms.items()):
            monomial = tuple(sorted(left + right, key=lambda unknown: unknown.serial))
            terms[monomial] = terms.get(monomial, 0) + a * b
        return Polynomial(terms)

    @property
    def constant(self) -> int | None:
        return None if any(self.terms) else self.terms.get((), 0)

    @property
    def unknowns(self) -> set[Unknown]:
        return {unknown for monomial in self.terms for unknown in monomial}

    @property
    def lone_unknown(self) -> Unknown | None:
        if len(self.terms) != 1:
            return None
        ((monomial, factor),) = self.terms.items()
        return monomial[0] if factor == 1 and len(monomial) == 1 else None

    @property
    def is_small(self) -> bool:
        """Larger ones are not tracked. That bounds the work, and no index can wrap onto another."""
        return len(self.terms) <= 16 and all(
            len(monomial) <= 4 and abs(factor) < 2**31 for monomial, factor in self.terms.items()
        )

    def bounds(self) -> Bounds:
        least = most = 0
        for monomial, factor in self.terms.items():
            term = (factor, factor)
            for unknown in monomial:
                term = product_bounds(term, unknown.bounds)
            least, most = least + term[0], most + term[1]
        return least, most

    def split(self, unknown: Unknown) -> tuple[Polynomial, Polynomial] | None:
        """`a` and `b` such that this is `a * unknown + b`, if it is linear in that unknown."""
        slope: dict[Monomial, int] = {}
        rest: dict[Monomial, int] = {}
        for monomial, factor in self.terms.items():
            others = tuple(other for other in monomial if other is not unknown)
            if len(others) < len(monomial) - 1:
                return None
            (rest if len(others) == len(monomial) else slope)[others] = factor
        return Polynomial(slope), Polynomial(rest)


ONE = Polynomial.of(1)
