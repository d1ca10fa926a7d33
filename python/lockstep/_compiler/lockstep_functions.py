"""Parallel loops, random numbers, lists and cooperation, as the compiler knows them."""

import functools
import math

from .._builtins import cooperation, loops
from .._builtins.lists import List
from .._builtins.random import Random
from .._values import LARGEST_U32, DType
from . import aliases, arithmetic, ir, memory, views
from .array_functions import declared
from .context import ParallelLoop
from .dtypes import F32, F64, INT, LONGEST_AXIS, RANDOM, U32, U64, Type, element_name, is_narrow, storage_for
from .emitter import Emitter
from .handlers import HANDLERS, NONE, constant, dtype_from, handles, integer, is_none, scalar, shape_from
from .integers import require
from .ir import Array, Effect, Node
from .items import Box, Item, Items, Range, Space, Value, View
from .positions import RACE, TYPE_CONFLICT, UNSUPPORTED
from .python_functions import range_of

_MOST_IN_WORKGROUP = 1024


def _space(
    e: Emitter, ranges: list[Range], is_grid: bool, independent: Item | None, workgroup: Item
) -> Space:
    if not all(range.step.is_constant and 0 < range.step.constant <= LONGEST_AXIS for range in ranges):
        e.refuse(
            UNSUPPORTED, "a parallel loop's step is no positive constant", "compute the index in the loop."
        )
    shape = None if is_none(workgroup) else shape_from(e, workgroup)
    if shape and (len(shape) != len(ranges) or math.prod(shape) > _MOST_IN_WORKGROUP):
        e.refuse(
            TYPE_CONFLICT,
            f"the workgroup {shape} does not suit this loop",
            f"give a size for each of its variables, with a product of at most {_MOST_IN_WORKGROUP}.",
        )
    return Space(
        tuple(ranges), is_grid, bool(independent and constant(e, independent, "`independent`")), shape
    )


@handles(loops.prange)
def _prange(
    e: Emitter,
    start: Item,
    stop: Item | None = None,
    step: Item | None = None,
    /,
    *,
    independent: Item | None = None,
    workgroup: Item = NONE,
) -> Item:
    return _space(e, [range_of(e, start, stop, step)], False, independent, workgroup)


@handles(loops.grid)
def _grid(e: Emitter, *extents: Item, independent: Item | None = None, workgroup: Item = NONE) -> Item:
    ends = [extent.items if isinstance(extent, Items) else (extent,) for extent in extents]
    if len(ends) == 1 and len(ends[0]) > 1:
        e.refuse(
            UNSUPPORTED,
            "`grid` is given one tuple, which it would take for a start and a stop",
            "for a shape, write `lk.grid(*a.shape)`. For one range, write `lk.prange(start, stop)`.",
        )
    if not 1 <= len(ends) <= 3 or not all(1 <= len(end) <= 3 for end in ends):
        e.refuse(
            UNSUPPORTED,
            "`grid` takes one to three extents, each a stop or a tuple of a start and a stop",
            "make any further axis a serial loop.",
        )
    return _space(e, [range_of(e, *end) for end in ends], True, independent, workgroup)


@handles(List)
def _list(e: Emitter, *arguments: Item, **named: Item) -> Item:
    e.refuse(UNSUPPORTED, "an `lk.List` is made in a kernel", "make it outside the kernel.")


@handles(".append")
def _append(e: Emitter, items: Item, item: Item) -> Item:
    if not (
        isinstance(items, View) and isinstance(items.base, Array) and items.base.is_list and not items.steps
    ):
        e.refuse(TYPE_CONFLICT, "only an `lk.List` has `append`", "pass one as an argument.")
    memory.append(e, items.base, item)
    return NONE


@handles(Random)
def _random(e: Emitter, seed: Item, stream: Item | None = None) -> Item:
    numbers = [integer(e, item, "`Random`") for item in (seed, stream or e.constant(0))]
    operands = [
        ir.Literal(x.constant % 2**64, U64) if x.is_constant else e.stored_as(x, U64) for x in numbers
    ]
    return Value(Type(RANDOM), e.apply("random_stream({}, {})", operands, RANDOM))


def _draw(e: Emitter, random: Item, form: str, storage: DType, *operands: Node) -> ir.Variable:
    box = memory.bind(e, random)
    if not (isinstance(box, Box) and box.value.type.dtype == RANDOM):
        e.refuse(TYPE_CONFLICT, f"{memory.describe(random)} has no such method", "call it on an `lk.Random`.")
    aliases.prepare_change(e, box)
    state = memory.written_place(e, View(box))
    return e.let(
        ir.Expression(form, [state, *operands], e.at, effect=Effect.WRITES, changes_first=True), storage
    )


@handles(".bits")
def _bits(e: Emitter, random: Item) -> Item:
    return e.value_of(_draw(e, random, "random_bits({})", U32), Type(U32))


def _float_draw(name: str, e: Emitter, random: Item, dtype: Item = NONE) -> Item:
    type = Type(F32 if is_none(dtype) else dtype_from(e, dtype))
    if type.dtype not in (F32, F64):
        e.refuse(TYPE_CONFLICT, f"`{name}` cannot give {type}", "ask for `np.float32` or `np.float64`.")
    return Value(type, _draw(e, random, f"random_{name}<{element_name(type.dtype)}>({{}})", type.dtype))


@handles(".integers")
def _integers(e: Emitter, random: Item, n: Item) -> Item:
    bound = integer(e, n, "`integers`")
    if bound.bounds[0] < 1 or bound.bounds[1] > LARGEST_U32:
        tests = [
            arithmetic.compare(e, symbol, bound, e.constant(end)) for symbol, end in ((">", 0), ("<", 2**32))
        ]
        is_valid = arithmetic.binary(e, "&", *tests)
        require(e, is_valid.operand, "the bound of `integers` is not from 1 to 2^32 - 1")
    drawn = _draw(e, random, "random_below({}, {})", U32, e.stored_as(bound, U32))
    return e.value_of(drawn, INT, (0, max(min(bound.bounds[1], LARGEST_U32) - 1, 0)))


def _independent_loop(e: Emitter, name: str, needs_workgroup: bool = False) -> ParallelLoop:
    if not (e.parallel and e.parallel.is_independent):
        e.refuse(
            RACE,
            f"`{name}` is used outside a loop with `independent=True`",
            "say that in `lk.prange` or `lk.grid`, and test the promise with `.check`.",
        )
    if needs_workgroup and not e.parallel.workgroup:
        e.refuse(
            UNSUPPORTED,
            f"`{name}` needs the size of a workgroup",
            "give the loop `workgroup=256`, or another.",
        )
    return e.parallel


def _atomic(name: str, e: Emitter, array: Item, index: Item, *values: Item) -> Item:
    if e.parallel:
        _independent_loop(e, name)
    view = array if isinstance(array, View) and isinstance(array.base, Array) else None
    for part in index.items if isinstance(index, Items) else [index]:
        view = view and views.indexed(e, view, memory.load(e, part))
    dtype, axes = views.layout_of(view) if view else (F32, [])
    count = {"atomic_load": 0, "atomic_cas": 2}.get(name, 1)
    if not view or axes or dtype.kind not in "iu" or is_narrow(dtype) or len(values) != count:
        e.refuse(
            TYPE_CONFLICT,
            f"`{name}` takes an array of 32- or 64-bit integers, the index of an element, and {count} values",
            "give those. To add floats, write `a[k] += v`.",
        )
    operands = [e.stored_as(e.cast(integer(e, value, f"`{name}`"), dtype), dtype) for value in values]
    assert isinstance(view.base, Array)
    is_load = name == "atomic_load"
    place = memory.place_in(e, view.base, view) if is_load else memory.written_place(e, view)
    memory.note_access(e, view, "read" if is_load else "atomic")
    form = f"{name}({{}}{', {}' * count})"
    call = ir.Expression(form, [place, *operands], e.at, effect=Effect.WRITES, changes_first=not is_load)
    if name != "atomic_store":
        return e.value_of(e.let(call, dtype), Type(dtype))
    e.emit(ir.Perform(e.at, [call]))
    return NONE


@handles(cooperation.shared)
def _shared(e: Emitter, shape: Item, dtype: Item) -> Item:
    _independent_loop(e, "shared", needs_workgroup=True)
    return declared(e, "shared", shape_from(e, shape), dtype_from(e, dtype))


def _barrier(name: str, e: Emitter) -> Item:
    _independent_loop(e, name, needs_workgroup=name == "barrier")
    e.emit(ir.Perform(e.at, [ir.Expression(f"{name}()", [], e.at, effect=Effect.WRITES)]))
    aliases.note_barrier(e)
    return NONE


def _position(name: str, e: Emitter, axis: Item | None = None) -> Item:
    sizes = _independent_loop(e, name, needs_workgroup=True).workgroup or ()
    number = constant(e, integer(e, axis, "`axis`"), "`axis`") if axis else 0
    if not 0 <= number < len(sizes):
        e.refuse(TYPE_CONFLICT, f"the loop has no axis {number}", "count its variables from 0.")
    vector, end = ("lid", sizes[number]) if name == "local_index" else ("wid", LONGEST_AXIS)
    return e.value_of(e.apply(f"{vector}.{'xyz'[len(sizes) - 1 - number]}", [], U32), INT, (0, end - 1))


@handles(cooperation.lane)
def _lane(e: Emitter) -> Item:
    _independent_loop(e, "lane")
    return e.value_of(e.apply("lane", [], U32), INT, (0, 31))


@handles(cooperation.ballot)
def _ballot(e: Emitter, condition: Item) -> Item:
    _independent_loop(e, "ballot")
    test = arithmetic.truth(e, scalar(e, condition, "`ballot`"))
    return e.value_of(e.apply("ballot({})", [test.operand], U32, effect=Effect.WRITES), Type(U32))


def _across_lanes(name: str, e: Emitter, value: Item, *lane: Item) -> Item:
    _independent_loop(e, name)
    x = memory.load(e, value)
    kinds = "iub" if name[9:] in ("and", "or", "xor") else "iufb" if name == "shuffle" else "iuf"
    if x.type.kind not in kinds or is_narrow(x.type.dtype) or len(lane) != (name == "shuffle"):
        e.refuse(
            TYPE_CONFLICT, f"`{name}` does not take these arguments", "give it a number of 32 or 64 bits."
        )
    storage = storage_for(x.type.dtype)
    operands = [e.stored_as(x, storage), *(e.stored_as(integer(e, item, "`lane`"), U32) for item in lane)]
    form = f"{name}({', '.join(['{}'] * len(operands))})"
    return e.value_of(e.apply(form, operands, storage, x.type.shape, Effect.WRITES), x.type)


def _register() -> None:
    for name in ("uniform", "normal"):
        HANDLERS[f".{name}"] = functools.partial(_float_draw, name)
    for name, function in vars(cooperation).items():
        if name.startswith("atomic_"):
            HANDLERS[function] = functools.partial(_atomic, name)
        elif name.endswith("barrier"):
            HANDLERS[function] = functools.partial(_barrier, name)
        elif name.endswith("_index"):
            HANDLERS[function] = functools.partial(_position, name)
        elif name.startswith("subgroup_") or name == "shuffle":
            HANDLERS[function] = functools.partial(_across_lanes, name)


_register()
