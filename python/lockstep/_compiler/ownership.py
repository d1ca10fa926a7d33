"""The proof that the iterations of a parallel loop do not depend on each other.

Two accesses can meet only within one iteration if equal indices imply equal loop variables. That is shown for
one variable `v` at a time: on some axis both indices are `stride * v + rest`, and the rests differ by less
than the stride. A variable that is settled counts as a constant for the next, as in `a[i * m + j]`.
"""

import itertools
from collections.abc import Iterable

from . import ir
from .aliases import fields_of, share_fields
from .context import Access, ParallelLoop
from .ir import Array
from .items import Box, Index
from .polynomials import ONE, Polynomial, Unknown
from .positions import RACE, refusal

_VERBS = {
    "read": "read",
    "write": "written",
    "update": "written",
    "atomic": "changed by an atomic",
    "append": "appended to",
    "accumulate": "added to",
    "accumulate_min": "lowered with `min`",
    "accumulate_max": "raised with `max`",
}


def _extreme(formula: Polynomial, kept: set[Unknown], is_greatest: bool) -> Polynomial | None:
    """A bound in which only the `kept` unknowns vary between iterations."""
    while free := [unknown for unknown in formula.unknowns if unknown.is_varying and unknown not in kept]:
        newest = max(free, key=lambda unknown: unknown.serial)
        parts = formula.split(newest)
        if parts is None:
            return None
        slope, rest = parts
        least, most = slope.bounds()
        if least < 0 < most:
            return None
        ends = newest.span or (Polynomial.of(newest.bounds[0]), Polynomial.of(newest.bounds[1]))
        formula = slope * ends[is_greatest == (least >= 0)] + rest
    return formula


def _settles(a: Polynomial, b: Polynomial, variable: Unknown, settled: set[Unknown]) -> bool:
    slopes, rests = set(), []
    for formula, is_greatest in itertools.product((a, b), (False, True)):
        extreme = _extreme(formula, settled | {variable}, is_greatest)
        parts = extreme and extreme.split(variable)
        if not parts:
            return False
        slopes.add(parts[0])
        rests.append(parts[1])
    if len(slopes) > 1:
        return False
    stride = slopes.pop()
    room = (-stride if stride.bounds()[1] < 0 else stride) - ONE
    least_a, most_a, least_b, most_b = rests
    return min((room - (most_a - least_b)).bounds()[0], (room - (most_b - least_a)).bounds()[0]) >= 0


def _meet_in_one_iteration(a: Access, b: Access, variables: list[Unknown]) -> bool:
    axes = [
        (x.value.formula, y.value.formula)
        for x, y in zip(a.steps, b.steps, strict=False)
        if isinstance(x, Index) and isinstance(y, Index) and x.value.formula and y.value.formula
    ]
    settled: set[Unknown] = set()
    for _ in variables:
        for variable in variables:
            if variable not in settled and any(_settles(x, y, variable, settled) for x, y in axes):
                settled.add(variable)
    return len(settled) == len(variables)


def _distinct(accesses: Iterable[Access]) -> list[Access]:
    unique: dict[object, Access] = {}
    for access in accesses:
        steps = tuple(step.value.formula if isinstance(step, Index) else step for step in access.steps)
        unique.setdefault((access.kind, steps), access)
    return list(unique.values())


def _require_one_use(name: str, accesses: list[Access], first: Access) -> None:
    """An array that is accumulated into or appended to takes nothing else, but for reads of other fields."""
    for other in accesses:
        is_apart = not share_fields(fields_of(first.steps), fields_of(other.steps))
        if other.kind == first.kind or (other.kind == "read" and is_apart):
            continue
        is_element = isinstance(first.array, Array) and first.kind == "accumulate"
        raise refusal(
            RACE,
            other.at,
            f"`{name}` is {_VERBS[other.kind]} in a parallel loop in which it is also {_VERBS[first.kind]}",
            "do the one in a later loop than the other."
            + (" If no other iteration adds to this element, write `a[k] = a[k] + v`." if is_element else ""),
            (first.at, f"here it is {_VERBS[first.kind]}"),
        )


def _require_owned(name: str, accesses: list[Access], variables: list[Unknown]) -> None:
    for write in accesses:
        if write.kind == "read":
            continue
        for other in (write, *accesses):
            may_meet = share_fields(fields_of(write.steps), fields_of(other.steps))
            if not may_meet or _meet_in_one_iteration(write, other, variables):
                continue
            is_alone, verb = other is write, _VERBS[other.kind]
            raise refusal(
                RACE,
                write.at,
                f"several iterations may write the same element of `{name}`"
                if is_alone
                else f"an element of `{name}` that one iteration writes may be {verb} by another",
                ("index it with the loop's variables, or use `+=`" if is_alone else "write to a second array")
                + ". If no two iterations can meet, say `independent=True`, and test it with `.check`.",
                None if is_alone else (other.at, "the other access"),
            )


def _prefer_atomics(array: Array, accesses: list[Access]) -> None:
    """Scattered integers need no second pass, since their sums wrap. A few hot ones are better combined."""
    indices = [step.value for access in accesses for step in access.steps if isinstance(step, Index)]
    if array.dtype.kind not in "iu" or all(index.is_constant for index in indices):
        return
    for access in accesses:
        call = access.statement and access.statement.operands[0]
        assert isinstance(call, ir.Expression)
        call.form = call.form.replace("accumulate_", "atomic_").replace("accumulate", "atomic_add")


def check_loop(loop: ParallelLoop) -> None:
    by_array: dict[Array | Box, list[Access]] = {}
    for access in loop.accesses:
        by_array.setdefault(access.array, []).append(access)
    variables = [
        unknown for index in loop.indices if index.formula and (unknown := index.formula.lone_unknown)
    ]
    assert len(variables) == len(loop.indices)
    for array, accesses in by_array.items():
        combining = [access for access in accesses if access.kind.startswith(("accumulate", "append"))]
        for first in {(access.kind, fields_of(access.steps)): access for access in combining[::-1]}.values():
            _require_one_use(array.name, accesses, first)
        if combining and isinstance(array, Array) and combining[0].kind != "append":
            _prefer_atomics(array, combining)
        elif not combining and not loop.is_independent:
            _require_owned(array.name, _distinct(accesses), variables)
