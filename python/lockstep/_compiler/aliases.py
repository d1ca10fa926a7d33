"""Python's arrays are shared between names, while a kernel's are copied. This refuses what could tell.

Each change is noted with a time that only grows. A row or a box is stale if something that it may share
memory with has changed since it was born. A loop looks again at its uses of older ones when its body ends.
"""

import itertools
from collections.abc import Iterator

from .dtypes import RANDOM, storage_for
from .emitter import Emitter
from .ir import Array
from .items import Box, Change, Index, Item, Items, Region, Row, Selection, Step, Value, View
from .positions import RACE, STALE_ALIAS, Position, refusal


def fields_of(steps: tuple[Step, ...]) -> tuple[str, ...]:
    return tuple(step for step in steps if isinstance(step, str))


def share_fields(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    return all(x == y for x, y in zip(a, b, strict=False))


def _may_overlap(a: tuple[Step, ...], b: tuple[Step, ...]) -> bool:
    for x, y in zip(a, b, strict=False):
        if isinstance(x, Index) and isinstance(y, Index):
            p, q = x.value.formula, y.value.formula
            if p and q and (p - q).constant:
                return False
    return share_fields(fields_of(a), fields_of(b))


def sources_of(item: Item) -> frozenset[Box | Region]:
    """What a copy of the item stands for in Python."""
    if isinstance(item, Selection):
        item = item.base
    if isinstance(item, View):
        if isinstance(item.base, Array):
            return frozenset([Region(item.base, fields_of(item.inner))])
        item = item.base
    return item.sources | {item} if isinstance(item, Box) else frozenset()


def new_box(e: Emitter, value: Value, sources: frozenset[Box | Region] = frozenset(), name: str = "") -> Box:
    return Box(value, e.tick(), e.reserve(), name, sources)


def _changes_since(e: Emitter, owner: Array | Box, holder: Box | Row) -> Iterator[Change]:
    histories = [owner.changes] if isinstance(owner, Box) else [e.changes.get(owner, [])]
    if isinstance(owner, Array) and histories[0]:
        histories.append(e.barriers)
    for history in histories:
        for change in itertools.takewhile(lambda change: change.time > holder.born, reversed(history)):
            if change.by is not holder and not any(a < change.time < b for a, b in e.elsewhere):
                yield change


def _change_under(e: Emitter, holder: Box | Row) -> Change | None:
    if isinstance(holder, Row):
        changes = _changes_since(e, holder.view.base, holder)
        return next((change for change in changes if _may_overlap(change.steps, holder.view.steps)), None)
    found: list[Change] = []
    for source in (holder, *holder.sources):
        if isinstance(source, Box):
            found += _changes_since(e, source, holder)
        else:
            changes = _changes_since(e, source.array, holder)
            found += (change for change in changes if share_fields(fields_of(change.steps), source.fields))
    return max(found, key=lambda change: change.time, default=None)


def _require_fresh(e: Emitter, holder: Box | Row, at: Position) -> None:
    if change := _change_under(e, holder):
        name = f"`{holder.name}`" if holder.name else "this array"
        is_row = not isinstance(change.by, Box)
        raise refusal(
            STALE_ALIAS,
            at,
            f"{name} is a view of an array that may have been written there since"
            if is_row
            else f"{name} is used after it may have been changed under another name",
            "take a `.copy()` where it gets its name, or read it again after the change.",
            (change.at, "the write" if is_row else "the change"),
        )


def use(e: Emitter, holder: Box | Row) -> None:
    _require_fresh(e, holder, e.at)
    if e.attempts and holder.born < e.attempts[-1].born:
        e.uses.append((holder, e.at))


def recheck_uses(e: Emitter, first: int, born: int) -> None:
    """At the end of a loop's body, whose changes come before the next iteration's uses."""
    kept = {holder: at for holder, at in reversed(e.uses[first:]) if holder.born < born}
    e.uses[first:] = reversed(kept.items())
    for holder, at in e.uses[first:]:
        _require_fresh(e, holder, at)


def note_write(e: Emitter, array: Array, view: View) -> None:
    row = view.row
    e.changes.setdefault(array, []).append(Change(e.tick(), e.at, row, view.steps))
    if row and not row.is_written:
        row.is_written = True
        if row.loaded:
            e.retry_loops_since(row.born)


def note_barrier(e: Emitter) -> None:
    """After it, other iterations may have written any array that the kernel writes."""
    e.barriers.append(Change(e.tick(), e.at, None))


def is_outer(e: Emitter, box: Box) -> bool:
    return e.parallel is not None and box.born < e.parallel.born


def prepare_change(e: Emitter, box: Box, is_accumulated: bool = False) -> None:
    """Gives the box a variable. A loop that has used its first value as the only one starts again."""
    name = f"`{box.name}`" if box.name else "this array"
    if is_outer(e, box) and not is_accumulated:
        if box.value.type.dtype == RANDOM:
            e.refuse(
                RACE,
                f"the iterations of a parallel loop draw from {name}, which was made outside it",
                "give each iteration its own, as with `lk.Random(seed, i)`.",
            )
        e.refuse(
            RACE,
            f"a parallel loop changes {name}, which was made outside it",
            "pass an output array as an argument. Or make it inside the loop, or only add to it with `+=`.",
        )
    if box.is_callers or any(isinstance(source, Region) or source.is_callers for source in box.sources):
        e.refuse(
            STALE_ALIAS,
            f"{name} is changed in place, and may be a part of an argument or of a captured array",
            "write to the argument by its own name, as in `x[i if c else j] = v`. "
            "Only if that is to stay as it is, take a `.copy()`.",
        )
    use(e, box)
    if box.variable is None:
        type = box.value.type
        with e.writing(box.home):
            storage = storage_for(type.dtype)
            box.variable = e.let(e.stored_as(box.value, storage), storage, type.shape)
        box.variable.is_mutable, box.variable.name = True, box.name
        e.retry_loops_since(box.born, box.last_read)


def note_change(e: Emitter, box: Box) -> None:
    change = Change(e.tick(), e.at, box)
    for owner in (box, *box.sources):
        if isinstance(owner, Box):
            owner.changes.append(change)


def outlives(item: Item, born: int) -> bool:
    """Whether the item can be used after a construct that began at that time."""
    if isinstance(item, Value):
        return item.is_constant
    if isinstance(item, Box):
        return item.born < born
    if isinstance(item, View):
        return isinstance(item.base, Array) and not item.steps and not item.base.space
    return isinstance(item, Items) and all(outlives(part, born) for part in item.items)
